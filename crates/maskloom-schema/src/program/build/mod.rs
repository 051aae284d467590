//! Builds a [`Program`]: brings all that the root reaches to normal form, then finds which shapes
//! have a value, and how short, as a least fixed point.
//!
//! Invariant: whatever can fail does so here. Nothing is left for the middle of a generation.

mod array;
mod missing;
mod object;
mod unique;

use super::{Cost, Literals, NO_VALUE, Node, Nodes, Program, Rule, TextRule};
use crate::algebra::{Algebra, ExprId, Fault, Kind, Shape, ShapeId};
use crate::id::Span;
use crate::language::StateId;
use crate::options::Options;
use crate::repertoire::Missing;
use crate::work::Work;

const UNSETTLED: Node = Node {
    shapes: Span { start: 0, end: 0 },
    cost: NO_VALUE,
    cheapest: ShapeId::new(0),
    kinds: 0,
    is_plentiful: false,
};

/// The program, or `None` if the root has no value. A fault comes with the expression it lies in.
pub(crate) fn build(
    algebra: &mut Algebra,
    root: ExprId,
    options: &Options,
) -> Result<Option<Program>, (ExprId, Fault)> {
    let missing = &algebra.patterns.repertoire.json;
    let mut builder = settled(algebra, root, options, missing)?;
    if builder.has_value() {
        builder.prune();
        return Ok(Some(builder.program));
    }
    let Some(loss) = builder.find_loss() else { return Ok(None) };
    // The loss is to blame only if there would be a value without it.
    match settled(algebra, root, options, &Missing::default()) {
        Ok(builder) if !builder.has_value() => Ok(None),
        _ => Err(loss),
    }
}

/// A builder that has all rules and their costs.
fn settled<'b, 'a>(
    algebra: &'b mut Algebra<'a>,
    root: ExprId,
    options: &'b Options,
    missing: &'b Missing,
) -> Result<Builder<'b, 'a>, (ExprId, Fault)> {
    let size = algebra.expr_count() + 8;
    let program = Program {
        root,
        whitespace: options.whitespace,
        missing: missing.bytes,
        nodes: Nodes(Vec::with_capacity(size)),
        rules: Vec::with_capacity(algebra.shape_count() + 8),
        listed: Vec::with_capacity(2 * size),
        literals: Literals::with_capacity(4 * size),
        order: Vec::with_capacity(size),
        is_recursive: false,
    };
    let may_use_up_free_text = !missing.is_empty() && algebra.may_use_up_free_text();
    let mut builder = Builder {
        algebra,
        options,
        missing,
        may_use_up_free_text,
        program,
        costs: Vec::new(),
        unique: Vec::new(),
    };
    builder.reach(root)?;
    builder.settle_with_unique_items()?;
    Ok(builder)
}

struct Builder<'b, 'a> {
    algebra: &'b mut Algebra<'a>,
    options: &'b Options,
    missing: &'b Missing,
    /// As [`Algebra::may_use_up_free_text`], if anything is missing.
    may_use_up_free_text: bool,
    program: Program,
    /// By shape.
    costs: Vec<Cost>,
    /// The arrays of unique items, each with a node that lists it.
    unique: Vec<(ExprId, ShapeId)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    No,
    Underway,
    Done,
}

impl Builder<'_, '_> {
    fn has_value(&self) -> bool {
        self.program.nodes[self.program.root].cost != NO_VALUE
    }

    /// Makes the node and the rules of all that `root` reaches, depth first.
    fn reach(&mut self, root: ExprId) -> Result<(), (ExprId, Fault)> {
        let mut visits = Vec::new();
        let mut pending = Vec::with_capacity(32);
        pending.push((root, false));
        while let Some((expr, is_leaving)) = pending.pop() {
            visits.resize(self.algebra.expr_count(), Visit::No);
            match visits[expr.index()] {
                _ if is_leaving => {
                    visits[expr.index()] = Visit::Done;
                    self.program.order.push(expr);
                }
                Visit::Done => {}
                // Any value at all is a cycle too, but one whose cost needs no second round.
                Visit::Underway => self.program.is_recursive |= expr != ExprId::ANY,
                Visit::No => {
                    visits[expr.index()] = Visit::Underway;
                    pending.push((expr, true));
                    self.add_node(expr).map_err(|fault| (expr, fault))?;
                    let before = pending.len();
                    for &(_, shape) in self.program.shapes(expr) {
                        pending.extend(
                            self.program.rule(shape).choices().map(|choice| (choice.node, false)),
                        );
                    }
                    self.algebra
                        .work
                        .spend(10 + 4 * (pending.len() - before))
                        .map_err(|cause| (expr, cause.into()))?;
                }
            }
        }
        Ok(())
    }

