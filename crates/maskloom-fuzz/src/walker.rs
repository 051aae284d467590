//! Drives a matcher through its masks, and checks each mask on the way.
//!
//! Invariant: a walker takes no token without checking that the mask is not empty, that it has the
//! end tokens just when the document is complete, and that `allows` and `accept` agree with it.

use fastrand::Rng;
use maskloom::{Grammar, MatchError, Matcher};

use crate::failure::{Failure, Fault, printable};
use crate::vocabulary::Model;

/// A longer completion takes too long to work out after every token.
const LONGEST_AUDITED: usize = 200;

pub struct Walker<'a> {
    model: &'a Model,
    matcher: Matcher,
    rng: Rng,
    row: Vec<u32>,
    /// One mask in this many is compared whole with the slow reference.
    audit_every: Option<u32>,
}

impl<'a> Walker<'a> {
    pub fn new(model: &'a Model, grammar: &Grammar, seed: u64) -> Walker<'a> {
        let row = vec![0; model.vocabulary().mask_words()];
        let (matcher, rng) = (grammar.matcher(), Rng::with_seed(seed));
        Walker { model, matcher, rng, row, audit_every: None }
    }

    /// Compares whole masks with the slow reference, as often as the vocabulary's size allows.
    pub fn audited(self) -> Self {
        Walker { audit_every: Some(if self.model.is_small() { 1 } else { 40 }), ..self }
    }

    pub fn text(&self) -> Vec<u8> {
        self.model.vocabulary().decode(self.matcher.tokens())
    }

    pub fn is_complete(&mut self) -> bool {
        self.matcher.is_complete()
    }

    /// Takes as much of `text` as is allowed, under a random tokenization, and says if that was
    /// all of it. None if the vocabulary cannot spell it.
    pub fn feed(&mut self, text: &[u8]) -> Result<Option<bool>, Failure> {
        let Some(tokens) = self.model.spell(text, &mut self.rng) else { return Ok(None) };
        let bytes_allowed = self.matcher.check_bytes(text);
        let whole = self.follow(&tokens)?;
        if whole != (bytes_allowed == text.len()) {
            let detail = format!("check_bytes gives {bytes_allowed}; tokens all taken: {whole}");
            return Err(Fault::Disagreed.on(text, detail));
        }
        // A refused token may begin with allowed bytes, and the last of them is the place to probe.
        let rest = text.get(self.text().len()..bytes_allowed).unwrap_or_default();
        if let Some(tokens) = self.model.spell(rest, &mut self.rng)
            && !self.follow(&tokens)?
        {
            return Err(Fault::Disagreed.on(text, "a byte that check_bytes allows is masked"));
        }
        Ok(Some(whole))
    }

    /// Takes `tokens` while the masks allow them, and says if that was all of them.
    pub fn follow(&mut self, tokens: &[u32]) -> Result<bool, Failure> {
        for &token in tokens {
            self.fill()?;
            if !self.offer(token)? {
                return Ok(false);
            }
        }
        self.fill().map(|()| true)
    }

    /// Takes up to `steps` random tokens, and now and then takes a few back.
    pub fn wander(&mut self, steps: usize) -> Result<(), Failure> {
        for _ in 0..steps {
            self.fill()?;
            let token = self.pick();
            if self.model.vocabulary().end_tokens().contains(&token) {
                break;
            }
            self.offer(token)?;
            if self.rng.u8(..10) == 0 {
                let count = self.rng.usize(..=self.matcher.tokens().len().min(3));
                self.matcher.rollback(count).map_err(|error| self.fail(Fault::Disagreed, error))?;
            }
        }
        Ok(())
    }

    /// The smallest budget that the matcher takes here.
    pub fn tokens_needed(&self) -> Result<usize, Failure> {
        self.needed_by(&mut self.matcher.clone())
    }

    fn needed_by(&self, matcher: &mut Matcher) -> Result<usize, Failure> {
        match matcher.set_budget(0) {
            Err(MatchError::BudgetTooSmall { needed, .. }) => Ok(needed),
            Err(error) => Err(self.fail(Fault::DeadEnd, error)),
            Ok(()) => Err(self.fail(Fault::OverBudget, "a budget of no tokens was taken")),
        }
    }

    /// Walks at random to the end token, which must come within `budget` tokens.
    ///
    /// This is the proof that a prefix is no dead end: a mask that is not empty proves little.
    pub fn finish(&mut self, budget: usize) -> Result<Vec<u8>, Failure> {
        self.matcher.set_budget(budget).map_err(|error| self.fail(Fault::OverBudget, error))?;
        for _ in 0..budget {
            self.fill()?;
            let token = self.pick();
            self.offer(token)?;
            if self.matcher.is_finished() {
                return Ok(self.text());
            }
        }
        Err(self.fail(Fault::OverBudget, format!("not finished in {budget} tokens")))
    }

    fn fill(&mut self) -> Result<(), Failure> {
        // Whatever the row held must not show through.
        self.row.fill(self.rng.u32(..));
        self.matcher.fill_mask(&mut self.row).map_err(|error| self.fail(Fault::DeadEnd, error))?;
        if self.row.iter().all(|&word| word == 0) {
            return Err(self.fail(Fault::DeadEnd, "the mask is empty"));
        }
        let complete = self.matcher.is_complete();
        if self.model.vocabulary().end_tokens().iter().any(|&end| self.masked_in(end) != complete) {
            return Err(self.fail(Fault::Disagreed, format!("end tokens; complete: {complete}")));
        }
        match self.audit_every {
            Some(every) if self.rng.u32(..every) == 0 => self.audit(),
            _ => Ok(()),
        }
    }

    fn audit(&mut self) -> Result<(), Failure> {
        let mut slow = vec![0; self.row.len()];
        self.matcher.fill_mask_slowly(&mut slow).map_err(|e| self.fail(Fault::Disagreed, e))?;
        if let Some(word) = (0..slow.len()).find(|&word| slow[word] != self.row[word]) {
            let token = word as u32 * 32 + (slow[word] ^ self.row[word]).trailing_zeros();
            return Err(self.disagreement("fill_mask_slowly", token));
        }
        for _ in 0..16 {
            let token = self.rng.u32(..self.model.vocabulary().width() as u32);
            if self.matcher.allows(token) != self.masked_in(token) {
                return Err(self.disagreement("allows", token));
            }
        }
        if self.rng.u8(..4) == 0 { self.audit_budget() } else { Ok(()) }
    }

    /// A budget one short of what a token needs must mask it, unless it is the one that is promised.
    /// The slow reference cannot tell, since it trusts the same bound as the masks do.
    fn audit_budget(&mut self) -> Result<(), Failure> {
        let least = self.tokens_needed()?;
        if least > LONGEST_AUDITED {
            return Ok(());
        }
        let (vocabulary, mut matcher) = (self.model.vocabulary(), self.matcher.clone());
        let is_telling =
            |text: &[u8]| self.model.is_small() || text.len() < 3 || text.contains(&b'"');
        let mut needs = Vec::new();
        for token in (0..vocabulary.len() as u32).filter(|&token| self.masked_in(token)) {
            if vocabulary.text(token).is_some_and(is_telling) && matcher.accept(token).is_ok() {
                needs.push((1 + self.needed_by(&mut matcher)?, token));
                matcher.rollback(1).map_err(|error| self.fail(Fault::Disagreed, error))?;
            }
        }
        // The smallest budget leaves the promised token, and only such others as need no more.
        let (mut promised, mut row) = (self.row.clone(), self.row.clone());
        let mut fill = |budget, row: &mut [u32]| {
            matcher.set_budget(budget).and_then(|()| matcher.fill_mask(row)).is_ok()
        };
        fill(least, &mut promised);
        needs.retain(|&(needed, _)| needed > least);
        if let Some(at) = needs.iter().position(|&(_, token)| has(&promised, token)) {
            needs.remove(at);
        }
        for &(needed, token) in [needs.iter().max(), self.rng.choice(&needs)].into_iter().flatten()
        {
            if fill(needed - 1, &mut row) && has(&row, token) {
                let text = printable(vocabulary.text(token).unwrap_or_default());
                let detail =
                    format!("`{text}` is allowed with fewer than the {needed} tokens it needs");
                return Err(self.fail(Fault::OverBudget, detail));
            }
        }
        Ok(())
    }

    /// Accepts `token` if the mask that was last filled has it.
    fn offer(&mut self, token: u32) -> Result<bool, Failure> {
        let allowed = self.masked_in(token);
        if self.matcher.allows(token) != allowed {
            return Err(self.disagreement("allows", token));
        }
        if self.matcher.accept(token).is_ok() != allowed {
            return Err(self.disagreement("accept", token));
        }
        Ok(allowed)
    }

    /// A token of the mask. An even draw would seldom leave a string, so half the draws take the
    /// allowed token that has most JSON punctuation among a few.
    fn pick(&mut self) -> u32 {
        let vocabulary = self.model.vocabulary();
        let punctuation = |&token: &u32| match vocabulary.text(token) {
            Some(text) => text.iter().filter(|byte| b"\"[]{},:".contains(byte)).count(),
            None => 1,
        };
        let count: u32 = self.row.iter().map(|word| word.count_ones()).sum();
        let draws = if self.rng.bool() { 1 } else { 4 };
        let tokens = (0..draws).map(|_| nth_set_bit(&self.row, self.rng.u32(..count)));
        tokens.max_by_key(punctuation).expect("there is a draw")
    }

    fn masked_in(&self, token: u32) -> bool {
        has(&self.row, token)
    }

    fn disagreement(&self, other: &str, token: u32) -> Failure {
        let text = printable(self.model.vocabulary().text(token).unwrap_or(b"(no text)"));
        let mask = if self.masked_in(token) { "has" } else { "lacks" };
        self.fail(
            Fault::Disagreed,
            format!("the mask {mask} token {token} `{text}`, against {other}"),
        )
    }

    fn fail(&self, fault: Fault, detail: impl std::fmt::Display) -> Failure {
        fault.on(self.text(), detail)
    }
}

fn has(row: &[u32], token: u32) -> bool {
    row[token as usize / 32] >> (token % 32) & 1 == 1
}

fn nth_set_bit(row: &[u32], mut n: u32) -> u32 {
    for (index, &word) in (0..).zip(row) {
        if n < word.count_ones() {
            return index * 32 + (0..n).fold(word, |rest, _| rest & (rest - 1)).trailing_zeros();
        }
        n -= word.count_ones();
    }
    unreachable!("the row has more than n bits set")
}
