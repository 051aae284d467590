//! The values of keywords: types, flags, counts, numbers, and the constants of `enum` and `const`.

use super::dialect::{Keyword, Keywords};
use super::{Context, Read, Reader};
use crate::algebra::{ArrayShape, Bounds, ExprId, Kind, Member, Need, ObjectShape, Shape, Shapes};
use crate::error::ErrorKind;
use crate::json::{Json, Type};
use crate::number::{Decimal, NumberSet};

/// The start of a value's text, for a message.
pub(super) fn excerpt(value: Json) -> String {
    let shown = value.raw().chars().take(80).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain(value.raw().chars().nth(80).map(|_| '…')).collect()
}

/// The value of a keyword, if it is of this type.
pub(super) fn expect<'a>(context: Context, value: Json<'a>, kind: Type) -> Read<Json<'a>> {
    let wanted = match kind {
        _ if value.kind() == kind => return Ok(value),
        Type::Null => "null",
        Type::Boolean => "true or false",
        Type::Number => "a number",
        Type::String => "a string",
        Type::Array => "an array",
        Type::Object => "an object",
    };
    Err(context.must_be(value, wanted))
}

pub(super) fn text<'a>(context: Context, value: Json<'a>) -> Read<&'a str> {
    value.as_str().ok_or_else(|| context.must_be(value, "a string"))
}

/// A keyword that is false when absent.
pub(super) fn flag(context: Context, value: Option<Json>) -> Read<bool> {
    value.map_or(Ok(false), |value| Ok(expect(context, value, Type::Boolean)?.raw() == "true"))
}

pub(super) fn decimal(context: Context, value: Json) -> Read<Decimal> {
    let number = expect(context, value, Type::Number)?;
    Decimal::parse(number.raw())
        .map_err(|cause| context.refuse(value, ErrorKind::Limit, cause.to_string()))
}

/// The bounds that a pair of keywords sets, of which the lower is `default_min` when absent.
pub(super) fn bounds(
    context: Context,
    keywords: &Keywords,
    [min, max]: [Keyword; 2],
    default_min: u32,
) -> Read<Bounds> {
    let count = |value: Json| match value.raw().parse::<u32>() {
        Ok(count) => Ok(count),
        Err(_) => match decimal(context, value)? {
            number if number.is_integer() && !number.is_negative() => {
                Ok(number.to_u64_saturating().try_into().unwrap_or(u32::MAX))
            }
            _ => Err(context.must_be(value, "a whole number, zero or more")),
        },
    };
    let least = keywords.get(min).map_or(Ok(default_min), count)?;
    if let Some(value) = keywords.get(min).filter(|_| least == u32::MAX) {
        return Err(context.refuse(
            value,
            ErrorKind::Limit,
            format!("the largest minimum is {}", least - 1),
        ));
    }
    Ok(Bounds { min: least, max: keywords.get(max).map_or(Ok(Bounds::NO_MAX), count)? })
}

/// The strings of a keyword that lists keys.
pub(super) fn names<'a>(
    context: Context,
    list: Json<'a>,
) -> Read<impl Iterator<Item = &'a str> + use<'a>> {
    if list.kind() != Type::Array || list.items().any(|name| name.kind() != Type::String) {
        return Err(context.must_be(list, "an array of property names"));
    }
    Ok(list.items().filter_map(Json::as_str))
}

/// The set of kinds that `type` allows, and whether its numbers are integers.
pub(super) fn types(context: Context, keywords: &Keywords) -> Read<(u8, bool)> {
    let Some(value) = keywords.get(Keyword::Type) else { return Ok((0x7f, false)) };
    let (mut kinds, mut integer) = (0, false);
    for name in value.items().chain((value.kind() != Type::Array).then_some(value)) {
        match name.as_str() {
            Some("string") => kinds |= Kind::String.bit(),
            Some("object") => kinds |= Kind::Object.bit(),
            Some("array") => kinds |= Kind::Array.bit(),
            Some("number") => kinds |= Kind::Number.bit(),
            Some("boolean") => kinds |= Kind::True.bit() | Kind::False.bit(),
            Some("null") => kinds |= Kind::Null.bit(),
            Some("integer") => integer = true,
            _ => {
                let names =
                    r#""object", "array", "string", "number", "integer", "boolean" or "null""#;
                return Err(context.refuse(
                    name,
                    ErrorKind::Invalid,
                    format!("{} is not a type; use {names}", excerpt(name)),
                ));
            }
        }
    }
    if flag(context, keywords.get(Keyword::Nullable))? {
        kinds |= Kind::Null.bit();
    }
    let integer = integer && kinds & Kind::Number.bit() == 0;
    Ok((if integer { kinds | Kind::Number.bit() } else { kinds }, integer))
}

