//! What one token can do in the innermost container before it comes to a comma.

use super::{Cursor, Lex, State};
use crate::algebra::{Kind, ShapeId};
use crate::id::Span;
use crate::language::StateId;
use crate::machine::Partial;
use crate::machine::store::{Candidate, FrameId, Thread};
use crate::program::{Cost, HALF_PAIR, Prices, Standing};

/// An upper bound on that.
#[derive(Clone, Copy, Default)]
pub(in crate::machine) struct Prospect {
    /// What it adds to the debts of the open containers.
    pub(in crate::machine) added: Cost,
    /// If it can get to a comma, the number of keys that it can finish on the way.
    pub(in crate::machine) passed: Option<usize>,
    /// Whether it can end in a key that is not named.
    pub(in crate::machine) may_be_unnamed: bool,
}

impl Cursor<'_> {
    #[inline]
    pub(in crate::machine) fn frame_id(&self) -> FrameId {
        self.state.frame
    }

    /// Each candidate of a frame.
    pub(in crate::machine) fn standings(
        &self,
        frame: FrameId,
    ) -> impl Iterator<Item = Standing<'_>> {
        let frame = &self.store.frames[frame.index()];
        self.store.candidates[frame.candidates.range()].iter().map(|candidate| Standing {
            shape: candidate.shape,
            words: if frame.kind == Kind::Object { self.words(candidate) } else { &[] },
            progress: candidate.progress,
            count: frame.count,
        })
    }

    /// Whether a key must come, of which nothing but the quote may have.
    pub(in crate::machine) fn is_before_key(&self) -> bool {
        self.state.lex == Lex::NextKey || self.state.lex == Lex::Key && self.state.depth == 0
    }

    /// The most that the present value can take, and the colon before it.
    #[inline]
    pub(in crate::machine) fn value_cost(&self, prices: &Prices) -> Cost {
        self.pending().map(|node| prices.anywhere(node)).max().unwrap_or(0) + prices.separator
    }

    /// As [`Self::prospect`] with no token.
    pub(in crate::machine) fn outset(&self, prices: &Prices, joins: bool) -> Prospect {
        let fresh = self.pending().map(|node| prices.fresh(node));
        let added = match self.state.lex {
            Lex::FirstKey | Lex::FirstItem => 0,
            lex @ (Lex::Colon | Lex::Value) => {
                fresh.max().unwrap_or(0) + prices.separator - Cost::from(lex == Lex::Value)
            }
            Lex::Key if self.key_is_new() => self.new_text_cost(prices, joins),
            _ => return self.prospect(prices, joins),
        };
        Prospect { added, ..Prospect::default() }
    }

    /// With `joins`, a string's closing quote shares a token with what follows it.
    pub(in crate::machine) fn prospect(&self, prices: &Prices, joins: bool) -> Prospect {
        let rest = |shape, state| self.rest(prices, shape, state);
        let rest_of = |thread: &Thread| match *thread {
            Thread::Text { shape, state, .. } => rest(shape, state) - Cost::from(joins),
            Thread::Number(shape) | Thread::Literals { shape, .. } => rest(shape, StateId::START),
            Thread::Names { .. } => 0,
        };
        let added = match self.state.lex {
            Lex::FirstKey | Lex::NextKey | Lex::Key => return self.key_prospect(prices),
            Lex::FirstItem => {
                let debts = self.standings(self.frame_id()).map(|at| prices.debt(self.program, at));
                debts.map(|debt| debt.aimed).max().unwrap_or(0)
            }
            Lex::Colon | Lex::Value => {
                let entered = self.pending().map(|node| prices.entered(node)).max().unwrap_or(0);
                self.outset(prices, joins).added.max(entered + prices.separator - 1)
            }
            Lex::String | Lex::Number(_) => self.threads().iter().map(rest_of).max().unwrap_or(0),
            Lex::Word(kind, _) => rest(ShapeId::whole(kind), StateId::START),
            Lex::AfterValue | Lex::Done => 0,
        };
        Prospect { added, passed: Some(0), may_be_unnamed: false }
    }

    /// What a token adds that stays in the open string or key, and leads it to no literal and to
    /// nothing that has come.
    pub(in crate::machine) fn new_text_cost(&self, prices: &Prices, joins: bool) -> Cost {
        let cost = |thread: &Thread| match *thread {
            Thread::Text { shape, state, owner } => {
                let member = owner.map_or(0, |(candidate, slot)| {
                    let shape = self.store.candidates[candidate as usize].shape;
                    prices.keys(shape)[slot as usize].after_text
                });
                self.rest(prices, shape, state) + member
                    - Cost::from(joins && self.state.lex == Lex::String)
            }
            _ => 0,
        };
        self.threads().iter().map(cost).max().unwrap_or(0)
    }

    /// See [`crate::machine::Reserve::text_rest`].
    pub(in crate::machine) fn lone_text_rest(&self, prices: &Prices) -> Option<Cost> {
        let &[Thread::Text { shape, state, .. }] = self.threads() else { return None };
        (self.state.lex == Lex::String && !self.state.is_recorded)
            .then(|| self.rest(prices, shape, state) - 1)
    }

    /// The rest of the open scalar as one of `shape`.
    fn rest(&self, prices: &Prices, shape: ShapeId, state: StateId) -> Cost {
        let State { chars, partial, .. } = self.state;
        let is_escape = !matches!(partial, Partial::None | Partial::Utf8 { .. });
        let rest =
            prices.rest(self.program, shape, state, chars - u32::from(partial != Partial::None));
        rest + if is_escape { HALF_PAIR } else { 0 }
    }

    fn key_prospect(&self, prices: &Prices) -> Prospect {
        let passed = (self.state.lex == Lex::FirstKey).then_some(0);
        let mut prospect = Prospect { passed, ..Prospect::default() };
        if self.state.lex != Lex::Key {
            for candidate in self.candidates() {
                let names = self.program.object(candidate.shape).names;
                self.add_names(&mut prospect, prices, candidate, names, 0);
                self.open_classes(candidate)
                    .for_each(|slot| prospect.add_class(prices, candidate, slot));
            }
            return prospect;
        }
        for &thread in self.threads() {
            match thread {
                Thread::Names { candidate, left, is_live: true } => {
                    let candidate = &self.store.candidates[candidate as usize];
                    self.add_names(&mut prospect, prices, candidate, left, self.state.depth);
                }
                Thread::Text { owner: Some((candidate, slot)), .. } => {
                    let candidate = &self.store.candidates[candidate as usize];
                    prospect.add_class(prices, candidate, slot as usize);
                }
                _ => {}
            }
        }
        prospect
    }

    /// Takes in the allowed ones of the names `left`, of which `depth` bytes have come.
    fn add_names(
        &self,
        prospect: &mut Prospect,
        prices: &Prices,
        candidate: &Candidate,
        left: Span,
        depth: u32,
    ) {
        let first = self.program.object(candidate.shape).names.start as usize;
        for slot in
            self.allowed_names(candidate, left.start as usize - first..left.end as usize - first)
        {
            let key = &prices.keys(candidate.shape)[slot];
            match prices.can_close(&self.program.literals().get(first + slot)[depth as usize..]) {
                true => prospect.add_passed(key.passed),
                false => prospect.added = prospect.added.max(key.begun),
            }
        }
    }
}

impl Prospect {
    fn add_passed(&mut self, cost: Cost) {
        (self.added, self.passed) = (self.added.max(cost), Some(1));
    }

    fn add_class(&mut self, prices: &Prices, candidate: &Candidate, slot: usize) {
        self.add_passed(prices.keys(candidate.shape)[slot].passed);
        self.may_be_unnamed = true;
    }
}
