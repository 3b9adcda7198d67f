"""The compiled writer of jsonb's one spelling. It leaves whatever it doubts to the type's input function.

Positions are addresses. A member of an open object is four words: where its key starts and ends, without
escapes, and where its text starts and ends in the output.
"""

import numpy as np
import pyarrow as pa

from gateway.formats.text.json_scanning import (
    MAX_DEPTH,
    skip_digits,
    skip_space,
    skip_string,
    skip_value,
    unescape,
)
from gateway.formats.text.spans import PADDING, Mask, Spans, validity
from gateway.native.memory import (
    address_of,
    allocate,
    get8,
    get32,
    get64,
    inlined,
    is_below,
    kernel,
    move,
    put8,
    put16,
    put32,
    put64,
    stack_space,
)

_LF, _CR, _SPACE, _QUOTE, _BACKSLASH, _COMMA, _COLON = b'\n\r "\\,:'
_OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END, _ZERO, _MINUS, _POINT, _E, _A, _F = b"{}[]0-.eaf"
_CONTROL = int.from_bytes(b"\\u00", "little")
# By a control character's code less 8, the letter of its short escape.
_LETTERS = int.from_bytes(b"btn\0fr", "little")
_MEMBER = 32
# Spaces make a document at most half as long again. Exponents may take the rest of its room.
_GROWTH, _SPARE_BYTES = 2, 320
_LONGEST_NUMBER = 10_000
_closers, _firsts, _held_member = stack_space(MAX_DEPTH), stack_space(8 * MAX_DEPTH), stack_space(_MEMBER)


@inlined
def _write_string(start: int, end: int, out: int) -> int:
    """Writes text with the fewest escapes, and a closing quote. Gives 0 for NUL, or half a surrogate pair."""
    for at in range(start, end):
        byte = get8(at, 0)
        if byte == 0 or (byte == 0xED and get8(at, 1) >= 0xA0):
            return 0
        letter = (_LETTERS >> 8 * (byte - 8)) & 0xFF if is_below(byte - 8, 6) else 0
        if letter or (byte == _QUOTE) | (byte == _BACKSLASH):
            put16(out, 0, _BACKSLASH | (letter or byte) << 8)
            out += 2
        elif byte < _SPACE:
            put32(out, 0, _CONTROL)
            put8(out, 4, _ZERO + (byte >> 4))
            put8(out, 5, _ZERO + (byte & 15) if byte & 15 < 10 else _A + (byte & 15) - 10)
            out += 6
        else:
            put8(out, 0, byte)
            out += 1
    put8(out, 0, _QUOTE)
    return out + 1


@inlined
def _number_end(at: int) -> int:
    at = skip_digits(at + 1)
    if get8(at, 0) == _POINT:
        at = skip_digits(at + 1)
    return skip_digits(at + 2) if get8(at, 0) | 32 == _E else at


@inlined
def _write_number(start: int, end: int, out: int, limit: int) -> int:
    """Writes a number with no exponent, and no sign at zero. Gives 0 if that would pass the `limit`."""
    digits = start + int(get8(start, 0) == _MINUS)
    whole = skip_digits(digits) - digits
    count = skip_digits(digits + whole + 1) - digits - 1 if get8(digits, whole) == _POINT else whole
    letter, exponent = digits + count + int(count > whole), 0
    for at in range(letter + 1, end):
        if get8(at, 0) >= _ZERO:
            exponent = min(exponent * 10 + get8(at, 0) - _ZERO, _LONGEST_NUMBER)
    point = whole - exponent if letter < end and get8(letter, 1) == _MINUS else whole + exponent
    first, last = min(0, point - 1), max(count, point)
    # NaN and Infinity have no digits.
    if not whole or last - first > min(limit - out - 2, _LONGEST_NUMBER):
        return 0
    is_zero = True
    for place in range(count):
        is_zero &= get8(digits, place + int(place >= whole)) == _ZERO
    put8(out, 0, _MINUS)
    out = begun = out + int(digits > start and not is_zero)
    for place in range(first, last):
        digit = get8(digits, place + int(place >= whole)) if is_below(place, count) else _ZERO
        if place == point:
            put8(out, 0, _POINT)
            out += 1
        put8(out, 0, digit)
        out += int(out > begun or digit != _ZERO or place >= point - 1)
    return out


@inlined
def _key_order(one: int, other: int) -> int:
    """Less than 0 if the first member's key is shorter, or else has the lower bytes."""
    key, other_key = get64(one, 0), get64(other, 0)
    size = get64(one, 1) - key
    if size != get64(other, 1) - other_key:
        return size - (get64(other, 1) - other_key)
    for place in range(size):
        if get8(key, place) != get8(other_key, place):
            return get8(key, place) - get8(other_key, place)
    return 0


@inlined
def _is_before(one: int, other: int) -> int:
    return (_key_order(one, other) or get64(one, 0) - get64(other, 0)) < 0


