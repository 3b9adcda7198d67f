"""The compiled loop of pre-aggregation. Its program is a table of steps, so a batch costs one call.

A step works on registers, each of which holds one 64-bit value for every row of a block.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from gateway.engine.numeric.quotients import divide
from gateway.engine.plan import GREATEST
from gateway.engine.selection.kernel import find_slot
from gateway.engine.vectors import Rows, bits_of, value_at
from gateway.native.memory import (
    address_of,
    allocate,
    get32,
    get64,
    get_signed32,
    inlined,
    instruction,
    is_below,
    kernel,
    move,
    put64,
)

# A step is an operation, its `target` and `source` registers, and up to three integers.
# LOAD(values, width, least): a column's values, less `least`.
# UNLESS_NULL(validity, first bit, value): the source, or the value where a column is NULL.
# SET(value).
# NUMBERS(values): 64-bit values, one for each selected row in turn.
# STORE(address, stride, addend): writes the target and the addend out, for each selected row in turn.
# LOOK_UP(codes, span): the target's code. `codes[span]` is for a value that is out of range.
# FIND_SLOT(table, bits): the target's slot in a hash table, whose empty slots hold NO_KEY.
# PLACE(span, stride, least): adds the source as a digit of a group's number. Out of range, it drops the row.
# SPREAD(lanes - 1, groups): sends dropped rows to a spare group, and parts neighbouring rows, so that none
#   waits for the last one's store.
# FLOOR(divisor, least), ROUND(divisor), TRUNCATE(divisor), TO_FLOAT(divisor): the target, divided.
# SHIFT(bits), ABS, RANK, WHOLE: of the target. See `Arithmetic`.
# QUOTIENT(places): replaces the operands, from the target on, with the parts, which end at the source.
# ADD, SUBTRACT, MULTIPLY, their forms for floats, DIVIDE_FLOATS, LESS, EQUAL, AND, OR: the target and the
#   source.
# CHOOSE: the source where the target is not zero, and elsewhere the register after the source.
# UNLESS_ZERO(value): the source where the target is not zero, and elsewhere the value.
# COUNT, SUM, SUM_FLOATS, MIN, MAX(accumulators): of the source, into the groups that the target numbers.
LOAD, UNLESS_NULL, NUMBERS, STORE, QUOTIENT, FLOOR, ROUND, TRUNCATE = range(8)
SET, LOOK_UP, PLACE, SPREAD, FIND_SLOT, TO_FLOAT = range(8, 14)
ADD, SUBTRACT, MULTIPLY, ADD_FLOATS, SUBTRACT_FLOATS, MULTIPLY_FLOATS, DIVIDE_FLOATS = range(14, 21)
SHIFT, ABS, RANK, WHOLE, LESS, EQUAL, AND, OR, CHOOSE, UNLESS_ZERO = range(21, 31)
COUNT, SUM, SUM_FLOATS, MIN, MAX = range(31, 36)
NO_KEY = -1
# As the target of an accumulation, it stands for the one group of all rows.
NO_REGISTER = -1
_STEP_WORDS = 6
_BLOCK_ROWS = 512
_DROPPED = -(1 << 40)
_NAN, _INFINITY, _WITHOUT_SIGN = 0x7FF8 << 48, 0x7FF0 << 48, (1 << 63) - 1
# The bits of 2**53.
_HUGE = 0x434 << 52
_WORD, _DOUBLE = ir.IntType(64), ir.DoubleType()

Step: TypeAlias = tuple[int, int, int, int, int, int]
_Loop: TypeAlias = Callable[[int, int, int, int, int, int, int], int]


def _on_floats(name: str) -> Any:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        operands = (builder.bitcast(each, _DOUBLE) for each in (first, second))
        return builder.bitcast(getattr(builder, name)(*operands), _WORD)

    return instruction(emit)


_add_floats, _subtract_floats, _multiply_floats, _divide_floats = map(
    _on_floats, ("fadd", "fsub", "fmul", "fdiv")
)


@instruction
def _quotient(builder: Any, value: Any, divisor: Any) -> Any:
    return builder.bitcast(builder.fdiv(*(builder.sitofp(x, _DOUBLE) for x in (value, divisor))), _WORD)


@instruction
def _whole_quotient(builder: Any, value: Any, addend: Any, divisor: Any) -> Any:
    """Unsigned, so that the sum cannot overflow."""
    return builder.udiv(builder.add(value, addend), divisor)


@instruction
def _rounded_down(builder: Any, value: Any) -> Any:
    """A double's floor. It is GREATEST for one that is huge, is not a number, or is zero with a sign."""
    number = builder.bitcast(value, _DOUBLE)
    floor = builder.call(builder.module.declare_intrinsic("llvm.floor", [_DOUBLE]), [number])
    is_small = builder.icmp_unsigned("<", builder.and_(value, _WORD(_WITHOUT_SIGN)), _WORD(_HUGE))
    is_usual = builder.and_(is_small, builder.icmp_signed("!=", value, _WORD(~_WITHOUT_SIGN)))
    return builder.select(is_usual, builder.fptosi(floor, _WORD), _WORD(GREATEST))


