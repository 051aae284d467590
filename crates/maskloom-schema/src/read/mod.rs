//! Reads a schema's JSON into expressions, resolving references and dialects on the way.
//!
//! Invariant: every keyword of a schema that the root reaches is enforced, refused or noted.

mod applicators;
mod array;
mod blame;
mod dialect;
mod object;
mod resolve;
mod root;
mod scalar;
mod unevaluated;
mod value;
mod wrapper;

use foldhash::HashMap;

use crate::algebra::{Algebra, Expr, ExprId, Fault, Kind, ShapeId, Shapes};
use crate::error::{ErrorKind, Note, NoteKind, SchemaError};
use crate::json::{Document, Json, Type};
use crate::options::{Draft, Options};
use dialect::{Keyword, Keywords};
pub(crate) use resolve::Place;
use resolve::{Resolver, Resource, Target};
pub(crate) use root::Root;
pub(crate) use scalar::pattern_error_kind;
pub(crate) use wrapper::check_root;

/// A keyword that is refused.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) place: Place,
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
}

type Read<T> = Result<T, Box<Refusal>>;

/// Where a schema is read from.
#[derive(Clone, Copy)]
struct Context<'a> {
    resource: Resource<'a>,
    /// An index into `Reader::scopes`.
    scope: usize,
}

impl Context<'_> {
    fn place(&self, value: Json) -> Place {
        (self.resource.source, value.index())
    }

    fn refuse(&self, value: Json, kind: ErrorKind, message: String) -> Box<Refusal> {
        Box::new(Refusal { place: self.place(value), kind, message })
    }

    /// Refuses the value of a keyword for not being `wanted`.
    fn must_be(&self, value: Json, wanted: &str) -> Box<Refusal> {
        self.refuse(value, ErrorKind::Invalid, format!("{:?} must be {wanted}", value.key()))
    }

    /// Lays a fault of the algebra at the door of `value`.
    fn fault<F: Into<Fault>>(&self, value: Json) -> impl Fn(F) -> Box<Refusal> + use<F> {
        let place = self.place(value);
        move |fault| Box::new(blame::describe(fault.into(), place))
    }
}

