//! Which tokens hold which characters, as rows that the masks of patterns are put together from.
//!
//! Only *regular* tokens are entered: those that are UTF-8, or the start of it, and hold no NUL.

use maskloom_schema::machine::{Decoded, Partial, Spelling};

use crate::row::{self, TokenSet};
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

/// First symbols after which tokens go on alike. A symbol belongs to the first set that has it.
const LEADS: [Symbols; 6] =
    [span(b'a', b'z'), span(b'A', b'Z'), span(b'0', b'9'), 1 << b' ', OTHER, Symbols::MAX];

fn lead_of(symbol: usize) -> usize {
    LEADS.iter().take_while(|&lead| lead >> symbol & 1 == 0).count()
}

/// The characters from the first to the second.
pub(crate) type Range = (char, char);

/// The codes of a set's members.
fn members(symbols: Symbols) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(symbols), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// How many tokens have each symbol.
#[derive(Clone)]
pub(crate) struct Weights([f32; 128]);

impl Weights {
    const NONE: Self = Self([0.0; 128]);

    pub(crate) fn of(&self, symbols: Symbols) -> f32 {
        members(symbols).map(|symbol| self.0[symbol]).sum()
    }
}

/// The tokens that have each symbol in some part of them.
pub(crate) struct Occurrences {
    words: usize,
    /// By symbol, and then for each of [`GROUPS`].
    sets: Vec<TokenSet>,
}

impl Occurrences {
    fn new(words: usize, by_symbol: &[Box<[u32]>]) -> Self {
        let mut all =
            Self { words, sets: by_symbol.iter().map(|row| TokenSet::of_row(row)).collect() };
        for group in GROUPS {
            all.sets.push(TokenSet::of_row(&all.row(group)));
        }
        all
    }

    /// The tokens that have one of `symbols`.
    pub(crate) fn row(&self, mut symbols: Symbols) -> Box<[u32]> {
        let mut row = row::from_tokens(self.words, []);
        for (group, union) in GROUPS.iter().zip(&self.sets[128..]) {
            if symbols & group == *group {
                union.add_to(&mut row);
                symbols &= !group;
            }
        }
        members(symbols).for_each(|symbol| self.sets[symbol].add_to(&mut row));
        row
    }
}

/// The symbols of a vocabulary.
pub(crate) struct SymbolIndex {
    /// In a token's first character, and in its others.
    pub(crate) first: Occurrences,
    pub(crate) later: Occurrences,
    /// The tokens that start with each symbol.
    pub(crate) starts: Weights,
    /// For each of [`LEADS`]: the share of its tokens that hold each symbol later.
    sequels: [Weights; LEADS.len()],
    /// The characters beyond ASCII, each with a token that holds it. Sorted.
    postings: Vec<(char, u32)>,
    /// The tokens that end inside a character, with what it can become.
    pub(crate) cut_short: Vec<(Range, u32)>,
}

impl SymbolIndex {
    pub(crate) fn new(vocabulary: &Vocabulary) -> Self {
        let words = vocabulary.mask_words();
        let [mut first, mut later] = [(); 2].map(|()| vec![row::from_tokens(words, []); 128]);
        let (mut starts, mut sequels) = (Weights::NONE, [Weights::NONE; LEADS.len()]);
        let (mut postings, mut cut_short, mut led) = (Vec::new(), Vec::new(), [0.0; LEADS.len()]);
        for (token, bytes) in super::texts(vocabulary).filter(|(_, bytes)| !bytes.contains(&0)) {
            let Some((whole, outcomes)) = decode(bytes) else { continue };
            let mut symbols = whole.bytes().filter(|byte| !(0x80..0xc0).contains(byte));
            let mut next =
                || symbols.next().map(|byte| if byte.is_ascii() { byte.into() } else { 0 });
            let head = next().unwrap_or(0);
            let is_cut_later = outcomes.is_some() && !whole.is_empty();
            let tail =
                std::iter::from_fn(next).fold(is_cut_later.into(), |all, symbol| all | 1 << symbol);
            let lead = lead_of(head);
            row::set(&mut first[head], token);
            starts.0[head] += 1.0;
            led[lead] += 1.0;
            for symbol in members(tail) {
                row::set(&mut later[symbol], token);
                sequels[lead].0[symbol] += 1.0;
            }
            postings.extend(whole.chars().filter(|c| !c.is_ascii()).map(|c| (c, token)));
            cut_short.extend(outcomes.map(|outcomes| (outcomes, token)));
        }
        for (sequel, tokens) in sequels.iter_mut().zip(led) {
            sequel.0 = sequel.0.map(|holders| holders / f32::max(tokens, 1.0));
        }
        postings.sort_unstable();
        postings.dedup();
        let [first, later] = [first, later].map(|rows| Occurrences::new(words, &rows));
        Self { first, later, starts, sequels, postings, cut_short }
    }

    /// About how many of the tokens that start with one of `first` hold each symbol later.
    pub(crate) fn sequels(&self, mut first: Symbols) -> Weights {
        let mut weights = Weights::NONE;
        for (lead, shares) in LEADS.iter().zip(&self.sequels) {
            let tokens = self.starts.of(first & lead);
            if tokens > 0.0 {
                weights.0.iter_mut().zip(shares.0).for_each(|(sum, share)| *sum += tokens * share);
            }
            first &= !lead;
        }
        weights
    }

    /// The tokens that hold a character of this range beyond ASCII, each with that character.
    pub(crate) fn holding(&self, (first, last): Range) -> &[(char, u32)] {
        let rest = &self.postings[self.postings.partition_point(|&(c, _)| c < first)..];
        &rest[..rest.partition_point(|&(c, _)| c <= last)]
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let sets = self.first.sets.iter().chain(&self.later.sets);
        sets.map(TokenSet::heap_bytes).sum::<usize>() + self.postings.capacity() * 8
    }
}

/// The whole characters of a regular token, and what a last one that is cut short can become.
fn decode(bytes: &[u8]) -> Option<(&str, Option<Range>)> {
    let whole = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let push = |partial: Partial, &byte: &u8| match partial.push(byte, Spelling::Raw) {
        Decoded::Part(next) => Some(next),
        _ => None,
    };
    Some((whole, bytes[whole.len()..].iter().try_fold(Partial::None, push)?.utf8_outcomes()))
}
