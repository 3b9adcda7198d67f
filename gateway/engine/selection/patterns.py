"""LIKE over an array of strings."""

import ctypes
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.engine.selection.simd import in_range8
from gateway.engine.vectors import take
from gateway.native.memory import address_of, call, get8, get32, inlined, kernel, put8, trailing_zeros

_MEMMEM = ctypes.cast(ctypes.CDLL(None).memmem, ctypes.c_void_p).value or 0
# In bytes compared beyond those passed.
_MOST_SPENT = 4096


@inlined
def _search(at: int, end: int, text: int, size: int, find: int) -> int:
    """Tests three of the text's bytes at 64 places at once. `find` takes over where that rules out little."""
    middle, last, spent = size >> 1, size - 1, 0
    while at + last + 64 <= end and spent < _MOST_SPENT:
        places = in_range8(at, get8(text, 0), 0) & in_range8(at + middle, get8(text, middle), 0)
        places &= in_range8(at + last, get8(text, last), 0)
        while places:
            start, same = at + trailing_zeros(places), 1
            while same < last and get8(start, same) == get8(text, same):
                same += 1
            if same >= last:
                return start
            places, spent = places & places - 1, spent + same + 8
        at, spent = at + 64, max(spent - 64, 0)
    return call(find, at, end - at, text, size)


@kernel
def _mark_containing(offsets: int, data: int, count: int, text: int, size: int, find: int, out: int) -> int:
    """Searches all the strings' bytes as one, which skips many short strings in a step."""
    row, end = 0, get32(offsets, count)
    while row < count:
        start = get32(offsets, row)
        found = _search(data + start, data + end, text, size, find)
        if found == 0:
            break
        while get32(offsets, row + 1) <= found - data:
            row += 1
        put8(out, row, 1 if found - data + size <= get32(offsets, row + 1) else 0)
        row += 1
    return 0


def _containing(strings: pa.Array, text: bytes) -> NDArray[np.bool_]:
    mask, (_, offsets, data) = np.zeros(len(strings), np.bool_), strings.buffers()
    if len(strings) and data is not None:
        start, needle = offsets.address + 4 * strings.offset, address_of(memoryview(text))
        _mark_containing(start, data.address, len(strings), needle, len(text), _MEMMEM, address_of(mask))
    return mask


def _matches(strings: pa.Array, pattern: str) -> NDArray[np.bool_]:
    matched = pc.call_function("match_like", [strings], pc.MatchSubstringOptions(pattern))
    return np.asarray(matched.fill_null(False).to_numpy(zero_copy_only=False))


def like(strings: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which strings match a pattern that has no escapes. NULLs come out as anything."""
    longest = max(re.split("[%_]", pattern), key=len)
    if not longest or pattern in (f"{longest}%", f"%{longest}"):
        return _matches(strings, pattern)
    mask = _containing(strings, longest.encode())
    if pattern != f"%{longest}%":
        candidates = np.flatnonzero(mask).astype(np.int32)
        mask[candidates] = _matches(take(strings, candidates), pattern)
    return mask
