//! An upper bound on the tokens of the completion after one more token, wherever that leads.
//!
//! It is what the open containers still owe, plus the most that one token can add: by going on in
//! the open value, or by closing some containers and beginning something in the next.

use smallvec::SmallVec;

use super::cursor::{Cursor, Place};
use super::store::FrameId;
use super::strand::Strand;
use super::{Automaton, Machine, Run};
use crate::outline::{Outline, Piece, Step};
use crate::program::{Debt, Memory, Prices, Program, Scale, Weight, add};

/// The part of the bound that follows from an automaton and a vocabulary.
#[derive(Debug)]
pub struct Reserve {
    /// By piece, for those that are JSON.
    prices: Vec<Option<Prices>>,
    /// By node of an outline: the way from there to the end.
    tails: Vec<u64>,
    /// The most for a token that does not end in a JSON value which is open already.
    elsewhere: u64,
}

/// The bounds in the open containers of one sequence, by depth, so that each is worked out once.
#[derive(Debug, Default)]
pub struct Ledger(Vec<Level>);

/// The tokens that a bound holds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Horizon {
    /// All.
    AnyToken,
    /// Those that end in the key, string or number that the machine's one branch is in.
    OpenScalar,
}

/// A container together with all those around it.
#[derive(Clone, Copy, Debug, Default)]
struct Level {
    frame: FrameId,
    owed: u64,
    /// The bound for a token that begins a member or an item here or further out.
    begun: u64,
    /// The same for one that goes on with the present key, or with the present value.
    in_key: u64,
    in_value: u64,
    memory: Memory,
}

impl Reserve {
    /// It takes time in proportion to the automaton.
    pub fn new(automaton: &Automaton, scale: Scale) -> Self {
        let programs: Vec<_> = match automaton {
            Automaton::Json(program) => vec![Some(program)],
            Automaton::Outline(outline) => outline.pieces.iter().map(program_of).collect(),
        };
        // A completion that is steered is counted in bytes.
        let mut in_bytes = |text: &[u8]| Weight::of_bytes(text.len() as u64);
        let may_steer = programs.iter().flatten().any(|program| program.may_steer());
        let weigh: &mut dyn FnMut(&[u8]) -> _ = if may_steer { &mut in_bytes } else { scale.weigh };
        let mut scale = Scale { opens: scale.opens, quoted: scale.quoted, weigh };
        let prices = programs.iter().map(|&program| Some(Prices::new(program?, &mut scale)));
        let mut reserve = Self { prices: prices.collect(), tails: Vec::new(), elsewhere: 0 };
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
        self.elsewhere = entered.chain(tails.iter().copied()).max().unwrap_or(0);
        self.tails = tails;
    }

    #[inline]
    fn prices(&self, piece: usize) -> &Prices {
        self.prices[piece].as_ref().expect("the piece is JSON")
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
        let (mut weave, strands) = match machine.run(automaton) {
            Run::Json(cursor) => return ledger.is_within(left, horizon, self.prices(0), &cursor),
            Run::Outline(weave, strands) => (weave, strands),
        };
        let is_strand_within = |index: usize| {
            let strand @ Strand::Json(node, _) = weave.store.strands[index] else { return true };
            let piece = weave.outline.nodes[node.index()].piece;
            piece.zip(weave.cursor(strand)).is_some_and(|((piece, exit), cursor)| {
                left.checked_sub(self.tails[exit.index()]).is_some_and(|left| {
                    ledger.is_within(left, horizon, self.prices(piece), &cursor)
                })
            })
        };
        (horizon == Horizon::OpenScalar || self.elsewhere <= left)
            && strands.range().all(is_strand_within)
    }
}

impl Ledger {
    /// Drops what `machine` has lost by going back. It must be called before the machine goes on.
    #[inline]
    pub fn rewind(&mut self, machine: &Machine) {
        while self.0.pop_if(|level| level.frame.index() >= machine.store.frames.len()).is_some() {}
    }

    #[inline]
    fn is_within(&mut self, left: u64, horizon: Horizon, prices: &Prices, cursor: &Cursor) -> bool {
        let (frame, depth) = (cursor.frame_id(), cursor.nesting() as usize);
        let fits = |bound: u64, memory: Memory| {
            let detour = match memory {
                Memory::Nothing => 0,
                Memory::Scalars => cursor.store.longest_text,
                Memory::Containers => cursor.store.used.len(),
            };
            bound.saturating_add(detour as u64) <= left
        };
        if depth == 0 {
            return fits(prices.entered(cursor.program.root), Memory::Nothing);
        }
        // Far from the budget, the dearest container may stand for all that are open.
        let Debt { owed, begun, memory, .. } = prices.highest;
        if fits(add(owed.saturating_mul(depth as u64), begun), memory) {
            return true;
        }
        if self.0.get(depth - 1).is_none_or(|level| level.frame != frame) {
            self.catch_up(prices, cursor);
        }
        let level = &self.0[depth - 1];
        let present = match cursor.place() {
            Place::Between => 0,
            Place::InKey => level.in_key,
            Place::AtValue => level.in_value,
        };
        let begun = if horizon == Horizon::AnyToken { level.begun } else { 0 };
        fits(present.max(begun), level.memory)
    }

    /// Enters the open containers that have changed.
    #[inline(never)]
    fn catch_up(&mut self, prices: &Prices, cursor: &Cursor) {
        let (mut id, mut changed) = (cursor.frame_id(), SmallVec::<[FrameId; 8]>::new());
        for frame in cursor.frames() {
            if self.0.get(frame.depth as usize - 1).is_some_and(|level| level.frame == id) {
                break;
            }
            changed.push(std::mem::replace(&mut id, frame.parent));
        }
        self.0.truncate(cursor.nesting() as usize - changed.len());
        for frame in changed.into_iter().rev() {
            let outer = self.0.last().copied().unwrap_or_default();
            let (debt, value) = debt_of(frame, prices, cursor);
            let owed = add(outer.owed, debt.owed);
            self.0.push(Level {
                frame,
                owed,
                begun: outer.begun.max(add(owed, debt.begun)),
                in_key: add(owed, debt.from_key),
                in_value: add(owed + prices.separator, value),
                memory: outer.memory.max(debt.memory),
            });
        }
    }
}

fn program_of(piece: &Piece) -> Option<&Program> {
    if let Piece::Json(program) = piece { Some(program) } else { None }
}

/// The debt of a frame under the dearest of its candidates, and the bound for its present value.
fn debt_of(frame: FrameId, prices: &Prices, cursor: &Cursor) -> (Debt, u64) {
    let (frame, program) = (&cursor.store.frames[frame.index()], cursor.program);
    let candidates = cursor.store.candidates[frame.candidates.range()].iter();
    candidates.fold(Default::default(), |(debt, value), candidate| {
        let seen =
            (!candidate.words.is_empty()).then(|| &cursor.store.words[candidate.words.range()]);
        let own = prices.debt(program, candidate.shape, seen, frame.count);
        (own.max(debt), prices.entered(candidate.value).max(value))
    })
}
