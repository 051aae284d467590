//! `maskbench`: replays a MaskBench folder on maskloom, for coverage and for speed.

use std::fs::File;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use clap::Parser;
use maskloom::{Compiler, KeyOrder, Options, Vocabulary};
use maskloom_benches::budget::{Budget, Run};
use maskloom_benches::corpus::{self, Text};
use maskloom_benches::engine::Maskloom;
use maskloom_benches::features;
use maskloom_benches::summary::{Summary, kind};
use maskloom_corpus::{ExpectedFailures, end_token, files_in, name_of};
use maskloom_replay::{Case, Outcome, Record, Replay, Settings, Workload, write_line};
use serde_json::json;

/// Replays a MaskBench folder, and prints each failure, the slowest work and the totals.
#[derive(Parser)]
struct Arguments {
    /// The folder of MaskBench files
    #[arg(required_unless_present = "features")]
    corpus: Option<PathBuf>,
    /// Replay reasoning, tool calls, patterns and choices in place of a folder
    #[arg(long, conflicts_with = "corpus")]
    features: bool,
    /// With --features, replay a long thought and a long list
    #[arg(long, requires = "features")]
    long: bool,
    /// The tokenizer.json; MaskBench's method uses Llama 3's
    #[arg(long)]
    tokenizer: PathBuf,
    /// The text to replay
    #[arg(long, value_enum, default_value = "spaced")]
    text: Text,
    /// Allow keys in any order
    #[arg(long)]
    any_order: bool,
    /// Take only the files whose names contain this
    #[arg(long, default_value = "")]
    filter: String,
    /// Take only every Nth file
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Time only every Nth step, and flush the processor's caches before it
    #[arg(long, value_name = "N")]
    flush_every: Option<NonZeroUsize>,
    /// Also time forks, jump-forward, drafts and rollbacks
    #[arg(long)]
    speculation: bool,
    /// Only compare steps under these token budgets with steps under none: 256, +20 for that many
    /// more than an instance has, or 2x for twice as many
    #[arg(long, value_name = "LIST", value_delimiter = ',', conflicts_with_all = [
        "flush_every", "speculation", "warm", "expected", "save_workload", "save_results",
    ])]
    budget: Vec<Budget>,
    /// Warm each grammar, off the clock, after its first mask
    #[arg(long)]
    warm: bool,
    /// Run N times, each on a fresh compiler, and keep each step's least time: for a busy machine
    #[arg(long, value_name = "N", default_value = "1")]
    best_of: NonZeroUsize,
    /// Fail unless the failures are exactly those of this list
    #[arg(long, value_name = "FILE")]
    expected: Option<PathBuf>,
    /// Print only the totals
    #[arg(long)]
    quiet: bool,
    /// Write the workload here, for the peers
    #[arg(long, value_name = "FILE")]
    save_workload: Option<PathBuf>,
    /// Write the results here as JSON Lines, in the form that the peers use
    #[arg(long, value_name = "FILE")]
    save_results: Option<PathBuf>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let end = end_token(&arguments.tokenizer)?;
    let start = Instant::now();
    let vocabulary = Vocabulary::from_file(&arguments.tokenizer, &[end])?;
    let compiler = Compiler::new(vocabulary.clone());
    let (load, index_bytes) = (start.elapsed(), compiler.index_bytes());

    if arguments.speculation {
        // Jump-forward needs the tokenizer, which would otherwise load inside its first call.
        vocabulary.prepare_encoder();
    }
    let cases = arguments.cases(&vocabulary)?;
    if !arguments.budget.is_empty() {
        arguments.compare_budgets(&vocabulary, &cases);
        return Ok(());
    }
    let mut records = arguments.replay(compiler, &cases)?;
    for _ in 1..arguments.best_of.get() {
        let again = arguments.replay(Compiler::new(vocabulary.clone()), &cases)?;
        records.iter_mut().zip(again).for_each(|(best, other)| keep_least(best, other));
    }

    let summary = Summary { vocabulary: &vocabulary, cases: &cases, records: &records };
    if !arguments.quiet {
        summary.print_failures();
        if arguments.flush_every.is_none() {
            summary.print_slowest();
        }
    }
    summary.print_totals();
    println!("\nvocabulary: loaded in {load:.0?}, index of {:.1} MB", index_bytes as f64 / 1e6);

    if let Some(path) = &arguments.save_results {
        let mut file = File::create(path)?;
        write_line(&mut file, &json!({ "load": load.as_nanos() as u64, "index": index_bytes }))?;
        records.iter().try_for_each(|record| write_line(&mut file, record))?;
    }
    if let Some(path) = &arguments.save_workload {
        let ids = 0..vocabulary.width() as u32;
        let workload = Workload {
            tokenizer: arguments.tokenizer.canonicalize()?,
            end_token: end,
            tokens: ids.map(|id| vocabulary.text(id).unwrap_or_default().to_vec()).collect(),
            settings: arguments.settings(),
            cases,
        };
        write_line(&mut File::create(path)?, &workload)?;
    }
    arguments.expected.as_ref().map_or(Ok(()), |list| arguments.check(list, &records))
}

