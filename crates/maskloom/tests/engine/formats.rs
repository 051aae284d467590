//! Where the pieces of a format meet: markers, the ends of free text, and repeats.

use fastrand::Rng;
use maskloom::{Format, Grammar, Matcher, Options, reasoning};

use crate::budget::{needed, smallest_budget};
use crate::support::*;

fn grammar(format: &Format) -> Grammar {
    AWKWARD.format(format, &Options::default()).unwrap()
}

fn literal(text: &str) -> Format {
    Format::Literal(text.into())
}

fn text(until: &[&str]) -> Format {
    Format::Text { until: until.iter().map(|&text| text.into()).collect() }
}

fn sequence<const N: usize>(parts: [Format; N]) -> Format {
    Format::Sequence(parts.into())
}

fn either<const N: usize>(parts: [Format; N]) -> Format {
    Format::Choice(parts.into())
}

fn repeat(item: Format, min: u32, max: u32) -> Format {
    Format::Repeat { item: item.into(), min, max: Some(max) }
}

fn schema(text: &str) -> Format {
    Format::Schema(text.into())
}

/// Walks to the end, and checks each mask against the reference.
fn walk(mut matcher: Matcher, rng: &mut Rng) -> Vec<u32> {
    while !matcher.is_finished() {
        let row = mask(&mut matcher);
        assert_eq!(row, slow_mask(&mut matcher), "after {:?}", matcher.tokens());
        matcher.accept(draw(AWKWARD.vocabulary(), &row, rng)).unwrap();
    }
    matcher.tokens().to_vec()
}

#[test]
fn free_text_ends_at_the_first_marker() {
    let hashes = grammar(&sequence([text(&["###"]), literal("###"), literal("1")]));
    assert_verdicts(&hashes, &["x###1", "x## ###1", "###1"], &["x####1", "x#####1"]);

    let calls = either([literal("[[1"), literal("<2"), literal("")]);
    let brackets = grammar(&sequence([text(&["[[", "<"]), calls]));
    assert_verdicts(&brackets, &["x[[1", "x[<2", "x[", "[x[[1"], &["x[[[1"]);

    let excluded = grammar(&sequence([text(&["bc", "c"]), literal("cc")]));
    assert_verdicts(&excluded, &["acc", "b cc"], &["bcc"]);
}

