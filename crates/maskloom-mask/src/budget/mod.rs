//! The token budget: a token is allowed only if a known completion fits after it.
//!
//! The known completion of a position is the cheapest that the machine writes for one of its
//! branches, in the fewest tokens that can spell it. [`Planner::fits`] alone defines what fits. A
//! bound says when every token does, and masks judge many tokens by one only where they reach the
//! same completion.

mod kin;
mod landings;
mod sieve;
mod speller;
mod survey;

use std::sync::Arc;

use foldhash::HashMap;
use maskloom_schema::machine::{
    Automaton, Branch, Completion, Cursor, Ending, Horizon, Ledger, Machine, Phrases, Reserve,
    Scale, Weight,
};
use maskloom_schema::{Bounds, TextRule};

use crate::cache::Key;
use crate::index::Index;
use crate::index::markers::Markers;
pub(crate) use landings::{Landings, Start};
use speller::Speller;
pub(crate) use survey::Survey;

/// The longest completion that is worked out, in bytes.
const MAX_COMPLETION: usize = 1 << 22;

impl Index {
    /// The bounds that [`Planner::may_bind`] needs for `automaton`.
    pub fn reserve(&self, automaton: &Automaton) -> Reserve {
        let scale = &mut TokenScale { index: self, speller: Speller::default() };
        Reserve::new(automaton, self.survey.reach, scale)
    }
}

struct TokenScale<'a> {
    index: &'a Index,
    speller: Speller,
}

impl Scale for TokenScale<'_> {
    fn weigh(&mut self, text: &[u8]) -> Weight {
        self.speller.weigh(self.index, text)
    }

    fn finishes(&mut self, rule: &TextRule) -> Arc<[u32]> {
        // Free text differs mostly in its maximum, which bears on no finish.
        let max = if rule.pattern.is_some() { rule.length.max } else { Bounds::NO_MAX };
        let key = Key::Finishes(rule.language().id(), Bounds { max, ..rule.length });
        self.index.cache.row(key, || rule.weigh_finishes(|text| self.weigh(text).whole))
    }
}

/// Counts the completions of one sequence in tokens. What it remembers changes no answer.
#[derive(Debug, Default)]
pub struct Planner {
    ending: Ending,
    phrases: Phrases,
    speller: Speller,
    ledger: Ledger,
    /// A place in a free string, and the most that a completion takes after any token from there
    /// on.
    peak: Option<(FreeString, usize)>,
    /// By the number of a free text, the tokens of what follows it.
    sequels: HashMap<usize, usize>,
    scratch: sieve::Scratch,
}

impl Planner {
    /// A planner for a grammar with these markers.
    pub fn new(markers: Arc<Markers>) -> Self {
        Self { speller: Speller::new(markers), ..Self::default() }
    }

    /// Whether some token could leave a completion that takes more than `left` tokens.
    #[inline]
    pub fn may_bind(
        &mut self,
        reserve: &Reserve,
        automaton: &Automaton,
        machine: &mut Machine,
        left: usize,
    ) -> bool {
        !reserve.is_within(left as u64, Horizon::AnyToken, automaton, machine, &mut self.ledger)
            && self.peak.is_none_or(|(from, peak)| {
                peak > left
                    || !FreeString::at(automaton, machine).is_some_and(|at| at.follows(from))
            })
    }

    /// Must be called when `machine` has gone back to before where [`Self::may_bind`] was asked.
    #[inline]
    pub fn rewind(&mut self, machine: &Machine) {
        self.ledger.rewind(machine);
    }

    /// A completion that is too long to work out takes at least this many tokens.
    pub fn most_tokens(index: &Index) -> usize {
        MAX_COMPLETION / index.longest
    }

    /// The fewest tokens that spell `text`, if any do.
    pub fn spell(&mut self, index: &Index, text: &[u8]) -> Option<Vec<u32>> {
        self.speller.tokens(index, text)
    }

