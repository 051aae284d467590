//! Applying a mask to logits, against copying them.

use std::hint::black_box;

use criterion::Criterion;
use half::{bf16, f16};
use maskloom::apply_mask;

use crate::{Bench, after};

pub fn against_a_copy(criterion: &mut Criterion, bench: &Bench) {
    let fits = "the row covers the logits";
    of_type::<f32>(criterion, bench, "f32", |logits, row| apply_mask(logits, row).expect(fits));
    of_type::<f16>(criterion, bench, "f16", |logits, row| apply_mask(logits, row).expect(fits));
    of_type::<bf16>(criterion, bench, "bf16", |logits, row| apply_mask(logits, row).expect(fits));
}

fn of_type<T: Copy + From<u8>>(
    criterion: &mut Criterion,
    bench: &Bench,
    name: &str,
    apply: impl Fn(&mut [T], &[u32]),
) {
    let source = vec![T::from(1); bench.vocabulary().width()];
    let mut logits = source.clone();
    criterion.bench_function(&format!("apply/{name}/copy"), |bencher| {
        bencher.iter(|| black_box(&mut logits).copy_from_slice(&source));
    });
    // Nearly no token, about a quarter of them scattered, and nearly all.
    let masks = [
        ("sparse", r#"{"type": "object"}"#, "{"),
        ("mixed", r#"{"type": "string", "pattern": "^[a-zA-Z]*$"}"#, "\""),
        ("dense", r#"{"type": "string"}"#, "\""),
    ];
    for (density, schema, text) in masks {
        let mut row = bench.rows(1);
        after(&bench.grammar(schema), &bench.tokens(text)).fill_mask(&mut row).expect("it fits");
        criterion.bench_function(&format!("apply/{name}/{density}"), |bencher| {
            bencher.iter(|| apply(black_box(&mut logits), &row));
        });
    }
}
