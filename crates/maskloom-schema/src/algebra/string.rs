//! Intersection and difference of string shapes.

use super::{Algebra, Bounds, Fault, Shape, ShapeId, TextShape};
use crate::language::{Language, Lengths, StateId};
use crate::patterns::Pattern;

const STRINGS: &str = "both are string shapes";

impl<'a> Shape<'a> {
    /// The shape of exactly these strings, if there are any.
    pub(crate) fn literals(mut texts: Vec<&'a str>) -> Option<Self> {
        texts.sort_unstable();
        texts.dedup();
        (!texts.is_empty()).then(|| Self::Literals(texts.into()))
    }

    /// Whether this is a string shape that holds `text`.
    fn holds(&self, text: &str) -> bool {
        match self {
            Self::Literals(texts) => texts.binary_search(&text).is_ok(),
            _ => self.text().is_some_and(|(TextShape { pattern, length }, left_out)| {
                (*length == Bounds::ANY || length.contains(text.chars().count() as u32))
                    && pattern.as_ref().is_none_or(|pattern| pattern.matches(text))
                    && left_out.binary_search(&text).is_err()
            }),
        }
    }

    /// The text of a string shape that is no list, and the strings that it leaves out.
    pub(super) fn text(&self) -> Option<(&TextShape, &[&'a str])> {
        match self {
            Self::Text(text) => Some((text, &[])),
            Self::Except(text, left_out) => Some((text, left_out)),
            _ => None,
        }
    }
}

impl<'a> Algebra<'a> {
    /// Whether the string shape holds `text`.
    #[inline]
    pub(crate) fn holds(&self, shape: ShapeId, text: &str) -> bool {
        shape.is_whole() || self.test(&self[shape], text)
    }

    fn test(&self, shape: &Shape, text: &str) -> bool {
        let pattern = shape.text().and_then(|(text, _)| text.pattern.as_ref());
        let at_once = pattern.filter(|pattern| !pattern.is_deterministic());
        let states = at_once.map_or(1, |pattern| pattern.state_count());
        self.work.charge(4 + states * text.len() / 2);
        shape.holds(text)
    }

    /// The shape, unless no text of its language has an allowed length.
    pub(crate) fn text(&mut self, mut text: TextShape) -> Result<Option<Shape<'a>>, Fault> {
        text.pattern.take_if(|pattern| pattern.is_any());
        let (min, max) = (text.length.min, text.length.max);
        let shortest = match &text.pattern {
            None => Some(min.into()),
            Some(pattern) if pattern.is_empty() => None,
            Some(pattern) if min > 1 && pattern.longest().is_some_and(|longest| longest < min) => {
                None
            }
            Some(pattern) => match pattern.distance(StateId::START) {
                distance if distance >= min => Some(distance.into()),
                _ => Lengths::new(pattern, min, self.work)?.shortest(StateId::START, min),
            },
        };
        Ok(shortest.filter(|&length| length <= u64::from(max)).map(|_| Shape::Text(text)))
    }

    /// Those of `texts` that `shape` holds, or does not hold.
    fn filter(
        &mut self,
        texts: &[&'a str],
        shape: &Shape<'a>,
        held: bool,
    ) -> Result<Vec<&'a str>, Fault> {
        let mut kept = Vec::new();
        for &text in texts {
            self.work.spend(1)?;
            kept.extend((self.test(shape, text) == held).then_some(text));
        }
        Ok(kept)
    }

    fn intersect_texts(
        &mut self,
        a: &TextShape,
        b: &TextShape,
    ) -> Result<Option<Shape<'a>>, Fault> {
        self.work.spend(20)?;
        let mut length = a.length.and(b.length);
        let pattern = match (&a.pattern, &b.pattern) {
            (Some(a), Some(b)) if a != b => Some(self.product(a, b, &mut length)?),
            (a, b) => a.as_ref().or(b.as_ref()).cloned(),
        };
        self.text(TextShape { pattern, length })
    }

    /// The strings of both texts that none of `left_out` is.
    fn both_but(
        &mut self,
        a: &TextShape,
        b: &TextShape,
        left_out: &[&'a str],
    ) -> Result<Option<Shape<'a>>, Fault> {
        let Some(both) = self.intersect_texts(a, b)? else { return Ok(None) };
        Ok(Some(match (Shape::literals(self.filter(left_out, &both, true)?), both) {
            (Some(Shape::Literals(left_out)), Shape::Text(text)) => Shape::Except(text, left_out),
            (_, both) => both,
        }))
    }

    /// A string shape that is no list as one language, unless it turns out empty.
    pub(crate) fn as_text(&mut self, shape: ShapeId) -> Result<Option<TextShape>, Fault> {
        let shape = self[shape].clone();
        let (text, left_out) = shape.text().expect("the shape is no list");
        if left_out.is_empty() {
            return Ok(Some(text.clone()));
        }
        let others =
            Language::literals(left_out.iter().copied(), self.work)?.complement(self.work)?;
        let rest = self.intersect_texts(text, &TextShape::of(Pattern::new(others)))?;
        Ok(rest.and_then(|rest| Some(rest.text()?.0.clone())))
    }

    pub(super) fn intersect_strings(
        &mut self,
        a: &Shape<'a>,
        b: &Shape<'a>,
    ) -> Result<Option<Shape<'a>>, Fault> {
        match (a, b) {
            (Shape::Literals(many), Shape::Literals(few)) if few.len() < many.len() => {
                Ok(Shape::literals(self.filter(few, a, true)?))
            }
            (Shape::Literals(texts), other) | (other, Shape::Literals(texts)) => {
                Ok(Shape::literals(self.filter(texts, other, true)?))
            }
            _ => {
                let ((a, first), (b, second)) = a.text().zip(b.text()).expect(STRINGS);
                self.both_but(a, b, &[first, second].concat())
            }
        }
    }

    pub(super) fn subtract_strings(
        &mut self,
        a: &Shape<'a>,
        b: &Shape<'a>,
    ) -> Result<Vec<Shape<'a>>, Fault> {
        if let Shape::Literals(texts) = a {
            return Ok(Vec::from_iter(Shape::literals(self.filter(texts, b, false)?)));
        }
        let (text, left_out) = a.text().expect(STRINGS);
        let other = match b {
            Shape::Text(other) => other,
            Shape::Literals(texts) => {
                let left_out = [left_out, texts].concat();
                return Ok(Vec::from_iter(self.both_but(
                    text,
                    &TextShape::default(),
                    &left_out,
                )?));
            }
            _ => unreachable!("only what a schema states is taken away"),
        };
        let mut ways: Vec<_> =
            other.length.outside().map(|length| TextShape { pattern: None, length }).collect();
        if let Some(pattern) = other.pattern.as_ref().filter(|_| other.pattern != text.pattern) {
            ways.push(TextShape::of(self.patterns.not(pattern, self.work)?));
        }
        ways.iter().filter_map(|way| self.both_but(text, way, left_out).transpose()).collect()
    }
}
