"""The compiled scanner of JSON lines. It checks all of a line, and finds the values of the wanted keys.

Positions are addresses. No token may hold a line feed, or the zero after the text, so no scan passes one.
"""

from functools import reduce
from typing import Any

from llvmlite import ir

from gateway.formats.text.spans import NULL
from gateway.native.memory import (
    get8,
    get32,
    get64,
    inlined,
    instruction,
    is_below,
    kernel,
    move,
    put8,
    put32,
    put64,
)

MAX_DEPTH = 256
# What `scan_objects` finds a record to be.
OBJECT, BAD, HAS_ALIKE_KEYS = 0, 1, 2
# Its rules, as bits: a point in a key matches `_`; two keys that differ may not match one column.
DOTTED_KEYS, NO_ALIKE_KEYS = 1, 2
# Its scratch memory has the closers of `skip_value`, a key without its escapes, and four words for each
# of the last object's first keys: its address, its size up to the colon, its column, and their likeness.
_LONGEST_KEY, _KEYS_REMEMBERED = 4096, 256
SCRATCH_BYTES = MAX_DEPTH + _LONGEST_KEY + 32 * _KEYS_REMEMBERED
_VECTOR = ir.VectorType(ir.IntType(8), 32)
_LF, _CR, _TAB, _SPACE, _QUOTE, _BACKSLASH, _COMMA, _COLON = b'\n\r\t "\\,:'
_OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END, _ZERO, _PLUS, _MINUS, _POINT, _E, _U, _A = b"{}[]0+-.eua"
_HASH, _SLASH, _UNDERSCORE = b"#/_"
_TRUE, _FALSE, _NULL, _NAN, _INFINITY = (
    int.from_bytes(word, "little") for word in (b"true", b"false", b"null", b"NaN", b"Infinity")
)
# The letters that may follow a backslash, and the bytes that they stand for.
_LETTERS, _ESCAPED = (int.from_bytes(each, "little") for each in (b'bfnrt"\\/', b'\b\f\n\r\t"\\/'))


def _vector_at(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, _VECTOR.as_pointer()), align=1)


def _first_true(builder: Any, tests: Any) -> Any:
    bits = builder.bitcast(tests, ir.IntType(32))
    return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))


@instruction
def _common_length(builder: Any, one: Any, other: Any) -> Any:
    """How many of 32 bytes come before the first that differs."""
    return _first_true(
        builder, builder.icmp_unsigned("!=", _vector_at(builder, one), _vector_at(builder, other))
    )


@instruction
def _digit_count(builder: Any, address: Any) -> Any:
    """How many of 32 bytes come before the first that is not a digit."""
    values = builder.sub(_vector_at(builder, address), _VECTOR([_ZERO] * 32))
    return _first_true(builder, builder.icmp_unsigned(">", values, _VECTOR([9] * 32)))


@instruction
def _plain_length(builder: Any, address: Any) -> Any:
    """How many of 32 bytes come before the first quote, backslash or control character."""
    found = _vector_at(builder, address)
    tests = (("==", _QUOTE), ("==", _BACKSLASH), ("<", _SPACE))
    special = reduce(
        builder.or_, (builder.icmp_unsigned(test, found, _VECTOR([byte] * 32)) for test, byte in tests)
    )
    return _first_true(builder, special)


@inlined
def skip_space(at: int) -> int:
    while get8(at, 0) <= _SPACE and (get8(at, 0) == _SPACE) | (get8(at, 0) == _TAB) | (get8(at, 0) == _CR):
        at += 1
    return at


@inlined
def skip_digits(at: int) -> int:
    at += _digit_count(at)
    while is_below(get8(at, 0) - _ZERO, 10):
        at += 1
    return at


@inlined
def _escaped(letter: int) -> int:
    for shift in range(0, 64, 8):
        if letter == (_LETTERS >> shift) & 0xFF:
            return (_ESCAPED >> shift) & 0xFF
    return 0


@inlined
def _code_unit(at: int) -> int:
    """The value of four hexadecimal digits, or -1."""
    unit = 0
    for index in range(4):
        digit, letter = get8(at, index) - _ZERO, (get8(at, index) | 32) - _A
        if not (is_below(digit, 10) or is_below(letter, 6)):
            return -1
        unit = unit * 16 + (digit if digit < 10 else letter + 10)
    return unit


@inlined
def skip_string(at: int) -> int:
    """Skips a string. Like the next two, it gives the position after it, or 0 if it is not JSON."""
    if get8(at, 0) != _QUOTE:
        return 0
    while True:
        at += 1 + _plain_length(at + 1)
        byte = get8(at, 0)
        if byte == _QUOTE:
            return at + 1
        if byte == _BACKSLASH:
            at += 1
            if not (_code_unit(at + 1) >= 0 if get8(at, 0) == _U else _escaped(get8(at, 0)) > 0):
                return 0
        elif byte < _SPACE:
            return 0


