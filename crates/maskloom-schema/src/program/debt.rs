//! Upper bounds, in tokens, on what a container can still take.
//!
//! A token that holds a comma or a brace nearly always ends before the next key's first letter, so
//! the completion chooses that key, and chooses a cheap one. Only a token that starts at the key
//! can aim at a dear one.

use super::object::has;
use super::reserve::{Key, Prices};
use super::weigher::TEXT_SLACK;
use super::{ArrayRule, Cost, NO_VALUE, ObjectRule, PLENTY, Program, Progress, Rule, add};
use crate::algebra::{ExprId, Kind, ShapeId};

/// How far a container of some shape has come.
#[derive(Clone, Copy)]
pub(crate) struct Standing<'a> {
    pub(crate) shape: ShapeId,
    /// Empty for an array.
    pub(crate) words: &'a [u64],
    pub(crate) progress: Progress,
    /// The items or members that have begun.
    pub(crate) count: u32,
}

/// What an open container can still take, apart from its present value.
///
/// The pairs are for a token that starts in or after that value, and for one that first finishes a
/// further key.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Debt {
    /// All that may have to come, and the closing bracket.
    pub(crate) owed: Cost,
    /// What a token can add to that by beginning a member or an item after a comma.
    pub(crate) begun: [Cost; 2],
    /// Whether a token can close the container.
    pub(crate) can_close: [bool; 2],
    /// What any token can add, wherever it starts.
    pub(crate) aimed: Cost,
    /// What an item adds that would repeat another, apart from `memory`.
    pub(crate) detour: Cost,
    pub(crate) memory: Memory,
    /// Whether `owed` holds something that may repeat.
    pub(crate) may_repeat: bool,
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

impl<'a> Standing<'a> {
    /// Just after the opening bracket.
    pub(super) fn new(program: &'a Program, shape: ShapeId) -> Self {
        let (words, progress) = match program.rule(shape) {
            Rule::Object(object) => (&object.start.0[..], object.start.1),
            _ => Default::default(),
        };
        Self { shape, words, progress, count: 0 }
    }
}

impl Prices {
    pub(crate) fn debt(&self, program: &Program, standing: Standing) -> Debt {
        match program.rule(standing.shape) {
            Rule::Array(array) => self.array_debt(program, array, standing.count),
            Rule::Object(object) => self.object_debt(object, standing),
            _ => Debt::default(),
        }
    }

    fn array_debt(&self, program: &Program, array: &ArrayRule, count: u32) -> Debt {
        let (mut each, mut entered, mut anywhere, mut kinds) = (0, 0, 0, 0);
        for choice in array.positions.iter().flat_map(|choices| program.nodes.usable(choices)) {
            each = each.max(self.item(array, choice.node));
            entered = entered.max(self.entered(choice.node));
            anywhere = anywhere.max(self.anywhere(choice.node));
            kinds |= program.nodes[choice.node].kinds;
        }
        let missing = array.length.min.saturating_sub(count);
        let counted = array.counters.iter().map(|counter| counter.times.min);
        let items = counted.fold(missing.into(), |sum, times| {
            add(sum, u64::from(times) + array.positions.len() as u64)
        });
        let begun = match count < array.length.max {
            // An item that has begun is no longer owed as well.
            true if missing > 0 => (entered + self.separator - 1).saturating_sub(each),
            true => entered + self.separator - 1,
            false => 0,
        };
        let memory = match array.is_unique {
            false => Memory::Nothing,
            true if kinds & (Kind::Array.bit() | Kind::Object.bit()) == 0 => Memory::Scalars,
            true => Memory::Containers,
        };
        Debt {
            owed: add(each.saturating_mul(items), 1),
            begun: [begun; 2],
            can_close: [true; 2],
            aimed: begun,
            detour: if array.is_unique { add(anywhere, TEXT_SLACK) } else { 0 },
            memory,
            may_repeat: array.owes_unique_items(),
        }
    }

