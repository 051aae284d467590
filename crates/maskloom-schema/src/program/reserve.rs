//! Upper bounds, in tokens, on what finishing a value takes. A budget above them cannot bind.
//!
//! A text takes no more tokens than its pieces do, so each bound is a sum over pieces. Keys and
//! short values are weighed, and the rest counts a token for each byte.

use super::object::has;
use super::text::spelled_len;
use super::{ArrayRule, Choices, Cost, NO_VALUE, ObjectRule, Program, Rule, TextRule, add};
use crate::algebra::{ExprId, Kind, ShapeId};
use crate::machine::{ByteSet, write_cheapest};
use crate::options::Whitespace;

/// The bytes that finish half a surrogate pair, or else half a character in its shortest spelling
/// and a few more that tell a text from those before it.
const TEXT_SLACK: Cost = 8;
/// Longer values and longer lists of strings are not weighed.
const LONGEST_WEIGHED: usize = 256;
const MOST_WEIGHED: usize = 32;

/// What a bound needs to know of a vocabulary.
pub struct Scale<'a> {
    /// The most containers that one token opens.
    pub opens: u32,
    /// The bytes that some token holds between two quotes.
    pub quoted: ByteSet,
    /// Counts a text in tokens.
    pub weigh: &'a mut dyn FnMut(&[u8]) -> Weight,
}

/// The tokens that a text takes.
#[derive(Clone, Copy, Debug)]
pub struct Weight {
    /// From its start.
    pub whole: u64,
    /// From the worst place in it.
    pub rest: u64,
}

/// The bounds for the nodes and keys of one program.
#[derive(Debug)]
pub(crate) struct Prices {
    /// By node: its cheapest value, and the rest of any value that a token ends in after it began
    /// in no container of that value.
    fresh: Vec<Cost>,
    entered: Vec<Cost>,
    /// The slots of all objects, and by shape where an object's begin.
    keys: Vec<Key>,
    first_keys: Vec<usize>,
    comma: Cost,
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
        // Past the highest cost, the order of nodes is lost. A value not yet weighed counts as that.
        let mut unknown = vec![NO_VALUE; program.nodes.0.len()];
        unknown[ExprId::NEVER.index()] = 0;
        let mut prices = Self {
            fresh: unknown.clone(),
            entered: unknown,
            keys: Vec::new(),
            first_keys: Vec::with_capacity(program.rules.len()),
            comma: 1 + Cost::from(program.whitespace == Whitespace::Spaced),
            highest: Debt::default(),
        };
        prices.weigh_keys(program, scale);
        let mut nodes = program.order.clone();
        nodes.retain(|&node| program.nodes[node].cost != NO_VALUE);
        // The values inside a cheapest value cost less than it does.
        nodes.sort_unstable_by_key(|&node| program.nodes[node].cost);
        prices.weigh_values(program, &nodes, scale);
        for _ in 0..scale.opens {
            if !prices.open_one_more(program, &nodes) {
                break;
            }
        }
        let shapes = nodes.iter().flat_map(|&node| program.shapes(node));
        let debts = shapes.map(|&(_, shape)| prices.debt(program, shape, None, 0));
        let highest = debts.fold(Debt::default(), Debt::max);
        let dearest_value = nodes.iter().map(|&node| prices.entered(node)).max().unwrap_or(0);
        let begun = highest.begun.max(highest.from_key).max(dearest_value);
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

    fn weigh_keys(&mut self, program: &Program, scale: &mut Scale) {
        let [before, after] = match program.whitespace {
            Whitespace::Spaced => [&b", \""[..], b"\": "],
            _ => [&b",\""[..], b"\":"],
        }
        .map(&mut scale.weigh);
        for rule in &program.rules {
            let first = self.keys.len();
            self.first_keys.push(first);
            let Rule::Object(object) = rule else { continue };
            for (index, slot) in object.slots.iter().enumerate() {
                let (text, is_passable) = match index.checked_sub(object.names.len()) {
                    _ if !slot.is_usable => (Weight::of_bytes(0), false),
                    Some(class) => {
                        let keys = program.text(object.classes[class].keys);
                        (Weight::of_bytes(keys.longest_completion()), true)
                    }
                    None => {
                        let name = program.literals.get(object.names.start as usize + index);
                        let name = &name[..name.len() - 1];
                        ((scale.weigh)(name), name.iter().all(|&byte| scale.quoted.contains(byte)))
                    }
                };
                let weight = Weight {
                    whole: before.whole + text.whole + after.whole,
                    rest: text.rest.max(1 + text.whole) + after.whole,
                };
                self.keys.push(Key { weight, is_owed: slot.is_required(), is_passable });
            }
            for &(_, implied) in &object.implications {
                self.keys[first + implied as usize].is_owed = true;
            }
        }
    }

