//! Reads tokens with one text rule alone, singly or along a trie.

use maskloom_schema::Pattern;
use maskloom_schema::language::{ClassId, StateId};
use maskloom_schema::machine::{Decoded, Partial};
use smallvec::SmallVec;

use super::Place;
use crate::index::trie::{Forest, NodeId};

pub(super) type States = SmallVec<[StateId; 4]>;

/// A text rule from one place on.
pub(super) struct Reader<'a> {
    pub(super) place: &'a Place<'a>,
    pub(super) pattern: &'a Pattern,
    /// Whether the rule's length counts.
    pub(super) is_bounded: bool,
}

/// How far a reader has come.
#[derive(Clone)]
struct Progress {
    states: States,
    partial: Partial,
    /// The characters begun since the place.
    added: u32,
}

impl<'a> Reader<'a> {
    pub(super) fn new(place: &'a Place<'a>, is_bounded: bool) -> Self {
        Self { place, pattern: place.rule.language(), is_bounded }
    }

    /// The live states after a character of `class` that is the `added`th since the place.
    #[inline]
    pub(super) fn after(
        &self,
        state: StateId,
        class: ClassId,
        added: u32,
    ) -> impl Iterator<Item = StateId> {
        let fits = move |&target: &StateId| {
            !self.is_bounded
                || self
                    .place
                    .rule
                    .to_finish(target, self.place.chars.saturating_add(added))
                    .is_some()
        };
        self.pattern.targets(state, class).iter().copied().filter(fits)
    }

    fn start(&self) -> Progress {
        Progress {
            states: SmallVec::from_slice(&[self.place.state]),
            partial: self.place.partial,
            added: 0,
        }
    }

    /// The progress after one more byte. The error says whether the byte closes the string.
    #[inline]
    fn step(&self, from: &Progress, byte: u8) -> Result<Progress, bool> {
        let added = from.added + u32::from(from.partial == Partial::None);
        match from.partial.push(byte, self.place.spelling) {
            Decoded::Char(c) => {
                let (class, mut states) = (self.pattern.class_of(c), States::new());
                for &state in &from.states {
                    for target in self.after(state, class, added) {
                        if !states.contains(&target) {
                            states.push(target);
                        }
                    }
                }
                if states.is_empty() {
                    Err(false)
                } else {
                    Ok(Progress { states, partial: Partial::None, added })
                }
            }
            Decoded::Part(partial) if self.admits(&from.states, partial, added) => {
                Ok(Progress { states: from.states.clone(), partial, added })
            }
            other => Err(other == Decoded::Quote),
        }
    }

    fn admits(&self, states: &[StateId], partial: Partial, added: u32) -> bool {
        // Free text has one class, and its escapes need not be the shortest.
        let ranges = if self.place.rule.pattern.is_none() {
            Partial::None.outcomes()
        } else {
            partial.outcomes()
        };
        let mut classes =
            ranges.into_iter().flat_map(|(first, last)| self.pattern.classes_between(first, last));
        classes.any(|class| {
            states.iter().any(|&state| self.after(state, class, added).next().is_some())
        })
    }

    /// Whether the text can go on with `bytes` and stay open.
    pub(super) fn allows(&self, bytes: &[u8]) -> bool {
        bytes.iter().try_fold(self.start(), |progress, &byte| self.step(&progress, byte)).is_ok()
    }
}

/// Gathers the values of a trie's keys that a reader allows.
pub(super) struct Walk<'a> {
    reader: &'a Reader<'a>,
    forest: &'a Forest,
    pub(super) tokens: Vec<u32>,
    /// Those that get as far as a closing quote, if the place is inside a character.
    pub(super) closers: Vec<u32>,
    /// Whether to gather only the keys after which the text may end.
    must_accept: bool,
}

impl<'a> Walk<'a> {
    pub(super) fn new(reader: &'a Reader<'a>, forest: &'a Forest) -> Self {
        Self { reader, forest, tokens: Vec::new(), closers: Vec::new(), must_accept: false }
    }

    /// Walks the keys whose first byte is `wanted`.
    pub(super) fn from(&mut self, root: NodeId, wanted: impl Fn(u8) -> bool) {
        let start = self.reader.start();
        for (byte, child) in self.forest.children(root).filter(|&(byte, _)| wanted(byte)) {
            self.enter(child, &start, byte);
        }
    }

    /// The values of the keys after which the pattern accepts.
    pub(super) fn accepted(mut self, root: NodeId) -> Vec<u32> {
        self.must_accept = true;
        self.from(root, |_| true);
        self.tokens
    }

    #[inline]
    fn enter(&mut self, node: NodeId, before: &Progress, byte: u8) {
        match self.reader.step(before, byte) {
            Ok(progress) => self.visit(node, &progress),
            Err(true) if self.reader.place.partial != Partial::None => {
                self.closers.extend(self.forest.subtree(node))
            }
            Err(_) => {}
        }
    }

    fn visit(&mut self, node: NodeId, progress: &Progress) {
        if !self.must_accept
            || progress.states.iter().any(|&state| self.reader.pattern.is_accepting(state))
        {
            self.forest.values(node).iter().for_each(|&token| self.tokens.push(token));
        }
        for (byte, child) in self.forest.children(node) {
            self.enter(child, progress, byte);
        }
    }
}
