//! The pieces from which reasoning, tool calls and other output formats are put together.

/// What a whole output looks like.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Exactly this text. The name of a special token inside it matches that token as well as its
    /// spelling in ordinary tokens.
    Literal(String),
    /// Free text, perhaps empty.
    Text {
        /// Strings that the text does not contain. What follows usually starts with one of them.
        until: Vec<String>,
    },
    /// A JSON value under this schema.
    Schema(String),
    /// A JSON object under a tool's schema, which need not say that it describes one.
    Arguments {
        /// The tool's name, for errors.
        tool: String,
        /// The schema.
        schema: String,
    },
    /// Text that this ECMA-262 pattern matches from end to end.
    Regex(String),
    /// One of these.
    Choice(Vec<Format>),
    /// Each of these in turn.
    Sequence(Vec<Format>),
    /// The same format several times.
    Repeat {
        /// What is repeated.
        item: Box<Format>,
        /// The fewest times.
        min: u32,
        /// The most times, if there is a limit.
        max: Option<u32>,
    },
}
