//! Sums up the debts of a sequence's open containers.

use smallvec::SmallVec;

use super::cursor::{Cursor, Prospect};
use super::store::FrameId;
use super::{Horizon, Machine};
use crate::program::{Cost, Debt, Highest, Memory, Prices, add, crowding};

/// The bounds in the open containers of one sequence, by depth, so that each is worked out once.
#[derive(Debug, Default)]
pub struct Ledger(Vec<(FrameId, Level)>);

/// A container together with all those around it.
#[derive(Clone, Copy, Debug, Default)]
struct Level {
    owed: Cost,
    /// Whether a closing bracket or quote that comes before all that shares its first token.
    joins: bool,
    /// What is added to each bound if something that is open or owed may repeat.
    detour: Bound,
    may_repeat: bool,
    /// For a token that ends in a key or item which it begins here, wherever it starts.
    aimed: Bound,
    /// For one that begins a member or item after a comma, here or further out. See [`Debt`].
    begun: [Bound; 2],
    /// For the key that the completion chooses here, after a comma.
    chosen: Bound,
}

/// So many tokens, and a way around what has come.
#[derive(Clone, Copy, Debug, Default)]
struct Bound(Cost, Memory);

impl Bound {
    #[inline]
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1))
    }

    #[inline]
    fn tokens(self, prices: &Prices, cursor: &Cursor) -> Cost {
        self.0.saturating_add(match self.1 {
            Memory::Nothing => 0,
            Memory::Scalars => cursor.store.longest_text as Cost,
            Memory::Containers => add(cursor.store.used.len() as Cost, prices.highest.member),
        })
    }
}

impl Level {
    /// The level of a container inside this one.
    fn with(&self, debt: Debt, joins: bool) -> Self {
        let owed = add(self.owed, debt.owed) - Cost::from(self.joins);
        let own = debt.begun.map(|begun| Bound(add(add(owed, debt.detour), begun), debt.memory));
        let outer = debt.can_close.map(|can| if can { self.begun[0] } else { Bound::default() });
        Self {
            owed,
            joins: joins && !(self.joins && debt.owed == 1),
            detour: Bound(add(self.detour.0, debt.detour), self.detour.1.max(debt.memory)),
            may_repeat: self.may_repeat || debt.may_repeat,
            aimed: Bound(add(owed, debt.aimed), debt.memory),
            begun: [0, 1].map(|passed| own[passed].max(outer[passed])),
            chosen: own[0],
        }
    }

    /// The level of a container that may turn out as either.
    fn max(self, other: Self) -> Self {
        let aimed = self.aimed.max(other.aimed);
        // The way around one candidate's keys may lead to any name of the other.
        let stray = if aimed.1 == Memory::Nothing { Bound::default() } else { aimed };
        Self {
            owed: self.owed.max(other.owed),
            joins: self.joins && other.joins,
            detour: self.detour.max(other.detour),
            may_repeat: self.may_repeat || other.may_repeat,
            aimed,
            begun: [0, 1].map(|passed| self.begun[passed].max(other.begun[passed]).max(stray)),
            chosen: self.chosen.max(other.chosen).max(stray),
        }
    }
}

impl Ledger {
    /// Drops what `machine` has lost by going back. It must be called before the machine goes on.
    #[inline]
    pub fn rewind(&mut self, machine: &Machine) {
        while self.0.pop_if(|(frame, _)| frame.index() >= machine.store.frames.len()).is_some() {}
    }

    /// As [`super::Reserve::is_within`] in one JSON value.
    #[inline]
    pub(super) fn is_within(
        &mut self,
        left: u64,
        horizon: Horizon,
        prices: &Prices,
        cursor: &Cursor,
    ) -> bool {
        let Some(left) = left.checked_sub(crowding(cursor.store.used.forks())) else {
            return false;
        };
        // Far from the budget, the dearest container may stand for all that are open.
        let Highest { owed, added, memory, .. } = prices.highest;
        let rough = Bound(add(owed.saturating_mul(cursor.nesting().into()), added), memory);
        rough.tokens(prices, cursor) <= left
            || self.is_closely_within(left, horizon, prices, cursor)
    }

    #[inline(never)]
    fn is_closely_within(
        &mut self,
        left: u64,
        horizon: Horizon,
        prices: &Prices,
        cursor: &Cursor,
    ) -> bool {
        let level = self.level(prices, cursor);
        // A new text makes the items around it new.
        let is_steered = level.may_repeat || cursor.has_rivals() && horizon != Horizon::NewText;
        let detour = if is_steered { level.detour.tokens(prices, cursor) } else { 0 };
        let fits = |bound: Bound| {
            let tokens = if is_steered { bound.0 } else { bound.tokens(prices, cursor) };
            tokens.saturating_add(detour) <= left
        };
        let adding = |added| Bound(add(level.owed, added), Memory::Nothing);
        let Prospect { added, passed, may_be_unnamed } = match horizon {
            Horizon::NoToken if cursor.is_before_key() => return fits(level.chosen),
            Horizon::NoToken => cursor.outset(prices, level.joins),
            Horizon::NewText => return fits(adding(cursor.new_text_cost(prices, level.joins))),
            // This holds for the whole of a value, and mostly settles it.
            _ if fits(level.begun[1].max(level.aimed).max(adding(cursor.value_cost(prices)))) => {
                return true;
            }
            _ => cursor.prospect(prices, level.joins),
        };
        let memory = if may_be_unnamed { level.aimed.1 } else { Memory::Nothing };
        let passed = passed.filter(|_| horizon == Horizon::AnyToken);
        fits(Bound(add(level.owed, added), memory))
            && passed.is_none_or(|passed| fits(level.begun[passed]))
    }

    /// That of the innermost container.
    #[inline]
    fn level(&mut self, prices: &Prices, cursor: &Cursor) -> Level {
        let Some(depth) = (cursor.nesting() as usize).checked_sub(1) else {
            return Level::default();
        };
        if self.0.get(depth).is_none_or(|&(frame, _)| frame != cursor.frame_id()) {
            self.catch_up(prices, cursor);
        }
        self.0[depth].1
    }

    /// Enters the open containers that have changed.
    #[inline(never)]
    fn catch_up(&mut self, prices: &Prices, cursor: &Cursor) {
        let (mut id, mut changed) = (cursor.frame_id(), SmallVec::<FrameId, 8>::new());
        for frame in cursor.frames() {
            if self.0.get(frame.depth as usize - 1).is_some_and(|&(known, _)| known == id) {
                break;
            }
            changed.push(std::mem::replace(&mut id, frame.parent));
        }
        self.0.truncate(cursor.nesting() as usize - changed.len());
        for frame in changed.into_iter().rev() {
            let outer = self.0.last().map_or_default(|&(_, level)| level);
            let debts = cursor.standings(frame).map(|at| prices.debt(cursor.program, at));
            let level = debts.map(|debt| outer.with(debt, prices.joins)).reduce(Level::max);
            self.0.push((frame, level.expect("a live frame has a candidate")));
        }
    }
}
