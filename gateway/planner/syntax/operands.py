"""The grammar of what operators apply to: literals, names, CASE, arrays, rows and subqueries."""

from gateway.errors import SqlSyntaxError
from gateway.planner.syntax import nodes
from gateway.planner.syntax.calls import SPECIAL_FORMS
from gateway.planner.syntax.nodes import Name, Node, QueryExpression, TypeName, placed
from gateway.planner.syntax.operators import call
from gateway.planner.syntax.sql_json import JSON_FORMS, JsonParser
from gateway.planner.syntax.tokens import TokenType
from gateway.planner.syntax.type_names import TYPE_WORDS
from gateway.system.keywords import COLUMN_NAMES, FUNCTION_NAMES

_CLOCKS = {
    "current_time": "timetz",
    "current_timestamp": "timestamptz",
    "localtime": "time",
    "localtimestamp": "timestamp",
}
BARE_FUNCTIONS = frozenset(
    {*_CLOCKS, "current_date", "current_catalog", "current_schema"}
    | {"current_role", "current_user", "session_user", "system_user", "user"}
)
_QUERY_CONTINUATIONS = ("union", "intersect", "except", "order", "limit", "offset", "fetch", "for")


class OperandParser(JsonParser):
    def _continued_query(self, first: QueryExpression) -> QueryExpression:
        """Reads the rest of a query that starts with one in parentheses.

        In `((SELECT 1) UNION ...)`, only the word after the inner parenthesis shows a query.
        """
        return self.query(first) if self.word() in _QUERY_CONTINUATIONS else first

    def _query_or_list(self) -> nodes.Subquery | list[Node]:
        position = self.position
        self.expect("(")
        items = [nodes.Subquery(self.query())] if self._at_query() else self._list_items()
        inner: nodes.Subquery | list[Node] = list(items)
        if len(items) == 1 and isinstance(items[0], nodes.Subquery):
            inner = placed(nodes.Subquery(self._continued_query(items[0].query)), position)
        self.expect(")")
        return inner

    def _list_items(self) -> list[Node]:
        """Reads a list. Its bare literals, which may be thousands, are not tried for every operator."""
        items: list[Node] = []
        while True:
            for token in self.listed_literals():
                kind = nodes.Number if token.token_type is TokenType.NUMBER else nodes.String
                items.append(placed(kind(token.text), token.start + 1))
            items.append(self.expression())
            if not self.accept(","):
                return items

    def _primary(self) -> Node:
        position = self.position
        match self.token.token_type:
            case TokenType.NUMBER:
                node: Node = nodes.Number(self.take().text)
            case TokenType.STRING:
                node = nodes.String(self.string())
            case TokenType.PARAMETER:
                node = self._subscripted(placed(nodes.Parameter(self.take().text), position))
            case TokenType.BIT_STRING:
                raise self.unsupported("type bit")
            case _:
                node = self._keyword_operand() or self._named_operand()
        if isinstance(node, nodes.Row) and self.accept("overlaps"):
            with self._nested():
                other = self._primary()
            if not isinstance(other, nodes.Row) or {len(node.fields), len(other.fields)} != {2}:
                raise SqlSyntaxError("each side of OVERLAPS needs two values", position=position)
            node = call("overlaps", *node.fields, *other.fields)
        node.position = node.position or position
        return node

    def _keyword_operand(self) -> Node | None:
        word, called = self.word(), self.word(1) == "("
        match word:
            case "(":
                inner = self._query_or_list()
                if isinstance(inner, list) and len(inner) > 1:
                    return nodes.Row(inner)
                return self._subscripted(inner[0] if isinstance(inner, list) else inner)
            case "null" | "true" | "false":
                self.take()
                return nodes.Null() if word == "null" else nodes.Boolean(word == "true")
            case "default":
                self.take()
                return nodes.Default()
            case "case":
                return self._case()
            case "array":
                self.take()
                return nodes.ArraySubquery(self.parenthesized(self.query)) if called else self._array()
            case "exists" if called:
                self.take()
                return nodes.Exists(self.parenthesized(self.query))
            case "row" if called:
                self._index += 2
                fields = [] if self.peek(")") else self.separated(self.expression)
                self.expect(")")
                return nodes.Row(fields)
        if word in SPECIAL_FORMS and called:
            return self._special_form()
        if word in JSON_FORMS and called:
            return self._json_form()
        if word in BARE_FUNCTIONS and not (called and word == "current_schema"):
            self.take()
            if called and word in _CLOCKS:
                return nodes.Cast(call(word), TypeName(_CLOCKS[word], modifiers=self._modifiers()))
            return call(word)
        if word in COLUMN_NAMES and called and word.startswith("xml"):
            raise self.unsupported(word.upper())
        return self._typed_literal() if word in TYPE_WORDS else None

    def _typed_literal(self) -> Node | None:
        start = self._index
        type_name = self._scalar_type(default_length=False)
        if self.token.token_type is not TokenType.STRING:
            self._index = start
            return None
        literal = self._primary()
        if type_name.name == "interval":
            self._interval_fields(type_name)
        return nodes.Cast(literal, type_name)

    def _named_operand(self) -> Node:
        position, start, word = self.position, self._index, self.word()
        names = [self.take().text if word in FUNCTION_NAMES and self.word(1) == "(" else self.name()]
        while self.accept("."):
            if self.accept("*"):
                return Name(names, star=True)
            names.append(self.label())
        if len(names) > 1 or word not in COLUMN_NAMES:
            function = self._call(names) if self.peek("(") else None
            if self.token.token_type is TokenType.STRING:
                self._index = start
                if literal := self._typed_literal():
                    return literal
                raise self.unexpected()
            if function:
                return function
        return self._subscripted(placed(Name(names), position))

    def _subscripted(self, node: Node) -> Node:
        continues = False
        while step := self.accept_any("[", "."):
            position = self.position
            self._deepen()
            if step == ".":
                node = nodes.FieldSelection(node, None if self.accept("*") else self.label())
            else:
                index = None if self.peek(":") else self.expression()
                if self.accept(":") or not index:
                    node = nodes.Slice(node, index, None if self.peek("]") else self.expression(), continues)
                else:
                    node = nodes.Subscript(node, index, continues)
                self.expect("]")
            placed(node, position)
            continues = step == "["
        return node

    def _case(self) -> Node:
        self.expect("case")
        operand = None if self.peek("when") else self.expression()
        branches: list[nodes.When] = []
        while not branches or self.peek("when"):
            position = self.position
            self.expect("when")
            condition = self.expression()
            self.expect("then")
            branches.append(placed(nodes.When(condition, self.expression()), position))
        default = self.expression() if self.accept("else") else None
        self.expect("end")
        return nodes.Case(operand, branches, default)

    def _array(self) -> Node:
        with self._nested():
            self.expect("[")
            items = (
                [] if self.peek("]") else self.separated(self._array if self.peek("[") else self.expression)
            )
            self.expect("]")
        return nodes.Array(items)
