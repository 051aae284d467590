//! The sizes and settings of a decoder, whichever file format gave them.

use candle_core::{Result, bail};

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub(crate) vocabulary: usize,
    pub(crate) context: usize,
    pub(crate) layers: usize,
    pub(crate) hidden: usize,
    pub(crate) feed: usize,
    pub(crate) heads: usize,
    pub(crate) key_heads: usize,
    pub(crate) head_size: usize,
    pub(crate) epsilon: f32,
    /// The embedding serves as the output matrix.
    pub(crate) tied: bool,
    /// How many positions a token attends to, itself included, if not to all.
    pub(crate) window: Option<usize>,
    /// Radians per position, for each pair of a head's values.
    pub(crate) frequencies: Vec<f32>,
    /// Whether a pair is two neighbours, as GGUF orders Llama's weights, or half a head apart.
    pub(crate) interleaved: bool,
}

/// Far above any real model's, and low enough that sizes can be multiplied and allocated.
const MAX_HEAD_SIZE: usize = 4096;

impl Shape {
    /// The rotary frequencies before any scaling.
    pub(crate) fn base_frequencies(head_size: usize, theta: f32) -> Vec<f32> {
        let pairs = head_size.min(MAX_HEAD_SIZE) / 2;
        (0..pairs).map(|pair| theta.powf(2.0 * pair as f32 / head_size as f32).recip()).collect()
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { vocabulary, context, hidden, feed, heads, key_heads, head_size, .. } = *self;
        let window = self.window.unwrap_or(1);
        let sizes = [vocabulary, context, hidden, feed, heads, key_heads, head_size, window];
        if sizes.iter().any(|&size| size == 0 || u32::try_from(size).is_err()) {
            bail!("one of the model's sizes is zero or absurdly large");
        }
        if !heads.is_multiple_of(key_heads) || self.frequencies.len() * 2 != head_size {
            bail!("{heads} heads of size {head_size} over {key_heads} key heads are not supported");
        }
        Ok(())
    }
}
