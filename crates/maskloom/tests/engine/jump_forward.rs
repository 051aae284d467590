//! Forced bytes, and the tokens that a model's own tokenizer would give for them.

use fastrand::Rng;
use maskloom::{Grammar, Options, Whitespace};

use crate::cases;
use crate::support::*;

fn spaced(schema: &str) -> Grammar {
    let options = Options { whitespace: Whitespace::Spaced, ..Options::default() };
    BUILTIN.json_schema_with(schema, &options).unwrap()
}

fn encode(text: &str) -> Vec<u32> {
    BUILTIN.vocabulary().encode(text).unwrap()
}

#[test]
fn forced_bytes_are_exactly_those_without_a_choice() {
    for case in cases::all() {
        let (grammar, mut rng) = (case.compile(&AWKWARD), Rng::with_seed(0));
        for _ in 0..30 {
            let mut matcher = grammar.matcher();
            accept_all(&mut matcher, &case.opening(&mut rng));
            let (forced, mut wanted) = (matcher.forced_bytes(), Vec::new());
            while !matcher.is_complete()
                && let [only] =
                    (0..256).filter(|&byte| matcher.allows(byte)).collect::<Vec<_>>()[..]
            {
                matcher.accept(only).unwrap();
                wanted.push(only as u8);
            }
            assert_eq!(forced, wanted, "{}", case.name);
        }
    }
}

#[test]
fn forced_tokens_are_the_tokenizers_own() {
    let grammar = spaced(
        r#"{"type": "object", "additionalProperties": false,
            "required": ["first_name", "größe", "favourite_colour", "address"], "properties": {
            "first_name": {"type": "string"}, "größe": {"type": "number"},
            "favourite_colour": {"enum": ["ultramarine", "ultraviolet", "日本の青"]},
            "address": {"type": "object", "required": ["postal_code"],
                        "properties": {"postal_code": {"const": "N1 9GU"}}}}}"#,
    );
    for (name, size, colour) in
        [("Ada", "1.7", "ultramarine"), ("", "-2", "ultraviolet"), ("(A.)", "1000", "日本の青")]
    {
        let tokens = encode(&format!(
            r#"{{"first_name": "{name}", "größe": {size}, "favourite_colour": "{colour}", "address": {{"postal_code": "N1 9GU"}}}}"#
        ));
        let (mut matcher, mut saved) = (grammar.matcher(), 0);
        while let rest @ [next, ..] = &tokens[matcher.tokens().len()..] {
            let forced = matcher.forced_tokens();
            assert!(rest.starts_with(&forced), "{:?}", text_of(BUILTIN.vocabulary(), rest));
            saved += forced.len();
            accept_all(&mut matcher, if forced.is_empty() { &rest[..1] } else { &forced });
            assert!(matcher.tokens().contains(next));
        }
        assert!(matcher.is_complete() && 2 * saved > tokens.len(), "{saved} of {}", tokens.len());
    }
}

#[test]
fn a_token_that_could_grow_is_held_back() {
    let mut matcher = BUILTIN.choice(&["the international", "the internet"]).unwrap().matcher();
    assert_eq!(matcher.forced_bytes(), b"the intern");
    assert_eq!(matcher.forced_tokens(), encode("the"));

    let mut matcher = BUILTIN.choice(&["the intern"]).unwrap().matcher();
    assert_eq!(matcher.forced_tokens(), encode("the intern"));
}

#[test]
fn half_a_character_is_forced_as_bytes_only() {
    let mut matcher = BUILTIN.choice(&["one 😀", "one 😁"]).unwrap().matcher();
    assert_eq!(matcher.forced_bytes(), b"one \xF0\x9F\x98");
    assert_eq!(matcher.forced_tokens(), encode("one"));
}

#[test]
fn nothing_is_forced_where_the_output_may_end() {
    let mut matcher = after(&BUILTIN.choice(&["yes", "yes indeed"]).unwrap(), "yes");
    assert_eq!((matcher.forced_bytes(), matcher.forced_tokens()), (vec![], vec![]));
}

#[test]
fn a_very_long_forced_text_comes_in_parts() {
    let text = "all work and no play, é ".repeat(500);
    let mut matcher = spaced(&format!(r#"{{"const": "{text}"}}"#)).matcher();
    while !matcher.is_complete() {
        let forced = matcher.forced_tokens();
        assert!(!forced.is_empty());
        accept_all(&mut matcher, &forced);
    }
    assert!(matcher.tokens() == encode(&format!("\"{text}\"")));
}
