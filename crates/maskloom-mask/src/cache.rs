//! The one cache of masks, shared by all grammars of a vocabulary.
//!
//! Invariant: an entry is a pure function of its key, and a reader holds its own reference. So
//! eviction changes speed, never a mask.

use std::sync::Arc;

use maskloom_schema::language::StateId;
use maskloom_schema::machine::{ByteSet, Partial, Spelling, TriggerState};
use maskloom_schema::{Bounds, Whitespace};
use quick_cache::Weighter;

use crate::index::content::Symbols;
use crate::pattern::{Moves, Run};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    /// The tokens that a text may go on with.
    Text {
        pattern: u64,
        state: StateId,
        partial: Partial,
        spelling: Spelling,
        window: Bounds,
        lexicon: Option<(Whitespace, u16)>,
    },
    /// Only the closings of the same.
    Closings { pattern: u64, state: StateId, lexicon: Option<(Whitespace, u16)> },
    /// The moves of this pattern.
    Moves(u64),
    /// The plain tokens that start with one of these symbols.
    First(Symbols),
    /// Those that hold one later.
    Later(Symbols),
    /// The plain tokens that start with one of `first`, sorted by a run.
    Run { first: Symbols, run: Run, foreign: Symbols },
    /// The tokens that hold one of these bytes after their first.
    Holding(ByteSet),
    /// The tokenizer's tokens for a text that follows a token.
    Encoded(Option<u32>, Box<str>),
    /// The tokens that complete one of these triggers.
    Triggers(Arc<[String]>, TriggerState),
}

/// A set of tokens, and what else a key's mask needs.
#[derive(Default)]
pub(crate) struct Entry {
    /// The set is this row, which entries may share, and these further tokens.
    pub(crate) row: Option<Arc<[u32]>>,
    pub(crate) tokens: Box<[u32]>,
    /// Tokens that have to be tried one by one.
    pub(crate) doubtful: Box<[u32]>,
    /// A bit for each closing of the lexicon whose content the pattern accepts; empty if none is
    /// set.
    pub(crate) closings: Box<[u32]>,
    pub(crate) moves: Option<Box<Moves>>,
}

#[derive(Clone)]
struct HeapBytes;

impl Weighter<Key, Arc<Entry>> for HeapBytes {
    fn weight(&self, key: &Key, entry: &Arc<Entry>) -> u64 {
        // The key's and the entry's own bytes, the allocator's, and the cache's tables.
        const OVERHEAD: usize = 704;
        let texts = match key {
            Key::Triggers(strings, _) => strings.iter().map(|text| text.len() + 40).sum(),
            Key::Encoded(_, text) => text.len(),
            _ => 0,
        };
        (OVERHEAD
            + entry.moves.as_ref().map_or(0, |moves| moves.heap_bytes())
            + texts
            + 4 * (entry.row.as_ref().map_or(0, |row| row.len())
                + entry.tokens.len()
                + entry.doubtful.len()
                + entry.closings.len())) as u64
    }
}

pub(crate) struct Cache(quick_cache::sync::Cache<Key, Arc<Entry>, HeapBytes>);

impl Cache {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(quick_cache::sync::Cache::with_weighter(bytes / 4096 + 1, bytes as u64, HeapBytes))
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.weight() as usize
    }

    /// Two threads that miss at once both make the entry, so neither waits for the other.
    #[inline]
    pub(crate) fn get(&self, key: Key, make: impl FnOnce() -> Entry) -> Arc<Entry> {
        self.0.get(&key).unwrap_or_else(|| {
            let entry = Arc::new(make());
            self.0.insert(key, entry.clone());
            entry
        })
    }
}
