//! What a cursor tells of its position, so that masks need not try every token.

use super::{Cursor, Lex, Matched, word};
use crate::algebra::{Bounds, Kind};
use crate::id::Span;
use crate::language::StateId;
use crate::machine::store::{FrameId, Thread};
use crate::machine::{ByteSet, Gap, Known, Partial, Spelling};
use crate::program::TextRule;

/// The kind of place at which a cursor stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    /// Between JSON's tokens.
    Between(Gap),
    /// In a number or a word, which white space would end.
    Scalar,
    /// In a string or a key.
    Text(Partial),
    /// After the root.
    Done,
}

/// One way in which the open string can go on.
#[derive(Clone, Copy, Debug)]
pub enum Reading<'a> {
    /// As one of these spellings, if [`Cursor::allows_some`] agrees.
    Literals(Span),
    /// As a text of this rule, from this state.
    Text(&'a TextRule, StateId, Spelling),
}

/// A set of kinds of bytes outside strings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Events(u16);

impl Events {
    const GAP: u16 = 1 << 7;
    const COMMA: u16 = 1 << 8;
    const COLON: u16 = 1 << 9;
    const CLOSE_ARRAY: u16 = 1 << 10;
    const CLOSE_OBJECT: u16 = 1 << 11;
    /// What only goes on with a number, and the like for a word.
    const IN_NUMBER: u16 = 1 << 12;
    const IN_WORD: u16 = 1 << 13;

    /// The kinds that `byte` is of; none if JSON never has it outside a string.
    pub const fn of(byte: u8) -> Self {
        Self(match byte {
            b' ' | b'\n' | b'\t' => Self::GAP,
            b',' => Self::COMMA,
            b':' => Self::COLON,
            b']' => Self::CLOSE_ARRAY,
            b'}' => Self::CLOSE_OBJECT,
            b'"' => Kind::String.bit() as u16,
            b'[' => Kind::Array.bit() as u16,
            b'{' => Kind::Object.bit() as u16,
            b'n' => Kind::Null.bit() as u16,
            b't' => Kind::True.bit() as u16,
            b'f' => Kind::False.bit() as u16,
            b'-' | b'0'..=b'9' => Kind::Number.bit() as u16 | Self::IN_NUMBER,
            b'.' | b'+' | b'E' => Self::IN_NUMBER,
            b'e' => Self::IN_NUMBER | Self::IN_WORD,
            b'a' | b'l' | b'r' | b's' | b'u' => Self::IN_WORD,
            _ => 0,
        })
    }

    /// The bytes of these kinds, less those that only go on with a word.
    #[inline]
    fn bytes(self) -> ByteSet {
        const BY_KIND: [u128; 13] = {
            let (mut sets, mut cell) = ([0; 13], 0);
            while cell < 128 * sets.len() {
                let (kind, byte) = (cell / 128, cell % 128);
                sets[kind] |= ((Events::of(byte as u8).0 >> kind & 1) as u128) << byte;
                cell += 1;
            }
            sets
        };
        let sets = BY_KIND.iter().enumerate().filter(|(kind, _)| self.0 >> kind & 1 != 0);
        ByteSet::new(sets.fold(0, |all, (_, set)| all | set), false)
    }

    /// Whether the two share a kind.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Events {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl<'a> Cursor<'a> {
    /// Where it stands.
    #[inline]
    pub fn spot(&self) -> Spot {
        match self.state.lex {
            Lex::String | Lex::Key => Spot::Text(self.state.partial),
            Lex::Number(_) | Lex::Word(..) => Spot::Scalar,
            Lex::Done => Spot::Done,
            _ => Spot::Between(self.state.gap),
        }
    }

    /// The number of open containers.
    #[inline]
    pub fn nesting(&self) -> u32 {
        self.frame().depth
    }

    /// The kinds of byte that may come outside a string, and perhaps more.
    #[inline]
    pub fn next_events(&self) -> Events {
        let frame = self.frame();
        let values = u16::from(frame.expects & 0x7f);
        let after_value = match frame.kind {
            Kind::Array => Events::GAP | Events::COMMA | Events::CLOSE_ARRAY,
            Kind::Object => Events::GAP | Events::COMMA | Events::CLOSE_OBJECT,
            _ => 0,
        };
        Events(match self.state.lex {
            Lex::Value if self.state.frame == FrameId::ROOT => {
                Events::GAP | u16::from(self.program.nodes()[self.program.root].kinds)
            }
            Lex::Value => Events::GAP | values,
            Lex::FirstItem => Events::GAP | values | Events::CLOSE_ARRAY,
            Lex::FirstKey => Events::GAP | Events::of(b'"').0 | Events::CLOSE_OBJECT,
            Lex::NextKey => Events::GAP | Events::of(b'"').0,
            Lex::Colon => Events::GAP | Events::COLON,
            Lex::AfterValue => after_value,
            Lex::Number(_) => after_value | Events::IN_NUMBER,
            Lex::Word(..) => Events::IN_WORD,
            Lex::Done | Lex::String | Lex::Key => 0,
        })
    }

    /// The bytes that may come, and perhaps more.
    pub fn next_bytes(&self) -> ByteSet {
        let mut bytes = ByteSet::default();
        if let Lex::Word(kind, at) = self.state.lex {
            bytes.insert(word(kind)[usize::from(at)]);
        } else if matches!(self.spot(), Spot::Text(_)) {
            for index in 0..self.reading_count() {
                match self.reading(index) {
                    Reading::Literals(left) => self
                        .program
                        .literals()
                        .branches(left, self.state.depth)
                        .for_each(|(byte, _)| bytes.insert(byte)),
                    Reading::Text(rule, state, _) if self.state.partial == Partial::None => {
                        bytes.extend(rule.accepts(state, self.state.chars).then_some(b'"'));
                        bytes.add_starts(rule.language(), state, Spelling::Shortest);
                    }
                    Reading::Text(..) => return ByteSet::ALL,
                }
            }
        } else {
            bytes = self.next_events().bytes();
        }
        bytes
    }

