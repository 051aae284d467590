//! The caller's choices: how a schema is read, and how its values are spelled.

/// How to compile a schema. Start from `Options::default()`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The white space between JSON's tokens.
    pub whitespace: Whitespace,
    /// The order of an object's keys.
    pub key_order: KeyOrder,
    /// Whether keys that `properties` does not list are written.
    pub unlisted_keys: UnlistedKeys,
    /// If false, a keyword that would be refused is dropped and reported in the notes.
    pub strict: bool,
    /// Whether the schema is read as sent.
    pub reading: Reading,
    /// If false, `format` is only an annotation.
    pub assert_formats: bool,
    /// The draft of a schema without `$schema`. If none: 2020-12, together with the older spellings
    /// that cannot mean anything else.
    pub draft: Option<Draft>,
    /// Further documents that `$ref` may name, as pairs of URI and JSON text.
    pub documents: Vec<(String, String)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            whitespace: Whitespace::default(),
            key_order: KeyOrder::default(),
            unlisted_keys: UnlistedKeys::default(),
            strict: true,
            reading: Reading::default(),
            assert_formats: true,
            draft: None,
            documents: Vec::new(),
        }
    }
}

/// The white space between JSON's tokens. There is never any after the root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Whitespace {
    /// Each gap is empty, one space, or one line feed and up to 64 spaces or tabs.
    #[default]
    Flexible,
    /// None.
    Compact,
    /// One space after each `,` and `:`, and no other.
    Spaced,
}

/// The order of an object's keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum KeyOrder {
    /// A listed key may come once the required keys listed before it have. Unlisted keys wait for
    /// all required ones, unless they are required themselves.
    #[default]
    Schema,
    /// Any order.
    Any,
}

/// Whether keys that `properties` does not list are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum UnlistedKeys {
    /// Wherever the schema does not forbid them.
    #[default]
    Allowed,
    /// An object that lists `properties` and says nothing of other keys gets only those that it
    /// needs to be valid.
    WhereAsked,
}

/// Whether a schema is read as sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reading {
    /// Every keyword counts.
    #[default]
    AsSent,
    /// Only the part that some hosted models read counts; the notes say what was dropped.
    Subset,
}

/// A version of JSON Schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Draft {
    /// Draft 4.
    Draft4,
    /// Draft 6.
    Draft6,
    /// Draft 7.
    Draft7,
    /// Draft 2019-09.
    Draft2019,
    /// Draft 2020-12.
    Draft2020,
}
