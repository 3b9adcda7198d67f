"""Dense accumulators, which take batch after batch for as long as the keys keep their numbering."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.engine.arrays import typed
from gateway.engine.plan import GREATEST, LEAST, Formula, Part, Partial, Quotient, Top, UnsuitablePlanError
from gateway.engine.preaggregation import kernel
from gateway.engine.preaggregation.formulas import steps_of
from gateway.engine.preaggregation.kernel import Step
from gateway.engine.preaggregation.keys import Numbering
from gateway.engine.vectors import Vector
from gateway.native.memory import address_of, allocate, copied

# The registers of a row's group, of its group for one measure, and the first that is free.
GROUP, _OWN_GROUP, FREE = range(3)
_LANES = 4
_MOST_GROUPS_WITH_LANES = 256
_STARTS = {kernel.MIN: GREATEST, kernel.MAX: LEAST}
_OPERATIONS = {"count": kernel.COUNT, "sum": kernel.SUM, "min": kernel.MIN, "max": kernel.MAX}
_MERGES = {kernel.MIN: np.minimum, kernel.MAX: np.maximum}


Positions: TypeAlias = NDArray[np.intp] | slice
# The rows that a measure takes: those in which some columns are not NULL, and that meet a condition.
_Taken: TypeAlias = tuple[frozenset[str], Formula]


class Groups(NamedTuple):
    """Some groups: the number that their dimensions' codes make up, the fact's own keys, and the measures."""

    joined: NDArray[Any]
    keys: list[pa.Array]
    measures: list[pa.Array]


def nullable_inputs(partials: Sequence[Partial], vectors: Mapping[str, Vector]) -> frozenset[str]:
    """The columns whose NULLs keep rows of this batch out of a measure."""
    return frozenset(name for each in partials for name in each.known if vectors[name].array.null_count)


def _operation(partial: Partial) -> int:
    is_float = partial.function == "sum" and partial.type.name == "float8"
    return kernel.SUM_FLOATS if is_float else _OPERATIONS[partial.function]


def _column(partial: Partial, totals: NDArray[Any], nulls: NDArray[np.bool_] | None) -> pa.Array:
    if partial.type.name == "float8" and partial.function != "sum":
        totals = totals ^ (totals >> 63 & GREATEST)  # from ranks back to bits
    return typed(totals, partial.type.arrow, nulls)


class Accumulators:
    """The totals of each group. A group's number has a digit for each of the `keys`.

    Few groups get several lanes of totals, unless the set `is_brief`: for too few rows to repay merging them.
    """

    def __init__(
        self,
        keys: Sequence[Numbering],
        partials: Sequence[Partial],
        nullable: frozenset[str],
        is_brief: bool = False,
    ) -> None:
        self.keys, self.nullable, self._partials = keys, nullable, partials
        self._groups = prod(key.count for key in keys)
        # How much more a sum may grow.
        self.room = GREATEST
        # By the rows that they take: the operations, and the row of `_totals` that each has.
        self._places: dict[_Taken, dict[tuple[int, Formula | None], int]] = {}
        self._operations: list[int] = []
        self._place((frozenset(), 1), kernel.COUNT, None)
        self._counts = [self._place(self._taken(each), kernel.COUNT, None) for each in partials]
        self._values = [
            count
            if each.function == "count"
            else self._place(self._taken(each), _operation(each), each.formula)
            for each, count in zip(partials, self._counts, strict=True)
        ]
        self._lanes = _LANES if self._groups <= _MOST_GROUPS_WITH_LANES and not is_brief else 1
        size = self._lanes * (self._groups + 1)
        self._totals = allocate(len(self._operations) * size, np.int64).reshape(
            -1, self._lanes, self._groups + 1
        )
        self._totals[:] = np.array([_STARTS.get(each, 0) for each in self._operations])[:, None, None]
        first = address_of(self._totals)
        self._addresses = range(first, first + self._totals.nbytes, 8 * size)

    @property
    def nbytes(self) -> int:
        return int(self._totals.nbytes)

    def _taken(self, partial: Partial) -> _Taken:
        return self.nullable & partial.known, partial.condition

    def _place(self, taken: _Taken, operation: int, formula: Formula | None) -> int:
        places = self._places.setdefault(taken, {})
        if (operation, formula) not in places:
            places[operation, formula] = len(self._operations)
            self._operations.append(operation)
        return places[operation, formula]

    def steps(self, vectors: Mapping[str, Vector]) -> list[Step]:
        """The kernel's steps for one batch.

        They add a batch whose groups are numbered. A measure sends the rows that it skips to the spare group.
        """
        spread: Step = (kernel.SPREAD, GROUP, 0, self._lanes - 1, self._groups, 0)
        steps = [spread] if self.keys or len(self._places) > 1 else []
        for (skipped, condition), places in self._places.items():
            group = GROUP if self.keys or skipped else kernel.NO_REGISTER
            if condition != 1:
                steps += steps_of(condition, vectors, _OWN_GROUP)
                steps.append((kernel.UNLESS_ZERO, _OWN_GROUP, GROUP, self._groups, 0, 0))
                group = _OWN_GROUP
            for _, _, validity, first_bit in (vectors[name].nulls for name in skipped):
                if validity:
                    steps.append((kernel.UNLESS_NULL, _OWN_GROUP, group, validity, first_bit, self._groups))
                    group = _OWN_GROUP
            held: Formula | Quotient | None = None
            for (operation, formula), place in places.items():
                value, part = (formula.quotient, formula.position) if type(formula) is Part else (formula, 0)
                if value is not None and value is not held:
                    steps += steps_of(held := value, vectors, FREE)
                steps.append((operation, group, FREE + part, self._addresses[place], 0, 0))
        return steps

    def absorb(self, other: "Accumulators") -> bool:
        """Adds another thread's totals, if they are numbered alike."""
        if (self.keys, self.nullable) != (other.keys, other.nullable) or GREATEST - other.room > self.room:
            return False
        self.room -= GREATEST - other.room
        for place, operation in enumerate(self._operations):
            own, theirs = self._view(place, self._totals), self._view(place, other._totals)
            with np.errstate(all="ignore"):
                _MERGES.get(operation, np.add)(own, theirs, out=own)
        return True

    def _view(self, place: int, totals: NDArray[np.int64]) -> NDArray[Any]:
        is_float = self._operations[place] == kernel.SUM_FLOATS
        return np.asarray(totals[place]).view(np.float64 if is_float else np.int64)

    def absorb_some(self, other: "Accumulators", theirs: Positions, own: Positions) -> None:
        """Adds some groups of a set that has no more nullable columns than this one."""
        self.spend(GREATEST - other.room)
        sources = dict(
            zip((0, *self._counts, *self._values), (0, *other._counts, *other._values), strict=True)
        )
        for place, source in sources.items():
            held, merge = self._view(place, self._totals)[0], _MERGES.get(self._operations[place], np.add)
            with np.errstate(all="ignore"):
                if isinstance(own, slice):
                    merge(held[own], other._merged(source, theirs), out=held[own])
                else:
                    merge.at(held, own, other._merged(source, theirs))

    def spend(self, growth: int) -> None:
        """Notes that a sum may have grown by so much."""
        if growth > self.room:
            raise UnsuitablePlanError
        self.room -= growth

    def _merged(self, place: int, groups: Positions) -> NDArray[Any]:
        """One operation's totals, over all lanes."""
        totals = self._view(place, self._totals)
        if self._lanes == 1:
            return np.asarray(totals[0][groups])
        with np.errstate(all="ignore"):
            return np.asarray(_MERGES.get(self._operations[place], np.add).reduce(totals[:, groups]))

    def found(self) -> NDArray[np.intp]:
        """The groups that have rows."""
        return np.flatnonzero(self._merged(0, slice(self._groups)) != 0)

    def results(self, top: Top | None, found: Positions) -> tuple[Positions, list[pa.Array]]:
        """Those of the `found` groups that may be among the `top`, and their measures."""
        floats = (place for place, each in enumerate(self._operations) if each == kernel.SUM_FLOATS)
        if not all(np.isfinite(self._merged(place, found)).all() for place in floats):
            raise UnsuitablePlanError  # whether that is an error depends on the values that made it
        if top and (leading := self._leading(top, found)) is not None:
            found = leading if isinstance(found, slice) else found[leading]
        merged = {place: self._merged(place, found) for place in {*self._values, *self._counts}}
        if isinstance(found, slice):
            # A view would keep all the accumulators for as long as the result is cached.
            merged |= {place: copied(merged[place]) for place in self._values}
        return found, [
            _column(each, merged[value], merged[count] == 0 if count not in (0, value) else None)
            for each, value, count in zip(self._partials, self._values, self._counts, strict=True)
        ]

    def _leading(self, top: Top, found: Positions) -> NDArray[np.intp] | None:
        """Places among the `found`, or None for all. NULLs are kept."""
        value, count = self._values[top.partial], self._counts[top.partial]
        values = self._merged(value, found)
        is_null = self._merged(count, found) == 0 if count not in (0, value) else np.False_
        known = values[~is_null] if is_null.any() else values
        if len(known) <= top.count:
            return None
        rank = len(known) - top.count if top.descending else top.count - 1
        last = np.partition(known, rank)[rank]
        is_wanted = is_null | (values > last if top.descending else values < last)
        is_wanted[np.flatnonzero(~is_null & (values == last))[: None if top.ties else top.count]] = True
        return np.flatnonzero(is_wanted)