@inlined
def _skip_scalar(at: int) -> int:
    word = get64(at, 0)
    if (word & 0xFFFFFFFF == _TRUE) | (word & 0xFFFFFFFF == _NULL):
        return at + 4
    if word & 0xFFFFFFFFFF == _FALSE:
        return at + 5
    # Python writes these two.
    if word & 0xFFFFFF == _NAN:
        return at + 3
    at += int(get8(at, 0) == _MINUS)
    if get64(at, 0) == _INFINITY:
        return at + 8
    end = at + 1 if get8(at, 0) == _ZERO else skip_digits(at)
    if end > at and get8(end, 0) == _POINT:
        at, end = end + 1, skip_digits(end + 1)
    if end > at and get8(end, 0) | 32 == _E:
        at = end + 1 + int((get8(end, 1) == _PLUS) | (get8(end, 1) == _MINUS))
        end = skip_digits(at)
    return end if end > at else 0


@kernel
def skip_value(at: int, closers: int) -> int:
    """Skips any value. `closers` is room for MAX_DEPTH bytes."""
    depth = 0
    while True:
        if depth and get8(closers, depth - 1) == _OBJECT_END:
            at = skip_string(at)
            if not at or get8(skip_space(at), 0) != _COLON:
                return 0
            at = skip_space(skip_space(at) + 1)
        byte = get8(at, 0)
        if (byte == _OBJECT) | (byte == _ARRAY):
            if depth == MAX_DEPTH:
                return 0
            put8(closers, depth, byte + 2)
            depth += 1
            at = skip_space(at + 1)
            if get8(at, 0) != byte + 2:
                continue
        else:
            at = skip_string(at) if byte == _QUOTE else _skip_scalar(at)
        while at and depth:
            at = skip_space(at)
            if get8(at, 0) != get8(closers, depth - 1):
                break
            at += 1
            depth -= 1
        if not (at and depth):
            return at
        if get8(at, 0) != _COMMA:
            return 0
        at = skip_space(at + 1)


@kernel
def unescape(start: int, end: int) -> int:
    """Rewrites the inside of a checked string in place, and returns its new end."""
    at = start
    while at < end and get8(at, 0) != _BACKSLASH:
        at = min(at + max(_plain_length(at), 1), end)
    written = at
    while at < end:
        code = get8(at, 0)
        at += 1
        if code == _BACKSLASH and get8(at, 0) == _U:
            code = _code_unit(at + 1)
            at += 5
            if 0xD800 <= code < 0xDC00 and get8(at, 0) == _BACKSLASH and get8(at, 1) == _U:
                low = _code_unit(at + 2) - 0xDC00
                if is_below(low, 0x400):
                    code = 0x10000 + ((code - 0xD800) << 10) + low
                    at += 6
            # A lone surrogate comes out as invalid UTF-8, and is reported as that.
            more = int(code >= 0x80) + int(code >= 0x800) + int(code >= 0x10000)
            if more:
                put8(written, 0, (0xFF80 >> more) | (code >> 6 * more))
                for index in range(1, more):
                    put8(written, index, 0x80 | (code >> 6 * (more - index)) & 0x3F)
                written += more
                code = 0x80 | code & 0x3F
        elif code == _BACKSLASH:
            code = _escaped(get8(at, 0))
            at += 1
        put8(written, 0, code)
        written += 1
    return written


@inlined
def _folded(byte: int, rules: int) -> int:
    if byte == _POINT and rules & DOTTED_KEYS:
        return _UNDERSCORE
    return byte | 32 if is_below(byte - (_A - 32), 26) else byte


@inlined
def _likeness(key: int, name: int, size: int, rules: int) -> int:
    """2 if they are equal, 1 if only the case of ASCII letters differs, else 0."""
    likeness, start = 2, 0
    while start + 8 <= size and get64(key + start, 0) == get64(name + start, 0):
        start += 8
    for index in range(start, size):
        if get8(key, index) != get8(name, index):
            if _folded(get8(key, index), rules) != _folded(get8(name, index), rules):
                return 0
            likeness = 1
    return likeness


@kernel
def _learn_key(at: int, names: int, bounds: int, keys: int, rules: int, scratch: int, memory: int) -> int:
    """Checks a key and its colon, and notes its column in `memory`. Returns 0 if it is not JSON."""
    after = skip_string(at)
    if not after or get8(skip_space(after), 0) != _COLON:
        return 0
    name, size = at + 1, after - at - 2
    if _plain_length(name) != size and size <= _LONGEST_KEY - 32:
        move(scratch, name, size)
        name, size = scratch, unescape(scratch, scratch + size) - scratch
    column, likeness = -1, 0
    for key in range(keys):
        first = get32(bounds, 3 * key)
        if get32(bounds, 3 * key + 1) - first == size:
            likeness = _likeness(name, names + first, size, rules)
            if likeness >= get32(bounds, 3 * key + 2):
                column = key
                break
    put64(memory, 0, at)
    put64(memory, 1, skip_space(after) + 1 - at)
    put64(memory, 2, column)
    put64(memory, 3, likeness)
    return 1


