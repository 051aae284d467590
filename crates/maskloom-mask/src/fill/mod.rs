//! Fills a row with the text tokens that a machine allows.
//!
//! Invariant: the result equals trying each token on the machine. The quick ways cover what is
//! common; whatever they cannot settle they call *doubtful*, and that is tried on the machine.

mod inside;
mod outside;
mod text;

use std::sync::Arc;

use maskloom_schema::Span;
use maskloom_schema::machine::{
    Automaton, Branch, ByteSet, Cursor, Machine, Partial, Spelling, Spot,
};

use crate::cache::{Entry, Key};
use crate::index::syntax::Syntax;
use crate::index::trie::NodeId;
use crate::index::{Index, texts};
use crate::pattern::Place;
use crate::row::{self, Canvas};
pub(crate) use inside::along_marked;

/// Up to this many doubtful tokens, trying one twice costs less than looking for it.
const FEW_DOUBTS: usize = 32;

/// Working memory of one sequence, so that filling allocates nothing.
#[derive(Debug)]
pub struct Scratch {
    /// Tokens to allow on top of the rows that were copied.
    allowed: Vec<u32>,
    doubtful: Vec<u32>,
    /// The free string, by its serial number, for which the two lists still hold.
    string: Option<u32>,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { allowed: Vec::with_capacity(4096), doubtful: Vec::with_capacity(1024), string: None }
    }
}

impl Scratch {
    #[inline]
    fn clear(&mut self) {
        self.allowed.clear();
        self.doubtful.clear();
        self.string = None;
    }
}

/// One mask under way inside a JSON value.
struct Filler<'a, 'r> {
    index: &'a Index,
    syntax: &'a Syntax,
    cursor: Cursor<'a>,
    canvas: &'a mut Canvas<'r>,
    scratch: &'a mut Scratch,
    /// After a string was closed without its content: strings down to this nesting may be compared
    /// with it, so the cursor cannot judge them. Zero otherwise.
    blind_to: u32,
    /// Whether a token may go on past the end of the value.
    has_sequel: bool,
}

impl Filler<'_, '_> {
    /// Leaves these of the syntax's `others` to the machine.
    fn doubt(&mut self, tokens: Span) {
        self.scratch.doubtful.extend_from_slice(&self.syntax.others[tokens.range()]);
    }
}

/// Whether a value that something follows has not begun, or is a scalar whose end only the next
/// byte tells. Few tokens fit there.
#[inline]
fn is_narrow(cursor: &Cursor, has_sequel: bool) -> bool {
    has_sequel && cursor.nesting() == 0 && !matches!(cursor.spot(), Spot::Text(_))
}

impl Index {
    /// Overwrites `row`, which has the vocabulary's number of words, with the allowed text tokens.
    pub fn fill(
        &self,
        automaton: &Automaton,
        machine: &mut Machine,
        scratch: &mut Scratch,
        row: &mut [u32],
    ) {
        let mut canvas = Canvas::new(row);
        if machine.branch_count() == 1
            && let Branch::Json(cursor, has_sequel) = machine.branch(automaton, 0)
            && !is_narrow(&cursor, has_sequel)
        {
            let mut filler = self.filler(cursor, has_sequel, &mut canvas, scratch);
            if !filler.inside_free_string() {
                filler.scratch.clear();
                filler.fill();
            }
        } else {
            scratch.clear();
            self.add_branches(automaton, machine, &mut canvas, scratch);
        }
        let row = canvas.row();
        row::set_all(row, &scratch.allowed);
        // Many readings doubt the same tokens, and each try runs them all.
        if scratch.doubtful.len() > FEW_DOUBTS {
            scratch.doubtful.sort_unstable();
            scratch.doubtful.dedup();
        }
        for &token in &scratch.doubtful {
            row::put(row, token, machine.allows(automaton, self.text(token)));
        }
    }

    #[inline]
    fn filler<'a, 'r>(
        &'a self,
        cursor: Cursor<'a>,
        has_sequel: bool,
        canvas: &'a mut Canvas<'r>,
        scratch: &'a mut Scratch,
    ) -> Filler<'a, 'r> {
        let syntax = self.syntax(cursor.program().whitespace());
        Filler { index: self, syntax, cursor, canvas, scratch, blind_to: 0, has_sequel }
    }

