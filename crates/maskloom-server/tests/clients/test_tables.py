"""Every row of the error table and of the subset table, and what each model says of itself."""

import json
from typing import Any

import openai
import pytest
from cases import MESSAGES, PERSON, json_schema, text_format

BACK_REFERENCE = {"enum": ["ab"], "pattern": "(é)\\1"}
DESERIALIZE = "Failed to deserialize the JSON body into the target type: "


def chat(client: openai.OpenAI, model: str, form: Any, **more: Any) -> Any:
    settings = {"messages": MESSAGES, "temperature": 0, "max_tokens": 64, **more}
    return client.chat.completions.with_raw_response.create(
        model=model, response_format=form, **settings
    )


def responses(client: openai.OpenAI, model: str, form: Any, max_tokens: int, stream: bool) -> Any:
    if isinstance(form, dict) and "json_schema" in form:
        form = {"type": "json_schema", **form["json_schema"]}
    return client.responses.create(
        model=model, input="Hi", text={"format": form}, max_output_tokens=max_tokens, stream=stream
    )


def value(raw: Any) -> Any:
    return json.loads(raw.parse().choices[0].message.content)


def dropped(raw: Any) -> list[str]:
    return [entry["pointer"] for entry in json.loads(raw.headers.get("x-maskloom-dropped", "[]"))]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("endpoint", [chat, responses])
@pytest.mark.parametrize(
    ("model", "form", "status", "message"),
    [
        ("neither", {"type": "json_object"}, 400, "neither does not accept response_format$"),
        ("neither", json_schema(PERSON), 400, "neither does not accept response_format$"),
        (
            "object-only",
            json_schema(PERSON),
            400,
            "object-only does not accept response_format json_schema; use json_object$",
        ),
        ("both", json_schema({"properties": {"a": {"type": "text"}}}), 400, "#/properties/a/type"),
        ("both", json_schema({"type": "integer", "minimum": 2, "maximum": 1}), 400, "#"),
        ("both", json_schema(BACK_REFERENCE), 400, "#/pattern"),
        ("always-strict", json_schema(BACK_REFERENCE, strict=False), 400, "#/pattern"),
        ("both", json_schema({"const": "a b c d e f g h i j k l"}), 400, "#: "),
        ("both", "json", 422, DESERIALIZE),
        ("both", ["json_object"], 422, DESERIALIZE),
        ("both", {"schema": {}}, 422, DESERIALIZE),
    ],
)
def test_the_error_table(
    client: openai.OpenAI,
    endpoint: Any,
    stream: bool,
    model: str,
    form: Any,
    status: int,
    message: str,
) -> None:
    with pytest.raises(openai.APIStatusError) as refusal:
        endpoint(client, model, form, max_tokens=8, stream=stream)
    body: Any = refusal.value.body
    assert (refusal.value.status_code, body["type"]) == (status, "invalid_request_error")
    assert (body["message"] + "$").startswith(message)


def test_what_is_dropped_without_strict_is_in_a_header(client: openai.OpenAI) -> None:
    schema = {"properties": {"é\r\nx: y": BACK_REFERENCE}, "enum": [{}]}
    raw = chat(client, "both", json_schema(schema, strict=False))
    assert (value(raw), dropped(raw)) == ({}, ["/properties/é\r\nx: y/pattern"])
    assert raw.headers["x-maskloom-dropped-count"] == "1"
    assert "x-maskloom-dropped" not in chat(client, "both", json_schema({"const": 1})).headers


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"enum": [1, "a"], "type": "string", "title": "t", "description": "d", "default": 1}, "a"),
        ({"enum": ["x", "2024-02-29"], "format": "date"}, "2024-02-29"),
        ({"enum": [None, 1], "type": "string", "nullable": True}, None),
        ({"enum": [[1], ["a"]], "items": {"type": "string"}}, ["a"]),
        ({"enum": [{}, {"a": 1}], "required": ["a"]}, {"a": 1}),
        ({"enum": [{"a": 1}, {"a": 2}], "properties": {"a": {"enum": [2]}}}, {"a": 2}),
        ({"enum": [[], [1], [1, 1]], "minItems": 1, "maxItems": 1}, [1]),
        ({"enum": [1, 2, 3], "minimum": 2, "maximum": 2}, 2),
        ({"enum": ["", "a", "aa"], "minLength": 1, "maxLength": 1}, "a"),
        ({"enum": ["a", "b"], "pattern": "b"}, "b"),
        ({"enum": [1, "a"], "anyOf": [{"type": "null"}, {"type": "integer"}]}, 1),
        ({"$defs": {"n": {"enum": [1, 7]}}, "$ref": "#/$defs/n", "minimum": 2}, 7),
        ({"definitions": {"n": {"enum": [7]}}, "$ref": "#/definitions/n"}, 7),
        ({"$ref": "#/$defs/missing", "enum": [1, {}]}, {}),
        ({"allOf": [{"enum": [1]}, {"enum": [2, 3]}, {"minimum": 3}]}, 3),
        ({"oneOf": [{"enum": [1]}, {"enum": [1]}]}, 1),
    ],
)
def test_the_subset_keeps_and_rewrites(client: openai.OpenAI, schema: Any, expected: Any) -> None:
    assert value(chat(client, "subset", json_schema(schema))) == expected


