//! A serving loop: sequences of different grammars in one batch, each with a token budget,
//! decoded with speculation.
//!
//! `cargo run --example batched_speculation`

use std::error::Error;

use maskloom::{Compiler, MatchError, Matcher, Vocabulary, apply_mask};
use rayon::prelude::*;

const DRAFT_TOKENS: usize = 4;
const MAX_TOKENS: usize = 24;

const PERSON: &str = r#"{
    "type": "object",
    "properties": {"name": {"type": "string"}, "born": {"type": "integer"}},
    "required": ["name", "born"],
    "additionalProperties": false
}"#;
const NUMBERS: &str = r#"{"type": "array", "items": {"type": "integer"}}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let vocabulary = Vocabulary::builtin();
    let compiler = Compiler::new(vocabulary.clone());
    let (person, numbers) = (compiler.json_schema(PERSON)?, compiler.json_schema(NUMBERS)?);

    // The first model is right, the second breaks the schema, and the third runs past the budget.
    let mut batch = Vec::new();
    for (grammar, wish) in [
        (&person, r#"{"name": "Ada Lovelace", "born": 1815}"#),
        (&person, r#"{"name": "Alan Turing", "born": 1912, "died": 1954}"#),
        (&numbers, "[2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47]"),
    ] {
        let mut matcher = grammar.matcher();
        matcher.set_budget(MAX_TOKENS)?;
        let wish = vocabulary.encode(wish).ok_or("the vocabulary cannot encode")?;
        batch.push(Sequence { matcher, model: Model { wish }, draft: Vec::new(), allowed: 0 });
    }

    // One buffer for the batch: for each sequence a row here, and one after each drafted token.
    let words = vocabulary.mask_words();
    let block = (DRAFT_TOKENS + 1) * words;
    let mut masks = vec![0; batch.len() * block];
    let mut logits = vec![0.0; vocabulary.width()];

    for pass in 1.. {
        // A real server does this while the model's forward pass runs.
        batch.par_iter_mut().zip(masks.par_chunks_mut(block)).try_for_each(
            |(sequence, rows)| {
                sequence.draft = sequence.model.draft(sequence.matcher.tokens().len());
                let rows = &mut rows[..(sequence.draft.len() + 1) * words];
                sequence.allowed = sequence.matcher.fill_draft_masks(&sequence.draft, rows)?;
                Ok::<_, MatchError>(())
            },
        )?;
        for (sequence, rows) in batch.iter_mut().zip(masks.chunks(block)) {
            sequence.verify(rows.chunks(words), &mut logits)?;
        }
        for Sequence { matcher, .. } in batch.extract_if(.., |done| done.matcher.is_finished()) {
            let text = String::from_utf8(vocabulary.decode(matcher.tokens()))?;
            let shaped = if matcher.budget_shaped() { ", shaped by the budget" } else { "" };
            println!("{} tokens in {pass} passes{shaped}: {text}", matcher.tokens().len());
        }
        if batch.is_empty() {
            break;
        }
    }
    Ok(())
}

struct Sequence {
    matcher: Matcher,
    model: Model,
    draft: Vec<u32>,
    /// How many of the draft's tokens the grammar allows.
    allowed: usize,
}

impl Sequence {
    /// Keeps the draft for as long as the masked model agrees with it, and then one token more.
    /// Only those are accepted, so there is nothing to roll back.
    fn verify<'a>(
        &mut self,
        rows: impl Iterator<Item = &'a [u32]>,
        logits: &mut [f32],
    ) -> Result<(), Box<dyn Error>> {
        for (position, row) in rows.take(self.allowed + 1).enumerate() {
            self.model.score(self.matcher.tokens().len(), logits);
            apply_mask(logits, row)?;
            let (token, _) =
                (0..).zip(&*logits).max_by(|a, b| a.1.total_cmp(b.1)).ok_or("no logits")?;
            self.matcher.accept(token)?;
            if self.matcher.is_finished() || self.draft.get(position) != Some(&token) {
                break;
            }
        }
        Ok(())
    }
}

/// Stands in for a model and its drafter. It wants to write one text, and knows no grammar.
struct Model {
    wish: Vec<u32>,
}

impl Model {
    /// Guesses the next tokens, and gets every seventh wrong.
    fn draft(&self, written: usize) -> Vec<u32> {
        let next = self.wish.iter().enumerate().skip(written).take(DRAFT_TOKENS);
        next.map(|(position, &token)| if position % 7 == 6 { 0 } else { token }).collect()
    }

    /// Likes the next token of its text best, and then the last.
    fn score(&self, written: usize, logits: &mut [f32]) {
        logits.fill(0.0);
        for (token, logit) in [(self.wish.last(), 1.0), (self.wish.get(written), 2.0)] {
            if let Some(&token) = token {
                logits[token as usize] = logit;
            }
        }
    }
}
