//! Keeps unions small: merges lists of values, and drops a shape that another one contains.

use super::{Algebra, Fault, Kind, Shape, ShapeId, Shapes};
use crate::number::NumberSet;

/// The most shapes of one union. Each may cost a step some time.
const MAX_SHAPES: usize = 50_000;
/// Each shape is compared with at most this many others, so that long unions stay linear.
const MAX_COMPARED: usize = 128;

impl Algebra<'_> {
    /// The same union, sorted by kind and then by id, with one list of strings at most.
    ///
    /// `settled` is an earlier result, so those of its shapes that recur need no comparing.
    pub(super) fn simplify(
        &mut self,
        mut shapes: Shapes,
        settled: &[ShapeId],
    ) -> Result<Shapes, Fault> {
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
            let key = |&shape: &ShapeId| (self[shape].kind(), shape);
            let is_settled =
                |shape: &ShapeId| settled.binary_search_by_key(&key(shape), key).is_ok();
            let (old, new) = merged.into_iter().partition(is_settled);
            let mut kept = self.add_uncontained(old, new)?;
            kept.sort_unstable();
            result.extend(kept);
        }
        Ok(result)
    }

    fn merge_lists(&mut self, group: &[ShapeId], kind: Kind) -> Result<Shapes, Fault> {
        if !matches!(kind, Kind::String | Kind::Number) {
            return Ok(Shapes::from(group));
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

    /// Adds each of `shapes` that none contains, in place of those that it contains.
    fn add_uncontained(&mut self, mut kept: Shapes, shapes: Shapes) -> Result<Shapes, Fault> {
        for shape in shapes {
            let from = kept.len().saturating_sub(MAX_COMPARED);
            self.work.spend(kept.len() - from)?;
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
}
