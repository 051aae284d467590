//! The `jsonschema` crate, set up to read a schema as maskloom's contract does.
//!
//! Invariant: where the validator cannot be trusted, the verdict is [`Verdict::Unknown`] and is
//! counted; it is never guessed.

use std::collections::HashSet;

use jsonschema::{Draft, Validator};
use maskloom_corpus::{Json, is_exact_in_f64, plain_number};
use serde_json::{Value, json};

/// The formats that some drafts lack. maskloom asserts them in every draft.
const LATER_FORMATS: [&str; 11] = [
    "date",
    "time",
    "duration",
    "uuid",
    "regex",
    "iri",
    "iri-reference",
    "uri-reference",
    "uri-template",
    "json-pointer",
    "relative-json-pointer",
];

pub enum Verdict {
    Valid,
    /// With the reason.
    Invalid(String),
    /// Rejected, but the validator had to round a number.
    Unknown,
}

pub struct Oracle {
    validator: Validator,
    has_rounded_numbers: bool,
}

impl Oracle {
    /// None if the validator cannot read the schema.
    pub fn new(schema: &Json) -> Option<Oracle> {
        let mut options = jsonschema::options()
            .should_validate_formats(true)
            .without_content_media_type_support("application/json")
            .without_content_encoding_support("base64");
        for name in LATER_FORMATS {
            let only = jsonschema::options().should_validate_formats(true);
            let only = only.build(&json!({ "format": name })).expect("a standard format");
            options = options.with_format(name, move |text: &str| only.is_valid(&text.into()));
        }
        let value = with_nullable_spelled_out(schema).with_numbers(plain_number).to_value();
        // Without `$schema`, older spellings such as an array of `items` are still read.
        let older: &[_] = match schema.get("$schema") {
            Some(_) => &[],
            None => &[Draft::Draft201909, Draft::Draft4],
        };
        let as_older = |&draft| options.clone().with_draft(draft).build(&value).ok();
        let validator = options.build(&value).ok().or_else(|| older.iter().find_map(as_older))?;
        Some(Oracle { validator, has_rounded_numbers: has_rounded_numbers(schema) })
    }

    pub fn judge(&self, text: &[u8]) -> Verdict {
        let document = match str::from_utf8(text).map(str::parse::<Json>) {
            Ok(Ok(document)) => document,
            Ok(Err(error)) => return Verdict::Invalid(format!("not JSON: {error}")),
            Err(error) => return Verdict::Invalid(error.to_string()),
        };
        if document.nodes().into_iter().any(repeats_a_key) {
            return Verdict::Invalid("a key is repeated".to_owned());
        }
        // In every draft `12.0` is an integer, and the validator thinks so only from draft 6.
        let value: Value = document.with_numbers(plain_number).to_value();
        match self.validator.validate(&value) {
            Ok(()) => Verdict::Valid,
            Err(_) if has_rounded_numbers(&document) => Verdict::Unknown,
            Err(error) => {
                Verdict::Invalid(format!("{} at {}", error.masked(), error.schema_path()))
            }
        }
    }

    /// Whether a verdict of valid on this value holds for the exact numbers too.
    pub fn is_exact_for(&self, value: &Json) -> bool {
        !self.has_rounded_numbers && !has_rounded_numbers(value)
    }
}

fn has_rounded_numbers(value: &Json) -> bool {
    value.nodes().iter().any(|node| matches!(node, Json::Number(text) if !is_exact_in_f64(text)))
}

fn repeats_a_key(node: &Json) -> bool {
    let Json::Object(members) = node else { return false };
    members.iter().map(|(key, _)| key).collect::<HashSet<_>>().len() < members.len()
}

/// OpenAPI's `nullable: true` adds `null` to the `type` beside it.
fn with_nullable_spelled_out(schema: &Json) -> Json {
    let (mut schema, null) = (schema.clone(), Json::String("null".to_owned()));
    schema.edit(&mut |node| {
        let nullable = node.get("nullable") == Some(&Json::Bool(true));
        let Json::Object(members) = node else { return };
        for (_, types) in members.iter_mut().filter(|(key, _)| nullable && key == "type") {
            match types {
                Json::Array(names) if !names.contains(&null) => names.push(null.clone()),
                Json::String(name) if name != "null" => {
                    *types = Json::Array(vec![types.clone(), null.clone()]);
                }
                _ => {}
            }
        }
    });
    schema
}
