"""Numbers the values of a fact's own column. The last number is NULL's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.engine.arrays import integers, typed
from gateway.engine.plan import GREATEST, LEAST, Formula, UnsuitablePlanError
from gateway.engine.preaggregation import kernel
from gateway.engine.preaggregation.formulas import magnitude, steps_of
from gateway.engine.preaggregation.kernel import Step
from gateway.engine.vectors import Vector, encoded, encoded_by_runs
from gateway.native.memory import address_of

# Integers that are spread wider than this may still be few, such as dates written as 20240131.
_WIDE_SPAN = 1 << 14
# A longer one seldom lies wholly within another stripe's, and finding that out costs as much as grouping.
_LONG_DICTIONARY = 1 << 13


class TooManyGroupsError(UnsuitablePlanError):
    """The keys have too many possible values for each to have an accumulator."""


@dataclass(frozen=True, slots=True)
class Numbering:
    """A mapping of a column's values to small numbers.

    The values are `span` multiples of `grain` from the `lowest`, or the entries of a dictionary.
    """

    lowest: int
    span: int
    grain: int = 1
    dictionary: pa.Array | None = None
    # A dimension's codes need none.
    has_null: bool = True
    # Whether the dictionary has the values of a sorted column, in their order.
    ascends: bool = False

    @property
    def count(self) -> int:
        return self.span + self.has_null

    @property
    def is_exact(self) -> bool:
        """Whether no value has two numbers, as it may where several dictionaries were joined."""
        return (
            self.dictionary is None or self.ascends or len(self.dictionary.unique()) == len(self.dictionary)
        )

    def covers(self, other: "Numbering") -> bool:
        return not other.span or self.lowest <= other.lowest <= self.lowest + self.span - other.span

    def steps(
        self, vector: Vector, own: "Numbering", register: int, alive: list[object]
    ) -> list[Step] | None:
        """The steps that renumber a vector from its `own` numbering to this one.

        None if this lacks a value.
        """
        if self.dictionary is None or own.dictionary is None:
            if self.dictionary is not own.dictionary or not self.covers(own):
                return None
        elif own.dictionary is not self.dictionary and not own.dictionary.equals(self.dictionary):
            if own.span > min(self.span, _LONG_DICTIONARY):
                return None
            known, wanted = pc.SetLookupOptions(self.dictionary), own.dictionary
            if (places := pc.call_function("index_in", [wanted], known)).null_count:
                return None
            alive.append(codes := np.append(integers(places), self.span).astype(np.int32))
            look_up = (kernel.LOOK_UP, register, 0, address_of(codes), own.span, 0)
            return [*kernel.loading(register, vector.operand, 0, -1), look_up]
        if self.grain == 1:
            return kernel.loading(register, vector.operand, self.lowest, self.span)
        loaded = kernel.loading(register, vector.operand, 0, (self.lowest + self.span) * self.grain)
        return [*loaded, (kernel.FLOOR, register, 0, self.grain, self.lowest, 0)]

    def widened(self, earlier: "Numbering", is_cheap: bool) -> "Numbering":
        """Also covers the earlier values, if they are near or groups are few, for later batches."""
        if self.dictionary is not None and earlier.dictionary is not None and is_cheap:
            both = pc.unique(pa.concat_arrays([earlier.dictionary, self.dictionary]))
            return replace(self, span=len(both), dictionary=both, ascends=False)
        if self.dictionary is not None or earlier.dictionary is not None:
            return self
        lowest = min(self.lowest, earlier.lowest)
        span = max(self.lowest + self.span, earlier.lowest + earlier.span) - lowest
        return replace(self, lowest=lowest, span=span) if span <= 1.5 * self.span + 8 else self

    def values(self, codes: NDArray[Any], type: pa.DataType) -> pa.Array:
        nulls = codes == self.span
        if self.dictionary is None:
            return typed((codes + self.lowest) * self.grain, type, nulls)
        if self.dictionary.type != pa.string():
            return typed(np.append(integers(self.dictionary), 0)[codes], type, nulls)
        return pa.DictionaryArray.from_arrays(typed(codes, pa.int32(), nulls), self.dictionary, safe=False)


def numbered(vector: Vector, grain: int, room: int) -> tuple[Vector, Numbering]:
    """The column, perhaps as codes, and the numbering that fits it.

    A key that is the only one has `room` for so many numbers.
    """
    if vector.dictionary is None and vector.array.type != pa.string():
        low, high = (bound // grain for bound in vector.bounds)
        if grain > 1 and max(-low, high) * grain > 2**62:
            raise UnsuitablePlanError  # infinity has no place on a grid
        is_wide = high - low >= _WIDE_SPAN and grain == 1
        if is_wide and room and (runs := encoded_by_runs(vector)) is not None:
            return Vector(runs), Numbering(0, len(runs.dictionary), 1, runs.dictionary, ascends=True)
        if not is_wide or high - low < room or (coded := encoded(vector.numbers)) is None:
            return vector, Numbering(low, high - low + 1, grain)
        entries = coded.dictionary.cast(pa.int64())
        vector = Vector(pa.DictionaryArray.from_arrays(coded.indices, entries, safe=False))
    elif vector.dictionary is None:
        if (coded := encoded(vector.array)) is None:
            raise TooManyGroupsError
        vector = Vector(coded)
    assert vector.dictionary is not None
    return vector, Numbering(0, len(vector.dictionary), 1, vector.dictionary)


def computed(formula: Formula, vectors: Mapping[str, Vector], count: int) -> Vector:
    """The values of a key that has a formula."""
    magnitude(formula, vectors)  # raises if it could overflow
    values = kernel.evaluated(steps_of(formula, vectors, 0), count)
    nulls = values == LEAST
    vector = Vector(typed(values, pa.int64(), nulls if nulls.any() else None))
    if vector.bounds[1] == GREATEST:
        raise UnsuitablePlanError  # a double had no floor among the integers
    return vector
