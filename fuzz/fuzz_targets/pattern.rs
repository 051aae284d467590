//! The pattern reader, for a whole output and inside a schema with lengths.
#![no_main]

use maskloom_fuzz_targets::{COMPILER, walk};

libfuzzer_sys::fuzz_target!(|pattern: &str| {
    let schema =
        serde_json::json!({ "type": "string", "pattern": pattern, "minLength": 2, "maxLength": 9 });
    for grammar in
        [COMPILER.regex(pattern), COMPILER.json_schema(&schema.to_string())].iter().flatten()
    {
        walk(grammar, pattern.as_bytes());
    }
});
