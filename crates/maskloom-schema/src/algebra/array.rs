//! Intersection and difference of array shapes.

use super::{Algebra, ArrayShape, Bounds, Count, ExprId, Fault, Shape};

impl<'a> Algebra<'a> {
    /// The shape in its plainest form, unless it is plainly empty.
    pub(crate) fn array(&mut self, mut array: ArrayShape) -> Option<Shape<'a>> {
        if let Some(end) = (0..=array.prefix.len()).find(|&at| array.item(at) == ExprId::NEVER) {
            array.length.max = array.length.max.min(end as u32);
        }
        if array.length.max as usize <= array.prefix.len() {
            array.prefix.truncate(array.length.max as usize);
            array.rest = ExprId::NEVER;
        }
        array.counts.retain(|count| count.times != Bounds::ANY);
        for count in array.counts.iter().filter(|count| count.times.min > 0) {
            array.length.min = array.length.min.max(count.from.saturating_add(count.times.min));
        }
        array.unique &= array.length.max > 1;
        let empty =
            array.length.is_empty() || array.counts.iter().any(|count| count.times.is_empty());
        (!empty).then(|| Shape::Array(array.into()))
    }

    pub(super) fn intersect_arrays(
        &mut self,
        a: &ArrayShape,
        b: &ArrayShape,
    ) -> Result<Option<Shape<'a>>, Fault> {
        let distinct = a.prefix.len().max(b.prefix.len());
        self.work.spend(40 + 10 * (distinct + a.counts.len() * b.counts.len()))?;
        let mut counts = a.counts.clone();
        for count in &b.counts {
            match counts
                .iter_mut()
                .find(|same| (same.from, same.value) == (count.from, count.value))
            {
                Some(same) => same.times = same.times.and(count.times),
                None => counts.push(*count),
            }
        }
        let array = ArrayShape {
            prefix: (0..distinct).map(|at| self.and(a.item(at), b.item(at))).collect(),
            rest: self.and(a.rest, b.rest),
            length: a.length.and(b.length),
            counts,
            unique: a.unique || b.unique,
        };
        for position in 0..(distinct + 1).min(array.length.min as usize) {
            if self.is_surely_empty(array.item(position))? {
                return Ok(None);
            }
        }
        Ok(self.array(array))
    }

    /// One shape for each way in which an array of `a` can fail `b`.
    pub(super) fn subtract_arrays(
        &mut self,
        a: &ArrayShape,
        b: &ArrayShape,
    ) -> Result<Vec<Shape<'a>>, Fault> {
        if b.unique && !a.unique && a.length.and(b.length).max > 1 {
            let reason = "an array cannot be made to repeat an item, as `not`, `if` or an \
                overlapping `oneOf` would need; move `uniqueItems` out of it, or use `anyOf`";
            return Err(Fault::Unsupported { keyword: "uniqueItems", reason });
        }
        let any = ArrayShape::default;
        let mut ways: Vec<_> =
            b.length.outside().map(|length| ArrayShape { length, ..any() }).collect();
        for (position, &item) in
            b.prefix.iter().enumerate().filter(|(_, item)| **item != ExprId::ANY)
        {
            self.work.spend(position)?;
            let mut prefix = vec![ExprId::ANY; position];
            prefix.push(self.not(item));
            ways.push(ArrayShape {
                prefix,
                length: Bounds::at_least(position as u32 + 1),
                ..any()
            });
        }
        let mut may_break_rest = false;
        for position in b.prefix.len()..=a.prefix.len().max(b.prefix.len()) {
            may_break_rest |=
                b.rest != ExprId::NEVER && !self.surely_implies(a.item(position), b.rest)?;
        }
        if may_break_rest {
            let (from, value) = (b.prefix.len() as u32, self.not(b.rest));
            ways.push(ArrayShape {
                counts: vec![Count { from, value, times: Bounds::at_least(1) }],
                ..any()
            });
        }
        for count in &b.counts {
            let counted = |times| ArrayShape { counts: vec![Count { times, ..*count }], ..any() };
            ways.extend(count.times.outside().map(counted));
        }
        ways.iter().filter_map(|way| self.intersect_arrays(a, way).transpose()).collect()
    }
}
