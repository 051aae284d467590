//! The subset construction.
//!
//! Invariant: the result is trimmed if the source is, and every subset that holds a sink, which
//! accepts all texts, is the one same state.

use super::automaton::Automaton;
use super::rows::Interner;
use super::{ClassId, StateId};
use crate::work::{Exhausted, Work};

impl Automaton {
    /// The deterministic automaton, whatever it costs.
    pub fn determinised(&self, work: &mut Work) -> Result<Self, Exhausted> {
        self.determinised_within(usize::MAX, usize::MAX, work)?.ok_or(Exhausted)
    }

    /// The deterministic automaton, unless it takes many times the size of this one to build.
    pub fn determinised_if_cheap(&self, work: &mut Work) -> Result<Option<Self>, Exhausted> {
        let (states, edges) = (self.len(), self.targets.len());
        self.determinised_within(128 + 4 * states, 50_000 + (16 * edges).min(200_000 + edges), work)
    }

    /// Gives up on making more than `max_states` states or reading more than `reads_left` edges.
    fn determinised_within(
        &self,
        max_states: usize,
        mut reads_left: usize,
        work: &mut Work,
    ) -> Result<Option<Self>, Exhausted> {
        let mut subsets = Subsets::new(self);
        let mut result = Self::new(self.class_count, 2 * self.len());
        let mut stepper = Stepper::new(self);
        let mut edges = Vec::with_capacity(self.class_count);
        subsets.name(&[StateId::START]);
        while result.len() < subsets.all.rows.len() {
            let members = &subsets.all.rows[result.len()];
            let accepting = members.iter().any(|&state| self.is_accepting(state));
            let read = stepper.step(members, work)?;
            if read > reads_left || subsets.all.rows.len() > max_states {
                return Ok(None);
            }
            reads_left -= read;
            work.spend(Interner::<StateId>::COST * stepper.classes.len())?;
            edges.extend(stepper.results().map(|(class, targets)| (class, subsets.name(targets))));
            result.add_state(accepting, &mut edges, work)?;
        }
        Ok(Some(result))
    }
}

/// Numbers the sets of states met so far.
struct Subsets {
    all: Interner<StateId>,
    /// The number of each set of one state, which is most of them.
    singles: Vec<Option<StateId>>,
    sinks: Vec<bool>,
    first_sink: Option<StateId>,
}

impl Subsets {
    fn new(source: &Automaton) -> Self {
        let sinks = source.states().map(|state| source.is_sink(state, source.class_count));
        let singles = vec![None; source.len()];
        Self { all: Interner::new(), singles, sinks: sinks.collect(), first_sink: None }
    }

    fn name(&mut self, members: &[StateId]) -> StateId {
        let single = match (members.iter().find(|state| self.sinks[state.index()]), members) {
            (Some(&sink), _) => *self.first_sink.get_or_insert(sink),
            (None, &[only]) => only,
            _ => return StateId::new(self.all.intern(members)),
        };
        *self.singles[single.index()]
            .get_or_insert_with(|| StateId::new(self.all.intern(&[single])))
    }
}

/// Finds where a set of states goes on each class.
pub(super) struct Stepper<'a> {
    source: &'a Automaton,
    targets: Vec<smallvec::SmallVec<StateId, 8>>,
    classes: Vec<ClassId>,
}

impl<'a> Stepper<'a> {
    pub fn new(source: &'a Automaton) -> Self {
        let classes = Vec::with_capacity(source.class_count);
        Self { source, targets: vec![Default::default(); source.class_count], classes }
    }

    /// Steps from `members`, and returns how many edges that read.
    pub fn step(&mut self, members: &[StateId], work: &mut Work) -> Result<usize, Exhausted> {
        let read = members.iter().map(|&state| self.source.successors(state).len()).sum();
        work.spend(members.len() + 3 * read)?;
        self.classes.drain(..).for_each(|class| self.targets[class.index()].clear());
        for &state in members {
            for (class, to) in self.source.edges(state) {
                let targets = &mut self.targets[class.index()];
                if targets.is_empty() {
                    self.classes.push(class);
                }
                targets.push(to);
            }
        }
        self.classes.sort_unstable();
        for class in &self.classes {
            let targets = &mut self.targets[class.index()];
            if !targets.is_sorted_by(|a, b| a < b) {
                targets.sort_unstable();
                targets.dedup();
            }
        }
        Ok(read)
    }

    /// Each class that led somewhere, in order, with its sorted targets.
    pub fn results(&self) -> impl Iterator<Item = (ClassId, &[StateId])> {
        self.classes.iter().map(|&class| (class, &self.targets[class.index()][..]))
    }
}
