"""The shape of a statement: what stays the same when a dashboard's filter values change."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from gateway.planner.syntax.tokens import Token, TokenType

_CONSTANTS = {TokenType.BIT_STRING, TokenType.NUMBER, TokenType.PARAMETER, TokenType.STRING}
_NO_SPACE_AFTER = {"(", "[", ".", "::"}
_NO_SPACE_BEFORE = {")", "]", ",", ".", "::"}
_NOT_FUNCTIONS = {"and", "as", "from", "having", "in", "join", "not", "on", "or", "select", "when", "where"}
_BEFORE_OPERAND = {"(", "[", ",", "=", "<>", "<", "<=", ">", ">=", "and", "between"}


def shape_of(tokens: Iterable[Token]) -> str:
    """`SELECT a WHERE b IN (1, -2) GROUP BY 1` has the shape `select a where b in (?) group by 1`."""
    words = [""]
    for token in tokens:
        kind = token.token_type
        if words[-1] == "," and kind in _CONSTANTS and words[-2] == "?":
            words.pop()
        elif kind is TokenType.QUOTED_NAME:
            words.append('"' + token.text.replace('"', '""') + '"')
        elif kind in _CONSTANTS and not (kind is TokenType.NUMBER and _expects_ordinal(words)):
            _add_constant(words)
        else:
            words.append(token.text)
    return "".join(word if _touch(before, word) else f" {word}" for before, word in pairwise(words)).lstrip()


def is_ordinal(tokens: Sequence[Token], position: int) -> bool:
    """Whether a token may be one of the numbers that a shape keeps."""
    while position > 2 and tokens[position - 1].text == "," and tokens[position - 2].text.isdigit():
        position -= 2
    return tokens[position - 1].text == "by"


def _touch(before: str, word: str) -> bool:
    is_call = word == "(" and before.isidentifier() and before not in _NOT_FUNCTIONS
    return is_call or before in _NO_SPACE_AFTER or word in _NO_SPACE_BEFORE


def _expects_ordinal(words: list[str]) -> bool:
    return words[-1] == "by" or (words[-1] == "," and words[-2].isdigit())


def _add_constant(words: list[str]) -> None:
    if words[-1] == "-" and words[-2] in _BEFORE_OPERAND:
        words.pop()
    if words[-2:] == ["?", ","]:
        words.pop()
    else:
        words.append("?")
