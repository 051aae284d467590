//! One schema under test: the engine's verdicts against the validator's, in both directions.

use fastrand::Rng;
use maskloom::{ErrorKind, Grammar, KeyOrder, NoteKind, Options, Sampler, Whitespace};
use maskloom_corpus::{Json, Layout, plain_number};

use crate::failure::{Failure, Fault, guarded};
use crate::oracle::{Oracle, Verdict};
use crate::tally::Tally;
use crate::values::{key_orders, mutated_value, random_value};
use crate::vocabulary::Model;
use crate::walker::Walker;

const WALKS: usize = 4;
const RANDOM_VALUES: usize = 24;
const MUTATIONS_OF_EACH_WALK: usize = 5;

/// A prefix whose shortest known ending is longer than this is left unfinished.
const LONGEST_ENDING: usize = 5000;

/// All that is needed to repeat a check.
#[derive(Clone)]
pub struct Trial<'a> {
    pub model: &'a Model,
    pub schema: Json,
    pub options: Options,
    pub seed: u64,
    /// A text to try before the random ones, which keeps a failure in sight while it shrinks.
    pub suspect: Vec<u8>,
}

impl Trial<'_> {
    /// Checks random walks, random values, and values that are one change from a walk.
    pub fn run(&self, tally: &mut Tally) -> Result<(), Failure> {
        guarded(|| {
            let mut rng = Rng::with_seed(self.seed);
            let mut values: Vec<_> = parse(&self.suspect).into_iter().collect();
            values.extend((0..RANDOM_VALUES).map(|_| random_value(&mut rng, 2)));
            let Some(mut subject) = self.compile(&values, tally)? else { return Ok(()) };
            subject.probe(&self.suspect)?;
            for _ in 0..WALKS {
                for document in [subject.wander()?, subject.sample(Some(60))?] {
                    let Some(value) = document.as_deref().and_then(parse) else { continue };
                    let mutated = |_| mutated_value(&mut rng, &value);
                    values.extend((0..MUTATIONS_OF_EACH_WALK).map(mutated));
                }
            }
            values.iter().try_for_each(|value| subject.compare(value))
        })
    }

    /// None if the schema is refused. It may be called unsatisfiable only if no value is valid.
    pub fn compile<'t>(
        &'t self,
        values: &[Json],
        tally: &'t mut Tally,
    ) -> Result<Option<Subject<'t>>, Failure> {
        let oracle = Oracle::new(&self.schema);
        let error =
            match self.model.compiler.json_schema_with(&self.schema.to_string(), &self.options) {
                Ok(grammar) => {
                    tally.add(if oracle.is_some() {
                        "schemas checked"
                    } else {
                        "schemas the validator cannot read"
                    });
                    let rng = Rng::with_seed(self.seed);
                    return Ok(Some(Subject { trial: self, grammar, oracle, rng, tally }));
                }
                Err(error) => error,
            };
        tally.add(format!("schemas refused: {:?}", error.kind()));
        if let Some(oracle) = oracle.filter(|_| error.kind() == ErrorKind::Unsatisfiable) {
            let is_valid = |value: &&Json| {
                let verdict = oracle.judge(value.to_string().as_bytes());
                matches!(verdict, Verdict::Valid) && oracle.can_vouch_for(value)
            };
            if let Some(witness) = values.iter().find(is_valid) {
                return Err(Fault::Refused.on(witness.to_string(), error));
            }
        }
        Ok(None)
    }
}

fn parse(text: &[u8]) -> Option<Json> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// A trial whose schema compiled.
pub struct Subject<'a> {
    trial: &'a Trial<'a>,
    pub grammar: Grammar,
    pub oracle: Option<Oracle>,
    rng: Rng,
    tally: &'a mut Tally,
}

