//! What a cursor tells a token budget, so that it need not write a completion for every token.

use smallvec::SmallVec;

use super::repeats::is_unbounded;
use super::{Cursor, Lex, State};
use crate::algebra::Bounds;
use crate::machine::store::Thread;
use crate::machine::{ByteSet, Known, Partial, Reading, Spot};

/// How far completions depend on what is added to the open string.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bearing {
    /// Once the string is closed, they are alike for all content that starts with none of these. The
    /// quote stands for no content.
    pub marked: ByteSet,
    /// Whether that holds before it is closed too.
    pub is_free: bool,
    /// Whether it holds only up to the next comma, after which the string may not come again.
    pub is_compared: bool,
}

impl Cursor<'_> {
    /// Whether a string, key or number is open that has one reading, may end as it is, and repeats
    /// nothing. The completion is then the same whatever it holds.
    pub fn is_finished_but_for_closing(&self) -> bool {
        let state = &self.state;
        match (state.lex, self.spot()) {
            _ if state.threads.len() != 1 || self.is_in_rivalled_key() => false,
            (Lex::Number(_), _) => {
                state.matched_numbers(self.program, self.store).next().is_some()
                    && (!state.has_rivals || self.number_is_new())
                    && !(self.frame().is_tracked() && self.may_owe_repeats())
            }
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
            && !self.state.has_rivals
            && self.is_finished_but_for_closing()
            && self.viable_numbers().all(|(_, set)| is_unbounded(set))
    }

    /// Between two characters of a string or key, unless something that is owed may repeat it.
    pub fn bearing(&self) -> Option<Bearing> {
        let State { lex, depth, chars, known, is_recorded, .. } = self.state;
        if self.spot() != Spot::Text(Partial::None)
            || self.is_in_rivalled_key()
            || self.may_be_steered()
        {
            return None;
        }
        let mut bearing = Bearing { is_free: true, is_compared: is_recorded, ..Bearing::default() };
        let (mut takes_all, mut narrow) = (false, SmallVec::<_, 2>::new());
        for &thread in self.threads() {
            match thread {
                Thread::Literals { left, .. } | Thread::Names { left, .. } => {
                    let branches = self.program.literals().branches(left, depth);
                    bearing.marked.extend(branches.map(|(byte, _)| byte));
                }
                Thread::Text { shape, state, owner } if lex == Lex::String || owner.is_some() => {
                    let rule = self.program.text(shape);
                    let (owed, mut starts) = (rule.length.after(chars).min, ByteSet::default());
                    let is_free = rule.pattern.is_none() && owed <= 1;
                    bearing.marked.extend((owed > 0).then_some(b'"'));
                    if is_free && rule.length.max == Bounds::NO_MAX {
                        takes_all = true;
                    } else {
                        starts.insert(b'"');
                        starts.add_starts(rule.language(), state, self.spelling(rule));
                        narrow.push((starts, is_free));
                    }
                }
                _ => {}
            }
        }
        // Unmarked content leaves the readings that take all, or else just the widest.
        narrow.sort_unstable_by_key(|(starts, _)| starts.count());
        if !takes_all {
            bearing.is_free = narrow.pop()?.1;
        }
        bearing.marked = narrow.iter().fold(bearing.marked, |all, &(starts, _)| all | starts);
        self.known_branches(known, |byte, _| bearing.marked.insert(byte));
        Some(bearing)
    }

    /// Whether a key is open by which its item may come to equal another.
    fn is_in_rivalled_key(&self) -> bool {
        self.state.lex == Lex::Key && self.state.has_rivals
    }
}
