//! Upper bounds, in tokens, on what finishing a value takes. A budget above them cannot bind.
//!
//! A text takes no more tokens than its pieces do, so each bound is a sum over pieces. Keys and
//! scalars are weighed here, and `debt` sums them up for containers.

use super::debt::{Debt, Memory, Standing, Sum};
use super::finishes::Finishes;
use super::weigher::{Reach, Scale, TEXT_SLACK, Weigher, Weight};
use super::{Cost, NO_VALUE, ObjectRule, Program, Rule, add};
use crate::algebra::{ExprId, Kind, ShapeId};
use crate::language::StateId;
use crate::options::Whitespace;

/// The bytes that finish a pair of surrogates in free text after `\ud8`.
pub(crate) const HALF_PAIR: Cost = br"00\udc00".len() as Cost;

/// The further bytes that it may take to find a new text, where the old ones fork so many times.
#[inline]
pub(crate) fn crowding(forks: usize) -> Cost {
    // Two such counts together leave one of the 93 plain characters free.
    const FEW: usize = 40;
    if forks < FEW { 0 } else { 3 + (forks / FEW / 3) as Cost }
}

/// The bounds for the nodes and keys of one program.
#[derive(Debug)]
pub(crate) struct Prices {
    pub(super) reach: Reach,
    /// By node, for the methods of these names.
    fresh: Vec<Cost>,
    entered: Vec<Cost>,
    /// By node: the rest of a scalar from its worst place.
    rests: Vec<Cost>,
    /// By node: the tokens that are saved by spelling its cheapest value together with the
    /// punctuation between two keys.
    savings: Vec<Cost>,
    /// By shape.
    finishes: Vec<Finishes>,
    /// The slots of all objects, and by shape where an object's begin.
    keys: Vec<Key>,
    first_keys: Vec<usize>,
    /// A comma or a colon.
    pub(crate) separator: Cost,
    /// Whether a closing bracket or quote adds no token to the punctuation after it.
    pub(crate) joins: bool,
    pub(crate) highest: Highest,
}

/// The most of anything in a program.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Highest {
    /// What a container owes, with its detour.
    pub(crate) owed: Cost,
    /// What a token adds to that.
    pub(crate) added: Cost,
    /// What one more member takes.
    pub(crate) member: Cost,
    pub(crate) memory: Memory,
}

/// The prices of one slot of an object.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Key {
    /// With the comma before it and the colon after it.
    weight: Weight,
    /// Its rest after a token that starts inside it.
    inside: Cost,
    pub(super) is_owed: bool,
    /// Whether one token can hold all of it.
    pub(super) is_passable: bool,
    /// Whether one token can go from the comma or brace before it into its text.
    pub(super) is_led: bool,
    /// The duties that it can meet.
    pub(super) marks: u64,
    /// As [`ObjectRule::added_cost`].
    pub(super) added_cost: Cost,
    /// With its value, and what that saves by running into the next member.
    pub(super) member: Cost,
    pub(super) saving: Cost,
    /// From its closing quote, which is not counted, to the end of its value.
    pub(crate) after_text: Cost,
    /// What a token adds to the object's debt by ending in the key, and by ending in it or beyond.
    pub(crate) begun: Cost,
    pub(crate) passed: Cost,
}

impl Prices {
    pub(crate) fn new(program: &Program, reach: Reach, scale: Option<&mut dyn Scale>) -> Self {
        // Values that tie at the highest cost come in no order, so one not yet weighed is dear.
        let mut unknown = vec![NO_VALUE; program.nodes.0.len()];
        unknown[ExprId::NEVER.index()] = 0;
        let mut weigher = Weigher::new(program, scale.map(|scale| scale as _));
        let shapes = (0..program.rules.len()).map(ShapeId::new);
        let mut prices = Self {
            reach,
            fresh: unknown.clone(),
            rests: vec![0; unknown.len()],
            savings: vec![0; unknown.len()],
            entered: unknown,
            finishes: shapes.map(|shape| weigher.finishes(shape)).collect(),
            keys: Vec::new(),
            first_keys: Vec::with_capacity(program.rules.len()),
            separator: 1 + Cost::from(program.whitespace == Whitespace::Spaced),
            joins: weigher.joins,
            highest: Highest::default(),
        };
        prices.weigh_keys(program, &mut weigher);
        let mut nodes = program.order.clone();
        nodes.retain(|&node| program.nodes[node].cost != NO_VALUE);
        // The values inside a cheapest value cost less than it does.
        nodes.sort_unstable_by_key(|&node| program.nodes[node].cost);
        prices.weigh_values(program, &nodes, &mut weigher);
        prices.price_members(program);
        for opened in (0..reach.opens).rev() {
            prices.open_one_more(program, &nodes, opened < reach.braces);
            prices.price_members(program);
        }
        Self { highest: prices.find_highest(program, &nodes), ..prices }
    }

