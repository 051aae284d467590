"""The exceptions that the native module raises.

Each keeps all its fields in `args`, so that it survives pickling between a server's processes.
"""

from typing import Literal

ErrorKind = Literal["syntax", "invalid", "unsupported", "unsatisfiable", "limit"]


class Error(ValueError):
    """The base of maskloom's exceptions."""

    def __init__(self, text: str, *fields: object) -> None:
        super().__init__(text, *fields)

    def __str__(self) -> str:
        return str(self.args[0])


class VocabularyError(Error):
    """A tokenizer cannot be found, read or used."""


class SchemaError(Error):
    """A schema, pattern or format is refused.

    `pointer` is the JSON pointer of the place at fault, `offset` its byte in the schema's text
    where that is known, and `message` the cause and the remedy without the place.
    """

    def __init__(
        self, text: str, kind: ErrorKind, pointer: str, offset: int | None, message: str
    ) -> None:
        super().__init__(text, kind, pointer, offset, message)
        self.kind = kind
        self.pointer = pointer
        self.offset = offset
        self.message = message


class MatchError(Error):
    """A call on a matcher failed, and changed nothing."""


class Refused(MatchError):
    """`token` is not allowed here."""

    def __init__(self, text: str, token: int) -> None:
        super().__init__(text, token)
        self.token = token


class BudgetTooSmall(MatchError):
    """The shortest known completion takes `needed` tokens, and the budget is `given`.

    With `is_lower_bound`, it takes at least that many.
    """

    def __init__(self, text: str, needed: int, given: int, is_lower_bound: bool) -> None:
        super().__init__(text, needed, given, is_lower_bound)
        self.needed = needed
        self.given = given
        self.is_lower_bound = is_lower_bound
