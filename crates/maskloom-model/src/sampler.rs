//! Draws a token from logits.
//!
//! Invariant: a token whose logit is not finite, as a masked one's is, is never drawn.

/// How a token is drawn. The default always takes the likeliest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// Divides the logits; zero takes the likeliest token.
    pub temperature: f32,
    /// Keeps the likeliest tokens that together hold this share of the probability.
    pub top_p: f32,
    /// Keeps this many of the likeliest tokens.
    pub top_k: Option<usize>,
    /// Makes the draws repeatable.
    pub seed: Option<u64>,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 0.0, top_p: 1.0, top_k: None, seed: None }
    }
}

pub(crate) struct Sampler {
    sampling: Sampling,
    rng: fastrand::Rng,
}

impl Sampler {
    pub(crate) fn new(sampling: Sampling) -> Self {
        let rng = sampling.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        Self { sampling, rng }
    }

    pub(crate) fn draw(&mut self, logits: &[f32]) -> Option<u32> {
        let Sampling { temperature, top_p, top_k, .. } = self.sampling;
        let finite = || (0u32..).zip(logits.iter().copied()).filter(|(_, logit)| logit.is_finite());
        let (best, peak) =
            finite().reduce(|best, next| if next.1 > best.1 { next } else { best })?;
        if temperature <= 0.0 {
            return Some(best);
        }
        // A token e^-30 times as likely as the best cannot matter, and most are.
        let floor = peak - 30.0 * temperature;
        let mut weights: Vec<(u32, f32)> = finite()
            .filter(|&(_, logit)| logit >= floor)
            .map(|(token, logit)| (token, ((logit - peak) / temperature).exp()))
            .collect();
        if top_p < 1.0 || top_k.is_some() {
            weights.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
            weights.truncate(top_k.unwrap_or(usize::MAX).max(1));
            weights.truncate(reach(&weights, f64::from(top_p)) + 1);
        }
        Some(weights[reach(&weights, self.rng.f64())].0)
    }
}

/// The index at which the running sum reaches `share` of the whole.
fn reach(weights: &[(u32, f32)], share: f64) -> usize {
    let mut left = share * weights.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>();
    let spent = |&(_, weight): &(u32, f32)| {
        left -= f64::from(weight);
        left <= 0.0
    };
    weights.iter().position(spent).unwrap_or(weights.len() - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Percentages of draws from probabilities 10%, 60%, none and 30%.
    fn shares(sampling: Sampling) -> [u32; 4] {
        let logits = [0.1, 0.6, 0.0, 0.3].map(f32::ln);
        let mut sampler = Sampler::new(Sampling { seed: Some(1), ..sampling });
        let mut counts = [0; 4];
        (0..100_000).for_each(|_| counts[sampler.draw(&logits).unwrap() as usize] += 1);
        counts.map(|count| (count + 500) / 1000)
    }

    #[test]
    fn draws_follow_temperature_top_p_and_top_k() {
        let warm = Sampling { temperature: 1.0, ..Sampling::default() };
        assert_eq!(shares(Sampling::default()), [0, 100, 0, 0]);
        assert_eq!(shares(warm), [10, 60, 0, 30]);
        assert_eq!(shares(Sampling { temperature: 0.25, ..warm }), [0, 94, 0, 6]);
        assert_eq!(shares(Sampling { top_p: 0.7, ..warm }), [0, 67, 0, 33]);
        assert_eq!(shares(Sampling { top_p: 0.0, ..warm }), [0, 100, 0, 0]);
        assert_eq!(shares(Sampling { top_k: Some(2), ..warm }), [0, 67, 0, 33]);
    }

    #[test]
    fn nothing_is_drawn_without_a_finite_logit() {
        assert_eq!(Sampler::new(Sampling::default()).draw(&[f32::NAN, f32::NEG_INFINITY]), None);
    }
}
