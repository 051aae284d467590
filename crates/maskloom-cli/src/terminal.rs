//! Writes for people.
//!
//! Invariant: text from a schema, a document, a tokenizer or a file name passes through
//! [`visible`] on its way to a terminal, so it cannot move the cursor or forge a line.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write as _};

use unicode_width::UnicodeWidthStr;

/// The characters shown on each side of a fault, since minified JSON is one long line.
const CONTEXT: usize = 40;

/// `text` with the characters that a terminal would act on written as JSON escapes.
pub fn visible(text: impl Display) -> String {
    let mut shown = String::new();
    for c in text.to_string().chars() {
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match c {
            '\n' | '\r' | '\t' => shown.extend(c.escape_default()),
            _ if c.is_control() || reorders => _ = write!(shown, "\\u{:04x}", u32::from(c)),
            _ => shown.push(c),
        }
    }
    shown
}

/// Writes one line to standard error, if anyone is still reading it.
pub fn tell(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", visible(message));
}

/// Writes an error and its causes to standard error.
pub fn report(error: &anyhow::Error) {
    tell(format_args!("error: {error:#}"));
    if let Some(fault) = error.downcast_ref::<Fault>() {
        _ = io::stderr().write_all(fault.excerpt.as_bytes());
    }
}

/// An error at one place in a file, which [`report`] shows with the line at fault.
#[derive(Debug)]
pub struct Fault {
    headline: String,
    excerpt: String,
}

impl Fault {
    pub fn new(file: &str, text: &str, offset: usize, message: impl Display) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let line = before.matches('\n').count() + 1;
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = after.lines().next().unwrap_or_default();
        let column = before.chars().count() + 1;

        let before = match before.char_indices().nth_back(CONTEXT) {
            Some((start, _)) => format!("…{}", &before[start..]),
            None => before.to_owned(),
        };
        let after = match after.char_indices().nth(CONTEXT) {
            Some((end, _)) => format!("{}…", &after[..end]),
            None => after.to_owned(),
        };
        let [before, after] = [before, after].map(|part| visible(part.replace('\t', "    ")));
        let (gutter, indent) = (" ".repeat(line.to_string().len()), " ".repeat(before.width()));
        Self {
            headline: format!("{file}:{line}:{column}: {message}"),
            excerpt: format!(" {line} | {before}{after}\n {gutter} | {indent}^\n"),
        }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline)
    }
}

impl std::error::Error for Fault {}

/// JSON text on one line. Its line breaks and tabs can lie only between tokens.
pub fn one_line(json: &str) -> String {
    let pieces = json.split(['\n', '\r', '\t']).map(|piece| piece.trim_matches(' '));
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" ")
}
