//! A model's tokens: the bytes that each id writes, and which ids end a sequence.
//!
//! Invariants, which the masks rely on: a text token is never empty, an end token is never text,
//! there is at least one end token, and every printable ASCII character and UTF-8 continuation
//! byte has a token of its own.

#[cfg(feature = "builtin-vocabulary")]
mod builtin;
mod decoder;
mod encoder;
mod error;
mod model_dir;
mod table;
mod tokenizer_json;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use encoder::Encoder;
pub use error::VocabularyError;
use table::{Table, TableBuilder};

/// What one id stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// Writes these bytes, which need not be whole UTF-8. With no bytes it is [`Token::Unused`].
    Text(Vec<u8>),
    /// A control token with this name. It is never allowed inside JSON, whatever its name spells.
    Special(String),
    /// An id that is never allowed.
    Unused,
}

/// The tokens of one model. Clones share their data.
///
/// A token's bytes are what it writes in the middle of a text, so SentencePiece's `▁a` is `" a"`.
/// Several ids may write the same bytes.
#[derive(Clone)]
pub struct Vocabulary {
    table: Arc<Table>,
    encoder: Option<Arc<Encoder>>,
    width: usize,
}

impl Vocabulary {
    /// The most ids, and the greatest width, that a vocabulary may have.
    pub const MAX_TOKENS: usize = 1 << 22;
    /// The most bytes in one token or name.
    pub const MAX_TOKEN_BYTES: usize = 1 << 12;
    /// The most bytes in all tokens and names together.
    pub const MAX_TOTAL_BYTES: usize = 1 << 26;

    /// Reads a `tokenizer.json`. `ends` are the ids that end a sequence.
    pub fn from_file(path: impl AsRef<Path>, ends: &[u32]) -> Result<Self, VocabularyError> {
        let text = read(path.as_ref())?;
        Self::new(tokenizer_json::tokens(&text)?, Some(Encoder::from_json(text)), ends)
    }

    /// Reads the text of a `tokenizer.json`. `ends` are the ids that end a sequence.
    pub fn from_json(text: &str, ends: &[u32]) -> Result<Self, VocabularyError> {
        Self::new(tokenizer_json::tokens(text)?, Some(Encoder::from_json(text.to_owned())), ends)
    }

    /// Reads a loaded tokenizer. With a 0.x version of the `tokenizers` crate, pass its
    /// `to_string(false)` to [`Vocabulary::from_json`].
    pub fn from_tokenizer(
        tokenizer: &encoder::Tokenizer,
        ends: &[u32],
    ) -> Result<Self, VocabularyError> {
        Self::from_json(&encoder::to_json(tokenizer)?, ends)
    }

    /// Reads a Hugging Face model folder: the tokens from `tokenizer.json`, the width from
    /// `config.json`, and as end tokens all those that `generation_config.json`, `config.json`,
    /// `tokenizer_config.json` and `special_tokens_map.json` name.
    pub fn from_model_dir(dir: impl AsRef<Path>) -> Result<Self, VocabularyError> {
        let dir = dir.as_ref();
        let text = read(&dir.join("tokenizer.json"))?;
        let tokens = tokenizer_json::tokens(&text)?;
        let config = model_dir::read_config(dir, &tokens)?;
        let vocabulary = Self::new(tokens, Some(Encoder::from_json(text)), &config.ends)?;
        match config.width {
            Some(width) => vocabulary.with_width(width),
            None => Ok(vocabulary),
        }
    }

    /// Takes the tokens in the order of their ids. `ends` are the ids that end a sequence.
    ///
    /// Such a vocabulary has no tokenizer, so [`Vocabulary::encode`] gives `None`.
    pub fn from_tokens(
        tokens: impl IntoIterator<Item = Token>,
        ends: &[u32],
    ) -> Result<Self, VocabularyError> {
        Self::new(TableBuilder::from_tokens(tokens)?, None, ends)
    }

    /// OpenAI's `cl100k_base`, which is embedded in the program, for work that needs no model.
    #[cfg(feature = "builtin-vocabulary")]
    pub fn builtin() -> Self {
        builtin::VOCABULARY.clone()
    }

