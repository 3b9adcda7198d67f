"""The header of a DEFLATE block (RFC 1951), as the look-up tables that `inflate` decodes it with.

The first table gives a literal or a length, and the second gives a length's distance. Two more tables serve
a decoder without branches. One has the first's short literals, in an entry's last byte, and 0 for every other
code. The other has 0 for those, the whole length for a short match, and LINK for the rest.
"""

from gateway.native.memory import (
    get8,
    get32,
    get64,
    inlined,
    kernel,
    move,
    put8,
    put32,
    put64,
    rarely,
    reversed_bits,
    shift_right,
)

# An entry holds, from its lowest bit: the bits it uses (6), flags, the bits of its code alone (4 from
# CODE_SHIFT), and its value before extra bits (15 from 16). One with LINK holds the place of a sub-table.
LITERAL, MATCH, CODE_SHIFT, LINK = 1 << 8, 1 << 10, 11, 1 << 31
FIRST_BITS, DISTANCE_BITS, _MAX_BITS = 11, 10, 15
_LINKS, _PRECODE_BITS = 160, 7
_LITERALS, _DISTANCES = range(2)

# Offsets in the work area.
FIRSTS = 0
SHORT_LITERALS = FIRSTS + 4 * (2**FIRST_BITS + _LINKS * 2 ** (_MAX_BITS - FIRST_BITS))
SHORT_MATCHES = SHORT_LITERALS + 4 * 2**FIRST_BITS
DISTANCES = SHORT_MATCHES + 4 * (2**FIRST_BITS + MATCH)
_LENGTHS = DISTANCES + 4 * (2**DISTANCE_BITS + 16 * 2 ** (_MAX_BITS - DISTANCE_BITS))
_ENDS = _LENGTHS + 512
_BY_LENGTH = _ENDS + 128
TABLES_END = _BY_LENGTH + 4 * 320


@inlined
def peek(source: int, position: int) -> int:
    """At least 57 bits, from a position in bits."""
    return shift_right(get64(source + (position >> 3), 0), position & 7)


@inlined
def look_up(table: int, bits: int, word: int) -> int:
    entry = get32(table, word & (1 << bits) - 1)
    if rarely(entry & LINK):
        entry = get32(table, (entry >> 16 & 0x7FFF) + (word >> bits & (1 << _MAX_BITS - bits) - 1))
    return entry


@inlined
def value_of(entry: int, word: int) -> int:
    """The length or the distance, with the extra bits that follow its code in the word."""
    return (entry >> 16) + ((word & (1 << (entry & 31)) - 1) >> (entry >> CODE_SHIFT & 15))


@inlined
def _meaning(alphabet: int, symbol: int) -> int:
    """What is neither a literal nor a match ends the block if its value is 0. A distance of 0 is an error."""
    if alphabet == _DISTANCES:
        extra = max(symbol >> 1, 1) - 1
        start = symbol if symbol < 4 else (2 + (symbol & 1)) << extra
        return 0 if symbol > 29 else (start + 1) << 16 | extra
    if symbol < 256:
        return symbol << 16 | LITERAL
    if symbol == 256 or symbol > 285:
        return (symbol - 256) << 16
    symbol -= 257
    extra = max(symbol >> 2, 1) - 1
    start = symbol if symbol < 8 else (4 + (symbol & 3)) << extra
    return MATCH | (258 << 16 if symbol == 28 else (start + 3) << 16 | extra)


