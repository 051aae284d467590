//! The subset reading, row by row.

use maskloom_schema::{ErrorKind, NoteKind, Options, Reading, compile, subset};
use serde_json::{Map, Value, json};

/// The reading and the pointers of its notes.
fn read(schema: &Value) -> (Value, Vec<String>) {
    let (text, notes) = subset(&schema.to_string()).unwrap();
    assert!(notes.iter().all(|note| note.kind == NoteKind::Dropped));
    assert!(notes.iter().all(|note| schema.pointer(&note.pointer).is_some()), "{notes:?}");
    (serde_json::from_str(&text).unwrap(), notes.into_iter().map(|note| note.pointer).collect())
}

fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    schema["$ref"].as_str().map_or(schema, |uri| root.pointer(&uri[1..]).unwrap())
}

/// `value` with every shared part copied to where it is used.
fn expand(root: &Value, value: &Value) -> Value {
    match value {
        Value::Object(own) => {
            let members = resolve(root, value).as_object().unwrap().iter().chain(own);
            let members = members.filter(|(key, _)| !["$ref", "$defs"].contains(&key.as_str()));
            members.map(|(key, value)| (key.clone(), expand(root, value))).collect()
        }
        Value::Array(items) => items.iter().map(|item| expand(root, item)).collect(),
        _ => value.clone(),
    }
}

#[track_caller]
fn check(schema: Value, expected: Value, dropped: &[&str]) {
    let (reading, pointers) = read(&schema);
    assert_eq!(expand(&reading, &reading), expected);
    assert_eq!(pointers, dropped);
}

/// How many schemas lie along `step` from `start` before the stand-in object.
fn levels(root: &Value, start: &str, step: &str) -> usize {
    let first = resolve(root, root.pointer(start).unwrap());
    let path = std::iter::successors(Some(first), |at| Some(resolve(root, at.pointer(step)?)));
    let path: Vec<_> = path.collect();
    assert_eq!(*path[path.len() - 1], json!({"type": "object"}));
    path.len() - 1
}

