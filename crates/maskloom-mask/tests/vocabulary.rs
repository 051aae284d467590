//! Loads small tokenizers of both families, and real ones when their folder is given.

use std::assert_matches;
use std::fs;
use std::path::{Path, PathBuf};

use maskloom_mask::{Token, Vocabulary, VocabularyError};
use serde_json::{Value, json};
use tokenizers::{DecodeOptions, EncodeOptions, Tokenizer};

const TEXTS: [&str; 7] = [
    "",
    "ab ab",
    " ab",
    "{\"naïve\": \"日本語 🦀\",\n\t\"n\": [12345, -0.5]}",
    "<s> </s> <|eot_id|> <|im_end|> [TOOL_CALLS] <0x41>",
    "a\u{2581}b Ġ e\u{301}",
    "  two  spaces  ",
];

fn added(id: u32, content: &str, special: bool) -> Value {
    json!({"id": id, "content": content, "special": special,
           "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
}

fn numbered(pieces: impl Iterator<Item = String>) -> Value {
    pieces.zip(0u32..).collect()
}

/// 256 bytes, then `ab` 256, ` ab` 257, `</s>` 258, `<s>` 259 and the added text `<a b>` 260.
fn byte_level() -> Value {
    let alphabet = ('!'..='~').chain('¡'..='¬').chain('®'..='\u{143}');
    let pieces = alphabet.map(String::from).chain(["ab", "Ġab"].map(String::from));
    let stage = json!({"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true});
    json!({
        "added_tokens": [added(258, "</s>", true), added(259, "<s>", true), added(260, "<a b>", false)],
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [stage]},
        "decoder": stage,
        "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "model": {"type": "BPE", "vocab": numbered(pieces), "merges": ["a b", "Ġ ab"]},
    })
}

/// `<unk>` 0, `</s>` 1, 256 bytes, then ` ` 258, `a` 259, `b` 260, `ab` 261 and ` ab` 262.
fn sentence_pieces() -> impl Iterator<Item = String> {
    let bytes = (0..=255).map(|byte| format!("<0x{byte:02X}>"));
    let words = ["▁", "a", "b", "ab", "▁ab"].map(String::from);
    ["<unk>", "</s>"].map(String::from).into_iter().chain(bytes).chain(words)
}

fn sentence_piece() -> Value {
    json!({
        "added_tokens": [added(1, "</s>", true)],
        "normalizer": {"type": "Sequence", "normalizers": [
            {"type": "Prepend", "prepend": "▁"},
            {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
            {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
        "model": {"type": "BPE", "vocab": numbered(sentence_pieces()), "merges": ["a b", "▁ ab"],
                  "byte_fallback": true, "unk_token": "<unk>"},
    })
}

fn unigram() -> Value {
    let marker = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"});
    let scored: Vec<_> = sentence_pieces().map(|piece| json!([piece, -1.0])).collect();
    json!({
        "added_tokens": [added(1, "</s>", true)],
        "pre_tokenizer": marker,
        "decoder": {"type": "Sequence", "decoders": [marker, {"type": "ByteFallback"}]},
        "model": {"type": "Unigram", "vocab": scored, "unk_id": 0, "byte_fallback": true},
    })
}

fn load(file: &Value, ends: &[u32]) -> Result<Vocabulary, VocabularyError> {
    Vocabulary::from_json(&file.to_string(), ends)
}

fn bytes_and(more: impl IntoIterator<Item = Token>) -> impl Iterator<Item = Token> {
    (0..=255).map(|byte| Token::Text(vec![byte])).chain(more)
}

fn assert_round_trips(vocabulary: &Vocabulary) {
    for text in TEXTS {
        let ids = vocabulary.encode(text).unwrap();
        assert!(ids.iter().all(|&id| vocabulary.text(id).is_some()), "{text:?} as {ids:?}");
        assert_eq!(vocabulary.decode(&ids), text.as_bytes());
    }
}

/// Each token is decoded after an `a`, so that it stands in the middle of a text.
fn assert_agrees(vocabulary: &Vocabulary, tokenizer: &Tokenizer) {
    assert_eq!(vocabulary.len(), tokenizer.get_vocab_size(true));
    let decode = |ids: &[u32]| tokenizer.decode(ids, &DecodeOptions::default()).unwrap();
    let first = tokenizer.token_to_id("a").unwrap();
    for id in 0..vocabulary.len() as u32 {
        if let Some(name) = vocabulary.special_name(id) {
            assert_eq!(tokenizer.id_to_token(id).unwrap(), name);
            assert_eq!(vocabulary.text(id), None);
        } else {
            let ours = format!("a{}", String::from_utf8_lossy(vocabulary.text(id).unwrap()));
            assert_eq!(ours, decode(&[first, id]), "token {id}");
        }
    }
    // Lossy decoding hides the tokens that are part of a character, so go through those too.
    let characters = (' '..='\u{3ffff}').step_by(37).filter(|&c| c != '▁');
    let text: String = ['a'].into_iter().chain(characters).collect();
    let ids = vocabulary.encode(&text).unwrap();
    assert_eq!(decode(&ids), text);
    assert_round_trips(vocabulary);
}

#[test]
fn small_tokenizers_agree_with_their_own_decoding() {
    for (file, end, words) in [
        (byte_level(), 258, [256, 257]),
        (sentence_piece(), 1, [261, 262]),
        (unigram(), 1, [261, 262]),
    ] {
        let tokenizer = tokenizers::from_str(&file.to_string()).unwrap();
        let with_bom = Vocabulary::from_json(&format!("\u{feff}{file}"), &[end]);
        for vocabulary in [with_bom, Vocabulary::from_tokenizer(&tokenizer, &[end])] {
            let vocabulary = vocabulary.unwrap();
            assert_agrees(&vocabulary, &tokenizer);
            assert_eq!(vocabulary.encode("ab ab").unwrap(), words, "no leading space is added");
        }
    }
}

#[test]
fn a_file_of_version_two_says_itself_that_it_is_byte_level() {
    let mut file = byte_level();
    file["added_tokens"][2]["content"] = "café".into();
    file["decoder"] = Value::Null;
    let tokenizer = tokenizers::from_str(&file.to_string()).unwrap();
    let vocabulary = Vocabulary::from_tokenizer(&tokenizer, &[258]).unwrap();
    assert_eq!(vocabulary.text(260), Some("café".as_bytes()));
    assert_agrees(&vocabulary, &tokenizer);
}

#[test]
fn a_piece_stays_a_piece_after_a_gap_in_the_ids_or_when_it_is_also_added() {
    let mut file = byte_level();
    file["model"]["byte_level"] = true.into();
    file["model"]["vocab"]["Ġab"] = 300.into();
    assert_eq!(load(&file, &[258]).unwrap().text(300), Some(&b" ab"[..]));
    file["added_tokens"][2] = added(300, "Ġab", false);
    assert_eq!(load(&file, &[258]).unwrap().text(300), Some(&b" ab"[..]));
}

#[test]
fn added_tokens_are_text_unless_special() {
    let vocabulary = load(&byte_level(), &[258]).unwrap();
    assert_eq!(vocabulary.text(260), Some(&b"<a b>"[..]));
    assert_eq!(vocabulary.encode("<a b>").unwrap(), [260]);
    assert_eq!(vocabulary.special_tokens().collect::<Vec<_>>(), [(258, "</s>"), (259, "<s>")]);
    assert_eq!(vocabulary.decode(&[259, 256, 258, u32::MAX]), b"<s>ab");
}

#[test]
fn a_piece_and_its_fallback_byte_are_both_text() {
    let vocabulary = load(&sentence_piece(), &[1]).unwrap();
    assert_eq!(vocabulary.text(2 + u32::from(b'a')), vocabulary.text(259));
    assert_eq!(vocabulary.byte_token(b'a'), Some(259));
    assert_eq!(vocabulary.special_name(0), Some("<unk>"));
}

#[test]
fn empty_tokens_and_end_tokens_are_not_text() {
    let more = [Token::Text(Vec::new()), Token::Text(b"stop".to_vec()), Token::Unused];
    let vocabulary = Vocabulary::from_tokens(bytes_and(more), &[258, 257, 258]).unwrap();
    assert_eq!(vocabulary.end_tokens(), [258, 257]);
    assert_eq!([256, 257, 258, 259].map(|id| vocabulary.text(id)), [None; 4]);
    assert_eq!(vocabulary.special_name(257), Some("stop"));
    assert_eq!((vocabulary.len(), vocabulary.mask_words()), (259, 9));
    assert_eq!((vocabulary.prepare_encoder(), vocabulary.encode("a")), (false, None));
}

#[test]
fn only_printable_and_continuation_bytes_must_have_tokens() {
    for byte in 0..=255u8 {
        // Making the byte's token the end token takes it away from the text.
        let result = Vocabulary::from_tokens(bytes_and([]), &[byte.into()]);
        match byte {
            b' '..=b'~' | 0x80..=0xbf => {
                assert_matches!(result, Err(VocabularyError::MissingByte { byte: b }) if b == byte);
            }
            _ => assert_eq!(result.unwrap().byte_token(byte), None),
        }
    }
}

#[test]
fn width_may_add_ids_and_cut_only_special_ones() {
    let more = ["</s>", "<image>"].map(|name| Token::Special(name.into()));
    let vocabulary = Vocabulary::from_tokens(bytes_and(more), &[256]).unwrap();
    let wide = vocabulary.with_width(321).unwrap();
    assert_eq!((wide.len(), wide.width(), wide.mask_words()), (258, 321, 11));
    let narrow = vocabulary.with_width(257).unwrap();
    assert_eq!(
        (narrow.len(), narrow.special_name(257), narrow.special_tokens().count()),
        (257, None, 1)
    );
    assert_matches!(
        vocabulary.with_width(256),
        Err(VocabularyError::TooNarrow { needed: 257, .. })
    );
    assert_matches!(vocabulary.with_width(usize::MAX), Err(VocabularyError::TooManyTokens { .. }));
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let strip = json!({"type": "Strip", "content": " ", "start": 1, "stop": 0});
    let per_token_strip =
        json!({"type": "Sequence", "decoders": [{"type": "ByteFallback"}, strip]});
    for (pointer, value, cause) in [
        ("/decoder", json!({"type": "WordPiece"}), "decoder (WordPiece) is not supported"),
        ("/decoder", Value::Null, "decoder (none) is not supported"),
        ("/decoder", per_token_strip, "decoder (ByteFallback, Strip) is not supported"),
        ("/decoder", json!({"type": "Metaspace", "replacement": "Ġ"}), "single byte 0x80"),
        ("/model", json!({}), "missing field `vocab`"),
        ("/model/vocab/ab", json!(-1), "not a Hugging Face tokenizer.json"),
        ("/model/vocab/ab", json!(u32::MAX), "4294967296 ids are more than the limit"),
        ("/added_tokens/2/content", json!("x".repeat(5000)), "token 260 is longer"),
        ("/added_tokens", json!([]), "end token 258 is past"),
    ] {
        let mut file = byte_level();
        *file.pointer_mut(pointer).unwrap() = value;
        let message = load(&file, &[258]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(load(&byte_level(), &[]).unwrap_err().to_string().ends_with("perhaps 258 `</s>`"));
    let endless = |token| Vocabulary::from_tokens(std::iter::repeat(token), &[0]).unwrap_err();
    assert_matches!(endless(Token::Unused), VocabularyError::TooManyTokens { .. });
    assert_matches!(endless(Token::Text(vec![0; 4096])), VocabularyError::TooLarge);
}

#[test]
fn a_damaged_tokenizer_still_gives_masks_but_does_not_encode() {
    let mut file = byte_level();
    file["normalizer"] = json!({"type": "Precompiled", "precompiled_charsmap": "!"});
    let vocabulary = load(&file, &[258]).unwrap();
    assert_eq!(vocabulary.text(257), Some(&b" ab"[..]));
    assert_eq!(vocabulary.encode("ab"), None);
}

fn model_dir(files: &[(&str, &str)]) -> Result<Vocabulary, VocabularyError> {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("tokenizer.json"), byte_level().to_string()).unwrap();
    for (name, text) in files {
        fs::write(dir.path().join(name), text).unwrap();
    }
    Vocabulary::from_model_dir(dir.path())
}

#[test]
fn a_model_folder_gives_all_end_tokens_and_the_width() {
    let config = r#"{"eos_token_id": -1, "vocab_size": 7, "time_step_limit": [0.0, Infinity],
                     "text_config": {"eos_token_id": 258, "vocab_size": 320}}"#;
    let vocabulary = model_dir(&[
        ("generation_config.json", "\u{feff}{\"eos_token_id\": [259, 258]}"),
        ("config.json", config),
        ("tokenizer_config.json", r#"{"eos_token": {"content": "<a b>"}}"#),
    ])
    .unwrap();
    assert_eq!((vocabulary.end_tokens(), vocabulary.width()), (&[259, 258, 260][..], 320));

    let vocabulary = model_dir(&[("special_tokens_map.json", r#"{"eos_token": "</s>"}"#)]).unwrap();
    assert_eq!((vocabulary.end_tokens(), vocabulary.width()), (&[258][..], 261));
}

#[test]
fn a_bad_model_folder_is_refused_with_the_cause() {
    for (file, text, cause) in [
        ("config.json", r#"{"eos_token_id": null}"#, "no end token"),
        ("config.json", r#"{"eos_token_id": "2"}"#, "config.json: `eos_token_id` must be"),
        ("config.json", r#"{"eos_token_id": 258, "vocab_size": 100}"#, "which needs 261"),
        ("tokenizer_config.json", r#"{"eos_token": "<end>"}"#, "\"<end>\" is not a token"),
    ] {
        let message = model_dir(&[(file, text)]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let message = Vocabulary::from_model_dir("no-such-folder").unwrap_err().to_string();
    assert!(message.starts_with("cannot read no-such-folder"), "{message}");
}

#[test]
#[cfg(feature = "builtin-vocabulary")]
fn the_builtin_vocabulary_is_cl100k() {
    let vocabulary = Vocabulary::builtin();
    assert_eq!(vocabulary.encode("hello world").unwrap(), [15339, 1917]);
    assert_eq!(vocabulary.special_name(vocabulary.end_tokens()[0]), Some("<|endoftext|>"));
    assert_eq!(vocabulary.special_tokens().count(), 5);
    assert!(vocabulary.encode("<|endoftext|>").unwrap().len() > 1);
    assert_round_trips(&vocabulary);
}

fn path_in(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable} to the folder")).into()
}

fn assert_agrees_with_file(vocabulary: &Vocabulary, path: &Path) {
    let tokenizer = tokenizers::from_file(path).unwrap();
    assert_agrees(vocabulary, &tokenizer);
    // A leading space keeps SentencePiece from adding one of its own.
    let text = format!(" {}", TEXTS[3]);
    let encodings = tokenizer.encode(text.as_str(), &EncodeOptions::no_specials()).wait().unwrap();
    assert_eq!(vocabulary.encode(&text).unwrap(), encodings[0].ids());
    let rewritten = Vocabulary::from_tokenizer(&tokenizer, vocabulary.end_tokens()).unwrap();
    assert_agrees(&rewritten, &tokenizer);
}

#[test]
#[ignore = "needs MASKLOOM_TOKENIZERS, a folder of production tokenizers"]
fn production_tokenizers_agree_with_their_own_decoding() {
    for (name, end, len) in [
        ("llama3.json", 128_009, 128_256),
        ("llama4.json", 200_001, 202_048),
        ("tekken.json", 2, 131_072),
        ("mistral.json", 2, 32_000),
    ] {
        let path = path_in("MASKLOOM_TOKENIZERS").join(name);
        let vocabulary = Vocabulary::from_file(&path, &[end]).unwrap();
        assert_eq!(vocabulary.len(), len);
        assert_agrees_with_file(&vocabulary, &path);
    }
}

#[test]
#[ignore = "needs MASKLOOM_SMOLLM2, the model folder of SmolLM2-135M-Instruct"]
fn smollm2_loads_from_its_folder_despite_missing_bytes() {
    let dir = path_in("MASKLOOM_SMOLLM2");
    let vocabulary = Vocabulary::from_model_dir(&dir).unwrap();
    assert_eq!((vocabulary.end_tokens(), vocabulary.width()), (&[2][..], 49_152));
    assert_eq!(vocabulary.byte_token(0xf1), None);
    assert_eq!(vocabulary.encode("\u{40000}"), None);
    assert_agrees_with_file(&vocabulary, &dir.join("tokenizer.json"));
}
