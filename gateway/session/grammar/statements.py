"""A statement's kind from its first word; cursors, prepared statements and EXPLAIN."""

from collections.abc import Callable

from gateway.cache import SizedCache
from gateway.errors import FeatureNotSupported, InvalidParameterValue, SqlError, SqlSyntaxError
from gateway.planner.syntax import QueryExpression, Statement, TokenType, split
from gateway.planner.syntax.respelling import Lexed, Text
from gateway.planner.syntax.shape import shape_of
from gateway.query.statements import DeferredQuery
from gateway.session import commands
from gateway.session.commands import Command, Parsed
from gateway.session.grammar.definitions import read_only
from gateway.session.grammar.tables import WriteParser
from gateway.session.parameters import boolean_option

_MOST_TEMPLATE_TOKENS = 4000
_LONGEST_RESPELT = 8000
_TOKEN_BYTES_PER_CHARACTER = 60
# The latest lone query of each text less its literals.
_LEXED: SizedCache[Lexed] = SizedCache(8 << 20)
_WRITES = frozenset(
    {"cluster", "comment", "grant", "import", "merge", "reassign", "refresh", "reindex", "revoke"}
    | {"security", "vacuum"}
)
_UNSUPPORTED = frozenset({"call", "checkpoint", "do", "listen", "load", "notify"})
_EXPLAIN_SWITCHES = (
    "analyze",
    "buffers",
    "costs",
    "memory",
    "settings",
    "summary",
    "timing",
    "verbose",
    "wal",
)


def parse_message(sql: str) -> tuple[Parsed, ...]:
    """The statements of one message. A query that stands alone is parsed when it is bound, if at all."""
    text = Text.of(sql) if len(sql) <= _LONGEST_RESPELT else None
    if text and (known := _LEXED.get(text.rest)) and (respelt := known.respelt(text)):
        return (_deferred(respelt, known.shape),)
    statements = split(sql)
    if len(statements) != 1 or not _may_have_template(statement := statements[0]):
        return tuple(map(parse, statements))
    if text is None:
        return (_deferred(statement, shape_of(statement.tokens)),)
    known = Lexed(text, statement)
    _LEXED.put(text.rest, known, len(sql) * _TOKEN_BYTES_PER_CHARACTER)
    return (_deferred(statement, known.shape),)


def _deferred(statement: Statement, shape: str) -> Parsed:
    return Parsed(
        statement, commands.Select(DeferredQuery(statement, _query_of)), shape, has_parameters=False
    )


def _may_have_template(statement: Statement) -> bool:
    return (
        len(statement.tokens) <= _MOST_TEMPLATE_TOKENS
        and StatementParser(statement).at_query()
        and not any(
            each.text in ("into", "update", "delete") or each.token_type is TokenType.PARAMETER
            for each in statement.tokens
        )
    )


def _query_of(statement: Statement) -> QueryExpression:
    parser = StatementParser(statement)
    query = parser.query()
    parser.finish()
    return query


def parse(statement: Statement) -> Parsed:
    parser = StatementParser(statement)
    try:
        command = parser.command()
        parser.finish()
    except SqlSyntaxError:
        raise
    except SqlError as error:
        command = commands.Refused(error.with_traceback(None))
    return _parsed(statement, command)


def _parsed(statement: Statement, command: Command) -> Parsed:
    has_parameters = TokenType.PARAMETER in [token.token_type for token in statement.tokens]
    return Parsed(statement, command, shape_of(statement.tokens), has_parameters)


