//! The keywords of numbers and strings.

use super::dialect::{Keyword, Keywords};
use super::{Context, Read, Reader, value};
use crate::algebra::{Bounds, Expr, ExprId, Kind, Shape, ShapeId, TextShape};
use crate::error::{ErrorKind, NoteKind};
use crate::json::Json;
use crate::language::{self, PatternError};
use crate::number::{Decimal, NumberSet};

/// The kind of error that a refused pattern makes.
pub(crate) fn pattern_error_kind(error: &PatternError) -> ErrorKind {
    match error {
        PatternError::Invalid { .. } => ErrorKind::Invalid,
        PatternError::Unsupported { .. } => ErrorKind::Unsupported,
        PatternError::TooLarge | PatternError::TooDeep => ErrorKind::Limit,
    }
}

impl<'a> Reader<'a> {
    pub(super) fn number(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
        integer: bool,
    ) -> Read<Option<Shape<'a>>> {
        type Side = fn(Decimal, bool) -> NumberSet;
        let sides: [(_, _, Side); 2] = [
            (Keyword::Minimum, Keyword::ExclusiveMinimum, NumberSet::at_least),
            (Keyword::Maximum, Keyword::ExclusiveMaximum, NumberSet::at_most),
        ];
        let mut limits =
            smallvec::SmallVec::<NumberSet, 4>::from_iter(integer.then(NumberSet::integers));
        for (plain, exclusive, side) in sides {
            // In draft 4 the exclusive keyword is a flag on the plain one.
            let flag = keywords.get(exclusive).and_then(Json::as_bool);
            if let Some(bound) = keywords.get(plain) {
                limits.push(side(value::decimal(context, bound)?, flag == Some(true)));
            }
            if let Some(bound) = keywords.get(exclusive).filter(|_| flag.is_none()) {
                limits.push(side(value::decimal(context, bound)?, true));
            }
        }
        if let Some(step) = keywords.get(Keyword::MultipleOf) {
            match value::decimal(context, step)? {
                number if number.is_positive() => limits.push(NumberSet::multiples_of(number)),
                _ => return Err(context.must_be(step, "more than zero")),
            }
        }
        let mut set = limits.pop().unwrap_or_else(NumberSet::any);
        for limit in limits {
            match set
                .intersect(&limit, self.algebra.work)
                .map_err(context.fault(keywords.schema))?
            {
                Some(both) => set = both,
                None => return Ok(None),
            }
        }
        Ok(Some(Shape::Number(set)))
    }

    pub(super) fn string(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
    ) -> Read<Option<Shape<'a>>> {
        let length = value::bounds(context, keywords, [Keyword::MinLength, Keyword::MaxLength], 0)?;
        let Some(pattern) = keywords.get(Keyword::Pattern) else {
            return Ok(
                (!length.is_empty()).then_some(Shape::Text(TextShape { pattern: None, length }))
            );
        };
        let text = self.matching(context, value::text(context, pattern)?, pattern)?;
        self.algebra
            .text(TextShape { length: text.length.and(length), ..text })
            .map_err(context.fault(pattern))
    }

    /// The strings in which the pattern `source`, written at `place`, finds a match.
    pub(super) fn matching(
        &mut self,
        context: Context<'a>,
        source: &str,
        place: Json<'a>,
    ) -> Read<TextShape> {
        let run = language::bounded_run(source);
        let (source, length) = run.as_ref().map_or((source, Bounds::ANY), |(run, min, max)| {
            (run, Bounds { min: *min, max: *max })
        });
        match self.algebra.patterns.search(source, self.algebra.work) {
            Ok(pattern) => Ok(TextShape { pattern: Some(pattern), length }),
            Err(error) => Err(context.refuse(place, pattern_error_kind(&error), error.to_string())),
        }
    }

    /// The values of `kinds` that fit a format.
    pub(super) fn format(
        &mut self,
        context: Context<'a>,
        value: Json<'a>,
        kinds: u8,
    ) -> Read<ExprId> {
        let name = value::text(context, value)?;
        let Some(format) = language::format(name).filter(|_| self.options.assert_formats) else {
            self.note(context, value, NoteKind::Annotation, || {
                format!("format {} is only an annotation", value::excerpt(value))
            });
            return Ok(ExprId::ANY);
        };
        if kinds & Kind::String.bit() == 0 {
            return Ok(ExprId::ANY);
        }
        let length = Bounds::at_most(format.max_len.unwrap_or(Bounds::NO_MAX));
        // Some validators pass longer texts, so a negation cannot count on the length.
        let sides = [(&format.inner, length), (&format.outer, Bounds::ANY)];
        let [plain, negated] = sides.map(|(language, length)| {
            let pattern = Some(self.algebra.patterns.format(language));
            let text = self.algebra.intern(Shape::Text(TextShape { pattern, length }));
            let shape = |kind| if kind == Kind::String { text } else { ShapeId::whole(kind) };
            let shapes = Kind::ALL.into_iter().filter(|kind| kinds & kind.bit() != 0).map(shape);
            self.algebra.expr(Expr::Shapes(shapes.collect()))
        });
        if plain == negated {
            return Ok(plain);
        }
        self.note(context, value, NoteKind::Narrowed, || {
            format!("format \"{name}\" is generated from a safe subset")
        });
        Ok(self.algebra.expr(Expr::Rough { plain, negated }))
    }
}
