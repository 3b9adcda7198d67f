"""The compiled loops of grouping by hash. They number keys, and leave the totals to the accumulators.

A key is a record of words: its hash, then its integers, then an address and a size for each of its strings.
A string of under 16 bytes is then packed into those two words, so that it is compared without being fetched.
Their last byte is its size with the top bit set. NULL has the size -1, which it keeps.

A slot of a table has the upper half of a key's hash, and one more than the key's number. Zero is empty.
"""

from typing import Any

from llvmlite import ir

from gateway.native.memory import (
    get32,
    get64,
    inlined,
    instruction,
    kernel,
    move,
    put32,
    put64,
    rarely,
    shift_right,
)

_MULTIPLIER = -0x61C8864680B583EB
_LOWER_HALF = (1 << 32) - 1
_PACKED_BYTES, _PAGE = 16, 4096
# How many rows ahead the memory that a row will need is asked for. A row with a string takes longer.
_AHEAD, _AHEAD_WITH_STRINGS = 20, 8


@instruction
def _prefetch(builder: Any, address: Any) -> None:
    byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
    type = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
    function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], type)
    builder.call(function, [builder.inttoptr(address, byte_pointer), flag(0), flag(3), flag(1)])


@instruction
def _mixed(builder: Any, state: Any, value: Any) -> Any:
    """The two halves of a 128-bit product, folded together."""
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(builder.xor(state, value), wide), wide(_MULTIPLIER % 2**64))
    return builder.xor(*(builder.trunc(x, state.type) for x in (product, builder.lshr(product, wide(64)))))


@inlined
def _first_bytes(word: int, count: int) -> int:
    bits = 4 * min(max(count, 0), 8)
    return word & ~(-1 << bits << bits)


@inlined
def _pack(string: int) -> tuple[int, int]:
    size = get64(string, 1)
    text = get64(string, 0) if size > 0 else string
    # Both words are read whatever the size, which is safe except at the end of a page.
    if rarely(text & _PAGE - 1 > _PAGE - _PACKED_BYTES):
        move(string, text, max(size, 0))
        text = string
    first = _first_bytes(get64(text, 0), size)
    second = _first_bytes(get64(text, 1), size - 8) | (size | 0x80) << 56 | size >> 63
    put64(string, 0, first)
    put64(string, 1, second)
    return first, second


@inlined
def _hash(record: int, integers: int, words: int, seed: int) -> int:
    """Packs the record's short strings on the way."""
    state = seed
    for word in range(1, integers + 1):
        state = _mixed(state, get64(record, word))
    for word in range(integers + 1, words, 2):
        text, size = get64(record, word), get64(record, word + 1)
        # Two chains, since each product waits for the one before.
        other = seed + size
        if size < _PACKED_BYTES:
            first, second = _pack(record + 8 * word)
        else:
            for at in range(0, size - 16, 16):
                state, other = _mixed(state, get64(text + at, 0)), _mixed(other, get64(text + at, 1))
            first, second = get64(text + size, -2), get64(text + size, -1)
        state = _mixed(state, first) + _mixed(~other, second)
    return _mixed(state, seed)


@inlined
def _are_equal(first: int, second: int, integers: int, words: int) -> bool:
    for word in range(1, integers + 1):
        if get64(first, word) != get64(second, word):
            return False
    for word in range(integers + 1, words, 2):
        text, other, size = get64(first, word), get64(second, word), get64(first, word + 1)
        if size != get64(second, word + 1):
            return False
        if text != other:
            if size < 0:
                return False
            differences = get64(text + size, -1) ^ get64(other + size, -1)
            for place in range((size - 1) >> 3):
                differences |= get64(text, place) ^ get64(other, place)
            if differences:
                return False
    return True


@inlined
def _likely_key(record: int, table: int, words: int) -> int:
    """The key in the first slot that a record tries, or any key if that slot has another hash."""
    slot = get64(get64(table, 0), get64(record, 0) & get64(table, 1))
    is_alike = (slot ^ get64(record, 0)) & ~_LOWER_HALF == 0
    return get64(table, 2) + 8 * words * max((slot & _LOWER_HALF) * is_alike - 1, 0)


@inlined
def _text_of(string: int) -> int:
    return string if get64(string, 1) < 0 else get64(string, 0)


@inlined
def _prefetch_string(string: int) -> int:
    text = _text_of(string)
    _prefetch(text)
    _prefetch(text + max(get64(string, 1) - 1, 0))
    return 0


