//! The keywords that apply further schemas to the same value.

use smallvec::SmallVec;

use super::dialect::{Keyword, Keywords};
use super::resolve::Miss;
use super::{Context, Read, Reader, value};
use crate::algebra::{Expr, ExprId, Exprs, Member, Need, ObjectShape, Shape};
use crate::error::{ErrorKind, NoteKind};
use crate::json::{Json, Type};

pub(super) const REFERENCES: [Keyword; 3] =
    [Keyword::Ref, Keyword::RecursiveRef, Keyword::DynamicRef];

/// The keys of `dependentSchemas` and `dependencies` that bring a schema with them.
pub(super) fn dependent_schemas<'a>(
    context: Context<'a>,
    keywords: &Keywords<'a>,
) -> Read<Vec<(&'a str, Json<'a>)>> {
    let mut schemas = Vec::new();
    for keyword in [Keyword::Dependencies, Keyword::DependentSchemas] {
        let Some(map) = keywords.get(keyword) else { continue };
        let is_schema =
            |value: &Json| keyword == Keyword::DependentSchemas || value.kind() != Type::Array;
        schemas.extend(
            value::expect(context, map, Type::Object)?
                .members()
                .filter(|(_, value)| is_schema(value)),
        );
    }
    Ok(schemas)
}

impl<'a> Reader<'a> {
    /// All that a schema object says: what always holds, then the unions, then the negations.
    pub(super) fn applicators(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
    ) -> Read<ExprId> {
        let own = self.assertions(context, keywords)?;
        let applies_more = keywords.has_any(Keyword::Format, Keyword::UnevaluatedProperties)
            || keywords.has(Keyword::Dependencies);
        if !applies_more && !keywords.is_loosened {
            return Ok(own);
        }
        // In the order of the text, since the first `properties` that lists a key places it.
        let mut always: SmallVec<_, 4> =
            SmallVec::from([(keywords.get(Keyword::Properties).map_or(0, Json::index), own)]);
        for keyword in REFERENCES {
            if let Some(value) = keywords.get(keyword) {
                always.push((value.index(), self.reference(context, keyword, value)?));
            }
        }
        if let Some(list) = keywords.get(Keyword::AllOf) {
            always
                .extend(self.schemas(context, list)?.into_iter().map(|part| (list.index(), part)));
        }
        always.sort_by_key(|&(place, _)| place);
        let mut parts: Exprs = always.into_iter().map(|(_, part)| part).collect();
        if let Some(format) = keywords.get(Keyword::Format) {
            parts.push(self.format(context, format, value::types(context, keywords)?.0)?);
        }
        if let Some(schema) = keywords.get(Keyword::PropertyNames) {
            let keys = self.schema(context, schema)?;
            parts.push(self.algebra.expr(Expr::Keys(keys)));
        }
        if let Some(list) = keywords.get(Keyword::AnyOf) {
            let branches = self.schemas(context, list)?;
            parts.push(self.algebra.any(branches));
        }
        if let Some(list) = keywords.get(Keyword::OneOf) {
            let branches = self.schemas(context, list)?;
            parts.push(self.algebra.expr(Expr::One(branches.into())));
        }
        if let Some(list) = self.dropped(context, keywords, "oneOf") {
            // What is left of a dropped `oneOf` is that some branch holds.
            parts.extend(
                self.schemas(context, list).ok().map(|branches| self.algebra.any(branches)),
            );
        }
        parts.push(self.conditional(context, keywords)?);
        for (name, schema) in dependent_schemas(context, keywords)? {
            let (has_key, then) = (self.has_key(name), self.schema(context, schema)?);
            // The two may overlap, so that keys which bring the same schema share one shape.
            let lacks_key = self.algebra.not(has_key);
            parts.push(self.algebra.any([lacks_key, then]));
        }
        if let Some(schema) = keywords.get(Keyword::Not) {
            let excluded = self.schema(context, schema)?;
            parts.push(self.algebra.not(excluded));
        }
        for keyword in [Keyword::UnevaluatedItems, Keyword::UnevaluatedProperties] {
            if let Some(schema) = keywords.get(keyword).filter(|_| !keywords.is_loosened) {
                parts.push(self.unevaluated(context, keywords, keyword, schema)?);
            }
        }
        Ok(self.algebra.all(parts))
    }

