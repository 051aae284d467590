//! Small combinations of [`Format`], shared by tool calls, structural tags and reasoning.

use crate::Format;

/// Free text up to `end_marker`, the marker, then `answer`: the output of a reasoning model.
///
/// The marker may be the name of a special token, or text that is cut into tokens in any way.
/// [`Matcher::set_thinking_budget`](crate::Matcher::set_thinking_budget) forces it. If it closes a
/// pair, as `</think>` and `[/THINK]` do, the output may open with the special token of the other
/// half. One or two line feeds may follow it, except before a regex; before a schema, a single one
/// is the schema's own [`Whitespace`](crate::Whitespace).
pub fn reasoning(end_marker: &str, answer: Format) -> Format {
    let opening = opening_marker(end_marker).map(|marker| optional(Format::Literal(marker)));
    let thoughts = Format::Text { until: vec![end_marker.to_owned()] };
    let rest = [thoughts, literal(end_marker), padded(answer)];
    Format::Sequence(opening.into_iter().chain(rest).collect())
}

/// `<think>` for `</think>`. Free text holds its spelling, but only a literal takes a special token.
fn opening_marker(end_marker: &str) -> Option<String> {
    let (bracket, rest) = end_marker.trim().split_once('/')?;
    (bracket.chars().count() == 1).then(|| format!("{bracket}{rest}"))
}

/// `answer` after the line feeds that models write there.
fn padded(answer: Format) -> Format {
    match (padding(&answer), answer) {
        (own, Format::Choice(options)) if options.iter().any(|option| padding(option) != own) => {
            Format::Choice(options.into_iter().map(padded).collect())
        }
        (padding, answer) => Format::Sequence(vec![one_of(padding), answer]),
    }
}

/// A line feed that both the padding and the answer could read would have the machine follow the
/// whole answer twice.
fn padding(answer: &Format) -> &'static [&'static str] {
    const ANY: &[&str] = &["", "\n", "\n\n"];
    match answer {
        Format::Literal(_) | Format::Text { .. } => ANY,
        Format::Schema(_) | Format::Arguments { .. } => &["", "\n\n"],
        Format::Regex(_) => &[""],
        Format::Choice(options) => {
            options.iter().map(padding).min_by_key(|texts| texts.len()).unwrap_or(ANY)
        }
        Format::Sequence(parts) => parts.first().map_or(ANY, padding),
        Format::Repeat { item, .. } => padding(item),
    }
}

pub(crate) fn literal(text: &str) -> Format {
    Format::Literal(text.to_owned())
}

pub(crate) fn one_of(texts: &[impl AsRef<str>]) -> Format {
    Format::Choice(texts.iter().map(|text| literal(text.as_ref())).collect())
}

pub(crate) fn repeat(item: Format, min: u32, max: Option<u32>) -> Format {
    Format::Repeat { item: Box::new(item), min, max }
}

pub(crate) fn optional(item: Format) -> Format {
    repeat(item, 0, Some(1))
}

/// One or more of `item`, with `separator` between them.
pub(crate) fn separated(item: Format, separator: &str) -> Format {
    if separator.is_empty() {
        return repeat(item, 1, None);
    }
    let later = Format::Sequence(vec![literal(separator), item.clone()]);
    Format::Sequence(vec![item, repeat(later, 0, None)])
}

/// Free text, which `item` may end.
pub(crate) fn text_then(until: Vec<String>, item: Format) -> Format {
    Format::Sequence(vec![Format::Text { until }, optional(item)])
}

/// `item` at least `min` times, each followed by free text.
pub(crate) fn each_then_text(item: Format, until: Vec<String>, min: u32) -> Format {
    repeat(Format::Sequence(vec![item, Format::Text { until }]), min, None)
}

/// Free text with any number of `item` in it.
pub(crate) fn text_with(until: Vec<String>, item: Format) -> Format {
    Format::Sequence(vec![Format::Text { until: until.clone() }, each_then_text(item, until, 0)])
}
