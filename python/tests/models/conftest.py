import pytest
import transformers

import maskloom


@pytest.fixture(scope="session")
def tokenizer(model_id):
    return transformers.AutoTokenizer.from_pretrained(model_id, padding_side="left")


@pytest.fixture(scope="session")
def compiler(tokenizer):
    return maskloom.Compiler(maskloom.Vocabulary.from_tokenizer(tokenizer))


@pytest.fixture(scope="session")
def grammar(compiler, person):
    return compiler.json_schema(person)
