import json
import pickle

import jsonschema
import pydantic
import pytest

import maskloom
from maskloom import Format, Options, Tool

PAIR = {"properties": {"b": {}, "a": {}}, "required": ["a", "b"]}
ONE = {"type": "integer", "const": 1}
ECHO = {"type": "string", "pattern": r"(a)\1"}


class Pet(pydantic.BaseModel):
    name: str
    legs: int = pydantic.Field(ge=0, le=8)


@pytest.mark.parametrize(
    "schema",
    [
        Pet,
        pydantic.TypeAdapter(Pet),
        Pet.model_json_schema(),
        json.dumps(Pet.model_json_schema()),
        json.dumps(Pet.model_json_schema()).encode(),
    ],
    ids=["model", "adapter", "dict", "text", "bytes"],
)
def test_each_form_of_a_schema_compiles(compiler, takes, schema):
    grammar = compiler.json_schema(schema)
    assert takes(grammar, '{"name": "Rex", "legs": 4}')
    assert not takes(grammar, '{"name": "Rex", "legs": 9}')


@pytest.mark.parametrize("schema", [None, 3, [], int])
def test_anything_else_is_not_a_schema(compiler, schema):
    with pytest.raises(TypeError, match="a schema is"):
        compiler.json_schema(schema)


@pytest.mark.parametrize(
    ("schema", "options", "text"),
    [
        (PAIR, Options(key_order="any"), '{"a": 1, "b": 2}'),
        (PAIR, Options(whitespace="compact"), '{"b": 1, "a": 2}'),
        (PAIR, Options(whitespace="spaced"), '{"b":1,"a":2}'),
        (PAIR, Options(unlisted_keys="where_asked"), '{"b": 1, "a": 2, "c": 3}'),
        (ONE, Options(draft="4"), "2"),
        (ONE, Options(reading="subset"), "2"),
        ({"format": "date"}, Options(assert_formats=False), '"soon"'),
    ],
)
def test_each_option_changes_a_verdict(compiler, takes, schema, options, text):
    by_default = takes(compiler.json_schema(schema), text)
    assert takes(compiler.json_schema_with(schema, options), text) != by_default


def test_references_reach_the_documents_given(compiler, takes):
    grammar = compiler.json_schema({"$ref": "urn:one"}, Options(documents={"urn:one": ONE}))
    assert (takes(grammar, "1"), takes(grammar, "2")) == (True, False)


def test_an_unknown_choice_lists_the_known_ones(compiler):
    with pytest.raises(ValueError, match=r'`whitespace`.*"compact".*"tight"'):
        compiler.json_schema({}, Options(whitespace="tight"))


@pytest.mark.parametrize(
    ("schema", "kind", "pointer"),
    [
        ('{"type": ', "syntax", None),
        ({"properties": {"a/b": {"type": "text"}}}, "invalid", "/properties/a~1b/type"),
        (ECHO, "unsupported", "/pattern"),
        (False, "unsatisfiable", ""),
    ],
)
def test_a_refusal_has_its_kind_and_place(compiler, schema, kind, pointer):
    for read in compiler.json_schema, maskloom.check:
        with pytest.raises(maskloom.SchemaError) as caught:
            read(schema)
        error = pickle.loads(pickle.dumps(caught.value))
        assert error.kind == kind
        assert pointer in (None, error.pointer)
        assert error.pointer in str(error)
        assert error.message in str(error)


def test_what_is_not_enforced_is_noted(compiler):
    [note] = compiler.json_schema(ECHO, Options(strict=False)).notes()
    assert (note.pointer, note.kind) == ("/pattern", "dropped")
    assert [(n.pointer, n.kind) for n in maskloom.check({"colour": 1})] == [
        ("/colour", "annotation")
    ]
    reading, [note] = maskloom.subset(ONE)
    assert (json.loads(reading), note.pointer) == ({"type": "integer"}, "/const")


def test_objects_patterns_and_choices(compiler, takes):
    for grammar, good, bad in [
        (compiler.json_object(), '{"a": [1]}', "[1]"),
        (compiler.regex(r"\d{3}"), "123", "1234"),
        (compiler.choice(["yes", "no"]), "no", "nos"),
    ]:
        grammar.warm()
        assert (takes(grammar, good), takes(grammar, bad)) == (True, False)
    with pytest.raises(TypeError):
        compiler.choice("yes")


NOW = Tool("now", {"type": "object", "additionalProperties": False})
CALL = '<tool_call>\n{"name": "now", "arguments": {}}\n</tool_call>'
TAG = {"triggers": ["<f"], "structures": [{"begin": "<f>", "schema": ONE, "end": "</f>"}]}
DIGIT_OR_X = Format.choice([Format.regex(r"\d"), Format.literal("x")])


@pytest.mark.parametrize(
    ("format", "good", "bad"),
    [
        (Format.repeat(DIGIT_OR_X, 2, 3), "1x", "1x1x"),
        (Format.sequence([Format.text(["="]), Format.literal("="), DIGIT_OR_X]), "a=1", "a=b"),
        (maskloom.reasoning("</think>", Format.schema(ONE)), "hm</think>1", "hm</think>2"),
        (maskloom.structural_tag(TAG), "so <f>1</f>", "so <f>2</f>"),
        (maskloom.tool_calls("hermes", [NOW], "auto"), "Hello", CALL.replace("now", "then")),
        (maskloom.tool_calls("hermes", [NOW], "none"), "Hello", CALL),
        (maskloom.tool_calls("hermes", [NOW], NOW), CALL, f"{CALL}\n{CALL}"),
        (maskloom.tool_calls("hermes", [NOW], "required", True), f"{CALL}\n{CALL}", "Hello"),
    ],
)
def test_formats(compiler, takes, format, good, bad):
    grammar = compiler.format(format)
    assert (takes(grammar, good), takes(grammar, bad)) == (True, False)


def test_formats_cannot_nest_without_end():
    def nest(format):
        for _ in range(1000):
            format = Format.sequence([format])

    with pytest.raises(ValueError, match="nest at most"):
        nest(Format.literal("a"))


def test_sampled_documents_are_valid(grammar, vocabulary, person):
    sampler = maskloom.Sampler(grammar, seed=1)
    documents = [sampler.document(max_tokens=40) for _ in range(20)]
    assert documents[0] == maskloom.Sampler(grammar, seed=1).document(40)
    for tokens in documents:
        assert len(tokens) <= 40
        jsonschema.validate(json.loads(vocabulary.decode(tokens)), person)


def test_a_cache_limit_holds(vocabulary):
    compiler = maskloom.Compiler.with_cache_limit(vocabulary, 1 << 20)
    compiler.json_schema({"format": "email"}).warm()
    assert compiler.cache_bytes() <= 1 << 20 < compiler.index_bytes()
    assert compiler.vocabulary().width() == vocabulary.width()
