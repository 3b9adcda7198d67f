"""Runs a numeric program over Arrow's buffers, a row at a time, without the GIL.

A step is six words: its `Op`, and for one that reads or writes a column the addresses of that column's
buffers. Those are the validity bitmap (0 if there is none) and then:

    INTEGER, FLOAT4, FLOAT8, TO_FLOAT8, TO_INTEGER    the values
    FIXED                                             the decimals, and their scale itself
    MIXED                                             the decimals, their scale itself, the display scales
    TEXT                                              the offsets, the characters
    WIDE, TO_WIDE                                     whole, high, low, the display scales
"""

import math

import numpy as np

from gateway.engine.numeric import arithmetic, logarithms
from gateway.engine.numeric.arithmetic import FLOAT_TENS, MOST_DIGITS, assign, quotient, scale_of, ten_to
from gateway.engine.numeric.quotients import put_wide
from gateway.engine.numeric.steps import DECLINED, NULL, SETTLED, STEP_WORDS, VALUE_BYTES, Op
from gateway.native.int256 import (
    approximate,
    bits_float,
    exponent_of,
    float_bits,
    load128,
    load256,
    low_word,
    magnitude,
    mantissa_of,
    widen,
)
from gateway.native.memory import get8, get32, get64, kernel, put8, put64, subroutine
from gateway.types.exact.numeric import FLOAT_DIGITS
from gateway.types.exact.numeric_wide import FRACTION_DIGITS, LIMB, LIMB_DIGITS

_NULL_SCALE = -1
_MINUS, _POINT, _ZERO = b"-.0"
_REAL_DIGITS, _DOUBLE_DIGITS = FLOAT_DIGITS["float4"], FLOAT_DIGITS["float8"]


