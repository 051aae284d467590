//! The part that is made once for a sequence.
//!
//! Invariant: a matcher's masks follow from its grammar, its budgets and the tokens that it holds.
//! How it came to hold them, by rolling back, forking or drafting, makes no difference.

mod budget;
mod draft;
mod error;
mod forced;
mod history;

use std::sync::Arc;

use maskloom_mask::{Scratch, row};
use maskloom_schema::machine::{Checkpoint, Machine};

use crate::grammar::Compiled;
use budget::Budget;
pub use error::MatchError;
use history::History;

/// The tokens that a new matcher has room for before it allocates again.
const ROOM: usize = 1024;

/// One sequence under a [`crate::Grammar`]. Cloning forks it.
pub struct Matcher {
    grammar: Arc<Compiled>,
    machine: Machine,
    tokens: Vec<u32>,
    /// The machine before each token.
    history: History<Checkpoint>,
    /// The index of the first end token.
    end: Option<usize>,
    budget: Option<Box<Budget>>,
    /// The number of tokens at which the reasoning must end.
    thinking_limit: usize,
    scratch: Scratch,
}

impl Matcher {
    pub(crate) fn new(grammar: Arc<Compiled>) -> Self {
        Self {
            machine: Machine::new(&grammar.automaton),
            grammar,
            tokens: Vec::with_capacity(ROOM),
            history: History::new(),
            end: None,
            budget: None,
            thinking_limit: usize::MAX,
            scratch: Scratch::default(),
        }
    }

    /// The number of `u32` words in a mask.
    #[inline]
    pub fn mask_words(&self) -> usize {
        self.grammar.index.vocabulary().mask_words()
    }

    /// Writes the allowed tokens into `row`: token `t` is allowed when bit `t % 32` of `row[t /
    /// 32]` is set. At least one always is. A longer row than needed is zeroed to its end.
    ///
    /// # Errors
    /// If `row` is shorter than [`Self::mask_words`].
    pub fn fill_mask(&mut self, row: &mut [u32]) -> Result<(), MatchError> {
        let row = self.own_part(row)?;
        if self.end.is_some() {
            row.fill(0);
        } else if self.has_limits() {
            self.fill_within_limits(row);
        } else {
            self.fill_freely(row);
        }
        if self.is_complete() {
            self.grammar
                .index
                .vocabulary()
                .end_tokens()
                .iter()
                .for_each(|&token| row::set(row, token));
        } else {
            for index in 0..self.grammar.markers.ends.len() {
                let token = self.grammar.markers.ends[index];
                row::put(row, token, self.allows(token));
            }
        }
        Ok(())
    }

