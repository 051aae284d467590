//! What warming saves, and that the caches keep their bound.

use std::time::Instant;

use criterion::Criterion;
use maskloom::Compiler;

use crate::{Bench, step};

const SCHEMAS: usize = 1_000_000;
const LIMIT: usize = 128 << 20;

/// The worst step of a document under a wide pattern that the compiler has not met.
pub fn warming(criterion: &mut Criterion, bench: &Bench) {
    let tokens = bench.tokens(r#""Notes from the second meeting - final version.txt""#);
    let mut row = bench.rows(1);
    let mut patterns = (0..).map(|n| format!(r"^[A-Z].+ - [a-z ]+.(txt|v{n})$"));
    for (name, warm) in [("cold", false), ("warmed", true)] {
        let mut worst_step = || {
            let schema = serde_json::json!({ "type": "string", "pattern": patterns.next() });
            let grammar = bench.grammar(&schema.to_string());
            if warm {
                grammar.warm();
            }
            let mut matcher = grammar.matcher();
            let times = tokens.iter().map(|&token| {
                let start = Instant::now();
                step(&mut matcher, &mut row, token);
                start.elapsed()
            });
            times.max().unwrap_or_default()
        };
        criterion.bench_function(&format!("worst-step/{name}"), |bencher| {
            bencher.iter_custom(|rounds| (0..rounds).map(|_| worst_step()).sum());
        });
    }
}

/// The cost of one more schema after a million, of which every tenth brings a new pattern.
pub fn bound(criterion: &mut Criterion, bench: &Bench) {
    let compiler = Compiler::with_cache_limit(bench.vocabulary().clone(), LIMIT);
    let (opening, mut row) = (bench.tokens("\"ab"), bench.rows(1));
    let mut serve = |n: usize| {
        let (length, pattern) = (n + 20, n / 10);
        let schema = format!(
            r#"{{"type": "string", "maxLength": {length}, "pattern": "^[a-f]+{pattern}$"}}"#
        );
        let mut matcher = compiler.json_schema(&schema).expect("the schema compiles").matcher();
        opening.iter().for_each(|&token| step(&mut matcher, &mut row, token));
        let held = compiler.cache_bytes();
        assert!(held <= LIMIT, "the caches hold {held} bytes after {n} schemas");
        held
    };
    let (mut schemas, mut peak) = (0.., None);
    criterion.bench_function("cache/one-more-schema", |bencher| {
        peak = peak.or_else(|| schemas.by_ref().take(SCHEMAS).map(&mut serve).max());
        bencher.iter(|| schemas.next().map(&mut serve));
    });
    if let Some(peak) = peak {
        println!("cache peak over {SCHEMAS} schemas: {peak} bytes");
    }
}
