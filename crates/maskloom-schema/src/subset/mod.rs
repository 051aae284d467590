//! The subset reading: rewrites a schema into the part of it that some hosted models read.
//!
//! Invariant: every member of the schema that is reached is either written out or reported once.
//! A definition is written once for each level of recursion and referred to from there, so the
//! output grows with the number of levels and not with the number of paths through them.

mod definitions;
mod merge;

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::error::{ErrorKind, Note, NoteKind, SchemaError};
use crate::json::{Document, Json, MAX_BYTES, Type};
use crate::read::check_root;
use definitions::{Definitions, Scope};
use merge::{Keyword, Merged, Merger};

/// Rewrites `schema` into its subset reading, and reports all that this drops.
///
/// Only `type`, `format`, `title`, `description`, `nullable`, `enum`, `items`, `properties`,
/// `required`, `minItems`, `maxItems`, `minimum`, `maximum`, `minLength`, `maxLength`, `pattern`,
/// `anyOf` and `default` are kept, and `oneOf` becomes `anyOf`. The target of `$ref`, the members
/// of `allOf` and the keywords beside them are merged in that order, and where two set the same
/// keyword the later wins. Recursion is unrolled to 24 levels. A deeper level, or a reference to
/// anything but `#` or a top-level definition, becomes `{"type": "object"}`.
///
/// What is inlined in several places is written once, under `$defs`. No reference in the result
/// is recursive.
pub fn subset(schema: &str) -> Result<(String, Vec<Note>), SchemaError> {
    let document = Document::parse(schema)?;
    check_root(document.root())?;
    let rewritten = rewrite(document.root())?;
    Ok((rewritten.text, rewritten.notes))
}

/// A schema's subset reading.
pub(crate) struct Rewritten<'d> {
    pub text: String,
    pub notes: Vec<Note>,
    /// Where each schema and each keyword's value starts in the text, and what it was made from.
    origins: Vec<(usize, Json<'d>)>,
}

impl Rewritten<'_> {
    /// Moves an error in the rewritten text to its place in the text that the caller has.
    pub fn relocate(&self, error: SchemaError) -> SchemaError {
        let offset = error.offset().unwrap_or(0);
        match self.origins.iter().rfind(|(start, _)| *start <= offset) {
            Some((_, origin)) => origin.error(error.kind(), error.message()),
            None => error,
        }
    }
}

