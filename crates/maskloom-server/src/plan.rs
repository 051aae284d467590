//! Turns a request into a grammar, a prompt and sequences, or refuses it.
//!
//! This is the last place that can refuse. It may take a while, so it runs off the async threads.

use std::collections::HashSet;
use std::fmt::Write;

use axum::http::{HeaderMap, HeaderValue};
use maskloom::{ErrorKind, Format, Grammar, Note, NoteKind, SchemaError, ToolChoice};
use maskloom_model::{Answer, Chat, RunError, Sampling, Sequence, ToolSpec};

use crate::config::Modes;
use crate::error::ApiError;
use crate::json::{Json, to_json};
use crate::reader::Reader;
use crate::request::{Request, ResponseFormat, Tool};
use crate::server::Served;

/// Proxies commonly refuse a reply with more than 4 KB of headers.
const MAX_DROPPED_BYTES: usize = 3000;

pub(crate) struct Plan {
    pub(crate) choices: Vec<(Sequence, Reader)>,
    pub(crate) prompt_tokens: usize,
    pub(crate) headers: HeaderMap,
}

pub(crate) fn plan(mut request: Request, served: &Served) -> Result<Plan, ApiError> {
    check(&request, served)?;
    let messages = std::mem::take(&mut request.messages);
    let chat = Chat { messages, prefill: request.prefill.clone(), ..Chat::default() };
    let mut planner = Planner { request: &request, served, chat, dropped: Vec::new() };
    let (grammar, reader) = planner.constrain()?;

    let prompt =
        served.model.prompt(&planner.chat).map_err(|e| ApiError::invalid("messages", e))?;
    let context = served.context();
    if prompt.len() >= context {
        let error = RunError::PromptTooLong { prompt: prompt.len(), context };
        return Err(ApiError::invalid("messages", error).with_code("context_length_exceeded"));
    }
    let asked = request.max_tokens.unwrap_or(served.config.default_max_tokens.get());
    let limit = asked.min(context - prompt.len());
    let choice = |index: u64| {
        let seed = request.sampling.seed.map(|seed| seed.wrapping_add(index << 32));
        let sampling = Sampling { seed, ..request.sampling };
        match Sequence::new(&served.model, &prompt, grammar.as_ref(), sampling, limit) {
            Ok(sequence) => Ok((sequence, reader.clone())),
            Err(RunError::Grammar(error)) => {
                let why =
                    if limit < asked { "; the prompt fills the rest of the context" } else { "" };
                let error = SchemaError::new(ErrorKind::Limit, "", format!("{error}{why}"));
                Err(ApiError::invalid("max_tokens", error))
            }
            Err(error) => Err(ApiError::invalid("messages", error)),
        }
    };
    Ok(Plan {
        choices: (0..request.choices as u64).map(choice).collect::<Result<_, _>>()?,
        prompt_tokens: prompt.len(),
        headers: dropped_headers(&planner.dropped),
    })
}

fn check(request: &Request, served: &Served) -> Result<(), ApiError> {
    let id = served.config.id();
    if let Some(ResponseFormat { answer, param, .. }) = &request.format {
        let refuse = |rest| ApiError::invalid(param, format!("{id} does not accept {rest}"));
        match (served.config.modes, answer) {
            (Modes::None, _) => return Err(refuse("response_format")),
            (Modes::JsonObject, Answer::Schema(_)) => {
                return Err(refuse("response_format json_schema; use json_object"));
            }
            _ => {}
        }
    }
    if request.messages.is_empty() {
        return Err(ApiError::invalid("messages", "send at least one message"));
    }
    let mut names = HashSet::new();
    if let Some(tool) = request.tools.iter().find(|tool| !names.insert(&tool.spec.name)) {
        return Err(ApiError::invalid("tools", format!("two tools are named {}", tool.spec.name)));
    }
    let must_call = matches!(request.tool_choice, ToolChoice::Required | ToolChoice::Named(_));
    if must_call && request.tools.is_empty() {
        return Err(ApiError::invalid(
            "tool_choice",
            "tool_choice demands a call, but no tools came",
        ));
    }
    if !request.prefill.is_empty() && (must_call || request.format.is_some()) {
        let message =
            "a structured answer cannot continue an assistant message; end with the user's";
        return Err(ApiError::invalid("messages", message));
    }
    Ok(())
}

struct Planner<'a> {
    request: &'a Request,
    served: &'a Served,
    chat: Chat,
    /// What the schemas said that will not be enforced.
    dropped: Vec<Json>,
}