fn to(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

#[test]
fn kept_keywords_keep_their_order_and_digits() {
    let schema = concat!(
        r#"{"type":["object","null"],"format":"date","title":"t","description":"d","nullable":true,"#,
        r#""enum":[{"const":1,"$ref":"x"}],"items":[{"items":false}],"required":["z"],"minItems":1,"#,
        r#""properties":{"z":{},"const":{"type":"null"},"a\"":{}},"maxItems":2,"minimum":0.10,"#,
        r#""maximum":9223372036854775807123,"minLength":3,"maxLength":4,"pattern":"^\\d","#,
        r#""anyOf":[{},false],"default":{"not":1}}"#
    );
    assert_eq!(subset(schema).unwrap(), (schema.to_owned(), vec![]));
}

#[test]
fn anything_else_is_dropped_and_reported() {
    let keywords = "additionalProperties const multipleOf uniqueItems exclusiveMinimum \
        exclusiveMaximum patternProperties prefixItems minProperties maxProperties not if then else \
        $defs $id x-unknown";
    for keyword in keywords.split(' ') {
        check(
            json!({"properties": {"a/b": {"anyOf": [true, {"items": {keyword: {"const": 1}}}]}}}),
            json!({"properties": {"a/b": {"anyOf": [{}, {"items": {}}]}}}),
            &[&format!("/properties/a~1b/anyOf/1/items/{keyword}")],
        );
    }
}

#[test]
fn references_are_inlined_under_the_keywords_beside_them() {
    check(
        json!({
            "$defs": {"a/b c": {"type": "string", "maxLength": 9, "const": "x"}, "unused": {"not": {}}},
            "definitions": {"alias": to("a~1b%20c")},
            "anyOf": [
                {"$ref": "#/definitions/alias", "title": "t"},
                {"$ref": "#/definitions/alias", "maxLength": 20, "minLength": 1},
            ],
        }),
        json!({"anyOf": [
            {"type": "string", "maxLength": 9, "title": "t"},
            {"type": "string", "maxLength": 20, "minLength": 1},
        ]}),
        &["/$defs/a~1b c/const", "/$defs/a~1b c/maxLength"],
    );
}

#[test]
fn other_references_become_any_object() {
    for uri in
        ["#/$defs/b", "#/definitions/a", "#/$defs/a/items", "#/items", "#a", "a.json", "#%ff"]
    {
        check(
            json!({"$defs": {"a": {"items": {}}}, "items": {"$ref": uri, "title": "t"}}),
            json!({"items": {"type": "object", "title": "t"}}),
            &["/items/$ref"],
        );
    }
}

#[test]
fn all_of_merges_and_the_later_wins() {
    check(
        json!({
            "$defs": {"base": {"type": "object", "properties": {"a": {}}, "required": ["a"]}},
            "allOf": [to("base"), {"type": "object", "properties": {"b": {}}, "title": "inner"}, true],
            "title": "outer",
        }),
        json!({"type": "object", "properties": {"b": {}}, "required": ["a"], "title": "outer"}),
        &["/$defs/base/properties", "/allOf/1/title"],
    );
    check(json!({"allOf": [{"type": "null"}, false]}), json!(false), &[]);
}

#[test]
fn one_of_becomes_any_of() {
    let branches = json!([{"type": "integer"}, {"type": "number"}]);
    check(json!({"oneOf": branches}), json!({"anyOf": branches}), &["/oneOf"]);
    check(
        json!({"anyOf": [{}], "oneOf": branches}),
        json!({"anyOf": branches}),
        &["/anyOf", "/oneOf"],
    );
}

#[test]
fn a_binary_tree_has_24_shared_levels() {
    let left = json!({"allOf": [to("node")], "nullable": true});
    let node = json!({"properties": {"left": left, "right": to("node")}, "not": {}});
    let (reading, dropped) = read(&json!({"$ref": "#/$defs/node", "$defs": {"node": node}}));
    assert_eq!(levels(&reading, "", "/properties/right"), 24);
    assert!(reading.to_string().len() < 5000);
    let cuts = ["not", "properties/left/allOf/0/$ref", "properties/right/$ref"];
    assert_eq!(dropped, cuts.map(|pointer| format!("/$defs/node/{pointer}")));
}

#[test]
fn each_cycle_has_its_own_24_levels() {
    assert_eq!(levels(&read(&json!({"items": {"$ref": "#"}})).0, "", "/items"), 24);
    let definitions = json!({
        "even": {"items": to("odd"), "properties": {"list": to("list")}},
        "odd": {"items": to("even")},
        "list": {"items": to("list")},
    });
    let (reading, _) = read(&json!({"items": to("even"), "$defs": definitions}));
    assert_eq!(levels(&reading, "/items", "/items"), 2 * 24);
    let definitions = reading["$defs"].as_object().unwrap();
    let evens = definitions.iter().filter(|(_, schema)| schema.get("properties").is_some());
    let lists = evens.map(|(name, _)| format!("/$defs/{name}/properties/list"));
    assert_eq!(lists.map(|list| levels(&reading, &list, "/items")).collect::<Vec<_>>(), [24; 24]);
}

fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let definitions: Map<_, _> = (0..length).map(|n| (n.to_string(), link(to(n + 1)))).collect();
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

#[test]
fn long_and_branching_chains_stay_cheap() {
    let (reading, _) = read(&chain(20_000, |next| json!({"items": next})));
    assert_eq!(levels(&reading, "", "/items"), 20_000);
    let object = json!({"type": "object"});
    assert_eq!(read(&chain(50, |next| json!({"allOf": [next, next]}))).0, object);
    assert_eq!(read(&json!({"allOf": [{"$ref": "#"}, {"$ref": "#"}]})).0, object);
}

#[test]
fn faults_and_limits_name_their_place() {
    let copies = vec![json!({"$ref": "#/$defs/big", "minLength": 1}); 100];
    let big = json!({"anyOf": copies, "$defs": {"big": {"pattern": "a".repeat(1 << 20)}}});
    for (schema, kind, pointer) in [
        (json!({"name": "n", "schema": {}}), ErrorKind::Invalid, "/schema"),
        (json!({"items": 3}), ErrorKind::Invalid, "/items"),
        (json!({"allOf": {}}), ErrorKind::Invalid, "/allOf"),
        (json!({"$ref": 1}), ErrorKind::Invalid, "/$ref"),
        (chain(1000, |next| next), ErrorKind::Limit, "/$defs/128"),
        (big, ErrorKind::Limit, "/$defs/big/pattern"),
    ] {
        let error = subset(&schema.to_string()).unwrap_err();
        assert_eq!((error.kind(), error.pointer()), (kind, pointer));
    }
}

#[test]
fn a_refusal_points_into_the_schema_as_sent() {
    let schema =
        r##"{"oneOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": {"allOf": [{"pattern": "("}]}}}"##;
    let options = Options { reading: Reading::Subset, ..Options::default() };
    let error = compile::check(schema, &options).unwrap_err();
    assert_eq!((error.pointer(), error.offset()), ("/$defs/a/allOf/0/pattern", schema.find("\"(")));
}
