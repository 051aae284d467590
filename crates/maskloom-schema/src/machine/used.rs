//! The keys and values that have come, and so may not come again.
//!
//! A forest of tries in one arena. A node links to its first child, and the others are found by a
//! hash table, so a step costs the same however much has come. Nodes are only appended, so cutting
//! the arena undoes insertions.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// A prefix of something that has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Known(u32);

impl Known {
    /// Nothing that has come starts this way.
    pub const NONE: Self = Self(0);
}

/// The buckets of the first table. Each later one has twice as many.
const FIRST_BUCKETS: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    symbol: u64,
    /// None for a root.
    parent: Known,
    first_child: Known,
    /// The next of the parent's children, and the next node in the same bucket.
    sibling: Known,
    chained: Known,
}

#[derive(Debug)]
pub(super) struct Used {
    /// Node `n` lies at index `n - 1`, which leaves zero for [`Known::NONE`].
    nodes: Vec<Node>,
    /// The newest node of each bucket. First children are in none.
    buckets: Vec<Known>,
    hashed: usize,
}

impl Used {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self {
            nodes: Vec::with_capacity(capacity),
            buckets: Vec::with_capacity(capacity),
            hashed: 0,
        }
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        self.nodes.clone_from(&other.nodes);
        self.buckets.clone_from(&other.buckets);
        self.hashed = other.hashed;
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The children that are not their parent's first.
    #[inline]
    pub(super) fn forks(&self) -> usize {
        self.hashed
    }

    #[inline]
    fn node(&self, known: Known) -> Option<&Node> {
        self.nodes.get((known.0 as usize).wrapping_sub(1))
    }

    #[inline]
    fn node_mut(&mut self, known: Known) -> &mut Node {
        &mut self.nodes[known.0 as usize - 1]
    }

    #[inline]
    fn bucket(&self, parent: Known, symbol: u64) -> usize {
        FixedState::with_seed(0).hash_one((symbol, parent.0)) as usize & (self.buckets.len() - 1)
    }

    /// A new, empty trie.
    pub(super) fn root(&mut self) -> Known {
        self.nodes.push(Node::default());
        Known(self.nodes.len() as u32)
    }

    #[inline]
    pub(super) fn after(&self, from: Known, symbol: impl Into<u64>) -> Known {
        let (symbol, first) = (symbol.into(), self.first_child(from));
        let mut at = match self.node(first) {
            Some(node) if node.symbol == symbol => return first,
            Some(node) if node.sibling != Known::NONE => self.buckets[self.bucket(from, symbol)],
            _ => return Known::NONE,
        };
        while let Some(node) =
            self.node(at).filter(|node| (node.parent, node.symbol) != (from, symbol))
        {
            at = node.chained;
        }
        at
    }

    #[inline]
    fn first_child(&self, parent: Known) -> Known {
        self.node(parent).map_or(Known::NONE, |node| node.first_child)
    }

    pub(super) fn after_all(&self, from: Known, bytes: &[u8]) -> Known {
        let step = |at, &byte: &u8| Some(self.after(at, byte)).filter(|&next| next != Known::NONE);
        bytes.iter().try_fold(from, step).unwrap_or(Known::NONE)
    }

    /// Adds a path from `root`, and says whether it is new.
    pub(super) fn insert(&mut self, root: Known, symbols: impl IntoIterator<Item = u64>) -> bool {
        let before = self.len();
        symbols.into_iter().fold(root, |from, symbol| match self.after(from, symbol) {
            Known::NONE => self.add_child(from, symbol),
            known => known,
        });
        self.len() > before
    }

    #[inline]
    fn add_child(&mut self, parent: Known, symbol: u64) -> Known {
        let first = self.first_child(parent);
        if first != Known::NONE && self.hashed == self.buckets.len() {
            self.grow();
        }
        self.nodes.push(Node { symbol, parent, ..Node::default() });
        let new = Known(self.len() as u32);
        if first == Known::NONE {
            self.node_mut(parent).first_child = new;
        } else {
            self.node_mut(new).sibling = std::mem::replace(&mut self.node_mut(first).sibling, new);
            self.chain(new);
            self.hashed += 1;
        }
        new
    }

    fn chain(&mut self, known: Known) {
        let Node { parent, symbol, .. } = *self.node_mut(known);
        let bucket = self.bucket(parent, symbol);
        self.node_mut(known).chained = std::mem::replace(&mut self.buckets[bucket], known);
    }

    #[cold]
    fn grow(&mut self) {
        let size = FIRST_BUCKETS.max(2 * self.buckets.len());
        self.buckets.clear();
        self.buckets.resize(size, Known::NONE);
        for known in (1..=self.len() as u32).map(Known) {
            let parent = self.node_mut(known).parent;
            if parent != Known::NONE && self.first_child(parent) != known {
                self.chain(known);
            }
        }
    }

    /// Calls `visit` with each byte that may follow `from`.
    pub(super) fn branches(&self, from: Known, visit: &mut impl FnMut(u8, Known)) {
        let mut at = self.first_child(from);
        while let Some(node) = self.node(at) {
            visit(node.symbol as u8, at);
            at = node.sibling;
        }
    }

    #[inline]
    pub(super) fn truncate(&mut self, len: usize) {
        while self.len() > len {
            self.pop();
        }
    }

    /// Takes out the newest node, which heads its bucket and follows the first of its siblings.
    fn pop(&mut self) {
        let newest = Known(self.len() as u32);
        let Some(node) = self.nodes.pop().filter(|node| node.parent != Known::NONE) else { return };
        let first = self.first_child(node.parent);
        if first == newest {
            self.node_mut(node.parent).first_child = Known::NONE;
        } else {
            let bucket = self.bucket(node.parent, node.symbol);
            (self.node_mut(first).sibling, self.buckets[bucket]) = (node.sibling, node.chained);
            self.hashed -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn insertions_and_cuts_agree_with_a_list() {
        let (mut random, mut used) = (fastrand::Rng::with_seed(1), Used::with_capacity(0));
        let (root, mut texts) = (used.root(), Vec::<(usize, Vec<u8>)>::new());
        for _ in 0..5000 {
            let text: Vec<u8> = (0..3).map(|_| random.u8(..12)).collect();
            let (len, is_new) = (used.len(), texts.iter().all(|(_, other)| *other != text));
            assert_eq!(used.after_all(root, &text) == Known::NONE, is_new);
            assert_eq!(used.insert(root, text.iter().map(|&byte| byte.into())), is_new);
            texts.extend(is_new.then_some((len, text)));
            if random.u8(..200) == 0 {
                let kept = random.usize(..texts.len());
                used.truncate(texts[kept].0);
                texts.truncate(kept);
            }
            let mut firsts = Vec::new();
            used.branches(root, &mut |byte, _| firsts.push(byte));
            firsts.sort_unstable();
            let starts = |&byte: &u8| texts.iter().any(|(_, text)| text[0] == byte);
            assert_eq!(firsts, Vec::from_iter((0..12).filter(starts)));
        }
    }
}
