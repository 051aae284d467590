//! The token budget and the thinking budget.
//!
//! Invariant: under a budget, the matcher knows a completion that fits, and its first token is
//! allowed. Nearly always that is the machine's own; where the machine changes its mind for the
//! worse half-way, the one that was promised is kept.

use std::hash::{DefaultHasher, Hash, Hasher};

use maskloom_mask::{Planner, row};
use maskloom_schema::machine::Machine;

use super::{MatchError, Matcher};
use crate::grammar::Compiled;

pub(super) struct Budget {
    /// The most tokens of the whole sequence, the end token included.
    limit: usize,
    /// The number of tokens at which it was set. Before that, no completion is known to fit.
    start: usize,
    /// Completions that were promised: the number of tokens before each, and its own.
    promises: Vec<(usize, Vec<u32>)>,
    /// The sequences, by length and hash, after which a token was withheld.
    withheld: Vec<(usize, u64)>,
    planner: Planner,
    /// The last mask that was narrowed, as it was before.
    unbound: Vec<u32>,
}

impl Budget {
    pub(super) fn truncate(&mut self, len: usize, machine: &Machine) {
        self.planner.rewind(machine);
        while self.promises.pop_if(|(before, _)| *before > len).is_some() {}
    }

    pub(super) fn fork(&self, grammar: &Compiled) -> Self {
        Self {
            promises: self.promises.clone(),
            withheld: self.withheld.clone(),
            planner: grammar.planner(),
            unbound: Vec::new(),
            ..*self
        }
    }
}

fn fingerprint(tokens: &[u32]) -> (usize, u64) {
    let mut hasher = DefaultHasher::new();
    tokens.hash(&mut hasher);
    (tokens.len(), hasher.finish())
}

impl Matcher {
    /// Promises a complete, valid output within `tokens_left` more tokens, the end token included.
    ///
    /// Masks stay as they are until the budget binds. From then on a token is allowed only if a
    /// known completion still fits after it. Rolling back gives the tokens back.
    ///
    /// # Errors
    /// If no known completion fits. The error gives the number needed, and nothing changes.
    pub fn set_budget(&mut self, tokens_left: usize) -> Result<(), MatchError> {
        let limit = self.tokens.len().saturating_add(tokens_left);
        let mut budget = Box::new(Budget {
            limit,
            start: self.tokens.len(),
            promises: Vec::new(),
            withheld: Vec::new(),
            planner: self.grammar.planner(),
            unbound: Vec::new(),
        });
        let Compiled { index, automaton, .. } = &*self.grammar;
        let may_bind = |left| {
            budget.planner.may_bind(self.grammar.reserve(), automaton, &mut self.machine, left)
        };
        if self.end.is_none() && tokens_left.checked_sub(1).is_none_or(may_bind) {
            let mut plan = budget.planner.plan(index, automaton, &mut self.machine);
            if let Some(promised) = self.promised()
                && plan.as_ref().is_none_or(|plan| promised.len() < plan.len())
            {
                budget.promises.push((budget.start, promised.clone()));
                plan = Some(promised.clone());
            }
            let needed =
                1 + plan.as_ref().map_or(Planner::most_tokens(index).max(tokens_left), Vec::len);
            if needed > tokens_left {
                return Err(MatchError::BudgetTooSmall {
                    needed,
                    given: tokens_left,
                    is_lower_bound: plan.is_none(),
                });
            }
        }
        budget.withheld = self.budget.take().map_or_default(|earlier| earlier.withheld);
        self.budget = Some(budget);
        Ok(())
    }

    /// Goes back to `len` tokens. If that is before the budget was set, it is set anew there.
    pub(super) fn truncate_within_budget(&mut self, len: usize) -> Result<(), MatchError> {
        match self.budget.as_deref() {
            Some(&Budget { limit, start, .. }) if len < start => {
                let mut earlier = self.clone();
                earlier.truncate(len);
                earlier.set_budget(limit - len)?;
                *self = earlier;
            }
            _ => self.truncate(len),
        }
        Ok(())
    }

    /// Whether the budget shaped the output: on the way to these tokens, it took a token out of a
    /// mask or made [`Self::allows`] say no.
    ///
    /// A mask may lose tokens that the model would not have picked. A sampler that draws first and
    /// fills a mask only after a no therefore gets the sharper answer.
    pub fn budget_shaped(&self) -> bool {
        let came = |&(len, hash): &(usize, u64)| {
            self.tokens.get(..len).is_some_and(|tokens| fingerprint(tokens).1 == hash)
        };
        self.budget.as_ref().is_some_and(|budget| budget.withheld.iter().any(came))
    }

    /// Allows `tokens` more tokens of reasoning, which is free text that a marker must close and
    /// that no other can come before. After those, it ends as soon as it can.
    pub fn set_thinking_budget(&mut self, tokens: usize) {
        self.thinking_limit = self.tokens.len().saturating_add(tokens);
    }

    #[inline]
    pub(super) fn has_limits(&mut self) -> bool {
        self.tokens.len() >= self.thinking_limit || self.tokens_to_spare().is_some()
    }

