"""A dimension as an array from key to code. Rows with the same attributes share a code."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.engine.arrays import STRINGS, integers, typed
from gateway.engine.plan import Buckets, Lookup, UnsuitablePlanError, computed_name
from gateway.engine.preaggregation import kernel
from gateway.engine.preaggregation.formulas import steps_of
from gateway.engine.preaggregation.kernel import Step
from gateway.engine.preaggregation.keys import Numbering
from gateway.engine.preaggregation.strings import StringNumbers
from gateway.engine.selection.key_sets import hash_table
from gateway.engine.vectors import Vector
from gateway.native.memory import address_of, allocate, get64, get_signed32, put32
from gateway.native.memory import kernel as compiled

# Keys that are spread wider than both of these are hashed.
_NARROW_SPAN, _SPAN_A_KEY = 1 << 20, 16
# The kernel marks a key of several columns that is out of range by adding a larger negative number.
_WIDEST_SPAN, _WIDEST_JOINT_SPAN = 2**64 - 1, 1 << 39
_FEW_CODES = 16


@compiled
def _put_codes(places: int, codes: int, count: int, unmatched: int, out: int) -> int:
    """Returns how many of the places repeat."""
    repeats = 0
    for n in range(count):
        repeats += get_signed32(out, get64(places, n)) != unmatched
        put32(out, get64(places, n), get64(codes, n))
    return repeats


class DimensionCodes:
    """A dimension's code for each key. There are `count` codes. A fact that the join drops gets -1."""

    def __init__(self, lookup: Lookup, table: pa.Table, is_exact: bool) -> None:
        """Unless `is_exact`, rows that mostly differ all get codes of their own."""
        for key in lookup.keys:
            if table[key].null_count:
                table = table.filter(table[key].is_valid())
        columns = [_plain(table[key]).combine_chunks() for key in lookup.keys]
        strings = [StringNumbers(x) if x.type in (STRINGS, pa.string()) else None for x in columns]
        keys = [each.numbers if each else _integers(x) for each, x in zip(strings, columns, strict=True)]
        # A fact's string is looked up by its number, which is a further vector under a name of its own.
        pairs = [*zip(lookup.fact_columns, strings, strict=True)]
        self._fact_columns = [computed_name(id(each)) if each else name for name, each in pairs]
        self._strings = {computed_name(id(each)): (name, each) for name, each in pairs if each}
        self._ranges = [
            (int(key.min()), int(key.max()) - int(key.min()) + 1) if len(key) else (0, 1) for key in keys
        ]
        self._span = prod(span for _, span in self._ranges)
        if self._span > (_WIDEST_JOINT_SPAN if keys[1:] else _WIDEST_SPAN):
            raise UnsuitablePlanError
        places, self._hashed = self._places(keys), None
        if self._span > max(_NARROW_SPAN, _SPAN_A_KEY * len(places)):
            self._hashed = hash_table(places, kernel.NO_KEY)
            places = self._hashed.places
        self._attributes = [table[name] for name in lookup.attributes]
        codes, examples = _group(self._attributes, table.num_rows, is_exact)
        # The last code of an outer join is for facts with no match: all its attributes are NULL.
        self._examples = pa.concat_arrays([pa.array(examples), pa.nulls(1, pa.int64())])
        self.count = max(len(examples) + (lookup.join == "left"), 1)
        unmatched = {"left": len(examples), "anti": 0}.get(lookup.join, -1)
        codes = np.full(len(places), -1) if lookup.join == "anti" else codes
        self._codes, repeats = self._by_place(places, codes, unmatched)
        if repeats and lookup.join in ("inner", "left"):
            raise UnsuitablePlanError  # the join multiplies facts
        self._lent = {computed_name(name): _plain(table[name]).combine_chunks() for name in lookup.lent}
        self._rows = self._by_place(places, np.arange(len(places)), -1)[0] if lookup.lent else None
        self.extends = bool(self._strings or self._lent)

    def _by_place(
        self, places: NDArray[np.int64], values: NDArray[Any], otherwise: int
    ) -> tuple[NDArray[np.int32], int]:
        """A table to look keys up in, and how many of the places repeat."""
        table = allocate((len(self._hashed.slots) if self._hashed else self._span) + 1, np.int32)
        table.fill(otherwise)
        values = np.ascontiguousarray(values, np.int64)
        return table, _put_codes(
            address_of(places), address_of(values), len(places), otherwise, address_of(table)
        )

    def extend(self, vectors: dict[str, Vector], count: int) -> None:
        """Adds to a batch the numbers of its strings, and the columns that it is lent."""
        vectors |= {name: numbers.of(vectors[column]) for name, (column, numbers) in self._strings.items()}
        if self._rows is not None:
            rows = kernel.evaluated(self._looking_up(self._rows, vectors, 0), count)
            found = typed(rows, pa.int64(), rows < 0 if rows.min() < 0 else None)
            vectors |= {name: Vector(column.take(found)) for name, column in self._lent.items()}

    def numbering(self, vectors: Mapping[str, Vector], narrows: bool) -> Numbering:
        """The codes that a batch can have. Facts often cover a small part of a calendar."""
        is_in_order = len(self._ranges) == 1 and not self._hashed
        if narrows and self.count > _FEW_CODES and is_in_order and self._codes[-1] < 0:
            first, last = (x - self._ranges[0][0] for x in vectors[self._fact_columns[0]].bounds)
            if 0 <= 2 * (min(last, self._span) - max(first, 0)) < self._span:
                codes = self._codes[max(first, 0) : min(last, self._span) + 1]
                lowest = int(codes.min(initial=self.count - 1, where=codes >= 0))
                return Numbering(lowest, max(int(codes.max()), lowest) - lowest + 1, has_null=False)
        return Numbering(0, self.count, has_null=False)

    def steps(self, vectors: Mapping[str, Vector], register: int) -> list[Step]:
        """The kernel's steps for the join. They leave each fact's code in the register."""
        return self._looking_up(self._codes, vectors, register)

    def _looking_up(
        self, table: NDArray[np.int32], vectors: Mapping[str, Vector], register: int
    ) -> list[Step]:
        """A key of several columns is counted as one number."""
        look_up: list[Step] = [(kernel.LOOK_UP, register, 0, address_of(table), len(table) - 1, 0)]
        if hashed := self._hashed:
            look_up.insert(0, (kernel.FIND_SLOT, register, 0, address_of(hashed.slots), hashed.bits, 0))
        if not all(vectors[name].has_numbers for name in self._fact_columns):
            raise UnsuitablePlanError
        operands = [vectors[name].operand for name in self._fact_columns]
        if len(operands) == 1:
            return [*kernel.loading(register, operands[0], self._ranges[0][0], kernel.NO_KEY), *look_up]
        steps: list[Step] = [(kernel.SET, register, 0, 0, 0, 0)]
        stride = self._span
        for operand, (lowest, span) in zip(operands, self._ranges, strict=True):
            stride //= span
            steps += kernel.loading(register + 1, operand, lowest, -1)
            steps.append((kernel.PLACE, register, register + 1, span, stride, 0))
        return steps + look_up

    def attributes(self, codes: NDArray[Any]) -> list[pa.Array]:
        rows = self._examples.take(codes)
        return [_plain(column).take(rows).combine_chunks() for column in self._attributes]

    def _places(self, keys: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
        places = np.zeros(len(keys[0]), np.int64)
        for key, (lowest, span) in zip(keys, self._ranges, strict=True):
            places *= span if keys[1:] else 0
            places += key
            places -= lowest
        return places


class BucketCodes:
    """Buckets as a dimension, whose codes are computed in place of being looked up."""

    def __init__(self, buckets: Buckets) -> None:
        self._formula, self.count = buckets.formula, buckets.count

    def numbering(self, vectors: Mapping[str, Vector], narrows: bool) -> Numbering:
        return Numbering(0, self.count, has_null=False)

    def steps(self, vectors: Mapping[str, Vector], register: int) -> list[Step]:
        return steps_of(self._formula, vectors, register)

    def attributes(self, codes: NDArray[Any]) -> list[pa.Array]:
        return [typed(codes, pa.int32())] if self.count > 1 else []


def _integers(keys: pa.Array) -> NDArray[Any]:
    if not Vector(keys).has_numbers:
        raise UnsuitablePlanError
    return integers(keys)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column without dictionaries, if it has several chunks whose own would have to be unified."""
    return column.cast(pa.string()) if column.type == STRINGS and column.num_chunks != 1 else column


def _numbers(column: pa.ChunkedArray) -> tuple[NDArray[Any], int]:
    """A number for each row's value, and a bound on them."""
    array = _plain(column).combine_chunks()
    if isinstance(array, pa.DictionaryArray):
        is_short = len(array.dictionary) < len(array)
        array = (
            array.dictionary.dictionary_encode().indices.take(array.indices)
            if is_short
            else array.dictionary_decode()
        )
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    return integers(encoded.indices), len(encoded.dictionary)


def _group(
    attributes: Sequence[pa.ChunkedArray], rows: int, is_exact: bool
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Each row's code, and a row that has each code."""
    codes: NDArray[Any] = np.zeros(rows, np.int64)
    count = min(rows, 1)
    # Integers are the quickest to number, and often tell all rows apart.
    for attribute in sorted(attributes, key=lambda each: not pa.types.is_integer(each.type)):
        numbers, bound = _numbers(attribute)
        if count > 1:
            numbers, bound = _numbers(pa.chunked_array([codes.astype(np.int64) * bound + numbers]))
        codes, count = numbers, bound
        if count == rows or (2 * count > rows > 1000 and not is_exact):
            return np.arange(rows), np.arange(rows)
    examples = np.empty(count, np.int64)
    examples[codes] = np.arange(rows)
    return codes, examples
