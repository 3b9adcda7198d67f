"""Sets of integers, in the forms that the selection kernel looks values up in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gateway.engine.selection.kernel import BETWEEN, IN_BITMAP, IN_HASH_TABLE, find_slot
from gateway.native.memory import address_of, allocate, copied, get8, get64, kernel, put8, put64

_SMALL_BITMAP_BITS = 1 << 22
# As much as a key takes in a hash table.
_BITS_PER_KEY = 256


@kernel
def _set_bits(keys: int, count: int, low: int, bitmap: int) -> int:
    distinct = 0
    for n in range(count):
        bit = get64(keys, n) - low
        byte = get8(bitmap, bit >> 3)
        distinct += ~byte >> (bit & 7) & 1
        put8(bitmap, bit >> 3, byte | 1 << (bit & 7))
    return distinct


@kernel
def _insert(keys: int, count: int, low: int, table: int, bits: int) -> int:
    """Replaces each key with its slot. Returns how many are distinct, apart from `low`."""
    distinct = 0
    for n in range(count):
        slot = find_slot(table, bits, low, get64(keys, n))
        distinct += get64(table, slot) != get64(keys, n)
        put64(table, slot, get64(keys, n))
        put64(keys, n, slot)
    return distinct


class HashTable(NamedTuple):
    """Keys in a table of 2**bits `slots`, with the `places` that they took, and how many are distinct."""

    slots: NDArray[np.int64]
    bits: int
    places: NDArray[np.int64]
    distinct: int


def hash_table(keys: NDArray[np.int64], empty: int) -> HashTable:
    # A table this empty ends most searches at their first slot.
    bits = max(len(keys).bit_length() + 2, 10)
    slots, places = allocate(1 << bits, np.int64), copied(keys)
    slots.fill(empty)
    return HashTable(
        slots, bits, places, _insert(address_of(places), len(keys), empty, address_of(slots), bits)
    )


class KeySet(NamedTuple):
    """The fields of a test that say which values pass. It keeps its `table` alive."""

    kind: int
    low: int
    high: int
    table: NDArray[np.uint32] | NDArray[np.int64] | None = None
    bits: int = 0


# No value is in it.
EMPTY = KeySet(IN_BITMAP, 0, 0, np.zeros(1, np.uint32))


def key_set(keys: NDArray[np.int64]) -> tuple[KeySet, int]:
    """The set of some keys, which may repeat and be in any order, and the number of distinct ones."""
    if not len(keys):
        return EMPTY, 0
    low, high = int(keys.min()), int(keys.max())
    if high - low < max(_SMALL_BITMAP_BITS, _BITS_PER_KEY * len(keys)):
        bitmap = np.zeros((high - low) // 32 + 1, np.uint32)
        count = _set_bits(address_of(keys), len(keys), low, address_of(bitmap))
        return KeySet(BETWEEN, low, high) if count > high - low else KeySet(
            IN_BITMAP, low, high, bitmap
        ), count
    table = hash_table(keys, low)
    return KeySet(IN_HASH_TABLE, low, high, table.slots, table.bits), table.distinct + 1
