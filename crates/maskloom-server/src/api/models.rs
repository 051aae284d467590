//! `GET /v1/models`, in a form that both vendors' clients read.

use crate::config::Modes;
use crate::json::Json;
use crate::server::Served;

const PARAMETERS: [&str; 11] = [
    "max_completion_tokens",
    "max_tokens",
    "n",
    "parallel_tool_calls",
    "seed",
    "stop",
    "temperature",
    "tool_choice",
    "tools",
    "top_k",
    "top_p",
];

pub(crate) fn list(models: &[Served]) -> Json {
    let id = |model: Option<&Served>| model.map(|model| model.config.id().to_owned());
    object! {
        "object": "list", "data": models.iter().map(describe).collect::<Vec<_>>(),
        "has_more": false, "first_id": id(models.first()), "last_id": id(models.last()),
    }
}

pub(crate) fn describe(served: &Served) -> Json {
    let (id, modes) = (served.config.id(), served.config.modes);
    let (json_schema, response_format) = (modes == Modes::Both, modes != Modes::None);
    let mut parameters = PARAMETERS.to_vec();
    parameters.extend(response_format.then_some("response_format"));
    parameters.extend(json_schema.then_some("structured_outputs"));
    // A local model has no release date, for which Anthropic's API gives the epoch.
    object! {
        "id": id, "object": "model", "created": 0, "owned_by": "maskloom",
        "type": "model", "display_name": id, "created_at": "1970-01-01T00:00:00Z",
        "lifecycle": "active", "context_length": served.context(),
        "capabilities": object! { "json_schema": json_schema, "response_format": response_format },
        "supported_parameters": parameters,
    }
}
