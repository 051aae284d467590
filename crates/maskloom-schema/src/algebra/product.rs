//! Keeps the intersections of patterns few and small, since each makes an automaton.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{Algebra, Bounds, Fault, sorted_union};
use crate::language::StateId;
use crate::patterns::Pattern;

/// A pattern with fewer states than this is cheap in a product, whatever it counts.
const LONG_RUN: usize = 16;

/// The products that hold a text, each with the sorted ids of the patterns that went into it.
#[derive(Default)]
pub(super) struct Products {
    factors: HashMap<Pattern, Vec<u64>>,
    by_factors: HashMap<Vec<u64>, Pattern>,
}

impl Products {
    fn factors(&self, pattern: &Pattern) -> Cow<'_, [u64]> {
        self.factors.get(pattern).map_or_else(|| vec![pattern.id()].into(), Cow::from)
    }
}

impl Algebra<'_> {
    /// The texts of both patterns, once `length` is narrowed by what they count.
    pub(super) fn product(
        &mut self,
        a: &Pattern,
        b: &Pattern,
        length: &mut Bounds,
    ) -> Result<Pattern, Fault> {
        let (a, b) = (self.uncounted(a, length)?, self.uncounted(b, length)?);
        let factors = sorted_union(&self.products.factors(&a), &self.products.factors(&b));
        self.work.spend(10 + 6 * factors.len())?;
        if let Some(known) = self.products.by_factors.get(&factors) {
            return Ok(known.clone());
        }
        let product = self.patterns.both(&a, &b, self.work)?;
        if !product.is_empty() {
            self.work.spend(300)?;
            self.products.factors.insert(product.clone(), factors.clone());
            self.products.by_factors.insert(factors, product.clone());
        }
        Ok(product)
    }

    /// Whether `inner` is `outer`, or was made from all that it was.
    pub(super) fn pattern_contains(&self, outer: &Pattern, inner: &Pattern) -> bool {
        self.work.charge(4);
        self.is_sublist(&self.products.factors(outer), &self.products.factors(inner))
    }

    /// Moves the count of a pattern like `^[a-z]{1,60}$` into `length`, where it does not multiply
    /// the states of a product.
    fn uncounted(&mut self, pattern: &Pattern, length: &mut Bounds) -> Result<Pattern, Fault> {
        let Some(count) = count_of_run(pattern) else { return Ok(pattern.clone()) };
        self.work.spend(pattern.heap_bytes() / 16)?;
        *length = length.and(count);
        let ranges =
            pattern.edges(StateId::START).flat_map(|(class, _)| pattern.class_ranges(class));
        let set: String = ranges
            .map(|(first, last)| format!("{}-{}", first.escape_unicode(), last.escape_unicode()))
            .collect();
        self.patterns.whole(&format!("[{set}]*"), self.work).map_err(|_| Fault::Exhausted)
    }
}

/// The lengths of a pattern that is nothing but a long run of characters from one set.
fn count_of_run(pattern: &Pattern) -> Option<Bounds> {
    if pattern.state_count() < LONG_RUN {
        return None;
    }
    let (min, mut state) = (pattern.distance(StateId::START), StateId::START);
    for count in 0..pattern.state_count() as u32 {
        if pattern.is_accepting(state) != (count >= min) {
            return None;
        }
        let Some((_, next)) = pattern.edges(state).next() else {
            return Some(Bounds { min, max: count });
        };
        let alike = pattern.edges(StateId::START).map(|(class, _)| (class, next));
        if !pattern.edges(state).eq(alike) {
            return None;
        }
        if std::mem::replace(&mut state, next) == next {
            return Some(Bounds::at_least(min));
        }
    }
    None
}
