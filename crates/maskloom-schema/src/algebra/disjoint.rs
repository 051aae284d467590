//! Quick proofs that two sets share no value, which spare a `oneOf` its negations.
//!
//! Invariant: "apart" is never wrong. "Not apart" only means that no proof was found.

use foldhash::HashSet;
use smallvec::SmallVec;

use super::{Algebra, Expr, ExprId, Fault, Kind, ObjectShape, Shape, ShapeId, Shapes};

/// Up to this many branches, comparing each pair is quicker than finding a tag.
const FEW_BRANCHES: usize = 24;
/// How many references and combinators a proof looks through.
const LOOK_DEPTH: u32 = 8;
/// How many levels of members and items it descends.
const MAX_MEMBER_DEPTH: u32 = 6;

impl<'a> Algebra<'a> {
    /// Shapes that hold at least the values of `expr`, from what it says outright.
    fn outline(&mut self, expr: ExprId, depth: u32) -> Result<Shapes, Fault> {
        self.work.spend(3)?;
        let mut shapes = Shapes::new();
        match self[expr].clone() {
            Expr::Shapes(shapes) => return Ok(shapes),
            Expr::Ref(slot)
                if depth > 0
                    && let Some(target) = self.slots[slot] =>
            {
                return self.outline(target, depth - 1);
            }
            Expr::Any(parts) | Expr::One(parts) if depth > 0 => {
                for part in parts {
                    shapes.extend(self.outline(part, depth - 1)?);
                }
            }
            Expr::All(parts) if depth > 0 => {
                shapes = self.normal(ExprId::ANY)?;
                for part in parts {
                    let others = self.outline(part, depth - 1)?;
                    for shape in std::mem::take(&mut shapes) {
                        self.work.spend(others.len())?;
                        for &other in &others {
                            if self[shape].kind() == self[other].kind() {
                                shapes.extend(self.intersect(shape, other)?);
                            }
                        }
                    }
                }
            }
            _ => return self.normal(ExprId::ANY),
        }
        Ok(shapes)
    }

    /// Whether no value of `shape` fits `expr`.
    pub(super) fn misses(&mut self, shape: ShapeId, expr: ExprId) -> Result<bool, Fault> {
        self.misses_within(shape, expr, LOOK_DEPTH)
    }

    /// Looks only at what the expression says outright, since its normal form may be far larger.
    fn misses_within(&mut self, shape: ShapeId, expr: ExprId, depth: u32) -> Result<bool, Fault> {
        self.work.spend(3)?;
        let (parts, every) = match self[expr].clone() {
            Expr::Shapes(others) => return self.all_apart(&[shape], &others),
            _ if depth == 0 => return Ok(false),
            Expr::Ref(slot) if let Some(target) = self.slots[slot] => {
                (SmallVec::from([target]), true)
            }
            Expr::Unordered(inner) => (SmallVec::from([inner]), true),
            Expr::All(parts) => (parts, false),
            Expr::Any(parts) | Expr::One(parts) => (parts, true),
            _ => return Ok(false),
        };
        for part in parts {
            if self.misses_within(shape, part, depth - 1)? != every {
                return Ok(!every);
            }
        }
        Ok(every)
    }

