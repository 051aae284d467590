//! Keeps a document out of positions from which every way on repeats a key or a unique item.
//!
//! Nearly always a glance shows a way out: the text is new, or may still take countless forms.
//! Only otherwise are the ways on searched, and then the values that have come bound the search.
//!
//! Items are compared by a 64-bit digest. A collision would refuse a new item, never admit an old
//! one.

use std::hash::{BuildHasher, Hash};

use foldhash::{HashSet, quality::FixedState};
use smallvec::SmallVec;

use super::{Cursor, Lex, Saved, State, number};
use crate::algebra::Kind;
use crate::id::Span;
use crate::machine::store::{Candidate, Frame, Thread};
use crate::machine::{ByteSet, Gap, Known, Partial};
use crate::number::NumberSet;

#[inline]
pub(super) fn digest(value: impl Hash) -> u64 {
    FixedState::with_seed(0).hash_one(value)
}

/// Whether any digits may follow any digit, and a number may end after each.
pub(super) fn is_unbounded(set: &NumberSet) -> bool {
    set.is_any() || *set == NumberSet::integers()
}

/// Zero may still become `-0.5`, or have come as `0`.
fn may_be_zero(canonical: &[u8]) -> bool {
    canonical == b"0" || canonical == b"-"
}

/// Among the scalars of unique items, a key starts with this where a string has its quote.
pub(super) const KEY: u8 = b':';

/// Up to this many bytes, an unbounded number has countless digits to go.
const SHORT_NUMBER: usize = 16;
/// A search keeps no record, and so allocates nothing, for this many steps.
const SHORT_SEARCH: usize = 256;