#[test]
fn both_budgets_hold_together() {
    let long = schema(r#"{"type": "array", "minItems": 20}"#);
    let formats = [
        reasoning("</think>\n<", schema(r#"{"type": "integer"}"#)),
        either([reasoning("</a>", literal("1")), reasoning("name", long)]),
        reasoning("\n\n", literal("é日本")),
        reasoning("é日", text(&["<tool_call>"])),
    ];
    let mut rng = Rng::with_seed(0);
    for grammar in formats.iter().map(grammar) {
        for round in 0..60 {
            let (mut matcher, budget) = (grammar.matcher(), smallest_budget(&grammar) + round / 5);
            matcher.set_budget(budget).unwrap();
            matcher.set_thinking_budget(round % 5);
            let tokens = walk(matcher, &mut rng);
            assert!(tokens.len() <= budget, "{:?}", text_of(AWKWARD.vocabulary(), &tokens));
        }
    }
}

#[test]
fn no_budget_cuts_a_character() {
    let grammar = grammar(&reasoning("</think>", literal("1")));
    let mut thinker = grammar.matcher();
    thinker.set_thinking_budget(1);
    thinker.accept(0xF0).unwrap();
    assert!(!thinker.allows(special("</think>")) && !thinker.allows(b'<'.into()));
    accept_all(&mut thinker, &[0x9F, 0xA6, 0x80]);
    assert!(thinker.allows(special("</think>")) && !thinker.allows(b'a'.into()));

    for (spare, leads) in [(1, [false; 2]), (2, [true, false]), (4, [true; 2])] {
        let mut matcher = grammar.matcher();
        matcher.set_budget(smallest_budget(&grammar) + spare).unwrap();
        let row = mask(&mut matcher);
        assert_eq!([0xC3, 0xF0].map(|lead| has(&row, lead)), leads, "{spare}");
    }
}

#[test]
fn a_thinking_budget_ends_only_a_first_text_that_a_marker_closes() {
    let thoughts = || sequence([literal("<"), reasoning("</think>", literal("1"))]);
    let goes_on = |format: Format| {
        let mut matcher = grammar(&format).matcher();
        matcher.set_thinking_budget(2);
        accept_all(&mut matcher, &b"<a".map(u32::from));
        matcher.allows(b'a'.into())
    };
    assert!(!goes_on(either([schema("{}"), thoughts()])));
    assert!(!goes_on(sequence([Format::Regex(r"\s*".into()), thoughts()])));
    assert!(goes_on(sequence([repeat(sequence([literal("["), thoughts()]), 0, 1), thoughts()])));
    assert!(goes_on(sequence([text(&["[ARGS]"]), repeat(literal("[ARGS]"), 0, 1)])));
}

#[test]
fn a_completion_counts_a_special_token_as_one() {
    let call = sequence([literal("[TOOL_CALLS]7[ARGS]"), schema("{}"), literal("</tool_call>")]);
    assert_eq!(smallest_budget(&grammar(&call)), 6);
    assert!(smallest_budget(&compile(r#"{"const": "[TOOL_CALLS]"}"#)) > 4);
}

#[test]
fn a_completion_takes_the_cheapest_reading() {
    let format = either([reasoning("a long marker", schema("{}")), literal("no")]);
    assert_eq!(needed(&mut after(&grammar(&format), "no")), 1);
}

#[test]
fn a_budget_that_holds_can_be_set_again() {
    let mut rng = Rng::with_seed(0);
    for case in crate::cases::all() {
        let grammar = case.compile(&AWKWARD);
        let (mut matcher, limit) = (grammar.matcher(), smallest_budget(&grammar) + 3);
        while !matcher.is_finished() {
            matcher.set_budget(limit - matcher.tokens().len()).expect(case.name);
            let token = draw(AWKWARD.vocabulary(), &mask(&mut matcher), &mut rng);
            matcher.accept(token).unwrap();
        }
    }
}

#[test]
fn checking_a_draft_does_not_count_as_shaping() {
    let mut matcher = after(&compile(r#"{"type": "string"}"#), "\"");
    matcher.set_budget(2).unwrap();
    assert_eq!(matcher.check_draft(&[b'a'.into()]), 0);
    assert!(!matcher.budget_shaped());
}

#[test]
fn an_end_token_stands_for_its_name_at_the_end() {
    let (end, other) = (special("<end>"), special("null"));
    let grammar = grammar(&literal("<end>7<end>"));
    assert!(!grammar.matcher().allows(end));
    let mut matcher = after(&grammar, "<end>7");
    let row = mask(&mut matcher);
    assert!(has(&row, end) && has(&row, b'<'.into()) && !has(&row, other));
    assert_eq!((matcher.forced_tokens(), needed(&mut matcher)), (vec![], 1));
    matcher.set_budget(1).unwrap();
    assert_eq!(tokens_in(&mask(&mut matcher)), [end]);
    matcher.accept(end).unwrap();
    assert!(matcher.is_finished() && matcher.is_complete());
    matcher.rollback(1).unwrap();
    assert!(!matcher.is_complete());
}

#[test]
fn jump_forward_leaves_a_choice_of_special_tokens_open() {
    let format = sequence([literal("7"), either([literal("</think>"), literal("</tool_call>")])]);
    let mut matcher = grammar(&format).matcher();
    assert_eq!(matcher.forced_bytes(), b"7</t");
    assert_eq!(matcher.forced_tokens(), [u32::from(b'7')]);
}

#[test]
fn a_repeat_counts_its_rounds_however_they_are_cut() {
    let word = || Format::Regex("a{1,2}b?".into());
    let valid = ["aa", "aaaaaa", "abab", "aabaab", "ababaa"];
    let invalid = ["a", "ab", "aaaaaaa", "ababaaa", "abababab"];
    assert_verdicts(&grammar(&repeat(word(), 2, 3)), &valid, &invalid);
    let rows = repeat(sequence([repeat(word(), 0, 2), repeat(literal(","), 0, 1)]), 0, 2);
    assert_verdicts(&grammar(&rows), &["", ",,", "aaaa,aaaa,", "aaaaaaaa"], &[",,a", "aaaaa,a"]);
}

#[test]
fn a_long_repeat_keeps_few_readings() {
    let items = [repeat(literal("a"), 0, 1), text(&[]), Format::Regex("[a-z]+ ?".into())];
    for item in items {
        let grammar = grammar(&repeat(item, 0, 20_000));
        within_megabytes(4, || assert!(after(&grammar, &"a".repeat(2000)).is_complete()));
    }
}

#[test]
fn masks_equal_the_reference_where_most_tokens_can_leave_a_regex() {
    let word = sequence([
        Format::Regex("[a-z]{1,4}".into()),
        repeat(either([literal("e"), literal(" ")]), 0, 1),
    ]);
    let format = sequence([repeat(word, 1, 3), schema(r#"{"type": "string"}"#)]);
    let grammar = BUILTIN.format(&format, &Options::default()).unwrap();
    for opening in ["", "ab", "abcdefg"] {
        let mut matcher = after(&grammar, opening);
        assert_eq!(mask(&mut matcher), slow_mask(&mut matcher), "{opening}");
        let budget = needed(&mut matcher) + 1;
        matcher.set_budget(budget).unwrap();
        assert_eq!(mask(&mut matcher), slow_mask(&mut matcher), "{opening} in {budget}");
    }
}
