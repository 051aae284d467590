//! Finds members that finish an object: the required and implied keys, a witness for each duty,
//! and enough others to reach the minimum, all under the maximum. A witness may also be a key that
//! stays away.

use smallvec::SmallVec;

use super::object::{ObjectRule, Progress, has, set};
use super::{Choice, Nodes, PLENTY};
use crate::algebra::ExprId;
use crate::work::Work;

/// Members to write: a slot, the node of its value, and how many such members.
pub(crate) type Members = SmallVec<(usize, ExprId, u32), 4>;

/// The second of each pair that starts with `slot`, among sorted pairs.
pub(super) fn paired_with(pairs: &[(u32, u32)], slot: usize) -> impl Iterator<Item = usize> {
    let from = pairs.partition_point(|&(first, _)| (first as usize) < slot);
    pairs[from..]
        .iter()
        .take_while(move |&&(first, _)| first as usize == slot)
        .map(|&(_, second)| second as usize)
}

/// The members, in no order, that finish an object that has `count` and has seen these keys.
pub(super) fn members(
    rule: &ObjectRule,
    nodes: &Nodes,
    seen: &[u64],
    progress: Progress,
    count: u32,
) -> Option<Members> {
    search(rule, nodes, seen, progress, count, &mut Work::unlimited())
}

/// The same within an allowance, since meeting many duties at once can take a long search.
/// Once that is spent, none are found.
pub(super) fn search(
    rule: &ObjectRule,
    nodes: &Nodes,
    seen: &[u64],
    progress: Progress,
    count: u32,
    work: &mut Work,
) -> Option<Members> {
    let seen = &seen[..rule.width()];
    let draft = Draft {
        taken: SmallVec::from(seen),
        chosen: SmallVec::new(),
        size: count,
        unlisted: progress.unlisted.into(),
        tally: progress.tally,
    };
    Search { rule, nodes, seen, work }.run(draft)
}

#[derive(Clone)]
struct Draft {
    /// The named keys that have come or will.
    taken: SmallVec<u64, 2>,
    /// The members to come whose value is decided, and with [`ExprId::NEVER`] those to stay away.
    chosen: SmallVec<(usize, ExprId), 4>,
    size: u32,
    unlisted: u64,
    tally: u64,
}

struct Search<'a> {
    rule: &'a ObjectRule,
    nodes: &'a Nodes,
    seen: &'a [u64],
    work: &'a mut Work,
}

impl Draft {
    fn shuns(&self, slot: usize) -> bool {
        self.chosen.contains(&(slot, ExprId::NEVER))
    }
}

