//! The arguments that name a schema and say how to read and spell it.

use std::path::PathBuf;

use anyhow::Result;
use clap::ArgAction;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use maskloom::{Compiler, Draft, Grammar, KeyOrder, Note, NoteKind, Options};
use maskloom::{Reading, UnlistedKeys, Whitespace};

use crate::input::Input;
use crate::terminal::tell;

#[derive(clap::Args)]
pub struct SchemaArgs {
    /// The JSON Schema, or `-` for standard input
    #[arg(long, value_name = "FILE")]
    schema: PathBuf,
    #[command(flatten)]
    options: OptionArgs,
}

impl SchemaArgs {
    /// Reads the schema, and lays the user's options over the command's `defaults`.
    pub fn read(&self, defaults: Options) -> Result<Schema> {
        Ok(Schema { input: Input::read(&self.schema)?, options: self.options.over(defaults)? })
    }
}

pub struct Schema {
    pub input: Input,
    pub options: Options,
}

impl Schema {
    /// The notes on a schema that can be enforced. It needs no vocabulary, so it fails early.
    pub fn check(&self) -> Result<Vec<Note>> {
        maskloom::check(&self.input.text, &self.options).map_err(|error| self.input.refusal(error))
    }

    /// Compiles the schema, and warns of what the output may break.
    pub fn compile(&self, compiler: &Compiler) -> Result<Grammar> {
        let grammar = compiler
            .json_schema_with(&self.input.text, &self.options)
            .map_err(|error| self.input.refusal(error))?;
        for note in grammar.notes().iter().filter(|note| note.kind == NoteKind::Dropped) {
            tell(format_args!("dropped: {note}"));
        }
        Ok(grammar)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading and spelling")]
pub struct OptionArgs {
    /// The white space between JSON's tokens
    #[arg(long, value_name = "STYLE", value_parser = named(&[
        ("flexible", Whitespace::Flexible),
        ("compact", Whitespace::Compact),
        ("spaced", Whitespace::Spaced),
    ]))]
    whitespace: Option<Whitespace>,
    /// The order of an object's keys
    #[arg(long, value_name = "ORDER", value_parser = named(&[
        ("schema", KeyOrder::Schema),
        ("any", KeyOrder::Any),
    ]))]
    key_order: Option<KeyOrder>,
    /// Where keys that `properties` does not list may come
    #[arg(long, value_name = "WHERE", value_parser = named(&[
        ("allowed", UnlistedKeys::Allowed),
        ("where-asked", UnlistedKeys::WhereAsked),
    ]))]
    unlisted_keys: Option<UnlistedKeys>,
    /// Read every keyword, or only those that some hosted models read
    #[arg(long, value_parser = named(&[("as-sent", Reading::AsSent), ("subset", Reading::Subset)]))]
    reading: Option<Reading>,
    /// If false, drop and report a keyword that would be refused
    #[arg(long, value_name = "BOOL", action = ArgAction::Set)]
    strict: Option<bool>,
    /// If false, `format` is only an annotation
    #[arg(long, value_name = "BOOL", action = ArgAction::Set)]
    assert_formats: Option<bool>,
    /// The draft of a schema without `$schema`
    #[arg(long, value_parser = named(&[
        ("4", Draft::Draft4),
        ("6", Draft::Draft6),
        ("7", Draft::Draft7),
        ("2019-09", Draft::Draft2019),
        ("2020-12", Draft::Draft2020),
    ]))]
    draft: Option<Draft>,
    /// A further document that `$ref` may name by this URI; may be repeated
    #[arg(long = "document", value_name = "URI=FILE", value_parser = uri_and_file)]
    documents: Vec<(String, PathBuf)>,
}

impl OptionArgs {
    pub fn over(&self, defaults: Options) -> Result<Options> {
        let read = |(uri, path): &(String, PathBuf)| Ok((uri.clone(), Input::read(path)?.text));
        Ok(Options {
            whitespace: self.whitespace.unwrap_or(defaults.whitespace),
            key_order: self.key_order.unwrap_or(defaults.key_order),
            unlisted_keys: self.unlisted_keys.unwrap_or(defaults.unlisted_keys),
            reading: self.reading.unwrap_or(defaults.reading),
            strict: self.strict.unwrap_or(defaults.strict),
            assert_formats: self.assert_formats.unwrap_or(defaults.assert_formats),
            draft: self.draft.or(defaults.draft),
            documents: self.documents.iter().map(read).collect::<Result<_>>()?,
        })
    }
}

/// A parser for one of the library's enums, which do not depend on clap.
fn named<T: Copy + Send + Sync>(values: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.iter().map(|(name, _)| *name)).try_map(|given| {
        values
            .iter()
            .find(|(name, _)| *name == given)
            .map(|(_, value)| *value)
            .ok_or("unknown value")
    })
}

fn uri_and_file(argument: &str) -> Result<(String, PathBuf), &'static str> {
    let (uri, path) = argument.rsplit_once('=').ok_or("expected URI=FILE")?;
    Ok((uri.to_owned(), path.into()))
}
