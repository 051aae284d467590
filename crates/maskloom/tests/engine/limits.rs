//! Past a limit, a schema is refused in bounded memory and at its place. No stack overflows.

use maskloom::{ErrorKind, Format, NoteKind, Options, Reading, Sampler};

use crate::support::*;

/// Each wraps the `@` in one more level.
const NESTINGS: [&str; 14] = [
    r#"{"items": @}"#,
    r#"{"type": "array", "minItems": 1, "uniqueItems": true, "items": @}"#,
    r#"{"type": "object", "required": ["a"], "properties": {"a": @}}"#,
    r#"{"additionalProperties": @}"#,
    r#"{"unevaluatedProperties": @}"#,
    r#"{"contains": @}"#,
    r#"{"not": @}"#,
    r#"{"not": {"items": @}}"#,
    r#"{"if": @, "then": {"minimum": 1}}"#,
    r#"{"allOf": [@, {"minimum": 1}], "unevaluatedProperties": false}"#,
    r#"{"anyOf": [@, {"type": "null"}]}"#,
    r#"{"oneOf": [{"items": @}, {"type": "null"}]}"#,
    r#"{"dependentSchemas": {"a": @}}"#,
    r#"{"propertyNames": @}"#,
];

fn nest(level: &str, depth: usize, core: &str) -> String {
    let (before, after) = level.split_once('@').unwrap();
    format!("{}{core}{}", before.repeat(depth), after.repeat(depth))
}

fn on_a_small_stack(work: impl FnOnce() + Send) {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    std::thread::scope(|scope| drop(thread.spawn_scoped(scope, work).unwrap()));
}

