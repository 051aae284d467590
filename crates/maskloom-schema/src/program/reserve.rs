//! Upper bounds, in tokens, on what finishing a value takes. A budget above them cannot bind.
//!
//! A text takes no more tokens than its pieces do, so each bound is a sum over pieces. Keys and
//! short values are weighed, and the rest counts a token for each byte.

use super::object::has;
use super::weigher::{Scale, TEXT_SLACK, Weigher, Weight};
use super::{ArrayRule, Choice, Cost, NO_VALUE, ObjectRule, Program, Rule, add};
use crate::algebra::{ExprId, Kind, ShapeId};
use crate::options::Whitespace;

/// The bounds for the nodes and keys of one program.
#[derive(Debug)]
pub(crate) struct Prices {
    /// By node, for the methods of these names.
    fresh: Vec<Cost>,
    entered: Vec<Cost>,
    /// By node: the tokens that are saved by spelling its cheapest value together with the
    /// punctuation between two keys.
    savings: Vec<Cost>,
    /// The slots of all objects, and by shape where an object's begin.
    keys: Vec<Key>,
    first_keys: Vec<usize>,
    /// A comma or a colon.
    pub(crate) separator: Cost,
    /// The most that any container owes, and as `begun` the most that any token adds to that.
    pub(crate) highest: Debt,
}

#[derive(Clone, Copy, Debug)]
struct Key {
    /// With the comma before it and the colon after it.
    weight: Weight,
    is_owed: bool,
    /// Whether one token can hold all of it, and so go on into the value.
    is_passable: bool,
}

/// What an open container can still take, apart from its present value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Debt {
    /// All that may have to come, and the closing bracket.
    pub(crate) owed: Cost,
    /// What a token can add to that by beginning a member or an item.
    pub(crate) begun: Cost,
    /// The same for a token that starts inside the key.
    pub(crate) from_key: Cost,
    pub(crate) memory: Memory,
}

/// What a completion may have to steer around, for as long as the longest such thing is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Memory {
    #[default]
    Nothing,
    /// Keys, strings and numbers that have come.
    Scalars,
    /// Arrays and objects too.
    Containers,
}

impl Debt {
    /// The larger of each part.
    pub(crate) fn max(self, other: Self) -> Self {
        Self {
            owed: self.owed.max(other.owed),
            begun: self.begun.max(other.begun),
            from_key: self.from_key.max(other.from_key),
            memory: self.memory.max(other.memory),
        }
    }
}

impl Prices {
    pub(crate) fn new(program: &Program, scale: &mut Scale) -> Self {
        // Values that tie at the highest cost come in no order, so one not yet weighed is dear.
        let mut unknown = vec![NO_VALUE; program.nodes.0.len()];
        unknown[ExprId::NEVER.index()] = 0;
        let mut prices = Self {
            fresh: unknown.clone(),
            savings: vec![0; unknown.len()],
            entered: unknown,
            keys: Vec::new(),
            first_keys: Vec::with_capacity(program.rules.len()),
            separator: 1 + Cost::from(program.whitespace == Whitespace::Spaced),
            highest: Debt::default(),
        };
        let mut weigher = Weigher::new(program, scale);
        prices.weigh_keys(program, &mut weigher);
        let mut nodes = program.order.clone();
        nodes.retain(|&node| program.nodes[node].cost != NO_VALUE);
        // The values inside a cheapest value cost less than it does.
        nodes.sort_unstable_by_key(|&node| program.nodes[node].cost);
        prices.weigh_values(program, &nodes, &mut weigher);
        for _ in 0..scale.opens {
            if !prices.open_one_more(program, &nodes) {
                break;
            }
        }
        let shapes = nodes.iter().flat_map(|&node| program.shapes(node));
        let debts = shapes.map(|&(_, shape)| prices.debt(program, shape, None, 0));
        let highest = debts.fold(Debt::default(), Debt::max);
        let dearest_value = nodes.iter().map(|&node| prices.entered(node)).max().unwrap_or(0);
        let begun = highest.begun.max(highest.from_key).max(dearest_value + prices.separator);
        Self { highest: Debt { begun, ..highest }, ..prices }
    }

