//! Arrays: which item may come next, and how one that has begun can be finished.

use smallvec::SmallVec;

use super::{Choice, Choices, Cost, NO_VALUE, Nodes, add};
use crate::algebra::{Bounds, ExprId};
use crate::work::Work;

/// Items to write: a node, and how many times.
pub(crate) type Runs = SmallVec<(ExprId, u32), 2>;

#[derive(Debug)]
pub(crate) struct ArrayRule {
    /// The choices at each leading position, and last those at all later ones.
    pub(crate) positions: SmallVec<Choices, 1>,
    pub(crate) length: Bounds,
    /// Bit `i` of a choice's marks says that counter `i` counts it.
    pub(super) counters: Vec<Counter>,
    pub(crate) is_unique: bool,
    /// The items of the value that set the cost.
    pub(crate) cheapest: Runs,
}

/// A `contains` count, kept in a field of a 64-bit tally.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counter {
    pub(super) times: Bounds,
    pub(super) shift: u32,
}

impl Counter {
    /// The highest count that needs telling apart.
    pub(super) fn ceiling(times: Bounds) -> u32 {
        if times.is_open() { times.min } else { times.max }
    }

    pub(super) fn bits(times: Bounds) -> u32 {
        Self::ceiling(times).max(1).bit_width()
    }

    fn read(self, tally: u64) -> u32 {
        (tally >> self.shift & ((1 << Self::bits(self.times)) - 1)) as u32
    }

    fn owed(self, tally: u64) -> u32 {
        self.times.min.saturating_sub(self.read(tally))
    }
}

impl ArrayRule {
    #[inline]
    fn choices(&self, position: u32) -> &Choices {
        &self.positions[(position as usize).min(self.positions.len() - 1)]
    }

    fn marked(&self, marks: u64) -> impl Iterator<Item = Counter> + Clone {
        self.counters
            .iter()
            .enumerate()
            .filter(move |(index, _)| marks >> index & 1 != 0)
            .map(|(_, counter)| *counter)
    }

    /// The tally after `times` items with these marks, unless a count goes over.
    fn tally_after(&self, mut tally: u64, marks: u64, times: u32) -> Option<u64> {
        for counter in self.marked(marks) {
            let (before, after) = (counter.read(tally), counter.read(tally).saturating_add(times));
            if after > counter.times.max {
                return None;
            }
            tally +=
                u64::from(after.min(Counter::ceiling(counter.times)) - before) << counter.shift;
        }
        Some(tally)
    }

    #[inline]
    pub(crate) fn may_close(&self, count: u32, tally: u64) -> bool {
        count >= self.length.min && self.counters.iter().all(|counter| counter.owed(tally) == 0)
    }

    /// Calls `visit` with each node that may follow `count` items, and the tally after it.
    #[inline]
    pub(crate) fn next_items(
        &self,
        nodes: &Nodes,
        count: u32,
        tally: u64,
        mut visit: impl FnMut(ExprId, u64),
    ) {
        if count >= self.length.max {
            return;
        }
        for choice in nodes.usable(self.choices(count)) {
            if self.counters.is_empty() {
                visit(choice.node, tally);
            } else if let Some(after) = self.tally_after(tally, choice.marks, 1)
                && self.plan(nodes, count + 1, after).is_some()
            {
                visit(choice.node, after);
            }
        }
    }

    /// Whether items may be added without end.
    pub(crate) fn is_endless(&self, nodes: &Nodes) -> bool {
        let has_value = |choices: &Choices| nodes.usable(choices).next().is_some();
        self.length.is_open() && self.counters.is_empty() && self.positions.iter().all(has_value)
    }

    /// Few items that finish an array of `count` items, if any do.
    pub(crate) fn plan(&self, nodes: &Nodes, count: u32, tally: u64) -> Option<Runs> {
        self.search(nodes, count, tally, &mut Work::unlimited())
    }

