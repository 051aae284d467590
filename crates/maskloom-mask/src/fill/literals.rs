//! Masks along listed strings and those that have come: a joint walk of two tries.

use maskloom_schema::Span;
use maskloom_schema::machine::{Cursor, Known, Reading, Spelling};

use super::{Filler, Scratch};
use crate::cache::Key;
use crate::index::syntax::{Lexicon, Syntax};
use crate::index::trie::{Forest, NodeId};
use crate::row::TokenSet;

/// From this many listed values on, their tokens are cached.
const MANY_LITERALS: usize = 32;

impl<'a> Filler<'a, '_> {
    /// The trie of a lexicon's tokens that stay inside a string.
    #[inline]
    fn trie(&self, lexicon: u16) -> (&'a Forest, NodeId) {
        match lexicon {
            0 => (&self.index.forest, self.index.all),
            _ => (&self.syntax.forest, self.syntax.lexicons[usize::from(lexicon)].trie),
        }
    }

    /// Adds the tokens of a lexicon that go on with one of a reading's literals.
    #[inline]
    pub(super) fn literals(&mut self, reading: usize, left: Span, lexicon: u16) {
        let (forest, root) = self.trie(lexicon);
        let (cursor, depth) = (&self.cursor, self.cursor.depth());
        let gather = |out: &mut Vec<u32>| {
            let is_wanted = |left| cursor.allows_some(reading, left);
            let mut add = |tokens: &[u32], _| tokens.iter().for_each(|&token| out.push(token));
            along_literals(cursor, forest, root, left, depth, &is_wanted, &mut add);
        };
        // Which keys may come changes from one object to the next.
        if left.len() < MANY_LITERALS || lexicon != 0 || cursor.is_in_key() {
            return gather(&mut self.scratch.allowed);
        }
        let key = Key::Literals { list: cursor.program().literals().id(), left, depth };
        let entry = self.index.cache.get(key, || {
            let mut tokens = Vec::new();
            gather(&mut tokens);
            TokenSet::of_tokens(&tokens, self.index.text_row.len()).into()
        });
        self.index.add_entry(&entry, Spelling::Shortest, self.canvas);
    }

    /// Doubts the tokens that close one of the literals `left`, which are few enough to try.
    #[inline]
    pub(super) fn doubt_literal_closings(&mut self, left: Span, lexicon: &Lexicon) {
        let Self { cursor, scratch, syntax, .. } = self;
        if cursor.program().literals().have_ending(left, &lexicon.closing_ends) {
            let mut doubt = |closings: &[u32], is_whole| {
                scratch.doubt_closings(syntax, lexicon, if is_whole { closings } else { &[] })
            };
            let (root, depth) = (lexicon.closing_trie, cursor.depth());
            along_literals(cursor, &syntax.forest, root, left, depth, &|_| true, &mut doubt);
        }
    }

    /// Doubts the tokens that may close the string as one that has come.
    #[inline]
    pub(super) fn doubt_known_closings(&mut self, lexicon: &Lexicon) {
        let Self { cursor, scratch, syntax, .. } = self;
        let mut doubt = |closings: &[u32]| scratch.doubt_closings(syntax, lexicon, closings);
        along_known(cursor, &syntax.forest, lexicon.closing_trie, &mut doubt);
    }

    /// Doubts the tokens that may lead only to strings that have come, or to names that may not.
    #[cold]
    pub(super) fn doubt_corners(&mut self, lexicon: u16) {
        let ((forest, root), cursor) = (self.trie(lexicon), &self.cursor);
        let mut doubt = |tokens: &[u32]| self.scratch.doubtful.extend_from_slice(tokens);
        if cursor.is_in_key() {
            along_marked(cursor, forest, root, &mut doubt);
        } else {
            along_known(cursor, forest, root, &mut doubt);
        }
    }
}

impl Scratch {
    fn doubt_closings(&mut self, syntax: &Syntax, lexicon: &Lexicon, closings: &[u32]) {
        for &closing in closings {
            self.doubtful.extend_from_slice(
                &syntax.others[lexicon.closings[closing as usize].tokens.range()],
            );
        }
    }
}

/// Calls `visit` with the values of each key below `node` that some of the literals `left` go on
/// with, short of their closing quote, and with whether one of them closes there.
fn along_literals(
    cursor: &Cursor,
    forest: &Forest,
    mut node: NodeId,
    left: Span,
    depth: u32,
    is_wanted: &impl Fn(Span) -> bool,
    visit: &mut impl FnMut(&[u32], bool),
) {
    let literals = cursor.program().literals();
    if left.len() == 1 {
        let spelling = &literals.get(left.start as usize)[depth as usize..];
        if is_wanted(left) {
            for (at, &byte) in spelling[..spelling.len() - 1].iter().enumerate() {
                let Some(child) = forest.child(node, byte) else { return };
                visit(forest.values(child), at + 2 == spelling.len());
                node = child;
            }
        }
        return;
    }
    for (byte, branch) in literals.branches(left, depth) {
        let is_closed =
            byte == b'"' && literals.get(branch.start as usize).len() == depth as usize + 1;
        if !is_closed
            && is_wanted(branch)
            && let Some(child) = forest.child(node, byte)
        {
            visit(forest.values(child), literals.can_close(branch, depth + 1));
            along_literals(cursor, forest, child, branch, depth + 1, is_wanted, visit);
        }
    }
}

/// Calls `visit` with the values of each key below `node` that something used goes on with.
fn along_known(cursor: &Cursor, forest: &Forest, node: NodeId, visit: &mut impl FnMut(&[u32])) {
    for known in cursor.known().into_iter().filter(|&known| known != Known::NONE) {
        along_branches(cursor, forest, node, known, visit);
    }
}

fn along_branches(
    cursor: &Cursor,
    forest: &Forest,
    node: NodeId,
    known: Known,
    visit: &mut impl FnMut(&[u32]),
) {
    cursor.known_branches(known, |byte, next| {
        if let Some(child) = forest.child(node, byte) {
            visit(forest.values(child));
            along_branches(cursor, forest, child, next, visit);
        }
    });
}

/// Calls `visit` with the tokens after which the open string is still on its way to a literal or to
/// something used.
pub(crate) fn along_marked(
    cursor: &Cursor,
    forest: &Forest,
    root: NodeId,
    visit: &mut impl FnMut(&[u32]),
) {
    along_known(cursor, forest, root, visit);
    for reading in 0..cursor.reading_count() {
        if let Reading::Literals(left) = cursor.reading(reading) {
            along_literals(
                cursor,
                forest,
                root,
                left,
                cursor.depth(),
                &|_| true,
                &mut |tokens, _| visit(tokens),
            );
        }
    }
}