    /// If the budget may bind: the tokens that are left for a completion after the next one.
    #[inline]
    fn tokens_to_spare(&mut self) -> Option<Option<usize>> {
        let (budget, grammar) = (self.budget.as_deref_mut()?, &*self.grammar);
        let left = budget.limit.checked_sub(self.tokens.len() + 2);
        let may_bind = |left| {
            budget.planner.may_bind(grammar.reserve(), &grammar.automaton, &mut self.machine, left)
        };
        left.is_none_or(may_bind).then_some(left)
    }

    fn fits(&mut self, left: Option<usize>) -> bool {
        let Compiled { index, automaton, .. } = &*self.grammar;
        self.budget.as_mut().zip(left).is_some_and(|(budget, left)| {
            budget.planner.fits(index, automaton, &mut self.machine, left)
        })
    }

    /// The tokens of the completion that is known from here, without an end token.
    pub(crate) fn known_completion(&mut self) -> Vec<u32> {
        let Compiled { index, automaton, .. } = &*self.grammar;
        let plan = match (self.promised().cloned(), self.budget.as_deref_mut()) {
            (Some(plan), _) => Some(plan),
            (_, Some(budget)) => budget.planner.plan(index, automaton, &mut self.machine),
            (_, None) => self.grammar.planner().plan(index, automaton, &mut self.machine),
        };
        plan.unwrap_or_default()
    }

    fn promised(&self) -> Option<&Vec<u32>> {
        let (before, plan) = self.budget.as_ref()?.promises.last()?;
        (*before == self.tokens.len()).then_some(plan)
    }

    /// Runs `ask`, whose refusals say nothing of what the model wanted.
    pub(super) fn without_shaping<T>(&mut self, ask: impl FnOnce(&mut Self) -> T) -> T {
        let noted = self.budget.as_ref().map_or(0, |budget| budget.withheld.len());
        let answer = ask(self);
        self.budget.iter_mut().for_each(|budget| budget.withheld.truncate(noted));
        answer
    }

    fn note_withheld(&mut self) {
        if !self.budget_shaped()
            && let Some(budget) = &mut self.budget
        {
            budget.withheld.push(fingerprint(&self.tokens));
        }
    }

    /// Ends the reasoning if its budget is spent.
    pub(super) fn stop_thinking(&mut self) {
        if self.tokens.len() >= self.thinking_limit {
            self.machine.end_reasoning(&self.grammar.automaton);
        }
    }

    /// Ends free text whose completion would not fit after one more token. Says whether it did.
    fn stop_text(&mut self, left: Option<usize>) -> bool {
        let Compiled { index, automaton, .. } = &*self.grammar;
        let machine = &mut self.machine;
        self.budget.as_mut().is_some_and(|it| it.planner.end_texts(index, automaton, machine, left))
    }

    #[inline(never)]
    pub(super) fn push_within_limits(&mut self, token: u32) -> bool {
        let spare = self.tokens_to_spare();
        self.stop_thinking();
        let Some(left) = spare else { return self.push(token) };
        let here = self.machine.save();
        if !self.push(token) {
            return false;
        }
        self.machine.restore(&here);
        self.stop_text(left);
        if self.push(token) && self.fits(left) {
            return true;
        }
        self.machine.restore(&here);
        let mut plan = self.known_completion();
        if plan.first() != Some(&token) {
            self.note_withheld();
            return false;
        }
        plan.remove(0);
        self.budget.iter_mut().for_each(|budget| {
            budget.promises.push((self.tokens.len() + 1, std::mem::take(&mut plan)))
        });
        self.stop_text(left);
        self.push(token)
    }

    #[inline(never)]
    pub(super) fn fill_within_limits(&mut self, row: &mut [u32]) {
        let (spare, here) = (self.tokens_to_spare(), self.machine.save());
        self.stop_thinking();
        let Some(left) = spare else {
            self.fill_freely(row);
            return self.machine.restore(&here);
        };
        let before_stop = self.machine.save();
        let was_stopped = self.stop_text(left);
        self.fill_freely(row);
        self.narrow(row, left);
        self.machine.restore(&before_stop);
        if was_stopped || self.was_narrowed(row) {
            self.known_completion().first().inspect(|&&promised| row::set(row, promised));
            if was_stopped || self.was_narrowed(row) {
                self.note_withheld();
            }
        }
        self.machine.restore(&here);
    }

    /// Takes out of a mask the tokens after which no known completion fits.
    fn narrow(&mut self, row: &mut [u32], left: Option<usize>) {
        let Some(budget) = self.budget.as_deref_mut() else { return };
        let Compiled { index, automaton, markers, .. } = &*self.grammar;
        row.clone_into(&mut budget.unbound);
        let Some(left) = left else { return row.fill(0) };
        markers.inner.iter().for_each(|&marker| row::put(row, marker, false));
        budget.planner.narrow(
            index,
            self.grammar.reserve(),
            automaton,
            &mut self.machine,
            left,
            row,
        );
        for index in 0..markers.inner.len() {
            let (marker, here) = (self.grammar.markers.inner[index], self.machine.save());
            row::put(row, marker, self.push(marker) && self.fits(Some(left)));
            self.machine.restore(&here);
        }
    }

    fn was_narrowed(&self, row: &[u32]) -> bool {
        self.budget.as_ref().is_some_and(|budget| budget.unbound != row)
    }
}
