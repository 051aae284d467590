//! `maskloom check`: says whether a schema can be enforced.

use std::io::{self, Write};

use anyhow::Result;
use maskloom::{NoteKind, Options};

use crate::schema::SchemaArgs;
use crate::terminal::visible;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    schema: SchemaArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let schema = args.schema.read(Options::default())?;
    let notes = schema.check()?;
    let mut out = io::stdout().lock();
    for note in &notes {
        let kind = format!("{:?}", note.kind).to_lowercase();
        writeln!(out, "{kind}: {}", visible(note))?;
    }
    let name = visible(&schema.input.name);
    match notes.iter().filter(|note| note.kind == NoteKind::Dropped).count() {
        0 => writeln!(out, "ok: {name} can be enforced")?,
        dropped => writeln!(out, "ok: {name} can be enforced apart from the {dropped} dropped")?,
    }
    Ok(())
}
