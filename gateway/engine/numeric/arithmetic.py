"""Compiled arithmetic on single numerics, with the digits and display scales of `numeric_math`.

A value is the address of a 256-bit count of units, followed by its scale: 1.50 is 150 and 2. An operation
leaves its result in its first operand and returns true. It returns false to decline a case, such as an error
or a result of over 74 digits, which `numeric_math` then settles.
"""

import math

import numpy as np

from gateway.engine.numeric.steps import SIGNIFICANT_DIGITS, Op
from gateway.native.int256 import (
    approximate,
    exponent_of,
    load256,
    low_word,
    magnitude,
    store256,
    truncate,
    widen,
)
from gateway.native.memory import get64, put64, subroutine

MOST_DIGITS = 74
_LIMIT = 10.0**MOST_DIGITS


def table_of(values: list[int]) -> np.ndarray:
    """Constants in the form that `load256` reads."""
    return np.frombuffer(b"".join(value.to_bytes(32, "little") for value in values), np.uint8)


_TENS = table_of([10**power for power in range(MOST_DIGITS + 3)])
FLOAT_TENS = np.array([float(10**power) for power in range(MOST_DIGITS + 3)])


@subroutine
def ten_to(power: int) -> int:
    return load256(_TENS.ctypes.data + 32 * power)


@subroutine
def scale_of(value: int) -> int:
    return get64(value, 4)


@subroutine
def assign(value: int, units: int, scale: int) -> bool:
    store256(value, units)
    put64(value, 4, scale)
    return scale <= MOST_DIGITS


@subroutine
def quotient(dividend: int, divisor: int) -> int:
    """Divides positive numbers and rounds down. Each step takes off an estimate that is a little too low."""
    if dividend >> 63 == 0 and divisor >> 63 == 0:
        return widen(np.uint64(low_word(dividend)) // np.uint64(low_word(divisor)))
    total: int = widen(0)
    reciprocal = (1 - 2.0**-48) / approximate(divisor)
    while dividend >= divisor:
        step = truncate(max(approximate(dividend) * reciprocal, 1.0))
        total += step
        dividend -= step * divisor
    return total


@subroutine
def digits_of(size: int) -> int:
    """The number of decimal digits of a positive number."""
    fewest = max(exponent_of(approximate(size)) - 1, 0) * 1233 >> 12
    return fewest + 1 + (size >= ten_to(fewest + 1))


@subroutine
def rescale(value: int, scale: int) -> bool:
    """Adds zeros at the end."""
    zeros, units = scale - scale_of(value), load256(value)
    if zeros == 0:
        return True
    if zeros > MOST_DIGITS or magnitude(units) >= ten_to(MOST_DIGITS - zeros):
        return False
    store256(value, units * ten_to(zeros))
    put64(value, 4, scale)
    return True


@subroutine
def align(left: int, right: int) -> bool:
    scale = max(scale_of(left), scale_of(right))
    return rescale(left, scale) and rescale(right, scale)


@subroutine
def add(left: int, right: int, sign: int) -> bool:
    if not align(left, right):
        return False
    units = load256(left) + load256(right) if sign > 0 else load256(left) - load256(right)
    return assign(left, units, scale_of(left)) and magnitude(units) < ten_to(MOST_DIGITS)


@subroutine
def multiply(left: int, right: int) -> bool:
    a, b = load256(left), load256(right)
    fits = approximate(magnitude(a)) * approximate(magnitude(b)) < _LIMIT
    return fits and assign(left, a * b, scale_of(left) + scale_of(right))


@subroutine
def _leading_group(value: int) -> tuple[int, int]:
    """The place and value of the first digit in base 10,000."""
    size, scale = magnitude(load256(value)), scale_of(value)
    if size == 0:
        return 0, 0
    weight = (digits_of(size) - 1 - scale) >> 2
    behind = scale + 4 * weight
    return weight, low_word(quotient(size, ten_to(behind)) if behind > 0 else size * ten_to(-behind))


@subroutine
def _rounded_quotient(dividend: int, divisor: int, mode: int) -> int:
    size, unit = magnitude(dividend), magnitude(divisor)
    is_negative = (dividend < 0) != (divisor < 0)
    if mode == Op.ROUND:
        size += unit >> 1
    elif mode == (Op.FLOOR if is_negative else Op.CEIL):
        size += unit - 1
    whole = quotient(size, unit)
    return 0 - whole if is_negative else whole


@subroutine
def divide(left: int, right: int) -> bool:
    left_weight, left_group = _leading_group(left)
    right_weight, right_group = _leading_group(right)
    weight = left_weight - right_weight - (left_group <= right_group)
    scale = max(SIGNIFICANT_DIGITS - 4 * weight, scale_of(left), scale_of(right))
    if right_group == 0 or not rescale(left, scale + scale_of(right)):
        return False
    return assign(left, _rounded_quotient(load256(left), load256(right), Op.ROUND.value), scale)


@subroutine
def divide_whole(left: int, right: int, wants_remainder: bool) -> bool:
    if load256(right) == 0 or not align(left, right):
        return False
    whole = _rounded_quotient(load256(left), load256(right), Op.TRUNC.value)
    if wants_remainder:
        return assign(left, load256(left) - whole * load256(right), scale_of(left))
    return assign(left, whole, 0)


@subroutine
def round_to(value: int, places: int, mode: int) -> bool:
    dropped = scale_of(value) - places
    if dropped <= 0:
        return places <= MOST_DIGITS and rescale(value, places)
    if dropped >= MOST_DIGITS:
        return False
    units = _rounded_quotient(load256(value), ten_to(dropped), mode)
    return assign(value, units * ten_to(-places) if places < 0 else units, max(places, 0))


@subroutine
def trim_scale(value: int) -> bool:
    while scale_of(value) > 0:
        tens = _rounded_quotient(load256(value), widen(10), Op.TRUNC.value)
        if tens * 10 != load256(value):
            break
        assign(value, tens, scale_of(value) - 1)
    return True


@subroutine
def _root(value: int, scale: int) -> bool:
    """Computes a square root by Newton's method, starting from the root in floating point."""
    if load256(value) < 0 or not rescale(value, 2 * scale):
        return False
    square = load256(value)
    root = truncate(math.sqrt(approximate(square)))
    while True:
        excess = square - root * root
        if root == 0 or (excess <= root and excess + root > 0):
            return assign(value, root, scale)
        step = truncate(max(approximate(magnitude(excess)) / (2 * approximate(root)), 1.0))
        root = root + step if excess > 0 else root - step


@subroutine
def sqrt(value: int) -> bool:
    return _root(value, max(SIGNIFICANT_DIGITS - 2 * _leading_group(value)[0] - 1, scale_of(value)))


@subroutine
def variance(count: int, total: int, squares: int, is_sample: bool, wants_root: bool) -> bool:
    """Computes a variance. The count must be above 1 for a sample, and above 0 otherwise."""
    rows = load256(count)
    if not (multiply(count, squares) and multiply(total, total) and add(count, total, -1)):
        return False
    if load256(count) <= 0:
        return assign(count, widen(0), 0)
    assign(total, rows * (rows - int(is_sample)), 0)
    return divide(count, total) and (not wants_root or _root(count, scale_of(count)))
