"""The plugin against SGLang's own loader, argument parser, grammar cache and mask builders."""

import argparse
import json

import pytest
import torch
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context
from sglang.srt.sampling.grammar_mask import build_grammar_mask, traverse_tree
from sglang.srt.server_args import ServerArgs

WIDTH, END = 49_280, 2
ADA = '{"name": "Ada", "age": 36}'


@pytest.fixture(scope="module")
def start(tokenizer):
    load_plugins()

    def start(**settings):
        with get_context().override_server_args(grammar_backend="maskloom", **settings) as args:
            return create_grammar_backend(args, tokenizer, WIDTH, {END})

    return start


@pytest.fixture(scope="module")
def backend(start):
    return start()


def request(backend, kind, text, reasoning=False):
    """A request's grammar, got as the scheduler gets it."""
    grammar, cached = backend.get_cached_or_future_value((kind, text), reasoning)
    if not cached:
        grammar = grammar.result()
        backend.set_cache((kind, text), grammar.copy())
    return grammar


def allowed(grammar):
    """Which logits survive, beside an unconstrained request that must keep all of its own."""
    logits = torch.zeros(2, WIDTH)
    build_grammar_mask([None, grammar], vocab_size=WIDTH, device="cpu").apply(logits)
    assert logits[0].isfinite().all()
    return logits[1].isfinite()


@pytest.fixture
def takes(tokenizer):
    def takes(grammar, text):
        for token in [*tokenizer.encode(text), END]:
            if not allowed(grammar)[token]:
                return False
            grammar.accept_token(token)
            assert grammar.current_token == token
        return grammar.is_terminated()

    return takes


@pytest.mark.usefixtures("start")
def test_installing_adds_a_choice_and_keeps_the_default():
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    model = ["--model-path", "model"]
    assert parser.parse_args(model).grammar_backend is None
    assert (
        parser.parse_args([*model, "--grammar-backend", "maskloom"]).grammar_backend == "maskloom"
    )


def test_each_kind_of_constraint_is_enforced(backend, takes, person, tag):
    unique = {"type": "array", "items": {"type": "integer"}, "uniqueItems": True}
    for kind, text, good, bad in [
        ("json", json.dumps(person), ADA, ADA.replace("36", "360")),
        ("json", json.dumps(unique), "[1, 2]", "[1, 1]"),
        ("json", '{"type": "object"}', '{"a": [1]}', "[1]"),
        ("json", "$$ANY$$", "[1]", "[1"),
        ("regex", "(yes|no)", "no", "nos"),
        ("structural_tag", tag, f"So <add>{ADA}</add>", "So <add>{}</add>"),
    ]:
        assert takes(request(backend, kind, text), good)
        assert not takes(request(backend, kind, text), bad)
        assert takes(request(backend, kind, text), good)


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("json", r'{"properties": {"a": {"pattern": "(a)\\1"}}}', "/properties/a/pattern"),
        ("json", '{"type": ', "#"),
        ("regex", "(", "#"),
        ("ebnf", 'root ::= "a"', "context-free"),
        ("structural_tag", '{"format": {"type": "grammar", "grammar": ""}}', "grammar"),
    ],
)
def test_a_refusal_is_an_invalid_grammar(backend, kind, text, words):
    grammar = request(backend, kind, text)
    assert isinstance(grammar, InvalidGrammarObject)
    assert words in grammar.error_message


def test_white_space_can_be_turned_off(start, takes, person):
    backend = start(constrained_json_disable_any_whitespace=True)
    assert takes(request(backend, "json", json.dumps(person)), ADA.replace(" ", ""))
    assert not takes(request(backend, "json", json.dumps(person)), ADA)


def test_a_refused_token_changes_nothing(backend, tokenizer):
    grammar = request(backend, "regex", "yes")
    [yes], [no] = tokenizer.encode("yes"), tokenizer.encode("no")
    with pytest.raises(ValueError, match=str(no)):
        grammar.accept_token(no)
    assert not grammar.try_accept_tokens([yes, no])
    assert grammar.try_accept_tokens([yes, END])
    grammar.rollback(2)
    assert allowed(grammar)[yes]


def test_a_draft_tree_gets_a_mask_for_each_allowed_node(backend, tokenizer, has):
    grammar = request(backend, "regex", "(yes|no) way")
    [yes], [hello], [way] = (tokenizer.encode(word) for word in ("yes", "hello", " way"))
    # Under the root are "hello" and "yes", and under "yes" come " way" and then the end.
    drafts = torch.tensor([0, hello, yes, way, END])
    children, siblings = torch.tensor([1, -1, 3, 4, -1]), torch.tensor([-1, 2, -1, -1, -1])
    masks = grammar.allocate_vocab_mask(WIDTH, 5, "cpu")
    traverse_tree(children, siblings, drafts, grammar, masks, WIDTH)
    rows = [[has(masks[node], token) for token in (yes, way, END)] for node in (0, 2, 3)]
    assert rows == torch.eye(3, dtype=torch.bool).tolist()
    assert allowed(grammar)[yes]


@pytest.mark.parametrize("strict", [False, True])
def test_the_schema_starts_where_reasoning_ends(start, takes, person, strict):
    backend = start(reasoning_parser="deepseek-r1", enable_strict_thinking=strict)
    schema = json.dumps(person)
    assert takes(request(backend, "json", schema, reasoning=True), f"<think>Hm.</think>{ADA}")
    assert not takes(request(backend, "json", schema, reasoning=True), "<think>Hm.</think>Hello")
    assert takes(request(backend, "json", schema), ADA)
