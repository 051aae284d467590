//! Output that is more than one JSON value: literals, free text, regexes and schemas, put together
//! as a nondeterministic automaton over bytes.
//!
//! Invariant: the end can be reached from every node.

mod build;
mod format;
mod ways;

use aho_corasick::nfa::noncontiguous::NFA;
use smallvec::SmallVec;

use crate::id::id;
use crate::program::{Program, TextRule};
pub(crate) use build::{build, of_language};
pub use format::Format;

id! {
    /// A node of an [`Outline`].
    NodeId
}

/// A compiled [`Format`]. It starts at its first node.
#[derive(Debug)]
pub struct Outline {
    /// No other outline of this process has the same.
    pub(crate) id: u64,
    pub(crate) nodes: Vec<Node>,
    pub(crate) end: NodeId,
    pub(crate) pieces: Vec<Piece>,
    /// The texts of the literals and triggers, in which the names of special tokens may stand.
    markers: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Node {
    pub(crate) bytes: SmallVec<(u8, NodeId), 1>,
    /// Nodes that are reached without reading anything.
    pub(crate) jumps: SmallVec<NodeId, 2>,
    /// A piece that starts here, and the node after it.
    pub(crate) piece: Option<(usize, NodeId)>,
    /// The first step of a shortest way to the end; none at the end.
    pub(crate) onward: Option<(Step, NodeId)>,
    /// Whether it is known that nothing can be read from here on.
    pub(crate) is_last: bool,
    /// Whether its piece is free text that no other can come before, and that a trigger must close.
    pub(crate) is_reasoning: bool,
    /// In a round after which a repeat may end: the same node in the first such round. Of two nodes
    /// with one twin, the earlier allows all that the later does.
    pub(crate) twin: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    Jump,
    Byte(u8),
    Piece(usize),
}

/// A stretch of output with a machine of its own.
#[derive(Debug)]
pub enum Piece {
    /// A JSON value.
    Json(Box<Program>),
    /// Text that a regex matches.
    Regex(TextRule),
    /// Any bytes that hold none of the triggers.
    Text(Box<Triggers>),
}

/// The strings that end free text.
#[derive(Debug)]
pub struct Triggers {
    /// Sorted.
    pub strings: std::sync::Arc<[String]>,
    pub(crate) searcher: NFA,
    /// Whether one can begin inside another or inside itself.
    pub(crate) overlap: bool,
}

impl Outline {
    /// The pieces.
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The texts of the literals and triggers.
    pub fn markers(&self) -> &[String] {
        &self.markers
    }
}
