//! A JSON value that keeps key order, repeated keys and the text of numbers.
//!
//! `serde_json` keeps these only under features that would spread to every crate in the build.

use std::fmt::{self, Write};
use std::str::FromStr;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// A JSON value as it was written. It displays without white space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Json {
    /// `null`
    Null,
    /// `true` or `false`
    Bool(bool),
    /// The text of a number.
    Number(String),
    /// A decoded string.
    String(String),
    /// The items of an array.
    Array(Vec<Json>),
    /// The members of an object, in order.
    Object(Vec<(String, Json)>),
}

/// Where white space goes. Each is a way of calling Python's `json.dumps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// `separators=(",", ":")`
    Compact,
    /// The default: a space after each comma and colon.
    Spaced,
    /// `indent=2`
    Indented,
}

impl Json {
    /// Spells the value with only the escapes that JSON demands.
    pub fn spell(&self, layout: Layout) -> String {
        let mut text = String::new();
        self.write(&mut text, layout, 0);
        text
    }

    /// The value of `key`, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<&Json> {
        let Json::Object(members) = self else { return None };
        members.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The items of an array or the values of an object.
    pub fn children(&self) -> Vec<&Json> {
        match self {
            Json::Array(items) => items.iter().collect(),
            Json::Object(members) => members.iter().map(|(_, value)| value).collect(),
            _ => Vec::new(),
        }
    }

    /// This value and every value inside it, parents first.
    pub fn nodes(&self) -> Vec<&Json> {
        let (mut nodes, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            nodes.push(node);
            pending.extend(node.children().into_iter().rev());
        }
        nodes
    }

    /// Calls `edit` on this value and then on every value inside what it leaves.
    pub fn edit(&mut self, edit: &mut impl FnMut(&mut Json)) {
        edit(self);
        match self {
            Json::Array(items) => items.iter_mut().for_each(|item| item.edit(edit)),
            Json::Object(members) => members.iter_mut().for_each(|(_, value)| value.edit(edit)),
            _ => {}
        }
    }

    /// A copy with `new` in place of `self.nodes()[index]`.
    pub fn with_node(&self, index: usize, new: &Json) -> Json {
        let (mut copy, mut seen) = (self.clone(), 0);
        copy.edit(&mut |node| {
            if seen == index {
                *node = new.clone();
            }
            seen += 1;
        });
        copy
    }

    /// A copy with every number passed through `respell`.
    pub fn with_numbers(&self, respell: fn(&str) -> String) -> Json {
        let mut copy = self.clone();
        copy.edit(&mut |node| {
            if let Json::Number(text) = node {
                *text = respell(text);
            }
        });
        copy
    }

    /// The value as `serde_json` holds it: numbers are rounded to 64 bits, or null past them.
    pub fn to_value(&self) -> Value {
        match self {
            Json::Null => Value::Null,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(text) => text.parse().unwrap_or(Value::Null),
            Json::String(text) => Value::String(text.clone()),
            Json::Array(items) => items.iter().map(Json::to_value).collect(),
            Json::Object(members) => {
                members.iter().map(|(key, value)| (key.clone(), value.to_value())).collect()
            }
        }
    }

    fn write(&self, out: &mut String, layout: Layout, depth: usize) {
        let (open, close, entries): (_, _, Vec<_>) = match self {
            Json::Null => return out.push_str("null"),
            Json::Bool(value) => return out.push_str(if *value { "true" } else { "false" }),
            Json::Number(text) => return out.push_str(text),
            Json::String(text) => return quote(out, text),
            Json::Array(items) => ('[', ']', items.iter().map(|item| (None, item)).collect()),
            Json::Object(members) => {
                ('{', '}', members.iter().map(|(key, value)| (Some(key), value)).collect())
            }
        };
        let new_line = |out: &mut String, depth: usize| {
            if layout == Layout::Indented {
                out.push('\n');
                out.push_str(&"  ".repeat(depth));
            }
        };
        out.push(open);
        for (index, (key, value)) in entries.iter().enumerate() {
            if index > 0 {
                out.push_str(if layout == Layout::Spaced { ", " } else { "," });
            }
            new_line(out, depth + 1);
            if let Some(key) = key {
                quote(out, key);
                out.push_str(if layout == Layout::Compact { ":" } else { ": " });
            }
            value.write(out, layout, depth + 1);
        }
        if !entries.is_empty() {
            new_line(out, depth);
        }
        out.push(close);
    }
}

fn quote(out: &mut String, text: &str) {
    write!(out, "{}", Value::from(text)).expect("a String takes any text");
}

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.spell(Layout::Compact))
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Json {
        value.to_string().parse().expect("serde_json writes JSON")
    }
}

impl FromStr for Json {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Json, Self::Err> {
        serde_json::from_str(text)
    }
}

/// Works only under `serde_json::from_str`, which can lend out the raw text of each value.
impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?.get();
        let value = match raw.as_bytes()[0] {
            b'{' => serde_json::Deserializer::from_str(raw).deserialize_map(Members),
            b'[' => serde_json::from_str(raw).map(Json::Array),
            b'"' => serde_json::from_str(raw).map(Json::String),
            b'n' => Ok(Json::Null),
            b't' | b'f' => Ok(Json::Bool(raw == "true")),
            _ => Ok(Json::Number(raw.to_owned())),
        };
        value.map_err(D::Error::custom)
    }
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Json;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let members = std::iter::from_fn(|| map.next_entry().transpose());
        members.collect::<Result<_, _>>().map(Json::Object)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_are_those_of_python() {
        let value: Json = r#"{"b":[1.50,{}],"a":"\u00e9\u0001\/"}"#.parse().unwrap();
        assert_eq!(value.to_string(), r#"{"b":[1.50,{}],"a":"é\u0001/"}"#);
        assert_eq!(value.spell(Layout::Spaced), r#"{"b": [1.50, {}], "a": "é\u0001/"}"#);
        let indented = "{\n  \"b\": [\n    1.50,\n    {}\n  ],\n  \"a\": \"é\\u0001/\"\n}";
        assert_eq!(value.spell(Layout::Indented), indented);
    }

    #[test]
    fn a_node_is_replaced_by_its_place_in_the_list() {
        let value: Json = r#"[[1,2],{"a":3}]"#.parse().unwrap();
        assert_eq!(value.nodes()[4].to_string(), r#"{"a":3}"#);
        assert_eq!(value.with_node(4, &Json::Null).to_string(), "[[1,2],null]");
    }
}