pub(crate) struct Reader<'a> {
    pub(crate) algebra: Algebra<'a>,
    options: &'a Options,
    resolver: Resolver<'a>,
    /// The keywords that `strict = false` leaves out, and why.
    dropped: &'a mut HashMap<Place, String>,
    /// Whether to note annotations and ignored keywords too, which only people want.
    notes_all: bool,
    notes: Vec<(Place, NoteKind, String)>,
    /// The dynamic anchors in scope, each bound to its outermost definition.
    scopes: Vec<Vec<(&'a str, Target<'a>)>>,
    references: HashMap<(Place, usize), ExprId>,
    /// Targets of references that are still to be read.
    pending: Vec<(Context<'a>, Json<'a>, ExprId)>,
    /// What each schema was read as.
    sites: Vec<(Place, ExprId)>,
    /// The expressions of schemas that hold nothing but `type`, by their kinds and integer flag.
    plain_types: Vec<((u8, bool), ExprId)>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        root: Json<'a>,
        documents: &'a [(&'a str, Document<'a>)],
        options: &'a Options,
        algebra: Algebra<'a>,
        dropped: &'a mut HashMap<Place, String>,
        notes_all: bool,
    ) -> Self {
        Self {
            algebra,
            options,
            resolver: Resolver::new(root, documents, options.draft.unwrap_or(Draft::Draft2020)),
            dropped,
            notes_all,
            notes: Vec::new(),
            scopes: vec![Vec::new()],
            references: HashMap::default(),
            pending: Vec::new(),
            sites: Vec::with_capacity(root.document().len() / 6),
            plain_types: Vec::with_capacity(8),
        }
    }

    /// Reads the root and all that it refers to.
    pub(crate) fn read(&mut self) -> Read<ExprId> {
        let resource = self.resolver.document(0);
        let context = self.entering(resource, 0);
        let root = self.schema(context, resource.root)?;
        while let Some((context, schema, reference)) = self.pending.pop() {
            let target = self.schema(context, schema)?;
            self.algebra.bind(reference, target);
        }
        Ok(root)
    }

    pub(crate) fn error(&self, Refusal { place, kind, message }: Refusal) -> SchemaError {
        let error = self.resolver.value(place).error(kind, message);
        if place.0 == 0 { error } else { error.within(self.resolver.name(place.0)) }
    }

    /// The notes, each once, in the order of the text.
    pub(crate) fn take_notes(&mut self) -> Vec<Note> {
        self.notes.sort_by_key(|note| note.0);
        self.notes.dedup_by_key(|note| note.0);
        let notes = self.notes.drain(..).map(|(place, kind, message)| Note {
            pointer: self.resolver.value(place).pointer(),
            kind,
            message: match place.0 {
                0 => message,
                source => format!("in {}: {message}", self.resolver.name(source)),
            },
        });
        notes.collect()
    }

    fn note(
        &mut self,
        context: Context,
        value: Json,
        kind: NoteKind,
        message: impl FnOnce() -> String,
    ) {
        if self.notes_all || kind == NoteKind::Dropped {
            self.notes.push((context.place(value), kind, message()));
        }
    }

    /// The context inside `resource`, come to from the dynamic scope `scope`.
    fn entering(&mut self, resource: Resource<'a>, scope: usize) -> Context<'a> {
        let is_new = |name: &str| self.scopes[scope].iter().all(|(bound, _)| *bound != name);
        let anchors = self.resolver.dynamic_anchors(resource);
        self.algebra.work.charge(anchors.len() * self.scopes[scope].len() / 2);
        let added: Vec<_> = anchors.iter().filter(|(name, _)| is_new(name)).copied().collect();
        if added.is_empty() {
            return Context { resource, scope };
        }
        let bindings = [&self.scopes[scope][..], &added].concat();
        let key = |&(_, (resource, schema)): &(&str, Target)| (resource.source, schema.index());
        self.algebra.work.charge((20 + self.scopes.len() / 4) * bindings.len());
        let known =
            self.scopes.iter().position(|other| other.iter().map(key).eq(bindings.iter().map(key)));
        let scope = known.unwrap_or_else(|| {
            self.scopes.push(bindings);
            self.scopes.len() - 1
        });
        Context { resource, scope }
    }

    fn schema(&mut self, context: Context<'a>, schema: Json<'a>) -> Read<ExprId> {
        let expr = loop {
            match self.schema_as_it_stands(context, schema) {
                Err(refusal)
                    if !self.options.strict && self.drop_cause(context, schema, &refusal) => {}
                result => break result?,
            }
        };
        self.sites.push((context.place(schema), expr));
        Ok(expr)
    }

    /// Drops the keyword of `schema` within which `refusal` lies. Says whether there was one.
    fn drop_cause(&mut self, context: Context, schema: Json<'a>, refusal: &Refusal) -> bool {
        let (source, index) = refusal.place;
        let cause = schema
            .members()
            .find(|(_, value)| source == context.resource.source && value.contains(index));
        !self.algebra.work.is_spent()
            && cause.is_some_and(|(_, value)| self.drop((source, value.index()), refusal))
    }

    /// Leaves a keyword out from now on. Says whether it was still in.
    pub(crate) fn drop(&mut self, keyword: Place, refusal: &Refusal) -> bool {
        self.dropped.insert(keyword, refusal.message.clone()).is_none()
    }

    fn schema_as_it_stands(&mut self, outer: Context<'a>, schema: Json<'a>) -> Read<ExprId> {
        if let Some(verdict) = schema.as_bool() {
            return Ok(if verdict { ExprId::ANY } else { ExprId::NEVER });
        }
        let mut keywords = Keywords::none(schema);
        let context = self.gather(outer, &mut keywords)?;
        let plain = self.applicators(context, &keywords)?;
        // Without a keyword, more is allowed than should be. A negation may then exclude nothing.
        Ok(if keywords.is_loosened {
            self.algebra.expr(Expr::Rough { plain, negated: ExprId::NEVER })
        } else {
            plain
        })
    }

    /// Gathers the keywords that count, and gives the context inside their schema.
    fn gather(&mut self, outer: Context<'a>, keywords: &mut Keywords<'a>) -> Read<Context<'a>> {
        let schema = keywords.schema;
        if schema.kind() != Type::Object {
            return Err(outer.refuse(
                schema,
                ErrorKind::Invalid,
                "a schema must be an object or a boolean".into(),
            ));
        }
        self.algebra
            .work
            .spend(10 + self.scopes.len() + schema.count())
            .map_err(outer.fault(schema))?;
        let id = schema.get(outer.resource.dialect.id_keyword());
        let resource = self.resolver.enter(outer.resource, schema, id);
        let context = if resource.place() == outer.resource.place() {
            outer
        } else {
            self.entering(resource, outer.scope)
        };
        let dialect = context.resource.dialect;
        let is_unknown =
            |uri: &Json| uri.as_str().is_some_and(|uri| dialect::draft_of(uri).is_none());
        if let Some(uri) =
            self.notes_all.then(|| schema.get("$schema")).flatten().filter(is_unknown)
        {
            let message = || {
                format!("this names no known draft, so the schema is read as {:?}", dialect.draft)
            };
            self.note(context, uri, NoteKind::Annotation, message);
        }
        for (name, value) in schema.members() {
            match Keyword::named(name) {
                Some(_) if let Some(cause) = self.dropped.get(&context.place(value)).cloned() => {
                    self.note(context, value, NoteKind::Dropped, || {
                        format!("`{name}` is dropped: {cause}")
                    });
                    keywords.is_loosened = true;
                }
                Some(keyword) if keywords.has(keyword) => {
                    let message = format!("`{name}` is given twice; keep one");
                    return Err(context.refuse(value, ErrorKind::Invalid, message));
                }
                Some(keyword) if dialect.knows(keyword) => keywords.insert(keyword, value),
                Some(_) => self.note(context, value, NoteKind::Ignored, || {
                    format!("`{name}` is ignored: it is not a keyword of this schema's draft")
                }),
                None if self.notes_all && !dialect::is_descriptive(name) => {
                    self.note(context, value, NoteKind::Annotation, || {
                        format!("{name:?} is only an annotation")
                    });
                }
                None => {}
            }
        }
        if dialect.ref_stands_alone() && keywords.has(Keyword::Ref) {
            keywords.keep_only(Keyword::Ref);
            let beside = schema
                .members()
                .filter(|(name, _)| Keyword::named(name).is_some_and(|k| k != Keyword::Ref));
            for (name, value) in beside {
                self.note(context, value, NoteKind::Ignored, || {
                    format!("`{name}` is ignored beside `$ref` before draft 2019-09; use `allOf`")
                });
            }
        }
        Ok(context)
    }

    /// What `type`, `enum`, `const` and the keywords of each type say together.
    fn assertions(&mut self, context: Context<'a>, keywords: &Keywords<'a>) -> Read<ExprId> {
        let types @ (kinds, integer) = value::types(context, keywords)?;
        let is_plain = !keywords.has_any(Keyword::Enum, Keyword::DependentRequired);
        if is_plain
            && let Some(&(_, known)) = self.plain_types.iter().find(|(other, _)| *other == types)
        {
            return Ok(known);
        }
        let mut shapes = Shapes::new();
        for kind in Kind::ALL.into_iter().filter(|kind| kinds & kind.bit() != 0) {
            let shape = match kind {
                Kind::Number
                    if integer || keywords.has_any(Keyword::Minimum, Keyword::MultipleOf) =>
                {
                    self.number(context, keywords, integer)?
                }
                Kind::String if keywords.has_any(Keyword::MinLength, Keyword::Pattern) => {
                    self.string(context, keywords)?
                }
                Kind::Array if keywords.has_any(Keyword::MinItems, Keyword::Contains) => {
                    self.array(context, keywords)?
                }
                Kind::Object
                    if keywords.has_any(Keyword::Properties, Keyword::DependentRequired) =>
                {
                    self.object(context, keywords)?
                }
                _ => {
                    shapes.push(ShapeId::whole(kind));
                    continue;
                }
            };
            shapes.extend(shape.map(|shape| self.algebra.intern(shape)));
        }
        let shapes = self.among_listed_values(context, keywords, shapes)?;
        let expr = self.algebra.expr(Expr::Shapes(shapes));
        if is_plain {
            self.plain_types.push((types, expr));
        }
        Ok(expr)
    }

    /// The schemas of an array-valued keyword.
    fn schemas(&mut self, context: Context<'a>, list: Json<'a>) -> Read<Vec<ExprId>> {
        value::expect(context, list, Type::Array)?
            .items()
            .map(|item| self.schema(context, item))
            .collect()
    }

    /// The value of a keyword of this schema that is left out.
    fn dropped(&self, context: Context, keywords: &Keywords<'a>, name: &str) -> Option<Json<'a>> {
        let value = keywords.is_loosened.then(|| keywords.schema.get(name))??;
        self.dropped.contains_key(&context.place(value)).then_some(value)
    }
}
