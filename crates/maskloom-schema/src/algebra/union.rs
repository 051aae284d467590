//! Keeps unions small: merges lists of values, and drops a shape that another one contains.

use super::{Algebra, ArrayShape, Expr, ExprId, Fault, Kind, ObjectShape, Shape, ShapeId, Shapes};
use crate::number::NumberSet;

/// The most shapes of one union. Each may cost a step some time.
const MAX_SHAPES: usize = 50_000;
/// Each shape is compared with at most this many others, so that long unions stay linear.
const MAX_COMPARED: usize = 128;

impl<'a> Algebra<'a> {
    /// The same union, sorted by kind and then by id, with one list of strings at most.
    pub(crate) fn simplify(&mut self, mut shapes: Shapes) -> Result<Shapes, Fault> {
        if shapes.is_sorted_by(|&a, &b| self[a].kind() < self[b].kind()) {
            return Ok(shapes);
        }
        self.work.spend(8 * shapes.len())?;
        shapes.sort_unstable_by_key(|&shape| (self[shape].kind(), shape));
        shapes.dedup();
        if shapes.len() > MAX_SHAPES {
            return Err(Fault::Exhausted);
        }
        let mut result = Shapes::new();
        let mut rest = &shapes[..];
        while let Some(&first) = rest.first() {
            let kind = self[first].kind();
            let (group, later) =
                rest.split_at(rest.partition_point(|&shape| self[shape].kind() == kind));
            rest = later;
            if group.len() == 1 || first.is_whole() {
                result.push(first);
                continue;
            }
            let merged = self.merge_lists(group, kind)?;
            let mut kept = self.drop_contained(merged)?;
            kept.sort_unstable();
            result.extend(kept);
        }
        Ok(result)
    }

    fn merge_lists(&mut self, group: &[ShapeId], kind: Kind) -> Result<Shapes, Fault> {
        if !matches!(kind, Kind::String | Kind::Number) {
            return Ok(Shapes::from_slice(group));
        }
        let mut kept = Shapes::new();
        let (mut texts, mut numbers, mut integers) = (Vec::new(), Vec::new(), Vec::new());
        for &shape in group {
            match &self[shape] {
                Shape::Literals(list) => texts.extend_from_slice(list),
                Shape::Number(set) if let Some(list) = set.as_values() => {
                    let is_plain = set.is_subset(&NumberSet::integers());
                    if is_plain { &mut integers } else { &mut numbers }.extend_from_slice(list);
                }
                _ => kept.push(shape),
            }
        }
        self.work.spend(10 * (texts.len() + numbers.len() + integers.len()))?;
        kept.extend(Shape::literals(texts).map(|shape| self.intern(shape)));
        let integers = match NumberSet::values(integers) {
            Some(set) => set.intersect(&NumberSet::integers(), self.work)?,
            None => None,
        };
        for set in NumberSet::values(numbers).into_iter().chain(integers) {
            kept.push(self.intern(Shape::Number(set)));
        }
        Ok(kept)
    }

    fn drop_contained(&mut self, shapes: Shapes) -> Result<Shapes, Fault> {
        let mut kept = Shapes::new();
        for shape in shapes {
            let from = kept.len().saturating_sub(MAX_COMPARED);
            self.work.spend(4 * (kept.len() - from))?;
            if kept[from..].iter().any(|&other| self.contains(other, shape)) {
                continue;
            }
            let recent: Shapes =
                kept.drain(from..).filter(|&other| !self.contains(shape, other)).collect();
            kept.extend(recent);
            kept.push(shape);
        }
        Ok(kept)
    }

    /// Whether `outer` plainly allows all that `inner` does, in every spelling.
    fn contains(&self, outer: ShapeId, inner: ShapeId) -> bool {
        match (&self[outer], &self[inner]) {
            (Shape::Number(outer), Shape::Number(inner)) => inner.is_subset(outer),
            (Shape::Text(outer), Shape::Text(inner)) => {
                (outer.pattern.is_none() || outer.pattern == inner.pattern)
                    && inner.length.is_within(outer.length)
            }
            (Shape::Array(outer), Shape::Array(inner)) => self.array_contains(outer, inner),
            (Shape::Object(outer), Shape::Object(inner)) => self.object_contains(outer, inner),
            _ => false,
        }
    }

    fn expr_contains(&self, outer: ExprId, inner: ExprId) -> bool {
        if outer == inner || outer == ExprId::ANY || inner == ExprId::NEVER {
            return true;
        }
        let Expr::All(held) = &self[inner] else { return false };
        match &self[outer] {
            Expr::All(asked) => asked.iter().all(|part| held.contains(part)),
            _ => held.contains(&outer),
        }
    }

    fn array_contains(&self, outer: &ArrayShape, inner: &ArrayShape) -> bool {
        let distinct = outer.prefix.len().max(inner.prefix.len());
        inner.length.is_within(outer.length)
            && (inner.unique || !outer.unique)
            && outer.counts.iter().all(|count| inner.counts.contains(count))
            && (0..=distinct).all(|at| self.expr_contains(outer.item(at), inner.item(at)))
    }

    fn object_contains(&self, outer: &ObjectShape<'a>, inner: &ObjectShape<'a>) -> bool {
        let member_fits = |(outer, inner): (super::Member, super::Member)| {
            self.expr_contains(outer.value, inner.value)
                && outer.need <= inner.need
                && (inner.value == ExprId::NEVER || outer.asked >= inner.asked)
        };
        let class_fits = |class: &super::Class| {
            outer.classes.iter().any(|wider| {
                (wider.keys == class.keys || wider.keys.is_whole())
                    && wider.asked >= class.asked
                    && self.expr_contains(wider.value, class.value)
            })
        };
        inner.size.is_within(outer.size)
            && outer.duties.iter().all(|duty| inner.duties.contains(duty))
            && self.pair_members(outer, inner).all(member_fits)
            && inner.classes.iter().all(class_fits)
            && outer.implications.iter().all(|pair| inner.implications.binary_search(pair).is_ok())
    }
}
