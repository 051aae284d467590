//! Writes a conversation as the tokens that a model was trained on.

mod chat;
mod guard;
mod template;
mod turns;

use maskloom::ToolStyle;

pub use chat::{Answer, Chat, Message, ToolCall, ToolSpec};
pub(crate) use guard::{GuardedTokenizer, TokenizerFile};
pub(crate) use template::TemplateSource;

use crate::PromptError;
use template::Template;
use turns::Turns;

pub(crate) struct Prompter {
    tokenizer: GuardedTokenizer,
    template: Template,
}

impl Prompter {
    pub(crate) fn new(
        tokenizer: GuardedTokenizer,
        source: TemplateSource,
    ) -> tokenizers::Result<Self> {
        Ok(Self { tokenizer, template: Template::new(source)? })
    }

    pub(crate) fn tool_style(&self, chat: &Chat) -> ToolStyle {
        self.native_style(chat).unwrap_or(ToolStyle::Hermes)
    }

    /// The template's own form of tool calls, if it has one that can serve.
    fn native_style(&self, chat: &Chat) -> Option<ToolStyle> {
        // A Llama 3 call is a bare object, which could not be told from a JSON answer.
        let clashes =
            |style: &ToolStyle| matches!(style, ToolStyle::Llama3) && chat.answer != Answer::Text;
        self.template.tool_style().filter(|style| !clashes(style))
    }

    pub(crate) fn tokens(&self, chat: &Chat) -> Result<Vec<u32>, PromptError> {
        let turns = Turns::new(chat, self.native_style(chat).is_some());
        let render = |turns: &Turns| self.template.render(self.tokenizer.guard_all(&turns.value()));
        // Some templates refuse system messages or turns that do not alternate, and some leave a
        // system message out, though it may hold the schema.
        let is_shown = |text: &str| turns.system().all(|s| text.contains(&self.tokenizer.guard(s)));
        let mut text = match render(&turns) {
            Ok(text) if is_shown(&text) => text,
            first => render(&turns.folded()).or(first)?,
        };
        // Others open the model's reasoning for it, and an answer here carries none.
        if text.trim_end().ends_with("<think>") {
            text += "\n</think>\n\n";
        }
        self.tokenizer.encode(&(text + &self.tokenizer.guard(&chat.prefill)))
    }
}
