import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from maskloom._values import Note, Options, Schema, Tool

__all__ = [
    "VERSION",
    "Compiler",
    "Format",
    "Grammar",
    "Matcher",
    "Sampler",
    "Vocabulary",
    "apply_mask",
    "check",
    "fill_masks",
    "reasoning",
    "structural_tag",
    "subset",
    "tool_calls",
]

@type_check_only
class _Tensor(Protocol):
    def data_ptr(self) -> int: ...

_Masks: TypeAlias = NDArray[np.int32] | NDArray[np.uint32] | _Tensor
_Logits: TypeAlias = NDArray[np.float32] | NDArray[np.float16] | _Tensor
_Path: TypeAlias = str | os.PathLike[str]

VERSION: str

@final
class Vocabulary:
    """The bytes of each token, the end tokens, and the number of logits."""

    @staticmethod
    def from_pretrained(id_or_dir: _Path, *, revision: str | None = None) -> Vocabulary:
        """Reads a model folder or a Hugging Face model id, with its end tokens and width."""

    @staticmethod
    def from_tokenizer(tokenizer: Any, ends: Sequence[int] | None = None) -> Vocabulary:
        """Reads a `transformers` or `tokenizers` tokenizer. `ends` defaults to `eos_token_id`."""

    @staticmethod
    def from_model_dir(dir: _Path) -> Vocabulary:
        """Reads a model folder, with the end tokens and width that its config files give."""

    @staticmethod
    def from_file(path: _Path, ends: Sequence[int]) -> Vocabulary:
        """Reads a `tokenizer.json`."""

    @staticmethod
    def from_json(text: str, ends: Sequence[int]) -> Vocabulary:
        """Reads the text of a `tokenizer.json`."""

    @staticmethod
    def from_tokens(tokens: Iterable[bytes | str | None], ends: Sequence[int]) -> Vocabulary:
        """Takes tokens in id order: bytes for text, a name for a special token, None if unused."""

    @staticmethod
    def builtin() -> Vocabulary:
        """cl100k, which is embedded, for use without a model."""

    def with_width(self, logits: int) -> Vocabulary:
        """The same tokens, for a model with this many logits."""

    def width(self) -> int: ...
    def __len__(self) -> int: ...
    def mask_words(self) -> int:
        """The number of 32-bit words in one mask."""

    def new_masks(self, rows: int = 1) -> NDArray[np.int32]:
        """An `int32[rows, mask_words]` array, whose rows allow everything until they are filled."""

    def end_tokens(self) -> list[int]: ...
    def text(self, id: int) -> bytes | None:
        """A token's bytes, or None for a special, end or unused id."""

    def byte_token(self, byte: int) -> int | None:
        """A token that writes just this byte."""

    def prepare_encoder(self) -> bool:
        """Builds the tokenizer behind `encode` ahead of first use, and says if there is one."""

    def special_name(self, id: int) -> str | None: ...
    def special_tokens(self) -> list[tuple[int, str]]: ...
    def encode(self, text: str) -> list[int] | None:
        """The model's own tokens for a continuation, or None if only token bytes are known."""

    def decode(self, tokens: Sequence[int]) -> bytes:
        """Text tokens' bytes, special tokens' names, and nothing for end tokens."""

@final
class Compiler:
    """Turns schemas into grammars. Make one for a model; threads may share it."""

    def __new__(cls, vocabulary: Vocabulary) -> Compiler: ...
    @staticmethod
    def with_cache_limit(vocabulary: Vocabulary, bytes: int) -> Compiler: ...
    def vocabulary(self) -> Vocabulary: ...
    def index_bytes(self) -> int: ...
    def cache_bytes(self) -> int: ...
    def json_schema(self, schema: Schema, options: Options | None = None) -> Grammar:
        """Compiles a schema, or raises `SchemaError` with the place at fault."""

    def json_schema_with(self, schema: Schema, options: Options) -> Grammar: ...
    def json_object(self) -> Grammar:
        """Any JSON object."""

    def regex(self, pattern: str) -> Grammar:
        """Any text that the ECMA-262 pattern matches whole."""

    def choice(self, strings: Sequence[str]) -> Grammar:
        """Exactly one of the strings."""

    def format(self, format: Format, options: Options | None = None) -> Grammar: ...

@final
class Format:
    """An output that is more than one JSON value, built from a few general pieces."""

    @staticmethod
    def literal(text: str) -> Format:
        """This text. A special token's name in it also matches that token."""

    @staticmethod
    def text(until: Sequence[str] = ...) -> Format:
        """Free text that contains none of `until`."""

    @staticmethod
    def schema(schema: Schema) -> Format: ...
    @staticmethod
    def regex(pattern: str) -> Format: ...
    @staticmethod
    def choice(formats: Sequence[Format]) -> Format: ...
    @staticmethod
    def sequence(formats: Sequence[Format]) -> Format: ...
    @staticmethod
    def repeat(item: Format, min: int = 0, max: int | None = None) -> Format: ...

