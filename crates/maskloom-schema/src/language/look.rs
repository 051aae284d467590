//! Rewrites a graph so that it needs no look-around.
//!
//! An assertion is a language of texts with one mark in them: `before # after` is in it if the
//! assertion holds between `before` and `after`. Its deterministic automaton is a [`Judge`]. Every
//! judge reads along with the text. Where a path meets an assertion, it hands the mark to a copy of
//! that judge, and owes the verdict that the copy gives at the end of the text. Look-ahead and
//! look-behind differ only in where their body lies, and nested ones are resolved first.
//!
//! Invariant: a node of the result stands for a node of the source, the state of each judge, and
//! the verdicts owed.

use super::automaton::Automaton;
use super::graph::{Graph, Node, NodeId};
use super::rows::{Interner, Rows};
use super::syntax::{ListId, SetId};
use super::{ClassId, StateId};
use crate::work::{Exhausted, Work};

/// Decides whether a body is found at a marked place. The mark is the last class.
pub(super) struct Judge {
    /// The body, and whether it lies behind the mark.
    pub question: (ListId, bool),
    automaton: Automaton,
    /// The states that say yes whatever follows.
    certain: Vec<bool>,
    /// Whether the text before the mark is of no account, so that it need not read along.
    forgetful: bool,
}

impl Judge {
    pub fn new(
        question: (ListId, bool),
        texts: Automaton,
        work: &mut Work,
    ) -> Result<Self, Exhausted> {
        let mut automaton = texts.trimmed();
        if !automaton.deterministic {
            automaton = automaton.determinised(work)?;
        }
        let automaton = automaton.minimised();
        let characters = automaton.class_count - 1;
        let certain =
            automaton.states().map(|state| automaton.is_sink(state, characters)).collect();
        let forgetful = automaton.loops_on(StateId::START, characters);
        Ok(Self { question, automaton, certain, forgetful })
    }

    fn mark(&self) -> ClassId {
        ClassId::new(self.automaton.class_count - 1)
    }

    fn step(&self, state: StateId, class: ClassId) -> Option<StateId> {
        self.automaton.search(state, class).first().copied()
    }
}

/// A judge at work. One that can only say no is left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Trial {
    judge: u32,
    /// The verdict that the path needs, or `None` for the judge that has seen no mark.
    owed: Option<bool>,
    state: StateId,
}

pub(super) fn resolve(
    source: &Graph,
    judges: &[Judge],
    sets: &Rows<ClassId>,
    work: &mut Work,
) -> Result<Graph, Exhausted> {
    let mut resolver = Resolver {
        judges,
        sets,
        graph: Graph::new(),
        dockets: Interner::new(),
        nodes: foldhash::HashMap::default(),
        pending: Vec::new(),
        trials: Vec::new(),
        work,
    };
    let unmarked = |judge| Trial { judge, owed: None, state: StateId::START };
    let readers = (0..judges.len() as u32).filter(|&judge| !judges[judge as usize].forgetful);
    resolver.trials.extend(readers.map(unmarked));
    resolver.graph.entry = resolver.enter(source.entry)?;
    while let Some((id, origin, docket)) = resolver.pending.pop() {
        resolver.graph.nodes[id.index()] = resolver.expand(source.nodes[origin.index()], docket)?;
    }
    Ok(resolver.graph)
}

/// A sorted set of trials, as a row of [`Resolver::dockets`].
type Docket = usize;

struct Resolver<'a> {
    judges: &'a [Judge],
    sets: &'a Rows<ClassId>,
    graph: Graph,
    dockets: Interner<Trial>,
    nodes: foldhash::HashMap<(u32, u32), NodeId>,
    /// The nodes still to be filled in, with what each stands for.
    pending: Vec<(NodeId, NodeId, Docket)>,
    /// The docket being drawn up.
    trials: Vec<Trial>,
    work: &'a mut Work,
}

