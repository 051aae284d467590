//! Objects: which key may come next.
//!
//! What an object has seen is kept in a few words: a bit for each named key that has come, a bit
//! for each that may come now, and for each `properties` list how far it has been released.

use smallvec::SmallVec;

use super::{Choices, Cost, NO_VALUE, Nodes, PLENTY, add, plan};
use crate::algebra::{Bounds, Listing, Need, ShapeId};
use crate::id::Span;
use crate::work::Work;

#[derive(Debug)]
pub(crate) struct ObjectRule {
    /// The named keys' spellings.
    pub(crate) names: Span,
    /// A slot for each named key, in the order of `names`, then one for each class.
    pub(crate) slots: Vec<Slot>,
    /// The rule for the keys of each class.
    pub(crate) classes: SmallVec<KeyClass, 1>,
    /// Whether there are several classes, and together they hold every key.
    pub(crate) takes_any_key: bool,
    pub(crate) size: Bounds,
    /// If the first slot is present, so is the second. Sorted.
    pub(super) implications: Vec<(u32, u32)>,
    /// The marks that the members must bring together.
    pub(super) duties: u64,
    /// The named slots that bring marks by staying away, with those marks. Sorted.
    pub(super) absences: Vec<(u32, u64)>,
    /// The most keys that the classes may supply, whatever they hold.
    pub(super) most_unlisted: u64,
    /// How many keys the usable classes can supply.
    pub(super) spare: u64,
    /// The lists, one after another.
    pub(super) entries: Vec<Entry>,
    pub(super) lists: SmallVec<Span, 2>,
    /// The words and the progress of an object with no member yet.
    pub(crate) start: (SmallVec<u64, 4>, Progress),
    /// The members of the value that set the cost, unless those are just the required ones.
    pub(super) cheapest: Option<plan::Members>,
}

#[derive(Debug)]
pub(crate) struct Slot {
    pub(crate) choices: Choices,
    pub(crate) need: Need,
    /// None for a key that may come at any time.
    pub(crate) listed: Option<Listing>,
    /// About the bytes of the key, its quotes, the colon and a comma.
    pub(super) key_cost: Cost,
    pub(super) is_usable: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyClass {
    pub(crate) keys: ShapeId,
    /// The number of its keys that are not named, up to [`PLENTY`].
    pub(super) size: u64,
}

/// A key in a list. It is released here if this is its own list, and holds back the rest if
/// required.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) slot: u32,
    pub(super) is_own: bool,
}

/// The counts that go with an object's words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Progress {
    /// The duties met so far.
    pub(crate) tally: u64,
    /// Required keys that are yet to come.
    pub(super) missing: u32,
    /// Those of them that hold unlisted keys back.
    pub(super) gates: u32,
    pub(super) unlisted: u32,
}

impl Progress {
    #[inline]
    pub(crate) fn with_tally(self, tally: u64) -> Self {
        Self { tally, ..self }
    }
}

#[inline]
pub(super) fn has(words: &[u64], index: usize) -> bool {
    words[index / 64] >> (index % 64) & 1 != 0
}

#[inline]
pub(super) fn set(words: &mut [u64], index: usize) {
    words[index / 64] |= 1 << (index % 64);
}

impl ObjectRule {
    /// The number of words with a bit for each named key.
    #[inline]
    pub(super) fn width(&self) -> usize {
        self.names.len().div_ceil(64)
    }

    /// Whether the required keys are all that is ever owed.
    pub(super) fn is_simple(&self) -> bool {
        self.duties == 0 && self.implications.is_empty() && self.size.min == 0
    }

    /// The first named slot from `from` on, and before `to`, that may come as member `count`.
    #[inline]
    pub(crate) fn next_named(
        &self,
        nodes: &Nodes,
        words: &[u64],
        progress: Progress,
        count: u32,
        mut from: usize,
        to: usize,
    ) -> Option<usize> {
        let open = &words[self.width()..];
        while from < to {
            let rest = open[from / 64] >> (from % 64);
            if rest == 0 {
                from = (from / 64 + 1) * 64;
                continue;
            }
            from += rest.trailing_zeros() as usize;
            if from < to && (self.takes_all() || self.has_room(nodes, words, progress, count, from))
            {
                return Some(from);
            }
            from += 1;
        }
        None
    }

