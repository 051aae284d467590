//! Byte tries in one arena. They know nothing of JSON.
//!
//! A node's children are neighbours, and a subtree is laid out before the next one, so following a
//! long word touches few cache lines. Most nodes hold their value and their children's labels, since a
//! first walk mostly waits for memory, and each further array adds to that.

use std::ops::Range;

use maskloom_schema::Span;
use maskloom_schema::machine::ByteSet;

use super::symbols::{OTHER, PLAIN, Symbols, span};

/// A node of a [`Forest`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(u32);

#[derive(Clone, Copy, Default)]
struct Node {
    first_child: u32,
    child_count: u16,
    /// The children's, if they fit.
    labels: [u8; 6],
    /// That of the one key that ends here, or [`NO_VALUE`], or [`SEVERAL`].
    value: u32,
}

const NO_VALUE: u32 = u32::MAX;
const SEVERAL: u32 = u32::MAX - 1;

impl Node {
    #[inline]
    fn children(&self) -> Range<usize> {
        self.first_child as usize..self.first_child as usize + usize::from(self.child_count)
    }
}

/// A set of the kinds of byte that words and punctuation are made of.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub(crate) const NONE: Self = Self(0);
    const SETS: [Symbols; 5] =
        [span(b'a', b'z'), span(b'A', b'Z'), span(b'0', b'9'), span(b'_', b'_'), PLAIN & !OTHER];
    const BEYOND_ASCII: u8 = 1 << Self::SETS.len();
    /// All other bytes, and the end of a key that is not UTF-8.
    const ODD: u8 = Self::BEYOND_ASCII << 1;

    /// The first kind that has `byte`.
    fn of(byte: u8) -> Self {
        let kind = || Self::SETS.iter().position(|set| set >> byte & 1 != 0);
        Self(if byte.is_ascii() {
            kind().map_or(Self::ODD, |kind| 1 << kind)
        } else {
            Self::BEYOND_ASCII
        })
    }

    /// The kinds of ASCII whose sets pass `test`.
    #[inline]
    pub(crate) fn passing(test: impl Fn(Symbols) -> bool) -> Self {
        Self(Self::SETS.iter().rev().fold(0, |kinds, &set| kinds << 1 | u8::from(test(set))))
    }

    /// With the bytes of whole characters beyond ASCII.
    pub(crate) fn and_beyond_ascii(self) -> Self {
        Self(self.0 | Self::BEYOND_ASCII)
    }
}

/// What lies at and below a node. Walks for literals never need it, so it is kept apart.
#[derive(Clone, Copy, Default)]
struct Subtree {
    values: Span,
    /// Of the bytes that lead on.
    kinds: Kinds,
}

#[derive(Default)]
pub(crate) struct Forest {
    nodes: Vec<Node>,
    subtrees: Vec<Subtree>,
    /// The byte that leads to each node.
    labels: Vec<u8>,
    /// In the order of their keys.
    values: Vec<u32>,
}

impl Forest {
    /// Adds a trie of keys and their values, and gives its root.
    pub(crate) fn add(&mut self, mut entries: Vec<(&[u8], u32)>) -> NodeId {
        entries.sort_unstable();
        let (root, first) = (self.nodes.len(), self.values.len());
        self.values.extend(entries.iter().map(|&(_, value)| value));
        self.nodes.push(Node::default());
        self.labels.push(0);
        let mut pending = vec![(root, 0..entries.len(), 0)];
        while let Some((node, range, depth)) = pending.pop() {
            let own =
                entries[range.clone()].iter().take_while(|(key, _)| key.len() == depth).count();
            let (mut at, first_child, queued) =
                (range.start + own, self.nodes.len(), pending.len());
            for branch in entries[at..range.end].chunk_by(|a, b| a.0[depth] == b.0[depth]) {
                pending.push((self.nodes.len(), at..at + branch.len(), depth + 1));
                self.nodes.push(Node::default());
                self.labels.push(branch[0].0[depth]);
                at += branch.len();
            }
            pending[queued..].reverse();
            let labels = &self.labels[first_child..];
            self.nodes[node] = Node {
                first_child: first_child as u32,
                child_count: labels.len() as u16,
                labels: std::array::from_fn(|at| labels.get(at).copied().unwrap_or(0)),
                value: match own {
                    0 => NO_VALUE,
                    1 => entries[range.start].1,
                    _ => SEVERAL,
                },
            };
            self.subtrees.resize(self.nodes.len(), Subtree::default());
            let is_odd = own > 0 && str::from_utf8(entries[range.start].0).is_err();
            self.subtrees[node] = Subtree {
                values: Span::new(first + range.start, first + range.end),
                kinds: Kinds(if is_odd { Kinds::ODD } else { 0 }),
            };
        }
        // Children come after their parent.
        for node in (root..self.nodes.len()).rev() {
            for child in self.nodes[node].children() {
                self.subtrees[node].kinds.0 |=
                    Kinds::of(self.labels[child]).0 | self.subtrees[child].kinds.0;
            }
        }
        NodeId(root as u32)
    }

