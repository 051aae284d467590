//! The parts of a request that the three endpoints spell alike.
//!
//! Invariant: no top-level field is passed over unseen. It is read, or refused because it would
//! change the answer, or known to be only a label; or it is ignored, unless the client has set
//! `provider.require_parameters`.

use std::fmt::Display;
use std::ops::RangeInclusive;

use maskloom::ToolChoice;
use maskloom_model::{Answer, Message, Sampling, ToolSpec};
use serde::Deserialize;

use crate::error::ApiError;
use crate::json::{Field, Fields};
use crate::request::{Request, ResponseFormat, Tool};

const MAX_STOPS: usize = 16;
const MAX_STOP_BYTES: usize = 256;
const MAX_NAME_BYTES: usize = 128;

/// Fields that would change the answer, each with the values at which it does not.
const UNSUPPORTED: &[(&str, &[&str])] = &[
    ("audio", &[]),
    ("background", &["false"]),
    ("best_of", &["1"]),
    ("chat_template_kwargs", &["{}"]),
    ("container", &[]),
    ("context_management", &["[]"]),
    ("conversation", &[]),
    ("echo", &["false"]),
    ("frequency_penalty", &["0"]),
    ("function_call", &[]),
    ("functions", &["[]"]),
    ("grammar", &[]),
    ("guided_choice", &[]),
    ("guided_grammar", &[]),
    ("guided_json", &[]),
    ("guided_regex", &[]),
    ("ignore_eos", &["false"]),
    ("include", &["[]", r#"["reasoning.encrypted_content"]"#]),
    ("logit_bias", &["{}"]),
    ("logprobs", &["false"]),
    ("max_tool_calls", &[]),
    ("mcp_servers", &["[]"]),
    ("min_p", &["0"]),
    ("min_tokens", &["0"]),
    ("modalities", &[r#"["text"]"#]),
    ("moderation", &[]),
    ("presence_penalty", &["0"]),
    ("previous_response_id", &[]),
    ("prompt", &[]),
    ("repetition_penalty", &["1"]),
    ("structured_outputs", &[]),
    ("thinking", &[r#"{"type":"disabled"}"#]),
    ("top_logprobs", &["0"]),
    ("truncation", &[r#""disabled""#]),
    ("web_search_options", &[]),
    // These are unread only when sent to an endpoint that spells them otherwise.
    ("max_completion_tokens", &[]),
    ("max_output_tokens", &[]),
    ("max_tokens", &[]),
    ("n", &["1"]),
    ("response_format", &[]),
    ("stop", &["[]"]),
    ("stop_sequences", &["[]"]),
    ("system", &[]),
    ("text", &[]),
];

/// Fields that say nothing to a model.
const LABELS: &[&str] = &[
    "cache_control",
    "metadata",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "store",
    "stream_options",
    "user",
];

/// Reads the fields that every endpoint has. The rest of the request is at its defaults.
pub(super) fn common(body: &mut Fields) -> Result<Request, ApiError> {
    // Other servers take 0 or -1 to mean no limit.
    let top_k = number(body, "top_k", -1..=i64::from(u32::MAX))?.filter(|&k| k > 0);
    let sampling = Sampling {
        temperature: number(body, "temperature", 0.0..=2.0)?.unwrap_or(1.0),
        top_p: number(body, "top_p", 0.0..=1.0)?.unwrap_or(1.0),
        top_k: top_k.map(|k| k as usize),
        seed: body.optional::<i128>("seed")?.map(|seed| seed as u64),
    };
    Ok(Request {
        model: body.optional("model")?,
        messages: Vec::new(),
        prefill: String::new(),
        format: None,
        tools: Vec::new(),
        tool_choice: ToolChoice::Auto,
        parallel_calls: body.optional("parallel_tool_calls")?.unwrap_or(true),
        subset_applies: false,
        max_tokens: None,
        sampling,
        choices: 1,
        stops: Vec::new(),
        stream: body.optional("stream")?.unwrap_or(false),
    })
}

/// Judges the fields that nothing has read, in the body and in its `nested` settings.
pub(super) fn finish(mut body: Fields, nested: Option<Fields>) -> Result<(), ApiError> {
    let required = body.object("provider")?.optional("require_parameters")?.unwrap_or(false);
    for field in body.rest().into_iter().chain(nested.into_iter().flat_map(Fields::rest)) {
        if let Some((_, neutral)) = UNSUPPORTED.iter().find(|(name, _)| *name == field.path) {
            let text: String = field.raw.get().split_whitespace().collect();
            let value = text.parse::<f64>().map_or(text, |number| number.to_string());
            if !neutral.contains(&&*value) {
                let error = field.refuse("is not supported on this endpoint; leave it out");
                return Err(error.with_code("unsupported_parameter"));
            }
        } else if required && !LABELS.contains(&&*field.path) {
            let error = field.refuse("would be ignored, and provider.require_parameters is set");
            return Err(error.with_code("unsupported_parameter"));
        }
    }
    Ok(())
}

pub(super) fn number<'a, T: Deserialize<'a> + PartialOrd + Display>(
    fields: &mut Fields<'a>,
    key: &str,
    range: RangeInclusive<T>,
) -> Result<Option<T>, ApiError> {
    match fields.optional(key)? {
        Some(value) if !range.contains(&value) => {
            Err(fields.refuse(key, format!("must be from {} to {}", range.start(), range.end())))
        }
        value => Ok(value),
    }
}

pub(super) fn token_limit(body: &mut Fields, key: &str) -> Result<Option<usize>, ApiError> {
    match body.optional::<i64>(key)? {
        Some(..1) => Err(body.refuse(key, "must be at least 1")),
        limit => Ok(limit.map(|limit| usize::try_from(limit).unwrap_or(usize::MAX))),
    }
}

pub(super) fn stops(body: &mut Fields, key: &str) -> Result<Vec<String>, ApiError> {
    let Some(field) = body.field(key) else { return Ok(Vec::new()) };
    let stops: Vec<String> =
        if field.is_string() { vec![field.parse()?] } else { field.parse()? };
    if stops.len() > MAX_STOPS || stops.iter().any(|s| s.is_empty() || s.len() > MAX_STOP_BYTES) {
        let limits = format!("takes up to {MAX_STOPS} strings of 1 to {MAX_STOP_BYTES} bytes");
        return Err(field.refuse(limits));
    }
    Ok(stops)
}

/// Content that is a string or a list of text parts.
pub(super) fn text(content: Option<Field>) -> Result<String, ApiError> {
    let Some(content) = content else { return Ok(String::new()) };
    if content.is_string() {
        return content.parse();
    }
    let part = |mut part: Fields| match &*part.string("type")? {
        "text" | "input_text" | "output_text" => part.string("text"),
        "refusal" => part.string("refusal"),
        other => Err(part.unsupported("type", other, "text")),
    };
    Ok(content.objects()?.into_iter().map(part).collect::<Result<Vec<_>, _>>()?.join("\n"))
}

/// A message that is only a role and text.
pub(super) fn message(role: &str, message: &mut Fields) -> Result<Message, ApiError> {
    let mut content = || text(Some(message.required_field("content")?));
    Ok(match role {
        "system" | "developer" => Message::System(content()?),
        "user" => Message::User(content()?),
        "assistant" => Message::Assistant { text: content()?, calls: Vec::new() },
        other => return Err(message.unsupported("role", other, "system, user or assistant")),
    })
}

/// Reads a `response_format`, whose schema sits in the object `under`, or else directly in it.
pub(super) fn response_format(
    field: Option<Field>,
    under: Option<&str>,
) -> Result<Option<ResponseFormat>, ApiError> {
    let Some(field) = field else { return Ok(None) };
    let mut format = field.object()?;
    let (answer, strict) = match &*format.string("type")? {
        "text" => return Ok(None),
        "json_object" if format.field("schema").is_some() => {
            return Err(format.refuse("schema", "is not read with json_object; use json_schema"));
        }
        "json_object" => (Answer::Object, true),
        "json_schema" => {
            if let Some(key) = under {
                format = format.required_field(key)?.object()?;
            }
            let schema = format.field("schema");
            let schema = schema.ok_or_else(|| format.refuse("schema", "is required"))?;
            (
                Answer::Schema(schema.raw.get().to_owned()),
                format.optional("strict")?.unwrap_or(true),
            )
        }
        other => return Err(format.unsupported("type", other, "text, json_object or json_schema")),
    };
    Ok(Some(ResponseFormat { answer, strict, param: field.path }))
}

/// Reads a tool whose schema is under `schema_key`.
pub(super) fn tool(mut tool: Fields, schema_key: &str) -> Result<Tool, ApiError> {
    let name = tool.string("name")?;
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if !plain || name.is_empty() || name.len() > MAX_NAME_BYTES {
        let rule = format!("must be 1 to {MAX_NAME_BYTES} letters, digits, `_`, `-` or `.`");
        return Err(tool.refuse("name", rule));
    }
    let parameters = match tool.field(schema_key) {
        Some(schema) => schema.object().map(|_| schema.raw.get().to_owned())?,
        None => r#"{"type": "object", "properties": {}, "additionalProperties": false}"#.to_owned(),
    };
    let description = tool.optional("description")?.unwrap_or_default();
    let strict = tool.optional("strict")?.unwrap_or(true);
    Ok(Tool { spec: ToolSpec { name, description, parameters }, strict })
}

/// Reads OpenAI's `tools` and `tool_choice`, whose details sit in the object `under`, if given.
pub(super) fn openai_tools(
    tools: Option<&Field>,
    choice: Option<&Field>,
    under: Option<&str>,
    request: &mut Request,
) -> Result<(), ApiError> {
    fn function<'a>(mut outer: Fields<'a>, under: Option<&str>) -> Result<Fields<'a>, ApiError> {
        match (&*outer.string("type")?, under) {
            ("function", Some(key)) => outer.required_field(key)?.object(),
            ("function", None) => Ok(outer),
            (other, _) => Err(outer.unsupported("type", other, "function")),
        }
    }
    for entry in tools.map(Field::objects).transpose()?.unwrap_or_default() {
        request.tools.push(tool(function(entry, under)?, "parameters")?);
    }
    request.tool_choice = match choice {
        None => ToolChoice::Auto,
        Some(choice) if choice.is_string() => match &*choice.parse::<String>()? {
            "none" => ToolChoice::None,
            "auto" => ToolChoice::Auto,
            "required" => ToolChoice::Required,
            _ => return Err(choice.refuse("must be none, auto, required or a function")),
        },
        Some(choice) => ToolChoice::Named(function(choice.object()?, under)?.string("name")?),
    };
    Ok(())
}
