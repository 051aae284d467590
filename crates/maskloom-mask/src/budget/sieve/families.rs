//! Judges the tokens that are in no group a family at a time, where they have one.

use maskloom_schema::machine::{Bearing, ByteSet, Horizon, Spot};

use super::Sieve;
use crate::budget::kin::{End, Family, Member, Origin};
use crate::budget::sole_cursor;
use crate::row;

/// Which tokens of a family reach the same completion, and once known whether that fits.
enum Verdict {
    All(bool),
    /// Those whose content starts with none of these bytes.
    Unmarked(ByteSet, Option<bool>),
    /// Those that leave a string or number that may end as it is.
    Finished(Option<bool>),
}

impl Sieve<'_> {
    /// Judges those of the `unjudged` tokens that their families can speak for, and takes them out.
    pub(super) fn sift_families(&mut self, row: &mut [u32], unjudged: &mut [u32]) -> Option<()> {
        let (cursor, has_sequel) = sole_cursor(self.automaton, self.machine)?;
        // After the value, white space counts like any other text.
        let most_closes = if has_sequel { cursor.nesting().checked_sub(1)? } else { u32::MAX };
        let origin = match cursor.spot() {
            Spot::Text(_) => cursor.bearing().map(|_| Origin::Inside)?,
            _ => Origin::Outside,
        };
        let families = self.index.survey.kin.families(origin);
        for (family, members) in families.filter(|(family, _)| family.closes <= most_closes) {
            self.sift_family(origin, family, members, row, unjudged);
        }
        Some(())
    }

    fn sift_family(
        &mut self,
        origin: Origin,
        family: Family,
        members: &[Member],
        row: &mut [u32],
        unjudged: &mut [u32],
    ) -> Option<()> {
        let members = &members[members.iter().position(|one| row::has(unjudged, one.token))?..];
        let mut bearing = Bearing::default();
        if family.closes_text {
            let bytes = self.index.text(members[0].token);
            let start = if origin == Origin::Inside { 0 } else { memchr::memchr(b'"', bytes)? + 1 };
            bearing = self.after(&bytes[..start], Self::bearing)?;
        }
        let is_kin = |one: &Member, unjudged: &[u32]| {
            row::has(unjudged, one.token) && !bearing.marked.contains(one.first)
        };
        let token = members.iter().find(|one| is_kin(one, unjudged))?.token;
        let may_repeat = family.goes_on && bearing.is_compared;
        if may_repeat && (family.end != End::Same || self.may_be_echoed(token)) {
            return None;
        }
        let mut verdict = self.judge(token, family.end);
        for &member in members {
            if is_kin(&member, unjudged) {
                row::put(row, member.token, self.passes_by(member, &mut verdict));
                row::put(unjudged, member.token, false);
            }
        }
        Some(())
    }

    fn bearing(&mut self) -> Option<Bearing> {
        sole_cursor(self.automaton, self.machine)?.0.bearing()
    }

    /// Whether a later string starts like the one that `token` closes, be it in the token or in its
    /// completion. If not, it makes no difference what else the token puts into that one.
    fn may_be_echoed(&mut self, token: u32) -> bool {
        let Self { index, automaton, left, .. } = *self;
        let Some(open) = self.open_text().filter(|open| open.len() > 1) else { return true };
        self.after(index.text(token), |this| {
            this.planner.complete(index, automaton, this.machine, 0, left);
            let later = [index.text(token), &this.planner.ending.text].concat();
            later.windows(open.len()).any(|text| *text == open)
        })
    }

    /// Judges a family by one of its tokens that is allowed.
    fn judge(&mut self, token: u32, end: End) -> Verdict {
        let bytes = self.index.text(token);
        let stem = &bytes[..end.start(bytes)];
        let is_unbounded = |this: &mut Self| this.holds(|cursor| cursor.is_in_unbounded_number());
        match end {
            End::Same => Verdict::All(self.passes(token)),
            _ if self.after(stem, |this| this.surely_fits(Horizon::NoComma)) => Verdict::All(true),
            End::Digits if self.after(bytes, is_unbounded) => Verdict::All(self.passes(token)),
            End::Content
                if let Some(Bearing { marked, is_free: true, .. }) =
                    self.after(stem, Self::bearing) =>
            {
                Verdict::Unmarked(marked, None)
            }
            _ => Verdict::Finished(None),
        }
    }

    /// As [`Self::passes`], for a member of the family that `verdict` is of.
    #[inline]
    fn passes_by(&mut self, Member { token, last, .. }: Member, verdict: &mut Verdict) -> bool {
        match verdict {
            Verdict::All(fits) => *fits,
            Verdict::Unmarked(marked, _) if marked.contains(last) => self.passes(token),
            Verdict::Unmarked(_, fits) => *fits.get_or_insert_with(|| self.passes(token)),
            Verdict::Finished(fits) => self.after(self.index.text(token), |this| {
                match this.holds(|cursor| cursor.is_finished_but_for_closing()) {
                    true => *fits.get_or_insert_with(|| this.fits()),
                    false => this.fits(),
                }
            }),
        }
    }
}
