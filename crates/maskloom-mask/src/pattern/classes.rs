//! Masks for permissive states, without walking most of the vocabulary.
//!
//! After its first character, a token that a pattern allows nearly always stays within one set of
//! characters, such as the letters. Which tokens do is a fact of the vocabulary, kept as rows; how
//! many such characters the pattern takes is a short search. Only the tokens that leave the set in
//! a way that the pattern could follow are read one by one.

use std::sync::Arc;

use maskloom_schema::language::{ClassId, StateId};
use smallvec::SmallVec;

use super::walk::{Reader, States, Walk};
use crate::cache::{Entry, Key};
use crate::index::Index;
use crate::index::content::{OTHER, PLAIN, Symbols, members};
use crate::row;

/// An edge that fewer tokens start with is walked.
const WIDE: u32 = 300;
/// An edge is walked too if rows leave more than this many tokens to read, and settle few.
const MANY_UNSETTLED: u32 = 3000;
/// Few tokens are longer, so a set of characters that runs this far is as good as one that never ends.
const LONG_RUN: u32 = 16;

/// Gathers the allowed tokens in `walk`, and those of wide edges in a row if there are any.
pub(super) fn add_tokens(index: &Index, reader: &Reader, walk: &mut Walk) -> Option<Box<[u32]>> {
    let classes = Classes::new(index, reader);
    let mut edges = SmallVec::<[(StateId, Symbols); 8]>::new();
    for (class, _) in reader.pattern.edges(reader.place.state) {
        for target in reader.after(reader.place.state, class, 1) {
            match edges.iter_mut().find(|(other, _)| *other == target) {
                Some((_, symbols)) => *symbols |= classes.symbols[class.index()],
                None => edges.push((target, classes.symbols[class.index()])),
            }
        }
    }
    let (mut row, mut narrow) = (None, 0);
    for (target, first) in edges {
        if index.content.weight(first) < WIDE || !classes.add_edge(target, first, &mut row) {
            narrow |= first;
        }
    }
    let Some(mut row) = row else {
        walk.from(index.all, |_| true);
        return None;
    };
    walk.from(index.all, |byte| {
        narrow >> if byte.is_ascii() { byte.into() } else { OTHER } & 1 != 0 && byte != 0
    });
    walk.from(index.irregular, |_| true);
    // One symbol stands for all characters beyond ASCII, which is wrong for those of other classes.
    for &class in &classes.rare {
        for &(_, token) in reader
            .pattern
            .class_ranges(class)
            .iter()
            .flat_map(|&range| index.content.holding(range))
        {
            row::put(&mut row, token, reader.allows(index.text(token)));
        }
    }
    Some(row)
}

/// A pattern's classes in terms of the vocabulary's symbols.
struct Classes<'a> {
    index: &'a Index,
    reader: &'a Reader<'a>,
    /// By class.
    symbols: SmallVec<[Symbols; 16]>,
    /// The classes with characters beyond ASCII, other than the one that [`OTHER`] stands for.
    rare: SmallVec<[ClassId; 4]>,
}

/// How far a text can run on within some classes.
#[derive(Clone, Copy)]
struct Run {
    /// Every text of up to this many characters is live, and none of more than `longest`.
    sure: u32,
    longest: u32,
    within: Symbols,
    /// The other symbols that can be read on the way.
    exits: Symbols,
}

impl<'a> Classes<'a> {
    fn new(index: &'a Index, reader: &'a Reader<'a>) -> Self {
        let pattern = reader.pattern;
        let mut symbols = SmallVec::from_elem(0, pattern.class_count());
        for symbol in members(PLAIN & !(1 << OTHER)) {
            symbols[pattern.class_of(char::from(symbol as u8)).index()] |= 1 << symbol;
        }
        let beyond_ascii = |class: &ClassId| {
            pattern.class_ranges(*class).last().is_some_and(|(_, last)| !last.is_ascii())
        };
        let mut rare: SmallVec<[ClassId; 4]> =
            (0..pattern.class_count()).map(ClassId::new).filter(beyond_ascii).collect();
        if rare.len() > 1 {
            let uses = |class: &ClassId| {
                pattern
                    .class_ranges(*class)
                    .iter()
                    .map(|&range| index.content.holding(range).len())
                    .sum::<usize>()
            };
            rare.sort_by_cached_key(uses);
        }
        if let Some(common) = rare.pop() {
            symbols[common.index()] |= 1 << OTHER;
        }
        Self { index, reader, symbols, rare }
    }

