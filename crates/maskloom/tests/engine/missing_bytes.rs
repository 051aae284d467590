//! Vocabularies that have no token for some bytes.

use std::sync::LazyLock;

use fastrand::Rng;
use maskloom::{
    Compiler, ErrorKind, Format, Grammar, Options, Sampler, SchemaError, Token, Vocabulary,
};

use crate::budget::smallest_budget;
use crate::support::*;

/// Longer tokens. Some hold a byte that has no token of its own.
const LONGER: [&[u8]; 10] = [
    b"\":",
    b"\",\"",
    b"\"}",
    b"ab",
    b"\n\n",
    b"a\xc3",
    b"\xc3\xa9",
    b"\xc3\xa9\"",
    b"\"\xf1",
    b"a\x7f",
];
const MARKER: &str = "<é>";

fn compiler(has_token: impl Fn(u8) -> bool) -> Compiler {
    let bytes = (0..=u8::MAX)
        .map(|byte| if has_token(byte) { Token::Text(vec![byte]) } else { Token::Unused });
    let special = ["<end>", MARKER].map(|name| Token::Special(name.into()));
    let tokens = bytes.chain(special).chain(LONGER.map(|text| Token::Text(text.into())));
    Compiler::new(Vocabulary::from_tokens(tokens, &[256]).unwrap())
}

/// It lacks some control characters, U+0080 to U+00FF with `é`, and U+40000 to U+BFFFF.
static PATCHY: LazyLock<Compiler> =
    LazyLock::new(|| compiler(|byte| !b"\0\x04\t\n\x7f\xc2\xc3\xf1\xf2".contains(&byte)));
/// It has only the bytes that every vocabulary must.
static BARE: LazyLock<Compiler> =
    LazyLock::new(|| compiler(|byte| matches!(byte, b' '..=b'~' | 0x80..=0xbf)));

fn literal(text: &str) -> Format {
    Format::Literal(text.into())
}

fn schema(text: &str) -> Format {
    Format::Schema(text.into())
}

fn regex(source: &str) -> Format {
    Format::Regex(source.into())
}

fn grammar(compiler: &Compiler, format: &Format) -> Result<Grammar, SchemaError> {
    compiler.format(format, &Options::default())
}

/// Walks at random. No mask may be empty, and a vocabulary with every byte must allow the output.
fn walk(grammar: &Grammar, whole: &Grammar, budget: Option<usize>, seed: u64, name: &str) {
    let (vocabulary, mut rng) = (grammar.vocabulary(), Rng::with_seed(seed));
    let mut matcher = grammar.matcher();
    budget.inspect(|&tokens| matcher.set_budget(tokens).expect(name));
    while !matcher.is_finished() {
        let text = text_of(vocabulary, matcher.tokens());
        let place = format!("{name}, seed {seed}, budget {budget:?}, after {text:?}");
        match budget {
            Some(tokens) => assert!(matcher.tokens().len() < tokens, "over the budget: {place}"),
            None if matcher.tokens().len() == 60 => return,
            None => {}
        }
        let row = mask(&mut matcher);
        assert!(!tokens_in(&row).is_empty(), "an empty mask: {place}");
        if seed == 0 {
            assert_eq!(row, slow_mask(&mut matcher), "{place}");
        }
        matcher.accept(draw(vocabulary, &row, &mut rng)).expect(&place);
    }
    let (text, mut judge) = (vocabulary.decode(matcher.tokens()), whole.matcher());
    let is_valid = text.iter().all(|&byte| judge.accept(byte.into()).is_ok());
    assert!(is_valid && judge.is_complete(), "{name}: {:?}", String::from_utf8_lossy(&text));
}

fn assert_no_dead_end(format: &Format) {
    let (whole, name) = (grammar(&AWKWARD, format).unwrap(), format!("{format:?}"));
    for compiler in [&PATCHY, &BARE] {
        let grammar = grammar(compiler, format).expect(&name);
        let smallest = smallest_budget(&grammar);
        for seed in 0..12 {
            for budget in [None, Some(smallest + seed as usize), Some(smallest + 30)] {
                walk(&grammar, &whole, budget, seed, &name);
            }
        }
        Sampler::new(&grammar, 0).document(None).expect(&name);
    }
}

#[track_caller]
fn assert_refused(result: Result<Grammar, SchemaError>, pointer: &str, character: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.pointer()), (ErrorKind::Unsatisfiable, pointer), "{error}");
    assert!(error.message().contains(character), "{error}");
}

