//! Finds a model's files and reads them.

mod folder;
mod gguf;
mod gguf_tokenizer;
mod hub;

use std::path::Path;

use maskloom::Vocabulary;

use crate::LoadError;
use crate::network::Network;
use crate::prompt::Prompter;

/// What every file format must yield. The vocabulary is as wide as the network's logits.
pub(crate) struct Parts {
    pub(crate) network: Network,
    pub(crate) prompter: Prompter,
    pub(crate) vocabulary: Vocabulary,
}

pub(crate) fn load(name: &str) -> Result<Parts, LoadError> {
    let path = if Path::new(name).exists() { name.into() } else { hub::fetch(name)? };
    if path.is_dir() { folder::load(&path) } else { gguf::load(&path) }
}
