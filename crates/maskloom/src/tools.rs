//! Tool calls as the chat templates of the common model families write them.
//!
//! Invariant: free text never holds a trigger, and what starts with one is a call that names a known
//! tool and has arguments that follow that tool's schema. A parser that finds calls by these
//! triggers therefore sees no other. One that takes any object with a `name` for a call, as vLLM's
//! for Llama 3 does, can still find one in free text that is laid out as no trigger is.

use std::collections::HashSet;

use crate::forms::{literal, one_of, optional, separated, text_then, text_with};
use crate::{ErrorKind, Format, SchemaError};

/// How a model family writes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ToolStyle {
    /// Hermes, Qwen 2.5 and Qwen 3: `<tool_call>\n{"name": "f", "arguments": {…}}\n</tool_call>`,
    /// one after another on new lines.
    Hermes,
    /// Llama 3.1 to 3.3: `{"name": "f", "parameters": {…}}`, joined by `; ` and perhaps after
    /// `<|python_tag|>`. A call may open with `"type": "function"`, and may be indented.
    Llama3,
    /// Mistral before tokenizer version 11: `[TOOL_CALLS][{"name": "f", "arguments": {…}}, …]`.
    Mistral,
    /// Mistral since tokenizer version 11: `[TOOL_CALLS]f[ARGS]{…}` for each call.
    MistralArgs,
}

/// A function that the model may call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    /// Its name. It may hold no control character and none of `"`, `\`, `<`, `[` and `{`.
    pub name: String,
    /// The JSON Schema of its arguments, as text. They are always an object: any, if this is empty.
    pub parameters: String,
}

/// Whether the model must call a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolChoice {
    /// Free text, and no call.
    None,
    /// Free text, in which a trigger starts a call.
    Auto,
    /// At least one call, and no text.
    Required,
    /// One call of this tool, and no text.
    Named(String),
}

