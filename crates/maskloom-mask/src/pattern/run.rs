//! How far a pattern lets a text run on within one set of symbols.

use std::cmp::Reverse;

use maskloom_schema::language::StateId;
use smallvec::SmallVec;

use super::reader::Reader;
use crate::index::Index;
use crate::index::symbols::{Symbols, Weights};

/// Few tokens are longer, so a set of characters that runs this far is as good as one that never
/// ends.
const LONG_RUN: u32 = 12;
/// Reading this many tokens that take an exit costs more than a second search.
const MANY_EXITS: f32 = 5000.0;

/// The texts of some symbols, as one state reads them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Run {
    /// Every text of up to this many characters is live, and none of more than `longest`.
    pub(super) sure: u32,
    pub(super) longest: u32,
    pub(super) within: Symbols,
    /// The other symbols that can be read on the way.
    pub(super) exits: Symbols,
}

impl Run {
    fn endless(within: Symbols) -> Self {
        Self { sure: u32::MAX, longest: u32::MAX, within, exits: 0 }
    }
}

/// Finds runs that begin one character after the reader's place.
pub(super) struct Search<'a> {
    index: &'a Index,
    reader: &'a Reader<'a>,
    /// By state: the step of the clock at which it was last reached.
    stamps: Vec<u32>,
    clock: u32,
}

impl<'a> Search<'a> {
    pub(super) fn new(index: &'a Index, reader: &'a Reader<'a>) -> Self {
        Self { index, reader, stamps: Vec::new(), clock: 0 }
    }

    /// The run within all that `from` reads if that is long. Otherwise it starts from the edge that
    /// most tokens use, and adds each other one that does not shorten the run. `weights` are those of
    /// the tokens that the run is for.
    pub(super) fn best_run(&mut self, from: StateId, weights: &Weights) -> Run {
        let Reader { letters, is_bounded, .. } = self.reader;
        if letters.never_dies && !is_bounded {
            return Run::endless(letters.alphabet);
        }
        let mut offered: SmallVec<_, 8> =
            self.reader.moves(from).iter().map(|&(symbols, _)| symbols).collect();
        let all = self.long_run(from, self.reader.reads(from), weights);
        if all.sure >= all.longest.min(LONG_RUN) || offered.len() == 1 {
            return all;
        }
        let heaviest_first = |symbols: &Symbols| Reverse(weights.of(*symbols) as u32);
        offered.sort_by_cached_key(heaviest_first);
        let heaviest = self.long_run(from, offered[0], weights);
        let best = self.grow(from, heaviest, &offered[1..]);
        if best.sure < LONG_RUN || weights.of(best.exits) < MANY_EXITS {
            return best;
        }
        // Where only some words end a text, it is enough to leave out a rare letter of each.
        let mut classes: Vec<_> = letters.classes().filter(|&symbols| symbols != 0).collect();
        classes.sort_by_cached_key(heaviest_first);
        let finer = self.grow(from, Run { within: 0, exits: letters.alphabet, ..best }, &classes);
        if weights.of(finer.exits) < weights.of(best.exits) { finer } else { best }
    }

    /// Adds to a run each of `sets` that does not shorten it.
    fn grow(&mut self, from: StateId, start: Run, sets: &[Symbols]) -> Run {
        sets.iter().fold(start, |best, symbols| {
            let (run, _) = self.run(from, best.within | symbols);
            if run.sure >= best.sure.min(LONG_RUN) { run } else { best }
        })
    }

    /// The run within `symbols`, or within those of them that stay live if few tokens use the
    /// others.
    fn long_run(&mut self, from: StateId, symbols: Symbols, weights: &Weights) -> Run {
        let (mut run, mut spoilers) = self.run(from, symbols);
        while run.sure < run.longest.min(LONG_RUN)
            && 16.0 * weights.of(symbols & !(run.within & !spoilers)) < weights.of(symbols)
        {
            (run, spoilers) = self.run(from, run.within & !spoilers);
        }
        run
    }

    /// The run, and the symbols that end it first.
    fn run(&mut self, from: StateId, within: Symbols) -> (Run, Symbols) {
        let reader = self.reader;
        let (mut run, mut spoilers) = (Run::endless(within), 0);
        self.stamps.resize(reader.pattern.state_count(), 0);
        let (begun, mut has_cycle) = (self.clock + 1, false);
        let (mut frontier, mut next) = (SmallVec::<_, 32>::from([from]), SmallVec::new());
        for steps in 0..self.index.longest as u32 {
            self.clock += 1;
            // Without a length, a state that was reached before has nothing new to tell.
            let stale = if reader.is_bounded { self.clock } else { begun };
            for &state in &frontier {
                let mut live = 0;
                for (symbols, target) in
                    reader.edges(state).filter(|&(_, target)| reader.fits(target, steps + 2))
                {
                    live |= symbols;
                    let stamp = &mut self.stamps[target.index()];
                    if symbols & within != 0 && *stamp < stale {
                        *stamp = self.clock;
                        next.push(target);
                    }
                    has_cycle |= symbols & within != 0 && *stamp < self.clock;
                }
                run.exits |= live & !within;
                if within & !live != 0 && steps <= run.sure {
                    (run.sure, spoilers) = (steps, spoilers | within & !live);
                }
            }
            if next.is_empty() {
                run.longest = if has_cycle { u32::MAX } else { steps };
                break;
            }
            frontier.clear();
            std::mem::swap(&mut frontier, &mut next);
        }
        (run, spoilers)
    }
}