    /// The cheapest value of `node`.
    pub(crate) fn fresh(&self, node: ExprId) -> Cost {
        self.fresh[node.index()]
    }

    /// The rest of a value of `node` after the token that begins it.
    pub(crate) fn entered(&self, node: ExprId) -> Cost {
        self.entered[node.index()]
    }

    /// The same after any token, if none of its containers was open before.
    #[inline]
    pub(crate) fn anywhere(&self, node: ExprId) -> Cost {
        self.entered(node).max(self.rests[node.index()])
    }

    /// The rest of a scalar of `shape` after one token, if a text is in `state` after `chars`.
    #[inline]
    pub(crate) fn rest(
        &self,
        program: &Program,
        shape: ShapeId,
        state: StateId,
        chars: u32,
    ) -> Cost {
        match (program.rule(shape), &self.finishes[shape.index()]) {
            (Rule::Text(rule), finishes) => {
                let may_pair = rule.pattern.is_none() && self.reach.begins_pairs;
                finishes.at(rule, state, chars) + 1 + if may_pair { HALF_PAIR } else { 0 }
            }
            (_, &Finishes::Anywhere(bound)) => bound,
            _ => unreachable!("only a text has places"),
        }
    }

    /// The same for a token that holds the scalar's start.
    fn opened(&self, program: &Program, shape: ShapeId) -> Cost {
        let rest = self.rest(program, shape, StateId::START, 0);
        match program.rule(shape) {
            Rule::Text(rule) if rule.pattern.is_none() => {
                rest.min(Cost::from(rule.length.min) + Cost::from(self.reach.split) + 1)
            }
            _ => rest,
        }
    }

    /// The slots of an object.
    #[inline]
    pub(crate) fn keys(&self, shape: ShapeId) -> &[Key] {
        &self.keys[self.first_keys[shape.index()]..]
    }

    /// Whether one token can hold `rest`, the end of a literal with its closing quote.
    #[inline]
    pub(crate) fn can_close(&self, rest: &[u8]) -> bool {
        rest[..rest.len() - 1].iter().all(|&byte| self.reach.quoted.contains(byte))
    }

    fn weigh_keys(&mut self, program: &Program, weigher: &mut Weigher) {
        for rule in &program.rules {
            let first = self.keys.len();
            self.first_keys.push(first);
            let Rule::Object(object) = rule else { continue };
            for slot in 0..object.slots.len() {
                let is_usable = object.slots[slot].is_usable;
                let key = is_usable.then(|| self.weigh_key(program, object, slot, weigher));
                self.keys.push(key.unwrap_or_default());
            }
            for &(_, implied) in &object.implications {
                self.keys[first + implied as usize].is_owed = true;
            }
        }
    }

    fn weigh_key(
        &self,
        program: &Program,
        object: &ObjectRule,
        slot: usize,
        weigher: &mut Weigher,
    ) -> Key {
        let text = match slot.checked_sub(object.names.len()) {
            Some(class) => self.weigh_class(program, object, class),
            None => {
                self.weigh_name(program.literals.get(object.names.start as usize + slot), weigher)
            }
        };
        let (Weight { whole, rest }, [before, after]) = (text.weight, weigher.weights);
        Key {
            weight: Weight { whole: before + whole + after, rest: rest + after },
            inside: text.inside + after,
            is_owed: object.slots[slot].need.is_owed(),
            marks: object.slots[slot].choices.iter().fold(0, |all, choice| all | choice.marks),
            added_cost: object.added_cost(&program.nodes, slot),
            ..text
        }
    }

    /// The text of a listed key, which is given with its closing quote.
    fn weigh_name(&self, name: &[u8], weigher: &mut Weigher) -> Key {
        let Weight { whole, rest } = weigher.weigh(&name[..name.len() - 1]);
        Key {
            // After a comma, a space may be owed as well as the quote.
            weight: Weight { whole, rest: rest.max(self.separator + whole) },
            inside: rest,
            is_passable: self.can_close(name),
            is_led: self.reach.leading.contains(name[0]),
            ..Key::default()
        }
    }

    /// The text of a new key of a class.
    fn weigh_class(&self, program: &Program, object: &ObjectRule, class: usize) -> Key {
        let shape = object.classes[class].keys;
        let text = self.finishes[shape.index()].at(program.text(shape), StateId::START, 0);
        let weight = if shape.is_whole() {
            // One more character tells a free key from all others, unless they are a crowd.
            let detour = 1 + crowding(object.names.len());
            let rest = detour + self.separator.max(self.reach.split.into());
            Weight { whole: text + detour, rest }
        } else {
            Weight { whole: text + TEXT_SLACK, rest: self.separator + text + TEXT_SLACK }
        };
        Key { weight, inside: weight.whole, is_passable: true, is_led: true, ..Key::default() }
    }

