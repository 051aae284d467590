//! Applies a mask row to logits.
//!
//! A table turns each byte of the row into eight lanes to blend with. That has no branch, so its
//! time does not depend on the mask, and it vectorises on every processor's base instruction set.
//! A plain `if` on each bit is several times slower, with AVX2's masked stores too.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

/// A mask row has fewer bits than there are logits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a row of {words} words is too short for {logits} logits; give the vocabulary the model's \
     logit count with `with_width`, and size rows by `mask_words`"
)]
pub struct MaskTooShort {
    /// The length of the row.
    pub words: usize,
    /// The number of logits.
    pub logits: usize,
}

/// Sets the logit of every token that `row` does not allow to minus infinity.
///
/// Token `t` is allowed when bit `t % 32` of `row[t / 32]` is set. Allowed logits keep their exact
/// bits. A row may be longer than the logits need; a shorter one is an error and changes nothing.
pub fn apply_mask<L: Logit>(logits: &mut [L], row: &[u32]) -> Result<(), MaskTooShort> {
    if row.len() < logits.len().div_ceil(32) {
        return Err(MaskTooShort { words: row.len(), logits: logits.len() });
    }
    L::mask(logits, row);
    Ok(())
}

/// A number type that [`apply_mask`] takes: `f32`, [`half::f16`] or [`half::bf16`].
pub trait Logit: sealed::Kernel {}

impl Logit for f32 {}
impl Logit for f16 {}
impl Logit for bf16 {}

mod sealed {
    pub trait Kernel: Sized {
        /// `row` has a bit for each logit.
        fn mask(logits: &mut [Self], row: &[u32]);
    }
}

/// For each byte of a row, eight integers that are all ones where its bit is set.
macro_rules! lanes {
    ($integer:ty) => {{
        let mut lanes = [[0; 8]; 256];
        let mut index = 0;
        while index < 256 * 8 {
            let (byte, bit) = (index / 8, index % 8);
            lanes[byte][bit] = <$integer>::MAX * (byte >> bit & 1) as $integer;
            index += 1;
        }
        lanes
    }};
}

static SINGLE_LANES: [[u32; 8]; 256] = lanes!(u32);
static HALF_LANES: [[u16; 8]; 256] = lanes!(u16);

impl sealed::Kernel for f32 {
    fn mask(logits: &mut [Self], row: &[u32]) {
        let masked = Self::NEG_INFINITY.to_bits();
        blend(logits, row, &SINGLE_LANES, |logit, keep| {
            Self::from_bits(logit.to_bits() & keep | masked & !keep)
        });
    }
}

impl sealed::Kernel for f16 {
    fn mask(logits: &mut [Self], row: &[u32]) {
        mask_halves(logits.reinterpret_cast_mut(), row, Self::NEG_INFINITY.to_bits());
    }
}

impl sealed::Kernel for bf16 {
    fn mask(logits: &mut [Self], row: &[u32]) {
        mask_halves(logits.reinterpret_cast_mut(), row, Self::NEG_INFINITY.to_bits());
    }
}

fn mask_halves(logits: &mut [u16], row: &[u32], masked: u16) {
    blend(logits, row, &HALF_LANES, |logit, keep| logit & keep | masked & !keep);
}

#[inline(always)]
fn blend<T: Copy, Lane: Copy>(
    logits: &mut [T],
    row: &[u32],
    lanes: &[[Lane; 8]; 256],
    choose: impl Fn(T, Lane) -> T,
) {
    let (chunks, rest) = logits.as_chunks_mut::<32>();
    for (chunk, word) in chunks.iter_mut().zip(row) {
        for (eight, byte) in chunk.as_chunks_mut::<8>().0.iter_mut().zip(word.to_le_bytes()) {
            let keep = lanes[usize::from(byte)];
            *eight = std::array::from_fn(|lane| choose(eight[lane], keep[lane]));
        }
    }
    for (bit, logit) in rest.iter_mut().enumerate() {
        let byte = row[chunks.len()].to_le_bytes()[bit / 8];
        *logit = choose(*logit, lanes[usize::from(byte)][bit % 8]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<L: Logit + Copy>(from_bits: fn(u32) -> L, to_bits: fn(L) -> u32, masked: L) {
        let mut random = fastrand::Rng::with_seed(1);
        for len in (0..200).chain([4099]) {
            let words = usize::div_ceil(len, 32) + random.usize(0..2);
            let word = |_| [0, u32::MAX, random.u32(..)][random.usize(0..3)];
            let row: Vec<u32> = (0..words).map(word).collect();
            let before: Vec<L> = (0..len).map(|_| from_bits(random.u32(..))).collect();
            let mut after = before.clone();
            apply_mask(&mut after, &row).unwrap();
            for token in 0..len {
                let allowed = row[token / 32] >> (token % 32) & 1 == 1;
                let expected = if allowed { before[token] } else { masked };
                assert_eq!(to_bits(after[token]), to_bits(expected), "token {token} of {len}");
            }
        }
    }

    #[test]
    fn masks_exactly_the_refused_tokens() {
        check(f32::from_bits, f32::to_bits, f32::NEG_INFINITY);
        check(|bits| f16::from_bits(bits as u16), |x| x.to_bits().into(), f16::NEG_INFINITY);
        check(|bits| bf16::from_bits(bits as u16), |x| x.to_bits().into(), bf16::NEG_INFINITY);
    }

    #[test]
    fn a_short_row_changes_nothing() {
        let mut logits = [1.0; 33];
        assert_eq!(
            apply_mask::<f32>(&mut logits, &[0]),
            Err(MaskTooShort { words: 1, logits: 33 })
        );
        assert_eq!(logits, [1.0; 33]);
    }
}
