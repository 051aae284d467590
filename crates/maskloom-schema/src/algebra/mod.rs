//! The normal form: every schema becomes a union of shapes, each of one JSON type and free of
//! combinators.
//!
//! Invariant: a shape names the schemas of its members and items by expressions that are brought
//! to normal form only when asked for, and each such expression is a conjunction of the source's
//! own, plain or negated. There are finitely many of those, so recursive schemas terminate.

mod array;
mod breach;
mod contain;
mod disjoint;
mod normal;
mod object;
mod product;
mod shape;
mod string;
mod union;

use std::ops::Index;
use std::rc::Rc;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use smallvec::SmallVec;

use crate::id::id;
use crate::patterns::Patterns;
use crate::work::{Exhausted, Work};
pub(crate) use breach::MAX_DUTIES;
pub(crate) use normal::MAX_NESTING;
pub use shape::Bounds;
pub(crate) use shape::*;

id! {
    /// An expression in an [`Algebra`].
    ExprId
}

impl ExprId {
    /// Every value.
    pub(crate) const ANY: Self = Self(0);
    /// No value.
    pub(crate) const NEVER: Self = Self(1);
}

pub(crate) type Exprs = SmallVec<ExprId, 4>;
pub(crate) type Shapes = SmallVec<ShapeId, 8>;

/// A set of JSON values, as a schema states it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Shapes(Shapes),
    All(Exprs),
    Any(Exprs),
    One(Exprs),
    Not(ExprId),
    /// The expression that is bound to this slot later, which lets a schema contain itself.
    Ref(usize),
    /// Anything but an object with a key outside the given set.
    Keys(ExprId),
    /// A set that is known only roughly. Negation swaps the two, so that either side errs the same
    /// way.
    Rough {
        plain: ExprId,
        negated: ExprId,
    },
    /// The same values, with no say in the order of keys.
    Unordered(ExprId),
}

/// Why an expression has no normal form, or its normal form no machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Exhausted,
    /// Combinators and references nest too deeply around one value.
    TooDeep,
    /// The schema asks itself about the very same value.
    Loop,
    Unsupported {
        keyword: &'static str,
        reason: &'static str,
    },
    /// There are values, but none that can be written without this character.
    Unwritable {
        keyword: &'static str,
        character: char,
    },
}

impl From<Exhausted> for Fault {
    fn from(_: Exhausted) -> Self {
        Self::Exhausted
    }
}

/// The arenas of one schema, and the operations on them.
pub(crate) struct Algebra<'a> {
    pub(crate) patterns: &'a Patterns,
    pub(crate) work: &'a mut Work,
    exprs: IndexSet<Expr, RandomState>,
    shapes: IndexSet<Shape<'a>, RandomState>,
    slots: Vec<Option<ExprId>>,
    memo: normal::Memo,
    products: product::Products,
    /// Pairs of expressions, and whether they are known to share no value.
    apart: HashMap<(ExprId, ExprId), bool>,
    apart_depth: u32,
}

impl<'a> Algebra<'a> {
    /// An algebra with room for about `size` expressions.
    pub(crate) fn new(patterns: &'a Patterns, work: &'a mut Work, size: usize) -> Self {
        let mut algebra = Self {
            patterns,
            work,
            exprs: IndexSet::with_capacity_and_hasher(size + 8, RandomState::default()),
            shapes: IndexSet::with_capacity_and_hasher(size + 12, RandomState::default()),
            slots: Vec::new(),
            memo: normal::Memo::default(),
            products: product::Products::default(),
            apart: HashMap::default(),
            apart_depth: 0,
        };
        algebra.shapes.extend(Kind::ALL.map(Shape::whole));
        algebra.exprs.insert(Expr::Shapes(Kind::ALL.map(ShapeId::whole).into_iter().collect()));
        algebra.exprs.insert(Expr::Shapes(Shapes::new()));
        algebra
    }

    pub(crate) fn expr_count(&self) -> usize {
        self.exprs.len()
    }

    pub(crate) fn shape_count(&self) -> usize {
        self.shapes.len()
    }

    /// Whether free text of a bounded length may have to differ from others, as a key or within a
    /// unique item.
    pub(crate) fn may_use_up_free_text(&self) -> bool {
        self.exprs.iter().any(|expr| matches!(expr, Expr::Keys(_)))
            || self.shapes.iter().any(|shape| matches!(shape, Shape::Array(array) if array.unique))
    }

    pub(crate) fn intern(&mut self, shape: Shape<'a>) -> ShapeId {
        ShapeId::new(self.shapes.insert_full(shape).0)
    }

    pub(crate) fn expr(&mut self, expr: Expr) -> ExprId {
        ExprId::new(self.exprs.insert_full(expr).0)
    }

    /// A reference whose target [`Self::bind`] gives later.
    pub(crate) fn reference(&mut self) -> ExprId {
        self.slots.push(None);
        self.expr(Expr::Ref(self.slots.len() - 1))
    }

    pub(crate) fn bind(&mut self, reference: ExprId, target: ExprId) {
        if let Expr::Ref(slot) = self[reference] {
            self.slots[slot] = Some(target);
        }
    }

    /// What a reference stands for. While the schema is being read, that may not be known yet.
    fn target(&self, slot: usize) -> Result<ExprId, Fault> {
        self.slots[slot].ok_or(Fault::Loop)
    }

