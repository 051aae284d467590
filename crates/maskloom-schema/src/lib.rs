//! Turns a JSON Schema into a byte machine.

pub mod language;
pub mod number;
pub mod work;
