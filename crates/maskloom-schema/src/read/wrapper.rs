//! Recognises what people save in place of a schema.
//!
//! A request's `response_format` or a tool's definition has no validation keyword of its own, so
//! read as a schema it would allow anything.

use super::dialect::{self, Keyword};
use crate::error::{ErrorKind, SchemaError};
use crate::json::{Json, Type};

/// The keys under which requests and tool definitions hold a schema, or a further wrapper.
const HOLDERS: &str = "schema json_schema response_format text format output_config output_format \
    function tools parameters input_schema inputSchema response_schema responseSchema guided_json";

/// Refuses a root that is not a schema at all, whatever the strictness and the reading.
pub(crate) fn check_root(root: Json) -> Result<(), SchemaError> {
    let refuse = |value: Json, message: &str| Err(value.error(ErrorKind::Invalid, message));
    match root.kind() {
        Type::Boolean => return Ok(()),
        Type::Object => {}
        Type::String => {
            return refuse(root, "this is a JSON string, not a schema; was it encoded twice?");
        }
        _ => return refuse(root, "a schema must be an object or a boolean"),
    }
    if let Some(uri) =
        root.get("$schema").filter(|uri| uri.as_str().is_some_and(dialect::is_too_old))
    {
        return Err(uri.error(
            ErrorKind::Unsupported,
            "drafts before the fourth are not read; move to a later one",
        ));
    }
    if let Some(mut inner) = held(root) {
        while let Some(deeper) = held(inner).or(inner.items().next()) {
            inner = deeper;
        }
        return refuse(
            inner,
            "this is a request or a tool definition, not a schema; pass only the value \
             that starts here",
        );
    }
    match root.get("type").filter(|name| is_wrapper_type(*name)) {
        Some(name) => {
            refuse(name, "this is a response format or a tool definition that holds no schema")
        }
        None => Ok(()),
    }
}

fn is_wrapper_type(name: Json) -> bool {
    matches!(name.as_str(), Some("json_schema" | "json_object" | "function" | "custom"))
}

/// The member in which `value` holds something, if it is a wrapper.
fn held(value: Json) -> Option<Json> {
    let constrains = |(name, member): (&str, Json)| match name {
        "type" => !is_wrapper_type(member),
        "format" => member.kind() == Type::String,
        _ => Keyword::named(name).is_some(),
    };
    if value.members().any(constrains) {
        return None;
    }
    let holds = |&(name, member): &(&str, Json)| {
        let is_encoded = member.as_str().is_some_and(|text| text.starts_with('{'));
        (is_encoded || matches!(member.kind(), Type::Object | Type::Array))
            && HOLDERS.split_whitespace().any(|holder| holder == name)
    };
    value.members().find(holds).map(|(_, member)| member)
}
