//! The calls that an engine must offer to be measured.

use crate::Constraint;

/// Why an engine cannot load or compile something.
pub type Error = Box<dyn std::error::Error>;

/// A compiler for one vocabulary, which serves a whole run.
pub trait Engine {
    /// A compiled constraint.
    type Grammar;

    /// Compiles from text.
    fn compile(&self, constraint: &Constraint) -> Result<Self::Grammar, Error>;

    /// Starts a sequence.
    fn start<'a>(&'a self, grammar: &'a Self::Grammar) -> impl Matcher + 'a;

    /// Runs off the clock, after the first mask and before the first step.
    fn while_reading_prompt(&self, _grammar: &Self::Grammar) {}
}

/// One sequence. The provided methods stand for an engine that lacks the feature.
pub trait Matcher: Sized {
    /// Writes the next mask, or zeros if the engine has failed.
    fn fill(&mut self, row: &mut [u32]);

    /// Advances by a token, and says whether the engine took it.
    fn accept(&mut self, token: u32) -> bool;

    /// Whether the output may end here.
    fn is_complete(&mut self) -> bool;

    /// An independent copy.
    fn fork(&self) -> Self;

    /// Takes back `count` tokens, and says whether the engine could.
    fn rollback(&mut self, _count: usize) -> bool {
        false
    }

    /// How many tokens are forced from here.
    fn forced_tokens(&mut self) -> Option<usize> {
        None
    }

    /// Fills one row for here and one after each token of an allowed draft, and stays here.
    fn fill_draft(&mut self, draft: &[u32], rows: &mut [u32]) -> bool {
        let mut rows = rows.chunks_mut(rows.len() / (draft.len() + 1));
        self.fill(rows.next().expect("there is a row for here"));
        for (&token, row) in draft.iter().zip(rows) {
            if !self.accept(token) {
                return false;
            }
            self.fill(row);
        }
        self.rollback(draft.len())
    }
}

/// Whether a mask allows a token.
pub fn is_set(row: &[u32], token: u32) -> bool {
    row[token as usize / 32] >> (token % 32) & 1 == 1
}
