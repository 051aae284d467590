"""Compares each architecture's prompt tokens and logits with those of transformers.

    pip install torch transformers gguf
    cargo build -p maskloom-model --example logits
    python crates/maskloom-model/checks/architectures.py target/debug/examples/logits

Each family is a tiny model with random weights, read from safetensors and from GGUF. SmolLM2 is
checked with its real weights, and lends the others its tokenizer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import torch
import transformers

REAL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MESSAGE = "Ada Lovelace, born 10 December 1815, wrote  the first program. Café 🦀\n\nWho was she?"
SIZES = {
    "vocab_size": 49152 + 64,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "eos_token_id": 2,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
# The name, the model type, its settings, and its GGUF architecture if GGUF can express it.
FAMILIES: list[tuple[str, str, dict[str, Any], str | None]] = [
    ("Llama 2", "llama", {"num_key_value_heads": 4}, "llama"),
    ("Llama 3", "llama", {"rope_parameters": LLAMA3_ROPE, "tie_word_embeddings": True}, "llama"),
    ("Mistral, window", "mistral", {"sliding_window": 16}, None),
    ("Mistral Nemo", "mistral", {"sliding_window": None, "head_dim": 32}, "llama"),
    ("Qwen 2", "qwen2", {}, "qwen2"),
    ("Qwen 3", "qwen3", {"head_dim": 24, "tie_word_embeddings": True}, "qwen3"),
]
# The largest error allowed, as a share of the spread of the logits.
EXACT, QUANTIZED = 1e-3, 0.25


def random_model(model_type: str, settings: dict[str, Any]) -> Any:
    """Norms and biases are random too, since their defaults would hide their being skipped."""
    config = transformers.AutoConfig.for_model(model_type, **{**SIZES, **settings})
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, weight in model.named_parameters():
        weight.data.normal_(1.0 if "norm" in name else 0.0, 0.15)
        weight.data = weight.data.bfloat16().float()
    return model


def write_tokenizer(writer: Any, tokenizer: Any, pre: str | None, width: int) -> None:
    """`pre` names a byte-level tokenizer's way of splitting text; SentencePiece has none."""
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    added = set(tokenizer.added_tokens_encoder)
    kinds = [3 if t in added else 6 if not pre and t.startswith("<0x") else 1 for t in tokens]
    padding = range(len(tokens), width)
    writer.add_tokenizer_model("gpt2" if pre else "llama")
    writer.add_token_list(tokens + [f"[PAD{index}]" for index in padding])
    writer.add_token_types(kinds + [5 for _ in padding])
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    if pre:
        writer.add_tokenizer_pre(pre)
        writer.add_token_merges([" ".join(pair) for pair in merges])
    else:
        ranks = {"".join(pair): rank for rank, pair in enumerate(merges)}
        writer.add_token_scores([-float(ranks.get(token, len(merges))) for token in tokens])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_chat_template(tokenizer.chat_template)


def write_gguf(
    path: Path, model: Any, tokenizer: Any, family: str, kind: Any, pre: str | None = "smollm"
) -> None:
    """Lays the model out as llama.cpp's converter does."""
    config = model.config
    head_size = model.model.layers[0].self_attn.head_dim
    theta = config.rope_parameters["rope_theta"]
    writer = gguf.GGUFWriter(path, family)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(head_size)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(theta)

    write_tokenizer(writer, tokenizer, pre, config.vocab_size)

    if config.rope_parameters["rope_type"] == "llama3":
        plain = theta ** -(torch.arange(0, head_size, 2) / head_size)
        writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq).numpy())
    architecture = next(key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == family)
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.data
        if family == "llama" and name.endswith(("q_proj.weight", "k_proj.weight")):
            halves = weight.reshape(-1, 2, head_size // 2, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        stored = kind if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
        data = gguf.quantize(weight.numpy(), stored)
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), data, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("logits", help="the built `logits` example")
    program = parser.parse_args().logits
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(REAL)
    chat = [{"role": "user", "content": MESSAGE}]
    text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    tokens = tokenizer.encode(text, add_special_tokens=False)
    verdicts = []

    def compare(label: str, source: str | Path, expected: Any, bound: float) -> None:
        ours = json.loads(subprocess.check_output([program, source, MESSAGE]))
        error = float((torch.tensor(ours["logits"]) - expected).abs().max() / expected.std())
        same = ours["tokens"] == tokens
        verdicts.append(same and error < bound)
        verdict = "ok" if verdicts[-1] else "FAILED"
        print(f"{label:36} same tokens: {same}  largest error: {error:.1e}  {verdict}", flush=True)

    for name, model_type, settings, family in FAMILIES:
        model = random_model(model_type, settings)
        expected = model(torch.tensor([tokens])).logits[0, -1]
        with tempfile.TemporaryDirectory() as folder:
            for kind, bound in [("F32", EXACT), ("BF16", EXACT), ("Q8_0", QUANTIZED)]:
                if family:
                    path = Path(folder, f"{kind}.gguf")
                    write_gguf(path, model, tokenizer, family, gguf.GGMLQuantizationType[kind])
                    compare(f"{name}, GGUF {kind}", path, expected, bound)
            for dtype, shard in [(torch.float32, "1GB"), (torch.bfloat16, "1MB")]:
                path = Path(folder, str(dtype))
                model.to(dtype).save_pretrained(path, max_shard_size=shard)
                tokenizer.save_pretrained(path)
                compare(f"{name}, {dtype}", path, expected, EXACT)

    real = transformers.AutoModelForCausalLM.from_pretrained(REAL, dtype=torch.float32)
    compare("SmolLM2-135M", REAL, real(torch.tensor([tokens])).logits[0, -1], EXACT)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
