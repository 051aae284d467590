//! Lays a parsed pattern out as a graph with epsilon edges, then removes them.
//!
//! Invariant: a part is built after what follows it, and a counted repeat nests its optional copies
//! (`a{0,3}` is `(a(aa?)?)?`), so the edges stay linear in the unrolled pattern.

use super::alphabet::Alphabet;
use super::automaton::Automaton;
use super::look::{self, Judge};
use super::rows::Rows;
use super::syntax::{Expr, Look, Pattern, SetId, UNBOUNDED};
use super::{ClassId, StateId};
use crate::work::{Exhausted, Work};

/// How much of the text a pattern must match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Anywhere,
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct NodeId(pub u32);

impl NodeId {
    pub const FAIL: Self = Self(0);
    pub const ACCEPT: Self = Self(1);
    pub const ACCEPT_REST: Self = Self(2);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Node {
    Fail,
    /// Accepts if the text ends here.
    Accept,
    /// Accepts whatever follows.
    AcceptRest,
    ReadSet(SetId, NodeId),
    ReadClass(ClassId, NodeId),
    Split(NodeId, NodeId),
    Start(NodeId),
    End(NodeId),
    /// Passes if the graph's judge of this number says `holds`.
    Look {
        judge: u32,
        holds: bool,
        next: NodeId,
    },
}

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub entry: NodeId,
}

impl Graph {
    pub fn new() -> Self {
        let mut nodes = Vec::with_capacity(64);
        nodes.extend([Node::Fail, Node::Accept, Node::AcceptRest]);
        Self { nodes, entry: NodeId::FAIL }
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn split(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (a, b) {
            (NodeId::ACCEPT_REST, _) | (_, NodeId::FAIL) => a,
            (_, NodeId::ACCEPT_REST) | (NodeId::FAIL, _) => b,
            _ => self.add(Node::Split(a, b)),
        }
    }

    /// The automaton whose states are the entry and the nodes that follow a character.
    fn without_epsilons(
        &self,
        sets: &Rows<ClassId>,
        class_count: usize,
        work: &mut Work,
    ) -> Result<Automaton, Exhausted> {
        let mut automaton = Automaton::new(class_count, self.nodes.len());
        let mut state_of = vec![None; self.nodes.len()];
        let mut node_of = Vec::with_capacity(self.nodes.len());
        node_of.push(self.entry);
        if !self.nodes.iter().any(|node| matches!(node, Node::Start(_))) {
            state_of[self.entry.index()] = Some(StateId::START);
        }
        // The state that last visited each node, before and after passing a `$`.
        let mut visitor = vec![[u32::MAX; 2]; self.nodes.len()];
        let (mut stack, mut reads) = (Vec::with_capacity(16), Vec::with_capacity(16));
        let mut edges = Vec::with_capacity(2 * class_count);
        while let Some(&origin) = node_of.get(automaton.len()) {
            let state = StateId::new(automaton.len());
            let (mut accepting, mut universal, mut visits) = (false, false, 0);
            stack.push((origin, false));
            while let Some((id, ended)) = stack.pop() {
                visits += 1;
                if std::mem::replace(&mut visitor[id.index()][ended as usize], state.0) == state.0 {
                    continue;
                }
                match &self.nodes[id.index()] {
                    Node::AcceptRest if !ended => universal = true,
                    Node::Accept | Node::AcceptRest => accepting = true,
                    Node::ReadSet(set, next) if !ended => {
                        reads.push((&sets[set.0 as usize], *next))
                    }
                    Node::ReadClass(class, next) if !ended => {
                        reads.push((std::slice::from_ref(class), *next));
                    }
                    &Node::Split(a, b) => stack.extend([(b, ended), (a, ended)]),
                    &Node::Start(next) if state == StateId::START => stack.push((next, ended)),
                    &Node::End(next) => stack.push((next, true)),
                    _ => {}
                }
            }
            work.spend(visits)?;
            if universal {
                reads.clear();
                edges.extend((0..class_count).map(|class| (ClassId::new(class), state)));
            }
            for (classes, next) in reads.drain(..).filter(|(classes, _)| !classes.is_empty()) {
                let target = *state_of[next.index()].get_or_insert_with(|| {
                    node_of.push(next);
                    StateId::new(node_of.len() - 1)
                });
                work.spend(2 * classes.len())?;
                edges.extend(classes.iter().map(|&class| (class, target)));
            }
            automaton.add_state(accepting || universal, &mut edges, work)?;
        }
        Ok(automaton)
    }
}

/// The untrimmed automaton of a pattern.
pub(super) fn compile(
    pattern: &Pattern,
    extent: Extent,
    work: &mut Work,
) -> Result<(Alphabet, Automaton), Exhausted> {
    let (alphabet, sets) = Alphabet::separating(&pattern.sets, work)?;
    let mut builder = Builder::new(pattern, &sets, alphabet.len(), false, work);
    let end = if extent == Extent::Whole { NodeId::ACCEPT } else { NodeId::ACCEPT_REST };
    let mut entry = builder.build(pattern.root, end)?;
    if extent == Extent::Anywhere && !is_anchored(pattern, pattern.root) {
        entry = builder.skip_to(entry)?;
    }
    Ok((alphabet, builder.finish(entry)?))
}

/// Whether `expr` plainly matches only at the start of the text.
fn is_anchored(pattern: &Pattern, expr: Expr) -> bool {
    let anchored = |&item: &Expr| is_anchored(pattern, item);
    match expr {
        Expr::Sequence(items) => pattern.list(items).first().is_some_and(anchored),
        Expr::Choice(branches) => pattern.list(branches).iter().all(anchored),
        _ => expr == Expr::Start,
    }
}

struct Builder<'a> {
    pattern: &'a Pattern,
    sets: &'a Rows<ClassId>,
    /// The number of classes of characters. The class of this number is a judge's mark.
    class_count: usize,
    /// Whether this is the graph of a judge.
    marked: bool,
    graph: Graph,
    judges: Vec<Judge>,
    work: &'a mut Work,
}