    /// Calls `visit` with ranges of the numbers of 1, 2 and 3 digits that may come, counting
    /// leading zeros and leaving repeats aside. The ranges may overlap.
    #[inline]
    pub fn digit_runs(&mut self, longest: u32, mut visit: impl FnMut(u32, u32, u32)) {
        let mut runs = |set: &crate::number::NumberSet, text: &[u8]| {
            (1..=longest).for_each(|digits| {
                set.digit_runs(text, digits, |first, last| visit(digits, first, last))
            });
        };
        match self.state.lex {
            Lex::Number(_) => self
                .state
                .spellable_numbers(self.program, self.store)
                .for_each(|(_, set)| runs(set, self.text())),
            Lex::Value | Lex::FirstItem => {
                let here = self.save();
                let mut shapes = Matched::new();
                if self.state.lex == Lex::Value || self.next_item() {
                    self.pending_shapes(Kind::Number, &mut shapes);
                }
                shapes.iter().for_each(|&shape| runs(self.program.number(shape), b""));
                self.restore(&here);
            }
            _ => {}
        }
    }

    /// The number of ways in which the open string can go on.
    #[inline]
    pub fn reading_count(&self) -> usize {
        self.state.threads.len()
    }

    /// One of them.
    #[inline]
    pub fn reading(&self, index: usize) -> Reading<'a> {
        match self.threads()[index] {
            Thread::Literals { left, .. } | Thread::Names { left, .. } => Reading::Literals(left),
            Thread::Text { shape, state, .. } => {
                let rule = self.program.text(shape);
                Reading::Text(rule, state, self.spelling(rule))
            }
            Thread::Number(_) => unreachable!("a string is open"),
        }
    }

    /// Whether one of the spellings `left`, which are among those of a reading, may come.
    #[inline]
    pub fn allows_some(&self, reading: usize, left: Span) -> bool {
        match self.threads()[reading] {
            Thread::Names { candidate, is_live, .. } => {
                is_live
                    && self.allowed_name(&self.store.candidates[candidate as usize], left).is_some()
            }
            _ => true,
        }
    }

    /// The bytes of the open string so far, while it has a reading of literals.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.state.depth
    }

    /// The characters of the open string so far.
    #[inline]
    pub fn chars(&self) -> u32 {
        self.state.chars
    }

    /// Closes the open string as if more had come that a reading of text accepts, and that makes it
    /// neither a named key nor anything used.
    #[inline]
    pub fn close_as(&mut self, reading: usize) -> bool {
        let thread = self.state.threads.start as usize + reading;
        self.close_string(Span::new(thread, thread + 1), false)
    }

    /// Whether the open string is a key.
    #[inline]
    pub fn is_in_key(&self) -> bool {
        self.state.lex == Lex::Key
    }

    /// Whether the open string is compared with others.
    #[inline]
    pub fn is_compared(&self) -> bool {
        self.state.is_recorded
    }

    /// Whether an item is open that may yet repeat another.
    #[inline]
    pub fn has_rivals(&self) -> bool {
        self.state.has_rivals
    }

    /// Whether the open string's content, short of closing it, can lead to a dead end within
    /// `reach` more characters. If so, it does only along [`Self::known`] or a key's name.
    pub fn may_corner(&self, reach: u32) -> bool {
        let stays_plentiful = |thread: &Thread| match *thread {
            Thread::Text { shape, .. } => {
                let rule = self.program.text(shape);
                match &rule.pattern {
                    None => {
                        rule.is_plentiful(StateId::START, self.state.chars.saturating_add(reach))
                    }
                    Some(pattern) => rule.length.is_open() && pattern.is_always_endless(),
                }
            }
            Thread::Names { .. } => !self.state.has_rivals,
            _ => false,
        };
        let is_free =
            |thread: &Thread| matches!(*thread, Thread::Text { shape, .. } if shape.is_whole());
        let is_exposed =
            self.state.lex == Lex::Key || self.state.has_rivals && !self.item_is_plentiful();
        is_exposed
            && !self.threads().iter().any(is_free)
            && !self.threads().iter().all(stays_plentiful)
    }

    /// The open string among those that it may not repeat, and among the keys of unique items.
    #[inline]
    pub fn known(&self) -> [Known; 2] {
        [self.state.known, self.known_in_rivals()]
    }

    /// Whether the open string, as it stands, is one of those.
    #[inline]
    pub fn has_come(&self) -> bool {
        self.known().iter().any(|&known| self.store.used.after(known, b'"') != Known::NONE)
    }

    /// Calls `visit` with each byte by which something used goes on from `known`.
    pub fn known_branches(&self, known: Known, mut visit: impl FnMut(u8, Known)) {
        self.store.used.branches(known, &mut visit);
    }

    /// The nesting down to which later strings may be compared with the open one; zero if none is.
    #[inline]
    pub fn compared_within(&self) -> u32 {
        match self.state.is_recorded {
            true if self.frame().is_tracked() => u32::MAX,
            true => self.nesting(),
            false => 0,
        }
    }

    /// Between two characters of a string that is free text and nothing else: a number that no
    /// other string of this machine has had, and what is left of its length.
    #[inline]
    pub fn free_string(&self) -> Option<(u32, Bounds)> {
        if self.state.free_chars == 0 || self.spot() != Spot::Text(Partial::None) {
            return None;
        }
        let Reading::Text(rule, ..) = self.reading(0) else { return None };
        Some((self.state.serial, rule.length.after(self.state.chars)))
    }
}
