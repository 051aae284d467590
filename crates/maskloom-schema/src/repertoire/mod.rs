//! The characters that an output can hold, for a writer that lacks some bytes.
//!
//! Invariant: what is missing is taken out only after the algebra, from the rules that the machine
//! runs. No negation can therefore turn it into something that is allowed.

mod format;

use std::borrow::Cow;

use crate::error::{ErrorKind, SchemaError};
use crate::language::{ClassId, Language};
use crate::machine::{ByteSet, Decoded, Partial, Spelling};
use crate::patterns::{Pattern, Patterns};
use crate::program::easiest;
use crate::work::{Exhausted, Work};

/// A class that keeps this many characters, those of one lead byte, is taken not to run out.
const AMPLE: usize = 1 << 18;

/// What can be written. By default that is everything.
#[derive(Debug, Default)]
pub struct Repertoire {
    /// Outside JSON.
    pub(crate) bare: Missing,
    /// In a JSON string, where control characters are escaped.
    pub(crate) json: Missing,
}

impl Repertoire {
    /// The characters whose first byte is none of `missing`, which holds no printable ASCII.
    pub fn without(missing: impl Iterator<Item = u8> + Clone) -> Self {
        let escaped = |byte: &u8| *byte < b' ';
        Self {
            bare: Missing::new(missing.clone()),
            json: Missing::new(missing.filter(|byte| !escaped(byte))),
        }
    }
}

/// The characters that cannot be written.
#[derive(Debug, Default)]
pub(crate) struct Missing {
    /// Their first bytes.
    pub(crate) bytes: ByteSet,
    ranges: Vec<(char, char)>,
}

impl Missing {
    fn new(bytes: impl Iterator<Item = u8>) -> Self {
        let mut missing = Self::default();
        for byte in bytes {
            let range = match Partial::None.push(byte, Spelling::Raw) {
                Decoded::Char(c) => Some((c, c)),
                Decoded::Part(partial) => partial.utf8_outcomes(),
                Decoded::Quote | Decoded::Invalid => None,
            };
            missing.bytes.extend(range.map(|_| byte));
            missing.ranges.extend(range);
        }
        missing
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The first character of `text` that is missing.
    #[inline]
    pub(crate) fn first_in(&self, text: &str) -> Option<char> {
        if self.is_empty() {
            return None;
        }
        text[text.bytes().position(|byte| self.bytes.contains(byte))?..].chars().next()
    }

    fn contains(&self, c: char) -> bool {
        self.bytes.contains(c.encode_utf8(&mut [0; 4]).as_bytes()[0])
    }

    /// The number of characters that are left of a class, and the first that is not.
    fn split(&self, language: &Language, class: ClassId) -> (usize, Option<char>) {
        let (mut left, mut first_lost) = (0, None);
        for &(first, last) in language.class_ranges(class) {
            left += (first..=last).count();
            let lost = self.ranges.iter().map(|&(start, end)| start.max(first)..=end.min(last));
            for lost in lost.filter(|lost| !lost.is_empty()) {
                first_lost = first_lost.or(Some(*lost.start()));
                left -= lost.count();
            }
        }
        (left, first_lost)
    }

    /// A missing character that the machine could come to depend on in `pattern`: a completion
    /// would pick it or, if texts `may_run_out`, it could be all that is still unused. It is one of
    /// the class that keeps the fewest.
    pub(crate) fn obstacle(
        &self,
        pattern: &Pattern,
        may_run_out: impl Fn() -> bool,
    ) -> Option<char> {
        let touched =
            self.ranges.iter().flat_map(|&(first, last)| pattern.classes_between(first, last));
        let mut touched = smallvec::SmallVec::<_, 16>::from_iter(touched);
        touched.sort_unstable();
        touched.dedup();
        let obstacles = touched.into_iter().filter_map(|class| {
            let picked = easiest(pattern, class, &[('\0', char::MAX)]);
            let is_picked = picked.is_some_and(|c| self.contains(c));
            let (left, lost) = self.split(pattern, class);
            let is_harmful = (is_picked || left < AMPLE && may_run_out())
                && pattern.used_classes().binary_search(&class).is_ok();
            is_harmful.then_some((left, lost?))
        });
        obstacles.min().map(|(_, c)| c)
    }

    /// The texts of `pattern` that hold no missing character.
    pub(crate) fn remove_from(
        &self,
        pattern: &Pattern,
        patterns: &Patterns,
        work: &mut Work,
    ) -> Result<Pattern, Exhausted> {
        let range = |&(first, last): &(char, char)| {
            format!("{}-{}", first.escape_unicode(), last.escape_unicode())
        };
        let source = format!("[^{}]*", self.ranges.iter().map(range).collect::<String>());
        let writable = patterns.whole(&source, work).map_err(|_| Exhausted)?;
        patterns.both(pattern, &writable, work)
    }
}

/// Says that `subject` cannot do without the missing character `c`.
pub(crate) fn complaint(subject: &str, c: char) -> String {
    format!(
        "{subject} needs the character {c:?} (U+{:04X}), but the vocabulary has no token for the \
         byte 0x{:02X}; do without that character, or use another model",
        u32::from(c),
        c.encode_utf8(&mut [0; 4]).as_bytes()[0],
    )
}

/// The error for a part of a format that cannot do without `c`.
pub(crate) fn refusal(subject: &str, text: &str, c: char) -> SchemaError {
    let shown = match text.char_indices().nth(80) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    };
    SchemaError::new(ErrorKind::Unsatisfiable, "", complaint(&format!("{subject} {shown:?}"), c))
}
