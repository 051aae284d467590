//! Reads the structural-tag JSON that clients of vLLM and SGLang send, whose meaning XGrammar set.
//!
//! Invariant: whatever restricts the output is enforced or refused by name. Schemas pass through
//! as their raw text, so the order of their keys and the digits of their numbers survive.

mod fields;

use maskloom_schema::json::{Document, Json, MAX_BYTES, Type};
use maskloom_schema::work::Work;

use crate::forms::{
    each_then_text, literal, one_of, optional, repeat, separated, text_then, text_with,
};
use crate::{ErrorKind, Format, SchemaError};
use fields::{Fields, Result, count, invalid, marker, string, unsupported};

/// Reads a structural tag: `{"format": …}`, or the older `{"structures": […], "triggers": […]}`.
///
/// Refused by name are the formats `grammar`, `exclude_token` and `qwen_xml_parameter`, schema
/// styles other than `json`, tokens given by id, and the fields `max_tokens`, `max_chars`,
/// `max_whitespace_cnt` and a schema's `excludes`. A token given by name also matches its
/// spelling. Key order follows [`Options`](crate::Options), whatever `any_order` permits.
pub fn structural_tag(json: &str) -> std::result::Result<Format, SchemaError> {
    let document = Document::parse(json)?;
    let root = document.root();
    if let Some(kind) = root.get("type").filter(|kind| kind.as_str() != Some("structural_tag")) {
        return Err(invalid(kind, r#"expected {"type": "structural_tag", "format": …}"#));
    }
    let mut reader = Reader { room: Work::new(4 * MAX_BYTES as u64) };
    if root.get("structures").is_some_and(|structures| structures.kind() != Type::Null) {
        reader.structures(Fields::new(root, &["structures", "triggers", "at_least_one"])?)
    } else {
        reader.format(Fields::new(root, &["format"])?.need("format")?, &[])
    }
}

struct Reader {
    /// The bytes left for copies. Separators copy their tags and free text copies the ends of the
    /// tag around it, so a small input could otherwise make a huge format.
    room: Work,
}

/// `ends` are those of the nearest tag around a format. Its free text may not hold them, but for
/// that of a dispatch, which XGrammar leaves to its `excludes`.
impl Reader {
    fn format(&mut self, value: Json<'_>, ends: &[String]) -> Result<Format> {
        let kind = match value.get("type") {
            Some(kind) => string(kind)?,
            None => implied_type(value)?,
        };
        let fields = |known: &[&str]| Fields::new(value, known);
        let only = |name| fields(&[name])?.need(name);
        Ok(match kind {
            "const_string" => literal(string(only("value")?)?),
            "token" => literal(marker(only("token")?)?),
            "regex" => Format::Regex(string(only("pattern")?)?.to_owned()),
            "json_schema" => json_schema(value)?,
            "any_text" | "any_tokens" => {
                let excludes = if kind == "any_text" { "excludes" } else { "exclude_tokens" };
                let until = fields(&[excludes])?.markers(excludes)?;
                Format::Text { until: self.with_ends(until, ends, value)? }
            }
            "sequence" => Format::Sequence(self.elements(value, ends)?),
            "or" => Format::Choice(self.elements(value, ends)?),
            "optional" => optional(self.format(only("content")?, ends)?),
            "star" => repeat(self.format(only("content")?, ends)?, 0, None),
            "plus" => repeat(self.format(only("content")?, ends)?, 1, None),
            "repeat" => self.repeat(fields(&["content", "min", "max"])?, ends)?,
            "tag" => self.tag(value)?,
            "tags_with_separator" => self.tags_with_separator(value)?,
            "triggered_tags" => self.triggered_tags(value, "triggers", "excludes", ends)?,
            "token_triggered_tags" => {
                self.triggered_tags(value, "trigger_tokens", "exclude_tokens", ends)?
            }
            "dispatch" => self.dispatch(value, "excludes", ends)?,
            "token_dispatch" => self.dispatch(value, "exclude_tokens", ends)?,
            _ => {
                let remedy = "use `json_schema`, `regex` or `any_text`";
                return Err(unsupported(value, &format!("the format `{kind}`"), remedy));
            }
        })
    }

    fn elements(&mut self, value: Json<'_>, ends: &[String]) -> Result<Vec<Format>> {
        let elements = Fields::new(value, &["elements"])?.list("elements")?;
        elements.map(|element| self.format(element, ends)).collect()
    }

    fn repeat(&mut self, fields: Fields<'_>, ends: &[String]) -> Result<Format> {
        let (min, max) = (count(fields.need("min")?)?, fields.need("max")?);
        let bound = (max.raw() != "-1").then(|| count(max)).transpose()?;
        if bound.is_some_and(|bound| bound < min) {
            return Err(invalid(max, "`max` is less than `min`"));
        }
        Ok(repeat(self.format(fields.need("content")?, ends)?, min, bound))
    }

    fn tag(&mut self, value: Json<'_>) -> Result<Format> {
        let fields = Fields::new(value, &["begin", "content", "end"])?;
        let end = fields.need("end")?;
        let mut ends: Vec<String> = match end.kind() {
            Type::Array => {
                fields.list("end")?.map(|end| Ok(marker(end)?.into())).collect::<Result<_>>()?
            }
            _ => vec![marker(end)?.into()],
        };
        let begin = literal(marker(fields.need("begin")?)?);
        let end = one_of(&ends);
        ends.retain(|end| !end.is_empty());
        Ok(Format::Sequence(vec![begin, self.format(fields.need("content")?, &ends)?, end]))
    }

    fn any_tag(&mut self, fields: Fields<'_>) -> Result<Format> {
        fields.list("tags")?.map(|tag| self.tag(tag)).collect::<Result<_>>().map(Format::Choice)
    }

    fn tags_with_separator(&mut self, value: Json<'_>) -> Result<Format> {
        let fields =
            Fields::new(value, &["tags", "separator", "at_least_one", "stop_after_first"])?;
        let (mut tags, separator) = (self.any_tag(fields)?, string(fields.need("separator")?)?);
        if !fields.flag("stop_after_first", false)? {
            self.make_room(size(&tags), value)?;
            tags = separated(tags, separator);
        }
        Ok(if fields.flag("at_least_one", false)? { tags } else { optional(tags) })
    }

    fn triggered_tags(
        &mut self,
        value: Json<'_>,
        triggers: &str,
        excludes: &str,
        ends: &[String],
    ) -> Result<Format> {
        let known = ["tags", triggers, excludes, "at_least_one", "stop_after_first"];
        let fields = Fields::new(value, &known)?;
        let tag = self.any_tag(fields)?;
        let until = [self.triggers(fields, triggers, "tags")?, fields.markers(excludes)?].concat();
        triggered(tag, self.with_ends(until, ends, value)?, fields)
    }

    fn structures(&mut self, fields: Fields<'_>) -> Result<Format> {
        let tag = |structure| {
            let fields = Fields::new(structure, &["begin", "schema", "end"])?;
            let (begin, end) = (string(fields.need("begin")?)?, string(fields.need("end")?)?);
            // SGLang sends no schema for a tool without parameters.
            let content = fields.get("schema").map_or(Format::Schema("true".to_owned()), schema);
            Ok(Format::Sequence(vec![literal(begin), content, literal(end)]))
        };
        let tag = Format::Choice(fields.list("structures")?.map(tag).collect::<Result<_>>()?);
        triggered(tag, self.triggers(fields, "triggers", "structures")?, fields)
    }

    /// The triggers, one of which must start each tag: the tag could otherwise be written as free
    /// text, with any content.
    fn triggers(&mut self, fields: Fields<'_>, triggers: &str, tags: &str) -> Result<Vec<String>> {
        let triggers = fields.markers(triggers)?;
        for tag in fields.list(tags)? {
            self.make_room(triggers.len(), tag)?;
            let place = tag.get("begin").unwrap_or(tag);
            let begin = marker(place)?;
            if !triggers.iter().any(|trigger| begin.starts_with(trigger)) {
                return Err(invalid(place, "`begin` must start with one of the triggers"));
            }
        }
        Ok(triggers)
    }

    fn dispatch(&mut self, value: Json<'_>, excludes: &str, ends: &[String]) -> Result<Format> {
        let fields = Fields::new(value, &["rules", "loop", excludes])?;
        let (mut until, mut rules) = (fields.markers(excludes)?, Vec::new());
        for rule in fields.list("rules")? {
            let (trigger, content) = match rule.items().collect::<Vec<_>>()[..] {
                [trigger, content] if trigger.as_str() != Some("") => (marker(trigger)?, content),
                _ => {
                    return Err(invalid(
                        rule,
                        "expected a trigger that is not empty, and a format",
                    ));
                }
            };
            until.push(trigger.to_owned());
            rules.push(Format::Sequence(vec![literal(trigger), self.format(content, ends)?]));
        }
        let rule = Format::Choice(rules);
        Ok(if fields.flag("loop", true)? { text_with(until, rule) } else { text_then(until, rule) })
    }

    fn with_ends(
        &mut self,
        until: Vec<String>,
        ends: &[String],
        place: Json<'_>,
    ) -> Result<Vec<String>> {
        self.make_room(size_of_strings(ends), place)?;
        Ok([&until, ends].concat())
    }

    fn make_room(&mut self, bytes: usize, place: Json<'_>) -> Result<()> {
        self.room.spend(bytes).map_err(|cause| {
            place.error(ErrorKind::Limit, format!("{cause}; use fewer or less deeply nested tags"))
        })
    }
}

/// The type of a format that names none, from the first of these fields that it has. XGrammar takes
/// the first type that fits and passes over the other fields, even if they restrict the output.
fn implied_type(value: Json<'_>) -> Result<&'static str> {
    const TYPES: [(&str, &str); 10] = [
        ("begin", "tag"),
        ("value", "const_string"),
        ("json_schema", "json_schema"),
        ("elements", "sequence"),
        ("triggers", "triggered_tags"),
        ("separator", "tags_with_separator"),
        ("min", "repeat"),
        ("content", "optional"),
        ("rules", "dispatch"),
        ("excludes", "any_text"),
    ];
    let has = |field| value.get(field).is_some_and(|value| value.kind() != Type::Null);
    let found = TYPES.into_iter().find(|&(field, _)| has(field));
    found.map(|(_, kind)| kind).ok_or_else(|| invalid(value, "expected an object with a `type`"))
}

/// With `at_least_one`, the output starts with a tag and not with text.
fn triggered(tag: Format, until: Vec<String>, fields: Fields<'_>) -> Result<Format> {
    Ok(match (fields.flag("at_least_one", false)?, fields.flag("stop_after_first", false)?) {
        (true, true) => tag,
        (true, false) => each_then_text(tag, until, 1),
        (false, true) => text_then(until, tag),
        (false, false) => text_with(until, tag),
    })
}

/// The style is judged first: other styles set fields of their own, whose refusal would mislead.
fn json_schema(value: Json<'_>) -> Result<Format> {
    let style = value.get("style").filter(|style| style.kind() != Type::Null);
    if let Some(style) = style.filter(|style| style.as_str() != Some("json")) {
        return Err(unsupported(style, &format!("the style {}", style.raw()), "use \"json\""));
    }
    Ok(schema(Fields::new(value, &["json_schema", "style", "any_order"])?.need("json_schema")?))
}

/// A schema may come as a string of JSON.
fn schema(value: Json<'_>) -> Format {
    Format::Schema(value.as_str().unwrap_or(value.raw()).to_owned())
}

/// The bytes that a copy takes.
fn size(format: &Format) -> usize {
    size_of::<Format>()
        + match format {
            Format::Literal(text) | Format::Schema(text) | Format::Regex(text) => text.len(),
            Format::Arguments { tool, schema } => tool.len() + schema.len(),
            Format::Text { until } => size_of_strings(until),
            Format::Choice(parts) | Format::Sequence(parts) => parts.iter().map(size).sum(),
            Format::Repeat { item, .. } => size(item),
        }
}

fn size_of_strings(strings: &[String]) -> usize {
    strings.iter().map(|string| size_of::<String>() + string.len()).sum()
}
