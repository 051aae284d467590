//! The keys and values that have come, and so may not come again.
//!
//! A forest of ternary search tries in one arena. Nodes are only appended, so cutting the arena
//! undoes insertions.

/// A prefix of something that has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Known(u32);

impl Known {
    /// Nothing that has come starts this way.
    pub const NONE: Self = Self(0);
}

const LESS: usize = 0;
const MORE: usize = 1;
const NEXT: usize = 2;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    symbol: u64,
    links: [Known; 3],
    /// The node that links here; none for a root.
    owner: Known,
}

/// Node `n` lies at index `n - 1`, which leaves zero for [`Known::NONE`].
#[derive(Debug)]
pub(super) struct Used(Vec<Node>);

impl Used {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn node(&self, known: Known) -> Option<&Node> {
        self.0.get((known.0 as usize).wrapping_sub(1))
    }

    /// A new, empty trie.
    pub(super) fn root(&mut self) -> Known {
        self.0.push(Node::default());
        Known(self.0.len() as u32)
    }

    /// The node for `symbol` after `from`, or else the link that would lead to it.
    #[inline]
    fn find(&self, from: Known, symbol: u64) -> Result<Known, (Known, usize)> {
        let (mut owner, mut link) = (from, NEXT);
        loop {
            let at = self.node(owner).map_or(Known::NONE, |node| node.links[link]);
            match self.node(at) {
                None => return Err((owner, link)),
                Some(node) if node.symbol == symbol => return Ok(at),
                Some(node) => (owner, link) = (at, if symbol < node.symbol { LESS } else { MORE }),
            }
        }
    }

    #[inline]
    pub(super) fn after(&self, from: Known, symbol: impl Into<u64>) -> Known {
        self.find(from, symbol.into()).unwrap_or(Known::NONE)
    }

    pub(super) fn after_all(&self, from: Known, bytes: &[u8]) -> Known {
        let step = |at, &byte: &u8| self.find(at, byte.into()).ok();
        bytes.iter().try_fold(from, step).unwrap_or(Known::NONE)
    }

    /// Adds a path from `root`, and says whether it is new.
    pub(super) fn insert(&mut self, root: Known, symbols: impl IntoIterator<Item = u64>) -> bool {
        let before = self.0.len();
        symbols.into_iter().fold(root, |from, symbol| {
            self.find(from, symbol).unwrap_or_else(|(owner, link)| {
                self.0.push(Node { symbol, owner, ..Node::default() });
                let new = Known(self.0.len() as u32);
                self.0[owner.0 as usize - 1].links[link] = new;
                new
            })
        });
        self.0.len() > before
    }

    /// Calls `visit` with each byte that may follow `from`.
    pub(super) fn branches(&self, from: Known, visit: &mut impl FnMut(u8, Known)) {
        self.siblings(self.node(from).map_or(Known::NONE, |node| node.links[NEXT]), visit);
    }

    fn siblings(&self, mut at: Known, visit: &mut impl FnMut(u8, Known)) {
        while let Some(node) = self.node(at) {
            self.siblings(node.links[LESS], visit);
            visit(node.symbol as u8, at);
            at = node.links[MORE];
        }
    }

    #[inline]
    pub(super) fn truncate(&mut self, len: usize) {
        while self.0.len() > len {
            let removed = Known(self.0.len() as u32);
            let owner = self.0.pop().map_or(Known::NONE, |node| node.owner);
            if let Some(owner) = self.0.get_mut((owner.0 as usize).wrapping_sub(1)) {
                owner.links =
                    owner.links.map(|link| if link == removed { Known::NONE } else { link });
            }
        }
    }
}
