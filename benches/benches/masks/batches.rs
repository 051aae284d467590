//! One call that fills a batch, against a plain loop over the same matchers.

use criterion::Criterion;

use crate::{Bench, after};

pub fn against_a_loop(criterion: &mut Criterion, bench: &Bench) {
    let words = bench.vocabulary().mask_words();
    for size in [4, 64, 1024] {
        // Each matcher has its own grammar and stands at its own place.
        let matchers = (0..size).map(|n| {
            let (grammar, tokens) = bench.typical(n);
            after(&grammar, &tokens[..n * 7 % tokens.len()])
        });
        let mut matchers: Vec<_> = matchers.collect();
        let mut rows = bench.rows(size);
        criterion.bench_function(&format!("batch/loop/{size}"), |bencher| {
            bencher.iter(|| {
                for (matcher, row) in matchers.iter_mut().zip(rows.chunks_mut(words)) {
                    matcher.fill_mask(row).expect("the row fits");
                }
            });
        });
        criterion.bench_function(&format!("batch/call/{size}"), |bencher| {
            bencher
                .iter(|| maskloom::fill_masks(&mut matchers, &mut rows, words).expect("rows fit"));
        });
    }
}
