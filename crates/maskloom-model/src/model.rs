//! A loaded model: its network, its prompt format and a compiler for its vocabulary.

use maskloom::{Compiler, ToolStyle};

use crate::network::{Cache, Input, Network};
use crate::prompt::Prompter;
use crate::{Chat, LoadError, PromptError, RunError, Sequence, files};

/// Prompt tokens read in one pass, shared among the sequences that are reading. Enough to keep the
/// processor busy, and few enough that a long prompt does not stall the answers beside it.
const READING_PER_PASS: usize = 96;
/// Every sequence may read this many, which covers most runs of forced tokens.
const LEAST_PER_PASS: usize = 12;

/// A loaded model. It is immutable, so threads can share it.
pub struct Model {
    network: Network,
    prompter: Prompter,
    compiler: Compiler,
}

impl Model {
    /// Loads a folder of safetensors, a `.gguf` file, or a model of the Hugging Face hub, named as
    /// `owner/name` or, for one of its GGUF files, as `owner/name:Q4_K_M`.
    pub fn load(name: &str) -> Result<Self, LoadError> {
        let files::Parts { network, prompter, vocabulary } = files::load(name)?;
        // Jump-forward needs it, and building it mid-answer would stall the whole batch.
        vocabulary.prepare_encoder();
        Ok(Self { network, prompter, compiler: Compiler::new(vocabulary) })
    }

    /// How many tokens a prompt and its answer may have together.
    pub fn context(&self) -> usize {
        self.network.shape().context
    }

    /// Compiles grammars for this model's vocabulary.
    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    /// Writes a conversation in the model's chat template. Nothing in it becomes a special token.
    pub fn prompt(&self, chat: &Chat) -> Result<Vec<u32>, PromptError> {
        self.prompter.tokens(chat)
    }

    /// The form in which the prompt for `chat` has the model write tool calls.
    pub fn tool_style(&self, chat: &Chat) -> ToolStyle {
        self.prompter.tool_style(chat)
    }

    /// The model's scores for the token that follows `tokens`.
    pub fn logits(&self, tokens: &[u32]) -> Result<Vec<f32>, RunError> {
        if tokens.is_empty() {
            return Err(RunError::EmptyPrompt);
        }
        let cache = &mut Cache::default();
        Ok(self.network.forward(&mut [Input { tokens, cache, wants_logits: true }])?)
    }

    /// Moves every unfinished sequence forward in one pass over the weights: each reads a piece of
    /// its prompt, or writes a token and whatever its grammar forces after it.
    ///
    /// After an error the sequences are of no further use.
    pub fn advance(&self, sequences: &mut [&mut Sequence]) -> Result<(), RunError> {
        sequences.iter_mut().filter(|sequence| sequence.is_reading()).for_each(|s| s.start());
        let mut live: Vec<_> = sequences.iter_mut().filter(|s| s.ending().is_none()).collect();
        let reading = live.iter().filter(|sequence| sequence.is_reading()).count();
        let share = (READING_PER_PASS / reading.max(1)).max(LEAST_PER_PASS);
        let mut inputs: Vec<_> = live.iter_mut().map(|sequence| sequence.input(share)).collect();
        let mut logits = self.network.forward(&mut inputs)?;
        let rows = logits.chunks_exact_mut(self.network.shape().vocabulary);
        for (sequence, row) in live.into_iter().filter(|s| s.wants_token()).zip(rows) {
            sequence.choose(row);
        }
        Ok(())
    }
}
