//! The text of a number so far, and the numbers that it can still become.
//!
//! Once the count of digits before the point is fixed, those numbers are one stretch, a
//! [`Window`]: `12` is 12 up to 13, or 120 up to 130, and so on. The next digits cut it into cells.

use super::decimal::Magnitude;
use super::lattice::Cells;

/// Text that is lexically the start of a JSON number.
#[derive(Clone, Copy)]
pub(super) struct Prefix<'a> {
    pub negative: bool,
    /// The digits and the point.
    pub mantissa: &'a [u8],
    /// How many digits stand before the point so far.
    pub whole: usize,
    /// How many digits follow the `e`, if there is one.
    pub exponent_digits: Option<usize>,
}

impl<'a> Prefix<'a> {
    #[inline]
    pub fn new(text: &'a [u8]) -> Self {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let whole = digits(unsigned);
        let (mantissa, exponent) = unsigned.split_at(match &unsigned[whole..] {
            [b'.', fraction @ ..] => whole + 1 + digits(fraction),
            _ => whole,
        });
        let exponent_digits = match exponent {
            [] => None,
            [_, b'+' | b'-', digits @ ..] | [_, digits @ ..] => Some(digits.len()),
        };
        Self { negative: unsigned.len() < text.len(), mantissa, whole, exponent_digits }
    }

    /// How many digits follow the point, if there is one.
    #[inline]
    pub fn places(self) -> Option<usize> {
        self.mantissa.len().checked_sub(self.whole + 1)
    }

    /// The fewest and the most digits that can stand before the point once `digits` more have
    /// been written.
    #[inline]
    pub fn whole_lengths(self, digits: u32) -> (usize, usize) {
        match (self.places(), self.mantissa) {
            (Some(_), _) => (self.whole, self.whole),
            (None, [b'0', ..]) => (self.whole + digits as usize, 1),
            (None, _) => ((self.whole + digits as usize).max(1), usize::MAX),
        }
    }

    #[inline]
    pub fn window(self, whole: usize, digits: u32) -> Window<'a> {
        Window { start: self.mantissa, whole, digits: digits as usize }
    }
}

/// The numbers with `whole` digits before the point whose spelling begins with `start`. Those
/// that agree on the next `digits` digits share a cell, which is numbered by these digits.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    start: &'a [u8],
    whole: usize,
    digits: usize,
}

impl<'a> Window<'a> {
    /// The cell of `value`: negative below the window, and `i32::MAX` above it.
    #[inline]
    pub fn cell_of(self, value: Magnitude) -> i32 {
        let outside = |below: bool| if below { -1 } else { i32::MAX };
        if value.whole != self.whole {
            return outside(value.whole < self.whole);
        }
        for (index, &byte) in self.start.iter().enumerate() {
            if value.byte(index) != byte {
                return outside(value.byte(index) < byte);
            }
        }
        let next = self.start.len()..self.start.len() + self.digits;
        next.fold(0, |cell, index| cell * 10 + i32::from(value.byte(index) & 0xf))
    }

    /// The first and the last cell. A number has no leading zero.
    #[inline]
    pub fn cell_range(self) -> (i32, i32) {
        let count = [1, 10, 100, 1000][self.digits];
        (if self.start.is_empty() && self.whole > 1 { count / 10 } else { 0 }, count - 1)
    }

    /// Each cell is `10^exponent` wide.
    #[inline]
    pub fn exponent(self) -> i32 {
        let has_point = self.start.len() > self.whole;
        self.whole as i32 - (self.start.len() + self.digits) as i32 + i32::from(has_point)
    }

    pub fn cells(self) -> Cells<'a> {
        let start = Magnitude::padded(self.start, self.whole).into();
        Cells { start, exponent: self.exponent() }
    }

    /// The least number in the window.
    pub fn least(self) -> Magnitude<'a> {
        let start = if self.start.is_empty() && self.whole > 1 { b"1" } else { self.start };
        Magnitude::padded(start, self.whole)
    }
}
