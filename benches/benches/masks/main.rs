//! Criterion benchmarks of maskloom alone. `benches/report.py` reads their figures by name.
//!
//! They use the `tokenizer.json` that `MASKLOOM_TOKENIZER` names, or else the built-in vocabulary.

mod batches;
mod caches;
mod features;
mod logits;
mod long_documents;

use std::time::{Duration, Instant};

use criterion::Criterion;
use maskloom::{Compiler, Grammar, Matcher, Vocabulary};
use maskloom_benches::features::{arguments, parameters};

fn main() {
    let vocabulary = match std::env::var_os("MASKLOOM_TOKENIZER") {
        Some(path) => maskloom_benches::load_vocabulary(path.as_ref()).expect("a tokenizer.json"),
        None => Vocabulary::builtin(),
    };
    let bench = Bench { compiler: Compiler::new(vocabulary) };
    let mut criterion = Criterion::default()
        .sample_size(20)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();
    long_documents::steps(&mut criterion, &bench);
    batches::against_a_loop(&mut criterion, &bench);
    logits::against_a_copy(&mut criterion, &bench);
    features::budget(&mut criterion, &bench);
    features::speculation(&mut criterion, &bench);
    features::formats(&mut criterion, &bench);
    caches::warming(&mut criterion, &bench);
    caches::bound(&mut criterion, &bench);
    criterion.final_summary();
}

/// The compiler that the benchmarks share, and their common chores.
struct Bench {
    compiler: Compiler,
}

impl Bench {
    fn vocabulary(&self) -> &Vocabulary {
        self.compiler.vocabulary()
    }

    fn rows(&self, count: usize) -> Vec<u32> {
        vec![1; count * self.vocabulary().mask_words()]
    }

    fn grammar(&self, schema: &str) -> Grammar {
        self.compiler.json_schema(schema).expect("the schema compiles")
    }

    fn tokens(&self, text: &str) -> Vec<u32> {
        self.vocabulary().encode(text).expect("the vocabulary has a tokenizer")
    }

    /// The `n`th typical schema, and the tokens of a document under it.
    fn typical(&self, n: usize) -> (Grammar, Vec<u32>) {
        (self.grammar(&parameters(n)), self.tokens(&arguments(n)))
    }
}

/// A matcher that has taken `tokens`.
fn after(grammar: &Grammar, tokens: &[u32]) -> Matcher {
    let mut matcher = grammar.matcher();
    tokens.iter().for_each(|&token| matcher.accept(token).expect("the token is allowed"));
    matcher
}

fn step(matcher: &mut Matcher, row: &mut [u32], token: u32) {
    matcher.fill_mask(row).expect("the row fits");
    matcher.accept(token).expect("the token is allowed");
}

/// For `iter_custom`: the mean time of a step over `tokens`, which are then taken back untimed.
fn mean_step(rounds: u64, matcher: &mut Matcher, row: &mut [u32], tokens: &[u32]) -> Duration {
    let round = |_| {
        let start = Instant::now();
        tokens.iter().for_each(|&token| step(matcher, row, token));
        let time = start.elapsed();
        matcher.rollback(tokens.len()).expect("the tokens were taken");
        time
    };
    (0..rounds).map(round).sum::<Duration>() / tokens.len() as u32
}
