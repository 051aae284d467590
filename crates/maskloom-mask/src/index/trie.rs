//! Byte tries in one arena. They know nothing of JSON.
//!
//! A node's children are neighbours, and a subtree is laid out before the next one, so following a
//! long word touches few cache lines.

use maskloom_schema::Span;

/// A node of a [`Forest`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(u32);

#[derive(Clone, Copy, Default)]
struct Node {
    children: Span,
    values: Span,
}

#[derive(Default)]
pub(crate) struct Forest {
    nodes: Vec<Node>,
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
            let mut at = range.start
                + entries[range.clone()].iter().take_while(|(key, _)| key.len() == depth).count();
            let (values, children, queued) =
                (Span::new(first + range.start, first + at), self.nodes.len(), pending.len());
            for branch in entries[at..range.end].chunk_by(|a, b| a.0[depth] == b.0[depth]) {
                pending.push((self.nodes.len(), at..at + branch.len(), depth + 1));
                self.nodes.push(Node::default());
                self.labels.push(branch[0].0[depth]);
                at += branch.len();
            }
            pending[queued..].reverse();
            self.nodes[node] = Node { children: Span::new(children, self.nodes.len()), values };
        }
        NodeId(root as u32)
    }

    #[inline]
    pub(crate) fn child(&self, node: NodeId, byte: u8) -> Option<NodeId> {
        let children = self.nodes[node.0 as usize].children;
        let labels = &self.labels[children.range()];
        let place = if labels.len() <= 4 {
            labels.iter().position(|&label| label == byte)
        } else {
            memchr::memchr(byte, labels)
        };
        place.map(|place| NodeId(children.start + place as u32))
    }

    pub(crate) fn descend(&self, node: NodeId, bytes: &[u8]) -> Option<NodeId> {
        bytes.iter().try_fold(node, |node, &byte| self.child(node, byte))
    }

    #[inline]
    pub(crate) fn children(&self, node: NodeId) -> impl ExactSizeIterator<Item = (u8, NodeId)> {
        let children = self.nodes[node.0 as usize].children;
        self.labels[children.range()]
            .iter()
            .zip(children.start..children.end)
            .map(|(&label, child)| (label, NodeId(child)))
    }

    /// The values of the keys that end here.
    #[inline]
    pub(crate) fn values(&self, node: NodeId) -> &[u32] {
        &self.values[self.nodes[node.0 as usize].values.range()]
    }

    /// The values of the keys that end here or below.
    pub(crate) fn subtree(&self, node: NodeId) -> &[u32] {
        let first = self.nodes[node.0 as usize];
        let mut last = first;
        while !last.children.is_empty() {
            last = self.nodes[last.children.end as usize - 1];
        }
        &self.values[first.values.start as usize..last.values.end as usize]
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.nodes.capacity() * size_of::<Node>()
            + self.labels.capacity()
            + self.values.capacity() * 4
    }
}
