//! Fills a row with the text tokens that a machine allows.
//!
//! Invariant: the result equals trying each token on the machine. The quick ways cover what is
//! common; whatever they cannot settle they call *doubtful*, and that is tried on the machine.

mod inside;
mod outside;
mod text;

use maskloom_schema::Span;
use maskloom_schema::machine::{Automaton, Branch, Cursor, Machine, Partial, Spelling, Spot};

use crate::index::Index;
use crate::index::syntax::Syntax;
use crate::index::trie::NodeId;
use crate::pattern::Place;
use crate::row::{self, Canvas};
pub(crate) use inside::along_marked;

/// Working memory of one sequence, so that filling allocates nothing.
#[derive(Debug)]
pub struct Scratch {
    doubtful: Vec<u32>,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { doubtful: Vec::with_capacity(2048) }
    }
}

/// One mask under way inside a JSON value.
struct Filler<'a, 'r> {
    index: &'a Index,
    syntax: &'a Syntax,
    cursor: Cursor<'a>,
    canvas: &'a mut Canvas<'r>,
    doubtful: &'a mut Vec<u32>,
    /// Whether a token may go on past the end of the value.
    has_sequel: bool,
}

impl Filler<'_, '_> {
    /// Leaves these of the syntax's `others` to the machine.
    fn doubt(&mut self, tokens: Span) {
        self.doubtful.extend_from_slice(&self.syntax.others[tokens.range()]);
    }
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
        let (mut canvas, doubtful) = (Canvas::new(row), &mut scratch.doubtful);
        doubtful.clear();
        if let Some(stoppers) = self.text_stoppers(automaton, machine) {
            canvas.add(&self.text_row);
            doubtful.extend_from_slice(&stoppers.tokens);
        } else {
            self.add_branches(automaton, machine, &mut canvas, doubtful);
        }
        let row = canvas.row();
        for &token in &*doubtful {
            row::put(row, token, machine.allows(automaton, self.text(token)));
        }
    }

    #[inline]
    fn add_branches(
        &self,
        automaton: &Automaton,
        machine: &mut Machine,
        canvas: &mut Canvas,
        doubtful: &mut Vec<u32>,
    ) {
        let mut narrow = smallvec::SmallVec::<[usize; 16]>::new();
        for branch in 0..machine.branch_count() {
            match machine.branch(automaton, branch) {
                // Only the next byte tells where a number at the root ends.
                Branch::Json(cursor, true)
                    if cursor.nesting() == 0 && !matches!(cursor.spot(), Spot::Text(_)) =>
                {
                    narrow.push(branch)
                }
                Branch::Json(cursor, has_sequel) => {
                    let syntax = self.syntax(cursor.program().whitespace());
                    Filler { index: self, syntax, cursor, canvas, doubtful, has_sequel }.fill();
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
                    match has_sequel {
                        false => drop(self.add_pattern(&place, canvas)),
                        true => narrow.push(branch),
                    }
                }
                Branch::Literal | Branch::Text(..) => narrow.push(branch),
                Branch::End => {}
            }
        }
        if !narrow.is_empty() {
            let here = machine.save();
            machine.keep_branches(automaton, |branch| narrow.binary_search(&branch).is_ok());
            self.walk(automaton, machine, self.all, canvas.row());
            machine.restore(&here);
        }
    }

    /// Allows the tokens below `node` by running the machine along the trie.
    fn walk(&self, automaton: &Automaton, machine: &mut Machine, node: NodeId, row: &mut [u32]) {
        let (bytes, here) = (machine.next_bytes(automaton), machine.save());
        for (byte, child) in self.forest.children(node).filter(|&(byte, _)| bytes.contains(byte)) {
            if machine.push(automaton, &[byte]) {
                row::set_all(row, self.forest.values(child));
                if self.forest.children(child).len() > 0 {
                    self.walk(automaton, machine, child, row);
                }
            }
            machine.restore(&here);
        }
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
