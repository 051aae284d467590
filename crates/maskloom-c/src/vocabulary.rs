//! Vocabularies.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use crate::error::{Error, attempt, query};
use crate::raw::{self, create, given};

/// The bytes of each token, the end tokens, and the number of logits.
pub struct Vocabulary(pub(crate) maskloom::Vocabulary);

/// One token of a vocabulary. A zeroed one is an unused id.
#[repr(C)]
pub struct Token {
    /// Its text, which need not be whole UTF-8 or end with a zero, or a special token's name.
    pub bytes: *const c_char,
    /// The number of bytes.
    pub length: usize,
    /// Whether it is a control token, which JSON never holds.
    pub special: bool,
}

impl Token {
    /// # Safety
    /// `bytes` leads to `length` bytes.
    unsafe fn read(&self) -> Result<maskloom::Token, Error> {
        // SAFETY: promised by the caller.
        let bytes = unsafe { raw::list("bytes", self.bytes.cast::<u8>(), self.length) }?;
        Ok(match bytes {
            [] => maskloom::Token::Unused,
            name if self.special => maskloom::Token::Special(String::from_utf8_lossy(name).into()),
            text => maskloom::Token::Text(text.to_vec()),
        })
    }
}

/// Reads a model's folder, with the end tokens and the width that its config files give.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_vocabulary_from_model_dir(
    dir: *const c_char,
    out: Option<&mut MaybeUninit<Box<Vocabulary>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let dir = unsafe { raw::text("dir", dir) }?;
        create(out, || Ok(Vocabulary(maskloom::Vocabulary::from_model_dir(dir)?)))
    })
}

/// Reads a `tokenizer.json`. `ends` are the ids of the end tokens.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_vocabulary_from_file(
    path: *const c_char,
    ends: *const u32,
    end_count: usize,
    out: Option<&mut MaybeUninit<Box<Vocabulary>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (path, ends) =
            unsafe { (raw::text("path", path)?, raw::list("ends", ends, end_count)?) };
        create(out, || Ok(Vocabulary(maskloom::Vocabulary::from_file(path, ends)?)))
    })
}

/// Reads the text of a `tokenizer.json`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_vocabulary_from_json(
    json: *const c_char,
    ends: *const u32,
    end_count: usize,
    out: Option<&mut MaybeUninit<Box<Vocabulary>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (json, ends) =
            unsafe { (raw::text("json", json)?, raw::list("ends", ends, end_count)?) };
        create(out, || Ok(Vocabulary(maskloom::Vocabulary::from_json(json, ends)?)))
    })
}

/// Copies tokens given in the order of their ids.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_vocabulary_from_tokens(
    tokens: *const Token,
    token_count: usize,
    ends: *const u32,
    end_count: usize,
    out: Option<&mut MaybeUninit<Box<Vocabulary>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (tokens, ends) = unsafe {
            let tokens = raw::list("tokens", tokens, token_count)?.iter().map(|token| token.read());
            (tokens.collect::<Result<Vec<_>, _>>()?, raw::list("ends", ends, end_count)?)
        };
        create(out, || Ok(Vocabulary(maskloom::Vocabulary::from_tokens(tokens, ends)?)))
    })
}

/// The same tokens, for a model with this many logits.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_vocabulary_with_width(
    vocabulary: Option<&Vocabulary>,
    logits: usize,
    out: Option<&mut MaybeUninit<Box<Vocabulary>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        create(out, || Ok(Vocabulary(given("vocabulary", vocabulary)?.0.with_width(logits)?)))
    })
}

/// The number of logits that a mask covers.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_vocabulary_width(vocabulary: Option<&Vocabulary>) -> usize {
    query(vocabulary, |vocabulary| vocabulary.0.width())
}

/// The number of 32-bit words in one mask.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_vocabulary_mask_words(vocabulary: Option<&Vocabulary>) -> usize {
    query(vocabulary, |vocabulary| vocabulary.0.mask_words())
}

/// Frees a vocabulary.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_vocabulary_free(vocabulary: Option<Box<Vocabulary>>) {
    query(vocabulary, drop)
}
