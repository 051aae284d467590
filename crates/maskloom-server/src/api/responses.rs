//! `POST /v1/responses`

use maskloom_model::{Message, Sampling, ToolCall};

use super::{Endpoint, Frame, Vendor, fields};
use crate::error::ApiError;
use crate::json::{EMPTY, Field, Fields, Json, NULL, join, to_json};
use crate::request::Request;
use crate::transcript::{Block, Finish, Transcript, Update};

pub(crate) struct Responses {
    /// The request's settings, which every response object repeats.
    settings: Vec<(&'static str, Json)>,
    frames_sent: usize,
}

impl Endpoint for Responses {
    const PATH: &str = "/v1/responses";
    const VENDOR: Vendor = Vendor::OpenAi;

    fn parse(mut body: Fields) -> Result<(Request, Self), ApiError> {
        let mut request = fields::common(&mut body)?;
        let mut text = body.object("text")?;
        let format = text.field("format");
        request.format = fields::response_format(format.clone(), None)?;
        let instructions: Option<String> = body.optional("instructions")?;
        request.messages.extend(instructions.clone().map(Message::System));
        input(&body.required_field("input")?, &mut request.messages)?;
        let (tools, choice) = (body.field("tools"), body.field("tool_choice"));
        fields::openai_tools(tools.as_ref(), choice.as_ref(), None, &mut request)?;
        request.max_tokens = fields::token_limit(&mut body, "max_output_tokens")?;

        let sent = |field: Option<Field>, default| field.map_or(default, |f| f.raw.to_owned());
        let Sampling { temperature, top_p, .. } = request.sampling;
        let settings = vec![
            ("instructions", to_json(&instructions)),
            ("max_output_tokens", to_json(&request.max_tokens)),
            ("metadata", sent(body.field("metadata"), object! {})),
            ("parallel_tool_calls", to_json(&request.parallel_calls)),
            ("store", to_json(&false)),
            ("temperature", to_json(&temperature)),
            ("text", object! { "format": sent(format, object! { "type": "text" }) }),
            ("tool_choice", sent(choice, to_json("auto"))),
            ("tools", sent(tools, to_json(&EMPTY))),
            ("top_p", to_json(&top_p)),
        ];
        fields::finish(body, Some(text))?;
        Ok((request, Self { settings, frames_sent: 0 }))
    }

    fn whole(&self, transcript: &Transcript) -> Result<Json, ApiError> {
        Ok(self.response(transcript, None))
    }

    fn frames(&mut self, update: &Update, transcript: &Transcript) -> Vec<Frame> {
        let whole = |name| (name, vec![("response", self.response(transcript, None))]);
        let events = match *update {
            Update::Start => vec![whole("response.created"), whole("response.in_progress")],
            Update::Finish(_) => Vec::new(),
            Update::End if status(transcript) == "completed" => vec![whole("response.completed")],
            Update::End => vec![whole("response.incomplete")],
            Update::Open(at) | Update::Grow(at, _) | Update::Close(at) => {
                let mut events = item_events(update, &transcript[at], item_status(transcript));
                events.iter_mut().for_each(|e| e.1.push(("output_index", to_json(&at.block))));
                events
            }
        };
        events.into_iter().map(|event| self.frame(event)).collect()
    }

    fn failure(&mut self, error: &ApiError, transcript: &Transcript) -> Vec<Frame> {
        let response = self.response(transcript, Some(error));
        vec![self.frame(("response.failed", vec![("response", response)]))]
    }
}

/// An event's name and its own fields.
type Event = (&'static str, Vec<(&'static str, Json)>);

impl Responses {
    fn frame(&mut self, (name, fields): Event) -> Frame {
        let mut entries =
            vec![("type", to_json(name)), ("sequence_number", to_json(&self.frames_sent))];
        entries.extend(fields);
        self.frames_sent += 1;
        Frame::new(Some(name), &join(&entries))
    }

