//! Files that cannot run are refused with their name and the reason.

use serde_json::json;

use crate::tiny;

#[test]
fn a_config_that_cannot_run_is_refused() {
    for (changes, expected) in [
        (json!({"model_type": "gpt2"}), "config.json: model_type \"gpt2\" is not one of llama"),
        (json!({"quantization_config": {}}), "use a GGUF file"),
        (json!({"hidden_act": "gelu"}), "only silu"),
        (json!({"rope_scaling": {"type": "yarn"}}), "rope scaling \"yarn\""),
        (json!({"num_attention_heads": 0}), "zero"),
        (json!({"num_key_value_heads": 3}), "over 3 key heads"),
        (json!({"head_dim": 1u64 << 60}), "absurdly large"),
        (json!({"intermediate_size": 64}), "gate_proj.weight is (48, 32), not (64, 32)"),
        (json!({"num_hidden_layers": 2}), "model.layers.1.input_layernorm.weight is missing"),
        (json!({"tie_word_embeddings": false}), "lm_head.weight is missing"),
    ] {
        let error = tiny::load(&tiny::folder(tiny::PLAIN, changes)).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_tokenizer_that_cannot_be_built_is_named() {
    let folder = tiny::folder(tiny::PLAIN, json!({}));
    std::fs::write(folder.path().join("tokenizer.json"), "{}").unwrap();
    let error = tiny::load(&folder).err().unwrap().to_string();
    assert!(error.contains("tokenizer.json"), "{error}");
}

#[test]
fn a_damaged_file_is_named() {
    for name in ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"] {
        let folder = tiny::folder(tiny::PLAIN, json!({}));
        let path = folder.path().join(name);
        let bytes = std::fs::read(&path).unwrap();
        std::fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
        let error = tiny::load(&folder).err().unwrap().to_string();
        assert!(error.contains(name), "{error}");
        let error = maskloom_model::Model::load(path.to_str().unwrap()).err().unwrap().to_string();
        assert!(error.contains("not a GGUF file"), "{error}");
    }
}