@subroutine
def _read_wide(value: int, step: int, row: int) -> bool:
    whole, high, low = get64(get64(step, 2), row), get64(get64(step, 3), row), get64(get64(step, 4), row)
    scale = get32(get64(step, 5), 4 * row)
    if scale > FRACTION_DIGITS:
        return False
    if scale <= LIMB_DIGITS:
        return assign(value, whole * ten_to(scale) + high // low_word(ten_to(LIMB_DIGITS - scale)), scale)
    upper = (widen(whole) * LIMB + high) * ten_to(scale - LIMB_DIGITS)
    return assign(value, upper + low // low_word(ten_to(FRACTION_DIGITS - scale)), scale)


@subroutine
def _read_text(value: int, text: int, start: int, end: int) -> bool:
    """Reads digits with a point and a minus sign, and declines any other spelling."""
    is_negative = start < end and get8(text, start) == _MINUS
    units, digits, point = widen(0), 0, end
    for at in range(start + is_negative, end):
        byte = get8(text, at)
        if _ZERO <= byte <= _ZERO + 9:
            units, digits = units * 10 + (byte - _ZERO), digits + 1
        elif byte == _POINT and point == end:
            point = at
        else:
            return False
    return 0 < digits <= MOST_DIGITS and assign(
        value, 0 - units if is_negative else units, max(end - point - 1, 0)
    )


@subroutine
def _read_float(value: int, number: float, digits: int) -> bool:
    """Keeps so many significant digits, as printf would, without zeros at the end."""
    size = abs(number)
    if not 1e-20 < size < FLOAT_TENS[digits]:
        return size == 0 and assign(value, widen(0), 0)
    fraction_bits = 52 - exponent_of(size)
    scale = digits - (exponent_of(size) * 1233 >> 12)
    exact = mantissa_of(size) * ten_to(scale)
    while exact >> fraction_bits >= ten_to(digits):
        scale -= 1
        exact = mantissa_of(size) * ten_to(scale)
    is_odd = low_word(exact >> fraction_bits) & 1
    units = low_word(exact + (widen(1) << fraction_bits - 1) - 1 + is_odd >> fraction_bits)
    while scale > 0 and units % 10 == 0:
        units, scale = units // 10, scale - 1
    return assign(value, widen(-units if number < 0 else units), scale)


@subroutine
def _read(op: int, value: int, step: int, row: int) -> bool:
    validity, values = get64(step, 1), get64(step, 2)
    if validity and not get8(validity, row >> 3) >> (row & 7) & 1:
        return assign(value, widen(0), _NULL_SCALE)
    if op == Op.INTEGER:
        return assign(value, widen(get64(values, row)), 0)
    if op == Op.WIDE:
        return _read_wide(value, step, row)
    if op == Op.TEXT:
        return _read_text(value, get64(step, 3), get32(values, row), get32(values, row + 1))
    if op >= Op.FLOAT4:
        number = (
            bits_float(get64(values, row))
            if op == Op.FLOAT8
            else np.int32(get32(values, row)).view(np.float32)
        )
        return _read_float(value, np.float64(number), _DOUBLE_DIGITS if op == Op.FLOAT8 else _REAL_DIGITS)
    assign(value, load128(values + 16 * row), get64(step, 3))
    return op == Op.FIXED or arithmetic.round_to(value, get32(get64(step, 4), 4 * row), Op.TRUNC.value)


@subroutine
def _write_wide(value: int, step: int, row: int) -> bool:
    units, scale = load256(value), scale_of(value)
    size, sign = magnitude(units), -1 if units < 0 else 1
    if scale > FRACTION_DIGITS or size >= ten_to(scale + LIMB_DIGITS):
        return False
    whole = quotient(size, ten_to(scale))
    fraction = size - whole * ten_to(scale)
    if scale <= LIMB_DIGITS:
        high, low = low_word(fraction * ten_to(LIMB_DIGITS - scale)), 0
    else:
        unit = ten_to(scale - LIMB_DIGITS)
        high = low_word(quotient(fraction, unit))
        low = low_word((fraction - high * unit) * ten_to(FRACTION_DIGITS - scale))
    put_wide(step, row, sign * low_word(whole), sign * high, sign * low, scale)
    return True


@subroutine
def _write_float(value: int, step: int, row: int) -> bool:
    """Divides to some 60 bits, and keeps in the last whether anything was left, so as to round only once."""
    size, scale = magnitude(load256(value)), scale_of(value)
    if size >> 53 == 0 and scale <= 22:
        number = low_word(size) / FLOAT_TENS[scale]
    elif scale > 56 or size == 0:
        return False
    else:
        shift = 60 - exponent_of(approximate(size) / FLOAT_TENS[scale])
        dividend, divisor = size << max(shift, 0), ten_to(scale) << max(-shift, 0)
        leading = quotient(dividend, divisor)
        number = math.ldexp(float(low_word(leading) | (leading * divisor != dividend)), -shift)
    put64(get64(step, 2), row, float_bits(-number if load256(value) < 0 else number))
    return True


@subroutine
def _of_one(op: int, value: int) -> bool:
    if op == Op.NEGATE:
        return assign(value, 0 - load256(value), scale_of(value))
    if op == Op.ABS:
        return assign(value, magnitude(load256(value)), scale_of(value))
    if op == Op.TRIM_SCALE:
        return arithmetic.trim_scale(value)
    if op == Op.SQRT:
        return arithmetic.sqrt(value)
    if op == Op.LOG10:
        assign(value + VALUE_BYTES, widen(10), 0)
        return logarithms.log(value + VALUE_BYTES, value, value)
    return logarithms.exp(value) if op == Op.EXP else logarithms.ln(value)


@subroutine
def _of_two(op: int, left: int, right: int) -> bool:
    if op <= Op.SUBTRACT:
        return arithmetic.add(left, right, 1 if op == Op.ADD else -1)
    if op == Op.MULTIPLY:
        return arithmetic.multiply(left, right)
    if op == Op.DIVIDE:
        return arithmetic.divide(left, right)
    if op <= Op.REMAINDER:
        return arithmetic.divide_whole(left, right, op == Op.REMAINDER)
    if op == Op.POWER:
        return logarithms.power(left, right)
    if op == Op.LOG:
        return logarithms.log(left, right, left)
    if op <= Op.CEIL:
        return arithmetic.round_to(left, low_word(load256(right)), op)
    if not arithmetic.align(left, right):
        return False
    order = int(load256(left) > load256(right)) - int(load256(left) < load256(right))
    return assign(left, widen(order), 0)


@subroutine
def _of_three(op: int, count: int, total: int, squares: int) -> bool:
    is_sample = op == Op.VAR_SAMP or op == Op.STDDEV_SAMP
    if min(scale_of(total), scale_of(squares)) == _NULL_SCALE or load256(count) <= int(is_sample):
        return assign(count, widen(0), _NULL_SCALE)
    return arithmetic.variance(count, total, squares, is_sample, op >= Op.STDDEV_POP)


@subroutine
def _run_row(step: int, stack: int, row: int) -> int:
    top = stack - VALUE_BYTES
    op = get64(step, 0)
    while op < Op.TO_WIDE:
        if op <= Op.FLOAT8:
            top += VALUE_BYTES
            is_done = _read(op, top, step, row)
        elif op <= Op.LOG10:
            is_done = scale_of(top) == _NULL_SCALE or _of_one(op, top)
        elif op <= Op.COMPARE:
            top -= VALUE_BYTES
            if min(scale_of(top), scale_of(top + VALUE_BYTES)) == _NULL_SCALE:
                is_done = assign(top, widen(0), _NULL_SCALE)
            else:
                is_done = _of_two(op, top, top + VALUE_BYTES)
        else:
            top -= 2 * VALUE_BYTES
            is_done = _of_three(op, top, top + VALUE_BYTES, top + 2 * VALUE_BYTES)
        if not is_done:
            return DECLINED
        step += 8 * STEP_WORDS
        op = get64(step, 0)
    if scale_of(top) == _NULL_SCALE:
        return NULL
    if op == Op.TO_INTEGER:
        put64(get64(step, 2), row, low_word(load256(top)))
        return SETTLED
    is_written = _write_wide(top, step, row) if op == Op.TO_WIDE else _write_float(top, step, row)
    return SETTLED if is_written else DECLINED


@kernel
def run(steps: int, stack: int, states: int, validity: int, rows: int) -> int:
    """Computes the rows whose state is not yet DECLINED, and gives the number that are so afterwards."""
    declined = 0
    for row in range(rows):
        state = get8(states, row) or _run_row(steps, stack, row)
        put8(states, row, state)
        put8(validity, row >> 3, get8(validity, row >> 3) | (state == SETTLED) << (row & 7))
        declined += state == DECLINED
    return declined
