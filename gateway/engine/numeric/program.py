"""An expression over Arrow columns of integers, floats, numerics and their text, with PostgreSQL's digits.

Compiled code takes the usual rows. Those that it declines, and batches too small to be worth loading Numba
for, are computed value by value with `numeric_math`, which also words every error.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, Decimal
from functools import cache, partial
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gateway.cancellation import checkpoint
from gateway.engine.numeric.steps import DECLINED, STEP_WORDS, VALUE_BYTES, Op
from gateway.types import values
from gateway.types.core import FLOAT8, INT8, NUMERIC, SqlType
from gateway.types.exact import numeric, numeric_wide
from gateway.types.exact import numeric_math as exact

# An input column's position, or an operation followed by its operands.
Term: TypeAlias = "int | tuple[Op, *tuple[Term, ...]]"

OPERATIONS: dict[Op, Callable[..., Decimal | None]] = {
    Op.NEGATE: exact.negate,
    Op.ABS: exact.absolute,
    Op.TRIM_SCALE: exact.trim_scale,
    Op.SQRT: exact.sqrt,
    Op.EXP: exact.exp,
    Op.LN: exact.ln,
    Op.LOG10: exact.log10,
    Op.ADD: exact.add,
    Op.SUBTRACT: exact.subtract,
    Op.MULTIPLY: exact.multiply,
    Op.DIVIDE: exact.divide,
    Op.DIVIDE_WHOLE: exact.divide_whole,
    Op.REMAINDER: exact.remainder,
    Op.POWER: exact.power,
    Op.LOG: exact.log,
    Op.ROUND: exact.rounded,
    Op.TRUNC: partial(exact.rounded, mode=ROUND_DOWN),
    Op.FLOOR: partial(exact.rounded, mode=ROUND_FLOOR),
    Op.CEIL: partial(exact.rounded, mode=ROUND_CEILING),
    Op.COMPARE: exact.compare,
    Op.VAR_POP: partial(exact.variance, sample=False, root=False),
    Op.VAR_SAMP: partial(exact.variance, sample=True, root=False),
    Op.STDDEV_POP: partial(exact.variance, sample=False, root=True),
    Op.STDDEV_SAMP: partial(exact.variance, sample=True, root=True),
}
_PLAIN_QUOTIENTS = [[*reads, Op.DIVIDE, Op.TO_WIDE] for reads in product((Op.INTEGER, Op.FIXED), repeat=2)]
_FEW_ROWS = 32
_WIDE = NUMERIC.arrow
_WIDE_FIELDS = list(_WIDE)
_NO_RESTS = pa.repeat(numeric_wide.NO_REST, 2048)


@dataclass(frozen=True, slots=True)
class Program:
    """A compiled expression. Its `result` is a wide numeric, a float8, or the int8 of a comparison."""

    term: Term
    result: SqlType = NUMERIC

    def __call__(self, *columns: pa.Array) -> pa.Array:
        if len(columns[0]) < _FEW_ROWS:
            return self._by_value(columns)
        array, declined = self._compiled(columns)
        if declined is None:
            return array
        return numeric_wide.overlay(array, declined, self._by_value([c.filter(declined) for c in columns]))

    def _by_value(self, columns: Sequence[pa.Array]) -> pa.Array:
        return _each_row(partial(_evaluate, self.term), columns, self.result)

    def _compiled(self, columns: Sequence[pa.Array]) -> tuple[pa.Array, np.ndarray | None]:
        """Runs the compiled code, and also gives the rows that it declined, if any."""
        # Imported here, since Numba takes longer to load than most commands take to run.
        from gateway.engine.numeric import kernel, quotients

        rows = len(columns[0])
        states = np.zeros(rows, np.uint8)
        columns = [_readable(column) for column in columns]
        reads = [_read_step(column, states) for column in columns]
        is_wide = self.result == NUMERIC
        outputs = [pa.allocate_buffer(rows * width) for width in ((8, 8, 8, 16) if is_wide else (8,))]
        write = Op.TO_WIDE if is_wide else Op.TO_INTEGER if self.result == INT8 else Op.TO_FLOAT8
        steps = [*_postfix(self.term, reads), (write, 0, *(each.address for each in outputs))]
        words = np.array([(*step, *[0] * (STEP_WORDS - len(step))) for step in steps], np.int64)
        stack = pa.allocate_buffer(VALUE_BYTES * len(steps))
        validity = pa.py_buffer(np.zeros(rows // 8 + 1, np.uint8))
        addresses = (pa.py_buffer(words).address, stack.address, pa.py_buffer(states).address)
        is_quotient = [step[0] for step in steps] in _PLAIN_QUOTIENTS
        is_done = is_quotient and quotients.run(addresses[0], validity.address, rows)
        declined = (
            states == DECLINED if not is_done and kernel.run(*addresses, validity.address, rows) else None
        )
        if not is_wide:
            return pa.Array.from_buffers(self.result.arrow, rows, [validity, *outputs]), declined
        *limbs, scales = (
            pa.Array.from_buffers(_WIDE_FIELDS[place].type, rows, [validity, buffer])
            for place, buffer in zip((0, 1, 2, 4), outputs, strict=True)
        )
        rests = _NO_RESTS[:rows] if rows <= len(_NO_RESTS) else pa.repeat(numeric_wide.NO_REST, rows)
        return pa.Array.from_buffers(_WIDE, rows, [validity], children=[*limbs, rests, scales]), declined


def by_value(operation: Callable[..., Decimal | None], *columns: pa.Array) -> pa.Array:
    """A wide column from a strict function that has no compiled form."""
    return _each_row(lambda row: None if None in row else operation(*row), columns, NUMERIC)


def _postfix(term: Term, reads: Sequence[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    if isinstance(term, int):
        yield reads[term]
        return
    for operand in term[1:]:
        yield from _postfix(operand, reads)
    yield (term[0],)


def _readable(column: pa.Array) -> pa.Array:
    return pa.concat_arrays([column]) if column.offset else column


def _read_step(column: pa.Array, states: np.ndarray) -> tuple[int, ...]:
    """Declines the rows of a wide column that its limbs do not hold."""
    type = column.type
    # A struct's buffers are its own bitmap, and then each field's bitmap and values.
    at = [buffer.address if buffer else 0 for buffer in column.buffers()]
    if pa.types.is_decimal(type):
        return Op.FIXED, *at, type.scale
    if type == pa.string():
        return Op.TEXT, *at
    if not pa.types.is_struct(type):
        return Op.INTEGER if type == pa.int64() else Op.FLOAT8 if type == pa.float64() else Op.FLOAT4, *at
    if type != _WIDE:
        return Op.MIXED, at[0], at[2], type[0].type.scale, at[4]
    rests = column.field("rest")
    _, offsets, text = rests.buffers()
    spelt = (text or b"")[: np.frombuffer(offsets, np.int32)[len(rests)]]
    if bytes(spelt).strip(numeric_wide.NO_REST.encode()):
        states[np.asarray(pc.not_equal(rests, numeric_wide.NO_REST).fill_null(False))] = DECLINED
    return Op.WIDE, at[0], at[2], at[4], at[6], at[11]


def _evaluate(term: Term, row: Sequence[Decimal | None]) -> Decimal | None:
    if isinstance(term, int):
        return row[term]
    operands = [_evaluate(operand, row) for operand in term[1:]]
    return None if None in operands else OPERATIONS[term[0]](*operands)


def _each_row(
    compute: Callable[[Sequence[Decimal | None]], Decimal | None], columns: Sequence[pa.Array], type: SqlType
) -> pa.Array:
    @cache
    def once(*texts: str | None) -> Any:
        checkpoint()
        value = compute([text if text is None else Decimal(text) for text in texts])
        if value is None or type == NUMERIC:
            return value
        return int(value) if type == INT8 else values.from_text(str(value), FLOAT8)

    # Rows are remembered by their text, since 1.0 and 1.00 are equal as keys.
    texts = ([None if value is None else str(value) for value in _decimals(column)] for column in columns)
    return values.to_arrow(list(map(once, *texts)), type)


def _decimals(array: pa.Array) -> Sequence[Decimal | int | None]:
    if array.type == _WIDE:
        return numeric_wide.to_decimals(array)
    if pa.types.is_struct(array.type):
        pairs = zip(array.flatten()[0].to_pylist(), numeric_wide.scales_of(array).tolist(), strict=True)
        return [None if value is None else exact.rounded(value, scale) for value, scale in pairs]
    if array.type == pa.string():
        return [None if text is None else numeric.from_text(text) for text in array.to_pylist()]
    if pa.types.is_floating(array.type):
        digits = numeric.FLOAT_DIGITS["float4" if array.type == pa.float32() else "float8"]
        return [None if x is None else numeric.from_text(f"{x:.{digits}g}") for x in array.to_pylist()]
    return list(array.to_pylist())
