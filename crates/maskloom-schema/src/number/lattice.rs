//! Multiples and non-multiples: all the arithmetic on numbers.
//!
//! Each operation scales its operands to integers and runs in the narrowest integer type that
//! holds them, so only numbers of more than 36 digits allocate. Signs play no part here.

use std::fmt::Display;
use std::ops::{ControlFlow, RangeInclusive};

use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{RefNum, ToPrimitive};
use smallvec::SmallVec;

use super::decimal::{Decimal, Magnitude};

/// The most steps that a set may forbid its members to be multiples of.
///
/// Whatever is coprime to one prime factor of each escapes them all. So by Jacobsthal's function
/// `n` of them never rule out `2^n` multiples in a row, and this many never rule out 900.
pub(super) const MAX_AVOIDED: usize = 32;

/// An operand: `digits × 10^exponent`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term<'a> {
    /// Neither starts nor ends with a zero. A point among them is skipped.
    digits: &'a [u8],
    exponent: i32,
    /// The value is below `10^order`.
    order: i32,
}

impl<'a> From<Magnitude<'a>> for Term<'a> {
    fn from(Magnitude { whole, text }: Magnitude<'a>) -> Self {
        let Some(first) = text.iter().position(|&byte| byte > b'0') else {
            return Self { digits: &[], exponent: 0, order: 0 };
        };
        let exponent = whole as i32 - text.len() as i32 + i32::from(text.len() > whole);
        let order = if first == 0 { whole as i32 } else { 2 - first as i32 };
        Self { digits: &text[first..], exponent, order }
    }
}

impl<'a> From<&'a Decimal> for Term<'a> {
    fn from(value: &'a Decimal) -> Self {
        value.magnitude().into()
    }
}

/// An unsigned integer type to compute in.
trait Natural: Integer + Clone + Display + From<u32> + ToPrimitive {}
impl<N: Integer + Clone + Display + From<u32> + ToPrimitive> Natural for N {}

/// A unit `10^exponent` in which some terms are integers of at most `order - exponent` digits.
#[derive(Clone, Copy)]
struct Scale {
    exponent: i32,
    order: i32,
}

/// Evaluates `$body` with `$N` the narrowest type that holds ten times any term of `$scale`.
macro_rules! at_scale {
    ($scale:expr, $N:ident => $body:expr) => {
        match $scale.order - $scale.exponent {
            ..=18 => {
                type $N = u64;
                $body
            }
            ..=36 => {
                type $N = u128;
                $body
            }
            _ => {
                type $N = BigUint;
                $body
            }
        }
    };
}

impl Scale {
    fn of<'a>(terms: impl IntoIterator<Item = Term<'a>>) -> Self {
        let start = Self { exponent: i32::MAX, order: i32::MIN };
        terms.into_iter().fold(start, |scale, term| Self {
            exponent: scale.exponent.min(term.exponent),
            order: scale.order.max(term.order),
        })
    }

    fn integer<N: Natural>(self, term: Term) -> N {
        let digits = term.digits.iter().filter(|&&byte| byte != b'.');
        let value = digits
            .fold(N::zero(), |value, digit| value * N::from(10) + N::from(u32::from(digit & 0xf)));
        value * num_traits::pow(N::from(10), (term.exponent - self.exponent) as usize)
    }

    fn decimal(self, integer: impl Display) -> Decimal {
        let digits = integer.to_string();
        Decimal::from_digits(digits.as_bytes(), digits.len() as i64 + i64::from(self.exponent))
    }
}

impl Term<'_> {
    pub fn power_of_ten(exponent: i32) -> Self {
        Self { digits: b"1", exponent, order: exponent + 1 }
    }

    /// About how many significant digits it has.
    pub fn precision(self) -> usize {
        self.digits.len()
    }

    /// How many digits it needs after the point.
    pub fn places(self) -> usize {
        (-self.exponent).max(0) as usize
    }

    #[inline]
    pub fn is_multiple_of(self, step: Term) -> bool {
        if self.digits.is_empty() || self.exponent < step.exponent || step.digits == b"1" {
            return self.digits.is_empty() || self.exponent >= step.exponent;
        }
        let scale = Scale::of([self, step]);
        at_scale!(scale, N => {
            Integer::is_multiple_of(&scale.integer::<N>(self), &scale.integer(step))
        })
    }

    /// The least common multiple of two positive terms.
    pub fn lcm(self, other: Term) -> Decimal {
        let mut scale = Scale::of([self, other]);
        scale.order += scale.order - scale.exponent;
        at_scale!(scale, N => scale.decimal(scale.integer::<N>(self).lcm(&scale.integer(other))))
    }
}

/// Which way to look for a point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Up,
    Down,
}

/// Equal stretches of numbers side by side: cell `i` starts at `start + i × 10^exponent`.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub start: Term<'a>,
    pub exponent: i32,
}

/// The *points*: multiples of `step`, from zero up, that are multiples of nothing in `avoided`.
#[derive(Clone, Copy)]
pub(super) struct Lattice<'a> {
    pub step: Term<'a>,
    pub avoided: &'a [Decimal],
}