    fn conditional(&mut self, context: Context<'a>, keywords: &Keywords<'a>) -> Read<ExprId> {
        let branches = [Keyword::Then, Keyword::Else].map(|keyword| keywords.get(keyword));
        let Some(condition) = keywords.get(Keyword::If) else {
            for idle in branches.into_iter().flatten() {
                self.note(context, idle, NoteKind::Ignored, || {
                    format!("`{}` is ignored without `if`", idle.key())
                });
            }
            return Ok(ExprId::ANY);
        };
        let condition = self.schema(context, condition)?;
        let [then, otherwise] = branches
            .map(|branch| branch.map_or(Ok(ExprId::ANY), |schema| self.schema(context, schema)));
        Ok(self.if_then_else(condition, then?, otherwise?))
    }

    fn if_then_else(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        if then == otherwise {
            return then;
        }
        let (holds, fails) = (self.algebra.unordered(condition), self.algebra.not(condition));
        let branches = [self.algebra.and(holds, then), self.algebra.and(otherwise, fails)];
        let plain = self.algebra.any(branches);
        // The same set, in the form whose negation needs no product of the two branches.
        let clauses = [self.algebra.any([fails, then]), self.algebra.any([holds, otherwise])];
        let negated = self.algebra.all(clauses);
        self.algebra.expr(Expr::Rough { plain, negated })
    }

    /// The objects that have the key `name`.
    pub(super) fn has_key(&mut self, name: &'a str) -> ExprId {
        let object = ObjectShape::with([Member::new(name, ExprId::ANY, Need::Implied)]);
        self.algebra.only(Shape::Object(object.into()))
    }

    fn reference(
        &mut self,
        context: Context<'a>,
        keyword: Keyword,
        value: Json<'a>,
    ) -> Read<ExprId> {
        let (inside, target) = self.follow(context, keyword, value)?;
        Ok(self.later(inside, target))
    }

    /// Stands for a schema that is read once the present one is done, and so may contain it.
    pub(super) fn later(&mut self, context: Context<'a>, schema: Json<'a>) -> ExprId {
        *self.references.entry((context.place(schema), context.scope)).or_insert_with(|| {
            let reference = self.algebra.reference();
            self.pending.push((context, schema, reference));
            reference
        })
    }

    /// The schema that a reference names, and the context inside it.
    pub(super) fn follow(
        &mut self,
        context: Context<'a>,
        keyword: Keyword,
        value: Json<'a>,
    ) -> Read<(Context<'a>, Json<'a>)> {
        let address = value::text(context, value)?;
        let refuse =
            |kind, cause| context.refuse(value, kind, format!("{} {cause}", value::excerpt(value)));
        let target = self.resolver.resolve(context.resource, address);
        let (mut resource, mut target) = target.map_err(|miss| match miss {
            Miss::Twice => refuse(ErrorKind::Invalid, "names a key that is given twice; keep one"),
            Miss::Nothing if address.starts_with('#') => refuse(
                ErrorKind::Invalid,
                "names nothing in this schema; check the path, and any `$id` around it",
            ),
            Miss::Nothing => refuse(
                ErrorKind::Unsupported,
                "is not fetched; copy it into `$defs`, or pass it in as a further document",
            ),
        })?;
        let fragment = || address.split_once('#').map(|(_, fragment)| fragment);
        let anchor = match keyword {
            Keyword::DynamicRef => target
                .get("$dynamicAnchor")
                .and_then(Json::as_str)
                .filter(|&name| fragment() == Some(name)),
            Keyword::RecursiveRef => target
                .get("$recursiveAnchor")
                .and_then(Json::as_bool)
                .and_then(|on| on.then_some("")),
            _ => None,
        };
        if let Some((_, outermost)) =
            self.scopes[context.scope].iter().find(|(name, _)| Some(*name) == anchor)
        {
            (resource, target) = *outermost;
        }
        if !matches!(target.kind(), Type::Object | Type::Boolean) {
            return Err(refuse(ErrorKind::Invalid, "names a value that is not a schema"));
        }
        let is_same = resource.place() == context.resource.place();
        Ok((if is_same { context } else { self.entering(resource, context.scope) }, target))
    }
}
