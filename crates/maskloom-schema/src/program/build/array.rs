//! Turns an array shape into its rule.

use smallvec::SmallVec;

use super::Builder;
use crate::algebra::{ArrayShape, Expr, ExprId, Fault};
use crate::program::array::{ArrayRule, Counter, Runs};
use crate::program::{Choice, Choices};

/// With several `contains` on one array, the most combinations of their counts that are searched.
const MAX_TALLIES: u64 = 1 << 12;

impl Builder<'_, '_> {
    pub(super) fn array(&mut self, array: &ArrayShape) -> Result<ArrayRule, Fault> {
        let mut counters = Vec::new();
        let (mut shift, mut tallies) = (0, 1_u64);
        for count in &array.counts {
            counters.push(Counter { times: count.times, shift });
            shift += Counter::bits(count.times);
            tallies = tallies.saturating_mul(u64::from(Counter::ceiling(count.times)) + 1);
        }
        if array.counts.len() > 1 && (tallies > MAX_TALLIES || shift > u64::BITS) {
            let reason =
                "too many counts of items hold at once for this array; use fewer or smaller ones";
            return Err(Fault::Unsupported { keyword: "contains oneOf not", reason });
        }
        let leading = array
            .counts
            .iter()
            .map(|count| count.from as usize)
            .fold(array.prefix.len(), usize::max);
        let has_no_max =
            (0..).zip(&array.counts).filter(|(_, count)| count.times.is_open() && !array.unique);
        let lenient = has_no_max.fold(0, |bits, (bit, _)| bits | 1 << bit);
        let mut positions = SmallVec::new();
        for position in 0..=leading {
            let counted =
                (0..).zip(&array.counts).filter(|(_, count)| count.from as usize <= position);
            positions.push(self.split(
                array.item(position),
                counted.map(|(bit, count)| (bit, count.value)),
                lenient,
            )?);
        }
        Ok(ArrayRule {
            positions,
            length: array.length,
            counters,
            is_unique: array.unique,
            cheapest: Runs::new(),
        })
    }

    /// Splits `value` by which of `tests` its values fit. Each test comes with its bit of the
    /// marks.
    ///
    /// For a test among the `lenient` bits it does no harm to leave a fitting value unmarked, so
    /// one that cannot be negated need not be.
    pub(super) fn split(
        &mut self,
        value: ExprId,
        tests: impl Iterator<Item = (u32, ExprId)>,
        lenient: u64,
    ) -> Result<Choices, Fault> {
        let mut choices: Choices = SmallVec::from([Choice { node: value, marks: 0 }]);
        for (bit, test) in tests.filter(|&(_, test)| test != ExprId::NEVER) {
            let sides = [(self.algebra.unordered(test), 1 << bit), (self.algebra.not(test), 0)];
            for choice in std::mem::take(&mut choices) {
                if let Expr::Not(excluded) = self.algebra[test]
                    && self.algebra.exprs_apart(choice.node, excluded)?
                {
                    choices.push(Choice { marks: choice.marks | 1 << bit, ..choice });
                    continue;
                }
                self.algebra.work.spend(200)?;
                let mut parts = Choices::new();
                for (side, mark) in sides {
                    let node = self.algebra.and(choice.node, side);
                    let cannot_negate = |fault| matches!(fault, Fault::Unsupported { .. });
                    if mark == 0
                        && lenient >> bit & 1 != 0
                        && self.algebra.normal(node).is_err_and(cannot_negate)
                    {
                        parts.push(choice);
                    } else if !self.algebra.is_surely_empty(node)? {
                        parts.push(Choice { node, marks: choice.marks | mark });
                    }
                }
                choices.extend(parts);
            }
        }
        Ok(choices)
    }
}
