//! The part that is made once for a model.

use std::sync::Arc;

use maskloom_mask::{Index, Vocabulary};
use maskloom_schema::{Format, Options, Patterns, Repertoire, SchemaError, compile};

use crate::Grammar;

/// Compiles grammars for one vocabulary. Cloning shares it, and threads may use it at once.
#[derive(Clone)]
pub struct Compiler {
    index: Arc<Index>,
    patterns: Arc<Patterns>,
}

impl Compiler {
    /// The most memory that a compiler's caches take, unless [`Self::with_cache_limit`] says
    /// otherwise.
    pub const DEFAULT_CACHE_LIMIT: usize = 128 << 20;

    /// Does all the work that depends on the vocabulary alone.
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self::with_cache_limit(vocabulary, Self::DEFAULT_CACHE_LIMIT)
    }

    /// As [`Self::new`], with a bound in bytes on all caches together. It changes speed, never a
    /// mask.
    pub fn with_cache_limit(vocabulary: Vocabulary, bytes: usize) -> Self {
        let missing = (0..=u8::MAX).filter(|&byte| vocabulary.byte_token(byte).is_none());
        let repertoire = Repertoire::without(missing);
        Self {
            index: Index::new(vocabulary, bytes - bytes / 4).into(),
            patterns: Patterns::new(bytes / 4, repertoire).into(),
        }
    }

    /// The vocabulary.
    pub fn vocabulary(&self) -> &Vocabulary {
        self.index.vocabulary()
    }

    /// The memory of what was worked out from the vocabulary.
    pub fn index_bytes(&self) -> usize {
        self.index.heap_bytes()
    }

    /// The memory that the caches take now.
    pub fn cache_bytes(&self) -> usize {
        self.index.cache_bytes() + self.patterns.bytes()
    }

    /// Compiles a JSON Schema with the default [`Options`].
    ///
    /// # Errors
    /// If the schema is invalid, has no valid value that the vocabulary can write, cannot be
    /// enforced exactly, or is past a limit.
    pub fn json_schema(&self, schema: &str) -> Result<Grammar, SchemaError> {
        self.json_schema_with(schema, &Options::default())
    }

    /// Compiles a JSON Schema.
    ///
    /// # Errors
    /// As [`Self::json_schema`].
    pub fn json_schema_with(
        &self,
        schema: &str,
        options: &Options,
    ) -> Result<Grammar, SchemaError> {
        let (automaton, notes) = compile::json_schema(schema, options, &self.patterns)?;
        self.index.prepare(options.whitespace);
        Ok(Grammar::new(self.index.clone(), automaton, notes))
    }

    /// The grammar of any JSON object.
    pub fn json_object(&self) -> Grammar {
        self.json_schema(r#"{"type": "object"}"#).expect("the schema is valid and small")
    }

    /// The grammar of the texts that an ECMA-262 pattern matches from end to end.
    ///
    /// # Errors
    /// If the pattern is invalid, matches nothing that the vocabulary can write, has a
    /// back-reference, or is past a limit.
    pub fn regex(&self, pattern: &str) -> Result<Grammar, SchemaError> {
        self.format(&Format::Regex(pattern.into()), &Options::default())
    }

    /// The grammar of exactly these texts.
    ///
    /// # Errors
    /// If there are none that the vocabulary can write, or they are past a limit.
    pub fn choice(&self, options: &[impl AsRef<str>]) -> Result<Grammar, SchemaError> {
        let automaton = compile::choice(options.iter().map(AsRef::as_ref), &self.patterns)?;
        self.index.prepare_choice(&automaton);
        Ok(Grammar::new(self.index.clone(), automaton, Vec::new()))
    }

    /// Compiles a [`Format`]. The options hold for each schema in it.
    ///
    /// # Errors
    /// If a part of it cannot be compiled.
    pub fn format(&self, format: &Format, options: &Options) -> Result<Grammar, SchemaError> {
        let (automaton, notes) = compile::format(format, options, &self.patterns)?;
        self.index.prepare(options.whitespace);
        Ok(Grammar::new(self.index.clone(), automaton, notes))
    }
}

impl std::fmt::Debug for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Compiler").field("tokens", &self.vocabulary().len()).finish_non_exhaustive()
    }
}
