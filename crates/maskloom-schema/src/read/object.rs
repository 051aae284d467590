//! The keywords of objects.

use smallvec::SmallVec;

use super::dialect::{Keyword, Keywords};
use super::{Context, Read, Reader, value};
use crate::algebra::{Class, ExprId, Fault, Listing, Member, Need, ObjectShape, Shape, ShapeId};
use crate::error::ErrorKind;
use crate::json::{Json, Type};
use crate::options::UnlistedKeys;

impl<'a> Reader<'a> {
    pub(super) fn object(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
    ) -> Read<Option<Shape<'a>>> {
        let mut patterns = Vec::new();
        if let Some(map) = keywords.get(Keyword::PatternProperties) {
            for (keys, schema) in self.key_patterns(context, map)? {
                patterns.push((keys, self.schema(context, schema)?));
            }
        }
        // Without the keys that other keywords claim, `additionalProperties` would reach too far.
        let is_whole = ["properties", "patternProperties"]
            .iter()
            .all(|name| self.dropped(context, keywords, name).is_none());
        let others = keywords.get(Keyword::AdditionalProperties).filter(|_| is_whole);
        let others = others.map(|schema| self.schema(context, schema)).transpose()?;
        let at = keywords.get(Keyword::PatternProperties).unwrap_or(keywords.schema);
        let mut object = ObjectShape {
            size: value::bounds(
                context,
                keywords,
                [Keyword::MinProperties, Keyword::MaxProperties],
                0,
            )?,
            implications: implications(context, keywords)?,
            ..self.unnamed_keys(&patterns, others).map_err(context.fault(at))?
        };
        if let Some(map) = keywords.get(Keyword::Properties) {
            object.members = self.listed(context, map, &patterns)?;
            object.lists = 1;
        }
        let required =
            keywords.get(Keyword::Required).map(|list| value::names(context, list)).transpose()?;
        let mut unlisted = Vec::new();
        for name in required.into_iter().flatten() {
            self.algebra.work.spend(15).map_err(context.fault(keywords.schema))?;
            match object.position(name) {
                Some(at) => object.members[at].need = Need::Required,
                None => unlisted
                    .push(Member { need: Need::Required, ..self.algebra.member(&object, name) }),
            }
        }
        self.algebra.work.charge(30 * object.implications.len());
        let linked = object.implications.iter().flat_map(|&(first, second)| [first, second]);
        unlisted.extend(linked.map(|name| self.algebra.member(&object, name)));
        if !unlisted.is_empty() {
            object.members = ObjectShape::with(object.members.into_iter().chain(unlisted)).members;
        }
        Ok(self.algebra.object(object))
    }

    /// The members that `properties` lists, sorted by name.
    fn listed(
        &mut self,
        context: Context<'a>,
        map: Json<'a>,
        patterns: &[(ShapeId, ExprId)],
    ) -> Read<Vec<Member<'a>>> {
        let mut members = Vec::with_capacity(map.count());
        for (position, (name, schema)) in
            (0..).zip(value::expect(context, map, Type::Object)?.members())
        {
            let mut value = self.schema(context, schema)?;
            for &(keys, further) in patterns {
                self.algebra.work.spend(1).map_err(context.fault(map))?;
                if self.algebra.holds(keys, name) {
                    value = self.algebra.and(value, further);
                }
            }
            let listed = Some(Listing { list: 0, position });
            members.push(Member { name, value, need: Need::Optional, listed, asked: true });
        }
        members.sort_unstable_by_key(|member| member.name);
        match members.windows(2).find(|pair| pair[0].name == pair[1].name) {
            Some(pair) => Err(context.refuse(
                map,
                ErrorKind::Invalid,
                format!("{:?} is listed twice; keep one", pair[0].name),
            )),
            None => Ok(members),
        }
    }

    /// The keys that each pattern of `patternProperties` matches, with its schema.
    pub(super) fn key_patterns(
        &mut self,
        context: Context<'a>,
        map: Json<'a>,
    ) -> Read<Vec<(ShapeId, Json<'a>)>> {
        let mut patterns = Vec::new();
        for (source, schema) in value::expect(context, map, Type::Object)?.members() {
            let text = self.matching(context, source, schema)?;
            let keys = self.algebra.text(text).map_err(context.fault(schema))?;
            patterns.extend(keys.map(|keys| (self.algebra.intern(keys), schema)));
        }
        Ok(patterns)
    }

    /// The objects that name no key. Overlapping patterns are split into disjoint classes, and
    /// `others` holds for the keys that none matches.
    pub(super) fn unnamed_keys(
        &mut self,
        patterns: &[(ShapeId, ExprId)],
        others: Option<ExprId>,
    ) -> Result<ObjectShape<'a>, Fault> {
        // Only this option tells classes apart by whether they are asked for.
        let asked = self.options.unlisted_keys == UnlistedKeys::WhereAsked;
        let algebra = &mut self.algebra;
        let mut classes = SmallVec::<Class, 1>::new();
        for &(keys, value) in patterns {
            let mut fresh = vec![keys];
            for class in std::mem::take(&mut classes) {
                let Some(both) = algebra.intersect(class.keys, keys)? else {
                    classes.push(class);
                    continue;
                };
                classes.push(Class { keys: both, value: algebra.and(class.value, value), asked });
                classes.extend(
                    algebra
                        .subtract_disjointly(class.keys, keys)?
                        .iter()
                        .map(|&keys| Class { keys, ..class }),
                );
                for part in std::mem::take(&mut fresh) {
                    fresh.extend(algebra.subtract_disjointly(part, class.keys)?);
                }
            }
            classes.extend(fresh.iter().map(|&keys| Class { keys, value, asked }));
        }
        let is_open = others != Some(ExprId::NEVER)
            && classes.iter().all(|class| class.value != ExprId::NEVER);
        classes.retain(|class| class.value != ExprId::NEVER);
        if others != Some(ExprId::NEVER) {
            let (value, asked) = (others.unwrap_or(ExprId::ANY), asked && others.is_some());
            let rest = algebra.other_keys(patterns.iter().map(|&(keys, _)| keys))?;
            classes.extend(rest.iter().map(|&keys| Class { keys, value, asked }));
        }
        Ok(ObjectShape { classes, is_open, ..ObjectShape::default() })
    }
}

/// The pairs of `dependentRequired`, and of the lists in `dependencies`, sorted.
fn implications<'a>(
    context: Context<'a>,
    keywords: &Keywords<'a>,
) -> Read<Vec<(&'a str, &'a str)>> {
    let mut pairs = Vec::new();
    for keyword in [Keyword::Dependencies, Keyword::DependentRequired] {
        let Some(map) = keywords.get(keyword) else { continue };
        for (name, list) in value::expect(context, map, Type::Object)?.members() {
            if keyword == Keyword::DependentRequired || list.kind() == Type::Array {
                pairs.extend(value::names(context, list)?.map(|needed| (name, needed)));
            }
        }
    }
    pairs.retain(|(name, needed)| name != needed);
    pairs.sort_unstable();
    pairs.dedup();
    Ok(pairs)
}
