//! The official JSON Schema test suite, for five drafts.
//!
//! Its instances are values, so each is tried with any key order, both as written and in plain
//! digits. A valid one must be allowed in one spelling, and an invalid one in neither.

use std::path::Path;

use anyhow::{Context, Result};
use maskloom::{Draft, ErrorKind, Grammar, KeyOrder, Options, SchemaError};
use maskloom_corpus::{Example, Json, files_in, name_of, plain_number, read_text};
use serde::Deserialize;

use crate::failure::{Failure, Fault, guarded};
use crate::vocabulary::Model;
use crate::walker::Walker;

const DRAFTS: [(&str, Draft); 5] = [
    ("draft4", Draft::Draft4),
    ("draft6", Draft::Draft6),
    ("draft7", Draft::Draft7),
    ("draft2019-09", Draft::Draft2019),
    ("draft2020-12", Draft::Draft2020),
];

/// The address that the suite's schemas know its `remotes` folder by. Nothing is fetched from it.
const REMOTES: &str = "http://localhost:1234";

#[derive(Deserialize)]
struct Group {
    description: String,
    schema: Json,
    tests: Vec<Example>,
}

/// One test of the suite.
pub struct Test {
    /// The draft's folder.
    pub draft: &'static str,
    /// `draft/file/group/test`, the last two as numbers.
    pub name: String,
    /// The suite's words for the group and the test.
    pub description: String,
    /// How it went.
    pub result: Result<(), Failure>,
}

/// Runs the files of `part` of each draft: "" for the required tests, or such as "optional".
pub fn run(suite: &Path, part: &str, model: &Model) -> Result<Vec<Test>> {
    let mut documents = Vec::new();
    read_remotes(&suite.join("remotes"), REMOTES, &mut documents)?;
    let mut options = Options { key_order: KeyOrder::Any, documents, ..Options::default() };
    options.assert_formats = part.ends_with("format");
    let mut tests = Vec::new();
    for (folder, draft) in DRAFTS {
        options.draft = Some(draft);
        for path in files_in(&suite.join("tests").join(folder).join(part), &["json"])? {
            let groups: Vec<Group> = serde_json::from_str(&read_text(&path)?)
                .with_context(|| format!("{} is not a file of the suite", path.display()))?;
            for (group_index, group) in groups.iter().enumerate() {
                let schema = group.schema.to_string();
                let grammar = guarded(|| Ok(model.compiler.json_schema_with(&schema, &options)));
                tests.extend(group.tests.iter().enumerate().map(|(index, example)| Test {
                    draft: folder,
                    name: format!("{folder}/{}/{group_index}/{index}", name_of(&path)),
                    description: format!("{}: {}", group.description, example.description),
                    result: guarded(|| {
                        judge(model, grammar.as_ref().map_err(Failure::clone)?, example)
                    }),
                }));
            }
        }
    }
    Ok(tests)
}

fn judge(
    model: &Model,
    grammar: &Result<Grammar, SchemaError>,
    example: &Example,
) -> Result<(), Failure> {
    let grammar = match grammar {
        Ok(grammar) => grammar,
        // To say that nothing is valid is the right answer to an invalid instance.
        Err(error) if error.kind() == ErrorKind::Unsatisfiable && !example.valid => return Ok(()),
        Err(error) => return Err(Fault::Refused.on("", error)),
    };
    let mut allowed = false;
    for spelling in [example.data.clone(), example.data.with_numbers(plain_number)] {
        let mut walker = Walker::new(model, grammar, 0);
        allowed |=
            walker.feed(spelling.to_string().as_bytes())? == Some(true) && walker.is_complete();
    }
    match (example.valid, allowed) {
        (true, false) => Err(Fault::Blocked.on(example.data.to_string(), "valid")),
        (false, true) => Err(Fault::Leaked.on(example.data.to_string(), "invalid")),
        _ => Ok(()),
    }
}

fn read_remotes(path: &Path, uri: &str, documents: &mut Vec<(String, String)>) -> Result<()> {
    if path.is_file() {
        documents.push((uri.to_owned(), read_text(path)?));
        return Ok(());
    }
    for entry in path.read_dir().with_context(|| format!("cannot list {}", path.display()))? {
        let entry = entry?;
        read_remotes(&entry.path(), &format!("{uri}/{}", entry.file_name().display()), documents)?;
    }
    Ok(())
}
