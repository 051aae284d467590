//! Judges the tokens that are in no group, a family at a time where they have one.

use maskloom_schema::machine::{ByteSet, Horizon, Spot};

use super::{Scratch, Sieve};
use crate::budget::kin::{End, Family, Origin};
use crate::budget::sole_cursor;
use crate::index::Index;
use crate::row;

/// Which tokens of a family reach the same completion, and once known whether that fits.
#[derive(Clone, Copy, Debug)]
pub(super) enum Verdict {
    All(bool),
    /// Those whose content starts with no marked byte.
    Unmarked(Option<bool>),
    /// Those that leave a string or number that may end as it is.
    Finished(Option<bool>),
}

/// The families that hold at a place.
#[derive(Clone, Copy)]
struct Kinship {
    origin: Origin,
    /// The first bytes of the tokens that are left out.
    marked: ByteSet,
    most_closes: u32,
    allows_comma: bool,
}

impl Sieve<'_> {
    /// Judges the listed tokens, by their families where they have any.
    pub(super) fn sift_singles(
        &mut self,
        row: &mut [u32],
        Scratch { singles, verdicts, .. }: &mut Scratch,
    ) {
        let (index, kinship) = (self.index, self.kinship());
        verdicts.clear();
        verdicts.resize(index.survey.kin.len(), None);
        for &token in &*singles {
            let passes = match kinship.as_ref().and_then(|kinship| kinship.family(index, token)) {
                Some((at, family)) => {
                    let verdict = verdicts[at].get_or_insert_with(|| self.judge(token, family));
                    self.passes_by(token, verdict)
                }
                None => self.passes(token),
            };
            row::put(row, token, passes);
        }
    }

    fn kinship(&mut self) -> Option<Kinship> {
        let (cursor, has_sequel) = sole_cursor(self.automaton, self.machine)?;
        // After the value, white space counts like any other text.
        let most_closes = if has_sequel { cursor.nesting().checked_sub(1)? } else { u32::MAX };
        let (origin, marked) = match cursor.spot() {
            Spot::Text(_) => (Origin::Inside, cursor.marked_bytes()?),
            _ => (Origin::Outside, ByteSet::default()),
        };
        Some(Kinship { origin, marked, most_closes, allows_comma: !cursor.is_in_key() })
    }

    /// Judges a family by one of its tokens that is allowed.
    fn judge(&mut self, token: u32, family: Family) -> Verdict {
        let bytes = self.index.text(token);
        let stem = &bytes[..family.end.start(bytes)];
        let is_unbounded = |this: &mut Self| this.holds(|cursor| cursor.is_in_unbounded_number());
        let marked = |this: &mut Self| sole_cursor(this.automaton, this.machine)?.0.marked_bytes();
        match family.end {
            End::Same => Verdict::All(self.passes(token)),
            _ if self.after(stem, |this| this.surely_fits(Horizon::NoComma)) => Verdict::All(true),
            End::Digits if self.after(bytes, is_unbounded) => Verdict::All(self.passes(token)),
            End::Content if let Some(marked) = self.after(stem, marked) => {
                self.marked = self.marked | marked;
                Verdict::Unmarked(None)
            }
            _ => Verdict::Finished(None),
        }
    }

    /// As [`Self::passes`], for a token of the family that `verdict` is of.
    #[inline]
    fn passes_by(&mut self, token: u32, verdict: &mut Verdict) -> bool {
        match verdict {
            Verdict::All(fits) => *fits,
            Verdict::Unmarked(fits) => {
                let first = |bytes: &[u8]| bytes[End::Content.start(bytes)];
                match self.marked != ByteSet::default()
                    && self.marked.contains(first(self.index.text(token)))
                {
                    true => self.passes(token),
                    false => *fits.get_or_insert_with(|| self.passes(token)),
                }
            }
            Verdict::Finished(fits) => self.after(self.index.text(token), |this| {
                match this.holds(|cursor| cursor.is_finished_but_for_closing()) {
                    true => *fits.get_or_insert_with(|| this.fits()),
                    false => this.fits(),
                }
            }),
        }
    }
}

impl Kinship {
    /// The token's family and its index, if that holds here.
    #[inline]
    fn family(&self, index: &Index, token: u32) -> Option<(usize, Family)> {
        index.survey.kin.of(token, self.origin).filter(|(_, family)| {
            family.closes <= self.most_closes
                && (self.allows_comma || !family.has_comma)
                && (self.marked == ByteSet::default()
                    || !self.marked.contains(index.text(token)[0]))
        })
    }
}
