//! The model loop that `maskloom generate` and `maskloom serve` share.
//!
//! A [`Model`] turns a [`Chat`] into a prompt, and [`Model::advance`] moves any number of
//! [`Sequence`]s forward in one pass over the weights. Everything runs on the CPU.
//!
//! ```no_run
//! use maskloom_model::{Answer, Chat, Message, Model, Sampling, Sequence};
//!
//! let model = Model::load("HuggingFaceTB/SmolLM2-135M-Instruct")?;
//! let schema = r#"{"enum": ["yes", "no"]}"#;
//! let grammar = model.compiler().json_schema(schema)?;
//! let prompt = model.prompt(&Chat {
//!     messages: vec![Message::User("Is water wet?".into())],
//!     answer: Answer::Schema(schema.into()),
//!     ..Chat::default()
//! })?;
//! let mut sequence = Sequence::new(&model, &prompt, Some(&grammar), Sampling::default(), 16)?;
//! while sequence.ending().is_none() {
//!     model.advance(&mut [&mut sequence])?;
//!     print!("{}", sequence.take_text());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod files;
mod model;
mod network;
mod prompt;
mod sampler;
mod sequence;
mod steering;
mod utf8;

pub use error::{LoadError, PromptError, RunError};
pub use model::Model;
pub use prompt::{Answer, Chat, Message, ToolCall, ToolSpec};
pub use sampler::Sampling;
pub use sequence::{Counts, Ending, Sequence};

/// The model that the commands run when none is named.
pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

/// How answers are spelled unless the user says otherwise.
///
/// Fixed separators leave a model no white space to get lost in and let jump-forward write the
/// punctuation. Unlisted keys come only where the schema asks for them.
pub fn default_options() -> maskloom::Options {
    maskloom::Options {
        whitespace: maskloom::Whitespace::Spaced,
        unlisted_keys: maskloom::UnlistedKeys::WhereAsked,
        ..maskloom::Options::default()
    }
}
