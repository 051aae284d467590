//! How many texts a language holds, how long they get, and which they are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::alphabet::{after, size};
use super::automaton::Automaton;
use super::determinise::Stepper;
use super::rows::{Interner, Rows};
use super::{Language, Lengths, StateId};
use crate::work::{Exhausted, Work};

impl Language {
    /// The length of the longest text, or `None` if there is no bound. Zero if there is no text.
    pub fn longest(&self) -> Option<u32> {
        let mut waiting = vec![0u32; self.state_count()];
        self.automaton.targets.iter().for_each(|to| waiting[to.index()] += 1);
        if waiting[0] > 0 {
            return None;
        }
        // Peels the automaton in topological layers; the states on a cycle never come free.
        let (mut layer, mut next) = (vec![StateId::START], Vec::new());
        let (mut layers, mut peeled) = (0, 0);
        while !layer.is_empty() {
            layers += 1;
            peeled += layer.len();
            for &to in layer.drain(..).flat_map(|state| self.automaton.successors(state)) {
                waiting[to.index()] -= 1;
                if waiting[to.index()] == 0 {
                    next.push(to);
                }
            }
            std::mem::swap(&mut layer, &mut next);
        }
        (peeled == self.state_count()).then_some(layers - 1)
    }

    /// How many texts have a length in `min_len..=max_len`, or `cap` if that is less.
    pub fn count(
        &self,
        min_len: u32,
        max_len: u32,
        cap: u64,
        work: &mut Work,
    ) -> Result<u64, Exhausted> {
        if min_len > max_len {
            return Ok(0);
        }
        let count_in = |automaton: &Automaton, work: &mut Work| {
            let mut tally = Tally::new(self, automaton, cap, work)?;
            tally.advance(min_len.into(), false, work)?;
            tally.advance(u64::from(max_len - min_len) + 1, true, work)
        };
        let at_least = count_in(&self.automaton, work)?;
        if at_least == cap || at_least == 0 || self.is_deterministic() {
            return Ok(at_least);
        }
        count_in(&self.automaton.determinised(work)?, work)
    }

    /// Up to `cap` distinct texts with a length in `min_len..=max_len`, shortest first.
    pub fn texts(
        &self,
        min_len: u32,
        max_len: u32,
        cap: usize,
        work: &mut Work,
    ) -> Result<Vec<String>, Exhausted> {
        let lengths = Lengths::new(self, min_len, work)?;
        let finish = |states: &[StateId], len: u32| {
            let rest = |&state: &StateId| lengths.shortest(state, min_len.saturating_sub(len));
            let total = states.iter().filter_map(rest).min()? + u64::from(len);
            (total <= max_len.into()).then_some(total)
        };
        let mut subsets = Interner::new();
        let mut stepper = Stepper::new(&self.automaton);
        let mut texts = Vec::new();
        // The prefixes taken so far, each as the one before it and its last character.
        let mut taken: Vec<(usize, char)> = Vec::new();
        let mut queue = BinaryHeap::new();
        if let Some(total) = finish(&[StateId::START], 0) {
            let subset = subsets.intern(&[StateId::START]);
            queue.push(Prefix {
                total: Reverse(total),
                len: 0,
                last: Reverse('\0'),
                parent: 0,
                subset,
            });
        }
        while texts.len() < cap
            && let Some(prefix) = queue.pop()
        {
            let Prefix { total: Reverse(total), len, last: Reverse(last), parent, subset } = prefix;
            let id = taken.len();
            taken.push((parent, last));
            if len > 0
                && let Some(sibling) = self.next_in_class(last)
            {
                queue.push(Prefix { last: Reverse(sibling), ..prefix });
            }
            if total == u64::from(len) {
                work.spend(len as usize)?;
                let path = std::iter::successors(Some(id), |&at| Some(taken[at].0));
                let reversed: Vec<_> = path.take(len as usize).map(|at| taken[at].1).collect();
                texts.push(reversed.into_iter().rev().collect());
            }
            work.spend(16)?;
            stepper.step(&subsets.rows[subset], work)?;
            for (class, targets) in stepper.results() {
                if let Some(total) = finish(targets, len + 1) {
                    work.spend(16)?;
                    let (total, last) = (Reverse(total), Reverse(self.class_ranges(class)[0].0));
                    let subset = subsets.intern(targets);
                    queue.push(Prefix { total, len: len + 1, last, parent: id, subset });
                }
            }
        }
        Ok(texts)
    }

