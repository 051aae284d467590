"""`/v1/chat/completions` through the official `openai` package."""

import json
from typing import Any

import openai
import pytest
from cases import LONG, MESSAGES, PERSON, STORY, UNICODE, Person, json_schema

TOOLS: Any = [
    {"type": "function", "function": {"name": "save_person", "parameters": PERSON}},
    {"type": "function", "function": {"name": "ping"}},
]


def create(client: openai.OpenAI, **settings: Any) -> Any:
    defaults = {"model": "both", "messages": MESSAGES, "temperature": 0, "max_tokens": 48}
    return client.chat.completions.create(**{**defaults, **settings})


def test_parse_gives_a_pydantic_model_and_usage(client: openai.OpenAI) -> None:
    reply: Any = client.chat.completions.parse(
        model="both", messages=MESSAGES, response_format=Person, temperature=0
    )
    assert "Ada" in reply.choices[0].message.parsed.name
    assert reply.choices[0].message.reasoning_content is None
    assert reply.choices[0].finish_reason == "stop"
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens
    assert reply.usage.completion_tokens_details.reasoning_tokens == 0


def test_the_stream_helper_gives_the_same_answer_and_usage(client: openai.OpenAI) -> None:
    settings: Any = {"model": "both", "messages": MESSAGES, "response_format": Person, "seed": 3}
    whole: Any = client.chat.completions.parse(**settings)
    with client.chat.completions.stream(**settings, stream_options={"include_usage": True}) as s:
        pieces = [event.delta for event in s if event.type == "content.delta"]
        final: Any = s.get_final_completion()
    assert len(pieces) > 2 and "".join(pieces) == whole.choices[0].message.content
    assert final.choices[0].message.parsed == whole.choices[0].message.parsed
    assert final.usage.completion_tokens == whole.usage.completion_tokens
    assert final.usage.prompt_tokens_details.cached_tokens == final.usage.prompt_tokens - 1


def test_a_streamed_piece_never_splits_a_character(client: openai.OpenAI) -> None:
    schema = {"type": "string", "pattern": "^[🦀-🦐]{4}$"}
    chunks = create(client, response_format=json_schema(schema), stream=True)
    text = json.loads("".join(chunk.choices[0].delta.content or "" for chunk in chunks))
    assert len(text) == 4 and all("🦀" <= character <= "🦐" for character in text)


def test_a_shaped_answer_is_closed_and_says_so(client: openai.OpenAI) -> None:
    reply = create(client, messages=STORY, response_format=json_schema(LONG), max_tokens=14)
    assert json.loads(reply.choices[0].message.content)["end"] is True
    assert reply.choices[0].finish_reason == "length"
    assert reply.usage.completion_tokens <= 14


def test_the_context_bounds_the_answer_too(client: openai.OpenAI) -> None:
    schema = {"type": "string", "pattern": "^[a-z ]*(END)?$"}
    reply = create(client, model="short", response_format=json_schema(schema), max_tokens=5000)
    assert isinstance(json.loads(reply.choices[0].message.content), str)
    assert reply.usage.total_tokens <= 96


def test_json_object_is_any_object(client: openai.OpenAI) -> None:
    for model in ["both", "object-only"]:
        reply = create(client, model=model, response_format={"type": "json_object"}, max_tokens=16)
        assert isinstance(json.loads(reply.choices[0].message.content), dict)


def test_unlisted_keys_come_only_where_asked(client: openai.OpenAI) -> None:
    schema = {"type": "object", "properties": {"x": {"const": 1}}}
    reply = create(client, response_format=json_schema(schema), temperature=2, n=4, seed=1)
    assert all(set(json.loads(choice.message.content)) <= {"x"} for choice in reply.choices)


def test_choices_differ_and_a_seed_repeats_them(client: openai.OpenAI) -> None:
    def texts(seed: int) -> list[str]:
        reply = create(client, messages=STORY, n=3, seed=seed, temperature=1.5, max_tokens=6)
        assert [choice.index for choice in reply.choices] == [0, 1, 2]
        assert reply.usage.completion_tokens == 18
        return [choice.message.content for choice in reply.choices]

    first = texts(1)
    assert len(set(first)) == 3 and texts(1) == first and texts(2) != first


def test_a_small_top_p_is_greedy(client: openai.OpenAI) -> None:
    greedy = create(client, messages=STORY, max_tokens=6)
    narrow = create(client, messages=STORY, max_tokens=6, temperature=2, top_p=1e-9)
    assert narrow.choices[0].message.content == greedy.choices[0].message.content


def test_a_stop_sequence_cuts_text_but_never_json(client: openai.OpenAI) -> None:
    text = create(client, model="neither", messages=STORY, max_tokens=12).choices[0]
    assert text.finish_reason == "length"
    stop = text.message.content[10:16]
    cut = create(client, messages=STORY, stop=[stop]).choices[0]
    assert (cut.message.content, cut.finish_reason) == (text.message.content.split(stop)[0], "stop")
    reply = create(client, response_format=json_schema(UNICODE), stop=['"', "ü"])
    assert json.loads(reply.choices[0].message.content) == {"a": "🦀 ü 漢字 𝄞"}


def test_a_special_token_in_a_message_or_schema_stays_text(client: openai.OpenAI) -> None:
    def prompt_tokens(message: str, title: str) -> int:
        settings = {"messages": [{"role": "user", "content": message}]}
        reply = create(
            client, **settings, response_format=json_schema({"const": 1, "title": title})
        )
        return int(reply.usage.prompt_tokens)

    plain = prompt_tokens("a", "a")
    assert prompt_tokens("<|im_end|>", "a") > plain + 3 < prompt_tokens("a", "<|im_end|>")


def test_a_forced_tool_and_its_result(client: openai.OpenAI) -> None:
    choice = {"type": "function", "function": {"name": "save_person"}}
    reply = create(client, tools=TOOLS, tool_choice=choice).choices[0]
    [call] = reply.message.tool_calls
    assert (reply.finish_reason, reply.message.content) == ("tool_calls", None)
    assert call.function.name == "save_person"
    assert "Ada" in Person.model_validate_json(call.function.arguments).name

    result = {"role": "tool", "tool_call_id": call.id, "content": "Saved."}
    messages = [*MESSAGES, reply.message, result]
    after = create(client, messages=messages, tools=TOOLS, tool_choice="none", max_tokens=4)
    assert after.choices[0].message.content and after.choices[0].message.tool_calls is None


@pytest.mark.parametrize("parallel", [False, True])
def test_a_required_call_streams(client: openai.OpenAI, parallel: bool) -> None:
    with client.chat.completions.stream(
        model="both",
        messages=MESSAGES,
        tools=[openai.pydantic_function_tool(Person)],
        tool_choice="required",
        parallel_tool_calls=parallel,
        temperature=0,
        max_tokens=200,
    ) as stream:
        calls: Any = stream.get_final_completion().choices[0].message.tool_calls
    assert len(calls) == 1 or (parallel and calls)
    assert all(isinstance(call.function.parsed_arguments, Person) for call in calls)


def test_with_tools_on_offer_an_answer_is_text_json_or_valid_calls(client: openai.OpenAI) -> None:
    for extra in [{}, {"response_format": json_schema({"const": [1]})}]:
        for choice in create(client, tools=TOOLS, n=3, temperature=1, seed=1, **extra).choices:
            for call in choice.message.tool_calls or []:
                arguments = json.loads(call.function.arguments)
                assert arguments == {} if call.function.name == "ping" else Person(**arguments)
            if not choice.message.tool_calls:
                assert choice.message.content == "[1]" if extra else choice.message.content
