//! Turns a byte machine into token masks.

mod logits;
mod vocabulary;

pub use logits::{Logit, MaskTooShort, apply_mask};
pub use vocabulary::{Token, Vocabulary, VocabularyError};
