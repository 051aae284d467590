//! Masks for permissive states, without walking most of the vocabulary.
//!
//! After its first character, a token that a pattern allows nearly always stays within one set of
//! characters, such as the letters. Which tokens do is a fact of the vocabulary, kept as rows; how
//! many such characters the pattern takes is a short search. Only the tokens that leave the set in
//! a way that the pattern could follow are read one by one.

use std::sync::Arc;

use maskloom_schema::language::StateId;
use maskloom_schema::machine::Spelling;
use smallvec::SmallVec;

use super::Moves;
use super::walk::{Reader, Walk};
use crate::cache::{Entry, Key};
use crate::index::Index;
use crate::index::content::{GROUPS, OTHER, PLAIN, Symbols, members};
use crate::row;

/// Edges that fewer tokens start with are walked.
const WIDE: u32 = 300;
/// Few tokens are longer, so a set of characters that runs this far is as good as one that never ends.
const LONG_RUN: u32 = 12;

/// Gathers the allowed tokens in `walk`, and those of wide edges in a row if there are any.
pub(super) fn add_tokens(index: &Index, reader: &Reader, walk: &mut Walk) -> Option<Box<[u32]>> {
    let make = || Entry {
        moves: Some(Moves::new(reader.pattern, &index.content).into()),
        ..Entry::default()
    };
    let entry = index.cache.get(Key::Moves(reader.pattern.id()), make);
    let moves = entry.moves.as_deref()?;
    let mut search = Search { index, reader, moves, stamps: Vec::new(), clock: 0 };
    // Edges whose targets run on alike share one pass over the rows.
    let (mut groups, mut narrow) = (SmallVec::<[(Symbols, Run); 4]>::new(), 0);
    for &(first, target) in
        moves.from(reader.place.state).iter().filter(|&&(_, target)| reader.fits(target, 1))
    {
        if index.content.weight(first) < WIDE {
            narrow |= first;
            continue;
        }
        let run = search.best_run(target);
        match groups.iter_mut().find(|(_, other)| *other == run) {
            Some((symbols, _)) => *symbols |= first,
            None => groups.push((first, run)),
        }
    }
    let mut row = None;
    for (first, run) in groups {
        if !search.add_group(first, run, &mut row) {
            narrow |= first;
        }
    }
    let Some(mut row) = row else {
        walk.from(index.all, |_| true);
        return None;
    };
    walk.from(index.all, |byte| {
        byte != 0 && narrow >> if byte.is_ascii() { byte.into() } else { OTHER } & 1 != 0
    });
    walk.from(
        if reader.place.spelling == Spelling::Raw { index.irregular } else { index.escaped },
        |_| true,
    );
    moves
        .exceptions
        .iter()
        .for_each(|&token| row::put(&mut row, token, reader.allows(index.text(token))));
    Some(row)
}

/// How far a text can run on within some symbols.
#[derive(Clone, Copy, PartialEq)]
struct Run {
    /// Every text of up to this many characters is live, and none of more than `longest`.
    sure: u32,
    longest: u32,
    within: Symbols,
    /// The other symbols that can be read on the way.
    exits: Symbols,
}

struct Search<'a> {
    index: &'a Index,
    reader: &'a Reader<'a>,
    moves: &'a Moves,
    /// By state: the step of the clock at which it was last reached.
    stamps: Vec<u32>,
    clock: u32,
}

