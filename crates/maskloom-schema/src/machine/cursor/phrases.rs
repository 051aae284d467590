//! The parts of completions that were written before. Most completions of a sequence share all but
//! their first few bytes.
//!
//! Invariant: a phrase's text is a function of the phrase, so keeping it changes no completion.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::algebra::{ExprId, ShapeId};
use crate::id::Span;
use crate::program::Progress;

/// At this many bytes or phrases, all are forgotten.
const MOST_BYTES: usize = 1 << 18;
const MOST_PHRASES: usize = 1 << 12;

/// Texts that one automaton's completions are put together from.
#[derive(Debug, Default)]
pub struct Phrases {
    /// By the program's address: the text, and whether it holds something that may repeat.
    known: HashMap<(usize, Phrase), (Span, bool)>,
    bytes: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Phrase {
    /// The cheapest value of a node.
    Value(ExprId),
    Rest(Rest),
}

/// All that the rest of a container follows from.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Rest {
    pub(super) shape: ShapeId,
    /// Empty for an array.
    pub(super) words: SmallVec<u64, 4>,
    pub(super) progress: Progress,
    pub(super) count: u32,
    pub(super) needs_comma: bool,
}

impl Phrases {
    pub(super) fn get(&self, key: &(usize, Phrase)) -> Option<(&[u8], bool)> {
        self.known.get(key).map(|&(text, may_repeat)| (&self.bytes[text.range()], may_repeat))
    }

    pub(super) fn insert(&mut self, key: (usize, Phrase), text: &[u8], may_repeat: bool) {
        if self.bytes.len() >= MOST_BYTES || self.known.len() >= MOST_PHRASES {
            self.bytes.clear();
            self.known.clear();
        }
        self.known.insert(key, (Span::append(&mut self.bytes, text.iter().copied()), may_repeat));
    }
}
