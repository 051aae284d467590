//! Finds a short text that finishes a document.
//!
//! It follows one chain of shapes from the innermost value out, the shortest that it sees, and so
//! is finite by construction. Only a repeat can spoil it; then `steer` goes around that.

use smallvec::SmallVec;

use super::phrases::{Phrases, Rest};
use super::writer::{Writer, finish_text};
use super::{Cursor, Lex, State, word};
use crate::algebra::{Kind, ShapeId};
use crate::language::StateId;
use crate::machine::store::{Candidate, Frame, Thread};
use crate::machine::{Gap, Known};
use crate::program::Choice;

/// What is known of a completion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// It finishes the output.
    Found,
    /// It does, and holds keys or items that had to differ from the string that is open.
    Steered,
    /// It is longer than the limit.
    TooLong,
}

/// For each shape that the innermost open value can still have, a text that closes it as such.
type Endings = SmallVec<(ShapeId, Vec<u8>), 1>;

impl<'a> Cursor<'a> {
    /// Appends a text that finishes the document, unless it would make `out` longer than `limit`.
    pub(in crate::machine) fn complete(
        &mut self,
        phrases: &mut Phrases,
        out: &mut Vec<u8>,
        limit: usize,
    ) -> Completion {
        let from = out.len();
        let may_repeat = self.sketch(phrases, out, limit);
        let is_doubtful = may_repeat
            || self.state.has_rivals && self.state.known != Known::NONE
            || self.state.has_rivals && self.state.lex != Lex::String
            || self.state.lex == Lex::Key && !self.key_is_new();
        match () {
            _ if is_doubtful && !self.steer(phrases, out, from, limit) => Completion::TooLong,
            _ if out.len() > limit => Completion::TooLong,
            _ if may_repeat && self.may_be_steered() => Completion::Steered,
            _ => Completion::Found,
        }
    }

    /// Whether a string is open that a key or an item still to come may have to differ from.
    pub fn may_be_steered(&self) -> bool {
        self.state.is_recorded
            && matches!(self.state.lex, Lex::String | Lex::Key)
            && self.may_owe_repeats()
    }

    /// Whether an open container can be owed a key or an item that must differ from another.
    pub(super) fn may_owe_repeats(&self) -> bool {
        let mut candidates =
            self.frames().flat_map(|frame| &self.store.candidates[frame.candidates.range()]);
        candidates.any(|candidate| self.program.rule(candidate.shape).may_steer())
    }

    /// Appends the shortest completion, repeats aside. Says whether it adds something that may
    /// repeat.
    pub(super) fn sketch(&self, phrases: &mut Phrases, out: &mut Vec<u8>, limit: usize) -> bool {
        let mut writer = Writer::new(self.program, Some(phrases), limit);
        let mut start = std::mem::take(out);
        start.extend(
            (self.state.gap == Gap::Owed && !matches!(self.state.lex, Lex::String | Lex::Key))
                .then_some(b' '),
        );
        let is_in_value = matches!(self.state.lex, Lex::Word(..) | Lex::Number(_) | Lex::String);
        let mut endings = match self.state.lex {
            _ if is_in_value => self.scalar_endings(start, limit),
            Lex::Key => self.key_endings(&mut writer, start, limit),
            _ if self.nesting() > 0 => self.container_endings(&mut writer, start),
            lex => {
                if lex == Lex::Value {
                    writer.value(self.program.root, &mut start);
                }
                SmallVec::from([(ShapeId::default(), start)])
            }
        };
        for frame in self.frames().skip((!is_in_value).into()) {
            let mut inner = std::mem::take(&mut endings);
            let candidates = &self.store.candidates[frame.candidates.range()];
            inner.sort_by_key(|(_, text)| text.len());
            for candidate in candidates {
                let fits = |shape: ShapeId| {
                    self.program.shapes(candidate.value).iter().any(|&(_, other)| other == shape)
                };
                let Some((_, text)) = inner.iter_mut().find(|(shape, _)| fits(*shape)) else {
                    continue;
                };
                let mut text =
                    if candidates.len() == 1 { std::mem::take(text) } else { text.clone() };
                self.write_rest(&mut writer, frame, candidate, true, &mut text);
                endings.push((candidate.shape, text));
            }
        }
        *out = endings
            .into_iter()
            .map(|(_, text)| text)
            .min_by_key(Vec::len)
            .expect("a live position has a shape");
        writer.may_repeat
    }

    fn scalar_endings(&self, mut start: Vec<u8>, limit: usize) -> Endings {
        let (state, literals) = (self.state, self.program.literals());
        if let Lex::Word(kind, at) = state.lex {
            start.extend_from_slice(&word(kind)[at.into()..]);
            return SmallVec::from([(ShapeId::whole(kind), start)]);
        }
        let mut fresh =
            || if state.threads.len() == 1 { std::mem::take(&mut start) } else { start.clone() };
        let mut endings = Endings::new();
        for &thread in self.threads() {
            let mut text = fresh();
            let shape = match thread {
                Thread::Number(shape)
                    if self.viable_numbers().any(|(viable, _)| viable == shape) =>
                {
                    self.program.number(shape).complete(self.text(), &mut text);
                    shape
                }
                Thread::Literals { shape, left } => {
                    text.extend_from_slice(&literals.shortest(left)[state.depth as usize..]);
                    shape
                }
                Thread::Text { shape, state: at, .. } => {
                    self.write_text(shape, at, &mut text, limit);
                    shape
                }
                _ => continue,
            };
            endings.push((shape, text));
        }
        endings
    }