    /// The same within an allowance. Once that is spent, none are found.
    fn search(&self, nodes: &Nodes, mut count: u32, tally: u64, work: &mut Work) -> Option<Runs> {
        // One way to reach each tally is enough.
        let mut ways: SmallVec<(u64, Runs), 2> = SmallVec::from([(tally, Runs::new())]);
        loop {
            if let Some(done) = ways.iter().position(|(tally, _)| self.may_close(count, *tally)) {
                return Some(ways.swap_remove(done).1);
            }
            if count >= self.length.max || ways.is_empty() {
                return None;
            }
            let mut choices: SmallVec<Choice, 4> =
                nodes.usable(self.choices(count)).copied().collect();
            choices.sort_by_key(|choice| nodes[choice.node].cost);
            if count as usize >= self.positions.len() - 1 {
                // Those that serve the most counts go first, and the cheap ones fill what is left.
                choices.reverse();
                choices.sort_by_key(|choice| std::cmp::Reverse(choice.marks.count_ones()));
                return ways.into_iter().find_map(|(tally, mut runs)| {
                    self.fill(&choices, tally, self.length.after(count), &mut runs, work)
                        .then_some(runs)
                });
            }
            for (tally, mut runs) in std::mem::take(&mut ways) {
                for (index, choice) in choices.iter().enumerate() {
                    work.spend(4 + self.counters.len() + ways.len() / 24).ok()?;
                    let after = self.tally_after(tally, choice.marks, 1);
                    if let Some(after) =
                        after.filter(|after| ways.iter().all(|(other, _)| other != after))
                    {
                        let mut runs = if index + 1 == choices.len() {
                            std::mem::take(&mut runs)
                        } else {
                            work.charge(runs.len() / 2);
                            runs.clone()
                        };
                        runs.push((choice.node, 1));
                        ways.push((after, runs));
                    }
                }
            }
            count += 1;
        }
    }

    /// Picks how often to use each of `choices`, so that every count and the `length` are met.
    fn fill(
        &self,
        choices: &[Choice],
        tally: u64,
        length: Bounds,
        runs: &mut Runs,
        work: &mut Work,
    ) -> bool {
        let Some((choice, later)) = choices.split_first() else {
            return length.min == 0 && self.counters.iter().all(|counter| counter.owed(tally) == 0);
        };
        let served_later = later.iter().fold(0, |marks, choice| marks | choice.marks);
        let owed = |marks| self.marked(marks).map(|counter| counter.owed(tally)).max().unwrap_or(0);
        if owed(!(choice.marks | served_later)) > 0 || owed(u64::MAX) > length.max {
            return false;
        }
        let is_unbounded =
            |choice: &Choice| self.marked(choice.marks).all(|counter| counter.times.is_open());
        let least =
            owed(choice.marks & !served_later).max(if later.is_empty() { length.min } else { 0 });
        let useful =
            owed(choice.marks).max(if later.iter().any(is_unbounded) { 0 } else { length.min });
        let room =
            self.marked(choice.marks).map(|counter| counter.times.after(counter.read(tally)).max);
        let most = room.fold(useful.min(length.max), u32::min);
        for times in (least..=most).rev() {
            if work.spend(4 + self.counters.len() + later.len() / 32).is_err() {
                break;
            }
            let Some(after) = self.tally_after(tally, choice.marks, times) else { continue };
            runs.push((choice.node, times));
            if self.fill(later, after, length.after(times), runs, work) {
                return true;
            }
            runs.pop();
        }
        false
    }

    /// The cost of the cheapest value found with the nodes' present costs, if less than `known`.
    pub(super) fn settle(&mut self, nodes: &Nodes, known: Cost, work: &mut Work) -> Cost {
        let Some(runs) = self.search(nodes, 0, 0, work) else { return NO_VALUE };
        let each =
            runs.iter().map(|&(node, times)| add(nodes[node].cost, 1).saturating_mul(times.into()));
        let cost = each.fold(2, add);
        if cost < known {
            self.cheapest = runs;
        }
        cost
    }
}
