//! The ways in which the engine can break its contract.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Which promise was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An invalid document can be finished.
    Leaked,
    /// A valid document is stopped.
    Blocked,
    /// A schema that should compile does not, or is refused for the wrong reason.
    Refused,
    /// A schema that should be refused compiles.
    Compiled,
    /// An allowed prefix cannot be finished.
    DeadEnd,
    /// Two ways of asking about one token give different answers.
    Disagreed,
    /// A document does not end within its token budget.
    OverBudget,
    /// The validator contradicts a fixture's own label.
    Mislabelled,
    /// The engine panicked.
    Panicked,
}

/// One broken promise.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Which one.
    pub fault: Fault,
    /// The document, or as much of it as had been written.
    pub text: Vec<u8>,
    /// What was seen.
    pub detail: String,
}

impl Fault {
    /// The word in reports and in the lists of expected failures.
    pub fn name(self) -> &'static str {
        match self {
            Fault::Leaked => "leaked",
            Fault::Blocked => "blocked",
            Fault::Refused => "refused",
            Fault::Compiled => "compiled",
            Fault::DeadEnd => "dead-end",
            Fault::Disagreed => "disagreed",
            Fault::OverBudget => "over-budget",
            Fault::Mislabelled => "mislabelled",
            Fault::Panicked => "panicked",
        }
    }

    pub(crate) fn on(self, text: impl Into<Vec<u8>>, detail: impl fmt::Display) -> Failure {
        Failure { fault: self, text: text.into(), detail: detail.to_string() }
    }
}

/// The fault, a tab and the rest: the tail of a line in a list of expected failures.
impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\t{}", self.fault.name(), printable(self.detail.as_bytes()))?;
        if !self.text.is_empty() {
            write!(formatter, "; text: {}", printable(&self.text))?;
        }
        Ok(())
    }
}

/// The text on one line, with control characters and broken UTF-8 escaped.
pub(crate) fn printable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character.is_control() {
                true => text.extend(character.escape_unicode()),
                false => text.push(character),
            }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}

/// Runs a check, and turns a panic into a failure.
pub(crate) fn guarded<T>(check: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or_else(|| payload.downcast_ref::<&str>().copied());
        Err(Fault::Panicked.on("", message.unwrap_or("no message")))
    })
}
