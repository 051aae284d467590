//! Typed access to the members of a structural tag, with errors that point at the fault.
//!
//! Clients dump whole Pydantic models, defaults included, so `null` is the same as absent.

use maskloom_schema::json::{Json, Type};

use crate::{ErrorKind, SchemaError};

pub(super) type Result<T> = std::result::Result<T, SchemaError>;

#[derive(Clone, Copy)]
pub(super) struct Fields<'d>(Json<'d>);

impl<'d> Fields<'d> {
    /// Refuses any member that is set and is neither `type` nor one of `known`.
    pub fn new(object: Json<'d>, known: &[&str]) -> Result<Self> {
        if object.kind() != Type::Object {
            return Err(invalid(object, "expected an object"));
        }
        let is_unset = |value: Json| match value.kind() {
            Type::Array => value.count() == 0,
            _ => matches!(value.raw(), "null" | "false"),
        };
        let is_known = |name| name == "type" || known.contains(&name);
        match object.members().find(|&(name, value)| !is_known(name) && !is_unset(value)) {
            Some((name, value)) => Err(unsupported(value, &format!("`{name}`"), "leave it out")),
            None => Ok(Self(object)),
        }
    }

    pub fn get(self, name: &str) -> Option<Json<'d>> {
        self.0.get(name).filter(|value| value.kind() != Type::Null)
    }

    pub fn need(self, name: &str) -> Result<Json<'d>> {
        self.get(name).ok_or_else(|| invalid(self.0, &format!("`{name}` is missing")))
    }

    pub fn flag(self, name: &str, default: bool) -> Result<bool> {
        let Some(value) = self.get(name) else { return Ok(default) };
        value.as_bool().ok_or_else(|| invalid(value, "expected true or false"))
    }

    /// A list that has at least one item.
    pub fn list(self, name: &str) -> Result<impl Iterator<Item = Json<'d>>> {
        let value = self.need(name)?;
        match value.items().len() {
            0 => Err(invalid(value, "expected a list that is not empty")),
            _ => Ok(value.items()),
        }
    }

    /// An optional list of markers, without the empty ones.
    pub fn markers(self, name: &str) -> Result<Vec<String>> {
        let Some(value) = self.get(name) else { return Ok(Vec::new()) };
        if value.kind() != Type::Array {
            return Err(invalid(value, "expected a list of strings"));
        }
        let markers = value.items().map(marker).collect::<Result<Vec<_>>>()?;
        Ok(markers.into_iter().filter(|marker| !marker.is_empty()).map(String::from).collect())
    }
}

pub(super) fn string(value: Json<'_>) -> Result<&str> {
    value.as_str().ok_or_else(|| invalid(value, "expected a string"))
}

/// A string, or a token given by its name.
pub(super) fn marker(value: Json<'_>) -> Result<&str> {
    let name = value.get("token").unwrap_or(value);
    match name.kind() {
        Type::Number => Err(unsupported(name, "a token given by its id", "give its name")),
        _ => string(name),
    }
}

pub(super) fn count(value: Json<'_>) -> Result<u32> {
    value.raw().parse().map_err(|_| invalid(value, "expected a whole number from 0 to 2^32 - 1"))
}

pub(super) fn invalid(place: Json<'_>, cause: &str) -> SchemaError {
    place.error(ErrorKind::Invalid, format!("not a structural tag: {cause}"))
}

pub(super) fn unsupported(place: Json<'_>, what: &str, remedy: &str) -> SchemaError {
    let message = format!("{what} is not supported in a structural tag; {remedy}");
    place.error(ErrorKind::Unsupported, message)
}
