//! A conversation, free of any API's or model's spelling.

/// Everything that the model is told.
#[derive(Clone, Debug, Default)]
pub struct Chat {
    /// The turns so far.
    pub messages: Vec<Message>,
    /// The tools that the model may call.
    pub tools: Vec<ToolSpec>,
    /// What the model is asked to write.
    pub answer: Answer,
    /// The start of the answer, which the model continues.
    pub prefill: String,
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// Instructions.
    System(String),
    /// What the user said.
    User(String),
    /// An earlier answer.
    Assistant {
        /// Its text.
        text: String,
        /// The tools that it called.
        calls: Vec<ToolCall>,
    },
    /// What a tool returned.
    ToolResult {
        /// The [`ToolCall::id`] that this answers.
        call_id: String,
        /// The result.
        text: String,
    },
}

/// A call of a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, as JSON text.
    pub arguments: String,
}

/// A tool on offer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolSpec {
    /// The name by which it is called.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The schema of its arguments, as JSON text.
    pub parameters: String,
}

/// What the model is asked to write. Asking enforces nothing; a grammar does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Answer {
    /// Whatever it likes.
    #[default]
    Text,
    /// Any JSON object.
    Object,
    /// JSON that follows this schema, given as JSON text.
    Schema(String),
    /// The arguments of a call of this tool, and nothing around them.
    Arguments(ToolSpec),
}
