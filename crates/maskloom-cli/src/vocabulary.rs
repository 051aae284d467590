//! The arguments that choose a vocabulary.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use maskloom::{Vocabulary, VocabularyError};

#[derive(clap::Args)]
#[command(next_help_heading = "Vocabulary")]
pub struct VocabularyArgs {
    /// A tokenizer.json or a model folder [default: the built-in cl100k_base]
    #[arg(long, value_name = "PATH")]
    tokenizer: Option<PathBuf>,
    /// An id that ends a sequence; may be repeated [default: those that the model folder names, or
    /// the tokens with a well-known name such as `</s>`]
    #[arg(long = "end-token", value_name = "ID", requires = "tokenizer")]
    end_tokens: Vec<u32>,
}

impl VocabularyArgs {
    pub fn load(&self) -> Result<Vocabulary> {
        let Some(path) = &self.tokenizer else { return Ok(Vocabulary::builtin()) };
        load(path, &self.end_tokens).map_err(|error| match error {
            VocabularyError::Read { .. } | VocabularyError::Config { .. } => error.into(),
            VocabularyError::NoEndToken { .. } => {
                anyhow!("{}: {error} with --end-token", path.display())
            }
            _ => anyhow!("{}: {error}", path.display()),
        })
    }
}

fn load(path: &Path, ends: &[u32]) -> Result<Vocabulary, VocabularyError> {
    let loaded = match (path.is_dir(), ends) {
        (true, []) => Vocabulary::from_model_dir(path),
        (true, _) => Vocabulary::from_file(path.join("tokenizer.json"), ends),
        (false, _) => Vocabulary::from_file(path, ends),
    };
    match loaded {
        // No model runs here, so a missed end token could change only a count in a trace.
        Err(VocabularyError::NoEndToken { likely }) if !likely.is_empty() => {
            load(path, &likely.iter().map(|(id, _)| *id).collect::<Vec<_>>())
        }
        _ => loaded,
    }
}
