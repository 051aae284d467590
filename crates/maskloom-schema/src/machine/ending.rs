//! Writes the completion of one strand of an outline.

use std::ops::Range;

use super::cursor::{Completion, Phrases, State, finish_text};
use super::strand::{Strand, Weave};
use super::{Partial, Spelling};
use crate::language::StateId;
use crate::outline::{NodeId, Piece, Step};

/// A text that finishes the output.
#[derive(Debug, Default)]
pub struct Ending {
    /// Its bytes.
    pub text: Vec<u8>,
    /// The stretches of it that literals wrote, in which a special token may stand for its name.
    pub literals: Vec<Range<usize>>,
}

impl Ending {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.literals.clear();
    }

    fn push_literal(&mut self, byte: u8) {
        let at = self.text.len();
        match self.literals.last_mut() {
            Some(last) if last.end == at => last.end += 1,
            _ => self.literals.push(at..at + 1),
        }
        self.text.push(byte);
    }
}

impl Weave<'_> {
    pub(super) fn complete(
        &mut self,
        strand: Strand,
        phrases: &mut Phrases,
        out: &mut Ending,
        limit: usize,
    ) -> Completion {
        if !self.is_strand_live(strand) {
            return Completion::TooLong;
        }
        let (found, mut node) = self.leave(strand, phrases, out, limit);
        while let Some((step, next)) = self.outline.nodes[node.index()].onward
            && out.text.len() <= limit
        {
            let strand = match step {
                Step::Jump => Strand::At(next),
                Step::Byte(byte) => Strand::Before(byte, next),
                Step::Piece(piece) => match &self.outline.pieces[piece] {
                    Piece::Json(program) => Strand::Json(node, State::start(program)),
                    Piece::Regex(_) => Strand::Regex(node, StateId::START, Partial::None),
                    Piece::Text(_) => Strand::At(next),
                },
            };
            if self.leave(strand, phrases, out, limit).0 == Completion::TooLong {
                return Completion::TooLong;
            }
            node = next;
        }
        if out.text.len() > limit { Completion::TooLong } else { found }
    }

    /// Writes what takes a strand to a node.
    #[inline]
    fn leave(
        &mut self,
        strand: Strand,
        phrases: &mut Phrases,
        out: &mut Ending,
        limit: usize,
    ) -> (Completion, NodeId) {
        let (piece, exit) = match strand {
            Strand::At(node) => return (Completion::Found, node),
            Strand::Before(byte, node) => {
                out.push_literal(byte);
                return (Completion::Found, node);
            }
            Strand::Text(node, ..) | Strand::Regex(node, ..) | Strand::Json(node, _) => {
                self.outline.piece_at(node)
            }
        };
        let text = &mut out.text;
        match (piece, strand) {
            (Piece::Text(triggers), Strand::Text(_, prose, _)) => {
                text.extend(triggers.settling(prose))
            }
            (Piece::Regex(rule), Strand::Regex(_, state, partial)) => {
                finish_text(rule, state, 1, partial, Spelling::Raw, text, limit);
            }
            _ => {}
        }
        let found = self.cursor(strand).map(|mut cursor| cursor.complete(phrases, text, limit));
        (found.unwrap_or(Completion::Found), exit)
    }
}