    #[inline(never)]
    fn add_branches(
        &self,
        automaton: &Automaton,
        machine: &mut Machine,
        canvas: &mut Canvas,
        scratch: &mut Scratch,
    ) {
        if let Some(stoppers) = self.text_stoppers(automaton, machine) {
            canvas.add(&self.text_row);
            return scratch.doubtful.extend_from_slice(&stoppers.tokens);
        }
        let mut narrow = smallvec::SmallVec::<[usize; 16]>::new();
        for branch in 0..machine.branch_count() {
            match machine.branch(automaton, branch) {
                Branch::Json(cursor, has_sequel) if !is_narrow(&cursor, has_sequel) => {
                    self.filler(cursor, has_sequel, canvas, scratch).fill()
                }
                Branch::Regex(rule, state, partial, has_sequel) => {
                    let place = Place {
                        rule,
                        state,
                        partial,
                        chars: 0,
                        spelling: Spelling::Raw,
                        lexicon: None,
                    };
                    match *self.add_pattern(&place, canvas).layers {
                        _ if !has_sequel => {}
                        [] => narrow.push(branch),
                        _ => {
                            let (crossing, row) = (
                                self.holding(machine.sequel_bytes(automaton, branch)),
                                canvas.row(),
                            );
                            scratch.doubtful.extend(
                                crossing.tokens.iter().filter(|&&token| !row::has(row, token)),
                            );
                        }
                    }
                }
                Branch::End => {}
                _ => narrow.push(branch),
            }
        }
        if !narrow.is_empty() {
            let here = machine.save();
            machine.keep_branches(automaton, |branch| narrow.binary_search(&branch).is_ok());
            self.walk(automaton, machine, self.all, canvas.row());
            machine.restore(&here);
        }
    }

    /// The tokens that hold one of `bytes` after their first.
    fn holding(&self, bytes: ByteSet) -> Arc<Entry> {
        self.cache.get(Key::Holding(bytes), || {
            let found = texts(self.vocabulary())
                .filter(|(_, text)| text[1..].iter().any(|&byte| bytes.contains(byte)));
            Entry { tokens: found.map(|(token, _)| token).collect(), ..Entry::default() }
        })
    }

    /// Allows the tokens below `node` by running the machine along the trie.
    fn walk(&self, automaton: &Automaton, machine: &mut Machine, node: NodeId, row: &mut [u32]) {
        let (bytes, here) = (machine.next_bytes(automaton), machine.save());
        self.forest.for_children_in(node, bytes, |byte, child| {
            if machine.push(automaton, &[byte]) {
                row::set_all(row, self.forest.values(child));
                if self.forest.children(child).len() > 0 {
                    self.walk(automaton, machine, child, row);
                }
            }
            machine.restore(&here);
        });
    }

    /// Whether some token that the machine allows starts with `prefix`, which it has just read, and
    /// is longer.
    pub fn can_extend(&self, automaton: &Automaton, machine: &mut Machine, prefix: &[u8]) -> bool {
        self.forest
            .descend(self.all, prefix)
            .is_some_and(|node| self.has_token_below(automaton, machine, node))
    }

    fn has_token_below(&self, automaton: &Automaton, machine: &mut Machine, node: NodeId) -> bool {
        let here = machine.save();
        self.forest.children(node).any(|(byte, child)| {
            let found = machine.push(automaton, &[byte])
                && (!self.forest.values(child).is_empty()
                    || self.has_token_below(automaton, machine, child));
            machine.restore(&here);
            found
        })
    }
}

impl Filler<'_, '_> {
    #[inline]
    fn fill(&mut self) {
        match self.cursor.spot() {
            Spot::Text(Partial::None) => self.inside(0),
            Spot::Text(partial) => self.inside_character(partial),
            Spot::Between(gap) => self.between(gap),
            Spot::Scalar => self.outside(&self.syntax.scalar),
            Spot::Done => {}
        }
    }
}