    /// Adds the plain tokens whose first character, one of `first`, leads to `target`. Says whether it did.
    fn add_edge(&self, target: StateId, first: Symbols, row: &mut Option<Box<[u32]>>) -> bool {
        let (content, run) = (&self.index.content, self.best_run(target));
        let alphabet = self
            .reader
            .pattern
            .used_classes()
            .iter()
            .fold(0, |all, class| all | self.symbols[class.index()]);
        let starts = self.index.symbol_row(Key::First(first));
        let [strays, exits, foreign] = [PLAIN & !run.within, run.exits, PLAIN & !alphabet]
            .map(|symbols| self.index.symbol_row(Key::Later(symbols)));
        let (sure, possible) = (
            content.at_most(run.sure.saturating_add(1)),
            content.at_most(run.longest.saturating_add(1)),
        );
        let words = starts.row.len();
        let (starts, strays, exits, foreign) = (
            &starts.row[..words],
            &strays.row[..words],
            &exits.row[..words],
            &foreign.row[..words],
        );
        let (sure, possible) = (&sure[..words], &possible[..words]);
        let unsettled: Vec<u32> = (0..words)
            .map(|at| {
                starts[at] & (exits[at] & !foreign[at] | !strays[at] & !sure[at] & possible[at])
            })
            .collect();
        if run.sure <= 1
            && unsettled.iter().map(|word| word.count_ones()).sum::<u32>() > MANY_UNSETTLED
        {
            return false;
        }
        let row = &mut row.get_or_insert_with(|| row::from_tokens(words, []))[..words];
        (0..words).for_each(|at| row[at] |= starts[at] & !strays[at] & sure[at]);
        for token in row::tokens(&unsettled) {
            if !row::has(row, token) && self.reader.allows(self.index.text(token)) {
                row::set(row, token);
            }
        }
        true
    }

    /// Starts from the class that most tokens use, and adds each other one that does not shorten the run.
    fn best_run(&self, from: StateId) -> Run {
        let mut offered: SmallVec<[ClassId; 16]> =
            self.reader.pattern.edges(from).map(|(class, _)| class).collect();
        offered.dedup();
        offered.retain(|class| self.symbols[class.index()] != 0);
        offered.sort_by_cached_key(|class| {
            std::cmp::Reverse(self.index.content.weight(self.symbols[class.index()]))
        });
        let all = self.run(from, &offered);
        if all.sure >= all.longest.min(LONG_RUN) {
            return all;
        }
        let (mut chosen, mut best) = (SmallVec::<[ClassId; 16]>::new(), None::<Run>);
        for class in offered {
            chosen.push(class);
            match self.run(from, &chosen) {
                run if best.is_none_or(|best| run.sure >= best.sure.min(LONG_RUN)) => {
                    best = Some(run)
                }
                _ => drop(chosen.pop()),
            }
        }
        best.unwrap_or(all)
    }

    fn run(&self, from: StateId, classes: &[ClassId]) -> Run {
        let within = classes.iter().fold(0, |all, class| all | self.symbols[class.index()]);
        let mut run = Run { sure: u32::MAX, longest: u32::MAX, within, exits: 0 };
        let (mut frontier, mut seen) =
            (States::from_slice(&[from]), SmallVec::<[StateId; 32]>::new());
        for steps in 0..self.index.content.longest() {
            let (mut next, known) = (States::new(), seen.len());
            for &state in &frontier {
                if let Err(place) = seen.binary_search(&state) {
                    seen.insert(place, state);
                    run.exits |= self
                        .reader
                        .pattern
                        .edges(state)
                        .fold(0, |all, (class, _)| all | self.symbols[class.index()])
                        & !within;
                }
                for &class in classes {
                    let before = next.len();
                    next.extend(self.reader.after(state, class, steps + 2));
                    if next.len() == before {
                        run.sure = run.sure.min(steps);
                    }
                }
            }
            next.sort_unstable();
            next.dedup();
            if next.is_empty() {
                return Run { longest: steps, sure: run.sure.min(steps), ..run };
            }
            if seen.len() == known && !self.reader.is_bounded {
                break;
            }
            frontier = next;
        }
        run
    }
}

impl Index {
    /// The row for [`Key::First`] or [`Key::Later`].
    fn symbol_row(&self, key: Key) -> Arc<Entry> {
        let (symbols, rows) = match key {
            Key::First(symbols) => (symbols, &self.content.first),
            Key::Later(symbols) => (symbols, &self.content.later),
            _ => unreachable!("the key names symbols"),
        };
        self.cache.get(key, || {
            let mut row = row::from_tokens(self.text_row.len(), []);
            members(symbols).for_each(|symbol| row::add(&mut row, &rows[symbol]));
            Entry { row, ..Entry::default() }
        })
    }
}
