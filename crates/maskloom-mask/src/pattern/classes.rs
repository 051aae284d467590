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

/// An edge is walked if it reads few symbols, and few tokens start as it and the next edge allow.
const FEW_SYMBOLS: u32 = 8;
const WIDE: u32 = 250;
/// Few tokens are longer, so a set of characters that runs this far is as good as one that never
/// ends.
const LONG_RUN: u32 = 12;

/// Gathers the allowed tokens in `walk`, less those of the row that it gives if some edge is wide.
pub(super) fn add_tokens(index: &Index, reader: &Reader, walk: &mut Walk) -> Option<Arc<[u32]>> {
    let make = || Entry {
        moves: Some(Moves::new(reader.pattern, &index.content).into()),
        ..Entry::default()
    };
    let entry = index.cache.get(Key::Moves(reader.pattern.id()), make);
    let moves = entry.moves.as_deref()?;
    let mut search = Search { index, reader, moves, stamps: Vec::new(), clock: 0 };
    // Edges whose targets run on alike share their rows.
    let (mut groups, mut narrow) = (SmallVec::<[(Symbols, Run); 4]>::new(), 0);
    for &(first, target) in
        moves.from(reader.place.state).iter().filter(|&&(_, target)| reader.fits(target, 1))
    {
        if search.is_narrow(first, target) {
            narrow |= first;
            continue;
        }
        let run = search.best_run(target);
        match groups.iter_mut().find(|(_, other)| *other == run) {
            Some((symbols, _)) => *symbols |= first,
            None => groups.push((first, run)),
        }
    }
    let mut base: Option<Arc<[u32]>> = None;
    while let Some((first, run)) = groups.pop() {
        let foreign = PLAIN & !if run.exits == 0 { run.within } else { moves.alphabet };
        let rows = index
            .cache
            .get(Key::Run { first, run, foreign }, || index.sort_by_run(first, run, foreign));
        let Some(sure) = &rows.row else {
            // Beyond ASCII a walk is long, while few such tokens go on in ASCII and stay in doubt.
            let is_mixed = first >> OTHER & 1 != 0 && first.count_ones() > 1;
            groups.extend(is_mixed.then_some((1 << OTHER, run)));
            narrow |= first & !(Symbols::from(is_mixed) << OTHER);
            continue;
        };
        match &mut base {
            Some(base) => row::add(Arc::make_mut(base), sure),
            None => base = Some(sure.clone()),
        }
        walk.tokens
            .extend(rows.doubtful.iter().filter(|&&token| reader.allows_plain(index.text(token))));
    }
    let is_walked = |byte: u8| match byte {
        0x80.. => {
            narrow >> OTHER & 1 != 0
                || base.is_none() && moves.exceptions.len() + moves.undecided.len() > 0
        }
        _ if PLAIN >> byte & 1 != 0 && usize::from(byte) != OTHER => narrow >> byte & 1 != 0,
        _ => base.is_none(),
    };
    walk.from(index.all, is_walked);
    let mut base = base?;
    walk.from(
        if reader.place.spelling == Spelling::Raw { index.irregular } else { index.escaped },
        |_| true,
    );
    walk.tokens.extend(
        moves
            .undecided
            .iter()
            .filter(|&&token| !row::has(&base, token) && reader.allows(index.text(token))),
    );
    for &token in &moves.exceptions {
        match reader.allows(index.text(token)) {
            true => walk.tokens.push(token),
            false if row::has(&base, token) => row::put(Arc::make_mut(&mut base), token, false),
            false => {}
        }
    }
    Some(base)
}

/// How far a text can run on within some symbols.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Run {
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
    /// Whether an edge reads few symbols, and few tokens follow it for two more characters or three.
    fn is_narrow(&self, first: Symbols, target: StateId) -> bool {
        let content = &self.index.content;
        let read = |state| self.moves.from(state).iter().fold(0, |all, (symbols, _)| all | symbols);
        let is_few =
            |symbols: Symbols| symbols >> OTHER & 1 == 0 && symbols.count_ones() <= FEW_SYMBOLS;
        let spells_words = || {
            self.moves
                .from(target)
                .iter()
                .all(|&(second, next)| is_few(second) && read(next).count_ones() <= FEW_SYMBOLS / 2)
        };
        is_few(first) && (content.pairs(first, read(target)) < WIDE || spells_words())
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

    /// The run within `symbols`, or within those of them that stay live if few tokens use the
    /// others.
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
    /// Of the plain tokens that start with one of `first`: a row of those that `run` allows, and as
    /// doubtful those that it does not settle. No row if walking them is quicker. No text holds a
    /// `foreign` symbol.
    fn sort_by_run(&self, first: Symbols, run: Run, foreign: Symbols) -> Entry {
        let content = &self.content;
        let starts = self.symbol_row(Key::First(first));
        let [strays, exits, foreign] = [PLAIN & !run.within, run.exits, foreign]
            .map(|symbols| self.symbol_row(Key::Later(symbols)));
        let [sure, possible] =
            [run.sure, run.longest].map(|chars| content.at_most(chars.saturating_add(1)));
        // A walk tries every second character, and goes deeper only below those that are live.
        let walked = 16 * first.count_ones()
            + content.weight(first & 1 << OTHER) / 4
            + content.pairs(first, run.within | run.exits);
        let most = if run.exits == 0 { usize::MAX } else { walked as usize / 2 };
        let mut doubtful = Vec::new();
        if row::list(
            &unsettled([&starts, &strays, &exits, &foreign, sure, possible]),
            most,
            &mut doubtful,
        )
        .is_none()
        {
            return Entry::default();
        }
        let row = starts
            .iter()
            .zip(&*strays)
            .zip(sure)
            .map(|((starts, strays), sure)| starts & !strays & sure);
        Entry { row: Some(row.collect()), doubtful: doubtful.into(), ..Entry::default() }
    }

    /// The row for [`Key::First`] or [`Key::Later`].
    fn symbol_row(&self, key: Key) -> Arc<[u32]> {
        let (mut symbols, rows) = match key {
            Key::First(symbols) => (symbols, &self.content.first),
            Key::Later(symbols) => (symbols, &self.content.later),
            _ => unreachable!("the key names symbols"),
        };
        let entry = self.cache.get(key, || {
            let mut row = row::from_tokens(self.text_row.len(), []);
            for (group, union) in GROUPS.iter().zip(&rows[128..]) {
                if symbols & group == *group {
                    row::add(&mut row, union);
                    symbols &= !group;
                }
            }
            members(symbols).for_each(|symbol| row::add(&mut row, &rows[symbol]));
            Entry { row: Some(row.into()), ..Entry::default() }
        });
        entry.row.clone().expect("the entry is a row")
    }
}
