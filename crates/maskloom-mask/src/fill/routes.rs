//! Tries many tokens from one waypoint, and asks the machine for each step between waypoints once.

use foldhash::HashMap;
use maskloom_schema::machine::{Automaton, Machine, Waypoint};

/// The most waypoints that are kept. The tokens that go further are left to the machine.
const MOST_STOPS: u16 = 4096;

#[derive(Clone, Copy)]
enum Step {
    Untried,
    Refused,
    /// To a position that has no name.
    Astray,
    To(u16),
}

/// The steps that are known, by stop and byte. The first stop is the machine's own position.
pub(super) struct Routes {
    steps: Vec<[Step; 256]>,
    stops: HashMap<Waypoint, u16>,
}

impl Routes {
    pub(super) fn new() -> Self {
        Self { steps: vec![[Step::Untried; 256]], stops: HashMap::default() }
    }

    /// As [`Machine::allows`], unless the bytes pass a position that has no name.
    #[inline]
    pub(super) fn allows(
        &mut self,
        automaton: &Automaton,
        machine: &mut Machine,
        bytes: &[u8],
    ) -> Option<bool> {
        let mut stop = 0;
        for (at, byte) in bytes.iter().map(|&byte| usize::from(byte)).enumerate() {
            if let Step::Untried = self.steps[stop][byte] {
                self.steps[stop][byte] = self.try_last(automaton, machine, &bytes[..=at]);
            }
            match self.steps[stop][byte] {
                Step::To(next) => stop = next.into(),
                Step::Refused => return Some(false),
                Step::Untried | Step::Astray => return None,
            }
        }
        Some(true)
    }

    #[inline(never)]
    fn try_last(&mut self, automaton: &Automaton, machine: &mut Machine, bytes: &[u8]) -> Step {
        let here = machine.save();
        let reached = machine.push(automaton, bytes).then(|| machine.waypoint(automaton));
        machine.restore(&here);
        match (reached, self.steps.len() as u16) {
            (None, _) => Step::Refused,
            (Some(Some(waypoint)), new @ ..MOST_STOPS) => {
                Step::To(*self.stops.entry(waypoint).or_insert_with(|| {
                    self.steps.push([Step::Untried; 256]);
                    new
                }))
            }
            _ => Step::Astray,
        }
    }
}
