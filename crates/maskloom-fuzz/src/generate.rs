//! Random schemas over every keyword of every draft.
//!
//! Invariant: a schema is well formed for its draft, and no cycle of references passes only through
//! in-place applicators, so both the engine and the validator owe it an answer.

use fastrand::Rng;
use maskloom_corpus::Json;

use crate::values::{KEYS, NUMBERS, distinct, pick, random_value};

const TYPES: &[&str] = &["null", "boolean", "integer", "number", "string", "array", "object"];
const STEPS: &[&str] = &["2", "3", "5", "0.5", "0.25", "1.5", "10", "1"];
const FORMATS: &[&str] = &[
    "date",
    "time",
    "date-time",
    "ipv4",
    "ipv6",
    "uuid",
    "json-pointer",
    "duration",
    "email",
    "hostname",
    "uri",
    "regex",
];

const ATOMS: &[&str] = &[
    "a", "b", "a", "b", "c", "é", "😀", "0", ".", "[ab]", "[^a]", "[a-c0-9]", r"\d", r"\w", r"\s",
    r"\W", r"\p{Zs}", "\"", r"\\", r"\n",
];

/// The drafts, oldest first, and last the absence of `$schema`.
const DIALECTS: [(u32, Option<&str>); 6] = [
    (4, Some("http://json-schema.org/draft-04/schema#")),
    (6, Some("http://json-schema.org/draft-06/schema#")),
    (7, Some("http://json-schema.org/draft-07/schema#")),
    (2019, Some("https://json-schema.org/draft/2019-09/schema")),
    (2020, Some("https://json-schema.org/draft/2020-12/schema")),
    (2020, None),
];

type Members = Vec<(&'static str, Json)>;

/// The kind of value that a schema's keywords are about. Subschemas that apply in place mostly
/// keep their parent's, since keywords about different types hardly interact.
#[derive(Clone, Copy)]
enum Theme {
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Copy)]
struct Place {
    theme: Theme,
    depth: u32,
    /// Whether an array or object has been entered, after which any reference is safe.
    inside: bool,
}

pub struct Generator<'a> {
    rng: &'a mut Rng,
    draft: u32,
    /// The targets of references: the root, then each definition.
    targets: Vec<String>,
    /// Only targets from this one on may be referred to in place.
    first_safe_target: usize,
}

/// A whole schema, in a random draft.
pub fn random_schema(rng: &mut Rng) -> Json {
    let (draft, uri) = pick(rng, &DIALECTS);
    let holder = if draft < 2019 { "definitions" } else { "$defs" };
    let names = &["d", "e"][..rng.usize(..6).saturating_sub(3)];
    let targets = names.iter().map(|name| format!("#/{holder}/{name}"));
    let targets = ["#".to_owned()].into_iter().chain(targets).collect();
    let mut generator = Generator { rng, draft, targets, first_safe_target: 1 };

    let place = Place { theme: generator.theme(), depth: generator.rng.u32(1..=3), inside: false };
    let mut members = generator.keywords(place);
    members.extend(uri.map(|uri| ("$schema", string(uri))));
    if !names.is_empty() {
        let definitions = names.iter().map(|&name| {
            generator.first_safe_target += 1;
            (name, generator.schema(Place { depth: 1, ..place }))
        });
        members.push((holder, object(definitions.collect())));
    }
    object(members)
}

/// A few keywords without references, in the spelling that is read without `$schema`.
pub fn random_fragment(rng: &mut Rng) -> Json {
    let mut generator = Generator { rng, draft: 2020, targets: Vec::new(), first_safe_target: 0 };
    let place = Place { theme: generator.theme(), depth: 1, inside: false };
    object(generator.keywords(place))
}

