//! Finds which arrays of unique items have a value.
//!
//! Invariant: an array that is owed several items is given a value only once enough items are known
//! without it. Otherwise a recursive one could count itself among its own items.

use super::Builder;
use crate::algebra::{ExprId, Fault, ShapeId};
use crate::program::NO_VALUE;
use crate::program::variety::Census;

impl Builder<'_, '_> {
    /// Settles all costs, and admits the arrays that are owed several items round by round.
    pub(super) fn settle_with_unique_items(&mut self) -> Result<(), (ExprId, Fault)> {
        let mut withheld: Vec<_> = self.unique.iter().map(|&(_, shape)| shape).collect();
        withheld.retain(|&shape| {
            let array = self.program.array(shape);
            array.length.min > 1 || !array.counters.is_empty()
        });
        withheld.sort_unstable();
        loop {
            self.settle(&withheld).map_err(|fault| (self.program.root, fault))?;
            let mut hopeful = self.unique_with_value();
            hopeful.retain(|(_, shape)| withheld.binary_search(shape).is_ok());
            withheld.iter().for_each(|shape| self.costs[shape.index()] = NO_VALUE);

            let mut census = Census::new(&self.program, self.algebra, &self.costs);
            let (mut admitted, mut doubt) = (Vec::new(), None);
            for (node, shape) in hopeful {
                match census.has_enough(shape) {
                    Ok(has_enough) => admitted.extend(has_enough.then_some(shape)),
                    Err(fault) => doubt = doubt.or(Some((node, fault))),
                }
            }
            if admitted.is_empty() {
                return doubt.map_or_else(|| self.count_items(), Err);
            }
            admitted.sort_unstable();
            withheld.retain(|shape| admitted.binary_search(shape).is_err());
        }
    }

    fn unique_with_value(&self) -> Vec<(ExprId, ShapeId)> {
        let has_value = |(_, shape): &(ExprId, ShapeId)| self.costs[shape.index()] != NO_VALUE;
        self.unique.iter().copied().filter(has_value).collect()
    }

    /// Checks that no item uses up what later ones need, and marks the nodes that have plenty.
    fn count_items(&mut self) -> Result<(), (ExprId, Fault)> {
        let arrays = self.unique_with_value();
        let mut census = Census::new(&self.program, self.algebra, &self.costs);
        for (node, shape) in arrays {
            census.has_enough(shape).map_err(|fault| (node, fault))?;
        }
        for node in census.plentiful() {
            self.program.nodes.0[node.index()].is_plentiful = true;
        }
        Ok(())
    }
}
