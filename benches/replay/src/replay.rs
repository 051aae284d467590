//! Runs one case on one engine, by MaskBench's method.
//!
//! A *first mask* runs from the constraint's text to a filled row. A *step* is one fill and one
//! accept, and is timed on valid instances only. Nothing is warmed beforehand.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::Instant;

use serde::Serialize;

use crate::{Case, Engine, Matcher, Settings, is_set};

/// The tokens in a draft, and in a rollback.
const DRAFT: usize = 4;

/// Twice a large last-level cache.
const FLUSH_BYTES: usize = 64 << 20;
const CACHE_LINE: usize = 64;

/// The verdict on a case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    /// Every instance was judged as labelled.
    Passed,
    /// The constraint did not compile.
    Refused {
        /// The engine's error.
        reason: String,
    },
    /// A valid instance was stopped.
    Blocked {
        /// Its place in the case.
        instance: usize,
        /// How many of its tokens were taken.
        taken: usize,
    },
    /// An invalid instance got through. This outranks a blocked one.
    Leaked {
        /// Its place in the case.
        instance: usize,
    },
}

/// Something timed at each position of a valid instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Copying the matcher and dropping the copy.
    Fork,
    /// Asking for the forced tokens.
    JumpForward,
    /// Filling the five masks of a draft of four tokens.
    Draft,
    /// Taking back four tokens.
    Rollback,
}

/// What one case gave. Times are in nanoseconds.
#[derive(Clone, Debug, Serialize)]
pub struct Record {
    /// The name of the case.
    pub name: String,
    /// The verdict.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The time of the first mask, or of the refusal.
    pub first_mask: u64,
    /// The timed steps of all valid instances, in order.
    pub steps: Vec<u64>,
    /// The times of the other operations that the engine has.
    pub operations: BTreeMap<Operation, Vec<u64>>,
    /// How many tokens of the valid instances jump-forward supplies without the model.
    pub jumped: usize,
}

/// The buffers of a run.
pub struct Replay {
    settings: Settings,
    row: Vec<u32>,
    draft_rows: Vec<u32>,
    ballast: Vec<u8>,
    steps_taken: usize,
}

impl Replay {
    /// Prepares for a vocabulary of `width` tokens.
    pub fn new(width: usize, settings: Settings) -> Replay {
        // Nonzero, so that the pages are real before anything is timed.
        let row = vec![1; width.div_ceil(32)];
        let ballast = vec![1; if settings.flush_every.is_some() { FLUSH_BYTES } else { 0 }];
        Replay { settings, draft_rows: row.repeat(DRAFT + 1), row, ballast, steps_taken: 0 }
    }

    /// Compiles the case once and replays each of its instances.
    pub fn run(&mut self, engine: &impl Engine, case: &Case) -> Record {
        let start = Instant::now();
        let grammar = engine.compile(&case.constraint);
        let first = grammar.as_ref().map(|grammar| {
            let mut matcher = engine.start(grammar);
            matcher.fill(&mut self.row);
            matcher
        });
        let mut record = Record {
            first_mask: nanoseconds_since(start),
            name: case.name.clone(),
            outcome: Outcome::Passed,
            steps: Vec::new(),
            operations: BTreeMap::new(),
            jumped: 0,
        };
        drop(first);
        let grammar = match grammar {
            Ok(grammar) => grammar,
            Err(error) => {
                return Record {
                    outcome: Outcome::Refused { reason: error.to_string() },
                    ..record
                };
            }
        };
        engine.while_reading_prompt(&grammar);

        for (index, instance) in case.instances.iter().enumerate() {
            let mut matcher = engine.start(&grammar);
            let times = instance.valid.then_some(&mut record.steps);
            let taken = self.follow(&mut matcher, &instance.tokens, times);
            let allowed = taken == instance.tokens.len() && matcher.is_complete();
            if allowed && !instance.valid {
                record.outcome = Outcome::Leaked { instance: index };
            } else if !allowed && instance.valid && record.outcome == Outcome::Passed {
                record.outcome = Outcome::Blocked { instance: index, taken };
            }
        }
        if self.settings.speculation && record.outcome == Outcome::Passed {
            for instance in case.instances.iter().filter(|instance| instance.valid) {
                self.speculate(engine.start(&grammar), &instance.tokens, &mut record);
            }
        }
        record
    }

