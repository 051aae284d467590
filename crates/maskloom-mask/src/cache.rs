//! The one cache of masks, shared by all grammars of a vocabulary.
//!
//! Invariant: an entry is a pure function of its key, and a reader holds its own reference. So
//! eviction changes speed, never a mask.

use std::sync::Arc;

use maskloom_schema::language::StateId;
use maskloom_schema::machine::{ByteSet, Partial, Prose, Spelling, TriggerState, Waypoint};
use maskloom_schema::{Bounds, Span, Whitespace};
use quick_cache::Weighter;

use crate::budget::{Landings, Start};
use crate::index::symbols::{Range, Symbols};
use crate::pattern::{Family, Letters, Run};
use crate::row::TokenSet;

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
    /// The tokens that stay inside a text, by where they leave it.
    Landings(Box<Start>),
    /// As a row, the most tokens that finishing a text of this pattern and length takes, by place.
    Finishes(u64, Bounds),
    /// The letters of this pattern.
    Letters(u64, Spelling),
    /// The tokens that hold one of these characters beyond ASCII.
    Rare(Arc<[Range]>),
    /// The row of the tokens that hold one of these symbols after their first.
    Later(Symbols),
    /// The row of a family of tokens.
    Family(Family),
    /// A family and the tokens that leave it, sorted by a run. No text holds a `foreign` symbol.
    Run { family: Family, run: Run, foreign: Symbols, spelling: Spelling },
    /// The tokens that go on with some of a list's literals.
    Literals { list: u64, left: Span, depth: u32 },
    /// The tokens that go on with the options of this choice.
    Options(u64, StateId),
    /// The whole mask of a position.
    Waypoint(Waypoint),
    /// The tokens that hold one of these bytes after their first.
    Holding(ByteSet),
    /// The tokenizer's tokens for a text that follows a token.
    Encoded(Option<u32>, Box<str>),
    /// The tokens that complete one of these triggers.
    Triggers(Arc<[String]>, TriggerState),
    /// The tokens after which free text with these triggers is not settled.
    Unsettling(Arc<[String]>, Prose),
}

/// The tokens of a row, which entries may share, that begin at most `chars` characters.
#[derive(Clone)]
pub(crate) struct Layer {
    pub(crate) row: Arc<[u32]>,
    pub(crate) chars: u32,
}

impl Layer {
    pub(crate) fn whole(row: Box<[u32]>) -> Self {
        Self { row: row.into(), chars: u32::MAX }
    }
}

/// A set of tokens, and what else a key's mask needs.
#[derive(Default)]
pub(crate) struct Entry {
    /// The set is these layers and these further tokens.
    pub(crate) layers: Box<[Layer]>,
    pub(crate) tokens: Box<[u32]>,
    /// Tokens that have to be tried one by one.
    pub(crate) doubtful: Box<[u32]>,
    /// A bit for each closing of the lexicon whose content the pattern accepts; empty if none is
    /// set.
    pub(crate) closings: Box<[u32]>,
    pub(crate) letters: Option<Arc<Letters>>,
    pub(crate) landings: Option<Arc<Landings>>,
}

impl From<TokenSet> for Entry {
    fn from(set: TokenSet) -> Self {
        match set {
            TokenSet::Row(row) => Self { layers: [Layer::whole(row)].into(), ..Self::default() },
            TokenSet::List(tokens) => Self { tokens, ..Self::default() },
        }
    }
}

#[derive(Clone)]
struct HeapBytes;

impl Weighter<Key, Arc<Entry>> for HeapBytes {
    fn weight(&self, key: &Key, entry: &Arc<Entry>) -> u64 {
        // The key's and the entry's own bytes, the allocator's, and the cache's tables.
        const OVERHEAD: usize = 704;
        let key_bytes = match key {
            Key::Triggers(strings, _) | Key::Unsettling(strings, _) => {
                strings.iter().map(|text| text.len() + 40).sum()
            }
            Key::Waypoint(waypoint) => waypoint.heap_bytes(),
            Key::Encoded(_, text) => text.len(),
            Key::Rare(rare)
            | Key::Family(Family { rare, .. })
            | Key::Run { family: Family { rare, .. }, .. } => size_of_val(&**rare),
            _ => 0,
        };
        // A shared row counts for each entry, since any of them can keep it alive.
        let rows = entry.layers.iter().map(|layer| layer.row.len()).sum::<usize>();
        let words = rows + entry.tokens.len() + entry.doubtful.len() + entry.closings.len();
        let letters = entry.letters.as_ref().map_or(0, |letters| letters.heap_bytes());
        let landings = entry.landings.as_ref().map_or(0, |landings| landings.heap_bytes());
        (OVERHEAD + key_bytes + 4 * words + letters + landings) as u64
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
        self.find(&key).unwrap_or_else(|| self.insert(key, make()))
    }

    #[inline]
    pub(crate) fn find(&self, key: &Key) -> Option<Arc<Entry>> {
        self.0.get(key)
    }

    pub(crate) fn insert(&self, key: Key, entry: Entry) -> Arc<Entry> {
        let entry = Arc::new(entry);
        self.0.insert(key, entry.clone());
        entry
    }

    /// As [`Self::get`] for an entry that is one row.
    pub(crate) fn row(&self, key: Key, make: impl FnOnce() -> Box<[u32]>) -> Arc<[u32]> {
        self.get(key, || TokenSet::Row(make()).into()).layers[0].row.clone()
    }
}
