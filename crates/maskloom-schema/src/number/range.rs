//! What the numeric keywords mean, alone and combined.
//!
//! Invariant: nothing here depends on how numbers are spelled, so it is exact under negation.

use super::decimal::{Decimal, MAX_DIGITS, Magnitude};
use super::lattice::{MAX_AVOIDED, Term};
use crate::work::{Exhausted, Work};

/// One end of an interval.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    pub value: Decimal,
    pub exclusive: bool,
}

impl Bound {
    /// The bound of everything that this one shuts out.
    fn flipped(&self) -> Self {
        Self { value: self.value.clone(), exclusive: !self.exclusive }
    }

    /// Sorts lower bounds from loose to tight.
    fn as_lower(&self) -> (&Decimal, bool) {
        (&self.value, self.exclusive)
    }

    /// Sorts upper bounds from tight to loose.
    fn as_upper(&self) -> (&Decimal, bool) {
        (&self.value, !self.exclusive)
    }
}

/// The numbers that meet every condition. It may be empty; the default is every number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Range {
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    /// What members are multiples of.
    pub step: Option<Decimal>,
    /// What members are not multiples of: ascending, and none a multiple of another.
    pub avoided: Vec<Decimal>,
    /// Values left out: ascending, and each meets the other conditions.
    pub excluded: Vec<Decimal>,
}

impl Range {
    /// Whether `value` is a member.
    pub fn contains(&self, value: &Decimal) -> bool {
        self.admits(value) && self.excluded.binary_search(value).is_err()
    }

    /// Whether `value` meets every condition but `excluded`.
    fn admits(&self, value: &Decimal) -> bool {
        let divides = |step: &Decimal| is_multiple(value, step);
        self.lower.as_ref().is_none_or(|bound| bound.as_lower() <= (value, false))
            && self.upper.as_ref().is_none_or(|bound| bound.as_upper() >= (value, true))
            && self.step.as_ref().is_none_or(divides)
            && !self.avoided.iter().any(divides)
    }

    /// The numbers named by the conditions.
    pub fn constants(&self) -> impl Iterator<Item = Magnitude<'_>> {
        self.conditions().chain(&self.excluded).map(Decimal::magnitude)
    }

    fn conditions(&self) -> impl Iterator<Item = &Decimal> {
        let bounds = self.lower.iter().chain(&self.upper).map(|bound| &bound.value);
        bounds.chain(&self.step).chain(&self.avoided)
    }

    /// Pays for testing each of `values` against the conditions, and for keeping it.
    pub fn charge<'a>(
        &self,
        values: impl IntoIterator<Item = &'a Decimal>,
        work: &mut Work,
    ) -> Result<(), Exhausted> {
        let length = |value: &Decimal| value.magnitude().spelled_len();
        let widest = self.step.iter().chain(&self.avoided).map(length).max().unwrap_or(0);
        values.into_iter().try_for_each(|value| {
            let digits = widest + length(value);
            let products = (widest + Term::from(value).precision()) * digits;
            work.spend((1 + self.avoided.len()) * (12 + digits / 8 + products / 64))
        })
    }

    /// Pays for finding the members next to each bound and each excluded value.
    pub fn charge_layout(&self, work: &mut Work) -> Result<(), Exhausted> {
        (0..4 + self.avoided.len())
            .try_for_each(|_| self.charge(self.conditions().chain(&self.excluded), work))
    }

    pub fn intersect(&self, other: &Self, work: &mut Work) -> Result<Self, Exhausted> {
        let lower = self.lower.iter().chain(&other.lower).max_by_key(|bound| bound.as_lower());
        let upper = self.upper.iter().chain(&other.upper).min_by_key(|bound| bound.as_upper());
        let mut both = Self { lower: lower.cloned(), upper: upper.cloned(), ..Self::default() };
        self.charge(other.step.iter().chain(&other.avoided), work)?;
        both.step = match (&self.step, &other.step) {
            (Some(this), Some(that)) => Some(lcm(this, that)?),
            (this, that) => this.as_ref().or(that.as_ref()).cloned(),
        };
        both.avoided.clone_from(&self.avoided);
        for step in &other.avoided {
            if !both.avoided.iter().any(|kept| is_multiple(step, kept)) {
                both.avoided.retain(|kept| !is_multiple(kept, step));
                both.avoided.push(step.clone());
            }
        }
        if both.avoided.len() > MAX_AVOIDED {
            return Err(Exhausted);
        }
        both.avoided.sort_unstable();
        both.exclude(&self.excluded, work)?;
        both.exclude(&other.excluded, work)?;
        Ok(both)
    }

    /// Leaves out `values`, which are ascending.
    pub fn exclude(&mut self, values: &[Decimal], work: &mut Work) -> Result<(), Exhausted> {
        if !values.is_empty() {
            self.charge(values, work)?;
            let met: Vec<_> = values.iter().filter(|value| self.admits(value)).cloned().collect();
            self.excluded.extend(met);
            self.excluded.sort();
            self.excluded.dedup();
        }
        Ok(())
    }

    /// For each condition but `excluded`: the numbers that break it, and those that meet it.
    pub fn splits(&self) -> impl Iterator<Item = (Self, Self)> {
        let from = |bound| Self { lower: Some(bound), ..Self::default() };
        let up_to = |bound| Self { upper: Some(bound), ..Self::default() };
        let on = |step: &Decimal| Self { step: Some(step.clone()), ..Self::default() };
        let off = |step: &Decimal| Self { avoided: vec![step.clone()], ..Self::default() };
        let lower = self.lower.iter().map(move |at| (up_to(at.flipped()), from(at.clone())));
        let upper = self.upper.iter().map(move |at| (from(at.flipped()), up_to(at.clone())));
        let step = self.step.iter().map(move |step| (off(step), on(step)));
        let avoided = self.avoided.iter().map(move |step| (on(step), off(step)));
        lower.chain(upper).chain(step).chain(avoided)
    }

    /// Whether each condition of `other` plainly follows from one of these.
    pub fn implies(&self, other: &Self) -> bool {
        fn follows<T>(this: &Option<T>, that: &Option<T>, test: fn(&T, &T) -> bool) -> bool {
            that.as_ref().is_none_or(|that| this.as_ref().is_some_and(|this| test(this, that)))
        }
        let is_avoided = |step| self.avoided.iter().any(|own| is_multiple(step, own));
        follows(&self.lower, &other.lower, |this, that| this.as_lower() >= that.as_lower())
            && follows(&self.upper, &other.upper, |this, that| this.as_upper() <= that.as_upper())
            && follows(&self.step, &other.step, is_multiple)
            && other.avoided.iter().all(is_avoided)
            && !other.excluded.iter().any(|value| self.contains(value))
    }
}

fn is_multiple(value: &Decimal, step: &Decimal) -> bool {
    Term::from(value).is_multiple_of(step.into())
}

fn lcm(this: &Decimal, that: &Decimal) -> Result<Decimal, Exhausted> {
    let (small, large) = (this.min(that), this.max(that));
    if is_multiple(large, small) {
        return Ok(large.clone());
    }
    let lcm = Term::from(this).lcm(that.into());
    let magnitude = lcm.magnitude();
    if magnitude.whole + magnitude.places() > MAX_DIGITS { Err(Exhausted) } else { Ok(lcm) }
}
