//! Cases written as data: one JSON object a line, in the files of a folder.

use std::path::Path;

use anyhow::{Context, Result};
use maskloom::{KeyOrder, Options, UnlistedKeys, Whitespace};
use maskloom_corpus::{Entry, Json, files_in, name_of, read_text};
use serde::Deserialize;

use crate::failure::{Failure, Fault, guarded};
use crate::oracle::Verdict;
use crate::tally::Tally;
use crate::trial::Trial;
use crate::vocabulary::Model;

/// A schema and what the engine must do with it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fixture {
    /// The name in reports and in the list of expected failures.
    pub id: String,
    /// What the case shows.
    #[serde(default)]
    pub why: String,
    /// The schema.
    pub schema: Json,
    #[serde(default)]
    options: Vec<Switch>,
    /// Whole texts that are allowed.
    #[serde(default)]
    accept: Vec<String>,
    /// Texts that are not whole documents.
    #[serde(default)]
    reject: Vec<String>,
    /// Prefixes that are allowed up to their last character, which leads nowhere.
    #[serde(default)]
    dead: Vec<String>,
    /// The error, if the schema must not compile.
    refuse: Option<Refusal>,
    /// Why the validator cannot judge this case, if it cannot.
    unvalidated: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Switch {
    AnyOrder,
    Compact,
    Spaced,
    UnlistedWhereAsked,
    NotStrict,
    NoFormats,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Refusal {
    kind: String,
    pointer: Option<String>,
}

/// Reads a folder. A `.jsonl` file holds fixtures; a `.json` file is a schema or a MaskBench file.
pub fn read_folder(folder: &Path) -> Result<Vec<Fixture>> {
    let mut fixtures = Vec::new();
    for path in files_in(folder, &["json", "jsonl"])? {
        if path.extension() == Some("json".as_ref()) {
            fixtures.push(Fixture::bare(name_of(&path), Entry::read(&path)?.schema));
            continue;
        }
        for (line, number) in read_text(&path)?.lines().zip(1..).filter(|(l, _)| !l.is_empty()) {
            let place = || format!("{}, line {number}", path.display());
            fixtures.push(serde_json::from_str(line).with_context(place)?);
        }
    }
    Ok(fixtures)
}

impl Fixture {
    fn bare(id: String, schema: Json) -> Fixture {
        let (accept, reject, dead) = Default::default();
        let (why, options, refuse, unvalidated) = Default::default();
        Fixture { id, why, schema, options, accept, reject, dead, refuse, unvalidated }
    }

    /// Whether the validator reads the schema as the engine does, so that it can be fuzzed.
    pub fn is_fuzzable(&self) -> bool {
        self.unvalidated.is_none()
    }

    /// Checks the labels, and then all that the fuzzer checks.
    pub fn check(&self, model: &Model, tally: &mut Tally) -> Result<(), Failure> {
        self.check_labels(model, tally)?;
        let trial = self.trial(model);
        // That option leaves out valid values on purpose.
        let complete = trial.options.unlisted_keys == UnlistedKeys::Allowed;
        if self.is_fuzzable() && complete { trial.run(tally) } else { Ok(()) }
    }

    /// Checks what the fixture itself lists.
    pub fn check_labels(&self, model: &Model, tally: &mut Tally) -> Result<(), Failure> {
        let trial = self.trial(model);
        guarded(|| self.check_compiling(&trial).and_then(|()| self.check_texts(&trial, tally)))
    }

    fn check_compiling(&self, trial: &Trial) -> Result<(), Failure> {
        let result =
            trial.model.compiler.json_schema_with(&self.schema.to_string(), &trial.options);
        match (result, &self.refuse) {
            (Ok(_), None) => Ok(()),
            (Ok(_), Some(refusal)) => Err(Fault::Compiled.on("", format!("expected {refusal:?}"))),
            (Err(error), Some(Refusal { kind, pointer }))
                if format!("{:?}", error.kind()) == *kind
                    && pointer.as_ref().is_none_or(|pointer| pointer == error.pointer()) =>
            {
                Ok(())
            }
            (Err(error), _) => Err(Fault::Refused.on("", format!("{:?}: {error}", error.kind()))),
        }
    }

    fn check_texts(&self, trial: &Trial, tally: &mut Tally) -> Result<(), Failure> {
        let Some(mut subject) = trial.compile(&[], tally)? else { return Ok(()) };
        subject.oracle.take_if(|_| !self.is_fuzzable());
        for text in self.accept.iter().map(String::as_bytes) {
            if let Some(Verdict::Invalid(reason)) = subject.oracle.as_ref().map(|o| o.judge(text)) {
                return Err(Fault::Mislabelled.on(text, reason));
            }
            if !subject.probe(text)? {
                return Err(Fault::Blocked.on(text, "listed under accept"));
            }
        }
        for text in self.reject.iter().map(String::as_bytes) {
            if subject.probe(text)? {
                return Err(Fault::Leaked.on(text, "listed under reject"));
            }
        }
        for text in &self.dead {
            let allowed = subject.grammar.matcher().check_bytes(text.as_bytes());
            if allowed == text.len() {
                return Err(Fault::DeadEnd.on(text.as_str(), "listed under dead"));
            }
            if allowed < text.floor_char_boundary(text.len() - 1) {
                return Err(
                    Fault::Blocked.on(text.as_str(), format!("stopped after {allowed} bytes"))
                );
            }
            subject.probe(text.as_bytes())?;
        }
        Ok(())
    }

    fn trial<'a>(&self, model: &'a Model) -> Trial<'a> {
        let mut options = Options::default();
        for switch in &self.options {
            match switch {
                Switch::AnyOrder => options.key_order = KeyOrder::Any,
                Switch::Compact => options.whitespace = Whitespace::Compact,
                Switch::Spaced => options.whitespace = Whitespace::Spaced,
                Switch::UnlistedWhereAsked => options.unlisted_keys = UnlistedKeys::WhereAsked,
                Switch::NotStrict => options.strict = false,
                Switch::NoFormats => options.assert_formats = false,
            }
        }
        Trial { model, schema: self.schema.clone(), options, seed: 0, suspect: Vec::new() }
    }
}
