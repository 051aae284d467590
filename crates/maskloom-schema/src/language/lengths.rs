//! The lengths that can remain from each state, which `minLength` needs to avoid dead ends.
//!
//! Invariant: layer `k` holds, for each state, by how much its shortest accepted length of at least
//! `k` exceeds `k`. A layer depends only on the one before, so once one repeats, all do.

use super::automaton::NEVER;
use super::rows::{Interner, Rows};
use super::{Language, StateId};
use crate::work::{Exhausted, Work};

/// The shortest completions of a [`Language`] that reach a minimum length.
#[derive(Clone, Debug)]
pub struct Lengths {
    layers: Rows<u32>,
    /// The layer that follows the last one, if the minimum reaches that far.
    cycle_start: usize,
}

impl Lengths {
    /// Prepares for minimums up to `min_len`.
    pub fn new(language: &Language, min_len: u32, work: &mut Work) -> Result<Self, Exhausted> {
        let automaton = &language.automaton;
        let cost = 2 * automaton.len() + automaton.targets.len() / 8 + Interner::<u32>::COST;
        work.spend(cost)?;
        let mut layers = Interner::new();
        layers.intern(&language.distances);
        let mut layer = Vec::new();
        for k in 1..=min_len as usize {
            work.spend(cost)?;
            let previous = &layers.rows[k - 1];
            layer.clear();
            layer.extend(automaton.states().map(|state| {
                let excesses = automaton.successors(state).iter().map(|to| previous[to.index()]);
                excesses.fold(NEVER, u32::min)
            }));
            let first_seen = layers.intern(&layer);
            if first_seen < k {
                return Ok(Self { layers: layers.rows, cycle_start: first_seen });
            }
        }
        Ok(Self { layers: layers.rows, cycle_start: 0 })
    }

    /// The shortest length of at least `at_least` that is accepted from `state`.
    ///
    /// `at_least` must not exceed the `min_len` given to [`Self::new`].
    #[inline]
    pub fn shortest(&self, state: StateId, at_least: u32) -> Option<u64> {
        let mut k = at_least as usize;
        if k >= self.layers.len() {
            k = self.cycle_start + (k - self.cycle_start) % (self.layers.len() - self.cycle_start);
        }
        let excess = self.layers[k][state.index()];
        (excess != NEVER).then(|| u64::from(at_least) + u64::from(excess))
    }

    /// The memory it keeps on the heap.
    pub fn heap_bytes(&self) -> usize {
        self.layers.heap_bytes()
    }
}
