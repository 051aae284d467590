//! Token masks that keep a language model's output within a JSON Schema, exactly and fast.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (schema_text, token) = ("{}", 0);
//! let vocabulary = maskloom::Vocabulary::from_file("tokenizer.json", &[128_009])?;
//! let mut row = vec![0; vocabulary.mask_words()];
//! let compiler = maskloom::Compiler::new(vocabulary); // once for a model
//! let grammar = compiler.json_schema(schema_text)?; // once for a schema
//! let mut matcher = grammar.matcher(); // once for a sequence
//!
//! matcher.fill_mask(&mut row)?; // before each token is sampled
//! matcher.accept(token)?;
//! matcher.is_complete();
//! # Ok(()) }
//! ```
//!
//! # Guarantees
//! 1. **Sound.** Every finished text is valid. A keyword is enforced, or the schema is refused.
//! 2. **No dead ends.** After any allowed token the document can still be finished.
//! 3. **Complete.** Every valid value that the spelling of [`Options`] can write can be generated,
//!    under every tokenization.
//! 4. **One answer.** [`Matcher::fill_mask`], [`Matcher::allows`] and [`Matcher::accept`] agree.

mod batch;
mod compiler;
mod forms;
mod grammar;
mod matcher;
mod sampler;
mod structural_tag;
mod tools;

pub use batch::fill_masks;
pub use compiler::Compiler;
pub use forms::reasoning;
pub use grammar::Grammar;
pub use maskloom_mask::{Logit, MaskTooShort, Token, Vocabulary, VocabularyError, apply_mask};
pub use maskloom_schema::compile::check;
pub use maskloom_schema::{
    Draft, ErrorKind, Format, KeyOrder, Note, NoteKind, Options, Reading, SchemaError,
    UnlistedKeys, Whitespace, subset,
};
pub use matcher::{MatchError, Matcher};
pub use sampler::Sampler;
pub use structural_tag::structural_tag;
pub use tools::{Tool, ToolChoice, ToolStyle, tool_calls};
