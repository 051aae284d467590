//! The keywords of arrays.

use super::dialect::{Keyword, Keywords};
use super::{Context, Read, Reader, value};
use crate::algebra::{ArrayShape, Count, ExprId, Shape};
use crate::error::NoteKind;
use crate::json::{Json, Type};

/// The list of leading items and the schema of the rest, in the new spelling or the old.
pub(super) fn layout<'a>(keywords: &Keywords<'a>) -> (Option<Json<'a>>, Option<Json<'a>>) {
    match (keywords.get(Keyword::PrefixItems), keywords.get(Keyword::Items)) {
        (None, Some(list)) if list.kind() == Type::Array => {
            (Some(list), keywords.get(Keyword::AdditionalItems))
        }
        pair => pair,
    }
}

impl<'a> Reader<'a> {
    pub(super) fn array(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
    ) -> Read<Option<Shape<'a>>> {
        let (prefix, rest) = layout(keywords);
        if let Some(idle) = keywords
            .get(Keyword::AdditionalItems)
            .filter(|idle| rest.map(Json::index) != Some(idle.index()))
        {
            self.note(context, idle, NoteKind::Ignored, || {
                "`additionalItems` is ignored unless `items` is an array".into()
            });
        }
        // Without the leading items, the rest would begin too early.
        let rest = rest.filter(|_| self.dropped(context, keywords, "prefixItems").is_none());
        let mut array = ArrayShape {
            prefix: prefix.map_or(Ok(Vec::new()), |list| self.schemas(context, list))?,
            rest: rest.map_or(Ok(ExprId::ANY), |schema| self.schema(context, schema))?,
            length: value::bounds(context, keywords, [Keyword::MinItems, Keyword::MaxItems], 0)?,
            counts: Vec::new(),
            unique: value::flag(context, keywords.get(Keyword::UniqueItems))?,
        };
        if let Some(schema) = keywords.get(Keyword::Contains) {
            let times =
                value::bounds(context, keywords, [Keyword::MinContains, Keyword::MaxContains], 1)?;
            array.counts.push(Count { from: 0, value: self.schema(context, schema)?, times });
        }
        Ok(self.algebra.array(array))
    }
}
