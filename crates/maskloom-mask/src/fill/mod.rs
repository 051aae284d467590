//! Fills a row with the text tokens that a machine allows.
//!
//! Invariant: the result equals trying each token on the machine. The quick ways cover what is
//! common; whatever they cannot settle they call *doubtful*, and that is tried on the machine.

mod inside;
mod literals;
mod options;
mod outline;
mod outside;
pub(crate) mod routes;
mod text;

use maskloom_schema::Span;
use maskloom_schema::machine::{Automaton, Branch, Cursor, Machine, Partial, Spot};

use crate::index::Index;
use crate::index::syntax::Syntax;
use crate::index::trie::NodeId;
use crate::row::{self, Canvas};
pub(crate) use literals::along_marked;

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
    reached: options::Reached,
}

impl Default for Scratch {
    fn default() -> Self {
        Self {
            allowed: Vec::with_capacity(4096),
            doubtful: Vec::with_capacity(1024),
            string: None,
            reached: Vec::with_capacity(256),
        }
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
            self.settle(automaton, machine, scratch, canvas.row());
        } else {
            scratch.clear();
            self.fill_branches(automaton, machine, &mut canvas, scratch);
        }
    }

    /// Adds the scratch's allowed tokens to `row`, and tries its doubtful ones.
    #[inline]
    fn settle(
        &self,
        automaton: &Automaton,
        machine: &mut Machine,
        scratch: &mut Scratch,
        row: &mut [u32],
    ) {
        row::set_all(row, &scratch.allowed);
        // Many readings doubt the same tokens, and each try runs them all.
        if scratch.doubtful.len() > FEW_DOUBTS {
            scratch.doubtful.sort_unstable();
            scratch.doubtful.dedup();
        }
        let Scratch { allowed, doubtful, string, .. } = scratch;
        doubtful.retain(|&token| {
            let (was_set, is_allowed) =
                (row::has(row, token), machine.allows(automaton, self.text(token)));
            row::put(row, token, is_allowed);
            // The verdict holds for the rest of a free string.
            allowed.extend((is_allowed && string.is_some()).then_some(token));
            string.is_none() || was_set && !is_allowed
        });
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
