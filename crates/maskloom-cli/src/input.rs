//! Reads the user's text files.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::terminal::Fault;

const MAX_BYTES: u64 = 64 << 20;

/// A text and the name to report it under.
pub struct Input {
    pub name: String,
    pub text: String,
}

impl Input {
    /// Reads a UTF-8 file, or standard input for `-`, without its byte-order mark.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = match path.to_str() {
            Some("-") => ("standard input".to_owned(), read_limited(io::stdin())),
            _ => (path.display().to_string(), File::open(path).and_then(read_limited)),
        };
        let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "{name} is past the limit of {MAX_BYTES} bytes");
        let text =
            str::from_utf8(&bytes).with_context(|| format!("{name} must be saved as UTF-8"))?;
        Ok(Self { text: text.strip_prefix('\u{feff}').unwrap_or(text).to_owned(), name })
    }

    /// An error at this byte of the text.
    pub fn fault(&self, offset: usize, message: impl Display) -> anyhow::Error {
        Fault::new(&self.name, &self.text, offset, message).into()
    }

    /// The error for a refusal of this text as a schema.
    pub fn refusal(&self, error: maskloom::SchemaError) -> anyhow::Error {
        match error.offset() {
            Some(offset) => self.fault(offset, error),
            None => anyhow::anyhow!("{}: {error}", self.name),
        }
    }
}

fn read_limited(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
