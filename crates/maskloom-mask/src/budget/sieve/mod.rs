//! Takes out of a mask the tokens after which no known completion fits.

mod families;

use foldhash::HashMap;
use maskloom_schema::machine::{
    Automaton, Branch, Completion, Cursor, Ending, Horizon, Machine, Partial, Prose, Reserve, Spot,
};

use super::landings::Text;
use super::{FreeString, Planner, sole_cursor};
use crate::fill::routes::{Routes, Step};
use crate::fill::{self, along_marked};
use crate::index::Index;
use crate::index::content::Scan;
use crate::row::{self, TokenSet};

/// Working memory of one sequence.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    /// The tokens that are yet to be judged, as a row and as a list.
    unjudged: Vec<u32>,
    singles: Vec<u32>,
    /// For the masks of single branches.
    fill: Option<Box<fill::Scratch>>,
}

/// One mask being narrowed.
struct Sieve<'a> {
    planner: &'a mut Planner,
    index: &'a Index,
    reserve: &'a Reserve,
    automaton: &'a Automaton,
    machine: &'a mut Machine,
    left: usize,
    /// No completion that was counted takes more.
    peak: usize,
}

impl Planner {
    /// Takes out of a mask of text tokens those after which the known completion takes more than
    /// `left` tokens.
    pub fn narrow(
        &mut self,
        index: &Index,
        reserve: &Reserve,
        automaton: &Automaton,
        machine: &mut Machine,
        left: usize,
        row: &mut [u32],
    ) {
        let mut scratch = std::mem::take(&mut self.scratch);
        // A free string's peak serves its later steps, so there it is worth counting closely.
        let string = FreeString::at(automaton, machine);
        let peak = if string.is_some() { 0 } else { left };
        let mut sieve = Sieve { planner: self, index, reserve, automaton, machine, left, peak };
        sieve.sift(row, &mut scratch);
        let peak = sieve.peak;
        (self.peak, self.scratch) = (string.map(|string| (string, peak)), scratch);
    }
}

