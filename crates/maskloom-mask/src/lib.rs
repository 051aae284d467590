//! Turns a byte machine into token masks.
//!
//! Nearly all the work depends on the vocabulary alone, so an [`Index`] does it once and leaves
//! only sparse work to each step. Programs use this crate through the `maskloom` crate.

mod budget;
mod cache;
mod fill;
mod index;
mod logits;
mod pattern;
pub mod row;
mod vocabulary;
mod warm;

pub use budget::Planner;
pub use fill::Scratch;
pub use index::Index;
pub use index::markers::Markers;
pub use logits::{Logit, MaskTooShort, apply_mask};
pub use vocabulary::{Token, Vocabulary, VocabularyError};
