"""The lexer: text becomes statements of tokens, by PostgreSQL's lexical rules."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from gateway.cancellation import checkpoint
from gateway.errors import SqlSyntaxError
from gateway.planner.syntax.escapes import backslash_unescaped, unicode_unescaped

MAX_NAME_BYTES = 63


class TokenType(IntEnum):
    # Folded to lower case. Whether it is a key word depends on where it stands, so the parser decides.
    WORD = auto()
    QUOTED_NAME = auto()
    STRING = auto()
    BIT_STRING = auto()
    NUMBER = auto()
    # Its text is the number after the dollar sign.
    PARAMETER = auto()
    # Punctuation too.
    OPERATOR = auto()
    # What the parser sees after the last token.
    END = auto()


@dataclass(slots=True)
class Token:
    """A token, whose `text` is its value without quotes or escapes. It was written as `sql[start:end]`."""

    token_type: TokenType
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """The tokens of one statement. Their offsets count in `sql`, the whole string that the client sent."""

    sql: str
    tokens: list[Token]

    @property
    def text(self) -> str:
        return self.sql[self.tokens[0].start : self.tokens[-1].end]


_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Every character beyond ASCII is a letter. Negated classes say so, and compile much sooner than a range.
_LETTER = r"[^\x00-@\[-^`{-\x7f]"
_LETTER_OR_DIGIT = r"[^\x00-/:-@\[-^`{-\x7f]"
_NAME_PART = r"[^\x00-#%-/:-@\[-^`{-\x7f]"
_SPACE = r"(?:[ \t\n\r\f\v]++|--[^\n\r]*+)*+"
_DIGITS = r"[0-9](?:_?[0-9])*+"
_TOKEN = re.compile(
    rf"""{_SPACE}(?:
        (?P<string>(?:[eEnNbBxX]|[uU]&)?')
      | (?P<name>(?:[uU]&)?")
      | (?P<word>{_LETTER}{_NAME_PART}*+)
      | (?P<number>0[xX](?:_?[0-9a-fA-F])++|0[oO](?:_?[0-7])++|0[bB](?:_?[01])++
          | (?:{_DIGITS}(?:\.(?!\.)(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?
          | \$[0-9]++)
      | (?P<dollar>\$(?:{_LETTER}{_LETTER_OR_DIGIT}*+)?\$)
      | (?P<comment>/\*)
      | (?P<operator>::|:=|(?:(?!--|/\*)[-+*/<>=~!@\#%^&|`?]){{1,{MAX_NAME_BYTES}}}+|.)
    )""",
    re.S | re.X,
)
# A list may have many thousands of plain literals. A stretch of those, each with its comma, is read at once.
_ITEM = re.compile(r"[ \t\n\r]*+([0-9]++|'[^']*+'),")
_ITEMS = re.compile(rf"(?:{_ITEM.pattern}){{8,4096}}")
_JUNK = re.compile(f"{_LETTER}{_NAME_PART}*+")
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_STRING_BODY = re.compile(r"((?:[^']++|'')*+)'")
_ESCAPED_BODY = re.compile(r"((?:[^'\\]++|''|\\.)*+)'", re.S)
_NAME_BODY = re.compile(r'((?:[^"]++|"")*+)"')
# Two strings with a line break between them are one.
_CONTINUATION = re.compile(rf"[ \t\f\v]*+(?:--[^\n\r]*+)?[\n\r]{_SPACE}'")
_UESCAPE = re.compile(rf"{_SPACE}uescape(?!{_NAME_PART}){_SPACE}(?:'([^'])')?", re.I)
_UNUSUAL_OPERATOR_CHARACTERS = frozenset("~!@#%^&|`?")


def split(sql: str) -> list[Statement]:
    """Returns the statements between the semicolons, less the empty ones."""
    groups: list[list[Token]] = [[]]
    for token in tokenize(sql):
        if token.text == ";" and token.token_type is TokenType.OPERATOR:
            groups.append([])
        else:
            groups[-1].append(token)
    return [Statement(sql, tokens) for tokens in groups if tokens]


def truncate_name(name: str) -> str:
    if len(name) * 4 <= MAX_NAME_BYTES:
        return name
    return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore")


def tokenize(sql: str) -> Iterator[Token]:
    at = 0
    while found := _TOKEN.match(sql, at):
        kind = found.lastgroup or ""
        text, start, end = found[kind], found.start(kind), found.end()
        if kind == "word":
            folded = text.lower() if text.isascii() else text.translate(_ASCII_LOWER)
            token = Token(TokenType.WORD, truncate_name(folded), start, end)
        elif kind == "operator":
            token = _operator(text, start)
        elif kind == "number":
            if junk := _JUNK.match(sql, end):
                what = "parameter" if text[0] == "$" else "numeric literal"
                raise _error(f"trailing junk after {what}", sql, start, junk.end())
            type = TokenType.PARAMETER if text[0] == "$" else TokenType.NUMBER
            token = Token(type, text.lstrip("$").replace("_", ""), start, end)
        elif kind == "string":
            if text[0] in "nN":
                yield Token(TokenType.WORD, "nchar", start, start + 1)
                start, text = start + 1, "'"
            token = _string(sql, start, text[:-1].lower())
        elif kind == "name":
            token = _quoted_name(sql, start, end)
        elif kind == "dollar":
            if (close := sql.find(text, end)) < 0:
                raise _error("unterminated dollar-quoted string", sql, start)
            token = Token(TokenType.STRING, sql[end:close], start, close + len(text))
        else:
            at = _comment_end(sql, start)
            continue
        checkpoint()
        at = token.end
        yield token
        if text == "," and (items := _ITEMS.match(sql, at)):
            yield from _items(sql, at, at := items.end())


def _items(sql: str, start: int, end: int) -> list[Token]:
    number, string, operator = TokenType.NUMBER, TokenType.STRING, TokenType.OPERATOR
    tokens: list[Token] = []
    for item in _ITEM.finditer(sql, start, end):
        text, (first, last) = item[1], item.span(1)
        literal = (
            Token(string, text[1:-1], first, last) if text[0] == "'" else Token(number, text, first, last)
        )
        tokens += literal, Token(operator, ",", last, last + 1)
    return tokens


def _operator(text: str, start: int) -> Token:
    # So that `a*-1` is two operators, only one with an unusual character may end in a sign.
    if len(text) > 1 and _UNUSUAL_OPERATOR_CHARACTERS.isdisjoint(text):
        text = text.rstrip("+-") or text[0]
    return Token(TokenType.OPERATOR, "<>" if text == "!=" else text, start, start + len(text))


def _comment_end(sql: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    raise _error("unterminated /* comment", sql, start)


def _string(sql: str, start: int, prefix: str) -> Token:
    body = _ESCAPED_BODY if prefix == "e" else _STRING_BODY
    parts, end = [], start + len(prefix) + 1
    while True:
        if not (part := body.match(sql, end)):
            raise _error("unterminated quoted string", sql, start)
        parts.append(part)
        if not (more := _CONTINUATION.match(sql, part.end())):
            break
        end = more.end()
    end = part.end()
    if prefix == "e":
        return Token(TokenType.STRING, backslash_unescaped(sql, [part.span(1) for part in parts]), start, end)
    text = "".join([part[1] for part in parts]).replace("''", "'")
    if prefix == "u&":
        text, end = _unicode(sql, text, start, end)
    return Token(TokenType.BIT_STRING if prefix in ("b", "x") else TokenType.STRING, text, start, end)


def _quoted_name(sql: str, start: int, inside: int) -> Token:
    if not (body := _NAME_BODY.match(sql, inside)):
        raise _error("unterminated quoted identifier", sql, start)
    text, end = body[1].replace('""', '"'), body.end()
    if not text:
        raise _error("zero-length delimited identifier", sql, start, end)
    if sql[start] != '"':
        text, end = _unicode(sql, text, start, end)
    return Token(TokenType.QUOTED_NAME, truncate_name(text), start, end)


def _unicode(sql: str, text: str, start: int, end: int) -> tuple[str, int]:
    """Returns the value of a U& string or name, and its end, which is after any UESCAPE clause."""
    escape = "\\"
    if clause := _UESCAPE.match(sql, end):
        escape, end = clause[1], clause.end()
        if not escape or escape in f'{string.hexdigits}{string.whitespace}+"' or not escape.isascii():
            raise SqlSyntaxError("invalid Unicode escape character", position=end - 2)
    return unicode_unescaped(text, escape, start + len("U&'")), end


def _error(problem: str, sql: str, start: int, end: int | None = None) -> SqlSyntaxError:
    return SqlSyntaxError(f'{problem} at or near "{sql[start : end or start + 40]}"', position=start + 1)
