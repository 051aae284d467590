//! Runs one JSON document: a deterministic lexer, and a stack of frames.
//!
//! A value runs all the shapes that the candidates around it allow, at once. When it closes it
//! tells them which matched, so a union never multiplies the work of the values inside it.
//!
//! Invariant: a position that [`Cursor::step`] reaches can be finished, unless every way to finish
//! it repeats a key or a unique item. [`Cursor::is_live`] tells.

mod completion;
mod container;
mod number;
mod outlook;
mod phrases;
mod prospect;
mod repeats;
mod steer;
mod string;
mod view;
mod writer;

use smallvec::SmallVec;

use super::store::{Frame, FrameId, Marks, Store};
use super::{Gap, Known, Partial};
use crate::algebra::{ExprId, Kind, ShapeId};
use crate::id::Span;
use crate::program::Program;
pub use completion::Completion;
pub use outlook::Bearing;
pub use phrases::Phrases;
pub(super) use prospect::Prospect;
pub use view::{Events, Reading, Spot};
pub(super) use writer::finish_text;
pub(crate) use writer::write_cheapest;

/// Where the lexer stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lex {
    Value,
    /// After `[`.
    FirstItem,
    /// After `{`.
    FirstKey,
    /// After a comma in an object.
    NextKey,
    Colon,
    AfterValue,
    /// After the root.
    Done,
    /// In `null`, `true` or `false`, after this many bytes.
    Word(Kind, u8),
    Number(number::Part),
    String,
    Key,
}

/// A position in a document. Its indices point into a [`Store`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct State {
    lex: Lex,
    gap: Gap,
    /// Whether an item of a unique array is open that may yet equal an earlier one.
    has_rivals: bool,
    /// Whether the open string's bytes are kept in `text`.
    is_recorded: bool,
    partial: Partial,
    frame: FrameId,
    threads: Span,
    text: Span,
    /// The open string's bytes and characters, the one that has only begun included.
    depth: u32,
    chars: u32,
    /// Up to this many characters, plain ASCII needs no more than counting.
    free_chars: u32,
    /// Tells a free string from all others, even those that were rolled back.
    serial: u32,
    known: Known,
    /// The greatest nesting and count of the containers that have closed within unique items.
    deepest: u32,
    longest: u32,
}

impl State {
    pub(super) fn start(program: &Program) -> Self {
        Self {
            lex: Lex::Value,
            gap: Gap::first(program.whitespace),
            has_rivals: false,
            is_recorded: false,
            partial: Partial::None,
            frame: FrameId::ROOT,
            threads: Span::default(),
            text: Span::default(),
            depth: 0,
            chars: 0,
            free_chars: 0,
            serial: 0,
            known: Known::NONE,
            deepest: 0,
            longest: 0,
        }
    }

    /// The gap before the document, if nothing else has come.
    pub(super) fn opening_gap(&self) -> Option<Gap> {
        (self.lex == Lex::Value && self.frame == FrameId::ROOT).then_some(self.gap)
    }

    pub(super) fn is_done(&self) -> bool {
        self.lex == Lex::Done
    }

    /// Whether the document may end here.
    #[inline]
    pub(super) fn is_complete(&self, program: &Program, store: &Store) -> bool {
        self.is_done()
            || self.frame == FrameId::ROOT && self.matched_numbers(program, store).next().is_some()
    }
}

/// The shapes that a value turned out to have.
type Matched = SmallVec<ShapeId, 16>;

/// A JSON document under way. After a method says no, only [`Cursor::restore`] makes sense.
pub struct Cursor<'a> {
    pub(super) program: &'a Program,
    pub(super) store: &'a mut Store,
    pub(super) state: State,
}

/// A position to which a [`Cursor`] can go back.
#[derive(Clone, Copy)]
pub struct Saved(State, Marks);

pub(crate) fn word(kind: Kind) -> &'static [u8] {
    match kind {
        Kind::True => b"true",
        Kind::False => b"false",
        _ => b"null",
    }
}

