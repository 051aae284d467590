//! Judges a number from its digits so far.
//!
//! Invariant: a text is allowed exactly when some spelling of a member starts with it. One search,
//! [`NumberSet::search`], answers for a text and for all its continuations, so the two agree.

use std::ops::ControlFlow::{self, Break, Continue};

use super::NumberSet;
use super::decimal::Magnitude;
use super::prefix::{Prefix, Window};

/// The most digits in an exponent.
const EXPONENT_DIGITS: usize = 2;

impl NumberSet {
    /// Whether some spelling of a member starts with `text`, which must be lexically the start of
    /// a JSON number.
    pub fn allows_prefix(&self, text: &[u8]) -> bool {
        let prefix = Prefix::new(text);
        self.has_room(prefix, 0)
            && (self.0.is_any || self.search(prefix, 0, |_, _| Break(())).is_break())
    }

    /// Whether `text`, which must be lexically the start of a JSON number, spells a member.
    pub fn accepts(&self, text: &[u8]) -> bool {
        let prefix = Prefix::new(text);
        if !text.last().is_some_and(u8::is_ascii_digit) || !self.has_room(prefix, 0) {
            return false;
        }
        self.0.is_any || {
            let value = Magnitude::padded(prefix.mantissa, prefix.whole);
            let side = self.0.layout.side(prefix.negative);
            let span = side.skip(0, |high| high < value);
            span < side.len()
                && side.low(span) <= value
                && self.lattice().is_none_or(|lattice| lattice.holds(value.into()))
        }
    }

    /// Says which `digits` digits, one to three, may follow `text`, which may be empty.
    ///
    /// Reading them as a number, it visits the first and last of each run, in ascending order.
    pub fn digit_runs(&self, text: &[u8], digits: u32, mut visit: impl FnMut(u32, u32)) {
        assert!((1..=3).contains(&digits), "digits are judged one to three at a time");
        let prefix = Prefix::new(text);
        if !self.has_room(prefix, digits as usize) {
            return;
        }
        let count = 10u32.pow(digits);
        // The search can stop once it finds every value that has no leading zero.
        let (least, greatest) =
            (if prefix.mantissa.is_empty() { count / 10 } else { 0 }, count - 1);
        let mut marks = Marks::default();
        let mark = |first, last| {
            if first <= least && last == greatest {
                return Break(());
            }
            marks.set(first, last);
            Continue(())
        };
        if prefix.exponent_digits.is_none() && self.search(prefix, digits, mark).is_continue() {
            return marks.runs(count, visit);
        }
        let zero: &[u8] = if prefix.negative { b"-0" } else { b"0" };
        visit(if least == 1 && self.allows_prefix(zero) { 0 } else { least }, greatest);
    }

    /// Whether the spelling rules allow `prefix` and `more` digits after it.
    #[inline]
    fn has_room(&self, prefix: Prefix, more: usize) -> bool {
        let limits = self.0.layout.limits;
        let more = match prefix.exponent_digits {
            None => more,
            Some(digits) if self.0.is_any && digits + more <= EXPONENT_DIGITS => 0,
            Some(_) => return false,
        };
        match prefix.places() {
            None => prefix.whole + more <= limits.whole,
            Some(places) => {
                !self.0.plain && prefix.whole <= limits.whole && places + more <= limits.places
            }
        }
    }

    /// Finds the values of the next `digits` digits that lead to a member, as runs that come in
    /// no order and may overlap.
    #[inline]
    fn search(
        &self,
        prefix: Prefix,
        digits: u32,
        mut found: impl FnMut(u32, u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let side = self.0.layout.side(prefix.negative);
        let Some(outermost) = side.len().checked_sub(1) else { return Continue(()) };
        let (fewest, most) = prefix.whole_lengths(digits);
        // Longest first: wide cells need no arithmetic, and most often settle the matter.
        let mut whole = most.min(self.0.layout.limits.whole).min(side.high(outermost).whole);
        while whole >= fewest {
            let window = prefix.window(whole, digits);
            let (first_cell, last_cell) = window.cell_range();
            let innermost = side.skip(0, |high| window.cell_of(high) < 0);
            let mut span = innermost;
            while span < side.len() {
                let first = window.cell_of(side.low(span)).max(first_cell);
                if first > last_cell {
                    break;
                }
                let last = window.cell_of(side.high(span)).min(last_cell);
                self.search_cells(window, first as u32, last as u32, &mut found)?;
                if last == last_cell {
                    break;
                }
                span = side.skip(span + 1, |high| window.cell_of(high) <= last);
            }
            whole = if innermost < side.len() && side.low(innermost).whole < whole {
                whole - 1
            } else if let Some(below) = innermost.checked_sub(1) {
                side.high(below).whole.min(whole - 1)
            } else {
                break;
            };
        }
        Continue(())
    }

    /// Finds the cells that hold a member among some that all meet one span.
    #[inline]
    fn search_cells(
        &self,
        window: Window,
        first: u32,
        last: u32,
        found: &mut impl FnMut(u32, u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if window.exponent() < self.0.layout.dense_from
            && let Some(lattice) = self.lattice()
        {
            return lattice.occupied(window.cells(), first..=last, |cell| found(cell, cell));
        }
        found(first, last)
    }
}

/// A set of numbers below 1,000.
#[derive(Default)]
struct Marks([u64; 16]);

impl Marks {
    #[inline]
    fn set(&mut self, first: u32, last: u32) {
        let (head, tail) = (first as usize / 64, last as usize / 64);
        let (from_first, to_last) = (u64::MAX << (first % 64), u64::MAX >> (63 - last % 64));
        if head == tail {
            self.0[head] |= from_first & to_last;
        } else {
            self.0[head] |= from_first;
            self.0[head + 1..tail].fill(u64::MAX);
            self.0[tail] |= to_last;
        }
    }

    /// Visits the first and last number of each run. None reaches `count`.
    fn runs(&self, count: u32, mut visit: impl FnMut(u32, u32)) {
        let (mut first, mut carry) = (0, 0);
        for (&word, base) in self.0.iter().zip((0..=count).step_by(64)) {
            let mut edges = word ^ (word << 1 | carry);
            carry = word >> 63;
            while edges != 0 {
                let bit = edges.trailing_zeros();
                match word >> bit & 1 {
                    1 => first = base + bit,
                    _ => visit(first, base + bit - 1),
                }
                edges &= edges - 1;
            }
        }
    }
}
