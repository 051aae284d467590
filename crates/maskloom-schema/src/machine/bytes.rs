//! Sets of bytes.

use super::Spelling;
use crate::language::{Language, StateId};

/// A set of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    /// Every byte.
    pub const ALL: Self = Self([u64::MAX; 4]);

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
            let ranges = language.class_ranges(class);
            for &(first, last) in ranges.iter().take_while(|(first, _)| first.is_ascii()) {
                let is_escaped = |byte| spelling != Spelling::Raw && (byte < b' ' || byte == b'"');
                self.extend(
                    (first as u8..=last.min('\u{7f}') as u8)
                        .map(|byte| if is_escaped(byte) { b'\\' } else { byte }),
                );
            }
            if ranges.last().is_some_and(|(_, last)| !last.is_ascii()) {
                self.0[3] = u64::MAX;
            }
        }
    }

    pub(super) fn add_all(&mut self, other: Self) {
        self.0 = std::array::from_fn(|word| self.0[word] | other.0[word]);
    }

    /// Takes out the lowest byte.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<u8> {
        let word = self.0.iter().position(|&bits| bits != 0)?;
        let bit = self.0[word].trailing_zeros();
        self.0[word] &= self.0[word] - 1;
        Some(word as u8 * 64 + bit as u8)
    }

    /// The bytes, in rising order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || self.pop())
    }
}

impl Extend<u8> for ByteSet {
    #[inline]
    fn extend<I: IntoIterator<Item = u8>>(&mut self, bytes: I) {
        bytes.into_iter().for_each(|byte| self.insert(byte));
    }
}