/// The white space around the members of a Llama 3 call. Its template writes one line, and Meta's
/// examples are indented.
const LLAMA_GAPS: [&str; 6] = ["", " ", "\n", "\n  ", "\n    ", "\n\t"];
/// The member that may come before the name in a Llama 3 call.
const LLAMA_TYPES: [&str; 2] = [r#""type": "function""#, r#""type":"function""#];

/// The text around and between calls.
struct Syntax {
    before_name: Format,
    before_arguments: Format,
    after_arguments: Format,
    separator: &'static str,
}

impl ToolStyle {
    /// The texts that end free text and start a call.
    pub fn triggers(self) -> Vec<String> {
        match self {
            Self::Hermes => vec!["<tool_call>".to_owned()],
            Self::Mistral | Self::MistralArgs => vec!["[TOOL_CALLS]".to_owned()],
            Self::Llama3 => {
                let firsts = LLAMA_TYPES.into_iter().chain([r#""name":"#]);
                let bare = firsts.flat_map(|first| LLAMA_GAPS.map(|gap| format!("{{{gap}{first}")));
                bare.chain(["<|python_tag|>".to_owned()]).collect()
            }
        }
    }

    fn syntax(self) -> Syntax {
        match self {
            Self::Hermes => Syntax {
                before_name: literal("<tool_call>\n{\"name\": \""),
                before_arguments: literal("\", \"arguments\": "),
                after_arguments: literal("}\n</tool_call>"),
                separator: "\n",
            },
            Self::Llama3 => {
                let gap = || one_of(&LLAMA_GAPS);
                let kind = Format::Sequence(vec![one_of(&LLAMA_TYPES), literal(","), gap()]);
                let (name, parameters) = (literal("\"name\": \""), literal("\"parameters\": "));
                Syntax {
                    before_name: Format::Sequence(vec![literal("{"), gap(), optional(kind), name]),
                    before_arguments: Format::Sequence(vec![literal("\","), gap(), parameters]),
                    after_arguments: Format::Sequence(vec![gap(), literal("}")]),
                    separator: "; ",
                }
            }
            Self::Mistral => Syntax {
                before_name: literal("{\"name\": \""),
                before_arguments: literal("\", \"arguments\": "),
                after_arguments: literal("}"),
                separator: ", ",
            },
            Self::MistralArgs => Syntax {
                before_name: literal("[TOOL_CALLS]"),
                before_arguments: literal("[ARGS]"),
                after_arguments: literal(""),
                separator: "",
            },
        }
    }

    /// One call, or if `parallel` several, with what this style writes around all of them.
    fn calls(self, call: Format, parallel: bool) -> Format {
        let calls = if parallel { separated(call, self.syntax().separator) } else { call };
        match self {
            Self::Hermes | Self::MistralArgs => calls,
            Self::Llama3 => Format::Sequence(vec![optional(literal("<|python_tag|>")), calls]),
            Self::Mistral => {
                // SentencePiece puts a space after the marker, and the byte-level Tekken does not.
                let (marker, space) = (literal("[TOOL_CALLS]"), optional(literal(" ")));
                Format::Sequence(vec![marker, space, literal("["), calls, literal("]")])
            }
        }
    }
}

/// The output of a model that may call `tools`; with `parallel`, several in one turn.
///
/// Each tool's schema stands alone, so its `$ref`s resolve within it.
pub fn tool_calls(
    style: ToolStyle,
    tools: &[Tool],
    choice: &ToolChoice,
    parallel: bool,
) -> Result<Format, SchemaError> {
    check_names(tools)?;
    let is_offered = |tool: &&Tool| match choice {
        ToolChoice::None => false,
        ToolChoice::Auto | ToolChoice::Required => true,
        ToolChoice::Named(name) => tool.name == *name,
    };
    let offered: Vec<_> = tools.iter().filter(is_offered).collect();
    let until = style.triggers();
    if offered.is_empty() {
        return match choice {
            ToolChoice::None | ToolChoice::Auto => Ok(Format::Text { until }),
            ToolChoice::Required => Err(invalid("a call is required, but there are no tools")),
            ToolChoice::Named(name) => Err(invalid(format!("there is no tool named {name:?}"))),
        };
    }
    let call = any_call(style.syntax(), &offered);
    Ok(match choice {
        // Only Hermes closes each call with a tag, so only its parsers find calls among text.
        ToolChoice::Auto if parallel && style == ToolStyle::Hermes => text_with(until, call),
        ToolChoice::Auto => text_then(until, style.calls(call, parallel)),
        _ => style.calls(call, parallel && *choice == ToolChoice::Required),
    })
}

fn any_call(syntax: Syntax, tools: &[&Tool]) -> Format {
    let call = |Tool { name, parameters }: &Tool| {
        let schema = if parameters.trim().is_empty() { "true" } else { parameters };
        let arguments = Format::Arguments { tool: name.clone(), schema: schema.to_owned() };
        Format::Sequence(vec![literal(name), syntax.before_arguments.clone(), arguments])
    };
    let calls = Format::Choice(tools.iter().copied().map(call).collect());
    Format::Sequence(vec![syntax.before_name, calls, syntax.after_arguments])
}

/// A name is written as it is, so it must not end its JSON string or spell a marker.
fn check_names(tools: &[Tool]) -> Result<(), SchemaError> {
    let mut seen = HashSet::new();
    for Tool { name, .. } in tools {
        if name.is_empty() || name.contains(|c: char| c.is_control() || "\"\\<[{".contains(c)) {
            let remedy = "use letters, digits, `_`, `-` and `.`";
            return Err(invalid(format!("a tool cannot be named {name:?}; {remedy}")));
        } else if !seen.insert(name) {
            return Err(invalid(format!("two tools are named {name:?}; rename one")));
        }
    }
    Ok(())
}

fn invalid(message: impl Into<String>) -> SchemaError {
    SchemaError::new(ErrorKind::Invalid, "", message)
}
