//! Spells texts in the fewest tokens.

use std::sync::Arc;

use maskloom_schema::machine::{Ending, Weight};

use crate::index::Index;
use crate::index::markers::Markers;

/// In a text, this byte and the next stand for the inner marker of that number. No UTF-8 holds it.
const MARKER: u8 = 0xff;

/// The count of a text that no tokens spell.
const UNSPELLED: u32 = u32::MAX;

/// It works from a text's end and remembers the last one, since most end alike.
#[derive(Debug, Default)]
pub(super) struct Speller {
    text: Vec<u8>,
    /// For each suffix of `text`, from the empty one: its fewest tokens, and the first of them.
    fewest: Vec<(u32, u32)>,
    markers: Arc<Markers>,
}

impl Speller {
    pub(super) fn new(markers: Arc<Markers>) -> Self {
        Self { text: Vec::new(), fewest: Vec::new(), markers }
    }

    /// The most bytes that so many tokens and an end token stand for.
    #[inline]
    pub(super) fn most_bytes(&self, index: &Index, tokens: usize) -> usize {
        let Markers { longest, .. } = *self.markers;
        tokens.saturating_mul(index.longest.max(longest)).saturating_add(longest)
    }

    /// Rewrites `ending` so that the name of a marker is spelled as that one token, and that of a
    /// last end token not at all.
    #[inline(never)]
    pub(super) fn use_markers(&self, index: &Index, Ending { text, literals }: &mut Ending) {
        let Markers { inner, ends, .. } = &*self.markers;
        if inner.is_empty() && ends.is_empty() {
            return;
        }
        let (mut written, mut read) = (0, 0);
        for literal in literals.drain(..) {
            text.copy_within(read..literal.start, written);
            (written, read) = (written + literal.start - read, literal.start);
            while read < literal.end {
                let code = |(token, length): (u32, usize)| match inner.binary_search(&token) {
                    Ok(number @ ..0xff) if length > 1 => Some(([MARKER, number as u8], 2, length)),
                    _ if read + length == text.len() && ends.contains(&token) => {
                        Some(([0; 2], 0, length))
                    }
                    _ => None,
                };
                let longest = index.specials_at(&text[read..literal.end]).filter_map(code).last();
                let (bytes, count, length) = longest.unwrap_or(([text[read], 0], 1, 1));
                text[written..][..count].copy_from_slice(&bytes[..count]);
                (written, read) = (written + count, read + length);
            }
        }
        text.drain(written..read);
    }

    /// The fewest tokens of `text`, or its bytes if those are fewer. A count that is at most
    /// `enough` may be given as a higher one that still is.
    pub(super) fn count(&mut self, index: &Index, text: &[u8], enough: usize) -> usize {
        let shared = shared_suffix(&self.text, text);
        let rest = self.fewest.get(shared).map_or(0, |&(count, _)| shared.min(count as usize));
        match text.len() - shared + rest {
            rough if rough <= enough => rough,
            _ => text.len().min(self.spell(index, text, shared) as usize),
        }
    }

    /// The fewest tokens that spell `text`, if any do.
    pub(super) fn tokens(&mut self, index: &Index, text: &[u8]) -> Option<Vec<u32>> {
        let (count, mut left) =
            (self.spell(index, text, shared_suffix(&self.text, text)), text.len());
        let next = |_| {
            let (_, token) = self.fewest[left];
            left -= index.vocabulary().text(token).map_or(2, <[u8]>::len);
            token
        };
        (count != UNSPELLED).then(|| (0..count).map(next).collect())
    }

    pub(super) fn weigh(&mut self, index: &Index, text: &[u8]) -> Weight {
        let whole = self.spell(index, text, 0);
        let rest = self.fewest.iter().fold(0, |most, &(count, _)| count.max(most));
        let [whole, rest] = [whole, rest].map(|count| text.len().min(count as usize) as u64);
        Weight { whole, rest }
    }

    /// Takes `text`, whose last `shared` bytes are those of the text before, and gives its count.
    fn spell(&mut self, index: &Index, text: &[u8], shared: usize) -> u32 {
        self.fewest.resize(shared + 1, (0, 0));
        for start in (0..text.len() - shared).rev() {
            let (mut node, mut best) = (index.all, (UNSPELLED, 0));
            if let [MARKER, number, ..] = text[start..] {
                let (rest, _) = self.fewest[self.fewest.len() - 2];
                best = (rest.saturating_add(1), self.markers.inner[usize::from(number)]);
            }
            for (&byte, &(rest, _)) in text[start..].iter().zip(self.fewest.iter().rev()) {
                let Some(child) = index.forest.child(node, byte).filter(|_| byte != MARKER) else {
                    break;
                };
                node = child;
                // Of several ids with these bytes, the last is the one that is not a fallback.
                if let Some(&token) = index.forest.values(node).last().filter(|_| rest < best.0) {
                    best = (rest + 1, token);
                }
            }
            self.fewest.push(best);
        }
        text.clone_into(&mut self.text);
        self.fewest[text.len()].0
    }
}

/// The number of bytes with which both texts end.
fn shared_suffix(first: &[u8], second: &[u8]) -> usize {
    fn alike<T: Eq>(first: &[T], second: &[T]) -> usize {
        first.iter().rev().zip(second.iter().rev()).take_while(|(a, b)| a == b).count()
    }
    let blocks = 16 * alike(first.as_rchunks::<16>().1, second.as_rchunks().1);
    blocks + alike(&first[..first.len() - blocks], &second[..second.len() - blocks])
}
