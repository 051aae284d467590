//! The tokens in one flat buffer, and the checks that every source of tokens goes through.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Token, Vocabulary, VocabularyError};

/// Offered in the error when no end token is given. They are never assumed.
const USUAL_END_NAMES: [&str; 12] = [
    "</s>",
    "<eos>",
    "<end_of_turn>",
    "<|end|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|eot_id|>",
    "<|im_end|>",
    "<|return|>",
    "<｜end▁of▁sentence｜>",
];

/// Tokens that meet the invariants of [`Vocabulary`].
pub(super) struct Table {
    /// Token `t` writes `bytes[offsets[t]..offsets[t + 1]]`, which is empty unless it is text.
    bytes: Box<[u8]>,
    offsets: Box<[u32]>,
    names: BTreeMap<u32, String>,
    ends: Box<[u32]>,
    byte_tokens: [Option<u32>; 256],
}

impl Table {
    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn ends(&self) -> &[u32] {
        &self.ends
    }

    #[inline]
    pub fn text(&self, id: u32) -> Option<&[u8]> {
        let &[start, end] = self.offsets.get(id as usize..)?.first_chunk()?;
        (start < end).then(|| &self.bytes[start as usize..end as usize])
    }

    #[inline]
    pub fn byte_token(&self, byte: u8) -> Option<u32> {
        self.byte_tokens[usize::from(byte)]
    }

    pub fn name(&self, id: u32) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }

    pub fn names(&self) -> impl Iterator<Item = (u32, &str)> {
        self.names.iter().map(|(id, name)| (*id, name.as_str()))
    }
}

/// Takes tokens in any order, within the limits. The last word on an id stands.
#[derive(Default)]
pub(super) struct TableBuilder {
    bytes: Vec<u8>,
    spans: Vec<Range<u32>>,
    names: BTreeMap<u32, String>,
    total_bytes: usize,
}

impl TableBuilder {
    pub fn from_tokens(tokens: impl IntoIterator<Item = Token>) -> Result<Self, VocabularyError> {
        let mut builder = Self::default();
        for (id, token) in (0..).zip(tokens) {
            match token {
                Token::Text(bytes) => builder.set_text(id, &bytes)?,
                Token::Special(name) => builder.set_special(id, &name)?,
                Token::Unused => builder.set_text(id, &[])?,
            }
        }
        Ok(builder)
    }

    pub fn set_text(&mut self, id: u32, text: &[u8]) -> Result<(), VocabularyError> {
        self.clear(id, text.len())?;
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(text);
        self.spans[id as usize] = start..self.bytes.len() as u32;
        Ok(())
    }

    pub fn set_special(&mut self, id: u32, name: &str) -> Result<(), VocabularyError> {
        self.clear(id, name.len())?;
        if !name.is_empty() {
            self.names.insert(id, name.to_owned());
        }
        Ok(())
    }

    /// Makes `id` an unused token with room for `length` bytes.
    fn clear(&mut self, id: u32, length: usize) -> Result<(), VocabularyError> {
        let index = id as usize;
        self.total_bytes += length;
        if index >= Vocabulary::MAX_TOKENS {
            return Err(VocabularyError::TooManyTokens { count: index.saturating_add(1) });
        } else if length > Vocabulary::MAX_TOKEN_BYTES {
            return Err(VocabularyError::TokenTooLong { id });
        } else if self.total_bytes > Vocabulary::MAX_TOTAL_BYTES {
            return Err(VocabularyError::TooLarge);
        }
        if index >= self.spans.len() {
            self.spans.resize(index + 1, 0..0);
        }
        self.spans[index] = 0..0;
        self.names.remove(&id);
        Ok(())
    }

    fn text(&self, id: u32) -> &[u8] {
        let span = &self.spans[id as usize];
        &self.bytes[span.start as usize..span.end as usize]
    }

    /// Whether `id` writes anything so far.
    pub fn has_text(&self, id: u32) -> bool {
        self.spans.get(id as usize).is_some_and(|span| !span.is_empty())
    }

    /// The special token of this name, or else the text token that spells it.
    pub fn find(&self, name: &str) -> Option<u32> {
        let special = self.names.iter().find(|(_, known)| *known == name).map(|(id, _)| *id);
        special
            .or_else(|| (0..self.spans.len() as u32).rfind(|&id| self.text(id) == name.as_bytes()))
    }

    pub fn finish(mut self, ends: &[u32]) -> Result<Table, VocabularyError> {
        let ends = self.claim_ends(ends)?;
        let mut bytes = Vec::with_capacity(self.bytes.len());
        let mut offsets = Vec::with_capacity(self.spans.len() + 1);
        let mut byte_tokens = [None; 256];
        offsets.push(0);
        for id in 0..self.spans.len() as u32 {
            let text = self.text(id);
            // The later id wins: SentencePiece lists its byte-fallback tokens before the pieces
            // that the model really writes.
            if let &[byte] = text {
                byte_tokens[usize::from(byte)] = Some(id);
            }
            bytes.extend_from_slice(text);
            offsets.push(bytes.len() as u32);
        }
        let mut needed = (b' '..=b'~').chain(0x80..=0xbf);
        if let Some(byte) = needed.find(|&byte| byte_tokens[usize::from(byte)].is_none()) {
            return Err(VocabularyError::MissingByte { byte });
        }
        let (bytes, offsets) = (bytes.into(), offsets.into());
        Ok(Table { bytes, offsets, names: self.names, ends: ends.into(), byte_tokens })
    }

    /// Turns end tokens that were text into special tokens, and returns each end token once.
    fn claim_ends(&mut self, ends: &[u32]) -> Result<Vec<u32>, VocabularyError> {
        if ends.is_empty() {
            let names = std::mem::take(&mut self.names).into_iter();
            let likely = names.filter(|(_, name)| USUAL_END_NAMES.contains(&name.as_str()));
            return Err(VocabularyError::NoEndToken { likely: likely.collect() });
        }
        let mut is_end = vec![false; self.spans.len()];
        let mut distinct = Vec::new();
        for &id in ends {
            let unknown = VocabularyError::UnknownEndToken { id, len: self.spans.len() };
            if !std::mem::replace(is_end.get_mut(id as usize).ok_or(unknown)?, true) {
                distinct.push(id);
            }
            if !self.text(id).is_empty() {
                self.names.insert(id, String::from_utf8_lossy(self.text(id)).into_owned());
                self.spans[id as usize] = 0..0;
            }
        }
        Ok(distinct)
    }
}
