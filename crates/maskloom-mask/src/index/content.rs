//! What tokens do inside a string, as rows that masks are put together from.

use maskloom_schema::machine::{Decoded, Partial, Spelling};

use crate::row;
use crate::vocabulary::Vocabulary;

/// How some bytes read from between two characters of a string.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scan {
    /// The characters that they begin before any closing quote.
    pub(crate) chars: u16,
    pub(crate) is_shortest: bool,
    /// The index of the closing quote.
    pub(crate) close: Option<usize>,
}

impl Scan {
    /// `None` if no string may hold the bytes.
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        let (mut scan, mut partial) =
            (Self { chars: 0, is_shortest: true, close: None }, Partial::None);
        for (at, &byte) in bytes.iter().enumerate() {
            let next = match partial.push(byte, Spelling::Any) {
                Decoded::Invalid => return None,
                Decoded::Quote => return Some(Self { close: Some(at), ..scan }),
                Decoded::Char(_) => Partial::None,
                Decoded::Part(next) => next,
            };
            scan.is_shortest &= partial == Partial::None
                || partial.push(byte, Spelling::Shortest) != Decoded::Invalid;
            scan.chars += u16::from(partial == Partial::None);
            partial = next;
        }
        Some(scan)
    }
}

/// A set of symbols: a printable ASCII character is its own code, and every other one is [`OTHER`].
pub(crate) type Symbols = u128;

/// The symbol of all characters beyond ASCII.
pub(crate) const OTHER: usize = 0;

/// The symbols that plain tokens are made of.
pub(crate) const PLAIN: Symbols = Symbols::MAX << 0x20 & !(1 << b'"') & !(1 << b'\\') | 1 << OTHER;

const fn span(first: u8, last: u8) -> Symbols {
    Symbols::MAX >> (127 - last) & Symbols::MAX << first & PLAIN
}

/// Sets that patterns mostly take or leave whole, the larger ones first.
pub(crate) const GROUPS: [Symbols; 10] = [
    span(b'a', b'z'),
    span(b'A', b'Z'),
    span(b'g', b'z'),
    span(b'G', b'Z'),
    span(b'0', b'9'),
    span(b'!', b'*'),
    span(b';', b'?'),
    span(b'[', b'^'),
    span(b'{', 0x7f),
    span(b'a', b'f'),
];

/// The members of a set of symbols.
pub(crate) fn members(symbols: Symbols) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(symbols), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// A *plain* token is whole UTF-8 with no quote, backslash or control character. Nearly all are.
pub(crate) struct Content {
    /// The tokens that stay inside a string in the shortest spelling, by their number of
    /// characters.
    by_length: Vec<u32>,
    /// For each number of characters: how many of `by_length` have at most that many, and their
    /// row.
    up_to: Vec<(u32, u16)>,
    length_rows: Vec<Box<[u32]>>,
    /// By token, for those of `by_length`.
    pub(crate) chars: Vec<u16>,
    /// The most characters in a token that stays inside only in another spelling.
    pub(crate) longest_escaped: u32,
    pub(crate) plain: Box<[u32]>,
    /// For each symbol: the plain tokens that start with it, and those that hold it later. The
    /// rows of [`GROUPS`] follow.
    pub(crate) first: Vec<Box<[u32]>>,
    pub(crate) later: Vec<Box<[u32]>>,
    /// For each symbol: how many plain tokens start with it, and how often it comes later.
    weights: [[u32; 128]; 2],
    later_total: u64,
    /// The characters beyond ASCII, each with a plain token that holds it. Sorted.
    postings: Vec<(char, u32)>,
    /// The tokens that end inside a character, with what it can become. In `first`, `later` and
    /// `postings` they count as plain.
    pub(crate) cut_short: Vec<((char, char), u32)>,
}

