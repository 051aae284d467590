//! Reads the tokens of a `tokenizer.json`.
//!
//! Most of such a file is merges, which masks do not need. Skipping them, and borrowing each piece
//! from the text, makes this many times faster than building the tokenizer.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::decoder::Decoder;
use super::table::TableBuilder;
use super::{VocabularyError, without_bom};

#[derive(Deserialize)]
#[serde(expecting = "an object with a `model`")]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    decoder: Value,
    #[serde(borrow)]
    model: Model<'a>,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
    #[serde(default)]
    special: bool,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `vocab`")]
struct Model<'a> {
    #[serde(borrow)]
    vocab: Pieces<'a>,
    unk_token: Option<String>,
    unk_id: Option<u32>,
    /// In a file of version 2.0, this overrules the decoder. An added token that is no piece then
    /// writes its own spelling.
    #[serde(default)]
    byte_level: bool,
}

#[derive(Deserialize)]
struct Piece<'a>(#[serde(borrow)] Cow<'a, str>);

/// BPE maps pieces to ids; Unigram lists pieces with their scores.
struct Pieces<'a>(Vec<(Piece<'a>, u32)>);

impl<'de: 'a, 'a> Deserialize<'de> for Pieces<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Pieces(Vec::new()))
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Pieces<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map from pieces to ids, or a list of pieces with scores")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some((piece, IgnoredAny)) = list.next_element()? {
            self.0.push((piece, self.0.len() as u32));
        }
        Ok(self)
    }
}

pub(super) fn tokens(text: &str) -> Result<TableBuilder, VocabularyError> {
    let File { added_tokens, decoder, model } = serde_json::from_str(without_bom(text))
        .map_err(|error| VocabularyError::Malformed { cause: error.to_string() })?;
    let decoder = if model.byte_level { Decoder::ByteLevel } else { Decoder::read(&decoder)? };

    let is_unknown =
        |piece: &str, id| model.unk_id == Some(id) || model.unk_token.as_deref() == Some(piece);
    let mut table = TableBuilder::default();
    let mut bytes = Vec::new();
    for &(Piece(ref piece), id) in &model.vocab.0 {
        if is_unknown(piece, id) {
            table.set_special(id, piece)?;
        } else {
            decoder.decode(piece, &mut bytes);
            table.set_text(id, &bytes)?;
        }
    }
    for &AddedToken { id, ref content, special } in &added_tokens {
        if special || is_unknown(content, id) {
            table.set_special(id, content)?;
        } else if !model.byte_level {
            decoder.decode(content, &mut bytes);
            table.set_text(id, &bytes)?;
        } else if !table.has_text(id) {
            table.set_text(id, content.as_bytes())?;
        }
    }
    Ok(table)
}