impl Search<'_> {
    /// Adds the plain tokens that start with one of `first` and go on as `run` says. Says whether it
    /// did, which it does not if walking them is quicker.
    fn add_group(&self, first: Symbols, run: Run, row: &mut Option<Box<[u32]>>) -> bool {
        let content = &self.index.content;
        let starts = self.index.symbol_row(Key::First(first));
        let later = [
            PLAIN & !run.within,
            run.exits,
            PLAIN & !(self.moves.alphabet & (run.within | if run.exits == 0 { 0 } else { PLAIN })),
        ];
        let [strays, exits, foreign] =
            later.map(|symbols| self.index.symbol_row(Key::Later(symbols)));
        let (sure, possible) = (
            content.at_most(run.sure.saturating_add(1)),
            content.at_most(run.longest.saturating_add(1)),
        );
        let unsettled =
            unsettled([&starts.row, &strays.row, &exits.row, &foreign.row, sure, possible]);
        let mut tokens = Vec::new();
        // A walk tries every second character, and goes deeper only below those that are live.
        let walked = 16 * first.count_ones()
            + content.weight(first) / 8 * content.weight(run.within | run.exits).min(4096) / 512;
        let most = if run.exits == 0 { usize::MAX } else { walked as usize / 4 };
        if row::list(&unsettled, most, &mut tokens).is_none() {
            return false;
        }
        let row = row.get_or_insert_with(|| row::from_tokens(sure.len(), []));
        for (((word, starts), strays), sure) in
            row.iter_mut().zip(&starts.row).zip(&strays.row).zip(sure)
        {
            *word |= starts & !strays & sure;
        }
        for token in tokens {
            if !row::has(row, token) && self.reader.allows_plain(self.index.text(token)) {
                row::set(row, token);
            }
        }
        true
    }

    /// The run within all that `from` reads if that is long. Otherwise it starts from the edge that
    /// most tokens use, and adds each other one that does not shorten the run.
    fn best_run(&mut self, from: StateId) -> Run {
        let mut offered: SmallVec<[Symbols; 16]> =
            self.moves.from(from).iter().map(|&(symbols, _)| symbols).collect();
        let all = self.long_run(from, offered.iter().fold(0, |all, symbols| all | symbols));
        if all.sure >= all.longest.min(LONG_RUN) || offered.len() == 1 {
            return all;
        }
        offered
            .sort_by_cached_key(|&symbols| std::cmp::Reverse(self.index.content.weight(symbols)));
        let mut best = self.long_run(from, offered[0]);
        for &symbols in &offered[1..] {
            let (run, _) = self.run(from, best.within | symbols);
            if run.sure >= best.sure.min(LONG_RUN) {
                best = run;
            }
        }
        best
    }

    /// The run within `symbols`, or within those of them that stay live if few tokens use the others.
    fn long_run(&mut self, from: StateId, symbols: Symbols) -> Run {
        let (mut run, mut spoilers) = self.run(from, symbols);
        let weight = |symbols| self.index.content.later_weight(symbols);
        while run.sure < run.longest.min(LONG_RUN)
            && 16 * weight(symbols & !(run.within & !spoilers)) < weight(symbols)
        {
            (run, spoilers) = self.run(from, run.within & !spoilers);
        }
        run
    }

    /// The run, and the symbols that end it first.
    fn run(&mut self, from: StateId, within: Symbols) -> (Run, Symbols) {
        let (mut run, mut spoilers) =
            (Run { sure: u32::MAX, longest: u32::MAX, within, exits: 0 }, 0);
        self.stamps.resize(self.reader.pattern.state_count(), 0);
        let begun = self.clock + 1;
        let (mut frontier, mut next) = (vec![from], Vec::new());
        for steps in 0..self.index.content.longest() {
            self.clock += 1;
            for &state in &frontier {
                let mut live = 0;
                for &(symbols, target) in self
                    .moves
                    .from(state)
                    .iter()
                    .filter(|&&(_, target)| self.reader.fits(target, steps + 2))
                {
                    live |= symbols;
                    // Without a length, a state that was reached before has nothing new to tell.
                    let stamp = &mut self.stamps[target.index()];
                    if symbols & within != 0
                        && *stamp < if self.reader.is_bounded { self.clock } else { begun }
                    {
                        *stamp = self.clock;
                        next.push(target);
                    } else if symbols & within != 0 && *stamp < self.clock {
                        run.longest = u32::MAX - 1;
                    }
                }
                run.exits |= live & !within;
                if within & !live != 0 && steps <= run.sure {
                    (run.sure, spoilers) = (steps, spoilers | within & !live);
                }
            }
            if next.is_empty() {
                run.longest = if run.longest == u32::MAX { steps } else { u32::MAX };
                break;
            }
            frontier.clear();
            std::mem::swap(&mut frontier, &mut next);
        }
        (run, spoilers)
    }
}

/// The tokens that start right and either take an exit, or stay within but have a length in doubt.
fn unsettled([starts, strays, exits, foreign, sure, possible]: [&[u32]; 6]) -> Vec<u32> {
    let mut row = starts.to_vec();
    let (leaving, staying) = (exits.iter().zip(foreign), strays.iter().zip(sure).zip(possible));
    for ((word, (exits, foreign)), ((strays, sure), possible)) in
        row.iter_mut().zip(leaving).zip(staying)
    {
        *word &= exits & !foreign | !strays & !sure & possible;
    }
    row
}

impl Index {
    /// The row for [`Key::First`] or [`Key::Later`].
    fn symbol_row(&self, key: Key) -> Arc<Entry> {
        let (mut symbols, rows) = match key {
            Key::First(symbols) => (symbols, &self.content.first),
            Key::Later(symbols) => (symbols, &self.content.later),
            _ => unreachable!("the key names symbols"),
        };
        self.cache.get(key, || {
            let mut row = row::from_tokens(self.text_row.len(), []);
            for (group, union) in GROUPS.iter().zip(&rows[128..]) {
                if symbols & group == *group {
                    row::add(&mut row, union);
                    symbols &= !group;
                }
            }
            members(symbols).for_each(|symbol| row::add(&mut row, &rows[symbol]));
            Entry { row, ..Entry::default() }
        })
    }
}
