//! The one timing loop that maskloom and its peers are all measured by.
//!
//! Invariant: an engine supplies only the calls of [`Engine`] and [`Matcher`]. The tokens, the
//! clock and the verdicts are the loop's, so figures from different engines compare.

mod engine;
mod peer;
mod replay;
mod workload;

pub use engine::{Engine, Error, Matcher, is_set};
pub use peer::{peer_main, write_line};
pub use replay::{Operation, Outcome, Record, Replay};
pub use workload::{Case, Constraint, Instance, Settings, Tool, Workload};