    fn object_debt(&self, object: &ObjectRule, standing: Standing) -> Debt {
        let Standing { shape, words, progress, count } = standing;
        let names = object.names.len();
        let unseen = (object.slots.iter().zip(self.keys(shape)).enumerate())
            .filter(|&(index, (slot, _))| slot.is_usable && !(index < names && has(words, index)))
            .map(|(index, (_, key))| (index < names, key));
        let (mut sum, mut dearest, mut aimed, mut lowest) = (Sum::default(), 0, 0, [NO_VALUE; 2]);
        for (is_named, key) in unseen.clone() {
            if key.is_owed {
                sum.add(key.member, key.saving);
            }
            (dearest, aimed) = (dearest.max(key.member), aimed.max(key.passed));
            // A name is used up by coming, while a class is not.
            let cost = key.added_cost;
            let second = if is_named { cost.max(lowest[0]) } else { cost };
            lowest = [lowest[0].min(cost), lowest[1].min(second)];
        }
        let are_keys_free = object.classes.iter().all(|class| class.keys.is_whole());
        let is_plain = are_keys_free
            && object.takes_all()
            && (object.spare >= PLENTY || object.slots[names..].iter().all(|slot| !slot.is_usable));
        let can_close = [0, 1].map(|passed| self.reach.passes_keys || progress.missing <= passed);
        let begun = [0, 1].map(|passed| {
            // The completion chooses an owed key, or else one of the cheapest.
            let chosen = if is_plain || !can_close[passed] { lowest[passed] } else { NO_VALUE };
            let is_open = |is_named| is_named || progress.gates <= passed as u32;
            let begun = |(is_named, key): (bool, &Key)| match self.reach.passes_keys {
                true if key.is_passable => key.passed,
                false if !is_open(is_named) || !key.is_led && key.added_cost > chosen => 0,
                _ => key.begun,
            };
            unseen.clone().map(begun).max().unwrap_or(0)
        });
        let short = object.size.min.saturating_sub(count.saturating_add(progress.missing));
        let filling = dearest.saturating_mul(short.into());
        let witnesses = witnesses(unseen, object.duties & !progress.tally);
        Debt {
            owed: add(sum.total() + 1, add(filling, witnesses)),
            begun,
            can_close,
            aimed,
            detour: 0,
            memory: if are_keys_free { Memory::Nothing } else { Memory::Scalars },
            may_repeat: add(filling, witnesses) > 0 && !are_keys_free,
        }
    }

    /// An item that is owed, with its comma.
    pub(super) fn item(&self, array: &ArrayRule, node: ExprId) -> Cost {
        let value = match array.owes_unique_items() {
            true => add(self.anywhere(node).saturating_mul(2), TEXT_SLACK),
            false => self.fresh(node),
        };
        add(value, self.separator)
    }
}

/// The most that the members take which come only to meet `duties`, among keys that are named or not.
fn witnesses<'a>(keys: impl Iterator<Item = (bool, &'a Key)>, duties: u64) -> Cost {
    if duties == 0 {
        return 0;
    }
    let (mut all, mut dearest) = (0, 0);
    for (is_named, key) in keys.filter(|(_, key)| !key.is_owed && key.marks & duties != 0) {
        let times = if is_named { 1 } else { (key.marks & duties).count_ones() };
        all = add(all, key.member.saturating_mul(times.into()));
        dearest = dearest.max(key.member);
    }
    all.min(dearest.saturating_mul(duties.count_ones().into()))
}

/// Members in a row. Each but the last saves by running into the next.
#[derive(Default)]
pub(super) struct Sum {
    net: Cost,
    most_saved: Cost,
}

impl Sum {
    #[inline]
    pub(super) fn add(&mut self, member: Cost, saving: Cost) {
        let share = member.saturating_sub(saving);
        (self.net, self.most_saved) = (add(self.net, share), self.most_saved.max(saving));
    }

    pub(super) fn total(&self) -> Cost {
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
                let mut choices =
                    object.slots[object.names.len()..].iter().flat_map(|slot| &slot.choices);
                !object.classes.is_empty()
                    && (object.size.min > 1 || choices.any(|choice| choice.marks != 0))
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
