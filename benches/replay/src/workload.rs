//! What every engine is given: constraints as text, and instances already tokenized.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// All that a peer needs for one run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Workload {
    /// The `tokenizer.json` that the tokens come from.
    pub tokenizer: PathBuf,
    /// The one end token.
    pub end_token: u32,
    /// The bytes of each token, empty for special ones, for engines that read no tokenizer file.
    pub tokens: Vec<Vec<u8>>,
    /// What to time.
    pub settings: Settings,
    /// The cases, in the order to run them in.
    pub cases: Vec<Case>,
}

/// What to time beyond first masks and plain steps.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// Time only every Nth step, and flush the processor's caches before it.
    pub flush_every: Option<usize>,
    /// Also time rollbacks, forks, drafts and jump-forward, at every position.
    pub speculation: bool,
}

/// A constraint and the outputs to try on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    /// The name in reports.
    pub name: String,
    /// What to compile.
    pub constraint: Constraint,
    /// What to replay.
    pub instances: Vec<Instance>,
}

/// What the output must be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Constraint {
    /// JSON under this schema.
    Schema(String),
    /// A match of this whole pattern.
    Regex(String),
    /// One of these strings.
    Choice(Vec<String>),
    /// Free text up to `</think>`, then JSON under this schema.
    Reasoning(String),
    /// Free text with any number of calls in the Hermes style.
    Tools(Vec<Tool>),
}

/// A function that may be called.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    /// Its name, which needs no escape in JSON.
    pub name: String,
    /// The schema of its arguments.
    pub parameters: String,
}

/// A labelled output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instance {
    /// Whether the constraint allows it.
    pub valid: bool,
    /// Its tokens, without the end token.
    pub tokens: Vec<u32>,
}