pub(crate) fn rewrite(root: Json<'_>) -> Result<Rewritten<'_>, SchemaError> {
    let definitions = Definitions::new(root);
    let mut writer = Writer {
        merger: Merger::new(&definitions),
        text: String::new(),
        origins: vec![(0, root)],
        shared: Vec::new(),
        places: HashMap::default(),
    };
    writer.root(root)?;
    let mut report = Report { drops: writer.merger.into_drops(), notes: Vec::new(), bytes: 0 };
    report.walk(root, &mut root.pointer())?;
    Ok(Rewritten { text: writer.text, notes: report.notes, origins: writer.origins })
}

struct Writer<'a, 'd> {
    merger: Merger<'a, 'd>,
    text: String,
    origins: Vec<(usize, Json<'d>)>,
    /// The schemas to write under `$defs`, each named by its place here.
    shared: Vec<(Json<'d>, Scope)>,
    places: HashMap<(u32, Scope), usize>,
}

impl<'d> Writer<'_, 'd> {
    fn root(&mut self, root: Json<'d>) -> Result<(), SchemaError> {
        let merged = self.merger.merge(root, Scope::ROOT)?;
        self.keywords(&merged)?;
        if self.shared.is_empty() {
            return Ok(());
        }
        // Only a keyword can have shared a schema, so the root is an object with members.
        self.text.pop();
        self.text.push_str(r#","$defs":{"#);
        let mut place = 0;
        while let Some(&(schema, scope)) = self.shared.get(place) {
            self.key(&place.to_string());
            self.origins.push((self.text.len(), schema));
            let merged = self.merger.merge(schema, scope)?;
            self.keywords(&merged)?;
            place += 1;
        }
        self.text.push_str("}}");
        Ok(())
    }

    /// Whatever takes keywords from a definition goes under `$defs`, which keeps both the depth of
    /// this recursion and that of the output within the depth of the input.
    fn schema(&mut self, schema: Json<'d>, scope: Scope) -> Result<(), SchemaError> {
        self.origins.push((self.text.len(), schema));
        let merged = self.merger.merge(schema, scope)?;
        if !merged.inlines {
            return self.keywords(&merged);
        }
        let target = self.merger.plain_target(schema, scope);
        let (body, scope) = target.unwrap_or((schema, scope));
        let place = *self.places.entry((body.index(), scope)).or_insert_with(|| {
            self.shared.push((body, scope));
            self.shared.len() - 1
        });
        self.text.push_str(&format!(r##"{{"$ref":"#/$defs/{place}""##));
        if target.is_some() {
            for (name, value) in schema.members().filter(|(name, _)| merge::is_annotation(name)) {
                self.key(name);
                self.copy(value)?;
            }
        }
        self.text.push('}');
        Ok(())
    }

    fn keywords(&mut self, merged: &Merged<'d>) -> Result<(), SchemaError> {
        if merged.never {
            self.text.push_str("false");
            return Ok(());
        }
        self.text.push('{');
        for keyword in &merged.keywords {
            self.key(keyword.name);
            self.value(keyword)?;
        }
        self.text.push('}');
        Ok(())
    }

    fn value(&mut self, keyword: &Keyword<'d>) -> Result<(), SchemaError> {
        let &Keyword { name, source, scope } = keyword;
        self.origins.push((self.text.len(), source));
        match (name, source.kind()) {
            _ if keyword.is_stand_in() => self.text.push_str(r#""object""#),
            ("properties", Type::Object) => {
                self.text.push('{');
                for (key, schema) in source.members() {
                    self.key(key);
                    self.schema(schema, scope)?;
                }
                self.text.push('}');
            }
            ("anyOf" | "items", Type::Array) => {
                self.text.push('[');
                for schema in source.items() {
                    self.comma();
                    self.schema(schema, scope)?;
                }
                self.text.push(']');
            }
            ("items", _) => self.schema(source, scope)?,
            _ => return self.copy(source),
        }
        self.check_size(source)
    }

    fn copy(&mut self, value: Json<'d>) -> Result<(), SchemaError> {
        self.text.push_str(value.raw());
        self.check_size(value)
    }

    fn check_size(&self, place: Json<'d>) -> Result<(), SchemaError> {
        if self.text.len() > MAX_BYTES {
            Err(too_large("the subset reading", place))
        } else {
            Ok(())
        }
    }

    fn key(&mut self, key: &str) {
        self.comma();
        self.text.push_str(&serde_json::Value::from(key).to_string());
        self.text.push(':');
    }

    fn comma(&mut self) {
        if !self.text.ends_with(['{', '[']) {
            self.text.push(',');
        }
    }
}

/// Finds the pointers of all drops in one walk; asking each for its own would be quadratic.
struct Report {
    drops: BTreeMap<u32, String>,
    notes: Vec<Note>,
    bytes: usize,
}

impl Report {
    fn walk(&mut self, value: Json<'_>, pointer: &mut String) -> Result<(), SchemaError> {
        if let Some(message) = self.drops.remove(&value.index()) {
            self.bytes += pointer.len();
            if self.bytes > MAX_BYTES {
                return Err(too_large("the report of what the subset reading drops", value));
            }
            self.notes.push(Note { pointer: pointer.clone(), kind: NoteKind::Dropped, message });
        }
        let escape = |key: &str| key.replace('~', "~0").replace('/', "~1");
        let members = value.members().map(|(key, member)| (escape(key), member));
        let items = value.items().enumerate().map(|(index, item)| (index.to_string(), item));
        let length = pointer.len();
        for (step, child) in members.chain(items) {
            pointer.extend(["/", &step]);
            self.walk(child, pointer)?;
            pointer.truncate(length);
        }
        Ok(())
    }
}

fn too_large(what: &str, place: Json<'_>) -> SchemaError {
    let message = format!("{what} is past the limit of {MAX_BYTES} bytes; read the schema as sent");
    place.error(ErrorKind::Limit, message)
}
