"""Splits an aggregate in two: partial results over parts of its input, and their combination."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gateway.planner.binder import resolve
from gateway.planner.optimizer.conditions import filtered
from gateway.planner.optimizer.pruning.monotone import INTEGER_BITS
from gateway.planner.tree import (
    Aggregate,
    AggregateCall,
    Case,
    Column,
    Constant,
    Expr,
    Grouping,
    Is,
    Project,
    Relation,
    Staged,
)
from gateway.types.core import FLOAT8, INT8, SqlType
from gateway.types.exact import numeric

_IDEMPOTENT = frozenset({"min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or"})
_GROUPED_EXACTLY = frozenset(
    {*INTEGER_BITS, "bool", "text", "varchar", "bpchar", "date", "time", "timestamp", "timestamptz", "uuid"}
)


@dataclass(frozen=True, slots=True)
class Split:
    """An aggregate in two steps.

    `answer` gives what `aggregate` does, from the rows of `partial` staged under `id`.
    """

    id: int
    aggregate: Aggregate
    partial: Aggregate
    answer: Relation
    # Whether partial results over different rows may be staged together.
    is_additive: bool = True


def groups_exactly(type: SqlType) -> bool:
    """Whether equal values are identical, unlike 0 and -0, or 1 day and 24 hours."""
    return type.name in _GROUPED_EXACTLY or (type.name == "numeric" and numeric.is_fixed(type))


class CannotSplitError(Exception):
    pass


class Combiner(ABC):
    """Rewrites an aggregate to read rows that each stand for many. Subclasses say what those rows hold."""

    def __init__(self, new_ids: Iterator[int]) -> None:
        self._new_ids = new_ids
        self._finals: dict[AggregateCall | Grouping, Column] = {}

    @abstractmethod
    def key(self, expr: Expr) -> Expr:
        """The value of an expression that is the same in all the rows that one stands for."""

    @abstractmethod
    def partial(self, call: AggregateCall) -> Expr:
        """The value of a count, sum or idempotent aggregate over those rows."""

    def combine(self, aggregate: Aggregate, source: Callable[[], Relation]) -> Relation:
        """The final aggregate. `source` is called last, when all that it must provide has been asked for."""
        keys = tuple((column, self.key(expr)) for column, expr in aggregate.keys)
        items = [
            (column, resolve.coerce(self._combined(call), column.type)) for column, call in aggregate.calls
        ]
        calls = tuple((column, call) for call, column in self._finals.items())
        return Project(Aggregate(source(), keys, calls, aggregate.sets), (*((c, c) for c, _ in keys), *items))

    def _column(self, known: dict[Any, Column], meaning: object, type: SqlType, name: str = "") -> Column:
        if meaning not in known:
            known[meaning] = Column(next(self._new_ids), type, name)
        return known[meaning]

    def _combined(self, call: AggregateCall | Grouping) -> Expr:
        if isinstance(call, Grouping):
            return self._final(call)
        name = call.signature.name
        if call.order or call.signature.kind != "aggregate":
            raise CannotSplitError
        if call.distinct and not call.filter and all(groups_exactly(arg.type) for arg in call.args):
            return self._final(replace(call, args=tuple(map(self.key, call.args))))
        if name in _IDEMPOTENT:
            return self._final(resolve.aggregate(name, self.partial(replace(call, distinct=False))))
        if call.distinct:
            raise CannotSplitError
        if name == "count":
            total = self._sum(call)
            return Case(((Is(total, None), Constant(0, INT8)),), resolve.coerce(total, INT8), INT8)
        if name not in ("sum", "avg") or call.args[0].type.category != "N":
            raise CannotSplitError
        (operand,) = call.args
        if operand.type.name == "float4" and name == "avg":
            operand = resolve.coerce(operand, FLOAT8)
        if operand.type.name not in (*INTEGER_BITS, "numeric", "float8"):
            raise CannotSplitError
        total = self._sum(replace(resolve.aggregate("sum", operand), filter=call.filter))
        if name == "sum":
            return total
        count = self._sum(replace(resolve.aggregate("count", operand), filter=call.filter))
        quotient = resolve.operator("/", total, count)
        return Case(((Is(total, None), Constant(None, quotient.type)),), quotient, quotient.type)

    def _sum(self, call: AggregateCall) -> Column:
        return self._final(resolve.aggregate("sum", self.partial(call)))

    def _final(self, call: AggregateCall | Grouping) -> Column:
        return self._column(self._finals, call, call.type)


class Splitter(Combiner):
    """A `Combiner` whose rows are those of a partial aggregate, which is staged."""

    def __init__(self, new_ids: Iterator[int]) -> None:
        super().__init__(new_ids)
        self._keys: dict[Expr, Column] = {}
        self._calls: dict[AggregateCall, Column] = {}

    def key(self, expr: Expr) -> Expr:
        return self._column(self._keys, expr, expr.type, getattr(expr, "name", ""))

    def partial(self, call: AggregateCall) -> Expr:
        return self._column(self._calls, call, call.type, call.signature.name)

    def split(self, aggregate: Aggregate, source: Relation, terms: Sequence[Expr] = ()) -> Split | None:
        """Splits an aggregate.

        The partial aggregate reads `source`. The `terms`, over columns from `key`, come after it.
        """
        stage_id = next(self._new_ids)
        try:
            answer = self.combine(
                aggregate,
                lambda: filtered(Staged(stage_id, (*self._keys.values(), *self._calls.values())), terms),
            )
        except CannotSplitError:
            return None
        keys = tuple((column, expr) for expr, column in self._keys.items())
        calls = tuple((column, call) for call, column in self._calls.items())
        return Split(stage_id, aggregate, Aggregate(source, keys, calls), answer) if keys or calls else None
