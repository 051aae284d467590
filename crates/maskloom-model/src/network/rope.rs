//! Rotary position embedding.

use super::Shape;

/// The rotations for the tokens of one pass, which every layer shares.
pub(super) struct Rope {
    /// For each token, the sine and cosine of each pair.
    turns: Vec<(f32, f32)>,
    pairs: usize,
    interleaved: bool,
}

impl Rope {
    pub(super) fn at(shape: &Shape, positions: impl Iterator<Item = usize>) -> Self {
        let turns = |at: usize| shape.frequencies.iter().map(move |f| (at as f32 * f).sin_cos());
        Self {
            turns: positions.flat_map(turns).collect(),
            pairs: shape.frequencies.len(),
            interleaved: shape.interleaved,
        }
    }

    /// Rotates `rows`, which holds the same number of heads for each token.
    pub(super) fn turn(&self, rows: &mut [f32]) {
        let width = rows.len() / (self.turns.len() / self.pairs);
        let (stride, apart) = if self.interleaved { (2, 1) } else { (1, self.pairs) };
        for (row, turns) in rows.chunks_exact_mut(width).zip(self.turns.chunks_exact(self.pairs)) {
            for head in row.chunks_exact_mut(2 * self.pairs) {
                for (pair, &(sin, cos)) in turns.iter().enumerate() {
                    let (i, j) = (pair * stride, pair * stride + apart);
                    (head[i], head[j]) =
                        (head[i] * cos - head[j] * sin, head[j] * cos + head[i] * sin);
                }
            }
        }
    }
}
