//! Counts distinct values, so that an array of unique items is never owed more than there are.

use foldhash::HashMap;

use super::{ArrayRule, Choices, Cost, NO_VALUE, ObjectRule, Program, Rule};
use crate::algebra::{Algebra, ExprId, Fault, Kind, ShapeId};

/// More values than a document could use up.
pub(crate) const PLENTY: u64 = 1 << 32;

/// How deep into members and items the count looks.
const MAX_DEPTH: u32 = 24;
/// The most shapes of one kind that are tested for overlap.
const MAX_COMPARED: usize = 256;

/// Bounds on a number of values, each at most [`PLENTY`].
#[derive(Clone, Copy, Debug)]
struct Variety {
    least: u64,
    most: u64,
}

impl Variety {
    const UNKNOWN: Self = Self { least: 1, most: PLENTY };

    fn exactly(count: u64) -> Self {
        Self { least: count.min(PLENTY), most: count.min(PLENTY) }
    }

    fn zip(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            least: join(self.least, other.least).min(PLENTY),
            most: join(self.most, other.most).min(PLENTY),
        }
    }

    fn plus(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }

    fn times(self, other: Self) -> Self {
        self.zip(other, u64::saturating_mul)
    }

    /// The union of two sets that may overlap.
    fn or(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), ..self.plus(other) }
    }
}

/// Counts the values of the shapes that have a cost.
pub(super) struct Census<'c, 'a> {
    program: &'c Program,
    algebra: &'c mut Algebra<'a>,
    costs: &'c [Cost],
    counted: HashMap<ExprId, Variety>,
}

impl<'c, 'a> Census<'c, 'a> {
    pub(super) fn new(
        program: &'c Program,
        algebra: &'c mut Algebra<'a>,
        costs: &'c [Cost],
    ) -> Self {
        Self { program, algebra, costs, counted: HashMap::default() }
    }

    /// The nodes that were found to have [`PLENTY`] of values.
    pub(super) fn plentiful(self) -> Vec<ExprId> {
        let counted = self.counted.into_iter();
        counted.filter(|(_, variety)| variety.least >= PLENTY).map(|(node, _)| node).collect()
    }

    /// Whether the items that an array is owed can always be found, whichever came before. A no
    /// means that it has no value.
    pub(super) fn has_enough(&mut self, shape: ShapeId) -> Result<bool, Fault> {
        let array = self.program.array(shape);
        let owed = array
            .counters
            .iter()
            .map(|counter| u64::from(counter.times.min))
            .sum::<u64>()
            .max(array.length.min.into());
        let is_uniform = array.positions.len() == 1;
        // An item that serves a count still owed cannot have come, or that count would have seen
        // it.
        let counts_nest = is_uniform
            && array.counters.iter().all(|counter| {
                counter.times.is_open() && (counter.times.min <= 1 || array.counters.len() == 1)
            });
        for (position, choices) in (1..).zip(&array.positions) {
            let all = self.choices(choices, 0)?;
            let needed = if position == array.positions.len() as u64 {
                array.length.min.into()
            } else {
                position
            };
            let mut demands =
                vec![(all, if position <= u64::from(array.length.min) { needed } else { 0 })];
            if counts_nest {
                for (bit, counter) in array.counters.iter().enumerate() {
                    let counted = choices
                        .iter()
                        .filter(|choice| choice.marks >> bit & 1 != 0)
                        .copied()
                        .collect();
                    demands.push((self.choices(&counted, 0)?, counter.times.min.into()));
                }
            } else if !array.counters.is_empty() && owed + array.positions.len() as u64 > 2 {
                for choice in self.program.nodes.usable(choices) {
                    let variety = self.node(choice.node, 0)?;
                    demands.push((
                        Variety { most: PLENTY, ..variety },
                        PLENTY.min(array.length.max.into()),
                    ));
                }
            }
            if is_uniform && demands.iter().any(|(variety, needed)| variety.most < *needed) {
                return Ok(false);
            }
            if demands.iter().any(|(variety, needed)| variety.least < *needed) {
                let reason = "the items that this array must have come from small sets that \
                    earlier items could use up; lower `minItems`, or widen the items";
                return Err(Fault::Unsupported { keyword: "uniqueItems", reason });
            }
        }
        Ok(true)
    }

    /// The choices of one place are disjoint.
    fn choices(&mut self, choices: &Choices, depth: u32) -> Result<Variety, Fault> {
        choices.iter().try_fold(Variety::exactly(0), |sum, choice| {
            Ok(sum.plus(self.node(choice.node, depth)?))
        })
    }

