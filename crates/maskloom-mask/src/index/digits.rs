//! The tokens that are one to three digits, by value, so that a range of numbers is a slice.

use crate::row;

/// Below this many tokens, setting their bits is quicker than adding their words.
const DENSE: usize = 200;

#[derive(Default)]
pub(crate) struct Digits {
    /// For each length from one: the tokens in the order of their values.
    by_length: Vec<ByValue>,
    /// The three-digit tokens from 100 up: their first word, and the words from there.
    hundreds: Option<(usize, Box<[u32]>)>,
}

struct ByValue {
    tokens: Vec<u32>,
    /// Where each value starts, and the last ends.
    starts: Vec<u32>,
}

impl Digits {
    pub(super) fn new(tokens: &[(&[u8], u32)]) -> Self {
        let value = |digits: &[u8]| {
            digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'))
        };
        let longest = tokens.iter().map(|(digits, _)| digits.len()).max().unwrap_or(0);
        let by_length = (1..=longest).map(|len| {
            let mut found: Vec<_> = tokens
                .iter()
                .filter(|(digits, _)| digits.len() == len)
                .map(|&(digits, token)| (value(digits), token))
                .collect();
            found.sort_unstable();
            let starts = (0..=10_u32.pow(len as u32))
                .map(|value| found.partition_point(|&(other, _)| other < value) as u32)
                .collect();
            ByValue { tokens: found.iter().map(|&(_, token)| token).collect(), starts }
        });
        let mut digits = Self { by_length: by_length.collect(), hundreds: None };
        let hundreds = if longest == 3 { digits.tokens(3, 100, 999) } else { &[] };
        if let (true, Some(&first), Some(&last)) =
            (hundreds.len() >= DENSE, hundreds.iter().min(), hundreds.iter().max())
        {
            let words = row::from_tokens(last as usize / 32 + 1, hundreds.iter().copied());
            digits.hundreds = Some((first as usize / 32, words[first as usize / 32..].into()));
        }
        digits
    }

    /// The most digits in a token.
    #[inline]
    pub(crate) fn longest(&self) -> u32 {
        self.by_length.len() as u32
    }

    /// The tokens of `len` digits whose values lie from `first` to `last`.
    #[inline]
    pub(crate) fn tokens(&self, len: u32, first: u32, last: u32) -> &[u32] {
        let ByValue { tokens, starts } = &self.by_length[len as usize - 1];
        &tokens[starts[first as usize] as usize..starts[last as usize + 1] as usize]
    }

    /// Allows those tokens.
    #[inline]
    pub(crate) fn add(&self, row: &mut [u32], len: u32, first: u32, mut last: u32) {
        if let (3, ..=100, 999, Some((offset, words))) = (len, first, last, &self.hundreds) {
            row::add(&mut row[*offset..], words);
            last = 99;
        }
        row::set_all(row, self.tokens(len, first, last));
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let lists = self.by_length.iter().map(|list| list.tokens.len() + list.starts.len());
        (lists.sum::<usize>() + self.hundreds.as_ref().map_or(0, |(_, words)| words.len())) * 4
    }
}
