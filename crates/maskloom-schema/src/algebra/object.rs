//! Object shapes: their members and classes of keys, and their intersection.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{
    Algebra, Class, ExprId, Fault, Kind, Listing, Member, Need, ObjectShape, Shape, ShapeId,
    Shapes, sorted_union,
};

impl<'a> Algebra<'a> {
    /// What `object` says of the key `name`, whether it names it or not.
    pub(crate) fn member(&self, object: &ObjectShape<'a>, name: &'a str) -> Member<'a> {
        object.position(name).map_or_else(|| self.unnamed(object, name), |at| object.members[at])
    }

    #[inline]
    fn unnamed(&self, object: &ObjectShape<'a>, name: &'a str) -> Member<'a> {
        let class = object.classes.iter().find(|class| self.holds(class.keys, name));
        let (value, asked) =
            class.map_or((ExprId::NEVER, false), |class| (class.value, class.asked));
        Member { asked, ..Member::new(name, value, Need::Optional) }
    }

    /// What the two say of each key that either names, in the order of the names.
    pub(super) fn pair_members(
        &self,
        a: &ObjectShape<'a>,
        b: &ObjectShape<'a>,
    ) -> Vec<(Member<'a>, Member<'a>)> {
        let mut pairs = Vec::with_capacity(a.members.len() + b.members.len());
        self.all_pairs(a, b, |first, second| {
            pairs.push((*first, *second));
            true
        });
        pairs
    }

    /// Whether `test` holds for each of those pairs.
    pub(super) fn all_pairs(
        &self,
        a: &ObjectShape<'a>,
        b: &ObjectShape<'a>,
        mut test: impl FnMut(&Member<'a>, &Member<'a>) -> bool,
    ) -> bool {
        let (mut left, mut right) = (&a.members[..], &b.members[..]);
        loop {
            let order = match (left, right) {
                ([], []) => return true,
                (_, []) => Ordering::Less,
                ([], _) => Ordering::Greater,
                // Shapes that are compared mostly took a name from the same place in the text.
                ([first, ..], [second, ..]) if std::ptr::eq(first.name, second.name) => {
                    Ordering::Equal
                }
                ([first, ..], [second, ..]) => {
                    self.work.charge(first.name.len() / 16);
                    first.name.cmp(second.name)
                }
            };
            let holds = match order {
                Ordering::Equal => test(&left[0], &right[0]),
                Ordering::Less => test(&left[0], &self.unnamed(b, left[0].name)),
                Ordering::Greater => test(&self.unnamed(a, right[0].name), &right[0]),
            };
            if !holds {
                return false;
            }
            (left, right) =
                (&left[usize::from(order.is_le())..], &right[usize::from(order.is_ge())..]);
        }
    }

    /// The strings that none of `taken` holds, as disjoint shapes.
    pub(crate) fn other_keys(
        &mut self,
        taken: impl IntoIterator<Item = ShapeId>,
    ) -> Result<Shapes, Fault> {
        let mut left: Shapes = SmallVec::from([ShapeId::whole(Kind::String)]);
        for keys in taken {
            for part in std::mem::take(&mut left) {
                left.extend(self.subtract_disjointly(part, keys)?);
            }
        }
        Ok(left)
    }

    /// The strings that some of `texts` holds, as disjoint shapes.
    fn disjoint_keys(&mut self, texts: &[ShapeId]) -> Result<Shapes, Fault> {
        let (mut parts, mut left) = (Shapes::new(), self.other_keys([])?);
        for (index, &keys) in texts.iter().enumerate() {
            for fresh in std::mem::take(&mut left) {
                parts.extend(self.intersect(keys, fresh)?);
                // The last needs no complement, which may be far larger than it.
                if index + 1 < texts.len() {
                    left.extend(self.subtract_disjointly(fresh, keys)?);
                }
            }
        }
        Ok(parts)
    }

    /// A difference of string shapes whose parts do not overlap, as classes of keys must not.
    pub(crate) fn subtract_disjointly(&mut self, a: ShapeId, b: ShapeId) -> Result<Shapes, Fault> {
        let Shape::Text(text) = self[b].clone() else { return self.subtract(a, b) };
        let lengths =
            self.intern(Shape::Text(super::TextShape { pattern: None, length: text.length }));
        let mut parts = self.subtract(a, lengths)?;
        if let Some(within) = self.intersect(a, lengths)?.filter(|_| text.pattern.is_some()) {
            parts.extend(self.subtract(within, b)?);
        }
        Ok(parts)
    }

    /// The objects whose keys all lie among `strings`, or all outside them.
    pub(super) fn object_of_keys(
        &mut self,
        strings: Shapes,
        among: bool,
    ) -> Result<ObjectShape<'a>, Fault> {
        let value = if among { ExprId::ANY } else { ExprId::NEVER };
        let (mut members, mut texts) = (Vec::new(), Shapes::new());
        for shape in strings {
            match &self[shape] {
                Shape::Literals(names) => members.extend(names.iter().map(|name| Member {
                    asked: true,
                    ..Member::new(name, value, Need::Optional)
                })),
                _ => texts.extend(self.as_text(shape)?.map(|text| self.intern(Shape::Text(text)))),
            }
        }
        let allowed = if among { self.disjoint_keys(&texts)? } else { self.other_keys(texts)? };
        let classes =
            allowed.iter().map(|&keys| Class { keys, value: ExprId::ANY, asked: true }).collect();
        Ok(ObjectShape { classes, is_open: false, ..ObjectShape::with(members) })
    }

    /// The same values, with no say in the order of keys.
    pub(super) fn without_order(&mut self, shape: ShapeId) -> ShapeId {
        let Shape::Object(object) = &self[shape] else { return shape };
        let mut object =
            ObjectShape { lists: 0, relisted: Vec::new(), ..ObjectShape::clone(object) };
        for member in &mut object.members {
            (member.listed, member.need) = (None, member.need.min(Need::Implied));
        }
        self.intern(Shape::Object(object.into()))
    }

    /// The shape, unless it is plainly empty.
    pub(crate) fn object(&mut self, object: ObjectShape<'a>) -> Option<Shape<'a>> {
        let possible = object.members.iter().filter(|member| member.value != ExprId::NEVER);
        let required = object.members.iter().filter(|member| member.need.is_owed());
        let empty = object.size.is_empty()
            || required.clone().any(|member| member.value == ExprId::NEVER)
            || required.count() > object.size.max as usize
            || object.classes.is_empty() && possible.count() < object.size.min as usize;
        (!empty).then(|| Shape::Object(object.into()))
    }

    pub(super) fn intersect_objects(
        &mut self,
        a: &ObjectShape<'a>,
        b: &ObjectShape<'a>,
    ) -> Result<Option<Shape<'a>>, Fault> {
        // Spares a chain of conditions on one tag from joining each value of it with each other.
        if self.objects_apart(a, b)? {
            return Ok(None);
        }
        let Some(object) = self.merge_objects(a, b)? else { return Ok(None) };
        Ok(self.review_duties(object)?.and_then(|object| self.object(object)))
    }

    pub(super) fn merge_objects(
        &mut self,
        a: &ObjectShape<'a>,
        b: &ObjectShape<'a>,
    ) -> Result<Option<ObjectShape<'a>>, Fault> {
        let pairs = self.pair_members(a, b);
        self.work.spend(
            60 + 12
                * (pairs.len() + a.relisted.len() + a.implications.len() + b.implications.len()),
        )?;
        // A list that only repeats keys holds none back, and leaving it out lets equal shapes meet.
        let adds_list =
            a.lists == 0 || pairs.iter().any(|(a, b)| a.listed.is_none() && b.listed.is_some());
        let shift = |listing: Listing| Listing { list: listing.list + a.lists, ..listing };
        let mut relisted = a.relisted.clone();
        if adds_list {
            relisted.extend(b.relisted.iter().map(|&(name, listing)| (name, shift(listing))));
        }
        let mut members = Vec::with_capacity(pairs.len());
        for (first, second) in pairs {
            let again = second.listed.filter(|_| adds_list).map(shift);
            relisted.extend(first.listed.and(again).map(|listing| (first.name, listing)));
            let member = Member {
                name: first.name,
                value: self.and(first.value, second.value),
                need: first.need.max(second.need),
                listed: first.listed.or(again),
                asked: first.asked || second.asked,
            };
            let is_new = member.value != first.value && member.value != second.value
                || first.need.is_owed() != second.need.is_owed();
            if member.need.is_owed() && is_new && self.is_surely_empty(member.value)? {
                return Ok(None);
            }
            members.push(member);
        }
        let (classes, is_whole) = self.merge_classes(&a.classes, &b.classes)?;
        Ok(Some(ObjectShape {
            members,
            classes,
            is_open: a.is_open && b.is_open && is_whole,
            size: a.size.and(b.size),
            implications: sorted_union(&a.implications, &b.implications),
            duties: sorted_union(&a.duties, &b.duties),
            lists: a.lists + if adds_list { b.lists } else { 0 },
            relisted,
        }))
    }

    /// The classes, and whether they hold every key that both sides allow.
    fn merge_classes(
        &mut self,
        a: &[Class],
        b: &[Class],
    ) -> Result<(SmallVec<Class, 1>, bool), Fault> {
        let (mut classes, mut is_whole) = (SmallVec::new(), true);
        for first in a {
            for second in b {
                let value = self.and(first.value, second.value);
                is_whole &= value != ExprId::NEVER;
                if value != ExprId::NEVER
                    && let Some(keys) = self.intersect(first.keys, second.keys)?
                {
                    classes.push(Class { keys, value, asked: first.asked || second.asked });
                }
            }
        }
        Ok((classes, is_whole))
    }
}
