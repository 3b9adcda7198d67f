"""Recognises the queries that only filter, regroup and sort a rollup, as most clicks on a dashboard do."""

from dataclasses import replace
from typing import NamedTuple

from gateway.engine.conditions import Condition, can_test
from gateway.engine.plan import GroupKey, Operand, Partial, Preaggregation, Slice
from gateway.planner.optimizer.conditions import conjuncts, equated, filtered, is_cast
from gateway.planner.optimizer.partials import CannotSplitError
from gateway.planner.optimizer.pruning.comparisons import unchanged_column
from gateway.planner.optimizer.pruning.exact import exact_condition
from gateway.planner.tree import (
    Aggregate,
    AggregateCall,
    Call,
    Case,
    Column,
    Constant,
    Distinct,
    Expr,
    Filter,
    Is,
    Limit,
    Project,
    Relation,
    Sort,
    SortKey,
    Staged,
    Window,
    output_of,
)
from gateway.planner.walk import free_columns, substitute
from gateway.types.core import INT8, INTEGER_NAMES, SqlType
from gateway.types.exact.numeric import is_fixed

_MOST_GROUPS = 1 << 16
_STEPS = Aggregate | Distinct | Filter | Limit | Project | Sort | Window


class Cut(NamedTuple):
    """A query over a rollup: the conditions that the engine can test by itself, and the `rest`."""

    conditions: list[Condition]
    types: dict[str, SqlType]
    rest: Relation


def as_cut(relation: Relation, zone_margin: int) -> Cut | None:
    """None unless the query is a chain of steps over one stage."""
    rollup = relation.input if isinstance(relation, Filter) else relation
    if isinstance(rollup, Staged):
        named = _by_position(rollup)
        terms = conjuncts(relation.condition) if isinstance(relation, Filter) else []
        exact = [exact_condition(substitute(term, named), set(named), zone_margin) for term in terms]
        rest = filtered(rollup, [term for term, each in zip(terms, exact, strict=True) if each is None])
        types = {column.name: column.type for column in named.values()}
        return Cut([each for each in exact if each is not None], types, rest)
    if not isinstance(relation, _STEPS) or (cut := as_cut(relation.input, zone_margin)) is None:
        return None
    return cut._replace(rest=replace(relation, input=cut.rest))


def _by_position(rollup: Staged) -> dict[int, Column]:
    """Its columns by id, under the names that the engine knows them by."""
    return {each.id: Column(each.id, each.type, str(n)) for n, each in enumerate(rollup.columns)}


def as_slice(relation: Relation) -> Slice | None:
    wanted: list[Expr] = list(output_of(relation))
    order: list[SortKey] = []
    limit = None
    while not isinstance(relation, Aggregate):
        match relation:
            case Project():
                items = {column.id: expr for column, expr in relation.items}
                wanted, order = [substitute(x, items) for x in wanted], [substitute(x, items) for x in order]
            case Limit(count=Constant(value=int(count)), offset=None) if count > 0 and not (limit or order):
                limit = count
            case Sort() if not order:
                order = list(relation.keys)
            case _:
                return None
        relation = relation.input
    if not (wanted and isinstance(rollup := relation.input, Staged)) or relation.sets is not None:
        return None
    try:
        return _Slicer(relation, rollup).slice(wanted, order, limit)
    except CannotSplitError:
        return None