impl Cursor<'_> {
    /// Whether the document can still be finished.
    #[inline]
    pub fn is_live(&mut self) -> bool {
        !self.is_at_risk() || self.search()
    }

    /// Whether it takes a search to tell [`Self::is_live`].
    #[inline]
    pub fn is_at_risk(&self) -> bool {
        self.state.lex == Lex::Key && !self.key_has_way_out()
            || self.state.has_rivals && !self.item_has_way_out()
    }

    pub(super) fn threads(&self) -> &[Thread] {
        &self.store.threads[self.state.threads.range()]
    }

    fn has_plentiful_text(&self) -> bool {
        let State { chars, partial, .. } = self.state;
        self.threads().iter().any(|thread| {
            let Thread::Text { shape, state, .. } = *thread else { return false };
            let rule = self.program.text(shape);
            if partial == Partial::None || rule.pattern.is_none() {
                return rule.is_plentiful(state, chars);
            }
            // The character that has begun may lead only to where few texts are left.
            let language = rule.language();
            let outcomes = partial.outcomes().into_iter();
            let classes = outcomes.flat_map(|(first, last)| language.classes_between(first, last));
            let mut targets = classes.flat_map(|class| rule.after(state, class, chars));
            targets.any(|target| rule.is_plentiful(target, chars))
        })
    }

    /// Whether the open key is on its way to no name and to no key that has come.
    pub(super) fn key_is_new(&self) -> bool {
        self.state.known == Known::NONE
            && !self.threads().iter().any(|thread| matches!(thread, Thread::Names { .. }))
    }

    fn key_has_way_out(&self) -> bool {
        self.threads().iter().any(|thread| matches!(thread, Thread::Names { is_live: true, .. }))
            || self.key_is_new()
            || self.has_plentiful_text()
    }

    fn item_has_way_out(&self) -> bool {
        let by_value = match self.state.lex {
            Lex::String => self.state.known == Known::NONE || self.has_plentiful_text(),
            Lex::Key => self.has_plentiful_text(),
            Lex::Value | Lex::Colon => {
                self.pending().any(|node| self.program.nodes()[node].is_plentiful)
            }
            Lex::Number(_) => self.number_has_way_out(),
            _ => false,
        };
        by_value || self.item_is_plentiful()
    }

    /// Whether the open number is on its way to none that has come.
    pub(super) fn number_is_new(&self) -> bool {
        let text = number::canonical(self.text());
        !may_be_zero(text) && self.store.used.after_all(self.frame().scalars, text) == Known::NONE
    }

    fn number_has_way_out(&self) -> bool {
        self.number_is_new()
            || !may_be_zero(number::canonical(self.text()))
                && self.text().len() < SHORT_NUMBER
                && self.viable_numbers().any(|(_, set)| is_unbounded(set))
    }

    /// Whether a container inside the innermost unique item can still take countless forms.
    pub(super) fn item_is_plentiful(&self) -> bool {
        let nodes = self.program.nodes();
        let is_plentiful = |frame: &Frame, candidate: &Candidate| match frame.kind {
            Kind::Object => {
                self.program.object(candidate.shape).is_plentiful(nodes, self.words(candidate))
            }
            _ => self.program.array(candidate.shape).is_endless(nodes),
        };
        let mut inside = self.frames().take_while(|frame| frame.is_tracked() && !frame.is_unique);
        inside.any(|frame| {
            self.store.candidates[frame.candidates.range()]
                .iter()
                .all(|candidate| is_plentiful(frame, candidate))
        })
    }

    /// The open containers, from the innermost out.
    pub(in crate::machine) fn frames(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(Some(self.frame()), |frame| {
            Some(&self.store.frames[frame.parent.index()])
        })
        .take_while(|frame| frame.depth > 0)
    }

    /// Whether some way on leads out of risk. The position stays as it is.
    #[cold]
    fn search(&mut self) -> bool {
        let start = self.save();
        let (mut visited, mut steps) = (HashSet::default(), 0);
        // Each position on the way here, with the bytes that are still to be followed from it.
        let mut pending = SmallVec::<(Saved, ByteSet), 32>::new();
        let found = 'search: loop {
            let (here, mut onward) = (self.save(), ByteSet::default());
            for byte in self.next_bytes().iter() {
                if self.explore(byte) {
                    if !self.is_at_risk() {
                        break 'search true;
                    }
                    onward.insert(byte);
                }
                self.restore(&here);
            }
            if self.has_outgrown_its_rivals() {
                break true;
            }
            pending.push((here, onward));
            loop {
                let Some((from, mut bytes)) = pending.pop() else { break 'search false };
                // Closing an item soonest tells whether it is new.
                let Some(byte) = bytes.pop(b"\"]}") else { continue };
                pending.extend((bytes != ByteSet::default()).then_some((from, bytes)));
                self.restore(&from);
                steps += 1;
                // Spellings of a number, and orders of keys, meet again after the value.
                if self.explore(byte)
                    && (steps < SHORT_SEARCH
                        || self.contents().is_none_or(|seen| visited.insert(seen)))
                {
                    break;
                }
            }
        };
        self.restore(&start);
        found
    }

    /// One step of the search, which writes no white space and takes required keys first.
    fn explore(&mut self, byte: u8) -> bool {
        if matches!(self.state.lex, Lex::String | Lex::Key) {
            return self.step(byte);
        }
        if Gap::holds(byte) || !self.event(byte) {
            return false;
        }
        if self.state.lex == Lex::Key {
            self.keep_to_a_required_key();
        }
        true
    }

    /// A key that must come anyway may as well come now.
    fn keep_to_a_required_key(&mut self) {
        let required = self.frame().candidates.range().map(|index| {
            let candidate = &self.store.candidates[index];
            let object = self.program.object(candidate.shape);
            let mut slots = self.allowed_names(candidate, 0..object.names.len());
            let name = object.names.start as usize
                + slots.find(|&slot| object.slots[slot].need.is_owed())?;
            Some(Thread::Names {
                candidate: index as u32,
                left: Span::new(name, name + 1),
                is_live: true,
            })
        });
        if let Some(threads) = required.collect::<Option<SmallVec<_, 4>>>() {
            self.state.threads = Span::append(&mut self.store.threads, threads);
        }
    }

    /// Between two values of a unique item: a digest of all that it holds so far.
    fn contents(&self) -> Option<u64> {
        let frames = self.frames().take_while(|frame| frame.is_tracked());
        let lex = [Lex::Value, Lex::NextKey, Lex::AfterValue]
            .iter()
            .position(|&lex| lex == self.state.lex)?;
        let awaits_value = |(level, frame): (usize, &Frame)| {
            (frame.digest, if level == 0 && lex > 0 { 0 } else { frame.key_digest }, frame.kind)
        };
        // Spellings can leave different candidates: `1.0` is no spelling of an `integer`.
        let candidates = self
            .candidates()
            .iter()
            .fold(0, |hash, candidate| digest((hash, candidate.shape, candidate.progress.tally)));
        Some(
            frames
                .enumerate()
                .map(awaits_value)
                .fold(digest((lex, candidates)), |hash, part| digest((hash, part))),
        )
    }

    /// Whether the innermost container is deeper or longer than any in the items that have come.
    /// Then every item around it is new. This is what ends a search among endless values.
    fn has_outgrown_its_rivals(&self) -> bool {
        let (frame, State { lex, deepest, longest, .. }) = (self.frame(), self.state);
        let has_no_rival_inside = match lex {
            Lex::Value => !frame.is_unique,
            Lex::FirstItem | Lex::FirstKey | Lex::AfterValue => true,
            _ => false,
        };
        has_no_rival_inside && (frame.depth > deepest || frame.count > longest)
    }

    /// The open key among the unnamed keys of the unique items that have come.
    #[inline]
    pub(super) fn known_in_rivals(&self) -> Known {
        if self.state.lex != Lex::Key || !self.state.has_rivals {
            return Known::NONE;
        }
        let used = &self.store.used;
        used.after_all(used.after(self.frame().scalars, KEY), self.text())
    }
}