    /// Writes the rest of the open string as a text of `shape`, and the closing quote.
    fn write_text(&self, shape: ShapeId, state: StateId, out: &mut Vec<u8>, limit: usize) {
        let (rule, State { chars, partial, .. }) = (self.program.text(shape), self.state);
        finish_text(rule, state, chars, partial, self.spelling(rule), out, limit);
        out.push(b'"');
    }

    fn key_endings(&self, writer: &mut Writer<'a, '_>, start: Vec<u8>, limit: usize) -> Endings {
        let (state, mut endings) = (self.state, Endings::new());
        for &thread in self.threads() {
            let mut text = start.clone();
            let (candidate, slot) = match thread {
                Thread::Names { candidate, left, is_live: true } => {
                    let candidate = &self.store.candidates[candidate as usize];
                    let first = self.program.object(candidate.shape).names.start as usize;
                    let slots = left.start as usize - first..left.end as usize - first;
                    let Some(slot) = self.cheapest_name(candidate, slots) else { continue };
                    if state.depth == 0 && self.has_cheaper_free_key(candidate, slot) {
                        continue;
                    }
                    let name = self.program.literals().get(first + slot);
                    text.extend_from_slice(&name[state.depth as usize..]);
                    (candidate, slot)
                }
                Thread::Text { shape, state: at, owner: Some((candidate, slot)) } => {
                    self.write_text(shape, at, &mut text, limit);
                    (&self.store.candidates[candidate as usize], slot as usize)
                }
                _ => continue,
            };
            writer.separator(b':', &mut text);
            self.write_after_key(writer, candidate, slot, &mut text);
            endings.push((candidate.shape, text));
        }
        endings
    }

    /// The allowed name among `slots` that adds least to what is owed anyway.
    fn cheapest_name(&self, candidate: &Candidate, slots: std::ops::Range<usize>) -> Option<usize> {
        let object = self.program.object(candidate.shape);
        self.allowed_names(candidate, slots)
            .min_by_key(|&slot| object.added_cost(self.program.nodes(), slot))
    }

    /// Whether any key at all may come, and adds less than the name of `slot`. Bounds rely on such a
    /// name not being chosen, be it before the quote or just after.
    fn has_cheaper_free_key(&self, candidate: &Candidate, slot: usize) -> bool {
        let object = self.program.object(candidate.shape);
        let cost = |slot| object.added_cost(self.program.nodes(), slot);
        self.open_classes(candidate).any(|class| {
            object.classes[class - object.names.len()].keys.is_whole() && cost(class) < cost(slot)
        })
    }

    /// The endings of the innermost container, where no value is open in it.
    fn container_endings(&self, writer: &mut Writer<'a, '_>, mut start: Vec<u8>) -> Endings {
        let (frame, lex, mut endings) = (self.frame(), self.state.lex, Endings::new());
        for candidate in self.candidates() {
            let mut text = if frame.candidates.len() == 1 {
                std::mem::take(&mut start)
            } else {
                start.clone()
            };
            if lex == Lex::Colon {
                writer.separator(b':', &mut text);
            }
            if matches!(lex, Lex::Colon | Lex::Value) {
                writer.value(candidate.value, &mut text);
            }
            let before = text.len();
            let follows_value = matches!(lex, Lex::Colon | Lex::Value | Lex::AfterValue);
            self.write_rest(writer, frame, candidate, follows_value, &mut text);
            if lex == Lex::NextKey && text.len() == before + 1 {
                // Nothing is owed, yet the comma promised a member.
                text.pop();
                let object = self.program.object(candidate.shape);
                let slots = self
                    .cheapest_name(candidate, 0..object.names.len())
                    .into_iter()
                    .chain(self.open_classes(candidate));
                let Some(slot) =
                    slots.min_by_key(|&slot| object.added_cost(self.program.nodes(), slot))
                else {
                    continue;
                };
                writer.key(object, slot, &mut text);
                self.write_after_key(writer, candidate, slot, &mut text);
            }
            endings.push((candidate.shape, text));
        }
        endings
    }

    /// Writes the value of a key of `slot`, and the rest of the innermost object.
    fn write_after_key(
        &self,
        writer: &mut Writer<'a, '_>,
        candidate: &Candidate,
        slot: usize,
        out: &mut Vec<u8>,
    ) {
        let (nodes, object) = (self.program.nodes(), self.program.object(candidate.shape));
        let mut words = SmallVec::<u64, 4>::from(self.words(candidate));
        let taken = object.take(&mut words, candidate.progress, slot);
        let (count, choices) = (self.frame().count + 1, nodes.usable(&object.slots[slot].choices));
        let progress = |choice: &Choice| taken.with_tally(taken.tally | choice.marks);
        let choice = match choices.clone().count() {
            1 => choices.last(),
            _ => choices
                .filter_map(|choice| {
                    let members = object.plan(nodes, &words, progress(choice), count)?;
                    Some((choice, (members.len(), nodes[choice.node].cost)))
                })
                .min_by_key(|&(_, price)| price)
                .map(|(choice, _)| choice),
        };
        let choice = choice.expect("an allowed key has a value");
        writer.value(choice.node, out);
        let (shape, progress) = (candidate.shape, progress(choice));
        writer.rest(Rest { shape, words, progress, count, needs_comma: true }, out);
    }

    /// Writes what a container is still owed after its present value, and closes it.
    fn write_rest(
        &self,
        writer: &mut Writer<'a, '_>,
        frame: &Frame,
        candidate: &Candidate,
        needs_comma: bool,
        out: &mut Vec<u8>,
    ) {
        let words = if frame.kind == Kind::Object { self.words(candidate) } else { &[] };
        let (Candidate { shape, progress, .. }, count) = (*candidate, frame.count);
        let words = SmallVec::from(words);
        writer.rest(Rest { shape, words, progress, count, needs_comma }, out);
    }
}
