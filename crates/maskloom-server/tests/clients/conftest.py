"""One server for all tests, with one model under each kind of setting."""

from collections.abc import Iterator

import anthropic
import openai
import pytest
from serving import MODEL, Server, serve

SETTINGS = {
    "both": "",
    "object-only": 'modes = "json_object"',
    "neither": 'modes = "none"',
    "subset": 'reading = "subset"',
    "always-strict": "always_strict = true",
    "short": "context = 96",
}


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    tables = [f'[[models]]\nid = "{id}"\nsource = "{MODEL}"\n{s}' for id, s in SETTINGS.items()]
    with serve("\n".join(tables)) as running:
        yield running


# `_strict_response_validation` makes each client check every reply against its own types.
@pytest.fixture(scope="session")
def client(server: Server) -> openai.OpenAI:
    return openai.OpenAI(
        base_url=f"{server.url}/v1", api_key="-", max_retries=0, _strict_response_validation=True
    )


@pytest.fixture(scope="session")
def claude(server: Server) -> anthropic.Anthropic:
    return anthropic.Anthropic(
        base_url=server.url, api_key="-", max_retries=0, _strict_response_validation=True
    )
