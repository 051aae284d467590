"""The Python half of the XGrammar peer: loading, compiling, and views of the caller's rows."""

import ctypes
import importlib
import json
import sys
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import tvm_ffi

# XGrammar imports these gigabytes for helpers that the replay never calls.
sys.modules.update(torch=MagicMock(), transformers=MagicMock())
xgrammar = importlib.import_module("xgrammar")
del sys.modules["torch"], sys.modules["transformers"]


class Engine:
    """One compiler, with every core and its caches on. Masks are built while compiling."""

    def __init__(self, tokens: list[bytes], end_token: int) -> None:
        info = xgrammar.TokenizerInfo(tokens, stop_token_ids=[end_token])
        self.compiler = xgrammar.GrammarCompiler(info)

    def compile(self, constraint: str) -> Any:
        """Compile a `Constraint` of the replay loop, given as JSON."""
        [(kind, value)] = json.loads(constraint).items()
        if kind == "Schema":
            # Strict mode would forbid the unlisted keys that a schema allows.
            return self.compiler.compile_json_schema(value, strict_mode=False)
        if kind == "Regex":
            return self.compiler.compile_regex(value)
        if kind == "Choice":
            return self.compiler.compile_grammar("root ::= " + " | ".join(map(json.dumps, value)))
        form = reasoning(value) if kind == "Reasoning" else tool_calls(value)
        tag = json.dumps({"type": "structural_tag", "format": form})
        return self.compiler.compile_structural_tag(tag)

    def start(self, grammar: Any) -> Any:
        """A new sequence."""
        return xgrammar.GrammarMatcher(grammar)

    def view(self, address: int, words: int) -> Any:
        """A tensor over a row of the caller's, so that a fill converts and copies nothing."""
        row = np.ctypeslib.as_array((ctypes.c_int32 * words).from_address(address))
        return tvm_ffi.from_dlpack(row.reshape(1, words))


def json_schema(text: str) -> dict[str, Any]:
    """The structural tag for one JSON value."""
    return {"type": "json_schema", "json_schema": json.loads(text)}


def reasoning(schema: str) -> dict[str, Any]:
    """The structural tag for a thought and then an answer."""
    thought = {"type": "tag", "begin": "", "content": {"type": "any_text"}, "end": "</think>"}
    return {"type": "sequence", "elements": [thought, json_schema(schema)]}


def tool_calls(tools: list[dict[str, str]]) -> dict[str, Any]:
    """The structural tag for free text with calls in the Hermes style."""
    tags = [
        {
            "type": "tag",
            "begin": f'<tool_call>\n{{"name": "{tool["name"]}", "arguments": ',
            "content": json_schema(tool["parameters"]),
            "end": "}\n</tool_call>",
        }
        for tool in tools
    ]
    return {"type": "triggered_tags", "triggers": ["<tool_call>"], "tags": tags}
