//! `maskloom trace`: replays a text token by token, as if a model had written it.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use maskloom::{Compiler, Grammar, KeyOrder, Matcher, Options, Vocabulary};

use crate::input::Input;
use crate::schema::SchemaArgs;
use crate::terminal::{tell, visible};
use crate::vocabulary::VocabularyArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The text, or `-` for standard input
    text_file: PathBuf,
    #[command(flatten)]
    schema: SchemaArgs,
    #[command(flatten)]
    vocabulary: VocabularyArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let schema = args.schema.read(Options::default())?;
    let mut input = Input::read(&args.text_file)?;
    // The last line break, and the kind of line break, are the editor's and not the document's.
    input.text = input.text.trim_end_matches([' ', '\t', '\r', '\n']).replace("\r\n", "\n");
    let compiler = Compiler::new(args.vocabulary.load()?);
    let grammar = schema.compile(&compiler)?;

    let mut out = BufWriter::new(io::stdout().lock());
    let verdict = trace(&grammar, &input, &mut out);
    out.flush()?;
    if verdict.is_err() {
        let reach = |grammar: Grammar| grammar.matcher().check_bytes(input.text.as_bytes());
        let options = Options { key_order: KeyOrder::Any, ..schema.options };
        let any_order = compiler.json_schema_with(&schema.input.text, &options);
        if any_order.is_ok_and(|any_order| reach(any_order) > reach(grammar)) {
            tell("note: the text gets further with `--key-order any`");
        }
    }
    verdict
}

fn trace(grammar: &Grammar, input: &Input, out: &mut impl Write) -> Result<()> {
    let vocabulary = grammar.vocabulary();
    let tokens = vocabulary.encode(&input.text).with_context(|| {
        format!("the tokenizer is damaged, or has no token for some byte of {}", input.name)
    })?;
    let mut matcher = grammar.matcher();
    let mut row = vec![0; vocabulary.mask_words()];
    let mut offset = 0;
    writeln!(out, "{:>6} {:>7} {:>7}  text", "step", "token", "allowed")?;
    for (step, &token) in (1..).zip(tokens.iter().chain(vocabulary.end_tokens().first())) {
        matcher.fill_mask(&mut row)?;
        let allowed: u32 = row.iter().map(|word| word.count_ones()).sum();
        let text = vocabulary.text(token);
        let shown = text.map_or_else(|| "(end)".to_owned(), show);
        write!(out, "{step:>6} {token:>7} {allowed:>7}  {shown}")?;
        if matcher.accept(token).is_err() {
            writeln!(out, "  <- stopped")?;
            let Some(text) = text else {
                let message = format!("the text ends too early; expected {}", matcher.expected());
                return Err(input.fault(offset, message));
            };
            let offset = offset + enter(&mut matcher, vocabulary, text)?;
            return Err(stopped(input, offset, &mut matcher));
        }
        writeln!(out)?;
        offset += text.map_or(0, <[u8]>::len);
    }
    Ok(writeln!(out, "ok: {} is allowed and complete", visible(&input.name))?)
}

/// Takes the allowed start of a refused token byte by byte, and says how long it is.
fn enter(matcher: &mut Matcher, vocabulary: &Vocabulary, text: &[u8]) -> Result<usize> {
    let allowed = matcher.check_bytes(text);
    for token in text[..allowed].iter().map_while(|&byte| vocabulary.byte_token(byte)) {
        matcher.accept(token)?;
    }
    Ok(allowed)
}

fn stopped(input: &Input, offset: usize, matcher: &mut Matcher) -> anyhow::Error {
    let rest = &input.text[input.text.floor_char_boundary(offset)..];
    let found: String = rest.chars().take(1).collect();
    input.fault(offset, format!("`{found}` is not allowed here; expected {}", matcher.expected()))
}

/// A token's bytes between backquotes. It may hold only part of a character.
fn show(bytes: &[u8]) -> String {
    let pieces = bytes.utf8_chunks();
    let pieces = pieces.map(|piece| format!("{}{}", piece.valid(), piece.invalid().escape_ascii()));
    format!("`{}`", visible(pieces.collect::<String>()))
}
