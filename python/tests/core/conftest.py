import numpy as np
import pytest

import maskloom


@pytest.fixture(scope="session")
def vocabulary():
    return maskloom.Vocabulary.builtin()


@pytest.fixture(scope="session")
def compiler(vocabulary):
    return maskloom.Compiler(vocabulary)


@pytest.fixture(scope="session")
def grammar(compiler, person):
    return compiler.json_schema(person)


@pytest.fixture(scope="session")
def document(vocabulary):
    return vocabulary.encode('{"name": "Ada Lovelace", "age": 36}')


@pytest.fixture(scope="session")
def takes(vocabulary):
    """Whether a grammar allows a text and may end after it."""

    def takes(grammar, text):
        tokens = [*vocabulary.encode(text), vocabulary.end_tokens()[0]]
        return grammar.matcher().check_draft(tokens) == len(tokens)

    return takes


@pytest.fixture(scope="session")
def mask_after(vocabulary):
    """The mask of a fresh matcher after some tokens."""

    def mask_after(grammar, tokens):
        matcher, masks = grammar.matcher(), vocabulary.new_masks()
        for token in tokens:
            matcher.accept(token)
        matcher.fill_mask(masks)
        return masks[0]

    return mask_after


@pytest.fixture(scope="session")
def bits():
    return lambda row: np.unpackbits(row.view(np.uint8), bitorder="little").astype(bool)
