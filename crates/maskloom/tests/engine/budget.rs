//! The token budget and the thinking budget.

use fastrand::Rng;
use maskloom::{Format, Grammar, MatchError, Matcher, Options, Sampler, Vocabulary, reasoning};

use crate::cases::{self, Case};
use crate::support::*;

pub fn needed(matcher: &mut Matcher) -> usize {
    match matcher.set_budget(0) {
        Err(MatchError::BudgetTooSmall { needed, given: 0, is_lower_bound: false }) => needed,
        other => panic!("an end token does not fit in no tokens, yet: {other:?}"),
    }
}

pub fn smallest_budget(grammar: &Grammar) -> usize {
    needed(&mut grammar.matcher())
}

/// Walks to the end within `budget` more tokens, beside a twin that has no budget.
fn finish(case: &Case, grammar: &Grammar, mut free: Matcher, budget: usize, rng: &mut Rng) {
    let (vocabulary, limit) = (grammar.vocabulary(), free.tokens().len() + budget);
    let (mut bound, mut was_narrowed) = (free.clone(), false);
    bound.set_budget(budget).unwrap();
    while !bound.is_finished() {
        let place = format!("{}, {limit}: {:?}", case.name, text_of(vocabulary, bound.tokens()));
        assert!(bound.tokens().len() < limit, "{place} is over the budget");
        let (row, free_row) = (mask(&mut bound), mask(&mut free));
        assert!(row.iter().zip(&free_row).all(|(word, free)| word & !free == 0), "{place} widens");
        was_narrowed |= row != free_row;
        assert_eq!(bound.budget_shaped(), was_narrowed, "{place}");
        let token = draw(vocabulary, &row, rng);
        bound.accept(token).and(free.accept(token)).expect(&place);
    }
    let text = text_of(vocabulary, bound.tokens());
    assert!((case.is_valid)(&text), "{}: {text:?}", case.name);
}

#[test]
fn every_walk_ends_valid_within_the_budget() {
    for case in cases::all() {
        let (grammar, mut rng) = (case.compile(&AWKWARD), Rng::with_seed(0));
        let smallest = smallest_budget(&grammar);
        for budget in (0..20).chain([40, 80, 160]).map(|spare| smallest + spare) {
            finish(&case, &grammar, grammar.matcher(), budget, &mut rng);
        }
    }
}

