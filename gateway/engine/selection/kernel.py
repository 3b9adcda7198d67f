"""The compiled loop of a selection. Its program is a table of tests, so a batch costs one call.

A block of rows has a mask with a bit for each row. A test clears bits, and compares 64 rows at a time with
the CPU's vector instructions.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gateway.engine.selection import simd
from gateway.engine.vectors import BLOCK_ROWS, bit_at, bits_at, value_at
from gateway.native.memory import (
    address_of,
    allocate,
    count_ones,
    get64,
    inlined,
    is_below,
    kernel,
    put32,
    put64,
    shift_right,
    trailing_zeros,
)

# A value passes if it is between `low` and `high`, and for the two sets if it is also in the `table`.
# A bitmap has a bit for each value from `low`. A hash table has 2 ** `bits` slots; `low` marks an empty one.
# LESS and EQUAL compare with a second column, whose values are at `table` and whose width is `bits`.
BETWEEN, IN_BITMAP, IN_HASH_TABLE, IS_NOT_NULL, LESS, EQUAL = range(6)
# These bracket alternatives: EITHER, tests, OR, tests, END.
EITHER, OR, END, NEVER = range(6, 10)
# The words of a test. The first five after its kind are a vector's operand and its zones.
_KIND, _VALUES, _WIDTH, _VALIDITY, _FIRST_BIT, _ZONES, _LOW, _HIGH, _TABLE, _BITS, _NEGATED = range(11)
_SEEN, _PASSED, _WORDS = range(11, 14)
_MASK_WORDS = BLOCK_ROWS // 64
_MASK_BYTES = 8 * _MASK_WORDS
# With more of 64 rows left than this, looking them all up is quicker than picking those out.
_MANY_ROWS = 24
_GOLDEN_RATIO = -0x61C8864680B583EB

Test: TypeAlias = tuple[int, ...]


@inlined
def find_slot(table: int, bits: int, empty: int, value: int) -> int:
    """The slot of a hash table that has the value, or else the empty one where it belongs."""
    slot = shift_right(value * _GOLDEN_RATIO, 64 - bits)
    while get64(table, slot) != value and get64(table, slot) != empty:
        slot = (slot + 1) & ((1 << bits) - 1)
    return slot


@inlined
def _valid(test: int, first: int, count: int) -> int:
    """Which of up to 64 rows from `first` are not NULL."""
    validity, position = get64(test, _VALIDITY), get64(test, _FIRST_BIT) + first
    return bits_at(validity, position, count) if validity else -1


@inlined
def _in_range(width: int, values: int, count: int, low: int, high: int) -> int:
    if count == 64 and width == 8:
        return simd.in_range64(values, low, high - low)
    if count == 64 and width < 8:
        limit = 1 << 8 * width - 1
        low, high = max(low, -limit), min(high, limit - 1)
        if low > high:
            return 0
        return (
            simd.in_range16(values, low, high - low)
            if width == 2
            else simd.in_range32(values, low, high - low)
        )
    word = 0
    for n in range(count):
        word |= (1 - is_below(high - low, value_at(values, width, n) - low)) << n
    return word


@inlined
def _in_set(width: int, test: int, values: int, count: int, rows: int) -> int:
    """Which of these rows, whose values are in the test's range, have one that is in its table."""
    low, table, bits, word = get64(test, _LOW), get64(test, _TABLE), get64(test, _BITS), 0
    is_bitmap = get64(test, _KIND) == IN_BITMAP
    last = get64(test, _HIGH) - low
    if is_bitmap and count == 64 and width <= 8 and last < 1 << 31 and count_ones(rows) > _MANY_ROWS:
        for n in range(0, 64, 8):
            if width == 2:
                word |= simd.in_bitmap16(values + 2 * n, low, last, table) << n
            elif width == 4:
                word |= simd.in_bitmap32(values + 4 * n, low, last, table) << n
            else:
                word |= simd.in_bitmap64(values + 8 * n, low, last, table) << n
        return word & rows
    while rows:
        n = trailing_zeros(rows)
        value = value_at(values, width, n)
        if is_bitmap:
            word |= bit_at(table, value - low) << n
        else:
            word |= (get64(table, find_slot(table, bits, low, value)) == value) << n
        rows &= rows - 1
    return word


@inlined
def _compared(kind: int, left: int, width: int, right: int, right_width: int, count: int) -> int:
    word = 0
    for n in range(count):
        x, y = value_at(left, width, n), value_at(right, right_width, n)
        word |= (x < y if kind == LESS else x == y) << n
    return word


@inlined
def _narrow(width: int, test: int, mask: int, first: int, count: int) -> int:
    """Clears the bits of the rows that fail, and gives the number that are left."""
    kind, flip, left = get64(test, _KIND), -get64(test, _NEGATED), 0
    for place in range((count + 63) >> 6):
        rows = get64(mask, place)
        if rows == 0:
            continue
        start, size = first + 64 * place, min(64, count - 64 * place)
        values, valid = get64(test, _VALUES) + start * width, _valid(test, start, size)
        if kind == IS_NOT_NULL:
            hits, valid = valid, -1
        elif kind >= LESS:
            other_width = get64(test, _BITS)
            others = get64(test, _TABLE) + start * other_width
            if other_width == width and size == 64 and kind == LESS:
                hits = _compared(LESS, values, width, others, width, 64)
            else:
                hits = _compared(kind, values, width, others, other_width, size)
        else:
            hits = _in_range(width, values, size, get64(test, _LOW), get64(test, _HIGH))
            if kind != BETWEEN:
                hits = _in_set(width, test, values, size, rows & valid & hits)
        rows &= valid & (hits ^ flip)
        put64(mask, place, rows)
        left += count_ones(rows)
    return left


