"""Schemas and messages that the tests share."""

from typing import Any

from pydantic import BaseModel, Field


class Person(BaseModel):
    name: str = Field(max_length=30)
    age: int = Field(ge=0, le=150)


ASK = "Ada Lovelace is 36 years old. Extract the person."
MESSAGES: Any = [{"role": "user", "content": ASK}]
STORY: Any = [{"role": "user", "content": "Tell me a very long story about a dragon."}]
PERSON = Person.model_json_schema()
# No answer to this ends by itself within a small limit, and each can close at any point.
LONG = {
    "type": "object",
    "properties": {"story": {"type": "string"}, "end": {"const": True}},
    "required": ["story", "end"],
}
# Any answer to this takes a thousand tokens or so.
ENDLESS = {"type": "array", "minItems": 400, "items": {"type": "integer"}}
UNICODE = {"type": "object", "properties": {"a": {"const": "🦀 ü 漢字 𝄞"}}, "required": ["a"]}


def json_schema(schema: Any, **more: Any) -> Any:
    """A `response_format`."""
    return {"type": "json_schema", "json_schema": {"name": "label", "schema": schema, **more}}


def text_format(schema: Any, **more: Any) -> Any:
    """The same, as the `text` of `/v1/responses`."""
    return {"format": {"type": "json_schema", "name": "label", "schema": schema, **more}}