/// A lattice at some [`Scale`].
struct Scaled<N> {
    step: N,
    avoided: SmallVec<N, 4>,
}

impl<N: Natural> Scaled<N>
where
    for<'n> &'n N: RefNum<N>,
{
    fn avoids(&self, multiple: &N) -> bool {
        self.avoided.iter().any(|step| multiple.is_multiple_of(step))
    }

    /// The nearest point from `multiple` on.
    fn settle(&self, mut multiple: N, direction: Direction) -> Option<N> {
        while self.avoids(&multiple) {
            multiple = match direction {
                Direction::Up => &multiple + &self.step,
                Direction::Down if multiple.is_zero() => return None,
                Direction::Down => &multiple - &self.step,
            };
        }
        Some(multiple)
    }

    fn nearest(&self, from: N, exclusive: bool, direction: Direction) -> Option<N> {
        let gap = N::from(u32::from(exclusive));
        let multiple = match direction {
            Direction::Up => (from + gap).next_multiple_of(&self.step),
            Direction::Down if from < gap => return None,
            Direction::Down => (from - gap).prev_multiple_of(&self.step),
        };
        self.settle(multiple, direction)
    }

    fn occupied(
        &self,
        (start, width): (N, N),
        among: RangeInclusive<u32>,
        mut visit: impl FnMut(u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let first_from =
            |cell: u32| self.nearest(&start + &(&width * &N::from(cell)), false, Direction::Up);
        let mut next = first_from(*among.start());
        while let Some(point) = next
            && let Some(cell) = (&(&point - &start) / &width).to_u32()
            && cell <= *among.end()
        {
            visit(cell)?;
            next = if self.step >= width {
                self.settle(&point + &self.step, Direction::Up)
            } else {
                first_from(cell + 1)
            };
        }
        ControlFlow::Continue(())
    }
}

impl Lattice<'_> {
    /// Whether there are no points. Only this and [`Self::holds`] may be asked of such a lattice.
    pub fn is_empty(self) -> bool {
        self.avoids(self.step)
    }

    pub fn holds(self, value: Term) -> bool {
        value.is_multiple_of(self.step) && !self.avoids(value)
    }

    pub fn avoids(self, value: Term) -> bool {
        self.avoided.iter().any(|step| value.is_multiple_of(step.into()))
    }

    /// An exponent such that every stretch of `10^exponent` holds a point.
    pub fn dense_from(self) -> i32 {
        let step = if self.step.digits == b"1" { self.step.exponent } else { self.step.order };
        step + self.avoided.len().div_ceil(3) as i32
    }

    /// The first point met on the way from `from`.
    pub fn nearest(self, from: Magnitude, exclusive: bool, way: Direction) -> Option<Decimal> {
        let term = Term::from(from);
        if !exclusive && self.holds(term) {
            return Some(from.to_decimal());
        }
        let scale = self.scale([term]);
        at_scale!(scale, N => {
            let point = self.scaled::<N>(scale).nearest(scale.integer(term), exclusive, way);
            point.map(|point| scale.decimal(point))
        })
    }

    /// Visits, in ascending order, those `among` the cells that hold a point.
    pub fn occupied(
        self,
        cells: Cells,
        among: RangeInclusive<u32>,
        visit: impl FnMut(u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let width = Term::power_of_ten(cells.exponent);
        let reach = Term::power_of_ten(cells.exponent + (among.end() + 1).ilog10() as i32);
        let scale = self.scale([cells.start, width, reach]);
        at_scale!(scale, N => {
            let cells = (scale.integer(cells.start), scale.integer(width));
            self.scaled::<N>(scale).occupied(cells, among, visit)
        })
    }

    /// A lower bound on the number of points after the point `low`, up to `high`.
    pub fn count_after(self, low: Term, high: Term) -> u64 {
        if high.order - 2 >= low.order.max(self.dense_from() + 20) {
            return u64::MAX;
        }
        let scale = self.scale([low, high]);
        at_scale!(scale, N => {
            let length = scale.integer::<N>(high) - scale.integer::<N>(low);
            let multiples = (length / scale.integer::<N>(self.step)).to_u128();
            let points = multiples.unwrap_or(u128::MAX) >> self.avoided.len();
            points.try_into().unwrap_or(u64::MAX)
        })
    }

    /// A scale for the lattice and `terms`, with room to pass over a run of avoided multiples.
    fn scale<const COUNT: usize>(self, terms: [Term; COUNT]) -> Scale {
        let own = self.avoided.iter().map(Term::from).chain([self.step]);
        let mut scale = Scale::of(own.chain(terms));
        scale.order += if self.avoided.is_empty() { 0 } else { 3 };
        scale
    }

    fn scaled<N: Natural>(self, scale: Scale) -> Scaled<N> {
        let avoided = self.avoided.iter().map(|step| scale.integer(step.into())).collect();
        Scaled { step: scale.integer(self.step), avoided }
    }
}
