//! Vocabularies, random steps and verdicts for all the tests.

use std::sync::LazyLock;

use fastrand::Rng;
use maskloom::{Compiler, Grammar, Matcher, Options, SchemaError, Token, Vocabulary};

/// The first two end the output. The last looks like JSON, and is never allowed in it.
const SPECIAL: [&str; 8] =
    ["<end>", "null", "</think>", "<tool_call>", "</tool_call>", "[TOOL_CALLS]", "[ARGS]", "true"];

/// Text to cut tokens from at any byte: across structure, escapes, characters and markers.
const QUARRY: &str = concat!(
    r#"{"name":"Ada","age":36,"tags":["a","b"],"x":{"a":[[],{}],"":-0.5e+10},"ok":true}"#,
    "{ \"a\": [ 1, 12, null ],\n  \"b\" :\n\t\"red\" }",
    r#""\"\\\n\u00e9\ud83d\ude00","é日本😀","2024-02-29","#,
    "hm.</think>{\"a</think>\n</thin<</think>yes",
    "so<tool_call>\n{\"name\": \"add\", \"arguments\": {\"a\": 1}}\n</tool_call>\n<tool_call>",
    "[TOOL_CALLS][{\"}}, {\"}}][TOOL_CALLS]add[ARGS]{}}; {\"name\":",
);

/// Every byte under its own number, special tokens, awkward tokens, gaps, and padding.
pub fn awkward_vocabulary() -> Vocabulary {
    let mut rng = Rng::with_seed(1);
    let bytes = (0..=u8::MAX).map(|byte| Token::Text(vec![byte]));
    let special = SPECIAL.map(|name| Token::Special(name.into()));
    let cuts = (0..300).map(|_| {
        let length = rng.usize(2..=4) * rng.usize(1..=2) + rng.usize(..2);
        Token::Text(QUARRY.as_bytes()[rng.usize(..=QUARRY.len() - length)..][..length].to_vec())
    });
    let tokens = bytes.chain(special).chain([Token::Unused]).chain(cuts);
    Vocabulary::from_tokens(tokens, &[256, 257]).unwrap().with_width(610).unwrap()
}

pub static AWKWARD: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(awkward_vocabulary()));
pub static BUILTIN: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(Vocabulary::builtin()));

#[track_caller]
pub fn compile(schema: &str) -> Grammar {
    compile_with(schema, &Options::default())
}

#[track_caller]
pub fn compile_with(schema: &str, options: &Options) -> Grammar {
    AWKWARD.json_schema_with(schema, options).unwrap()
}

#[track_caller]
pub fn refusal(schema: &str) -> SchemaError {
    AWKWARD.json_schema(schema).unwrap_err()
}

pub fn special(name: &str) -> u32 {
    AWKWARD.vocabulary().special_tokens().find(|&(_, other)| other == name).unwrap().0
}

pub fn has(row: &[u32], token: u32) -> bool {
    row[token as usize / 32] >> (token % 32) & 1 == 1
}

pub fn tokens_in(row: &[u32]) -> Vec<u32> {
    (0..32 * row.len() as u32).filter(|&token| has(row, token)).collect()
}

/// The mask, written over a dirty row.
pub fn mask(matcher: &mut Matcher) -> Vec<u32> {
    let mut row = vec![0x5555_AAAA; matcher.mask_words()];
    matcher.fill_mask(&mut row).unwrap();
    row
}

pub fn slow_mask(matcher: &mut Matcher) -> Vec<u32> {
    let mut row = vec![0x5555_AAAA; matcher.mask_words()];
    matcher.fill_mask_slowly(&mut row).unwrap();
    row
}

#[track_caller]
pub fn accept_all(matcher: &mut Matcher, tokens: &[u32]) {
    tokens.iter().try_for_each(|&token| matcher.accept(token)).unwrap();
}

/// A matcher that has read `text`, a byte at a time.
#[track_caller]
pub fn after(grammar: &Grammar, text: &str) -> Matcher {
    let byte_token = |byte| grammar.vocabulary().byte_token(byte).unwrap();
    let mut matcher = grammar.matcher();
    accept_all(&mut matcher, &text.bytes().map(byte_token).collect::<Vec<_>>());
    matcher
}

pub fn text_of(vocabulary: &Vocabulary, tokens: &[u32]) -> String {
    String::from_utf8_lossy_owned(vocabulary.decode(tokens))
}

/// One of the tokenizations of `text`, with special tokens for some of the markers in it.
pub fn spell(vocabulary: &Vocabulary, text: &str, rng: &mut Rng) -> Vec<u32> {
    let (mut rest, mut tokens) = (text.as_bytes(), Vec::new());
    while !rest.is_empty() {
        let marker = |id| vocabulary.special_name(id).filter(|name| name.starts_with(['<', '[']));
        let bytes = |id| vocabulary.text(id).or(marker(id).map(str::as_bytes));
        let fitting = (0..vocabulary.len() as u32)
            .filter_map(|id| Some((id, bytes(id).filter(|bytes| rest.starts_with(bytes))?.len())));
        let (token, length) = rng.choice(fitting.collect::<Vec<_>>()).unwrap();
        tokens.push(token);
        rest = &rest[length..];
    }
    tokens
}

/// A token of the mask. Half the draws are among those that open or close something.
#[track_caller]
pub fn draw(vocabulary: &Vocabulary, row: &[u32], rng: &mut Rng) -> u32 {
    let allowed = tokens_in(row);
    let is_structural = |&token: &u32| {
        vocabulary
            .text(token)
            .is_none_or(|text| text.iter().any(|byte| b"\"[]{},<>".contains(byte)))
    };
    let structural: Vec<_> = allowed.iter().copied().filter(is_structural).collect();
    let pool = if structural.is_empty() || rng.bool() { allowed } else { structural };
    rng.choice(pool).expect("a mask is never empty")
}

/// Whether `text` is a whole output. Each mask on the way must agree with `accept`.
#[track_caller]
pub fn takes(grammar: &Grammar, text: &str) -> bool {
    let vocabulary = grammar.vocabulary();
    let mut matcher = grammar.matcher();
    let tokens = text.bytes().map(|byte| vocabulary.byte_token(byte).unwrap());
    for token in tokens.chain([vocabulary.end_tokens()[0]]) {
        let is_set = has(&mask(&mut matcher), token);
        assert_eq!(matcher.accept(token).is_ok(), is_set, "token {token} in {text:.200}");
        if !is_set {
            return false;
        }
    }
    true
}

#[track_caller]
pub fn assert_verdicts(grammar: &Grammar, valid: &[&str], invalid: &[&str]) {
    for (texts, verdict) in [(valid, true), (invalid, false)] {
        for text in texts {
            assert_eq!(takes(grammar, text), verdict, "{text:.200}");
        }
    }
}

/// `count` items with commas between them.
pub fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

/// Runs `work` and checks the most heap memory that it holds at once.
#[track_caller]
pub fn within_megabytes<T>(limit: u64, work: impl FnOnce() -> T) -> T {
    let mut result = None;
    let peak = allocation_counter::measure(|| result = Some(work())).bytes_max >> 20;
    assert!(peak < limit, "it took {peak} MB");
    result.unwrap()
}
