//! Replays valid instances under token budgets, each beside a run with none.

use std::str::FromStr;
use std::time::Instant;

use maskloom::{Grammar, Matcher};
use maskloom_replay::{Case, is_set};

use crate::engine::Maskloom;
use crate::summary::{print_headings, print_times};

/// A token budget, which may follow from an instance's length. The end token counts in both.
#[derive(Clone, Copy, Debug)]
pub enum Budget {
    /// `256`: so many tokens.
    Fixed(usize),
    /// `+20`: so many more than the instance has.
    Spare(usize),
    /// `2x`: so many times what it has.
    Times(usize),
}

impl FromStr for Budget {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.strip_prefix('+'), text.strip_suffix('x')) {
            (Some(spare), _) => spare.parse().map(Self::Spare),
            (_, Some(times)) => times.parse().map(Self::Times),
            _ => text.parse().map(Self::Fixed),
        }
    }
}

impl Budget {
    fn tokens(self, instance: &[u32]) -> usize {
        match self {
            Self::Fixed(tokens) => tokens,
            Self::Spare(spare) => spare.saturating_add(instance.len() + 1),
            Self::Times(times) => times.saturating_mul(instance.len() + 1),
        }
    }
}

/// One step, in nanoseconds.
struct Step {
    free: u64,
    budgeted: u64,
    /// Whether the budget changed this mask, and whether it changed this or an earlier one.
    is_changed: bool,
    has_bound: bool,
}

/// The steps under one budget. An instance stops at the first token that the budget refuses.
#[derive(Default)]
pub struct Run {
    steps: Vec<Step>,
    /// The time of each `set_budget`.
    settings: Vec<u64>,
}

impl Run {
    /// Replays the valid instances of the cases that compile.
    pub fn new(engine: &Maskloom, cases: &[Case], budget: Budget) -> Self {
        let mut run = Self::default();
        for case in cases {
            let Ok(grammar) = engine.grammar(&case.constraint) else { continue };
            for instance in case.instances.iter().filter(|instance| instance.valid) {
                run.replay(&grammar, &instance.tokens, budget.tokens(&instance.tokens));
            }
        }
        run
    }

    fn replay(&mut self, grammar: &Grammar, tokens: &[u32], budget: usize) {
        // Whichever run came first would pay for the masks that both then find cached.
        follow(grammar.matcher(), tokens);
        let (free, mut matcher) = (follow(grammar.matcher(), tokens), grammar.matcher());
        let start = Instant::now();
        let is_set = matcher.set_budget(budget).is_ok();
        self.settings.push(start.elapsed().as_nanos() as u64);
        if !is_set {
            return;
        }
        let mut has_bound = false;
        for ((budgeted, allowed), (free, all)) in follow(matcher, tokens).into_iter().zip(free) {
            has_bound |= allowed != all;
            self.steps.push(Step { free, budgeted, is_changed: allowed != all, has_bound });
        }
    }

    /// Keeps the least of each time and its like in another run.
    pub fn keep_least(&mut self, other: Self) {
        for (step, other) in self.steps.iter_mut().zip(other.steps) {
            step.free = step.free.min(other.free);
            step.budgeted = step.budgeted.min(other.budgeted);
        }
        for (time, other) in self.settings.iter_mut().zip(other.settings) {
            *time = other.min(*time);
        }
    }

    /// Prints the steps before the budget first changes a mask, the same steps with no budget, and
    /// the later ones by whether their mask changes.
    pub fn print(self) {
        let print = |label, is_wanted: fn(&Step) -> bool, time: fn(&Step) -> u64| {
            print_times(label, self.steps.iter().filter(|step| is_wanted(step)).map(time).collect())
        };
        print_headings();
        print("no budget", |step| !step.has_bound, |step| step.free);
        print("unbound", |step| !step.has_bound, |step| step.budgeted);
        print("changed", |step| step.is_changed, |step| step.budgeted);
        print("unchanged", |step| step.has_bound && !step.is_changed, |step| step.budgeted);
        print_times("set_budget", self.settings);
    }
}

/// For each step up to the first refusal: its time, and the number of tokens in its mask.
fn follow(mut matcher: Matcher, tokens: &[u32]) -> Vec<(u64, u32)> {
    let (mut row, mut steps) = (vec![1; matcher.mask_words()], Vec::with_capacity(tokens.len()));
    for &token in tokens {
        let start = Instant::now();
        matcher.fill_mask(&mut row).expect("the row fits the vocabulary");
        let is_allowed = is_set(&row, token) && matcher.accept(token).is_ok();
        let time = start.elapsed().as_nanos() as u64;
        steps.push((time, row.iter().map(|word| word.count_ones()).sum()));
        if !is_allowed {
            break;
        }
    }
    steps
}
