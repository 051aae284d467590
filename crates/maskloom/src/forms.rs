//! Small combinations of [`Format`], shared by tool calls, structural tags and reasoning.

use crate::Format;

/// Free text up to `end_marker`, the marker, then `answer`: the output of a reasoning model.
///
/// The marker may be the name of a special token, or text that is cut into tokens in any way.
/// [`Matcher::set_thinking_budget`](crate::Matcher::set_thinking_budget) forces it. If it closes a
/// pair, as `</think>` and `[/THINK]` do, the output may open with the special token of the other
/// half. One or two line feeds may follow it; before a schema, a single one is the schema's own
/// [`Whitespace`](crate::Whitespace).
pub fn reasoning(end_marker: &str, answer: Format) -> Format {
    // A line feed that both the padding and a schema could read would have the machine follow the
    // whole value twice.
    let padding: &[_] =
        if opens_with_schema(&answer) { &["", "\n\n"] } else { &["", "\n", "\n\n"] };
    let opening = opening_marker(end_marker).map(|marker| optional(Format::Literal(marker)));
    let thoughts = Format::Text { until: vec![end_marker.to_owned()] };
    let rest = [thoughts, literal(end_marker), one_of(padding), answer];
    Format::Sequence(opening.into_iter().chain(rest).collect())
}

/// `<think>` for `</think>`. Free text holds its spelling, but only a literal takes a special token.
fn opening_marker(end_marker: &str) -> Option<String> {
    let (bracket, rest) = end_marker.trim().split_once('/')?;
    (bracket.chars().count() == 1).then(|| format!("{bracket}{rest}"))
}

fn opens_with_schema(format: &Format) -> bool {
    match format {
        Format::Literal(_) | Format::Text { .. } | Format::Regex(_) => false,
        Format::Schema(_) | Format::Arguments { .. } => true,
        Format::Choice(options) => options.iter().any(opens_with_schema),
        Format::Sequence(parts) => parts.first().is_some_and(opens_with_schema),
        Format::Repeat { item, .. } => opens_with_schema(item),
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
