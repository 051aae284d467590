//! The allowance of compile work.
//!
//! Invariant: every loop whose length is not bounded by the size of its input spends from one
//! [`Work`], so a schema that would blow up is refused quickly and in bounded memory.

/// What is left of the allowance. One unit is about 10 ns and at most 4 bytes kept.
#[derive(Debug)]
pub struct Work(u64);

/// The allowance ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it needs more compile work than the limit allows")]
pub struct Exhausted;

impl Work {
    /// An allowance of `units`.
    pub fn new(units: u64) -> Self {
        Self(units)
    }

    /// Spends `units`, or fails if fewer are left.
    #[inline]
    pub fn spend(&mut self, units: usize) -> Result<(), Exhausted> {
        let left = self.0.checked_sub(units as u64);
        self.0 = left.unwrap_or(0);
        left.map(drop).ok_or(Exhausted)
    }

    /// Whether nothing is left.
    pub fn is_spent(&self) -> bool {
        self.0 == 0
    }
}

impl Default for Work {
    /// The allowance of one compilation.
    fn default() -> Self {
        Self(50_000_000)
    }
}
