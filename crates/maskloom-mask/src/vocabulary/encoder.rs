//! From text to tokens with the model's own tokenizer. Only this module knows `tokenizers`.
//!
//! Invariant: the tokens returned write exactly the text given. A tokenizer does not promise that:
//! it may normalise, read its own space marker as a space, or drop bytes that it has no token for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use serde_json::{Map, Value, json};
use tokenizers::EncodeOptions;
pub(super) use tokenizers::Tokenizer;

use super::table::Table;
use super::{VocabularyError, without_bom};

type Tokenize = Box<dyn Fn(&str) -> Option<Vec<u32>> + Send + Sync>;
type Build = Box<dyn FnOnce() -> Option<Tokenize> + Send>;

/// A tokenizer that is built on first use, since masks alone never need it.
pub(super) struct Encoder(LazyLock<Option<Tokenize>, Build>);

impl Encoder {
    pub fn new(build: impl FnOnce() -> Option<Tokenize> + Send + 'static) -> Self {
        Self(LazyLock::new(Box::new(build)))
    }

    pub fn from_json(text: String) -> Self {
        Self::new(move || {
            let tokenizer = contain_panic(|| for_continuations(without_bom(&text)))?;
            let options = EncodeOptions::no_specials().with_encode_special_tokens(true);
            let options = options.without_padding().without_truncation();
            Some(Box::new(move |text| {
                let encodings = contain_panic(|| tokenizer.encode(text, &options).wait().ok())?;
                Some(encodings.first()?.ids().to_vec())
            }))
        })
    }

    pub fn prepare(&self) -> bool {
        // A tokenizer's regexes set themselves up on their first text.
        self.0.as_ref().inspect(|tokenize| drop(tokenize("Ready_2, \"é\":\n  x"))).is_some()
    }

    pub fn encode(&self, text: &str, table: &Table) -> Option<Vec<u32>> {
        encode_exactly(self.0.as_ref()?, text, table)
    }
}

/// Where the tokenizer changes the text, halves it down to the characters at fault, which are then
/// written byte by byte.
fn encode_exactly(tokenize: &Tokenize, text: &str, table: &Table) -> Option<Vec<u32>> {
    let writes_text = |ids: &Vec<u32>| {
        let rest =
            ids.iter().try_fold(text.as_bytes(), |rest, &id| rest.strip_prefix(table.text(id)?));
        rest.is_some_and(<[u8]>::is_empty)
    };
    if let Some(ids) = tokenize(text).filter(writes_text) {
        return Some(ids);
    }
    let characters = text.chars().count();
    match text.char_indices().nth(characters / 2) {
        Some((middle, _)) if characters > 1 => {
            let mut ids = encode_exactly(tokenize, &text[..middle], table)?;
            ids.extend(encode_exactly(tokenize, &text[middle..], table)?);
            Some(ids)
        }
        _ => text.bytes().map(|byte| table.byte_token(byte)).collect(),
    }
}

pub(super) fn to_json(tokenizer: &Tokenizer) -> Result<String, VocabularyError> {
    tokenizers::to_json(tokenizer)
        .map_err(|error| VocabularyError::Malformed { cause: error.to_string() })
}

/// Builds the tokenizer without the stages that treat its input as a whole text.
fn for_continuations(text: &str) -> Option<Tokenizer> {
    let mut file: Map<String, Value> = serde_json::from_str(text).ok()?;
    for stage in ["normalizer", "piece_normalizer", "pre_tokenizer"] {
        file.get_mut(stage).into_iter().for_each(drop_prefix);
    }
    tokenizers::from_str(&Value::Object(file).to_string()).ok()
}

/// Switches off each way in which a stage adds a leading space, in either version of the file.
fn drop_prefix(stage: &mut Value) {
    match stage["type"].as_str() {
        Some("Prepend") => *stage = json!({"type": "Sequence", "normalizers": []}),
        Some("PrefixSpace") => *stage = Value::Null,
        Some("Metaspace") if stage["prepend"].is_string() => stage["prepend"] = "never".into(),
        Some("Metaspace") => stage["prepend_scheme"] = "never".into(),
        Some("ByteLevel") => stage["add_prefix_space"] = false.into(),
        Some("Sequence") => {
            let members = stage.as_object_mut().into_iter().flat_map(|map| map.values_mut());
            members.filter_map(Value::as_array_mut).flatten().for_each(drop_prefix);
        }
        _ => {}
    }
}

/// `tokenizers` panics on some damaged files, which must not take a server down.
fn contain_panic<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}
