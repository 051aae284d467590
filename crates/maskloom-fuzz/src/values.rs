//! Random JSON values from a universe so small that schemas and values often meet.

use fastrand::Rng;
use maskloom_corpus::Json;

pub const KEYS: &[&str] = &["a", "b", "c", "a", "b", "ab", "", "é", "a\"b", "x_1"];

pub const NUMBERS: &[&str] = &[
    "0", "1", "2", "3", "4", "5", "6", "10", "12", "100", "-1", "-3", "0.5", "1.5", "2.5", "-0.5",
    "0.25", "1.0", "12.0", "1e1", "0.1", "0.3", "19.99", "-0",
];

#[rustfmt::skip]
const STRINGS: &[&str] = &[
    "", "a", "b", "c", "aa", "ab", "ba", "abc", "aaa", "abab", "A", "0", "a0", "a b", "é", "😀",
    "a😀", "\n", "a\"b", "\\", "\u{1}", "x_1", "2024-02-29", "2023-02-29", "12:00:00Z",
    "2024-01-31T23:59:59+01:00", "1.2.3.4", "::1", "P1D", "/a", "a@b.co", "15:59:60-08:00", "a:b",
];

/// The most orders of one value's keys that are worth trying.
const MOST_ORDERS: usize = 48;

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn random_value(rng: &mut Rng, depth: u32) -> Json {
    match rng.u8(..if depth == 0 { 6 } else { 12 }) {
        0 => Json::Null,
        1 => Json::Bool(rng.bool()),
        2 | 3 => Json::Number(pick(rng, NUMBERS).to_owned()),
        4 | 5 => Json::String(pick(rng, STRINGS).to_owned()),
        6..9 => Json::Array((0..rng.u8(..4)).map(|_| random_value(rng, depth - 1)).collect()),
        _ => {
            let count = rng.usize(..4);
            let keys = distinct(rng, KEYS, count).into_iter();
            Json::Object(keys.map(|key| (key.to_owned(), random_value(rng, depth - 1))).collect())
        }
    }
}

/// Up to `count` different choices, in a random order.
pub fn distinct<'a>(rng: &mut Rng, choices: &[&'a str], count: usize) -> Vec<&'a str> {
    let mut chosen = Vec::new();
    for choice in (0..count).map(|_| pick(rng, choices)) {
        if !chosen.contains(&choice) {
            chosen.push(choice);
        }
    }
    chosen
}

/// `value` with one small change, which often lands just past a bound.
pub fn mutated_value(rng: &mut Rng, value: &Json) -> Json {
    let nodes = value.nodes();
    let index = rng.usize(..nodes.len());
    let mut node = nodes[index].clone();
    match (&mut node, rng.u8(..4)) {
        (Json::Array(items), 0 | 1) => add_remove_or_repeat(rng, items, |rng| random_value(rng, 1)),
        (Json::Object(members), 0..3) => add_remove_or_repeat(rng, members, |rng| {
            (pick(rng, KEYS).to_owned(), random_value(rng, 1))
        }),
        (Json::String(text), 0) => drop(text.pop()),
        (Json::String(text), 1 | 2) => text.push(pick(rng, &['a', 'b', '0', 'é', '😀', ' '])),
        (Json::Number(text), 0..3) => {
            let moved = text.parse::<f64>().unwrap_or(0.0) + pick(rng, &[-1.0, -0.5, 0.5, 1.0]);
            *text = moved.to_string();
        }
        _ => node = random_value(rng, 1),
    }
    value.with_node(index, &node)
}

fn add_remove_or_repeat<T: Clone>(rng: &mut Rng, list: &mut Vec<T>, new: impl Fn(&mut Rng) -> T) {
    let place = rng.usize(..=list.len());
    match list.get(place).cloned() {
        Some(_) if rng.bool() => drop(list.remove(place)),
        Some(entry) if rng.bool() => list.push(entry),
        _ => list.insert(place, new(rng)),
    }
}

/// `value` with its keys in every order; none if there are too many orders.
pub fn key_orders(value: &Json) -> Option<Vec<Json>> {
    let mut orders = vec![match value {
        Json::Array(_) => Json::Array(Vec::new()),
        Json::Object(_) => Json::Object(Vec::new()),
        scalar => scalar.clone(),
    }];
    for (index, child) in value.children().into_iter().enumerate() {
        let variants = key_orders(child)?;
        let pairs = orders.iter().flat_map(|order| variants.iter().map(move |v| (order, v)));
        let grown = pairs.flat_map(|(order, variant)| match (order, value) {
            (Json::Object(so_far), Json::Object(members)) => (0..=index)
                .map(|place| {
                    let member = [(members[index].0.clone(), variant.clone())];
                    Json::Object([&so_far[..place], &member, &so_far[place..]].concat())
                })
                .collect(),
            _ => {
                vec![Json::Array(order.children().into_iter().chain([variant]).cloned().collect())]
            }
        });
        orders = grown.collect();
        if orders.len() > MOST_ORDERS {
            return None;
        }
    }
    Some(orders)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_order_comes_once() {
        let value = r#"[{"a":1,"b":{"c":2,"d":3},"e":4}]"#.parse().unwrap();
        let orders = key_orders(&value).unwrap();
        let texts: std::collections::HashSet<_> = orders.iter().map(Json::to_string).collect();
        assert_eq!((orders.len(), texts.len()), (12, 12));
        assert!(orders.iter().all(|order| order.to_value() == value.to_value()));
    }
}
