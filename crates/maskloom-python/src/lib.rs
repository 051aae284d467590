//! `maskloom._native`: the Rust API as Python classes.
//!
//! Invariant: this crate only translates. Each method converts its arguments, makes one call into
//! `maskloom` and converts the result. A call whose cost grows with a vocabulary, a schema or a
//! batch releases the GIL; a single step keeps it, since taking it back can cost a thread switch.
//!
//! The documentation that Python users see is in `python/maskloom/_native.pyi`.

mod arrays;
mod compiler;
mod errors;
mod format;
mod matcher;
mod options;
mod vocabulary;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        compiler::{Compiler, Grammar, Sampler, check, subset},
        format::{Format, reasoning, structural_tag, tool_calls},
        matcher::{Matcher, apply_mask, fill_masks},
        vocabulary::Vocabulary,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
