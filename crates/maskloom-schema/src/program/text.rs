//! Strings given by a language and a length. The length is a counter, never unrolled.

use super::PLENTY;
use crate::algebra::{Bounds, TextShape};
use crate::language::{ClassId, Language, Lengths, StateId};
use crate::patterns::Pattern;
use crate::work::{Exhausted, Work};

/// The strings of a language whose length lies within bounds.
#[derive(Debug)]
pub struct TextRule {
    /// None for free text.
    pub pattern: Option<Pattern>,
    /// In characters.
    pub length: Bounds,
    /// Present where a pattern meets a minimum length.
    lengths: Option<Box<Lengths>>,
}

/// The characters that a completion prefers, the best first.
const PREFERRED: &str = "a0A-_.";

impl TextRule {
    pub(crate) fn new(
        TextShape { pattern, length }: TextShape,
        work: &mut Work,
    ) -> Result<Self, Exhausted> {
        let lengths = match &pattern {
            Some(pattern) if length.min > pattern.distance(StateId::START) => {
                Some(Box::new(Lengths::new(pattern, length.min, work)?))
            }
            _ => None,
        };
        // Otherwise every text of the language is long enough.
        let min = if pattern.is_some() && lengths.is_none() { 0 } else { length.min };
        Ok(Self { pattern, length: Bounds { min, ..length }, lengths })
    }

    /// The language, which for free text is that of all texts.
    #[inline]
    pub fn language(&self) -> &Pattern {
        self.pattern.as_ref().unwrap_or_else(|| Pattern::any())
    }

    /// The fewest characters that finish a text of `chars` characters from `state`.
    #[inline]
    pub fn to_finish(&self, state: StateId, chars: u32) -> Option<u64> {
        let owed = self.length.min.saturating_sub(chars);
        let needed = match (&self.pattern, &self.lengths) {
            (None, _) => owed.into(),
            (Some(_), Some(lengths)) if owed > 0 => lengths.shortest(state, owed)?,
            (Some(pattern), _) => pattern.distance(state).into(),
        };
        (self.length.is_open() || u64::from(chars) + needed <= u64::from(self.length.max))
            .then_some(needed)
    }

    /// Whether a text of `chars` characters may end in `state`.
    #[inline]
    pub fn accepts(&self, state: StateId, chars: u32) -> bool {
        self.length.contains(chars)
            && self.pattern.as_ref().is_none_or(|pattern| pattern.is_accepting(state))
    }

    /// The states after a character of `class` that makes the text `chars` long, if it can still
    /// finish.
    #[inline]
    pub fn after(
        &self,
        state: StateId,
        class: ClassId,
        chars: u32,
    ) -> impl Iterator<Item = StateId> {
        let targets = self.language().targets(state, class).iter().copied();
        targets.filter(move |&target| self.to_finish(target, chars).is_some())
    }

    /// Whether some character from `first` to `last` may make the text `chars` long.
    pub fn admits(&self, state: StateId, (first, last): (char, char), chars: u32) -> bool {
        self.language()
            .classes_between(first, last)
            .any(|class| self.after(state, class, chars).next().is_some())
    }

    /// Whether there are more ways to finish than a document could use up.
    pub fn is_plentiful(&self, state: StateId, chars: u32) -> bool {
        match &self.pattern {
            None => self.length.max.saturating_sub(chars) >= 2,
            Some(pattern) => self.length.is_open() && pattern.is_endless(state),
        }
    }

    /// The number of texts, up to [`PLENTY`].
    pub(super) fn count(&self, work: &mut Work) -> Result<u64, Exhausted> {
        if self.is_plentiful(StateId::START, 0) {
            return Ok(PLENTY);
        }
        self.language().count(self.length.min, self.length.max, PLENTY, work)
    }

    /// The next character of a shortest completion, taken from `ranges`, and the state after it.
    pub(crate) fn next_char(
        &self,
        state: StateId,
        chars: u32,
        ranges: &[(char, char)],
    ) -> Option<(char, StateId)> {
        let rank = |c| (spelled_len(c), PREFERRED.find(c).unwrap_or(PREFERRED.len()));
        let mut best: Option<(u64, char, StateId)> = None;
        for (class, target) in self.language().edges(state) {
            if let Some(left) = self.to_finish(target, chars.saturating_add(1))
                && best.is_none_or(|(fewest, c, _)| left < fewest || left == fewest && c != 'a')
                && let Some(c) = easiest(self.language(), class, ranges)
                && best.is_none_or(|(fewest, other, _)| (left, rank(c)) < (fewest, rank(other)))
            {
                best = Some((left, c, target));
            }
        }
        best.map(|(_, c, target)| (c, target))
    }
}

/// The character of `class` within `ranges` that is easiest to write.
pub(crate) fn easiest(
    language: &Language,
    class: ClassId,
    ranges: &[(char, char)],
) -> Option<char> {
    let is_within = |c: char| ranges.iter().any(|&(first, last)| (first..=last).contains(&c));
    if let Some(c) = PREFERRED.chars().find(|&c| language.class_of(c) == class && is_within(c)) {
        return Some(c);
    }
    let own = language.class_ranges(class);
    let overlaps = ranges.iter().flat_map(|&(first, last)| {
        let meeting = own[own.partition_point(|&(_, end)| end < first)..].iter();
        // Beyond ASCII a later character is never shorter, so the first range there is enough.
        let ascii = meeting.clone().take_while(|(start, _)| start.is_ascii()).count();
        meeting.take(ascii + 1).map(move |&(start, end)| (start.max(first), end.min(last)))
    });
    let offers = overlaps.flat_map(|(first, last)| {
        [first, last, first.max('#')].into_iter().filter(move |c| (first..=last).contains(c))
    });
    offers.min_by_key(|&c| (spelled_len(c), c == ' ', c))
}

/// The bytes of a character's shortest spelling.
pub(super) fn spelled_len(c: char) -> usize {
    match c {
        '"' | '\\' | '\u{8}' | '\u{c}' | '\n' | '\r' | '\t' => 2,
        '\0'..' ' => 6,
        _ => c.len_utf8(),
    }
}
