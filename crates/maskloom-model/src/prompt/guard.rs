//! Keeps a user's text from becoming a special token.
//!
//! Invariant: only the template's own spellings become added tokens. Before rendering, each
//! character of the user's that could start one gets a mark after it. The tokenizer looks for added
//! tokens in the marked text, and only then drops the marks, so the user's words are tokenized as
//! if they had never been touched.

use minijinja::value::{Value, ValueKind};
use tokenizers::normalizers::{NormalizerWrapper, Replace, Sequence};
use tokenizers::{AddedToken, Tokenizer};

use crate::PromptError;

/// A noncharacter, which Unicode sets aside for such uses.
const MARK: char = '\u{fdd0}';

pub(super) struct GuardedTokenizer {
    tokenizer: Tokenizer,
    /// The first characters of the added tokens: `<` and perhaps `[`.
    openers: Vec<char>,
}

impl GuardedTokenizer {
    pub(super) fn new(mut tokenizer: Tokenizer) -> tokenizers::Result<Self> {
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let markers: Vec<AddedToken> = added.filter(|t| !t.content.trim().is_empty()).collect();
        let mut openers: Vec<char> =
            markers.iter().flat_map(|t| t.content.chars().next()).collect();
        openers.sort_unstable();
        openers.dedup();
        // A normalized token would be looked for after the marks are gone.
        tokenizer.add_tokens(markers.into_iter().map(|token| token.normalized(false)))?;
        let mut steps: Vec<NormalizerWrapper> = vec![Replace::new(MARK.to_string(), "")?.into()];
        steps.extend(tokenizer.get_normalizer().cloned());
        tokenizer.with_normalizer(Some(Sequence::new(steps)))?;
        tokenizer.with_truncation(None)?.with_padding(None);
        Ok(Self { tokenizer, openers })
    }

    pub(super) fn guard(&self, text: &str) -> String {
        let marked = |c| std::iter::once(c).chain(self.openers.contains(&c).then_some(MARK));
        text.chars().flat_map(marked).collect()
    }

    /// Guards every string in `value`, keys included.
    pub(super) fn guard_all(&self, value: &Value) -> Value {
        let items = || value.try_iter().into_iter().flatten();
        let entry = |key: Value| {
            (self.guard_all(&key), self.guard_all(&value.get_item(&key).unwrap_or_default()))
        };
        match value.kind() {
            ValueKind::String => self.guard(value.as_str().unwrap_or_default()).into(),
            ValueKind::Seq => items().map(|item| self.guard_all(&item)).collect(),
            ValueKind::Map => Value::from_pairs(items().map(entry)),
            _ => value.clone(),
        }
    }

    pub(super) fn encode(&self, text: &str) -> Result<Vec<u32>, PromptError> {
        match self.tokenizer.encode_fast(text, false) {
            Ok(encoding) => Ok(encoding.get_ids().to_vec()),
            Err(error) => Err(PromptError::Tokenizer(error.to_string())),
        }
    }
}
