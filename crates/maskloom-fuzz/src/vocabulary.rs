//! The vocabularies that checks run on: real ones, and small ones built to be awkward.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use maskloom::{Compiler, Token, Vocabulary};

/// Up to this many tokens, every mask can be compared whole with the slow reference.
const SMALL: usize = 2000;
const LONGEST_TOKEN: usize = 12;

/// Text to cut tokens from, at any byte: across structure, inside escapes, inside characters.
const QUARRY: &str = concat!(
    r#"{"a":1,"b":[true,false,null],"ab":{"c":"a","":-0.5e+10},"é":"aa"}"#,
    r#"[{"a":"b"},{"a":"b"},[[],{}],[1,1,2],["a","a","b"],"",10,12.0,100,0.25,-3]"#,
    r#"{ "a": "ab", "b": [ 0, 1 ], "c": { }, "a": "x_1" }"#,
    "{\n  \"b\": [\n\t\"abc\",\n    2.5\n  ] ,\"c\" :\n null\n}",
    r#""\"\\\/\n\t\u0061\u00e9\ud83d\ude00\udc00\u0000\u001f a\"b""#,
    "\"aé日本😀a\u{2028}😀é\",\"Ba-0 _\u{7f}\"",
    r#""2024-02-29T23:59:60Z","1.2.3.4","::1","a@b.co","P1D""#,
);

/// Punctuation that real vocabularies hold in one token.
const JOINTS: &str = r#"]] ]} }] }} ], }, ]," }," "] "} ", "," {" [[[ ":{" ":["#;

/// `text` up to the first key that it opens, or into that if it starts with a `b`, and short of any
/// pair of surrogates. After a quote, it splits no character except by a backslash.
fn tamed(text: &[u8]) -> &[u8] {
    let opens_key = |at: usize| {
        text[at] == b'"' && matches!(text[..at].trim_ascii_end().last(), Some(b',' | b'{'))
    };
    let end = (0..text.len()).find_map(|at| match text[at..] {
        [b'"', b'b', ..] if opens_key(at) => Some(at + 2),
        [b'\\', b'u', ..] if text[..at].contains(&b'"') => Some(at + 1),
        [b'\\', b'u', b'd', ..] => Some(at + 3),
        [0x80..=0xff, ..] if text[..at].contains(&b'"') => Some(at),
        _ => opens_key(at).then_some(at + 1),
    });
    &text[..end.unwrap_or(text.len())]
}

/// A compiler, and the means to spell any text in its tokens.
pub struct Model {
    /// Shared by every schema, so that its caches are under test too.
    pub compiler: Compiler,
    ids: HashMap<Vec<u8>, u32>,
}

impl Model {
    /// From a `tokenizer.json`.
    pub fn from_file(path: &Path) -> Result<Model> {
        let vocabulary = Vocabulary::from_file(path, &[maskloom_corpus::end_token(path)?])?;
        Ok(Model::new(Compiler::new(vocabulary)))
    }

    /// On the real vocabulary that is built in.
    pub fn builtin() -> Model {
        Model::new(Compiler::new(Vocabulary::builtin()))
    }

    /// On every single byte and a few hundred awkward tokens, in a random order.
    ///
    /// Odd seeds get a cache so small that it is evicting all the time. Every other pair of seeds
    /// keeps its tokens as short of the next key as real ones are, and three pairs in four get real
    /// ones' punctuation. A budget's bounds make use of both.
    pub fn synthetic(seed: u64) -> Model {
        let mut rng = Rng::with_seed(seed);
        let mut tokens: Vec<_> = (0..=u8::MAX).map(|byte| Token::Text(vec![byte])).collect();
        for _ in 0..400 {
            let length = 2 + rng.usize(..LONGEST_TOKEN - 1).min(rng.usize(..LONGEST_TOKEN - 1));
            let start = rng.usize(..=QUARRY.len() - length);
            let text = &QUARRY.as_bytes()[start..start + length];
            tokens.push(Token::Text(if seed % 4 < 2 { text } else { tamed(text) }.to_vec()));
        }
        if seed % 8 >= 2 {
            tokens.extend(JOINTS.split(' ').map(|text| Token::Text(text.into())));
        }
        tokens.extend([Token::Special("true".to_owned()), Token::Unused]);
        rng.shuffle(&mut tokens);
        let ends = [0, 1].map(|offset| tokens.len() as u32 + offset);
        tokens.extend(["<end>", "}"].map(|name| Token::Special(name.to_owned())));
        let width = tokens.len() + rng.usize(..70);
        let vocabulary = Vocabulary::from_tokens(tokens, &ends).and_then(|v| v.with_width(width));
        let vocabulary = vocabulary.expect("every byte has a token");
        Model::new(match seed % 2 {
            0 => Compiler::new(vocabulary),
            _ => Compiler::with_cache_limit(vocabulary, 16 << 10),
        })
    }

    fn new(compiler: Compiler) -> Model {
        let vocabulary = compiler.vocabulary();
        let ids = 0..vocabulary.len() as u32;
        let ids = ids.filter_map(|id| Some((vocabulary.text(id)?.to_vec(), id))).collect();
        Model { compiler, ids }
    }

    pub(crate) fn vocabulary(&self) -> &Vocabulary {
        self.compiler.vocabulary()
    }

    pub(crate) fn is_small(&self) -> bool {
        self.vocabulary().len() <= SMALL
    }

    /// One of the tokenizations of `text`, at random; none if a byte has no token.
    pub(crate) fn spell(&self, mut text: &[u8], rng: &mut Rng) -> Option<Vec<u32>> {
        let mut tokens = Vec::new();
        while !text.is_empty() {
            let most = if rng.bool() { LONGEST_TOKEN } else { rng.usize(1..=LONGEST_TOKEN) };
            let mut lengths = (1..=most.min(text.len())).rev();
            let (id, length) = lengths.find_map(|n| Some((*self.ids.get(&text[..n])?, n)))?;
            tokens.push(id);
            text = &text[length..];
        }
        Some(tokens)
    }
}
