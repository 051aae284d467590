//! Intersection and difference of string shapes.

use super::{Algebra, Fault, Shape, TextShape};
use crate::language::{Language, Lengths, StateId};
use crate::patterns::Pattern;

impl<'a> Shape<'a> {
    /// The shape of exactly these strings, if there are any.
    pub(crate) fn literals(mut texts: Vec<&'a str>) -> Option<Self> {
        texts.sort_unstable();
        texts.dedup();
        (!texts.is_empty()).then(|| Self::Literals(texts.into()))
    }

    /// Whether this is a string shape that holds `text`.
    pub(crate) fn holds(&self, text: &str) -> bool {
        match self {
            Self::Literals(texts) => texts.binary_search(&text).is_ok(),
            Self::Text(TextShape { pattern, length }) => {
                (*length == super::Bounds::ANY || length.contains(text.chars().count() as u32))
                    && pattern.as_ref().is_none_or(|pattern| pattern.matches(text))
            }
            _ => false,
        }
    }
}

impl<'a> Algebra<'a> {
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
        self.work.spend(texts.iter().map(|text| 4 + text.len() / 2).sum())?;
        Ok(texts.iter().copied().filter(|text| shape.holds(text) == held).collect())
    }

    pub(crate) fn intersect_texts(
        &mut self,
        a: &TextShape,
        b: &TextShape,
    ) -> Result<Option<Shape<'a>>, Fault> {
        self.work.spend(20)?;
        let pattern = match (&a.pattern, &b.pattern) {
            (Some(a), Some(b)) => Some(self.patterns.both(a, b, self.work)?),
            (a, b) => a.as_ref().or(b.as_ref()).cloned(),
        };
        self.text(TextShape { pattern, length: a.length.and(b.length) })
    }

    pub(super) fn intersect_strings(
        &mut self,
        a: &Shape<'a>,
        b: &Shape<'a>,
    ) -> Result<Option<Shape<'a>>, Fault> {
        match (a, b) {
            (Shape::Text(a), Shape::Text(b)) => self.intersect_texts(a, b),
            (Shape::Literals(many), Shape::Literals(few)) if few.len() < many.len() => {
                Ok(Shape::literals(self.filter(few, a, true)?))
            }
            (Shape::Literals(texts), other) | (other, Shape::Literals(texts)) => {
                Ok(Shape::literals(self.filter(texts, other, true)?))
            }
            _ => unreachable!("both are string shapes"),
        }
    }

    pub(super) fn subtract_strings(
        &mut self,
        a: &Shape<'a>,
        b: &Shape<'a>,
    ) -> Result<Vec<Shape<'a>>, Fault> {
        let with_pattern = |pattern| TextShape { pattern: Some(pattern), ..TextShape::default() };
        let (text, ways_out) = match (a, b) {
            (Shape::Literals(texts), _) => {
                return Ok(Vec::from_iter(Shape::literals(self.filter(texts, b, false)?)));
            }
            (Shape::Text(text), Shape::Literals(texts)) => {
                let taken = Language::literals(self.filter(texts, a, true)?, self.work)?;
                (text, vec![with_pattern(Pattern::new(taken.complement(self.work)?))])
            }
            (Shape::Text(text), Shape::Text(other)) => {
                let mut ways: Vec<_> = other
                    .length
                    .outside()
                    .map(|length| TextShape { pattern: None, length })
                    .collect();
                if let Some(pattern) =
                    other.pattern.as_ref().filter(|_| other.pattern != text.pattern)
                {
                    ways.push(with_pattern(self.patterns.not(pattern, self.work)?));
                }
                (text, ways)
            }
            _ => unreachable!("both are string shapes"),
        };
        ways_out.iter().filter_map(|way| self.intersect_texts(text, way).transpose()).collect()
    }
}
