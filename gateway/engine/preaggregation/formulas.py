"""Compiles a formula into steps, and proves from the columns' bounds that it cannot overflow."""

import operator
import struct
from collections.abc import Mapping, Sequence

from gateway.engine.plan import (
    LIMB_DIGITS,
    QUOTIENT_LIMBS,
    Arithmetic,
    Choice,
    Formula,
    Known,
    Operand,
    Part,
    Quotient,
    UnsuitablePlanError,
)
from gateway.engine.preaggregation import kernel
from gateway.engine.preaggregation.kernel import Step
from gateway.engine.vectors import Vector

_ON_INTEGERS = {
    "+": kernel.ADD,
    "-": kernel.SUBTRACT,
    "*": kernel.MULTIPLY,
    "<": kernel.LESS,
    "=": kernel.EQUAL,
    "&": kernel.AND,
    "|": kernel.OR,
}
_ON_FLOATS = {
    "+": kernel.ADD_FLOATS,
    "-": kernel.SUBTRACT_FLOATS,
    "*": kernel.MULTIPLY_FLOATS,
    "/": kernel.DIVIDE_FLOATS,
}
# The right side of these is a constant.
_ON_ONE = {
    "float": kernel.TO_FLOAT,
    "round": kernel.ROUND,
    "floor": kernel.FLOOR,
    "trunc": kernel.TRUNCATE,
    "whole": kernel.WHOLE,
    ">>": kernel.SHIFT,
    "abs": kernel.ABS,
    "rank": kernel.RANK,
}
# The extremes of these are at the extremes of their operands.
_MONOTONE = {"+": operator.add, "-": operator.sub, "*": operator.mul, ">>": operator.rshift}


def _word(value: int | float) -> int:
    return value if isinstance(value, int) else int(struct.unpack("q", struct.pack("d", value))[0])


def steps_of(formula: Formula | Quotient, vectors: Mapping[str, Vector], register: int) -> list[Step]:
    """The steps that leave a formula's value in the register, or a quotient's parts from there on.

    They use the registers above it too.
    """
    match formula:
        case Operand(column):
            return kernel.loading(register, vectors[column].operand, 0, None)
        case Known(column):
            return _unless_null(1, column, 0, vectors, register)
        case Choice(Known(column), then, int(otherwise) | float(otherwise)):
            return _unless_null(then, column, _word(otherwise), vectors, register)
        case Arithmetic("&", left, Known(column)):
            return _unless_null(left, column, 0, vectors, register)
        case Choice(test, then, otherwise):
            operands = _side_by_side((test, then, otherwise), vectors, register)
            return [*operands, (kernel.CHOOSE, register, register + 1, 0, 0, 0)]
        case Quotient(dividend, divisor, least_scale, places):
            operands = _side_by_side((dividend, divisor, least_scale), vectors, register)
            return [*operands, (kernel.QUOTIENT, register, register + QUOTIENT_LIMBS + 1, places, 0, 0)]
        case Arithmetic(symbol, left, int(constant)) if symbol in _ON_ONE:
            return [*steps_of(left, vectors, register), (_ON_ONE[symbol], register, 0, constant, 0, 0)]
        case Arithmetic(symbol, left, right, limit):
            operation = (_ON_FLOATS if limit is None else _ON_INTEGERS)[symbol]
            operands = _side_by_side((left, right), vectors, register)
            return [*operands, (operation, register, register + 1, 0, 0, 0)]
    assert not isinstance(formula, Part)
    return [(kernel.SET, register, 0, _word(formula), 0, 0)]


def _side_by_side(formulas: Sequence[Formula], vectors: Mapping[str, Vector], register: int) -> list[Step]:
    return [step for place, each in enumerate(formulas, register) for step in steps_of(each, vectors, place)]


def _unless_null(
    formula: Formula, column: str, if_null: int, vectors: Mapping[str, Vector], register: int
) -> list[Step]:
    return steps_of(formula, vectors, register) + kernel.masking(register, vectors[column].nulls, if_null)


def magnitude(formula: Formula, vectors: Mapping[str, Vector]) -> int:
    """A bound on the magnitude of the whole numbers that a formula gives. For floats it is zero.

    Raises `UnsuitablePlanError` if some part of it could overflow.
    """
    return max(map(abs, _bounds(formula, vectors)))


def _bounds(formula: Formula, vectors: Mapping[str, Vector]) -> tuple[int, int]:
    match formula:
        case Operand(column):
            vector = vectors[column]
            if vector.is_float:
                return 0, 0
            if not vector.has_numbers:
                raise UnsuitablePlanError
            return min(vector.bounds[0], 0), max(vector.bounds[1], 0)
        case Known():
            return 0, 1
        case Choice(test, then, otherwise):
            _bounds(test, vectors)
            both = _bounds(then, vectors) + _bounds(otherwise, vectors)
            return min(both), max(both)
        case Part(quotient, position):
            magnitude(quotient.divisor, vectors)
            whole = magnitude(quotient.dividend, vectors) + 1
            size = 10**LIMB_DIGITS if position else whole
            return -size, size
        case Arithmetic(symbol, left, right, limit):
            ends = _ends(symbol, _bounds(left, vectors), _bounds(right, vectors))
            if limit is not None and max(map(abs, ends)) > limit:
                raise UnsuitablePlanError
            return (0, 0) if symbol == "float" or limit is None else (min(ends), max(ends))
    return (formula, formula) if isinstance(formula, int) else (0, 0)


def _ends(symbol: str, left: tuple[int, int], right: tuple[int, int]) -> tuple[int, ...]:
    """Some values, between which all of an operation's results lie."""
    if symbol in _MONOTONE:
        return tuple(_MONOTONE[symbol](a, b) for a in left for b in right)
    if symbol in ("round", "floor", "trunc"):
        return left[0] // right[0], -(-left[1] // right[0])
    if symbol == "abs":
        return 0, *map(abs, left)
    return left if symbol == "float" else (0, right[1] if symbol == "&" else 1)
