"""Columns in the form that the engine's own kernels read, with what is known of their values."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.engine.plan import GREATEST, LEAST
from gateway.native.memory import (
    address_of,
    allocate,
    copied,
    get8,
    get32,
    get64,
    get_signed16,
    get_signed32,
    inlined,
    kernel,
    put16,
    put32,
    put64,
    shift_right,
    trailing_zeros,
)
from gateway.predicates.selection import among_short, positions

# Kernels work on this many rows at a time, so that what they compute stays in the CPU's first cache.
BLOCK_ROWS = 2048
_SAMPLED_ROWS = 2048
# Shares of a sample: the most distinct values that are worth a dictionary, and what makes one value usual.
_MOST_DISTINCT, _USUAL = 0.6, 0.6
_INTEGERS = {2: pa.int16(), 4: pa.int32(), 8: pa.int64()}

# Ascending positions in a vector. None stands for every row.
Rows: TypeAlias = NDArray[np.int32] | None


@inlined
def value_at(values: int, width: int, row: int) -> int:
    if width == 4:
        return get_signed32(values, row)
    return get_signed16(values, row) if width == 2 else get64(values, row * (width >> 3))


@inlined
def bit_at(bits: int, position: int) -> int:
    return get8(bits, position >> 3) >> (position & 7) & 1


@inlined
def bits_at(bits: int, position: int, count: int) -> int:
    """Up to 64 bits. It reads no byte beyond them."""
    if count < 64:
        word = 0
        for n in range(count):
            word |= bit_at(bits, position + n) << n
        return word
    word, shift = get64(bits + (position >> 3), 0), position & 7
    return shift_right(word, shift) | get8(bits, (position >> 3) + 8) << 64 - shift if shift else word


@inlined
def bits_of(bits: int, first_bit: int, rows: int, start: int, count: int) -> int:
    """The bits of up to 64 of the listed rows from `start` on, or with none listed of all rows."""
    word = 0 if rows else bits_at(bits, first_bit + start, count)
    for n in range(count if rows else 0):
        word |= bit_at(bits, first_bit + get32(rows, start + n)) << n
    return word


@inlined
def _zone(values: int, width: int, validity: int, first_bit: int, start: int, stop: int, out: int) -> int:
    low, high = GREATEST, LEAST
    for row in range(start, start if validity else stop):
        low, high = min(low, value_at(values, width, row)), max(high, value_at(values, width, row))
    for first in range(start, stop if validity else start, 64):
        count = min(stop - first, 64)
        word = bits_at(validity, first_bit + first, count)
        # A value that stands in for the NULLs lets the loop become vector code.
        some = value_at(values, width, first + (trailing_zeros(word) & 63))
        for n in range(count if word else 0):
            value = value_at(values, width, first + n)
            value = value if word >> n & 1 else some
            low, high = min(low, value), max(high, value)
    put64(out, 0, low)
    put64(out, 1, high)
    return 0


@kernel
def _zones(values: int, width: int, validity: int, first_bit: int, count: int, out: int) -> int:
    for start in range(0, count, BLOCK_ROWS):
        stop, zone = min(start + BLOCK_ROWS, count), out + start // BLOCK_ROWS * 16
        if width == 2:
            _zone(values, 2, validity, first_bit, start, stop, zone)
        elif width == 4:
            _zone(values, 4, validity, first_bit, start, stop, zone)
        elif width == 8:
            _zone(values, 8, validity, first_bit, start, stop, zone)
        else:
            _zone(values, 16, validity, first_bit, start, stop, zone)
    return 0


@inlined
def _put_value(out: int, width: int, row: int, value: int) -> int:
    if width == 2:
        put16(out, row, value)
    elif width == 4:
        put32(out, row, value)
    elif width == 8:
        put64(out, row, value)
    else:
        put64(out, 2 * row, value)
        put64(out, 2 * row + 1, value >> 63)
    return 0


@inlined
def _copy_as(values: int, width: int, rows: int, count: int, out: int, out_width: int) -> int:
    for n in range(count if rows else 0):
        _put_value(out, out_width, n, value_at(values, width, get32(rows, n)))
    for n in range(0 if rows else count):
        _put_value(out, out_width, n, value_at(values, width, n))
    return 0


@inlined
def _copy_from(values: int, width: int, rows: int, count: int, out: int, out_width: int) -> int:
    if out_width == 2:
        return _copy_as(values, width, rows, count, out, 2)
    if out_width == 4:
        return _copy_as(values, width, rows, count, out, 4)
    if out_width == 8:
        return _copy_as(values, width, rows, count, out, 8)
    return _copy_as(values, width, rows, count, out, 16)


@kernel
def _copy(
    values: int, width: int, validity: int, first_bit: int, rows: int, count: int, out: int, out_width: int
) -> int:
    """Copies some rows, or with none listed the first `count`. Their validity follows them in `out`."""
    if width == 2:
        _copy_from(values, 2, rows, count, out, out_width)
    elif width == 4:
        _copy_from(values, 4, rows, count, out, out_width)
    elif width == 8:
        _copy_from(values, 8, rows, count, out, out_width)
    else:
        _copy_from(values, 16, rows, count, out, out_width)
    for start in range(0, count if validity else 0, 64):
        put64(
            out + count * out_width,
            start >> 6,
            bits_of(validity, first_bit, rows, start, min(count - start, 64)),
        )
    return 0


def retyped(array: pa.Array, type: pa.DataType, rows: Rows = None) -> pa.Array:
    """Some of the whole numbers, or unscaled decimals, under another type. They must fit it and 64 bits."""
    width, (validity, data), offset = array.type.byte_width, array.buffers(), array.offset
    if rows is None and width == type.byte_width:
        return pa.Array.from_buffers(type, len(array), [validity, data], array.null_count, offset)
    count, validity = len(array if rows is None else rows), validity if array.null_count else None
    is_moved = validity is not None and (rows is not None or offset % 8 != 0)
    size = count * type.byte_width
    out = pa.allocate_buffer(size + is_moved * (count // 8 + 8))
    if count:
        bits, listed = (
            validity.address if validity and is_moved else 0,
            0 if rows is None else address_of(rows),
        )
        _copy(data.address + offset * width, width, bits, offset, listed, count, out.address, type.byte_width)
    if validity is not None:
        validity = out.slice(size) if is_moved else validity.slice(offset // 8)
    return pa.Array.from_buffers(type, count, [validity, out])


def take(array: pa.Array, rows: Rows) -> pa.Array:
    if rows is None:
        return array
    indices = pa.Array.from_buffers(pa.int32(), len(rows), [None, pa.py_buffer(rows)])
    return pc.call_function("array_take", [array, indices], pc.TakeOptions(boundscheck=False))


def gather(array: pa.Array, rows: NDArray[np.int32], type: pa.DataType) -> pa.Array:
    """As `take`, but narrowed numbers get their `type` back.

    Where most strings of a stretch are wanted, they are pointed to rather than copied.
    """
    if isinstance(array, pa.DictionaryArray):
        codes = retyped(array.indices, pa.int32(), rows)
        return pa.DictionaryArray.from_arrays(codes, array.dictionary, safe=False)
    if _counts_units(array.type):
        return retyped(array, type, rows)
    first, last = int(rows[0]), int(rows[-1])
    if array.type != pa.string() or array.null_count or 2 * len(rows) <= last - first:
        return take(array, rows)
    return pa.DictionaryArray.from_arrays(rows - np.int32(first), array[first : last + 1], safe=False)


def encoded(array: pa.Array) -> pa.DictionaryArray | None:
    """The array with a dictionary, if a sample suggests so few distinct values that one is quick to build."""
    if len(array) <= _SAMPLED_ROWS:
        return array.dictionary_encode()
    sample = take(array, np.linspace(0, len(array) - 1, _SAMPLED_ROWS, dtype=np.int32))
    values, counts = sample.value_counts().flatten()
    if len(values) > _SAMPLED_ROWS * _MOST_DISTINCT:
        return None
    most = int(counts.to_numpy().argmax())
    if array.type == pa.string() and not array.null_count and counts[most].as_py() > _SAMPLED_ROWS * _USUAL:
        return _encoded_around(array, values[most : most + 1])
    return array.dictionary_encode()


@kernel
def _number_runs(values: int, width: int, count: int, codes: int, entries: int) -> int:
    """Returns the number of runs of equal values, or 0 if the values do not ascend."""
    code, last = 0, value_at(values, width, 0)
    for row in range(count):
        value = value_at(values, width, row)
        if value < last:
            return 0
        code, last = code + int(value > last), value
        put32(codes, row, code)
        put64(entries, code, value)
    return code + 1


def encoded_by_runs(vector: "Vector") -> pa.DictionaryArray | None:
    """The `numbers` with a dictionary of 64 bits, if they are sorted and none is NULL."""
    values, width, validity, _ = vector.operand
    if validity or not len(vector):
        return None
    codes, entries = allocate(len(vector), np.int32), allocate(len(vector), np.int64)
    if not (runs := _number_runs(values, width, len(vector), address_of(codes), address_of(entries))):
        return None
    return pa.DictionaryArray.from_arrays(codes, copied(entries[:runs]), safe=False)


def _encoded_around(strings: pa.Array, usual: pa.Array) -> pa.DictionaryArray:
    """One value, such as the empty string, often fills most of a column. It is quicker found than hashed."""
    if (is_usual := among_short(strings, usual.to_pylist())) is None:
        return strings.dictionary_encode()
    others = positions(~is_usual).astype(np.int32)
    rest, codes = take(strings, others).dictionary_encode(), allocate(len(strings), np.int32)
    codes.fill(len(rest.dictionary))
    codes[others] = rest.indices.to_numpy()
    return pa.DictionaryArray.from_arrays(codes, pa.concat_arrays([rest.dictionary, usual]), safe=False)


class Vector:
    """One column of a batch or of a cached piece.

    In the cache, integers and the digits of decimals are as narrow as their values allow. Threads may
    share one: each works out the same facts about it.
    """

    __slots__ = (
        "_bounds",
        "_numbers",
        "_operand",
        "array",
        "dictionary",
        "is_cached",
        "zones",
        "zones_address",
    )

    def __init__(self, array: pa.Array) -> None:
        self.dictionary = array.dictionary if isinstance(array, pa.DictionaryArray) else None
        if self.dictionary is not None and self.dictionary.null_count:
            array, self.dictionary = array.dictionary_decode(), None
        self.array = array
        self.is_cached = False
        # The least and the greatest value of each block of rows, once `bounds` has been asked for.
        self.zones: NDArray[np.int64] | None = None
        self.zones_address = 0
        self._numbers: pa.Array | None = None
        self._operand: tuple[int, int, int, int] | None = None
        self._bounds: tuple[int, int] | None = None

    def compacted(self, encodes: bool) -> "Vector":
        """The form that is worth making for a column that will be read again."""
        array = self.array
        if encodes and array.type == pa.string() and (coded := encoded(array)) is not None:
            return Vector(coded)
        if self.dictionary is not None or not (len(array) and self.has_numbers):
            return self
        low, high = self.bounds
        if not (pa.types.is_decimal(array.type) or (encodes and pa.types.is_integer(array.type))):
            return self
        width = next(each for each in _INTEGERS if max(-low - 1, high) < 1 << 8 * each - 1)
        return Vector(retyped(array, _INTEGERS[width]))._like(self, 0)

    def slice(self, start: int, stop: int) -> "Vector":
        """`start` is that of a block."""
        return self.part(start, stop)._like(self, start // BLOCK_ROWS)

    def part(self, start: int, stop: int) -> "Vector":
        """Any stretch of the rows. Unlike a `slice`, it finds its own bounds."""
        part = Vector(self.array[start:stop])
        part.dictionary, part.is_cached = self.dictionary, self.is_cached
        return part

    def _like(self, other: "Vector", first_block: int) -> "Vector":
        """Takes over what is known of a vector that has its values."""
        if other._bounds is not None:
            self.zones, self._bounds = other.zones, other._bounds
            self.zones_address = other.zones_address + 16 * first_block
        return self

    def __len__(self) -> int:
        return len(self.array)

    @property
    def is_float(self) -> bool:
        return bool(self.array.type == pa.float64())

    @property
    def has_numbers(self) -> bool:
        """Whether its values, or its codes, are integers of at most 64 bits."""
        type = self.array.type
        if pa.types.is_decimal(type):
            return type.precision <= 18 or self._fits_64_bits()
        return self.dictionary is not None or type == pa.bool_() or _counts_units(type)

    def _fits_64_bits(self) -> bool:
        words = np.frombuffer(self.array.buffers()[1] or b"", np.int64)[2 * self.array.offset :]
        words = words[: 2 * len(self)]
        misfits = words[::2] >> 63 != words[1::2]
        return not (misfits & self.array.is_valid().to_numpy(zero_copy_only=False)).any()

    @property
    def numbers(self) -> pa.Array:
        """Its values as integers. Those of doubles are their bits."""
        if self._numbers is None:
            array = self.array if self.dictionary is None else self.array.indices
            array = array.cast(pa.int16()) if array.type == pa.bool_() else array
            self._numbers = retyped(array, _INTEGERS[min(array.type.byte_width, 8)])
        return self._numbers

    @property
    def operand(self) -> tuple[int, int, int, int]:
        """For a kernel: the address and width of `numbers`, the address of their validity, its first bit."""
        if self._operand is None:
            array = self.array if pa.types.is_decimal(self.array.type) else self.numbers
            (validity, data), width = array.buffers(), array.type.byte_width
            start = data.address + array.offset * width
            self._operand = start, width, validity.address if array.null_count else 0, array.offset
        return self._operand

    @property
    def nulls(self) -> tuple[int, int, int, int]:
        """An operand with no values, which a column of any type has."""
        return 0, 0, self.array.buffers()[0].address if self.array.null_count else 0, self.array.offset

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest of `numbers`, or (0, -1) if all are NULL. A slice has its whole's."""
        if self._bounds is None:
            zones: NDArray[Any] = allocate(2 * -(-len(self) // BLOCK_ROWS), np.int64)
            _zones(*self.operand, len(self), address_of(zones))
            low, high = int(zones[::2].min()), int(zones[1::2].max())
            self.zones, self.zones_address = zones, address_of(zones)
            self._bounds = (low, high) if low <= high else (0, -1)
        return self._bounds


def _counts_units(type: pa.DataType) -> bool:
    is_moment = pa.types.is_temporal(type) and not pa.types.is_interval(type)
    return bool(is_moment or (pa.types.is_signed_integer(type) and type.byte_width > 1))


def joined(chunks: Sequence[pa.Array]) -> pa.Array:
    """One array of a column's chunks, of which some may have been encoded or narrowed and others not."""
    if len(chunks) < 2:
        return chunks[0] if chunks else pa.nulls(0)
    if len(types := {each.type for each in chunks}) == 1:
        return pa.concat_arrays(chunks)
    if any(map(pa.types.is_dictionary, types)):
        return joined([x.dictionary_decode() if isinstance(x, pa.DictionaryArray) else x for x in chunks])
    widest = max(types, key=lambda type: type.byte_width)
    return pa.concat_arrays([retyped(each, widest) for each in chunks])
