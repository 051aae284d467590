//! Keeps a user's text from becoming a special token.
//!
//! Invariant: only the template's own spellings become added tokens. Before rendering, each
//! character of the user's that could start one gets a mark after it. The tokenizer looks for added
//! tokens in the marked text, and only then drops the marks, so the user's words are tokenized as
//! if they had never been touched.

use minijinja::value::{Value, ValueKind};
use serde_json::json;
use tokenizers::{EncodeOptions, Tokenizer};

use crate::PromptError;

/// A noncharacter, which Unicode sets aside for such uses.
const MARK: char = '\u{fdd0}';

/// The members of a `tokenizer.json`. A tokenizer cannot be changed once it is built.
pub(crate) type TokenizerFile = serde_json::Map<String, serde_json::Value>;

pub(crate) struct GuardedTokenizer {
    tokenizer: Tokenizer,
    /// The first characters of the added tokens: `<` and perhaps `[`.
    openers: Vec<char>,
}

impl GuardedTokenizer {
    pub(crate) fn new(mut file: TokenizerFile) -> tokenizers::Result<Self> {
        let mut openers = Vec::new();
        for token in
            file.get_mut("added_tokens").and_then(|it| it.as_array_mut()).into_iter().flatten()
        {
            if let Some(content) = token["content"].as_str().filter(|it| !it.trim().is_empty()) {
                openers.extend(content.chars().next());
                // A normalized token would be looked for after the marks are gone.
                token["normalized"] = false.into();
            }
        }
        openers.sort_unstable();
        openers.dedup();
        let mut steps =
            vec![json!({"type": "Replace", "pattern": {"String": MARK}, "content": ""})];
        steps.extend(file.remove("normalizer").filter(|step| !step.is_null()));
        file.insert("normalizer".into(), json!({"type": "Sequence", "normalizers": steps}));
        Ok(Self { tokenizer: tokenizers::from_str(&serde_json::to_string(&file)?)?, openers })
    }

    pub(super) fn guard(&self, text: &str) -> String {
        let marked = |c| std::iter::once(c).chain(self.openers.contains(&c).then_some(MARK));
        text.chars().flat_map(marked).collect()
    }

    /// Guards every string in `value`, keys included.
    pub(super) fn guard_all(&self, value: &Value) -> Value {
        let items = || value.try_iter().into_iter().flatten();
        let entry = |key: Value| {
            (self.guard_all(&key), self.guard_all(&value.get_item(&key).unwrap_or_default()))
        };
        match value.kind() {
            ValueKind::String => self.guard(value.as_str().unwrap_or_default()).into(),
            ValueKind::Seq => items().map(|item| self.guard_all(&item)).collect(),
            ValueKind::Map => Value::from_pairs(items().map(entry)),
            _ => value.clone(),
        }
    }

    pub(super) fn encode(&self, text: &str) -> Result<Vec<u32>, PromptError> {
        let options = EncodeOptions::no_specials().without_padding().without_truncation();
        match self.tokenizer.encode(text, &options).wait() {
            Ok(encodings) => Ok(encodings.iter().flat_map(|it| it.ids()).copied().collect()),
            Err(error) => Err(PromptError::Tokenizer(error.to_string())),
        }
    }
}
