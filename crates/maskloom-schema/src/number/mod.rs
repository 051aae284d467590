//! Sets of exact decimal numbers, and the judging of a JSON number from its digits so far.
//!
//! Invariant: a [`NumberSet`] has a member that can be spelled within its digit limits. Sets
//! combine by meaning alone, and only combining them can fail: judging text never does.
//!
//! A spelling has at most 32 digits on each side of the point, or a few more than the set's
//! longest constant. Only [`NumberSet::any`] takes an exponent, of at most two digits.

mod complete;
mod decimal;
mod judge;
mod lattice;
mod layout;
mod prefix;
mod range;
#[cfg(test)]
mod tests;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

pub use self::decimal::{Decimal, MAX_DIGITS, TooLong};
use self::lattice::{Direction, Lattice};
use self::layout::Layout;
use self::range::{Bound, Range};
use crate::work::{Exhausted, Work};

/// A set of numbers that is not empty, and how they may be spelled. Cloning is cheap.
///
/// It is either a list of values, or an interval with a step that members are multiples of, steps
/// that they are not multiples of, and values left out.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NumberSet(Arc<Inner>);

struct Inner {
    /// `None` for a list, whose values are the ends of `layout`.
    range: Option<Range>,
    /// Whether members, which are then all whole, are spelled without a fraction.
    plain: bool,
    is_any: bool,
    layout: Layout,
}

