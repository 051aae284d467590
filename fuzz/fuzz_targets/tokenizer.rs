//! The `tokenizer.json` reader, and the index that is built from what it reads.
#![no_main]

use maskloom::{Compiler, Vocabulary};
use maskloom_fuzz_targets::walk;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(vocabulary) = Vocabulary::from_json(text, &[0]) else { return };
    let sample = r#"{"a": "é b"}"#;
    if let Some(tokens) = vocabulary.encode(sample) {
        assert_eq!(vocabulary.decode(&tokens), sample.as_bytes());
    }
    // An id in the millions is legal, and makes each mask too slow to be worth the fuzzer's time.
    if vocabulary.width() < 10_000 {
        walk(&Compiler::new(vocabulary).json_object(), text.as_bytes());
    }
});