impl Content {
    pub(crate) fn new(vocabulary: &Vocabulary) -> Self {
        let blank = || row::from_tokens(vocabulary.mask_words(), []);
        let by_symbol = || {
            (0..128)
                .map(|symbol| if PLAIN >> symbol & 1 != 0 { blank() } else { Box::default() })
                .collect()
        };
        let mut content = Self {
            by_length: Vec::new(),
            up_to: Vec::new(),
            length_rows: Vec::new(),
            chars: vec![0; vocabulary.len()],
            longest_escaped: 0,
            plain: blank(),
            first: by_symbol(),
            later: by_symbol(),
            weights: [[0; 128]; 2],
            later_total: 0,
            postings: Vec::new(),
            cut_short: Vec::new(),
        };
        for (token, bytes) in super::texts(vocabulary) {
            let chars = match Scan::of(bytes) {
                Some(Scan { chars, is_shortest: true, close: None }) => chars,
                Some(Scan { chars, close: None, .. }) => {
                    content.longest_escaped = content.longest_escaped.max(chars.into());
                    continue;
                }
                _ => continue,
            };
            if !bytes.contains(&b'\\') {
                content.add_symbols(token, bytes);
            }
            content.chars[token as usize] = chars;
            content.by_length.push(token);
        }
        for rows in [&mut content.first, &mut content.later] {
            for group in GROUPS {
                let mut union = blank();
                members(group).for_each(|symbol| row::add(&mut union, &rows[symbol]));
                rows.push(union);
            }
        }
        content.later_total = content.later_weight(PLAIN);
        content.postings.sort_unstable();
        content.postings.dedup();
        content.add_length_rows(blank());
        content
    }

    /// Enters a token that is plain, or would be if its last character were whole.
    fn add_symbols(&mut self, token: u32, bytes: &[u8]) {
        let mut partial = Partial::None;
        for (at, &byte) in bytes.iter().enumerate() {
            if partial == Partial::None {
                let symbol = if byte.is_ascii() { byte.into() } else { OTHER };
                self.weights[usize::from(at > 0)][symbol] += 1;
                row::set(
                    &mut if at == 0 { &mut self.first } else { &mut self.later }[symbol],
                    token,
                );
            }
            partial = match partial.push(byte, Spelling::Shortest) {
                Decoded::Part(next) => next,
                Decoded::Char(c) if !c.is_ascii() => {
                    self.postings.push((c, token));
                    Partial::None
                }
                _ => Partial::None,
            };
        }
        match partial.utf8_outcomes() {
            Some(outcomes) => self.cut_short.push((outcomes, token)),
            None => row::set(&mut self.plain, token),
        }
    }

    fn add_length_rows(&mut self, mut row: Box<[u32]>) {
        self.by_length.sort_by_key(|&token| self.chars[token as usize]);
        let mut count = 0;
        for group in
            self.by_length.chunk_by(|&a, &b| self.chars[a as usize] == self.chars[b as usize])
        {
            self.up_to.resize(
                self.chars[group[0] as usize].into(),
                (count, self.length_rows.len() as u16),
            );
            self.length_rows.push(row.clone());
            row::set_all(&mut row, group);
            count += group.len() as u32;
        }
        self.up_to.push((count, self.length_rows.len() as u16));
        self.length_rows.push(row);
    }

    /// The most characters in a token.
    #[inline]
    pub(crate) fn longest(&self) -> u32 {
        self.up_to.len() as u32 - 1
    }

    /// The tokens that stay inside a string in the shortest spelling, and begin at most `chars`
    /// characters.
    #[inline]
    pub(crate) fn at_most(&self, chars: u32) -> &[u32] {
        &self.length_rows[usize::from(self.up_to[chars.min(self.longest()) as usize].1)]
    }

    /// Those of them that begin more than `fewest`.
    pub(crate) fn between(&self, fewest: u32, chars: u32) -> &[u32] {
        let count = |chars: u32| self.up_to[chars.min(self.longest()) as usize].0 as usize;
        &self.by_length[count(fewest)..count(chars)]
    }

    /// How many plain tokens start with one of `symbols`.
    pub(crate) fn weight(&self, symbols: Symbols) -> u32 {
        members(symbols).map(|symbol| self.weights[0][symbol]).sum()
    }

    /// About how many plain tokens start with one of `first` and then one of `second`.
    pub(crate) fn pairs(&self, first: Symbols, second: Symbols) -> u32 {
        (u64::from(self.weight(first)) * self.later_weight(second) / self.later_total.max(1)) as u32
    }

    /// How often one of `symbols` comes later in a plain token.
    pub(crate) fn later_weight(&self, symbols: Symbols) -> u64 {
        members(symbols).map(|symbol| u64::from(self.weights[1][symbol])).sum()
    }

    /// The plain tokens that hold a character of this range beyond ASCII, each with that character.
    pub(crate) fn holding(&self, (first, last): (char, char)) -> &[(char, u32)] {
        let rest = &self.postings[self.postings.partition_point(|&(c, _)| c < first)..];
        &rest[..rest.partition_point(|&(c, _)| c <= last)]
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let rows =
            self.length_rows.iter().chain(&self.first).chain(&self.later).chain([&self.plain]);
        rows.map(|row| row.len() * 4).sum::<usize>()
            + self.by_length.capacity() * 4
            + self.chars.len() * 2
            + self.postings.capacity() * 8
    }
}
