//! Rebuilds a `tokenizer.json` from the token lists of a GGUF file.
//!
//! candle's own reader knows no SentencePiece vocabulary and splits unknown kinds of text as GPT-2
//! does, which silently gives other tokens than the model was trained on.

use std::collections::HashMap;

use candle_core::quantized::gguf_file::Value as Entry;
use candle_core::{Context, Result, bail};
use serde_json::{Value, json};

use super::gguf::Gguf;
use crate::prompt::TokenizerFile;

// Values of `tokenizer.ggml.token_type`.
const NORMAL: i32 = 1;
const USER_DEFINED: i32 = 4;
const BYTE: i32 = 6;

const LLAMA3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN2: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const TEKKEN: &str = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// The spelling of each token.
pub(super) fn tokens(file: &Gguf) -> Result<Vec<&String>> {
    list(file, "tokens", Entry::to_string)
}

pub(super) fn build(file: &Gguf, tokens: &[&String]) -> Result<TokenizerFile> {
    let kinds = list(file, "token_type", Entry::to_i32)?;
    let mut json = match file.text("tokenizer.ggml.model").unwrap_or_default() {
        "gpt2" => byte_level(file)?,
        "llama" => sentence_piece(file, tokens, &kinds)?,
        other => bail!("the tokenizer model {other:?} is not supported, only gpt2 and llama"),
    };
    let added =
        tokens.iter().zip(&kinds).enumerate().filter(|(_, t)| ![NORMAL, BYTE].contains(t.1));
    json["added_tokens"] = added
        .map(|(id, (token, &kind))| {
            json!({"id": id, "content": token, "special": kind != USER_DEFINED,
                   "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
        })
        .collect();
    json["model"]["vocab"] = tokens.iter().zip(0u32..).map(|(&t, id)| (t.clone(), id)).collect();
    Ok(json.as_object_mut().map_or_default(std::mem::take))
}

fn list<'a, T>(file: &'a Gguf, key: &str, item: fn(&'a Entry) -> Result<T>) -> Result<Vec<T>> {
    let key = format!("tokenizer.ggml.{key}");
    file.get(&key)
        .with_context(|| format!("{key} is missing"))?
        .to_vec()?
        .iter()
        .map(item)
        .collect()
}

fn byte_level(file: &Gguf) -> Result<Value> {
    let bytes = |use_regex: bool| {
        json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false,
               "use_regex": use_regex})
    };
    let split = |regex: &str| {
        json!([{"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated",
                "invert": false}, bytes(false)])
    };
    let (steps, whole_words, normalizer) = match file.text("tokenizer.ggml.pre").unwrap_or("gpt-2")
    {
        "gpt-2" => (json!([bytes(true)]), false, None),
        "smollm" => {
            (json!([{"type": "Digits", "individual_digits": true}, bytes(true)]), false, None)
        }
        "llama-bpe" | "llama3" | "llama-v3" | "smaug-bpe" => (split(LLAMA3), true, None),
        "qwen2" | "deepseek-r1-qwen" => (split(QWEN2), false, Some(json!({"type": "NFC"}))),
        "tekken" => (split(TEKKEN), true, None),
        other => bail!("the pre-tokenizer {other:?} is not supported; use the safetensors model"),
    };
    let merges = list(file, "merges", Entry::to_string)?;
    Ok(json!({
        "normalizer": normalizer,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "decoder": bytes(true),
        "model": {"type": "BPE", "merges": merges, "ignore_merges": whole_words},
    }))
}

/// SentencePiece stores no merges: it joins whichever neighbours make the best-scored piece.
fn sentence_piece(file: &Gguf, tokens: &[&String], kinds: &[i32]) -> Result<Value> {
    let scores = list(file, "scores", Entry::to_f32)?;
    let pieces = tokens.iter().zip(scores).zip(kinds).filter(|(_, kind)| **kind == NORMAL);
    let pieces: Vec<(&str, f32)> = pieces.map(|((token, score), _)| (&***token, score)).collect();
    let ranks: HashMap<&str, usize> = pieces.iter().map(|piece| piece.0).zip(0..).collect();
    let mut merges = Vec::new();
    for &(piece, score) in &pieces {
        for (left, right) in piece.char_indices().skip(1).map(|(at, _)| piece.split_at(at)) {
            if let (Some(first), Some(second)) = (ranks.get(left), ranks.get(right)) {
                merges.push((score, (ranks[piece], first, second), [left, right]));
            }
        }
    }
    merges.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let merges: Vec<_> = merges.into_iter().map(|merge| merge.2).collect();
    let prefix = file.get("tokenizer.ggml.add_space_prefix").map_or(Ok(true), Entry::to_bool)?;
    Ok(json!({
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "split": false,
                          "prepend_scheme": if prefix { "first" } else { "never" }},
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
        ]},
        "model": {"type": "BPE", "merges": merges, "byte_fallback": true},
    }))
}
