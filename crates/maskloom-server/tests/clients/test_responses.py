"""`/v1/responses` through the official `openai` package."""

import json
from typing import Any

import openai
from cases import ASK, LONG, PERSON, STORY, Person, text_format

TOOL: Any = {"type": "function", "name": "save_person", "parameters": PERSON, "strict": True}
FORCED: Any = {"type": "function", "name": "save_person"}


def test_parse_gives_a_pydantic_model(client: openai.OpenAI) -> None:
    reply: Any = client.responses.parse(model="both", input=ASK, text_format=Person, temperature=0)
    assert "Ada" in reply.output_parsed.name
    assert (reply.status, reply.output[0].content[0].type) == ("completed", "output_text")
    assert reply.usage.total_tokens == reply.usage.input_tokens + reply.usage.output_tokens


def test_the_stream_helper_sees_every_event_in_order(client: openai.OpenAI) -> None:
    with client.responses.stream(model="both", input=ASK, text_format=Person, temperature=0) as s:
        events: Any = list(s)
        final = s.get_final_response()
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert list(dict.fromkeys(event.type.removeprefix("response.") for event in events)) == [
        *["created", "in_progress", "output_item.added", "content_part.added"],
        *["output_text.delta", "output_text.done", "content_part.done", "output_item.done"],
        "completed",
    ]
    assert "".join(e.delta for e in events if e.type.endswith(".delta")) == final.output_text
    assert isinstance(final.output_parsed, Person) and final.usage


def test_a_shaped_answer_is_closed_and_incomplete(client: openai.OpenAI) -> None:
    settings: Any = {"input": STORY, "text": text_format(LONG), "max_output_tokens": 14}
    whole = client.responses.create(model="both", temperature=0, **settings)
    *_, last = client.responses.create(model="both", temperature=0, stream=True, **settings)
    assert last.type == "response.incomplete"
    for reply in [whole, last.response]:
        assert json.loads(reply.output_text)["end"] is True
        assert (reply.status, reply.output[0].status) == ("incomplete", "incomplete")
        assert reply.incomplete_details.reason == "max_output_tokens"


def test_a_forced_tool_streams_and_takes_its_result(client: openai.OpenAI) -> None:
    with client.responses.stream(
        model="both", input=ASK, tools=[TOOL], tool_choice=FORCED, temperature=0
    ) as stream:
        pieces = [e.delta for e in stream if e.type == "response.function_call_arguments.delta"]
        call: Any = stream.get_final_response().output[0]
    assert (call.type, call.name, call.arguments) == (
        "function_call",
        TOOL["name"],
        "".join(pieces),
    )
    assert "Ada" in Person.model_validate_json(call.arguments).name

    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Saved."}
    turns: Any = [{"role": "user", "content": [{"type": "input_text", "text": ASK}]}, call, result]
    after = client.responses.create(
        model="both", instructions="Be brief.", input=turns, max_output_tokens=4, temperature=0
    )
    assert after.output_text and after.instructions == "Be brief."
