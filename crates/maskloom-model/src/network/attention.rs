//! Causal attention over each sequence's own keys and values.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{Input, Shape};

/// The keys and values of the tokens that a sequence has read.
#[derive(Default)]
pub(crate) struct Cache {
    len: usize,
    /// One for each key head of each layer.
    heads: Vec<Head>,
}

#[derive(Default)]
struct Head {
    keys: Vec<f32>,
    values: Vec<f32>,
}

impl Cache {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// A copy of the first `len` tokens, of which there must be at least one.
    pub(crate) fn prefix(&self, len: usize) -> Self {
        let cut = |all: &[f32]| all[..all.len() / self.len * len].to_vec();
        let heads = self.heads.iter().map(|h| Head { keys: cut(&h.keys), values: cut(&h.values) });
        Self { len, heads: heads.collect() }
    }

    /// Counts `tokens` as read, once every layer has stored them.
    pub(super) fn commit(&mut self, tokens: usize) {
        self.len += tokens;
    }
}

/// Stores one layer's new keys and values, and returns what each query reads from the cache.
pub(super) fn attend(
    shape: &Shape,
    layer: usize,
    inputs: &mut [Input],
    queries: &[f32],
    keys: &[f32],
    values: &[f32],
) -> Vec<f32> {
    let Shape { key_heads, head_size, .. } = *shape;
    let heads = layer * key_heads..(layer + 1) * key_heads;
    let mut fresh = keys.chunks_exact(head_size).zip(values.chunks_exact(head_size));
    for input in &mut *inputs {
        input.cache.heads.resize_with(shape.layers * key_heads, Head::default);
        let slots = heads.clone().cycle().take(input.tokens.len() * key_heads);
        for (slot, (key, value)) in slots.zip(&mut fresh) {
            input.cache.heads[slot].keys.extend_from_slice(key);
            input.cache.heads[slot].values.extend_from_slice(value);
        }
    }

    // What each token sees through each key head, in the order of `queries`.
    let mut views = Vec::new();
    for Input { tokens, cache, .. } in &*inputs {
        for end in cache.len + 1..=cache.len + tokens.len() {
            let start = shape.window.map_or(0, |window| end.saturating_sub(window));
            let span = start * head_size..end * head_size;
            let heads = cache.heads[heads.clone()].iter();
            views.extend(heads.map(|head| (&head.keys[span.clone()], &head.values[span.clone()])));
        }
    }
    let (arch, group) = (Arch::new(), shape.heads / key_heads * head_size);
    let mut mixed = vec![0.0; queries.len()];
    let groups = mixed.par_chunks_mut(group).zip(queries.par_chunks(group)).zip(views);
    groups.for_each_init(Vec::new, |scores, ((mixed, queries), (keys, values))| {
        for (out, query) in mixed.chunks_mut(head_size).zip(queries.chunks(head_size)) {
            arch.dispatch(Lookup { query, keys, values, scores, out });
        }
    });
    mixed
}

/// One query's softmax-weighted mean of the values.
struct Lookup<'a> {
    query: &'a [f32],
    keys: &'a [f32],
    values: &'a [f32],
    scores: &'a mut Vec<f32>,
    out: &'a mut [f32],
}

impl WithSimd for Lookup<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { query, keys, values, scores, out } = self;
        let scale = (query.len() as f32).sqrt().recip();
        let mut peak = f32::NEG_INFINITY;
        scores.clear();
        for key in keys.chunks_exact(query.len()) {
            let score = dot(simd, query, key) * scale;
            peak = if score > peak { score } else { peak };
            scores.push(score);
        }
        scores.iter_mut().for_each(|score| *score = (*score - peak).exp());
        let total: f32 = scores.iter().sum();

        let (wide, rest) = S::as_mut_simd_f32s(out);
        for (&weight, value) in scores.iter().zip(values.chunks_exact(query.len())) {
            let (value, value_rest) = S::as_simd_f32s(value);
            for (sum, &value) in wide.iter_mut().zip(value) {
                *sum = simd.mul_add_e_f32s(simd.splat_f32s(weight), value, *sum);
            }
            rest.iter_mut().zip(value_rest).for_each(|(sum, value)| *sum += weight * value);
        }
        out.iter_mut().for_each(|sum| *sum /= total);
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (S::as_simd_f32s(a), S::as_simd_f32s(b));
    let mut sum = simd.splat_f32s(0.0);
    for (&a, &b) in a.iter().zip(b) {
        sum = simd.mul_add_e_f32s(a, b, sum);
    }
    a_rest.iter().zip(b_rest).fold(simd.reduce_sum_f32s(sum), |sum, (a, b)| sum + a * b)
}
