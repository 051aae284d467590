//! `maskloom-fuzz`: the fuzzer and the conformance runners, from the command line.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, Parser};
use maskloom_corpus::{Entry, ExpectedFailures, files_in, name_of};
use maskloom_fuzz::fuzzer::Fuzzer;
use maskloom_fuzz::walks::Walks;
use maskloom_fuzz::{Fault, Model, Tally, fixtures, suite};

/// Checks maskloom against the jsonschema crate, its own slow reference and the official suite.
#[derive(Parser)]
enum Command {
    /// Check random schemas, and mutations of your own, and shrink what fails
    Fuzz(Fuzz),
    /// Walk the masks of every schema in a folder, and validate the documents
    Walk(Walk),
    /// Run the official JSON Schema test suite
    Suite(Suite),
}

#[derive(Args)]
struct Fuzz {
    /// A folder of schemas (.json) or fixtures (.jsonl) to mutate
    folder: Option<PathBuf>,
    /// A tokenizer.json to use beside the synthetic vocabularies [default: the built-in one]
    #[arg(long)]
    tokenizer: Vec<PathBuf>,
    /// The first seed
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Stop after this many seeds
    #[arg(long)]
    trials: Option<usize>,
    /// Stop after this many seconds [default: 60, unless --trials is given]
    #[arg(long)]
    seconds: Option<u64>,
    /// Print each schema before its trial, to find one that hangs
    #[arg(long)]
    verbose: bool,
}

#[derive(Args)]
struct Walk {
    /// A folder of schemas or MaskBench files
    folder: PathBuf,
    /// A tokenizer.json; may be repeated [default: the built-in vocabulary]
    #[arg(long)]
    tokenizer: Vec<PathBuf>,
    /// Use a small synthetic vocabulary, on which budgeted and audited walks are far quicker
    #[arg(long, conflicts_with = "tokenizer")]
    synthetic: bool,
    /// How to walk
    #[arg(long, value_enum, default_value = "free")]
    walks: Walks,
    /// Take only the files whose names contain this
    #[arg(long, default_value = "")]
    filter: String,
    /// Take only every Nth file
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// The seed of every schema's walks
    #[arg(long, default_value = "0")]
    seed: u64,
}

#[derive(Args)]
struct Suite {
    /// The folder that holds the suite's tests and remotes
    folder: PathBuf,
    /// A part to run in place of the required tests: optional or optional/format
    #[arg(long, default_value = "")]
    part: String,
    /// Fail unless the failures are exactly those of this list
    #[arg(long, value_name = "FILE")]
    expected: Option<PathBuf>,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Fuzz(command) => command.run(),
        Command::Walk(command) => command.run(),
        Command::Suite(command) => command.run(),
    }
}

fn real_models(tokenizers: &[PathBuf]) -> Result<Vec<Model>> {
    match tokenizers {
        [] => Ok(vec![Model::builtin()]),
        paths => paths.iter().map(PathBuf::as_path).map(Model::from_file).collect(),
    }
}

impl Fuzz {
    fn run(self) -> Result<()> {
        let fixtures = self.folder.as_deref().map_or(Ok(Vec::new()), fixtures::read_folder)?;
        let schemas = fixtures.into_iter().filter(|f| f.is_fuzzable()).map(|f| f.schema);
        let fuzzer = Fuzzer::new(real_models(&self.tokenizer)?, schemas.collect());
        let seconds = self.seconds.or(self.trials.is_none().then_some(60));
        let (start, limit) = (Instant::now(), seconds.map_or(Duration::MAX, Duration::from_secs));
        let seeds = (self.seed..=u64::MAX).take(self.trials.unwrap_or(usize::MAX));

        let (mut tally, mut seen) = (Tally::default(), HashSet::new());
        for seed in seeds.take_while(|_| start.elapsed() < limit) {
            if self.verbose {
                eprintln!("seed {seed}: {}", fuzzer.schema(seed));
            }
            let Some(finding) = fuzzer.run(seed, &mut tally) else { continue };
            if seen.insert(finding.to_string()) {
                println!("seed {seed}\t{finding}");
            }
        }
        print!("{tally}");
        ensure!(seen.is_empty(), "{} failures; repeat one with --seed N --trials 1", seen.len());
        Ok(())
    }
}

impl Walk {
    fn run(self) -> Result<()> {
        let models = match self.synthetic {
            true => vec![Model::synthetic(self.seed)],
            false => real_models(&self.tokenizer)?,
        };
        let files = files_in(&self.folder, &["json"])?;
        let named = files.iter().filter(|path| name_of(path).contains(&self.filter));
        let (mut tally, mut failures) = (Tally::default(), 0);
        for path in named.step_by(self.every.get()) {
            let schema = Entry::read(path)?.schema;
            let walk = |model| self.walks.run(model, &schema, self.seed, &mut tally);
            if let Some(finding) = models.iter().find_map(walk) {
                println!("{}\t{finding}", name_of(path).escape_debug());
                failures += 1;
            }
        }
        print!("{tally}");
        ensure!(failures == 0, "{failures} schemas failed");
        Ok(())
    }
}

impl Suite {
    fn run(self) -> Result<()> {
        let tests = suite::run(&self.folder, &self.part, &Model::synthetic(0))?;
        let (mut failures, mut drafts) = (Vec::new(), BTreeMap::<_, (usize, usize)>::new());
        for test in &tests {
            let (passed, total) = drafts.entry(test.draft).or_default();
            *total += 1;
            match &test.result {
                Ok(()) => *passed += 1,
                Err(failure) => {
                    println!("{}\t{failure} ({})", test.name, test.description.escape_debug());
                    failures.push((test.name.as_str(), failure.fault));
                }
            }
        }
        drafts.insert("in all", (tests.len() - failures.len(), tests.len()));
        for (draft, (passed, total)) in drafts {
            let share = 100.0 * passed as f64 / total as f64;
            println!("{draft:14}{passed:5} of {total:4}{share:7.2}%");
        }
        let leaks = failures.iter().filter(|(_, fault)| *fault == Fault::Leaked).count();
        ensure!(leaks == 0, "{leaks} invalid instances were accepted");
        let check = |list: &Path| {
            let failures = failures.iter().map(|&(name, fault)| (name, fault.name()));
            ExpectedFailures::read(list)?.check(failures)
        };
        self.expected.as_deref().map_or(Ok(()), check)
    }
}
