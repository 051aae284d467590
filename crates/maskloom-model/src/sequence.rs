//! One answer being written.
//!
//! Invariant: the cache holds a prefix of `tokens`, and until the sequence ends at least one token
//! is outside it, so the next pass always has logits to give. Forced tokens simply wait outside
//! the cache and ride along with that pass: this is jump-forward.

use std::panic::{AssertUnwindSafe, catch_unwind};

use maskloom::{Grammar, Vocabulary};

use crate::network::{Cache, Input};
use crate::sampler::Sampler;
use crate::steering::Steering;
use crate::utf8::Utf8Stream;
use crate::{Model, RunError, Sampling};

/// Why a sequence stopped.
#[derive(Debug)]
pub enum Ending {
    /// The model ended its answer.
    Complete,
    /// The token limit cut plain text short, or made a grammar's document close early.
    Limit,
    /// The sequence cannot go on. Others in its batch are unharmed.
    Failed(RunError),
}

/// What a sequence has cost so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Tokens in the prompt.
    pub prompt: usize,
    /// Prompt tokens taken from another sequence instead of being computed.
    pub cached: usize,
    /// Tokens written, the end token included.
    pub written: usize,
    /// Written tokens that the grammar forced, which cost no model step.
    pub forced: usize,
}

/// One answer being written, advanced by [`Model::advance`].
pub struct Sequence {
    vocabulary: Vocabulary,
    /// The prompt, then the answer.
    tokens: Vec<u32>,
    cache: Cache,
    sampler: Sampler,
    steering: Option<Steering>,
    jump_forward: bool,
    limit: usize,
    counts: Counts,
    text: Utf8Stream,
    ending: Option<Ending>,
}

impl Sequence {
    /// Starts an answer of at most `max_tokens`, or as many as the model's context leaves.
    ///
    /// Under a grammar the answer always closes within that limit, and a limit too small for any
    /// document is an error here, before any model work.
    pub fn new(
        model: &Model,
        prompt: &[u32],
        grammar: Option<&Grammar>,
        sampling: Sampling,
        max_tokens: usize,
    ) -> Result<Self, RunError> {
        let context = model.context();
        if prompt.is_empty() {
            return Err(RunError::EmptyPrompt);
        }
        if prompt.len() >= context {
            return Err(RunError::PromptTooLong { prompt: prompt.len(), context });
        }
        let limit = max_tokens.min(context - prompt.len());
        Ok(Self {
            vocabulary: model.compiler().vocabulary().clone(),
            tokens: prompt.to_vec(),
            cache: Cache::default(),
            sampler: Sampler::new(sampling),
            steering: grammar.map(|grammar| Steering::new(grammar, limit)).transpose()?,
            jump_forward: true,
            limit,
            counts: Counts { prompt: prompt.len(), ..Counts::default() },
            text: Utf8Stream::default(),
            ending: (limit == 0).then_some(Ending::Limit),
        })
    }

    /// Has the model choose every token, forced or not. This is for measurements.
    pub fn without_jump_forward(mut self) -> Self {
        self.jump_forward = false;
        self
    }

    /// Skips the part of the prompt that one of `others`, on the same model, has already read.
    pub fn reuse<'a>(&mut self, others: impl IntoIterator<Item = &'a Sequence>) {
        let wanted = &self.tokens[..self.counts.prompt - 1];
        let shared = |other: &Sequence| {
            let read = &other.tokens[..other.cache.len()];
            read.iter().zip(wanted).take_while(|(a, b)| a == b).count()
        };
        let best = others.into_iter().map(|other| (shared(other), other)).max_by_key(|pair| pair.0);
        if let Some((len, other)) = best.filter(|&(len, _)| len > self.cache.len()) {
            self.cache = other.cache.prefix(len);
            self.counts.cached = len;
        }
    }

    /// The text written since the last call. It never splits a character.
    pub fn take_text(&mut self) -> String {
        self.text.take(self.ending.is_some())
    }

    /// Why the sequence stopped, once it has.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// What the sequence has cost so far.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// The tokens of the prompt.
    pub fn prompt(&self) -> &[u32] {
        &self.tokens[..self.counts.prompt]
    }

    /// Whether the model is still reading the prompt.
    pub fn is_reading(&self) -> bool {
        self.ending.is_none() && self.cache.len() < self.counts.prompt
    }

    /// Writes whatever the grammar forces at the start, so that it is read with the prompt.
    pub(crate) fn start(&mut self) {
        self.contain(Self::jump);
    }

    /// The next tokens for the network, `most` at a time.
    pub(crate) fn input(&mut self, most: usize) -> Input<'_> {
        let unread = &self.tokens[self.cache.len()..];
        let tokens = &unread[..unread.len().min(most)];
        Input { tokens, wants_logits: tokens.len() == unread.len(), cache: &mut self.cache }
    }

    pub(crate) fn wants_token(&self) -> bool {
        self.cache.len() == self.tokens.len()
    }

    pub(crate) fn choose(&mut self, logits: &mut [f32]) {
        self.contain(|this| {
            let token = match &mut this.steering {
                Some(steering) => steering.choose(logits, &mut this.sampler)?,
                None => this.sampler.draw(logits).ok_or(RunError::NoToken)?,
            };
            this.write(token);
            this.jump()
        });
    }

    /// Runs a step whose failure, even by a panic, must end this sequence and no other.
    fn contain(&mut self, step: impl FnOnce(&mut Self) -> Result<(), RunError>) {
        let outcome = catch_unwind(AssertUnwindSafe(|| step(self)));
        if let Err(error) = outcome.unwrap_or(Err(RunError::Panicked)) {
            self.ending = Some(Ending::Failed(error));
        }
    }

    fn jump(&mut self) -> Result<(), RunError> {
        while let (None, Some(steering)) = (&self.ending, &mut self.steering) {
            let tokens = steering.forced(self.jump_forward)?;
            if tokens.is_empty() {
                break;
            }
            self.counts.forced += tokens.len();
            tokens.into_iter().for_each(|token| self.write(token));
        }
        Ok(())
    }

    fn write(&mut self, token: u32) {
        self.tokens.push(token);
        self.counts.written += 1;
        // A grammar admits a special token only as a marker that its reader must see.
        match self.steering {
            Some(_) => self.text.push(&self.vocabulary.decode(&[token])),
            None => self.text.push(self.vocabulary.text(token).unwrap_or_default()),
        }
        if self.vocabulary.end_tokens().contains(&token) {
            let shaped = self.steering.as_ref().is_some_and(|steering| steering.shaped);
            self.ending = Some(if shaped { Ending::Limit } else { Ending::Complete });
        } else if self.counts.written == self.limit {
            self.ending = Some(Ending::Limit);
        }
    }
}
