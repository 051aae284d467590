//! The grammars that walks run on, each with a judge that owes nothing to the engine.

use std::collections::HashSet;

use fastrand::Rng;
use maskloom::{Compiler, Format, Grammar, KeyOrder, Options, Whitespace};
use maskloom::{Tool, ToolChoice, ToolStyle, reasoning, tool_calls};
use serde_json::Value;

use crate::support::{AWKWARD, spell};

pub struct Case {
    pub name: &'static str,
    format: Format,
    options: Options,
    pub example: &'static str,
    pub is_valid: Box<dyn Fn(&str) -> bool>,
}

impl Case {
    pub fn compile(&self, compiler: &Compiler) -> Grammar {
        compiler.format(&self.format, &self.options).unwrap()
    }

    /// The start of the example in awkward tokens, so that walks reach every part of the grammar.
    pub fn opening(&self, rng: &mut Rng) -> Vec<u32> {
        let mut tokens = spell(AWKWARD.vocabulary(), self.example, rng);
        tokens.truncate(rng.usize(..=tokens.len()));
        tokens
    }
}

fn case(
    name: &'static str,
    format: Format,
    example: &'static str,
    is_valid: impl Fn(&str) -> bool + 'static,
) -> Case {
    Case { name, format, options: Options::default(), example, is_valid: Box::new(is_valid) }
}

fn json(
    name: &'static str,
    schema: &str,
    example: &'static str,
    judge: fn(&Value) -> bool,
) -> Case {
    case(name, Format::Schema(schema.into()), example, move |text| parses_as(text, judge))
}

fn parses_as(text: &str, judge: impl Fn(&Value) -> bool) -> bool {
    serde_json::from_str(text).is_ok_and(|value| judge(&value))
}

fn has_chars(value: &Value, count: std::ops::RangeInclusive<usize>) -> bool {
    value.as_str().is_some_and(|text| count.contains(&text.chars().count()))
}

fn is_unique(items: &[Value]) -> bool {
    items.iter().map(Value::to_string).collect::<HashSet<_>>().len() == items.len()
}

const PERSON: &str = r#"{"type": "object", "required": ["name", "age"], "properties": {
    "name": {"type": "string", "minLength": 2, "maxLength": 6},
    "tags": {"type": "array", "items": {"enum": ["a", "b", "red", "é日本"]}, "maxItems": 3},
    "age": {"type": "integer", "minimum": 18, "maximum": 120}}}"#;

fn is_person(value: &Value) -> bool {
    has_chars(&value["name"], 2..=6)
        && value["age"].as_u64().is_some_and(|age| (18..=120).contains(&age))
        && value.get("tags").is_none_or(|tags| tags.as_array().is_some_and(|tags| tags.len() <= 3))
}

fn is_tree(value: &Value) -> bool {
    value.is_null()
        || value["a"].as_array().is_some_and(|trees| trees.iter().all(is_tree))
            && value["ok"].is_boolean()
}

