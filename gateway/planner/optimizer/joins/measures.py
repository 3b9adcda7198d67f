"""The totals that a scan keeps for each group, and the aggregates over facts that follow from them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal

from gateway.engine.plan import Arithmetic, Formula, Known, Partial
from gateway.planner.binder import resolve
from gateway.planner.functions.exact.numeric_aggregates import WITH_SCALE
from gateway.planner.optimizer.conditions import is_small
from gateway.planner.optimizer.joins.facts import Facts
from gateway.planner.optimizer.joins.formulas import Translation, refuse_fallible_floats, translated
from gateway.planner.optimizer.joins.quotients import Division, as_division, joined_sums, unless_by_zero
from gateway.planner.optimizer.joins.truths import ALWAYS, NEVER, Truth, as_formula, operation
from gateway.planner.optimizer.partials import CannotSplitError
from gateway.planner.optimizer.pruning.comparisons import unchanged_column
from gateway.planner.optimizer.pruning.monotone import INTEGER_BITS
from gateway.planner.tree import Call, Column, Constant, Expr
from gateway.types.core import INT4, INT8, SqlType, numeric
from gateway.types.exact.numeric import is_wide, size_of, type_of

_LINEAR = ("+", "-", "*")
_LOW_BITS = 31
_SMALL_RANGE = 1 << 16


class Measures:
    """Its methods raise `CannotSplitError` for an operand that the kernel cannot compute."""

    def __init__(self, facts: Facts, new_ids: Iterator[int]) -> None:
        self.columns: dict[Partial, Column] = {}
        self._facts, self._new_ids = facts, new_ids

    def count(self, rows: Truth = ALWAYS) -> Column:
        return self._total("count", 1, INT8, rows, "count")

    def of(self, function: str, operand: Expr, rows: Truth = ALWAYS) -> Expr:
        """The count, sum, min or max of an expression over the facts, of which it takes only some `rows`."""
        column, type = unchanged_column(operand), operand.type
        name = column.name if column else ""
        if column and function == "count":
            return self._total(function, 1, INT8, rows | {Known(name)}, name)
        is_extreme = function in ("min", "max")
        # The kernel compares machine integers, which do not tell 1.0 from 1.00.
        if not is_small(operand) or (is_extreme and type.mixed_scale):
            raise CannotSplitError
        if function in ("count", "sum") and (division := as_division(operand)):
            return self._of_quotients(function, division, rows)
        found = translated(operand)
        found = found._replace(is_known=found.is_known | rows)
        if is_extreme and type.name == "float8":
            refuse_fallible_floats(operand)
            found = found._replace(value=operation("rank", found.value, 1))
        if function == "count" and type.name == "float8":
            # Only a sum shows whether computing them fails.
            self._total("sum", found.value, type, found.is_known, name)
        if function == "sum" and type.name != "float8":
            return self._exact_sum(found, operand, name)
        return self._total(function, found.value, INT8 if function == "count" else type, found.is_known, name)

    def distributed_sum(self, operand: Expr, key: Callable[[Expr], Expr]) -> Expr:
        """sum(f.x - f.y * d.z)  ->  sum(f.x) - sum(f.y) * d.z, over the facts that have both x and y.

        `key` rewrites the parts that have none of the fact's columns.
        """
        rows = self._where_known(operand)

        def total(expr: Expr) -> Expr:
            if self._is_summand(expr):
                return self.of("sum", expr, rows)
            if not self._facts.occur_in(expr):
                return resolve.operator("*", key(expr), self.count(rows))
            assert isinstance(expr, Call)
            symbol = expr.signature.name
            args = (total(x) if symbol != "*" or self._facts.occur_in(x) else key(x) for x in expr.args)
            return resolve.operator(symbol, *args)

        return total(operand)

    def distributed_count(self, operand: Expr) -> Expr:
        """The count of such an expression over facts alone. It fails if a division in it does."""
        count: Expr = self.count(self._where_known(operand))
        for summand in self._summands(operand):
            # Only counting it shows whether computing it fails.
            count = resolve.function("least", count, self.of("count", summand))
        return count

    def _where_known(self, operand: Expr) -> Truth:
        return ALWAYS.union(*((as_division(x) or translated(x)).is_known for x in self._summands(operand)))

    def _is_summand(self, expr: Expr) -> bool:
        is_of_quotients = is_wide(expr.type) and isinstance(expr, Call) and expr.signature.name in _LINEAR
        return self._facts.make_up(expr) and not is_of_quotients

    def _summands(self, expr: Expr) -> Iterator[Expr]:
        """The parts over facts alone, of exact arithmetic that only adds them up and scales them."""
        if self._is_summand(expr) and is_small(expr):
            yield expr
        elif not self._facts.occur_in(expr):
            # A wide value may be infinite, and a product with that is not distributive.
            if is_wide(expr.type):
                raise CannotSplitError
        else:
            if self._is_summand(expr) or not (isinstance(expr, Call) and expr.type.name == "numeric"):
                raise CannotSplitError
            is_scaled = expr.signature.name == "*" and not all(map(self._facts.occur_in, expr.args))
            if not (is_scaled or expr.signature.name in ("+", "-")):
                raise CannotSplitError
            for each in expr.args:
                yield from self._summands(each)

    def _of_quotients(self, function: str, division: Division, rows: Truth) -> Expr:
        rows |= division.is_known
        if function == "count":
            # Its operands are counted only to be checked for overflow.
            value: Expr = self._total(function, division.scale, INT8, rows, "")
        else:
            sums = [self._total("sum", part, type, rows, "") for part, type in division.summands()]
            value = joined_sums(sums, self._total("max", division.scale, INT4, rows, ""))
        return (
            value if division.is_by_zero == NEVER else unless_by_zero(value, self.count(division.is_by_zero))
        )

    def _exact_sum(self, found: Translation, operand: Expr, name: str) -> Expr:
        value, rows, shown = found
        type = numeric(38, size_of(operand.type)[1], declared=False)
        total: Expr
        if _is_square(value) and not self._facts.are_narrow_in(operand, most=_SMALL_RANGE):
            # A few million squares, as a deviation needs, can add up to more than 64 bits.
            halves = operation(">>", value, _LOW_BITS), operation("&", value, 2**_LOW_BITS - 1)
            high, low = (self._total("sum", each, type, rows, name) for each in halves)
            unit = Constant(Decimal(2**_LOW_BITS), type_of(Decimal(2**_LOW_BITS)))
            total = resolve.coerce(resolve.operator("+", resolve.operator("*", high, unit), low), type)
        else:
            total = self._total("sum", value, INT8 if operand.type.name in INTEGER_BITS else type, rows, name)
        if not operand.type.mixed_scale:
            return total
        scale = Constant(shown, INT4) if isinstance(shown, int) else self._total("max", shown, INT4, rows, "")
        return Call(WITH_SCALE, (total, scale), replace(type, mixed_scale=True))

    def _total(self, function: str, value: Formula, type: SqlType, rows: Truth, name: str) -> Column:
        known = {each for each in rows if isinstance(each, Known)}
        partial = Partial(function, value, type, frozenset(x.column for x in known), as_formula(rows - known))
        if partial not in self.columns:
            self.columns[partial] = Column(next(self._new_ids), type, name)
        return self.columns[partial]


def _is_square(value: Formula) -> bool:
    return isinstance(value, Arithmetic) and value.operator == "*" and value.left == value.right
