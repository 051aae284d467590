//! Token masks: token `t` is allowed when bit `t % 32` of word `t / 32` is set.
//!
//! Invariant: only ids of the vocabulary are ever set. Models pad their logits, so a stray bit
//! would let the sampler pick a token that does not exist.

/// From this many tokens on, a row is quicker to add than a list.
pub(crate) const DENSE: usize = 800;

/// Allows a token.
#[inline]
pub fn set(row: &mut [u32], token: u32) {
    row[token as usize / 32] |= 1 << (token % 32);
}

/// Allows or forbids a token.
#[inline]
pub fn put(row: &mut [u32], token: u32, is_allowed: bool) {
    let word = &mut row[token as usize / 32];
    *word = *word & !(1 << (token % 32)) | u32::from(is_allowed) << (token % 32);
}

/// Whether a token is allowed.
#[inline]
pub fn has(row: &[u32], token: u32) -> bool {
    row[token as usize / 32] >> (token % 32) & 1 != 0
}

/// The allowed tokens, in rising order.
pub fn tokens(row: &[u32]) -> impl Iterator<Item = u32> {
    (0..).zip(row).flat_map(|(index, &word)| {
        let rests = std::iter::successors((word != 0).then_some(word), |rest| {
            Some(rest & (rest - 1)).filter(|&rest| rest != 0)
        });
        rests.map(move |rest| index * 32 + rest.trailing_zeros())
    })
}

/// Appends the allowed tokens of a sparse row, unless `out` would get many more than `most`.
/// Says whether it did.
pub(crate) fn list(row: &[u32], most: usize, out: &mut Vec<u32>) -> bool {
    let (blocks, rest) = row.as_chunks::<8>();
    for (first, words) in (0..).step_by(8 * 32).zip(blocks) {
        if *words != [0; 8] {
            tokens(words).for_each(|token| out.push(first + token));
            if out.len() > most {
                return false;
            }
        }
    }
    out.extend(tokens(rest).map(|token| blocks.len() as u32 * 8 * 32 + token));
    true
}

#[inline]
pub(crate) fn set_all(row: &mut [u32], tokens: &[u32]) {
    tokens.iter().for_each(|&token| set(row, token));
}

#[inline]
pub(crate) fn add(row: &mut [u32], other: &[u32]) {
    row.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

/// Forbids the tokens that `other` forbids.
pub(crate) fn keep(row: &mut [u32], other: &[u32]) {
    row.iter_mut().zip(other).for_each(|(word, other)| *word &= other);
}

/// Forbids the tokens that `other` allows.
pub(crate) fn remove(row: &mut [u32], other: &[u32]) {
    row.iter_mut().zip(other).for_each(|(word, other)| *word &= !other);
}

pub(crate) fn from_tokens(words: usize, tokens: impl IntoIterator<Item = u32>) -> Box<[u32]> {
    let mut row = vec![0; words].into_boxed_slice();
    tokens.into_iter().for_each(|token| set(&mut row, token));
    row
}

/// Tokens in whichever form is quicker to add to a row.
pub(crate) enum TokenSet {
    Row(Box<[u32]>),
    List(Box<[u32]>),
}

impl TokenSet {
    pub(crate) fn of_row(row: &[u32]) -> Self {
        let mut tokens = Vec::new();
        if list(row, DENSE, &mut tokens) {
            Self::List(tokens.into())
        } else {
            Self::Row(row.into())
        }
    }

    pub(crate) fn of_tokens(tokens: &[u32], words: usize) -> Self {
        match tokens.len() {
            ..DENSE => Self::List(tokens.into()),
            _ => Self::Row(from_tokens(words, tokens.iter().copied())),
        }
    }

    pub(crate) fn add_to(&self, row: &mut [u32]) {
        match self {
            Self::Row(other) => add(row, other),
            Self::List(tokens) => set_all(row, tokens),
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let (Self::Row(words) | Self::List(words)) = self;
        size_of_val(&**words)
    }
}

/// The caller's row while it is filled. Its old content is overwritten once, as late as possible,
/// so that a mask which starts from a stored row costs one copy and no clearing.
pub(crate) struct Canvas<'r> {
    row: &'r mut [u32],
    is_stale: bool,
}

impl<'r> Canvas<'r> {
    pub(crate) fn new(row: &'r mut [u32]) -> Self {
        Self { row, is_stale: true }
    }

    /// The row as filled so far.
    #[inline]
    pub(crate) fn row(&mut self) -> &mut [u32] {
        if std::mem::take(&mut self.is_stale) {
            self.row.fill(0);
        }
        self.row
    }

    #[inline]
    pub(crate) fn set_all(&mut self, tokens: &[u32]) {
        set_all(self.row(), tokens);
    }

    #[inline]
    pub(crate) fn add(&mut self, other: &[u32]) {
        if std::mem::take(&mut self.is_stale) {
            self.row.copy_from_slice(other)
        } else {
            add(self.row, other)
        }
    }

    /// Adds the tokens that both rows allow.
    pub(crate) fn add_both(&mut self, first: &[u32], second: &[u32]) {
        let keep = if std::mem::take(&mut self.is_stale) { 0 } else { u32::MAX };
        for ((word, first), second) in self.row.iter_mut().zip(first).zip(second) {
            *word = *word & keep | first & second;
        }
    }
}
