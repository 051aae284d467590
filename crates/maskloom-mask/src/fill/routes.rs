//! Tries many tokens from one waypoint, and asks the machine for each step between waypoints once.

use foldhash::HashMap;
use maskloom_schema::machine::{Automaton, Machine, Waypoint};

/// The most waypoints that are kept. The tokens that go further are left to the machine.
const MOST_STOPS: u16 = 4096;
/// So many tokens take the same few steps again and again.
const MANY_TOKENS: usize = 1000;

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Untried,
    Refused,
    /// To a position that has no name.
    Astray,
    To(u16),
}

/// The steps that are known, by stop and byte. The first stop is the machine's own position.
pub(crate) struct Routes {
    steps: Vec<[Step; 256]>,
    stops: HashMap<Waypoint, u16>,
}

impl Routes {
    /// None where they would not save time on so many tokens.
    pub(crate) fn new(automaton: &Automaton, machine: &Machine, tokens: usize) -> Option<Self> {
        (tokens >= MANY_TOKENS && machine.waypoint(automaton).is_some())
            .then(|| Self { steps: vec![[Step::Untried; 256]], stops: HashMap::default() })
    }

    /// Where `bytes` lead. Nothing changes in the machine.
    #[inline]
    pub(crate) fn follow(
        &mut self,
        automaton: &Automaton,
        machine: &mut Machine,
        bytes: &[u8],
    ) -> Step {
        let mut stop = 0;
        for (at, byte) in bytes.iter().map(|&byte| usize::from(byte)).enumerate() {
            let from = usize::from(stop);
            if let Step::Untried = self.steps[from][byte] {
                self.steps[from][byte] = self.try_last(automaton, machine, &bytes[..=at]);
            }
            match self.steps[from][byte] {
                Step::To(next) => stop = next,
                other => return other,
            }
        }
        Step::To(stop)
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
