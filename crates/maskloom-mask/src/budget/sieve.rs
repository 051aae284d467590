//! Takes out of a mask the tokens after which no known completion fits.

use maskloom_schema::machine::{Automaton, Cursor, Horizon, Machine, Partial, Reserve, Spot};

use super::kin::Origin;
use super::landings::Text;
use super::{FreeString, Planner, sole_cursor};
use crate::fill::along_marked;
use crate::index::Index;
use crate::row::{self, TokenSet};

/// Working memory of one sequence.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    /// The tokens that are in no group, as a list and as a row.
    singles: Vec<u32>,
    row: Vec<u32>,
    /// By family.
    verdicts: Vec<Verdict>,
}

/// Whether the tokens of a family fit.
#[derive(Clone, Copy, Debug)]
enum Verdict {
    Unknown,
    /// The bound does not tell.
    Open,
    All(bool),
    /// Those that leave a string or number that may end as it is.
    Finished(bool),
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
        sieve.sift_groups(row, &mut scratch);
        sieve.sift_singles(row, &mut scratch);
        let peak = sieve.peak;
        (self.peak, self.scratch) = (string.map(|string| (string, peak)), scratch);
    }
}

impl Sieve<'_> {
    /// Judges the tokens that come in groups, and lists the others.
    fn sift_groups(&mut self, row: &mut [u32], Scratch { singles, row: rest, .. }: &mut Scratch) {
        let index = self.index;
        singles.clear();
        if let Some(stoppers) = index.text_stoppers(self.automaton, self.machine) {
            // The caller ends free text once its own completion no longer fits.
            return singles.extend(stoppers.tokens.iter().filter(|&&token| row::has(row, token)));
        }
        let mut list_all_but = |row: &[u32], grouped: &[u32], singles: &mut _| {
            rest.clear();
            rest.extend(row.iter().zip(grouped).map(|(word, grouped)| word & !grouped));
            row::list(rest, usize::MAX, singles);
        };
        if self.holds(|cursor| cursor.spot() == Spot::Text(Partial::None))
            && self.scalar_surely_fits()
        {
            return list_all_but(row, index.content.at_most(u32::MAX), singles);
        }
        let Some(text) = Text::at(index, self.automaton, self.machine) else {
            row::list(row, usize::MAX, singles);
            return;
        };
        if let Some((cursor, _)) = sole_cursor(self.automaton, self.machine) {
            along_marked(&cursor, &index.forest, index.all, &mut |tokens| {
                for &token in tokens {
                    singles.extend(row::has(row, token).then_some(token));
                    row::put(row, token, false);
                }
            });
        }
        let landings = text.landings(index);
        list_all_but(row, &landings.all, singles);
        landings.groups.iter().for_each(|group| self.sift_group(group, row));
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

    /// Judges the listed tokens, by their families where they have any.
    fn sift_singles(&mut self, row: &mut [u32], Scratch { singles, verdicts, .. }: &mut Scratch) {
        let (kin, origin) = (&self.index.survey.kin, self.origin());
        verdicts.clear();
        verdicts.resize(kin.len(), Verdict::Unknown);
        for &token in &*singles {
            let family = origin.and_then(|(origin, most_closes)| {
                kin.of(token, origin).filter(|(_, family)| family.closes <= most_closes)
            });
            let passes = match family {
                Some((index, _)) if let Verdict::All(passes) = verdicts[index] => passes,
                Some((index, family)) => {
                    self.after(token, |this| this.judge(family.has_loose_end, &mut verdicts[index]))
                }
                None => self.passes(token),
            };
            row::put(row, token, passes);
        }
    }

    /// Where families start from, and the most containers that one may close, if they hold here.
    fn origin(&mut self) -> Option<(Origin, u32)> {
        let is_free = FreeString::at(self.automaton, self.machine).is_some();
        let (cursor, has_sequel) = sole_cursor(self.automaton, self.machine)?;
        // After the value, white space counts like any other text.
        let most_closes = if has_sequel { cursor.nesting().checked_sub(1)? } else { u32::MAX };
        match cursor.spot() {
            Spot::Text(_) => is_free.then_some((Origin::FreeString, most_closes)),
            _ => Some((Origin::Outside, most_closes)),
        }
    }

    /// Judges the token of a family that the machine has just read, and notes what that tells.
    fn judge(&mut self, has_loose_end: bool, verdict: &mut Verdict) -> bool {
        if has_loose_end && matches!(verdict, Verdict::Unknown) {
            *verdict = if self.scalar_surely_fits() { Verdict::All(true) } else { Verdict::Open };
        }
        if let Verdict::All(fits) = *verdict {
            return fits;
        }
        if has_loose_end && !self.holds(|cursor| cursor.is_finished_but_for_closing()) {
            return self.fits();
        }
        if let Verdict::Finished(fits) = *verdict {
            return fits;
        }
        let fits = self.fits();
        let is_for_all = !has_loose_end || self.holds(|cursor| cursor.is_always_finished());
        *verdict = if is_for_all { Verdict::All(fits) } else { Verdict::Finished(fits) };
        fits
    }

    /// Whether the bound shows that the open key, string or number may go on in any way.
    fn scalar_surely_fits(&mut self) -> bool {
        let (enough, ledger) = (self.enough() as u64, &mut self.planner.ledger);
        self.reserve.is_within(enough, Horizon::OpenScalar, self.automaton, self.machine, ledger)
    }

    /// Up to this count, a completion fits and leaves the peak as it is.
    fn enough(&self) -> usize {
        self.peak.min(self.left)
    }

    fn holds(&mut self, test: impl Fn(&Cursor) -> bool) -> bool {
        sole_cursor(self.automaton, self.machine).is_some_and(|(cursor, _)| test(&cursor))
    }

    fn passes(&mut self, token: u32) -> bool {
        self.after(token, Self::fits)
    }

    /// Asks `judge` after a token that is allowed, and goes back.
    fn after(&mut self, token: u32, judge: impl FnOnce(&mut Self) -> bool) -> bool {
        let here = self.machine.save();
        let passes = self.machine.push(self.automaton, self.index.text(token)) && judge(self);
        self.machine.restore(&here);
        self.planner.rewind(self.machine);
        passes
    }

    fn fits(&mut self) -> bool {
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
