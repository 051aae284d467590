//! Positions that have a name, so that what follows from them can be cached.

use smallvec::SmallVec;

use super::strand::Strand;
use super::{Automaton, Gap, Machine, Partial, Position, TriggerState};
use crate::language::StateId;
use crate::outline::NodeId;

/// A position with more strands has no name, so that naming one allocates nothing.
const MAX_STRANDS: usize = 6;

/// A position in an outline at which no JSON value is under way. Machines at equal waypoints allow
/// the same texts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Waypoint {
    outline: u64,
    strands: SmallVec<[(NodeId, Within); MAX_STRANDS]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Within {
    Literal,
    Text(TriggerState),
    Regex(StateId, Partial),
    BeforeJson(Gap),
}

impl Machine {
    /// The name of the present position, if it has one.
    pub fn waypoint(&self, automaton: &Automaton) -> Option<Waypoint> {
        let (Automaton::Outline(outline), Position::Strands(strands)) = (automaton, self.position)
        else {
            return None;
        };
        if strands.len() > MAX_STRANDS {
            return None;
        }
        let name = |strand: &Strand| match *strand {
            Strand::At(node) => Some((node, Within::Literal)),
            Strand::Text(node, state) => Some((node, Within::Text(TriggerState(state)))),
            Strand::Regex(node, state, partial) => Some((node, Within::Regex(state, partial))),
            Strand::Json(node, state) => Some((node, Within::BeforeJson(state.opening_gap()?))),
        };
        let strands =
            self.store.strands[strands.range()].iter().map(name).collect::<Option<_>>()?;
        Some(Waypoint { outline: outline.id, strands })
    }
}