impl Search<'_> {
    fn run(&mut self, mut draft: Draft) -> Option<Members> {
        let rule = self.rule;
        for slot in 0..rule.names.len() {
            if has(self.seen, slot) {
                paired_with(&rule.implications, slot)
                    .try_for_each(|implied| self.take(&mut draft, implied))?;
            } else if rule.slots[slot].need.is_owed() {
                self.take(&mut draft, slot)?;
            }
        }
        (draft.size <= rule.size.max).then(|| self.meet_duties(draft))?
    }

    /// Adds a key and all that it implies, unless one is unusable, shunned or too many.
    fn take(&self, draft: &mut Draft, slot: usize) -> Option<()> {
        let mut pending = SmallVec::<usize, 4>::from([slot]);
        while let Some(slot) = pending.pop() {
            if slot >= self.rule.names.len() {
                draft.unlisted += 1;
            } else if has(&draft.taken, slot) {
                continue;
            } else {
                set(&mut draft.taken, slot);
                pending.extend(paired_with(&self.rule.implications, slot));
            }
            draft.size += 1;
            if !self.rule.slots[slot].is_usable
                || draft.shuns(slot)
                || draft.size > self.rule.size.max
                || draft.unlisted > self.rule.spare
            {
                return None;
            }
        }
        Some(())
    }

    /// The members to come, or to stay away, that could serve the duty with this bit.
    fn witnesses(&self, draft: &Draft, duty: u32) -> impl Iterator<Item = (usize, Choice)> {
        let is_free = move |slot: usize| {
            slot >= self.rule.names.len()
                || !has(self.seen, slot) && draft.chosen.iter().all(|&(other, _)| other != slot)
        };
        let slots = self
            .rule
            .slots
            .iter()
            .enumerate()
            .filter(move |&(index, slot)| slot.is_usable && is_free(index));
        let choices = slots.flat_map(|(index, slot)| {
            self.nodes.usable(&slot.choices).map(move |&choice| (index, choice))
        });
        let absences = self
            .rule
            .absences
            .iter()
            .map(|&(slot, marks)| (slot as usize, Choice { node: ExprId::NEVER, marks }));
        let absences = absences.filter(|&(slot, _)| !has(&draft.taken, slot));
        absences.chain(choices).filter(move |(_, choice)| choice.marks >> duty & 1 != 0)
    }

    /// At least so many more keys are needed: one for each of some duties that share no witness.
    fn fewest_new(&self, draft: &Draft, mut owed: u64) -> u32 {
        let mut count = 0;
        while owed != 0 {
            let (duty, mut needs_key) = (owed.trailing_zeros(), true);
            owed &= owed - 1;
            for (slot, choice) in self.witnesses(draft, duty) {
                needs_key &= self.adds_key(draft, slot, choice);
                owed &= !self.rule.slots[slot].choices.iter().fold(0, |all, each| all | each.marks);
            }
            count += u32::from(needs_key);
        }
        count
    }

    fn adds_key(&self, draft: &Draft, slot: usize, choice: Choice) -> bool {
        choice.node != ExprId::NEVER && (slot >= self.rule.names.len() || !has(&draft.taken, slot))
    }

    fn meet_duties(&mut self, draft: Draft) -> Option<Members> {
        if draft.size >= self.rule.size.min && self.rule.is_dutiful(&draft.taken, draft.tally) {
            return self.finish(&draft);
        }
        let owed = self.rule.duties & !draft.tally;
        self.work.spend(20 + self.rule.slots.len() * owed.count_ones() as usize).ok()?;
        if !self.rule.size.is_open()
            && self.fewest_new(&draft, owed) > self.rule.size.max - draft.size
        {
            return None;
        }
        // The duty with the fewest witnesses is the one that can fail.
        let duties = (0..owed.bit_width()).filter(|duty| owed >> duty & 1 != 0);
        let Some(duty) = duties.min_by_key(|&duty| self.witnesses(&draft, duty).take(8).count())
        else {
            return self.reach_minimum(draft, 0);
        };
        let mut witnesses: SmallVec<_, 8> = self.witnesses(&draft, duty).collect();
        witnesses.sort_by_key(|&(slot, choice)| {
            (
                self.adds_key(&draft, slot, choice),
                (owed & !choice.marks).count_ones(),
                slot >= self.rule.names.len(),
                (choice.node != ExprId::NEVER).then(|| self.nodes[choice.node].cost),
            )
        });
        witnesses.into_iter().find_map(|(slot, choice)| {
            let mut draft = draft.clone();
            if choice.node != ExprId::NEVER {
                self.take(&mut draft, slot)?;
            }
            draft.chosen.push((slot, choice.node));
            draft.tally |= choice.marks;
            self.meet_duties(draft)
        })
    }

    /// Adds keys that imply others, from slot `from` on, only if those that imply none are too few.
    fn reach_minimum(&mut self, mut draft: Draft, from: usize) -> Option<Members> {
        let rule = self.rule;
        let short = u64::from(rule.size.min.saturating_sub(draft.size));
        if short == 0 {
            return self.finish(&draft);
        }
        self.work.spend(20 + 2 * rule.slots.len()).ok()?;
        let free = (0..rule.names.len()).filter(|&slot| {
            rule.slots[slot].is_usable && !has(&draft.taken, slot) && !draft.shuns(slot)
        });
        let (mut single, linked): (SmallVec<_, 32>, SmallVec<_, 32>) =
            free.partition(|&slot| paired_with(&rule.implications, slot).next().is_none());
        let supply = single.len() as u64 + rule.spare - draft.unlisted;
        if supply < short {
            let linked = &linked[linked.partition_point(|&slot| slot < from)..];
            return (supply + linked.len() as u64 + from as u64 >= short)
                .then_some(linked)?
                .iter()
                .find_map(|&slot| {
                    let mut draft = draft.clone();
                    self.take(&mut draft, slot)?;
                    self.reach_minimum(draft, slot + 1)
                });
        }
        let cost = |slot: usize| {
            self.nodes
                .cheapest(&rule.slots[slot].choices)
                .map(|choice| self.nodes[choice.node].cost + rule.slots[slot].key_cost)
        };
        // A named key may hold the object itself, and planning it at each level would never end.
        let plentiful =
            (rule.names.len()..).zip(&rule.classes).filter(|(_, class)| class.size >= PLENTY);
        if rule.spare >= PLENTY
            && let Some(unnamed) = plentiful.filter_map(|(slot, _)| cost(slot)).min()
        {
            single.retain(|slot| cost(*slot) <= Some(unnamed + rule.slots[*slot].key_cost));
        }
        single.sort_by_key(|&slot| cost(slot));
        single.iter().take(short as usize).for_each(|&slot| set(&mut draft.taken, slot));
        let mut members = self.finish(&draft)?;
        let mut short = short.saturating_sub(single.len() as u64);
        let mut classes: SmallVec<_, 2> = (rule.names.len()..)
            .zip(&rule.classes)
            .filter(|&(slot, _)| rule.slots[slot].is_usable)
            .collect();
        classes.sort_by_key(|&(slot, class)| (class.size < short + draft.unlisted, cost(slot)));
        for (slot, class) in classes {
            let times = short.min(class.size);
            members.push((
                slot,
                self.nodes.cheapest(&rule.slots[slot].choices)?.node,
                times as u32,
            ));
            short -= times;
        }
        Some(members)
    }

    fn finish(&self, draft: &Draft) -> Option<Members> {
        let coming = draft.chosen.iter().filter(|&&(_, node)| node != ExprId::NEVER);
        let mut members: Members = coming.map(|&(slot, node)| (slot, node, 1)).collect();
        for slot in (0..self.rule.names.len())
            .filter(|&slot| has(&draft.taken, slot) && !has(self.seen, slot))
        {
            if draft.chosen.iter().all(|&(other, _)| other != slot) {
                members.push((slot, self.nodes.cheapest(&self.rule.slots[slot].choices)?.node, 1));
            }
        }
        Some(members)
    }
}
