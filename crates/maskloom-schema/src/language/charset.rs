//! The sets of characters that a pattern can name.
//!
//! Invariant: no set holds a surrogate, since no decoded text does.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::alphabet::{Range, after, before, size};
use crate::work::{Exhausted, Work};

pub(super) const ANY: &[Range] = &[('\0', char::MAX)];
pub(super) const DIGIT: &[Range] = &[('0', '9')];
pub(super) const WORD: &[Range] = &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
/// With case ignored, the long s and the Kelvin sign fold into words.
pub(super) const FOLDED_WORD: &[Range] = &[
    ('0', '9'),
    ('A', 'Z'),
    ('_', '_'),
    ('a', 'z'),
    ('\u{17F}', '\u{17F}'),
    ('\u{212A}', '\u{212A}'),
];
pub(super) const NOT_LINE_END: &[Range] =
    &[('\0', '\t'), ('\u{B}', '\u{C}'), ('\u{E}', '\u{2027}'), ('\u{202A}', char::MAX)];
pub(super) const SPACE: &[Range] = &[
    ('\t', '\r'),
    (' ', ' '),
    ('\u{A0}', '\u{A0}'),
    ('\u{1680}', '\u{1680}'),
    ('\u{2000}', '\u{200A}'),
    ('\u{2028}', '\u{2029}'),
    ('\u{202F}', '\u{202F}'),
    ('\u{205F}', '\u{205F}'),
    ('\u{3000}', '\u{3000}'),
    ('\u{FEFF}', '\u{FEFF}'),
];

/// The characters among the code points `first..=last`.
pub(super) fn scalars(first: u32, last: u32) -> Option<Range> {
    let first = char::from_u32(first).unwrap_or('\u{E000}');
    let last = char::from_u32(last).unwrap_or('\u{D7FF}');
    (first <= last).then_some((first, last))
}

/// Sorts the ranges and joins those that overlap or touch.
pub(super) fn normalise(ranges: &mut Vec<Range>) {
    ranges.sort_unstable_by_key(|range| range.0);
    ranges.dedup_by(|later, kept| {
        let joins = after(kept.1).is_none_or(|next| later.0 <= next);
        if joins {
            kept.1 = kept.1.max(later.1);
        }
        joins
    });
}

/// The characters outside the normalised `ranges`.
pub(super) fn gaps(ranges: &[Range]) -> impl Iterator<Item = Range> {
    let firsts = [Some('\0')].into_iter().chain(ranges.iter().map(|range| after(range.1)));
    let lasts = ranges.iter().map(|range| before(range.0)).chain([Some(char::MAX)]);
    firsts.zip(lasts).filter_map(|(first, last)| first.zip(last))
}

/// Adds the characters that simple case folding equates with those in `ranges`.
pub(super) fn fold_case(ranges: &mut Vec<Range>, work: &mut Work) -> Result<(), Exhausted> {
    work.spend(32 + size(ranges) / 2)?;
    let mut class = ClassUnicode::new(ranges.iter().map(|&(a, b)| ClassUnicodeRange::new(a, b)));
    class.case_fold_simple();
    *ranges = ranges_of(&class);
    Ok(())
}

/// The normalised characters that have a Unicode property, named as in `\p{name}`.
pub(super) fn property(name: &str) -> Option<Vec<Range>> {
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_=".contains(&byte)) {
        return None;
    }
    let category = name.strip_prefix("gc=").or(name.strip_prefix("General_Category="));
    if matches!(category.unwrap_or(name), "Cs" | "Surrogate") {
        return Some(Vec::new());
    }
    let mut ranges = match regex_syntax::parse(&format!(r"\p{{{name}}}")).ok()?.kind() {
        HirKind::Class(Class::Unicode(class)) => ranges_of(class),
        HirKind::Literal(only) => str::from_utf8(&only.0).ok()?.chars().map(|c| (c, c)).collect(),
        _ => Vec::new(),
    };
    normalise(&mut ranges);
    Some(ranges)
}

fn ranges_of(class: &ClassUnicode) -> Vec<Range> {
    class.iter().map(|range| (range.start(), range.end())).collect()
}