@instruction
def _chosen(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """A choice without a branch, which data would often mispredict."""
    return builder.select(builder.icmp_signed("!=", test, _WORD(0)), then, otherwise)


@inlined
def _load(target: int, values: int, width: int, least: int, rows: int, first: int, count: int) -> int:
    for n in range(count):
        put64(target, n, value_at(values, width, get32(rows, first + n) if rows else first + n) - least)
    return 0


@inlined
def _compute(operation: int, target: int, source: int, a: int, b: int, c: int, count: int) -> int:
    for n in range(count):
        x, y = get64(target, n), get64(source, n)
        if operation == LOOK_UP:
            x = get_signed32(a, x if is_below(x, b) else b)
        elif operation == PLACE:
            x += (y - c) * b if is_below(y - c, a) else _DROPPED
        elif operation == SPREAD:
            x = (b if x < 0 else x) + (n & a) * (b + 1)
        elif operation == SET:
            x = a
        elif operation == TO_FLOAT:
            x = _quotient(x, a)
        elif operation == ADD:
            x += y
        elif operation == SUBTRACT:
            x -= y
        elif operation == MULTIPLY:
            x *= y
        elif operation == LESS:
            x = int(x < y)
        elif operation == EQUAL:
            x = int(x == y)
        elif operation == AND:
            x &= y
        elif operation == OR:
            x |= y
        elif operation == CHOOSE:
            x = _chosen(x, y, get64(source, _BLOCK_ROWS + n))
        elif operation == UNLESS_ZERO:
            x = _chosen(x, y, a)
        elif operation == SHIFT:
            x >>= a
        elif operation == ABS:
            x = abs(x)
        elif operation == FIND_SLOT:
            x = find_slot(a, b, NO_KEY, x)
        elif operation == WHOLE:
            x = _rounded_down(x)
        elif operation == RANK:
            size = min(x & _WITHOUT_SIGN, _INFINITY + 1)
            x = _chosen((x < 0) & (size <= _INFINITY), -size - a, size)
        elif operation == DIVIDE_FLOATS:
            # An underflow spoils the sum, and so does a divisor that may have overflowed.
            quotient = _divide_floats(x, y)
            is_lost = (quotient << 1 == 0) & (x << 1 != 0) | (y & _WITHOUT_SIGN == _INFINITY)
            x = _NAN if is_lost else quotient
        elif operation == ADD_FLOATS:
            x = _add_floats(x, y)
        elif operation == SUBTRACT_FLOATS:
            x = _subtract_floats(x, y)
        else:
            # An underflow, which PostgreSQL refuses, spoils the sum.
            product = _multiply_floats(x, y)
            x = _NAN if (product << 1 == 0) & (x << 1 != 0) & (y << 1 != 0) else product
        put64(target, n, x)
    return 0


@inlined
def _divide(operation: int, target: int, divisor: int, least: int, count: int) -> int:
    """Divides by a constant. Doubles do that exactly for values of up to 51 bits, and far quicker."""
    above = divisor >> 1 if operation == ROUND else 0
    below = divisor - 1 if operation == FLOOR else above
    sizes = divisor
    for n in range(count):
        sizes |= abs(get64(target, n))
    is_small = is_below(sizes, 1 << 51)
    for n in range(count if is_small else 0):
        x = get64(target, n)
        put64(target, n, int(_chosen(x >> 63, x - below, x + above) / divisor) - least)
    for n in range(0 if is_small else count):
        x = get64(target, n)
        whole = _whole_quotient(abs(x), _chosen(x >> 63, below, above), divisor)
        put64(target, n, _chosen(x >> 63, -whole, whole) - least)
    return 0


@inlined
def _folded(operation: int, held: int, value: int) -> int:
    if operation == COUNT:
        return held + 1
    if operation == SUM:
        return held + value
    if operation == SUM_FLOATS:
        return int(_add_floats(held, value))
    return min(held, value) if operation == MIN else max(held, value)


@inlined
def _accumulate(operation: int, groups: int, source: int, totals: int, b: int, c: int, count: int) -> int:
    if groups == 0:
        held = get64(totals, 0)
        for n in range(count):
            held = _folded(operation, held, get64(source, n))
        put64(totals, 0, held)
    for n in range(count if groups else 0):
        group = get64(groups, n)
        put64(totals, group, _folded(operation, get64(totals, group), get64(source, n)))
    return 0


def _specialised(loop: _Loop, first: int, *others: int) -> _Loop:
    """A function like `loop`, in which each of these operations has a copy of its own, free of branches."""
    otherwise = _specialised(loop, *others) if others else loop

    def choose(operation: int, target: int, source: int, a: int, b: int, c: int, count: int) -> int:
        if operation == first or not has_others:
            return loop(int(np.int64(first)), target, source, a, b, c, count)
        return otherwise(operation, target, source, a, b, c, count)

    has_others = bool(others)
    return inlined(choose)


_compute_any = _specialised(_compute, *range(SET, COUNT))
_accumulate_any = _specialised(_accumulate, *range(COUNT, MAX + 1))


@inlined
def _unless_null(
    target: int, source: int, validity: int, first_bit: int, value: int, rows: int, first: int, count: int
) -> int:
    # A loop that may read and write the same places through two addresses does not become vector code.
    move(target, source, 0 if source == target else 8 * count)
    for start in range(0, count, 64):
        size = min(count - start, 64)
        word = bits_of(validity, first_bit, rows, first + start, size)
        for n in range(size):
            put64(target, start + n, _chosen(word >> n & 1, get64(target, start + n), value))
    return 0


@inlined
def _run_step(step: int, registers: int, rows: int, first: int, count: int) -> int:
    operation, a, b, c = get64(step, 0), get64(step, 3), get64(step, 4), get64(step, 5)
    target, source = (
        registers + get64(step, 1) * _BLOCK_ROWS * 8,
        registers + get64(step, 2) * _BLOCK_ROWS * 8,
    )
    if operation == LOAD and b == 4:
        return _load(target, a, 4, c, rows, first, count)
    if operation == LOAD and b == 8:
        return _load(target, a, 8, c, rows, first, count)
    if operation == LOAD and b == 2:
        return _load(target, a, 2, c, rows, first, count)
    if operation == LOAD:
        return _load(target, a, 16, c, rows, first, count)
    if operation == NUMBERS:
        return _load(target, a, 8, 0, 0, first, count)
    if operation == STORE:
        for n in range(count):
            put64(a + (first + n) * b, 0, get64(target, n) + c)
        return 0
    if FLOOR <= operation <= TRUNCATE:
        return _divide(operation, target, a, b, count)
    if operation == QUOTIENT:
        for n in range(count):
            divide(target, n, _BLOCK_ROWS, a)
        return 0
    if operation == UNLESS_NULL:
        return _unless_null(target, source, a, b, c, rows, first, count)
    if COUNT <= operation <= MAX:
        return _accumulate_any(
            operation, 0 if get64(step, 1) == NO_REGISTER else target, source, a, b, c, count
        )
    return _compute_any(operation, target, source, a, b, c, count)


@kernel
def _run(steps: int, step_count: int, rows: int, row_count: int, registers: int) -> int:
    for first in range(0, row_count, _BLOCK_ROWS):
        for number in range(step_count):
            step = steps + number * _STEP_WORDS * 8
            _run_step(step, registers, rows, first, min(_BLOCK_ROWS, row_count - first))
    return 0


def run_steps(steps: Sequence[Step], rows: Rows, count: int) -> None:
    """Runs the steps on `count` rows, which `rows` lists."""
    program = np.array(steps, np.int64)
    registers = allocate((max(max(step[1:3]) for step in steps) + 1) * _BLOCK_ROWS, np.int64)
    selected = 0 if rows is None else address_of(rows)
    _run(address_of(program), len(steps), selected, count, address_of(registers))


def evaluated(steps: Sequence[Step], count: int) -> NDArray[np.int64]:
    """What the steps leave in the first register, for each of a batch's rows."""
    values = allocate(count, np.int64)
    run_steps([*steps, (STORE, 0, 0, address_of(values), 8, 0)], None, count)
    return values


def loading(register: int, operand: tuple[int, int, int, int], least: int, if_null: int | None) -> list[Step]:
    """The steps that read a column. With no `if_null`, its NULLs come out as anything."""
    load: Step = (LOAD, register, 0, operand[0], operand[1], least)
    return [load] if if_null is None else [load, *masking(register, operand, if_null)]


def masking(register: int, operand: tuple[int, int, int, int], if_null: int) -> list[Step]:
    """The steps that change a register to `if_null` where a column is NULL."""
    _, _, validity, first_bit = operand
    return [(UNLESS_NULL, register, register, validity, first_bit, if_null)] if validity else []
