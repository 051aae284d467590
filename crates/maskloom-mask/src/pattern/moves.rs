//! A pattern's automaton in terms of the vocabulary's symbols, with one edge for each target.

use maskloom_schema::language::{ClassId, StateId};
use maskloom_schema::{Pattern, Span};

use crate::index::content::{Content, OTHER, PLAIN, Symbols, members};

#[derive(Default)]
pub(crate) struct Moves {
    /// By state, in `edges`.
    states: Vec<Span>,
    edges: Vec<(Symbols, StateId)>,
    /// The symbols that some edge reads.
    pub(super) alphabet: Symbols,
    /// [`OTHER`] stands for the commonest class beyond ASCII. These plain tokens hold a character
    /// of another, so symbols say nothing of them.
    pub(super) exceptions: Vec<u32>,
    /// These end inside a character that may be of either. What symbols allow of them holds.
    pub(super) undecided: Vec<u32>,
}

impl Moves {
    pub(super) fn new(pattern: &Pattern, content: &Content) -> Self {
        let mut symbols = vec![0; pattern.class_count()];
        for symbol in members(PLAIN & !(1 << OTHER)) {
            symbols[pattern.class_of(char::from(symbol as u8)).index()] |= 1 << symbol;
        }
        let holding = |class: ClassId| {
            pattern
                .class_ranges(class)
                .iter()
                .filter(|(_, last)| !last.is_ascii())
                .map(|&range| content.holding(range))
        };
        let mut beyond_ascii: Vec<_> = (0..pattern.class_count())
            .map(ClassId::new)
            .filter(|&class| holding(class).next().is_some())
            .collect();
        beyond_ascii.sort_by_cached_key(|&class| holding(class).map(<[_]>::len).sum::<usize>());
        let commonest = beyond_ascii.pop();
        commonest.iter().for_each(|class| symbols[class.index()] |= 1 << OTHER);
        let is_split = !beyond_ascii.is_empty();
        let mut moves = Self {
            exceptions: beyond_ascii
                .into_iter()
                .flat_map(holding)
                .flatten()
                .map(|&(_, token)| token)
                .collect(),
            ..Self::default()
        };
        for &((first, last), token) in content.cut_short.iter().filter(|_| is_split) {
            let is_common =
                || pattern.classes_between(first, last).map(|class| Some(class) == commonest);
            match (is_common().any(|is| is), is_common().all(|is| is)) {
                (false, _) => moves.exceptions.push(token),
                (true, false) => moves.undecided.push(token),
                (true, true) => {}
            }
        }
        moves.exceptions.sort_unstable();
        moves.exceptions.dedup();
        for state in (0..pattern.state_count()).map(StateId::new) {
            let from = moves.edges.len();
            for (class, target) in
                pattern.edges(state).filter(|(class, _)| symbols[class.index()] != 0)
            {
                match moves.edges[from..].iter_mut().rev().find(|(_, other)| *other == target) {
                    Some((read, _)) => *read |= symbols[class.index()],
                    None => moves.edges.push((symbols[class.index()], target)),
                }
                moves.alphabet |= symbols[class.index()];
            }
            moves.states.push(Span::new(from, moves.edges.len()));
        }
        moves
    }

    #[inline]
    pub(super) fn from(&self, state: StateId) -> &[(Symbols, StateId)] {
        &self.edges[self.states[state.index()].range()]
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.states.capacity() * 8
            + self.edges.capacity() * 32
            + (self.exceptions.capacity() + self.undecided.capacity()) * 4
    }
}