    /// Works out `fresh`, and `entered` for tokens that open no container.
    fn weigh_values(&mut self, program: &Program, nodes: &[ExprId], weigher: &mut Weigher) {
        for &node in nodes {
            let (mut rest, mut opened) = (0, 0);
            for &(_, shape) in program.shapes(node) {
                rest = rest.max(self.rest(program, shape, StateId::START, 0));
                opened = opened.max(self.opened(program, shape));
            }
            let (fresh, saving) = weigher
                .small_value(node)
                .or_else(|| self.cheapest_container(program, node, weigher))
                .unwrap_or((rest + 1, 0));
            self.fresh[node.index()] = fresh;
            self.entered[node.index()] = fresh.max(opened);
            self.rests[node.index()] = rest;
            self.savings[node.index()] = saving;
        }
    }

    /// As [`Weigher::small_value`], if the cheapest value of `node` is an array or an object.
    fn cheapest_container(
        &self,
        program: &Program,
        node: ExprId,
        weigher: &Weigher,
    ) -> Option<(Cost, Cost)> {
        let shape = program.nodes[node].cheapest;
        let mut sum = Sum::default();
        let ((start, saving), comma) = match program.rule(shape) {
            Rule::Array(array) => {
                for &(item, times) in &array.cheapest {
                    sum.add(self.item(array, item).saturating_mul(times.into()), 0);
                }
                (weigher.openings[0], self.separator)
            }
            Rule::Object(object) => {
                for (slot, value, times) in object.cheapest_members(&program.nodes) {
                    let member = add(self.keys(shape)[slot].weight.whole, self.fresh(value));
                    sum.add(member.saturating_mul(times.into()), self.savings[value.index()]);
                }
                (weigher.openings[1], weigher.weights[0])
            }
            _ => return None,
        };
        // The first entry has no comma.
        Some((add(sum.total(), start + 1).saturating_sub(comma), saving))
    }

    /// Prices each key together with its dearest value.
    fn price_members(&mut self, program: &Program) {
        let objects = program.rules.iter().filter_map(|rule| match rule {
            Rule::Object(object) => Some(object),
            _ => None,
        });
        let slots = objects.flat_map(|object| &object.slots);
        for (slot, key) in slots.zip(&mut self.keys).filter(|(slot, _)| slot.is_usable) {
            let (mut fresh, mut entered, mut saving) = (0, 0, Cost::MAX);
            for node in program.nodes.usable(&slot.choices).map(|choice| choice.node.index()) {
                (fresh, entered) = (fresh.max(self.fresh[node]), entered.max(self.entered[node]));
                saving = saving.min(self.savings[node]);
            }
            (key.member, key.saving) = (add(key.weight.whole, fresh), saving);
            key.after_text = add(self.separator, fresh);
            // A member that has begun is no longer owed as well.
            let (owed, saving) = if key.is_owed { (key.member, saving) } else { (0, 0) };
            key.begun = add(key.weight.rest, fresh).saturating_sub(owed);
            let passed = add(self.separator + saving, fresh.max(entered.saturating_sub(1)))
                .max(add(key.inside, fresh));
            key.passed = passed.saturating_sub(owed).max(key.begun);
        }
    }

    fn find_highest(&self, program: &Program, nodes: &[ExprId]) -> Highest {
        let member = self.keys.iter().map(|key| key.member).max().unwrap_or(0);
        let mut highest = Highest { member, ..Highest::default() };
        for &node in nodes {
            highest.added = highest.added.max(add(self.anywhere(node), self.separator));
            for &(_, shape) in program.shapes(node) {
                let debt = self.debt(program, Standing::new(program, shape));
                highest.owed = highest.owed.max(add(debt.owed, debt.detour));
                highest.added = highest.added.max(debt.aimed);
                highest.memory = highest.memory.max(debt.memory);
            }
        }
        highest
    }

    /// Makes `entered` hold for tokens that first open one more container.
    fn open_one_more(&mut self, program: &Program, nodes: &[ExprId], may_be_object: bool) {
        let mut entered = self.entered.clone();
        for &node in nodes {
            let shapes = program.shapes(node).iter();
            for &(_, shape) in shapes.filter(|&&(kind, _)| may_be_object || kind != Kind::Object) {
                let Debt { owed, detour, begun, .. } =
                    self.debt(program, Standing::new(program, shape));
                let bound = add(add(owed, detour), begun[0]);
                entered[node.index()] = entered[node.index()].max(bound);
            }
        }
        self.entered = entered;
    }
}
