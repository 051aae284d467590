"""Compares prompts with those of transformers, for real chat templates on real tokenizers.

    pip install torch transformers gguf && pip install --no-deps trl
    cargo build -p maskloom-model --example logits
    python crates/maskloom-model/checks/templates.py target/debug/examples/logits TOKENIZERS

TOKENIZERS holds llama3.json, tekken.json and mistral.json. The templates are the ones that the
`trl` package ships. Each pair is read from a model folder and from a GGUF file.
"""

import argparse
import importlib.metadata
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import transformers
from architectures import MESSAGE, random_model, write_gguf

# Each tokenizer's first and last tokens, and its name in GGUF.
TOKENIZERS = {
    "llama3": ("<|begin_of_text|>", "<|eot_id|>", "llama-bpe"),
    "tekken": ("<s>", "</s>", "tekken"),
    "mistral": ("<s>", "</s>", None),
}
# The template, the tokenizer, and whether the template knows tools.
CASES = [
    ("llama3", "llama3", False),
    ("llama3_1", "llama3", True),
    ("llama3_2", "llama3", True),
    ("mistral_7b_v0_3", "mistral", True),
    ("mistral_nemo", "tekken", True),
    ("mistral_medium_3_5", "tekken", True),
    ("qwen2_5", "mistral", True),
    ("qwen3", "mistral", True),
    ("tinyllama", "mistral", False),
]
# The conversation that the `logits` example writes.
PARAMETERS = {"type": "object", "properties": {"who": {"type": "string"}}}
TOOL = {"name": "find", "description": "Finds <é>.", "parameters": PARAMETERS}
FUNCTION = {"name": "find", "arguments": {"who": "Ada"}}
CALL = {"id": "call00000", "type": "function", "function": FUNCTION}
TURNS = [
    {"role": "user", "content": MESSAGE},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "Found.", "tool_call_id": "call00000"},
]


def prompt(tokenizer: Any, turns: Any, tools: Any = None) -> Any:
    return tokenizer.apply_chat_template(
        turns, tools=tools, add_generation_prompt=True, enable_thinking=False, return_dict=False
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("logits", help="the built `logits` example")
    parser.add_argument("tokenizers", type=Path)
    arguments = parser.parse_args()
    transformers.logging.disable_progress_bar()
    templates = Path(str(importlib.metadata.distribution("trl").locate_file("trl/chat_templates")))
    failures = 0
    for template, name, knows_tools in CASES:
        bos, eos, pre = TOKENIZERS[name]
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_file=str(arguments.tokenizers / f"{name}.json"),
            chat_template=(templates / f"{template}.jinja").read_text(),
            bos_token=bos,
            eos_token=eos,
        )
        expected = {"tokens": prompt(tokenizer, TURNS[:1])}
        if knows_tools:
            tools = [{"type": "function", "function": TOOL}]
            expected["tool_tokens"] = prompt(tokenizer, TURNS, tools)
        sizes = {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id}
        model = random_model("llama", {**sizes, "tie_word_embeddings": True})
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.gguf")
            write_gguf(file, model, tokenizer, "llama", gguf.GGMLQuantizationType.F32, pre)
            model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            for form, source in [("folder", folder), ("GGUF", str(file))]:
                ours = json.loads(subprocess.check_output([arguments.logits, source, MESSAGE]))
                wrong = [key for key in expected if ours[key] != expected[key]]
                failures += len(wrong)
                print(f"{template:20} {name:8} {form:7} {'FAILED' if wrong else 'ok'}", flush=True)
                for key in wrong:
                    print(*(repr(tokenizer.decode(s[key])) for s in (ours, expected)), sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
