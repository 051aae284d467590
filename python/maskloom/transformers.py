"""Constrains `model.generate` of Hugging Face transformers.

Invariant: a row's mask depends only on the tokens generated in that row. Beams swap rows and
assisted decoding takes tokens back, so each call first moves the row's matcher to those tokens.
"""

import inspect
import sys
import traceback

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from maskloom._native import Grammar, Matcher

__all__ = ["LogitsProcessor"]

_GENERATE = inspect.unwrap(transformers.GenerationMixin.generate).__code__


class LogitsProcessor(transformers.LogitsProcessor):
    """Forbids every token that would take a sequence out of `grammar`.

    Given the `max_new_tokens` that `generate` gets, it also closes each document in time, and
    raises `maskloom.BudgetTooSmall` here if none can fit. It serves one `generate` call at a time.
    """

    supports_continuous_batching = False

    def __init__(self, grammar: Grammar, max_new_tokens: int | None = None) -> None:
        self._vocabulary = grammar.vocabulary()
        self._start = grammar.matcher()
        if max_new_tokens is not None:
            self._start.set_budget(max_new_tokens)
        self._only_ends = np.zeros(self._vocabulary.mask_words(), np.uint32)
        for end in self._vocabulary.end_tokens():
            self._only_ends[end // 32] |= np.uint32(1 << end % 32)
        self.reset()

    def reset(self) -> None:
        """Takes the next input for a new prompt. `generate` needs no such call; a loop may."""
        self._call: object = None
        self._prompts: NDArray[np.int64] = np.empty((0, 0), np.int64)
        self._length = 0
        self._matchers: list[Matcher] = []

    @property
    def budget_shaped(self) -> list[bool]:
        """For each row of the last batch, whether `max_new_tokens` may have shortened it."""
        return [matcher.budget_shaped() for matcher in self._matchers]

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        masks = self._vocabulary.new_masks(len(input_ids))
        for row, tokens in enumerate(self._generated(input_ids.cpu().numpy())):
            if _move_to(self._matchers[row], tokens):
                self._matchers[row].fill_mask(masks, row)
            else:
                # Padding, a dead beam or a wrong draft. An empty row would break the sampler.
                masks[row] = self._only_ends.view(np.int32)

        allowed = _unpack(torch.from_numpy(masks).to(scores.device), scores.shape[-1])
        masked = scores.masked_fill(~allowed, -torch.inf)
        # An earlier processor, as for `min_new_tokens`, may have banned all that is allowed.
        stuck = masked.isneginf().all(dim=-1, keepdim=True)
        return masked.masked_fill_(stuck & allowed, 0.0)

    def _generated(self, ids: NDArray[np.int64]) -> list[list[int]]:
        """Each row without its prompt, which is what a generation's first call is given."""
        call = _generate_call()
        same_prompts = np.array_equal(ids[:, : self._prompts.shape[1]], self._prompts)
        if call is not None and call is self._call:
            if not same_prompts:
                raise ValueError(
                    "the prompt's tokens changed during `generate`; "
                    "an assistant model must have the same tokenizer as the main model"
                )
        elif call is not self._call or not same_prompts or ids.shape[1] > self._length + 1:
            self._call = call
            self._prompts = ids.copy()
            self._matchers = [self._start.clone() for _ in ids]
        self._length = ids.shape[1]
        generated: list[list[int]] = ids[:, self._prompts.shape[1] :].tolist()
        return generated


def _generate_call() -> object:
    """An object peculiar to the outermost running `generate` call, or None outside of one.

    transformers tells a processor nothing when a call begins, and the tokens cannot say: a second
    prompt may be the first one's output. Each call does make its own copy of the configuration.
    """
    frames = traceback.walk_stack(sys._getframe())
    calls = [frame for frame, _ in frames if frame.f_code is _GENERATE]
    return calls[-1].f_locals["generation_config"] if calls else None


def _move_to(matcher: Matcher, tokens: list[int]) -> bool:
    """Moves as far along `tokens` as the grammar allows, and says whether that is all the way."""
    held = matcher.tokens()
    shared = min(len(held), len(tokens))
    if held[:shared] != tokens[:shared]:
        shared = next(index for index in range(shared) if held[index] != tokens[index])
    matcher.rollback(len(held) - shared)
    reached = shared + matcher.check_draft(tokens[shared:])
    for token in tokens[shared:reached]:
        matcher.accept(token)
    return reached == len(tokens)


def _unpack(masks: torch.Tensor, width: int) -> torch.Tensor:
    """One boolean for each of `width` logits. Logits past the vocabulary are forbidden."""
    shifts = torch.arange(32, dtype=torch.int32, device=masks.device)
    bits = ((masks.unsqueeze(-1) >> shifts) & 1).flatten(1).bool()
    return torch.nn.functional.pad(bits, (0, width - bits.shape[1]))
