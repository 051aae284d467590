"""The plain values that cross into the native module: schemas, options, tools and notes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable


@runtime_checkable
class _Model(Protocol):
    def model_json_schema(self) -> dict[str, Any]: ...


@runtime_checkable
class _TypeAdapter(Protocol):
    def json_schema(self) -> dict[str, Any]: ...


Schema: TypeAlias = str | bytes | bool | Mapping[str, Any] | type[_Model] | _TypeAdapter
"""JSON text, its decoded value, a Pydantic model class or a Pydantic `TypeAdapter`."""


def schema_text(schema: Schema) -> str:
    """The schema as JSON text, with its keys in their order, since that is the output's order."""
    if isinstance(schema, str):
        return schema
    if isinstance(schema, bytes):
        return schema.decode()
    if isinstance(schema, bool):
        return json.dumps(schema)
    if isinstance(schema, Mapping):
        return json.dumps(dict(schema))
    if isinstance(schema, _Model):
        return json.dumps(schema.model_json_schema())
    if isinstance(schema, _TypeAdapter):
        return json.dumps(schema.json_schema())
    raise TypeError(
        f"a schema is JSON text, a dict, a Pydantic model or a Pydantic TypeAdapter, not {schema!r}"
    )


@dataclass(frozen=True, kw_only=True)
class Options:
    """How a schema is read, and how its documents are spelled."""

    whitespace: Literal["flexible", "compact", "spaced"] = "flexible"
    """Bounded free white space, none, or exactly `", "` and `": "`."""
    key_order: Literal["schema", "any"] = "schema"
    """Whether required keys come in the order that the schema lists them."""
    unlisted_keys: Literal["allowed", "where_asked"] = "allowed"
    """With "where_asked", an object that lists `properties` gets other keys only if it says so."""
    strict: bool = True
    """If false, what would be refused is dropped, and reported in the grammar's notes."""
    reading: Literal["as_sent", "subset"] = "as_sent"
    """With "subset", the schema is first rewritten as `maskloom.subset` does."""
    assert_formats: bool = True
    """If false, `format` is only an annotation."""
    draft: Literal["4", "6", "7", "2019-09", "2020-12"] | None = None
    """The draft of a schema that has no `$schema`."""
    documents: dict[str, Schema] = field(default_factory=dict)
    """Further schemas that `$ref` may name, by URI."""


@dataclass(frozen=True)
class Tool:
    """A function that the model may call, with the schema of its arguments."""

    name: str
    parameters: Schema


@dataclass(frozen=True)
class Note:
    """Something in a schema that is not enforced as it is written."""

    pointer: str
    kind: Literal["annotation", "ignored", "dropped", "narrowed"]
    message: str

    def __str__(self) -> str:
        return f"#{self.pointer}: {self.message}"
