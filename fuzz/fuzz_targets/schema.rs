//! The schema reader, as sent and in the subset reading.
#![no_main]

use maskloom_fuzz_targets::{COMPILER, walk};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(grammar) = COMPILER.json_schema(text) {
        walk(&grammar, text.as_bytes());
    }
    if let Ok((subset, _)) = maskloom::subset(text) {
        drop(COMPILER.json_schema(&subset));
    }
});
