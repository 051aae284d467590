"""vLLM's structured-output interfaces over a maskloom compiler and matcher.

Invariant: `validate` refuses in the front end whatever the engine's compiler would refuse, so a
bad request is a 400 and never reaches the engine. Only a character that the model cannot write is
found later, since the front end has no tokenizer; that fails the one request.
"""

import functools
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from vllm.exceptions import VLLMValidationError
from vllm.logger import init_logger
from vllm.v1.structured_output.backend_types import (
    StructuredOutputBackend,
    StructuredOutputGrammar,
    StructuredOutputOptions,
)
from vllm.v1.structured_output.request import get_structured_output_key

from maskloom._native import Compiler, Grammar, Vocabulary, structural_tag
from maskloom._serving import ANY_OBJECT, NO_GRAMMARS, accept_all, model_compiler
from maskloom._values import Options

# vLLM shows only the loggers under its own name.
logger = init_logger("vllm.maskloom")


def _compile(compiler: Compiler, kind: Any, spec: str, options: Options) -> Grammar:
    match kind:
        case StructuredOutputOptions.JSON:
            return compiler.json_schema(spec, options)
        case StructuredOutputOptions.JSON_OBJECT:
            return compiler.json_schema(ANY_OBJECT, options)
        case StructuredOutputOptions.REGEX:
            return compiler.regex(spec)
        case StructuredOutputOptions.CHOICE:
            return compiler.choice(json.loads(spec))
        case StructuredOutputOptions.STRUCTURAL_TAG:
            return compiler.format(structural_tag(spec), options)
        case _:
            raise ValueError(NO_GRAMMARS)


@functools.cache
def _byte_compiler() -> Compiler:
    """vLLM validates without the tokenizer, and single bytes can spell whatever is valid."""
    tokens = [bytes([byte]) for byte in range(256)]
    return Compiler(Vocabulary.from_tokens([*tokens, "<end>"], [len(tokens)]))


def validate(sampling_params: Any) -> None:
    """Raises the error that vLLM answers with a 400, unless the request's constraint compiles."""
    if sampling_params.structured_outputs is None:
        return
    try:
        kind, spec = get_structured_output_key(sampling_params.structured_outputs)
        _compile(_byte_compiler(), kind, spec, Options())
    except (TypeError, ValueError) as error:
        raise VLLMValidationError(str(error)) from error


@dataclass
class Backend(StructuredOutputBackend):
    """The engine's one compiler."""

    def __post_init__(self) -> None:
        compact = self.vllm_config.structured_outputs_config.disable_any_whitespace
        self._options = Options(whitespace="compact" if compact else "flexible")

    @functools.cached_property
    def _compiler(self) -> Compiler:
        # Built on first use, where a tokenizer that we cannot read fails only the request.
        ends = self.vllm_config.model_config.try_get_generation_config().get("eos_token_id")
        ends = [ends] if isinstance(ends, int) else ends or []
        compiler = model_compiler(self.tokenizer, ends, self.vocab_size)
        logger.info("Structured outputs are served by maskloom.")
        return compiler

    def compile_grammar(
        self, request_type: Any, grammar_spec: str, stop_token_ids: set[int] | None = None
    ) -> "RequestGrammar":
        grammar = _compile(self._compiler, request_type, grammar_spec, self._options)
        return RequestGrammar(grammar, stop_token_ids or set())

    def allocate_token_bitmask(self, max_num_seqs: int) -> torch.Tensor:
        return torch.from_numpy(self._compiler.vocabulary().new_masks(max_num_seqs))

    def destroy(self) -> None:
        self.__dict__.pop("_compiler", None)


class RequestGrammar(StructuredOutputGrammar):
    """One request's matcher.

    vLLM ends a request at any of its `stop_token_ids`, so those count as end tokens here: they are
    allowed when the document is complete, and not before.
    """

    def __init__(self, grammar: Grammar, stop_token_ids: set[int]) -> None:
        vocabulary = grammar.vocabulary()
        self._matcher = grammar.matcher()
        self._ends = vocabulary.end_tokens()
        self._stops = {
            token for token in stop_token_ids - set(self._ends) if 0 <= token < vocabulary.width()
        }

    def _until_end(self, tokens: list[int]) -> list[int]:
        """The tokens that are the grammar's concern, with a stop token read as the end token."""
        if self._matcher.is_finished():
            return []
        for index, token in enumerate(tokens):
            if token in self._ends or token in self._stops:
                return [*tokens[:index], self._ends[0] if token in self._stops else token]
        return tokens

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        return min(tokens, default=0) >= 0 and accept_all(self._matcher, self._until_end(tokens))

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        # Drafts are padded with -1.
        draft = tokens[: tokens.index(-1)] if -1 in tokens else tokens
        return tokens[: self._matcher.check_draft(self._until_end(draft))]

    def rollback(self, num_tokens: int) -> None:
        self._matcher.rollback(num_tokens)

    def fill_bitmask(self, bitmask: torch.Tensor, batch_index: int) -> None:
        self._matcher.fill_mask(bitmask, batch_index)
        if self._stops:
            row = bitmask.numpy()[batch_index].view(np.uint32)
            stops = np.zeros_like(row)
            for token in self._stops:
                stops[token // 32] |= np.uint32(1 << token % 32)
            if self._matcher.is_complete():
                row |= stops
            # Where a stop token is the only way on, an empty row would break the whole batch.
            elif (row & ~stops).any():
                row &= ~stops

    def is_terminated(self) -> bool:
        return self._matcher.is_finished()

    def reset(self) -> None:
        self._matcher.reset()
