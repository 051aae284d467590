//! Errors as handles, and the two guards that stop a panic at the boundary.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use maskloom::{MaskTooShort, MatchError, SchemaError, VocabularyError};

use crate::raw;

/// What went wrong.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Nothing did: the error is NULL.
    None,
    /// An argument is NULL, misaligned, not UTF-8 or out of range.
    Argument,
    /// A tokenizer cannot be read or used.
    Vocabulary,
    /// A schema, pattern or structural tag is refused.
    Schema,
    /// The token is not allowed here.
    Refused,
    /// No known completion fits in the token budget.
    Budget,
    /// Another call on a matcher or a mask failed, such as one with too short a row.
    Match,
    /// A bug in maskloom. Free the matcher that it happened on.
    Internal,
}

/// A failure, with a message for people.
pub struct Error {
    kind: ErrorKind,
    message: CString,
    pointer: CString,
}

impl Error {
    fn new(kind: ErrorKind, message: &str) -> Self {
        Error { kind, message: raw::c_string(message), pointer: CString::default() }
    }

    pub(crate) fn argument(name: &str, fault: &str) -> Self {
        Error::new(ErrorKind::Argument, &format!("`{name}` {fault}"))
    }
}

impl From<VocabularyError> for Error {
    fn from(error: VocabularyError) -> Self {
        Error::new(ErrorKind::Vocabulary, &error.to_string())
    }
}

impl From<SchemaError> for Error {
    fn from(error: SchemaError) -> Self {
        let pointer = raw::c_string(error.pointer());
        Error { pointer, ..Error::new(ErrorKind::Schema, &error.to_string()) }
    }
}

impl From<MatchError> for Error {
    fn from(error: MatchError) -> Self {
        let kind = match error {
            MatchError::Refused { .. } => ErrorKind::Refused,
            MatchError::BudgetTooSmall { .. } => ErrorKind::Budget,
            _ => ErrorKind::Match,
        };
        Error::new(kind, &error.to_string())
    }
}

impl From<MaskTooShort> for Error {
    fn from(error: MaskTooShort) -> Self {
        Error::new(ErrorKind::Match, &error.to_string())
    }
}

/// Runs a call that can fail, and gives C's view of the outcome.
pub(crate) fn attempt(call: impl FnOnce() -> Result<(), Error>) -> Option<Box<Error>> {
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Error::new(ErrorKind::Internal, &format!("a bug in maskloom: {cause}")))
    });
    outcome.err().map(Box::new)
}

/// Runs a call that has no error to return. A null handle or a panic gives false or zero.
pub(crate) fn query<H, T: Default>(handle: Option<H>, call: impl FnOnce(H) -> T) -> T {
    catch_unwind(AssertUnwindSafe(|| handle.map(call))).ok().flatten().unwrap_or_default()
}

/// The kind of the error.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_error_get_kind(error: Option<&Error>) -> ErrorKind {
    error.map_or(ErrorKind::None, |error| error.kind)
}

/// The place, cause and remedy. Never NULL; it lives as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_error_message(error: Option<&Error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// The JSON pointer of a schema error, or "". It lives as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_error_pointer(error: Option<&Error>) -> *const c_char {
    error.map_or(c"", |error| &error.pointer).as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_error_free(error: Option<Box<Error>>) {
    drop(error);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = attempt(|| panic!("state {} is missing", std::hint::black_box(7))).unwrap();
        assert_eq!(error.kind, ErrorKind::Internal);
        assert_eq!(error.message, c"a bug in maskloom: state 7 is missing");
    }

    #[test]
    fn a_panic_in_a_query_gives_false() {
        assert!(!query(Some(()), |()| -> bool { panic!("broken") }));
    }
}
