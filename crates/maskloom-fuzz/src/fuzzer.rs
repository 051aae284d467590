//! The differential fuzzer: a seed fixes a schema, its options and a vocabulary.

use std::fmt;

use fastrand::Rng;
use maskloom::{KeyOrder, Options, Whitespace};
use maskloom_corpus::Json;

use crate::failure::{Failure, printable};
use crate::generate::random_schema;
use crate::mutate::mutated_schema;
use crate::shrink::shrink;
use crate::tally::Tally;
use crate::trial::Trial;
use crate::values::pick;
use crate::vocabulary::Model;

const SYNTHETIC_VOCABULARIES: u64 = 6;

/// Real vocabularies are hundreds of times slower to audit, so they get one trial in this many.
const REAL_EVERY: u8 = 16;

/// The vocabularies and the schemas that trials are drawn from.
pub struct Fuzzer {
    synthetic: Vec<Model>,
    real: Vec<Model>,
    schemas: Vec<Json>,
}

/// A failure, shrunk.
pub struct Finding {
    schema: Json,
    options: Options,
    failure: Failure,
}

impl Fuzzer {
    /// Half of the trials mutate one of `schemas`, if there are any.
    pub fn new(real: Vec<Model>, schemas: Vec<Json>) -> Fuzzer {
        let synthetic = (0..SYNTHETIC_VOCABULARIES).map(Model::synthetic).collect();
        Fuzzer { synthetic, real, schemas }
    }

    /// Runs the trial of one seed.
    pub fn run(&self, seed: u64, tally: &mut Tally) -> Option<Finding> {
        let trial = self.trial(seed);
        let failure = trial.run(tally).err()?;
        Some(Finding::shrunk(trial, failure))
    }

    /// The schema that a seed stands for.
    pub fn schema(&self, seed: u64) -> Json {
        self.trial(seed).schema
    }

    fn trial(&self, seed: u64) -> Trial<'_> {
        let mut rng = Rng::with_seed(seed);
        let schema = match (rng.bool(), rng.choice(&self.schemas), rng.choice(&self.schemas)) {
            (true, Some(schema), Some(other)) => mutated_schema(&mut rng, schema, other),
            _ => random_schema(&mut rng),
        };
        let spacings =
            [Whitespace::Flexible, Whitespace::Flexible, Whitespace::Compact, Whitespace::Spaced];
        let options = Options {
            whitespace: pick(&mut rng, &spacings),
            key_order: pick(&mut rng, &[KeyOrder::Schema, KeyOrder::Any]),
            ..Options::default()
        };
        let real = rng.u8(..REAL_EVERY) == 0 && !self.real.is_empty();
        let models = if real { &self.real } else { &self.synthetic };
        Trial { model: &models[rng.usize(..models.len())], schema, options, seed, suspect: vec![] }
    }
}

impl Finding {
    pub(crate) fn shrunk(trial: Trial<'_>, failure: Failure) -> Finding {
        let (Trial { schema, options, .. }, failure) = shrink(trial, failure);
        Finding { schema, options, failure }
    }

    /// What went wrong.
    pub fn failure(&self) -> &Failure {
        &self.failure
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Options { whitespace, key_order, .. } = &self.options;
        let schema = printable(self.schema.to_string().as_bytes());
        write!(formatter, "{}\n    {schema}  ({whitespace:?}, {key_order:?})", self.failure)
    }
}