    /// The cheapest value of `node`.
    pub(crate) fn fresh(&self, node: ExprId) -> Cost {
        self.fresh[node.index()]
    }

    /// The rest of a value of `node` after one token, if none of its containers is open yet.
    pub(crate) fn entered(&self, node: ExprId) -> Cost {
        self.entered[node.index()]
    }

    fn weigh_keys(&mut self, program: &Program, weigher: &mut Weigher) {
        for rule in &program.rules {
            let first = self.keys.len();
            self.first_keys.push(first);
            let Rule::Object(object) = rule else { continue };
            for (index, slot) in object.slots.iter().enumerate() {
                let (weight, is_passable) = weigher.key(object, index);
                self.keys.push(Key { weight, is_owed: slot.need.is_owed(), is_passable });
            }
            for &(_, implied) in &object.implications {
                self.keys[first + implied as usize].is_owed = true;
            }
        }
    }

    /// Works out `fresh`, and `entered` for tokens that open no container.
    fn weigh_values(&mut self, program: &Program, nodes: &[ExprId], weigher: &mut Weigher) {
        let mut by_shape = vec![None; program.rules.len()];
        for &node in nodes {
            let rest = |&(_, shape): &(_, ShapeId)| {
                *by_shape[shape.index()].get_or_insert_with(|| weigher.scalar_rest(shape))
            };
            let rest = program.shapes(node).iter().map(rest).max().unwrap_or(0);
            let (fresh, saving) = weigher
                .small_value(node)
                .unwrap_or_else(|| (self.cheapest_container(program, node).unwrap_or(rest + 1), 0));
            self.fresh[node.index()] = fresh;
            self.entered[node.index()] = fresh.max(rest);
            self.savings[node.index()] = saving;
        }
    }

    /// The cheapest value of `node`, if that is an array or an object.
    fn cheapest_container(&self, program: &Program, node: ExprId) -> Option<Cost> {
        let shape = program.nodes[node].cheapest;
        let mut sum = Sum::default();
        match program.rule(shape) {
            Rule::Array(array) => {
                for &(item, times) in &array.cheapest {
                    sum.add(self.item(array, item).saturating_mul(times.into()), 0);
                }
            }
            Rule::Object(object) => {
                for (slot, value, times) in object.cheapest_members(&program.nodes) {
                    let member = add(self.keys(shape)[slot].weight.whole, self.fresh(value));
                    sum.add(member.saturating_mul(times.into()), self.savings[value.index()]);
                }
            }
            _ => return None,
        }
        Some(sum.total() + 2)
    }

    /// Makes `entered` hold for tokens that open one more container. Says whether that changed it.
    fn open_one_more(&mut self, program: &Program, nodes: &[ExprId]) -> bool {
        let mut entered = self.entered.clone();
        for &node in nodes {
            for &(_, shape) in program.shapes(node) {
                let Debt { owed, begun, .. } = self.debt(program, shape, None, 0);
                entered[node.index()] = entered[node.index()].max(add(owed, begun));
            }
        }
        std::mem::replace(&mut self.entered, entered) != self.entered
    }

    /// The debt of a container of `shape` in which `count` items or the keys `seen` have begun.
    pub(crate) fn debt(
        &self,
        program: &Program,
        shape: ShapeId,
        seen: Option<&[u64]>,
        count: u32,
    ) -> Debt {
        match program.rule(shape) {
            Rule::Array(array) => self.array_debt(program, array, count),
            Rule::Object(object) => self.object_debt(program, object, self.keys(shape), seen),
            _ => Debt::default(),
        }
    }

