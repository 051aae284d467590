//! Which tokens hold which characters, as rows that the masks of patterns are put together from.
//!
//! Only *regular* tokens are entered: those that are UTF-8, or the start of it, and hold no NUL.

use maskloom_schema::machine::{Decoded, Partial, Spelling};

use crate::row;
use crate::vocabulary::Vocabulary;

/// A set of symbols: an ASCII character is its own code, and every other one is [`OTHER`].
pub(crate) type Symbols = u128;

/// The symbol of all characters beyond ASCII. It takes the place of NUL.
pub(crate) const OTHER: Symbols = 1;

/// The symbols that stand for themselves in a JSON string.
pub(crate) const PLAIN: Symbols = span(b' ', 0x7f) & !(1 << b'"') & !(1 << b'\\') | OTHER;

/// The ASCII characters from `first` to `last`.
pub(crate) const fn span(first: u8, last: u8) -> Symbols {
    Symbols::MAX >> (127 - last) & Symbols::MAX << first
}

/// Sets that patterns mostly take or leave whole. A set comes before those that it holds.
const GROUPS: [Symbols; 16] = [
    !span(b'0', b'9')
        & !span(b'A', b'Z')
        & !span(b'a', b'z')
        & !(1 << b'_' | 1 << b'-' | 1 << b'.'),
    !PLAIN,
    span(0x0e, 0x1f) | span(1, 8),
    span(b'a', b'z'),
    span(b'A', b'Z'),
    span(b'g', b'z'),
    span(b'G', b'Z'),
    span(b'a', b'f'),
    span(b'A', b'F'),
    span(b'0', b'9'),
    span(b'1', b'9'),
    span(b'!', b',') & PLAIN,
    span(b'!', b'*') & PLAIN,
    span(b';', b'?'),
    span(b'[', b'^') & PLAIN,
    span(b'{', 0x7f),
];

/// The characters from the first to the second.
pub(crate) type Range = (char, char);

/// The codes of a set's members.
fn members(symbols: Symbols) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(symbols), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// The tokens that have each symbol in some part of them.
pub(crate) struct Occurrences {
    /// By symbol, and then for each of [`GROUPS`].
    rows: Vec<Box<[u32]>>,
    counts: [u32; 128],
}

impl Occurrences {
    fn new(words: usize) -> Self {
        Self { rows: vec![row::from_tokens(words, []); 128], counts: [0; 128] }
    }

    fn add(&mut self, symbol: usize, token: u32) {
        self.counts[symbol] += 1;
        row::set(&mut self.rows[symbol], token);
    }

    fn add_groups(&mut self) {
        for group in GROUPS {
            self.rows.push(self.row(group));
        }
    }

    /// The tokens that have one of `symbols`.
    pub(crate) fn row(&self, mut symbols: Symbols) -> Box<[u32]> {
        let mut row = row::from_tokens(self.rows[0].len(), []);
        for (group, union) in GROUPS.iter().zip(&self.rows[128..]) {
            if symbols & group == *group {
                row::add(&mut row, union);
                symbols &= !group;
            }
        }
        members(symbols).for_each(|symbol| row::add(&mut row, &self.rows[symbol]));
        row
    }

    /// How often one of `symbols` occurs.
    pub(crate) fn weight(&self, symbols: Symbols) -> u64 {
        members(symbols).map(|symbol| u64::from(self.counts[symbol])).sum()
    }
}

/// The symbols of a vocabulary.
pub(crate) struct SymbolIndex {
    /// In a token's first character, and in its others.
    pub(crate) first: Occurrences,
    pub(crate) later: Occurrences,
    later_total: u64,
    /// The characters beyond ASCII, each with a token that holds it. Sorted.
    postings: Vec<(char, u32)>,
    /// The tokens that end inside a character, with what it can become.
    pub(crate) cut_short: Vec<(Range, u32)>,
}

impl SymbolIndex {
    pub(crate) fn new(vocabulary: &Vocabulary) -> Self {
        let mut index = Self {
            first: Occurrences::new(vocabulary.mask_words()),
            later: Occurrences::new(vocabulary.mask_words()),
            later_total: 0,
            postings: Vec::new(),
            cut_short: Vec::new(),
        };
        for (token, bytes) in super::texts(vocabulary) {
            let is_utf8 = str::from_utf8(bytes).err().is_none_or(|cut| cut.error_len().is_none());
            if is_utf8 && !bytes.contains(&0) {
                index.add(token, bytes);
            }
        }
        index.first.add_groups();
        index.later.add_groups();
        index.later_total = index.later.weight(Symbols::MAX);
        index.postings.sort_unstable();
        index.postings.dedup();
        index
    }

    fn add(&mut self, token: u32, bytes: &[u8]) {
        let mut partial = Partial::None;
        for (at, &byte) in bytes.iter().enumerate() {
            if partial == Partial::None {
                let part = if at == 0 { &mut self.first } else { &mut self.later };
                part.add(if byte.is_ascii() { byte.into() } else { 0 }, token);
            }
            partial = match partial.push(byte, Spelling::Raw) {
                Decoded::Part(next) => next,
                Decoded::Char(c) if !c.is_ascii() => {
                    self.postings.push((c, token));
                    Partial::None
                }
                _ => Partial::None,
            };
        }
        self.cut_short.extend(partial.utf8_outcomes().map(|outcomes| (outcomes, token)));
    }

    /// About how many tokens start with one of `first` and then one of `second`.
    pub(crate) fn pairs(&self, first: Symbols, second: Symbols) -> u64 {
        self.first.weight(first) * self.later.weight(second) / self.later_total.max(1)
    }

    /// The tokens that hold a character of this range beyond ASCII, each with that character.
    pub(crate) fn holding(&self, (first, last): Range) -> &[(char, u32)] {
        let rest = &self.postings[self.postings.partition_point(|&(c, _)| c < first)..];
        &rest[..rest.partition_point(|&(c, _)| c <= last)]
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let rows = self.first.rows.iter().chain(&self.later.rows);
        rows.map(|row| row.len() * 4).sum::<usize>() + self.postings.capacity() * 8
    }
}
