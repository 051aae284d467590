//! Why a vocabulary could not be loaded.

use std::path::PathBuf;

use super::Vocabulary;

/// Why a vocabulary could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VocabularyError {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The text is not a `tokenizer.json`.
    #[error("not a Hugging Face tokenizer.json: {cause}")]
    Malformed {
        /// What is wrong, and where.
        cause: String,
    },
    /// A configuration file of a model folder makes no sense.
    #[error("cannot use {}: {cause}", path.display())]
    Config {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        cause: String,
    },
    /// The bytes of a token cannot be told from the token alone.
    #[error(
        "the tokenizer's decoder ({decoder}) is not supported: only byte-level and SentencePiece \
         decoders are; pass each token's bytes to `Vocabulary::from_tokens` instead"
    )]
    UnknownDecoder {
        /// The decoder's stages.
        decoder: String,
    },
    /// No end token was given, or named by the model's files.
    #[error("no end token is known; give the ids that end a sequence{}", suggest(likely))]
    NoEndToken {
        /// The special tokens whose names are those of well-known end tokens.
        likely: Vec<(u32, String)>,
    },
    /// An end token is not in the vocabulary.
    #[error("end token {id} is past the tokenizer's {len} ids; is it another model's?")]
    UnknownEndToken {
        /// The end token.
        id: u32,
        /// The number of ids.
        len: usize,
    },
    /// Without a token for this byte alone, a document could be started and not finished.
    #[error(
        "no token writes the single byte {byte:#04x}, so a document could reach a dead end; each \
         printable ASCII character and UTF-8 continuation byte needs one, as byte-level BPE and \
         SentencePiece with byte fallback have"
    )]
    MissingByte {
        /// The first such byte.
        byte: u8,
    },
    /// The model has no logit for some text token or end token.
    #[error(
        "a width of {width} logits is too small for this tokenizer, which needs {needed}; \
         is it another model's?"
    )]
    TooNarrow {
        /// The width asked for.
        width: usize,
        /// The least width.
        needed: usize,
    },
    /// An id or the width is past [`Vocabulary::MAX_TOKENS`].
    #[error("{count} ids are more than the limit of {}", Vocabulary::MAX_TOKENS)]
    TooManyTokens {
        /// The number of ids that would be needed.
        count: usize,
    },
    /// A token is longer than [`Vocabulary::MAX_TOKEN_BYTES`].
    #[error("token {id} is longer than the limit of {} bytes", Vocabulary::MAX_TOKEN_BYTES)]
    TokenTooLong {
        /// The token.
        id: u32,
    },
    /// The tokens together are longer than [`Vocabulary::MAX_TOTAL_BYTES`].
    #[error("the tokens hold more than the limit of {} bytes", Vocabulary::MAX_TOTAL_BYTES)]
    TooLarge,
}

fn suggest(likely: &[(u32, String)]) -> String {
    let listed: Vec<_> = likely.iter().map(|(id, name)| format!("{id} `{name}`")).collect();
    if listed.is_empty() { String::new() } else { format!(", perhaps {}", listed.join(", ")) }
}
