//! Keeps one sequence inside its grammar and its token budget.
//!
//! Invariant: both matchers have accepted the same tokens. The model chooses under the one that
//! has no budget, and the budget steps in only when it refuses that choice. So `shaped` is exact:
//! while it is false, a larger limit would have given the same tokens.

use maskloom::{Grammar, Matcher, apply_mask};

use crate::RunError;
use crate::sampler::Sampler;

pub(crate) struct Steering {
    free: Matcher,
    budgeted: Matcher,
    /// What `free` allows next, as of the last call of `forced`.
    mask: Vec<u32>,
    end_tokens: Vec<u32>,
    pub(crate) shaped: bool,
}

impl Steering {
    pub(crate) fn new(grammar: &Grammar, budget: usize) -> Result<Self, RunError> {
        let vocabulary = grammar.vocabulary();
        let mut budgeted = grammar.matcher();
        budgeted.set_budget(budget)?;
        Ok(Self {
            free: grammar.matcher(),
            budgeted,
            mask: vec![0; vocabulary.mask_words()],
            end_tokens: vocabulary.end_tokens().to_vec(),
            shaped: false,
        })
    }

    /// Accepts and returns the tokens that need no model: forced text, and the end token when
    /// nothing else may come. `choose` may follow once this returns none.
    pub(crate) fn forced(&mut self, jump_forward: bool) -> Result<Vec<u32>, RunError> {
        let mut tokens = if jump_forward { self.free.forced_tokens() } else { Vec::new() };
        let fitting = self.budgeted.check_draft(&tokens);
        self.shaped |= fitting < tokens.len();
        tokens.truncate(fitting);
        if tokens.is_empty() {
            self.free.fill_mask(&mut self.mask)?;
            if jump_forward && self.free.is_complete() && self.allowed() <= self.end_tokens.len() {
                tokens.extend(self.end_tokens.first());
            }
        }
        tokens.iter().try_for_each(|&token| self.accept(token))?;
        Ok(tokens)
    }

    /// Draws an allowed token and accepts it.
    pub(crate) fn choose(
        &mut self,
        logits: &mut [f32],
        sampler: &mut Sampler,
    ) -> Result<u32, RunError> {
        apply_mask(logits, &self.mask)?;
        let mut token = sampler.draw(logits).ok_or(RunError::NoToken)?;
        if !self.budgeted.allows(token) {
            self.shaped = true;
            self.budgeted.fill_mask(&mut self.mask)?;
            apply_mask(logits, &self.mask)?;
            token = sampler.draw(logits).ok_or(RunError::NoToken)?;
        }
        self.accept(token)?;
        Ok(token)
    }

    fn allowed(&self) -> usize {
        self.mask.iter().map(|word| word.count_ones() as usize).sum()
    }

    fn accept(&mut self, token: u32) -> Result<(), RunError> {
        self.budgeted.accept(token)?;
        Ok(self.free.accept(token)?)
    }
}
