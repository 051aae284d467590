//! The one request that all three endpoints are parsed into.

use maskloom::ToolChoice;
use maskloom_model::{Answer, Message, Sampling, ToolSpec};

pub(crate) struct Request {
    pub(crate) model: Option<String>,
    pub(crate) messages: Vec<Message>,
    /// The start of the answer, written by the client.
    pub(crate) prefill: String,
    pub(crate) format: Option<ResponseFormat>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) tool_choice: ToolChoice,
    pub(crate) parallel_calls: bool,
    /// Whether a model that is set to the subset reading uses it here.
    pub(crate) subset_applies: bool,
    pub(crate) max_tokens: Option<usize>,
    pub(crate) sampling: Sampling,
    pub(crate) choices: usize,
    pub(crate) stops: Vec<String>,
    pub(crate) stream: bool,
}

/// A demand for JSON.
pub(crate) struct ResponseFormat {
    pub(crate) answer: Answer,
    pub(crate) strict: bool,
    /// The field that made the demand.
    pub(crate) param: String,
}

pub(crate) struct Tool {
    pub(crate) spec: ToolSpec,
    pub(crate) strict: bool,
}