impl Sieve<'_> {
    fn sift(&mut self, row: &mut [u32], scratch: &mut Scratch) {
        if self.sift_in_text(row).is_some() {
            return;
        } else if self.machine.branch_count() == 1 {
            return self.sift_branch(row, scratch);
        }
        // A token fits if it does along some branch, and only a lone branch has quick ways.
        let (mut kept, mut part) = (vec![0; row.len()], vec![0; row.len()]);
        for branch in 0..self.machine.branch_count() {
            let here = self.machine.save();
            self.machine.keep_branches(self.automaton, |other| other == branch);
            let fill = scratch.fill.get_or_insert_default();
            self.index.fill(self.automaton, self.machine, fill, &mut part);
            if !self.surely_fits(Horizon::AnyToken) {
                self.sift_branch(&mut part, scratch);
            }
            row::add(&mut kept, &part);
            self.machine.restore(&here);
        }
        row::keep(row, &kept);
    }

    /// If a branch is in free text, judges the tokens after which that is over or not settled. The
    /// others fit, because the caller has ended each text where they would not.
    fn sift_in_text(&mut self, row: &mut [u32]) -> Option<()> {
        let Self { index, automaton, left, .. } = *self;
        let (branch, (_, sequel)) = (0..self.machine.branch_count()).find_map(|branch| {
            Some((branch, self.planner.text_cost(index, automaton, self.machine, branch)?))
        })?;
        let Branch::Text(triggers, prose, _) = self.machine.branch(automaton, branch) else {
            return None;
        };
        let is_tight = sequel + Prose::MOST_TO_SETTLE > left;
        let unsettling = is_tight.then(|| index.unsettling(triggers, prose));
        for entry in unsettling.into_iter().chain([index.stoppers(triggers, prose.triggers)]) {
            self.sift_singles(&entry.tokens, row);
        }
        Some(())
    }

    /// For a machine with one branch.
    fn sift_branch(&mut self, row: &mut [u32], Scratch { unjudged, singles, .. }: &mut Scratch) {
        singles.clear();
        row.clone_into(unjudged);
        self.sift_groups(row, unjudged);
        self.sift_families(row, unjudged);
        row::list(unjudged, usize::MAX, singles);
        self.sift_singles(singles, row);
    }

    /// Judges those of `tokens` that the row has. Where they are many, those that reach the same
    /// waypoint are judged once.
    fn sift_singles(&mut self, tokens: &[u32], row: &mut [u32]) {
        let Self { index, automaton, .. } = *self;
        let mut routes = Routes::new(automaton, self.machine, tokens.len());
        let mut verdicts = HashMap::default();
        for &token in tokens {
            if row::has(row, token) {
                let follow =
                    |routes: &mut Routes| routes.follow(automaton, self.machine, index.text(token));
                let passes = match routes.as_mut().map(follow) {
                    Some(Step::To(stop)) => {
                        *verdicts.entry(stop).or_insert_with(|| self.passes(token))
                    }
                    _ => self.passes(token),
                };
                row::put(row, token, passes);
            }
        }
    }

    /// Judges the tokens that come in groups, and takes them out of `unjudged`.
    fn sift_groups(&mut self, row: &mut [u32], unjudged: &mut [u32]) {
        let index = self.index;
        let is_in_text = self.holds(|cursor| cursor.spot() == Spot::Text(Partial::None));
        // After the value, any token counts.
        let is_last = sole_cursor(self.automaton, self.machine).is_some_and(|(_, sequel)| !sequel);
        if is_last && self.surely_fits(Horizon::NoComma) {
            return row::keep(unjudged, &index.survey.commas[usize::from(is_in_text)]);
        }
        let Some(text) = Text::at(index, self.automaton, self.machine) else { return };
        let mut exceptions = Vec::new();
        self.visit_exceptions(&mut |tokens| {
            for &token in tokens {
                exceptions.extend(row::has(row, token).then_some(token));
                row::put(row, token, false);
            }
        });
        if is_in_text && (self.surely_fits(Horizon::NewText) || self.text_fits_before_its_tail()) {
            row::remove(unjudged, index.content.at_most(u32::MAX));
        } else {
            let landings = text.landings(index);
            row::remove(unjudged, &landings.all);
            landings.groups.iter().for_each(|group| self.sift_group(group, row));
        }
        row::set_all(unjudged, &exceptions);
        row::set_all(row, &exceptions);
    }

    /// Calls `visit` with the tokens whose completion does not follow from their landing.
    fn visit_exceptions(&mut self, visit: &mut impl FnMut(&[u32])) {
        let Self { index, automaton, ref mut machine, .. } = *self;
        match machine.branch(automaton, 0) {
            Branch::Json(cursor, _) => {
                along_marked(&cursor, &index.forest, index.all, visit);
                if cursor.may_be_steered()
                    && let Some(open) = self.open_text()
                {
                    self.visit_owed(&open, visit);
                }
            }
            Branch::Regex(.., true) => {
                visit(&index.holding(machine.sequel_bytes(automaton, 0)).tokens)
            }
            _ => {}
        }
    }

    /// Calls `visit` with the tokens that lead the open string, given from its quote, towards one
    /// that the completion writes. That one would then need a detour.
    fn visit_owed(&mut self, open: &[u8], visit: &mut impl FnMut(&[u32])) {
        let Self { index, automaton, left, .. } = *self;
        self.planner.complete(index, automaton, self.machine, 0, left);
        let text = &self.planner.ending.text;
        let later = memchr::memmem::find_iter(text, open).map(|at| at + open.len());
        for start in std::iter::once(0).chain(later) {
            index.forest.along(index.all, &text[start..]).for_each(&mut *visit);
        }
    }

    fn sift_group(&mut self, group: &TokenSet, row: &mut [u32]) {
        match group {
            TokenSet::Row(words) => {
                if first_of_both(row, words).is_some_and(|token| !self.passes(token)) {
                    row::remove(row, words);
                }
            }
            TokenSet::List(tokens) => {
                let first = tokens.iter().find(|&&token| row::has(row, token));
                if first.is_some_and(|&token| !self.passes(token)) {
                    tokens.iter().for_each(|&token| row::put(row, token, false));
                }
            }
        }
    }

    /// Whether the bound shows that all tokens within `horizon` fit.
    fn surely_fits(&mut self, horizon: Horizon) -> bool {
        let (enough, ledger) = (self.enough() as u64, &mut self.planner.ledger);
        self.reserve.is_within(enough, horizon, self.automaton, self.machine, ledger)
    }

    /// The same for the tokens that stay in a string, by counting what follows it. That is closer
    /// than the bound, and far quicker than sorting the vocabulary.
    fn text_fits_before_its_tail(&mut self) -> bool {
        let Self { index, automaton, left, .. } = *self;
        let rest = self.reserve.text_rest(automaton, self.machine);
        let Some(room) = rest.and_then(|rest| self.enough().checked_sub(rest as usize)) else {
            return false;
        };
        let is_found =
            self.planner.complete(index, automaton, self.machine, 0, left) == Completion::Found;
        let Planner { ending: Ending { text, .. }, speller, .. } = self.planner;
        let close = Scan::of(text).and_then(|scan| scan.close).filter(|_| is_found);
        close.is_some_and(|close| speller.count(index, &text[close..], room) <= room)
    }

    /// Up to this count, a completion fits and leaves the peak as it is.
    fn enough(&self) -> usize {
        self.peak.min(self.left)
    }

    /// The string that is open and compared with others, from its quote.
    fn open_text(&mut self) -> Option<Vec<u8>> {
        let (cursor, _) = sole_cursor(self.automaton, self.machine)?;
        matches!(cursor.spot(), Spot::Text(_)).then(|| [b"\"", cursor.text()].concat())
    }

    fn holds(&mut self, test: impl Fn(&Cursor) -> bool) -> bool {
        sole_cursor(self.automaton, self.machine).is_some_and(|(cursor, _)| test(&cursor))
    }

    fn passes(&mut self, token: u32) -> bool {
        self.after(self.index.text(token), Self::fits)
    }

    /// Asks something after bytes that are allowed, and goes back.
    fn after<T: Default>(&mut self, bytes: &[u8], ask: impl FnOnce(&mut Self) -> T) -> T {
        let here = self.machine.save();
        let answer =
            if self.machine.push(self.automaton, bytes) { ask(self) } else { T::default() };
        self.machine.restore(&here);
        self.planner.rewind(self.machine);
        answer
    }

    fn fits(&mut self) -> bool {
        if self.surely_fits(Horizon::NoToken) {
            return true;
        }
        let enough = self.enough();
        let cost = self.planner.cost(self.index, self.automaton, self.machine, enough, self.left);
        self.peak = self.peak.max(cost);
        cost <= self.left
    }
}

/// The lowest token that both rows allow.
fn first_of_both(first: &[u32], second: &[u32]) -> Option<u32> {
    let mut words = (0..).zip(first.iter().zip(second).map(|(first, second)| first & second));
    words.find(|&(_, word)| word != 0).map(|(index, word)| index * 32 + word.trailing_zeros())
}