    /// The slots of the classes whose keys may come as member `count`.
    #[inline]
    pub(crate) fn open_classes(
        &self,
        nodes: &Nodes,
        words: &[u64],
        progress: Progress,
        count: u32,
    ) -> impl Iterator<Item = usize> {
        let are_open = progress.gates == 0 && u64::from(progress.unlisted) < self.spare;
        let slots = self.names.len()..if are_open { self.slots.len() } else { 0 };
        slots.filter(move |&slot| {
            self.slots[slot].is_usable
                && (self.size.is_open() || self.has_room(nodes, words, progress, count, slot))
        })
    }

    /// Whether no key, by coming, can keep the object from being finished.
    #[inline]
    pub(super) fn takes_all(&self) -> bool {
        self.size.is_open() && self.absences.is_empty()
    }

    /// The same of one key, for an object that has met the duties of `tally`.
    fn takes(&self, slot: usize, tally: u64) -> bool {
        let is_spared = |&(other, marks): &(u32, u64)| {
            marks & !tally == 0 || other as usize != slot && self.implications.is_empty()
        };
        self.size.is_open() && self.absences.iter().all(is_spared)
    }

    /// Whether an object with this tally, and no other named keys than `present`, meets its duties.
    #[inline]
    pub(super) fn is_dutiful(&self, present: &[u64], tally: u64) -> bool {
        let absent = self.absences.iter().filter(|&&(slot, _)| !has(present, slot as usize));
        absent.fold(tally, |tally, (_, marks)| tally | marks) == self.duties
    }

    /// Whether the object can still be finished once `slot` has come.
    #[inline(never)]
    fn has_room(
        &self,
        nodes: &Nodes,
        words: &[u64],
        progress: Progress,
        count: u32,
        slot: usize,
    ) -> bool {
        if self.duties == 0 && self.implications.is_empty() {
            return self.slots[slot].need.is_owed() || count + progress.missing < self.size.max;
        }
        if self.takes(slot, progress.tally) {
            return true;
        }
        let mut words = SmallVec::<u64, 4>::from(words);
        let progress = self.take(&mut words, progress, slot);
        nodes.usable(&self.slots[slot].choices).any(|choice| {
            let progress = Progress { tally: progress.tally | choice.marks, ..progress };
            self.has_way_out(nodes, &words, progress, count + 1)
        })
    }

    fn has_way_out(&self, nodes: &Nodes, words: &[u64], progress: Progress, count: u32) -> bool {
        let owes_only_required = self.implications.is_empty() && self.size.min <= count;
        let is_plain = progress.tally == self.duties
            || owes_only_required && self.is_dutiful(words, progress.tally);
        self.size.is_open() && is_plain
            || plan::members(self, nodes, words, progress, count).is_some()
    }

    /// Notes that the key of `slot` has come.
    #[inline]
    pub(crate) fn take(&self, words: &mut [u64], mut progress: Progress, slot: usize) -> Progress {
        if slot >= self.names.len() {
            progress.unlisted += 1;
            return progress;
        }
        set(words, slot);
        words[self.width() + slot / 64] &= !(1 << (slot % 64));
        let need = self.slots[slot].need;
        progress.missing -= u32::from(need.is_owed());
        if need == Need::Required {
            progress.gates -= 1;
            self.release(words);
        }
        progress
    }

    /// Opens the keys of each list up to its first required key that has not come.
    fn release(&self, words: &mut [u64]) {
        let (seen, rest) = words.split_at_mut(self.width());
        let (open, released) = rest.split_at_mut(self.width());
        for (list, released) in self.lists.iter().zip(released) {
            for entry in &self.entries[list.range()][*released as usize..] {
                let (index, slot) = (entry.slot as usize, &self.slots[entry.slot as usize]);
                if !has(seen, index) {
                    if entry.is_own && slot.is_usable {
                        set(open, index);
                    }
                    if slot.need == Need::Required {
                        break;
                    }
                }
                *released += 1;
            }
        }
    }

    /// Whether an object whose last key has just taken a choice can still be finished.
    #[inline]
    pub(crate) fn can_finish(
        &self,
        nodes: &Nodes,
        words: &[u64],
        progress: Progress,
        count: u32,
    ) -> bool {
        self.duties == 0 || self.has_way_out(nodes, words, progress, count)
    }

    #[inline]
    pub(crate) fn may_close(&self, words: &[u64], progress: Progress, count: u32) -> bool {
        let is_kept = |&(first, second): &(u32, u32)| {
            !has(words, first as usize) || has(words, second as usize)
        };
        progress.missing == 0
            && count >= self.size.min
            && self.is_dutiful(words, progress.tally)
            && self.implications.iter().all(is_kept)
    }