    fn new(
        tokens: TableBuilder,
        encoder: Option<Encoder>,
        ends: &[u32],
    ) -> Result<Self, VocabularyError> {
        let table = tokens.finish(ends)?;
        Ok(Self { width: table.len(), table: Arc::new(table), encoder: encoder.map(Arc::new) })
    }

    /// The same tokens for a model with this many logits.
    ///
    /// Most models have more logits than tokens. Some have no logit for their last few special
    /// tokens, which are then left out. Leaving out a text token or an end token is an error.
    pub fn with_width(&self, logits: usize) -> Result<Self, VocabularyError> {
        if logits > Self::MAX_TOKENS {
            return Err(VocabularyError::TooManyTokens { count: logits });
        }
        let is_needed = |id: &u32| self.text(*id).is_some() || self.end_tokens().contains(id);
        if let Some(last) = (logits as u32..self.table.len() as u32).rfind(is_needed) {
            return Err(VocabularyError::TooNarrow { width: logits, needed: last as usize + 1 });
        }
        Ok(Self { width: logits, ..self.clone() })
    }

    /// The model's number of logits, which is never less than [`Vocabulary::len`].
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of ids, unused ones among them.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "a vocabulary is never empty")]
    pub fn len(&self) -> usize {
        self.table.len().min(self.width)
    }

    /// The number of `u32` words in one mask row.
    #[inline]
    pub fn mask_words(&self) -> usize {
        self.width.div_ceil(32)
    }

    /// The ids that end a sequence, each once, in the order given. There is at least one.
    #[inline]
    pub fn end_tokens(&self) -> &[u32] {
        self.table.ends()
    }

    /// The bytes that a token writes. `None` for special, end, unused and unknown ids.
    #[inline]
    pub fn text(&self, id: u32) -> Option<&[u8]> {
        self.table.text(id)
    }

    /// A token that writes just this byte.
    #[inline]
    pub fn byte_token(&self, byte: u8) -> Option<u32> {
        self.table.byte_token(byte)
    }

    /// The name of a special token or an end token.
    pub fn special_name(&self, id: u32) -> Option<&str> {
        self.table.name(id).filter(|_| (id as usize) < self.width)
    }

    /// The special tokens and end tokens with their names, in the order of their ids.
    pub fn special_tokens(&self) -> impl Iterator<Item = (u32, &str)> {
        self.table.names().take_while(|(id, _)| (*id as usize) < self.width)
    }

    /// Tokenizes `text` as the model's own tokenizer would in the middle of a longer text: with
    /// no special token, even where the text spells one, and no added leading space.
    ///
    /// The tokens write exactly `text`, also where the tokenizer would normalise it. `None` when
    /// there is no working tokenizer, or a byte of the text has no token.
    pub fn encode(&self, text: &str) -> Option<Vec<u32>> {
        self.encoder.as_ref()?.encode(text, &self.table)
    }

    /// Builds the tokenizer behind [`Vocabulary::encode`], which otherwise happens on first use
    /// and takes several times as long as loading the vocabulary. Says whether there is one.
    pub fn prepare_encoder(&self) -> bool {
        self.encoder.as_ref().is_some_and(|encoder| encoder.prepare())
    }

    /// The bytes of text tokens and the names of special tokens. End tokens write nothing.
    pub fn decode(&self, ids: &[u32]) -> Vec<u8> {
        let shown = ids.iter().filter(|id| !self.end_tokens().contains(id));
        let pieces = shown
            .filter_map(|&id| self.text(id).or_else(|| Some(self.special_name(id)?.as_bytes())));
        pieces.flatten().copied().collect()
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vocabulary")
            .field("len", &self.len())
            .field("width", &self.width)
            .field("end_tokens", &self.end_tokens())
            .finish_non_exhaustive()
    }
}

fn read(path: &Path) -> Result<String, VocabularyError> {
    std::fs::read_to_string(path)
        .map_err(|cause| VocabularyError::Read { path: path.to_owned(), cause })
}

/// Windows editors begin a file with a byte-order mark, which JSON readers refuse.
fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