#[test]
fn no_walk_through_a_schema_meets_an_empty_mask() {
    let schemas = [
        r#"{"enum": ["aé", "x", "b\u007f", "c\ud8c0\udc00", "d\n\u0004"]}"#,
        r#"{"enum": [["é"], {"é": 1}, {"a": "é"}, "é", [1, 2, 3]]}"#,
        r#"{"type": "string", "not": {"enum": ["", "é", "aé"]}, "maxLength": 2}"#,
        r#"{"type": "string", "pattern": "^(aé|bbb|c[\\x7f-\\xff]d)$"}"#,
        r#"{"type": "string", "pattern": "^(é+|a)b*$", "minLength": 3, "maxLength": 4}"#,
        r#"{"type": "string", "pattern": "^[^ -~]{2}$"}"#,
        r#"{"type": "string", "not": {"pattern": "^[ -~]*$"}}"#,
        r#"{"type": "string", "pattern": "^.[^x]$"}"#,
        r#"{"type": "string", "minLength": 2, "maxLength": 5}"#,
        r#"{"type": "object", "properties": {"aé": {}, "b": {"const": "é"}, "cc": {"const": 1}},
            "additionalProperties": false, "minProperties": 1}"#,
        r#"{"type": "object", "properties": {"a": {}, "é": {}}, "dependentRequired": {"a": ["é"]}}"#,
        r#"{"type": "object", "oneOf": [{"required": ["é"]}, {"required": ["long"]}]}"#,
        r#"{"type": "object", "not": {"properties": {"é": false, "long": false}}}"#,
        r#"{"type": "object", "propertyNames": {"pattern": "^[abé]$"}, "minProperties": 2,
            "properties": {"é": {}}}"#,
        r#"{"type": "object", "propertyNames": {"enum": ["é", "aé", "b"]}, "minProperties": 1}"#,
        r#"{"type": "object", "patternProperties": {"^é": {"const": 1}, "^aé$": {"const": 2}},
            "additionalProperties": {"const": 3}, "minProperties": 2}"#,
        r#"{"type": "object", "patternProperties": {"é": {"const": 1}}, "minProperties": 1}"#,
        r#"{"type": "array", "uniqueItems": true, "items": {"enum": ["a", "é", "b"]}}"#,
        r#"{"type": "array", "uniqueItems": true, "minItems": 2,
            "items": {"type": "string", "pattern": "^[aé\\x7f\\n]$"}}"#,
        r#"{"type": "array", "uniqueItems": true, "minItems": 4,
            "items": {"type": "string", "pattern": "^[a\\x7f]+$"}}"#,
        r#"{"type": "array", "contains": {"enum": ["é", "long"]}, "maxItems": 2}"#,
    ];
    schemas.into_iter().for_each(|text| assert_no_dead_end(&schema(text)));
}

