//! The byte machine. It alone defines the language: a token is allowed exactly if
//! [`Machine::push`] takes its bytes, and every quicker way to a mask is tested against that.

mod bytes;
mod cursor;
mod decode;
mod gap;
mod ledger;
mod reserve;
mod store;
mod strand;
mod used;
mod waypoint;

use crate::id::Span;
use crate::language::StateId;
use crate::outline::{NodeId, Outline, Piece, Triggers};
use crate::program::{Program, TextRule};
pub use crate::program::{Reach, Scale, Weight};
pub use bytes::ByteSet;
use cursor::State;
pub use cursor::{Bearing, Completion, Cursor, Events, Phrases, Reading, Saved, Spot};
pub(crate) use cursor::{word, write_cheapest};
pub use decode::{Decoded, Partial, Spelling};
pub use gap::Gap;
pub use ledger::Ledger;
pub use reserve::{Horizon, Reserve};
use store::{Marks, Store};
pub use strand::TriggerState;
use strand::{Strand, Weave};
pub use used::Known;
pub use waypoint::Waypoint;

/// What a [`Machine`] runs. It never changes, so any number of machines may share it.
#[derive(Debug)]
pub enum Automaton {
    /// One JSON value.
    Json(Program),
    /// Any other format.
    Outline(Outline),
}

#[derive(Clone, Copy, Debug)]
enum Position {
    Json(State),
    Strands(Span),
}

/// One sequence under way. Every call must be given the automaton that it was made with.
#[derive(Clone, Debug)]
pub struct Machine {
    store: Store,
    position: Position,
}

/// A position to which a [`Machine`] can go back.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint(Position, Marks);

