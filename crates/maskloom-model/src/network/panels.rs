//! Products with a `bf16` matrix, in the widest vectors that the processor has at run time.
//!
//! The matrix is cut into panels of two vectors' worth of rows. A panel stores, column by column,
//! one word for each lane: the first vector's weight in its low half, the second's in its high
//! half. A `bf16` is the high half of an `f32`, so a shift and a mask widen both.
//!
//! Invariant: each output is summed in column order, whatever else is in the batch. So a seeded
//! answer does not depend on what other requests are running.

use candle_core::Result;
use half::bf16;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::linear::{Matrix, by_input};

/// Inputs multiplied at once. Two sums for each, and the weights, fill sixteen registers.
const TILE: usize = 6;
/// Panels in one task of the thread pool.
const PANELS_PER_TASK: usize = 2;

pub(super) struct Panels {
    arch: Arch,
    lanes: usize,
    rows: usize,
    columns: usize,
    words: Vec<u32>,
}

impl Panels {
    pub(super) fn pack(weights: &[bf16], columns: usize) -> Self {
        let arch = Arch::new();
        let (lanes, rows) = (arch.dispatch(Lanes), weights.len() / columns);
        let mut words = vec![0; rows.div_ceil(2 * lanes) * columns * lanes];
        let panels = words.par_chunks_mut(columns * lanes);
        panels.zip(weights.par_chunks(2 * lanes * columns)).for_each(|(panel, weights)| {
            for (row, weights) in weights.chunks_exact(columns).enumerate() {
                let (lane, shift) = (row % lanes, row / lanes * 16);
                for (column, weight) in panel.chunks_exact_mut(lanes).zip(weights) {
                    column[lane] |= u32::from(weight.to_bits()) << shift;
                }
            }
        });
        Self { arch, lanes, rows, columns, words }
    }
}

impl Matrix for Panels {
    fn row(&self, row: usize) -> Result<Vec<f32>> {
        let Self { lanes, columns, .. } = *self;
        let start = row / (2 * lanes) * columns * lanes + row % lanes;
        let shift = row / lanes % 2 * 16;
        let words = self.words[start..].iter().step_by(lanes).take(columns);
        Ok(words.map(|word| f32::from_bits(word >> shift << 16)).collect())
    }

    fn multiply(&self, x: &[f32]) -> Result<Vec<f32>> {
        let Self { lanes, rows, columns, .. } = *self;
        let (inputs, width) = (x.len() / columns, 2 * lanes);
        let mut sums = vec![0.0; rows.div_ceil(width) * inputs * width];
        let pieces =
            sums.par_chunks_mut(inputs * width).zip(self.words.par_chunks(columns * lanes));
        pieces.with_min_len(PANELS_PER_TASK).for_each(|(sums, panel)| {
            self.arch.dispatch(Product { panel, x, sums });
        });
        Ok(by_input(&sums, width, rows))
    }
}

struct Lanes;

impl WithSimd for Lanes {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
    }
}

struct Product<'a> {
    panel: &'a [u32],
    x: &'a [f32],
    sums: &'a mut [f32],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (panel, _) = S::as_simd_u32s(self.panel);
        let (sums, _) = S::as_mut_simd_f32s(self.sums);
        for (x, sums) in self.x.chunks(TILE * panel.len()).zip(sums.chunks_mut(2 * TILE)) {
            match sums.len() / 2 {
                1 => tile::<S, 1>(simd, panel, x, sums),
                2 => tile::<S, 2>(simd, panel, x, sums),
                3 => tile::<S, 3>(simd, panel, x, sums),
                4 => tile::<S, 4>(simd, panel, x, sums),
                5 => tile::<S, 5>(simd, panel, x, sums),
                _ => tile::<S, TILE>(simd, panel, x, sums),
            }
        }
    }
}

#[inline(always)]
fn tile<S: Simd, const N: usize>(simd: S, panel: &[S::u32s], x: &[f32], out: &mut [S::f32s]) {
    let mut inputs = [x; N];
    for (index, input) in inputs.iter_mut().enumerate() {
        *input = &x[index * panel.len()..][..panel.len()];
    }
    let mut sums = [[simd.splat_f32s(0.0); 2]; N];
    for (column, &word) in panel.iter().enumerate() {
        let low = simd.transmute_f32s_u32s(simd.wrapping_dyn_shl_u32s(word, simd.splat_u32s(16)));
        let high = simd.transmute_f32s_u32s(simd.and_u32s(word, simd.splat_u32s(0xffff_0000)));
        for index in 0..N {
            let value = simd.splat_f32s(inputs[index][column]);
            sums[index][0] = simd.mul_add_e_f32s(low, value, sums[index][0]);
            sums[index][1] = simd.mul_add_e_f32s(high, value, sums[index][1]);
        }
    }
    out.copy_from_slice(sums.as_flattened());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_and_rows_match_the_plain_matrix() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let (rows, columns, inputs) = (rng.usize(1..80), rng.usize(1..40), rng.usize(1..15));
            // Small whole numbers make every sum exact.
            let mut draw = |len| (0..len).map(|_| f32::from(rng.i8(-9..9))).collect::<Vec<_>>();
            let (weights, x) = (draw(rows * columns), draw(inputs * columns));
            let narrow: Vec<_> = weights.iter().copied().map(bf16::from_f32).collect();
            let panels = Panels::pack(&narrow, columns);

            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let products =
                x.chunks(columns).flat_map(|x| weights.chunks(columns).map(|w| dot(x, w)));
            assert_eq!(panels.multiply(&x).unwrap(), products.collect::<Vec<_>>());
            assert_eq!(
                (0..rows).flat_map(|row| panels.row(row).unwrap()).collect::<Vec<_>>(),
                weights
            );
        }
    }
}
