//! An upper bound on the tokens of the completion after one more token, wherever that leads.
//!
//! It is what the open containers still owe, plus the most that one token can add: by going on in
//! the open value, or by closing some containers and beginning something in the next.

use super::strand::Strand;
use super::{Automaton, Ledger, Machine, Prose, Run};
use crate::outline::{Outline, Piece, Step};
use crate::program::{Prices, Program, Reach, Scale, add};

/// The part of the bound that follows from an automaton and a vocabulary.
#[derive(Debug)]
pub struct Reserve {
    /// By piece, for those that are JSON.
    prices: Vec<Option<Prices>>,
    /// By node of an outline: the way from there to the end.
    tails: Vec<u64>,
    /// The most for a token that does not end in a JSON value which is open already.
    elsewhere: u64,
    may_steer: bool,
}

/// The tokens that a bound holds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Horizon {
    /// All.
    AnyToken,
    /// Those that hold no comma outside a string, and end in the JSON value that the machine's one
    /// branch is in.
    NoComma,
    /// Those that stay in the string or key that the machine's one branch is in, and lead it to no
    /// literal and to nothing that has come.
    NewText,
    /// None: the bound is for the completion from here.
    NoToken,
}

impl Reserve {
    /// It takes time in proportion to the automaton.
    pub fn new(automaton: &Automaton, mut reach: Reach, scale: &mut dyn Scale) -> Self {
        let programs: Vec<_> = match automaton {
            Automaton::Json(program) => vec![Some(program)],
            Automaton::Outline(outline) => outline.pieces.iter().map(program_of).collect(),
        };
        // A completion that is steered is counted in bytes, and may have to take any key.
        let may_steer = programs.iter().flatten().any(|program| program.may_steer());
        reach.passes_keys |= may_steer;
        let prices = programs.iter().map(|&program| {
            Some(Prices::new(program?, reach, (!may_steer).then_some(&mut *scale)))
        });
        let mut reserve =
            Self { prices: prices.collect(), tails: Vec::new(), elsewhere: 0, may_steer };
        if let Automaton::Outline(outline) = automaton {
            reserve.add_ways(outline);
        }
        reserve
    }

    /// Works out `tails` and `elsewhere`.
    fn add_ways(&mut self, outline: &Outline) {
        let price = |piece: usize, of: fn(&Prices, _) -> u64| match &outline.pieces[piece] {
            Piece::Json(program) => of(self.prices(piece), program.root),
            Piece::Regex(rule) => rule.longest_completion(),
            Piece::Text(_) => 0,
        };
        // A way to the end leads only to later nodes.
        let mut tails = vec![0; outline.nodes.len()];
        for (index, node) in outline.nodes.iter().enumerate().rev() {
            let Some((step, next)) = node.onward else { continue };
            let length = match step {
                Step::Jump => 0,
                Step::Byte(_) => 1,
                Step::Piece(piece) => price(piece, Prices::fresh),
            };
            tails[index] = add(tails[next.index()], length);
        }
        let pieces = outline.nodes.iter().filter_map(|node| node.piece);
        let entered =
            pieces.map(|(piece, exit)| add(price(piece, Prices::entered), tails[exit.index()]));
        let has_text = outline.pieces.iter().any(|piece| matches!(piece, Piece::Text(_)));
        let settling = if has_text { Prose::MOST_TO_SETTLE as u64 } else { 0 };
        let outside = tails.iter().map(|&tail| add(tail, settling));
        self.elsewhere = entered.chain(outside).max().unwrap_or(0);
        self.tails = tails;
    }

    #[inline]
    fn prices(&self, piece: usize) -> &Prices {
        self.prices[piece].as_ref().expect("the piece is JSON")
    }

    /// If the machine is in a string that has one reading and is compared with no other: the most
    /// tokens that come before the closing quote, after any token that stays inside.
    pub fn text_rest(&self, automaton: &Automaton, machine: &mut Machine) -> Option<u64> {
        let (mut weave, strands) = match machine.run(automaton) {
            Run::Json(cursor) => return cursor.lone_text_rest(self.prices(0)),
            Run::Outline(weave, strands) => (weave, strands),
        };
        let [strand @ Strand::Json(node, _)] = weave.store.strands[strands.range()] else {
            return None;
        };
        let (piece, _) = weave.outline.nodes[node.index()].piece?;
        weave.cursor(strand)?.lone_text_rest(self.prices(piece))
    }

    /// Whether the completion takes at most `left` tokens, both here and after any token within
    /// `horizon`. A no means only that it may not.
    #[inline]
    pub fn is_within(
        &self,
        left: u64,
        horizon: Horizon,
        automaton: &Automaton,
        machine: &mut Machine,
        ledger: &mut Ledger,
    ) -> bool {
        // Steering can give up, which only the completion itself shows.
        if horizon == Horizon::NoToken && self.may_steer {
            return false;
        }
        let (mut weave, strands) = match machine.run(automaton) {
            Run::Json(cursor) => return ledger.is_within(left, horizon, self.prices(0), &cursor),
            Run::Outline(weave, strands) => (weave, strands),
        };
        let is_strand_within = |index: usize| {
            let strand @ Strand::Json(node, _) = weave.store.strands[index] else {
                return self.elsewhere <= left;
            };
            let piece = weave.outline.nodes[node.index()].piece;
            piece.zip(weave.cursor(strand)).is_some_and(|((piece, exit), cursor)| {
                left.checked_sub(self.tails[exit.index()]).is_some_and(|left| {
                    ledger.is_within(left, horizon, self.prices(piece), &cursor)
                })
            })
        };
        (horizon != Horizon::AnyToken || self.elsewhere <= left)
            && strands.range().all(is_strand_within)
    }
}

fn program_of(piece: &Piece) -> Option<&Program> {
    if let Piece::Json(program) = piece { Some(program) } else { None }
}
