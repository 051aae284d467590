//! Tool calls, reasoning and structural tags, under several ways of cutting a text into tokens.

use std::sync::LazyLock;

use maskloom::{Compiler, ErrorKind, Format, Grammar, Options, Sampler, Token, Vocabulary};
use maskloom::{Reading, Tool, ToolChoice, ToolStyle, reasoning, structural_tag, tool_calls};
use serde_json::{Value, json};

const END: u32 = 256;
const SPECIAL: [&str; 10] = [
    "<end>",
    "<tool_call>",
    "</tool_call>",
    "<|python_tag|>",
    "[TOOL_CALLS]",
    "[ARGS]",
    "<think>",
    "</think>",
    "[THINK]",
    "[/THINK]",
];
/// Tokens that lie across the edge of a marker.
const STRADDLING: [&str; 12] = [
    ".<", "tool", "_call", ">\n{\"", "\": {\"", "}}\n</", ">\n<", ".</", "think>{", "S][{", "}}]",
    "}}; {",
];

static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    let special = SPECIAL.map(|name| Token::Special(name.into()));
    let straddling = STRADDLING.map(|text| Token::Text(text.into()));
    Compiler::new(Vocabulary::from_tokens(bytes.chain(special).chain(straddling), &[END]).unwrap())
});

fn compile(format: &Format) -> Grammar {
    COMPILER.format(format, &Options::default()).unwrap()
}

/// Cuts `text` into bytes, but for `pieces`, whose ids start at `first`.
fn cut(text: &str, pieces: &[&str], first: u32) -> Vec<u32> {
    let (mut rest, mut tokens) = (text.as_bytes(), Vec::new());
    while let Some(&byte) = rest.first() {
        let piece = (first..).zip(pieces).find(|(_, piece)| rest.starts_with(piece.as_bytes()));
        let (token, length) = piece.map_or((byte.into(), 1), |(id, piece)| (id, piece.len()));
        tokens.push(token);
        rest = &rest[length..];
    }
    tokens
}

fn takes(grammar: &Grammar, tokens: &[u32]) -> bool {
    let mut matcher = grammar.matcher();
    let mut row = vec![0; grammar.vocabulary().mask_words()];
    tokens.iter().chain(&[END]).all(|&token| {
        matcher.fill_mask(&mut row).unwrap();
        let is_set = row[token as usize / 32] >> (token % 32) & 1 == 1;
        assert_eq!(matcher.accept(token).is_ok(), is_set, "token {token} of {tokens:?}");
        is_set
    })
}

/// Each text is tried as bytes, with straddling tokens and, if `special`, with special tokens.
#[track_caller]
fn check_cuts(format: &Format, accepted: &[&str], rejected: &[&str], special: bool) {
    let grammar = compile(format);
    let cuts = [(&[][..], 0), (&STRADDLING, END + SPECIAL.len() as u32), (&SPECIAL, END)];
    for (texts, expected) in [(accepted, true), (rejected, false)] {
        for text in texts {
            for (pieces, first) in &cuts[..2 + usize::from(special)] {
                let tokens = cut(text, pieces, *first);
                assert_eq!(
                    takes(&grammar, &tokens),
                    expected,
                    "{text:?} with {pieces:?}: {format:?}"
                );
            }
        }
    }
}

#[track_caller]
fn check(format: &Format, accepted: &[&str], rejected: &[&str]) {
    check_cuts(format, accepted, rejected, true);
}

fn tool(name: &str, parameters: &str) -> Tool {
    Tool { name: name.into(), parameters: parameters.into() }
}

/// Both schemas have a definition `x`, and neither says that it is an object.
fn tools() -> [Tool; 3] {
    let with_x = |x| {
        let properties = json!({"x": {"$ref": "#/$defs/x"}});
        let schema = json!({"$defs": {"x": x}, "properties": properties, "required": ["x"]});
        schema.to_string()
    };
    let (number, text) = (with_x(json!({"type": "integer"})), with_x(json!({"type": "string"})));
    [tool("get", &number), tool("get_text", &text), tool("ping", "")]
}

const STYLES: [ToolStyle; 4] =
    [ToolStyle::Hermes, ToolStyle::Llama3, ToolStyle::Mistral, ToolStyle::MistralArgs];

