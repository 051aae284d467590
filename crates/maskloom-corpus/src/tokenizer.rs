//! Picks an end token for a bare `tokenizer.json`, which does not name one.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::read_text;

#[derive(Deserialize)]
struct File {
    added_tokens: Vec<Added>,
}

#[derive(Deserialize)]
struct Added {
    id: u32,
    content: String,
    special: bool,
}

/// A token with one of the usual names, or else the first special token: any serves in a test.
pub fn end_token(tokenizer: &Path) -> Result<u32> {
    let file: File = serde_json::from_str(&read_text(tokenizer)?)
        .with_context(|| format!("{} is not a tokenizer.json", tokenizer.display()))?;
    let named = |name| file.added_tokens.iter().find(|token| token.content == name);
    let usual = ["<|eot_id|>", "<|im_end|>", "</s>", "<|end_of_text|>"].into_iter().find_map(named);
    let token = usual.or_else(|| file.added_tokens.iter().find(|token| token.special));
    Ok(token.with_context(|| format!("{} has no special token", tokenizer.display()))?.id)
}