#[test]
fn the_deepest_schemas_fit_a_small_stack() {
    on_a_small_stack(|| {
        let subset = Options { reading: Reading::Subset, ..Options::default() };
        for level in NESTINGS {
            let opened = level.split('@').next().unwrap();
            let levels = opened.matches(['{', '[']).count() - opened.matches(['}', ']']).count();
            let deepest = nest(level, 255 / levels, r#"{"type": "integer"}"#);
            for options in [&Options::default(), &subset] {
                match within_megabytes(500, || AWKWARD.json_schema_with(&deepest, options)) {
                    Ok(grammar) => {
                        let tokens = Sampler::new(&grammar, 0).document(None).unwrap();
                        assert!(takes(&grammar, &text_of(AWKWARD.vocabulary(), &tokens)));
                    }
                    Err(error) if options == &subset => assert_ne!(error.message(), ""),
                    Err(error) => assert_eq!(error.kind(), ErrorKind::Limit, "{level}: {error}"),
                }
            }
            let error = refusal(&nest(level, 100_000, "{}"));
            assert!(error.kind() == ErrorKind::Limit && error.offset().is_some(), "{error}");
        }
    });
}

#[test]
fn the_deepest_constant_pattern_and_format_fit_a_small_stack() {
    on_a_small_stack(|| {
        let value = nest("[@]", 255, "1");
        assert_verdicts(&compile(&format!(r#"{{"const": {value}}}"#)), &[&value], &["[[1]]"]);

        assert_verdicts(&AWKWARD.regex(&nest("(@)+", 99, "a")).unwrap(), &["aa"], &[""]);
        assert!(AWKWARD.regex(&nest("(@)", 100_000, "a")).is_err());

        let format = |depth| {
            let core = Format::Schema(nest(r#"{"items": @}"#, 255, "{}"));
            let nested = (0..depth).fold(core, |inner, _| Format::Sequence(vec![inner]));
            AWKWARD.format(&nested, &Options::default())
        };
        assert!(takes(&format(128).unwrap(), "[[1]]"));
        assert_eq!(format(129).unwrap_err().kind(), ErrorKind::Limit);
    });
}

#[test]
fn groups_nested_too_deep_are_past_a_limit() {
    assert_eq!(AWKWARD.regex(&nest("(@)", 101, "a")).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn long_chains_of_references_fit_a_small_stack() {
    on_a_small_stack(|| {
        for level in NESTINGS {
            let link = |n| level.replace('@', &format!(r##"{{"$ref": "#/$defs/d{}"}}"##, n + 1));
            let links = list(10_000, |n| format!(r#""d{n}": {}"#, link(n)));
            let schema =
                format!(r##"{{"$ref": "#/$defs/d0", "$defs": {{{links}, "d10000": true}}}}"##);
            match within_megabytes(500, || AWKWARD.json_schema(&schema)) {
                Ok(grammar) => assert_ne!(tokens_in(&mask(&mut grammar.matcher())), [0; 0]),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Limit, "{level}: {error}"),
            }
        }
    });
}

/// Small schemas with huge normal forms, and the keyword to blame.
fn blow_ups() -> [(&'static str, String); 5] {
    let pair = |n| format!(r#"{{"anyOf": [{{"required": ["a{n}"]}}, {{"required": ["b{n}"]}}]}}"#);
    let condition = |n| {
        format!(
            r#"{{"if": {{"properties": {{"a{n}": {{"const": 1}}}}}},
                "then": {{"properties": {{"b{n}": {{"type": "string"}}}}}},
                "else": {{"properties": {{"b{n}": {{"type": "null"}}}}}}}}"#
        )
    };
    let overlap = |n| format!(r#""x{n}y": {{"minimum": {n}}}"#);
    [
        ("not", r#"{"pattern": "^(a|b)*a(a|b){24}$"}"#.into()),
        ("pattern", r#""^((a{1000}){1000}){1000}b$""#.into()),
        ("allOf", format!("[{}]", list(40, pair))),
        ("allOf", format!("[{}]", list(40, condition))),
        ("patternProperties", format!("{{{}}}", list(40, overlap))),
    ]
}

fn around(keyword: &str, value: &str) -> String {
    format!(r#"{{"properties": {{"ok": {{"type": "null"}}, "bad": {{"{keyword}": {value}}}}}}}"#)
}

#[test]
fn a_blow_up_is_refused_at_its_place() {
    for (keyword, value) in blow_ups() {
        let error = within_megabytes(500, || refusal(&around(keyword, &value)));
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
        assert!(error.pointer().starts_with(&format!("/properties/bad/{keyword}")), "{error}");
    }
}

#[test]
fn a_blow_up_is_dropped_and_reported_when_not_strict() {
    let lax = Options { strict: false, ..Options::default() };
    for (keyword, value) in blow_ups() {
        let grammar = within_megabytes(500, || compile_with(&around(keyword, &value), &lax));
        let [note] = grammar.notes() else { panic!("{:?}", grammar.notes()) };
        assert_eq!(note.kind, NoteKind::Dropped);
        assert_eq!(note.pointer, format!("/properties/bad/{keyword}"));
        assert_verdicts(&grammar, &[r#"{"ok":null,"bad":"x"}"#], &[r#"{"ok":1}"#]);
    }
}

/// These take little memory, so only counted work ends them.
#[test]
fn long_comparisons_and_searches_are_past_the_limit() {
    let pair = |n| format!(r#"{{"anyOf": [{{"required": ["y{n}"]}}, {{"required": ["z{n}"]}}]}}"#);
    let pairs = list(40, pair);
    let patterns = list(60, |n| format!(r#""^x{n}_": {{"minimum": {n}}}"#));
    let members = list(3000, |n| format!(r#""a{n}": {{"minimum": {n}}}"#));
    let holes = |value: &str| list(13, |hole| format!(r#""h{hole}": {value}"#));
    let pigeon = |n| {
        let others = holes(&format!(r#"{{"not": {{"const": {n}}}}}"#));
        format!(r#"{{"not": {{"properties": {{{others}}}}}}}"#)
    };
    let scope = |n| {
        let (level, next) = (n / 2, n / 2 * 2 + 2);
        format!(
            r#""d{n}": {{"$id": "d{n}", "$dynamicAnchor": "a{level}",
                "prefixItems": [{{"$ref": "d{}"}}, {{"$ref": "d{}"}}]}}"#,
            next % 2000,
            (next + 1) % 2000
        )
    };
    for schema in [
        format!(r#"{{"patternProperties": {{{patterns}}}, "allOf": [{pairs}]}}"#),
        format!(r#"{{"properties": {{{members}}}, "allOf": [{pairs}]}}"#),
        format!(r#"{{"allOf": [{}]}}"#, list(14, pigeon)),
        format!(r#"{{"$id": "x:/", "$ref": "d0", "$defs": {{{}}}}}"#, list(2000, scope)),
    ] {
        let error = within_megabytes(500, || refusal(&schema));
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    }
}

#[test]
fn references_that_double_at_each_level_cost_their_text() {
    let level = |n| {
        let next = format!(r##"{{"$ref": "#/$defs/d{}"}}"##, n + 1);
        format!(r#""d{n}": {{"type": "array", "minItems": 2, "prefixItems": [{next}, {next}]}}"#)
    };
    let schema =
        format!(r##"{{"$ref": "#/$defs/d0", "$defs": {{{}, "d80": true}}}}"##, list(80, level));
    within_megabytes(64, || {
        let mut matcher = compile(&schema).matcher();
        assert_eq!(matcher.check_bytes(b"[[[[]"), 4);
        assert!(matcher.set_budget(100_000).is_err());
    });
}

#[test]
fn oversized_inputs_are_refused() {
    let text = format!(r#"{{"description": "{}"}}"#, "a".repeat(16 << 20));
    assert_eq!(refusal(&text).kind(), ErrorKind::Limit);

    let error = within_megabytes(8, || refusal(r#"{"minimum": 1e2000000000}"#));
    assert_eq!((error.kind(), error.pointer()), (ErrorKind::Limit, "/minimum"));

    let item = Box::new(Format::Literal("ab".into()));
    let repeat = Format::Repeat { item, min: 2_000_000_000, max: None };
    let error = within_megabytes(500, || AWKWARD.format(&repeat, &Options::default()).unwrap_err());
    assert_eq!(error.kind(), ErrorKind::Limit);
}