/// Calls as each family's chat template writes them.
fn written(style: ToolStyle, calls: &[(&str, &str)]) -> String {
    let call = |(name, arguments): &(&str, &str)| match style {
        ToolStyle::Hermes => {
            format!(
                "<tool_call>\n{{\"name\": \"{name}\", \"arguments\": {arguments}}}\n</tool_call>"
            )
        }
        ToolStyle::Llama3 => format!(r#"{{"name": "{name}", "parameters": {arguments}}}"#),
        ToolStyle::Mistral => format!(r#"{{"name": "{name}", "arguments": {arguments}}}"#),
        ToolStyle::MistralArgs => format!("[TOOL_CALLS]{name}[ARGS]{arguments}"),
    };
    let calls: Vec<_> = calls.iter().map(call).collect();
    match style {
        ToolStyle::Hermes => calls.join("\n"),
        ToolStyle::Llama3 => calls.join("; "),
        ToolStyle::Mistral => format!("[TOOL_CALLS][{}]", calls.join(", ")),
        ToolStyle::MistralArgs => calls.concat(),
    }
}

#[test]
fn each_style_follows_each_choice() {
    let (get, get_text) = (("get", r#"{"x": 1}"#), ("get_text", r#"{"x": "a"}"#));
    for style in STYLES {
        let (one, other) = (&*written(style, &[get]), &*written(style, &[get_text]));
        let three = &*written(style, &[get, get_text, ("ping", "{}")]);
        let (text, after_text) = ("No tool <is> {needed}.", &*format!("Let me see.{one}"));
        let wrong =
            [("get", r#"{"x": "a"}"#), ("get", "{}"), ("get", "1"), ("ping", "1"), ("put", "{}")];
        let wrong = wrong.map(|call| written(style, &[call]));
        let all = ["", text, after_text, one, other, three, &one[..one.len() - 1]];
        for (choice, parallel, accepted) in [
            (ToolChoice::None, true, &["", text][..]),
            (ToolChoice::Auto, false, &["", text, after_text, one, other]),
            (ToolChoice::Auto, true, &["", text, after_text, one, other, three]),
            (ToolChoice::Required, false, &[one, other]),
            (ToolChoice::Required, true, &[one, other, three]),
            (ToolChoice::Named("get".into()), true, &[one]),
        ] {
            let rest = all.into_iter().filter(|text| !accepted.contains(text));
            let rejected: Vec<_> = rest.chain(wrong.iter().map(String::as_str)).collect();
            check(&tool_calls(style, &tools(), &choice, parallel).unwrap(), accepted, &rejected);
        }
    }
}

#[test]
fn styles_allow_their_variations() {
    let auto = |style| tool_calls(style, &tools(), &ToolChoice::Auto, true).unwrap();
    let [hermes, llama, mistral, _] = STYLES.map(|style| written(style, &[("ping", "{}")]));
    check(
        &auto(ToolStyle::Hermes),
        &[&format!("<<tool_{hermes} and {hermes}.")],
        &["<tool_call>a"],
    );
    check(&auto(ToolStyle::Llama3), &[&format!("<|python_tag|>{llama}")], &["<|python_tag|>f()"]);
    check(&auto(ToolStyle::Mistral), &[&mistral.replace("][", "] [")], &["[TOOL_CALLS][]"]);
}

#[test]
fn each_way_that_llama_opens_a_call_is_checked() {
    let calls = |choice| tool_calls(ToolStyle::Llama3, &tools(), &choice, true).unwrap();
    let good = [
        r#"{"type": "function", "name": "get", "parameters": {"x": 1}}"#,
        r#"{"type":"function","name": "get","parameters": {"x": 1}}"#,
        r#"{ "name": "get", "parameters": {"x": 1} }"#,
        "{\n\"name\": \"get\", \"parameters\": {\"x\": 1}}",
        "{\n  \"name\": \"get\",\n  \"parameters\": {\n    \"x\": 1\n  }\n}",
        "{\n\t\"name\": \"get\",\n\t\"parameters\": {\"x\": 1}\n}",
        "{\n    \"type\": \"function\",\n    \"name\": \"get\",\n    \"parameters\": {\"x\": 1}\n}",
    ];
    let prose = ["if (a) {\n    b();\n}", r#"{"type": "object"}"#, r#"{ "names": [] }"#];
    for call in good {
        let (tagged, late) = (&*format!("<|python_tag|>{call}"), &*format!("So: {call}"));
        let bad = [&*call.replace("get", "nope"), &*call.replace('1', "true")];
        check(&calls(ToolChoice::Auto), &[call, tagged, late], &bad);
        check(&calls(ToolChoice::Required), &[call, tagged], &bad);
        check(&calls(ToolChoice::None), &[], &[call, tagged, late, bad[0]]);
    }
    check(&calls(ToolChoice::Auto), &prose, &[]);
    check(&calls(ToolChoice::None), &prose, &[]);
}

#[test]
fn every_trigger_can_start_a_call() {
    for style in STYLES {
        let grammar = compile(&tool_calls(style, &tools(), &ToolChoice::Auto, false).unwrap());
        for trigger in style.triggers() {
            let mut matcher = grammar.matcher();
            assert_eq!(matcher.check_bytes(trigger.as_bytes()), trigger.len(), "{trigger:?}");
            assert!(!takes(&grammar, &cut(&trigger, &[], 0)), "{trigger:?}");
        }
    }
}

#[test]
fn a_marker_in_an_argument_is_text_and_never_the_special_token() {
    let grammar =
        compile(&tool_calls(ToolStyle::Hermes, &tools(), &ToolChoice::Auto, true).unwrap());
    let text = written(ToolStyle::Hermes, &[("get_text", r#"{"x": "</tool_call><tool_call>"}"#)]);
    assert!(takes(&grammar, &cut(&text, &[], 0)));
    assert!(!takes(&grammar, &cut(&text, &SPECIAL, END)));
}

#[test]
fn sampled_calls_parse_and_follow_their_own_tool() {
    let format = tool_calls(ToolStyle::Mistral, &tools(), &ToolChoice::Required, true).unwrap();
    let grammar = compile(&format);
    let mut sampler = Sampler::new(&grammar, 1);
    for _ in 0..100 {
        let text = grammar.vocabulary().decode(&sampler.document(Some(200)).unwrap());
        let text = String::from_utf8(text).unwrap();
        let calls: Vec<Value> = serde_json::from_str(&text["[TOOL_CALLS]".len()..]).unwrap();
        assert!(!calls.is_empty());
        for call in calls {
            let fits = match call["name"].as_str().unwrap() {
                "get" => call["arguments"]["x"].is_number(),
                "get_text" => call["arguments"]["x"].is_string(),
                name => name == "ping" && call["arguments"].is_object(),
            };
            assert!(fits, "{text}");
        }
    }
}

fn one_call(parameters: &str) -> Format {
    tool_calls(ToolStyle::Hermes, &[tool("f", parameters)], &ToolChoice::Required, false).unwrap()
}

#[test]
fn only_the_top_of_the_arguments_must_be_an_object() {
    let to = |address| json!({"c": {"$ref": address}});
    let draft7 = "http://json-schema.org/draft-07/schema#";
    for schema in [
        json!(true),
        json!({"properties": {"c": {"enum": ["#", 1]}}, "required": ["c"]}),
        json!({"properties": to("#")}),
        json!({"$id": "urn:a", "properties": to("urn:a")}),
        json!({"$anchor": "a", "properties": to("#a")}),
        json!({"$dynamicAnchor": "a", "properties": {"c": {"$dynamicRef": "#a"}}}),
        json!({"$schema": draft7, "$ref": "#/definitions/a", "definitions": {"a": {"required": ["c"]}}}),
        json!({"type": ["object", "integer"], "properties": to("#")}),
        json!({"type": "object", "nullable": true}),
        json!({"anyOf": [{"type": "integer"}, {"required": ["c"]}]}),
    ] {
        let format = one_call(&schema.to_string());
        let call = |arguments| written(ToolStyle::Hermes, &[("f", arguments)]);
        let others = ["42", "null", "[]", "\"a\""].map(call);
        check(&format, &[&call(r#"{"c": 1}"#)], &others.each_ref().map(String::as_str));

        let subset = Options { reading: Reading::Subset, ..Options::default() };
        let grammar = COMPILER.format(&format, &subset).unwrap();
        assert!(others.iter().all(|text| !takes(&grammar, &cut(text, &[], 0))), "{schema}");
    }
}

#[test]
fn arguments_alone_are_an_object_under_their_schema() {
    let schema = r##"{"properties": {"c": {"$ref": "#"}}, "maximum": 5}"##.into();
    check(
        &Format::Arguments { tool: "f".into(), schema },
        &["{}", r#"{"c": {"c": 5}}"#],
        &["5", r#"{"c": {"c": 6}}"#],
    );
}

#[test]
fn a_bad_schema_is_refused_with_its_tool_and_place() {
    for (schema, pointer, cause) in [
        ("{", "", "not JSON"),
        (r#"{"parameters": {}}"#, "/parameters", "not a schema"),
        (r#"{"properties": {"a": {"type": "str"}}}"#, "/properties/a/type", "str"),
        (r#"{"properties": {"a": false}, "required": ["a"]}"#, "/properties/a", "no value"),
        (r##"{"allOf": [{"$ref": "#"}]}"##, "/allOf/0/$ref", "refers to itself"),
        (r#"{"type": "string"}"#, "", "must be an object"),
        (r#"{"enum": [1, []]}"#, "", "must be an object"),
    ] {
        let error = COMPILER.format(&one_call(schema), &Options::default()).unwrap_err();
        assert_eq!(error.pointer(), pointer, "{error}");
        assert!(error.message().starts_with("in the tool \"f\": "), "{error}");
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn bad_tools_are_refused_with_the_cause() {
    for (tools, choice, cause) in [
        (vec![], ToolChoice::Required, "there are no tools"),
        (vec![tool("a", "")], ToolChoice::Named("b".into()), "no tool named \"b\""),
        (vec![tool("a", ""), tool("a", "")], ToolChoice::Auto, "two tools are named \"a\""),
        (vec![tool("a\", \"b", "")], ToolChoice::Auto, "cannot be named"),
        (vec![tool("<end>", "")], ToolChoice::Auto, "cannot be named"),
    ] {
        let error = tool_calls(ToolStyle::Hermes, &tools, &choice, true).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn reasoning_ends_at_the_first_marker() {
    check(
        &reasoning("</think>", Format::Schema(r#"{"type": "object"}"#.into())),
        &["</think>{}", "a < b, so {.</think>{}", "</thin</think>\n{}"],
        &["{}", "Hm.</think>", "Hm.</think>[]", "Hm.</think>No.</think>{}"],
    );
}

#[test]
fn reasoning_may_open_with_its_marker_and_end_with_a_blank_line() {
    let call = written(ToolStyle::Hermes, &[("ping", "{}")]);
    let calls = |choice| tool_calls(ToolStyle::Hermes, &tools(), &choice, true).unwrap();
    for (answer, text) in [
        (Format::Schema(r#"{"type": "object"}"#.into()), r#"{"city": "a"}"#),
        (calls(ToolChoice::Required), &call),
        (calls(ToolChoice::Named("ping".into())), &call),
        (Format::Choice(vec![calls(ToolChoice::Required), Format::Schema("{}".into())]), &call),
    ] {
        for (open, close) in [("<think>", "</think>"), ("[THINK]", "[/THINK]")] {
            let with = |gap| format!("{open}\nhm\n{close}{gap}{text}");
            check(
                &reasoning(close, answer.clone()),
                &[&with(""), &with("\n"), &with("\n\n")],
                &[&with("\n\n\n\n"), &with("\n\nSo ")],
            );
        }
    }
}

#[test]
fn a_regex_matches_all_that_follows_reasoning() {
    let format = reasoning("</think>", Format::Regex("yes|no".into()));
    check(&format, &["hm</think>yes"], &["hm</think>\n\nyes"]);
}

#[test]
fn only_the_matching_special_token_opens_reasoning() {
    let grammar = compile(&reasoning("</think>", Format::Literal("a".into())));
    for text in ["[THINK]</think>a", "hm<think></think>a", "<think><think></think>a"] {
        assert!(!takes(&grammar, &cut(text, &SPECIAL, END)), "{text}");
    }
}

#[test]
fn a_thinking_budget_ends_reasoning_and_a_tag_of_free_text() {
    let tag = |end| {
        let tag = json!({"begin": "<think>", "content": {"type": "any_text"}, "end": end});
        structural_tag(&json!({"format": tag}).to_string()).unwrap()
    };
    let thoughts = reasoning("</think>", Format::Literal("a".into()));
    for format in [thoughts, tag(json!("</think>")), tag(json!(["</think>", "[/THINK]"]))] {
        let mut matcher = compile(&format).matcher();
        matcher.set_thinking_budget(3);
        let thinking = cut("<think>hmmmm", &SPECIAL, END);
        let taken = matcher.check_draft(&thinking);
        assert!((3..=4).contains(&taken), "{taken}: {format:?}");
        let closed = [&thinking[..taken], &cut("</think>", &SPECIAL, END)].concat();
        assert_eq!(matcher.check_draft(&closed), closed.len(), "{format:?}");
    }
}

#[test]
fn structural_tags_mean_what_they_do_in_xgrammar() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("structural_tags.json")).unwrap();
    for case in &cases {
        let texts = |verdict: &str| -> Vec<_> {
            case[verdict].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
        };
        let format = structural_tag(&case["tag"].to_string()).unwrap();
        check_cuts(&format, &texts("accept"), &texts("reject"), false);
    }
}

#[test]
fn a_format_without_a_type_keeps_all_its_fields() {
    let read = |format| structural_tag(&json!({"format": format}).to_string()).unwrap();
    let x = json!({"value": "x"});
    check(&read(json!({"content": x, "min": 2, "max": 3})), &["xx", "xxx"], &["", "x"]);
    check(&read(json!({"rules": [["#", x]], "excludes": ["no"]})), &["a#x"], &["#y", "no"]);
}

#[test]
fn a_structural_tag_may_name_special_tokens() {
    let token = |name| json!({"type": "token", "token": name});
    let call = json!({"begin": token("<tool_call>"), "content": token("[ARGS]"), "end": token("</tool_call>")});
    let tags =
        json!({"type": "token_triggered_tags", "trigger_tokens": ["<tool_call>"], "tags": [call]});
    let format = structural_tag(&json!({"format": tags}).to_string()).unwrap();
    check(&format, &["a.<tool_call>[ARGS]</tool_call>b"], &["<tool_call></tool_call>"]);
}

#[test]
fn a_structural_tag_keeps_the_order_and_digits_of_its_schema() {
    let schema =
        r#"{"properties": {"z": {"const": 9007199254740993.5}, "a": {}}, "required": ["z"]}"#;
    let tag = format!(r#"{{"format": {{"type": "json_schema", "json_schema": {schema}}}}}"#);
    check(
        &structural_tag(&tag).unwrap(),
        &[r#"{"z": 9007199254740993.5, "a": 1}"#],
        &[r#"{"a": 1, "z": 9007199254740993.5}"#, r#"{"z": 9007199254740994}"#],
    );
}

#[test]
fn structural_tags_are_refused_by_name() {
    use ErrorKind::{Invalid, Unsupported};
    let text = json!({"type": "any_text"});
    let tag = json!({"begin": "<a>", "content": text, "end": "</a>"});
    for (format, kind, pointer, name) in [
        (json!({"type": "grammar", "grammar": "a"}), Unsupported, "", "`grammar`"),
        (
            json!({"type": "json_schema", "excludes": ["a"], "style": "qwen_xml"}),
            Unsupported,
            "/style",
            "qwen_xml",
        ),
        (json!({"type": "json_schema", "excludes": ["a"]}), Unsupported, "/excludes", "`excludes`"),
        (json!({"type": "any_text", "max_tokens": 0}), Unsupported, "/max_tokens", "`max_tokens`"),
        (json!({"type": "token", "token": 7}), Unsupported, "/token", "by its id"),
        (json!({"type": "json_schema"}), Invalid, "", "`json_schema` is missing"),
        (json!({"type": "json_schema", "json_schema": null}), Invalid, "", "is missing"),
        (json!({}), Invalid, "", "`type`"),
        (json!({"content": text, "end": "b"}), Unsupported, "/end", "`end`"),
        (json!({"type": "or", "elements": []}), Invalid, "/elements", "not empty"),
        (json!({"type": "or", "elements": [1]}), Invalid, "/elements/0", "`type`"),
        (json!({"type": "tag", "begin": "a", "end": "b"}), Invalid, "", "`content` is missing"),
        (json!({"type": "repeat", "min": 2, "max": 1, "content": text}), Invalid, "/max", "`min`"),
        (
            json!({"type": "triggered_tags", "triggers": ["<b"], "tags": [tag]}),
            Invalid,
            "/tags/0/begin",
            "triggers",
        ),
    ] {
        let error = structural_tag(&json!({"format": format}).to_string()).unwrap_err();
        assert_eq!((error.kind(), error.pointer()), (kind, &*format!("/format{pointer}")));
        assert!(error.message().contains(name), "{error}");
    }
    assert_eq!(structural_tag(r#"{"type": "object"}"#).unwrap_err().pointer(), "/type");
}

#[test]
fn nested_separators_do_not_blow_up() {
    let nested = (0..60).fold(json!({"type": "any_text"}), |content, _| {
        let tag = json!({"begin": "(", "content": content, "end": ")"});
        json!({"type": "tags_with_separator", "separator": ",", "tags": [tag]})
    });
    let error = structural_tag(&json!({"format": nested}).to_string()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}