    fn add_node(&mut self, expr: ExprId) -> Result<(), Fault> {
        let shapes = self.algebra.normal(expr)?;
        for &shape in &shapes {
            if self.add_rule(shape)?
                && matches!(self.program.rule(shape), Rule::Array(array) if array.is_unique)
            {
                self.unique.push((expr, shape));
            }
        }
        let listed = shapes.iter().map(|&shape| (self.algebra[shape].kind(), shape));
        let nodes = &mut self.program.nodes.0;
        nodes.resize(self.algebra.expr_count(), UNSETTLED);
        nodes[expr.index()].shapes = Span::append(&mut self.program.listed, listed);
        Ok(())
    }

    /// Says whether the rule is new.
    fn add_rule(&mut self, shape: ShapeId) -> Result<bool, Fault> {
        self.program.rules.resize_with(self.algebra.shape_count(), || Rule::Unreached);
        if !matches!(self.program.rule(shape), Rule::Unreached) {
            return Ok(false);
        }
        self.program.rules[shape.index()] = match self.algebra[shape].clone() {
            Shape::Word(kind) => Rule::Word(kind),
            Shape::Number(set) => Rule::Number(set),
            Shape::Literals(texts) => {
                self.algebra.work.spend(texts.iter().map(|text| 4 + text.len() / 4).sum())?;
                let mut texts = smallvec::SmallVec::<_, 16>::from(&*texts);
                texts.retain(|text| self.missing.first_in(text).is_none());
                if texts.is_empty() {
                    Rule::Unreached
                } else {
                    Rule::Literals(self.program.literals.add(&mut texts, |text| text))
                }
            }
            Shape::Text(_) | Shape::Except(..) => match self.algebra.as_text(shape)? {
                Some(text) if let Some(text) = self.writable(text.clone())? => {
                    Rule::Text(TextRule::new(text, self.algebra.work)?)
                }
                _ => Rule::Unreached,
            },
            Shape::Array(array) => Rule::Array(self.array(&array)?.into()),
            Shape::Object(object) => Rule::Object(self.object(&object)?.into()),
        };
        Ok(true)
    }

    /// Lowers costs from "no value" until none changes. The sorted shapes of `withheld` get their
    /// own cost, but give none to a node.
    fn settle(&mut self, withheld: &[ShapeId]) -> Result<(), Fault> {
        let Program { nodes, rules, listed, literals, order, is_recursive, .. } = &mut self.program;
        self.costs.clear();
        self.costs.resize(rules.len(), NO_VALUE);
        nodes.0.iter_mut().for_each(|node| node.cost = NO_VALUE);
        if let Some(any) = nodes.0.first_mut().filter(|any| !any.shapes.is_empty()) {
            (any.cost, any.cheapest) = (1, ShapeId::whole(Kind::Number));
        }
        let mut rounds = vec![0; rules.len()];
        for round in 1.. {
            let mut changed = false;
            for &expr in &*order {
                for &(_, shape) in &listed[nodes[expr].shapes.range()] {
                    let known = &mut self.costs[shape.index()];
                    if std::mem::replace(&mut rounds[shape.index()], round) != round {
                        let rule = &mut rules[shape.index()];
                        *known = cost(rule, nodes, literals, *known, self.algebra.work).min(*known);
                        // Spending afterwards also catches a search that was cut short.
                        self.algebra.work.spend(2 + rule.choices().count())?;
                    }
                    let node = &mut nodes.0[expr.index()];
                    if *known < node.cost && withheld.binary_search(&shape).is_err() {
                        (node.cost, node.cheapest, changed) = (*known, shape, true);
                    }
                }
            }
            if !changed || !*is_recursive {
                break;
            }
        }
        Ok(())
    }

    /// Takes the shapes that have no value out of the nodes.
    fn prune(&mut self) {
        let Program { nodes, rules, listed, order, .. } = &mut self.program;
        for expr in &*order {
            let node = &mut nodes.0[expr.index()];
            let mut end = node.shapes.start as usize;
            for index in node.shapes.range() {
                let (kind, shape) = listed[index];
                if self.costs[shape.index()] != NO_VALUE {
                    listed[end] = (kind, shape);
                    node.kinds |= kind.bit();
                    end += 1;
                }
            }
            node.shapes.end = end as u32;
        }
        for rule in rules {
            if let Rule::Object(object) = rule {
                object.prepare();
            }
        }
    }
}

fn cost(rule: &mut Rule, nodes: &Nodes, literals: &Literals, known: Cost, work: &mut Work) -> Cost {
    match rule {
        Rule::Array(array) => array.settle(nodes, known, work),
        Rule::Object(object) => object.settle(nodes, known, work),
        _ if known != NO_VALUE => known,
        Rule::Unreached => NO_VALUE,
        Rule::Word(Kind::False) => 5,
        Rule::Word(_) => 4,
        Rule::Number(set) if set.accepts(b"0") || set.accepts(b"1") => 1,
        Rule::Number(set) => {
            let mut text = Vec::new();
            set.complete(b"", &mut text);
            text.len() as Cost
        }
        Rule::Literals(span) => literals.shortest(*span).len() as Cost + 1,
        Rule::Text(text) => text.to_finish(StateId::START, 0).map_or(NO_VALUE, |chars| chars + 2),
    }
}
