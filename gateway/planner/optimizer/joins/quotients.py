"""Has a scan add up exact quotients, each rounded as PostgreSQL rounds it, in parts of 64 bits."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from gateway.engine.plan import GREATEST_DIVIDED, LIMB_DIGITS, QUOTIENT_LIMBS, Formula, Part, Quotient, fail
from gateway.errors import DivisionByZero
from gateway.planner.binder import resolve
from gateway.planner.functions.signature import Signature
from gateway.planner.optimizer.joins.formulas import places_of, rescaled, translated
from gateway.planner.optimizer.joins.truths import NEVER, Truth, choice, less, operation
from gateway.planner.optimizer.partials import CannotSplitError
from gateway.planner.tree import Call, Expr
from gateway.types.core import MAX_PRECISION, NUMERIC, SqlType, numeric

# An operand's digits are grouped by four from its point.
_GROUP_DIGITS = 4
_UNLESS_BY_ZERO = Signature(
    "function",
    "unless_divided_by_zero",
    ("anyelement", "int8"),
    "anyelement",
    f"CASE WHEN {{1}} > 0 THEN {fail(DivisionByZero, 'division by zero')} ELSE {{0}} END",
)


class Division(NamedTuple):
    quotient: Quotient
    is_known: Truth
    is_by_zero: Truth

    def summands(self) -> list[tuple[Formula, SqlType]]:
        """The parts whose sums, in these types, add up to that of the quotients."""
        return [
            (Part(self.quotient, limb), numeric(MAX_PRECISION, limb * LIMB_DIGITS, declared=False))
            for limb in range(QUOTIENT_LIMBS + 1)
        ]

    @property
    def scale(self) -> Formula:
        return Part(self.quotient, QUOTIENT_LIMBS + 1)


def as_division(expr: Expr) -> Division | None:
    """None unless the expression is a quotient of numerics."""
    if not (isinstance(expr, Call) and expr.signature.name == "/" and expr.type == NUMERIC):
        return None
    first, second = map(translated, expr.args)
    groups = -(-max(places_of(each.type) for each in expr.args) // _GROUP_DIGITS)
    if groups * _GROUP_DIGITS > 2 * LIMB_DIGITS:
        raise CannotSplitError
    dividend, divisor = (
        rescaled(found.value, each.type, groups * _GROUP_DIGITS, GREATEST_DIVIDED)
        for found, each in zip((first, second), expr.args, strict=True)
    )
    least_scale = choice(less(first.shown, second.shown), second.shown, first.shown)
    is_known = first.is_known | second.is_known
    is_by_zero = is_known | {operation("=", second.value, 0)}
    is_safe = isinstance(second.value, int) and second.value != 0
    return Division(
        Quotient(dividend, divisor, least_scale, groups), is_known, NEVER if is_safe else is_by_zero
    )


def joined_sums(sums: Sequence[Expr], scale: Expr) -> Expr:
    first, *others = sums
    return resolve.function(
        "round", reduce(partial(resolve.operator, "+"), others, resolve.coerce(first, NUMERIC)), scale
    )


def unless_by_zero(value: Expr, zeros: Expr) -> Expr:
    """The value, or an error if the count is above zero. Only a group that the query needs raises it."""
    return Call(_UNLESS_BY_ZERO, (value, zeros), value.type)
