"""Exact, fast constrained decoding: a JSON Schema in, token bitmasks out.

Importing this package needs no host. The adapters in `maskloom.transformers`, `maskloom.vllm`
and `maskloom.sglang` load when they are first named.
"""

import importlib
from types import ModuleType

from maskloom import _native
from maskloom._errors import (
    BudgetTooSmall,
    Error,
    MatchError,
    Refused,
    SchemaError,
    VocabularyError,
)
from maskloom._native import (
    Compiler,
    Format,
    Grammar,
    Matcher,
    Sampler,
    Vocabulary,
    apply_mask,
    check,
    fill_masks,
    reasoning,
    structural_tag,
    subset,
    tool_calls,
)
from maskloom._values import Note, Options, Schema, Tool

__version__ = _native.VERSION

__all__ = [
    "BudgetTooSmall",
    "Compiler",
    "Error",
    "Format",
    "Grammar",
    "MatchError",
    "Matcher",
    "Note",
    "Options",
    "Refused",
    "Sampler",
    "Schema",
    "SchemaError",
    "Tool",
    "Vocabulary",
    "VocabularyError",
    "apply_mask",
    "check",
    "fill_masks",
    "reasoning",
    "structural_tag",
    "subset",
    "tool_calls",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("transformers", "vllm", "sglang"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
