//! The shortest way to finish a number.
//!
//! Invariant: no completion is shorter, so writing a byte of one brings the end a byte nearer.
//! A token budget relies on that.

use super::NumberSet;
use super::decimal::{Decimal, Magnitude};
use super::lattice::{Direction, Lattice, Term};
use super::prefix::Prefix;

impl NumberSet {
    /// Appends a shortest completion of `text`, which must be empty or an allowed prefix.
    pub fn complete(&self, text: &[u8], out: &mut Vec<u8>) {
        if self.accepts(text) {
            return;
        }
        if self.0.is_any {
            return out.push(b'0');
        }
        let prefix = Prefix::new(text);
        let mut best = self.shortest(prefix, usize::MAX);
        if text.is_empty() {
            let to_beat = best.as_ref().map_or(usize::MAX, |(length, _)| length - 1);
            if let Some(negative) = self.shortest(Prefix::new(b"-"), to_beat) {
                out.push(b'-');
                best = Some(negative);
            }
        }
        if let Some((length, member)) = best {
            out.extend((prefix.mantissa.len()..length).map(|at| member.magnitude().byte(at)));
        }
    }

    /// The member with the shortest mantissa that extends `prefix`, and the length of that
    /// mantissa, if it is below `to_beat`.
    fn shortest(&self, prefix: Prefix, mut to_beat: usize) -> Option<(usize, Decimal)> {
        let side = self.0.layout.side(prefix.negative);
        let longest = side.high(side.len().checked_sub(1)?).whole.min(self.0.layout.limits.whole);
        let (fewest, most) = prefix.whole_lengths(0);
        let written = prefix.mantissa.len() + usize::from(prefix.places() == Some(0));
        let mut best = None;
        for whole in fewest.max(side.low(0).whole)..=most.min(longest) {
            let window = prefix.window(whole, 0);
            if whole >= to_beat {
                break;
            }
            for span in side.skip(0, |high| window.cell_of(high) < 0)..side.len() {
                let (low, high) = (side.low(span), side.high(span));
                if window.cell_of(low) > 0 || whole.max(written) >= to_beat {
                    break;
                }
                let fits = |member: Magnitude| member <= high && window.cell_of(member) == 0;
                let from = low.max(window.least());
                let member = match self.lattice() {
                    Some(lattice) if low < high => {
                        let most_places = lattice.step.places().min(to_beat - whole);
                        let fewest_places = prefix.places().unwrap_or(0).min(most_places);
                        (fewest_places..=most_places).find_map(|places| {
                            least_point(lattice, from, places).filter(|at| fits(at.magnitude()))
                        })
                    }
                    _ => (low.spelled_len() < to_beat).then(|| low.to_decimal()),
                };
                if let Some(member) = member
                    && let length = member.magnitude().spelled_len().max(written)
                    && length < to_beat
                {
                    to_beat = length;
                    best = Some((length, member));
                }
            }
        }
        best
    }
}

/// The least point, from `from` up, that needs at most `places` digits after the point.
fn least_point(lattice: Lattice, from: Magnitude, places: usize) -> Option<Decimal> {
    let last_place = Term::power_of_ten(-(places as i32));
    let common;
    let step = if lattice.step.is_multiple_of(last_place) {
        lattice.step
    } else if last_place.is_multiple_of(lattice.step) {
        last_place
    } else {
        common = lattice.step.lcm(last_place);
        Term::from(&common)
    };
    let coarse = Lattice { step, ..lattice };
    if coarse.is_empty() { None } else { coarse.nearest(from, false, Direction::Up) }
}
