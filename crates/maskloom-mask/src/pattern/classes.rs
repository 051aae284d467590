//! Masks for permissive states, without walking most of the vocabulary.
//!
//! After its first character, a token that a pattern allows nearly always stays within one set of
//! characters, such as the letters. Which tokens do is a fact of the vocabulary, kept as a row; how
//! many such characters the pattern takes is a short search. Only the tokens that leave the set in
//! a way that the pattern could follow are read one by one.
//!
//! Fresh memory for a row costs more than the rest of a mask, so few rows are kept, and those hold
//! no length.

use std::hint::black_box;
use std::ops::BitXor;
use std::sync::Arc;

use maskloom_schema::language::StateId;
use maskloom_schema::machine::{ByteSet, Spelling};
use smallvec::SmallVec;

use super::reader::Reader;
use super::run::{Run, Search};
use super::walk::Walk;
use crate::cache::{Entry, Key, Layer};
use crate::index::Index;
use crate::index::symbols::{OTHER, Range, Symbols, Weights};
use crate::row;

/// An edge is walked if few tokens go on as it allows, or if it starts few texts.
const FEW_TOKENS: f32 = 250.0;
const FEW_TEXTS: u32 = 128;

/// The tokens that start with one of `first`, go on `within`, and hold no `rare` character.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Family {
    first: Symbols,
    within: Symbols,
    pub(crate) rare: Arc<[Range]>,
}

impl Index {
    /// The whole tokens that a reader allows: layers for the wide edges, and the rest in `walk`.
    pub(super) fn layers(&self, reader: &Reader, walk: &mut Walk) -> Vec<Layer> {
        let mut search = Search::new(self, reader);
        // Edges whose targets run on alike share a layer.
        let (mut groups, mut narrow) = (SmallVec::<(Symbols, Run), 4>::new(), 0);
        for (first, target) in reader.moves(reader.place.state) {
            if !reader.fits(target, 1) {
                continue;
            }
            let Some(weights) = self.weights_if_wide(reader, first, target) else {
                narrow |= first;
                continue;
            };
            let run = search.best_run(target, &weights);
            match groups.iter_mut().find(|(_, other)| *other == run) {
                Some((symbols, _)) => *symbols |= first,
                None => groups.push((first, run)),
            }
        }
        let mut layers = Vec::new();
        while let Some((first, run)) = groups.pop() {
            let sorted = self.sorted_by_run(reader, first, run);
            if sorted.layers.is_empty() {
                // Beyond ASCII a walk is long, while few such tokens go on in ASCII and stay in doubt.
                let is_mixed = first & OTHER != 0 && first != OTHER;
                groups.extend(is_mixed.then_some((OTHER, run)));
                narrow |= if is_mixed { first & !OTHER } else { first };
            }
            layers.extend_from_slice(&sorted.layers);
            self.keep_allowed(
                &sorted.doubtful,
                |text| reader.allows_literal(text),
                &mut walk.tokens,
            );
        }
        if layers.is_empty() {
            walk.from(self.all, ByteSet::ALL);
        } else {
            self.add_leftovers(reader, narrow, walk);
        }
        layers
    }

    /// The later symbols of an edge's tokens, unless the edge is quicker to walk.
    fn weights_if_wide(&self, reader: &Reader, first: Symbols, target: StateId) -> Option<Weights> {
        (texts_of_three(reader, first, target) > FEW_TEXTS)
            .then(|| self.symbols.sequels(first))
            .filter(|weights| first & OTHER != 0 || weights.of(reader.reads(target)) >= FEW_TOKENS)
    }

    /// Adds the tokens of the `narrow` edges, and those that symbols do not describe.
    fn add_leftovers(&self, reader: &Reader, narrow: Symbols, walk: &mut Walk) {
        walk.from(self.all, ByteSet::new(narrow & !OTHER, narrow & OTHER != 0));
        let is_raw = reader.place.spelling == Spelling::Raw;
        walk.from(if is_raw { self.with_nul } else { self.escaped }, ByteSet::ALL);
        if reader.letters.reads_rare {
            let rare = self.holding_rare(&reader.letters.rare);
            for tokens in [&rare.tokens, &rare.doubtful] {
                self.keep_allowed(tokens, |text| reader.allows(text), &mut walk.tokens);
            }
        }
    }