impl Generator<'_> {
    fn theme(&mut self) -> Theme {
        use Theme::*;
        pick(self.rng, &[Number, String, Array, Array, Object, Object])
    }

    fn schema(&mut self, place: Place) -> Json {
        if self.draft >= 6 && self.rng.u8(..12) == 0 {
            return Json::Bool(self.rng.bool());
        }
        object(self.keywords(place))
    }

    fn keywords(&mut self, place: Place) -> Members {
        let mut members = Members::new();
        if self.rng.bool() {
            let name = match place.theme {
                Theme::Number => pick(self.rng, &["integer", "number"]),
                Theme::String => "string",
                Theme::Array => "array",
                Theme::Object => "object",
            };
            members.push(("type", string(name)));
        }
        for _ in 0..self.rng.u32(1..=2 + place.depth.min(2)) {
            let group = match (self.rng.u8(..10), place.theme) {
                (0, _) => self.general(place),
                (1..4, _) if place.depth > 0 => self.applicator(place),
                (_, Theme::Number) => self.number(),
                (_, Theme::String) => self.string(),
                (_, Theme::Array) => self.array(place),
                (_, Theme::Object) => self.object(place),
            };
            if group.iter().all(|(new, _)| members.iter().all(|(old, _)| old != new)) {
                members.extend(group);
            }
        }
        self.rng.shuffle(&mut members);
        members
    }

    /// The schema of an item or a property. At the bottom it has few values, to make counts bite.
    fn child(&mut self, place: Place) -> Json {
        if place.depth == 0 || self.rng.u8(..3) == 0 {
            return object(self.general(Place { inside: true, ..place }));
        }
        let theme = self.theme();
        self.schema(Place { theme, depth: place.depth - 1, inside: true })
    }

    fn child_or_false(&mut self, place: Place) -> Json {
        if self.rng.u8(..3) == 0 { Json::Bool(false) } else { self.child(place) }
    }

    fn in_place(&mut self, place: Place) -> Json {
        let theme = if self.rng.u8(..6) == 0 { self.theme() } else { place.theme };
        self.schema(Place { theme, depth: place.depth.saturating_sub(1), ..place })
    }

    fn general(&mut self, place: Place) -> Members {
        let targets = &self.targets[if place.inside { 0 } else { self.first_safe_target }..];
        vec![match self.rng.u8(..8) {
            0 | 1 if !targets.is_empty() => {
                ("$ref", string(&targets[self.rng.usize(..targets.len())]))
            }
            2 if self.draft >= 6 => ("const", random_value(self.rng, 1)),
            3 | 4 => {
                let mut values: Vec<Json> = Vec::new();
                for depth in [0, 0, 1].into_iter().skip(self.rng.usize(..3)) {
                    let value = random_value(self.rng, depth);
                    values.extend((!values.contains(&value)).then_some(value));
                }
                ("enum", Json::Array(values))
            }
            5 => ("type", strings(distinct(self.rng, TYPES, 3))),
            _ => ("type", string(pick(self.rng, TYPES))),
        }]
    }

    fn applicator(&mut self, place: Place) -> Members {
        match self.rng.u8(..6) {
            0 => vec![("not", self.in_place(place))],
            1 if self.draft >= 7 => {
                let names = pick(
                    self.rng,
                    &[&["if", "then"][..], &["if", "else"], &["if", "then", "else"]],
                );
                names.iter().map(|&name| (name, self.in_place(place))).collect()
            }
            _ => {
                let branches = (0..self.rng.u8(1..=3)).map(|_| self.in_place(place)).collect();
                vec![(pick(self.rng, &["allOf", "anyOf", "oneOf"]), Json::Array(branches))]
            }
        }
    }

    fn number(&mut self) -> Members {
        let bound = number(pick(self.rng, NUMBERS));
        let sides = [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")];
        let (inclusive, exclusive) = pick(self.rng, &sides);
        match self.rng.u8(..4) {
            0 => vec![("multipleOf", number(pick(self.rng, STEPS)))],
            1 if self.draft == 4 => {
                vec![(inclusive, bound), (exclusive, Json::Bool(self.rng.bool()))]
            }
            1 => vec![(exclusive, bound)],
            _ => vec![(inclusive, bound)],
        }
    }

    fn string(&mut self) -> Members {
        vec![match self.rng.u8(..9) {
            0..4 => (pick(self.rng, &["minLength", "maxLength"]), self.count()),
            4 => ("format", string(pick(self.rng, FORMATS))),
            _ => ("pattern", string(&self.pattern())),
        }]
    }

    fn array(&mut self, place: Place) -> Members {
        match self.rng.u8(..10) {
            0 | 1 => vec![("items", self.child(place))],
            2 | 3 => {
                let leading = (0..self.rng.u8(1..=3)).map(|_| self.child(place)).collect();
                let (first, rest) = match self.draft {
                    2020 => ("prefixItems", "items"),
                    _ => ("items", "additionalItems"),
                };
                let mut members = vec![(first, Json::Array(leading))];
                members.extend(self.rng.bool().then(|| (rest, self.child_or_false(place))));
                members
            }
            4 | 5 => vec![("uniqueItems", Json::Bool(self.rng.u8(..8) > 0))],
            6 if self.draft >= 6 => {
                let mut members = vec![("contains", self.child(place))];
                for name in ["minContains", "maxContains"] {
                    members.extend(
                        (self.draft >= 2019 && self.rng.bool()).then(|| (name, self.count())),
                    );
                }
                members
            }
            7 if self.draft >= 2019 => vec![("unevaluatedItems", self.child_or_false(place))],
            _ => vec![(pick(self.rng, &["minItems", "maxItems"]), self.count())],
        }
    }

    fn object(&mut self, place: Place) -> Members {
        let count = self.rng.usize(1..=3);
        let keys = distinct(self.rng, KEYS, count);
        let modern = self.draft >= 2019;
        vec![match self.rng.u8(..14) {
            0..3 => (
                "properties",
                object(keys.into_iter().map(|key| (key, self.child(place))).collect()),
            ),
            3 | 4 => ("required", strings(keys)),
            5 | 6 => ("additionalProperties", self.child_or_false(place)),
            7 => {
                let mut patterns = vec![self.pattern(), self.pattern()];
                patterns.dedup();
                let classes = patterns.into_iter().take(count).map(|key| (key, self.child(place)));
                ("patternProperties", Json::Object(classes.collect()))
            }
            8 if self.draft >= 6 => (
                "propertyNames",
                match self.rng.bool() {
                    true => object(vec![("enum", strings(keys))]),
                    false => self.schema(Place { theme: Theme::String, depth: 0, inside: true }),
                },
            ),
            9 => {
                let implied =
                    keys.into_iter().map(|key| (key, strings(distinct(self.rng, KEYS, 2))));
                (
                    if modern { "dependentRequired" } else { "dependencies" },
                    object(implied.collect()),
                )
            }
            10 if place.depth > 0 => {
                let implied = vec![(keys[0], self.in_place(place))];
                (if modern { "dependentSchemas" } else { "dependencies" }, object(implied))
            }
            11 if modern => ("unevaluatedProperties", self.child_or_false(place)),
            _ => (pick(self.rng, &["minProperties", "maxProperties"]), self.count()),
        }]
    }

    fn count(&mut self) -> Json {
        number(pick(self.rng, &["0", "1", "1", "2", "2", "3", "4"]))
    }

    fn pattern(&mut self) -> String {
        let (start, end) = (pick(self.rng, &["^", "^", ""]), pick(self.rng, &["$", "$", ""]));
        format!("{start}{}{end}", self.sequence(1))
    }

    fn sequence(&mut self, depth: u32) -> String {
        let length = self.rng.u32(1..=2 + depth);
        let piece = |_| {
            let atom = match self.rng.u8(..if depth == 0 { 1 } else { 12 }) {
                1 | 2 => format!("({}|{})", self.sequence(0), self.sequence(0)),
                3 => format!("(?:{})", self.sequence(0)),
                4 => return format!("({}{})", pick(self.rng, &["?=", "?!"]), self.sequence(0)),
                // The validator's look-behind must have a fixed length.
                5 => {
                    return format!(
                        "({}{})",
                        pick(self.rng, &["?<=", "?<!"]),
                        pick(self.rng, ATOMS)
                    );
                }
                6 => return pick(self.rng, &[r"\b", r"\B"]).to_owned(),
                _ => pick(self.rng, ATOMS).to_owned(),
            };
            atom + pick(self.rng, &["", "", "", "", "*", "+", "?", "{2}", "{1,3}"])
        };
        (0..length).map(piece).collect()
    }
}

fn object(members: Members) -> Json {
    Json::Object(members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

fn string(text: &str) -> Json {
    Json::String(text.to_owned())
}

fn strings(texts: Vec<&str>) -> Json {
    Json::Array(texts.into_iter().map(string).collect())
}

fn number(text: &str) -> Json {
    Json::Number(text.to_owned())
}
