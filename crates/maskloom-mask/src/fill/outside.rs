//! Masks outside strings: the machine judges each path of punctuation once for all its tokens.

use maskloom_schema::machine::{Events, Gap, Spot};

use super::Filler;
use crate::index::digits::Digits;
use crate::index::syntax::{Path, Start};
use crate::row;

/// Which tokens of a path count.
pub(super) trait Selection: Copy {
    /// Whether the cursor has read just what the tokens hold. If not, it has closed a string whose
    /// content it does not know.
    const IS_EXACT: bool;

    fn add(self, row: &mut [u32], tokens: &[u32], tags: &[u32]);
}

/// All of them.
#[derive(Clone, Copy)]
pub(super) struct Every<const IS_EXACT: bool>;

impl<const IS_EXACT: bool> Selection for Every<IS_EXACT> {
    const IS_EXACT: bool = IS_EXACT;

    #[inline]
    fn add(self, row: &mut [u32], tokens: &[u32], _: &[u32]) {
        row::set_all(row, tokens);
    }
}

/// Those whose tag passes.
impl<F: Fn(u32) -> bool> Selection for &F {
    const IS_EXACT: bool = false;

    #[inline]
    fn add(self, row: &mut [u32], tokens: &[u32], tags: &[u32]) {
        for (&token, &tag) in tokens.iter().zip(tags) {
            row[token as usize / 32] |= u32::from(self(tag)) << (token % 32);
        }
    }
}

impl<'a> Filler<'a, '_> {
    #[inline]
    pub(super) fn between(&mut self, gap: Gap) {
        self.outside(self.syntax.start(gap));
        if let Gap::Indent(room) = gap {
            let [blank, others] = self
                .syntax
                .indents
                .each_ref()
                .map(|list| list.iter().take_while(move |&&(lead, _)| lead <= room));
            let row = self.canvas.row();
            blank.for_each(|&(_, token)| row::set(row, token));
            self.doubtful.extend(others.map(|&(_, token)| token));
        }
    }

    pub(super) fn outside(&mut self, start: &'a Start) {
        self.branch_out(&start.root, Every::<true>);
        let digits = &start.digits;
        if digits.longest() > 0 && self.cursor.next_events().meets(Events::of(b'0')) {
            let row = self.canvas.row();
            self.cursor
                .digit_runs(digits.longest(), |len, first, last| digits.add(row, len, first, last));
            if self.cursor.has_rivals() {
                self.doubt_repeats(digits, 1, 0);
            }
        }
    }

    /// Doubts the digits that may only lead to numbers that have come. The cursor has read `value`.
    #[cold]
    fn doubt_repeats(&mut self, digits: &Digits, len: u32, value: u32) {
        let here = self.cursor.save();
        for digit in 0..10 {
            if self.cursor.event(b'0' + digit) && self.cursor.is_at_risk() {
                let value = value * 10 + u32::from(digit);
                self.doubtful.extend(digits.tokens(len, value, value));
                if len < digits.longest() {
                    self.doubt_repeats(digits, len + 1, value);
                }
            }
            self.cursor.restore(&here);
        }
    }

    #[inline]
    fn add_own(&mut self, path: &Path, selection: impl Selection) {
        selection.add(
            self.canvas.row(),
            &self.syntax.tokens[path.own.range()],
            &self.syntax.tags[path.own.range()],
        );
    }

    /// Follows each way on from `path`, at whose end the cursor stands.
    fn branch_out(&mut self, path: &Path, selection: impl Selection) {
        let (events, is_between) =
            (self.cursor.next_events(), matches!(self.cursor.spot(), Spot::Between(_)));
        let mut here = None;
        for child in self.syntax.paths[path.children.range()]
            .iter()
            .filter(|child| events.meets(child.events))
        {
            if child.byte == b' ' && is_between && child.beyond.is_empty() {
                self.add_own(child, selection);
                continue;
            }
            let here = here.get_or_insert_with(|| self.cursor.save());
            if self.cursor.event(child.byte) {
                self.arrive(child, selection);
            }
            self.cursor.restore(here);
        }
    }

    /// Adds the tokens of `path`, which the cursor has just read, and of all paths from it.
    #[inline]
    pub(super) fn arrive<S: Selection>(&mut self, path: &Path, selection: S) {
        if !S::IS_EXACT && self.cursor.is_at_risk() {
            self.doubtful.extend_from_slice(&self.syntax.tokens[path.own.range()]);
            return self.doubt(path.beyond);
        }
        if S::IS_EXACT && !self.cursor.is_live() {
            return;
        }
        self.add_own(path, selection);
        match (self.cursor.spot(), path.lexicon) {
            _ if path.beyond.is_empty() => {}
            (Spot::Done, _) if !self.has_sequel => {}
            (Spot::Text(_), Some(lexicon)) => self.inside(lexicon),
            (Spot::Done | Spot::Text(_), _) => self.doubt(path.beyond),
            _ if path.children.is_empty() => {}
            _ => self.branch_out(path, selection),
        }
    }
}
