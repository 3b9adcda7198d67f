"""DEFLATE, decoded from six places at once and without branches.

An ordinary decoder cannot start a code until it has finished the last, and often mispredicts whether the next
is a literal. But a decoder started at a wrong bit soon falls into step with the right one. So lanes start at
guessed places in a block, and fill each other's waits. A lane's results are used from the first position that
the lane before it also reached, so a guess decides only the speed.

Each step of a lane takes a few literals and then a match, of which any may be absent, and lists them. The
output is made from the lists.

It gives up on a chunk that is nearly all matches, where libdeflate is quicker, and on whatever is unusual or
wrong. libdeflate then reads the chunk or refuses it.
"""

from gateway.formats.orc.huffman import (
    DISTANCE_BITS,
    DISTANCES,
    FIRST_BITS,
    FIRSTS,
    LINK,
    LITERAL,
    MATCH,
    SHORT_LITERALS,
    SHORT_MATCHES,
    TABLES_END,
    fixed_tables,
    literal_share,
    look_up,
    peek,
    read_tables,
    value_of,
)
from gateway.formats.orc.lz import repeat
from gateway.native.memory import (
    big_endian,
    get8,
    get16,
    get32,
    get_signed32,
    inlined,
    kernel,
    move,
    put8,
    put32,
    put64,
    rarely,
    shift_right,
    stack_space,
)

_LANES, _MOST_STEPS = 6, 500
# One `peek` has the bits for the short run of literals and a match, and another for the rest of the long run.
_SHORT_RUN, _LONG_RUN = 2, 7
# With this many literals among 256 codes, the long run is the quicker.
_MANY_LITERALS = 200
_LANE_SLOTS = _MOST_STEPS + 48
# The slots after the lanes' are for steps taken one at a time.
_SERIAL, _SERIAL_STEPS = _LANES * _LANE_SLOTS, 64
_ARRAY = 4 * (_SERIAL + _SERIAL_STEPS + 16)
# For each step: where it starts in the input, the sum of its literals' entries, its length's entry, its
# distance's entry, and the bits that the last was found by.
_POSITIONS, _TOTALS, _LENGTHS, _DISTANCES, _WORDS = (TABLES_END + n * _ARRAY for n in range(5))
# Each step has a word for its literals. They are stored as whole entries, whose last byte is the literal, so
# both the words and their bytes run downwards: an entry's other bytes fall where nothing has been stored yet.
_LITERALS = TABLES_END + 7 * _ARRAY
_WORK_BYTES = _LITERALS + 8
# A match is plain if one copy of so many bytes makes it.
_PLAIN_BYTES = 32
# After the output's capacity comes room for a step's copies, and then the input, which lanes read beyond.
_INPUT = 4 * _PLAIN_BYTES
SPARE_BYTES = _INPUT + 17 * _LANE_SLOTS
# Flags of a length.
_NOT_PLAIN, _END = 1 << 30, 1 << 14
_STORED, _FIXED_CODES, _OWN_CODES = range(3)
# zlib's blocks hold 16,383 codes.
_USUAL_BLOCK_BITS = 8 * 16_384

# A step's slot, the bits not yet used, and the sum of its literals' entries.
_Run = tuple[int, int, int]

_work_area = stack_space(_WORK_BYTES)


@inlined
def _begun(step: int, lane: int) -> _Run:
    return lane * _LANE_SLOTS + step, 0, 0


@inlined
def _peeked(work: int, source: int, run: _Run) -> _Run:
    slot, _, total = run
    return slot, peek(source, get32(work + _POSITIONS, slot) + (total & 255)), total


@inlined
def _with_literal(work: int, run: _Run, index: int) -> _Run:
    """Any other code has the entry 0, so it is not passed, and the look-ups after it find it again."""
    slot, word, total = run
    entry = get32(work + SHORT_LITERALS, word & (1 << FIRST_BITS) - 1)
    put32(work + _LITERALS + 4 - index, -2 * slot, entry)
    return slot, shift_right(word, entry & 63), total + entry


