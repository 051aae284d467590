//! Finds what a reference names, among the schema, the caller's documents and the metaschemas.
//!
//! Invariant: nothing here touches the network or the file system. URIs are worked out only when a
//! reference is more than a JSON pointer, which few are.

use std::sync::LazyLock;

use foldhash::{HashMap, HashMapExt};
use referencing::{Uri, meta, uri};

use super::dialect::{self, Dialect};
use crate::json::{Document, Json, Type};
use crate::options::Draft;

/// A value in one of the documents: the document's number and the value's index.
pub(crate) type Place = (usize, u32);

/// A schema with a base URI of its own.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resource<'a> {
    /// Zero for the caller's schema.
    pub(super) source: usize,
    pub(super) root: Json<'a>,
    pub(super) dialect: Dialect,
}

impl Resource<'_> {
    pub(super) fn place(&self) -> Place {
        (self.source, self.root.index())
    }
}

/// A schema, and the resource that it lies in.
pub(super) type Target<'a> = (Resource<'a>, Json<'a>);

/// Why a reference has no target.
#[derive(Clone, Copy)]
pub(super) enum Miss {
    Nothing,
    /// An object on the way has the key twice.
    Twice,
}

/// Objects with more members than this are searched through a table.
const FEW_MEMBERS: usize = 24;

static METASCHEMAS: LazyLock<Vec<Document<'static>>> = LazyLock::new(|| {
    static TEXTS: LazyLock<[String; 19]> = LazyLock::new(|| {
        use meta::*;
        [
            &DRAFT4,
            &DRAFT6,
            &DRAFT7,
            &DRAFT201909,
            &DRAFT201909_APPLICATOR,
            &DRAFT201909_CONTENT,
            &DRAFT201909_CORE,
            &DRAFT201909_FORMAT,
            &DRAFT201909_META_DATA,
            &DRAFT201909_VALIDATION,
            &DRAFT202012,
            &DRAFT202012_CORE,
            &DRAFT202012_APPLICATOR,
            &DRAFT202012_UNEVALUATED,
            &DRAFT202012_VALIDATION,
            &DRAFT202012_META_DATA,
            &DRAFT202012_FORMAT_ANNOTATION,
            &DRAFT202012_FORMAT_ASSERTION,
            &DRAFT202012_CONTENT,
        ]
        .map(|schema| schema.to_string())
    });
    TEXTS.iter().map(|text| Document::parse(text).expect("serde_json writes JSON")).collect()
});

