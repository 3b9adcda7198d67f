"""Compiled code that finds the members of JSON objects and arrays. The text must be valid JSON."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.engine.vectors import bit_at
from gateway.formats.text.spans import NULL, Spans
from gateway.native.memory import (
    address_of,
    get8,
    get32,
    get64,
    get_signed32,
    inlined,
    kernel,
    move,
    put8,
    put32,
)

_QUOTE, _BACKSLASH, _COMMA, _SPACE, _N = b'"\\, n'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY = b"{}[]"
# With this bit set, a square bracket reads as a brace.
_AS_BRACE = 32
_MEMBER_WORDS = 5


@inlined
def _skip_space(text: int, at: int, end: int) -> int:
    while at < end and get8(text, at) <= _SPACE:
        at += 1
    return at


@inlined
def _string_end(text: int, at: int, end: int) -> int:
    at += 1
    while at < end and get8(text, at) != _QUOTE:
        at += 1 + (get8(text, at) == _BACKSLASH)
    return min(at + 1, end)


@inlined
def _value_end(text: int, at: int, end: int) -> int:
    depth = 0
    while at < end:
        byte = get8(text, at)
        is_closing = byte | _AS_BRACE == _CLOSE_OBJECT
        if depth == 0 and (is_closing or byte == _COMMA or byte <= _SPACE):
            break
        depth += (byte | _AS_BRACE == _OPEN_OBJECT) - is_closing
        at = _string_end(text, at, end) if byte == _QUOTE else at + 1
    return at


@inlined
def _after_mark(text: int, at: int, end: int) -> int:
    """Where the token starts that follows a bracket, a colon or a comma. `end` if there is none."""
    at = _skip_space(text, _skip_space(text, at, end) + 1, end)
    return end if at >= end or get8(text, at) | _AS_BRACE == _CLOSE_OBJECT else at


@kernel
def _list(text: int, starts: int, ends: int, count: int, members: int) -> int:
    """Writes each member's row, and the spans of its key and its value. Gives their number."""
    found = 0
    for row in range(count):
        end = get_signed32(ends, row)
        at = _skip_space(text, get_signed32(starts, row), end) if end > 0 else end
        if at >= end or get8(text, at) | _AS_BRACE != _OPEN_OBJECT:
            continue
        has_keys = get8(text, at) == _OPEN_OBJECT
        at = _after_mark(text, at, end)
        while at < end:
            member = members + 4 * _MEMBER_WORDS * found
            key_end = _string_end(text, at, end) if has_keys else 1
            put32(member, 0, row)
            put32(member, 1, at + 1 if has_keys else NULL)
            put32(member, 2, key_end - 1)
            at = _after_mark(text, key_end, end) if has_keys else at
            put32(member, 3, at)
            # Even in damaged text a value takes a byte, or there would be more members than room.
            at = min(max(_value_end(text, at, end), at + 1), end)
            put32(member, 4, at)
            at = _after_mark(text, at, end)
            found += 1
    return found


@inlined
def _has_escape(text: int, start: int, end: int) -> int:
    found = 0
    for at in range(start, end):
        found |= get8(text, at) == _BACKSLASH
    return found


@kernel
def _find(
    text: int,
    starts: int,
    ends: int,
    count: int,
    key: int,
    length: int,
    index: int,
    unique: int,
    escaped: int,
) -> int:
    """Narrows each span to an object's last value under the key, or to an array's at the index.

    A negative length or index finds nothing. A row is marked as `escaped` if one of its keys needs reading.
    """
    for row in range(count):
        at, end = get_signed32(starts, row), get32(ends, row)
        first, last, passed = NULL, 0, 0
        at = _skip_space(text, at, end) if end > 0 else end
        has_keys = length >= 0 and at < end and get8(text, at) == _OPEN_OBJECT
        has_items = index >= 0 and at < end and get8(text, at) == _OPEN_ARRAY
        at = _after_mark(text, at, end) if has_keys or has_items else end
        while at < end:
            value, is_wanted = at, passed == index
            if has_keys:
                key_end = _string_end(text, at, end)
                is_wanted = key_end - at - 2 == length
                for place in range(key_end - at - 2):
                    byte = get8(text, at + 1 + place)
                    if byte == _BACKSLASH:
                        put8(escaped, row, 1)
                    is_wanted = is_wanted and byte == get8(key, place)
                value = _after_mark(text, key_end, end)
            at = _value_end(text, value, end)
            if is_wanted:
                first, last = value, at
                if unique or has_items:
                    break
            at, passed = _after_mark(text, at, end), passed + 1
        put32(starts, row, first)
        put32(ends, row, last)
    return 0


