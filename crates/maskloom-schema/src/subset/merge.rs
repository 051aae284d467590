//! Flattens a schema with its `$ref` and `allOf` into one list of kept keywords, and records
//! every member that does not make it into the list.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::definitions::{Definitions, LEVELS, Scope, Target};
use crate::error::{ErrorKind, SchemaError};
use crate::json::{Json, Type};
use crate::work::Work;

const ANNOTATIONS: [&str; 3] = ["title", "description", "default"];
const ASSERTIONS: [&str; 15] = [
    "type",
    "format",
    "nullable",
    "enum",
    "items",
    "properties",
    "required",
    "minItems",
    "maxItems",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "pattern",
    "anyOf",
];

/// The longest chain of `$ref` and `allOf` with no property, item or branch in between.
const MAX_CHAIN: usize = 128;
/// The work of one merge, apart from reading the schema's members.
const MERGE_WORK: usize = 50;

pub(super) fn is_annotation(name: &str) -> bool {
    ANNOTATIONS.contains(&name)
}

#[derive(Clone, Copy)]
pub(super) struct Keyword<'d> {
    pub name: &'d str,
    /// The member of the input that it comes from.
    pub source: Json<'d>,
    /// Where the references inside it start from.
    pub scope: Scope,
}

impl Keyword<'_> {
    /// Whether this is the `"type": "object"` that takes the place of a reference.
    pub fn is_stand_in(&self) -> bool {
        self.source.key() == "$ref"
    }
}

#[derive(Clone, Default)]
pub(super) struct Merged<'d> {
    pub keywords: Vec<Keyword<'d>>,
    /// Some part is the schema `false`.
    pub never: bool,
    /// Some part is a definition.
    pub inlines: bool,
}

pub(super) struct Merger<'a, 'd> {
    definitions: &'a Definitions<'d>,
    merged_definitions: HashMap<Scope, Merged<'d>>,
    /// Why each dropped value is dropped, by its index.
    drops: BTreeMap<u32, String>,
    work: Work,
}

impl<'a, 'd> Merger<'a, 'd> {
    pub fn new(definitions: &'a Definitions<'d>) -> Self {
        let (merged_definitions, drops, work) = Default::default();
        Self { definitions, merged_definitions, drops, work }
    }

    pub fn into_drops(self) -> BTreeMap<u32, String> {
        self.drops
    }

    /// The definition that `schema` refers to, if it adds nothing to that but annotations.
    pub fn plain_target(&self, schema: Json<'d>, scope: Scope) -> Option<(Json<'d>, Scope)> {
        let adds = |name| matches!(name, "allOf" | "oneOf") || ASSERTIONS.contains(&name);
        match self.definitions.follow(schema.get("$ref")?.as_str()?, scope) {
            Target::Found(body, scope) if !schema.members().any(|(name, _)| adds(name)) => {
                Some((body, scope))
            }
            _ => None,
        }
    }

    pub fn merge(&mut self, schema: Json<'d>, scope: Scope) -> Result<Merged<'d>, SchemaError> {
        self.merge_link(schema, scope, 0)
    }

    fn merge_link(
        &mut self,
        schema: Json<'d>,
        scope: Scope,
        chain: usize,
    ) -> Result<Merged<'d>, SchemaError> {
        if !matches!(schema.kind(), Type::Object | Type::Boolean) {
            return Err(schema.error(ErrorKind::Invalid, "a schema must be an object or a boolean"));
        } else if chain > MAX_CHAIN {
            let message =
                format!("more than {MAX_CHAIN} `$ref` and `allOf` in a row; shorten them");
            return Err(schema.error(ErrorKind::Limit, message));
        }
        self.spend(MERGE_WORK + schema.count(), schema)?;

        let mut merged = Merged { never: schema.as_bool() == Some(false), ..Merged::default() };
        for (_, reference) in schema.members().filter(|(name, _)| *name == "$ref") {
            self.inline(reference, scope, chain, &mut merged)?;
        }
        for (_, members) in schema.members().filter(|(name, _)| *name == "allOf") {
            if members.kind() != Type::Array {
                return Err(
                    members.error(ErrorKind::Invalid, "`allOf` must be an array of schemas")
                );
            }
            for member in members.items() {
                let member = self.merge_link(member, scope, chain + 1)?;
                self.absorb(member, &mut merged);
            }
        }
        for (name, source) in schema.members() {
            match name {
                "$ref" | "allOf" => {}
                "$defs" | "definitions" if self.definitions.is_root(schema) => {}
                "oneOf" => {
                    self.set(Keyword { name: "anyOf", source, scope }, &mut merged);
                    self.report(source, || "the subset reading takes `oneOf` as `anyOf`".into());
                }
                _ if is_annotation(name) || ASSERTIONS.contains(&name) => {
                    self.set(Keyword { name, source, scope }, &mut merged);
                }
                _ => self.report(source, || format!("the subset reading drops `{name}`")),
            }
        }
        Ok(merged)
    }

    fn inline(
        &mut self,
        reference: Json<'d>,
        scope: Scope,
        chain: usize,
        merged: &mut Merged<'d>,
    ) -> Result<(), SchemaError> {
        let Some(uri) = reference.as_str() else {
            return Err(reference.error(ErrorKind::Invalid, "`$ref` must be a string"));
        };
        self.spend(MERGE_WORK + uri.len(), reference)?;
        let cause = match self.definitions.follow(uri, scope) {
            Target::Found(body, scope) => {
                if !self.merged_definitions.contains_key(&scope) {
                    let definition = self.merge_link(body, scope, chain + 1)?;
                    self.merged_definitions.insert(scope, definition);
                }
                self.absorb(self.merged_definitions[&scope].clone(), merged);
                merged.inlines = true;
                return Ok(());
            }
            Target::TooDeep => format!("past {LEVELS} levels of recursion"),
            Target::Missing => format!("as `{uri}` is not a top-level definition"),
        };
        self.report(reference, || format!("{cause}, the subset reading puts any object here"));
        self.set(Keyword { name: "type", source: reference, scope }, merged);
        Ok(())
    }

    fn absorb(&mut self, part: Merged<'d>, merged: &mut Merged<'d>) {
        merged.never |= part.never;
        merged.inlines |= part.inlines;
        for keyword in part.keywords {
            self.set(keyword, merged);
        }
    }

    fn set(&mut self, keyword: Keyword<'d>, merged: &mut Merged<'d>) {
        let Some(slot) = merged.keywords.iter_mut().find(|known| known.name == keyword.name) else {
            return merged.keywords.push(keyword);
        };
        let earlier = std::mem::replace(slot, keyword).source;
        // Repeating a short value, usually the `type`, loses nothing. Long ones are not compared,
        // as that work would be repeated at every use of a definition.
        let is_repeat = earlier.raw().len() < 64 && earlier.raw() == keyword.source.raw();
        if !is_repeat && earlier.index() != keyword.source.index() {
            let (lost, kept) = (earlier.key(), keyword.source.key());
            let message = format!("the subset reading replaces `{lost}` with a later `{kept}`");
            self.drops.insert(earlier.index(), message);
        }
    }

    fn report(&mut self, value: Json<'d>, message: impl FnOnce() -> String) {
        self.drops.entry(value.index()).or_insert_with(message);
    }

    fn spend(&mut self, units: usize, place: Json<'d>) -> Result<(), SchemaError> {
        self.work.spend(units).map_err(|cause| {
            place.error(ErrorKind::Limit, format!("{cause}; read the schema as sent"))
        })
    }
}