    /// The bytes that lead to a node's children.
    #[inline]
    fn labels<'a>(&'a self, node: &'a Node) -> &'a [u8] {
        node.labels.get(..node.child_count.into()).unwrap_or_else(|| &self.labels[node.children()])
    }

    #[inline]
    pub(crate) fn child(&self, node: NodeId, byte: u8) -> Option<NodeId> {
        let node = &self.nodes[node.0 as usize];
        let labels = self.labels(node);
        let place = if labels.len() <= node.labels.len() {
            labels.iter().position(|&label| label == byte)
        } else {
            memchr::memchr(byte, labels)
        };
        place.map(|place| NodeId(node.first_child + place as u32))
    }

    pub(crate) fn descend(&self, node: NodeId, bytes: &[u8]) -> Option<NodeId> {
        bytes.iter().try_fold(node, |node, &byte| self.child(node, byte))
    }

    /// The values of each key below `node` that `bytes` start with, the shortest first.
    pub(crate) fn along(&self, node: NodeId, bytes: &[u8]) -> impl Iterator<Item = &[u32]> {
        bytes.iter().scan(node, |node, &byte| {
            *node = self.child(*node, byte)?;
            Some(self.values(*node))
        })
    }

    #[inline]
    pub(crate) fn children(&self, node: NodeId) -> impl ExactSizeIterator<Item = (u8, NodeId)> {
        let node = &self.nodes[node.0 as usize];
        let labels = self.labels(node).iter().enumerate();
        labels.map(|(place, &label)| (label, NodeId(node.first_child + place as u32)))
    }

    /// Brings some nodes into the processor's cache. Reads that no branch waits for run side by side.
    #[inline]
    pub(crate) fn fetch(&self, nodes: impl Iterator<Item = NodeId>) {
        let read = |node: NodeId| {
            let children = self.nodes[node.0 as usize].children();
            self.labels.get(children.start).unwrap_or(&0) ^ self.labels[children.end - 1]
        };
        std::hint::black_box(nodes.fold(0, |all, node| all ^ read(node)));
    }

    /// Calls `visit` with the children that one of `bytes` leads to.
    #[inline]
    pub(crate) fn for_children_in(
        &self,
        node: NodeId,
        bytes: ByteSet,
        mut visit: impl FnMut(u8, NodeId),
    ) {
        let children = self.children(node);
        if children.len() > 8 && children.len() > 8 * bytes.count() {
            let found = bytes.iter().filter_map(|byte| Some((byte, self.child(node, byte)?)));
            found.for_each(|(byte, child)| visit(byte, child));
        } else {
            let found = children.filter(|&(byte, _)| bytes.contains(byte));
            found.for_each(|(byte, child)| visit(byte, child));
        }
    }

    /// The values of the keys that end here.
    #[inline]
    pub(crate) fn values(&self, node: NodeId) -> &[u32] {
        let value = &self.nodes[node.0 as usize].value;
        match *value {
            SEVERAL => self.several_values(node),
            _ => &std::slice::from_ref(value)[..usize::from(*value != NO_VALUE)],
        }
    }

    fn several_values(&self, node: NodeId) -> &[u32] {
        let values = |node: usize| self.subtrees[node].values;
        let (all, mut children) = (values(node.0 as usize), self.nodes[node.0 as usize].children());
        let end = children.next().map_or(all.end, |child| values(child).start);
        &self.values[Span { end, ..all }.range()]
    }

    /// The values of the keys that end here or below.
    #[inline]
    pub(crate) fn subtree(&self, node: NodeId) -> &[u32] {
        &self.values[self.subtrees[node.0 as usize].values.range()]
    }

    /// Whether every key below goes on with bytes of these kinds alone.
    #[inline]
    pub(crate) fn stays_within(&self, node: NodeId, kinds: Kinds) -> bool {
        self.subtrees[node.0 as usize].kinds.0 & !kinds.0 == 0
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.nodes.capacity() * size_of::<Node>()
            + self.subtrees.capacity() * size_of::<Subtree>()
            + self.labels.capacity()
            + self.values.capacity() * 4
    }
}
