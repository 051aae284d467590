//! The test data that the benchmarks and the fuzzer share.
//!
//! Invariant: nothing here knows of the engine, so what judges it cannot inherit its mistakes.

mod expected;
mod json;
mod maskbench;
mod number;
mod tokenizer;

pub use expected::ExpectedFailures;
pub use json::{Json, Layout};
pub use maskbench::{Entry, Example, files_in, name_of};
pub use number::{is_exact_in_f64, plain_number, python_number};
pub use tokenizer::end_token;

/// Reads a text file, naming it in the error.
pub fn read_text(path: &std::path::Path) -> anyhow::Result<String> {
    use anyhow::Context;
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
