"""The guards: access, limits, isolation and draining."""

import json
import signal
import subprocess
from typing import Any

import pytest
from cases import ENDLESS, MESSAGES, json_schema
from serving import CHAT, MODEL, PROGRAM, Server, events, serve, wait_until

QUICK = {"model": "both", "messages": MESSAGES, "max_tokens": 2}
SLOW = {**QUICK, "max_tokens": 6000, "response_format": json_schema(ENDLESS)}


def test_any_address_but_loopback_needs_a_key() -> None:
    arguments = [PROGRAM, "serve", "--host", "0.0.0.0", "--port", "0", "--model", "./missing"]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 1 and "needs an API key" in result.stderr


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        (CHAT, b"{", {}, 400),
        (CHAT, b'{"model": "\xff"}', {}, 400),
        (CHAT, b"[" * 100_000 + b"]" * 100_000, {}, 422),
        (CHAT, {**QUICK, "messages": [{"role": "user", "content": "\ud800"}]}, {}, 422),
        (CHAT, {**QUICK, "messages": [{"role": "user", "content": "a " * 9000}]}, {}, 400),
        (CHAT, b" " * 8_000_000, {}, 413),
        (CHAT, QUICK, {"content_type": "text/plain"}, 415),
        (CHAT, QUICK, {"host": "site.example"}, 403),
        (CHAT, None, {}, 405),
        ("/v1/completions", QUICK, {}, 404),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused(
    server: Server, path: str, body: Any, headers: dict[str, str], status: int
) -> None:
    got, reply = server.call(path, body, **headers)
    assert got == status and reply["error"]["message"]


def test_a_schema_nested_without_end_is_refused(server: Server) -> None:
    schema = '{"items": ' * 50_000 + "{}" + "}" * 50_000
    body = json.dumps({**QUICK, "response_format": json_schema("@")}).replace('"@"', schema)
    assert server.call(CHAT, body.encode())[0] == 400


@pytest.mark.parametrize("stream", [False, True])
def test_a_slow_request_blocks_no_other_and_stops_with_its_client(
    server: Server, stream: bool
) -> None:
    slow = server.send(CHAT, {**SLOW, "stream": stream})
    wait_until(lambda: server.queued() == 1)
    assert server.call(CHAT, QUICK)[0] == 200
    wait_until(lambda: server.queued() == 1)
    abandoned = server.log.read_text().count("abandoned")
    slow.close()
    wait_until(lambda: server.queued() == 0)
    assert server.log.read_text().count("abandoned") == abandoned + 1


def test_prompts_and_schemas_are_not_logged(server: Server) -> None:
    secret = {**QUICK, "messages": [{"role": "user", "content": "swordfish"}]}
    assert server.call(CHAT, secret)[0] == 200
    assert server.call(CHAT, {**secret, "model": "swordfish"})[0] == 404
    assert (
        server.call(CHAT, {**secret, "response_format": json_schema({"type": "swordfish"})})[0]
        == 400
    )
    assert "answered" in server.log.read_text() and "swordfish" not in server.log.read_text()


def test_the_key_and_the_queue() -> None:
    config = f'api_key = "k"\nmax_queue = 1\n[[models]]\nid = "both"\nsource = "{MODEL}"'
    with serve(config) as server:
        assert server.call(CHAT, QUICK)[0] == server.call("/v1/models")[0] == 401
        assert server.call(CHAT, QUICK, authorization="Bearer wrong")[0] == 401
        slow = server.send(CHAT, SLOW, authorization="Bearer k")
        wait_until(server.queued)
        status, reply = server.call("/v1/messages", QUICK, x_api_key="k")
        assert (status, reply["error"]["type"]) == (429, "rate_limit_error")
        slow.close()
        wait_until(lambda: server.queued() == 0)
        assert server.call("/v1/messages", QUICK, x_api_key="k")[0] == 200


def test_one_model_answers_any_name_and_sigterm_drains() -> None:
    with serve() as server:
        form = json_schema({**ENDLESS, "minItems": 12, "maxItems": 12})
        body = {**SLOW, "model": "gpt-4o", "response_format": form, "stream": True}
        response = server.send(CHAT, body).getresponse()
        server.process.send_signal(signal.SIGTERM)
        *data, last = events(response)
        chunks = [json.loads(chunk) for chunk in data]
        text = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
        assert (len(json.loads(text)), last, chunks[0]["model"]) == (12, "[DONE]", MODEL)
        assert server.process.wait(60) == 0