pub fn schemas() -> Vec<Case> {
    let person =
        |name, example, options| Case { options, ..json(name, PERSON, example, is_person) };
    vec![
        person(
            "person",
            "{ \"name\":\"A\\n😀\",\n  \"tags\":[\"é日本\"], \"age\":36,\"x\":{\"a\":[]}}",
            Options::default(),
        ),
        person(
            "spaced person",
            r#"{"name": "Ada", "tags": ["a", "b"], "age": 100, "ok": true}"#,
            Options { whitespace: Whitespace::Spaced, ..Options::default() },
        ),
        person(
            "compact person in any order",
            r#"{"ag":1,"age":36,"tags":[],"name":"\ud83d\ude00\u00e9"}"#,
            Options {
                whitespace: Whitespace::Compact,
                key_order: KeyOrder::Any,
                ..Options::default()
            },
        ),
        json("anything", "{}", r#"[{"a":[[],{}],"":-0.5e+10,"ab":"\"\\"},true,null]"#, |_| true),
        json(
            "tree",
            r##"{"type": ["object", "null"], "required": ["a", "ok"], "additionalProperties": false,
                "properties": {"a": {"type": "array", "items": {"$ref": "#"}},
                               "ok": {"type": "boolean"}}}"##,
            r#"{"a":[null,{"a":[{"a":[],"ok":true}],"ok":false}],"ok":true}"#,
            is_tree,
        ),
        json(
            "patterns, formats and steps",
            r#"{"type": "array", "minItems": 3, "items": false, "prefixItems": [
                {"type": "string", "pattern": "^(é|ab)+\\d?$", "minLength": 4},
                {"type": "string", "format": "date"},
                {"type": "number", "multipleOf": 0.25, "exclusiveMinimum": 10, "maximum": 99}]}"#,
            r#"["éabé1","2024-02-29",12.75]"#,
            |value| {
                has_chars(&value[0], 4..=usize::MAX)
                    && has_chars(&value[1], 10..=10)
                    && value[2].as_f64().is_some_and(|step| step > 10.0 && step % 0.25 == 0.0)
            },
        ),
        json(
            "unique items",
            r#"{"type": "array", "uniqueItems": true, "minItems": 4, "items": {"anyOf": [
                {"type": "string", "maxLength": 2}, {"type": "integer", "minimum": 0, "maximum": 12}]}}"#,
            r#"["a",1,"",12,"ab",0,"b"]"#,
            |value| value.as_array().is_some_and(|items| items.len() >= 4 && is_unique(items)),
        ),
        json(
            "counted keys",
            r#"{"type": "object", "minProperties": 3, "maxProperties": 4,
                "dependentRequired": {"a": ["name"]}, "additionalProperties": {"type": "boolean"}}"#,
            r#"{"":true,"a":false,"ab":true,"name":true}"#,
            |value| {
                value.as_object().is_some_and(|members| {
                    (3..=4).contains(&members.len())
                        && members.values().all(Value::is_boolean)
                        && (!members.contains_key("a") || members.contains_key("name"))
                })
            },
        ),
        json(
            "overlapping branches",
            r#"{"type": "object", "oneOf": [
                {"required": ["a"], "properties": {"a": {"type": "string", "minLength": 3}}},
                {"required": ["a", "b"], "properties": {"a": {"type": "string", "maxLength": 5}}}]}"#,
            r#"{"a":"re","b":[1],"x":null}"#,
            |value| {
                let second = has_chars(&value["a"], 0..=5) && value.get("b").is_some();
                has_chars(&value["a"], 3..=usize::MAX) != second
            },
        ),
    ]
}

pub fn texts() -> Vec<Case> {
    const OPTIONS: [&str; 5] = ["yes", "yes, é日本😀", "no", "\"\\\n", "true"];
    let choice = Format::Choice(OPTIONS.map(|text| Format::Literal(text.into())).into());
    let person = || Format::Schema(PERSON.into());
    let flag =
        r#"{"type": "object", "required": ["ok"], "properties": {"ok": {"type": "boolean"}}}"#;
    let two_schemas = Format::Choice(vec![person(), Format::Schema(flag.into())]);
    let prefaced = Format::Sequence(vec![Format::Regex("[^{]*".into()), person()]);
    let word = Format::Regex("[a-z]+ ?".into());
    let words = Format::Repeat { item: word.into(), min: 1, max: Some(4) };
    vec![
        case("regex", Format::Regex(r#"[^"]{2,5}"(é|\d)+"#.into()), "a\n😀\"é12", |text| {
            text.split_once('"').is_some_and(|(head, tail)| {
                (2..=5).contains(&head.chars().count())
                    && !tail.is_empty()
                    && tail.chars().all(|c| c == 'é' || c.is_ascii_digit())
            })
        }),
        case("choice", choice, OPTIONS[1], |text| OPTIONS.contains(&text)),
        case("two schemas", two_schemas, r#"{"name":"Ada","tags":["a"],"age":36}"#, |text| {
            parses_as(text, |value| is_person(value) || value["ok"].is_boolean())
        }),
        case("regex, then a schema", prefaced, r#"so {"name":"Ada","age":36}"#, |text| {
            text.find('{').is_some_and(|start| parses_as(&text[start..], is_person))
        }),
        case("repeated regex", words, "name age tags", |text| {
            (1..=4).contains(&text.split_terminator(' ').count())
                && text.bytes().all(|byte| byte == b' ' || byte.is_ascii_lowercase())
        }),
    ]
}

