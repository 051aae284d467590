//! The special tokens that a format names.

use super::Index;

/// The special tokens whose names stand in the literals of a format, in order.
#[derive(Debug, Default)]
pub struct Markers {
    /// Those after which the output goes on.
    pub inner: Vec<u32>,
    /// The end tokens. One stands for its name only where that finishes the output.
    pub ends: Vec<u32>,
    /// The most bytes in a name.
    pub(crate) longest: usize,
}

impl Index {
    /// The special tokens whose names stand in one of `texts`.
    pub fn markers_in(&self, texts: &[String]) -> Markers {
        let mut tokens = Vec::new();
        for text in texts.iter().map(String::as_bytes) {
            for start in 0..text.len() {
                tokens.extend(self.specials_at(&text[start..]).map(|(token, _)| token));
            }
        }
        tokens.sort_unstable();
        tokens.dedup();
        let names = tokens.iter().filter_map(|&token| self.vocabulary.special_name(token));
        let longest = names.map(str::len).max().unwrap_or(0);
        let is_end = |token: &u32| self.vocabulary.end_tokens().contains(token);
        let (ends, inner) = tokens.into_iter().partition(is_end);
        Markers { inner, ends, longest }
    }

    /// The special tokens whose names `text` starts with, and their lengths, the shortest first.
    pub(crate) fn specials_at(&self, text: &[u8]) -> impl Iterator<Item = (u32, usize)> {
        let names = self.forest.along(self.special, text).zip(1..);
        names.flat_map(|(tokens, length)| tokens.iter().map(move |&token| (token, length)))
    }
}
