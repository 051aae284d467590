//! What a server uses beyond plain steps: budgets, speculation, and formats around the JSON.

use std::hint::black_box;

use criterion::{BatchSize, Criterion};
use maskloom::MatchError;
use maskloom_benches::engine::Maskloom;
use maskloom_replay::is_set;

use crate::{Bench, after, mean_step};

const DRAFT: usize = 4;

/// The mean step with no budget, with one that never binds, and with one that binds throughout.
pub fn budget(criterion: &mut Criterion, bench: &Bench) {
    let (grammar, tokens) = bench.typical(0);
    let mut row = bench.rows(1);
    let budgeted = |budget| {
        let mut matcher = grammar.matcher();
        matcher.set_budget(budget).map(|()| matcher)
    };
    let Err(MatchError::BudgetTooSmall { needed, .. }) = budgeted(0) else {
        panic!("no document fits in no tokens");
    };
    let tight = budgeted(needed + 8).expect("more than is needed");

    // A model that wants the typical document, and takes the first allowed token when it cannot.
    let (mut model, mut wanted) = (tight.clone(), tokens.iter().copied().peekable());
    while !model.is_complete() {
        model.fill_mask(&mut row).expect("the row fits");
        let first = || (0..).find(|&token| is_set(&row, token));
        let token = wanted.next_if(|&token| is_set(&row, token)).or_else(first);
        model.accept(token.expect("no mask is empty")).expect("the token is allowed");
    }

    let runs = [
        ("none", grammar.matcher(), &tokens[..]),
        ("unbound", budgeted(100_000).expect("plenty"), &tokens),
        ("binding", tight, model.tokens()),
    ];
    for (name, mut matcher, tokens) in runs {
        criterion.bench_function(&format!("budget/{name}"), |bencher| {
            bencher.iter_custom(|rounds| mean_step(rounds, &mut matcher, &mut row, tokens));
        });
    }
}

/// Each call at the start of a key, a quarter of the way into a document.
pub fn speculation(criterion: &mut Criterion, bench: &Bench) {
    let (grammar, _) = bench.typical(0);
    let mut matcher = after(&grammar, &bench.tokens(r#"{"place_0": "The Old Mill", ""#));
    let draft = &bench.tokens(r#"guests": 4, "date""#)[..DRAFT];
    let mut rows = bench.rows(DRAFT + 1);
    let mut run = |name: &str, call: &mut dyn FnMut()| {
        criterion.bench_function(&format!("speculation/{name}"), |b| b.iter(&mut *call));
    };
    run("fork", &mut || drop(black_box(matcher.clone())));
    run("jump-forward", &mut || drop(black_box(matcher.forced_tokens())));
    run("check-draft", &mut || assert_eq!(matcher.check_draft(draft), DRAFT));
    run("draft-masks", &mut || {
        assert_eq!(matcher.fill_draft_masks(draft, &mut rows).expect("the rows fit"), DRAFT);
    });
    run("accept-and-roll-back", &mut || {
        draft.iter().for_each(|&token| matcher.accept(token).expect("the draft is allowed"));
        matcher.rollback(DRAFT).expect("the draft was taken");
    });
}

/// The first mask and the mean step of reasoning, tool calls, a pattern and a choice.
pub fn formats(criterion: &mut Criterion, bench: &Bench) {
    let engine = Maskloom::new(bench.compiler.clone());
    let mut row = bench.rows(1);
    for case in maskloom_benches::features::cases(bench.vocabulary()).expect("text tokenizes") {
        let Some(feature) = case.name.strip_suffix("/0") else { continue };
        let start = || engine.grammar(&case.constraint).expect("it compiles").matcher();
        criterion.bench_function(&format!("format/{feature}/first-mask"), |bencher| {
            let first_mask = |()| {
                let mut matcher = start();
                matcher.fill_mask(&mut row).expect("the row fits");
                matcher
            };
            // Dropping the grammar is no part of it.
            bencher.iter_batched(|| (), first_mask, BatchSize::PerIteration);
        });
        let (mut matcher, tokens) = (start(), &case.instances[0].tokens);
        criterion.bench_function(&format!("format/{feature}/step"), |bencher| {
            bencher.iter_custom(|rounds| mean_step(rounds, &mut matcher, &mut row, tokens));
        });
    }
}