    /// The tokens of the known completion, without an end token, unless it is too long to work out.
    pub fn plan(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
    ) -> Option<Vec<u32>> {
        let (mut best, mut left) = (None, usize::MAX);
        for branch in 0..machine.branch_count() {
            if self.complete(index, automaton, machine, branch, left) != Completion::TooLong
                && let Some(plan) = self.speller.tokens(index, &self.ending.text)
                && plan.len() < left
            {
                (left, best) = (plan.len(), Some(plan));
            }
        }
        best
    }

    /// Whether the known completion takes at most `left` tokens.
    pub fn fits(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
        left: usize,
    ) -> bool {
        self.cost(index, automaton, machine, left, left) <= left
    }

    /// Ends each free text whose own completion takes more than `left` tokens, and so cannot wait
    /// for one more token of it. Says whether there was one.
    pub fn end_texts(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
        left: Option<usize>,
    ) -> bool {
        let mut has_ended = false;
        for branch in (0..machine.branch_count()).rev() {
            let cost = self.text_cost(index, automaton, machine, branch);
            if cost.is_some_and(|(_, sequel)| Some(sequel) > left) {
                machine.end_text(automaton, branch);
                has_ended = true;
            }
        }
        has_ended
    }

    /// The tokens that the known completion takes. The count may be too high while it stays within
    /// `enough`, and is rough beyond `left`.
    fn cost(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
        enough: usize,
        left: usize,
    ) -> usize {
        let mut least = usize::MAX;
        for branch in 0..machine.branch_count() {
            least = least.min(match self.text_cost(index, automaton, machine, branch) {
                Some((settling, sequel)) => sequel.saturating_add(settling),
                None => match self.complete(index, automaton, machine, branch, left) {
                    Completion::TooLong => usize::MAX,
                    // Its bytes depend on the open string's, and so would its tokens. Its length
                    // does not.
                    Completion::Steered => self.ending.text.len(),
                    Completion::Found => self.speller.count(index, &self.ending.text, enough),
                },
            });
            if least <= enough {
                break;
            }
        }
        least
    }

    /// If a branch is in free text: the bytes that settle it, and the tokens from there on.
    #[inline]
    fn text_cost(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
        branch: usize,
    ) -> Option<(usize, usize)> {
        let Branch::Text(triggers, prose, number) = machine.branch(automaton, branch) else {
            return None;
        };
        let settling = triggers.settling(prose).count();
        if !self.sequels.contains_key(&number) {
            let tokens = match self.complete(index, automaton, machine, branch, usize::MAX) {
                Completion::TooLong => usize::MAX,
                _ => self.speller.count(index, &self.ending.text[settling..], 0),
            };
            self.sequels.insert(number, tokens);
        }
        Some((settling, self.sequels[&number]))
    }

    /// Writes the ending of a branch, unless it plainly takes more than `left` tokens.
    fn complete(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
        branch: usize,
        left: usize,
    ) -> Completion {
        let Self { ending, phrases, speller, .. } = self;
        let limit = speller.most_bytes(index, left).min(MAX_COMPLETION);
        let found = machine.complete(automaton, branch, phrases, ending, limit);
        if !ending.literals.is_empty() {
            speller.use_markers(index, ending);
        }
        found
    }
}

/// The cursor and whether anything can follow its value, if the machine is nowhere else.
fn sole_cursor<'a>(
    automaton: &'a Automaton,
    machine: &'a mut Machine,
) -> Option<(Cursor<'a>, bool)> {
    match (machine.branch_count() == 1).then(|| machine.branch(automaton, 0))? {
        Branch::Json(cursor, has_sequel) => Some((cursor, has_sequel)),
        _ => None,
    }
}

/// A place in a string on whose content, present or to come, no completion depends.
#[derive(Clone, Copy, Debug)]
struct FreeString {
    serial: u32,
    /// The characters that may still come.
    room: u32,
}

impl FreeString {
    fn at(automaton: &Automaton, machine: &mut Machine) -> Option<Self> {
        let (serial, window) = sole_cursor(automaton, machine)?.0.free_string()?;
        (window.min == 0).then_some(Self { serial, room: window.max })
    }

    /// Whether it is in the same string as `other`, and allows no token that that does not.
    fn follows(self, other: Self) -> bool {
        self.serial == other.serial && self.room <= other.room
    }
}