@inlined
def _list(work: int, slot: int, total: int, length: int, distance: int, word: int) -> int:
    put32(work + _TOTALS, slot, total)
    put32(work + _LENGTHS, slot, length)
    put32(work + _DISTANCES, slot, distance)
    put32(work + _WORDS, slot, word)
    put32(work + _POSITIONS, slot + 1, get32(work + _POSITIONS, slot) + (total + length + distance & 255))
    return 0


@inlined
def _end_with_any_code(work: int, source: int, run: _Run) -> int:
    slot, word, total = _peeked(work, source, run)
    first = look_up(work + FIRSTS, FIRST_BITS, word)
    if first & LITERAL:
        put8(work + _LITERALS + 7 - (total // LITERAL & 7), -8 * slot, first >> 16)
        return _list(work, slot, total + LITERAL + (first & 63), 0, 0, 0)
    length, word = value_of(first, word) << 16 | first & 63, shift_right(word, first & 63)
    if first & MATCH:
        return _list(work, slot, total, length, look_up(work + DISTANCES, DISTANCE_BITS, word), word)
    return _list(work, slot, total, length | _END << 16, 0, 0)


@inlined
def _end_step(work: int, source: int, run: _Run) -> int:
    slot, word, total = run
    length = get32(work + SHORT_MATCHES, word & (1 << FIRST_BITS) - 1)
    word = shift_right(word, length & 63)
    # The table of distances has zeros before it, for a step with no match.
    distance = get32(work + DISTANCES - 4 * MATCH, word & (1 << DISTANCE_BITS) - 1 | length & MATCH)
    if rarely((length | distance) & LINK):
        return _end_with_any_code(work, source, run)
    return _list(work, slot, total, length, distance, word)


@inlined
def _take_steps_in_lanes(work: int, source: int, steps: int, run: int) -> int:
    for step in range(steps):
        a, b, c = _begun(step, 0), _begun(step, 1), _begun(step, 2)
        d, e, f = _begun(step, 3), _begun(step, 4), _begun(step, 5)
        # The lanes take turns within a step, since a processor looks only a few dozen instructions ahead.
        for first, stop in ((0, run - _SHORT_RUN), (run - _SHORT_RUN, run)):
            a, b, c = _peeked(work, source, a), _peeked(work, source, b), _peeked(work, source, c)
            d, e, f = _peeked(work, source, d), _peeked(work, source, e), _peeked(work, source, f)
            for n in range(first, stop):
                a, b, c = _with_literal(work, a, n), _with_literal(work, b, n), _with_literal(work, c, n)
                d, e, f = _with_literal(work, d, n), _with_literal(work, e, n), _with_literal(work, f, n)
        _end_step(work, source, a)
        _end_step(work, source, b)
        _end_step(work, source, c)
        _end_step(work, source, d)
        _end_step(work, source, e)
        _end_step(work, source, f)
    return 0


@kernel
def _run_lanes(work: int, source: int, position: int, gap: int, steps: int, share: int) -> int:
    """Lanes start `gap` bits apart. Returns the bits that they passed in 16 steps, on average."""
    for lane in range(_LANES):
        put32(work + _POSITIONS, lane * _LANE_SLOTS, position + lane * gap)
    if share < _MANY_LITERALS:
        _take_steps_in_lanes(work, source, steps, _SHORT_RUN)
    else:
        _take_steps_in_lanes(work, source, steps, _LONG_RUN)
    bits = 0
    for start in range(0, _SERIAL, _LANE_SLOTS):
        bits += get32(work + _POSITIONS, start + steps) - get32(work + _POSITIONS, start)
    return bits * 16 // (_LANES * steps)


@kernel
def _write(work: int, start: int, stop: int, target: int, out: int, capacity: int) -> int:
    """Writes the steps from slot `start` up to `stop`.

    Returns the new `out` times 2**16, plus the slot after the step that ended the block if one did. Or -1.
    """
    # This loop becomes vector code. A step with no match will copy bytes that no store is waiting to reach.
    for slot in range(start, stop):
        length = get32(work + _LENGTHS, slot) >> 16
        distance = value_of(get32(work + _DISTANCES, slot), get32(work + _WORDS, slot))
        put32(work + _LENGTHS, slot, length | _NOT_PLAIN * (length > min(distance, _PLAIN_BYTES)))
        put32(work + _DISTANCES, slot, distance if length else -2 * _PLAIN_BYTES)
    for slot in range(start, stop):
        put64(target + out, 0, big_endian(work + _LITERALS - 8 * slot))
        out += get8(work + _TOTALS + 1, 4 * slot)
        length, origin = get32(work + _LENGTHS, slot), out - get_signed32(work + _DISTANCES, slot)
        if rarely(origin < 0):
            return -1
        if rarely(out + length > capacity):
            length &= _NOT_PLAIN - 1
            if length == _END and out <= capacity:
                return out << 16 | slot + 1
            if out + length > capacity or origin == out:
                return -1
            repeat(target + out, out - origin, length)
        else:
            move(target + out, target + origin, _PLAIN_BYTES)
        out += length
    return out << 16


@kernel
def _take_steps(work: int, source: int, position: int, cursor: int, stop: int) -> int:
    """Decodes single codes until it meets a lane's slot from `cursor` up to `stop`. Returns its last slot."""
    put32(work + _POSITIONS, _SERIAL, position)
    for slot in range(_SERIAL, _SERIAL + _SERIAL_STEPS):
        _end_with_any_code(work, source, (slot, 0, 0))
        position = get32(work + _POSITIONS, slot + 1)
        while cursor < stop and get32(work + _POSITIONS, cursor) < position:
            cursor += 1
        if cursor < stop and get32(work + _POSITIONS, cursor) == position:
            return slot + 1
    return _SERIAL + _SERIAL_STEPS


@kernel
def inflate(source: int, size: int, target: int, capacity: int, least_share: int) -> int:
    """Returns the size inflated, or -1. After its capacity, `target` has `size` and SPARE_BYTES more.

    It gives up at once if fewer than `least_share` of 256 codes in the first block are literals.
    """
    work, end = _work_area(), 8 * size
    move(target + capacity + _INPUT, source, size)
    source, positions = target + capacity + _INPUT, work + _POSITIONS
    position = out = is_last = density = 0
    expected = _USUAL_BLOCK_BITS
    while not is_last:
        word, position = peek(source, position), position + 3
        is_last, coding = word & 1, word >> 1 & 3
        if coding == _STORED:
            at = source + (position + 7 >> 3)
            length = get16(at, 0)
            position = 8 * (at - source + 4 + length)
            if length ^ get16(at, 1) != 0xFFFF or position > end or out + length > capacity:
                return -1
            move(target + out, at + 4, length)
            out += length
            continue
        if coding == _FIXED_CODES:
            fixed_tables(work)
        elif coding == _OWN_CODES:
            position = read_tables(work, source, position)
        if position < 0 or coding > _OWN_CODES:
            return -1
        share = literal_share(work)
        if share < least_share and not out:
            return -1
        lane, cursor, steps, begun, ending = _LANES, 0, 0, position, 0
        while not ending:
            if position >= end:
                return -1
            if lane == _LANES and not density:
                density = _run_lanes(work, source, position, min(end - position, 2048) // _LANES, 12, share)
            if lane == _LANES:
                # Steps beyond the block's end are wasted, so the rounds are fitted to its likely size.
                done = position - begun
                bits = min(end - position, expected // 48 + abs(expected - done))
                left = bits * 16 // density
                span = left // (_LANES * (left // (_LANES * (_MOST_STEPS - 40)) + 1))
                if span >= 4:
                    steps, lane, cursor = span + span // 48 + 8, 0, 0
                    density = _run_lanes(work, source, position, span * density // 16, steps, share)
            stop = lane * _LANE_SLOTS + steps if lane < _LANES else 0
            while cursor < stop and get32(positions, cursor) < position:
                cursor += 1
            if lane < _LANES and cursor == stop:
                lane += 1
                cursor = lane * _LANE_SLOTS
                continue
            if lane < _LANES and get32(positions, cursor) == position:
                start, cursor = cursor, stop
            else:
                start, stop = _SERIAL, _take_steps(work, source, position, cursor, stop)
            result = _write(work, start, stop, target, out, capacity)
            if result < 0:
                return -1
            out, ending = result >> 16, result & 0xFFFF
            position = get32(positions, ending or stop)
        expected = position - begun
        if position > end:
            return -1
    return out
