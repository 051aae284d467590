"""What the vLLM and SGLang backends share."""

from collections.abc import Iterable, Sequence
from typing import Any

from maskloom._native import Compiler, Matcher, Vocabulary

NO_GRAMMARS = (
    "maskloom does not take context-free grammars; "
    "send a JSON schema, a regex, a choice or a structural tag"
)
ANY_OBJECT = '{"type": "object"}'


def model_compiler(tokenizer: Any, ends: Iterable[int], width: int) -> Compiler:
    """A compiler for a server's model. Servers stop at the tokenizer's own end token too."""
    ends = {*ends, tokenizer.eos_token_id} - {None}
    return Compiler(Vocabulary.from_tokenizer(tokenizer, sorted(ends)).with_width(width))


def accept_all(matcher: Matcher, tokens: Sequence[int]) -> bool:
    """Accepts every token or none, and says which."""
    if matcher.check_draft(tokens) < len(tokens):
        return False
    for token in tokens:
        matcher.accept(token)
    return True
