//! Which tokens stay inside a text, as rows by their number of characters.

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
    /// The character that they end in.
    pub(crate) partial: Partial,
}

impl Scan {
    /// `None` if no JSON string may hold the bytes.
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        Self::spelled(bytes, Spelling::Any)
    }

    fn spelled(bytes: &[u8], spelling: Spelling) -> Option<Self> {
        let mut scan = Self { chars: 0, is_shortest: true, close: None, partial: Partial::None };
        for (at, &byte) in bytes.iter().enumerate() {
            let partial = scan.partial;
            scan.partial = match partial.push(byte, spelling) {
                Decoded::Invalid => return None,
                Decoded::Quote => return Some(Self { close: Some(at), ..scan }),
                Decoded::Char(_) => Partial::None,
                Decoded::Part(next) => next,
            };
            scan.is_shortest &= partial == Partial::None
                || partial.push(byte, Spelling::Shortest) != Decoded::Invalid;
            scan.chars = scan.chars.saturating_add((partial == Partial::None).into());
        }
        Some(scan)
    }
}

/// The tokens as the content of a JSON string, or of bare text.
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
    /// The tokens that are whole UTF-8 and stand for themselves. Nearly all do.
    pub(crate) plain: Box<[u32]>,
}

impl Content {
    /// `spelling` is [`Spelling::Any`] for JSON and [`Spelling::Raw`] for bare text.
    pub(crate) fn new(vocabulary: &Vocabulary, spelling: Spelling) -> Self {
        let blank = || row::from_tokens(vocabulary.mask_words(), []);
        let mut content = Self {
            by_length: Vec::new(),
            up_to: Vec::new(),
            length_rows: Vec::new(),
            chars: vec![0; vocabulary.len()],
            longest_escaped: 0,
            plain: blank(),
        };
        for (token, bytes) in super::texts(vocabulary) {
            let chars = match Scan::spelled(bytes, spelling) {
                Some(Scan { chars, is_shortest: true, close: None, .. }) => chars,
                Some(Scan { chars, close: None, .. }) => {
                    content.longest_escaped = content.longest_escaped.max(chars.into());
                    continue;
                }
                _ => continue,
            };
            let is_escaped = spelling != Spelling::Raw && bytes.contains(&b'\\');
            row::put(&mut content.plain, token, !is_escaped && str::from_utf8(bytes).is_ok());
            content.chars[token as usize] = chars;
            content.by_length.push(token);
        }
        content.add_length_rows(blank());
        content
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

    pub(crate) fn heap_bytes(&self) -> usize {
        let rows = self.length_rows.iter().chain([&self.plain]);
        rows.map(|row| row.len() * 4).sum::<usize>()
            + self.by_length.capacity() * 4
            + self.chars.len() * 2
    }
}
