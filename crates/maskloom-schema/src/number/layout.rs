//! The members of a set that can be spelled, laid out for search.
//!
//! Invariant: they are the points of one [`Lattice`] that lie in a sorted list of closed *spans*,
//! and both ends of each span are members. So a stretch of numbers that meets a span holds a
//! member exactly when it holds a point. The one exception does no harm: a span with no bound
//! ends at the first power of ten that has too many digits, which no stretch reaches.

use super::decimal::{Decimal, Magnitude};
use super::lattice::{Direction, Lattice, Term};
use super::range::Range;

/// The digits allowed on each side of the point, unless a set's own constants need more.
const USUAL_DIGITS: usize = 32;

/// The most digits that a spelling may have.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Before the point.
    pub whole: usize,
    /// After the point.
    pub places: usize,
}

impl Limits {
    /// Room for `constants` and `spare` more digits on each side.
    fn fitting<'a>(constants: impl Iterator<Item = Magnitude<'a>>, spare: usize) -> Self {
        constants.fold(Self { whole: USUAL_DIGITS, places: USUAL_DIGITS }, |limits, constant| {
            Self {
                whole: limits.whole.max(constant.whole + spare),
                places: limits.places.max(constant.places() + spare),
            }
        })
    }

    /// Enough that a range with any member has one that can be spelled. One spare digit reaches
    /// past or between any constants, and three reach past any run of avoided multiples.
    fn of_range(range: &Range) -> Self {
        Self::fitting(range.constants(), if range.avoided.is_empty() { 1 } else { 3 })
    }
}

/// The spans of a set.
pub(super) struct Layout {
    pub limits: Limits,
    /// Ascending. A listed value is a span by itself; any other span has two entries.
    pub ends: Vec<Decimal>,
    is_list: bool,
    /// `ends[..negatives_end]` may be spelled with a minus sign.
    negatives_end: usize,
    /// `ends[positives_start..]` may be spelled without one. Zero is on both sides.
    positives_start: usize,
    /// Any stretch of `10^dense_from` that meets a span holds a member.
    pub dense_from: i32,
}

impl Layout {
    /// Lays out ascending, distinct values.
    pub fn of_values(values: Vec<Decimal>) -> Self {
        Self {
            limits: Limits::fitting(values.iter().map(Decimal::magnitude), 0),
            is_list: true,
            negatives_end: values.partition_point(|value| !value.is_positive()),
            positives_start: values.partition_point(Decimal::is_negative),
            dense_from: i32::MIN,
            ends: values,
        }
    }

    pub fn of_range(range: &Range) -> Self {
        let limits = Limits::of_range(range);
        let lattice = lattice(range, limits);
        let mut ends = Vec::with_capacity(4 + 2 * range.excluded.len());
        let mut negatives = 0;
        if !lattice.is_empty() {
            push_spans(range, limits, true, &mut ends);
            ends.reverse();
            negatives = ends.len();
            push_spans(range, limits, false, &mut ends);
        }
        Self {
            limits,
            ends,
            is_list: false,
            negatives_end: negatives,
            positives_start: negatives,
            dense_from: lattice.dense_from(),
        }
    }

    /// The spans of the members that may be spelled with, or without, a minus sign.
    #[inline]
    pub fn side(&self, negative: bool) -> Side<'_> {
        let ends = match negative {
            true => &self.ends[..self.negatives_end],
            false => &self.ends[self.positives_start..],
        };
        Side { ends, negative, paired: usize::from(!self.is_list) }
    }
}

/// The lattice of a range. Without a step of its own, its step is the last place.
pub(super) fn lattice(range: &Range, limits: Limits) -> Lattice<'_> {
    let last_place = Term::power_of_ten(-(limits.places as i32));
    Lattice { step: range.step.as_ref().map_or(last_place, Term::from), avoided: &range.avoided }
}

/// Appends the ends of the spans of one sign, from zero outward.
fn push_spans(range: &Range, limits: Limits, negative: bool, ends: &mut Vec<Decimal>) {
    let lattice = lattice(range, limits);
    let on_side = |value: &Decimal| value.is_zero() || value.is_negative() == negative;
    let (near, far) = match negative {
        true => (&range.upper, &range.lower),
        false => (&range.lower, &range.upper),
    };
    if far.as_ref().is_some_and(|bound| !on_side(&bound.value)) {
        return;
    }
    let mut holes: Vec<_> = range.excluded.iter().filter(|value| on_side(value)).collect();
    if negative {
        holes.reverse();
    }
    let holes = holes.into_iter().map(|value| Some((value.magnitude(), true)));
    let far = far.as_ref().map(|bound| (bound.value.magnitude(), bound.exclusive));

    let mut from = match near {
        Some(bound) if on_side(&bound.value) => (bound.value.magnitude(), bound.exclusive),
        _ => (Magnitude::padded(b"0", 1), false),
    };
    for to in holes.chain([far]) {
        let low = lattice.nearest(from.0, from.1, Direction::Up);
        let high = match to {
            Some((to, exclusive)) => lattice.nearest(to, exclusive, Direction::Down),
            None => Some(Decimal::power_of_ten(limits.whole)),
        };
        if let (Some(low), Some(high)) = (low, high)
            && low <= high
        {
            ends.extend([low.with_sign(negative), high.with_sign(negative)]);
        }
        from = to.unwrap_or(from);
    }
}

/// The spans of one sign, as magnitudes from zero outward.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    ends: &'a [Decimal],
    negative: bool,
    /// One if a span has two entries, else zero.
    paired: usize,
}

impl<'a> Side<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.ends.len() >> self.paired
    }

    #[inline]
    pub fn low(self, span: usize) -> Magnitude<'a> {
        self.end(span << self.paired)
    }

    #[inline]
    pub fn high(self, span: usize) -> Magnitude<'a> {
        self.end((span << self.paired) + self.paired)
    }

    #[inline]
    fn end(self, index: usize) -> Magnitude<'a> {
        self.ends[if self.negative { self.ends.len() - 1 - index } else { index }].magnitude()
    }

    /// The first span from `from` on whose high end is not `passed`, or the number of spans.
    /// It gallops, so the cost follows the distance.
    #[inline]
    pub fn skip(self, mut from: usize, passed: impl Fn(Magnitude) -> bool) -> usize {
        let (mut end, mut stride) = (self.len(), 0);
        while from < end {
            let probe = from + stride.min((end - from) / 2);
            if passed(self.high(probe)) {
                from = probe + 1;
                stride = 2 * stride + 1;
            } else {
                end = probe;
            }
        }
        from
    }
}
