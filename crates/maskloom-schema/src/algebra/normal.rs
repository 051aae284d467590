//! Brings an expression to normal form by applying it to one shape at a time.
//!
//! Negation is never computed on its own, only taken away from a shape. What the shape already
//! demands then shows most branches of a `oneOf` to be disjoint, and nothing is negated at all.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Algebra, Expr, ExprId, Fault, Kind, Shape, ShapeId, Shapes};
use crate::id::Span;

/// The deepest nesting of combinators and references around one value.
pub(crate) const MAX_NESTING: u32 = 200;
/// How many levels of members a look-ahead descends.
const MAX_PROBES: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Use {
    Keep,
    /// Keep, but take no key order from it.
    Test,
    Remove,
}

#[derive(Clone, Copy, Default)]
enum Form {
    #[default]
    Unknown,
    Underway,
    Known(Span),
}

#[derive(Default)]
pub(super) struct Memo {
    forms: Vec<Form>,
    applied: HashMap<(ShapeId, ExprId, Use), Form>,
    pool: Vec<ShapeId>,
    nesting: u32,
    probes: u32,
}

impl Memo {
    /// The stored answer, if there is one.
    fn recall(&self, form: Form) -> Option<Result<Shapes, Fault>> {
        match form {
            Form::Known(span) => Some(Ok(Shapes::from(&self.pool[span.range()]))),
            Form::Underway => Some(Err(Fault::Loop)),
            Form::Unknown if self.nesting >= MAX_NESTING => Some(Err(Fault::TooDeep)),
            Form::Unknown => None,
        }
    }

    fn store(&mut self, result: &Result<Shapes, Fault>) -> Form {
        match result {
            Ok(shapes) => Form::Known(Span::append(&mut self.pool, shapes.iter().copied())),
            Err(_) => Form::Unknown,
        }
    }
}

