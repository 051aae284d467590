//! Reads the end tokens and the width from the configuration files of a model folder.
//!
//! The files often disagree: an instruction-tuned model names its end of turn in one and the base
//! model's end of text in another. The model may write either, so all of them count.

use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::table::TableBuilder;
use super::{VocabularyError, read, without_bom};

pub(super) struct Config {
    pub ends: Vec<u32>,
    pub width: Option<usize>,
}

/// `config.json` or `generation_config.json`.
#[derive(Default, Deserialize)]
struct ModelFile {
    eos_token_id: Option<Ids>,
    vocab_size: Option<usize>,
    /// The language model inside a model that also sees or hears.
    text_config: Option<Box<ModelFile>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`eos_token_id` must be an id or a list of ids")]
enum Ids {
    One(i64),
    Many(Vec<i64>),
}

/// `tokenizer_config.json` or `special_tokens_map.json`.
#[derive(Default, Deserialize)]
struct TokenizerFile {
    eos_token: Option<Name>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`eos_token` must be a string or an object with `content`")]
enum Name {
    Plain(String),
    Described { content: String },
}

impl ModelFile {
    fn ends(&self) -> Vec<u32> {
        let own = match &self.eos_token_id {
            Some(Ids::One(id)) => std::slice::from_ref(id),
            Some(Ids::Many(ids)) => ids,
            None => &[],
        };
        // Converted models write -1 for "none".
        let own = own.iter().filter_map(|&id| u32::try_from(id).ok());
        own.chain(self.text_config.iter().flat_map(|inner| inner.ends())).collect()
    }

    fn width(&self) -> Option<usize> {
        self.text_config.as_ref().and_then(|inner| inner.width()).or(self.vocab_size)
    }
}

pub(super) fn read_config(dir: &Path, tokens: &TableBuilder) -> Result<Config, VocabularyError> {
    let generation: ModelFile = read_optional(&dir.join("generation_config.json"))?;
    let model: ModelFile = read_optional(&dir.join("config.json"))?;
    let mut ends = [generation.ends(), model.ends()].concat();
    for file in ["tokenizer_config.json", "special_tokens_map.json"] {
        let path = dir.join(file);
        let name = match read_optional::<TokenizerFile>(&path)?.eos_token {
            Some(Name::Plain(name) | Name::Described { content: name }) if !name.is_empty() => name,
            _ => continue,
        };
        ends.push(tokens.find(&name).ok_or_else(|| {
            let cause = format!("its `eos_token` {name:?} is not a token of tokenizer.json");
            VocabularyError::Config { path, cause }
        })?);
    }
    Ok(Config { ends, width: model.width() })
}

fn read_optional<T: DeserializeOwned + Default>(path: &Path) -> Result<T, VocabularyError> {
    let text = match read(path) {
        Err(VocabularyError::Read { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
            return Ok(T::default());
        }
        other => other?,
    };
    // Python writes a bare `Infinity`, as in the `time_step_limit` of Mamba hybrids. Nothing that
    // is read here can hold one, and the stand-in keeps the columns of error messages right.
    serde_json::from_str(&without_bom(&text).replace("Infinity", "0.000000")).map_err(|error| {
        VocabularyError::Config { path: path.to_owned(), cause: error.to_string() }
    })
}