    fn response(&self, transcript: &Transcript, error: Option<&ApiError>) -> Json {
        let status = if error.is_some() { "failed" } else { status(transcript) };
        let blocks = &transcript.choices[0].blocks;
        let output = blocks.iter().enumerate().map(|(index, block)| {
            let is_last = index + 1 == blocks.len();
            item(block, if is_last && status != "completed" { "incomplete" } else { "completed" })
        });
        let counts = transcript.usage;
        let usage = object! {
            "input_tokens": counts.prompt,
            "input_tokens_details": object! { "cached_tokens": counts.cached, "cache_write_tokens": 0 },
            "output_tokens": counts.written,
            "output_tokens_details": object! { "reasoning_tokens": 0 },
            "total_tokens": counts.prompt + counts.written,
        };
        let error = error.map(|error| object! { "code": "server_error", "message": error.message });
        let cut = (status == "incomplete").then(|| object! { "reason": "max_output_tokens" });
        let mut entries = vec![
            ("id", to_json(&format!("resp_{}", transcript.id))),
            ("object", to_json("response")),
            ("created_at", to_json(&transcript.created)),
            ("model", to_json(&transcript.model)),
            ("status", to_json(status)),
            ("error", to_json(&error)),
            ("incomplete_details", to_json(&cut)),
            ("output", to_json(&output.collect::<Vec<_>>())),
            ("usage", if transcript.is_finished() { usage } else { to_json(&NULL) }),
        ];
        entries.extend(self.settings.iter().cloned());
        join(&entries)
    }
}

fn input(input: &Field, messages: &mut Vec<Message>) -> Result<(), ApiError> {
    if input.is_string() {
        messages.push(Message::User(input.parse()?));
        return Ok(());
    }
    for mut item in input.objects()? {
        match item.optional::<String>("type")?.as_deref().unwrap_or("message") {
            "message" => messages.push(fields::message(&item.string("role")?, &mut item)?),
            "function_call" => {
                let (name, arguments) = (item.string("name")?, item.string("arguments")?);
                let call = ToolCall { id: item.string("call_id")?, name, arguments };
                match messages.last_mut() {
                    Some(Message::Assistant { calls, .. }) => calls.push(call),
                    _ => {
                        messages.push(Message::Assistant { text: String::new(), calls: vec![call] })
                    }
                }
            }
            "function_call_output" => messages.push(Message::ToolResult {
                call_id: item.string("call_id")?,
                text: fields::text(item.field("output"))?,
            }),
            // Another model's reasoning, which is opaque.
            "reasoning" => {}
            other => {
                let supported = "message, function_call or function_call_output";
                return Err(item.unsupported("type", other, supported));
            }
        }
    }
    Ok(())
}

fn status(transcript: &Transcript) -> &'static str {
    match transcript.choices[0].finish {
        None => "in_progress",
        Some(Finish::Limit) => "incomplete",
        Some(_) => "completed",
    }
}

/// The status of the item that has just closed.
fn item_status(transcript: &Transcript) -> &'static str {
    if status(transcript) == "incomplete" { "incomplete" } else { "completed" }
}

fn item_id(block: &Block) -> String {
    format!("{}_{}", if block.tool.is_some() { "fc" } else { "msg" }, block.id)
}

fn part(text: &str) -> Json {
    object! { "type": "output_text", "text": text, "annotations": EMPTY, "logprobs": EMPTY }
}

fn item(block: &Block, status: &str) -> Json {
    let text = (status != "in_progress").then_some(&*block.text);
    match &block.tool {
        Some(name) => object! {
            "type": "function_call", "id": item_id(block), "status": status,
            "call_id": format!("call_{}", block.id), "name": name, "arguments": text.unwrap_or(""),
        },
        None => object! {
            "type": "message", "id": item_id(block), "status": status, "role": "assistant",
            "content": text.map(part).as_slice(),
        },
    }
}

fn item_events(update: &Update, block: &Block, status: &str) -> Vec<Event> {
    let within = |name, key, value: Json| -> Event {
        let mut fields = vec![("item_id", to_json(&item_id(block))), (key, value)];
        match &block.tool {
            Some(tool) if key == "arguments" => fields.push(("name", to_json(tool))),
            Some(_) => {}
            None => fields.push(("content_index", to_json(&0))),
        }
        fields.extend(str::contains(name, "output_text").then(|| ("logprobs", to_json(&EMPTY))));
        (name, fields)
    };
    let added = || ("response.output_item.added", vec![("item", item(block, "in_progress"))]);
    let done = || ("response.output_item.done", vec![("item", item(block, status))]);
    match (update, block.tool.is_some()) {
        (Update::Open(_), true) => vec![added()],
        (Update::Open(_), false) => {
            vec![added(), within("response.content_part.added", "part", part(""))]
        }
        (Update::Grow(_, piece), true) => {
            vec![within("response.function_call_arguments.delta", "delta", to_json(piece))]
        }
        (Update::Grow(_, piece), false) => {
            vec![within("response.output_text.delta", "delta", to_json(piece))]
        }
        (_, true) => vec![
            within("response.function_call_arguments.done", "arguments", to_json(&block.text)),
            done(),
        ],
        (_, false) => vec![
            within("response.output_text.done", "text", to_json(&block.text)),
            within("response.content_part.done", "part", part(&block.text)),
            done(),
        ],
    }
}
