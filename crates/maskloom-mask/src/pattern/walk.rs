//! Gathers the tokens that a reader allows, along a trie.

use foldhash::HashSet;
use maskloom_schema::language::StateId;
use maskloom_schema::machine::{ByteSet, Decoded, Partial};
use smallvec::SmallVec;

use super::reader::{Progress, Reader};
use crate::index::trie::{Forest, Kinds, NodeId};

/// Gathers the values of a trie's keys that a reader allows. One may be gathered more than once.
pub(super) struct Walk<'a> {
    reader: &'a Reader<'a>,
    forest: &'a Forest,
    pub(super) tokens: Vec<u32>,
    /// Those that get as far as a closing quote, if the place is inside a character.
    pub(super) closers: Vec<u32>,
    /// Whether to gather only the keys after which the text may end.
    must_accept: bool,
    /// The nodes of the next level.
    reached: SmallVec<(NodeId, Progress), 32>,
    /// Where paths of a nondeterministic automaton may meet.
    visited: HashSet<(NodeId, StateId)>,
    /// The last one that was asked for, since a walk mostly stays in one state.
    outlook: Option<(StateId, Outlook)>,
}

/// What a state does with the bytes of a trie.
#[derive(Clone, Copy)]
struct Outlook {
    /// Those that may come, and perhaps more.
    next: ByteSet,
    /// Those that leave it where it is, however many come.
    loops: Kinds,
}

impl<'a> Walk<'a> {
    pub(super) fn new(reader: &'a Reader<'a>, forest: &'a Forest) -> Self {
        Self {
            reader,
            forest,
            tokens: Vec::new(),
            closers: Vec::new(),
            must_accept: false,
            reached: SmallVec::new(),
            visited: HashSet::default(),
            outlook: None,
        }
    }

    /// Walks the keys whose first byte is `wanted`.
    pub(super) fn from(&mut self, root: NodeId, wanted: ByteSet) {
        let start = self.reader.start();
        let next = self.outlook(start).next;
        self.branch_out(root, start, next & wanted);
        // Level by level, so that the reads of a level's nodes from memory overlap.
        while !self.reached.is_empty() {
            let level = std::mem::take(&mut self.reached);
            self.forest.fetch(level.iter().map(|&(node, _)| node));
            level.iter().for_each(|&(node, progress)| self.visit(node, progress));
        }
    }

    /// The values of the keys after which the pattern accepts.
    pub(super) fn accepted(mut self, root: NodeId) -> Vec<u32> {
        self.must_accept = true;
        self.from(root, ByteSet::ALL);
        self.tokens
    }

    #[inline]
    fn outlook(&mut self, Progress { state, partial, .. }: Progress) -> Outlook {
        match self.outlook {
            _ if partial != Partial::None => Outlook { next: ByteSet::ALL, loops: Kinds::NONE },
            Some((known, outlook)) if known == state => outlook,
            _ => self.outlook.insert((state, self.look_from(state))).1,
        }
    }

    fn look_from(&self, state: StateId) -> Outlook {
        let Reader { pattern, letters, place, is_bounded } = self.reader;
        let (mut next, mut loops) = (ByteSet::default(), 0);
        next.extend((place.partial != Partial::None).then_some(b'"'));
        for (class, target) in pattern.edges(state) {
            next = next | letters.starts(class);
            loops |= if target == state { letters.symbols(class) } else { 0 };
        }
        // Another path may accept where the loop does not.
        let is_settled =
            loops != 0 && !is_bounded && (pattern.is_deterministic() || !self.must_accept);
        Outlook {
            next,
            loops: if is_settled { Kinds::passing(|set| set & !loops == 0) } else { Kinds::NONE },
        }
    }

    #[inline]
    fn branch_out(&mut self, node: NodeId, progress: Progress, next: ByteSet) {
        let (reader, forest) = (self.reader, self.forest);
        forest.for_children_in(node, next, |byte, child| {
            match progress.partial.push(byte, reader.place.spelling) {
                Decoded::Quote if reader.place.partial != Partial::None => {
                    self.closers.extend(forest.subtree(child))
                }
                decoded => {
                    reader.step(progress, decoded, |progress| self.reached.push((child, progress)))
                }
            }
        });
    }

    fn visit(&mut self, node: NodeId, progress: Progress) {
        let pattern = self.reader.pattern;
        if !pattern.is_deterministic() && !self.visited.insert((node, progress.state)) {
            return;
        }
        let counts = !self.must_accept || pattern.is_accepting(progress.state);
        let Outlook { next, loops } = self.outlook(progress);
        let is_whole = loops != Kinds::NONE && self.forest.stays_within(node, loops);
        if counts {
            let values =
                if is_whole { self.forest.subtree(node) } else { self.forest.values(node) };
            values.iter().for_each(|&token| self.tokens.push(token));
        }
        if !is_whole {
            self.branch_out(node, progress, next);
        }
    }
}