impl Resolver<'_> {
    fn node(&mut self, origin: NodeId, docket: Docket) -> NodeId {
        let accepts = origin == NodeId::ACCEPT || origin == NodeId::ACCEPT_REST;
        if accepts && self.dockets.rows[docket].is_empty() {
            return origin;
        }
        *self.nodes.entry((origin.0, docket as u32)).or_insert_with(|| {
            let id = self.graph.add(Node::Fail);
            self.pending.push((id, origin, docket));
            id
        })
    }

    /// The node for `origin` with the docket that was drawn up.
    fn enter(&mut self, origin: NodeId) -> Result<NodeId, Exhausted> {
        self.work.spend(16 + 4 * self.trials.len())?;
        if origin == NodeId::ACCEPT || origin == NodeId::ACCEPT_REST {
            self.trials.retain(|trial| trial.owed.is_some());
        }
        self.trials.sort_unstable();
        self.trials.dedup();
        let docket = self.dockets.intern(&self.trials);
        Ok(self.node(origin, docket))
    }

    fn expand(&mut self, node: Node, docket: Docket) -> Result<Node, Exhausted> {
        self.work.spend(24 + self.dockets.rows[docket].len())?;
        let (a, b) = match node {
            Node::Fail => return Ok(Node::Fail),
            Node::Start(next) => return Ok(Node::Start(self.node(next, docket))),
            Node::End(next) => return Ok(Node::End(self.node(next, docket))),
            Node::Split(a, b) => (self.node(a, docket), self.node(b, docket)),
            Node::Accept => (self.verdict(docket), NodeId::FAIL),
            Node::AcceptRest => {
                (self.verdict(docket), self.read(SetId::ANY, NodeId::ACCEPT_REST, docket)?)
            }
            Node::ReadSet(set, next) if self.dockets.rows[docket].is_empty() => {
                return Ok(Node::ReadSet(set, self.node(next, docket)));
            }
            Node::ReadSet(set, next) => (self.read(set, next, docket)?, NodeId::FAIL),
            // This is the mark of an enclosing judge, which those within it do not see.
            Node::ReadClass(mark, next) => {
                return Ok(Node::ReadClass(mark, self.node(next, docket)));
            }
            Node::Look { judge, holds, next } => {
                (self.ask(judge, holds, next, docket)?, NodeId::FAIL)
            }
        };
        Ok(Node::Split(a, b))
    }

    /// Whether the text may end here.
    fn verdict(&self, docket: Docket) -> NodeId {
        let met = self.dockets.rows[docket].iter().all(|trial| {
            let says = self.judges[trial.judge as usize].automaton.is_accepting(trial.state);
            trial.owed.is_none_or(|owed| owed == says)
        });
        if met { NodeId::ACCEPT } else { NodeId::FAIL }
    }

    fn read(&mut self, set: SetId, next: NodeId, docket: Docket) -> Result<NodeId, Exhausted> {
        let mut others = NodeId::FAIL;
        for &class in &self.sets[set.0 as usize] {
            self.trials.clear();
            let trials = &self.dockets.rows[docket];
            self.work.spend(1 + trials.len())?;
            let alive = trials.iter().all(|&trial| {
                let judge = &self.judges[trial.judge as usize];
                carry(trial, judge, judge.step(trial.state, class), &mut self.trials)
            });
            if alive {
                let target = self.enter(next)?;
                let read = self.graph.add(Node::ReadClass(class, target));
                others = self.graph.split(others, read);
            }
        }
        Ok(others)
    }

    fn ask(
        &mut self,
        id: u32,
        holds: bool,
        next: NodeId,
        docket: Docket,
    ) -> Result<NodeId, Exhausted> {
        let judge = &self.judges[id as usize];
        self.trials.clear();
        self.trials.extend(&self.dockets.rows[docket]);
        let unmarked = self.trials.iter().find(|trial| trial.judge == id && trial.owed.is_none());
        let before =
            unmarked.map(|trial| trial.state).or(judge.forgetful.then_some(StateId::START));
        let marked = before.and_then(|state| judge.step(state, judge.mark()));
        let trial = Trial { judge: id, owed: Some(holds), state: StateId::START };
        if carry(trial, judge, marked, &mut self.trials) {
            self.enter(next)
        } else {
            Ok(NodeId::FAIL)
        }
    }
}

/// Keeps `trial` in its new `state` unless that settles it. False if it is settled the wrong way.
fn carry(trial: Trial, judge: &Judge, state: Option<StateId>, kept: &mut Vec<Trial>) -> bool {
    match (state, trial.owed) {
        (None, owed) => owed != Some(true),
        (Some(state), Some(owed)) if judge.certain[state.index()] => owed,
        (Some(state), _) => {
            kept.push(Trial { state, ..trial });
            true
        }
    }
}