@inlined
def _partition(
    records: int, count: int, integers: int, words: int, seed: int, parts: int, sizes: int, positions: int
) -> int:
    for n in range(count):
        record = records + 8 * words * n
        if get64(record, 0) >= 0:
            hashed = _hash(record, integers, words, seed)
            put64(record, 0, hashed)
            part = shift_right(hashed, 56) & parts - 1
            size = get64(sizes, part)
            put32(positions, part * count + size, n)
            put64(sizes, part, size + 1)
    return 0


@kernel
def partition(
    records: int, count: int, integers: int, words: int, seed: int, parts: int, sizes: int, positions: int
) -> int:
    """Hashes the records, and lists each part's in `count` places of its own.

    A record whose first word is negative is dropped. The usual keys get loops of their own.
    """
    if words == 2:
        return _partition(records, count, 1, 2, seed, parts, sizes, positions)
    if words == 3 and integers:
        return _partition(records, count, 2, 3, seed, parts, sizes, positions)
    if words == 3:
        return _partition(records, count, 0, 3, seed, parts, sizes, positions)
    return _partition(records, count, integers, words, seed, parts, sizes, positions)


@inlined
def _number(
    records: int, positions: int, count: int, integers: int, words: int, table: int, adds: int, numbers: int
) -> int:
    slots, mask, keys, size = get64(table, 0), get64(table, 1), get64(table, 2), get64(table, 3)
    ahead = _AHEAD if integers + 1 == words else _AHEAD_WITH_STRINGS
    for n in range(count):
        if n + 3 * ahead < count:
            _prefetch(slots + 8 * (get64(records, words * get32(positions, n + 3 * ahead)) & mask))
            later = records + 8 * words * get32(positions, n + 2 * ahead)
            if integers + 1 == words:
                _prefetch(keys + 8 * words * ((get64(slots, get64(later, 0) & mask) & _LOWER_HALF) - 1))
            else:
                soon = records + 8 * words * get32(positions, n + ahead)
                _prefetch(_likely_key(later, table, words))
                _prefetch_string(soon + 8 * (integers + 1))
                _prefetch_string(_likely_key(soon, table, words) + 8 * (integers + 1))
        record = records + 8 * words * get32(positions, n)
        upper, place = get64(record, 0) & ~_LOWER_HALF, get64(record, 0) & mask
        while True:
            slot = get64(slots, place)
            found = (slot & _LOWER_HALF) - 1
            if slot == 0 and not adds:
                break
            if slot == 0:
                for word in range(words):
                    put64(keys, words * size + word, get64(record, word))
                found, size = size, size + 1
                put64(slots, place, upper | size)
                break
            if slot & ~_LOWER_HALF == upper and _are_equal(record, keys + 8 * words * found, integers, words):
                break
            place = place + 1 & mask
        put64(numbers, n, found)
    return size


@kernel
def number(
    records: int, positions: int, count: int, integers: int, words: int, table: int, adds: int, numbers: int
) -> int:
    """Finds the numbers of the listed records, and gives the new count of keys.

    A key that is new gets the next number if it `adds`, and otherwise -1.
    The `table` is four words: its slots, their count less one, its keys, and their count.
    """
    if words == 2:
        return _number(records, positions, count, 1, 2, table, adds, numbers)
    if words == 3 and integers:
        return _number(records, positions, count, 2, 3, table, adds, numbers)
    if words == 3:
        return _number(records, positions, count, 0, 3, table, adds, numbers)
    if words == 4 and integers == 1:
        return _number(records, positions, count, 1, 4, table, adds, numbers)
    return _number(records, positions, count, integers, words, table, adds, numbers)


@kernel
def fill_slots(slots: int, mask: int, keys: int, count: int, words: int) -> int:
    for n in range(count):
        if n + _AHEAD < count:
            _prefetch(slots + 8 * (get64(keys, words * (n + _AHEAD)) & mask))
        place = get64(keys, words * n) & mask
        while get64(slots, place):
            place = place + 1 & mask
        put64(slots, place, get64(keys, words * n) & ~_LOWER_HALF | n + 1)
    return 0


@kernel
def copy_strings(strings: int, words: int, offsets: int, count: int, out: int) -> int:
    """`strings` is the address of one in the first record."""
    for n in range(count):
        start = get32(offsets, n)
        move(out + start, _text_of(strings + 8 * words * n), get32(offsets, n + 1) - start)
    return 0
