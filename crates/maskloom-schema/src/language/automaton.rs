//! An epsilon-free automaton over numbered classes, which knows nothing of characters.
//!
//! Invariant: each state's edges are distinct and sorted by class, then target. Whoever adds states
//! adds only reachable ones.

use super::rows::{Interner, Rows, heap_bytes};
use super::{ClassId, StateId};
use crate::work::{Exhausted, Work};

pub(super) type Edge = (ClassId, StateId);

/// The distance of a state that cannot reach acceptance.
pub(super) const NEVER: u32 = u32::MAX;

/// In place of the target of an edge that is missing.
pub(super) const NOWHERE: StateId = StateId(u32::MAX);

/// The work of adding a state and an edge, which covers the later linear passes over them.
const STATE_COST: usize = 4;
const EDGE_COST: usize = 5;

#[derive(Clone, Debug)]
pub(super) struct Automaton {
    /// The class of each edge, by state.
    classes: Rows<ClassId>,
    /// The target of each edge, in the same order.
    pub targets: Vec<StateId>,
    accepting: Vec<bool>,
    pub class_count: usize,
    pub deterministic: bool,
}

impl Automaton {
    /// An automaton with no states yet, and room for about `states`.
    pub fn new(class_count: usize, states: usize) -> Self {
        let edges = states * class_count.min(4);
        Self {
            classes: Rows::with_capacity(states, edges),
            targets: Vec::with_capacity(edges),
            accepting: Vec::with_capacity(states),
            class_count,
            deterministic: true,
        }
    }

    /// The automaton of one state that accepts every text, or none.
    pub fn constant(class_count: usize, accepting: bool) -> Self {
        let mut automaton = Self::new(class_count, 1);
        let loops = (0..class_count).map(|class| (ClassId::new(class), StateId::START));
        automaton.push(accepting, &mut loops.filter(|_| accepting).collect());
        automaton
    }

    /// Adds the next state and empties `edges`, which may be in any order.
    pub fn add_state(
        &mut self,
        accepting: bool,
        edges: &mut Vec<Edge>,
        work: &mut Work,
    ) -> Result<(), Exhausted> {
        work.spend(STATE_COST + EDGE_COST * edges.len())?;
        self.push(accepting, edges);
        Ok(())
    }

    /// [`Self::add_state`] for a rewrite that is no larger than its source.
    pub fn push(&mut self, accepting: bool, edges: &mut Vec<Edge>) {
        if !edges.is_sorted_by(|a, b| a.0 < b.0) {
            edges.sort_unstable_by_key(|&(class, to)| u64::from(class.0) << 32 | u64::from(to.0));
            edges.dedup();
            self.deterministic &= edges.is_sorted_by(|a, b| a.0 < b.0);
        }
        self.classes.push(edges.iter().map(|edge| edge.0));
        self.targets.extend(edges.iter().map(|edge| edge.1));
        self.accepting.push(accepting);
        edges.clear();
    }

    pub fn len(&self) -> usize {
        self.accepting.len()
    }

    pub fn states(&self) -> impl Iterator<Item = StateId> + Clone + use<> {
        (0..self.len()).map(StateId::new)
    }

    #[inline]
    pub fn is_accepting(&self, state: StateId) -> bool {
        self.accepting[state.index()]
    }

    /// The target of each edge of `state`.
    #[inline]
    pub fn successors(&self, state: StateId) -> &[StateId] {
        &self.targets[self.classes.span(state.index())]
    }

    #[inline]
    pub fn edges(&self, state: StateId) -> impl Iterator<Item = Edge> + Clone {
        self.classes[state.index()].iter().copied().zip(self.successors(state).iter().copied())
    }

    /// The targets of `state` on `class`.
    pub fn search(&self, state: StateId, class: ClassId) -> &[StateId] {
        let classes = &self.classes[state.index()];
        let first = classes.partition_point(|&other| other < class);
        let count = classes[first..].iter().take_while(|&&other| other == class).count();
        &self.successors(state)[first..first + count]
    }

    /// Whether `state` accepts and loops on each of the first `classes` classes.
    pub fn is_sink(&self, state: StateId, classes: usize) -> bool {
        self.is_accepting(state) && self.loops_on(state, classes)
    }

    /// Whether `state` leads to itself on each of the first `classes` classes.
    pub fn loops_on(&self, state: StateId, classes: usize) -> bool {
        let loops = self.edges(state).filter(|&(class, to)| to == state && class.index() < classes);
        self.successors(state).len() >= classes && loops.count() == classes
    }

