//! The vocabulary that `tiktoken-rs` embeds.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::encoder::Encoder;
use super::table::TableBuilder;
use super::{Token, Vocabulary};

const LEN: u32 = 100_277;
const FIRST_SPECIAL: u32 = 100_256;
const END_OF_TEXT: u32 = 100_257;

pub(super) static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let bpe = tiktoken_rs::cl100k_base_singleton();
    let tokens = (0..LEN).map(|id| match bpe.decode_bytes(&[id]) {
        Ok(bytes) if id < FIRST_SPECIAL => Token::Text(bytes),
        Ok(name) => Token::Special(String::from_utf8_lossy_owned(name)),
        Err(_) => Token::Unused,
    });
    // `encode_ordinary` panics where its regex gives up on a very long run; `encode` does not.
    let encoder =
        Encoder::new(|| Some(Box::new(|text| Some(bpe.encode(text, &HashSet::new()).ok()?.0))));
    TableBuilder::from_tokens(tokens)
        .and_then(|tokens| Vocabulary::new(tokens, Some(encoder), &[END_OF_TEXT]))
        .expect("cl100k_base is a byte-level vocabulary within the limits")
});