    /// Appends those of `tokens` whose text is allowed.
    #[inline]
    fn keep_allowed(&self, tokens: &[u32], allows: impl Fn(&[u8]) -> bool, out: &mut Vec<u32>) {
        for batch in tokens.chunks(64) {
            // Reads that no branch waits for fetch the texts from memory side by side.
            black_box(
                batch.iter().filter_map(|&token| self.text(token).first()).fold(0, u8::bitxor),
            );
            out.extend(batch.iter().filter(|&&token| allows(self.text(token))));
        }
    }

    /// Of the tokens that start with one of `first`: a layer of those that `run` allows, and as
    /// doubtful those that it does not settle. No layer if walking them is quicker.
    fn sorted_by_run(&self, reader: &Reader, first: Symbols, run: Run) -> Arc<Entry> {
        let family = Family { first, within: run.within, rare: reader.letters.rare.clone() };
        let (spelling, content) = (reader.place.spelling, self.content_in(reader.place.spelling));
        let foreign = if run.exits == 0 { 0 } else { !reader.letters.alphabet };
        self.cache.get(Key::Run { family: family.clone(), run, foreign, spelling }, || {
            let [sure, longest] = [run.sure, run.longest].map(|chars| chars.saturating_add(1));
            // A walk tries every character beyond ASCII, and goes deeper only where it is live.
            let starts = &self.symbols.starts;
            let going_on = self.symbols.sequels(first).of(run.within | run.exits);
            let walked = starts.of(first & OTHER) / 4.0 + going_on.min(starts.of(first));
            let most = if run.exits == 0 { usize::MAX } else { walked as usize / 2 };
            let Some(mut doubtful) = self.leaving(first, run.exits, foreign, most) else {
                return Entry::default();
            };
            let row = self.family_row(family);
            if sure < longest {
                let mut unsure = row.to_vec();
                row::keep(&mut unsure, content.at_most(longest));
                row::remove(&mut unsure, content.at_most(sure));
                if !row::list(&unsure, most, &mut doubtful) {
                    return Entry::default();
                }
            }
            let layers = [Layer { row, chars: sure }].into();
            Entry { layers, doubtful: doubtful.into(), ..Entry::default() }
        })
    }

    /// The tokens that start with one of `first`, hold one of `exits` and nothing `foreign`, unless
    /// there are many more than `most`.
    fn leaving(
        &self,
        first: Symbols,
        exits: Symbols,
        foreign: Symbols,
        most: usize,
    ) -> Option<Vec<u32>> {
        let mut tokens = Vec::new();
        if exits == 0 {
            return Some(tokens);
        }
        let mut row = self.symbols.first.row(first);
        row::keep(&mut row, &self.symbols.later.row(exits));
        if row::list(&row, FEW_TOKENS as usize, &mut tokens) {
            let is_foreign = |&byte: &u8| byte.is_ascii() && foreign >> byte & 1 != 0;
            tokens.retain(|&token| !self.text(token).iter().any(is_foreign));
            return Some(tokens);
        }
        row::remove(
            &mut row,
            &self.cache.row(Key::Later(foreign), || self.symbols.later.row(foreign)),
        );
        tokens.clear();
        row::list(&row, most, &mut tokens).then_some(tokens)
    }

    fn family_row(&self, family: Family) -> Arc<[u32]> {
        self.cache.row(Key::Family(family.clone()), || {
            let mut row = self.symbols.first.row(family.first);
            row::remove(&mut row, &self.symbols.later.row(!family.within));
            if !family.rare.is_empty() {
                let rare = self.holding_rare(&family.rare);
                rare.tokens.iter().for_each(|&token| row::put(&mut row, token, false));
            }
            row
        })
    }
}

/// The number of texts of three characters that start with an edge.
fn texts_of_three(reader: &Reader, first: Symbols, target: StateId) -> u32 {
    let count = |symbols: Symbols| symbols.count_ones() + FEW_TEXTS * (symbols & OTHER) as u32;
    let texts =
        reader.edges(target).map(|(second, next)| count(second) * count(reader.reads(next)).max(1));
    texts.fold(1, u32::saturating_add).saturating_mul(count(first))
}
