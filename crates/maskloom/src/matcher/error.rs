//! What a call on a matcher can get wrong.

/// A call on a [`crate::Matcher`] that failed, and changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MatchError {
    /// The token is not allowed here.
    #[error("token {token} is not allowed here")]
    Refused {
        /// Its id.
        token: u32,
    },
    /// A row, or a buffer of rows, is too short.
    #[error("the mask needs {needed} words but was given {given}; size rows by `mask_words`")]
    RowTooShort {
        /// In `u32` words.
        needed: usize,
        /// In `u32` words.
        given: usize,
    },
    /// There are fewer tokens than were to be rolled back.
    #[error("cannot roll back {asked} tokens; only {held} were accepted")]
    RollbackTooFar {
        /// The tokens to take back.
        asked: usize,
        /// The tokens that there are.
        held: usize,
    },
    /// No known completion fits in the budget.
    #[error(
        "the shortest known output needs {}{needed} tokens, the end token included, but the limit \
         is {given}",
        if *.is_lower_bound { "at least " } else { "" }
    )]
    BudgetTooSmall {
        /// The smallest budget that is accepted.
        needed: usize,
        /// The budget that was given.
        given: usize,
        /// Whether the output is too long to work out, so that `needed` is only a lower bound.
        is_lower_bound: bool,
    },
    /// A node of a draft tree has no entry in `parents`, or does not come after its parent.
    #[error("node {node} of the draft tree needs one parent that comes before it, or none")]
    BadParent {
        /// Its index.
        node: usize,
    },
}

impl MatchError {
    #[inline]
    pub(crate) fn check_room(needed: usize, given: usize) -> Result<(), Self> {
        if given < needed { Err(Self::RowTooShort { needed, given }) } else { Ok(()) }
    }
}
