//! What `maskbench` prints about a run.

use std::cmp::Reverse;

use maskloom::Vocabulary;
use maskloom_replay::{Case, Outcome, Record};

const SLOWEST: usize = 20;
const CONTEXT_TOKENS: usize = 14;

/// A finished run: one record for each case.
pub struct Summary<'a> {
    /// The vocabulary of the cases' tokens.
    pub vocabulary: &'a Vocabulary,
    /// What was run.
    pub cases: &'a [Case],
    /// What came of it, in the same order.
    pub records: &'a [Record],
}

/// The word for an outcome in reports and in the lists of expected failures.
pub fn kind(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Passed => "passed",
        Outcome::Refused { .. } => "refused",
        Outcome::Blocked { .. } => "blocked",
        Outcome::Leaked { .. } => "leaked",
    }
}

impl Summary<'_> {
    /// One line for each case that did not pass, in the form of the lists of expected failures.
    pub fn print_failures(&self) {
        for (case, record) in self.cases.iter().zip(self.records) {
            let reason = match record.outcome {
                Outcome::Passed => continue,
                Outcome::Refused { ref reason } => reason.replace(char::is_control, " "),
                Outcome::Leaked { instance } => format!("instance {instance} is invalid"),
                Outcome::Blocked { instance, taken } => {
                    let place = self.place(&case.instances[instance].tokens, taken);
                    format!("instance {instance} stops at {place}")
                }
            };
            println!("{}\t{}\t{reason}", case.name, kind(&record.outcome));
        }
    }

    /// The slowest steps, each with the text before it, and the slowest first masks.
    pub fn print_slowest(&self) {
        let mut steps = Vec::new();
        for (case, record) in self.passed() {
            let valid = case.instances.iter().filter(|instance| instance.valid);
            let places = valid.flat_map(|i| (0..i.tokens.len()).map(|at| (&i.tokens[..], at)));
            steps.extend(record.steps.iter().zip(places).map(|(&ns, at)| (ns, &case.name, at)));
        }
        steps.sort_by_key(|&(time, ..)| Reverse(time));
        println!("\nslowest steps, µs");
        for (time, name, (tokens, at)) in steps.into_iter().take(SLOWEST) {
            println!("{:10.1}  {name}  {}", microseconds(time), self.place(tokens, at));
        }

        let mut records: Vec<_> = self.records.iter().collect();
        records.sort_by_key(|record| Reverse(record.first_mask));
        println!("\nslowest first masks, µs");
        for record in records.into_iter().take(SLOWEST) {
            let time = microseconds(record.first_mask);
            println!("{time:10.1}  {}  {}", record.name, kind(&record.outcome));
        }
    }

    /// The count of each outcome, and the times over the cases that passed.
    pub fn print_totals(&self) {
        println!();
        for outcome in ["passed", "refused", "blocked", "leaked"] {
            let count = self.records.iter().filter(|r| kind(&r.outcome) == outcome).count();
            let share = 100.0 * count as f64 / self.records.len() as f64;
            println!("{outcome:8}{count:6}{share:7.2}%");
        }
        println!();
        print_headings();
        let records = || self.passed().map(|(_, record)| record);
        print_times("step", records().flat_map(|record| record.steps.clone()).collect());
        print_times("first mask", records().map(|record| record.first_mask).collect());
        let mut operations = std::collections::BTreeMap::<_, Vec<u64>>::new();
        for (operation, times) in records().flat_map(|record| &record.operations) {
            operations.entry(operation).or_default().extend(times);
        }
        for (operation, times) in operations {
            print_times(&format!("{operation:?}"), times);
        }
    }

    fn passed(&self) -> impl Iterator<Item = (&Case, &Record)> {
        self.cases.iter().zip(self.records).filter(|(_, record)| record.outcome == Outcome::Passed)
    }

    /// The text before token `at`, then that token, each quoted.
    fn place(&self, tokens: &[u32], at: usize) -> String {
        let text = |tokens| String::from_utf8_lossy_owned(self.vocabulary.decode(tokens));
        let before = text(&tokens[at.saturating_sub(CONTEXT_TOKENS)..at]);
        let next = tokens.get(at..=at).map_or("the end".into(), |next| format!("{:?}", text(next)));
        format!("{before:?} + {next}")
    }
}

pub(crate) fn print_headings() {
    print!("{:12}", "µs");
    for heading in ["count", "mean", "p50", "p99", "p99.9", "max"] {
        print!("{heading:>11}");
    }
    println!();
}

pub(crate) fn print_times(label: &str, mut times: Vec<u64>) {
    times.sort_unstable();
    let Some(last) = times.len().checked_sub(1) else { return };
    let mean = microseconds(times.iter().sum()) / times.len() as f64;
    print!("{label:12}{:11}{mean:11.2}", times.len());
    for per_mille in [500, 990, 999, 1000] {
        print!("{:11.2}", microseconds(times[last * per_mille / 1000]));
    }
    println!();
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}
