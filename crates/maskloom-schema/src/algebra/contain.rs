//! Quick proofs that one set holds another, which make no new shape or expression.
//!
//! Invariant: "contains" is never wrong. Its opposite only means that no proof was found.

use super::{Algebra, ArrayShape, Class, Expr, ExprId, Kind, Member, ObjectShape, Shape, ShapeId};

impl<'a> Algebra<'a> {
    /// Whether `outer` plainly allows all that `inner` does, in every spelling.
    pub(super) fn contains(&self, outer: ShapeId, inner: ShapeId) -> bool {
        match (&self[outer], &self[inner]) {
            (Shape::Number(outer), Shape::Number(inner)) => {
                self.work.charge(inner.as_values().map_or(2, <[_]>::len));
                inner.is_subset(outer)
            }
            (outer, inner)
                if let Some((outer, left_out)) = outer.text()
                    && let Some((inner, also_left_out)) = inner.text() =>
            {
                let allows = |wider| {
                    inner.pattern.as_ref().is_some_and(|own| self.pattern_contains(wider, own))
                };
                inner.length.is_within(outer.length)
                    && outer.pattern.as_ref().is_none_or(allows)
                    && self.is_sublist(left_out, also_left_out)
            }
            (Shape::Literals(outer), Shape::Literals(inner)) => self.is_sublist(inner, outer),
            (Shape::Array(outer), Shape::Array(inner)) => self.array_contains(outer, inner),
            (Shape::Object(outer), Shape::Object(inner)) => self.object_contains(outer, inner),
            _ => false,
        }
    }

    /// The same for members and items, by their normal forms if those are at hand.
    fn value_contains(&self, outer: ExprId, inner: ExprId) -> bool {
        let by_shapes = |(outer, inner): (&[ShapeId], &[ShapeId])| {
            inner.iter().all(|&shape| {
                // Going into containers could go round a cycle.
                let is_scalar = self[shape].kind() < Kind::Array;
                self.work.charge(outer.len());
                outer
                    .iter()
                    .any(|&wider| wider == shape || is_scalar && self.contains(wider, shape))
            })
        };
        self.expr_contains(outer, inner)
            || self.known_normal(outer).zip(self.known_normal(inner)).is_some_and(by_shapes)
    }

    /// Whether `inner` says all that `outer` does, word for word.
    pub(super) fn expr_contains(&self, outer: ExprId, inner: ExprId) -> bool {
        self.work.charge(1);
        if outer == inner || outer == ExprId::ANY || inner == ExprId::NEVER {
            return true;
        }
        let Expr::All(held) = &self[inner] else { return false };
        match &self[outer] {
            Expr::All(asked) => self.is_subset(asked, held),
            _ => self.is_subset(&[outer], held),
        }
    }

    fn is_subset<T: PartialEq>(&self, few: &[T], many: &[T]) -> bool {
        few.iter().all(|item| {
            self.work.charge(1 + size_of_val(many) / 128);
            many.contains(item)
        })
    }

    /// The same for sorted lists.
    pub(super) fn is_sublist<T: Ord>(&self, few: &[T], many: &[T]) -> bool {
        let mut many = many.iter().inspect(|_| self.work.charge(1));
        few.iter().all(|item| many.find(|&other| other >= item) == Some(item))
    }

    fn array_contains(&self, outer: &ArrayShape, inner: &ArrayShape) -> bool {
        let distinct = outer.prefix.len().max(inner.prefix.len());
        inner.length.is_within(outer.length)
            && (inner.unique || !outer.unique)
            && self.is_subset(&outer.counts, &inner.counts)
            && (0..=distinct).all(|at| self.value_contains(outer.item(at), inner.item(at)))
    }

    fn object_contains(&self, outer: &ObjectShape<'a>, inner: &ObjectShape<'a>) -> bool {
        let member_fits = |outer: &Member, inner: &Member| {
            outer.need <= inner.need
                && (inner.value == ExprId::NEVER || outer.asked >= inner.asked)
                && self.value_contains(outer.value, inner.value)
        };
        let class_fits = |class: &Class| {
            self.work.charge(outer.classes.len());
            outer.classes.iter().any(|wider| {
                wider.covers(class)
                    && wider.asked >= class.asked
                    && self.value_contains(wider.value, class.value)
            })
        };
        inner.size.is_within(outer.size)
            && self.is_sublist(&outer.duties, &inner.duties)
            && self.all_pairs(outer, inner, member_fits)
            && inner.classes.iter().all(class_fits)
            && self.is_sublist(&outer.implications, &inner.implications)
    }
}
