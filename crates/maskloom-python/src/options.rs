//! Translates the plain values of `maskloom._values`: schemas, options and notes.

use std::fmt::Debug;

use maskloom::{Draft, KeyOrder, Note, Options, Reading, UnlistedKeys, Whitespace};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

/// The module of the values that are plain Python classes.
pub(crate) fn values(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("maskloom._values")
}

/// The JSON text of a schema given as text, a mapping or a Pydantic model.
pub(crate) fn schema_text(schema: &Bound<'_, PyAny>) -> PyResult<String> {
    if schema.is_instance_of::<PyString>() {
        return schema.extract();
    }
    values(schema.py())?.call_method1("schema_text", (schema,))?.extract()
}

/// Looks up the string given for `setting` among its choices.
pub(crate) fn choose<T: Clone>(setting: &str, given: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let choice = choices.iter().find(|(name, _)| *name == given);
    choice.map(|(_, value)| value.clone()).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| name).collect();
        PyValueError::new_err(format!("`{setting}` must be one of {names:?}, not {given:?}"))
    })
}

const WHITESPACE: &[(&str, Whitespace)] = &[
    ("flexible", Whitespace::Flexible),
    ("compact", Whitespace::Compact),
    ("spaced", Whitespace::Spaced),
];
const KEY_ORDERS: &[(&str, KeyOrder)] = &[("schema", KeyOrder::Schema), ("any", KeyOrder::Any)];
const UNLISTED_KEYS: &[(&str, UnlistedKeys)] =
    &[("allowed", UnlistedKeys::Allowed), ("where_asked", UnlistedKeys::WhereAsked)];
const READINGS: &[(&str, Reading)] = &[("as_sent", Reading::AsSent), ("subset", Reading::Subset)];
const DRAFTS: &[(&str, Draft)] = &[
    ("4", Draft::Draft4),
    ("6", Draft::Draft6),
    ("7", Draft::Draft7),
    ("2019-09", Draft::Draft2019),
    ("2020-12", Draft::Draft2020),
];

/// The fields of a `maskloom.Options`.
#[derive(FromPyObject)]
struct Fields<'py> {
    whitespace: String,
    key_order: String,
    unlisted_keys: String,
    strict: bool,
    reading: String,
    assert_formats: bool,
    draft: Option<String>,
    documents: Bound<'py, PyDict>,
}

/// Reads a `maskloom.Options`, or gives the defaults for none.
pub(crate) fn read_options(options: Option<&Bound<'_, PyAny>>) -> PyResult<Options> {
    let Some(options) = options else { return Ok(Options::default()) };
    let fields: Fields<'_> = options.extract()?;
    let document =
        |(uri, schema): (Bound<'_, PyAny>, _)| Ok((uri.extract()?, schema_text(&schema)?));
    Ok(Options {
        whitespace: choose("whitespace", &fields.whitespace, WHITESPACE)?,
        key_order: choose("key_order", &fields.key_order, KEY_ORDERS)?,
        unlisted_keys: choose("unlisted_keys", &fields.unlisted_keys, UNLISTED_KEYS)?,
        strict: fields.strict,
        reading: choose("reading", &fields.reading, READINGS)?,
        assert_formats: fields.assert_formats,
        draft: fields.draft.map(|draft| choose("draft", &draft, DRAFTS)).transpose()?,
        documents: fields.documents.iter().map(document).collect::<PyResult<_>>()?,
    })
}

/// Python names a kind of error or note by its variant, in lower case.
pub(crate) fn kind_name(kind: impl Debug) -> String {
    format!("{kind:?}").to_lowercase()
}

/// Each note as a `maskloom.Note`.
pub(crate) fn write_notes<'py>(
    py: Python<'py>,
    notes: &[Note],
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let class = values(py)?.getattr("Note")?;
    let write = |note: &Note| class.call1((&note.pointer, kind_name(note.kind), &note.message));
    notes.iter().map(write).collect()
}