@inlined
def _is_same(one: int, other: int, size: int) -> int:
    while size > 32 and _common_length(one, other) == 32:
        one, other, size = one + 32, other + 32, size - 32
    return _common_length(one, other) >= size


@inlined
def _line_end(at: int, end: int) -> int:
    while at < end and get8(at, 0) != _LF:
        at += 1
    return at


@inlined
def _next_object(at: int, line_end: int) -> int:
    """Where an object seems to follow a damaged one on its line."""
    while at < line_end and get32(at - 1, 0) & 0xFFFFFF != _OBJECT_END | _OBJECT << 8 | _QUOTE << 16:
        at += 1
    return at


@kernel
def scan_objects(
    text: int,
    size: int,
    capacity: int,
    names: int,
    bounds: int,
    keys: int,
    rules: int,
    spans: int,
    offsets: int,
    states: int,
    scratch: int,
    matched: int,
) -> int:
    """Finds up to `capacity` whole records, passing over blank lines and comments. Returns their number.

    It fills `spans`, shaped (key, start or end, record), and each record's offset and state. After the last
    offset comes that of the unread text. `bounds` has three numbers for each key: where its name starts and
    ends in `names`, and the least likeness. `scratch` must be zeros, and `matched` has a word for each key.
    """
    at, stop, row, line_end = text, text + size, 0, 0
    memories = scratch + MAX_DEPTH + _LONGEST_KEY
    while True:
        at = record = skip_space(at)
        put32(offsets, row, record - text)
        byte = get8(at, 0)
        if byte in (_LF, _HASH) or (byte == _SLASH and get8(at, 1) == _SLASH):
            at = _line_end(at, stop) + 1
            if at <= stop:
                continue
        if at >= stop or row == capacity:
            return row
        for key in range(keys):
            put32(spans, 2 * key * capacity + row, NULL)
            put32(spans, (2 * key + 1) * capacity + row, 0)
        at = skip_space(at + 1)
        state = OBJECT if byte == _OBJECT else BAD
        more, memory = state == OBJECT and get8(at, 0) != _OBJECT_END, memories
        while more:
            # Most objects have the keys of the one before, in the same order.
            is_known = get64(memory, 0) != 0 and _is_same(at, get64(memory, 0), get64(memory, 1))
            if not (is_known or _learn_key(at, names, bounds, keys, rules, scratch + MAX_DEPTH, memory)):
                break
            start = skip_space(at + get64(memory, 1))
            if get8(start, 0) == _QUOTE:
                end = skip_string(start)
            else:
                end = _skip_scalar(start) or skip_value(start, scratch)
            if not end:
                break
            key = get64(memory, 2)
            if key >= 0:
                is_first = get32(spans, (2 * key + 1) * capacity + row) == 0
                if is_first or get64(memory, 3) == 2:
                    put32(spans, 2 * key * capacity + row, start - text)
                    put32(spans, (2 * key + 1) * capacity + row, end - text)
                if (
                    not is_first
                    and rules & NO_ALIKE_KEYS
                    and not _is_same(at, get64(matched, key), skip_string(at) - at)
                ):
                    state = HAS_ALIKE_KEYS
                put64(matched, key, at)
            memory = min(memory + 32, memories + 32 * (_KEYS_REMEMBERED - 1))
            at = skip_space(end)
            more = get8(at, 0) == _COMMA
            if more:
                at = skip_space(at + 1)
        is_closed = not more and state != BAD and get8(at, 0) == _OBJECT_END
        at = skip_space(at + 1) if is_closed else at
        if not (is_closed and get8(at, 0) in (_LF, _OBJECT)):
            if line_end <= record:
                line_end = _line_end(record, stop)
            if line_end == stop:
                return row
            at, state = _next_object(record + 1, line_end), BAD
        put8(states, row, state)
        row += 1


@kernel
def unquote(text: int, starts: int, ends: int, count: int, keeps_quotes: int, empty_is_null: int) -> int:
    """Makes `null` NULL, and a string its contents."""
    for row in range(count):
        start, end = get32(starts, row), get32(ends, row)
        if start >= end:
            continue
        is_null = get32(text + start, 0) == _NULL
        if get8(text, start) == _QUOTE and not keeps_quotes:
            start, end = start + 1, end - 1
            if _plain_length(text + start) != end - start:
                end = unescape(text + start, text + end) - text
            is_null = start == end and empty_is_null != 0
        put32(starts, row, NULL if is_null else start)
        put32(ends, row, 0 if is_null else end)
    return 0


@kernel
def split_arrays(
    text: int, starts: int, ends: int, count: int, offsets: int, items: int, closers: int
) -> int:
    """Fills each checked array's offset in `items`, which gets a start and an end for each element."""
    found = 0
    for row in range(count):
        put32(offsets, row, found)
        at = skip_space(text + get32(starts, row) + 1)
        while at < text + get32(ends, row) - 1:
            end = skip_value(at, closers)
            put64(items, found, (at - text) | (end - text) << 32)
            found += 1
            at = skip_space(skip_space(end) + 1)
    put32(offsets, count, found)
    return found
