"""Divides numerics of up to 15 digits as PostgreSQL does, without branches or integer division."""

from typing import Any

import numpy as np

from gateway.engine.plan import LIMB_DIGITS, QUOTIENT_LIMBS
from gateway.native.memory import inlined, instruction, put64

_TENS = np.array([10**power for power in range(LIMB_DIGITS + 1)], np.int64)
_SIGNIFICANT_DIGITS = 16


@instruction
def _remainder(builder: Any, dividend: Any, unit: Any, quotient: Any, divisor: Any) -> Any:
    """Both products may wrap around, while their difference is small."""
    return builder.sub(builder.mul(dividend, unit), builder.mul(quotient, divisor))


@inlined
def _leading_group(size: int) -> tuple[int, int]:
    """The place and value of the first digit in base 10,000."""
    weight, unit = 0, 1.0
    for power in (1e4, 1e8, 1e12):
        weight, unit = weight + int(size >= power), power if size >= power else unit
    return weight, int(size / unit)


@inlined
def divide(dividend: int, divisor: int, least_scale: int, unit_weight: int, out: int, stride: int) -> int:
    """Writes the parts of a `Quotient`, `stride` words apart. A divisor of zero gives anything."""
    sign = 1 - 2 * int((dividend < 0) != (divisor < 0))
    rest, divisor = abs(dividend), max(abs(divisor), 1)
    (left_weight, left_group), (right_weight, right_group) = _leading_group(rest), _leading_group(divisor)
    weight = left_weight + unit_weight * int(rest == 0) - right_weight - int(left_group <= right_group)
    scale = max(_SIGNIFICANT_DIGITS - 4 * weight, least_scale)
    whole, reciprocal = int(rest / divisor), 1 / divisor
    rest -= whole * divisor
    put64(out, 0, sign * (whole + int((scale == 0) & (2 * rest >= divisor))))
    for limb in range(QUOTIENT_LIMBS):
        wanted = scale - limb * LIMB_DIGITS
        count = min(max(wanted, 0), LIMB_DIGITS)
        digits = int(rest * reciprocal * _TENS[count])
        rest = _remainder(rest, _TENS[count], digits, divisor)
        error = int(rest >= divisor) - int(rest < 0)
        digits, rest = digits + error, rest - error * divisor
        digits += int((wanted > 0) & (wanted == count) & (2 * rest >= divisor))
        put64(out, (limb + 1) * stride, sign * digits * _TENS[LIMB_DIGITS - count])
    put64(out, (QUOTIENT_LIMBS + 1) * stride, scale)
    return 0
