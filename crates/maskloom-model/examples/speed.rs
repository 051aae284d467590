//! Measures the model loop: reading a prompt, and writing with and without a grammar.
//!
//! Usage: `speed MODEL [ROUNDS]`
//!
//! The three ways of writing take turns pass by pass, so that whatever else the machine is doing
//! slows them alike.

use std::time::Instant;

use maskloom_model::{Answer, Chat, Message, Model, RunError, Sampling, Sequence};

const SCHEMA: &str = r#"{"type": "array", "minItems": 3, "items": {
    "type": "object",
    "properties": {
        "full_name": {"type": "string", "maxLength": 40},
        "year_of_birth": {"type": "integer", "minimum": 1000, "maximum": 2030},
        "field_of_study": {"enum": ["mathematics", "physics", "chemistry", "biology"]},
        "known_for": {"type": "string", "maxLength": 80}
    },
    "required": ["full_name", "year_of_birth", "field_of_study", "known_for"]}}"#;
/// Tokens timed in each round, fewer than any answer has.
const TOKENS: usize = 64;

#[derive(Default)]
struct Tally {
    tokens: usize,
    seconds: f64,
    /// The time of each pass.
    passes: Vec<f64>,
}

impl Tally {
    fn pass(&mut self, model: &Model, sequence: &mut Sequence) -> Result<(), RunError> {
        let (before, started) = (sequence.counts().written, Instant::now());
        model.advance(&mut [sequence])?;
        self.passes.push(started.elapsed().as_secs_f64());
        self.seconds += started.elapsed().as_secs_f64();
        self.tokens += sequence.counts().written - before;
        Ok(())
    }

    fn rate(&self) -> f64 {
        self.tokens as f64 / self.seconds
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let model = Model::load(&arguments.next().ok_or("usage: speed MODEL [ROUNDS]")?)?;
    let rounds: u64 = arguments.next().map_or(Ok(5), |rounds| rounds.parse())?;
    let grammar = model.compiler().json_schema_with(SCHEMA, &maskloom_model::default_options())?;
    let prompt = model.prompt(&Chat {
        messages: vec![Message::User("List ten famous scientists.".into())],
        answer: Answer::Schema(SCHEMA.into()),
        ..Chat::default()
    })?;

    let mut reading = Tally::default();
    let mut writing: [Tally; 3] = Default::default();
    for seed in 0..rounds {
        let sampling = Sampling { temperature: 1.0, seed: Some(seed), ..Sampling::default() };
        let start = |grammar| Sequence::new(&model, &prompt, grammar, sampling, 1000);
        let mut sequences =
            [start(None)?, start(Some(&grammar))?.without_jump_forward(), start(Some(&grammar))?];
        let [first, others @ ..] = &mut sequences;
        while first.is_reading() {
            reading.pass(&model, first)?;
        }
        reading.tokens += prompt.len() - 1;
        for other in others {
            other.reuse([&*first]);
            model.advance(&mut [other])?;
        }
        for _ in 0..TOKENS {
            for (sequence, tally) in sequences.iter_mut().zip(&mut writing) {
                if sequence.ending().is_none() && sequence.counts().written <= TOKENS {
                    tally.pass(&model, sequence)?;
                }
            }
        }
    }

    println!("reading {} tokens: {:.1} tokens/s", prompt.len(), reading.rate());
    let plain = writing[0].rate();
    for (name, tally) in ["no grammar", "masks", "masks and jump-forward"].iter().zip(&mut writing)
    {
        tally.passes.sort_by(f64::total_cmp);
        println!(
            "{name}: {:.1} tokens/s ({:.1}%), {} tokens in {} passes, median pass {:.3} ms",
            tally.rate(),
            100.0 * tally.rate() / plain,
            tally.tokens,
            tally.passes.len(),
            1000.0 * tally.passes[tally.passes.len() / 2],
        );
    }
    Ok(())
}