impl<'a> Subject<'a> {
    pub fn walker(&mut self) -> Walker<'a> {
        Walker::new(self.trial.model, &self.grammar, self.rng.u64(..))
    }

    /// A document from the engine's own sampler, replayed through the masks and validated.
    pub fn sample(&mut self, budget: Option<usize>) -> Result<Option<Vec<u8>>, Failure> {
        let mut walker = self.walker();
        if walker.tokens_needed()? > budget.unwrap_or(LONGEST_ENDING) {
            return Ok(None);
        }
        let tokens = Sampler::new(&self.grammar, self.rng.u64(..)).document(budget);
        let tokens = tokens.map_err(|error| Fault::DeadEnd.on("", error))?;
        let text = self.trial.model.vocabulary().decode(&tokens);
        if !(walker.follow(&tokens)? && walker.is_complete()) {
            return Err(Fault::Disagreed.on(text, "a sampled document does not replay"));
        }
        self.validate(&text).map(|()| Some(text))
    }

    /// A random walk with whole masks audited, finished under a budget and validated.
    pub fn wander(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let mut walker = self.walker().audited();
        walker.wander(self.rng.usize(..24))?;
        self.finish(walker)
    }

    /// Whether `text` is a whole document to the engine. Whatever part of it is allowed must
    /// lead to a valid one.
    pub fn probe(&mut self, text: &[u8]) -> Result<bool, Failure> {
        let mut walker = self.walker();
        if self.rng.u8(..8) == 0 || text == self.trial.suspect {
            walker = walker.audited();
        }
        // Text that the vocabulary cannot spell is not the engine's to allow.
        let Some(whole) = walker.feed(text)? else { return Ok(true) };
        let accepted = whole && walker.is_complete();
        match accepted {
            true => self.validate(text)?,
            false => drop(self.finish(walker)?),
        }
        Ok(accepted)
    }

    /// The engine must take `value` in some key order if it is valid, and in none if it is not.
    fn compare(&mut self, value: &Json) -> Result<(), Failure> {
        let options = &self.trial.options;
        let layout = match options.whitespace {
            Whitespace::Compact => Layout::Compact,
            Whitespace::Spaced => Layout::Spaced,
            _ => [Layout::Compact, Layout::Spaced, Layout::Indented][self.rng.usize(..3)],
        };
        let plain = value.with_numbers(plain_number);
        if plain != *value {
            self.probe(value.spell(layout).as_bytes())?;
        }
        let text = plain.spell(layout);
        let accepted = self.probe(text.as_bytes())?;
        let Some(oracle) = self.oracle.as_ref().filter(|oracle| oracle.can_vouch_for(value)) else {
            return Ok(());
        };
        if !matches!(oracle.judge(text.as_bytes()), Verdict::Valid) {
            self.tally.add("invalid values refused");
            return Ok(());
        }
        if accepted {
            self.tally.add("valid values accepted");
            return Ok(());
        }
        let orders = match options.key_order {
            KeyOrder::Any => Some(Vec::new()),
            _ => key_orders(&plain),
        };
        let notes = maskloom::check(&self.trial.schema.to_string(), options).unwrap_or_default();
        let narrowed = notes.iter().any(|note| note.kind == NoteKind::Narrowed);
        let Some(orders) = orders.filter(|_| !narrowed) else { return Ok(()) };
        for order in orders {
            if self.probe(order.spell(layout).as_bytes())? {
                return Ok(());
            }
        }
        Err(Fault::Blocked.on(text, "the value is valid"))
    }

    fn finish(&mut self, mut walker: Walker<'_>) -> Result<Option<Vec<u8>>, Failure> {
        let needed = walker.tokens_needed()?;
        if needed > LONGEST_ENDING {
            self.tally.add("prefixes too long to finish");
            return Ok(None);
        }
        let text = walker.finish(needed + self.rng.usize(..4))?;
        self.validate(&text).map(|()| Some(text))
    }

    /// Checks a document that the engine called complete.
    pub fn validate(&mut self, text: &[u8]) -> Result<(), Failure> {
        let unread = Verdict::Unknown("no validator");
        match self.oracle.as_ref().map_or(unread, |oracle| oracle.judge(text)) {
            Verdict::Invalid(reason) => return Err(Fault::Leaked.on(text, reason)),
            Verdict::Valid => self.tally.add("documents valid"),
            Verdict::Unknown(cause) => self.tally.add(format!("documents not judged: {cause}")),
        }
        Ok(())
    }
}