#[test]
fn a_completion_that_avoids_repeats_still_provides_what_is_owed() {
    let counted = r#"{"type": "object", "additionalProperties": {"const": "a long text"}}"#;
    let items = format!(r#"{{"uniqueItems": true, "contains": {counted}, "minContains": 3}}"#);
    let keys = r#"{"type": "object", "not": {"patternProperties": {"^z+$": {"type": "null"}}}}"#;
    let far = r#"{"not": {"patternProperties": {"^(a long key)?$": {"type": "null"}}}}"#;
    let pair = r#"{"contains": {"type": "array", "minItems": 2, "uniqueItems": true}}"#;
    let forked = r#"{"not": {"patternProperties": {"^(a| +00)$": {"type": "null"}}}}"#;
    let nested = r##"{"type": "object", "minProperties": 2, "properties": {"b": {"$ref": "#"}},
        "patternProperties": {"^c": {"type": "null"}}}"##;
    let named = r##"{"properties": {"": {"$ref": "#"}}, "not": {"additionalProperties": false}}"##;
    let cases = [
        (&*items, "["),
        (keys, r#"{"z":null,"zz":null"#),
        (far, r#"{"":null,"#),
        (pair, "[1"),
        (forked, r#"{"a":null,"#),
        (nested, r#"{"x":1"#),
        (named, "{"),
    ];
    for (schema, opening) in cases {
        let grammar = compile(schema);
        assert!(needed(&mut after(&grammar, opening)) < 60, "{schema}");
    }
}

#[test]
fn a_completion_does_not_stray_from_an_unnamed_key_into_a_names_long_value() {
    let schema = r#"{"properties": {"b": {"enum": [false, {"a long key": "and a longer value"}]}},
        "additionalProperties": {"type": "object"}}"#;
    let grammar = compile(schema);
    assert!(needed(&mut after(&grammar, r#"{"b"#)) <= r#"b":{}}"#.len() + 1);
}

#[test]
fn a_budget_may_be_set_half_way() {
    for case in cases::all() {
        let (grammar, mut rng) = (case.compile(&AWKWARD), Rng::with_seed(1));
        for spare in 0..20 {
            let mut matcher = grammar.matcher();
            accept_all(&mut matcher, &case.opening(&mut rng));
            let budget = needed(&mut matcher) + spare % 5;
            finish(&case, &grammar, matcher, budget, &mut rng);
        }
    }
}

#[test]
fn a_budget_holds_after_rolling_back_past_where_it_was_set() {
    for case in cases::all() {
        let (grammar, mut rng) = (case.compile(&AWKWARD), Rng::with_seed(2));
        for _ in 0..20 {
            let (mut matcher, opening) = (grammar.matcher(), case.opening(&mut rng));
            accept_all(&mut matcher, &opening);
            let budget = needed(&mut matcher);
            matcher.set_budget(budget).unwrap();
            if let Err(error) = matcher.rollback(rng.usize(..=opening.len())) {
                assert!(matches!(error, MatchError::BudgetTooSmall { .. }), "{error}");
                assert_eq!(matcher.tokens(), opening);
            }
            while !matcher.is_finished() {
                let token = draw(AWKWARD.vocabulary(), &mask(&mut matcher), &mut rng);
                matcher.accept(token).unwrap();
            }
            assert!(matcher.tokens().len() <= opening.len() + budget, "{}", case.name);
        }
    }
}

#[test]
fn samples_of_a_real_vocabulary_end_valid_within_the_budget() {
    for case in cases::all() {
        let grammar = case.compile(&BUILTIN);
        let budget = smallest_budget(&grammar) + 4;
        let tokens = Sampler::new(&grammar, 0).document(Some(budget)).unwrap();
        let text = text_of(BUILTIN.vocabulary(), &tokens);
        assert!(tokens.len() < budget && (case.is_valid)(&text), "{}: {text:?}", case.name);
    }
}

/// The budget at which a mask first loses a token is where a bound that is too low would show.
fn audit_the_dearest_token(mut matcher: Matcher, vocabulary: &Vocabulary) {
    let mut allowed = tokens_in(&mask(&mut matcher));
    allowed.retain(|&token| vocabulary.text(token).is_some());
    let needed_after = |&token: &u32| {
        matcher.accept(token).unwrap();
        let needed = needed(&mut matcher);
        matcher.rollback(1).unwrap();
        (needed, token)
    };
    let Some((needed, dearest)) = allowed.iter().map(needed_after).max() else { return };
    if matcher.set_budget(needed).is_ok() {
        let place = text_of(vocabulary, &[matcher.tokens(), &[dearest]].concat());
        let is_promised = matcher.accept(dearest).is_ok();
        assert!(!is_promised || finishes_in(matcher, needed - 1), "{place:?}");
    }
}

#[test]
fn a_budget_binds_as_soon_as_some_token_leaves_too_little() {
    for case in cases::all() {
        let (grammar, mut rng) = (case.compile(&AWKWARD), Rng::with_seed(3));
        for _ in 0..30 {
            let mut matcher = grammar.matcher();
            accept_all(&mut matcher, &case.opening(&mut rng));
            for _ in 0..rng.usize(..4) {
                let token = draw(AWKWARD.vocabulary(), &mask(&mut matcher), &mut rng);
                matcher.accept(token).unwrap();
            }
            audit_the_dearest_token(matcher, AWKWARD.vocabulary());
        }
    }
}

#[test]
fn a_budget_allows_for_a_way_around_a_crowd_of_keys() {
    let plain: Vec<_> =
        (' '..='~').filter(|c| !matches!(c, '"' | '\\')).map(String::from).collect();
    let ones: Vec<_> = (1..12).map(|length| "1".repeat(length)).collect();
    for keys in [plain, ones] {
        let members = |value| list(keys.len(), |index| format!(r#""{}":{value}"#, keys[index]));
        let (came, named) = (members("0"), members(r#"{"const": "a long text"}"#));
        let cases = [
            ("{}".to_owned(), format!(r#"{{"":0,{came}"#)),
            (format!(r#"{{"properties": {{"": false, {named}}}}}"#), r#"{"ab":0"#.to_owned()),
        ];
        for (schema, opening) in cases {
            for ending in ["", ",", ",\""] {
                let matcher = after(&compile(&schema), &format!("{opening}{ending}"));
                audit_the_dearest_token(matcher, AWKWARD.vocabulary());
            }
        }
    }
}

/// Whether taking the lowest allowed token each time ends the output within `tokens`.
fn finishes_in(mut matcher: Matcher, tokens: usize) -> bool {
    for _ in 0..tokens {
        let token = tokens_in(&mask(&mut matcher))[0];
        matcher.accept(token).unwrap();
    }
    matcher.is_finished()
}

/// Compares masks with the reference at some places in `example`, under every `stride`th of the
/// budgets that may bind there.
fn audit_near_the_budget(grammar: &Grammar, example: &str, places: usize, stride: usize) {
    let (vocabulary, mut rng) = (grammar.vocabulary(), Rng::with_seed(4));
    for _ in 0..places {
        let (tokens, mut matcher) = (spell(vocabulary, example, &mut rng), grammar.matcher());
        accept_all(&mut matcher, &tokens[..rng.usize(..tokens.len())]);
        let (needed, text) = (needed(&mut matcher), text_of(vocabulary, matcher.tokens()));
        for spare in (rng.usize(..stride).min(2)..26).step_by(stride) {
            matcher.set_budget(needed + spare).unwrap();
            let is_same = mask(&mut matcher) == slow_mask(&mut matcher);
            assert!(is_same, "{spare} to spare after {text:?} of {example:?}");
        }
    }
}

#[test]
fn masks_equal_the_reference_at_every_distance_from_the_budget() {
    for case in cases::all() {
        audit_near_the_budget(&case.compile(&AWKWARD), case.example, 12, 1);
        audit_near_the_budget(&case.compile(&BUILTIN), case.example, 2, 13);
    }
}

#[test]
fn masks_equal_the_reference_where_something_follows_a_regex() {
    let regex = |pattern: &str| Format::Regex(pattern.into());
    let literal = |text: &str| Format::Literal(text.into());
    let formats = [
        (vec![regex("[^<]{2,}"), literal("</think>yes")], "hm. é日本</think>yes"),
        (vec![regex("[a-z]+é?"), regex("(ame|日本)+"), literal("\":1")], "nameé日本ame\":1"),
        (vec![regex("[a-z ]*"), Format::Schema(r#"{"minItems": 2}"#.into())], "so true [1,12]"),
    ];
    for (pieces, example) in formats {
        let grammar = AWKWARD.format(&Format::Sequence(pieces), &Options::default()).unwrap();
        audit_near_the_budget(&grammar, example, 24, 1);
    }
}

#[test]
fn masks_equal_the_reference_in_keys_and_in_strings_of_several_readings() {
    let schemas = [
        (
            r#"{"properties": {"name": {"const": [1, 2]}, "a": {"minLength": 1}}}"#,
            r#"{"nam":1,"":2,"a":"b","x":{"a":"","ag":3},"name":[1,2]}"#,
        ),
        (
            r#"{"patternProperties": {"^a": {"const": "red"}, "é$": {"minimum": 12}}}"#,
            r#"{"age":"red","tags":1,"é":36,"ag":"red"}"#,
        ),
        (r#"{"propertyNames": {"minLength": 1}, "minProperties": 2}"#, r#"{"a":1,"ag":2}"#),
        (r#"{"propertyNames": {"pattern": "^na"}, "minProperties": 2}"#, r#"{"name":1,"na":2}"#),
        (
            r#"{"items": {"anyOf": [{"maxLength": 3}, {"pattern": "^[a-z日]+本{3}$"},
                {"enum": ["named"]}]}}"#,
            r#"["name日本本本","é\n","named"]"#,
        ),
    ];
    for (schema, example) in schemas {
        audit_near_the_budget(&compile(schema), example, 40, 1);
    }
}

#[test]
fn masks_equal_the_reference_where_items_and_keys_may_repeat() {
    let schemas = [
        (r#"{"uniqueItems": true, "items": {"type": "string"}}"#, r#"["a","","ab","b","a\"",","]"#),
        (r#"{"uniqueItems": true, "minItems": 4}"#, r#"["",",",":","a"]"#),
        (r#"{"uniqueItems": true, "items": {"type": "number"}}"#, "[0,1,12,-0.5,10,1.2,36]"),
        (r#"{"uniqueItems": true}"#, r#"[{"a":"b"},{"a":"","":1},{"a":"red"},[1],[12]]"#),
        (r#"{"patternProperties": {"^[a-z,:]*$": {}}}"#, r#"{"":"",",":1,"a":{"":2},"ag":3}"#),
    ];
    for (schema, example) in schemas {
        audit_near_the_budget(&compile(schema), example, 40, 1);
        audit_near_the_budget(&BUILTIN.json_schema(schema).unwrap(), example, 6, 5);
    }
}

#[test]
fn an_ample_budget_changes_no_mask() {
    for case in cases::all() {
        let grammar = case.compile(&AWKWARD);
        let tokens = spell(AWKWARD.vocabulary(), case.example, &mut Rng::with_seed(0));
        for budget in [tokens.len() + 120, usize::MAX] {
            let (mut free, mut bound) = (grammar.matcher(), grammar.matcher());
            bound.set_budget(budget).unwrap();
            for &token in &tokens {
                assert_eq!(mask(&mut bound), mask(&mut free), "{}", case.name);
                bound.accept(token).and(free.accept(token)).unwrap();
            }
            assert!(!bound.budget_shaped(), "{}", case.name);
        }
    }
}

#[test]
fn a_budget_that_is_too_small_gives_the_number_needed_and_changes_nothing() {
    for case in cases::all() {
        let mut matcher = case.compile(&AWKWARD).matcher();
        let (before, needed) = (mask(&mut matcher), needed(&mut matcher));
        let error = MatchError::BudgetTooSmall { needed, given: needed - 1, is_lower_bound: false };
        assert_eq!(matcher.set_budget(needed - 1), Err(error), "{}", case.name);
        assert_eq!(mask(&mut matcher), before);
        assert_eq!(matcher.set_budget(needed), Ok(()), "{}", case.name);
    }
}

#[test]
fn the_completion_is_counted_in_real_tokens() {
    let grammar = BUILTIN.json_schema(r#"{"const": {"description": "international"}}"#).unwrap();
    let tokens = BUILTIN.vocabulary().encode(r#"{"description":"international"}"#).unwrap();
    assert!(smallest_budget(&grammar) <= tokens.len() + 1);
}

#[test]
fn shaping_follows_the_tokens_that_are_held() {
    let mut matcher = compile(r#"{"type": "string"}"#).matcher();
    matcher.set_budget(4).unwrap();
    accept_all(&mut matcher, &b"\"a".map(u32::from));
    assert!(!matcher.budget_shaped());
    assert!(!matcher.allows(0xFF) && !matcher.budget_shaped(), "the grammar refused that one");
    assert!(!matcher.allows(b'b'.into()) && matcher.budget_shaped());
    assert!(matcher.clone().budget_shaped());
    matcher.rollback(1).unwrap();
    assert!(!matcher.budget_shaped());
    matcher.reset();
    accept_all(&mut matcher, &b"\"no budget is left on".map(u32::from));
}

#[test]
fn a_spent_thinking_budget_leaves_only_the_marker() {
    for case in cases::thoughts() {
        let (grammar, mut rng) = (case.compile(&AWKWARD), Rng::with_seed(0));
        for budget in (0..60).map(|round| round % 6) {
            let (mut matcher, mut free) = (grammar.matcher(), grammar.matcher());
            matcher.set_thinking_budget(budget);
            for _ in 0..budget {
                let row = mask(&mut matcher);
                assert_eq!(row, mask(&mut free));
                let token = draw(AWKWARD.vocabulary(), &row, &mut rng);
                matcher.accept(token).and(free.accept(token)).unwrap();
            }
            // The rest of a character, and the marker a byte at a time.
            for _ in 0..3 + "</think>".len() {
                let token = draw(AWKWARD.vocabulary(), &mask(&mut matcher), &mut rng);
                matcher.accept(token).unwrap();
            }
            let text = text_of(AWKWARD.vocabulary(), matcher.tokens());
            let markers = ["</think>", "\n\n", "aab\n"];
            assert!(markers.iter().any(|marker| text.contains(marker)), "{budget}: {text:?}");
        }
    }
}

#[test]
fn a_thinking_budget_spares_the_text_after_the_marker() {
    let format = reasoning("</think>", Format::Text { until: Vec::new() });
    let mut matcher = AWKWARD.format(&format, &Options::default()).unwrap().matcher();
    matcher.set_thinking_budget(2);
    accept_all(&mut matcher, &b"hm".map(u32::from));
    assert!(!matcher.allows(b'm'.into()) && matcher.allows(b'<'.into()));
    assert_eq!(matcher.forced_tokens(), [special("</think>")]);
    matcher.accept(special("</think>")).unwrap();
    accept_all(&mut matcher, &b"an answer of any length".map(u32::from));
}
