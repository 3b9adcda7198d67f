"""Divides numerics of up to 15 digits as PostgreSQL does, without branches or integer division."""

from typing import Any

from gateway.engine.numeric.steps import SIGNIFICANT_DIGITS, STEP_WORDS, Op
from gateway.engine.plan import GREATEST_DIVIDED, LIMB_DIGITS, QUOTIENT_LIMBS
from gateway.native.memory import get8, get64, inlined, instruction, kernel, put8, put64, stack_space
from gateway.types.exact.numeric_wide import LIMB

_BLOCK_ROWS = 512
_block_space = stack_space(8 * _BLOCK_ROWS * (QUOTIENT_LIMBS + 2))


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
    scale = max(SIGNIFICANT_DIGITS - 4 * weight, least_scale)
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


@inlined
def _load(step: int, validity: int, places: int, first: int, count: int, out: int) -> bool:
    """Reads a column with so many decimals, and 1 where the result is NULL. False if one is too long."""
    values, words = get64(step, 2), 1 + int(get64(step, 0) == Op.FIXED)
    unit = 10 ** (places - get64(step, 3))
    limit, fits = GREATEST_DIVIDED // unit, True
    for row in range(first, first + count):
        value, upper = get64(values, words * row), get64(values, words * row + words - 1)
        is_null = get8(validity, row >> 3) >> (row & 7) & 1 == 0
        fits &= is_null | (value >= -limit) & (value <= limit) & ((words == 1) | (upper == value >> 63))
        put64(out, row - first, 1 if is_null else value * unit)
    return fits


@inlined
def _write_wide(parts: int, n: int, step: int, row: int) -> int:
    """Regroups limbs of 8 digits as two of 18. The one that was rounded up may have a ninth."""
    whole, first, second = get64(parts, n), get64(parts, n + _BLOCK_ROWS), get64(parts, n + 2 * _BLOCK_ROWS)
    third, fourth = get64(parts, n + 3 * _BLOCK_ROWS), get64(parts, n + 4 * _BLOCK_ROWS)
    sign, scale = 1 | (whole | first | second | third | fourth) >> 63, get64(parts, n + 5 * _BLOCK_ROWS)
    low = abs(third) % 10**6 * 10**12 + abs(fourth) * 10**4
    high = abs(first) * 10**10 + abs(second) * 100 + abs(third) // 10**6 + low // LIMB
    return put_wide(
        step, row, whole + sign * (high // LIMB), sign * (high % LIMB), sign * (low % LIMB), scale
    )


@inlined
def put_wide(step: int, row: int, whole: int, high: int, low: int, scale: int) -> int:
    put64(get64(step, 2), row, whole)
    put64(get64(step, 3), row, high)
    put64(get64(step, 4), row, low)
    put64(get64(step, 5), 2 * row, -30 * scale << 32 | scale)
    put64(get64(step, 5), 2 * row + 1, 0)
    return 0


@inlined
def _valid_byte(step: int, byte: int) -> int:
    return get8(get64(step, 1), byte) if get64(step, 1) else 255


@kernel
def run(steps: int, validity: int, rows: int) -> int:
    """Runs a program that only divides two columns, each INTEGER or FIXED, to a wide result.

    Returns 0 if some row has too many digits, or a divisor of zero.
    """
    left, right, parts = steps, steps + 8 * STEP_WORDS, _block_space()
    scale = max(get64(left, 3), get64(right, 3))
    groups = (scale + 3) // 4
    for byte in range((rows + 7) // 8):
        put8(validity, byte, _valid_byte(left, byte) & _valid_byte(right, byte))
    for first in range(0, rows, _BLOCK_ROWS):
        count = min(rows - first, _BLOCK_ROWS)
        fits = scale <= 12 and _load(left, validity, 4 * groups, first, count, parts)
        fits = fits and _load(right, validity, 4 * groups, first, count, parts + 8 * _BLOCK_ROWS)
        for n in range(count):
            fits &= get64(parts, n + _BLOCK_ROWS) != 0
            put64(parts, n + 2 * _BLOCK_ROWS, scale)
        if not fits:
            return 0
        for n in range(count):
            divide(parts, n, _BLOCK_ROWS, groups)
        for n in range(count):
            _write_wide(parts, n, steps + 3 * 8 * STEP_WORDS, first + n)
    return 1
