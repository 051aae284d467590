//! Keys and listed strings, spelled as they are generated.
//!
//! Invariant: a spelling starts after the opening quote and ends with the closing one, so none is a
//! prefix of another. Those of one shape are neighbours, sorted, so the ones that share a prefix
//! are a span.

use crate::id::Span;

/// The spellings of one program.
#[derive(Debug)]
pub struct Literals {
    bytes: Vec<u8>,
    /// Where each starts, and where the last ends.
    starts: Vec<u32>,
}

/// Appends the shortest spelling of a string's content.
pub(crate) fn spell(text: &str, out: &mut Vec<u8>) {
    if text.bytes().all(|byte| byte >= 0x20 && byte != b'"' && byte != b'\\') {
        return out.extend_from_slice(text.as_bytes());
    }
    let quoted = serde_json::to_vec(text).expect("a string can be written");
    out.extend_from_slice(&quoted[1..quoted.len() - 1]);
}

impl Literals {
    pub(super) fn with_capacity(count: usize) -> Self {
        let mut starts = Vec::with_capacity(count + 1);
        starts.push(0);
        Self { bytes: Vec::with_capacity(count * 12), starts }
    }

    /// Adds the texts of `items`, which it first puts in the order of their spellings.
    pub(super) fn add<T>(&mut self, items: &mut [T], text: impl Fn(&T) -> &str) -> Span {
        let first = self.starts.len() - 1;
        for _ in 0..2 {
            for item in &*items {
                spell(text(item), &mut self.bytes);
                self.bytes.push(b'"');
                self.starts.push(self.bytes.len() as u32);
            }
            // Items come sorted by text, which differs only around escapes, spaces and `!`.
            if (first..first + items.len()).is_sorted_by_key(|index| self.get(index)) {
                break;
            }
            self.bytes.truncate(self.starts[first] as usize);
            self.starts.truncate(first + 1);
            items.sort_by_cached_key(|item| {
                serde_json::to_vec(text(item)).expect("a string can be written")
            });
        }
        Span::new(first, first + items.len())
    }

    /// One spelling.
    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    /// The shortest spelling of `span`, which is not empty.
    pub(crate) fn shortest(&self, span: Span) -> &[u8] {
        span.range()
            .map(|index| self.get(index))
            .min_by_key(|spelling| spelling.len())
            .expect("the span is not empty")
    }

    /// The byte at `depth` of a spelling that is longer than that.
    #[inline]
    pub fn byte(&self, index: u32, depth: u32) -> u8 {
        self.bytes[(self.starts[index as usize] + depth) as usize]
    }

    /// How many of `span`, which share `depth` bytes, have a next byte that `is_before`.
    #[inline]
    fn count(&self, span: Span, depth: u32, is_before: impl Fn(u8) -> bool) -> u32 {
        let starts = &self.starts[span.range()];
        starts.partition_point(|&start| is_before(self.bytes[(start + depth) as usize])) as u32
    }

    /// Those of `span`, which share `depth` bytes, that go on with `byte`.
    #[inline]
    pub fn narrow(&self, span: Span, depth: u32, byte: u8) -> Span {
        if span.len() == 1 {
            return if self.byte(span.start, depth) == byte { span } else { Span::default() };
        }
        let rest =
            Span { start: span.start + self.count(span, depth, |other| other < byte), ..span };
        Span { end: rest.start + self.count(rest, depth, |other| other == byte), ..rest }
    }

    /// Splits `span`, which share `depth` bytes, by their next byte.
    #[inline]
    pub fn branches(&self, mut span: Span, depth: u32) -> impl Iterator<Item = (u8, Span)> {
        std::iter::from_fn(move || {
            let byte = (!span.is_empty()).then(|| self.byte(span.start, depth))?;
            let rest = Span { start: span.start + 1, ..span };
            let same = if rest.is_empty() || self.byte(rest.start, depth) != byte {
                0
            } else {
                self.count(rest, depth, |other| other == byte)
            };
            let branch = Span { end: rest.start + same, ..span };
            span.start = branch.end;
            Some((byte, branch))
        })
    }
}
