//! Turns a JSON Schema into a byte machine.

mod error;
pub mod json;
pub mod language;
pub mod number;
mod options;
mod subset;
pub mod work;

pub use error::{ErrorKind, Note, NoteKind, SchemaError};
pub use options::{Draft, KeyOrder, Options, Reading, UnlistedKeys, Whitespace};
pub use subset::subset;
