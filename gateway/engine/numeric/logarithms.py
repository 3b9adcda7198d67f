"""Compiled exponentials, logarithms and powers of numerics, in the manner of `arithmetic`.

They are worked out in binary, to 120 places. A result is declined unless that settles its last digit.
"""

import math
from decimal import Context

from gateway.engine.numeric.arithmetic import (
    FLOAT_TENS,
    assign,
    digits_of,
    multiply,
    quotient,
    round_to,
    scale_of,
    table_of,
    ten_to,
)
from gateway.engine.numeric.steps import SIGNIFICANT_DIGITS, Op
from gateway.native.int256 import approximate, exponent_of, load256, low_word, magnitude, truncate, widen
from gateway.native.memory import subroutine

_PLACES = 120
_UNIT = 2.0**_PLACES
# The bits below a result's last digit that show whether it is near a tie.
_GUARD = 16
# Errors stay below 10^-31, of a logarithm itself and in proportion to a power, so these digits are sure.
_SURE_DIGITS = 25
_TERMS = 25
_LOG10_OF_E = 0.434294481903252
_PRECISE = Context(60)
_INVERSE_FACTORIALS = table_of([(1 << _PLACES) // math.factorial(n) for n in range(_TERMS)])
_LOGARITHMS = table_of([int(_PRECISE.multiply(_PRECISE.ln(n), 1 << _PLACES)) for n in (2, 10)])


@subroutine
def _as_float(units: int) -> float:
    return -approximate(0 - units) if units < 0 else approximate(units)


@subroutine
def _ln_of_2() -> int:
    return load256(_LOGARITHMS.ctypes.data)


@subroutine
def _signed_quotient(dividend: int, divisor: int) -> int:
    size = quotient(magnitude(dividend), magnitude(divisor))
    return 0 - size if (dividend < 0) != (divisor < 0) else size


@subroutine
def _exponential(power: int) -> tuple[int, int]:
    """Gives a number near 1, from Taylor's series, and the power of 2 to multiply it by."""
    twos = round(_as_float(power) / _UNIT / math.log(2))
    rest = power - twos * _ln_of_2()
    total = widen(0)
    for term in range(_TERMS - 1, -1, -1):
        total = (total * rest >> _PLACES) + load256(_INVERSE_FACTORIALS.ctypes.data + 32 * term)
    return total, twos


@subroutine
def _logarithm(value: int) -> int:
    """Corrects the logarithm in floating point of a positive value's leading bits."""
    units = load256(value)
    twos = exponent_of(approximate(units))
    leading = units << _PLACES - twos if twos < _PLACES else units >> twos - _PLACES
    estimate = truncate(max(math.log(approximate(leading) / _UNIT), 0.0) * _UNIT)
    inverse, halvings = _exponential(0 - estimate)
    error = (leading * inverse >> _PLACES - halvings) - (widen(1) << _PLACES)
    whole = twos * _ln_of_2() - scale_of(value) * load256(_LOGARITHMS.ctypes.data + 32)
    return whole + estimate + error - (error * error >> _PLACES + 1)


@subroutine
def _settle(value: int, guarded: int, scale: int) -> bool:
    """Rounds a count of units that has `_GUARD` more bits."""
    size = magnitude(guarded) + (1 << _GUARD - 1)
    is_clear = low_word(size + 2) & (1 << _GUARD) - 1 > 4
    return is_clear and assign(value, 0 - (size >> _GUARD) if guarded < 0 else size >> _GUARD, scale)


@subroutine
def _raise_e(value: int, power: int, digits: int, scale: int) -> bool:
    if scale > 38 or digits + scale > _SURE_DIGITS - 2:
        return False
    mantissa, twos = _exponential(power)
    return _settle(value, mantissa * ten_to(scale) >> _PLACES - _GUARD - twos, scale)


@subroutine
def _weight_of_ln(value: int, logarithm: int) -> int:
    distance = magnitude(load256(value) - ten_to(scale_of(value)))
    if distance == 0:
        return 0
    if distance * 10 <= ten_to(scale_of(value)):
        return digits_of(distance) - 1 - scale_of(value)
    return int(math.log10(approximate(magnitude(logarithm)) / _UNIT))


@subroutine
def exp(value: int) -> bool:
    units, scale = load256(value), scale_of(value)
    number = _as_float(units) / FLOAT_TENS[scale]
    if scale > 36 or abs(number) > 50:
        return False
    digits = int(number * _LOG10_OF_E)
    power = _signed_quotient(units << _PLACES, ten_to(scale))
    return _raise_e(value, power, digits, max(SIGNIFICANT_DIGITS - digits, scale))


@subroutine
def ln(value: int) -> bool:
    if load256(value) <= 0:
        return False
    logarithm = _logarithm(value)
    scale = max(SIGNIFICANT_DIGITS - _weight_of_ln(value, logarithm), scale_of(value))
    return scale <= _SURE_DIGITS and _settle(value, logarithm * ten_to(scale) >> _PLACES - _GUARD, scale)


@subroutine
def log(base: int, value: int, result: int) -> bool:
    if load256(base) <= 0 or load256(value) <= 0:
        return False
    below, above = _logarithm(base), _logarithm(value)
    weight = _weight_of_ln(value, above) - _weight_of_ln(base, below)
    scale = max(SIGNIFICANT_DIGITS - weight, scale_of(base), scale_of(value))
    if scale > _SURE_DIGITS - 3 or approximate(magnitude(below)) < _UNIT / 2:
        return False
    return _settle(result, _signed_quotient(above * ten_to(scale) << _GUARD, below), scale)


@subroutine
def power(base: int, exponent: int) -> bool:
    units, base_scale, exponent_scale = load256(base), scale_of(base), scale_of(exponent)
    times = _as_float(load256(exponent)) / FLOAT_TENS[exponent_scale]
    if units == 0 or exponent_scale > 30 or abs(times) > 100:
        return False
    estimate = times * math.log10(approximate(magnitude(units)) / FLOAT_TENS[base_scale])
    # PostgreSQL's own rough estimate chooses the scale, so one that is all but whole may fall either way.
    if round(estimate) != 0 and abs(estimate - round(estimate)) < 1e-5:
        return False
    digits = int(estimate)
    scale = max(SIGNIFICANT_DIGITS - digits, base_scale, exponent_scale)
    if 2 <= times <= 4 and load256(exponent) == int(times) * ten_to(exponent_scale):
        assign(exponent, units, base_scale)
        for _ in range(int(times) - 1):
            if not multiply(base, exponent):
                return False
        return round_to(base, scale, Op.ROUND.value)
    if units < 0:
        return False
    product = _signed_quotient(_logarithm(base) * load256(exponent), ten_to(exponent_scale))
    return _raise_e(base, product, digits, scale)