impl Arguments {
    fn settings(&self) -> Settings {
        Settings { flush_every: self.flush_every.map(usize::from), speculation: self.speculation }
    }

    fn cases(&self, vocabulary: &Vocabulary) -> Result<Vec<Case>> {
        let Some(folder) = &self.corpus else {
            return if self.long { features::long_cases } else { features::cases }(vocabulary);
        };
        let files = files_in(folder, &["json"])?.into_iter();
        let named = files.filter(|path| name_of(path).contains(&self.filter));
        let files: Vec<_> = named.step_by(self.every.get()).collect();
        ensure!(!files.is_empty(), "no file's name contains {:?}", self.filter);
        corpus::cases(&files, &self.tokenizer, vocabulary, self.text)
    }

    fn engine(&self, compiler: Compiler) -> Maskloom {
        let key_order = if self.any_order { KeyOrder::Any } else { KeyOrder::Schema };
        Maskloom { compiler, options: Options { key_order, ..Options::default() }, warm: self.warm }
    }

    fn compare_budgets(&self, vocabulary: &Vocabulary, cases: &[Case]) {
        for &budget in &self.budget {
            let run = || Run::new(&self.engine(Compiler::new(vocabulary.clone())), cases, budget);
            let mut best = run();
            (1..self.best_of.get()).for_each(|_| best.keep_least(run()));
            println!("\nbudget: {budget:?}");
            best.print();
        }
    }

    fn replay(&self, compiler: Compiler, cases: &[Case]) -> Result<Vec<Record>> {
        let mut replay = Replay::new(compiler.vocabulary().width(), self.settings());
        let engine = self.engine(compiler);
        let mut run = |case| catch_unwind(AssertUnwindSafe(|| replay.run(&engine, case)));
        cases.iter().map(|case| run(case).map_err(|_| anyhow!("{} panicked", case.name))).collect()
    }

    fn check(&self, list: &Path, records: &[Record]) -> Result<()> {
        let mut expected = ExpectedFailures::read(list)?;
        if self.every.get() > 1 || !self.filter.is_empty() {
            expected.retain(|name| records.iter().any(|record| record.name == name));
        }
        let failed = records.iter().filter(|record| record.outcome != Outcome::Passed);
        expected.check(failed.map(|record| (record.name.as_str(), kind(&record.outcome))))
    }
}

fn keep_least(best: &mut Record, other: Record) {
    let keep = |times: &mut Vec<u64>, others: Vec<u64>| {
        times.iter_mut().zip(others).for_each(|(time, other)| *time = other.min(*time));
    };
    best.first_mask = best.first_mask.min(other.first_mask);
    keep(&mut best.steps, other.steps);
    best.operations.values_mut().zip(other.operations.into_values()).for_each(|(a, b)| keep(a, b));
}
