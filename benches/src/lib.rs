//! maskloom's side of the benchmarks: workloads for the replay loop, and the engine to put in it.

pub mod budget;
pub mod corpus;
pub mod engine;
pub mod features;
pub mod summary;

use std::path::Path;

use anyhow::{Context, Result};
use maskloom::Vocabulary;

/// Loads a `tokenizer.json` with its usual end token.
pub fn load_vocabulary(path: &Path) -> Result<Vocabulary> {
    Ok(Vocabulary::from_file(path, &[maskloom_corpus::end_token(path)?])?)
}

/// The tokens that the model's own tokenizer gives for `text`.
pub fn encode(vocabulary: &Vocabulary, text: &str) -> Result<Vec<u32>> {
    vocabulary.encode(text).context("the vocabulary cannot tokenize text")
}
