//! The difference of two object shapes: the ways in which an object can fail a schema.
//!
//! All the ways to fail by one key, whether by lacking it or by its value, make a single shape. So
//! a `oneOf` of overlapping objects has a shape for each branch, and not for each mix of ways.

use super::{Algebra, Class, ExprId, Fault, Member, Need, ObjectShape, Shape};

/// The most duties of one object, which each take a bit of a word.
pub(crate) const MAX_DUTIES: usize = 63;

impl<'a> Algebra<'a> {
    /// Shapes that together hold the objects of `a` that fail `b`.
    pub(super) fn subtract_objects(
        &mut self,
        a: &ObjectShape<'a>,
        b: &ObjectShape<'a>,
    ) -> Result<Vec<Shape<'a>>, Fault> {
        let absent = |name| Member::new(name, ExprId::NEVER, Need::Optional);
        let present = |name| Member::new(name, ExprId::ANY, Need::Implied);
        let mut ways: Vec<_> =
            b.size.outside().map(|size| ObjectShape { size, ..ObjectShape::default() }).collect();
        for pair in b.implications.iter().filter(|pair| a.implications.binary_search(pair).is_err())
        {
            ways.push(ObjectShape::with([present(pair.0), absent(pair.1)]));
        }
        let mut rules = self.breakable_rules(a, b)?;
        // With no room for a duty, each key that may lack makes a shape of its own.
        if a.duties.len() >= MAX_DUTIES {
            for rule in rules.iter_mut().filter(|rule| rule.need.is_owed()) {
                ways.push(ObjectShape::with([absent(rule.name)]));
                rule.need = Need::Optional;
            }
        }
        ways.extend(self.breach(a, b, rules)?);
        let mut shapes = Vec::new();
        for way in &ways {
            shapes.extend(self.merge_objects(a, way)?.and_then(|object| self.object(object)));
        }
        Ok(shapes)
    }

    /// What `b` asks of each key that either names, less what `a` is seen to ensure.
    fn breakable_rules(
        &mut self,
        a: &ObjectShape<'a>,
        b: &ObjectShape<'a>,
    ) -> Result<Vec<Member<'a>>, Fault> {
        let mut rules = Vec::new();
        for (own, rule) in self.pair_members(a, b) {
            self.work.spend(10)?;
            let is_kept = self.surely_implies(own.value, rule.value)?;
            let may_lack = rule.need.is_owed() && !own.need.is_owed();
            let value = if is_kept { ExprId::ANY } else { rule.value };
            let need = if may_lack { Need::Implied } else { Need::Optional };
            rules.push(Member::new(rule.name, value, need));
        }
        Ok(rules)
    }

    /// The objects that break one of `rules` or a class of `b`, if an object of `a` can.
    fn breach(
        &mut self,
        a: &ObjectShape<'a>,
        b: &ObjectShape<'a>,
        mut rules: Vec<Member<'a>>,
    ) -> Result<Option<ObjectShape<'a>>, Fault> {
        let (mut duty, mut way) = (ObjectShape::default(), ObjectShape::default());
        if let Some(classes) = self.breakable_classes(a, b)? {
            let free = |class: &Class| Class { value: ExprId::ANY, asked: false, ..*class };
            (duty.classes, duty.is_open) = (b.classes.clone(), b.is_open);
            way.classes = classes.iter().map(free).collect();
        } else {
            rules.retain(|rule| rule.value != ExprId::ANY || rule.need.is_owed());
            match rules[..] {
                [] => return Ok(None),
                [Member { name, value, need, .. }] => {
                    let need = if need.is_owed() { Need::Optional } else { Need::Implied };
                    let member = Member::new(name, self.not(value), need);
                    return Ok(Some(ObjectShape::with([member])));
                }
                _ => {}
            }
        }
        way.members =
            rules.iter().map(|rule| Member::new(rule.name, ExprId::ANY, Need::Optional)).collect();
        duty.members = rules;
        way.duties = vec![self.intern(Shape::Object(duty.into()))];
        Ok(Some(way))
    }

    /// The classes of `b` and those of the keys it forbids, if an unnamed key of `a` can break one.
    fn breakable_classes(
        &mut self,
        a: &ObjectShape<'a>,
        b: &ObjectShape<'a>,
    ) -> Result<Option<Vec<Class>>, Fault> {
        if a.classes.is_empty() {
            return Ok(None);
        }
        let forbid = |&keys| Class { keys, value: ExprId::NEVER, asked: false };
        let forbidden = self.other_keys(b.classes.iter().map(|class| class.keys))?;
        let classes: Vec<_> =
            b.classes.iter().copied().chain(forbidden.iter().map(forbid)).collect();
        for own in &a.classes {
            for rule in &classes {
                if self.intersect(own.keys, rule.keys)?.is_some()
                    && !self.surely_implies(own.value, rule.value)?
                {
                    return Ok(Some(classes));
                }
            }
        }
        Ok(None)
    }

    /// The object without the duties that it is seen to meet anyway, unless one is seen to be
    /// beyond it.
    pub(super) fn review_duties(
        &mut self,
        mut object: ObjectShape<'a>,
    ) -> Result<Option<ObjectShape<'a>>, Fault> {
        for id in std::mem::take(&mut object.duties) {
            let duty = self.duty(id);
            self.work.spend(10 + object.members.len())?;
            if self.obeys(&object, &duty) {
                return Ok(None);
            }
            if !self.objects_apart(&object, &duty)? {
                object.duties.push(id);
            }
        }
        Ok(Some(object))
    }

    /// Whether `object` plainly keeps all the rules of `duty`.
    fn obeys(&self, object: &ObjectShape<'a>, duty: &ObjectShape<'a>) -> bool {
        let keeps = |own: &Member, rule: &Member| {
            own.need.is_owed() >= rule.need.is_owed() && self.expr_contains(rule.value, own.value)
        };
        let is_allowed = |own: &Class| {
            duty.classes
                .iter()
                .any(|rule| rule.covers(own) && self.expr_contains(rule.value, own.value))
        };
        self.all_pairs(object, duty, keeps) && object.classes.iter().all(is_allowed)
    }
}
