//! Reads tokens with one text rule alone, singly or along a trie.

use foldhash::HashSet;
use maskloom_schema::Pattern;
use maskloom_schema::language::StateId;
use maskloom_schema::machine::{Decoded, Partial};
use smallvec::SmallVec;

use super::Place;
use crate::index::trie::{Forest, NodeId};

/// A text rule from one place on.
pub(super) struct Reader<'a> {
    pub(super) place: &'a Place<'a>,
    pub(super) pattern: &'a Pattern,
    /// Whether the rule's length counts.
    pub(super) is_bounded: bool,
    /// Whether the pattern tells characters beyond ASCII apart.
    splits_non_ascii: bool,
}

/// How far a reader has come along one path of the automaton.
#[derive(Clone, Copy, PartialEq)]
struct Progress {
    state: StateId,
    partial: Partial,
    /// The characters begun since the place.
    added: u32,
}

impl<'a> Reader<'a> {
    pub(super) fn new(place: &'a Place<'a>, is_bounded: bool) -> Self {
        let pattern = place.rule.language();
        let last = pattern.class_ranges(pattern.class_of(char::MAX)).last();
        Self {
            place,
            pattern,
            is_bounded,
            splits_non_ascii: last.is_none_or(|&(first, _)| first > '\u{80}'),
        }
    }

    /// Whether the text can be finished from `state`, `added` characters after the place.
    #[inline]
    pub(super) fn fits(&self, state: StateId, added: u32) -> bool {
        !self.is_bounded
            || self.place.rule.to_finish(state, self.place.chars.saturating_add(added)).is_some()
    }

    fn start(&self) -> Progress {
        Progress { state: self.place.state, partial: self.place.partial, added: 0 }
    }

    /// Calls `visit` with each way on after a byte that decodes as `decoded`.
    #[inline]
    fn step(&self, from: Progress, decoded: Decoded, mut visit: impl FnMut(Progress)) {
        let added = from.added + u32::from(from.partial == Partial::None);
        match decoded {
            Decoded::Char(c) => {
                for &state in self.pattern.targets(from.state, self.pattern.class_of(c)) {
                    if self.fits(state, added) {
                        visit(Progress { state, partial: Partial::None, added });
                    }
                }
            }
            Decoded::Part(partial) if self.admits(from.state, partial, added) => {
                visit(Progress { partial, added, ..from })
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn admits(&self, state: StateId, partial: Partial, added: u32) -> bool {
        // Free text has one state, and its escapes need not be the shortest.
        if self.place.rule.pattern.is_none() {
            return self.fits(state, added);
        }
        let goes_on = |class| {
            self.pattern.targets(state, class).iter().any(|&target| self.fits(target, added))
        };
        if let Some((first, last)) = partial.utf8_outcomes() {
            let class = self.pattern.class_of(first);
            return goes_on(class)
                || self.splits_non_ascii && self.pattern.classes_between(first, last).any(goes_on);
        }
        partial
            .outcomes()
            .iter()
            .any(|&(first, last)| self.pattern.classes_between(first, last).any(goes_on))
    }

    /// As [`Self::allows`] for a plain token.
    #[inline]
    pub(super) fn allows_plain(&self, bytes: &[u8]) -> bool {
        if !self.pattern.is_deterministic() {
            return self.allows(bytes);
        }
        let mut state = self.place.state;
        for &byte in bytes {
            match self.pattern.targets(state, self.pattern.class_of((byte & 0x7f).into())) {
                _ if !byte.is_ascii() => return self.allows(bytes),
                [next] => state = *next,
                _ => return false,
            }
        }
        self.fits(state, bytes.len() as u32)
    }

    /// Whether the text can go on with `bytes` and stay open.
    pub(super) fn allows(&self, bytes: &[u8]) -> bool {
        let decode = |from: Progress, byte| from.partial.push(byte, self.place.spelling);
        if self.pattern.is_deterministic() {
            let step = |from, &byte: &u8| {
                let mut next = None;
                self.step(from, decode(from, byte), |progress| next = Some(progress));
                next
            };
            return bytes.iter().try_fold(self.start(), step).is_some();
        }
        let mut ways = SmallVec::<[Progress; 8]>::from_slice(&[self.start()]);
        bytes.iter().all(|&byte| {
            for from in std::mem::take(&mut ways) {
                self.step(from, decode(from, byte), |next| {
                    ways.extend((!ways.contains(&next)).then_some(next))
                });
            }
            !ways.is_empty()
        })
    }
}

/// Gathers the values of a trie's keys that a reader allows. One may be gathered more than once.
pub(super) struct Walk<'a> {
    reader: &'a Reader<'a>,
    forest: &'a Forest,
    pub(super) tokens: Vec<u32>,
    /// Those that get as far as a closing quote, if the place is inside a character.
    pub(super) closers: Vec<u32>,
    /// Whether to gather only the keys after which the text may end.
    must_accept: bool,
    /// Where paths of a nondeterministic automaton may meet.
    visited: HashSet<(NodeId, StateId)>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(reader: &'a Reader<'a>, forest: &'a Forest) -> Self {
        Self {
            reader,
            forest,
            tokens: Vec::new(),
            closers: Vec::new(),
            must_accept: false,
            visited: HashSet::default(),
        }
    }

    /// Walks the keys whose first byte is `wanted`.
    pub(super) fn from(&mut self, root: NodeId, wanted: impl Fn(u8) -> bool) {
        let start = self.reader.start();
        for (byte, child) in self.forest.children(root).filter(|&(byte, _)| wanted(byte)) {
            self.enter(child, start, byte);
        }
    }

    /// The values of the keys after which the pattern accepts.
    pub(super) fn accepted(mut self, root: NodeId) -> Vec<u32> {
        self.must_accept = true;
        self.from(root, |_| true);
        self.tokens
    }

    #[inline(always)]
    fn enter(&mut self, node: NodeId, before: Progress, byte: u8) {
        let reader = self.reader;
        match before.partial.push(byte, reader.place.spelling) {
            Decoded::Quote if reader.place.partial != Partial::None => {
                self.closers.extend(self.forest.subtree(node))
            }
            decoded => reader.step(before, decoded, |progress| self.visit(node, progress)),
        }
    }

    fn visit(&mut self, node: NodeId, progress: Progress) {
        let pattern = self.reader.pattern;
        if !pattern.is_deterministic() && !self.visited.insert((node, progress.state)) {
            return;
        }
        if !self.must_accept || pattern.is_accepting(progress.state) {
            self.forest.values(node).iter().for_each(|&token| self.tokens.push(token));
        }
        for (byte, child) in self.forest.children(node) {
            self.enter(child, progress, byte);
        }
    }
}
