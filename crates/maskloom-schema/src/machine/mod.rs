//! The byte machine. It alone defines the language: a token is allowed exactly if
//! [`Machine::push`] takes its bytes, and every quicker way to a mask is tested against that.

mod bytes;
mod cursor;
mod decode;
mod ending;
mod gap;
mod ledger;
mod prose;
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
pub use ending::Ending;
pub use gap::Gap;
pub use ledger::Ledger;
pub use prose::{Prose, TriggerState};
pub use reserve::{Horizon, Reserve};
use store::{Marks, Store};
use strand::{Leave, Strand, Weave};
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
    /// Where few bytes may come: in or before a literal, or in free text that was ended.
    Literal,
    /// In free text. Texts with the same number are followed by the same.
    Text(&'a Triggers, Prose, usize),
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

    /// The byte that must come next, if the output cannot end and only one may.
    pub fn forced_byte(&mut self, automaton: &Automaton) -> Option<u8> {
        let is_in_open_text = (0..self.branch_count()).any(|branch| {
            matches!(self.branch(automaton, branch), Branch::Text(triggers, prose, _)
                if b"ab".iter().all(|&byte| triggers.read(prose, byte).is_some()))
        });
        if is_in_open_text || self.is_complete(automaton) {
            return None;
        }
        let bytes = self.next_bytes(automaton);
        let mut allowed = bytes.iter().filter(|&byte| self.allows(automaton, &[byte]));
        allowed.next().filter(|_| allowed.next().is_none())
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
            Strand::At(_) | Strand::Before(..) | Strand::Text(.., Leave::OnceSettled) => {
                return Branch::Literal;
            }
            Strand::Text(node, ..) | Strand::Regex(node, ..) | Strand::Json(node, _) => node,
        };
        let (piece, exit) = outline.piece_at(node);
        let has_sequel = !outline.nodes[exit.index()].is_last;
        match (piece, strand) {
            (Piece::Text(triggers), Strand::Text(_, prose, _)) => {
                Branch::Text(triggers, prose, exit.index())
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
        self.map_strands(automaton, |index, strand, _| keep(index).then_some(strand));
    }

    /// Ends the free text of a branch as soon as it is settled, so that what follows it must come.
    /// Later branches may move down by one.
    pub fn end_text(&mut self, automaton: &Automaton, branch: usize) {
        self.map_strands(automaton, |index, strand, outline| {
            if index == branch { ended(strand, outline) } else { Some(strand) }
        });
    }

    /// The same for a model's reasoning: free text that a marker must close, and that no other can
    /// come before.
    pub fn end_reasoning(&mut self, automaton: &Automaton) {
        self.map_strands(automaton, |_, strand, outline| match strand {
            Strand::Text(node, ..) if outline.nodes[node.index()].is_reasoning => {
                ended(strand, outline)
            }
            _ => Some(strand),
        });
    }

    fn map_strands(
        &mut self,
        automaton: &Automaton,
        change: impl Fn(usize, Strand, &Outline) -> Option<Strand>,
    ) {
        let Run::Outline(Weave { outline, store }, strands) = self.run(automaton) else { return };
        let from = store.strands.len();
        for (index, at) in strands.range().enumerate() {
            store.strands.extend(change(index, store.strands[at], outline));
        }
        self.position = Position::Strands(Span::new(from, store.strands.len()));
    }

    /// Overwrites `out` with a short text that finishes the output along a branch, unless it would
    /// be longer than `limit`.
    #[inline]
    pub fn complete(
        &mut self,
        automaton: &Automaton,
        branch: usize,
        phrases: &mut Phrases,
        out: &mut Ending,
        limit: usize,
    ) -> Completion {
        out.clear();
        match self.run(automaton) {
            Run::Json(mut cursor) => cursor.complete(phrases, &mut out.text, limit),
            Run::Outline(mut weave, strands) => {
                let strand = weave.store.strands[strands.start as usize + branch];
                weave.complete(strand, phrases, out, limit)
            }
        }
    }
}

/// What is left of a strand in free text once that is ended. What follows settled text has strands
/// of its own already.
fn ended(strand: Strand, outline: &Outline) -> Option<Strand> {
    let Strand::Text(node, prose, _) = strand else { return Some(strand) };
    let (Piece::Text(triggers), _) = outline.piece_at(node) else { return Some(strand) };
    (!triggers.is_settled(prose)).then_some(Strand::Text(node, prose, Leave::OnceSettled))
}
