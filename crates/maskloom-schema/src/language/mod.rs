//! Regular languages over Unicode scalar values: what `pattern`, `format` and key patterns mean.
//!
//! Invariant: a [`Language`] is immutable and trimmed. Each state is reachable from the start and
//! can reach acceptance, so following any edge is never a dead end. The empty language, whose one
//! state accepts nothing, is the only exception. All that can fail happens while it is built.
//!
//! A pattern is parsed (`syntax`), laid out as a graph with epsilon edges (`graph`), freed of its
//! look-around (`look`) and of those edges, and then determinised if that is cheap.

mod algebra;
mod alphabet;
mod automaton;
mod census;
mod charset;
mod determinise;
mod formats;
mod graph;
mod lengths;
mod look;
mod minimise;
mod rows;
mod syntax;

use std::borrow::Cow;

pub use formats::{Format, format};
pub use lengths::Lengths;
pub use syntax::{PatternError, bounded_run};

use crate::work::{Exhausted, Work};
use alphabet::Alphabet;
use automaton::{Automaton, NEVER, NOWHERE};
use graph::Extent;
use rows::heap_bytes;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The one numbered zero.
            pub const START: Self = Self(0);

            /// The one numbered `index`.
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// Its number, counted from zero without gaps.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id! {
    /// A state of one [`Language`].
    StateId
}
id! {
    /// A set of characters that one [`Language`] does not tell apart.
    ClassId
}

/// A set of texts, as an epsilon-free automaton that starts in [`StateId::START`].
///
/// It is deterministic unless that would take many times the size of the pattern.
#[derive(Clone, Debug)]
pub struct Language {
    alphabet: Alphabet,
    automaton: Automaton,
    /// By state and class, if it is deterministic: the one target, or [`NOWHERE`]. Empty otherwise,
    /// or if it would dwarf the edges.
    table: Vec<StateId>,
    distances: Vec<u32>,
    universal: Vec<bool>,
    is_list: bool,
}

impl Language {
    /// The texts in which the ECMA-262 pattern `source`, read as with the `u` flag, finds a match.
    pub fn pattern(source: &str, work: &mut Work) -> Result<Self, PatternError> {
        Self::compile(source, Extent::Anywhere, work)
    }

    /// The texts that `source` matches from end to end.
    pub fn whole_pattern(source: &str, work: &mut Work) -> Result<Self, PatternError> {
        Self::compile(source, Extent::Whole, work)
    }

    fn compile(source: &str, extent: Extent, work: &mut Work) -> Result<Self, PatternError> {
        let pattern = syntax::parse(source, work)?;
        let (alphabet, automaton) = graph::compile(&pattern, extent, work)?;
        Ok(Self::settle(alphabet, automaton, pattern.has_looks, work)?)
    }

    /// Determinises if that is cheap. Minimises if that added states, or the caller expects
    /// `redundant` ones: each state may cost a mask of its own later.
    fn settle(
        alphabet: Alphabet,
        mut automaton: Automaton,
        mut redundant: bool,
        work: &mut Work,
    ) -> Result<Self, Exhausted> {
        if redundant || !automaton.deterministic {
            automaton = automaton.trimmed();
        }
        if !automaton.deterministic
            && let Some(deterministic) = automaton.determinised_if_cheap(work)?
        {
            redundant |= deterministic.len() > automaton.len() + 2;
            automaton = deterministic;
        }
        if redundant && automaton.deterministic {
            return Ok(Self::minimal(&alphabet, automaton));
        }
        Ok(Self::assemble(alphabet, automaton))
    }

    /// The language of a trimmed deterministic automaton, with the fewest states and classes.
    fn minimal(alphabet: &Alphabet, automaton: Automaton) -> Self {
        let mut automaton = automaton.minimised();
        let classes = automaton.merge_classes();
        Self::assemble(alphabet.merged(&classes, automaton.class_count), automaton)
    }

    /// Trims the automaton and adds the tables that answer questions about it.
    fn assemble(alphabet: Alphabet, automaton: Automaton) -> Self {
        let predecessors = automaton.predecessors();
        let distances = automaton.distances(&predecessors);
        if distances.contains(&NEVER) && !automaton.targets.is_empty() {
            return Self::assemble(alphabet, automaton.trimmed());
        }
        let universal = automaton.universal_states(&predecessors);
        let cell_count = automaton.len().saturating_mul(automaton.class_count);
        let dense =
            automaton.deterministic && cell_count <= (1 << 16) + 4 * automaton.targets.len();
        let table = if dense { automaton.table() } else { Vec::new() };
        Self { alphabet, automaton, table, distances, universal, is_list: false }
    }