    fn array_debt(&self, program: &Program, array: &ArrayRule, count: u32) -> Debt {
        let (mut each, mut entered, mut kinds) = (0, 0, 0);
        for choice in array.positions.iter().flat_map(|choices| program.nodes.usable(choices)) {
            each = each.max(self.item(array, choice.node));
            entered = entered.max(self.entered(choice.node));
            kinds |= program.nodes[choice.node].kinds;
        }
        let counted = array.counters.iter().map(|counter| counter.times.min);
        let items = counted.fold(array.length.min.saturating_sub(count).into(), |sum, times| {
            add(sum, u64::from(times) + array.positions.len() as u64)
        });
        // An item that would repeat another has to take a longer way.
        let detour = if array.is_unique { add(entered, TEXT_SLACK) } else { 0 };
        let begun = if count < array.length.max { entered + self.separator - 1 } else { 0 };
        let owed = add(each.saturating_mul(items), 1 + detour);
        let memory = match array.is_unique {
            false => Memory::Nothing,
            true if kinds & (Kind::Array.bit() | Kind::Object.bit()) == 0 => Memory::Scalars,
            true => Memory::Containers,
        };
        Debt { owed, begun, from_key: 0, memory }
    }

    fn object_debt(
        &self,
        program: &Program,
        object: &ObjectRule,
        keys: &[Key],
        seen: Option<&[u64]>,
    ) -> Debt {
        let are_keys_free = object.classes.iter().all(|class| class.keys.is_whole());
        let memory = if are_keys_free { Memory::Nothing } else { Memory::Scalars };
        let (mut debt, mut sum, mut dearest) = (Debt::default(), Sum::default(), 0);
        for (index, (slot, key)) in object.slots.iter().zip(keys).enumerate() {
            let is_seen = index < object.names.len() && seen.is_some_and(|seen| has(seen, index));
            if is_seen || !slot.is_usable {
                continue;
            }
            for &Choice { node, .. } in program.nodes.usable(&slot.choices) {
                let member = add(key.weight.whole, self.fresh(node));
                let in_key = add(key.weight.rest, self.fresh(node));
                let beyond = in_key.max(add(self.separator, self.entered(node)));
                let begun = if key.is_passable { beyond } else { in_key };
                // A member that has begun is no longer owed as well.
                let owed =
                    if key.is_owed { sum.add(member, self.savings[node.index()]) } else { 0 };
                debt.begun = debt.begun.max(begun.saturating_sub(owed));
                debt.from_key = debt.from_key.max(beyond.saturating_sub(owed));
                dearest = dearest.max(member);
            }
        }
        let further = u64::from(object.size.min) + u64::from(object.duties.count_ones());
        Debt { owed: add(sum.total() + 1, dearest.saturating_mul(further)), memory, ..debt }
    }

    fn keys(&self, shape: ShapeId) -> &[Key] {
        &self.keys[self.first_keys[shape.index()]..]
    }

    /// An item that is owed, with its comma.
    fn item(&self, array: &ArrayRule, node: ExprId) -> Cost {
        let value = match array.owes_unique_items() {
            true => add(self.entered(node).saturating_mul(2), TEXT_SLACK),
            false => self.fresh(node),
        };
        add(value, self.separator)
    }
}

/// Members in a row. Each but the last saves by running into the next.
#[derive(Default)]
struct Sum {
    net: Cost,
    most_saved: Cost,
}

impl Sum {
    /// Adds a member, and gives its share.
    fn add(&mut self, member: Cost, saving: Cost) -> Cost {
        let share = member.saturating_sub(saving);
        (self.net, self.most_saved) = (add(self.net, share), self.most_saved.max(saving));
        share
    }

    fn total(&self) -> Cost {
        self.net + self.most_saved
    }
}

impl Program {
    /// Whether a completion can be [`crate::machine::Completion::Steered`].
    pub(crate) fn may_steer(&self) -> bool {
        self.rules.iter().any(Rule::may_steer)
    }
}

impl Rule {
    /// Whether a key or an item can be owed that must differ from one that is open.
    pub(crate) fn may_steer(&self) -> bool {
        match self {
            Self::Array(array) => array.owes_unique_items(),
            Self::Object(object) => {
                !object.classes.is_empty() && (object.size.min > 1 || object.duties != 0)
            }
            _ => false,
        }
    }
}

impl ArrayRule {
    /// Whether an item can be owed that must differ from another.
    fn owes_unique_items(&self) -> bool {
        self.is_unique && (self.length.min > 1 || !self.counters.is_empty())
    }
}
