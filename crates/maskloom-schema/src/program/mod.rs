//! A schema as the byte machine runs it: immutable tables, free of the schema's text.
//!
//! Invariant: every shape that a node lists, and every choice whose node lists a shape, has a
//! value. The machine can therefore offer them without looking ahead.

mod array;
mod build;
mod debt;
mod finishes;
mod literals;
mod object;
mod plan;
mod reserve;
mod text;
mod variety;
mod weigher;

use std::ops::Index;

use smallvec::SmallVec;

use crate::algebra::{ExprId, Kind, ShapeId};
use crate::id::Span;
use crate::machine::ByteSet;
use crate::number::NumberSet;
use crate::options::Whitespace;
pub(crate) use array::ArrayRule;
pub(crate) use build::build;
pub(crate) use debt::{Debt, Memory, Standing};
pub use literals::Literals;
pub(crate) use literals::spell;
pub(crate) use object::{ObjectRule, Progress};
pub(crate) use reserve::{HALF_PAIR, Highest, Prices, crowding};
pub use text::TextRule;
pub(crate) use text::easiest;
pub(crate) use variety::PLENTY;
pub use weigher::{Reach, Scale, Weight};

/// A compiled JSON Schema.
#[derive(Debug)]
pub struct Program {
    pub(crate) root: ExprId,
    pub(crate) whitespace: Whitespace,
    /// The first bytes of the characters that cannot be written, which a completion avoids.
    pub(crate) missing: ByteSet,
    nodes: Nodes,
    /// By shape.
    rules: Vec<Rule>,
    /// The shapes of all nodes.
    listed: Vec<(Kind, ShapeId)>,
    literals: Literals,
    /// The nodes that the root reaches, each after those that it contains unless `is_recursive`.
    order: Vec<ExprId>,
    is_recursive: bool,
}

/// About the bytes of a shortest value. A value always costs more than any value inside it.
pub(crate) type Cost = u64;

/// The cost of what has no value.
pub(crate) const NO_VALUE: Cost = Cost::MAX;

/// Adds costs, stopping at one that is still a value's and that no budget reaches.
pub(crate) fn add(a: Cost, b: Cost) -> Cost {
    a.saturating_add(b).min(1 << 60)
}

/// The values that may stand at some place: a union of shapes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    shapes: Span,
    pub(crate) cost: Cost,
    pub(crate) cheapest: ShapeId,
    /// The kinds of the shapes, as bits.
    pub(crate) kinds: u8,
    /// Whether there are more values than a document could use up. Known only under `uniqueItems`.
    pub(crate) is_plentiful: bool,
}

/// The nodes, by expression.
#[derive(Debug)]
pub(crate) struct Nodes(Vec<Node>);

impl Nodes {
    /// Those of `choices` that have a value.
    #[inline]
    pub(crate) fn usable<'c>(
        &self,
        choices: &'c [Choice],
    ) -> impl Iterator<Item = &'c Choice> + Clone {
        choices.iter().filter(|choice| self[choice.node].cost != NO_VALUE)
    }

    pub(crate) fn cheapest(&self, choices: &[Choice]) -> Option<Choice> {
        self.usable(choices).min_by_key(|choice| self[choice.node].cost).copied()
    }
}

impl Index<ExprId> for Nodes {
    type Output = Node;

    #[inline]
    fn index(&self, id: ExprId) -> &Node {
        &self.0[id.index()]
    }
}

/// One part of the values of an item or member, with the counts or duties that all of it serves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub(crate) node: ExprId,
    pub(crate) marks: u64,
}

/// Nearly always one.
pub(crate) type Choices = SmallVec<Choice, 1>;

#[derive(Debug)]
pub(crate) enum Rule {
    /// A shape that the root does not reach, or of which nothing can be written.
    Unreached,
    Word(Kind),
    Number(NumberSet),
    Literals(Span),
    Text(TextRule),
    Array(Box<ArrayRule>),
    Object(Box<ObjectRule>),
}

impl Rule {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Word(kind) => *kind,
            Self::Unreached => Kind::Null,
            Self::Number(_) => Kind::Number,
            Self::Literals(_) | Self::Text(_) => Kind::String,
            Self::Array(_) => Kind::Array,
            Self::Object(_) => Kind::Object,
        }
    }

    /// The choices of every item or member.
    fn choices(&self) -> impl Iterator<Item = &Choice> {
        let (positions, slots) = match self {
            Self::Array(array) => (&array.positions[..], &[][..]),
            Self::Object(object) => (&[][..], &object.slots[..]),
            _ => (&[][..], &[][..]),
        };
        positions.iter().chain(slots.iter().map(|slot| &slot.choices)).flatten()
    }
}

impl Program {
    /// The white space that it allows.
    pub fn whitespace(&self) -> Whitespace {
        self.whitespace
    }

    /// The spellings of all keys and listed strings.
    #[inline]
    pub fn literals(&self) -> &Literals {
        &self.literals
    }

    /// The rules of all strings and keys that are not listed.
    pub fn texts(&self) -> impl Iterator<Item = &TextRule> {
        self.rules
            .iter()
            .filter_map(|rule| if let Rule::Text(text) = rule { Some(text) } else { None })
    }

    #[inline]
    pub(crate) fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    #[inline]
    pub(crate) fn shapes(&self, node: ExprId) -> &[(Kind, ShapeId)] {
        &self.listed[self.nodes[node].shapes.range()]
    }

    #[inline]
    pub(crate) fn rule(&self, shape: ShapeId) -> &Rule {
        &self.rules[shape.index()]
    }
}

/// Declares the accessor for a shape whose kind the caller knows.
macro_rules! accessor {
    ($name:ident, $variant:ident, $rule:ty) => {
        impl Program {
            #[inline]
            pub(crate) fn $name(&self, shape: ShapeId) -> &$rule {
                match self.rule(shape) {
                    Rule::$variant(rule) => rule,
                    _ => unreachable!("a thread or candidate holds a shape of its own kind"),
                }
            }
        }
    };
}

accessor!(number, Number, NumberSet);
accessor!(text, Text, TextRule);
accessor!(array, Array, ArrayRule);
accessor!(object, Object, ObjectRule);