    /// The members that finish an object, in an order that is allowed.
    pub(crate) fn plan(
        &self,
        nodes: &Nodes,
        words: &[u64],
        progress: Progress,
        count: u32,
    ) -> Option<plan::Members> {
        plan::members(self, nodes, words, progress, count).map(|members| self.in_order(members))
    }

    /// The members of the value that set the cost.
    pub(crate) fn cheapest_members(&self, nodes: &Nodes) -> plan::Members {
        let afresh =
            || self.plan(nodes, &self.start.0, self.start.1, 0).expect("the object has a value");
        self.cheapest.clone().unwrap_or_else(afresh)
    }

    /// About the bytes by which a member of `slot` makes the object longer than it has to be.
    pub(crate) fn added_cost(&self, nodes: &Nodes, slot: usize) -> Cost {
        let slot = &self.slots[slot];
        let value =
            nodes.cheapest(&slot.choices).map_or(NO_VALUE, |choice| nodes[choice.node].cost);
        if slot.need.is_owed() { 0 } else { add(slot.key_cost, value) }
    }

    fn in_order(&self, mut members: plan::Members) -> plan::Members {
        members.sort_by_key(|&(slot, ..)| (slot >= self.names.len(), self.slots[slot].listed));
        members
    }

    /// Whether the members that may still come can differ in more ways than a document could use
    /// up.
    pub(crate) fn is_plentiful(&self, nodes: &Nodes, words: &[u64]) -> bool {
        let is_wide = |(index, slot): (usize, &Slot)| {
            slot.is_usable
                && !has(words, index)
                && self.takes(index, 0)
                && slot.choices.iter().all(|choice| nodes[choice.node].is_plentiful)
        };
        self.size.is_open()
            && (self.spare >= PLENTY
                || self.slots[..self.names.len()].iter().enumerate().any(is_wide))
    }

    /// The cost of the cheapest value found with the nodes' present costs, if less than `known`.
    pub(super) fn settle(&mut self, nodes: &Nodes, known: Cost, work: &mut Work) -> Cost {
        let mut cost = 2;
        for slot in &mut self.slots {
            let cheapest = nodes.cheapest(&slot.choices);
            slot.is_usable = cheapest.is_some();
            match cheapest {
                _ if !slot.need.is_owed() || cost == NO_VALUE => {}
                Some(choice) => cost = add(cost, add(slot.key_cost, nodes[choice.node].cost)),
                None => cost = NO_VALUE,
            }
        }
        self.propagate_unusable();
        let usable = self
            .classes
            .iter()
            .zip(&self.slots[self.names.len()..])
            .filter(|(_, slot)| slot.is_usable);
        self.spare = usable.map(|(class, _)| class.size).sum::<u64>().min(self.most_unlisted);
        if self.is_simple() || cost == NO_VALUE {
            return cost;
        }
        let seen = SmallVec::<u64, 4>::from_elem(0, self.width());
        let Some(members) = plan::search(self, nodes, &seen, Progress::default(), 0, work) else {
            return NO_VALUE;
        };
        let each = |&(slot, node, times): &(usize, _, u32)| {
            add(self.slots[slot].key_cost, nodes[node].cost).saturating_mul(times.into())
        };
        let cost = members.iter().map(each).fold(2, add);
        if cost < known {
            self.cheapest = Some(self.in_order(members));
        }
        cost
    }

    /// A key that implies an unusable one is unusable.
    fn propagate_unusable(&mut self) {
        let mut backwards: Vec<_> =
            self.implications.iter().map(|&(first, second)| (second, first)).collect();
        backwards.sort_unstable();
        let mut pending: Vec<_> = backwards
            .iter()
            .map(|&(second, _)| second)
            .filter(|&slot| !self.slots[slot as usize].is_usable)
            .collect();
        pending.dedup();
        while let Some(slot) = pending.pop() {
            for first in plan::paired_with(&backwards, slot as usize) {
                if std::mem::take(&mut self.slots[first].is_usable) {
                    pending.push(first as u32);
                }
            }
        }
    }

    /// Works out `start`, once the usable slots are known.
    pub(super) fn prepare(&mut self) {
        let mut words = SmallVec::<u64, 4>::from_elem(0, 2 * self.width() + self.lists.len());
        let mut progress = Progress::default();
        for (index, slot) in self.slots[..self.names.len()].iter().enumerate() {
            progress.missing += u32::from(slot.need.is_owed());
            progress.gates += u32::from(slot.need == Need::Required);
            if slot.listed.is_none() && slot.is_usable {
                set(&mut words[self.width()..], index);
            }
        }
        self.release(&mut words);
        self.start = (words, progress);
    }
}
