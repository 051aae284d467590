//! The white space between two of JSON's tokens. What is allowed there depends on no schema.

use crate::options::Whitespace;

/// How far a gap has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gap {
    /// Nothing yet: a space or a line feed may come.
    Fresh,
    /// After a line feed: this many more spaces or tabs may come.
    Indent(u8),
    /// A space must come.
    Owed,
    /// No more white space.
    Closed,
}

impl Gap {
    /// The most spaces and tabs after a line feed.
    pub const MAX_INDENT: u8 = 64;

    /// Whether JSON takes `byte` for white space.
    #[inline]
    pub fn holds(byte: u8) -> bool {
        matches!(byte, b' ' | b'\n' | b'\t' | b'\r')
    }

    /// The gap before the root.
    #[inline]
    pub fn first(whitespace: Whitespace) -> Self {
        Self::after(b'[', whitespace)
    }

    /// The gap that follows `byte`, which is neither white space nor inside a string.
    #[inline]
    pub fn after(byte: u8, whitespace: Whitespace) -> Self {
        match whitespace {
            Whitespace::Flexible => Self::Fresh,
            Whitespace::Spaced if byte == b',' || byte == b':' => Self::Owed,
            _ => Self::Closed,
        }
    }

    /// The gap after one more byte of white space, if that is allowed.
    #[inline]
    pub fn push(self, byte: u8) -> Option<Self> {
        match (self, byte) {
            (Self::Fresh | Self::Owed, b' ') | (Self::Indent(1), b' ' | b'\t') => {
                Some(Self::Closed)
            }
            (Self::Fresh, b'\n') => Some(Self::Indent(Self::MAX_INDENT)),
            (Self::Indent(room), b' ' | b'\t') => Some(Self::Indent(room - 1)),
            _ => None,
        }
    }
}
