//! Random valid outputs without a model, for fixtures and fuzzing.

use maskloom_mask::row;

use crate::{Grammar, MatchError, Matcher};

/// The chance of taking the shortest way on grows with the output, and is certain at this length.
const PATIENCE: usize = 400;

/// Walks a grammar's masks at random. The same seed gives the same outputs.
#[derive(Debug)]
pub struct Sampler {
    grammar: Grammar,
    matcher: Matcher,
    rng: fastrand::Rng,
    row: Vec<u32>,
}

impl Sampler {
    /// A sampler for `grammar`.
    pub fn new(grammar: &Grammar, seed: u64) -> Self {
        let row = vec![0; grammar.vocabulary().mask_words()];
        Self {
            grammar: grammar.clone(),
            matcher: grammar.matcher(),
            rng: fastrand::Rng::with_seed(seed),
            row,
        }
    }

    /// The tokens of one more output, without its end token. `max_tokens` counts that token too.
    ///
    /// # Errors
    /// If the grammar has no known output of at most `max_tokens`.
    pub fn document(&mut self, max_tokens: Option<usize>) -> Result<Vec<u32>, MatchError> {
        self.matcher.reset();
        max_tokens.map_or(Ok(()), |tokens| self.matcher.set_budget(tokens))?;
        while !self.matcher.is_finished() {
            if self.matcher.tokens().len() >= PATIENCE {
                self.matcher
                    .known_completion()
                    .into_iter()
                    .try_for_each(|token| self.matcher.accept(token))?;
            }
            let token = self.pick()?;
            self.matcher.accept(token)?;
        }
        Ok(self.matcher.tokens().split_last().map_or_default(|(_, tokens)| tokens.to_vec()))
    }

    /// A uniform draw would hardly ever close a string or hit a listed key, so most draws are
    /// guided.
    fn pick(&mut self) -> Result<u32, MatchError> {
        let (vocabulary, rng) = (self.grammar.vocabulary(), &mut self.rng);
        self.matcher.fill_mask(&mut self.row)?;
        let is_allowed = |token: &u32| row::has(&self.row, *token);
        let of_bytes = |bytes: Vec<u8>| {
            bytes
                .into_iter()
                .filter_map(|byte| vocabulary.byte_token(byte))
                .filter(is_allowed)
                .collect::<Vec<_>>()
        };
        let (listed, length) = (of_bytes(self.matcher.listed_bytes()), self.matcher.tokens().len());
        let printable = of_bytes((b'!'..=b'~').collect());
        // Text is closed after a few tokens; where there are few ways on, each gets its turn.
        let hurry = length
            + if printable.len() > 16 || self.matcher.is_complete() { PATIENCE / 4 } else { 0 };
        let guided = if !listed.is_empty() && length < PATIENCE && rng.u8(..32) > 0 {
            rng.choice(listed)
        } else if rng.usize(..PATIENCE) < hurry {
            let end = self.matcher.is_complete().then(|| vocabulary.end_tokens()[0]);
            end.or_else(|| self.matcher.known_completion().first().copied())
        } else if printable.len() <= 16 && rng.u8(..4) > 0 {
            // One draw stands for all ten digits, or numbers would crowd out everything else.
            let digit = rng.digit(10) as u8;
            let is_kept = |token: &u32| {
                vocabulary
                    .text(*token)
                    .is_some_and(|text| !text[0].is_ascii_digit() || text[0] == digit)
            };
            rng.choice(printable.into_iter().filter(is_kept).collect::<Vec<_>>())
        } else {
            None
        };
        Ok(guided.unwrap_or_else(|| uniform(&self.row, rng)))
    }
}

fn uniform(row: &[u32], rng: &mut fastrand::Rng) -> u32 {
    let count: u32 = row.iter().map(|word| word.count_ones()).sum();
    assert!(count > 0, "a mask is never empty");
    let (mut rank, mut words) = (rng.u32(..count), 0);
    while rank >= row[words].count_ones() {
        rank -= row[words].count_ones();
        words += 1;
    }
    32 * words as u32
        + row::tokens(&row[words..]).nth(rank as usize).expect("the word holds that many")
}
