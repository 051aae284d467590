//! Follows references to top-level definitions, and counts levels of recursion.
//!
//! Invariant: following references always ends. Every cycle of definitions holds at least one
//! reference that goes a level down, and the level starts again only on leaving the cycle for good.

use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use crate::json::Json;

/// How many levels of a recursive definition are unrolled.
pub(super) const LEVELS: u8 = 24;

/// One level of one definition.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    definition: usize,
    level: u8,
}

impl Scope {
    pub const ROOT: Self = Self { definition: 0, level: 1 };
}

pub(super) enum Target<'d> {
    Found(Json<'d>, Scope),
    TooDeep,
    Missing,
}

pub(super) struct Definitions<'d> {
    /// The root, then the definitions.
    bodies: Vec<Json<'d>>,
    by_name: HashMap<(&'d str, &'d str), usize>,
    /// When a depth-first search from the root is done with each. Only a reference that closes a
    /// cycle leads to one that is not done earlier.
    finished: Vec<usize>,
    /// Equal for definitions that lead to each other.
    cycle: Vec<usize>,
}

impl<'d> Definitions<'d> {
    pub fn new(root: Json<'d>) -> Self {
        let (mut bodies, mut by_name) = (vec![root], HashMap::default());
        let sections = root.members().filter(|(name, _)| matches!(*name, "$defs" | "definitions"));
        for (section, definitions) in sections {
            for (name, body) in definitions.members() {
                by_name.insert((section, name), bodies.len());
                bodies.push(body);
            }
        }
        let mut definitions = Self { bodies, by_name, finished: Vec::new(), cycle: Vec::new() };
        definitions.find_cycles();
        definitions
    }

    pub fn is_root(&self, schema: Json<'d>) -> bool {
        schema.index() == self.bodies[0].index()
    }

    pub fn follow(&self, uri: &str, from: Scope) -> Target<'d> {
        let Some(definition) = self.find(uri) else { return Target::Missing };
        let level = if self.cycle[definition] == self.cycle[from.definition] {
            from.level + u8::from(self.finished[definition] >= self.finished[from.definition])
        } else {
            1
        };
        match level {
            ..=LEVELS => Target::Found(self.bodies[definition], Scope { definition, level }),
            _ => Target::TooDeep,
        }
    }

    fn find(&self, uri: &str) -> Option<usize> {
        let pointer = percent_decode_str(uri.strip_prefix('#')?).decode_utf8().ok()?;
        if pointer.is_empty() {
            return Some(0);
        }
        let (section, name) = pointer.strip_prefix('/')?.split_once('/')?;
        let name = (!name.contains('/')).then(|| name.replace("~1", "/").replace("~0", "~"))?;
        self.by_name.get(&(section, name.as_str())).copied()
    }

    /// Kosaraju's two searches for strongly connected components.
    fn find_cycles(&mut self) {
        let count = self.bodies.len();
        let (mut forward, mut backward) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for (source, targets) in forward.iter_mut().enumerate() {
            self.references(self.bodies[source], targets);
            targets.iter().for_each(|&target| backward[target].push(source));
        }
        let mut seen = vec![false; count];
        let order = finishing_order(0, &mut forward, &mut seen);
        seen.iter_mut().for_each(|seen| *seen = !*seen);
        (self.finished, self.cycle) = (vec![0; count], vec![0; count]);
        for (time, &definition) in order.iter().enumerate().rev() {
            self.finished[definition] = time;
            for member in finishing_order(definition, &mut backward, &mut seen) {
                self.cycle[member] = definition;
            }
        }
    }

    /// Collects the definitions that the kept parts of `schema` refer to.
    fn references(&self, schema: Json<'d>, found: &mut Vec<usize>) {
        for (name, value) in schema.members() {
            match name {
                "$ref" => found.extend(value.as_str().and_then(|uri| self.find(uri))),
                "properties" => {
                    value.members().for_each(|(_, inner)| self.references(inner, found))
                }
                "items" | "allOf" | "anyOf" | "oneOf" => {
                    value.items().chain([value]).for_each(|inner| self.references(inner, found));
                }
                _ => {}
            }
        }
    }
}

/// The unseen nodes that `start` leads to, in the order in which a depth-first search is done with
/// them. It uses up their edges.
fn finishing_order(start: usize, edges: &mut [Vec<usize>], seen: &mut [bool]) -> Vec<usize> {
    let mut visit = |node: &usize| !std::mem::replace(&mut seen[*node], true);
    let mut path = Vec::from_iter(Some(start).filter(&mut visit));
    let mut order = Vec::new();
    while let Some(&node) = path.last() {
        match edges[node].pop() {
            Some(next) => path.extend(Some(next).filter(&mut visit)),
            None => order.extend(path.pop()),
        }
    }
    order
}
