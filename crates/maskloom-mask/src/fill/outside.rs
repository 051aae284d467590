//! Masks outside strings: the machine judges each path of punctuation once for all its tokens.

use maskloom_schema::Span;
use maskloom_schema::machine::{Events, Gap, Spot};

use super::Filler;
use crate::index::digits::Digits;
use crate::index::syntax::{Lexicon, Path, Start, Syntax};

/// Which of the syntax's tokens count.
pub(super) trait Selection: Copy {
    fn add(self, allowed: &mut Vec<u32>, syntax: &Syntax, tokens: Span);
}

/// All of them.
#[derive(Clone, Copy)]
pub(super) struct Every;

impl Selection for Every {
    #[inline]
    fn add(self, allowed: &mut Vec<u32>, syntax: &Syntax, tokens: Span) {
        allowed.extend_from_slice(&syntax.tokens[tokens.range()]);
    }
}

/// Those whose tag passes.
impl<F: Fn(u32) -> bool> Selection for &F {
    #[inline]
    fn add(self, allowed: &mut Vec<u32>, syntax: &Syntax, tokens: Span) {
        let tagged = syntax.tokens[tokens.range()].iter().zip(&syntax.tags[tokens.range()]);
        allowed.extend(tagged.filter(|&(_, &tag)| self(tag)).map(|(token, _)| token));
    }
}

impl<'a> Filler<'a, '_> {
    #[inline]
    pub(super) fn between(&mut self, gap: Gap) {
        self.outside(self.syntax.start(gap));
        if let Gap::Indent(room) = gap {
            let [blank, others] = self.syntax.indents.each_ref().map(|list| {
                list.iter().take_while(move |&&(lead, _)| lead <= room).map(|&(_, token)| token)
            });
            self.scratch.allowed.extend(blank);
            self.scratch.doubtful.extend(others);
        }
    }

    pub(super) fn outside(&mut self, start: &'a Start) {
        self.branch_out(&start.root, Every);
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
                self.scratch.doubtful.extend(digits.tokens(len, value, value));
                if len < digits.longest() {
                    self.doubt_repeats(digits, len + 1, value);
                }
            }
            self.cursor.restore(&here);
        }
    }

    /// Follows each way on from `path`, at whose end the cursor stands.
    fn branch_out(&mut self, path: &Path, selection: impl Selection) {
        let events = self.cursor.next_events();
        if !events.meets(path.next) {
            return;
        }
        let (here, is_between) =
            (self.cursor.save(), matches!(self.cursor.spot(), Spot::Between(_)));
        for child in self.syntax.paths[path.children.range()]
            .iter()
            .filter(|child| events.meets(child.events))
        {
            if child.byte == b' ' && is_between && child.beyond.is_empty() {
                selection.add(&mut self.scratch.allowed, self.syntax, child.own);
                continue;
            }
            if self.cursor.event(child.byte) {
                self.arrive(child, selection);
            }
            self.cursor.restore(&here);
        }
    }

    /// Adds the tokens of `path`, which the cursor has just read, and of all paths from it.
    #[inline(always)]
    pub(super) fn arrive(&mut self, path: &Path, selection: impl Selection) {
        if self.cursor.is_at_risk() && !self.survives_risk(path) {
            return;
        }
        selection.add(&mut self.scratch.allowed, self.syntax, path.own);
        match (self.cursor.spot(), path.lexicon) {
            _ if path.beyond.is_empty() => {}
            (Spot::Done, _) if !self.has_sequel => {}
            (Spot::Text(_), Some(lexicon))
                if !self.cursor.is_compared() || self.cursor.nesting() > self.blind_to =>
            {
                self.inside(lexicon)
            }
            // What the string may be compared with counts only once it closes.
            (Spot::Text(_), Some(lexicon))
                if let Lexicon { longest, closers, .. } =
                    self.syntax.lexicons[usize::from(lexicon)]
                    && !self.cursor.may_corner(longest) =>
            {
                self.inside(lexicon);
                self.doubt(closers)
            }
            (Spot::Done | Spot::Text(_), _) => self.doubt(path.beyond),
            _ => self.branch_out(path, selection),
        }
    }

    #[cold]
    fn survives_risk(&mut self, path: &Path) -> bool {
        if self.blind_to > 0 {
            self.scratch.doubtful.extend_from_slice(&self.syntax.tokens[path.own.range()]);
            self.doubt(path.beyond);
        }
        self.blind_to == 0 && self.cursor.is_live()
    }
}
