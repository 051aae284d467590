//! Keys and listed strings, spelled as they are generated.
//!
//! Invariant: a spelling starts after the opening quote and ends with the closing one, so none is a
//! prefix of another. Those of one shape are neighbours, sorted, so the ones that share a prefix
//! are a span.

use std::cmp::Ordering;

use crate::id::{Span, unique};
use crate::machine::ByteSet;

/// The spellings of one program.
#[derive(Debug)]
pub struct Literals {
    id: u64,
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
        Self { id: unique(), bytes: Vec::with_capacity(count * 12), starts }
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

    /// A number that no other list of this process has.
    pub fn id(&self) -> u64 {
        self.id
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

    /// Those of `span`, which share `depth` bytes, that go on with `bytes`.
    #[inline]
    pub(crate) fn narrow(&self, mut span: Span, depth: u32, bytes: &[u8]) -> Span {
        // No spelling goes on past its closing quote, so none is read beyond its end.
        let compare = |start: &u32| {
            let pairs = self.bytes[(start + depth) as usize..].iter().zip(bytes);
            pairs
                .map(|(own, wanted)| own.cmp(wanted))
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        };
        let starts = &self.starts[span.range()];
        let before = if starts.len() <= 8 {
            starts.iter().take_while(|start| compare(start).is_lt()).count()
        } else {
            starts.partition_point(|start| compare(start).is_lt())
        };
        let few =
            starts[before..].iter().take(4).take_while(|start| compare(start).is_eq()).count();
        let same = if few < 4 {
            few
        } else {
            starts[before..].partition_point(|start| compare(start).is_eq())
        };
        span.start += before as u32;
        Span { end: span.start + same as u32, ..span }
    }

    /// Whether one of `span`, which share `depth` bytes, has only its closing quote to go.
    #[inline]
    pub fn can_close(&self, span: Span, depth: u32) -> bool {
        // Only a space or `!` sorts before the quote, so the first nearly always tells.
        match self.byte(span.start, depth) {
            b'"' => self.get(span.start as usize).len() == depth as usize + 1,
            byte => byte < b'"' && !self.narrow(span, depth, b"\"").is_empty(),
        }
    }

    /// False if none of `span` ends, before its quote, with one of `bytes`.
    #[inline]
    pub fn have_ending(&self, span: Span, bytes: &ByteSet) -> bool {
        let ends = &self.starts[span.start as usize + 1..=span.end as usize];
        ends.len() > 32
            || ends.iter().any(|&end| end > 1 && bytes.contains(self.bytes[end as usize - 2]))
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