    /// Works out `fresh`, and `entered` for tokens that open no container.
    fn weigh_values(&mut self, program: &Program, nodes: &[ExprId], scale: &mut Scale) {
        let (mut scalars, mut text) = (vec![None; program.rules.len()], Vec::new());
        for &node in nodes {
            let scalar = |&(_, shape): &(_, ShapeId)| {
                *scalars[shape.index()].get_or_insert_with(|| scalar_rest(program, shape, scale))
            };
            let rest = program.shapes(node).iter().map(scalar).max().unwrap_or(0);
            let shape = program.nodes[node].cheapest;
            let fresh = match program.rule(shape) {
                Rule::Array(array) => array.cheapest.iter().fold(2, |sum, &(item, times)| {
                    add(sum, self.item(array, item).saturating_mul(times.into()))
                }),
                Rule::Object(object) => {
                    let members = object.cheapest_members(&program.nodes);
                    members.iter().fold(2, |sum, &(slot, value, times)| {
                        let member = add(self.keys(shape)[slot].weight.whole, self.fresh(value));
                        add(sum, member.saturating_mul(times.into()))
                    })
                }
                _ if write_cheapest(program, node, &mut text, LONGEST_WEIGHED) => {
                    (scale.weigh)(&text).whole
                }
                _ => rest + 1,
            };
            (self.fresh[node.index()], self.entered[node.index()]) = (fresh, fresh.max(rest));
        }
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
        let begun = if count < array.length.max { entered } else { 0 };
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
        let (mut debt, mut dearest) = (Debt { owed: 1, memory, ..Debt::default() }, 0);
        for (index, (slot, key)) in object.slots.iter().zip(keys).enumerate() {
            let is_seen = index < object.names.len() && seen.is_some_and(|seen| has(seen, index));
            if is_seen || !slot.is_usable {
                continue;
            }
            let fresh = program.most(&slot.choices, |node| self.fresh(node));
            let (member, in_key) = (add(key.weight.whole, fresh), add(key.weight.rest, fresh));
            let beyond = in_key.max(program.most(&slot.choices, |node| self.entered(node)));
            // A member that has begun is no longer owed as well.
            let owed = if key.is_owed { member } else { 0 };
            let begun = if key.is_passable { beyond } else { in_key };
            debt.owed = add(debt.owed, owed);
            debt.begun = debt.begun.max(begun.saturating_sub(owed));
            debt.from_key = debt.from_key.max(beyond.saturating_sub(owed));
            dearest = dearest.max(member);
        }
        let further = u64::from(object.size.min) + u64::from(object.duties.count_ones());
        Debt { owed: add(debt.owed, dearest.saturating_mul(further)), ..debt }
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
        add(value, self.comma)
    }
}

/// The rest of a string, number or word of `shape` from the worst place in it.
fn scalar_rest(program: &Program, shape: ShapeId, scale: &mut Scale) -> Cost {
    match program.rule(shape) {
        Rule::Unreached | Rule::Array(_) | Rule::Object(_) => 0,
        Rule::Word(_) => "false".len() as Cost,
        Rule::Number(set) => set.longest_completion() as Cost,
        Rule::Text(text) => text.longest_completion() + 1,
        Rule::Literals(all) => {
            let rest = |text: &[u8]| match all.len() {
                ..=MOST_WEIGHED => (scale.weigh)(text).rest,
                _ => text.len() as Cost,
            };
            all.range().map(|index| program.literals.get(index)).map(rest).max().unwrap_or(0)
        }
    }
}

impl Weight {
    /// A token for each of so many bytes.
    pub(crate) fn of_bytes(bytes: u64) -> Self {
        Self { whole: bytes, rest: bytes }
    }
}

impl Program {
    /// Whether a completion can be [`crate::machine::Completion::Steered`].
    pub(crate) fn may_steer(&self) -> bool {
        self.rules.iter().any(Rule::may_steer)
    }

    fn most(&self, choices: &Choices, of: impl Fn(ExprId) -> Cost) -> Cost {
        self.nodes.usable(choices).map(|choice| of(choice.node)).max().unwrap_or(0)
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

impl TextRule {
    /// The most bytes that finishing any of its prefixes takes.
    pub(crate) fn longest_completion(&self) -> u64 {
        let Some(pattern) = &self.pattern else { return u64::from(self.length.min) + TEXT_SLACK };
        let easiest = pattern
            .used_classes()
            .iter()
            .filter_map(|&class| self.easiest(class, &[('\0', char::MAX)]));
        let width = easiest.map(spelled_len).max().unwrap_or(1);
        let chars = match self.length.min {
            0 => u64::from(pattern.farthest()) + 1,
            min => u64::from(min) + pattern.state_count() as u64,
        };
        chars.min(self.length.max.into()) * width as u64 + TEXT_SLACK
    }
}
