//! `maskloom subset`: writes the subset reading of a schema.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use crate::input::Input;
use crate::terminal::{one_line, tell, visible};

#[derive(clap::Args)]
pub struct Args {
    /// The JSON Schema, or `-` for standard input
    #[arg(long, value_name = "FILE")]
    schema: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let input = Input::read(&args.schema)?;
    let (text, notes) = maskloom::subset(&input.text).map_err(|error| input.refusal(error))?;
    for note in notes {
        tell(format_args!("dropped: {note}"));
    }
    Ok(writeln!(io::stdout(), "{}", visible(one_line(&text)))?)
}
