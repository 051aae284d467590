//! The fill and accept of a warm step allocate nothing, and a fork little.

use maskloom::Grammar;

use crate::cases;
use crate::support::*;

/// The texts before the steps that allocate, once another matcher has walked `document`.
fn allocating_steps(grammar: &Grammar, document: &str) -> Vec<String> {
    let vocabulary = grammar.vocabulary();
    let tokens = vocabulary.encode(document).unwrap();
    let mut row = vec![0; vocabulary.mask_words()];
    let mut walk = || {
        let (mut matcher, mut found) = (grammar.matcher(), Vec::new());
        for (index, &token) in tokens.iter().enumerate() {
            let step = || matcher.fill_mask(&mut row).and(matcher.accept(token)).unwrap();
            if allocation_counter::measure(step).count_total > 0 {
                found.push(text_of(vocabulary, &tokens[..index]));
            }
        }
        found
    };
    walk();
    walk()
}

#[track_caller]
fn assert_none(schema: &str, document: &str) {
    assert_eq!(allocating_steps(&BUILTIN.json_schema(schema).unwrap(), document), [""; 0]);
}

#[test]
fn in_the_grammars_of_the_walks() {
    for case in cases::all() {
        assert_eq!(
            allocating_steps(&case.compile(&BUILTIN), case.example),
            [""; 0],
            "{}",
            case.name
        );
    }
}

#[test]
fn in_enums() {
    assert_none(
        r#"{"items": {"enum": ["red", "reddish", "é", 1, 12.5, null, {"a": [true]}]}}"#,
        r#"["reddish", "é", 12.5, 1, null, {"a": [true]}, "red"]"#,
    );
}

#[test]
fn in_numbers() {
    assert_none(
        r#"{"prefixItems": [{"type": "number"}, {"type": "integer"}, {"minimum": -90, "maximum": 90},
            {"multipleOf": 0.01}, {"type": "integer", "multipleOf": 7, "maximum": 9223372036854775807}]}"#,
        "[-1.5e+10, 123456789012, -33.8688, 19.99, 9223372036854775807]",
    );
}

#[test]
fn in_patterns_and_formats() {
    assert_none(
        r#"{"prefixItems": [{"pattern": "^[A-Z]{2}-\\d+$"}, {"pattern": "\\p{L}@", "maxLength": 12},
            {"format": "date-time"}, {"format": "email"}, {"format": "uuid"}, {"format": "uri"}]}"#,
        r#"["AB-1234", "日本語@\n", "2024-02-29T12:00:00Z", "ada@example.com",
            "123e4567-e89b-12d3-a456-426614174000", "https://example.com/a?b=c"]"#,
    );
}

#[test]
fn in_unique_items() {
    assert_none(
        r#"{"items": {"uniqueItems": true}}"#,
        r#"[["red", "green", "reddish"], [1, 12, 1.5, true], [{"a": [1]}, {"a": [2]}, [], [[]]]]"#,
    );
    assert_none(r#"{"uniqueItems": true, "items": {"enum": ["a", "ab", 3]}}"#, r#"["ab", 3, "a"]"#);
}

#[test]
fn in_unlisted_keys() {
    assert_none(
        r#"{"properties": {"name": {}}, "patternProperties": {"^x-": {"type": "integer"}}}"#,
        r#"{"nam": 1, "names": {"a": 1, "ab": 2}, "x-one": 1, "x-only": 2, "name": "Ada"}"#,
    );
}

#[test]
fn a_fork_of_a_long_thought_copies_little_but_its_tokens() {
    let format = maskloom::reasoning("</think>", maskloom::Format::Schema("{}".to_owned()));
    let grammar = AWKWARD.format(&format, &maskloom::Options::default()).unwrap();
    let bytes = |tokens: usize| {
        let matcher = after(&grammar, &"x".repeat(tokens));
        allocation_counter::measure(|| drop(matcher.clone())).bytes_total
    };
    assert!(bytes(100_000) - bytes(0) < 100_000 * 5);
}
