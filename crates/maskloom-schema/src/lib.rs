//! Turns a JSON Schema into a byte machine that accepts exactly its valid documents.
//!
//! This crate knows nothing of tokens. Programs use it through the `maskloom` crate.

mod algebra;
pub mod compile;
mod error;
mod id;
pub mod json;
pub mod language;
pub mod machine;
pub mod number;
mod options;
mod outline;
mod patterns;
mod program;
mod read;
mod repertoire;
mod subset;
pub mod work;

pub use algebra::Bounds;
pub use error::{ErrorKind, Note, NoteKind, SchemaError};
pub use id::Span;
pub use options::{Draft, KeyOrder, Options, Reading, UnlistedKeys, Whitespace};
pub use outline::{Format, Outline, Piece, Triggers};
pub use patterns::{Pattern, Patterns};
pub use program::{Literals, Program, TextRule};
pub use repertoire::Repertoire;
pub use subset::subset;
