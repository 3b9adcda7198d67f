"""Divides numerics of up to 15 digits as PostgreSQL does, without branches or integer division."""

from typing import Any

from gateway.engine.plan import LIMB_DIGITS, QUOTIENT_LIMBS
from gateway.native.memory import get64, inlined, instruction, put64

_SIGNIFICANT_DIGITS = 16


@instruction
def _remainder(builder: Any, dividend: Any, unit: Any, quotient: Any, divisor: Any) -> Any:
    """Both products may wrap around, while their difference is small."""
    return builder.sub(builder.mul(dividend, unit), builder.mul(quotient, divisor))


@inlined
def _ten_to(power: int) -> int:
    """For a power up to a limb's digits. A table would keep the caller's loop from becoming vector code."""
    unit = (10.0 if power & 1 else 1.0) * (100.0 if power & 2 else 1.0) * (1e4 if power & 4 else 1.0)
    return int(1e8 if power & 8 else unit)


@inlined
def _leading_group(size: int) -> tuple[int, int]:
    """The place and value of the first digit in base 10,000."""
    weight = int(size >= 10**4) + int(size >= 10**8) + int(size >= 10**12)
    return weight, int(size / ((1e4 if weight & 1 else 1.0) * (1e8 if weight & 2 else 1.0)))


@inlined
def divide(words: int, row: int, stride: int, unit_weight: int) -> int:
    """Replaces the operands of a `Quotient` with its parts, which are `stride` words apart.

    A divisor of zero gives anything.
    """
    dividend, divisor, least_scale = (
        get64(words, row),
        get64(words, row + stride),
        get64(words, row + 2 * stride),
    )
    sign = 1 - 2 * int((dividend < 0) != (divisor < 0))
    rest, divisor = abs(dividend), max(abs(divisor), 1)
    (left_weight, left_group), (right_weight, right_group) = _leading_group(rest), _leading_group(divisor)
    weight = left_weight + unit_weight * int(rest == 0) - right_weight - int(left_group <= right_group)
    scale = max(_SIGNIFICANT_DIGITS - 4 * weight, least_scale)
    whole, reciprocal = int(rest / divisor), 1 / divisor
    rest -= whole * divisor
    put64(words, row, sign * (whole + int((scale == 0) & (2 * rest >= divisor))))
    for limb in range(QUOTIENT_LIMBS):
        wanted = scale - limb * LIMB_DIGITS
        count = min(max(wanted, 0), LIMB_DIGITS)
        digits = int(rest * reciprocal * _ten_to(count))
        rest = _remainder(rest, _ten_to(count), digits, divisor)
        error = int(rest >= divisor) - int(rest < 0)
        digits, rest = digits + error, rest - error * divisor
        digits += int((wanted > 0) & (wanted == count) & (2 * rest >= divisor))
        put64(words, row + (limb + 1) * stride, sign * digits * _ten_to(LIMB_DIGITS - count))
    put64(words, row + (QUOTIENT_LIMBS + 1) * stride, scale)
    return 0