    /// The states that have an edge to each state; they may repeat.
    pub fn predecessors(&self) -> Rows<StateId> {
        let pairs = self.states().flat_map(|from| {
            self.successors(from).chunk_by(|a, b| a == b).map(move |run| (run[0].index(), from))
        });
        Rows::grouped(self.len(), pairs)
    }

    /// The fewest characters from each state to acceptance, or [`NEVER`].
    pub fn distances(&self, predecessors: &Rows<StateId>) -> Vec<u32> {
        let mut distances: Vec<_> =
            self.accepting.iter().map(|&accepts| if accepts { 0 } else { NEVER }).collect();
        let mut queue = Vec::with_capacity(self.len());
        queue.extend(self.states().filter(|&state| self.is_accepting(state)));
        let mut done = 0;
        while let Some(&state) = queue.get(done) {
            for &from in &predecessors[state.index()] {
                if distances[from.index()] == NEVER {
                    distances[from.index()] = distances[state.index()] + 1;
                    queue.push(from);
                }
            }
            done += 1;
        }
        distances
    }

    /// Which states are known to accept every text: all of them, if deterministic.
    pub fn universal_states(&self, predecessors: &Rows<StateId>) -> Vec<bool> {
        let is_full = |state: StateId| {
            let classes = &self.classes[state.index()];
            self.is_accepting(state)
                && classes.len() >= self.class_count
                && classes.chunk_by(|a, b| a == b).count() == self.class_count
        };
        let mut universal: Vec<_> = self.states().map(is_full).collect();
        if !universal.contains(&true) {
            return universal;
        }
        let sinks: Vec<_> = self.states().map(|s| self.is_sink(s, self.class_count)).collect();
        let mut failed: Vec<_> = self.states().filter(|state| !universal[state.index()]).collect();
        while let Some(state) = failed.pop() {
            for &from in &predecessors[state.index()] {
                if !sinks[from.index()] && std::mem::take(&mut universal[from.index()]) {
                    failed.push(from);
                }
            }
        }
        universal
    }

    /// Drops the states that cannot reach acceptance. The start state stays.
    pub fn trimmed(self) -> Self {
        let distances = self.distances(&self.predecessors());
        if !distances.contains(&NEVER) {
            return self;
        }
        if distances[0] == NEVER {
            return Self::constant(self.class_count, false);
        }
        let mut live = (0..).map(StateId);
        let names = distances.iter().map(|&distance| (distance != NEVER).then(|| live.next())?);
        self.renamed(&names.collect::<Vec<_>>())
    }

    /// Renames each state, or drops it. States of one name must be equivalent, and names must
    /// first appear in rising order.
    pub fn renamed(&self, names: &[Option<StateId>]) -> Self {
        let mut result = Self::new(self.class_count, self.len());
        let mut edges = Vec::with_capacity(self.class_count);
        for state in self.states() {
            if names[state.index()] == Some(StateId::new(result.len())) {
                let kept = |(class, to): Edge| Some((class, names[to.index()]?));
                edges.extend(self.edges(state).filter_map(kept));
                result.push(self.is_accepting(state), &mut edges);
            }
        }
        result
    }

    /// Merges the classes that no state tells apart, and says what each has become.
    pub fn merge_classes(&mut self) -> Vec<ClassId> {
        let pairs = self
            .states()
            .flat_map(|from| self.edges(from).map(move |(class, to)| (class.index(), [from, to])));
        let columns = Rows::grouped(self.class_count, pairs);
        let mut distinct = Interner::new();
        let names =
            columns.iter().map(|column| ClassId::new(distinct.intern(column.as_flattened())));
        let names: Vec<_> = names.collect();
        if distinct.rows.len() < self.class_count {
            let mut result = Self::new(distinct.rows.len(), self.len());
            let mut edges = Vec::with_capacity(self.class_count);
            for state in self.states() {
                edges.extend(self.edges(state).map(|(class, to)| (names[class.index()], to)));
                result.push(self.is_accepting(state), &mut edges);
            }
            *self = result;
        }
        names
    }

    /// For each state and class in turn: the one target, or [`NOWHERE`].
    pub fn table(&self) -> Vec<StateId> {
        let mut table = vec![NOWHERE; self.len() * self.class_count];
        for (row, state) in table.chunks_mut(self.class_count).zip(self.states()) {
            self.edges(state).for_each(|(class, target)| row[class.index()] = target);
        }
        table
    }

    pub fn heap_bytes(&self) -> usize {
        self.classes.heap_bytes() + heap_bytes(&self.targets) + heap_bytes(&self.accepting)
    }
}
