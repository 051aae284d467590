//! Turns a MaskBench folder into cases for the replay loop.
//!
//! Tokenizing takes far longer than replaying, so tokenized cases are kept under `.cache/`,
//! keyed by the names, sizes and dates of their sources.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;
use maskloom::{Compiler, Grammar, Options, Sampler, Vocabulary, Whitespace};
use maskloom_corpus::{Entry, Json, Layout, name_of, python_number};
use maskloom_replay::{Case, Constraint, Instance};

use crate::encode;

const CACHE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../.cache/workloads");
const WALK_TOKENS: usize = 200;

const PROSE: [&str; 4] = [
    "Съешь же ещё этих мягких французских булок, да выпей чаю. ",
    "今天早上下了一场大雨，街道上的行人都撑着伞匆匆走过。",
    "駅前の小さな本屋で、古い地図を見つけました。",
    "आज सुबह से हल्की बारिश हो रही है और हवा ठंडी है। ",
];

/// The text to replay under each schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Text {
    /// The instances as Python's `json.dumps` writes them: MaskBench's own method.
    Spaced,
    /// The instances with no white space.
    Compact,
    /// The instances indented by two spaces.
    Indented,
    /// The valid instances with their prose in Russian, Chinese, Japanese and Hindi.
    NonEnglish,
    /// Random walks of maskloom's masks.
    Walks,
}

/// One case for each file that has such text.
pub fn cases(
    files: &[PathBuf],
    tokenizer: &Path,
    vocabulary: &Vocabulary,
    text: Text,
) -> Result<Vec<Case>> {
    let layout = match text {
        Text::Spaced => Layout::Spaced,
        Text::Compact => Layout::Compact,
        Text::Indented => Layout::Indented,
        Text::NonEnglish => return generated(files, vocabulary, translations),
        Text::Walks => return generated(files, vocabulary, walks),
    };
    let cache = cache_path(files, tokenizer, text)?;
    if let Some(cases) = fs::read(&cache).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok(cases);
    }
    let cases = read_each(files, |entry| {
        let instances = entry.tests.iter().map(|test| {
            Ok(Instance { valid: test.valid, tokens: tokenize(vocabulary, &test.data, layout)? })
        });
        instances.collect()
    })?;
    fs::create_dir_all(CACHE)?;
    fs::write(cache, serde_json::to_vec(&cases)?)?;
    Ok(cases)
}

fn cache_path(files: &[PathBuf], tokenizer: &Path, text: Text) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    for path in files.iter().map(PathBuf::as_path).chain([tokenizer]) {
        let metadata = path.metadata()?;
        (path.file_name(), metadata.len(), metadata.modified()?).hash(&mut hasher);
    }
    Ok(Path::new(CACHE).join(format!("{:016x}.json", hasher.finish())))
}

fn tokenize(vocabulary: &Vocabulary, value: &Json, layout: Layout) -> Result<Vec<u32>> {
    encode(vocabulary, &value.with_numbers(python_number).spell(layout))
}

fn read_each(
    files: &[PathBuf],
    instances: impl Fn(&Entry) -> Result<Vec<Instance>>,
) -> Result<Vec<Case>> {
    let case = |path: &PathBuf| {
        let entry = Entry::read(path)?;
        let constraint = Constraint::Schema(entry.schema.spell(Layout::Spaced));
        Ok(Case { name: name_of(path), constraint, instances: instances(&entry)? })
    };
    files.iter().map(case).collect()
}

/// Cases whose valid instances come from maskloom, by a compiler that the timed run never sees.
fn generated(
    files: &[PathBuf],
    vocabulary: &Vocabulary,
    generate: fn(&Entry, &Grammar) -> Result<Vec<Vec<u32>>>,
) -> Result<Vec<Case>> {
    let compiler = Compiler::new(vocabulary.clone());
    // The one spacing that every peer reads.
    let options = Options { whitespace: Whitespace::Spaced, ..Options::default() };
    let cases = read_each(files, |entry| {
        let Ok(grammar) = compiler.json_schema_with(&entry.schema.to_string(), &options) else {
            return Ok(Vec::new());
        };
        let documents = generate(entry, &grammar)?.into_iter();
        Ok(documents.map(|tokens| Instance { valid: true, tokens }).collect())
    })?;
    Ok(cases.into_iter().filter(|case| !case.instances.is_empty()).collect())
}

/// One walk, since a peer that stops any walk loses the case; none if no document is short enough.
fn walks(_: &Entry, grammar: &Grammar) -> Result<Vec<Vec<u32>>> {
    Ok(Sampler::new(grammar, 0).document(Some(WALK_TOKENS)).into_iter().collect())
}

/// Each string of several words becomes as many characters of `PROSE`, if the schema allows.
fn translations(entry: &Entry, grammar: &Grammar) -> Result<Vec<Vec<u32>>> {
    let mut documents = Vec::new();
    for test in entry.tests.iter().filter(|test| test.valid) {
        let mut data = test.data.clone();
        data.edit(&mut |node| match node {
            Json::String(text) if text.contains(' ') => {
                let prose = PROSE[text.len() % PROSE.len()].chars().cycle();
                *text = prose.take(text.chars().count()).collect();
            }
            _ => {}
        });
        let tokens = tokenize(grammar.vocabulary(), &data, Layout::Spaced)?;
        let mut matcher = grammar.matcher();
        let taken = tokens.iter().all(|&token| matcher.accept(token).is_ok());
        if data != test.data && taken && matcher.is_complete() {
            documents.push(tokens);
        }
    }
    Ok(documents)
}
