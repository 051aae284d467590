//! Random walks under real schemas: every document must be valid, and none may meet a dead end.

use maskloom::Options;
use maskloom_corpus::Json;

use crate::failure::{Failure, guarded};
use crate::fuzzer::Finding;
use crate::tally::Tally;
use crate::trial::{Subject, Trial};
use crate::vocabulary::Model;

const WALKS: usize = 4;
const LARGEST_BUDGET: usize = 500;

/// How to walk.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Walks {
    /// Four walks of the sampler, with no budget.
    Free,
    /// Four walks that never try to end, under budgets from the smallest accepted up to 500.
    Budgeted,
    /// All of the fuzzer's checks, with whole masks against the slow reference.
    Audited,
}

impl Walks {
    /// Walks one schema on one vocabulary, and shrinks a failure.
    pub fn run(
        self,
        model: &Model,
        schema: &Json,
        seed: u64,
        tally: &mut Tally,
    ) -> Option<Finding> {
        let (schema, options) = (schema.clone(), Options::default());
        let trial = Trial { model, schema, options, seed, suspect: Vec::new() };
        let mut on_subject = |walks: fn(Subject) -> Result<(), Failure>| {
            guarded(|| trial.compile(&[], tally)?.map_or(Ok(()), walks))
        };
        let result = match self {
            Walks::Free => on_subject(free),
            Walks::Budgeted => on_subject(budgeted),
            Walks::Audited => trial.run(tally),
        };
        result.err().map(|failure| Finding::shrunk(trial, failure))
    }
}

fn free(mut subject: Subject) -> Result<(), Failure> {
    (0..WALKS).try_for_each(|_| subject.sample(None).map(drop))
}

fn budgeted(mut subject: Subject) -> Result<(), Failure> {
    let least = subject.walker().tokens_needed()?;
    let most = LARGEST_BUDGET.max(least);
    for budget in [least, least + 3, least + (most - least) / 8, most] {
        let text = subject.walker().finish(budget)?;
        subject.validate(&text)?;
    }
    Ok(())
}
