"""Masks of rows, and the positions that they select."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.native.memory import (
    address_of,
    allocate,
    get8,
    get16,
    get32,
    get64,
    get_signed16,
    get_signed32,
    inlined,
    is_below,
    kernel,
    move,
    put8,
    put64,
    rarely,
    stack_space,
)

Mask: TypeAlias = NDArray[np.bool_]
# Ascending positions. None stands for every row.
Rows: TypeAlias = NDArray[np.int64] | None
_UNCHECKED = pc.TakeOptions(boundscheck=False)
# More are quicker to look up by hash.
_FEW_STRINGS = 7
_SHORT_BYTES = 16

_spare_string = stack_space(_SHORT_BYTES)


@kernel
def _look_up(values: int, count: int, size: int, table: int, first: int, last_entry: int, out: int) -> int:
    for row in range(count):
        if size == 8:
            entry = get64(values, row) - first
        elif size == 4:
            entry = (get32(values, row) << 32 >> 32) - first
        else:
            entry = (get16(values, row) << 48 >> 48) - first
        put8(out, row, get8(table, entry if is_below(entry, last_entry) else last_entry))
    return 0


@kernel
def _positions(mask: int, count: int, out: int) -> int:
    """Writes the positions that a mask selects. `out` needs room for one more."""
    found = 0
    for row in range(count):
        put64(out, found, row)
        found += get8(mask, row)
    return found


@inlined
def count_below(rows: int, count: int, limit: int) -> int:
    """How many of the `count` ascending positions at `rows` are less than `limit`."""
    if not count:
        return 0
    # Positions are distinct, which bounds the search.
    low, count = 0, min(count, max(limit - get64(rows, 0), 1))
    while count > 1:
        half = count >> 1
        low, count = low + (half if get64(rows, low + half - 1) < limit else 0), count - half
    return low + (1 if get64(rows, low) < limit else 0)


@inlined
def _list_sized(values: int, size: int, count: int, low: int, high: int, table: int, out: int) -> int:
    found = 0
    for row in range(count):
        value = (
            get64(values + row * size, 0)
            if size >= 8
            else get_signed32(values, row)
            if size == 4
            else get_signed16(values, row)
        )
        put64(out, found, row)
        is_inside = 1 - is_below(high - low, value - low)
        found += is_inside & get8(table, value - low & -is_inside) if table else is_inside
    return found


@kernel
def _list_within(
    values: int,
    size: int,
    validity: int,
    first_bit: int,
    count: int,
    low: int,
    high: int,
    table: int,
    out: int,
) -> int:
    """Writes one position too many."""
    if size == 8:
        found = _list_sized(values, 8, count, low, high, table, out)
    elif size == 16:
        found = _list_sized(values, 16, count, low, high, table, out)
    elif size == 4:
        found = _list_sized(values, 4, count, low, high, table, out)
    else:
        found = _list_sized(values, 2, count, low, high, table, out)
    if not validity:
        return found
    valid = 0
    for index in range(found):
        row = get64(out, index)
        put64(out, valid, row)
        valid += get8(validity, first_bit + row >> 3) >> (first_bit + row & 7) & 1
    return valid


@kernel
def _mark_equal(offsets: int, data: int, count: int, wanted: int, size: int, out: int) -> int:
    """`wanted` has a string's bytes, and then ones in their places. Each is padded with zeros."""
    first, second, first_mask, second_mask = (
        get64(wanted, 0),
        get64(wanted, 1),
        get64(wanted, 2),
        get64(wanted, 3),
    )
    spare, last_safe = _spare_string(), get32(offsets, count) - _SHORT_BYTES
    for row in range(count):
        start, stop = get32(offsets, row), get32(offsets, row + 1)
        text = data + start
        if rarely(start > last_safe):
            move(spare, text, stop - start)
            text = spare
        differences = get64(text, 0) & first_mask ^ first | get64(text, 1) & second_mask ^ second
        put8(out, row, get8(out, row) | (differences | stop - start ^ size == 0))
    return 0


def among_short(strings: pa.Array, values: Sequence[str]) -> Mask | None:
    """Which strings are among the values; None unless those are few and short. NULLs come out as anything."""
    texts = [each.encode() for each in values[: _FEW_STRINGS + 1]]
    if len(texts) > _FEW_STRINGS or any(len(each) > _SHORT_BYTES for each in texts) or not len(strings):
        return None
    out, (_, offsets, data) = allocate(len(strings), np.bool_), strings.buffers()
    out.fill(False)
    source = offsets.address + 4 * strings.offset, data.address if data else 0, len(out)
    for text in texts:
        wanted = b"".join(each.ljust(_SHORT_BYTES, b"\0") for each in (text, b"\xff" * len(text)))
        _mark_equal(*source, address_of(memoryview(wanted)), len(text), address_of(out))
    return out


def positions_within(integers: pa.Array, low: int, high: int, table: Mask | None) -> NDArray[np.int64]:
    """Those of the values from `low` to `high` that `table[value - low]` keeps. Decimals count unscaled."""
    size, count, (validity, data) = integers.type.byte_width, len(integers), integers.buffers()
    out, offset = allocate(count + 1, np.int64), integers.offset
    source = data.address + size * offset, size, validity.address if integers.null_count else 0, offset, count
    lookup = 0 if table is None else address_of(table)
    return out[: _list_within(*source, low, high, lookup, address_of(out))]


def look_up(integers: pa.Array, table: Mask, first: int) -> Mask:
    """`table[value - first]`, or the table's last entry for a value outside it."""
    size, out = integers.type.byte_width, allocate(len(integers), np.bool_)
    values = integers.buffers()[1].address + size * integers.offset
    _look_up(values, len(out), size, address_of(table), first, len(table) - 1, address_of(out))
    return out


def positions(mask: Mask) -> NDArray[np.int64]:
    out = allocate(len(mask) + 1, np.int64)
    return out[: _positions(address_of(mask), len(mask), address_of(out))]


def take(array: pa.Array, rows: Rows) -> pa.Array:
    if rows is None:
        return array
    indices = pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)])
    return pc.call_function("array_take", [array, indices], _UNCHECKED)
