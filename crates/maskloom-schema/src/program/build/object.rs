//! Turns an object shape into its rule.

use std::borrow::Cow;
use std::rc::Rc;

use smallvec::SmallVec;

use super::Builder;
use crate::algebra::{
    Class, ExprId, Fault, Kind, Listing, MAX_DUTIES, Member, Need, ObjectShape, ShapeId,
};
use crate::id::Span;
use crate::language::StateId;
use crate::options::{KeyOrder, UnlistedKeys};
use crate::program::object::{Entry, KeyClass, ObjectRule, Slot};
use crate::program::{Choices, Cost, PLENTY, Rule};

/// A class with at most this many keys has them named, which is quicker to run.
const FEW_KEYS: u64 = 64;
/// Under a duty, a class with at most this many keys has them named, so that none is used up
/// unseen.
const MAX_NAMED_CLASS: u64 = 1 << 10;
/// A class with this many keys is taken not to run out.
const AMPLE_CLASS: u64 = 1 << 20;
/// The most keys with dependencies among which a minimum size is searched for.
const MAX_LINKED: usize = 20;

/// A named key, whose name the schema's text may not hold.
struct Named<'a> {
    name: Cow<'a, str>,
    member: Member<'a>,
}

impl<'a> Builder<'_, 'a> {
    pub(super) fn object(&mut self, object: &ObjectShape<'a>) -> Result<ObjectRule, Fault> {
        if object.duties.len() > MAX_DUTIES {
            let reason = "too many overlapping branches must be told apart; give each a required \
                `const` tag, or use `anyOf`";
            return Err(Fault::Unsupported { keyword: "oneOf not if", reason });
        }
        let mut named: Vec<_> = object
            .members
            .iter()
            .map(|&member| Named { name: member.name.into(), member })
            .collect();
        let duties: Vec<_> = object.duties.iter().map(|&duty| self.algebra.duty(duty)).collect();
        let may_serve = duties.iter().any(|duty| duty.judges_unnamed());
        let classes = self.key_classes(object, may_serve, &mut named)?;
        self.algebra
            .work
            .spend(50 + named.iter().map(|key| 20 + key.name.len() / 4).sum::<usize>())?;
        let names = self.program.literals.add(&mut named, |key| &key.name);
        let mut slots = Vec::with_capacity(named.len() + classes.len());
        for Named { name, member } in &named {
            // A name that cannot be written keeps its slot, or a class would take it for its own.
            let value = self.missing.first_in(name).map_or(member.value, |_| ExprId::NEVER);
            let choices =
                self.choices(&duties, value, |this, duty| Ok(this.value_of(duty, name)))?;
            let key_cost = name.len() as Cost + 4;
            slots.push(Slot {
                choices,
                need: member.need,
                listed: member.listed,
                key_cost,
                is_usable: false,
            });
        }
        for (class, _) in &classes {
            let choices =
                self.choices(&duties, class.value, |this, duty| this.value_of_class(duty, class))?;
            let key_cost =
                self.program.text(class.keys).to_finish(StateId::START, 0).unwrap_or(0) + 5;
            slots.push(Slot {
                choices,
                need: Need::Optional,
                listed: None,
                key_cost,
                is_usable: false,
            });
        }
        let by_name = (!object.implications.is_empty() || !object.relisted.is_empty()).then(|| {
            named
                .iter()
                .zip(0..)
                .map(|(key, slot)| (&*key.name, slot))
                .collect::<foldhash::HashMap<_, u32>>()
        });
        let slot_of = |name| by_name.as_ref().map_or(0, |slots| slots[name]);
        let takes_any_key = object.is_open
            && classes.len() > 1
            && classes.len() == object.classes.len()
            && !may_serve
            && classes.iter().all(|(class, _)| self.is_intact(class.keys));
        if takes_any_key {
            self.add_rule(ShapeId::whole(Kind::String))?;
        }
        let mut rule = ObjectRule {
            names,
            slots,
            classes: classes
                .iter()
                .map(|&(class, size)| KeyClass { keys: class.keys, size })
                .collect(),
            takes_any_key,
            size: object.size,
            implications: object
                .implications
                .iter()
                .map(|&(first, second)| (slot_of(first), slot_of(second)))
                .collect(),
            duties: (1 << object.duties.len()) - 1,
            absences: absences(&named, &duties),
            most_unlisted: u64::MAX,
            spare: 0,
            entries: Vec::new(),
            lists: SmallVec::new(),
            start: Default::default(),
            cheapest: None,
        };
        rule.implications.sort_unstable();
        check_minimum(&mut rule)?;
        if self.options.unlisted_keys == UnlistedKeys::WhereAsked && object.lists > 0 {
            let asked = named
                .iter()
                .map(|key| key.member.asked)
                .chain(classes.iter().map(|(class, _)| class.asked));
            forbid_unasked(&mut rule, asked.collect());
        }
        match self.options.key_order {
            KeyOrder::Schema => order(
                &mut rule,
                object.relisted.iter().map(|&(name, listing)| (slot_of(name), listing)),
            ),
            KeyOrder::Any => rule
                .slots
                .iter_mut()
                .for_each(|slot| (slot.listed, slot.need) = (None, slot.need.min(Need::Implied))),
        }
        Ok(rule)
    }

    /// The classes that hold a key which is not named, each with the number of such keys.
    /// `may_serve` says whether one of those can meet a duty.
    fn key_classes(
        &mut self,
        object: &ObjectShape<'a>,
        may_serve: bool,
        named: &mut Vec<Named<'a>>,
    ) -> Result<SmallVec<(Class, u64), 1>, Fault> {
        let mut classes = SmallVec::new();
        for &class in &object.classes {
            self.add_rule(class.keys)?;
            let Rule::Text(keys) = self.program.rule(class.keys) else { continue };
            let mut size = keys.count(self.algebra.work)?;
            if size < PLENTY {
                let is_intact = self.is_intact(class.keys);
                size -= object
                    .members
                    .iter()
                    .filter(|member| self.algebra.holds(class.keys, member.name))
                    .filter(|member| is_intact || self.missing.first_in(member.name).is_none())
                    .count() as u64;
            }
            if size == 0 || size >= AMPLE_CLASS || size > FEW_KEYS && !may_serve {
                classes.extend((size > 0).then_some((class, size)));
                continue;
            }
            if size > MAX_NAMED_CLASS {
                let reason = "a negated object schema meets a large but finite set of keys; \
                    use `anyOf`, or fewer keys";
                return Err(Fault::Unsupported { keyword: "oneOf not if", reason });
            }
            let all = keys.language().texts(
                keys.length.min,
                keys.length.max,
                size as usize + object.members.len(),
                self.algebra.work,
            )?;
            let member =
                Member { asked: class.asked, ..Member::new("", class.value, Need::Optional) };
            named.extend(
                all.into_iter()
                    .filter(|name| object.position(name).is_none())
                    .map(|name| Named { name: name.into(), member }),
            );
        }
        Ok(classes)
    }

    /// Splits `value` by which duties it serves. `allowed` says what a duty's shape allows there.
    fn choices(
        &mut self,
        duties: &[Rc<ObjectShape<'a>>],
        value: ExprId,
        allowed: impl Fn(&mut Self, &ObjectShape<'a>) -> Result<ExprId, Fault>,
    ) -> Result<Choices, Fault> {
        let mut tests = SmallVec::<_, 4>::new();
        self.algebra.work.spend(8 * duties.len())?;
        for (bit, duty) in (0..).zip(duties) {
            let allowed = allowed(self, duty)?;
            tests.push((bit, self.algebra.not(allowed)));
        }
        self.split(value, tests.into_iter(), 0)
    }

    fn value_of(&self, object: &ObjectShape<'a>, name: &str) -> ExprId {
        let class = || object.classes.iter().find(|class| self.algebra.holds(class.keys, name));
        object
            .position(name)
            .map(|at| object.members[at].value)
            .or_else(|| Some(class()?.value))
            .unwrap_or(ExprId::NEVER)
    }

    fn value_of_class(&mut self, object: &ObjectShape<'a>, class: &Class) -> Result<ExprId, Fault> {
        for wider in &object.classes {
            if self.algebra.intersect(wider.keys, class.keys)?.is_some() {
                return Ok(wider.value);
            }
        }
        Ok(ExprId::NEVER)
    }
}

/// The optional keys that some of `duties` need, each with the marks of those.
fn absences(named: &[Named], duties: &[Rc<ObjectShape>]) -> Vec<(u32, u64)> {
    let marks = |Named { name, member }: &Named| {
        let needs = |duty: &ObjectShape| {
            !member.need.is_owed()
                && duty.position(name).is_some_and(|at| duty.members[at].need.is_owed())
        };
        (0..).zip(duties).fold(0, |marks, (bit, duty)| marks | u64::from(needs(duty)) << bit)
    };
    (0..).zip(named.iter().map(marks)).filter(|&(_, marks)| marks != 0).collect()
}

/// Forgets a minimum that the required keys meet, and refuses one whose search could take long.
fn check_minimum(rule: &mut ObjectRule) -> Result<(), Fault> {
    let required = rule.slots.iter().filter(|slot| slot.need.is_owed()).count();
    if rule.size.min as usize <= required {
        rule.size.min = 0;
    }
    let linked = rule.implications.chunk_by(|a, b| a.0 == b.0).count();
    let is_ample = rule.classes.iter().any(|class| class.size >= PLENTY);
    let may_backtrack = !rule.size.is_open() && rule.size.min > 3 || rule.size.min > 200;
    if linked > MAX_LINKED && may_backtrack && !is_ample {
        let reason = "`minProperties` meets too many keys with dependencies; drop one of the two";
        return Err(Fault::Unsupported { keyword: "minProperties", reason });
    }
    Ok(())
}

/// Forbids the keys that the schema neither speaks of nor needs.
fn forbid_unasked(rule: &mut ObjectRule, mut wanted: Vec<bool>) {
    rule.implications.iter().for_each(|&(_, implied)| wanted[implied as usize] = true);
    let is_implied = |slot| rule.implications.iter().any(|&(_, implied)| implied == slot);
    let may_lack = rule.absences.iter().filter(|&&(slot, _)| !is_implied(slot));
    let (mut supply, mut served) = (0, may_lack.fold(0, |served, (_, marks)| served | marks));
    for (index, (slot, wanted)) in rule.slots.iter().zip(&mut wanted).enumerate() {
        *wanted |= slot.need.is_owed();
        for choice in slot.choices.iter().filter(|choice| *wanted && choice.node != ExprId::NEVER) {
            served |= choice.marks;
        }
        if *wanted && slot.choices.iter().any(|choice| choice.node != ExprId::NEVER) {
            supply +=
                index.checked_sub(rule.names.len()).map_or(1, |class| rule.classes[class].size);
        }
    }
    let short = u64::from(rule.size.min).saturating_sub(supply);
    if served == rule.duties && short == 0 {
        rule.slots
            .iter_mut()
            .zip(wanted)
            .filter(|(_, wanted)| !wanted)
            .for_each(|(slot, _)| slot.choices.clear());
    } else if !wanted[rule.names.len()..].contains(&true) {
        rule.most_unlisted = short.max((rule.duties & !served).count_ones().into());
    }
}

/// Lays out the lists that release keys. The last one holds the optional keys that none lists.
fn order(rule: &mut ObjectRule, relisted: impl Iterator<Item = (u32, Listing)>) {
    let named = &mut rule.slots[..rule.names.len()];
    if named.iter().all(|slot| slot.need != Need::Required) {
        return named.iter_mut().for_each(|slot| slot.listed = None);
    }
    let late = |position| Listing { list: u32::MAX, position };
    let has_late = named.iter().any(|slot| slot.listed.is_none() && !slot.need.is_owed());
    let mut entries = SmallVec::<(Listing, Entry), 16>::new();
    entries.extend(
        relisted
            .filter(|&(slot, _)| named[slot as usize].need == Need::Required)
            .map(|(slot, listing)| (listing, Entry { slot, is_own: false })),
    );
    for (slot, key) in (0..).zip(named) {
        match key.need {
            Need::Optional => key.listed = key.listed.or(Some(late(1))),
            Need::Required if has_late => entries.push((late(0), Entry { slot, is_own: false })),
            _ => {}
        }
        entries.extend(key.listed.map(|listing| (listing, Entry { slot, is_own: true })));
    }
    entries.sort_unstable_by_key(|&(listing, _)| listing);
    rule.entries.reserve_exact(entries.len());
    for list in entries.chunk_by(|a, b| a.0.list == b.0.list) {
        rule.lists.push(Span::append(&mut rule.entries, list.iter().map(|&(_, entry)| entry)));
    }
}
