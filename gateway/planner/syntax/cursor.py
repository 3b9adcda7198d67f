"""Reading tokens: words, names and lists. Utility statements are parsed with these too."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from gateway.cancellation import checkpoint
from gateway.errors import FeatureNotSupported, SqlSyntaxError, StatementTooComplex
from gateway.planner.syntax.hints import syntax_hint
from gateway.planner.syntax.tokens import Statement, Token, TokenType
from gateway.system.keywords import NOT_COLUMN_NAMES

MAX_DEPTH = 400
# Each level of a query's nesting costs the planner's passes up to this many Python frames.
_FRAMES_PER_LEVEL = 25

T = TypeVar("T")


def allow_deep_statements() -> None:
    """Raises the process's recursion limit to what a statement of the greatest depth needs."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_DEPTH * _FRAMES_PER_LEVEL))


class Cursor:
    """A place in a statement's tokens.

    Key words are given in lower case. They, and punctuation, never match a quoted name or a string.
    """

    def __init__(self, statement: Statement) -> None:
        self.sql = statement.sql
        self._tokens = statement.tokens
        end = self._tokens[-1].end if self._tokens else 0
        self._end = Token(TokenType.END, "", end, end)
        bare = (TokenType.WORD, TokenType.OPERATOR)
        self._words = [token.text if token.token_type in bare else "" for token in statement.tokens]
        self._index = 0
        self._depth = 0

    @property
    def token(self) -> Token:
        """The next token."""
        return self._tokens[self._index] if self._index < len(self._tokens) else self._end

    @property
    def remaining(self) -> int:
        """The number of tokens that are still to be read."""
        return len(self._tokens) - self._index

    @property
    def position(self) -> int:
        return self.token.start + 1

    def word(self, ahead: int = 0) -> str:
        """A coming token if it is an unquoted word or punctuation, else the empty string."""
        index = self._index + ahead
        return self._words[index] if index < len(self._words) else ""

    def peek(self, *words: str) -> bool:
        return tuple(self._words[self._index : self._index + len(words)]) == words

    def accept(self, *words: str) -> bool:
        """Takes the whole sequence, or nothing."""
        if self.word() != words[0] or not self.peek(*words):
            return False
        self._index += len(words)
        return True

    def accept_any(self, *words: str) -> str | None:
        return self.take().text if self.word() in words else None

    def expect(self, *words: str) -> None:
        for word in words:
            self.expect_any(word)

    def expect_any(self, *words: str) -> str:
        if self.word() not in words:
            raise self.unexpected()
        return self.take().text

    def take(self, *types: TokenType) -> Token:
        """The next token, which must be of one of `types` if any are given."""
        token = self.token
        if not self.remaining or (types and token.token_type not in types):
            raise self.unexpected()
        self._index += 1
        return token

    def finish(self) -> None:
        if self.remaining:
            raise self.unexpected()

    def unexpected(self) -> SqlSyntaxError:
        token = self.token
        place = f'or near "{self.sql[token.start : token.end]}"' if self.remaining else "end of input"
        hint = syntax_hint(self._words, self._index)
        return SqlSyntaxError(f"syntax error at {place}", hint=hint, position=self.position)

    def unsupported(self, what: str) -> FeatureNotSupported:
        return FeatureNotSupported(f"{what} is not supported", position=self.position)

    def at_name(self) -> bool:
        kind = self.token.token_type
        return kind is TokenType.QUOTED_NAME or (
            kind is TokenType.WORD and self.word() not in NOT_COLUMN_NAMES
        )

    def name(self) -> str:
        """Reads the name of a column, a table or the like, which is no reserved word."""
        if not self.at_name():
            raise self.unexpected()
        return self.take().text

    def label(self) -> str:
        """Reads any word, as after AS or a dot."""
        return self.take(TokenType.WORD, TokenType.QUOTED_NAME).text

    def qualified_name(self) -> list[str]:
        names = [self.name()]
        while self.accept("."):
            names.append(self.label())
        return names

    def string(self) -> str:
        return self.take(TokenType.STRING).text

    def integer(self) -> int:
        """Reads an integer, with its sign if it has one."""
        sign = self.accept_any("+", "-") or ""
        if not self.token.text.isdecimal() or len(self.token.text) > 19:
            raise self.unexpected()
        return int(sign + self.take(TokenType.NUMBER).text)

    def listed_literals(self) -> list[Token]:
        """Takes the numbers and strings that come next, for as long as a comma follows each."""
        tokens, words, start = self._tokens, self._words, self._index
        at, literals = start, (TokenType.NUMBER, TokenType.STRING)
        while at + 1 < len(tokens) and words[at + 1] == "," and tokens[at].token_type in literals:
            at += 2
        self._index = at
        return tokens[start:at:2]

    def separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def parenthesized(self, inner: Callable[[], T]) -> T:
        self.expect("(")
        result = inner()
        self.expect(")")
        return result

    def parenthesized_list(self, item: Callable[[], T]) -> list[T]:
        return self.parenthesized(lambda: self.separated(item))

    def _deepen(self) -> None:
        checkpoint()
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise StatementTooComplex(
                f"statement is nested more than {MAX_DEPTH} levels deep", position=self.position
            )

    @contextmanager
    def _nested(self) -> Iterator[None]:
        depth = self._depth
        self._deepen()
        yield
        self._depth = depth
