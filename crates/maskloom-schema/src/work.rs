//! The allowance of compile work.
//!
//! Invariant: every loop whose length is not bounded by the size of its input spends from one
//! [`Work`], so a schema that would blow up is refused quickly and in bounded memory.

use std::cell::Cell;

/// What is left of the allowance. One unit is about 10 ns and at most 4 bytes kept.
#[derive(Debug)]
pub struct Work(Cell<u64>);

/// The allowance ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it needs more compile work than the limit allows")]
pub struct Exhausted;

impl Work {
    /// An allowance of `units`.
    pub fn new(units: u64) -> Self {
        Self(Cell::new(units))
    }

    /// An allowance for a step, which may not fail.
    pub(crate) fn unlimited() -> Self {
        Self::new(u64::MAX)
    }

    /// Spends `units`, or fails if fewer are left.
    #[inline]
    pub fn spend(&mut self, units: usize) -> Result<(), Exhausted> {
        let left = self.0.get().checked_sub(units as u64);
        self.0.set(left.unwrap_or(0));
        left.map(drop).ok_or(Exhausted)
    }

    /// Charges `units` in code that cannot fail. If fewer are left, the next to spend fails.
    #[inline]
    pub(crate) fn charge(&self, units: usize) {
        self.0.set(self.0.get().saturating_sub(units as u64));
    }

    /// Whether nothing is left.
    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}

impl Default for Work {
    /// The allowance of one compilation.
    fn default() -> Self {
        Self::new(50_000_000)
    }
}
