//! The C interface of maskloom. cbindgen writes `include/maskloom.h` from this crate, and the rules
//! at the top of that header are the safety contract of every function here.
//!
//! Invariant: no panic crosses the boundary, and no null pointer is followed. Each call into the
//! engine runs inside `error::attempt` or `error::query`. Handles arrive as `Option`s of references
//! and boxes, and every other pointer is read in `raw`.
#![allow(unsafe_code, reason = "exporting a symbol is itself unsafe")]
#![allow(clippy::missing_safety_doc, reason = "one contract, in the header, covers them all")]

pub mod compiler;
pub mod error;
pub mod matcher;
pub mod options;
mod raw;
pub mod vocabulary;
