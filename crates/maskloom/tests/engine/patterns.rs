//! The masks of patterns and long lists against the reference, on a vocabulary large enough for rows to be used.

use std::sync::LazyLock;

use fastrand::Rng;
use maskloom::{Compiler, Format, Grammar, Options, Token, Vocabulary};
use serde_json::json;

use crate::support::{mask, slow_mask, tokens_in};

const ATOMS: [&str; 24] = [
    "[a-z]",
    "[A-Z]",
    "[A-Za-z]",
    "[a-f0-9]",
    r"\d",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    ".",
    "[^a]",
    r"[^\n]",
    r"[\s\S]",
    r"\p{L}",
    r"\P{L}",
    "[а-я]",
    r"[^\x00-\x7f]",
    r"[\x00-\x7f]",
    " ",
    "-",
    r"\.",
    "ab",
    "é",
    r#"["\\]"#,
];
const COUNTS: [&str; 9] = ["", "", "+", "+", "*", "?", "{2}", "{1,4}", "{0,20}"];

/// Words in several cases and scripts, with odd characters among them, some cut at any byte.
static WORDY: LazyLock<Compiler> = LazyLock::new(|| {
    const SCRIPTS: [&str; 7] =
        ["abcdefgz", "abcdefgz", "abcdefgz", "ABFZ", "0129", "абя日本é", "-._ "];
    const ODD: [&str; 14] =
        [" ", " ", " ", "-", ".", "_", "\"", "\\", "\\n", "\n", "\0", "\u{a0}", "\u{2028}", "😀"];
    let mut rng = Rng::with_seed(2);
    let words = (0..6000).map(|_| {
        let mut word = String::new();
        for _ in 0..rng.usize(1..=2) {
            word.extend(rng.choice(ODD).filter(|_| rng.u8(..3) == 0));
            let script: Vec<char> = rng.choice(SCRIPTS).unwrap().chars().collect();
            let letters: String =
                (0..rng.usize(1..5)).map(|_| rng.choice(&script).unwrap()).collect();
            word += &if rng.u8(..30) == 0 { letters.repeat(9) } else { letters };
        }
        let end = if rng.u8(..8) == 0 { rng.usize(1..=word.len()) } else { word.len() };
        Token::Text(word.as_bytes()[..end].to_vec())
    });
    let bytes = (0..=u8::MAX).map(|byte| Token::Text(vec![byte]));
    let tokens = [Token::Special("<end>".into())].into_iter().chain(bytes).chain(words);
    Compiler::new(Vocabulary::from_tokens(tokens, &[0]).unwrap())
});

fn pattern(rng: &mut Rng) -> String {
    let mut run = || -> String {
        let count = rng.usize(1..=3);
        (0..count).flat_map(|_| [rng.choice(ATOMS).unwrap(), rng.choice(COUNTS).unwrap()]).collect()
    };
    let (first, second) = (run(), run());
    match rng.u8(..5) {
        2 => format!("(?!.*(?:ab|gaz_|é-))(?:{first}|.*)"),
        0 => format!("(?:{first}|{second})"),
        1 => format!("{first}(?:{second}){{0,3}}"),
        _ => first,
    }
}

#[track_caller]
fn assert_masks_agree(grammar: &Grammar, opening: &[u8], rng: &mut Rng, name: &str) {
    let mut matcher = grammar.matcher();
    for &byte in opening {
        matcher.accept(grammar.vocabulary().byte_token(byte).unwrap()).unwrap();
    }
    for _ in 0..6 {
        let (quick, slow) = (mask(&mut matcher), slow_mask(&mut matcher));
        let differing: Vec<_> = quick.iter().zip(&slow).map(|(quick, slow)| quick ^ slow).collect();
        assert_eq!(tokens_in(&differing), [0; 0], "{name} after {:?}", matcher.tokens());
        matcher.accept(rng.choice(tokens_in(&slow)).unwrap()).unwrap();
    }
}

#[test]
fn masks_of_a_regex_agree_with_the_reference() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let source = pattern(rng);
        let mut parts = vec![Format::Regex(source.clone())];
        parts.extend((seed % 3 == 0).then(|| Format::Literal("_ab".into())));
        parts.extend((seed % 5 == 0).then(|| Format::Regex(pattern(rng))));
        let grammar = WORDY.format(&Format::Sequence(parts), &Options::default()).unwrap();
        // The second walk starts from masks that are cached.
        (0..2).for_each(|_| assert_masks_agree(&grammar, b"", rng, &source));
    }
}

#[test]
fn masks_of_a_patterned_string_agree_with_the_reference() {
    let mut compiled = 0;
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let [start, end] = ["^", "$"].map(|anchor| if rng.u8(..5) > 0 { anchor } else { "" });
        let mut schema =
            json!({"type": "string", "pattern": format!("{start}{}{end}", pattern(rng))});
        for (keyword, lengths) in [("minLength", 0..6), ("maxLength", 3..60)] {
            if rng.u8(..3) == 0 {
                schema[keyword] = rng.u32(lengths).into();
            }
        }
        // Some lengths leave no string.
        if let Ok(grammar) = WORDY.json_schema(&schema.to_string()) {
            assert_masks_agree(&grammar, b"\"", rng, &schema.to_string());
            compiled += 1;
        }
    }
    assert!(compiled > 150);
}

#[test]
fn masks_of_a_long_list_agree_with_the_reference() {
    let vocabulary = WORDY.vocabulary();
    let texts = (0..vocabulary.len() as u32).filter_map(|token| vocabulary.text(token));
    let words: Vec<_> = texts.filter_map(|text| str::from_utf8(text).ok()).collect();
    for count in [40, 400, 4000] {
        let rng = &mut Rng::with_seed(count as u64);
        let mut word = || *rng.choice(&words).unwrap();
        let values: Vec<_> = (0..count).map(|_| [word(), word()].concat()).collect();
        let schema = json!({"type": "array", "items": {"enum": values}, "uniqueItems": count < 99});
        let grammar = WORDY.json_schema(&schema.to_string()).unwrap();
        let opening = format!("[{},\"", json!(values[0]));
        (0..8).for_each(|_| assert_masks_agree(&grammar, opening.as_bytes(), rng, "a list"));
        let grammar = WORDY.choice(&values).unwrap();
        (0..16).for_each(|_| assert_masks_agree(&grammar, b"", rng, "a choice"));
    }
}