@pytest.mark.parametrize(
    ("only", "keywords"),
    [
        ({"a": 1}, {"additionalProperties": False}),
        (1, {"const": 2}),
        (1, {"multipleOf": 2}),
        ([1, 1], {"uniqueItems": True}),
        (1, {"exclusiveMinimum": 1}),
        (1, {"exclusiveMaximum": 1}),
        ({"a": 1}, {"patternProperties": {"a": False}}),
        ([1], {"prefixItems": [False]}),
        ({}, {"minProperties": 1}),
        ({"a": 1}, {"maxProperties": 0}),
        (1, {"not": {}}),
        (1, {"if": {}, "then": False, "else": False}),
    ],
)
def test_the_subset_drops_the_rest(client: openai.OpenAI, only: Any, keywords: Any) -> None:
    """Each keyword forbids the only value, so the schema can be met only once it is dropped."""
    schema = {"enum": [only], **keywords}
    raw = chat(client, "subset", json_schema(schema))
    assert (value(raw), sorted(dropped(raw))) == (only, sorted(f"/{key}" for key in keywords))
    with pytest.raises(openai.BadRequestError):
        chat(client, "both", json_schema(schema))
    with pytest.raises(openai.BadRequestError):
        client.responses.create(model="subset", input="Hi", text=text_format(schema))


def test_the_subset_unrolls_recursion_to_24_shared_levels(client: openai.OpenAI) -> None:
    node = {"$ref": "#/$defs/node"}
    chain = {"type": "array", "minItems": 1, "maxItems": 1, "items": node}
    inner, depth = value(chat(client, "subset", json_schema({"$defs": {"node": chain}, **node}))), 0
    while isinstance(inner, list):
        inner, depth = inner[0], depth + 1
    assert depth == 24 and isinstance(inner, dict)

    tree = {"type": "object", "properties": {"left": node, "right": node}}
    raw = chat(client, "subset", json_schema({"$defs": {"node": tree}, **node}), max_tokens=8)
    assert set(value(raw)) <= {"left", "right"}


def test_each_model_reports_its_modes(client: openai.OpenAI) -> None:
    models: Any = {model.id: model for model in client.models.list()}
    for name, schemas, objects in [("both", 1, 1), ("object-only", 0, 1), ("neither", 0, 0)]:
        assert models[name].capabilities == {"json_schema": schemas, "response_format": objects}
        assert ("structured_outputs" in models[name].supported_parameters) == schemas
        assert ("response_format" in models[name].supported_parameters) == objects
    assert client.models.retrieve("both").id == "both"
    with pytest.raises(openai.NotFoundError):
        chat(client, "missing", {"type": "text"})


@pytest.mark.parametrize(
    "extra",
    [
        {"logit_bias": {"1": 5}},
        {"logprobs": True},
        {"frequency_penalty": 0.5},
        {"temperature": 3},
        {"n": 0},
        {"max_tokens": 0},
        {"stop": [""]},
        {"messages": []},
        {"tool_choice": "required"},
        {"reasoning_effort": "low", "provider": {"require_parameters": True}},
    ],
)
def test_what_cannot_be_honoured_is_a_400_that_names_it(client: openai.OpenAI, extra: Any) -> None:
    with pytest.raises(openai.BadRequestError) as refusal:
        chat(client, "both", {"type": "text"}, extra_body=extra)
    assert refusal.value.param == next(iter(extra))


def test_what_changes_nothing_is_accepted(client: openai.OpenAI) -> None:
    neutral = {"frequency_penalty": 0.0, "logit_bias": {}, "user": "u", "tools": None}
    for extra in [{"reasoning_effort": "low"}, {"provider": {"require_parameters": True}}]:
        raw = chat(client, "both", json_schema({"const": 1}), extra_body={**neutral, **extra})
        assert value(raw) == 1
