//! Reads and writes JSON without parsing more of it than is needed.
//!
//! Invariant: a schema or a tool's arguments pass through as the text that they came in, so their
//! key order and their numbers' digits survive.

use std::collections::BTreeMap;
use std::fmt::Display;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::ApiError;

/// Finished JSON text.
pub(crate) type Json = Box<RawValue>;

/// JSON's `null`.
pub(crate) const NULL: Option<()> = None;
/// An empty JSON array.
pub(crate) const EMPTY: [(); 0] = [];

/// An object with its keys in the order written. A value is anything that serializes.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::json::join(&[$(($key, $crate::json::to_json(&$value))),*])
    };
}

pub(crate) fn to_json(value: &(impl Serialize + ?Sized)) -> Json {
    serde_json::value::to_raw_value(value).expect("replies hold only strings as keys")
}

pub(crate) fn join(entries: &[(&str, Json)]) -> Json {
    struct Entries<'a>(&'a [(&'a str, Json)]);
    impl Serialize for Entries<'_> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
        }
    }
    to_json(&Entries(entries))
}

/// A value of the request body, with its place there for error messages.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    pub(crate) path: String,
    pub(crate) raw: &'a RawValue,
}

/// An object of the request body. Reading a field removes it, and `null` counts as absent.
pub(crate) struct Fields<'a> {
    path: String,
    entries: BTreeMap<String, &'a RawValue>,
}

fn malformed(path: &str, reason: impl Display) -> ApiError {
    let place = if path.is_empty() { String::new() } else { format!("{path}: ") };
    let message =
        format!("Failed to deserialize the JSON body into the target type: {place}{reason}");
    let param = (!path.is_empty()).then(|| path.to_owned());
    ApiError { param, ..ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, message) }
}

impl<'a> Field<'a> {
    pub(crate) fn parse<T: Deserialize<'a>>(&self) -> Result<T, ApiError> {
        serde_json::from_str(self.raw.get()).map_err(|error| {
            // The position is within this field's text, and would mislead.
            let reason = error.to_string();
            malformed(&self.path, reason.rsplit_once(" at line ").map_or(&*reason, |cut| cut.0))
        })
    }

    pub(crate) fn is_string(&self) -> bool {
        self.raw.get().starts_with('"')
    }

    pub(crate) fn object(&self) -> Result<Fields<'a>, ApiError> {
        let mut entries: BTreeMap<String, &RawValue> = self.parse()?;
        entries.retain(|_, value| value.get() != "null");
        Ok(Fields { path: self.path.clone(), entries })
    }

    pub(crate) fn objects(&self) -> Result<Vec<Fields<'a>>, ApiError> {
        let items = self.parse::<Vec<&RawValue>>()?.into_iter().enumerate();
        items
            .map(|(at, raw)| Field { path: format!("{}[{at}]", self.path), raw }.object())
            .collect()
    }

    /// A 400 that names this field, then says `what` of it.
    pub(crate) fn refuse(&self, what: impl Display) -> ApiError {
        ApiError::invalid(&self.path, format!("{} {what}", self.path))
    }
}

impl<'a> Fields<'a> {
    pub(crate) fn from_body(body: &'a [u8]) -> Result<Self, ApiError> {
        let raw = serde_json::from_slice(body).map_err(|error| {
            let message = format!("Failed to parse the request body as JSON: {error}");
            ApiError::new(StatusCode::BAD_REQUEST, message)
        })?;
        Field { path: String::new(), raw }.object()
    }

    fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    pub(crate) fn field(&mut self, key: &str) -> Option<Field<'a>> {
        self.entries.remove(key).map(|raw| Field { path: self.path_of(key), raw })
    }

    pub(crate) fn required_field(&mut self, key: &str) -> Result<Field<'a>, ApiError> {
        self.field(key).ok_or_else(|| malformed(&self.path, format!("missing field `{key}`")))
    }

    pub(crate) fn optional<T: Deserialize<'a>>(
        &mut self,
        key: &str,
    ) -> Result<Option<T>, ApiError> {
        self.field(key).map(|field| field.parse()).transpose()
    }

    pub(crate) fn string(&mut self, key: &str) -> Result<String, ApiError> {
        self.required_field(key)?.parse()
    }

    /// The object under `key`, empty if there is none.
    pub(crate) fn object(&mut self, key: &str) -> Result<Fields<'a>, ApiError> {
        let empty = Self { path: self.path_of(key), entries: BTreeMap::new() };
        self.field(key).map_or(Ok(empty), |field| field.object())
    }

    /// The objects in the array under `key`, none if there is none.
    pub(crate) fn objects(&mut self, key: &str) -> Result<Vec<Fields<'a>>, ApiError> {
        self.field(key).map_or(Ok(Vec::new()), |field| field.objects())
    }

    /// The fields that nothing has read.
    pub(crate) fn rest(self) -> Vec<Field<'a>> {
        self.entries.iter().map(|(key, &raw)| Field { path: self.path_of(key), raw }).collect()
    }

    /// A 400 that names the field `key`, then says `what` of it.
    pub(crate) fn refuse(&self, key: &str, what: impl Display) -> ApiError {
        Field { path: self.path_of(key), raw: RawValue::NULL }.refuse(what)
    }

    /// A 400 for a `value` of `key` that is none of the `supported` ones.
    pub(crate) fn unsupported(&self, key: &str, value: &str, supported: &str) -> ApiError {
        self.refuse(key, format!("{value:?} is not supported; use {supported}"))
    }
}
