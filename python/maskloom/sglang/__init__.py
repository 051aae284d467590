"""Offers maskloom to SGLang as `--grammar-backend maskloom`."""

from typing import Any


def register() -> None:
    """The `sglang.srt.plugins` entry point. It adds a choice and leaves the default alone."""
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.server_args import GRAMMAR_BACKEND_CHOICES, add_grammar_backend_choices

    if "maskloom" not in GRAMMAR_BACKEND_CHOICES:
        add_grammar_backend_choices(["maskloom"])
    register_grammar_backend("maskloom", _create)


def _create(server_args: Any, tokenizer: Any, vocab_size: int, ends: set[int] | None) -> Any:
    from maskloom.sglang.backend import create

    return create(tokenizer, vocab_size, ends or set())