    /// The words of `row` that a mask takes, after zeroing the rest.
    #[inline]
    fn own_part<'r>(&self, row: &'r mut [u32]) -> Result<&'r mut [u32], MatchError> {
        MatchError::check_room(self.mask_words(), row.len())?;
        let (row, padding) = row.split_at_mut(self.mask_words());
        if !padding.is_empty() {
            padding.fill(0);
        }
        Ok(row)
    }

    /// The mask without end tokens, and without regard to a budget.
    #[inline]
    fn fill_freely(&mut self, row: &mut [u32]) {
        self.grammar.index.fill(&self.grammar.automaton, &mut self.machine, &mut self.scratch, row);
        for index in 0..self.grammar.markers.inner.len() {
            let (marker, here) = (self.grammar.markers.inner[index], self.machine.save());
            row::put(row, marker, self.push(marker));
            self.machine.restore(&here);
        }
    }

    /// As [`Self::fill_mask`], by asking [`Self::allows`] of every token. It is thousands of times
    /// slower, and is the reference that tests and fuzzers compare with.
    ///
    /// # Errors
    /// As [`Self::fill_mask`].
    pub fn fill_mask_slowly(&mut self, row: &mut [u32]) -> Result<(), MatchError> {
        let row = self.own_part(row)?;
        (0..row.len() as u32 * 32).for_each(|token| row::put(row, token, self.allows(token)));
        Ok(())
    }

    /// Whether `token` may come next. For samplers that draw first and check after.
    pub fn allows(&mut self, token: u32) -> bool {
        let is_allowed = self.accept(token).is_ok();
        if is_allowed {
            self.truncate(self.tokens.len() - 1);
        }
        is_allowed
    }

    /// Appends `token`.
    ///
    /// # Errors
    /// If the token is not allowed. Nothing changes then.
    pub fn accept(&mut self, token: u32) -> Result<(), MatchError> {
        let before = self.machine.save();
        let vocabulary = self.grammar.index.vocabulary();
        let is_allowed = if vocabulary.text(token).is_none()
            && vocabulary.end_tokens().contains(&token)
        {
            let is_complete = self.is_complete()
                || self.grammar.markers.ends.contains(&token)
                    && self.push_marker(token)
                    && self.is_complete();
            self.end = self.end.or(is_complete.then_some(self.tokens.len()));
            is_complete
        } else {
            self.end.is_none()
                && if self.has_limits() { self.push_within_limits(token) } else { self.push(token) }
        };
        if !is_allowed {
            self.machine.restore(&before);
            return Err(MatchError::Refused { token });
        }
        self.history.push(before);
        self.tokens.push(token);
        Ok(())
    }

    /// Moves the machine by a token that is no end token. After a no, it must be restored.
    #[inline]
    fn push(&mut self, token: u32) -> bool {
        let Compiled { index, automaton, markers, .. } = &*self.grammar;
        match index.vocabulary().text(token) {
            Some(bytes) => self.machine.push(automaton, bytes),
            None => markers.inner.contains(&token) && self.push_marker(token),
        }
    }

    fn push_marker(&mut self, token: u32) -> bool {
        let Compiled { index, automaton, .. } = &*self.grammar;
        let name = index.vocabulary().special_name(token);
        name.is_some_and(|name| self.machine.push_marker(automaton, name.as_bytes()))
    }

    /// Whether the output is whole, so that any end token may come or one has.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.machine.is_complete(&self.grammar.automaton)
    }

    /// Whether an end token has come. From then on only end tokens are allowed, which lets a
    /// finished sequence stay in its batch.
    pub fn is_finished(&self) -> bool {
        self.end.is_some()
    }

    /// The tokens that were accepted and not rolled back.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Takes back the last `count` tokens, end tokens included.
    ///
    /// # Errors
    /// If there are fewer, or if it goes back past [`Self::set_budget`] to where no known
    /// completion fits that budget. Nothing changes then.
    pub fn rollback(&mut self, count: usize) -> Result<(), MatchError> {
        let held = self.tokens.len();
        let len = held.checked_sub(count);
        self.truncate_within_budget(len.ok_or(MatchError::RollbackTooFar { asked: count, held })?)
    }

    /// Goes back to the start, and lifts the token budget and the thinking budget.
    pub fn reset(&mut self) {
        self.truncate(0);
        (self.budget, self.thinking_limit) = (None, usize::MAX);
    }

    #[inline]
    fn truncate(&mut self, len: usize) {
        if let Some(checkpoint) = self.history.cut(len) {
            self.machine.restore(&checkpoint);
            self.tokens.truncate(len);
            self.end = self.end.filter(|&end| end < len);
            self.budget.iter_mut().for_each(|budget| budget.truncate(len, &self.machine));
        }
    }
}

impl Clone for Matcher {
    fn clone(&self) -> Self {
        let mut tokens = Vec::with_capacity(self.tokens.len() + ROOM);
        tokens.extend_from_slice(&self.tokens);
        Self {
            grammar: self.grammar.clone(),
            machine: self.machine.clone(),
            tokens,
            history: self.history.fork(),
            end: self.end,
            budget: self.budget.as_ref().map(|budget| budget.fork(&self.grammar).into()),
            thinking_limit: self.thinking_limit,
            scratch: Scratch::default(),
        }
    }
}

impl std::fmt::Debug for Matcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Matcher")
            .field("tokens", &self.tokens.len())
            .field("is_complete", &self.is_complete())
            .finish_non_exhaustive()
    }
}