@kernel
def _build(work: int, table: int, bits: int, alphabet: int, lengths: int, count: int) -> int:
    """Returns 0 unless the lengths make a complete code, so that every entry is written."""
    ends, by_length = work + _ENDS, work + _BY_LENGTH
    for length in range(_MAX_BITS + 1):
        put64(ends, length, 0)
    for symbol in range(count):
        put64(ends, get8(lengths, symbol), get64(ends, get8(lengths, symbol)) + 1)
    # Codes are kept padded to 15 bits. Symbols are sorted by their lengths, which is the order of the codes.
    code = place = 0
    for length in range(_MAX_BITS + 1):
        how_many = get64(ends, length)
        put64(ends, length, place)
        code, place = code + (how_many << _MAX_BITS - length if length else 0), place + how_many
    if code != 1 << _MAX_BITS:
        return 0
    for symbol in range(count):
        place = get64(ends, get8(lengths, symbol))
        put64(ends, get8(lengths, symbol), place + 1)
        put32(by_length, place, symbol)
    sub_table_size, end = 1 << _MAX_BITS - bits, 1 << bits
    code = first_long = 0
    for length in range(1, _MAX_BITS + 1):
        # The table doubles with each length, so a short code is written once and then copied.
        if length <= bits:
            move(table + (2 << length), table, 2 << length)
        for place in range(get64(ends, length - 1), get64(ends, length)):
            entry = _meaning(alphabet, get32(by_length, place)) + length + (length << CODE_SHIFT)
            index = shift_right(reversed_bits(code), 64 - _MAX_BITS)
            if length <= bits:
                put32(table, index, entry)
            else:
                # Each prefix of the long codes has a sub-table.
                start = end + ((code - first_long) & -sub_table_size)
                put32(table, index & end - 1, LINK | start << 16)
                index >>= bits
                while index < sub_table_size:
                    put32(table, start + index, entry)
                    index += 1 << length - bits
            code += 1 << _MAX_BITS - length
        first_long = code if length == bits else first_long
    return 1


@kernel
def _build_all(work: int, first_count: int, distance_count: int) -> int:
    lengths = work + _LENGTHS
    if not _build(work, work + FIRSTS, FIRST_BITS, _LITERALS, lengths, first_count):
        return 0
    for index in range(1 << FIRST_BITS):
        entry = get32(work + FIRSTS, index)
        is_short = (entry & MATCH != 0) & (entry & 63 <= FIRST_BITS)
        match = value_of(entry, index) << 16 | entry & (MATCH | 63) if is_short else LINK
        put32(
            work + SHORT_LITERALS, index, entry >> 16 << 24 | entry & (LITERAL | 63) if entry & LITERAL else 0
        )
        put32(work + SHORT_MATCHES, index, 0 if entry & LITERAL else match)
    for index in range(MATCH):
        put32(work + DISTANCES - 4 * MATCH, index, 0)
    return _build(work, work + DISTANCES, DISTANCE_BITS, _DISTANCES, lengths + first_count, distance_count)


@kernel
def fixed_tables(work: int) -> int:
    """Of a block with the standard's codes."""
    for symbol in range(288 + 32):
        length = 5 if symbol >= 288 else 9 if 144 <= symbol < 256 else 7 if 256 <= symbol < 280 else 8
        put8(work + _LENGTHS, symbol, length)
    return _build_all(work, 288, 32)


@kernel
def read_tables(work: int, source: int, position: int) -> int:
    """Of a block with its own codes. Returns the position of its data, or -1 if they are not valid."""
    lengths, word = work + _LENGTHS, peek(source, position)
    first_count, distance_count, given = (word & 31) + 257, (word >> 5 & 31) + 1, (word >> 10 & 15) + 4
    for index in range(19):
        # The order is 16, 17, 18, 0, and then outwards from 8: 8, 7, 9, 6 and so on.
        symbol = (16 + index) % 19 if index < 4 else 9 - (index >> 1) if index & 1 else 6 + (index >> 1)
        put8(lengths, symbol, peek(source, position + 14 + 3 * index) & 7 if index < given else 0)
    if not _build(work, work + DISTANCES, _PRECODE_BITS, _LITERALS, lengths, 19):
        return -1
    position, filled = position + 14 + 3 * given, 0
    while filled < first_count + distance_count:
        word = peek(source, position)
        entry = get32(work + DISTANCES, word & (1 << _PRECODE_BITS) - 1)
        length, times, extra = entry >> 16, 1, 0
        if length >= 16:
            if length == 16 and not filled:
                return -1
            extra = 7 if length == 18 else length - 14
            times = (word >> (entry & 63) & (1 << extra) - 1) + (11 if length == 18 else 3)
            length = get8(lengths, filled - 1) if length == 16 else 0
        position += (entry & 63) + extra
        while times:
            put8(lengths, filled, length)
            filled, times = filled + 1, times - 1
    is_valid = filled == first_count + distance_count and _build_all(work, first_count, distance_count)
    return position if is_valid else -1


@inlined
def literal_share(work: int) -> int:
    """How many of 256 codes in the block are literals, going by the lengths of the codes."""
    share = 0
    for symbol in range(256):
        share += 1 << _MAX_BITS >> get8(work + _LENGTHS, symbol) & (1 << _MAX_BITS) - 1
    return share >> _MAX_BITS - 8