#[test]
fn no_walk_through_a_format_meets_an_empty_mask() {
    let repeat = |item, min| Format::Repeat { item: Box::new(item), min, max: Some(3) };
    let formats = [
        regex("a\u{4}b|x"),
        regex(r"a(\n|\t|long)b"),
        regex(r"a[\0\t\n~]\s+(é|.)"),
        regex(r"([^ -~]|long)[^x]"),
        Format::Choice(vec![literal("a\n"), literal("ab"), literal("bé"), literal("long")]),
        Format::Sequence(vec![literal("a"), repeat(literal("b\t"), 0), literal("c")]),
        repeat(Format::Choice(vec![literal("a\0"), regex("b[\\n ]")]), 1),
        Format::Sequence(vec![
            Format::Text { until: vec!["<".into()] },
            Format::Choice(vec![
                Format::Sequence(vec![literal("<a>"), schema("{}"), literal("\n")]),
                Format::Sequence(vec![literal("<b>"), schema(r#"{"enum": ["é", "long"]}"#)]),
            ]),
        ]),
    ];
    formats.iter().for_each(assert_no_dead_end);
}

#[test]
fn a_choice_keeps_the_options_that_can_be_written() {
    let grammar = PATCHY.choice(&["a\u{4}b", "x"]).unwrap();
    assert_eq!(tokens_in(&mask(&mut grammar.matcher())), [u32::from(b'x')]);
    assert_refused(PATCHY.choice(&["a\u{4}b", "é"]), "", "U+0004");
}

#[test]
fn a_format_that_needs_a_missing_character_is_refused() {
    let sequence = Format::Sequence(vec![literal("a"), literal("b\n")]);
    assert_refused(grammar(&PATCHY, &sequence), "", r#""b\n" needs the character '\n' (U+000A)"#);
    let repeat = Format::Repeat { item: literal("é").into(), min: 1, max: None };
    assert_refused(grammar(&PATCHY, &repeat), "", "0xC3");
    assert_refused(PATCHY.regex(r"[a\t]\u{40000}"), "", "U+40000");
}

#[test]
fn a_schema_that_needs_a_missing_character_is_refused_at_its_place() {
    let cases = [
        (r#"{"const": "aé"}"#, "/const"),
        (r#"{"type": "string", "pattern": "é"}"#, "/pattern"),
        (r#"{"type": "string", "pattern": "^(a|éé)$", "minLength": 2}"#, "/pattern"),
        (r#"{"type": "object", "required": ["é"]}"#, "/required"),
        (r#"{"type": "array", "minItems": 1, "items": {"const": {"a": ["é"]}}}"#, "/items/const"),
        (
            r#"{"type": "array", "minItems": 2, "uniqueItems": true, "items": {"enum": ["a", "é"]}}"#,
            "/items/enum",
        ),
        (
            r##"{"type": "object", "properties": {"ä": {}, "a": {"const": "ü"},
                "b": {"$ref": "#/$defs/b"}}, "required": ["b"], "$defs": {"b": {"enum": ["é"]}}}"##,
            "/$defs/b/enum",
        ),
    ];
    for (text, pointer) in cases {
        for strict in [true, false] {
            let options = Options { strict, ..Options::default() };
            assert_refused(PATCHY.json_schema_with(text, &options), pointer, "U+00E9");
        }
    }
    let endless = r##"{"type": "object", "properties": {"a": {"$ref": "#"}, "é": {}},
        "required": ["a"]}"##;
    assert_eq!(PATCHY.json_schema(endless).unwrap_err(), refusal(endless));
}

/// Whether the output may be `before`, then the token for `é`, then `rest`.
fn takes_whole_token(format: &Format, before: &str, rest: &str) -> bool {
    let grammar = grammar(&PATCHY, format).unwrap();
    let vocabulary = grammar.vocabulary();
    let whole =
        (0..vocabulary.len() as u32).find(|&id| vocabulary.text(id) == Some("é".as_bytes()));
    let mut tokens = whole.into_iter().chain(rest.bytes().map(u32::from));
    let mut matcher = after(&grammar, before);
    tokens.all(|token| matcher.accept(token).is_ok()) && matcher.is_complete()
}

#[test]
fn what_merely_allows_a_missing_character_keeps_it() {
    for source in ["a..", "a[^x]+"] {
        assert!(takes_whole_token(&regex(source), "a", "b"), "{source}");
    }
    for text in [r#"{"maxLength": 3}"#, r#"{"pattern": "^.[^x]$"}"#, r#"{"pattern": "a"}"#] {
        assert!(takes_whole_token(&schema(text), "\"a", "\""), "{text}");
    }
    let escaped = BARE.json_schema(r#"{"maxLength": 1}"#).unwrap();
    assert_verdicts(&escaped, &[r#""\u00e9""#], &[]);
    assert_verdicts(
        &BARE.json_schema(r#"{"const": "\n\u0004"}"#).unwrap(),
        &[r#""\n\u0004""#],
        &[],
    );
}

#[test]
fn taking_a_character_out_allows_nothing_new() {
    for text in [r#"{"not": {"const": "é"}}"#, r#"{"not": {"pattern": "é"}}"#] {
        assert!(!takes_whole_token(&schema(text), "\"", "\""), "{text}");
    }
    let named = schema(r#"{"properties": {"é": {"type": "null"}}}"#);
    assert!(!takes_whole_token(&named, "{\"", "\":1}"));
    assert!(takes_whole_token(&named, "{\"", "a\":1}"));
}

#[test]
fn keys_and_items_that_must_differ_use_only_what_can_be_written() {
    let keys = BARE.json_schema(r#"{"type": "object", "minProperties": 140}"#).unwrap();
    let tokens = Sampler::new(&keys, 0).document(Some(smallest_budget(&keys))).unwrap();
    let object: serde_json::Map<_, _> =
        serde_json::from_slice(&keys.vocabulary().decode(&tokens)).unwrap();
    assert!(object.len() >= 140);

    let items = |count| {
        BARE.json_schema(&format!(
            r#"{{"type": "array", "uniqueItems": true, "minItems": {count},
                "items": {{"type": "string", "minLength": 1, "maxLength": 1}}}}"#
        ))
    };
    // All of ASCII but DEL.
    let all = list(127, |code| serde_json::to_string(&char::from(code as u8)).unwrap());
    let mut matcher = after(&items(127).unwrap(), &format!("[{all}"));
    assert!(matcher.allows(b']'.into()) && !matcher.allows(b','.into()));
    assert_refused(items(128), "/items", "U+007F");
}

#[test]
fn a_marker_that_cannot_be_spelled_is_left_out() {
    let format = Format::Choice(vec![literal(MARKER), literal("<b")]);
    let (grammar, whole) =
        (grammar(&PATCHY, &format).unwrap(), grammar(&AWKWARD, &format).unwrap());
    assert_eq!(tokens_in(&mask(&mut grammar.matcher())), [u32::from(b'<')]);
    for seed in 0..8 {
        for budget in [None, Some(4 + seed as usize)] {
            walk(&grammar, &whole, budget, seed, MARKER);
        }
    }
}

fn random_schema(rng: &mut Rng, depth: u32) -> String {
    let text = |rng: &mut Rng| rng.choice(["a", "b", "é", "aé", "éa", "a\u{7f}", ""]).unwrap();
    let pattern = |rng: &mut Rng| {
        rng.choice(["é", "^a", "^[aé]$", "^(aé|b+)$", "^[^ -~]", "^.$", "^[ -~]*$"]).unwrap()
    };
    let inner = |rng: &mut Rng| random_schema(rng, depth - 1);
    let keyword = |rng: &mut Rng| match rng.u8(..if depth == 0 { 7 } else { 15 }) {
        0 => format!(r#""enum": ["{}", "{}", {{"{}": 1}}]"#, text(rng), text(rng), text(rng)),
        1 => format!(r#""pattern": "{}""#, pattern(rng)),
        2 => format!(r#""type": "{}""#, rng.choice(["string", "object", "array"]).unwrap()),
        3 => format!(r#""required": ["{}"]"#, text(rng)),
        4 => format!(r#""dependentRequired": {{"{}": ["{}"]}}"#, text(rng), text(rng)),
        5 => {
            let bounds = ["minLength", "maxLength", "minProperties", "maxProperties", "minItems"];
            format!(r#""{}": {}"#, rng.choice(bounds).unwrap(), rng.u8(1..3))
        }
        6 => r#""uniqueItems": true"#.into(),
        7 => format!(r#""properties": {{"{}": {}}}"#, text(rng), inner(rng)),
        8 => format!(r#""patternProperties": {{"{}": {}}}"#, pattern(rng), inner(rng)),
        9 => format!(r#""oneOf": [{}, {}]"#, inner(rng), inner(rng)),
        _ => {
            let names =
                ["not", "not", "items", "contains", "propertyNames", "additionalProperties"];
            format!(r#""{}": {}"#, rng.choice(names).unwrap(), inner(rng))
        }
    };
    let mut keywords: Vec<_> = (0..rng.u8(1..5)).map(|_| keyword(rng)).collect();
    keywords.sort();
    keywords.dedup_by(|a, b| a.split(':').next() == b.split(':').next());
    format!("{{{}}}", keywords.join(", "))
}

#[test]
fn no_walk_through_a_random_schema_meets_an_empty_mask() {
    let (rounds, mut walked) = (3000, 0);
    for seed in 1..=rounds {
        let rng = &mut Rng::with_seed(seed);
        let kind = rng.choice(["string", "object", "object", "array"]).unwrap();
        let text = format!(r#"{{"type": "{kind}", "allOf": [{}]}}"#, random_schema(rng, 2));
        let compiler = if rng.bool() { &PATCHY } else { &BARE };
        let (Ok(grammar), Ok(whole)) = (compiler.json_schema(&text), AWKWARD.json_schema(&text))
        else {
            continue;
        };
        let smallest = smallest_budget(&grammar);
        for budget in [None, Some(smallest + 2), Some(smallest + 20)] {
            walk(&grammar, &whole, budget, seed, &text);
        }
        walked += 1;
    }
    assert!(walked > rounds / 2, "only {walked} schemas compile");
}
