//! Exact decimal numbers.
//!
//! Invariant: a value has one representation, its plain spelling without the zeros and the point
//! that trail it. A number being generated compares with it byte by byte, with no arithmetic.

use std::cmp::Ordering;
use std::fmt;

use smallvec::SmallVec;

/// The most digits that a number may have once it is written out without an exponent.
pub const MAX_DIGITS: usize = 1100;

/// A number has more than [`MAX_DIGITS`] digits when written out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the number has more than {MAX_DIGITS} digits when written out; use a shorter one")]
pub struct TooLong;

/// An exact decimal number. The default is zero.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Decimal {
    negative: bool,
    whole: u32,
    text: SmallVec<u8, 24>,
}

/// The absolute value of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Magnitude<'a> {
    /// How many digits stand before the point: at least one.
    pub whole: usize,
    /// The spelling, less any trailing zeros and point: `12` for 1200, `0.5`, nothing for zero.
    pub text: &'a [u8],
}

impl<'a> Magnitude<'a> {
    /// The number with `whole` digits before the point that is spelled `start`, then zeros.
    #[inline]
    pub fn padded(start: &'a [u8], whole: usize) -> Self {
        let kept = start.iter().rposition(|&byte| byte > b'0').map_or(0, |last| last + 1);
        Self { whole: if kept == 0 { 1 } else { whole }, text: &start[..kept] }
    }

    /// A byte of the spelling that goes on with zeros for ever.
    #[inline]
    pub fn byte(self, index: usize) -> u8 {
        match self.text.get(index) {
            Some(&byte) => byte,
            None if index == self.whole => b'.',
            None => b'0',
        }
    }

    /// How many digits are needed after the point.
    pub fn places(self) -> usize {
        self.text.len().saturating_sub(self.whole + 1)
    }

    /// The length of the shortest spelling.
    pub fn spelled_len(self) -> usize {
        self.text.len().max(self.whole)
    }

    pub fn to_decimal(self) -> Decimal {
        Decimal { negative: false, whole: self.whole as u32, text: SmallVec::from(self.text) }
    }
}

impl Ord for Magnitude<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        // The texts are short, so a loop beats the `memcmp` that comparing slices calls.
        self.whole.cmp(&other.whole).then_with(|| self.text.iter().cmp(other.text))
    }
}

impl PartialOrd for Magnitude<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Decimal {
    /// Reads the text of a JSON number, whose syntax the caller has checked.
    pub fn parse(json_number: &str) -> Result<Self, TooLong> {
        let unsigned = json_number.strip_prefix('-').unwrap_or(json_number).as_bytes();
        let (mantissa, exponent) = split_at(unsigned, |byte| byte | 0x20 == b'e');
        let (whole, fraction) = split_at(mantissa, |byte| byte == b'.');
        let size = exponent.iter().filter(|byte| byte.is_ascii_digit()).fold(0i64, |size, byte| {
            size.saturating_mul(10).saturating_add(i64::from(byte - b'0'))
        });
        let shift = if exponent.starts_with(b"-") { -size } else { size };
        let mut digits = SmallVec::<u8, 64>::from(whole);
        digits.extend_from_slice_copy(fraction);

        let (digits, point) = significant(&digits, shift.saturating_add(whole.len() as i64));
        let places = (digits.len() as i64).saturating_sub(point).max(0);
        if point.max(1).saturating_add(places) > MAX_DIGITS as i64 {
            return Err(TooLong);
        }
        Ok(Self::from_digits(digits, point).with_sign(json_number.starts_with('-')))
    }

    /// Whether the value is whole.
    pub fn is_integer(&self) -> bool {
        self.magnitude().places() == 0
    }

    /// Whether the value is above zero.
    pub fn is_positive(&self) -> bool {
        !self.negative && !self.is_zero()
    }

    /// Whether the value is below zero.
    pub fn is_negative(&self) -> bool {
        self.negative
    }

    /// Whether the value is zero.
    pub fn is_zero(&self) -> bool {
        self.text.is_empty()
    }

    /// The whole part, clamped to the range of `u64`.
    pub fn to_u64_saturating(&self) -> u64 {
        if self.negative {
            return 0;
        }
        let magnitude = self.magnitude();
        (0..magnitude.whole)
            .map(|index| u64::from(magnitude.byte(index) & 0xf))
            .try_fold(0u64, |value, digit| value.checked_mul(10)?.checked_add(digit))
            .unwrap_or(u64::MAX)
    }

    /// The number `0.digits × 10^point`.
    pub(super) fn from_digits(digits: &[u8], point: i64) -> Self {
        let (digits, point) = significant(digits, point);
        let mut text = SmallVec::new();
        if point <= 0 {
            text.extend_from_slice_copy(b"0.");
            text.resize(2 + point.unsigned_abs() as usize, b'0');
        }
        text.extend_from_slice_copy(digits);
        if 0 < point && point < digits.len() as i64 {
            text.insert(point as usize, b'.');
        }
        Self { negative: false, whole: point.max(1) as u32, text }
    }

    pub(super) fn power_of_ten(exponent: usize) -> Self {
        Magnitude { whole: exponent + 1, text: b"1" }.to_decimal()
    }

    pub(super) fn with_sign(mut self, negative: bool) -> Self {
        self.negative = negative && !self.is_zero();
        self
    }

    #[inline]
    pub(super) fn magnitude(&self) -> Magnitude<'_> {
        Magnitude { whole: self.whole as usize, text: &self.text }
    }
}

/// What stands before and after the first byte that is a separator.
fn split_at(text: &[u8], is_separator: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    match text.iter().position(|&byte| is_separator(byte)) {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => (text, &[]),
    }
}

/// Restates `0.digits × 10^point` without leading or trailing zeros.
fn significant(digits: &[u8], point: i64) -> (&[u8], i64) {
    let counts = |&digit: &u8| digit != b'0';
    match (digits.iter().position(counts), digits.iter().rposition(counts)) {
        (Some(first), Some(last)) => (&digits[first..=last], point.saturating_sub(first as i64)),
        _ => (&[], 1),
    }
}

impl Default for Decimal {
    fn default() -> Self {
        Self { negative: false, whole: 1, text: SmallVec::new() }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.negative, other.negative) {
            (false, false) => self.magnitude().cmp(&other.magnitude()),
            (true, true) => other.magnitude().cmp(&self.magnitude()),
            (this, that) => that.cmp(&this),
        }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The shortest spelling that has no exponent.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.negative {
            f.write_str("-")?;
        }
        let magnitude = self.magnitude();
        (0..magnitude.spelled_len())
            .try_for_each(|index| fmt::Write::write_char(f, magnitude.byte(index).into()))
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