pub fn thoughts() -> Vec<Case> {
    let thinker = |name, marker: &'static str, example| {
        case(name, reasoning(marker, Format::Schema(PERSON.into())), example, move |text| {
            text.split_once(marker).is_some_and(|(_, answer)| parses_as(answer, is_person))
        })
    };
    vec![
        thinker("special marker", "</think>", r#"hm.</thin<</think>{"name":"Ada","age":36}"#),
        thinker("marker that can begin in itself", "\n\n", "é\n.\n\n{\"name\":\"Ada\",\"age\":36}"),
        thinker(
            "marker with a repeated start",
            "aab\n",
            "é aaab aaab\n{\"name\":\"Ada\",\"age\":36}",
        ),
    ]
}

fn are_arguments(name: &Value, arguments: &Value) -> bool {
    name == "add" && arguments["a"].is_number() || name == "address" && is_person(arguments)
}

fn is_call(call: &Value) -> bool {
    are_arguments(&call["name"], call.get("arguments").unwrap_or(&call["parameters"]))
}

/// Whether each `trigger` outside a call is followed by a call and then `closer`.
fn are_calls(mut text: &str, trigger: &str, closer: &str) -> bool {
    while let Some((_, rest)) = text.split_once(trigger) {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        let is_valid = values.next().is_some_and(|call| call.is_ok_and(|call| is_call(&call)));
        text = &rest[values.byte_offset()..];
        if !is_valid || !text.starts_with(closer) {
            return false;
        }
    }
    true
}

pub fn calls() -> Vec<Case> {
    let add = r#"{"properties": {"a": {"type": "integer"}}, "required": ["a"]}"#;
    let tools = [("add", add), ("address", PERSON)]
        .map(|(name, parameters)| Tool { name: name.into(), parameters: parameters.into() });
    let calls = |style, choice| tool_calls(style, &tools, &choice, true).unwrap();
    let are_hermes = |text: &str| are_calls(text, "<tool_call>", "\n</tool_call>");
    vec![
        case(
            "Hermes",
            calls(ToolStyle::Hermes, ToolChoice::Auto),
            "so<tool_call>\n{\"name\": \"add\", \"arguments\": {\"a\": 1}}\n</tool_call>\n<tool_",
            are_hermes,
        ),
        case(
            "reasoning, then Hermes",
            reasoning("</think>", calls(ToolStyle::Hermes, ToolChoice::Auto)),
            "hm.</think>so<tool_call>\n{\"name\": \"add\", \"arguments\": {\"a\": 1}}\n</tool_call>",
            move |text| text.split_once("</think>").is_some_and(|(_, rest)| are_hermes(rest)),
        ),
        case(
            "Llama 3",
            calls(ToolStyle::Llama3, ToolChoice::Named("add".into())),
            r#"{"name": "add", "parameters": {"a": 1}}"#,
            |text| parses_as(text.trim_start_matches("<|python_tag|>"), is_call),
        ),
        case(
            "Mistral",
            calls(ToolStyle::Mistral, ToolChoice::Required),
            r#"[TOOL_CALLS][{"name": "add", "arguments": {"a": 1}}, {"name": "add", "arguments": {"a": 2}}]"#,
            |text| {
                let are_valid =
                    |calls: &Value| calls.as_array().is_some_and(|calls| calls.iter().all(is_call));
                text.strip_prefix("[TOOL_CALLS]").is_some_and(|rest| parses_as(rest, are_valid))
            },
        ),
    ]
}

pub fn all() -> impl Iterator<Item = Case> {
    [schemas(), texts(), thoughts(), calls()].into_iter().flatten()
}
