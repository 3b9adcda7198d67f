"""Streams hold only the values that are not NULL. These map rows to values, and values back to rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.native.memory import (
    address_of,
    allocate,
    count_ones,
    get8,
    get64,
    inlined,
    kernel,
    move,
    put64,
)


class Bitmap(NamedTuple):
    """Some bits in Arrow's order, in a buffer of whole words."""

    buffer: pa.Buffer
    length: int
    ones: int

    @classmethod
    def of(cls, mask: NDArray[np.bool_]) -> "Bitmap":
        packed = np.append(np.packbits(mask, bitorder="little"), np.zeros(8, np.uint8))
        return cls(pa.py_buffer(packed), len(mask), int(np.count_nonzero(mask)))

    def array(self) -> pa.Array:
        return pa.Array.from_buffers(pa.bool_(), self.length, [None, self.buffer])


@kernel
def _rank(present: int, rows: int, row_count: int, out: int, out_present: int) -> int:
    word = before = taken = gathered = 0
    for index in range(row_count):
        row = get64(rows, index)
        while word < row >> 6:
            before, word = before + count_ones(get64(present, word)), word + 1
        bits = get64(present, word)
        put64(out, taken, before + count_ones(bits & ~(-1 << (row & 63))))
        bit = bits >> (row & 63) & 1
        gathered = (gathered if index & 63 else 0) | bit << (index & 63)
        put64(out_present, index >> 6, gathered)
        taken += bit
    return taken


@inlined
def _spread_sized(present: int, count: int, values: int, value_count: int, size: int, out: int) -> int:
    at, last = values, values + size * (value_count - 1)
    for first in range(0, count, 8):
        bits = get8(present, first >> 3)
        if bits == 255:
            move(out + size * first, at, 8 * size)
            at += 8 * size
            continue
        for row in range(min(8, count - first)):
            move(out + size * (first + row), min(at, last), size)
            at += size * (bits >> row & 1)
    return 0


@kernel
def _spread(present: int, count: int, values: int, value_count: int, size: int, out: int) -> int:
    """A NULL takes the next value, which keeps dictionary indices valid, and makes a string empty."""
    if size == 16:
        return _spread_sized(present, count, values, value_count, 16, out)
    if size == 8:
        return _spread_sized(present, count, values, value_count, 8, out)
    if size == 4:
        return _spread_sized(present, count, values, value_count, 4, out)
    if size == 2:
        return _spread_sized(present, count, values, value_count, 2, out)
    return _spread_sized(present, count, values, value_count, size, out)


def value_positions(present: Bitmap, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], Bitmap]:
    """Where the values of the rows are among all the values, and which of the rows have one."""
    out, bits = allocate(len(rows), np.int64), pa.allocate_buffer(len(rows) // 8 + 8)
    found = _rank(present.buffer.address, address_of(rows), len(rows), address_of(out), bits.address)
    return out[:found], Bitmap(bits, len(rows), found)


def _spread_out(values: pa.Buffer, value_count: int, size: int, present: Bitmap, count: int) -> pa.Buffer:
    out = pa.allocate_buffer(count * size)
    _spread(present.buffer.address, count, values.address, value_count, size, out.address)
    return out


def with_nulls(values: pa.Array, present: Bitmap) -> pa.Array:
    """Puts a value in each row that is present. Bits beyond the bitmap's length must be zero."""
    type, (validity, count, ones) = values.type, present
    if ones == count:
        return values
    if not ones:
        return pa.nulls(count, type)
    if isinstance(values, pa.DictionaryArray):
        return pa.DictionaryArray.from_arrays(
            with_nulls(values.indices, present), values.dictionary, safe=False
        )
    if not (values.null_count or values.offset):
        if (pa.types.is_primitive(type) and type != pa.bool_()) or pa.types.is_decimal128(type):
            out = _spread_out(values.buffers()[1], ones, type.byte_width, present, count)
            return pa.Array.from_buffers(type, count, [validity, out], count - ones)
        if type in (pa.string(), pa.binary()):
            _, offsets, data = values.buffers()
            out = _spread_out(offsets, ones + 1, 4, present, count + 1)
            return pa.Array.from_buffers(type, count, [validity, out, data], count - ones)
    return values.take(with_nulls(pa.array(np.arange(ones, dtype=np.int32)), present))
