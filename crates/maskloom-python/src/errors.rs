//! Turns each Rust error into the exception of the same name in `maskloom._errors`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use maskloom::{MaskTooShort, MatchError, SchemaError, VocabularyError};
use pyo3::prelude::*;

use crate::options::kind_name;

mod exceptions {
    pyo3::import_exception!(maskloom._errors, BudgetTooSmall);
    pyo3::import_exception!(maskloom._errors, Error);
    pyo3::import_exception!(maskloom._errors, MatchError);
    pyo3::import_exception!(maskloom._errors, Refused);
    pyo3::import_exception!(maskloom._errors, SchemaError);
    pyo3::import_exception!(maskloom._errors, VocabularyError);
}

/// Reads a schema, which may be a stranger's, with the GIL released.
///
/// pyo3 would raise a panic as a `BaseException`, which passes a server's handlers and stops it.
pub(crate) fn read_schema<T: Send>(
    py: Python<'_>,
    read: impl FnOnce() -> Result<T, SchemaError> + Send,
) -> PyResult<T> {
    let bug = |_| exceptions::Error::new_err("a bug in maskloom; its details are on stderr");
    py.detach(|| catch_unwind(AssertUnwindSafe(read))).map_err(bug)?.or_raise()
}

/// A result whose error has a Python counterpart.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, SchemaError> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| {
            let kind = kind_name(error.kind());
            let (pointer, message) = (error.pointer().to_owned(), error.message().to_owned());
            let fields = (error.to_string(), kind, pointer, error.offset(), message);
            exceptions::SchemaError::new_err(fields)
        })
    }
}

impl<T> OrRaise<T> for Result<T, VocabularyError> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exceptions::VocabularyError::new_err(error.to_string()))
    }
}

impl<T> OrRaise<T> for Result<T, MatchError> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match error {
            MatchError::Refused { token } => {
                exceptions::Refused::new_err((error.to_string(), token))
            }
            MatchError::BudgetTooSmall { needed, given, is_lower_bound } => {
                exceptions::BudgetTooSmall::new_err((
                    error.to_string(),
                    needed,
                    given,
                    is_lower_bound,
                ))
            }
            _ => exceptions::MatchError::new_err(error.to_string()),
        })
    }
}

impl<T> OrRaise<T> for Result<T, MaskTooShort> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exceptions::MatchError::new_err(error.to_string()))
    }
}