    fn all_apart(&mut self, left: &[ShapeId], right: &[ShapeId]) -> Result<bool, Fault> {
        for &a in left {
            for &b in right {
                if !self.are_apart(a, b)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether no value that may be generated for `a` fits `b`.
    pub(crate) fn exprs_apart(&mut self, a: ExprId, b: ExprId) -> Result<bool, Fault> {
        if a == ExprId::NEVER || b == ExprId::NEVER {
            return Ok(true);
        }
        if a == b || a == ExprId::ANY || b == ExprId::ANY {
            return Ok(false);
        }
        if let Some(&known) = self.apart.get(&(a, b)) {
            return Ok(known);
        }
        self.work.spend(25)?;
        // Until it is known otherwise, which also ends a walk around a cycle.
        self.apart.insert((a, b), false);
        if self.apart_depth == MAX_MEMBER_DEPTH {
            return Ok(false);
        }
        self.apart_depth += 1;
        let apart = self.all_miss(a, b);
        self.apart_depth -= 1;
        self.apart.insert((a, b), apart == Ok(true));
        apart
    }

    fn all_miss(&mut self, a: ExprId, b: ExprId) -> Result<bool, Fault> {
        let shapes = match self.probe(|this| this.normal(a))? {
            Some(shapes) => shapes,
            None => self.outline(a, LOOK_DEPTH)?,
        };
        for shape in shapes {
            if !self.misses(shape, b)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn are_apart(&mut self, a: ShapeId, b: ShapeId) -> Result<bool, Fault> {
        self.work.spend(1)?;
        if self[a].kind() != self[b].kind() {
            return Ok(true);
        }
        if a == b || a.is_whole() || b.is_whole() {
            return Ok(false);
        }
        match (self[a].clone(), self[b].clone()) {
            (Shape::Object(a), Shape::Object(b)) => self.objects_apart(&a, &b),
            (Shape::Array(a), Shape::Array(b)) => {
                let length = a.length.and(b.length);
                let distinct = a.prefix.len().max(b.prefix.len()) + 1;
                for position in 0..distinct.min(length.min as usize) {
                    if self.exprs_apart(a.item(position), b.item(position))? {
                        return Ok(true);
                    }
                }
                Ok(length.is_empty())
            }
            _ => Ok(self.intersect(a, b)?.is_none()),
        }
    }

    pub(super) fn objects_apart(
        &mut self,
        a: &ObjectShape<'a>,
        b: &ObjectShape<'a>,
    ) -> Result<bool, Fault> {
        for member in a.members.iter().chain(&b.members).filter(|member| member.need.is_owed()) {
            self.work.spend(5)?;
            let (left, right) = (self.member(a, member.name), self.member(b, member.name));
            if self.exprs_apart(left.value, right.value)? {
                return Ok(true);
            }
        }
        Ok(a.size.and(b.size).is_empty())
    }

    /// Whether many branches each have their own literals, as values or as one required member.
    /// This keeps a long `oneOf` linear.
    pub(super) fn are_tagged(&mut self, branches: &[ExprId]) -> Result<bool, Fault> {
        if branches.len() <= FEW_BRANCHES {
            return Ok(false);
        }
        let forms = branches.iter().map(|&branch| self.outline(branch, LOOK_DEPTH));
        let forms = forms.collect::<Result<Vec<_>, _>>()?;
        let first = forms.iter().flatten().find(|&&shape| self[shape].kind() == Kind::Object);
        let Some(Shape::Object(first)) = first.map(|&shape| self[shape].clone()) else {
            return self.have_own_literals(&forms, "");
        };
        for member in first.members.iter().filter(|member| member.need.is_owed()) {
            if self.have_own_literals(&forms, member.name)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether no literal, or literal of the member `tag`, serves two of `forms`.
    fn have_own_literals(&mut self, forms: &[Shapes], tag: &'a str) -> Result<bool, Fault> {
        let mut taken = HashSet::default();
        for form in forms {
            let mut own = HashSet::default();
            for &shape in form {
                let (nested, values) = match self[shape].clone() {
                    Shape::Object(object) => match self.member(&object, tag) {
                        member if member.need.is_owed() => {
                            (true, self.outline(member.value, LOOK_DEPTH)?)
                        }
                        _ => return Ok(false),
                    },
                    _ => (false, Shapes::from([shape])),
                };
                for value in values {
                    let kind = self[value].kind();
                    match &self[value] {
                        Shape::Word(_) => own.extend([(nested, kind, String::new())]),
                        Shape::Literals(texts) => {
                            own.extend(texts.iter().map(|&text| (nested, kind, text.into())))
                        }
                        Shape::Number(set) if let Some(numbers) = set.as_values() => {
                            own.extend(
                                numbers.iter().map(|number| (nested, kind, number.to_string())),
                            );
                        }
                        _ => return Ok(false),
                    }
                }
            }
            self.work.spend(10 * own.len())?;
            if !own.into_iter().all(|literal| taken.insert(literal)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