impl<'a> Reader<'a> {
    /// The part of `shapes` that `enum` and `const` leave.
    pub(super) fn among_listed_values(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
        mut shapes: Shapes,
    ) -> Read<Shapes> {
        for keyword in [Keyword::Enum, Keyword::Const] {
            let Some(value) = keywords.get(keyword) else { continue };
            // A schema is read once for each dynamic scope, so its size is no bound.
            let cost = 10 * value.count() + value.raw().len() / 2;
            self.algebra.work.spend(cost).map_err(context.fault(value))?;
            let listed = match keyword {
                Keyword::Enum => {
                    self.constants(context, expect(context, value, Type::Array)?.items())?
                }
                _ => self.constants(context, [value].into_iter())?,
            };
            let mut both = Shapes::new();
            for shape in shapes {
                for &constant in &listed {
                    if self.algebra[shape].kind() == self.algebra[constant].kind() {
                        both.extend(
                            self.algebra
                                .intersect(shape, constant)
                                .map_err(context.fault(value))?,
                        );
                    }
                }
            }
            both.sort_unstable_by_key(|&shape| (self.algebra[shape].kind(), shape));
            both.dedup();
            shapes = both;
        }
        Ok(shapes)
    }

    fn constants(
        &mut self,
        context: Context<'a>,
        values: impl ExactSizeIterator<Item = Json<'a>>,
    ) -> Read<Shapes> {
        let (mut texts, mut numbers, mut shapes) =
            (Vec::with_capacity(values.len()), Vec::new(), Shapes::new());
        for value in values {
            match value.as_str() {
                Some(text) => texts.push(text),
                None if value.kind() == Type::Number => numbers.push(decimal(context, value)?),
                None => {
                    let shape = self.constant(context, value)?;
                    shapes.push(self.algebra.intern(shape));
                }
            }
        }
        let numbers = NumberSet::values(numbers).map(Shape::Number);
        shapes.extend(
            Shape::literals(texts)
                .into_iter()
                .chain(numbers)
                .map(|shape| self.algebra.intern(shape)),
        );
        Ok(shapes)
    }

    /// The shape of one value. An object's keys may come in any order.
    fn constant(&mut self, context: Context<'a>, value: Json<'a>) -> Read<Shape<'a>> {
        let mut inner = |value| self.constant(context, value).map(|shape| self.algebra.only(shape));
        Ok(match value.kind() {
            Type::Null => Shape::Word(Kind::Null),
            Type::Boolean => {
                Shape::Word(if value.raw() == "true" { Kind::True } else { Kind::False })
            }
            Type::Number => Shape::Number(
                NumberSet::values([decimal(context, value)?]).expect("one value is not none"),
            ),
            Type::String => Shape::Literals(value.as_str().into_iter().collect()),
            Type::Array => {
                let prefix = value.items().map(inner).collect::<Read<_>>()?;
                let length = Bounds { min: value.count() as u32, max: value.count() as u32 };
                Shape::Array(
                    ArrayShape { prefix, rest: ExprId::NEVER, length, ..ArrayShape::default() }
                        .into(),
                )
            }
            Type::Object => {
                let members = value
                    .members()
                    .map(|(name, value)| Ok(Member::new(name, inner(value)?, Need::Implied)));
                let object = ObjectShape::with(members.collect::<Read<Vec<_>>>()?);
                if object.members.len() < value.count() {
                    return Err(context.refuse(
                        value,
                        ErrorKind::Invalid,
                        "this value repeats a key; keep one".into(),
                    ));
                }
                Shape::Object(
                    ObjectShape { classes: Default::default(), is_open: false, ..object }.into(),
                )
            }
        })
    }
}
