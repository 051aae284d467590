//! `maskloom bench`: times the user's own schemas on one thread.
//!
//! The documents are sampled with a second compiler, so that the timed one meets each position
//! with nothing cached for it, as a server would.

use std::hint::black_box;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use maskloom::{Compiler, Options, Sampler};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::input::Input;
use crate::schema::OptionArgs;
use crate::terminal::{report, tell, visible};
use crate::vocabulary::VocabularyArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A schema, or a folder of them in .json files
    path: PathBuf,
    /// How many random documents to time for each schema
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The seed of those documents
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    vocabulary: VocabularyArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let paths = schema_paths(&args.path)?;
    let options = args.options.over(Options::default())?;
    let start = Instant::now();
    let vocabulary = args.vocabulary.load()?;
    let timed = Compiler::new(vocabulary.clone());
    tell(format_args!("loaded and indexed {} tokens in {:.0?}", vocabulary.len(), start.elapsed()));
    let bench = Bench { args, options, timed, sampling: Compiler::new(vocabulary) };

    let mut out = io::stdout().lock();
    writeln!(out, "first mask µs     steps  mean µs   p50 µs   p99 µs     masks/s  schema")?;
    let mut all = Times::default();
    for path in &paths {
        match bench.time(path) {
            Ok(mut times) => {
                writeln!(out, "{}  {}", times.columns(), visible(path.display()))?;
                all.first_masks.append(&mut times.first_masks);
                all.steps.append(&mut times.steps);
            }
            Err(error) if paths.len() == 1 => return Err(error),
            Err(error) => report(&error),
        }
    }
    let measured = all.first_masks.len();
    ensure!(measured > 0, "none of the {} schemas could be timed", paths.len());
    if paths.len() > 1 {
        writeln!(out, "{}  total, {measured} of {} schemas", all.columns(), paths.len())?;
    }
    Ok(())
}

fn schema_paths(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut paths: Vec<PathBuf> = (path.read_dir())
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .with_context(|| format!("cannot list {}", path.display()))?;
    paths.retain(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")));
    paths.sort();
    ensure!(!paths.is_empty(), "{} holds no .json file", path.display());
    Ok(paths)
}

struct Bench<'a> {
    args: &'a Args,
    options: Options,
    timed: Compiler,
    sampling: Compiler,
}

/// A file of the MaskBench corpus, which holds a schema and is not one.
#[derive(serde::Deserialize)]
struct CorpusFile<'a> {
    #[serde(borrow)]
    schema: &'a RawValue,
    #[serde(rename = "tests")]
    _tests: IgnoredAny,
}

impl Bench<'_> {
    fn time(&self, path: &Path) -> Result<Times> {
        let mut input = Input::read(path)?;
        if let Ok(file) = serde_json::from_str::<CorpusFile>(&input.text) {
            input =
                Input { name: format!("{}#/schema", input.name), text: file.schema.to_string() };
        }
        let compile = |compiler: &Compiler| {
            compiler
                .json_schema_with(&input.text, &self.options)
                .map_err(|error| input.refusal(error))
        };
        let mut row = vec![0; self.timed.vocabulary().mask_words()];

        let start = Instant::now();
        let grammar = compile(&self.timed)?;
        grammar.matcher().fill_mask(black_box(&mut row))?;
        let mut times = Times { first_masks: vec![start.elapsed()], steps: Vec::new() };

        let mut sampler = Sampler::new(&compile(&self.sampling)?, self.args.seed);
        for _ in 0..self.args.count {
            let mut tokens = sampler.document(None).with_context(|| input.name.clone())?;
            tokens.push(grammar.vocabulary().end_tokens()[0]);
            let mut matcher = grammar.matcher();
            for token in tokens {
                let start = Instant::now();
                matcher.fill_mask(black_box(&mut row))?;
                matcher.accept(token)?;
                times.steps.push(start.elapsed());
            }
        }
        Ok(times)
    }
}

#[derive(Default)]
struct Times {
    first_masks: Vec<Duration>,
    steps: Vec<Duration>,
}

impl Times {
    /// There is at least one of each time.
    fn columns(&mut self) -> String {
        let micros = |time: Duration| time.as_secs_f64() * 1e6;
        let mean = |times: &[Duration]| micros(times.iter().sum()) / times.len() as f64;
        self.steps.sort_unstable();
        let (first, steps, step) = (mean(&self.first_masks), self.steps.len(), mean(&self.steps));
        let [p50, p99] = [50, 99].map(|percent| micros(self.steps[steps * percent / 100]));
        format!("{first:>13.1} {steps:>9} {step:>8.2} {p50:>8.2} {p99:>8.2} {:>11.0}", 1e6 / step)
    }
}
