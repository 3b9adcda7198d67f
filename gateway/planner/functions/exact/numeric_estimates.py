"""Estimates a numeric program's result in floating point, with a bound on the error.

Comparing and sorting seldom need a quotient's digits: a double, which the engine computes by itself, tells
most values apart. An estimate is NULL for a row where it cannot be trusted, or where the program would raise.
"""

from typing import NamedTuple

from gateway.engine.numeric.program import Term
from gateway.engine.numeric.steps import Op
from gateway.planner.functions.exact import numeric_forms as forms
from gateway.types.core import INTEGER_NAMES
from gateway.types.exact.numeric import is_wide
from gateway.types.exact.numeric_wide import NO_REST

# So few operations on values between 10^-38 and 10^38 stay within the range of a double.
_MOST_OPERANDS = 7
# Each operation is good to 15 digits, in floating point and in PostgreSQL's rounding of a quotient alike.
TOLERANCE = "1e-13"


class Estimate(NamedTuple):
    """A value in floating point, with its possible error.

    The error is in proportion to `size`, which is the value's own unless terms may have cancelled.
    """

    value: str
    size: str | None = None
    operands: int = 1

    @property
    def magnitude(self) -> str:
        return self.size or f"abs({self.value})"

    @property
    def error(self) -> str:
        return f"{TOLERANCE} * {self.magnitude}"


def estimate(term: Term, args: forms.Arguments) -> Estimate | None:
    """The estimate of a term, or None if it has an operation that is not estimated."""
    if isinstance(term, int):
        sql, type = args[term]
        if is_wide(type):
            limbs = f"({sql}).whole + ({sql}).high * 1e-18 + ({sql}).low * 1e-36"
            return Estimate(f"CASE WHEN ({sql}).rest = '{NO_REST}' THEN {limbs} END")
        is_exact = type.name in ("numeric", *INTEGER_NAMES)
        return Estimate(f"CAST({forms.value_of(sql, type)} AS DOUBLE)") if is_exact else None
    operands = [each for operand in term[1:] if (each := estimate(operand, args))]
    count = sum(each.operands for each in operands)
    if len(operands) < len(term) - 1 or count > _MOST_OPERANDS:
        return None
    a, b = operands[0], operands[-1]
    match term[0]:
        case Op.NEGATE:
            return a._replace(value=f"(- {a.value})")
        case Op.ABS:
            return a._replace(value=f"abs({a.value})")
        case Op.ADD | Op.SUBTRACT as op:
            value = f"({a.value} {'+' if op == Op.ADD else '-'} {b.value})"
            return Estimate(value, f"({a.magnitude} + {b.magnitude})", count)
        case Op.MULTIPLY:
            size = (a.size or b.size) and f"({a.magnitude} * {b.magnitude})"
            return Estimate(f"({a.value} * {b.value})", size, count)
        case Op.DIVIDE if not b.size:
            divisor = f"nullif({b.value}, 0)"
            return Estimate(f"({a.value} / {divisor})", a.size and f"({a.size} / abs({divisor}))", count)
        case Op.VAR_POP | Op.VAR_SAMP | Op.STDDEV_POP | Op.STDDEV_SAMP as op:
            return _spread(op, *operands)._replace(operands=count) if count == len(operands) else None
    return None


def _spread(op: Op, count: Estimate, total: Estimate, squares: Estimate) -> Estimate:
    """A variance or a deviation. It is NULL unless the values are sure to differ."""
    n, is_of_sample = count.value, op in (Op.VAR_SAMP, Op.STDDEV_SAMP)
    weighted, divisor = f"({n} * {squares.value})", f"nullif({n} * ({n} - {is_of_sample:d}), 0)"
    gap = f"({weighted} - {total.value} * {total.value})"
    variance = f"(CASE WHEN {gap} > {TOLERANCE} * {weighted} THEN {gap} END / {divisor})"
    size = f"({weighted} / {divisor})"
    if op in (Op.VAR_POP, Op.VAR_SAMP):
        return Estimate(variance, size)
    # PostgreSQL gives the root only as many decimal places as the variance has.
    return Estimate(f"sqrt({variance})", f"({size} / sqrt({variance}) + {size})")