impl Planner<'_> {
    /// Settles what the model is asked for, what holds it to that, and how its text is read.
    fn constrain(&mut self) -> Result<(Option<Grammar>, Reader), ApiError> {
        let Request { tools, tool_choice, format, stops, prefill, .. } = self.request;
        if let ToolChoice::Named(name) = tool_choice {
            // With the tool known, its arguments are the whole answer, and get the whole budget.
            let tool = tools.iter().find(|tool| tool.spec.name == *name).ok_or_else(|| {
                ApiError::invalid("tool_choice", format!("no tool is named {name:?}"))
            })?;
            self.chat.answer = Answer::Arguments(tool.spec.clone());
            return Ok((Some(self.tool_grammar(tool)?), Reader::arguments(name)));
        }
        let answer = format.as_ref().map(|format| self.answer_grammar(format)).transpose()?;
        if tools.is_empty() || matches!(tool_choice, ToolChoice::None) {
            let text = || Reader::text(stops.clone(), !prefill.is_empty());
            let reader = if answer.is_some() { Reader::json() } else { text() };
            return Ok((answer, reader));
        }
        self.calls().map(|(grammar, reader)| (Some(grammar), reader))
    }

    fn calls(&mut self) -> Result<(Grammar, Reader), ApiError> {
        let Request { tools, tool_choice, format, parallel_calls, stops, .. } = self.request;
        // Each alone first, so that each has its own strictness and its own notes.
        tools.iter().try_for_each(|tool| self.tool_grammar(tool).map(drop))?;
        let required = matches!(tool_choice, ToolChoice::Required);
        if required {
            self.chat.answer = Answer::Text;
        }
        self.chat.tools = tools.iter().map(|tool| tool.spec.clone()).collect();
        let style = self.served.model.tool_style(&self.chat);
        let offered: Vec<_> = (self.chat.tools.iter().cloned())
            .map(|spec| maskloom::Tool { name: spec.name, parameters: spec.parameters })
            .collect();
        let refuse = |error: SchemaError| ApiError::invalid("tools", error);
        let calls = |choice| maskloom::tool_calls(style, &offered, choice, *parallel_calls);
        let (whole, reader) = match schema_of(&self.chat.answer) {
            Some(schema) => {
                let calls = calls(&ToolChoice::Required).map_err(refuse)?;
                let either = Format::Choice(vec![Format::Schema(schema.to_owned()), calls]);
                (either, Reader::json_or_calls(style))
            }
            None => {
                let stops = if required { Vec::new() } else { stops.clone() };
                let text = Reader::text(stops, !self.chat.prefill.is_empty());
                (calls(tool_choice).map_err(refuse)?, text.with_calls(style))
            }
        };
        let strict = tools.iter().all(|tool| tool.strict) && format.iter().all(|f| f.strict);
        let options = self.served.config.options(strict, self.request.subset_applies);
        Ok((self.served.model.compiler().format(&whole, &options).map_err(refuse)?, reader))
    }

    fn answer_grammar(&mut self, format: &ResponseFormat) -> Result<Grammar, ApiError> {
        self.chat.answer = format.answer.clone();
        let schema = schema_of(&format.answer).unwrap_or("true");
        let grammar = self.compile(&Format::Schema(schema.to_owned()), format.strict, None);
        grammar.map_err(|error| ApiError::invalid(&format.param, error))
    }

    fn tool_grammar(&mut self, tool: &Tool) -> Result<Grammar, ApiError> {
        let ToolSpec { name, parameters, .. } = &tool.spec;
        let arguments = Format::Arguments { tool: name.clone(), schema: parameters.clone() };
        let grammar = self.compile(&arguments, tool.strict, Some(name));
        grammar.map_err(|error| ApiError::invalid("tools", error))
    }

    fn compile(
        &mut self,
        value: &Format,
        strict: bool,
        tool: Option<&str>,
    ) -> Result<Grammar, SchemaError> {
        let options = self.served.config.options(strict, self.request.subset_applies);
        let grammar = self.served.model.compiler().format(value, &options)?;
        let dropped = grammar.notes().iter().filter(|note| note.kind == NoteKind::Dropped);
        self.dropped.extend(dropped.map(|Note { pointer, message, .. }| match tool {
            Some(tool) => object! { "tool": tool, "pointer": pointer, "message": message },
            None => object! { "pointer": pointer, "message": message },
        }));
        Ok(grammar)
    }
}

fn schema_of(answer: &Answer) -> Option<&str> {
    match answer {
        Answer::Text => None,
        Answer::Object => Some(r#"{"type": "object"}"#),
        Answer::Schema(schema) => Some(schema),
        Answer::Arguments(tool) => Some(&tool.parameters),
    }
}

/// As many drops as fit, as a JSON array in printable ASCII, and the count of them all.
fn dropped_headers(dropped: &[Json]) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if dropped.is_empty() {
        return headers;
    }
    let mut room = MAX_DROPPED_BYTES;
    let fits = |entry: &&Json| {
        room.checked_sub(ascii(entry.get()).len() + 1).map(|left| room = left).is_some()
    };
    let listed = to_json(&dropped.iter().filter(fits).collect::<Vec<_>>());
    if let Ok(list) = HeaderValue::try_from(ascii(listed.get())) {
        headers.insert("x-maskloom-dropped", list);
    }
    headers.insert("x-maskloom-dropped-count", dropped.len().into());
    headers
}

fn ascii(json: &str) -> String {
    json.encode_utf16().fold(String::new(), |mut text, unit| {
        match unit {
            0x20..0x7f => text.push(unit as u8 as char),
            _ => write!(text, "\\u{unit:04x}").unwrap_or_default(),
        }
        text
    })
}
