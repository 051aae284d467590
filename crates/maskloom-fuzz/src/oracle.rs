//! The `jsonschema` crate, set up to read a schema as maskloom's contract does.
//!
//! Invariant: where the validator cannot be trusted, the verdict is [`Verdict::Unknown`] and is
//! counted; it is never guessed.

use std::collections::HashSet;

use jsonschema::error::ValidationErrorKind::BacktrackLimitExceeded;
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

/// Keywords that draft 4 would ignore, the first of which 2019-09 would too.
const AFTER_DRAFT_4: [&str; 9] = [
    "prefixItems",
    "const",
    "contains",
    "propertyNames",
    "if",
    "dependentRequired",
    "dependentSchemas",
    "unevaluatedItems",
    "unevaluatedProperties",
];

pub enum Verdict {
    Valid,
    /// With the reason.
    Invalid(String),
    /// Rejected, but for a cause that may lie in the validator.
    Unknown(&'static str),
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
        let mut respelled = schema.with_numbers(plain_number);
        respelled.edit(&mut spell_out_nullable);
        respelled.edit(&mut respell_patterns);
        let value = respelled.to_value();
        if let Some(draft) = implied_draft(schema) {
            let lost =
                if draft == Draft::Draft4 { &AFTER_DRAFT_4[..] } else { &AFTER_DRAFT_4[..1] };
            if schema.nodes().iter().any(|node| lost.iter().any(|name| node.get(name).is_some())) {
                return None;
            }
            options = options.with_draft(draft);
        }
        let validator = options.build(&value).ok()?;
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
            Err(_) if has_rounded_numbers(&document) => Verdict::Unknown("numbers past 15 digits"),
            Err(error) if matches!(error.kind(), BacktrackLimitExceeded { .. }) => {
                Verdict::Unknown("a pattern backtracks too far")
            }
            Err(error) => {
                Verdict::Invalid(format!("{} at {}", error.masked(), error.schema_path()))
            }
        }
    }

    /// Whether the engine must allow this value if it is judged valid: no number is rounded by
    /// the validator, or is too long to spell.
    pub fn can_vouch_for(&self, value: &Json) -> bool {
        let is_long = |node: &&Json| matches!(node, Json::Number(n) if plain_number(n).len() > 32);
        !self.has_rounded_numbers
            && !has_rounded_numbers(value)
            && !value.nodes().iter().any(is_long)
    }
}

/// Without `$schema` maskloom reads the older spellings too; the validator must be told the draft.
fn implied_draft(schema: &Json) -> Option<Draft> {
    let nodes = schema.nodes();
    let values_of = |keyword| nodes.iter().filter_map(move |node| node.get(keyword));
    let mut bounds = values_of("exclusiveMinimum").chain(values_of("exclusiveMaximum"));
    if schema.get("$schema").is_some() {
        None
    } else if bounds.any(|bound| matches!(bound, Json::Bool(_))) {
        Some(Draft::Draft4)
    } else {
        let has_tuple = values_of("items").any(|items| matches!(items, Json::Array(_)));
        has_tuple.then_some(Draft::Draft201909)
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
fn spell_out_nullable(node: &mut Json) {
    let nullable = node.get("nullable") == Some(&Json::Bool(true));
    let Json::Object(members) = node else { return };
    for (_, types) in members.iter_mut().filter(|(key, _)| nullable && key == "type") {
        let null = Json::String("null".to_owned());
        match types {
            Json::Array(names) if !names.contains(&null) => names.push(null),
            Json::String(name) if name != "null" => *types = Json::Array(vec![types.clone(), null]),
            _ => {}
        }
    }
}

fn respell_patterns(node: &mut Json) {
    let Json::Object(members) = node else { return };
    for (key, value) in members {
        match (key.as_str(), value) {
            ("pattern", Json::String(pattern)) => *pattern = with_ascii_boundaries(pattern),
            ("patternProperties", Json::Object(classes)) => {
                classes.iter_mut().for_each(|(key, _)| *key = with_ascii_boundaries(key));
            }
            _ => {}
        }
    }
}

/// The validator's `\b` takes every letter for a word character, and ECMA-262's only ASCII ones. It
/// also takes `\<` and `\>` for the ends of a word, which in ECMA-262 are just those characters.
fn with_ascii_boundaries(pattern: &str) -> String {
    let (mut respelled, mut in_class, mut characters) = (String::new(), false, pattern.chars());
    while let Some(character) = characters.next() {
        match (character, (character == '\\').then(|| characters.next()).flatten()) {
            (_, Some('b')) if !in_class => respelled += r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))",
            (_, Some('B')) if !in_class => respelled += r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))",
            (_, Some(angle @ ('<' | '>'))) => respelled.push(angle),
            (_, escaped) => respelled.extend([character].into_iter().chain(escaped)),
        }
        in_class = character == '[' || in_class && character != ']';
    }
    respelled
}
