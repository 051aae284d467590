//! What the compiler tells its caller about a schema: why it is refused, and what it does not
//! enforce.

use std::fmt;

/// Why a schema is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not JSON.
    Syntax,
    /// The JSON is not a valid schema.
    Invalid,
    /// The schema is valid, but cannot be enforced exactly.
    Unsupported,
    /// No value satisfies the schema.
    Unsatisfiable,
    /// The schema is past a limit on size, nesting or compile work.
    Limit,
}

/// A refused schema: the place, the cause and, where there is one, the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("#{}: {}", .0.pointer, .0.message)]
pub struct SchemaError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    pointer: String,
    offset: Option<usize>,
    message: String,
}

impl SchemaError {
    /// An error at the JSON pointer `pointer`.
    pub fn new(kind: ErrorKind, pointer: impl Into<String>, message: impl Into<String>) -> Self {
        let (pointer, message) = (pointer.into(), message.into());
        Self(Box::new(Details { kind, pointer, offset: None, message }))
    }

    pub(crate) fn at_offset(mut self, offset: usize) -> Self {
        self.0.offset = Some(offset);
        self
    }

    /// The same error, for one that lies in another text than the caller's schema.
    pub(crate) fn within(self, source: &str) -> Self {
        Self::new(self.0.kind, self.0.pointer, format!("in {source}: {}", self.0.message))
    }

    /// The kind of fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The JSON pointer to the value at fault; empty for the whole schema.
    pub fn pointer(&self) -> &str {
        &self.0.pointer
    }

    /// The byte of the schema's text at which that value starts, if it lies in that text.
    pub fn offset(&self) -> Option<usize> {
        self.0.offset
    }

    /// The cause and the remedy, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

/// Why a part of a schema is not enforced as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NoteKind {
    /// The specification makes it an annotation: an unknown keyword or format.
    Annotation,
    /// The schema's draft ignores it.
    Ignored,
    /// `strict = false` or the subset reading left it out, so output may break it.
    Dropped,
    /// Only a safe subset of what it allows is generated.
    Narrowed,
}

/// A part of a schema that is not enforced as written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Note {
    /// The JSON pointer to it.
    pub pointer: String,
    /// Why it is not.
    pub kind: NoteKind,
    /// The same for people.
    pub message: String,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}: {}", self.pointer, self.message)
    }
}