@inlined
def _apply(test: int, mask: int, first: int, count: int) -> int:
    """Constant arguments give each width loops of its own."""
    width = get64(test, _WIDTH)
    if width == 2:
        return _narrow(2, test, mask, first, count)
    if width == 4:
        return _narrow(4, test, mask, first, count)
    return _narrow(8, test, mask, first, count) if width == 8 else _narrow(16, test, mask, first, count)


@inlined
def _verdict(test: int, block: int) -> int:
    """By the block's least and greatest value: -1 if no row can pass, 1 if all do, else 0."""
    zones, kind = get64(test, _ZONES), get64(test, _KIND)
    if zones == 0:
        return 0
    least, greatest = get64(zones, 2 * block), get64(zones, 2 * block + 1)
    low, high = get64(test, _LOW), get64(test, _HIGH)
    is_inside = low <= least <= greatest <= high
    verdict = -1 if greatest < low or least > high else int(is_inside and kind == BETWEEN)
    if kind == IN_BITMAP and is_inside and greatest - least < 64:
        found = 0
        for value in range(least - low, greatest - low + 1):
            found += bit_at(get64(test, _TABLE), value)
        verdict = -1 if found == 0 else int(found > greatest - least)
    verdict = -verdict if get64(test, _NEGATED) else verdict
    return 0 if verdict > 0 and get64(test, _VALIDITY) else verdict


@inlined
def _branch(kind: int, mask: int) -> int:
    """Gives the mask to go on with. The rows that an earlier alternative has passed lie just below it."""
    inner = mask + 2 * _MASK_BYTES if kind == EITHER else mask
    passed, outer = inner - _MASK_BYTES, inner - 2 * _MASK_BYTES
    for place in range(_MASK_WORDS):
        rows = 0 if kind == EITHER else get64(passed, place) | get64(inner, place)
        put64(passed, place, rows)
        put64(outer if kind == END else inner, place, rows if kind == END else get64(outer, place) & ~rows)
    return outer if kind == END else inner


@inlined
def _reorder(tests: int, test_count: int) -> int:
    """Moves a test forward if it has passed a smaller share of its rows than the one before."""
    for number in range(1, test_count):
        early, late = tests + (number - 1) * _WORDS * 8, tests + number * _WORDS * 8
        if get64(late, _PASSED) * get64(early, _SEEN) < get64(early, _PASSED) * get64(late, _SEEN):
            for word in range(_WORDS):
                held = get64(early, word)
                put64(early, word, get64(late, word))
                put64(late, word, held)
    return 0


@inlined
def _list_rows(mask: int, first: int, out: int) -> int:
    count = 0
    for place in range(_MASK_WORDS):
        rows, start = get64(mask, place), first + 64 * place
        if rows == -1:
            for n in range(64):
                put32(out, count + n, start + n)
            count, rows = count + 64, 0
        while rows:
            put32(out, count, start + trailing_zeros(rows))
            count, rows = count + 1, rows & rows - 1
    return count


@kernel
def _select(tests: int, plain_count: int, test_count: int, row_count: int, masks: int, out: int) -> int:
    total = 0
    for first in range(0, row_count, BLOCK_ROWS):
        block, count, mask = first // BLOCK_ROWS, min(BLOCK_ROWS, row_count - first), masks
        left = count
        for number in range(plain_count):
            left = 0 if _verdict(tests + number * _WORDS * 8, block) < 0 else left
        if left == 0:
            continue
        for place in range(_MASK_WORDS):
            rest = count - 64 * place
            put64(mask, place, -1 if rest >= 64 else (1 << max(rest, 0)) - 1)
        for number in range(test_count):
            test = tests + number * _WORDS * 8
            if get64(test, _KIND) >= EITHER:
                mask = _branch(get64(test, _KIND), mask)
            elif left and _verdict(test, block) <= 0:
                passed = _apply(test, mask, first, count)
                if number < plain_count:
                    put64(test, _SEEN, get64(test, _SEEN) + left)
                    put64(test, _PASSED, get64(test, _PASSED) + passed)
                    left = passed
        total += _list_rows(mask, first, out + 4 * total) if left else 0
        _reorder(tests, plain_count)
    return total


def marker(kind: int) -> Test:
    """The test for EITHER, OR or END, or for NEVER, which no row passes."""
    return IS_NOT_NULL if kind == NEVER else kind, *[0] * (_NEGATED - 1), 1


def select(plain: Sequence[Test], bracketed: Sequence[Test], row_count: int) -> NDArray[np.int32]:
    """The rows that pass all tests. NULL passes only a negated IS_NOT_NULL.

    The `plain` tests have no alternatives, and so may run in any order.
    """
    program = np.array([(*test, 0, 0) for test in (*plain, *bracketed)], np.int64)
    depth = max(accumulate((test[_KIND] == EITHER) - (test[_KIND] == END) for test in bracketed), default=0)
    masks, out = np.empty((2 * depth + 1, _MASK_WORDS), np.int64), allocate(row_count, np.int32)
    return out[
        : _select(address_of(program), len(plain), len(program), row_count, *map(address_of, (masks, out)))
    ]
