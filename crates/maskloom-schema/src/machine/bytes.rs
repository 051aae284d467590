//! Sets of bytes.

use super::Spelling;
use crate::language::{ClassId, Language, StateId};

/// A set of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    /// Every byte.
    pub const ALL: Self = Self([u64::MAX; 4]);

    /// The ASCII bytes whose bits are set in `ascii`, and either all the others or none.
    #[inline]
    pub fn new(ascii: u128, beyond_ascii: bool) -> Self {
        let others = if beyond_ascii { u64::MAX } else { 0 };
        Self([ascii as u64, (ascii >> 64) as u64, others, others])
    }

    /// The first bytes of the characters of a class, and perhaps more beyond ASCII.
    pub fn starts(language: &Language, class: ClassId, spelling: Spelling) -> Self {
        const ESCAPED: u128 = 0xffff_ffff | 1 << b'"';
        let (ranges, mut ascii) = (language.class_ranges(class), 0);
        for &(first, last) in ranges.iter().take_while(|(first, _)| first.is_ascii()) {
            ascii |= u128::MAX << first as u32 & u128::MAX >> (127 - (last as u32).min(127));
        }
        if spelling != Spelling::Raw && ascii & ESCAPED != 0 {
            ascii = ascii & !ESCAPED | 1 << b'\\';
        }
        Self::new(ascii, ranges.last().is_some_and(|(_, last)| !last.is_ascii()))
    }

    /// Its ASCII bytes, as [`Self::new`] takes them.
    #[inline]
    pub fn ascii(&self) -> u128 {
        u128::from(self.0[0]) | u128::from(self.0[1]) << 64
    }

    /// The number of bytes.
    #[inline]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Adds a byte.
    #[inline]
    pub fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
    }

    /// Whether it holds `byte`.
    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// Adds the first bytes of the characters that may follow `state`, and perhaps more.
    pub(super) fn add_starts(&mut self, language: &Language, state: StateId, spelling: Spelling) {
        for (class, _) in language.edges(state) {
            *self = *self | Self::starts(language, class, spelling);
        }
    }

    /// Takes out the first of `preferred` that it holds, or else its lowest byte.
    pub(super) fn pop(&mut self, preferred: &[u8]) -> Option<u8> {
        let Some(&byte) = preferred.iter().find(|&&byte| self.contains(byte)) else {
            return self.pop_lowest();
        };
        self.0[usize::from(byte / 64)] &= !(1 << (byte % 64));
        Some(byte)
    }

    #[inline]
    fn pop_lowest(&mut self) -> Option<u8> {
        let word = self.0.iter().position(|&bits| bits != 0)?;
        let bit = self.0[word].trailing_zeros();
        self.0[word] &= self.0[word] - 1;
        Some(word as u8 * 64 + bit as u8)
    }

    /// The bytes, in rising order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || self.pop_lowest())
    }
}

impl std::ops::BitOr for ByteSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl std::ops::BitAnd for ByteSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Extend<u8> for ByteSet {
    #[inline]
    fn extend<I: IntoIterator<Item = u8>>(&mut self, bytes: I) {
        bytes.into_iter().for_each(|byte| self.insert(byte));
    }
}
