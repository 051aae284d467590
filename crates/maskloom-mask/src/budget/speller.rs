//! Spells texts in the fewest tokens.

use maskloom_schema::machine::Weight;

use crate::index::Index;

/// The count of a text that no tokens spell.
const UNSPELLED: u32 = u32::MAX;

/// It works from a text's end and remembers the last one, since most end alike.
#[derive(Debug, Default)]
pub(super) struct Speller {
    text: Vec<u8>,
    /// For each suffix of `text`, from the empty one: its fewest tokens, and the first of them.
    fewest: Vec<(u32, u32)>,
}

impl Speller {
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
            left -= index.text(token).len();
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
            for (&byte, &(rest, _)) in text[start..].iter().zip(self.fewest.iter().rev()) {
                let Some(child) = index.forest.child(node, byte) else { break };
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
