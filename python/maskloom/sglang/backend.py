"""SGLang's grammar interfaces over a maskloom compiler and matcher.

Masks have XGrammar's layout, so allocating, moving, filtering and applying them is left to
SGLang's own code for that backend, which knows each of its devices.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    BaseGrammarObject,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving

from maskloom._native import Compiler, Grammar, structural_tag
from maskloom._serving import NO_GRAMMARS, accept_all, model_compiler
from maskloom._values import Options

# SGLang's name for the schema of any JSON value.
_ANY_VALUE = "$$ANY$$"


def create(tokenizer: Any, vocab_size: int, ends: set[int]) -> Any:
    """The backend for the server's settings."""
    serving = get_serving()
    compact = serving.constrained_json_disable_any_whitespace
    options = Options(whitespace="compact" if compact else "flexible")
    backend = Backend(model_compiler(tokenizer, ends, vocab_size), options)
    if not serving.reasoning_parser:
        return backend
    # SGLang wraps its own backends for reasoning, and leaves a registered one to do the same.
    parser = ReasoningParser(serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer)
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasonerGrammarBackend(
        backend, parser, tokenizer, enable_strict_thinking=serving.enable_strict_thinking
    )


class _Masks:
    allocate_vocab_mask = staticmethod(XGrammarGrammarBackend.allocate_vocab_mask)
    move_vocab_mask = staticmethod(XGrammarGrammarBackend.move_vocab_mask)
    apply_vocab_mask = staticmethod(XGrammarGrammarBackend.apply_vocab_mask)


class Backend(_Masks, BaseGrammarBackend):
    """The scheduler's one compiler. A refusal becomes a 400 for that request."""

    is_support_token_filter = True
    set_token_filter = staticmethod(XGrammarGrammarBackend.set_token_filter)

    def __init__(self, compiler: Compiler, options: Options) -> None:
        super().__init__()
        self._compiler = compiler
        self._options = options

    def dispatch_json(self, key_string: str) -> Any:
        schema = "{}" if key_string == _ANY_VALUE else key_string
        return _dispatch("json", lambda: self._compiler.json_schema(schema, self._options))

    def dispatch_regex(self, key_string: str) -> Any:
        return _dispatch("regex", lambda: self._compiler.regex(key_string))

    def dispatch_structural_tag(self, key_string: str) -> Any:
        return _dispatch(
            "structural_tag",
            lambda: self._compiler.format(structural_tag(key_string), self._options),
        )

    def dispatch_ebnf(self, key_string: str) -> Any:
        return InvalidGrammarObject(NO_GRAMMARS)


def _dispatch(kind: str, compile_grammar: Callable[[], Grammar]) -> Any:
    try:
        return RequestGrammar(compile_grammar(), GrammarStats(dispatch_type=kind))
    except ValueError as error:
        return InvalidGrammarObject(str(error))


class RequestGrammar(_Masks, BaseGrammarObject):
    """One request's matcher."""

    def __init__(self, grammar: Grammar, stats: Any) -> None:
        super().__init__()
        self.grammar_stats = stats
        self._grammar = grammar
        self._matcher = grammar.matcher()

    def accept_token(self, token: int) -> None:
        if not self._matcher.is_finished():
            # SGLang expects a ValueError for a refused token, which `Refused` is.
            self._matcher.accept(token)
            self.current_token = token

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        if self._matcher.is_finished() or not accept_all(self._matcher, tokens):
            return False
        if tokens:
            self.current_token = tokens[-1]
        return True

    def rollback(self, k: int) -> None:
        self._matcher.rollback(k)

    def is_terminated(self) -> bool:
        return self._matcher.is_finished()

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        self._matcher.fill_mask(vocab_mask, idx)

    def copy(self) -> "RequestGrammar":
        """The same grammar at its start, which is what SGLang's cache hands to a new request."""
        stats = dataclasses.replace(self.grammar_stats, is_cache_hit=True, tree_traversal_time=[])
        return RequestGrammar(self._grammar, stats)
