//! `POST /v1/messages`

use maskloom::ToolChoice;
use maskloom_model::{Message, ToolCall};
use serde_json::value::RawValue;

use super::{Endpoint, Frame, Vendor, fields};
use crate::error::ApiError;
use crate::json::{Fields, Json, join, to_json};
use crate::request::Request;
use crate::transcript::{Block, Choice, Finish, Transcript, Update};

pub(crate) struct Messages;

impl Endpoint for Messages {
    const PATH: &str = "/v1/messages";
    const VENDOR: Vendor = Vendor::Anthropic;

    fn parse(mut body: Fields) -> Result<(Request, Self), ApiError> {
        let mut request = fields::common(&mut body)?;
        let mut output = body.object("output_config")?;
        let format = output.field("format").or(body.field("output_format"));
        request.format = fields::response_format(format, None)?;

        let system = fields::text(body.field("system"))?;
        request.messages.extend((!system.is_empty()).then_some(Message::System(system)));
        for message in body.required_field("messages")?.objects()? {
            turn(message, &mut request.messages)?;
        }
        if let Some(Message::Assistant { text, calls }) = request.messages.last_mut()
            && calls.is_empty()
        {
            request.prefill = std::mem::take(text);
            request.messages.pop();
        }

        tools(&mut body, &mut request)?;
        let limit = fields::token_limit(&mut body, "max_tokens")?;
        request.max_tokens = Some(limit.ok_or_else(|| body.refuse("max_tokens", "is required"))?);
        request.stops = fields::stops(&mut body, "stop_sequences")?;
        fields::finish(body, Some(output))?;
        Ok((request, Self))
    }

    fn whole(&self, transcript: &Transcript) -> Result<Json, ApiError> {
        let finished = |block: &Block| match block.tool {
            Some(_) => serde_json::from_str(&block.text).map(|input| content(block, "", input)),
            None => Ok(content(block, &block.text, RawValue::NULL)),
        };
        let blocks: Result<Vec<_>, _> = transcript.choices[0].blocks.iter().map(finished).collect();
        Ok(message(transcript, &blocks.map_err(ApiError::internal)?))
    }

    fn frames(&mut self, update: &Update, transcript: &Transcript) -> Vec<Frame> {
        let choice = &transcript.choices[0];
        let (name, fields) = match *update {
            Update::Start => ("message_start", vec![("message", message(transcript, &[]))]),
            Update::Open(at) => {
                let block = content(&transcript[at], "", &object! {});
                (
                    "content_block_start",
                    vec![("index", to_json(&at.block)), ("content_block", block)],
                )
            }
            Update::Grow(at, ref piece) => {
                let delta = match transcript[at].tool {
                    Some(_) => object! { "type": "input_json_delta", "partial_json": piece },
                    None => object! { "type": "text_delta", "text": piece },
                };
                ("content_block_delta", vec![("index", to_json(&at.block)), ("delta", delta)])
            }
            Update::Close(at) => ("content_block_stop", vec![("index", to_json(&at.block))]),
            Update::Finish(_) => {
                let (reason, sequence) = stop(choice);
                let delta = object! { "stop_reason": reason, "stop_sequence": sequence };
                ("message_delta", vec![("delta", delta), ("usage", usage(transcript))])
            }
            Update::End => ("message_stop", Vec::new()),
        };
        let entries: Vec<_> = [("type", to_json(name))].into_iter().chain(fields).collect();
        vec![Frame::new(Some(name), &join(&entries))]
    }

    fn failure(&mut self, error: &ApiError, _: &Transcript) -> Vec<Frame> {
        vec![Frame::new(Some("error"), &Self::VENDOR.envelope(error))]
    }
}

/// Adds one message, which is several where it holds tool results.
fn turn(mut message: Fields, messages: &mut Vec<Message>) -> Result<(), ApiError> {
    let role = message.string("role")?;
    if role != "user" && role != "assistant" {
        messages.push(fields::message(&role, &mut message)?);
        return Ok(());
    }
    let content = message.required_field("content")?;
    let (mut texts, mut calls) = (Vec::<String>::new(), Vec::new());
    if content.is_string() {
        texts.push(content.parse()?);
    }
    for mut block in if content.is_string() { Vec::new() } else { content.objects()? } {
        match (&*block.string("type")?, &*role) {
            ("text", _) => texts.push(block.string("text")?),
            ("tool_use", "assistant") => calls.push(ToolCall {
                id: block.string("id")?,
                name: block.string("name")?,
                arguments: block.required_field("input")?.raw.get().to_owned(),
            }),
            ("tool_result", "user") => {
                let failed = block.optional("is_error")?.unwrap_or(false);
                let text = fields::text(block.field("content"))?;
                let text = if failed { format!("Error: {text}") } else { text };
                messages.push(Message::ToolResult { call_id: block.string("tool_use_id")?, text });
            }
            // Another model's reasoning, which no template shows again.
            ("thinking" | "redacted_thinking", "assistant") => {}
            (other, "user") => return Err(block.unsupported("type", other, "text or tool_result")),
            (other, _) => return Err(block.unsupported("type", other, "text or tool_use")),
        }
    }
    match &*role {
        "assistant" => messages.push(Message::Assistant { text: texts.join("\n"), calls }),
        _ if texts.is_empty() => {}
        _ => messages.push(Message::User(texts.join("\n"))),
    }
    Ok(())
}

fn tools(body: &mut Fields, request: &mut Request) -> Result<(), ApiError> {
    for mut tool in body.objects("tools")? {
        match tool.optional::<String>("type")?.as_deref() {
            None | Some("custom") => request.tools.push(fields::tool(tool, "input_schema")?),
            Some(other) => return Err(tool.unsupported("type", other, "a tool with input_schema")),
        }
    }
    let Some(choice) = body.field("tool_choice") else { return Ok(()) };
    let mut choice = choice.object()?;
    request.parallel_calls = !choice.optional("disable_parallel_tool_use")?.unwrap_or(false);
    request.tool_choice = match &*choice.string("type")? {
        "none" => ToolChoice::None,
        "auto" => ToolChoice::Auto,
        "any" => ToolChoice::Required,
        "tool" => ToolChoice::Named(choice.string("name")?),
        other => return Err(choice.unsupported("type", other, "none, auto, any or tool")),
    };
    Ok(())
}

fn content(block: &Block, text: &str, input: &RawValue) -> Json {
    match &block.tool {
        Some(name) => object! {
            "type": "tool_use", "id": format!("toolu_{}", block.id), "name": name, "input": input,
        },
        None => object! { "type": "text", "text": text },
    }
}

fn message(transcript: &Transcript, content: &[Json]) -> Json {
    let (reason, sequence) = stop(&transcript.choices[0]);
    object! {
        "id": format!("msg_{}", transcript.id), "type": "message", "role": "assistant",
        "model": transcript.model, "content": content,
        "stop_reason": reason, "stop_sequence": sequence, "usage": usage(transcript),
    }
}

/// The `stop_reason` and the `stop_sequence`.
fn stop(choice: &Choice) -> (Option<&str>, Option<&str>) {
    match &choice.finish {
        None => (None, None),
        Some(Finish::Limit) => (Some("max_tokens"), None),
        Some(_) if choice.has_calls() => (Some("tool_use"), None),
        Some(Finish::Stop(sequence)) => (Some("stop_sequence"), Some(sequence)),
        Some(Finish::Complete) => (Some("end_turn"), None),
    }
}

fn usage(transcript: &Transcript) -> Json {
    object! { "input_tokens": transcript.usage.prompt, "output_tokens": transcript.usage.written }
}
