"""Requests to a running vLLM or SGLang server, whose address is in `MASKLOOM_TEST_SERVER`."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openai
import pytest


class Server:
    def __init__(self, address):
        self.client = openai.OpenAI(base_url=f"{address}/v1", api_key="none", max_retries=0)
        self.model = self.client.models.list().data[0]

    def ask(self, prompt="Extract the person as JSON: John Smith, age 42.", **request):
        reply = self.client.chat.completions.create(
            model=self.model.id,
            messages=[{"role": "user", "content": prompt}],
            **{"max_tokens": 64, "temperature": 0} | request,
        )
        assert reply.choices[0].finish_reason == "stop"
        return reply.choices[0].message.content

    def extra(self, for_vllm, for_sglang):
        return {"structured_outputs": for_vllm} if self.model.owned_by == "vllm" else for_sglang


def as_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


@pytest.fixture(scope="module")
def server():
    return Server(os.environ["MASKLOOM_TEST_SERVER"])


def test_requests_side_by_side_keep_their_own_schemas(server, person):
    # The default backends do not enforce `uniqueItems`, so this one also shows who is serving.
    both = {"items": {"enum": ["Ada", 36]}, "type": "array", "minItems": 2, "uniqueItems": True}

    def ask(schema):
        jsonschema.validate(json.loads(server.ask(response_format=as_format(schema))), schema)

    with ThreadPoolExecutor() as pool:
        assert len(list(pool.map(ask, [person, both, person]))) == 3


def test_any_object(server):
    text = server.ask('Repeat exactly: {"a": 1}', response_format={"type": "json_object"})
    assert isinstance(json.loads(text), dict)


def test_a_regex_and_a_choice(server):
    regex = {"regex": r"\d{3}-[a-z]{2}"}
    assert re.fullmatch(regex["regex"], server.ask(extra_body=server.extra(regex, regex)))
    choice = server.extra({"choice": ["young", "old"]}, {"regex": "young|old"})
    assert server.ask(extra_body=choice) in ("young", "old")


def test_a_structural_tag(server, person):
    content = {"type": "json_schema", "json_schema": person}
    tag = {"type": "tag", "begin": "<add>", "content": content, "end": "</add>"}
    text = server.ask(response_format={"type": "structural_tag", "format": tag})
    jsonschema.validate(json.loads(re.fullmatch("<add>(.*)</add>", text, re.DOTALL)[1]), person)


def test_a_refusal_is_a_400_and_the_server_goes_on(server):
    with pytest.raises(openai.BadRequestError, match="/properties/a/pattern"):
        server.ask(response_format=as_format({"properties": {"a": {"pattern": r"(a)\1"}}}))
    grammar = 'root ::= "a"'
    with pytest.raises(openai.BadRequestError, match="context-free"):
        server.ask(extra_body=server.extra({"grammar": grammar}, {"ebnf": grammar}))
    assert server.ask(response_format=as_format({"const": True})).strip() == "true"
