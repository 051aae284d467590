//! `maskloom sample`: writes random valid documents by walking the masks.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use maskloom::{Compiler, Options, Sampler, Whitespace};

use crate::schema::SchemaArgs;
use crate::terminal::{one_line, visible};
use crate::vocabulary::VocabularyArgs;

#[derive(clap::Args)]
pub struct Args {
    /// How many documents to write
    #[arg(long, value_name = "N", default_value_t = 1)]
    count: u64,
    /// The same seed gives the same documents
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Finish each document within this many tokens, its end token included
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    #[command(flatten)]
    schema: SchemaArgs,
    #[command(flatten)]
    vocabulary: VocabularyArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let schema =
        args.schema.read(Options { whitespace: Whitespace::Compact, ..Options::default() })?;
    let grammar = schema.compile(&Compiler::new(args.vocabulary.load()?))?;
    let mut sampler = Sampler::new(&grammar, args.seed);
    let mut out = io::stdout().lock();
    let is_terminal = out.is_terminal();
    for _ in 0..args.count {
        let tokens = sampler.document(args.max_tokens)?;
        let line = one_line(&String::from_utf8(grammar.vocabulary().decode(&tokens))?);
        // Escapes keep the value but not the spelling, which a file must keep to pass `trace`.
        writeln!(out, "{}", if is_terminal { visible(line) } else { line })?;
    }
    Ok(())
}
