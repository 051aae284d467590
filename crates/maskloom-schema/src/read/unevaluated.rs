//! Expands `unevaluatedProperties` and `unevaluatedItems` into ordinary keywords.
//!
//! What counts as evaluated depends on which branches hold, so each combination becomes a case.
//! The more is evaluated the less is asked of the rest, so a value is valid if any case fits it.

use super::applicators::{REFERENCES, dependent_schemas};
use super::dialect::{Keyword, Keywords};
use super::{Context, Place, Read, Reader, array};
use crate::algebra::{self, ArrayShape, ExprId, Fault, Member, Need, ObjectShape, Shape, ShapeId};
use crate::json::Json;
use crate::options::Draft;

/// What is evaluated if all `conditions` hold.
#[derive(Clone, Default)]
struct Case<'a> {
    conditions: Vec<ExprId>,
    everything: bool,
    names: Vec<&'a str>,
    patterns: Vec<ShapeId>,
    leading: usize,
    contained: Vec<ExprId>,
}

impl Case<'_> {
    fn is_idle(&self) -> bool {
        !self.everything
            && self.leading + self.names.len() + self.patterns.len() + self.contained.len() == 0
    }

    fn and(&self, other: &Self) -> Self {
        Self {
            conditions: [&self.conditions[..], &other.conditions].concat(),
            everything: self.everything || other.everything,
            names: [&self.names[..], &other.names].concat(),
            patterns: [&self.patterns[..], &other.patterns].concat(),
            leading: self.leading.max(other.leading),
            contained: [&self.contained[..], &other.contained].concat(),
        }
    }
}

/// One expansion: of which keyword, and through which schemas so far.
struct Expansion {
    keyword: Keyword,
    trail: Vec<(Place, usize)>,
}

impl<'a> Reader<'a> {
    pub(super) fn unevaluated(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
        keyword: Keyword,
        schema: Json<'a>,
    ) -> Read<ExprId> {
        let rest = self.schema(context, schema)?;
        let mut expansion = Expansion { keyword, trail: Vec::new() };
        let cases = self.cases_of(context, keywords, &mut expansion).map_err(|mut refusal| {
            refusal.place = context.place(schema);
            refusal
        })?;
        let mut alternatives = Vec::new();
        for case in cases {
            let rule = match keyword {
                _ if case.everything => ExprId::ANY,
                Keyword::UnevaluatedItems => self.other_items(&case, rest),
                _ => self.other_members(&case, rest).map_err(context.fault(schema))?,
            };
            alternatives.push(self.algebra.all(case.conditions.into_iter().chain([rule])));
        }
        Ok(self.algebra.any(alternatives))
    }

    fn other_items(&mut self, case: &Case<'a>, rest: ExprId) -> ExprId {
        let rest = self.algebra.any(case.contained.iter().copied().chain([rest]));
        let array =
            ArrayShape { prefix: vec![ExprId::ANY; case.leading], rest, ..ArrayShape::default() };
        let shape = self.algebra.array(array).expect("the empty array fits");
        self.algebra.if_of_type(shape)
    }

    fn other_members(&mut self, case: &Case<'a>, rest: ExprId) -> Result<ExprId, Fault> {
        let patterns: Vec<_> = case.patterns.iter().map(|&keys| (keys, ExprId::ANY)).collect();
        let named = case.names.iter().map(|name| Member::new(name, ExprId::ANY, Need::Optional));
        let object = ObjectShape {
            members: ObjectShape::with(named).members,
            ..self.unnamed_keys(&patterns, Some(rest))?
        };
        Ok(self.algebra.if_of_type(Shape::Object(object.into())))
    }