impl Algebra<'_> {
    /// The shapes whose union is `expr`, sorted by kind and then by id.
    pub(crate) fn normal(&mut self, expr: ExprId) -> Result<Shapes, Fault> {
        if let Expr::Shapes(shapes) = &self[expr] {
            return Ok(shapes.clone());
        }
        self.memo.forms.resize(self.exprs.len(), Form::Unknown);
        if let Some(answer) = self.memo.recall(self.memo.forms[expr.index()]) {
            return answer;
        }
        self.memo.forms[expr.index()] = Form::Underway;
        self.memo.nesting += 1;
        let result = self.expand(expr);
        self.memo.nesting -= 1;
        self.memo.forms[expr.index()] = self.memo.store(&result);
        result
    }

    /// The normal form, if it takes no work.
    pub(super) fn known_normal(&self, expr: ExprId) -> Option<&[ShapeId]> {
        match (&self[expr], self.memo.forms.get(expr.index())) {
            (Expr::Shapes(shapes), _) => Some(shapes),
            (_, Some(Form::Known(span))) => Some(&self.memo.pool[span.range()]),
            _ => None,
        }
    }

    fn expand(&mut self, expr: ExprId) -> Result<Shapes, Fault> {
        let everything = Kind::ALL.map(ShapeId::whole);
        match self[expr].clone() {
            Expr::Ref(slot) => self.normal(self.target(slot)?),
            Expr::Rough { plain, .. } => self.normal(plain),
            Expr::Any(branches) => self.unite(&branches, Self::normal),
            Expr::One(branches) if self.are_tagged(&branches)? => {
                self.unite(&branches, Self::normal)
            }
            Expr::All(parts) if !matches!(self[parts[0]], Expr::Not(_)) => {
                let first = self.normal(parts[0])?;
                self.apply_all(first, &parts[1..], Use::Keep)
            }
            _ => self.unite(&everything, |this, shape| this.apply(shape, expr, Use::Keep)),
        }
    }

    /// Runs a look-ahead that only serves to prune. It gives up where the answer is still being
    /// worked out, or lies too deep.
    pub(super) fn probe<T>(
        &mut self,
        look: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        if self.memo.probes == MAX_PROBES {
            return Ok(None);
        }
        self.memo.probes += 1;
        let result = look(self);
        self.memo.probes -= 1;
        match result {
            Err(Fault::Exhausted) => Err(Fault::Exhausted),
            other => Ok(other.ok()),
        }
    }

    /// Whether `expr` is seen to hold no value. It may hold none without being seen to.
    pub(crate) fn is_surely_empty(&mut self, expr: ExprId) -> Result<bool, Fault> {
        if let Expr::Shapes(shapes) = &self[expr] {
            return Ok(shapes.is_empty());
        }
        Ok(self.probe(|this| this.normal(expr))?.is_some_and(|shapes| shapes.is_empty()))
    }

    /// Whether every value of `a` is seen to be one of `b`.
    pub(super) fn surely_implies(&mut self, a: ExprId, b: ExprId) -> Result<bool, Fault> {
        if self.expr_contains(b, a) {
            return Ok(true);
        }
        let not_b = self.not(b);
        let rest = self.and(a, not_b);
        self.is_surely_empty(rest)
    }

    /// The union of what `each` makes of the inputs.
    fn unite<T: Copy>(
        &mut self,
        inputs: &[T],
        each: impl FnMut(&mut Self, T) -> Result<Shapes, Fault>,
    ) -> Result<Shapes, Fault> {
        let shapes = self.gather(inputs, each)?;
        self.simplify(shapes, &[])
    }

    /// The same for a union that is already simple, of which `each` mostly changes little.
    fn narrow(
        &mut self,
        union: &[ShapeId],
        each: impl FnMut(&mut Self, ShapeId) -> Result<Shapes, Fault>,
    ) -> Result<Shapes, Fault> {
        let shapes = self.gather(union, each)?;
        self.simplify(shapes, union)
    }

    fn gather<T: Copy>(
        &mut self,
        inputs: &[T],
        mut each: impl FnMut(&mut Self, T) -> Result<Shapes, Fault>,
    ) -> Result<Shapes, Fault> {
        let mut shapes = Shapes::new();
        for &input in inputs {
            let more = each(self, input)?;
            self.work.spend(more.len())?;
            shapes.extend(more);
        }
        Ok(shapes)
    }

    /// Applies each of `exprs` in turn, the negated ones last, when most is known.
    fn apply_all(
        &mut self,
        mut shapes: Shapes,
        exprs: &[ExprId],
        how: Use,
    ) -> Result<Shapes, Fault> {
        for negated in [false, true] {
            for &expr in exprs {
                if !shapes.is_empty() && matches!(self[expr], Expr::Not(_)) == negated {
                    shapes = self.narrow(&shapes, |this, shape| this.apply(shape, expr, how))?;
                }
            }
        }
        Ok(shapes)
    }

    /// The part of `shape` that lies inside `expr`, or outside it.
    fn apply(&mut self, shape: ShapeId, expr: ExprId, how: Use) -> Result<Shapes, Fault> {
        self.work.spend(10)?;
        if let Expr::Shapes(others) = &self[expr] {
            self.work.charge(others.len() / 2);
            let kind = self[shape].kind();
            let others =
                others.iter().copied().filter(|&other| self[other].kind() == kind).collect();
            return self.apply_shapes(shape, others, how);
        }
        let key = (shape, expr, how);
        if let Some(answer) =
            self.memo.recall(self.memo.applied.get(&key).copied().unwrap_or_default())
        {
            return answer;
        }
        self.work.spend(20)?;
        self.memo.applied.insert(key, Form::Underway);
        self.memo.nesting += 1;
        let result = self.apply_combinator(shape, expr, how);
        self.memo.nesting -= 1;
        let form = self.memo.store(&result);
        self.memo.applied.insert(key, form);
        result
    }

    fn apply_shapes(&mut self, shape: ShapeId, others: Shapes, how: Use) -> Result<Shapes, Fault> {
        if how != Use::Remove {
            return self.unite(&others, |this, other| {
                let other = if how == Use::Test { this.without_order(other) } else { other };
                Ok(this.intersect(shape, other)?.into_iter().collect())
            });
        }
        let mut left: Shapes = SmallVec::from([shape]);
        for other in others {
            left = self.narrow(&left, |this, shape| this.subtract(shape, other))?;
        }
        Ok(left)
    }

    fn apply_combinator(
        &mut self,
        shape: ShapeId,
        expr: ExprId,
        how: Use,
    ) -> Result<Shapes, Fault> {
        let remove = how == Use::Remove;
        match self[expr].clone() {
            Expr::Shapes(_) => self.apply(shape, expr, how),
            Expr::Ref(slot) => self.apply(shape, self.target(slot)?, how),
            Expr::Not(inner) => {
                self.apply(shape, inner, if remove { Use::Test } else { Use::Remove })
            }
            Expr::Unordered(inner) => {
                self.apply(shape, inner, if remove { how } else { Use::Test })
            }
            Expr::Rough { plain, negated } => {
                self.apply(shape, if remove { negated } else { plain }, how)
            }
            Expr::Keys(keys) => {
                let strings = self.apply(ShapeId::whole(Kind::String), keys, how)?;
                let object = self.object_of_keys(strings, !remove)?;
                let object = self.if_of_type(Shape::Object(object.into()));
                self.apply(shape, object, how)
            }
            Expr::All(parts) if !remove => self.apply_all(SmallVec::from([shape]), &parts, how),
            Expr::All(parts) => self.remove_all(shape, &parts),
            Expr::One(branches) if !self.are_tagged(&branches)? => match how {
                Use::Remove => self.not_exactly_one(shape, &branches),
                _ => self.exactly_one(shape, &branches, how),
            },
            Expr::Any(branches) | Expr::One(branches) => match how {
                Use::Remove => self.apply_all(SmallVec::from([shape]), &branches, how),
                _ => self.unite(&branches, |this, branch| this.apply(shape, branch, how)),
            },
        }
    }

    /// The part of `shape` that fails one of `parts`.
    fn remove_all(&mut self, shape: ShapeId, parts: &[ExprId]) -> Result<Shapes, Fault> {
        // One part that misses the shape settles it, and spares negating the others.
        for &part in parts {
            if self.misses(shape, part)? {
                return Ok(SmallVec::from([shape]));
            }
        }
        self.unite(parts, |this, part| this.apply(shape, part, Use::Remove))
    }

    fn exactly_one(
        &mut self,
        shape: ShapeId,
        branches: &[ExprId],
        how: Use,
    ) -> Result<Shapes, Fault> {
        let mut result = Shapes::new();
        for (chosen, &branch) in branches.iter().enumerate() {
            let mut shapes = self.apply(shape, branch, how)?;
            for (index, &other) in branches.iter().enumerate() {
                if index != chosen && !shapes.is_empty() {
                    shapes =
                        self.narrow(&shapes, |this, shape| match this.misses(shape, other)? {
                            true => Ok(SmallVec::from([shape])),
                            false => this.apply(shape, other, Use::Remove),
                        })?;
                }
            }
            result.extend(shapes);
        }
        self.simplify(result, &[])
    }

    /// The part of `shape` that fits no branch, or two.
    fn not_exactly_one(&mut self, shape: ShapeId, branches: &[ExprId]) -> Result<Shapes, Fault> {
        let mut result = self.apply_all(SmallVec::from([shape]), branches, Use::Remove)?;
        for (index, &first) in branches.iter().enumerate() {
            for part in self.apply(shape, first, Use::Test)? {
                for &second in &branches[index + 1..] {
                    result.extend(self.apply(part, second, Use::Test)?);
                }
            }
        }
        self.simplify(result, &[])
    }

    /// The values of both shapes, which are of one kind. `None` only if there are none.
    pub(crate) fn intersect(&mut self, a: ShapeId, b: ShapeId) -> Result<Option<ShapeId>, Fault> {
        if a == b || b.is_whole() {
            return Ok(Some(a));
        }
        if a.is_whole() {
            return Ok(Some(b));
        }
        let shape = match (self[a].clone(), self[b].clone()) {
            (Shape::Number(a), Shape::Number(b)) => a.intersect(&b, self.work)?.map(Shape::Number),
            (Shape::Array(a), Shape::Array(b)) => self.intersect_arrays(&a, &b)?,
            (Shape::Object(a), Shape::Object(b)) => self.intersect_objects(&a, &b)?,
            (a, b) => self.intersect_strings(&a, &b)?,
        };
        Ok(shape.map(|shape| self.intern(shape)))
    }

    /// The values of `a` that are not of `b`, which is of the same kind and has no duties.
    pub(crate) fn subtract(&mut self, a: ShapeId, b: ShapeId) -> Result<Shapes, Fault> {
        if b.is_whole() {
            return Ok(Shapes::new());
        }
        if self.are_apart(a, b)? {
            return Ok(SmallVec::from([a]));
        }
        let parts = match (self[a].clone(), self[b].clone()) {
            (Shape::Number(a), Shape::Number(b)) => {
                a.subtract(&b, self.work)?.into_iter().map(Shape::Number).collect()
            }
            (Shape::Array(a), Shape::Array(b)) => self.subtract_arrays(&a, &b)?,
            (Shape::Object(a), Shape::Object(b)) => self.subtract_objects(&a, &b)?,
            (a, b) => self.subtract_strings(&a, &b)?,
        };
        Ok(parts.into_iter().map(|part| self.intern(part)).collect())
    }
}
