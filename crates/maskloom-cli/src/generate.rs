//! `maskloom generate`: a real model writes one document.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail, ensure};
use maskloom_model::{Answer, Chat, Ending, Message, Model, RunError, Sampling, Sequence};

use crate::schema::SchemaArgs;
use crate::terminal::{tell, visible};

#[derive(clap::Args)]
pub struct Args {
    /// What to ask the model
    prompt: String,
    /// A Hugging Face id, a model folder or a GGUF file
    #[arg(long, value_name = "ID_OR_DIR", default_value = maskloom_model::DEFAULT_MODEL)]
    model: String,
    /// The document is closed within this many tokens
    #[arg(long, value_name = "N", default_value_t = 1024)]
    max_tokens: usize,
    /// How freely tokens are drawn; 0 takes the likeliest
    #[arg(long, value_name = "T", default_value_t = 0.0)]
    temperature: f32,
    /// Makes the draws repeatable
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    #[command(flatten)]
    schema: SchemaArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let Args { temperature, seed, max_tokens, .. } = *args;
    ensure!((0.0..=100.0).contains(&temperature), "--temperature must be from 0 to 100");
    let schema = args.schema.read(maskloom_model::default_options())?;
    // A bad schema should not cost a download.
    schema.check()?;
    let model = Model::load(&args.model)?;
    let grammar = schema.compile(model.compiler())?;
    let prompt = model.prompt(&Chat {
        messages: vec![Message::User(args.prompt.clone())],
        answer: Answer::Schema(schema.input.text.clone()),
        ..Chat::default()
    })?;

    let room = model.context().saturating_sub(prompt.len());
    let (limit, remedy) = if room < max_tokens {
        (format!("the {room} tokens left in the model's context"), "shorten the prompt")
    } else {
        (format!("--max-tokens {max_tokens}"), "raise it")
    };
    let sampling = Sampling { temperature, seed, ..Sampling::default() };
    let mut sequence = match Sequence::new(&model, &prompt, Some(&grammar), sampling, max_tokens) {
        Err(RunError::Grammar(error)) => {
            Err(error).context(format!("no document fits in {limit}"))?
        }
        other => other?,
    };

    let mut out = io::stdout().lock();
    while sequence.ending().is_none() {
        model.advance(&mut [&mut sequence])?;
        let text = sequence.take_text();
        let text = if out.is_terminal() { for_terminal(&text) } else { text };
        out.write_all(text.as_bytes())?;
        out.flush()?;
    }
    writeln!(out)?;
    match sequence.ending() {
        Some(Ending::Failed(error)) => bail!("{error}"),
        Some(Ending::Limit) => tell(format_args!(
            "note: the document was closed early to fit in {limit}; {remedy} for the whole answer"
        )),
        _ => {}
    }
    Ok(())
}

/// The same JSON, with what a terminal would act on escaped. Raw line breaks and tabs are only
/// ever its white space.
fn for_terminal(json: &str) -> String {
    json.chars().map(|c| if c == '\n' || c == '\t' { c.into() } else { visible(c) }).collect()
}