class StatementParser(WriteParser):
    def command(self) -> Command:
        if self.at_query():
            return self.change_after_with() or self.select()
        word = self.word()
        if word in _WRITES:
            raise read_only(word)
        if word in _UNSUPPORTED:
            raise self.unsupported(word.upper())
        return _RULES[self.expect_any(*_RULES)](self)

    def _subject(self, *words: str) -> Parsed:
        """The statement that ends this one: a query, or one that starts with any of `words`."""
        if not self.at_query() and self.word() not in words:
            raise self.unexpected()
        statement = Statement(self.sql, self._tokens[self._index :])
        return _parsed(statement, self.command())

    def explain(self) -> Command:
        analyze, costs, format = False, True, "text"
        if self.peek("(") and self.word(1) in (*_EXPLAIN_SWITCHES, "format", "analyse"):
            for name, value in self.options():
                if name == "format":
                    format = str(value).lower()
                    if format in ("xml", "yaml"):
                        raise FeatureNotSupported(f"EXPLAIN format {value} is not supported")
                    if format not in ("text", "json"):
                        raise InvalidParameterValue(
                            f'unrecognized value for EXPLAIN option "format": "{value}"'
                        )
                elif name == "costs":
                    costs = boolean_option(name, value)
                elif name in ("analyze", "analyse"):
                    analyze = boolean_option(name, value)
                elif name not in _EXPLAIN_SWITCHES:
                    raise SqlSyntaxError(f'unrecognized EXPLAIN option "{name}"')
        else:
            analyze = bool(self.accept_any("analyze", "analyse"))
            self.accept("verbose")
        subject = self._subject("execute", "insert", "update", "delete", "create")
        if not isinstance(subject.command, commands.Select | commands.Execute):
            raise FeatureNotSupported("only a query can be explained")
        return commands.Explain(subject, analyze, costs, as_json=format == "json")

    def analyze(self) -> Command:
        def table() -> commands.Names:
            names = self.names()
            self._columns()
            return names

        if self.peek("("):
            self.options()
        self.accept("verbose")
        return commands.Analyze(tuple(self.separated(table)) if self.remaining else ())

    def declare(self) -> Command:
        name, binary, scroll = self.name(), False, None
        while not self.accept("cursor"):
            if self.word() in ("no", "scroll"):
                scroll = not self.accept("no")
                self.expect("scroll")
            else:
                binary |= self.expect_any("binary", "insensitive", "asensitive") == "binary"
        hold = not self.accept("without", "hold") and self.accept("with", "hold")
        self.expect("for")
        subject = self._subject()
        if self.into:
            raise SqlSyntaxError("DECLARE CURSOR cannot specify INTO")
        return commands.Declare(name, subject, binary, scroll, hold)

    def fetch(self, move: bool) -> Command:
        count: int | None = 1
        word = None
        if self.remaining > 1:
            word = self.accept_any(
                "next", "prior", "first", "last", "absolute", "relative", "forward", "backward"
            )
        if word in ("absolute", "relative"):
            count = self.integer()
        elif word in ("prior", "last"):
            count = -1
        elif word in (None, "forward", "backward"):
            if self.accept("all"):
                count = None
            elif self.word() in ("+", "-") or self.token.token_type is TokenType.NUMBER:
                count = self.integer()
        self.accept_any("from", "in")
        name = self.name()
        if word in ("first", "last", "absolute"):
            return commands.Fetch(name, "absolute", count, move)
        if word == "relative" or count == 0:
            return commands.Fetch(name, "relative", count, move)
        backward = (word == "backward") != (count is not None and count < 0)
        return commands.Fetch(name, "backward" if backward else "forward", count and abs(count), move)

    def prepare(self) -> Command:
        if self.peek("transaction") and self.word(1) not in ("as", "("):
            raise self.unsupported("two-phase commit")
        name = self.name()
        types = self.parenthesized_list(self.type_name) if self.peek("(") else []
        self.expect("as")
        return commands.Prepare(name, tuple(types), self._subject("insert", "update", "delete"))

    def execute(self) -> Command:
        name = self.name()
        return commands.Execute(
            name, tuple(self.parenthesized_list(self.expression) if self.peek("(") else ())
        )

    def deallocate(self) -> Command:
        self.accept("prepare")
        return commands.Deallocate(self.name_or_all())

    def name_or_all(self) -> str | None:
        return None if self.accept("all") else self.name()

    def discard(self) -> Command:
        what = self.expect_any("all", "plans", "sequences", "temp", "temporary")
        return commands.Discard("TEMP" if what == "temporary" else what.upper())

    def lock(self) -> Command:
        self.accept("table")
        tables = tuple(tuple(each.names) for each in self.separated(self._table_name))
        if not self.accept("in", "access", "share", "mode"):
            raise self.unsupported("LOCK in any mode but ACCESS SHARE")
        self.accept("nowait")
        return commands.Lock(tables)

    def unlisten(self) -> Command:
        if not self.accept("*"):
            self.name()
        return commands.Nothing("UNLISTEN")


_RULES: dict[str, Callable[[StatementParser], Command]] = {
    "abort": lambda parser: parser.end(commit=False),
    "alter": StatementParser.alter,
    "analyse": StatementParser.analyze,
    "analyze": StatementParser.analyze,
    "begin": StatementParser.begin,
    "close": lambda parser: commands.Close(parser.name_or_all()),
    "commit": lambda parser: parser.end(commit=True),
    "copy": StatementParser.copy,
    "create": StatementParser.create,
    "deallocate": StatementParser.deallocate,
    "declare": StatementParser.declare,
    "delete": StatementParser.delete,
    "discard": StatementParser.discard,
    "drop": StatementParser.drop,
    "end": lambda parser: parser.end(commit=True),
    "execute": StatementParser.execute,
    "explain": StatementParser.explain,
    "fetch": lambda parser: parser.fetch(move=False),
    "insert": StatementParser.insert,
    "lock": StatementParser.lock,
    "move": lambda parser: parser.fetch(move=True),
    "prepare": StatementParser.prepare,
    "release": lambda parser: commands.Release(parser.savepoint_name()),
    "reset": StatementParser.reset_setting,
    "rollback": lambda parser: parser.end(commit=False),
    "savepoint": lambda parser: commands.Savepoint(parser.name()),
    "set": StatementParser.set_setting,
    "show": StatementParser.show,
    "start": StatementParser.start,
    "truncate": StatementParser.truncate,
    "unlisten": StatementParser.unlisten,
    "update": StatementParser.update,
}
