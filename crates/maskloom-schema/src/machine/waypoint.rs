//! Positions that have a name, so that what follows from them can be cached.

use smallvec::SmallVec;

use super::strand::{Leave, Strand};
use super::{Automaton, Gap, Machine, Partial, Position, Prose};
use crate::language::StateId;
use crate::outline::NodeId;

/// A position with more strands has no name, so that names stay small.
const MAX_STRANDS: usize = 256;

/// A position in an outline at which no JSON value is under way. Machines at equal waypoints allow
/// the same texts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Waypoint {
    outline: u64,
    strands: SmallVec<(NodeId, Within), 6>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Within {
    Literal,
    Before(u8),
    Text(Prose, Leave),
    Regex(StateId, Partial),
    BeforeJson(Gap),
}

impl Waypoint {
    /// The memory that it takes beside its own.
    pub fn heap_bytes(&self) -> usize {
        if self.strands.spilled() { 2 * size_of_val(&self.strands[..]) } else { 0 }
    }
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
            Strand::Before(byte, node) => Some((node, Within::Before(byte))),
            Strand::Text(node, prose, leave) => Some((node, Within::Text(prose, leave))),
            Strand::Regex(node, state, partial) => Some((node, Within::Regex(state, partial))),
            Strand::Json(node, state) => Some((node, Within::BeforeJson(state.opening_gap()?))),
        };
        let strands =
            self.store.strands[strands.range()].iter().map(name).collect::<Option<_>>()?;
        Some(Waypoint { outline: outline.id, strands })
    }
}
