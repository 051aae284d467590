//! Masks, the token budget, jump-forward and batches. The model is random, so only the masks can
//! make its text valid.

use maskloom::Grammar;
use maskloom_model::{Counts, Ending, Model, RunError, Sampling, Sequence};
use serde::Deserialize;

use crate::tiny::{self, PLAIN};

const SCHEMA: &str = r#"{"type": "object", "required": ["name", "tags"], "properties": {
    "name": {"type": "string", "maxLength": 12},
    "tags": {"type": "array", "maxItems": 5, "items": {"enum": ["red", "green"]}}}}"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    name: String,
    tags: Vec<String>,
}

fn grammar(model: &Model, schema: &str) -> Grammar {
    model.compiler().json_schema_with(schema, &maskloom_model::default_options()).unwrap()
}

fn start(model: &Model, prompt: &[u32], seed: u64, limit: usize) -> Result<Sequence, RunError> {
    let sampling = Sampling { temperature: 1.5, seed: Some(seed), ..Sampling::default() };
    Sequence::new(model, prompt, Some(&grammar(model, SCHEMA)), sampling, limit)
}

/// The text, whether the limit shaped it, and its cost.
fn finish(model: &Model, mut sequence: Sequence) -> (String, bool, Counts) {
    while sequence.ending().is_none() {
        model.advance(&mut [&mut sequence]).unwrap();
    }
    assert!(!matches!(sequence.ending(), Some(Ending::Failed(_))), "{:?}", sequence.ending());
    (sequence.take_text(), matches!(sequence.ending(), Some(Ending::Limit)), sequence.counts())
}

#[test]
fn every_limit_gives_a_valid_document_and_says_exactly_whether_it_shaped_it() {
    let model = tiny::model(PLAIN);
    let mut verdicts = [0, 0];
    for seed in 0..8 {
        let (unlimited, ..) = finish(&model, start(&model, &[1], seed, 500).unwrap());
        for limit in (25..120).step_by(5) {
            let (text, shaped, counts) = finish(&model, start(&model, &[1], seed, limit).unwrap());
            let document: Document = serde_json::from_str(&text).expect(&text);
            assert!(document.name.chars().count() <= 12 && document.tags.len() <= 5, "{text}");
            assert!(counts.written <= limit && counts.forced > 0, "{counts:?}");
            assert_eq!(shaped, text != unlimited, "seed {seed}, limit {limit}: {text}");
            verdicts[usize::from(shaped)] += 1;
        }
    }
    assert!(verdicts[0] > 0 && verdicts[1] > 0, "{verdicts:?}");
}

#[test]
fn the_context_bounds_the_budget() {
    let model = tiny::model(PLAIN);
    let (text, _, counts) = finish(&model, start(&model, &[1; 570], 0, usize::MAX).unwrap());
    assert!(serde_json::from_str::<Document>(&text).is_ok() && counts.written <= 30, "{text}");
    assert!(matches!(start(&model, &[1; 595], 0, 100), Err(RunError::Grammar(_))));
    assert!(matches!(start(&model, &[1; 600], 0, 100), Err(RunError::PromptTooLong { .. })));
    assert!(matches!(start(&model, &[1], 0, 0), Err(RunError::Grammar(_))));
}

#[test]
fn a_forced_document_takes_no_model_step_that_it_does_not_need() {
    let model = tiny::model(PLAIN);
    let grammar = grammar(&model, r#"{"const": {"answer": "forty-two"}}"#);
    let start = || Sequence::new(&model, &[1], Some(&grammar), Sampling::default(), 99).unwrap();
    let (jumped, _, jumping) = finish(&model, start());
    let (walked, _, walking) = finish(&model, start().without_jump_forward());
    assert_eq!([jumped, walked], [r#"{"answer": "forty-two"}"#; 2]);
    assert!(jumping.written - jumping.forced <= 1 && walking.forced == 0, "{jumping:?}");
}

#[test]
fn neither_batching_nor_a_reused_prompt_changes_an_answer() {
    let model = tiny::model(PLAIN);
    let prompts: Vec<Vec<u32>> = [3, 40, 250].iter().map(|&len| (0..len).collect()).collect();
    let fresh = |prompt: &Vec<u32>| start(&model, prompt, 7, 80).unwrap();
    let alone: Vec<String> = prompts.iter().map(|prompt| finish(&model, fresh(prompt)).0).collect();

    let mut batch: Vec<Sequence> = prompts.iter().map(fresh).collect();
    while batch.iter().any(|sequence| sequence.ending().is_none()) {
        model.advance(&mut batch.iter_mut().collect::<Vec<_>>()).unwrap();
    }
    assert_eq!(batch.iter_mut().map(Sequence::take_text).collect::<Vec<_>>(), alone);

    let mut reusing = fresh(&prompts[2]);
    reusing.reuse(&batch[..2]);
    let (text, _, counts) = finish(&model, reusing);
    assert_eq!((&text, counts.cached), (&alone[2], 40));
}

#[test]
fn plain_text_stops_at_the_limit() {
    let model = tiny::model(PLAIN);
    let sequence = Sequence::new(&model, &[1], None, Sampling::default(), 3).unwrap();
    let (_, shaped, counts) = finish(&model, sequence);
    assert_eq!((shaped, counts.written), (true, 3));
}
