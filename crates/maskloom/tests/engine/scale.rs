//! Cost follows a schema's size and not its numbers. Memory stands in for time, since it repeats.

use maskloom::{ErrorKind, Grammar, KeyOrder, MatchError, Options, Sampler};
use maskloom::{Tool, ToolChoice, ToolStyle};

use crate::support::*;

fn sample(grammar: &Grammar, budget: usize) -> String {
    let tokens = Sampler::new(grammar, 0).document(Some(budget)).unwrap();
    text_of(grammar.vocabulary(), &tokens)
}

#[test]
fn maxima_of_two_billion() {
    within_megabytes(8, || {
        let grammar = compile(
            r#"{"type": "array", "maxItems": 2000000000, "items": {"type": ["string", "object"],
                "maxLength": 2000000000, "pattern": "^(ab)*$", "maxProperties": 2000000000}}"#,
        );
        assert_verdicts(&grammar, &["[]", r#"["abab",{"a":1},""]"#], &[r#"["aba"]"#, "[1]"]);
        assert!(takes(&grammar, &sample(&grammar, 20)));
    });
}

#[test]
fn minima_of_two_billion() {
    for (schema, opening, closer) in [
        (r#"{"type": "string", "minLength": 2000000000}"#, "\"ab", b'"'),
        (r#"{"type": "string", "minLength": 2000000000, "pattern": "^(ab)*$"}"#, "\"ab", b'"'),
        (r#"{"type": "array", "minItems": 2000000000}"#, "[1,2", b']'),
        (r#"{"type": "array", "minItems": 2000000000, "uniqueItems": true}"#, "[1,2", b']'),
        (r#"{"type": "array", "minContains": 2000000000, "contains": {"const": 1}}"#, "[1", b']'),
        (r#"{"type": "object", "minProperties": 2000000000}"#, r#"{"a":1"#, b'}'),
    ] {
        within_megabytes(64, || {
            let mut matcher = after(&compile(schema), opening);
            assert!(!has(&mask(&mut matcher), closer.into()), "{schema}");
            let error = matcher.set_budget(1000).unwrap_err();
            let MatchError::BudgetTooSmall { needed, is_lower_bound: true, .. } = error else {
                panic!("{schema}: {error}");
            };
            assert!(needed > 1000);
        });
    }
}

#[test]
fn a_budget_steers_around_a_minimum_of_two_billion() {
    within_megabytes(8, || {
        let grammar = compile(
            r#"{"type": "array", "items": {"minLength": 2000000000, "minItems": 2000000000}}"#,
        );
        let mut matcher = after(&grammar, "[");
        matcher.set_budget(1000).unwrap();
        let row = mask(&mut matcher);
        assert_eq!(b"\"[{1]".map(|byte| has(&row, byte.into())), [false, false, true, true, true]);
    });
}

#[test]
fn a_minimum_of_keys_is_met_without_one_that_holds_the_object_itself() {
    let grammar = compile(
        r##"{"type": "object", "minProperties": 1, "properties": {"inner": {"$ref": "#"}}}"##,
    );
    assert_eq!(after(&grammar, "{").set_budget(8), Ok(()));
}

#[test]
fn a_hundred_thousand_enum_values() {
    for (quote, unlisted) in [("\"", "\"700000\""), ("", "700000")] {
        let value = |n: usize| format!("{quote}{}{quote}", 7 * n);
        let schema = format!(r#"{{"enum": [{}]}}"#, list(100_000, value));
        within_megabytes(100, || {
            let grammar = compile(&schema);
            assert_verdicts(&grammar, &[&value(0), &value(54_321), &value(99_999)], &[unlisted]);
            assert!(takes(&grammar, &sample(&grammar, 6)));
        });
    }
}

fn ten_thousand_properties(required: &str) -> String {
    let properties = list(10_000, |n| format!(r#""p{n}": {{"type": "integer", "minimum": {n}}}"#));
    format!(
        r#"{{"type": "object", "properties": {{{properties}}}, "required": [{required}],
            "additionalProperties": false}}"#
    )
}

#[test]
fn ten_thousand_optional_properties() {
    let schema = ten_thousand_properties("");
    let grammar = within_megabytes(100, || compile(&schema));
    within_megabytes(100, || {
        assert_verdicts(
            &grammar,
            &["{}", r#"{"p9999":9999,"p0":0,"p999":1000}"#],
            &[r#"{"p9999":9998}"#, r#"{"p10000":10000}"#, r#"{"p1":1,"p1":1}"#],
        );
        assert!(takes(&grammar, &sample(&grammar, 30)));
    });
}

#[test]
fn ten_thousand_required_properties() {
    let schema = ten_thousand_properties(&list(10_000, |n| format!(r#""p{n}""#)));
    let document = |count| format!("{{{}}}", list(count, |n| format!(r#""p{n}":{n}"#)));
    for key_order in [KeyOrder::Schema, KeyOrder::Any] {
        let options = Options { key_order, ..Options::default() };
        let grammar = within_megabytes(100, || compile_with(&schema, &options));
        within_megabytes(200, || {
            assert_verdicts(&grammar, &[&document(10_000)], &[&document(100)]);
        });
    }
}

fn tool_schema(n: usize) -> String {
    format!(
        r#"{{"type": "object", "required": ["a{n}"], "additionalProperties": false,
            "properties": {{"a{n}": {{"type": "integer"}}, "note": {{"type": "string"}}}}}}"#
    )
}

#[test]
fn a_thousand_tools_in_one_union() {
    let branch = |n| {
        format!(
            r#"{{"type": "object", "required": ["name", "arguments"],
                "properties": {{"name": {{"const": "tool{n}"}}, "arguments": {}}}}}"#,
            tool_schema(n)
        )
    };
    let call = |name, key| format!(r#"{{"name":"tool{name}","arguments":{{"a{key}":1}}}}"#);
    for keyword in ["anyOf", "oneOf"] {
        let schema = format!(r#"{{"{keyword}": [{}]}}"#, list(1000, branch));
        let grammar = within_megabytes(100, || compile(&schema));
        within_megabytes(100, || {
            assert_verdicts(&grammar, &[&call(0, 0), &call(999, 999)], &[&call(99, 999)]);
            assert!(takes(&grammar, &sample(&grammar, 60)));
        });
    }
}

#[test]
fn a_thousand_tools_to_call() {
    let tool = |n| Tool { name: format!("tool{n}"), parameters: tool_schema(n) };
    let tools: Vec<_> = (0..1000).map(tool).collect();
    let call = |name, key| {
        format!(
            "<tool_call>\n{{\"name\": \"tool{name}\", \"arguments\": {{\"a{key}\": 1}}}}\n</tool_call>"
        )
    };
    within_megabytes(100, || {
        let format = maskloom::tool_calls(ToolStyle::Hermes, &tools, &ToolChoice::Auto, true);
        let grammar = AWKWARD.format(&format.unwrap(), &Options::default()).unwrap();
        assert_verdicts(&grammar, &[&(call(0, 0) + &call(999, 999))], &[&call(99, 999)]);
    });
}

#[test]
fn forty_dependencies() {
    let dependencies = list(40, |n| format!(r#""a{n}": ["b{n}"]"#));
    let all = format!("{{{}}}", list(40, |n| format!(r#""a{n}":1,"b{}":1"#, 39 - n)));
    within_megabytes(8, || {
        let grammar =
            compile(&format!(r#"{{"type": "object", "dependentRequired": {{{dependencies}}}}}"#));
        assert_verdicts(&grammar, &["{}", r#"{"b7":1}"#, &all], &[r#"{"a39":1,"b3":1}"#]);
        assert!(takes(&grammar, &sample(&grammar, 40)));
    });
}

#[test]
fn sixty_overlapping_objects_in_one_union() {
    let branch = |n| {
        format!(r#"{{"required": ["a{n}", "b{n}"], "properties": {{"b{n}": {{"type": "null"}}}}}}"#)
    };
    within_megabytes(64, || {
        let grammar = compile(&format!(r#"{{"oneOf": [{}]}}"#, list(60, branch)));
        assert_verdicts(
            &grammar,
            &[r#"{"a7":1,"b7":null,"a8":1}"#, r#"{"a59":1,"b59":null,"a0":1,"b0":1}"#],
            &[r#"{"a7":1,"b8":null}"#, r#"{"a59":1,"b59":null,"a0":1,"b0":null}"#],
        );
        assert!(takes(&grammar, &sample(&grammar, 40)));
    });
}

#[test]
fn a_hundred_pairs_of_keys_that_exclude_each_other() {
    let pair = |n| format!(r#"{{"not": {{"required": ["a", "b{n}"]}}}}"#);
    let grammar =
        within_megabytes(8, || compile(&format!(r#"{{"allOf": [{}]}}"#, list(100, pair))));
    assert_verdicts(
        &grammar,
        &[r#"{"a":1,"b":1}"#, r#"{"b0":1,"b99":1}"#],
        &[r#"{"a":1,"b0":1}"#, r#"{"b99":1,"a":1}"#],
    );
}

#[test]
fn four_hundred_conditions_on_one_tag() {
    let condition = |n| {
        format!(
            r#"{{"if": {{"required": ["tag"], "properties": {{"tag": {{"const": "t{n}"}}}}}},
                "then": {{"required": ["a{n}"]}}}}"#
        )
    };
    let schema = format!(r#"{{"allOf": [{}]}}"#, list(400, condition));
    assert_verdicts(
        &within_megabytes(100, || compile(&schema)),
        &["{}", r#"{"tag":"t400"}"#, r#"{"tag":"t399","a399":1}"#],
        &[r#"{"tag":"t399","a39":1}"#],
    );
}

#[test]
fn twenty_dependent_schemas_that_narrow_one_tag() {
    let dependency = |n| {
        let tags = format!(r#"["all", "t{}"]"#, n % 3);
        format!(
            r#""a{n}": {{"properties": {{"tag": {{"enum": {tags}, "maxLength": {}}}}}}}"#,
            n + 3
        )
    };
    let dependencies = list(20, dependency);
    let schema = format!(r#"{{"required": ["tag"], "dependentSchemas": {{{dependencies}}}}}"#);
    assert_verdicts(
        &within_megabytes(8, || compile(&schema)),
        &[r#"{"tag":"t1","a1":1,"a19":1}"#, r#"{"tag":"all","a0":1,"a1":1}"#],
        &[r#"{"tag":"t1","a1":1,"a2":1}"#],
    );
}

#[test]
fn as_many_negated_schemas_as_there_is_room_for_keys() {
    let one_of_ten = |n| {
        let keys = list(10, |key| format!(r#""k{n}_{key}": false"#));
        format!(r#"{{"not": {{"properties": {{{keys}}}}}}}"#)
    };
    let schema =
        |most| format!(r#"{{"maxProperties": {most}, "allOf": [{}]}}"#, list(12, one_of_ten));
    assert_eq!(refusal(&schema(11)).kind(), ErrorKind::Unsatisfiable);
    let mut matcher = after(&compile(&schema(12)), r#"{"k0_0":1,"k"#);
    assert_eq!((matcher.check_bytes(b"0"), matcher.check_bytes(b"1")), (0, 1));
}

#[test]
fn a_count_in_a_pattern_does_not_multiply_other_patterns() {
    let word = |n| format!(r#"{{"pattern": "x{n}"}}"#);
    let schema = format!(r#"{{"pattern": "^\\w{{1,2000}}$", "allOf": [{}]}}"#, list(8, word));
    let text = |padding| format!(r#""x0x1x2x3x4x5x6x7{}""#, "_".repeat(padding));
    let grammar = within_megabytes(16, || compile(&schema));
    assert_verdicts(&grammar, &[&text(0), &text(1984)], &[&text(1985), r#""x0""#]);
}

#[test]
fn twenty_unions_that_share_a_pattern() {
    let union = |n| {
        let letter = char::from(b'a' + n as u8);
        format!(r#"{{"anyOf": [{{"pattern": "^x"}}, {{"pattern": "^[^{letter}]*$"}}]}}"#)
    };
    let grammar =
        within_megabytes(8, || compile(&format!(r#"{{"allOf": [{}]}}"#, list(20, union))));
    assert_verdicts(&grammar, &[r#""xabc""#, r#""uvw""#], &[r#""uvt""#, r#""ax""#]);
}

#[test]
fn a_pattern_whose_automaton_has_millions_of_states() {
    let text = |letter: &str, after| format!("\"bab{letter}{}\"", "b".repeat(after));
    within_megabytes(100, || {
        let grammar = compile(r#"{"type": "string", "pattern": "(a|b)*a(a|b){24}"}"#);
        assert_verdicts(&grammar, &[&text("a", 24), &text("a", 30)], &[&text("c", 30)]);
        let anchored = compile(r#"{"type": "string", "pattern": "^(a|b)*a(a|b){24}$"}"#);
        assert_verdicts(&anchored, &[&text("a", 24)], &[&text("a", 23), &text("a", 25)]);
    });
}

#[test]
fn a_document_a_hundred_thousand_levels_deep() {
    let recursive = r##"{"items": {"$ref": "#"}, "additionalProperties": {"$ref": "#"},
                         "type": ["array", "object", "null"]}"##;
    let (opening, closing) = (r#"[{"":"#.repeat(50_000), "}]".repeat(50_000));
    for schema in ["{}", recursive] {
        within_megabytes(300, || {
            let grammar = compile(schema);
            assert!(takes(&grammar, &format!("{opening}null{closing}")));
            let mut fork = after(&grammar, &format!("{opening}null")).clone();
            assert_eq!(fork.check_bytes(b"}]}]]"), 4);
            assert!(fork.set_budget(1000).is_err() && fork.set_budget(100_001).is_ok());
        });
    }
}

#[test]
fn a_chain_of_ten_thousand_references() {
    let chain = |link: &dyn Fn(String) -> String| {
        let links = list(10_000, |n| {
            format!(r#""d{n}": {}"#, link(format!(r##"{{"$ref": "#/$defs/d{}"}}"##, n + 1)))
        });
        format!(r##"{{"$ref": "#/$defs/d0", "$defs": {{{links}, "d10000": {{"const": 1}}}}}}"##)
    };
    let aliases = chain(&|next| next);
    let arrays = chain(&|next| format!(r#"{{"type": "array", "minItems": 1, "items": {next}}}"#));
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    within_megabytes(100, || {
        let grammar = compile(&arrays);
        assert_verdicts(&grammar, &[&nested(10_000)], &[&nested(9999), &nested(10_001)]);
        assert_eq!(grammar.matcher().set_budget(20_002), Ok(()));
    });
    // With no item between them, references count towards the limit on nesting.
    let error = within_megabytes(100, || refusal(&aliases));
    assert_eq!((error.kind(), error.pointer()), (ErrorKind::Limit, "/$ref"));
    assert_verdicts(&compile(&aliases.replacen("/d0", "/d9810", 1)), &["1"], &["2"]);
}
