//! Numbers, which are judged from their digits so far and end at the first other byte.

use super::repeats::digest;
use super::{Cursor, Lex, Matched, State};
use crate::algebra::{Kind, ShapeId};
use crate::id::Span;
use crate::machine::store::{Store, Thread};
use crate::number::NumberSet;
use crate::program::Program;

/// What a number's last byte was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Minus,
    LeadingZero,
    Integer,
    Point,
    Fraction,
    E,
    ExponentSign,
    Exponent,
}

impl Part {
    /// The part that `byte` makes, if it belongs to the number.
    #[inline]
    pub(super) fn after(self, byte: u8) -> Option<Self> {
        Some(match (self, byte) {
            (Self::Minus, b'0') => Self::LeadingZero,
            (Self::Minus | Self::Integer, b'0'..=b'9') => Self::Integer,
            (Self::LeadingZero | Self::Integer, b'.') => Self::Point,
            (Self::Point | Self::Fraction, b'0'..=b'9') => Self::Fraction,
            (Self::LeadingZero | Self::Integer | Self::Fraction, b'e' | b'E') => Self::E,
            (Self::E, b'+' | b'-') => Self::ExponentSign,
            (Self::E | Self::ExponentSign | Self::Exponent, b'0'..=b'9') => Self::Exponent,
            _ => return None,
        })
    }

    #[inline]
    fn may_end(self) -> bool {
        matches!(self, Self::LeadingZero | Self::Integer | Self::Fraction | Self::Exponent)
    }
}

/// The text without what a shorter spelling of the same value leaves out. It has no exponent.
pub(super) fn canonical(mut text: &[u8]) -> &[u8] {
    if text.contains(&b'.') {
        text = &text[..text.iter().rposition(|&byte| byte != b'0').map_or(0, |last| last + 1)];
        text = text.strip_suffix(b".").unwrap_or(text);
    }
    if text == b"-0" { b"0" } else { text }
}

impl State {
    /// The open number's sets, less those that its exponent rules out.
    #[inline]
    pub(super) fn spellable_numbers<'p>(
        &self,
        program: &'p Program,
        store: &Store,
    ) -> impl Iterator<Item = (ShapeId, &'p NumberSet)> {
        let has_exponent = matches!(self.lex, Lex::Number(part) if part >= Part::E);
        let sets = store.threads[self.threads.range()].iter().filter_map(|thread| match *thread {
            Thread::Number(shape) => Some((shape, program.number(shape))),
            _ => None,
        });
        sets.filter(move |(_, set)| !has_exponent || set.is_any())
    }

    /// The shapes that the open number has if it ends here.
    #[inline]
    pub(super) fn matched_numbers(
        &self,
        program: &Program,
        store: &Store,
    ) -> impl Iterator<Item = ShapeId> {
        let may_end = matches!(self.lex, Lex::Number(part) if part.may_end());
        let sets = self.spellable_numbers(program, store);
        sets.filter(move |(_, set)| may_end && set.accepts(&store.bytes[self.text.range()]))
            .map(|(shape, _)| shape)
    }
}

impl<'a> Cursor<'a> {
    pub(super) fn open_number(&mut self, shapes: &[ShapeId], byte: u8) -> bool {
        self.state.threads = Span::append(
            &mut self.store.threads,
            shapes.iter().map(|&shape| Thread::Number(shape)),
        );
        self.state.text = Span::default();
        self.number_byte(Part::Minus.after(byte).unwrap_or(Part::Minus), byte)
    }

    /// The bytes so far of the open number, or of a string that is compared with others.
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.store.bytes[self.state.text.range()]
    }

    /// Threads are not thinned out here: a set that refuses a prefix refuses all that follows.
    pub(super) fn number_byte(&mut self, part: Part, byte: u8) -> bool {
        self.state.lex = Lex::Number(part);
        self.state.text = self.store.extend(self.state.text, &[byte]);
        !(part == Part::E && self.frame().is_tracked()) && self.viable_numbers().next().is_some()
    }

    /// The sets in which the number can still finish.
    #[inline]
    pub(super) fn viable_numbers(&self) -> impl Iterator<Item = (ShapeId, &'a NumberSet)> {
        self.state
            .spellable_numbers(self.program, self.store)
            .filter(|(_, set)| set.allows_prefix(self.text()))
    }

    pub(super) fn close_number(&mut self) -> bool {
        let mut matched = Matched::new();
        self.state.matched_numbers(self.program, self.store).for_each(|shape| matched.push(shape));
        let mut value = 0;
        if !matched.is_empty() && self.frame().is_tracked() {
            let (scalars, store) = (self.frame().scalars, &mut *self.store);
            let text = canonical(&store.bytes[self.state.text.range()]);
            value = digest((Kind::Number, text));
            self.state.has_rivals &=
                !store.used.insert(scalars, text.iter().chain(b",").map(|&byte| byte.into()));
        }
        !matched.is_empty() && self.close_value(&matched, value)
    }
}
