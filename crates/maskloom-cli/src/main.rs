//! The `maskloom` command. Results go to standard output, progress and errors to standard error.

mod bench;
mod check;
#[cfg(feature = "model")]
mod generate;
mod input;
mod sample;
mod schema;
#[cfg(feature = "model")]
mod serve;
mod subset;
mod terminal;
mod trace;
mod vocabulary;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Makes a language model write JSON that follows a schema.
#[derive(Parser)]
#[command(name = "maskloom", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Have a model write JSON that follows a schema
    #[cfg(feature = "model")]
    Generate(generate::Args),
    /// Serve the OpenAI and Anthropic structured-output APIs from a local model
    #[cfg(feature = "model")]
    Serve(serve::Args),
    /// Say whether a schema can be enforced, and list what is only an annotation
    Check(check::Args),
    /// Show each token of a text with the number allowed there, and where the text is stopped
    Trace(trace::Args),
    /// Write random valid documents as JSON Lines, with no model
    Sample(sample::Args),
    /// Time the first mask and each step for your own schemas
    Bench(bench::Args),
    /// Rewrite a schema into the subset that some hosted models read
    Subset(subset::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        #[cfg(feature = "model")]
        Command::Generate(args) => generate::run(&args),
        #[cfg(feature = "model")]
        Command::Serve(args) => serve::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Trace(args) => trace::run(&args),
        Command::Sample(args) => sample::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Subset(args) => subset::run(&args),
    };
    match result {
        Err(error) if !is_broken_pipe(&error) => {
            terminal::report(&error);
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// A reader such as `head` has all that it wants.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