@kernel
def _unquote(text: int, starts: int, ends: int, count: int, escaped: int) -> int:
    """Narrows each value to its text, and marks the strings that have an escape."""
    for row in range(count):
        first, last = get32(starts, row), get32(ends, row)
        if last > first and get8(text, first) == _N:
            put32(starts, row, NULL)
            put32(ends, row, 0)
        elif last > first and get8(text, first) == _QUOTE:
            put32(starts, row, first + 1)
            put32(ends, row, last - 1)
            put8(escaped, row, get8(escaped, row) | _has_escape(text, first, last))
    return 0


def list_members(documents: pa.Array) -> tuple[NDArray[np.int64], pa.Array, pa.Array]:
    """Each member's row, its key with any escapes still in it, and its value. Those of arrays have no key."""
    spans = Spans.of(documents)
    # A member takes at least two bytes, with the mark before it.
    members = np.empty((len(spans.text) // 2 + 1, _MEMBER_WORDS), np.int32)
    rows, *bounds = np.ascontiguousarray(members[: _list(*spans.addresses, address_of(members))].T)
    keys, values = (Spans(spans.text, *pair).strings() for pair in (bounds[:2], bounds[2:]))
    return rows.astype(np.int64), keys, values


@kernel
def _at_path(
    text: int,
    bounds: int,
    validity: int,
    first_bit: int,
    count: int,
    steps: int,
    step_count: int,
    unique: int,
    as_text: int,
    space: int,
    size: int,
) -> int:
    """Copies out each document's value at a path. It gives the number of rows that an escape makes doubtful.

    The `space` has five parts of `size` bytes, and then the text of the values.
    """
    starts, ends, escaped, offsets = space, space + size, space + 2 * size, space + 3 * size
    present, out = space + 4 * size, space + 5 * size
    for row in range(count):
        is_valid = bit_at(validity, first_bit + row) if validity else 1
        put32(starts, row, get32(bounds, row) if is_valid else NULL)
        put32(ends, row, get32(bounds, row + 1) * is_valid)
        put8(escaped, row, 0)
        put8(present, row >> 3, 0)
    for step in range(steps, steps + 24 * step_count, 24):
        _find(text, starts, ends, count, get64(step, 0), get64(step, 1), get64(step, 2), unique, escaped)
    if as_text:
        _unquote(text, starts, ends, count, escaped)
    total = doubtful = 0
    put32(offsets, 0, 0)
    for row in range(count):
        length = get32(ends, row) - get32(starts, row)
        if length >= 0:
            move(out + total, text + get32(starts, row), length)
            put8(present, row >> 3, get8(present, row >> 3) | 1 << (row & 7))
            total += length
        put32(offsets, row + 1, total)
        doubtful += get8(escaped, row)
    return doubtful


class Path:
    """Steps into a document, each by a key, an index or either."""

    def __init__(self, steps: Sequence[tuple[str | None, int | None]]) -> None:
        self.steps = steps
        self._keys = [pa.py_buffer((key or "").encode()) for key, _ in steps]
        words = [
            (held.address, -1 if key is None else held.size, -1 if index is None else index)
            for held, (key, index) in zip(self._keys, steps, strict=True)
        ]
        self._words = pa.py_buffer(np.array(words, np.int64).tobytes())

    def find(
        self, documents: pa.Array, has_unique_keys: bool, as_text: bool
    ) -> tuple[pa.Array, NDArray[np.bool_] | None]:
        """The values at the path, and the rows where an escape makes them doubtful, if there are any.

        DuckDB gives few rows at a time, so all the work is one call of compiled code.
        """
        (validity, bounds, text), count, offset = documents.buffers(), len(documents), documents.offset
        size = (4 * count + 4 + 63) // 64 * 64
        ends = np.frombuffer(bounds, np.int32, count + 1, 4 * offset)
        space = pa.allocate_buffer(5 * size + int(ends[-1] - ends[0]))
        source = text.address if text else 0, bounds.address + 4 * offset, validity.address if validity else 0
        wanted = self._words.address, len(self.steps), has_unique_keys, as_text
        doubtful = _at_path(*source, offset, count, *wanted, space.address, size)
        buffers = [space.slice(4 * size, size), space.slice(3 * size, size), space.slice(5 * size)]
        found = pa.Array.from_buffers(pa.string(), count, buffers)
        return found, np.frombuffer(space, np.bool_, count, 2 * size) if doubtful else None
