//! Arranges a conversation as the `messages` and `tools` that a chat template reads.
//!
//! The schema goes into the system message. So do the tools, in the Hermes form, for a template
//! that knows nothing of tools.

use std::collections::HashMap;

use minijinja::Value;

use super::template::dumps;
use super::{Answer, Chat, Message, ToolCall, ToolSpec};

pub(super) struct Turns {
    turns: Vec<Turn>,
    tools: Vec<Value>,
}

#[derive(Clone)]
struct Turn {
    role: &'static str,
    content: String,
    /// The `tool_calls` or `tool_call_id` entry.
    extra: Option<(&'static str, Value)>,
}

impl Turns {
    pub(super) fn new(chat: &Chat, native_tools: bool) -> Self {
        let mut ids = CallIds::default();
        let turn = |message| Turn::new(message, native_tools, &mut ids);
        let mut turns: Vec<Turn> = chat.messages.iter().map(turn).collect();
        let mut tools: Vec<Value> = chat.tools.iter().map(tool).collect();

        let mut instructions = Vec::new();
        if !native_tools && !tools.is_empty() {
            let lines: Vec<String> = tools.drain(..).map(|tool| dumps(&tool)).collect();
            instructions.push(format!(
                "You may call these functions:\n<tools>\n{}\n</tools>\n\nTo call one, write:\n\
                 <tool_call>\n{{\"name\": <function-name>, \"arguments\": <args-json-object>}}\n\
                 </tool_call>",
                lines.join("\n")
            ));
        }
        instructions.extend(match &chat.answer {
            Answer::Text => None,
            Answer::Object => Some("Answer with a JSON object.".to_owned()),
            Answer::Schema(schema) => Some(format!(
                "Answer with JSON that follows this schema:\n{}",
                dumps(&json(schema))
            )),
            Answer::Arguments(ToolSpec { name, description, parameters }) => Some(format!(
                "Call the function {name}. {description}\n\
                 Answer with its arguments, as JSON that follows this schema:\n{}",
                dumps(&json(parameters))
            )),
        });
        for text in instructions {
            match turns.first_mut() {
                Some(first) if first.role == "system" => first.append(&text),
                _ => turns.insert(0, Turn { role: "system", content: text, extra: None }),
            }
        }
        Self { turns, tools }
    }

    pub(super) fn system(&self) -> impl Iterator<Item = &str> {
        self.turns.iter().filter(|turn| turn.role == "system").map(|turn| turn.content.trim())
    }

    /// The same with system messages spoken by the user, and no speaker twice in a row.
    pub(super) fn folded(&self) -> Self {
        let mut turns: Vec<Turn> = Vec::new();
        for turn in &self.turns {
            let role = if turn.role == "system" { "user" } else { turn.role };
            match turns.last_mut() {
                Some(last) if last.role == role && last.extra.is_none() => {
                    last.append(&turn.content);
                    last.extra.clone_from(&turn.extra);
                }
                _ => turns.push(Turn { role, ..turn.clone() }),
            }
        }
        Self { turns, tools: self.tools.clone() }
    }

    pub(super) fn value(&self) -> Value {
        let message = |turn: &Turn| {
            let usual = [("role", turn.role.into()), ("content", turn.content.as_str().into())];
            Value::from_pairs(usual.into_iter().chain(turn.extra.clone()))
        };
        let tools = (!self.tools.is_empty()).then(|| self.tools.clone());
        map([("messages", self.turns.iter().map(message).collect()), ("tools", tools.into())])
    }
}

impl Turn {
    fn new<'a>(message: &'a Message, native_tools: bool, ids: &mut CallIds<'a>) -> Self {
        let plain = |role, text: &str| Self { role, content: text.to_owned(), extra: None };
        match message {
            Message::System(text) => plain("system", text),
            Message::User(text) => plain("user", text),
            Message::Assistant { text, calls } if native_tools && !calls.is_empty() => {
                let entry = |call: &'a ToolCall| {
                    let id = ids.short(&call.id);
                    map([("id", id), ("type", "function".into()), ("function", function(call))])
                };
                let extra = Some(("tool_calls", calls.iter().map(entry).collect()));
                Self { extra, ..plain("assistant", text) }
            }
            Message::Assistant { text, calls } => {
                let mut turn = plain("assistant", text);
                for call in calls {
                    turn.append(&format!("<tool_call>\n{}\n</tool_call>", dumps(&function(call))));
                }
                turn
            }
            Message::ToolResult { call_id, text } if native_tools => {
                Self { extra: Some(("tool_call_id", ids.short(call_id))), ..plain("tool", text) }
            }
            Message::ToolResult { text, .. } => {
                plain("user", &format!("<tool_response>\n{text}\n</tool_response>"))
            }
        }
    }

    fn append(&mut self, paragraph: &str) {
        if !self.content.is_empty() {
            self.content += "\n\n";
        }
        self.content += paragraph;
    }
}

/// Renames calls, since Mistral's template insists on ids of nine letters and digits.
#[derive(Default)]
struct CallIds<'a>(HashMap<&'a str, usize>);

impl<'a> CallIds<'a> {
    fn short(&mut self, id: &'a str) -> Value {
        let next = self.0.len();
        format!("call{:05}", self.0.entry(id).or_insert(next)).into()
    }
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::from_pairs(entries)
}

/// JSON text as a value that keeps its key order, or as a string if it cannot be read.
fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

fn function(call: &ToolCall) -> Value {
    map([("name", call.name.as_str().into()), ("arguments", json(&call.arguments))])
}

fn tool(tool: &ToolSpec) -> Value {
    let function = map([
        ("name", tool.name.as_str().into()),
        ("description", tool.description.as_str().into()),
        ("parameters", json(&tool.parameters)),
    ]);
    map([("type", "function".into()), ("function", function)])
}