    /// The cases of a schema that is applied in place.
    fn cases(
        &mut self,
        outer: Context<'a>,
        schema: Json<'a>,
        expansion: &mut Expansion,
    ) -> Read<Vec<Case<'a>>> {
        if schema.as_bool().is_some() {
            return Ok(vec![Case::default()]);
        }
        let step = (outer.place(schema), outer.scope);
        if expansion.trail.contains(&step) {
            return Err(outer.fault(schema)(Fault::Loop));
        }
        if expansion.trail.len() >= algebra::MAX_NESTING as usize / 2 {
            return Err(outer.fault(schema)(Fault::TooDeep));
        }
        let mut keywords = Keywords::none(schema);
        let context = self.gather(outer, &mut keywords)?;
        if keywords.is_loosened || keywords.has(expansion.keyword) {
            return Ok(vec![Case { everything: true, ..Case::default() }]);
        }
        expansion.trail.push(step);
        let cases = self.cases_of(context, &keywords, expansion);
        expansion.trail.pop();
        cases
    }

    /// The cases of a schema that evaluates only if `condition` holds.
    fn cases_if(
        &mut self,
        condition: ExprId,
        context: Context<'a>,
        schema: Option<Json<'a>>,
        expansion: &mut Expansion,
    ) -> Read<Vec<Case<'a>>> {
        let mut cases = schema
            .map_or(Ok(vec![Case::default()]), |schema| self.cases(context, schema, expansion))?;
        let condition = self.algebra.unordered(condition);
        cases.iter_mut().for_each(|case| case.conditions.push(condition));
        Ok(cases)
    }

    fn cases_of(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
        expansion: &mut Expansion,
    ) -> Read<Vec<Case<'a>>> {
        let optional = |cases: Vec<Case<'a>>| [cases, vec![Case::default()]].concat();
        let branches = |keyword| keywords.get(keyword).into_iter().flat_map(Json::items);
        let mut factors = Vec::new();
        for keyword in REFERENCES {
            if let Some(value) = keywords.get(keyword) {
                let (inside, target) = self.follow(context, keyword, value)?;
                factors.push(self.cases(inside, target, expansion)?);
            }
        }
        for part in branches(Keyword::AllOf) {
            factors.push(self.cases(context, part, expansion)?);
        }
        for branch in branches(Keyword::AnyOf) {
            let holds = self.later(context, branch);
            factors.push(optional(self.cases_if(holds, context, Some(branch), expansion)?));
        }
        let mut one_of = Vec::new();
        for branch in branches(Keyword::OneOf) {
            let holds = self.later(context, branch);
            one_of.extend(self.cases_if(holds, context, Some(branch), expansion)?);
        }
        factors.push(one_of);
        if let Some(condition) = keywords.get(Keyword::If) {
            let holds = self.later(context, condition);
            let tested = self.cases_if(holds, context, Some(condition), expansion)?;
            let then = self.cases_if(holds, context, keywords.get(Keyword::Then), expansion)?;
            let fails = self.algebra.not(holds);
            let otherwise =
                self.cases_if(fails, context, keywords.get(Keyword::Else), expansion)?;
            factors.push([self.product(context, keywords, &tested, &then)?, otherwise].concat());
        }
        for (name, schema) in dependent_schemas(context, keywords)? {
            let has_key = self.has_key(name);
            factors.push(optional(self.cases_if(has_key, context, Some(schema), expansion)?));
        }
        let mut cases = vec![self.own_case(context, keywords, expansion.keyword)?];
        for factor in factors.iter().filter(|factor| !factor.iter().all(Case::is_idle)) {
            cases = self.product(context, keywords, &cases, factor)?;
        }
        Ok(cases)
    }

    fn product(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
        left: &[Case<'a>],
        right: &[Case<'a>],
    ) -> Read<Vec<Case<'a>>> {
        let mut cases = Vec::new();
        for case in left.iter().flat_map(|first| right.iter().map(|second| first.and(second))) {
            let size = case.names.len()
                + case.conditions.len()
                + case.patterns.len()
                + case.contained.len();
            self.algebra.work.spend(100 + 20 * size).map_err(context.fault(keywords.schema))?;
            cases.push(case);
        }
        Ok(cases)
    }

    /// What a schema's own keywords evaluate.
    fn own_case(
        &mut self,
        context: Context<'a>,
        keywords: &Keywords<'a>,
        keyword: Keyword,
    ) -> Read<Case<'a>> {
        let mut case = Case::default();
        if keyword == Keyword::UnevaluatedItems {
            let (prefix, rest) = array::layout(keywords);
            (case.leading, case.everything) = (prefix.map_or(0, Json::count), rest.is_some());
            let evaluates = context.resource.dialect.draft >= Draft::Draft2020;
            if let Some(schema) = keywords.get(Keyword::Contains).filter(|_| evaluates) {
                case.contained.push(self.later(context, schema));
            }
        } else {
            case.everything = keywords.has(Keyword::AdditionalProperties);
            case.names.extend(
                keywords
                    .get(Keyword::Properties)
                    .into_iter()
                    .flat_map(Json::members)
                    .map(|(name, _)| name),
            );
            if let Some(map) = keywords.get(Keyword::PatternProperties) {
                case.patterns
                    .extend(self.key_patterns(context, map)?.iter().map(|&(keys, _)| keys));
            }
        }
        Ok(case)
    }
}