pub(super) struct Resolver<'a> {
    /// The URI and the root of each document met so far.
    sources: Vec<(&'a str, Json<'a>)>,
    /// The dialect of a document that names none.
    default: Dialect,
    /// How many of `sources` the tables below cover.
    indexed: usize,
    has_metaschemas: bool,
    by_uri: HashMap<String, Resource<'a>>,
    uris: HashMap<Place, Uri<String>>,
    anchors: HashMap<(Place, String), Target<'a>>,
    /// Each resource's `$dynamicAnchor`s. A `$recursiveAnchor` has the empty name.
    dynamic: HashMap<Place, Vec<(&'a str, Target<'a>)>>,
    /// For each document, whether it may hold a dynamic anchor.
    may_be_dynamic: HashMap<usize, bool>,
    tables: HashMap<Place, HashMap<&'a str, Result<Json<'a>, Miss>>>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(
        root: Json<'a>,
        documents: &'a [(&'a str, Document<'a>)],
        draft: Draft,
    ) -> Self {
        let others = documents.iter().map(|(uri, document)| (*uri, document.root()));
        let mut resolver = Self {
            sources: [("", root)].into_iter().chain(others).collect(),
            default: Dialect::of(draft),
            indexed: 0,
            has_metaschemas: false,
            by_uri: HashMap::default(),
            uris: HashMap::default(),
            anchors: HashMap::default(),
            dynamic: HashMap::default(),
            may_be_dynamic: HashMap::default(),
            tables: HashMap::default(),
        };
        resolver.default = resolver.document(0).dialect;
        resolver
    }

    /// The name of a document, for messages.
    pub(super) fn name(&self, source: usize) -> &'a str {
        self.sources[source].0
    }

    pub(super) fn value(&self, (source, index): Place) -> Json<'a> {
        self.sources[source].1.document().at(index)
    }

    /// The outermost resource of a document.
    pub(super) fn document(&self, source: usize) -> Resource<'a> {
        let root = self.sources[source].1;
        Resource { source, root, dialect: self.dialect(root).unwrap_or(self.default) }
    }

    /// The dialect that a schema's `$schema` names, if it is known.
    fn dialect(&self, schema: Json<'a>) -> Option<Dialect> {
        let uri = schema.get("$schema")?.as_str()?;
        if let Some(draft) = dialect::draft_of(uri) {
            return Some(Dialect::of(draft));
        }
        let (_, custom) =
            self.sources[1..].iter().find(|(name, _)| *name == uri.trim_end_matches('#'))?;
        let draft = dialect::draft_of(custom.get("$schema")?.as_str()?)?;
        let has_validation =
            |list: Json| list.members().any(|(name, _)| name.ends_with("/validation"));
        Some(Dialect { draft, validates: custom.get("$vocabulary").is_none_or(has_validation) })
    }

    /// The resource that `schema`, whose identifier is `id`, lies in: a new one or `outer`.
    pub(super) fn enter(
        &self,
        outer: Resource<'a>,
        schema: Json<'a>,
        id: Option<Json<'a>>,
    ) -> Resource<'a> {
        let sets_base =
            id.and_then(Json::as_str).is_some_and(|id| !id.is_empty() && !id.starts_with('#'));
        if !sets_base || outer.dialect.ref_stands_alone() && schema.get("$ref").is_some() {
            return outer;
        }
        Resource { root: schema, dialect: self.dialect(schema).unwrap_or(outer.dialect), ..outer }
    }

    /// What `reference` names, seen from inside `from`.
    pub(super) fn resolve(
        &mut self,
        from: Resource<'a>,
        reference: &str,
    ) -> Result<Target<'a>, Miss> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let resource = if address.is_empty() { Some(from) } else { self.resource(from, address) };
        let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8().ok();
        let (resource, fragment) = resource.zip(fragment).ok_or(Miss::Nothing)?;
        if fragment.is_empty() || fragment.starts_with('/') {
            return self.descend(resource, &fragment);
        }
        self.index();
        self.anchors.get(&(resource.place(), fragment.into_owned())).copied().ok_or(Miss::Nothing)
    }

    fn resource(&mut self, from: Resource<'a>, address: &str) -> Option<Resource<'a>> {
        self.index();
        let base = self.uris.get(&from.place()).or(self.uris.get(&(from.source, 0)))?;
        let uri = uri::resolve_against(&base.borrow(), address).ok()?;
        if !self.by_uri.contains_key(uri.as_str())
            && !self.has_metaschemas
            && uri.as_str().contains("json-schema.org/")
        {
            self.has_metaschemas = true;
            self.sources.extend(METASCHEMAS.iter().map(|schema| ("a metaschema", schema.root())));
            self.index();
        }
        self.by_uri.get(uri.as_str()).copied()
    }

    fn descend(&mut self, mut resource: Resource<'a>, pointer: &str) -> Result<Target<'a>, Miss> {
        let mut value = resource.root;
        for step in pointer.split('/').skip(1) {
            value = match value.kind() {
                Type::Array => referencing::parse_index(step)
                    .and_then(|index| value.items().nth(index))
                    .ok_or(Miss::Nothing)?,
                _ => self.member(resource.source, value, &referencing::unescape_segment(step))?,
            };
            let id = self.member(resource.source, value, resource.dialect.id_keyword());
            resource = self.enter(resource, value, id.ok());
        }
        Ok((resource, value))
    }

    fn member(&mut self, source: usize, object: Json<'a>, key: &str) -> Result<Json<'a>, Miss> {
        if object.count() <= FEW_MEMBERS {
            let mut found = object.members().filter(|(name, _)| *name == key);
            let (_, value) = found.next().ok_or(Miss::Nothing)?;
            return found.next().map_or(Ok(value), |_| Err(Miss::Twice));
        }
        let table = self.tables.entry((source, object.index())).or_insert_with(|| {
            let mut table = HashMap::with_capacity(object.count());
            for (name, value) in object.members() {
                table
                    .entry(name)
                    .and_modify(|found| *found = Err(Miss::Twice))
                    .or_insert(Ok(value));
            }
            table
        });
        table.get(key).copied().unwrap_or(Err(Miss::Nothing))
    }

    /// The dynamic anchors that entering `resource` brings into scope.
    pub(super) fn dynamic_anchors(&mut self, resource: Resource<'a>) -> &[(&'a str, Target<'a>)] {
        let mentions = || resource.root.document().mentions("Anchor");
        if resource.dialect.draft < Draft::Draft2019
            || !*self.may_be_dynamic.entry(resource.source).or_insert_with(mentions)
        {
            return &[];
        }
        self.index();
        self.dynamic.get(&resource.place()).map_or(&[], Vec::as_slice)
    }

    /// Enters the identifiers and anchors of every document that is not covered yet.
    fn index(&mut self) {
        for source in std::mem::replace(&mut self.indexed, self.sources.len())..self.sources.len() {
            let resource = self.document(source);
            let base = uri::from_str(self.name(source).trim_end_matches('#'))
                .or_else(|_| uri::from_str(""));
            let base = base.expect("the empty reference is valid");
            self.by_uri.entry(base.to_string()).or_insert(resource);
            self.uris.insert(resource.place(), base);
            let mut pending = vec![(resource, resource.root)];
            while let Some((outer, schema)) = pending.pop() {
                let resource = self.index_schema(outer, schema);
                pending.extend(subschemas(schema).map(|inner| (resource, inner)));
            }
        }
    }

    fn index_schema(&mut self, outer: Resource<'a>, schema: Json<'a>) -> Resource<'a> {
        let id = schema.get(outer.dialect.id_keyword());
        let resource = self.enter(outer, schema, id);
        let id = id.and_then(Json::as_str).unwrap_or_default();
        let (address, old_anchor) = id.split_once('#').unwrap_or((id, ""));
        let is_root = resource.root.index() == schema.index();
        if is_root {
            let base = self.uris[&outer.place()].clone();
            let uri = uri::resolve_against(&base.borrow(), address).unwrap_or(base);
            self.by_uri.entry(uri.to_string()).or_insert(resource);
            self.uris.insert(resource.place(), uri);
        }
        let text = |keyword| schema.get(keyword).and_then(Json::as_str);
        let recursive =
            is_root && schema.get("$recursiveAnchor").and_then(Json::as_bool) == Some(true);
        let names = [text("$anchor"), text("$dynamicAnchor"), Some(old_anchor)];
        for name in names.into_iter().flatten().filter(|name| !name.is_empty()) {
            self.anchors.entry((resource.place(), name.into())).or_insert((resource, schema));
        }
        if let Some(name) = text("$dynamicAnchor").or(recursive.then_some("")) {
            self.dynamic.entry(resource.place()).or_default().push((name, (resource, schema)));
        }
        resource
    }
}

/// The schema objects directly inside `schema`. An identifier anywhere else, as in `enum`, is data.
fn subschemas(schema: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let inside = schema.members().flat_map(|(keyword, value)| match keyword {
        "$defs" | "definitions" | "properties" | "patternProperties" | "dependentSchemas"
        | "dependencies" => value.members().map(|(_, inner)| inner).collect(),
        "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else"
        | "items"
        | "prefixItems"
        | "additionalItems"
        | "contains"
        | "additionalProperties"
        | "propertyNames"
        | "unevaluatedItems"
        | "unevaluatedProperties" => value.items().chain([value]).collect(),
        _ => Vec::new(),
    });
    inside.filter(|inner| inner.kind() == Type::Object)
}