    /// The values of other types than `shape`'s, and those of its type that fit it.
    pub(crate) fn if_of_type(&mut self, shape: Shape<'a>) -> ExprId {
        let (kind, shape) = (shape.kind(), self.intern(shape));
        let pick = |other| if other == kind { shape } else { ShapeId::whole(other) };
        self.expr(Expr::Shapes(Kind::ALL.map(pick).into_iter().collect()))
    }

    /// The values that fit `shape`.
    pub(crate) fn only(&mut self, shape: Shape<'a>) -> ExprId {
        let shape = self.intern(shape);
        self.expr(Expr::Shapes(SmallVec::from([shape])))
    }

    pub(crate) fn and(&mut self, a: ExprId, b: ExprId) -> ExprId {
        match (a, b) {
            (ExprId::ANY, other) | (other, ExprId::ANY) => other,
            _ if a == b => a,
            _ => self.all([a, b]),
        }
    }

    /// The conjunction. The order is kept, since it decides the order of keys.
    pub(crate) fn all(&mut self, parts: impl IntoIterator<Item = ExprId>) -> ExprId {
        let mut members = Exprs::new();
        for part in parts {
            match &self[part] {
                _ if part == ExprId::NEVER => return ExprId::NEVER,
                _ if part == ExprId::ANY => {}
                Expr::All(inner) => members.extend(inner.iter()),
                _ => members.push(part),
            }
        }
        if members.len() > 1 {
            self.work.charge(10 + 3 * members.len());
            let mut held = HashSet::with_capacity_and_hasher(members.len(), RandomState::default());
            members.retain(|member| match self[*member] {
                Expr::Unordered(inner) => !held.contains(&inner) && held.insert(*member),
                _ => held.insert(*member),
            });
            held.extend(members.iter().map(|&member| self.ordered(member)));
            let is_held = |expr| match &self[expr] {
                Expr::All(parts) => parts.iter().all(|part| held.contains(part)),
                _ => false,
            } || held.contains(&expr);
            if members.iter().any(|&member| matches!(self[member], Expr::Not(x) if is_held(x))) {
                return ExprId::NEVER;
            }
        }
        match members[..] {
            [] => ExprId::ANY,
            [only] => only,
            _ => self.expr(Expr::All(members)),
        }
    }

    pub(crate) fn any(&mut self, parts: impl IntoIterator<Item = ExprId>) -> ExprId {
        let members: Exprs = parts.into_iter().filter(|&part| part != ExprId::NEVER).collect();
        match members[..] {
            [] => ExprId::NEVER,
            [only] => only,
            _ if members.contains(&ExprId::ANY) => ExprId::ANY,
            _ => self.expr(Expr::Any(members)),
        }
    }

    pub(crate) fn not(&mut self, expr: ExprId) -> ExprId {
        match expr {
            ExprId::ANY => ExprId::NEVER,
            ExprId::NEVER => ExprId::ANY,
            _ if let Expr::Not(inner) = self[expr] => self.unordered(inner),
            _ => self.expr(Expr::Not(self.ordered(expr))),
        }
    }

    /// The same values, with no say in the order of keys.
    pub(crate) fn unordered(&mut self, expr: ExprId) -> ExprId {
        match self[expr] {
            _ if expr == ExprId::ANY || expr == ExprId::NEVER => expr,
            Expr::Not(_) | Expr::Unordered(_) => expr,
            _ => self.expr(Expr::Unordered(expr)),
        }
    }

    /// The expression that [`Self::unordered`] was given.
    fn ordered(&self, expr: ExprId) -> ExprId {
        if let Expr::Unordered(inner) = self[expr] { inner } else { expr }
    }

    /// The rules that a duty is to break.
    pub(crate) fn duty(&self, id: ShapeId) -> Rc<ObjectShape<'a>> {
        let Shape::Object(duty) = &self[id] else { unreachable!("a duty is an object shape") };
        duty.clone()
    }

    /// The members of a conjunction; nothing for any other expression.
    pub(crate) fn conjuncts(&self, expr: ExprId) -> &[ExprId] {
        if let Expr::All(parts) = &self[expr] { parts } else { &[] }
    }

    /// The expressions that `expr` is directly made of, those of its members and items last.
    pub(crate) fn parts(&self, expr: ExprId) -> Vec<ExprId> {
        match &self[expr] {
            Expr::All(parts) | Expr::Any(parts) | Expr::One(parts) => parts.to_vec(),
            Expr::Not(inner) | Expr::Keys(inner) | Expr::Unordered(inner) => vec![*inner],
            Expr::Ref(slot) => Vec::from_iter(self.slots[*slot]),
            Expr::Rough { plain, negated } => vec![*plain, *negated],
            Expr::Shapes(shapes) => {
                shapes.iter().flat_map(|&shape| self[shape].children()).collect()
            }
        }
    }
}

impl Index<ExprId> for Algebra<'_> {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.index()]
    }
}

impl<'a> Index<ShapeId> for Algebra<'a> {
    type Output = Shape<'a>;

    fn index(&self, id: ShapeId) -> &Shape<'a> {
        &self.shapes[id.index()]
    }
}

fn sorted_union<T: Ord + Copy>(a: &[T], b: &[T]) -> Vec<T> {
    let mut union = [a, b].concat();
    union.sort_unstable();
    union.dedup();
    union
}
