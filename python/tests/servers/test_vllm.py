"""The plugin against vLLM's own loader, request validation and structured-output manager."""

import json
import os
import subprocess
import sys
import time

import pytest
from vllm.config import DeviceConfig, ModelConfig, StructuredOutputsConfig, VllmConfig
from vllm.config.speculative import SpeculativeConfig
from vllm.exceptions import VLLMValidationError
from vllm.plugins import load_general_plugins
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

from maskloom.vllm.backend import RequestGrammar

END, OTHER_END = 2, 0
ADA = '{"name": "Ada", "age": 36}'


class Engine:
    """The calls that vLLM's front end and scheduler make for a request."""

    def __init__(self, model_dir, drafts=0, **settings):
        ngram = {"method": "ngram", "num_speculative_tokens": drafts, "prompt_lookup_max": 2}
        self.config = VllmConfig(
            model_config=ModelConfig(model_dir, max_model_len=256),
            device_config=DeviceConfig(device="cpu"),
            structured_outputs_config=StructuredOutputsConfig(**settings),
            speculative_config=SpeculativeConfig(**ngram) if drafts else None,
        )
        self.manager = StructuredOutputManager(self.config)

    def request(self, prompt=(1,), stop_token_ids=None, **constraint):
        config, tokenizer = self.config, self.manager.tokenizer
        params = SamplingParams(
            structured_outputs=StructuredOutputsParams(**constraint), stop_token_ids=stop_token_ids
        )
        params.verify(config.model_config, None, config.structured_outputs_config, tokenizer)
        params.update_from_generation_config(config.model_config.try_get_generation_config(), END)
        request = Request("id", list(prompt), params, None)
        self.manager.grammar_init(request)
        while request.structured_output_request.grammar is None:
            time.sleep(0.01)
        assert isinstance(request.structured_output_request.grammar, RequestGrammar)
        return request

    def masks(self, request, draft=()):
        return self.manager.grammar_bitmask({"id": request}, ["id"], {"id": list(draft)}).copy()

    def step(self, request, tokens):
        request.append_output_token_ids(tokens)
        return self.manager.accept_tokens(request, tokens)


@pytest.fixture(scope="module", autouse=True)
def plugin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MASKLOOM_VLLM", "1")
        load_general_plugins()


@pytest.fixture(scope="module")
def engine(model_dir):
    return Engine(model_dir)


@pytest.fixture
def takes(tokenizer, has):
    def takes(engine, text, **constraint):
        request = engine.request(**constraint)
        for token in [*tokenizer.encode(text), END]:
            allowed = has(engine.masks(request)[0], token)
            assert engine.step(request, [token]) == allowed
            if not allowed:
                return False
        return request.structured_output_request.grammar.is_terminated()

    return takes


def test_installing_alone_changes_nothing():
    program = """
import vllm.plugins, vllm.v1.structured_output as outputs
vllm.plugins.load_general_plugins()
assert outputs.XgrammarBackend.__module__.startswith("vllm.")
"""
    environment = {name: value for name, value in os.environ.items() if name != "MASKLOOM_VLLM"}
    assert subprocess.call([sys.executable, "-c", program], env=environment) == 0


def test_each_kind_of_constraint_is_enforced(engine, takes, person, tag):
    unique = {"type": "array", "items": {"type": "integer"}, "uniqueItems": True}
    for constraint, good, bad in [
        ({"json": person}, ADA, ADA.replace("36", "360")),
        ({"json": json.dumps(unique)}, "[1, 2]", "[1, 1]"),
        ({"json_object": True}, '{"a": [1]}', "[1]"),
        ({"regex": r"\d{3}"}, "123", "1234"),
        ({"choice": ["yes", "no"]}, "no", "nos"),
        ({"structural_tag": tag}, f"So <add>{ADA}</add>", "So <add>{}</add>"),
    ]:
        assert takes(engine, good, **constraint)
        assert not takes(engine, bad, **constraint)


@pytest.mark.parametrize(
    ("constraint", "words"),
    [
        ({"json": {"properties": {"a": {"pattern": r"(a)\1"}}}}, "/properties/a/pattern"),
        ({"json": '{"type": '}, "#"),
        ({"regex": "("}, "#"),
        ({"choice": ["\ud800"]}, "surrogate"),
        ({"grammar": 'root ::= "a"'}, "context-free"),
        ({"structural_tag": '{"format": {"type": "grammar", "grammar": ""}}'}, "grammar"),
    ],
)
def test_a_refusal_is_a_client_error(engine, constraint, words):
    with pytest.raises(VLLMValidationError, match=words):
        engine.request(**constraint)


def test_white_space_can_be_turned_off(model_dir, takes, person):
    engine = Engine(model_dir, backend="xgrammar", disable_any_whitespace=True)
    assert takes(engine, ADA.replace(" ", ""), json=person)
    assert not takes(engine, ADA, json=person)


def test_a_tag_may_close_with_an_end_token(engine, tokenizer):
    for named, other in (END, OTHER_END), (OTHER_END, END):
        tag = {"type": "const_string", "value": "a" + tokenizer.decode([named])}
        spec = json.dumps({"type": "structural_tag", "format": tag})
        request = engine.request(structural_tag=spec)
        assert engine.step(request, tokenizer.encode("a"))
        assert not engine.step(request, [other])
        assert engine.step(request, [named])


def test_stop_tokens_wait_for_the_end(engine, tokenizer, has):
    [stop] = tokenizer.encode("hello")
    request = engine.request(json={"type": "string"}, stop_token_ids=[stop])
    assert engine.step(request, tokenizer.encode('"'))
    assert not any(has(engine.masks(request)[0], token) for token in (stop, END, OTHER_END))
    assert not engine.step(request, [stop])
    assert engine.step(request, tokenizer.encode('"'))
    assert all(has(engine.masks(request)[0], token) for token in (stop, END, OTHER_END))
    assert engine.step(request, [stop, 5])
    assert request.structured_output_request.grammar.is_terminated()


def test_drafts_get_the_masks_of_plain_steps(model_dir, engine, tokenizer, person):
    speculating = Engine(model_dir, drafts=3)
    plain, request = engine.request(json=person), speculating.request(json=person)
    grammar = request.structured_output_request.grammar
    tokens = [*tokenizer.encode(ADA), END]
    for at in range(0, len(tokens), 3):
        draft = tokens[at : at + 3]
        assert grammar.validate_tokens([*draft, -1]) == draft
        assert grammar.validate_tokens([draft[0], 1, 1]) == draft[:1]
        assert draft[0] == END or not grammar.accept_tokens("id", [draft[0], 1])
        for row, token in zip(speculating.masks(request, draft), draft, strict=False):
            assert (row == engine.masks(plain)[0]).all()
            assert engine.step(plain, [token])
        assert speculating.step(request, draft)
    assert grammar.is_terminated()
    grammar.reset()
    assert grammar.validate_tokens(tokens) == tokens


def test_the_schema_starts_where_reasoning_ends(model_dir, tokenizer, person, has):
    engine = Engine(model_dir, drafts=3, reasoning_parser="deepseek_r1")
    request = engine.request(prompt=tokenizer.encode("<think>"), json=person)
    word, close, brace = tokenizer.encode("hello</think>{")
    assert engine.step(request, [word])
    rows = engine.masks(request, [word, close, brace])
    assert [has(row, word) for row in rows] == [True, True, False, False]
    assert engine.step(request, [word, close, *tokenizer.encode(ADA)])
    assert has(engine.masks(request)[0], END)
