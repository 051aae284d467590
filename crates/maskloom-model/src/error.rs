//! What can go wrong in loading a model, writing its prompt and running it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A model could not be found, fetched or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The name is neither a path that exists nor a hub id.
    #[error("`{0}` is not a model folder, a .gguf file or a hub id such as owner/name")]
    NotFound(String),
    /// The hub did not deliver the model.
    #[error("cannot fetch {id}: {reason}")]
    Hub {
        /// The hub id.
        id: String,
        /// What failed, and what to do about it.
        reason: String,
    },
    /// A file is missing or damaged, or describes a model that is not supported.
    #[error("{}: {reason}", path.display())]
    File {
        /// The file or folder at fault.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
}

/// Names the file that an error is about.
pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T, LoadError>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T, LoadError> {
        self.map_err(|error| LoadError::File { path: path.to_owned(), reason: error.to_string() })
    }
}

/// A conversation could not be written as a prompt.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PromptError {
    /// The model's chat template raised an error.
    #[error("the model's chat template refuses these messages: {0}")]
    Template(String),
    /// The tokenizer failed.
    #[error("the model's tokenizer refuses this text: {0}")]
    Tokenizer(String),
}

/// A sequence could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// There is nothing for the model to continue.
    #[error("the prompt is empty; send at least one message")]
    EmptyPrompt,
    /// The prompt leaves no room for an answer.
    #[error("the prompt has {prompt} tokens and the model's context holds {context}; shorten it")]
    PromptTooLong {
        /// Tokens in the prompt.
        prompt: usize,
        /// Tokens that the model can attend to.
        context: usize,
    },
    /// No document fits in the tokens allowed, or a mask failed.
    #[error(transparent)]
    Grammar(#[from] maskloom::MatchError),
    /// The model gave no allowed token a finite score.
    #[error("the model's scores are not numbers; its weights may be damaged")]
    NoToken,
    /// The logits do not fit the mask.
    #[error(transparent)]
    Mask(#[from] maskloom::MaskTooShort),
    /// A step of this sequence panicked.
    #[error("a step failed, which is a bug in maskloom; please report it with the schema")]
    Panicked,
    /// A tensor operation failed.
    #[error("the model failed: {0}")]
    Network(#[from] candle_core::Error),
}
