//! Schemas as people save them, and what is said of those that cannot be enforced.

use maskloom::ErrorKind::{Invalid, Syntax, Unsatisfiable, Unsupported};
use maskloom::{NoteKind, Options, Reading, check};

use crate::support::*;

fn lax() -> Options {
    Options { strict: false, ..Options::default() }
}

#[test]
fn a_byte_order_mark_and_carriage_returns_are_read() {
    let saved = |name: &str| format!("\u{feff}{{\r\n\t\"type\": \"{name}\"\r\n}}\r\n");
    assert_verdicts(&compile(&saved("integer")), &["1"], &["null"]);
    let text = saved("whole");
    assert_eq!(refusal(&text).offset(), text.find("\"whole"));
}

#[test]
fn a_wrapper_is_never_taken_for_a_schema() {
    let subset = Options { reading: Reading::Subset, ..Options::default() };
    for (wrapper, pointer) in [
        (
            r#"{"type": "json_schema", "json_schema": {"name": "a", "schema": @}}"#,
            "/json_schema/schema",
        ),
        (r#"{"type": "json_schema", "name": "a", "schema": @}"#, "/schema"),
        (r#"{"name": "a", "strict": true, "schema": @}"#, "/schema"),
        (
            r#"{"model": "m", "response_format": {"json_schema": {"schema": @}}}"#,
            "/response_format/json_schema/schema",
        ),
        (
            r#"{"type": "function", "function": {"name": "a", "parameters": @}}"#,
            "/function/parameters",
        ),
        (r#"{"name": "a", "description": "b", "parameters": @}"#, "/parameters"),
        (r#"{"name": "a", "description": "b", "input_schema": @}"#, "/input_schema"),
        (r#"{"tools": [{"name": "a", "inputSchema": @}]}"#, "/tools/0/inputSchema"),
        (r#"{"type": "json_object"}"#, "/type"),
        ("[@]", ""),
        (r#""{\"type\": \"object\"}""#, ""),
    ] {
        let text = wrapper.replace('@', r#"{"type": "object", "required": ["a"]}"#);
        for options in [&Options::default(), &lax(), &subset] {
            let error = AWKWARD.json_schema_with(&text, options).expect_err(wrapper);
            assert_eq!((error.kind(), error.pointer()), (Invalid, pointer), "{wrapper}");
        }
    }
}

#[test]
fn a_property_may_have_the_name_of_a_wrapper() {
    let grammar = compile(r#"{"properties": {"schema": {"type": "null"}}, "parameters": {}}"#);
    assert_verdicts(&grammar, &[r#"{"schema":null}"#], &[r#"{"schema":1}"#]);
}

#[test]
fn broken_json_is_refused_at_its_byte() {
    for marked in ["@", r#"{"type": "null",@}"#, "{} @{}", "{@'type': 1}", "{@// note\n}"] {
        let error = refusal(&marked.replace('@', ""));
        assert_eq!((error.kind(), error.offset()), (Syntax, marked.find('@')), "{marked}");
    }
}

#[test]
fn an_error_points_at_the_value_at_fault() {
    for (marked, kind, pointer) in [
        (r#"{"properties": {"a/b~": {"type": @"text"}}}"#, Invalid, "/properties/a~1b~0/type"),
        (r#"{"anyOf": [true, {"minLength": @-1}]}"#, Invalid, "/anyOf/1/minLength"),
        (r#"{"items": {"pattern": @"("}}"#, Invalid, "/items/pattern"),
        (r#"{"items": {"pattern": @"(a)\\1"}}"#, Unsupported, "/items/pattern"),
        (r#"{"multipleOf": @0}"#, Invalid, "/multipleOf"),
        (r#"{"properties": {"a": @3}}"#, Invalid, "/properties/a"),
        (r##"{"items": {"$ref": @"#/$defs/missing"}}"##, Invalid, "/items/$ref"),
        (r##"{"$ref": @"#"}"##, Invalid, "/$ref"),
        (r#"{"not": {"uniqueItems": @true}}"#, Unsupported, "/not/uniqueItems"),
        (
            r#"@{"type": "string", "pattern": "^(aa)*$", "minLength": 3, "maxLength": 3}"#,
            Unsatisfiable,
            "",
        ),
        (
            r#"{"type": "object", "required": ["a"], "properties": {"a": @{"enum": [1], "minimum": 2}}}"#,
            Unsatisfiable,
            "/properties/a",
        ),
    ] {
        let schema = marked.replace('@', "");
        let error = refusal(&schema);
        let found = (error.kind(), error.pointer(), error.offset());
        assert_eq!(found, (kind, pointer, marked.find('@')), "{marked}: {error}");
        assert_eq!(check(&schema, &Options::default()), Err(error));
    }
}

#[test]
fn only_what_would_be_refused_is_dropped_and_each_drop_is_reported() {
    let grammar = compile_with(
        r#"{"properties": {
            "a": {"type": "string", "pattern": "(a)\\1", "maxLength": 2},
            "b": {"type": "string", "pattern": "^b$"},
            "c": {"$ref": "elsewhere.json", "type": "integer"},
            "d": {"type": "array", "not": {"uniqueItems": true}}}}"#,
        &lax(),
    );
    let notes: Vec<_> = grammar.notes().iter().map(|note| (note.kind, &*note.pointer)).collect();
    let dropped = ["/properties/a/pattern", "/properties/c/$ref", "/properties/d/not/uniqueItems"];
    assert_eq!(notes, dropped.map(|pointer| (NoteKind::Dropped, pointer)));
    assert_verdicts(
        &grammar,
        &[r#"{"a":"xy","b":"b","c":1,"d":[1,1]}"#],
        &[r#"{"a":"xyz"}"#, r#"{"b":"x"}"#, r#"{"c":"x"}"#, r#"{"d":1}"#],
    );
}

#[test]
fn a_drop_under_a_negation_loses_no_valid_value() {
    for schema in [
        r#"{"not": {"pattern": "(a)\\1"}}"#,
        r#"{"oneOf": [{"pattern": "(a)\\1"}, {"type": "string"}]}"#,
        r#"{"if": {"pattern": "(a)\\1"}, "then": false}"#,
    ] {
        assert!(takes(&compile_with(schema, &lax()), r#""xy""#), "{schema}");
    }
}

#[test]
fn a_schema_without_a_value_is_refused_even_when_not_strict() {
    let error = AWKWARD.json_schema_with(r#"{"type": "null", "const": 1}"#, &lax()).unwrap_err();
    assert_eq!(error.kind(), Unsatisfiable);
}

#[test]
fn check_lists_what_is_not_enforced_as_written() {
    let schema = r##"{"$schema": "http://json-schema.org/draft-07/schema#", "title": "Quiet",
        "properties": {"a": {"format": "colour"}, "b": {"$ref": "#", "minimum": 1},
                       "c": {"maxlength": 1}, "d": {"format": "regex"}}}"##;
    let notes = check(schema, &Options::default()).unwrap();
    assert_eq!(
        notes.iter().map(|note| (note.kind, &*note.pointer)).collect::<Vec<_>>(),
        [
            (NoteKind::Annotation, "/properties/a/format"),
            (NoteKind::Ignored, "/properties/b/minimum"),
            (NoteKind::Annotation, "/properties/c/maxlength"),
            (NoteKind::Narrowed, "/properties/d/format"),
        ]
    );
}

#[test]
fn a_reference_to_a_key_that_is_given_twice_is_refused() {
    for others in [1, 40] {
        let others = list(others, |n| format!(r#""d{n}": true"#));
        let definitions = format!(r#""$defs": {{"a": true, {others}, "a": {{"type": "null"}}}}"#);
        let error = refusal(&format!(r##"{{"$ref": "#/$defs/a", {definitions}}}"##));
        assert!(error.to_string().contains("given twice"), "{error}");
        assert!(takes(&compile(&format!(r##"{{"$ref": "#/$defs/d0", {definitions}}}"##)), "1"));
    }
}
