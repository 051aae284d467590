//! What a cursor tells a token budget, so that it need not write a completion for every token.

use super::repeats::is_unbounded;
use super::{Cursor, Lex, State};
use crate::machine::{ByteSet, Known, Partial, Reading, Spot};

impl Cursor<'_> {
    /// Whether a string, key or number is open that has one reading, may end as it is, and repeats
    /// nothing. The completion is then the same whatever it holds.
    pub fn is_finished_but_for_closing(&self) -> bool {
        let state = &self.state;
        match (state.lex, self.spot()) {
            _ if self.frame().is_tracked() || state.threads.len() != 1 => false,
            (Lex::Number(_), _) => state.matched_numbers(self.program, self.store).next().is_some(),
            (_, Spot::Text(Partial::None)) => {
                let Reading::Text(rule, at, _) = self.reading(0) else { return false };
                state.known == Known::NONE
                    && !self.may_be_steered()
                    && rule.pattern.is_none()
                    && rule.accepts(at, state.chars)
            }
            _ => false,
        }
    }

    /// Whether a number is open that is finished but for closing after any digit.
    pub fn is_in_unbounded_number(&self) -> bool {
        matches!(self.state.lex, Lex::Number(_))
            && self.is_finished_but_for_closing()
            && self.viable_numbers().all(|(_, set)| is_unbounded(set))
    }

    /// If a string or key is open that is free text: the bytes by which it may go on to a name or
    /// to a key that has come, and the quote if it may not end here like any other.
    ///
    /// No completion depends on content that starts with another byte, unless a comma follows the
    /// key's value.
    pub fn marked_bytes(&self) -> Option<ByteSet> {
        let State { lex, depth, chars, known, partial, .. } = self.state;
        let is_plain_key = lex == Lex::Key
            && !self.frame().is_tracked()
            && !self.may_be_steered()
            && partial == Partial::None;
        (is_plain_key || self.free_string().is_some()).then_some(())?;
        let (mut marked, mut texts) = (ByteSet::default(), 0);
        for reading in 0..self.reading_count() {
            match self.reading(reading) {
                Reading::Literals(left) => marked
                    .extend(self.program.literals().branches(left, depth).map(|(byte, _)| byte)),
                Reading::Text(rule, ..) => {
                    let owed = rule.length.after(chars).min;
                    (rule.pattern.is_none() && owed <= 1).then_some(())?;
                    marked.extend((owed > 0).then_some(b'"'));
                    texts += 1;
                }
            }
        }
        self.known_branches(known, |byte, _| marked.insert(byte));
        (texts == 1).then_some(marked)
    }
}
