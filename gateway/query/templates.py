"""Spares a click its parsing and binding, since it differs from the last one only in some literals.

Those literals are made parameters, and the query is bound once that way. The result is trusted only if
putting the literals back gives exactly the tree that ordinary binding gave.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from gateway.errors import SqlError
from gateway.planner.binder import bind
from gateway.planner.binder.generic import DependsOnValueError, GenericQuery
from gateway.planner.environment import BoundQuery, Environment
from gateway.planner.syntax import Node, Parser, Statement, Token, TokenType, nodes
from gateway.planner.tree import Aggregate, Constant, Parameter
from gateway.planner.walk import walk
from gateway.query.prepared import Family, Instance
from gateway.types.core import INT4

# No client's literal can begin with it.
_MARK = "\0"
# So many digits always make an integer.
_INTEGER_DIGITS = 9
_LITERALS = frozenset({TokenType.NUMBER, TokenType.STRING})


def _can_vary(literal: Token) -> bool:
    is_integer = literal.text.isdecimal() and len(literal.text) <= _INTEGER_DIGITS
    return is_integer or literal.token_type is TokenType.STRING


@dataclass(frozen=True, slots=True)
class Form:
    """A statement's `literals`, by the positions of their tokens, and all the rest of it."""

    rest: Hashable
    literals: Mapping[int, str]

    @classmethod
    def of(cls, statement: Statement) -> "Form":
        tokens = statement.tokens
        kinds = tuple([token.token_type for token in tokens])
        texts: list[str | None] = [token.text for token in tokens]
        literals = {}
        for position, kind in enumerate(kinds):
            if kind in _LITERALS and _can_vary(token := tokens[position]):
                literals[position], texts[position] = token.text, None
        return cls((kinds, tuple(texts)), literals)


@dataclass(frozen=True, slots=True)
class Template:
    """A query that is bound once for any values of some literals.

    The `family`'s query has a parameter for each of the `varying` literals; it is None if that failed.
    """

    literals: Mapping[int, str]
    varying: tuple[int, ...] = ()
    family: Family | None = None

    def _changed(self, form: Form) -> set[int]:
        return {n for n, text in form.literals.items() if text != self.literals[n]}.difference(self.varying)

    def instance(self, form: Form, environment: Environment) -> Instance | None:
        if self.family is None or self._changed(form):
            return None
        values = self.family.generic.values([form.literals[n] for n in self.varying], environment)
        return None if values is None else Instance(self.family, values)

    def widened(
        self, statement: Statement, form: Form, bound: BoundQuery, environment: Environment
    ) -> "Template":
        """One that also covers this statement, whose ordinary binding is `bound`."""
        if not (changed := self._changed(form)):
            return self
        varying = tuple(sorted({*self.varying, *changed}))
        types = [INT4 if statement.tokens[n].token_type is TokenType.NUMBER else None for n in varying]
        try:
            generic = bind(_with_parameters(statement, varying), environment, types)
            family = None if _heeds_coincidences(generic) else Family(GenericQuery(generic))
        except (SqlError, ValueError, DependsOnValueError):
            family = None
        template = Template(form.literals, varying, family)
        instance = template.instance(form, environment)
        return template if instance and instance.query() == bound else Template(form.literals, varying)


def _heeds_coincidences(generic: BoundQuery) -> bool:
    """Whether the query would mean something else if a literal happened to equal another one.

    The binder takes equal expressions for one: `k > 2` in the select list is the grouping key `k > 2`. That
    changes an answer only where the one value differs from a fresh computation: a key that a grouping set
    leaves NULL, or a volatile call.
    """
    grouped = (node for node in walk(generic.relation) if type(node) is Aggregate and node.sets is not None)
    keys = (expr for node in grouped for _, expr in node.keys)
    return generic.volatile or any(type(part) in (Constant, Parameter) for key in keys for part in walk(key))


def _with_parameters(statement: Statement, positions: tuple[int, ...]) -> nodes.QueryExpression:
    """Parses with parameters for some literals. They are marked first, since DATE takes no parameter."""
    tokens = list(statement.tokens)
    for number, position in enumerate(positions, 1):
        token = tokens[position]
        tokens[position] = Token(TokenType.STRING, f"{_MARK}{number}", start=token.start, end=token.end)
    query = Parser(Statement(statement.sql, tokens)).query()
    marked: set[str] = set()

    def parameter(node: Node) -> Node:
        if not (isinstance(node, nodes.String) and node.value.startswith(_MARK)):
            return node
        marked.add(node.value)
        return nodes.Parameter(node.value.removeprefix(_MARK))

    nodes.substitute(query, parameter)
    if len(marked) < len(positions):
        raise ValueError("a literal is part of the syntax")
    return query
