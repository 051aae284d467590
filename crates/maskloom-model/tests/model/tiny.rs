//! A model with random weights and one token for each byte, so that tests need no download.

use std::collections::HashMap;

use candle_core::{DType, Device, Tensor};
use maskloom_model::{LoadError, Model};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The tokens after the 256 bytes. `<tool_call>` is an added token but not a special one, as
/// Qwen's is.
pub const MARKERS: [&str; 5] = ["<|end|>", "<|turn|>", "<tool_call>", "[INST]", "[TOOL_CALLS]"];
pub const PLAIN: &str = "{% for m in messages %}<|turn|>{{ m.role }}: {{ m.content }}<|end|>\
                         {% endfor %}<|turn|>";

/// The model's folder, with `changes` laid over its `config.json`.
pub fn folder(template: &str, changes: Value) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, json: Value| std::fs::write(folder.path().join(name), json.to_string());
    let mut config = json!({
        "model_type": "llama", "vocab_size": 270, "max_position_embeddings": 600,
        "num_hidden_layers": 1, "hidden_size": 32, "intermediate_size": 48, "rms_norm_eps": 1e-5,
        "num_attention_heads": 4, "num_key_value_heads": 2, "tie_word_embeddings": true,
        "eos_token_id": 256,
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    write("config.json", config).unwrap();
    write("tokenizer_config.json", json!({"chat_template": template})).unwrap();
    write("tokenizer.json", tokenizer()).unwrap();
    candle_core::safetensors::save(&weights(), folder.path().join("model.safetensors")).unwrap();
    folder
}

pub fn load(folder: &TempDir) -> Result<Model, LoadError> {
    Model::load(folder.path().to_str().unwrap())
}

pub fn model(template: &str) -> Model {
    load(&folder(template, json!({}))).unwrap()
}

fn tokenizer() -> Value {
    let bytes: HashMap<String, u32> =
        (0..256).map(|byte| (format!("<0x{byte:02X}>"), byte)).collect();
    let added = MARKERS.iter().zip(256..).map(|(&marker, id)| {
        json!({"id": id, "content": marker, "special": marker != "<tool_call>", "normalized": true,
               "single_word": false, "lstrip": false, "rstrip": false})
    });
    json!({
        "added_tokens": added.collect::<Vec<_>>(),
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
        ]},
        "model": {"type": "BPE", "vocab": bytes, "merges": [], "byte_fallback": true},
    })
}

fn weights() -> HashMap<String, Tensor> {
    let shapes: [(&str, &[usize]); 11] = [
        ("embed_tokens", &[270, 32]),
        ("norm", &[32]),
        ("layers.0.input_layernorm", &[32]),
        ("layers.0.post_attention_layernorm", &[32]),
        ("layers.0.self_attn.q_proj", &[32, 32]),
        ("layers.0.self_attn.k_proj", &[16, 32]),
        ("layers.0.self_attn.v_proj", &[16, 32]),
        ("layers.0.self_attn.o_proj", &[32, 32]),
        ("layers.0.mlp.gate_proj", &[48, 32]),
        ("layers.0.mlp.up_proj", &[48, 32]),
        ("layers.0.mlp.down_proj", &[32, 48]),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let tensor = |(name, shape): (&str, &[usize])| {
        let values: Vec<f32> = (0..shape.iter().product()).map(|_| 2.0 * rng.f32() - 1.0).collect();
        let tensor = Tensor::from_vec(values, shape, &Device::Cpu).unwrap();
        (format!("model.{name}.weight"), tensor.to_dtype(DType::BF16).unwrap())
    };
    shapes.into_iter().map(tensor).collect()
}