@inlined
def _sort(members: int, count: int) -> int:
    """Heapsort."""
    held = _held_member()
    for step in range(count + count // 2 - 1, 0, -1):
        size, place = min(step, count), max(step - count, 0)
        move(held, members + _MEMBER * (place if step >= count else size), _MEMBER)
        if step < count:
            move(members + _MEMBER * size, members, _MEMBER)
        while 2 * place + 1 < size:
            child = 2 * place + 1
            at = members + _MEMBER * child
            if child + 1 < size and _is_before(at, at + _MEMBER):
                child, at = child + 1, at + _MEMBER
            if not _is_before(held, at):
                break
            move(members + _MEMBER * place, at, _MEMBER)
            place = child
        move(members + _MEMBER * place, held, _MEMBER)
    return 0


@kernel
def _put_in_order(members: int, end: int, spare: int) -> int:
    """Sorts the text of an object's members, and keeps the last of equal keys. Gives the text's new end."""
    start, out = get64(members, 2), get64(end - _MEMBER, 3)
    at = members + _MEMBER
    while at < end and _key_order(at - _MEMBER, at) < 0:
        at += _MEMBER
    if at == end:
        return out
    move(spare, start, out - start)
    _sort(members, (end - members) // _MEMBER)
    out = start
    for at in range(members, end, _MEMBER):
        if at + _MEMBER == end or _key_order(at, at + _MEMBER):
            size = get64(at, 3) - get64(at, 2)
            move(out, spare + get64(at, 2) - start, size)
            put16(out + size, 0, _COMMA | _SPACE << 8)
            out += size + 2
    return out - 2


@kernel
def _write_document(at: int, end: int, out: int, limit: int, members: int, spare: int) -> int:
    """Writes a checked document, which it spoils. Gives where the output ends, or 0."""
    # For each open object, its first member. For an array, 0.
    firsts, depth = _firsts(), 0
    while out and at < end:
        byte, after = get8(at, 0), at + 1
        put8(out, 0, byte)
        if byte == _QUOTE:
            after = skip_string(at)
            stop, begun = unescape(at + 1, after - 1), out
            if stop == after - 1:
                move(out, at, after - at)
                out += after - at
            else:
                out = _write_string(at + 1, stop, out + 1)
            if get8(skip_space(after), 0) == _COLON:
                put64(members, 0, at + 1)
                put64(members, 1, stop)
                put64(members, 2, begun)
                members += _MEMBER
        elif (byte == _OBJECT) | (byte == _ARRAY):
            put64(firsts, depth, members if byte == _OBJECT else 0)
            out, depth = out + 1, depth + 1
        elif (byte == _COMMA) | (byte == _COLON):
            if byte == _COMMA and get64(firsts, depth - 1):
                put64(members - _MEMBER, 3, out)
            put8(out, 1, _SPACE)
            out += 2
        elif (byte == _OBJECT_END) | (byte == _ARRAY_END):
            depth -= 1
            if byte == _OBJECT_END and members > get64(firsts, depth):
                put64(members - _MEMBER, 3, out)
                out, members = _put_in_order(get64(firsts, depth), members, spare), get64(firsts, depth)
                put8(out, 0, byte)
            out += 1
        elif byte >= _A:
            move(out, at, 8)
            after = at + 4 + int(byte == _F)
            out += after - at
        else:
            after = _number_end(at)
            out = _write_number(at, after, out, limit - (end - after) * 3 // 2)
        at = skip_space(after)
    return out


@kernel
def _write_all(
    text: int, starts: int, ends: int, count: int, offsets: int, data: int, size: int, space: int, room: int
) -> int:
    """Writes each document, or no text for one that it leaves.

    `space` has `room` for a document, as much again for sorting, and then the members.
    """
    out, closers = data, _closers()
    put32(offsets, 0, 0)
    for row in range(count):
        start, length = text + get32(starts, row), get32(ends, row) - get32(starts, row)
        limit = min(out + _GROWTH * length + _SPARE_BYTES, data + size)
        if length > 0 and out + _GROWTH * length <= limit:
            # The scanner stops at a zero. It takes a line feed for the end of a record, and not for a space.
            for place in range(length):
                put8(space, place, _CR if get8(start, place) == _LF else get8(start, place))
            put8(space, length, 0)
            at = skip_space(space)
            end = skip_value(at, closers)
            if end and skip_space(end) == space + length:
                out = _write_document(at, end, out, limit, space + 2 * room, space + room) or out
        put32(offsets, row + 1, out - data)
    return out - data


def normalised(spans: Spans) -> tuple[pa.Array, Mask]:
    """The documents as jsonb, and the rows that were left. Nothing has checked that they are UTF-8."""
    lengths = (spans.ends - spans.starts).clip(0)
    longest = int(lengths.max(initial=0))
    size = min(_GROWTH * int(lengths.sum()) + _SPARE_BYTES * (1 + len(spans) // 16), 2**31 - 1)
    room = _GROWTH * longest + _SPARE_BYTES + PADDING
    # A member takes at least four bytes.
    space = allocate(2 * room + _MEMBER * (longest // 4 + 1), np.uint8)
    offsets, data = allocate(len(spans) + 1, np.int32), pa.allocate_buffer(size + PADDING, resizable=True)
    used = _write_all(*spans.addresses, address_of(offsets), data.address, size, address_of(space), room)
    data.resize(used + PADDING, shrink_to_fit=True)
    is_written = offsets[1:] > offsets[:-1]
    buffers = [None if is_written.all() else validity(is_written), pa.py_buffer(offsets), data[:used]]
    return pa.Array.from_buffers(pa.string(), len(spans), buffers), ~(is_written | spans.is_null())