/// What a set was built from.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Members<'a> {
    Values(&'a [Decimal]),
    Range(&'a Range),
}

impl NumberSet {
    /// Every number. No other set may be spelled with an exponent.
    pub fn any() -> Self {
        static ANY: LazyLock<NumberSet> = LazyLock::new(|| NumberSet::endless(Range::default()));
        ANY.clone()
    }

    /// The whole numbers, spelled in plain digits with no fraction.
    pub fn integers() -> Self {
        static INTEGERS: LazyLock<NumberSet> = LazyLock::new(|| {
            let range = Range { step: Some(Decimal::power_of_ten(0)), ..Range::default() };
            NumberSet::from_range(range, true).expect("zero is an integer")
        });
        INTEGERS.clone()
    }

    /// The numbers from `bound` up.
    pub fn at_least(bound: Decimal, exclusive: bool) -> Self {
        Self::endless(Range { lower: Some(Bound { value: bound, exclusive }), ..Range::default() })
    }

    /// The numbers up to `bound`.
    pub fn at_most(bound: Decimal, exclusive: bool) -> Self {
        Self::endless(Range { upper: Some(Bound { value: bound, exclusive }), ..Range::default() })
    }

    /// The multiples of `step`. Its sign does not matter, and zero's only multiple is zero.
    pub fn multiples_of(step: Decimal) -> Self {
        if step.is_zero() {
            return Self::from_values(vec![step], false).expect("the list has one value");
        }
        Self::endless(Range { step: Some(step.with_sign(false)), ..Range::default() })
    }

    /// Just these values, or `None` if there are none.
    pub fn values(values: impl IntoIterator<Item = Decimal>) -> Option<Self> {
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_unstable();
        values.dedup();
        Self::from_values(values, false)
    }

    /// Whether this is [`Self::any`].
    pub fn is_any(&self) -> bool {
        self.0.is_any
    }

    /// The members in ascending order, if the set is a list.
    pub fn as_values(&self) -> Option<&[Decimal]> {
        self.0.range.is_none().then_some(&self.0.layout.ends)
    }

    /// Whether `value` is a member, however many digits it has.
    pub fn contains(&self, value: &Decimal) -> bool {
        match self.0.members() {
            Members::Values(values) => values.binary_search(value).is_ok(),
            Members::Range(range) => range.contains(value),
        }
    }

    /// The numbers in both sets, if any. They are spelled in plain digits if either set says so.
    pub fn intersect(&self, other: &Self, work: &mut Work) -> Result<Option<Self>, Exhausted> {
        if self.is_any() || other.is_any() || Arc::ptr_eq(&self.0, &other.0) {
            return Ok(Some(if self.is_any() { other } else { self }.clone()));
        }
        let plain = self.0.plain || other.0.plain;
        match (self.0.members(), other.0.members()) {
            (Members::Range(this), Members::Range(that)) => {
                Self::from_costly_range(this.intersect(that, work)?, plain, work)
            }
            (Members::Values(this), Members::Values(that)) if that.len() < this.len() => {
                Ok(Self::from_values(self.select(that, true, work)?, plain))
            }
            (Members::Values(values), _) => {
                Ok(Self::from_values(other.select(values, true, work)?, plain))
            }
            (_, Members::Values(values)) => {
                Ok(Self::from_values(self.select(values, true, work)?, plain))
            }
        }
    }

    /// The members that `other` lacks, as disjoint sets. How `other` is spelled does not matter.
    pub fn subtract(&self, other: &Self, work: &mut Work) -> Result<Vec<Self>, Exhausted> {
        let plain = self.0.plain;
        let Some(common) = self.intersect(other, work)? else { return Ok(vec![self.clone()]) };
        let mut rest = match self.0.members() {
            Members::Range(range) => range.clone(),
            Members::Values(values) => {
                let kept = common.select(values, false, work)?;
                return Ok(Vec::from_iter(Self::from_values(kept, plain)));
            }
        };
        let mut pieces = Vec::new();
        match other.0.members() {
            Members::Values(values) => {
                rest.exclude(values, work)?;
                pieces.extend(Self::from_costly_range(rest, plain, work)?);
            }
            Members::Range(range) => {
                for (breaks, meets) in range.splits() {
                    let piece = rest.intersect(&breaks, work)?;
                    pieces.extend(Self::from_costly_range(piece, plain, work)?);
                    rest = rest.intersect(&meets, work)?;
                }
                pieces.extend(Self::from_values(self.select(&range.excluded, true, work)?, plain));
            }
        }
        Ok(pieces)
    }

    /// Whether `other` plainly has every member, in every spelling. It may miss that this is so.
    pub fn is_subset(&self, other: &Self) -> bool {
        let (own, wider) = (self.0.layout.limits, other.0.layout.limits);
        let ends = &self.0.layout.ends;
        let mut outermost = ends.first().into_iter().chain(ends.last());
        outermost.all(|end| end.magnitude().whole.min(own.whole) <= wider.whole)
            && (self.0.plain || !other.0.plain && own.places <= wider.places)
            && match (self.0.members(), other.0.members()) {
                (Members::Values(values), _) => values.iter().all(|value| other.contains(value)),
                (Members::Range(this), Members::Range(that)) => this.implies(that),
                (Members::Range(_), Members::Values(_)) => false,
            }
    }

    /// The members that can be spelled, in ascending order, if there are at most `cap`.
    pub fn list(&self, cap: usize) -> Option<Vec<Decimal>> {
        if self.has_at_least((cap as u64).saturating_add(1)) {
            return None;
        }
        let layout = &self.0.layout;
        let Some(lattice) = self.lattice() else { return Some(layout.ends.clone()) };
        let mut members = Vec::new();
        for negative in [true, false] {
            let side = layout.side(negative);
            for span in 0..side.len() {
                let mut next = Some(side.low(span).to_decimal());
                while let Some(member) = next
                    && member.magnitude() <= side.high(span)
                    && member.magnitude().whole <= layout.limits.whole
                {
                    next = lattice.nearest(member.magnitude(), true, Direction::Up);
                    if !(negative && member.is_zero()) {
                        members.push(member.with_sign(negative));
                    }
                    if members.len() > cap {
                        return None;
                    }
                }
            }
        }
        members.sort_unstable();
        Some(members)
    }

    /// No completion of a text that has begun is longer than this.
    pub fn longest_completion(&self) -> usize {
        let Inner { range, layout, plain, is_any } = &*self.0;
        let Some(range) = range else {
            return layout
                .ends
                .iter()
                .map(|value| value.magnitude().spelled_len())
                .fold(1, usize::max);
        };
        let places = range.constants().map(|constant| constant.places()).max().unwrap_or(0);
        let is_dense = range.avoided.is_empty()
            && range.step.as_ref().is_none_or(|step| *step == Decimal::power_of_ten(0));
        let sides = [false, true].map(|negative| layout.side(negative));
        let lows = sides.iter().flat_map(|side| (0..side.len()).map(|span| side.low(span).whole));
        match lows.max().unwrap_or(0) {
            _ if *is_any => 1,
            // Digits are owed only to get from zero to the start of a span.
            whole if is_dense && *plain => whole.max(1),
            whole if is_dense => whole + places + 2,
            // A leading zero, a point, and the spare digits on each side.
            _ => range.constants().map(|constant| constant.whole).max().unwrap_or(0) + places + 9,
        }
    }

    /// Whether at least `count` members can plainly be spelled. It may miss that this is so.
    pub fn has_at_least(&self, count: u64) -> bool {
        let layout = &self.0.layout;
        let Some(lattice) = self.lattice() else { return layout.ends.len() as u64 >= count };
        let mut found = 0u64;
        for negative in [false, true] {
            let side = layout.side(negative);
            for span in (0..side.len()).rev() {
                let (low, high) = (side.low(span), side.high(span));
                let after = lattice.count_after(low.into(), high.into());
                let is_unspellable = high.whole > layout.limits.whole;
                let is_second_zero = negative && low.text.is_empty();
                found = found
                    .saturating_add(after.saturating_sub(u64::from(is_unspellable)))
                    .saturating_add(u64::from(!is_second_zero));
                if found >= count {
                    return true;
                }
            }
        }
        false
    }

    /// Those of `values` that are members, or those that are not.
    fn select(
        &self,
        values: &[Decimal],
        members: bool,
        work: &mut Work,
    ) -> Result<Vec<Decimal>, Exhausted> {
        self.0.range.as_ref().unwrap_or(&Range::default()).charge(values, work)?;
        Ok(values.iter().filter(|value| self.contains(value) == members).cloned().collect())
    }

    /// The lattice that the members lie on, unless the set is a list.
    #[inline]
    fn lattice(&self) -> Option<Lattice<'_>> {
        self.0.range.as_ref().map(|range| layout::lattice(range, self.0.layout.limits))
    }

    fn endless(range: Range) -> Self {
        Self::from_range(range, false).expect("one bound or one step leaves some number")
    }

    fn from_costly_range(
        range: Range,
        plain: bool,
        work: &mut Work,
    ) -> Result<Option<Self>, Exhausted> {
        range.charge_layout(work)?;
        Ok(Self::from_range(range, plain))
    }

    fn from_range(range: Range, plain: bool) -> Option<Self> {
        let mut layout = Layout::of_range(&range);
        // A range with several members has several within its limits, so this loses none.
        if layout.ends.first() == layout.ends.last() {
            layout.ends.truncate(1);
            return Self::from_values(layout.ends, plain);
        }
        let is_any = range.constants().next().is_none();
        Some(Self(Arc::new(Inner { range: Some(range), plain, is_any, layout })))
    }

    /// The set of ascending, distinct values.
    fn from_values(values: Vec<Decimal>, plain: bool) -> Option<Self> {
        (!values.is_empty()).then(|| {
            let layout = Layout::of_values(values);
            Self(Arc::new(Inner { range: None, plain, is_any: false, layout }))
        })
    }
}

impl Inner {
    fn members(&self) -> Members<'_> {
        self.range.as_ref().map_or(Members::Values(&self.layout.ends), Members::Range)
    }
}

impl PartialEq for Inner {
    fn eq(&self, other: &Self) -> bool {
        (self.plain, self.members()) == (other.plain, other.members())
    }
}

impl Eq for Inner {}

impl Hash for Inner {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.plain, self.members()).hash(state);
    }
}

impl fmt::Debug for NumberSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut set = f.debug_struct("NumberSet");
        set.field("members", &self.0.members()).field("plain", &self.0.plain).finish()
    }
}