impl<'a> Builder<'a> {
    fn new(
        pattern: &'a Pattern,
        sets: &'a Rows<ClassId>,
        class_count: usize,
        marked: bool,
        work: &'a mut Work,
    ) -> Self {
        Self { pattern, sets, class_count, marked, graph: Graph::new(), judges: Vec::new(), work }
    }

    fn finish(mut self, entry: NodeId) -> Result<Automaton, Exhausted> {
        self.graph.entry = entry;
        if !self.judges.is_empty() {
            self.graph = look::resolve(&self.graph, &self.judges, self.sets, self.work)?;
        }
        let class_count = self.class_count + usize::from(self.marked);
        self.graph.without_epsilons(self.sets, class_count, self.work)
    }

    /// The node that matches `expr` and goes on to `next`.
    fn build(&mut self, expr: Expr, next: NodeId) -> Result<NodeId, Exhausted> {
        self.work.spend(16)?;
        let pattern = self.pattern;
        Ok(match expr {
            Expr::Set(set) => self.graph.add(Node::ReadSet(set, next)),
            Expr::Sequence(items) => {
                pattern.list(items).iter().try_rfold(next, |next, &item| self.build(item, next))?
            }
            Expr::Choice(branches) => {
                let mut others = NodeId::FAIL;
                for &branch in pattern.list(branches) {
                    let branch = self.build(branch, next)?;
                    others = self.graph.split(others, branch);
                }
                others
            }
            Expr::Repeat { body, min, max } => {
                self.repeat(pattern.list(body)[0], min, max, next)?
            }
            // The mark is no character, so in a judge the anchors must look past it.
            Expr::Start | Expr::End if self.marked => {
                let behind = expr == Expr::Start;
                self.look(Look { body: Pattern::ANY_CHARACTER, behind, negated: true }, next)?
            }
            Expr::Start => self.graph.add(Node::Start(next)),
            Expr::End => self.graph.add(Node::End(next)),
            Expr::Look(look) => self.look(look, next)?,
        })
    }

    fn repeat(
        &mut self,
        body: Expr,
        mut min: u32,
        max: u32,
        next: NodeId,
    ) -> Result<NodeId, Exhausted> {
        let mut entry = next;
        if next == NodeId::ACCEPT_REST {
            // Optional copies add nothing to a match that is already certain.
        } else if max == UNBOUNDED {
            let again = self.graph.add(Node::Fail);
            let first = self.build(body, again)?;
            self.graph.nodes[again.index()] = Node::Split(first, next);
            entry = if min == 0 { again } else { first };
            min = min.saturating_sub(1);
        } else {
            for _ in min..max {
                let copy = self.build(body, entry)?;
                entry = self.graph.split(copy, next);
            }
        }
        (0..min).try_fold(entry, |next, _| self.build(body, next))
    }

    /// The node that skips any text and goes on to `next`.
    fn skip_to(&mut self, next: NodeId) -> Result<NodeId, Exhausted> {
        self.repeat(Expr::Set(SetId::ANY), 0, UNBOUNDED, next)
    }

    fn look(&mut self, look: Look, next: NodeId) -> Result<NodeId, Exhausted> {
        let question = (look.body, look.behind);
        self.work.spend(self.judges.len())?;
        let known = self.judges.iter().position(|judge| judge.question == question);
        let judge = known.unwrap_or(self.judges.len()) as u32;
        if known.is_none() {
            let automaton = self.marked_texts(look)?;
            self.judges.push(Judge::new(question, automaton, self.work)?);
        }
        Ok(self.graph.add(Node::Look { judge, holds: !look.negated, next }))
    }

    /// The automaton of the texts with a mark at a place where the body of `look` is found.
    fn marked_texts(&mut self, look: Look) -> Result<Automaton, Exhausted> {
        self.work.spend(200)?;
        let mark = ClassId::new(self.class_count);
        let body = Expr::Sequence(look.body);
        let mut inner = Builder::new(self.pattern, self.sets, self.class_count, true, self.work);
        let found = if look.behind {
            let mark = inner.graph.add(Node::ReadClass(mark, NodeId::ACCEPT_REST));
            inner.build(body, mark)?
        } else {
            let body = inner.build(body, NodeId::ACCEPT_REST)?;
            inner.graph.add(Node::ReadClass(mark, body))
        };
        let entry = inner.skip_to(found)?;
        inner.finish(entry)
    }
}
