//! `POST /v1/chat/completions`

use maskloom_model::{Message, ToolCall};

use super::{Endpoint, Frame, Vendor, fields};
use crate::error::ApiError;
use crate::json::{EMPTY, Fields, Json, NULL, join, to_json};
use crate::request::Request;
use crate::transcript::{Block, Choice, Finish, Transcript, Update};

const MAX_CHOICES: i64 = 16;

pub(crate) struct ChatCompletions {
    include_usage: bool,
}

impl Endpoint for ChatCompletions {
    const PATH: &str = "/v1/chat/completions";
    const VENDOR: Vendor = Vendor::OpenAi;

    fn parse(mut body: Fields) -> Result<(Request, Self), ApiError> {
        let mut request = fields::common(&mut body)?;
        request.subset_applies = true;
        request.format =
            fields::response_format(body.field("response_format"), Some("json_schema"))?;
        let messages = body.required_field("messages")?.objects()?;
        request.messages = messages.into_iter().map(message).collect::<Result<_, _>>()?;
        let (tools, choice) = (body.field("tools"), body.field("tool_choice"));
        fields::openai_tools(tools.as_ref(), choice.as_ref(), Some("function"), &mut request)?;
        let older_limit = fields::token_limit(&mut body, "max_tokens")?;
        request.max_tokens =
            fields::token_limit(&mut body, "max_completion_tokens")?.or(older_limit);
        request.choices = fields::number(&mut body, "n", 1..=MAX_CHOICES)?.unwrap_or(1) as usize;
        request.stops = fields::stops(&mut body, "stop")?;
        let include_usage = body.object("stream_options")?.optional("include_usage")?;
        fields::finish(body, None)?;
        Ok((request, Self { include_usage: include_usage.unwrap_or(false) }))
    }

    fn whole(&self, transcript: &Transcript) -> Result<Json, ApiError> {
        let choice = |(index, choice): (usize, &Choice)| {
            object! {
                "index": index, "message": answer(choice), "logprobs": NULL,
                "finish_reason": finish_reason(choice),
            }
        };
        let choices: Vec<Json> = transcript.choices.iter().enumerate().map(choice).collect();
        Ok(completion("chat.completion", transcript, &choices, Some(usage(transcript))))
    }

    fn frames(&mut self, update: &Update, transcript: &Transcript) -> Vec<Frame> {
        let chunk = |choices: &[Json], usage| {
            Frame::new(None, &completion("chat.completion.chunk", transcript, choices, usage))
        };
        let delta = |index: usize, delta: Json, finish: Option<&str>| {
            let choice = object! { "index": index, "delta": delta, "logprobs": NULL, "finish_reason": finish };
            chunk(&[choice], None)
        };
        match *update {
            Update::Start => {
                let role = || object! { "role": "assistant", "content": "" };
                (0..transcript.choices.len()).map(|index| delta(index, role(), None)).collect()
            }
            Update::Open(at) => {
                let Block { id, tool: Some(name), .. } = &transcript[at] else { return Vec::new() };
                let call = object! {
                    "index": transcript.calls_before(at), "id": format!("call_{id}"),
                    "type": "function", "function": object! { "name": name, "arguments": "" },
                };
                vec![delta(at.choice, object! { "tool_calls": [call] }, None)]
            }
            Update::Grow(at, ref piece) if transcript[at].tool.is_some() => {
                let function = object! { "arguments": piece };
                let call = object! { "index": transcript.calls_before(at), "function": function };
                vec![delta(at.choice, object! { "tool_calls": [call] }, None)]
            }
            Update::Grow(at, ref piece) => {
                vec![delta(at.choice, object! { "content": piece }, None)]
            }
            Update::Close(_) => Vec::new(),
            Update::Finish(index) => {
                vec![delta(index, object! {}, finish_reason(&transcript.choices[index]))]
            }
            Update::End => {
                let usage = self.include_usage.then(|| chunk(&[], Some(usage(transcript))));
                usage.into_iter().chain([Frame { name: None, data: "[DONE]".to_owned() }]).collect()
            }
        }
    }

    fn failure(&mut self, error: &ApiError, _: &Transcript) -> Vec<Frame> {
        vec![Frame::new(None, &Self::VENDOR.envelope(error))]
    }
}

fn message(mut message: Fields) -> Result<Message, ApiError> {
    let call = |mut call: Fields| {
        let mut function = call.required_field("function")?.object()?;
        let (name, arguments) = (function.string("name")?, function.string("arguments")?);
        Ok(ToolCall { id: call.string("id")?, name, arguments })
    };
    Ok(match &*message.string("role")? {
        "assistant" => Message::Assistant {
            text: fields::text(message.field("content"))?,
            calls: message
                .objects("tool_calls")?
                .into_iter()
                .map(call)
                .collect::<Result<_, _>>()?,
        },
        "tool" => Message::ToolResult {
            call_id: message.string("tool_call_id")?,
            text: fields::text(message.field("content"))?,
        },
        role => fields::message(role, &mut message)?,
    })
}

fn completion(kind: &str, transcript: &Transcript, choices: &[Json], usage: Option<Json>) -> Json {
    object! {
        "id": format!("chatcmpl-{}", transcript.id), "object": kind, "created": transcript.created,
        "model": transcript.model, "choices": choices, "usage": usage,
    }
}

fn answer(choice: &Choice) -> Json {
    let call = |block: &Block| {
        let function = object! { "name": block.tool.as_ref()?, "arguments": block.text };
        Some(
            object! { "id": format!("call_{}", block.id), "type": "function", "function": function },
        )
    };
    let calls: Vec<Json> = choice.blocks.iter().filter_map(call).collect();
    let text: String =
        choice.blocks.iter().filter(|b| b.tool.is_none()).map(|b| &*b.text).collect();
    let mut entries = vec![
        ("role", to_json("assistant")),
        ("content", to_json(&(calls.is_empty() || !text.is_empty()).then_some(text))),
        ("reasoning_content", to_json(&NULL)),
        ("refusal", to_json(&NULL)),
        ("annotations", to_json(&EMPTY)),
    ];
    entries.extend((!calls.is_empty()).then(|| ("tool_calls", to_json(&calls))));
    join(&entries)
}

fn finish_reason(choice: &Choice) -> Option<&'static str> {
    Some(match choice.finish.as_ref()? {
        Finish::Limit => "length",
        _ if choice.has_calls() => "tool_calls",
        Finish::Complete | Finish::Stop(_) => "stop",
    })
}

fn usage(transcript: &Transcript) -> Json {
    let usage = transcript.usage;
    object! {
        "prompt_tokens": usage.prompt,
        "completion_tokens": usage.written,
        "total_tokens": usage.prompt + usage.written,
        "prompt_tokens_details": object! { "cached_tokens": usage.cached },
        "completion_tokens_details": object! { "reasoning_tokens": 0 },
    }
}
