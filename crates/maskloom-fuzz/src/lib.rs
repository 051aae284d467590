//! Judges maskloom against independent oracles.
//!
//! Documents are checked against the `jsonschema` crate, in both directions, and masks against
//! the engine's slow reference. Everything is seeded, and a failure shrinks to a small case.
//!
//! | Module | Job |
//! | --- | --- |
//! | [`fixtures`] | cases written as data |
//! | [`suite`] | the official JSON Schema test suite |
//! | [`walks`] | random walks over a folder of real schemas |
//! | [`fuzzer`] | random and mutated schemas |

mod failure;
pub mod fixtures;
pub mod fuzzer;
mod generate;
mod mutate;
mod oracle;
mod shrink;
pub mod suite;
mod tally;
mod trial;
mod values;
mod vocabulary;
mod walker;
pub mod walks;

pub use failure::{Failure, Fault};
pub use tally::Tally;
pub use vocabulary::Model;