    fn node(&mut self, node: ExprId, depth: u32) -> Result<Variety, Fault> {
        if self.program.nodes[node].cost == NO_VALUE {
            return Ok(Variety::exactly(0));
        }
        if let Some(&known) = self.counted.get(&node) {
            return Ok(known);
        }
        if depth == MAX_DEPTH {
            return Ok(Variety::UNKNOWN);
        }
        self.counted.insert(node, Variety::UNKNOWN);
        let mut total = Variety::exactly(0);
        for kind in Kind::ALL {
            let shapes = self
                .program
                .shapes(node)
                .iter()
                .filter(|&&(of, shape)| of == kind && self.costs[shape.index()] != NO_VALUE);
            let shapes: Vec<_> = shapes.map(|&(_, shape)| shape).collect();
            let mut of_kind = Variety::exactly(0);
            for (index, &shape) in shapes.iter().enumerate() {
                let mut is_apart = index < MAX_COMPARED && of_kind.least < PLENTY;
                for &earlier in &shapes[..index.min(MAX_COMPARED)] {
                    is_apart = is_apart && self.algebra.are_apart(earlier, shape)?;
                }
                let own = self.shape(shape, depth + 1)?;
                of_kind = if is_apart { of_kind.plus(own) } else { of_kind.or(own) };
            }
            total = total.plus(of_kind);
        }
        self.counted.insert(node, total);
        Ok(total)
    }

    fn shape(&mut self, shape: ShapeId, depth: u32) -> Result<Variety, Fault> {
        self.algebra.work.spend(20)?;
        Ok(match self.program.rule(shape) {
            Rule::Unreached => Variety::exactly(0),
            Rule::Word(_) => Variety::exactly(1),
            Rule::Literals(span) => Variety::exactly(span.len() as u64),
            Rule::Text(text) => Variety::exactly(text.count(self.algebra.work)?),
            Rule::Number(set) => {
                // The largest count that the set is known to reach.
                let (mut least, mut beyond) = (1, PLENTY + 1);
                while beyond - least > 1 {
                    let middle = if beyond > PLENTY { PLENTY } else { least.midpoint(beyond) };
                    if set.has_at_least(middle) { least = middle } else { beyond = middle }
                }
                let listed = (least < 1024).then(|| set.list(1024)).flatten();
                listed.map_or(Variety { least, most: PLENTY }, |values| {
                    Variety::exactly(values.len() as u64)
                })
            }
            Rule::Array(array) => self.array(array, depth)?,
            Rule::Object(object) => self.object(object, depth)?,
        })
    }

    fn array(&mut self, array: &ArrayRule, depth: u32) -> Result<Variety, Fault> {
        let items = array
            .positions
            .iter()
            .map(|choices| self.choices(choices, depth))
            .collect::<Result<Vec<_>, _>>()?;
        if !array.counters.is_empty() {
            return Ok(Variety::UNKNOWN);
        }
        let (mut total, mut of_length) = (Variety::exactly(0), Variety::exactly(1));
        let followed = (items.len() as u32 + 64).min(array.length.max);
        for length in 0..=followed {
            if length >= array.length.min {
                total = total.plus(of_length);
            }
            let mut next = items[(length as usize).min(items.len() - 1)];
            if array.is_unique {
                let used = u64::from(length);
                next.least =
                    if next.least < PLENTY { next.least.saturating_sub(used) } else { PLENTY };
                next.most -=
                    if items.len() == 1 && next.most < PLENTY { used.min(next.most) } else { 0 };
            }
            of_length = of_length.times(next);
        }
        if followed < array.length.max && of_length.most > 0 {
            let longer = u64::from(array.length.max - followed.max(array.length.min));
            let least =
                if array.is_unique { 0 } else { longer + 2 * u64::from(array.length.is_open()) };
            total =
                total.plus(Variety { least: least.saturating_mul(of_length.least), most: PLENTY });
        }
        Ok(Variety { least: total.least.max(1), ..total })
    }

    fn object(&mut self, object: &ObjectRule, depth: u32) -> Result<Variety, Fault> {
        let (mut total, mut widest_required) = (Variety::exactly(1), 1);
        for (index, slot) in object.slots.iter().enumerate().filter(|(_, slot)| slot.is_usable) {
            let values = self.choices(&slot.choices, depth)?;
            let is_required = slot.need.is_owed();
            if index < object.names.len() {
                total = total.times(values.plus(Variety::exactly((!is_required).into())));
                widest_required = widest_required.max(if is_required { values.least } else { 1 });
            }
        }
        let is_free = object.size.is_open();
        let least = match () {
            _ if is_free && object.spare >= PLENTY => PLENTY,
            _ if is_free && object.is_simple() => {
                total.least.saturating_mul(object.spare + 1).min(PLENTY)
            }
            _ if object.duties > 0 => 1,
            _ if object.implications.is_empty()
                && object.slots.iter().filter(|slot| slot.need.is_owed()).count()
                    < object.size.max as usize =>
            {
                let usable =
                    object.slots[..object.names.len()].iter().filter(|slot| slot.is_usable).count();
                let has_choice = (object.size.min as u64) < usable as u64 + object.spare;
                widest_required.max(if has_choice { object.spare.min(PLENTY) } else { 1 })
            }
            _ => widest_required,
        };
        Ok(Variety { least, most: if object.spare > 0 { PLENTY } else { total.most } })
    }
}