class _Slicer:
    def __init__(self, aggregate: Aggregate, rollup: Staged) -> None:
        self._aggregate, self._named = aggregate, _by_position(rollup)
        self._partials: list[tuple[Partial, bool]] = []
        self._quotients: list[tuple[int, int]] = []

    def slice(self, wanted: list[Expr], order: list[SortKey], limit: int | None) -> Slice:
        keys = [self._column(expr) for _, expr in self._aggregate.keys]
        if not all(can_test(c.type) and not _is_measured(c.type) for c in keys):
            raise CannotSplitError
        for expr in (*wanted, *(key.expr for key in order)):
            # The measures are all placed first, since the quotients come after them.
            for each in _as_quotient(expr) or (expr,):
                self._stored_position(each)
        outputs = tuple(map(self._position, wanted))
        sort_keys = tuple((self._position(key.expr), key.descending, key.nulls_first) for key in order)
        partials = tuple(partial for partial, _ in self._partials)
        return Slice(
            tuple(self._named[n].name for n in self._used()),
            Preaggregation(
                (), tuple(GroupKey(c.name, c.type) for c in keys), partials, _MOST_GROUPS, is_final=True
            ),
            tuple(len(keys) + n for n, (_, is_count) in enumerate(self._partials) if is_count),
            tuple(self._quotients),
            outputs,
            sort_keys,
            limit,
        )

    def _used(self) -> set[int]:
        return set().union(*(free_columns(x) for _, x in (*self._aggregate.keys, *self._aggregate.calls)))

    def _column(self, expr: Expr) -> Column:
        if type(expr) is not Column:
            raise CannotSplitError
        return self._named[expr.id]

    def _position(self, expr: Expr) -> int:
        if not (operands := _as_quotient(expr)):
            return self._stored_position(expr)
        self._quotients.append((self._stored_position(operands[0]), self._stored_position(operands[1])))
        return len(self._aggregate.keys) + len(self._partials) + len(self._quotients) - 1

    def _stored_position(self, expr: Expr) -> int:
        """Where the expression's values are among the keys and the measures."""
        keys, column = [column for column, _ in self._aggregate.keys], unchanged_column(expr)
        if column and column in keys and column.type.arrow == expr.type.arrow:
            return keys.index(column)
        if (measure := self._measure(expr)) not in self._partials:
            self._partials.append(measure)
        return len(keys) + self._partials.index(measure)

    def _measure(self, expr: Expr) -> tuple[Partial, bool]:
        """A measure, and whether it is a count, which is zero where a sum is NULL."""
        type, is_count = expr.type, False
        match expr:
            case Case(((Is(Column() as total, None), Constant(0)),), Call(args=(same,)) as cast) if (
                same == total
            ):
                expr, is_count = cast, True
        while isinstance(expr, Call) and is_cast(expr) and _holds(expr.type, expr.args[0].type):
            expr = expr.args[0]
        match dict[Expr, object](self._aggregate.calls).get(expr):
            case AggregateCall(signature, (Column() as operand,), _, False, None, ()):
                is_float_sum = signature.name == "sum" and type.name == operand.type.name == "float8"
                is_exact = signature.name in ("sum", "min", "max") and _holds(type, operand.type)
                if is_float_sum or is_exact:
                    name = self._column(operand).name
                    return Partial(signature.name, Operand(name), type, frozenset({name})), is_count
        raise CannotSplitError


def _as_quotient(expr: Expr) -> tuple[Expr, Expr] | None:
    """The operands of a division of doubles, such as an average, less their casts from whole numbers.

    Guards against a NULL or a zero are left out too, since the engine gives up when it meets either.
    """
    tests, division = (expr.branches, expr.otherwise) if isinstance(expr, Case) else ((), expr)
    if not (isinstance(division, Call) and division.signature.name == "/" and division.type.name == "float8"):
        return None
    dividend, divisor = map(_uncast, division.args)
    if isinstance(divisor, Case) and all(
        _is_zero(x, _uncast(divisor.otherwise)) for x, _ in divisor.branches
    ):
        divisor = _uncast(divisor.otherwise)
    is_guard = (test == Is(dividend, None) or _is_zero(test, divisor) for test, _ in tests)
    return (dividend, divisor) if all(is_guard) else None


def _uncast(expr: Expr) -> Expr:
    """The whole number of which this is the double, or else itself."""
    if not (isinstance(expr, Call) and is_cast(expr) and expr.type.name == "float8"):
        return expr
    return expr.args[0] if _holds(INT8, expr.args[0].type) else expr


def _is_zero(test: Expr, value: Expr) -> bool:
    """Whether the test is `value = 0`."""
    match equated(test):
        case (operand, Constant(0)):
            return _uncast(operand) == value
    return False


def _is_measured(type: SqlType) -> bool:
    return type.name in ("numeric", "float4", "float8")


def _holds(target: SqlType, source: SqlType) -> bool:
    """Whether any 64-bit count of the source's last digit is the same number in the target."""

    def scale(type: SqlType) -> int | None:
        return (
            0 if type.name in INTEGER_NAMES else type.decimal[1] if is_fixed(type) and type.decimal else None
        )

    is_wide = target.name == "int8" or (target.decimal or (0,))[0] >= 19
    return is_wide and scale(target) is not None and scale(target) == scale(source)