@final
class Grammar:
    """A compiled schema or format. Threads and sequences may share it."""

    def matcher(self) -> Matcher: ...
    def notes(self) -> list[Note]:
        """What was dropped. `check` also lists annotations and the like."""

    def vocabulary(self) -> Vocabulary: ...
    def warm(self) -> None:
        """Computes the costly masks now, so that no step has to."""

    def warm_in_background(self) -> None: ...

@final
class Matcher:
    """The position of one sequence in a grammar, for one thread at a time."""

    def mask_words(self) -> int: ...
    def fill_mask(self, masks: _Masks, row: int = 0) -> None:
        """Sets bit `t % 32` of word `t // 32` in the row for each allowed token `t`."""

    def fill_mask_slowly(self, masks: _Masks, row: int = 0) -> None:
        """The reference for `fill_mask`: tries every token."""

    def accept(self, token: int) -> None:
        """Advances by a token, or raises `Refused` and changes nothing."""

    def allows(self, token: int) -> bool: ...
    def is_complete(self) -> bool:
        """Whether the output is whole, so that any end token may come or one has."""

    def is_finished(self) -> bool:
        """Whether an end token has come. Only end tokens are allowed after it."""

    def tokens(self) -> list[int]: ...
    def rollback(self, n: int) -> None:
        """Takes back the last `n` tokens."""

    def reset(self) -> None:
        """Goes back to the start, and lifts both budgets."""

    def check_draft(self, draft: Sequence[int]) -> int:
        """How many of the draft's tokens are allowed in turn. Changes nothing."""

    def fill_draft_masks(self, draft: Sequence[int], masks: _Masks) -> int:
        """Fills row `i` with the mask after `draft[:i]`, and returns how many tokens are allowed.

        Rows past a refused token are zero.
        """

    def fill_tree_masks(
        self, tokens: Sequence[int], parents: Sequence[int | None], masks: _Masks
    ) -> None:
        """Fills row 0 for here and row `i + 1` for after node `i`, or zero if it is refused."""

    def set_budget(self, tokens_left: int) -> None:
        """Makes the masks close the document within this many tokens, the end token included."""

    def budget_shaped(self) -> bool:
        """Whether the budget has narrowed a mask, so that the output may be a shortened one."""

    def set_thinking_budget(self, tokens: int) -> None:
        """Forces the end-of-reasoning marker after this many tokens."""

    def forced_bytes(self) -> bytes:
        """The bytes that must come next."""

    def forced_tokens(self) -> list[int]:
        """The model's own tokens for the forced bytes, less one that could merge with more."""

    def expected(self) -> str:
        """What may come next, for people."""

    def check_bytes(self, text: bytes) -> int:
        """How many of these bytes are allowed from here. Changes nothing."""

    def clone(self) -> Matcher:
        """A fork, which moves on its own."""

    def __copy__(self) -> Matcher: ...
    def __deepcopy__(self, _memo: Any) -> Matcher: ...

@final
class Sampler:
    """Writes random valid documents by walking the masks, with no model."""

    def __new__(cls, grammar: Grammar, seed: int) -> Sampler: ...
    def document(self, max_tokens: int | None = None) -> list[int]:
        """One document's tokens, without the end token."""

def check(schema: Schema, options: Options | None = None) -> list[Note]:
    """Raises what compiling would raise, or returns the notes. Needs no vocabulary."""

def subset(schema: Schema) -> tuple[str, list[Note]]:
    """The subset reading of a schema as JSON text, and what it drops."""

def fill_masks(matchers: Sequence[Matcher], masks: _Masks) -> None:
    """Fills row `i` for `matchers[i]`, on several threads when that is faster."""

def apply_mask(logits: _Logits, masks: _Masks) -> None:
    """Sets each logit that its row's mask forbids to minus infinity, in place."""

def reasoning(end_marker: str, answer: Format) -> Format:
    """Free text, the marker, perhaps a blank line, then the answer."""

def tool_calls(
    style: Literal["hermes", "llama3", "mistral", "mistral_args"],
    tools: Sequence[Tool],
    choice: Literal["none", "auto", "required"] | Tool,
    parallel: bool = False,
) -> Format:
    """Tool calls as a model family writes them. A `Tool` as the choice demands that tool."""

def structural_tag(json: str | dict[str, Any]) -> Format:
    """Reads the structural tag that vLLM and SGLang clients send."""
