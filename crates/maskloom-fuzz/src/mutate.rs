//! Random changes to a real schema, which reach combinations that a generator seldom builds.

use fastrand::Rng;
use maskloom_corpus::Json;

use crate::generate::random_fragment;
use crate::values::{mutated_value, pick};

/// Keywords that must stay at the root for references and the draft to keep their meaning.
const ROOT_KEYWORDS: [&str; 5] = ["$schema", "$id", "id", "$defs", "definitions"];

/// One to three changes to `schema`, which may borrow from `other`.
pub fn mutated_schema(rng: &mut Rng, schema: &Json, other: &Json) -> Json {
    (0..rng.u8(1..=3)).fold(schema.clone(), |schema, _| match rng.u8(..4) {
        0 => mutated_value(rng, &schema),
        1 => with_more_keywords(rng, &schema),
        _ => combined(rng, &schema, other),
    })
}

/// Adds random keywords to one of the subschemas that name a `type`.
fn with_more_keywords(rng: &mut Rng, schema: &Json) -> Json {
    let nodes = schema.nodes();
    let typed = |&index: &usize| matches!(nodes[index].get("type"), Some(Json::String(_)));
    let index = rng.choice((0..nodes.len()).filter(typed).collect::<Vec<_>>()).unwrap_or(0);
    let (Json::Object(old), Json::Object(mut new)) = (nodes[index], random_fragment(rng)) else {
        return schema.clone();
    };
    new.retain(|(key, _)| nodes[index].get(key).is_none());
    schema.with_node(index, &Json::Object([&old[..], &new].concat()))
}

/// Puts the whole schema under an applicator, alone or beside another.
fn combined(rng: &mut Rng, schema: &Json, other: &Json) -> Json {
    let (mut root, body) = split(schema);
    let other = match rng.u8(..3) {
        0 => split(other).1,
        1 => mutated_value(rng, &body),
        _ => random_fragment(rng),
    };
    let name = pick(rng, &["not", "items", "allOf", "anyOf", "oneOf", "oneOf"]);
    let operand = if name.ends_with("Of") { Json::Array(vec![body, other]) } else { body };
    root.push((name.to_owned(), operand));
    Json::Object(root)
}

fn split(schema: &Json) -> (Vec<(String, Json)>, Json) {
    let Json::Object(members) = schema.clone() else { return (Vec::new(), schema.clone()) };
    let (root, body) = members.into_iter().partition(|(key, _)| ROOT_KEYWORDS.contains(&&**key));
    (root, Json::Object(body))
}