impl<'a> Cursor<'a> {
    /// The schema that it runs.
    #[inline]
    pub fn program(&self) -> &'a Program {
        self.program
    }

    /// The present position.
    #[inline]
    pub fn save(&self) -> Saved {
        Saved(self.state, self.store.marks())
    }

    /// Goes back to a position that was saved on the way here.
    #[inline]
    pub fn restore(&mut self, Saved(state, marks): &Saved) {
        self.state = *state;
        self.store.rewind(marks);
    }

    /// Reads some bytes.
    #[inline]
    pub(super) fn read(&mut self, mut bytes: &[u8]) -> bool {
        while let [first, rest @ ..] = bytes {
            let plain = if self.spot() == Spot::Text(Partial::None) {
                bytes.iter().take_while(|&&byte| string::is_plain(byte)).count()
            } else {
                0
            };
            let is_allowed;
            (is_allowed, bytes) = match plain {
                0 => (self.step(*first), rest),
                _ => (self.plain_run(&bytes[..plain]), &bytes[plain..]),
            };
            if !is_allowed {
                return false;
            }
        }
        true
    }

    /// Reads one byte.
    #[inline]
    pub fn step(&mut self, byte: u8) -> bool {
        if matches!(self.state.lex, Lex::String | Lex::Key) {
            return self.string_byte(byte);
        }
        let gap = match self.state.gap {
            gap if Gap::holds(byte) => gap.push(byte),
            Gap::Owed => None,
            _ => Some(Gap::after(byte, self.program.whitespace)),
        };
        let Some(gap) = gap else { return false };
        self.state.gap = gap;
        self.event(if Gap::holds(byte) { b' ' } else { byte })
    }

    /// Reads one byte outside a string, leaving the rules on white space to the caller. A space
    /// stands for a whole gap.
    pub fn event(&mut self, byte: u8) -> bool {
        if let Lex::Number(part) = self.state.lex {
            if let Some(next) = part.after(byte) {
                return self.number_byte(next, byte);
            }
            if !self.close_number() {
                return false;
            }
        }
        let next = match (self.state.lex, byte) {
            (Lex::Word(kind, at), _) => return self.word_byte(kind, at, byte),
            (Lex::Done, _) => return false,
            (_, b' ') => return true,
            (Lex::FirstItem, b']') | (Lex::FirstKey, b'}') => return self.close_container(),
            (Lex::FirstItem, _) => return self.next_item() && self.open_value(byte),
            (Lex::Value, _) => return self.open_value(byte),
            (Lex::FirstKey | Lex::NextKey, b'"') => return self.open_key(),
            (Lex::Colon, b':') => Lex::Value,
            (Lex::AfterValue, _) => match (self.frame().kind, byte) {
                (Kind::Array, b']') | (Kind::Object, b'}') => return self.close_container(),
                (Kind::Array, b',') => return self.next_item(),
                (Kind::Object, b',') if self.has_next_key() => Lex::NextKey,
                _ => return false,
            },
            _ => return false,
        };
        self.state.lex = next;
        true
    }

    #[inline]
    fn frame(&self) -> &Frame {
        &self.store.frames[self.state.frame.index()]
    }

    #[inline]
    fn push_frame(&mut self, frame: Frame) {
        self.state.frame = FrameId::new(self.store.frames.len());
        self.store.frames.push(frame);
    }

    /// The nodes that the next value may fit.
    #[inline]
    fn pending(&self) -> impl Iterator<Item = ExprId> {
        let candidates = self.store.candidates[self.frame().candidates.range()].iter();
        let root = (self.state.frame == FrameId::ROOT).then_some(self.program.root);
        candidates.map(|candidate| candidate.value).chain(root)
    }

    fn open_value(&mut self, byte: u8) -> bool {
        let kind = match byte {
            b'"' => Kind::String,
            b'{' => Kind::Object,
            b'[' => Kind::Array,
            b'-' | b'0'..=b'9' => Kind::Number,
            b't' => Kind::True,
            b'f' => Kind::False,
            b'n' => Kind::Null,
            _ => return false,
        };
        let mut shapes = Matched::new();
        self.pending_shapes(kind, &mut shapes);
        match kind {
            _ if shapes.is_empty() => false,
            Kind::String => self.open_string(&shapes),
            Kind::Number => self.open_number(&shapes, byte),
            Kind::Array | Kind::Object => self.open_container(kind, &shapes),
            _ => self.word_byte(kind, 0, byte),
        }
    }

    /// Gathers the shapes of `kind` that the next value may have, sorted.
    #[inline]
    fn pending_shapes(&self, kind: Kind, shapes: &mut Matched) {
        let mut last = None;
        for node in self.pending() {
            if last.replace(node) != Some(node) {
                for &(of, shape) in self.program.shapes(node) {
                    if of == kind {
                        shapes.push(shape);
                    }
                }
            }
        }
        if shapes.len() > 1 {
            shapes.sort_unstable();
            shapes.dedup();
        }
    }

    #[inline]
    fn word_byte(&mut self, kind: Kind, at: u8, byte: u8) -> bool {
        let rest = &word(kind)[usize::from(at)..];
        self.state.lex = Lex::Word(kind, at + 1);
        byte == rest[0]
            && (rest.len() > 1 || self.close_value(&[ShapeId::whole(kind)], kind as u64))
    }
}
