//! Compile options. Choices are plain integers, since C can put any value into an enum.

use std::ffi::c_char;

use maskloom::{Draft, KeyOrder, Reading, UnlistedKeys, Whitespace};

use crate::error::Error;
use crate::raw;

/// Each gap is empty, one space, or a line break and bounded indentation.
pub const MASKLOOM_WHITESPACE_FLEXIBLE: u32 = 0;
/// No white space.
pub const MASKLOOM_WHITESPACE_COMPACT: u32 = 1;
/// Exactly ", " and ": ".
pub const MASKLOOM_WHITESPACE_SPACED: u32 = 2;

/// A further schema that `$ref` may name.
#[repr(C)]
pub struct Document {
    /// The URI that it is known by.
    pub uri: *const c_char,
    /// Its JSON text.
    pub schema: *const c_char,
}

/// How a schema is read and its documents are spelled. Zeroed, or NULL, means the defaults.
#[repr(C)]
pub struct Options {
    /// One of `MASKLOOM_WHITESPACE_*`.
    pub whitespace: u32,
    /// The draft of a schema with no `$schema`: 4, 6, 7, 2019 or 2020.
    pub draft: u32,
    /// Lets keys come in any order.
    pub any_key_order: bool,
    /// Gives an object that lists `properties` other keys only where the schema asks for them.
    pub unlisted_keys_where_asked: bool,
    /// Drops what would be refused, and reports it in the grammar's notes.
    pub lenient: bool,
    /// Rewrites the schema by the subset reading first.
    pub subset_reading: bool,
    /// Takes `format` for an annotation.
    pub ignore_formats: bool,
    /// Further schemas that `$ref` may name.
    pub documents: *const Document,
    /// The number of documents.
    pub document_count: usize,
}

/// # Safety
/// The pointers in `options` keep the header's contract.
pub(crate) unsafe fn read(options: Option<&Options>) -> Result<maskloom::Options, Error> {
    let Some(options) = options else { return Ok(maskloom::Options::default()) };
    let whitespace = match options.whitespace {
        MASKLOOM_WHITESPACE_FLEXIBLE => Whitespace::Flexible,
        MASKLOOM_WHITESPACE_COMPACT => Whitespace::Compact,
        MASKLOOM_WHITESPACE_SPACED => Whitespace::Spaced,
        _ => return Err(Error::argument("whitespace", "is none of MASKLOOM_WHITESPACE_*")),
    };
    let draft = match options.draft {
        0 => None,
        4 => Some(Draft::Draft4),
        6 => Some(Draft::Draft6),
        7 => Some(Draft::Draft7),
        2019 => Some(Draft::Draft2019),
        2020 => Some(Draft::Draft2020),
        _ => return Err(Error::argument("draft", "is none of 0, 4, 6, 7, 2019 and 2020")),
    };
    let mut documents = Vec::new();
    // SAFETY: promised by the caller.
    unsafe {
        for document in raw::list("documents", options.documents, options.document_count)? {
            let uri = raw::text("uri", document.uri)?;
            documents.push((uri.to_owned(), raw::text("schema", document.schema)?.to_owned()));
        }
    }
    Ok(maskloom::Options {
        whitespace,
        key_order: if options.any_key_order { KeyOrder::Any } else { KeyOrder::Schema },
        unlisted_keys: match options.unlisted_keys_where_asked {
            true => UnlistedKeys::WhereAsked,
            false => UnlistedKeys::Allowed,
        },
        strict: !options.lenient,
        reading: if options.subset_reading { Reading::Subset } else { Reading::AsSent },
        assert_formats: !options.ignore_formats,
        draft,
        documents,
    })
}
