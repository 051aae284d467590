//! A step should cost the same at the 100,000th token, key or unique item as at the 100th.

use criterion::Criterion;

use crate::{Bench, after, mean_step};

/// How many more tokens, keys or items are timed at each place.
const TIMED: usize = 20;

/// A name, a schema, the opening of a document, and its `n`th piece. Pieces are of one width.
type Document = (&'static str, &'static str, &'static str, fn(usize) -> String);

const DOCUMENTS: [Document; 3] = [
    ("token", r#"{"type": "string"}"#, "\"", |_| " word".to_owned()),
    ("key", r#"{"additionalProperties": {"type": "null"}}"#, "{", |n| {
        format!(r#" "key{n:06}": null,"#)
    }),
    ("unique-item", r#"{"items": {"type": "string"}, "uniqueItems": true}"#, "[", |n| {
        format!(r#" "item{n:06}","#)
    }),
];

pub fn steps(criterion: &mut Criterion, bench: &Bench) {
    let mut row = bench.rows(1);
    for (name, schema, opening, piece) in DOCUMENTS {
        for place in [100, 100_000] {
            let mut prepared = None;
            criterion.bench_function(&format!("long/{name}/{place}"), |bencher| {
                let (matcher, timed) = prepared.get_or_insert_with(|| {
                    let before = opening.to_owned() + &(0..place).map(piece).collect::<String>();
                    let timed: String = (place..place + TIMED).map(piece).collect();
                    (after(&bench.grammar(schema), &bench.tokens(&before)), bench.tokens(&timed))
                });
                bencher.iter_custom(|rounds| mean_step(rounds, matcher, &mut row, timed));
            });
        }
    }
}
