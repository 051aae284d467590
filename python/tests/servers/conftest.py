import json

import pytest
import transformers


@pytest.fixture(scope="session")
def model_dir(model_id, tmp_path_factory):
    """The model without weights, given reasoning markers and more logits than tokens."""
    folder = tmp_path_factory.mktemp("model")
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_id)
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.save_pretrained(folder)
    transformers.AutoConfig.from_pretrained(model_id, vocab_size=49_280).save_pretrained(folder)
    transformers.GenerationConfig(eos_token_id=[2, 0]).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tokenizer(model_dir):
    return transformers.AutoTokenizer.from_pretrained(model_dir)


@pytest.fixture(scope="session")
def has():
    return lambda row, token: bool(int(row[token // 32]) >> token % 32 & 1)


@pytest.fixture(scope="session")
def tag(person):
    structure = {"begin": "<add>", "schema": person, "end": "</add>"}
    return json.dumps({"type": "structural_tag", "triggers": ["<add"], "structures": [structure]})
