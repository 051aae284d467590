//! Counts of what a run did, so that a run which checks little cannot look like a clean one.

use std::collections::BTreeMap;
use std::fmt;

/// How often each thing happened.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub(crate) fn add(&mut self, event: impl Into<String>) {
        *self.0.entry(event.into()).or_default() += 1;
    }

    /// How often `event` happened.
    pub fn count(&self, event: &str) -> usize {
        self.0.get(event).copied().unwrap_or(0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(event, count)| writeln!(formatter, "{count:9}  {event}"))
    }
}
