//! Traces a fault that shows only in the normal form back to a place in the schema.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::dialect::Keyword;
use super::{Place, Reader, Refusal};
use crate::algebra::{Expr, ExprId, Fault, MAX_NESTING};
use crate::error::ErrorKind;
use crate::json::{Json, Type};
use crate::repertoire::complaint;

/// The keywords that can make a normal form large, the likeliest first.
const COSTLY: &str = "unevaluatedProperties unevaluatedItems oneOf not if dependentSchemas \
    dependencies propertyNames allOf anyOf patternProperties pattern";

pub(super) fn describe(fault: Fault, place: Place) -> Refusal {
    let (kind, message) = match fault {
        Fault::Exhausted => (
            ErrorKind::Limit,
            "this needs more compile work than the limit allows; give the branches of a union a \
             required `const` tag, or use fewer negations"
                .into(),
        ),
        Fault::TooDeep => (
            ErrorKind::Limit,
            format!(
                "combinators and references nest more than {MAX_NESTING} deep around one value"
            ),
        ),
        Fault::Loop => (
            ErrorKind::Invalid,
            "this schema refers to itself without passing through a property or an item".into(),
        ),
        Fault::Unsupported { reason, .. } => (ErrorKind::Unsupported, reason.into()),
        Fault::Unwritable { character, .. } => {
            (ErrorKind::Unsatisfiable, complaint("this", character))
        }
    };
    Refusal { place, kind, message }
}

impl Reader<'_> {
    /// The refusal for a fault met in `expr`, and every keyword that reads the same as its cause.
    pub(crate) fn blame(&self, expr: ExprId, fault: Fault) -> (Refusal, Vec<Place>) {
        let suspects = match fault {
            Fault::Exhausted => COSTLY,
            Fault::TooDeep | Fault::Loop => "$ref $dynamicRef $recursiveRef",
            Fault::Unsupported { keyword, .. } | Fault::Unwritable { keyword, .. } => keyword,
        };
        let mut places = HashMap::<_, Vec<Place>>::default();
        for &(place, expr) in &self.sites {
            places.entry(expr).or_default().push(place);
        }
        // A schema's own conjunction is merged into the ones around it, so its parts stand for it.
        for &(place, expr) in &self.sites {
            for part in self.algebra.conjuncts(expr) {
                places.entry(*part).or_insert_with(|| vec![place]);
            }
        }
        let suspect_at = |&place: &Place| {
            let values =
                suspects.split_whitespace().filter_map(|name| self.resolver.value(place).get(name));
            values
                .map(|value| (place.0, value.index()))
                .find(|keyword| !self.dropped.contains_key(keyword))
        };
        let (mut queue, mut seen) = (VecDeque::from([expr]), HashSet::default());
        while let Some(expr) = queue.pop_front() {
            let causes: Vec<_> =
                places.get(&expr).into_iter().flatten().filter_map(suspect_at).collect();
            if let Some(&first) = causes.first() {
                return (describe(fault, first), causes);
            }
            queue.extend(self.algebra.parts(expr).into_iter().filter(|&part| seen.insert(part)));
        }
        (describe(fault, places.get(&expr).map_or((0, 0), |places| places[0])), Vec::new())
    }

    /// The refusal for a character that `expr` needs and that cannot be written.
    pub(crate) fn blame_missing(&self, expr: ExprId, fault: Fault) -> Refusal {
        let (refusal, causes) = self.blame(expr, fault);
        if !causes.is_empty() {
            return refusal;
        }
        // A part of a constant is no schema. The first schema that holds it is the innermost.
        let mut seen = HashSet::default();
        let holder = self.sites.iter().find(|&&(_, site)| {
            let mut pending = vec![site];
            while let Some(part) = pending.pop_if(|part| *part != expr) {
                if seen.insert(part) && !matches!(self.algebra[part], Expr::Ref(_)) {
                    pending.extend(self.algebra.parts(part));
                }
            }
            !pending.is_empty()
        });
        holder.map_or(refusal, |&(_, site)| self.blame(site, fault).0)
    }

    /// The innermost keyword that `place` is, or lies within.
    pub(crate) fn keyword_around(&self, (source, index): Place) -> Option<Place> {
        let mut outward =
            std::iter::successors(Some(self.resolver.value((source, index))), |value| {
                value.parent()
            });
        let is_keyword = |value: &Json| {
            value.parent().is_some_and(|parent| parent.kind() == Type::Object)
                && Keyword::named(value.key()).is_some()
        };
        outward.find(is_keyword).map(|value| (source, value.index()))
    }

    /// The refusal for a root that no value satisfies, at the innermost schema that is to blame.
    pub(crate) fn blame_emptiness(&mut self) -> Refusal {
        let exprs: HashMap<Place, ExprId> = self.sites.iter().copied().collect();
        let resource = self.resolver.document(0);
        let (mut schema, mut seen) = (resource.root, HashSet::default());
        loop {
            let target = schema
                .get("$ref")
                .and_then(Json::as_str)
                .filter(|address| address.starts_with('#'));
            let target = target.and_then(|address| self.resolver.resolve(resource, address).ok());
            let required: HashSet<_> = schema
                .get("required")
                .into_iter()
                .flat_map(Json::items)
                .filter_map(Json::as_str)
                .collect();
            let members = schema.get("properties").into_iter().flat_map(Json::members);
            let members =
                members.filter(|(name, _)| required.contains(name)).map(|(_, member)| member);
            let parts = schema.get("allOf").into_iter().flat_map(Json::items);
            let items = schema.get("items").filter(|_| schema.get("minItems").is_some());
            let mut needed =
                members.chain(parts).chain(items).chain(target.map(|(_, target)| target));
            let mut is_empty = |inner: &Json| {
                exprs
                    .get(&(0, inner.index()))
                    .is_some_and(|&expr| self.algebra.is_surely_empty(expr) == Ok(true))
            };
            match needed.find(|inner| seen.insert(inner.index()) && is_empty(inner)) {
                Some(inner) => schema = inner,
                None => break,
            }
        }
        let message = "no value satisfies this schema: its keywords contradict each other, or \
            it must contain itself without end";
        Refusal {
            place: (0, schema.index()),
            kind: ErrorKind::Unsatisfiable,
            message: message.into(),
        }
    }
}
