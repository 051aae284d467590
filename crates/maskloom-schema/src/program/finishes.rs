//! The most tokens that finishing a text takes, by the place in it.
//!
//! A place is a state and a number of characters, counted up to the minimum length.

use std::sync::Arc;

use super::text::{easiest, spelled_len};
use super::weigher::TEXT_SLACK;
use super::{Cost, TextRule, spell};
use crate::language::{ClassId, StateId};
use crate::machine::Partial;

/// A rule with more places, or more edges between them, is counted in bytes.
const MOST_PLACES: u64 = 1 << 12;
const MOST_EDGES: u64 = 1 << 16;
/// If bounds still rise after this many passes over the edges, the highest holds everywhere.
const MOST_PASSES: usize = 8;
/// A finish is weighed in pieces of about this many bytes.
const PIECE: usize = 24;

/// For each place, a bound that holds there and wherever a text can get to from there.
#[derive(Debug)]
pub(super) enum Finishes {
    ByPlace(Arc<[u32]>),
    Anywhere(Cost),
}

impl Finishes {
    /// The bound for `rule` after `chars` whole characters, without the closing quote.
    #[inline]
    pub(super) fn at(&self, rule: &TextRule, state: StateId, chars: u32) -> Cost {
        match self {
            Self::ByPlace(bounds) => bounds[rule.place(state, chars)].into(),
            Self::Anywhere(bound) => *bound,
        }
    }
}

impl TextRule {
    /// The number of places, if there are few enough to weigh each.
    pub(super) fn places(&self) -> Option<usize> {
        let (language, layers) = (self.language(), u64::from(self.length.min) + 1);
        let places = layers * language.state_count() as u64;
        (places <= MOST_PLACES && layers * language.edge_count() as u64 <= MOST_EDGES)
            .then_some(places as usize)
    }

    #[inline]
    fn place(&self, state: StateId, chars: u32) -> usize {
        chars.min(self.length.min) as usize * self.language().state_count() + state.index()
    }

    fn state_and_chars(&self, place: usize) -> (StateId, u32) {
        let states = self.language().state_count();
        (StateId::new(place % states), (place / states) as u32)
    }

    /// The bounds by place, for a rule that [`crate::machine::Scale::finishes`] is asked about.
    pub fn weigh_finishes(&self, mut weigh: impl FnMut(&[u8]) -> u64) -> Box<[u32]> {
        let (language, own) = (self.language(), self.weigh_places(&mut weigh));
        let classes = (0..language.class_count()).map(ClassId::new);
        let halves: Vec<_> = classes.map(|class| self.weigh_half(class, &mut weigh)).collect();
        let mut bounds = Box::<[u32]>::from(own.clone());
        for _ in 0..MOST_PASSES {
            let mut has_changed = false;
            for place in (0..bounds.len()).rev() {
                let (state, chars) = self.state_and_chars(place);
                for (class, target) in language.edges(state) {
                    let next = self.place(target, chars + 1);
                    let begun = own[next] + halves[class.index()];
                    let bound = begun.max(bounds[next]);
                    has_changed |= bound > bounds[place];
                    bounds[place] = bounds[place].max(bound);
                }
            }
            if !has_changed {
                return bounds;
            }
        }
        let highest = bounds.iter().copied().fold(0, u32::max);
        bounds.fill(highest);
        bounds
    }

    /// The most tokens that finish a character of `class` which has begun, in the shortest spelling.
    fn weigh_half(&self, class: ClassId, mut weigh: impl FnMut(&[u8]) -> u64) -> u32 {
        let last = self.language().class_ranges(class).last().map_or('\0', |&(_, last)| last);
        let hex = [(0, 0), (1, 0), (2, 0), (3, 0), (3, 1)];
        let escapes = hex.map(|(digits, value)| Partial::Hex { digits, value });
        let rests = escapes.into_iter().chain([Partial::Backslash]).filter_map(|partial| {
            let (c, mut text) = (easiest(self.language(), class, &partial.outcomes())?, Vec::new());
            spell(c.encode_utf8(&mut [0; 4]), &mut text);
            Some(weigh(&text[partial.len()..]) as u32)
        });
        rests.fold(last.len_utf8() as u32 - 1, u32::max)
    }

    /// The tokens of the shortest finish from each place.
    fn weigh_places(&self, mut weigh: impl FnMut(&[u8]) -> u64) -> Vec<u32> {
        let places = self.places().expect("the scale is asked only about small rules");
        let (mut steps, mut order) = (vec![None; places], Vec::new());
        for (place, step) in steps.iter_mut().enumerate() {
            let (state, chars) = self.state_and_chars(place);
            if let Some(left @ 1..) = self.to_finish(state, chars) {
                let next = self.next_char(state, chars, &[('\0', char::MAX)]);
                *step = next.map(|(c, target)| (c, self.place(target, chars + 1)));
                order.push((left, place));
            }
        }
        order.sort_unstable();
        let (mut tokens, mut text) = (vec![0; places], Vec::new());
        for (_, place) in order {
            let mut end = place;
            while let Some((c, next)) = steps[end].filter(|_| text.len() < PIECE) {
                spell(c.encode_utf8(&mut [0; 4]), &mut text);
                end = next;
            }
            tokens[place] = weigh(&text) as u32 + tokens[end];
            text.clear();
        }
        tokens
    }

    /// The most bytes that finishing any of its prefixes in the shortest spelling takes.
    pub(crate) fn longest_completion(&self) -> u64 {
        let Some(pattern) = &self.pattern else { return u64::from(self.length.min) + TEXT_SLACK };
        let picked = pattern
            .used_classes()
            .iter()
            .filter_map(|&class| easiest(pattern, class, &[('\0', char::MAX)]));
        let width = picked.map(spelled_len).max().unwrap_or(1);
        let chars = match self.length.min {
            0 => u64::from(pattern.farthest()) + 1,
            min => u64::from(min) + pattern.state_count() as u64,
        };
        chars.min(self.length.max.into()) * width as u64 + TEXT_SLACK
    }
}