    fn deterministic(&self, work: &mut Work) -> Result<Cow<'_, Automaton>, Exhausted> {
        if self.is_deterministic() {
            return Ok(Cow::Borrowed(&self.automaton));
        }
        self.automaton.determinised(work).map(Cow::Owned)
    }

    /// Whether it holds no text.
    pub fn is_empty(&self) -> bool {
        self.distance(StateId::START) == NEVER
    }

    /// Whether it is known to hold every text; see [`Self::is_universal`].
    pub fn is_any(&self) -> bool {
        self.is_universal(StateId::START)
    }

    /// Whether it holds `text`.
    pub fn matches(&self, text: &str) -> bool {
        if self.is_deterministic() {
            let end = text.chars().try_fold(StateId::START, |state, c| self.next(state, c));
            return end.is_some_and(|end| self.is_accepting(end));
        }
        let (mut states, mut next) = (vec![StateId::START], Vec::new());
        for class in text.chars().map(|c| self.class_of(c)) {
            next.extend(states.drain(..).flat_map(|state| self.targets(state, class)));
            next.sort_unstable();
            next.dedup();
            std::mem::swap(&mut states, &mut next);
        }
        states.iter().any(|&state| self.is_accepting(state))
    }

    /// The number of states.
    #[inline]
    pub fn state_count(&self) -> usize {
        self.automaton.len()
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.automaton.targets.len()
    }

    /// The number of classes. They partition all characters.
    #[inline]
    pub fn class_count(&self) -> usize {
        self.automaton.class_count
    }

    /// The memory it keeps on the heap.
    pub fn heap_bytes(&self) -> usize {
        let tables =
            heap_bytes(&self.table) + heap_bytes(&self.distances) + heap_bytes(&self.universal);
        tables + self.alphabet.heap_bytes() + self.automaton.heap_bytes()
    }

    /// The class that holds `c`.
    #[inline]
    pub fn class_of(&self, c: char) -> ClassId {
        self.alphabet.class_of(c)
    }

    /// The characters of a class, as sorted inclusive ranges. One may span the surrogate gap.
    pub fn class_ranges(&self, class: ClassId) -> &[(char, char)] {
        &self.alphabet.ranges()[class.index()]
    }

    /// The classes that hold a character of `first..=last`; they may repeat.
    pub fn classes_between(&self, first: char, last: char) -> impl Iterator<Item = ClassId> {
        self.alphabet.classes_between(first, last)
    }

    /// The states that follow `state` on a character of `class`, in order.
    #[inline]
    pub fn targets(&self, state: StateId, class: ClassId) -> &[StateId] {
        let cell = state.index() * self.class_count() + class.index();
        match self.table.get(cell) {
            Some(&NOWHERE) => &[],
            Some(target) => std::slice::from_ref(target),
            None => self.automaton.search(state, class),
        }
    }

    /// The state that follows `state` on `c`, in a deterministic language.
    #[inline]
    pub fn next(&self, state: StateId, c: char) -> Option<StateId> {
        self.targets(state, self.class_of(c)).first().copied()
    }

    /// The edges that leave `state`, sorted by class.
    #[inline]
    pub fn edges(&self, state: StateId) -> impl Iterator<Item = (ClassId, StateId)> + Clone {
        self.automaton.edges(state)
    }

    /// Whether [`Self::targets`] never gives more than one state.
    #[inline]
    pub fn is_deterministic(&self) -> bool {
        self.automaton.deterministic
    }

    /// Whether it was made from a list of texts. It then is a trie, and each edge reads one character.
    #[inline]
    pub fn is_list(&self) -> bool {
        self.is_list
    }

    /// Whether a text may end in `state`.
    #[inline]
    pub fn is_accepting(&self, state: StateId) -> bool {
        self.automaton.is_accepting(state)
    }

    /// Whether every text is accepted from `state`. Unless deterministic, it may wrongly say no.
    #[inline]
    pub fn is_universal(&self, state: StateId) -> bool {
        self.universal[state.index()]
    }

    /// The fewest characters from `state` to acceptance; `u32::MAX` in the empty language.
    #[inline]
    pub fn distance(&self, state: StateId) -> u32 {
        self.distances[state.index()]
    }
}