    fn next_in_class(&self, c: char) -> Option<char> {
        let ranges = self.class_ranges(self.class_of(c));
        let &(first, _) = ranges.get(ranges.partition_point(|&(_, last)| last <= c))?;
        Some(first.max(after(c)?))
    }
}

/// A prefix still to be taken. The greatest is the longest of those that can finish soonest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Prefix {
    /// The length of its shortest completion, itself included.
    total: Reverse<u64>,
    len: u32,
    last: Reverse<char>,
    parent: usize,
    subset: usize,
}

/// Counts texts one length at a time.
///
/// Paths of a nondeterministic automaton may spell the same text, so there it keeps the heaviest
/// path where it would add them, and the result is a lower bound.
struct Tally<'a> {
    automaton: &'a Automaton,
    /// For each state, its distinct targets and how many characters lead to each.
    steps: Rows<(StateId, u64)>,
    /// The states that texts of the present length reach, and how many do, up to `cap`.
    frontier: Vec<(StateId, u64)>,
    cap: u64,
}

impl<'a> Tally<'a> {
    fn new(
        language: &Language,
        automaton: &'a Automaton,
        cap: u64,
        work: &mut Work,
    ) -> Result<Self, Exhausted> {
        work.spend(automaton.len() + 2 * automaton.targets.len())?;
        let sizes: Vec<_> = language.alphabet.ranges().iter().map(size).collect();
        let mut steps = Rows::with_capacity(automaton.len(), automaton.len());
        let mut row = Vec::new();
        for state in automaton.states() {
            row.extend(automaton.edges(state).map(|(class, to)| (to, sizes[class.index()] as u64)));
            merge(&mut row, |a, b| a + b);
            steps.push(row.drain(..));
        }
        Ok(Self { automaton, steps, frontier: vec![(StateId::START, 1)], cap })
    }

    /// Passes `lengths` lengths. If `counting`, returns how many texts have them.
    fn advance(&mut self, lengths: u64, counting: bool, work: &mut Work) -> Result<u64, Exhausted> {
        let (cap, adds) = (self.cap, self.automaton.deterministic);
        let join = |a: u64, b: u64| if adds { a.saturating_add(b).min(cap) } else { a.max(b) };
        let (mut done, mut total) = (0u64, 0u64);
        // Brent's cycle search: a frontier that returns lets all its further rounds be skipped.
        let mut mark = (self.frontier.clone(), done, total);
        let mut next = Vec::new();
        while done < lengths && total < cap && !self.frontier.is_empty() {
            if counting {
                let ends = self.frontier.iter().filter(|end| self.automaton.is_accepting(end.0));
                total = total.saturating_add(ends.map(|end| end.1).fold(0, join));
            }
            for (state, texts) in self.frontier.drain(..) {
                let steps = &self.steps[state.index()];
                work.spend(1 + 2 * steps.len())?;
                next.extend(steps.iter().map(|&(to, n)| (to, texts.saturating_mul(n).min(cap))));
            }
            merge(&mut next, join);
            std::mem::swap(&mut self.frontier, &mut next);
            done += 1;
            if self.frontier == mark.0 {
                let rounds = (lengths - done) / (done - mark.1);
                done += rounds * (done - mark.1);
                total = total.saturating_add(rounds.saturating_mul(total - mark.2));
            }
            if done.is_power_of_two() {
                mark = (self.frontier.clone(), done, total);
            }
        }
        Ok(total.min(cap))
    }
}

/// Sorts by state and joins the numbers of each.
fn merge(entries: &mut Vec<(StateId, u64)>, join: impl Fn(u64, u64) -> u64) {
    entries.sort_unstable_by_key(|entry| entry.0);
    entries.dedup_by(|later, kept| {
        let same = later.0 == kept.0;
        if same {
            kept.1 = join(kept.1, later.1);
        }
        same
    });
}