    /// Steps through `tokens`, and returns how many were allowed.
    fn follow(
        &mut self,
        matcher: &mut impl Matcher,
        tokens: &[u32],
        mut times: Option<&mut Vec<u64>>,
    ) -> usize {
        let mut step = |token| {
            let timed = times.as_deref_mut().filter(|_| self.prepare_timed_step());
            let (allowed, time) = clock(|| {
                matcher.fill(&mut self.row);
                is_set(&self.row, token) && matcher.accept(token)
            });
            if let Some(times) = timed {
                times.push(time);
            }
            allowed
        };
        tokens.iter().take_while(|&&token| step(token)).count()
    }

    /// Whether this step is timed; the caches are flushed for it if the settings say so.
    fn prepare_timed_step(&mut self) -> bool {
        let Some(every) = self.settings.flush_every else { return true };
        self.steps_taken += 1;
        let due = self.steps_taken.is_multiple_of(every);
        if due {
            black_box(self.ballast.iter().step_by(CACHE_LINE).fold(0, |all, byte| all ^ byte));
            // The clock is not what is being measured.
            black_box(Instant::now());
        }
        due
    }

    /// Times the other operations at each position of an instance that is known to be allowed.
    fn speculate(&mut self, mut matcher: impl Matcher, tokens: &[u32], record: &mut Record) {
        let mut note = |operation, (worked, time): (bool, u64)| {
            if worked {
                record.operations.entry(operation).or_default().push(time);
            }
            worked
        };
        let can_roll_back = matcher.fork().rollback(0);
        let mut forced_until = 0;
        for (position, &token) in tokens.iter().enumerate() {
            note(Operation::Fork, (true, clock(|| drop(black_box(matcher.fork()))).1));
            let (forced, time) = clock(|| matcher.forced_tokens());
            note(Operation::JumpForward, (forced.is_some(), time));
            if position >= forced_until {
                forced_until = position + forced.unwrap_or(0);
            }
            record.jumped += usize::from(position < forced_until);

            if let Some(draft) = tokens.get(position..position + DRAFT).filter(|_| can_roll_back) {
                let rows = &mut self.draft_rows;
                let restored = note(Operation::Draft, clock(|| matcher.fill_draft(draft, rows)))
                    && draft.iter().all(|&token| matcher.accept(token))
                    && note(Operation::Rollback, clock(|| matcher.rollback(DRAFT)));
                if !restored {
                    return;
                }
            }
            if !matcher.accept(token) {
                return;
            }
        }
    }
}

fn clock<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let start = Instant::now();
    (work(), nanoseconds_since(start))
}

fn nanoseconds_since(start: Instant) -> u64 {
    start.elapsed().as_nanos() as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Constraint, Error, Instance};

    /// Allows exactly the tokens 0, 1, 2.
    #[derive(Clone)]
    struct Counting(u32);

    impl Engine for Counting {
        type Grammar = ();

        fn compile(&self, _: &Constraint) -> Result<(), Error> {
            Ok(())
        }

        fn start<'a>(&'a self, _: &'a ()) -> impl Matcher + 'a {
            Counting(0)
        }
    }

    impl Matcher for Counting {
        fn fill(&mut self, row: &mut [u32]) {
            row[0] = 1 << self.0;
        }

        fn accept(&mut self, _: u32) -> bool {
            self.0 += 1;
            true
        }

        fn is_complete(&mut self) -> bool {
            self.0 == 3
        }

        fn fork(&self) -> Self {
            self.clone()
        }
    }

    fn run(instances: &[(bool, &[u32])]) -> Record {
        let instances = instances.iter().map(|&(valid, t)| Instance { valid, tokens: t.to_vec() });
        let constraint = Constraint::Choice(Vec::new());
        let case = Case { name: String::new(), constraint, instances: instances.collect() };
        Replay::new(32, Settings::default()).run(&Counting(0), &case)
    }

    #[test]
    fn only_valid_instances_are_timed() {
        let record = run(&[(true, &[0, 1, 2]), (false, &[0, 1]), (false, &[0, 2, 1])]);
        assert_eq!((record.outcome, record.steps.len()), (Outcome::Passed, 3));
    }

    #[test]
    fn a_leak_outranks_a_block() {
        let (blocked, leaked) = ((true, &[0, 2][..]), (false, &[0, 1, 2][..]));
        assert_eq!(run(&[blocked]).outcome, Outcome::Blocked { instance: 0, taken: 1 });
        assert_eq!(run(&[leaked, blocked]).outcome, Outcome::Leaked { instance: 0 });
        assert_eq!(run(&[blocked, leaked]).outcome, Outcome::Leaked { instance: 1 });
    }
}
