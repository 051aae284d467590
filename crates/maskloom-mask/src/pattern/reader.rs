//! Reads tokens with one text rule alone.

use std::sync::Arc;

use maskloom_schema::Pattern;
use maskloom_schema::language::StateId;
use maskloom_schema::machine::{Decoded, Partial};
use smallvec::SmallVec;

use super::{Letters, Place};
use crate::index::Index;
use crate::index::symbols::Symbols;

/// A text rule from one place on.
pub(super) struct Reader<'a> {
    pub(super) place: &'a Place<'a>,
    pub(super) pattern: &'a Pattern,
    /// Whether the rule's length counts.
    pub(super) is_bounded: bool,
    pub(super) letters: Arc<Letters>,
}

/// How far a reader has come along one path of the automaton.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Progress {
    pub(super) state: StateId,
    pub(super) partial: Partial,
    /// The characters begun since the place.
    added: u32,
}

impl<'a> Reader<'a> {
    pub(super) fn new(index: &Index, place: &'a Place<'a>, is_bounded: bool) -> Self {
        let pattern = place.rule.language();
        Self { place, pattern, is_bounded, letters: index.letters(pattern, place.spelling) }
    }

    /// The edges that leave `state`, with the symbols that they read.
    #[inline]
    pub(super) fn edges(&self, state: StateId) -> impl Iterator<Item = (Symbols, StateId)> {
        self.pattern.edges(state).map(|(class, target)| (self.letters.symbols(class), target))
    }

    /// The same with one edge for each target, and none that reads no symbol.
    pub(super) fn moves(&self, state: StateId) -> SmallVec<(Symbols, StateId), 8> {
        let mut moves = SmallVec::<(Symbols, StateId), 8>::new();
        for (symbols, target) in self.edges(state).filter(|&(symbols, _)| symbols != 0) {
            match moves.iter_mut().rev().find(|(_, other)| *other == target) {
                Some((read, _)) => *read |= symbols,
                None => moves.push((symbols, target)),
            }
        }
        moves
    }

    /// The symbols that `state` reads.
    #[inline]
    pub(super) fn reads(&self, state: StateId) -> Symbols {
        self.edges(state).fold(0, |all, (symbols, _)| all | symbols)
    }

    /// Whether the text can be finished from `state`, `added` characters after the place.
    #[inline]
    pub(super) fn fits(&self, state: StateId, added: u32) -> bool {
        !self.is_bounded
            || self.place.rule.to_finish(state, self.place.chars.saturating_add(added)).is_some()
    }

    pub(super) fn start(&self) -> Progress {
        Progress { state: self.place.state, partial: self.place.partial, added: 0 }
    }

    /// Calls `visit` with each way on after a byte that decodes as `decoded`.
    #[inline]
    pub(super) fn step(&self, from: Progress, decoded: Decoded, mut visit: impl FnMut(Progress)) {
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
                || !self.letters.rare.is_empty()
                    && self.pattern.classes_between(first, last).any(goes_on);
        }
        partial
            .outcomes()
            .iter()
            .any(|&(first, last)| self.pattern.classes_between(first, last).any(goes_on))
    }

    /// As [`Self::allows`] for a token that holds no escape and no closing quote.
    #[inline]
    pub(super) fn allows_literal(&self, bytes: &[u8]) -> bool {
        if !self.pattern.is_deterministic() {
            return self.allows(bytes);
        }
        let (mut state, mut at) = (self.place.state, 0);
        while let Some(&byte) = bytes.get(at) {
            if !byte.is_ascii() {
                return self.allows_from(
                    Progress { state, added: at as u32, ..self.start() },
                    &bytes[at..],
                );
            }
            let Some(next) = self.pattern.next(state, byte.into()) else { return false };
            at += 1;
            // The longest tokens repeat one character.
            while next == state && bytes.get(at..at + 4) == Some(&[byte; 4]) {
                at += 4;
            }
            state = next;
        }
        self.fits(state, bytes.len() as u32)
    }

    /// Whether a deterministic pattern can go on with `bytes`.
    fn allows_from(&self, start: Progress, bytes: &[u8]) -> bool {
        let step = |from: Progress, &byte: &u8| {
            let mut next = None;
            self.step(from, from.partial.push(byte, self.place.spelling), |to| next = Some(to));
            next
        };
        bytes.iter().try_fold(start, step).is_some()
    }

    /// Whether the text can go on with `bytes` and stay open.
    pub(super) fn allows(&self, bytes: &[u8]) -> bool {
        if self.pattern.is_deterministic() {
            return self.allows_from(self.start(), bytes);
        }
        let mut ways = SmallVec::<Progress, 8>::from([self.start()]);
        bytes.iter().all(|&byte| {
            for from in std::mem::take(&mut ways) {
                self.step(from, from.partial.push(byte, self.place.spelling), |next| {
                    ways.extend((!ways.contains(&next)).then_some(next))
                });
            }
            !ways.is_empty()
        })
    }
}
