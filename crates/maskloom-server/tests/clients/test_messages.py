"""`/v1/messages` through the official `anthropic` package."""

from typing import Any

import anthropic
import pytest
from cases import LONG, MESSAGES, PERSON, STORY, Person
from serving import Server


def settings(**more: Any) -> Any:
    greedy = {"extra_body": {"temperature": 0}}
    return {"model": "both", "messages": MESSAGES, "max_tokens": 48, **greedy, **more}


def forcing(schema: Any, **more: Any) -> Any:
    tools = [{"name": "save", "description": "Saves it.", "input_schema": schema}]
    return settings(**{"tools": tools, "tool_choice": {"type": "tool", "name": "save"}, **more})


def test_a_forced_tool_whole_and_streamed(claude: anthropic.Anthropic) -> None:
    whole = claude.messages.create(**forcing(PERSON))
    with claude.messages.stream(**forcing(PERSON)) as stream:
        streamed = stream.get_final_message()
    for reply in [whole, streamed]:
        [block] = reply.content
        assert (block.type, block.name, reply.stop_reason) == ("tool_use", "save", "tool_use")
        assert "Ada" in Person(**block.input).name
    assert streamed.usage == whole.usage and whole.usage.output_tokens > 0

    result = {"type": "tool_result", "tool_use_id": whole.content[0].id, "content": "Saved."}
    turns = [{"role": "assistant", "content": whole.content}, {"role": "user", "content": [result]}]
    later = forcing(PERSON, messages=MESSAGES + turns, tool_choice={"type": "none"}, max_tokens=4)
    assert claude.messages.create(**later).content[0].text


def test_only_the_top_of_a_tools_input_must_be_an_object(claude: anthropic.Anthropic) -> None:
    inner = {"allOf": [{"$ref": "#"}, {"const": 1}]}
    body = {"properties": {"c": inner}, "required": ["c"], "additionalProperties": False}
    draft7 = {"$schema": "http://json-schema.org/draft-07/schema#", "definitions": {"a": body}}
    for schema in [body, {**draft7, "$ref": "#/definitions/a"}]:
        [block] = claude.messages.create(**forcing(schema)).content
        assert block.input == {"c": 1}


def test_any_tool(claude: anthropic.Anthropic) -> None:
    choice = {"type": "any", "disable_parallel_tool_use": True}
    [block] = claude.messages.create(**forcing(PERSON, tool_choice=choice, max_tokens=64)).content
    assert Person(**block.input).name


def test_parse_gives_a_pydantic_model(claude: anthropic.Anthropic) -> None:
    reply = claude.messages.parse(**settings(output_format=Person))
    assert isinstance(reply.parsed_output, Person) and reply.stop_reason == "end_turn"


def test_a_shaped_answer_is_closed_and_says_so(claude: anthropic.Anthropic) -> None:
    reply = claude.messages.create(**forcing(LONG, messages=STORY, max_tokens=14))
    assert (reply.content[0].input["end"], reply.stop_reason) == (True, "max_tokens")


def test_arguments_keep_their_order_and_digits(claude: anthropic.Anthropic) -> None:
    value = {"z": 123456789012345678901234567890, "a": 1}
    schema = {"properties": {key: {"const": value[key]} for key in value}, "required": list(value)}
    reply = claude.messages.create(**forcing(schema, max_tokens=64))
    assert list(reply.content[0].input.items()) == list(value.items())


def test_text_a_stop_sequence_and_a_prefill(claude: anthropic.Anthropic) -> None:
    plain = settings(system=[{"type": "text", "text": "Be kind."}], messages=STORY, max_tokens=12)
    with claude.messages.stream(**plain) as stream:
        words = "".join(stream.text_stream).split(" ")
    cut = claude.messages.create(**plain, stop_sequences=[f" {words[3]} "])
    assert (cut.stop_reason, cut.stop_sequence) == ("stop_sequence", f" {words[3]} ")
    start = {"role": "assistant", "content": " ".join(words[:2])}
    rest = claude.messages.create(**{**plain, "messages": [*STORY, start]})
    assert rest.content[0].text.startswith(f" {words[2]} ")


def test_refusals_use_anthropics_envelope(claude: anthropic.Anthropic, server: Server) -> None:
    for request, message in [
        (forcing({"properties": {"a": {"type": "text"}}}), "#/properties/a/type"),
        (forcing({"type": "array"}), "must be an object"),
        (forcing(PERSON, max_tokens=2), "#: "),
        (forcing(PERSON, tool_choice={"type": "tool", "name": "other"}), "no tool is named"),
        (settings(thinking={"type": "enabled", "budget_tokens": 1024}), "thinking is not"),
        (settings(messages=[{"role": "user", "content": [{"type": "image"}]}]), "not supported"),
        (settings(messages=5), "messages: invalid type"),
    ]:
        with pytest.raises(anthropic.BadRequestError) as refusal:
            claude.messages.create(**request)
        body: Any = refusal.value.body
        assert (body["type"], body["error"]["type"]) == ("error", "invalid_request_error")
        assert message in body["error"]["message"]
    status, body = server.call("/v1/messages", {"model": "both", "messages": MESSAGES})
    assert (status, body["error"]["message"]) == (400, "max_tokens is required")
    with pytest.raises(anthropic.NotFoundError):
        claude.messages.create(**settings(model="missing"))


def test_the_models_are_listed(claude: anthropic.Anthropic) -> None:
    # `capabilities` has other keys than the package's type, so it is read as users' clients do.
    lenient = anthropic.Anthropic(base_url=claude.base_url, api_key="-")
    assert "both" in [model.id for model in lenient.models.list()]
