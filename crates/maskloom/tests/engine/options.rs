//! Each option changes what it says, and nothing else.

use maskloom::{Draft, KeyOrder, Options, UnlistedKeys, Whitespace};

use crate::support::*;

const OBJECT: &str = r#"{"properties": {"a": {}, "b": {}, "c": {}}, "required": ["a", "c"]}"#;

#[test]
fn white_space() {
    let style = |whitespace| compile_with("{}", &Options { whitespace, ..Options::default() });
    let (compact, spaced) = (r#"{"a":[1,2],"b":" "}"#, r#"{"a": [1, 2], "b": " "}"#);
    let indented = |width| format!("[\n{}1\n]", " ".repeat(width));
    assert_verdicts(
        &style(Whitespace::Flexible),
        &[compact, spaced, " [ 1 , { } ]", "\n\t1", &indented(64)],
        &["[  1]", "[\n\n1]", "[\r\n1]", "[\t1]", "[ \n1]", "1 ", "[]\n", &indented(65)],
    );
    assert_verdicts(&style(Whitespace::Compact), &[compact], &[spaced, " 1", "[ ]"]);
    assert_verdicts(&style(Whitespace::Spaced), &[spaced], &[compact, " 1", "[ 1]", "[1 , 2]"]);
}

#[test]
fn key_order() {
    let in_order = [r#"{"a":1,"b":2,"c":3}"#, r#"{"a":1,"c":3,"x":0,"b":2}"#];
    let shuffled = [r#"{"c":3,"a":1}"#, r#"{"b":2,"a":1,"c":3}"#, r#"{"a":1,"x":0,"c":3}"#];
    let invalid = [r#"{"a":1}"#, r#"{"a":1,"c":3,"a":1}"#, r#"{"a":1,"c":3,"x":0,"x":0}"#];
    assert_verdicts(&compile(OBJECT), &in_order, &[shuffled, invalid].concat());
    let any = compile_with(OBJECT, &Options { key_order: KeyOrder::Any, ..Options::default() });
    assert_verdicts(&any, &[&in_order[..], &shuffled].concat(), &invalid);
}

#[test]
fn unlisted_keys() {
    let options = Options { unlisted_keys: UnlistedKeys::WhereAsked, ..Options::default() };
    for (schema, valid, invalid) in [
        (OBJECT, r#"{"a":{"x":0},"c":3}"#, r#"{"a":1,"c":3,"x":0}"#),
        (r#"{"properties": {"a": {}}, "required": ["x"]}"#, r#"{"x":0}"#, r#"{"x":0,"y":0}"#),
        (r#"{"properties": {"a": {}}, "minProperties": 2}"#, r#"{"a":1,"x":0}"#, r#"{"a":1}"#),
        (
            r#"{"properties": {"a": {}}, "additionalProperties": {"type": "null"}}"#,
            r#"{"x":null}"#,
            r#"{"x":0}"#,
        ),
        (
            r#"{"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}"#,
            r#"{"a":1,"b":2}"#,
            r#"{"x":0}"#,
        ),
    ] {
        assert_verdicts(&compile_with(schema, &options), &[valid], &[invalid]);
    }
}

#[test]
fn formats_may_be_annotations() {
    let (schema, leap, common) = (r#"{"format": "date"}"#, r#""2024-02-29""#, r#""2023-02-29""#);
    assert_verdicts(&compile(schema), &[leap], &[common]);
    let options = Options { assert_formats: false, ..Options::default() };
    assert_verdicts(&compile_with(schema, &options), &[leap, common], &[]);
}

#[test]
fn the_draft_yields_to_the_schemas_own() {
    let options = Options { draft: Some(Draft::Draft4), ..Options::default() };
    assert_verdicts(&compile_with(r#"{"const": 1}"#, &options), &["1", "2"], &[]);
    let dated = r#"{"$schema": "http://json-schema.org/draft-07/schema#", "const": 1}"#;
    assert_verdicts(&compile_with(dated, &options), &["1"], &["2"]);
}

#[test]
fn a_reference_reaches_only_the_documents_that_are_passed_in() {
    let schema = r#"{"items": {"$ref": "urn:example:age"}}"#;
    assert_eq!(refusal(schema).pointer(), "/items/$ref");
    let documents = vec![("urn:example:age".into(), r#"{"minimum": 18}"#.into())];
    let grammar = compile_with(schema, &Options { documents, ..Options::default() });
    assert_verdicts(&grammar, &["[18]"], &["[17]"]);
}
