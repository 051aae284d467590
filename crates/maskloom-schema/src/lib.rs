//! Turns a JSON Schema into a byte machine.

pub mod language;
pub mod number;
mod error;
pub mod json;
mod options;
pub mod work;

pub use error::{ErrorKind, Note, NoteKind, SchemaError};
pub use options::{Draft, KeyOrder, Options, Reading, UnlistedKeys, Whitespace};