/// One way of reading the output so far, as masks need to know it.
pub enum Branch<'a> {
    /// At the end, where nothing can follow.
    End,
    /// In or before a literal.
    Literal,
    /// In free text.
    Text(&'a Triggers, TriggerState),
    /// In a regex. The flag says whether anything can follow it.
    Regex(&'a TextRule, StateId, Partial, bool),
    /// In a JSON value. The flag says whether anything can follow it.
    Json(Cursor<'a>, bool),
}

/// A machine's position, ready to be moved.
enum Run<'a> {
    Json(Cursor<'a>),
    Outline(Weave<'a>, Span),
}

impl Machine {
    /// A machine before the first byte.
    pub fn new(automaton: &Automaton) -> Self {
        let mut store = Store::new();
        let position = match automaton {
            Automaton::Json(program) => Position::Json(State::start(program)),
            Automaton::Outline(outline) => {
                store.strands.reserve(1024);
                Position::Strands(Weave { outline, store: &mut store }.start(NodeId::default()))
            }
        };
        Self { store, position }
    }

    #[inline]
    fn run<'a>(&'a mut self, automaton: &'a Automaton) -> Run<'a> {
        let store = &mut self.store;
        match (automaton, self.position) {
            (Automaton::Json(program), Position::Json(state)) => {
                Run::Json(Cursor { program, store, state })
            }
            (Automaton::Outline(outline), Position::Strands(strands)) => {
                Run::Outline(Weave { outline, store }, strands)
            }
            _ => unreachable!("a machine stays with its automaton"),
        }
    }

    /// The present position.
    #[inline]
    pub fn save(&self) -> Checkpoint {
        Checkpoint(self.position, self.store.marks())
    }

    /// Goes back to a position that was saved on the way here.
    #[inline]
    pub fn restore(&mut self, Checkpoint(position, marks): &Checkpoint) {
        self.position = *position;
        self.store.rewind(marks);
    }

    /// Reads `bytes`, and says whether the output can be finished after them. If not, only
    /// [`Self::restore`] makes sense.
    #[inline]
    pub fn push(&mut self, automaton: &Automaton, bytes: &[u8]) -> bool {
        match self.run(automaton) {
            Run::Json(mut cursor) => {
                let is_live = cursor.read(bytes) && cursor.is_live();
                self.position = Position::Json(cursor.state);
                is_live
            }
            Run::Outline(..) => self.weave(automaton, bytes, false),
        }
    }

    /// As [`Self::push`] for the name of a special token, which only literals may read.
    pub fn push_marker(&mut self, automaton: &Automaton, name: &[u8]) -> bool {
        self.weave(automaton, name, true)
    }

    fn weave(&mut self, automaton: &Automaton, bytes: &[u8], literal_only: bool) -> bool {
        let Run::Outline(mut weave, strands) = self.run(automaton) else { return false };
        let strands = weave.read(strands, bytes, literal_only);
        let is_live = weave.is_live(strands);
        self.position = Position::Strands(strands);
        is_live
    }

    /// Whether [`Self::push`] would take `bytes`.
    #[inline]
    pub fn allows(&mut self, automaton: &Automaton, bytes: &[u8]) -> bool {
        let here = self.save();
        let is_allowed = self.push(automaton, bytes);
        self.restore(&here);
        is_allowed
    }

    /// Whether the output may end here.
    #[inline]
    pub fn is_complete(&self, automaton: &Automaton) -> bool {
        match (automaton, &self.position) {
            (Automaton::Json(program), Position::Json(state)) => {
                state.is_complete(program, &self.store)
            }
            (Automaton::Outline(outline), Position::Strands(strands)) => self.store.strands
                [strands.range()]
            .iter()
            .any(|strand| matches!(*strand, Strand::At(node) if node == outline.end)),
            _ => unreachable!("a machine stays with its automaton"),
        }
    }

    /// The bytes that may come, and perhaps more.
    pub fn next_bytes(&mut self, automaton: &Automaton) -> ByteSet {
        match self.run(automaton) {
            Run::Json(cursor) => cursor.next_bytes(),
            Run::Outline(mut weave, strands) => weave.next_bytes(strands),
        }
    }

    /// The number of ways of reading the output so far.
    #[inline]
    pub fn branch_count(&self) -> usize {
        match self.position {
            Position::Json(_) => 1,
            Position::Strands(strands) => strands.len(),
        }
    }

    /// One of them. A cursor must be restored before it is dropped.
    #[inline]
    pub fn branch<'a>(&'a mut self, automaton: &'a Automaton, index: usize) -> Branch<'a> {
        let (Weave { outline, store }, strands) = match self.run(automaton) {
            Run::Json(cursor) => return Branch::Json(cursor, false),
            Run::Outline(weave, strands) => (weave, strands),
        };
        let strand = store.strands[strands.start as usize + index];
        let node = match strand {
            Strand::At(node) if outline.nodes[node.index()].bytes.is_empty() => return Branch::End,
            Strand::At(_) => return Branch::Literal,
            Strand::Text(node, _) | Strand::Regex(node, ..) | Strand::Json(node, _) => node,
        };
        let (piece, exit) = outline.piece_at(node);
        let has_sequel = !outline.nodes[exit.index()].is_last;
        match (piece, strand) {
            (Piece::Text(triggers), Strand::Text(_, state)) => {
                Branch::Text(triggers, TriggerState(state))
            }
            (Piece::Regex(rule), Strand::Regex(_, state, partial)) => {
                Branch::Regex(rule, state, partial, has_sequel)
            }
            (Piece::Json(program), Strand::Json(_, state)) => {
                Branch::Json(Cursor { program, store, state }, has_sequel)
            }
            _ => unreachable!("a strand is of its piece's kind"),
        }
    }

    /// The bytes that may follow the regex of a branch, and perhaps more.
    pub fn sequel_bytes(&mut self, automaton: &Automaton, branch: usize) -> ByteSet {
        let Run::Outline(mut weave, strands) = self.run(automaton) else { return ByteSet::ALL };
        let Strand::Regex(node, ..) = weave.store.strands[strands.start as usize + branch] else {
            return ByteSet::ALL;
        };
        let sequel = weave.start(weave.outline.piece_at(node).1);
        let bytes = weave.next_bytes(sequel);
        weave.store.strands.truncate(sequel.start as usize);
        bytes
    }

    /// Keeps only the branches whose index `keep` passes.
    pub fn keep_branches(&mut self, automaton: &Automaton, keep: impl Fn(usize) -> bool) {
        self.keep_strands(automaton, |index, _, _| keep(index));
    }

    /// Ends free text here, so that what follows it must come. With `only_opening`, that holds just
    /// for text with triggers that the output opens with, as a model's reasoning is.
    pub fn end_text(&mut self, automaton: &Automaton, only_opening: bool) {
        self.keep_strands(automaton, |_, strand, outline| {
            let Strand::Text(node, _) = strand else { return true };
            only_opening && Some(node) != outline.first_text
        });
    }

    fn keep_strands(
        &mut self,
        automaton: &Automaton,
        keep: impl Fn(usize, Strand, &Outline) -> bool,
    ) {
        let Run::Outline(Weave { outline, store }, strands) = self.run(automaton) else { return };
        let from = store.strands.len();
        for (index, at) in strands.range().enumerate() {
            let strand = store.strands[at];
            store.strands.extend(keep(index, strand, outline).then_some(strand));
        }
        self.position = Position::Strands(Span::new(from, store.strands.len()));
    }

    /// Whether a branch is in free text.
    pub fn is_in_text(&self) -> bool {
        let Position::Strands(strands) = self.position else { return false };
        self.store.strands[strands.range()].iter().any(|strand| matches!(strand, Strand::Text(..)))
    }

    /// Appends a short text that finishes the output, unless it would be longer than `limit`.
    pub fn complete(
        &mut self,
        automaton: &Automaton,
        phrases: &mut Phrases,
        out: &mut Vec<u8>,
        limit: usize,
    ) -> Completion {
        match self.run(automaton) {
            Run::Json(mut cursor) => cursor.complete(phrases, out, limit),
            Run::Outline(mut weave, strands) => weave.complete(strands, phrases, out, limit),
        }
    }
}
