"""Turns batches of facts into one row, or a few, for each group."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.engine.allowance import Allowance, Loan
from gateway.engine.plan import Buckets, GroupKey, Preaggregation, UnsuitablePlanError
from gateway.engine.preaggregation import kernel
from gateway.engine.preaggregation.accumulators import FREE, GROUP, Accumulators, Groups, nullable_inputs
from gateway.engine.preaggregation.dimensions import BucketCodes, DimensionCodes
from gateway.engine.preaggregation.formulas import magnitude
from gateway.engine.preaggregation.hashing import HashedGroups, is_string
from gateway.engine.preaggregation.kernel import Step
from gateway.engine.preaggregation.keys import Numbering, TooManyGroupsError, computed, numbered
from gateway.engine.vectors import Rows, Vector, take

# Each batch earns this many accumulators, and one more for every two rows.
_FEW_GROUPS = 4096
_FIRST_SETS = 4
# With so many rows for each, unused accumulators cost less than finding out which values a key has.
_ROWS_AN_ACCUMULATOR = 4
# The kernel marks a row that a join drops by adding a larger negative number to its group's.
_MOST_JOINED = 1 << 39


class Preaggregator:
    """Aggregates one pass, on any number of threads. A row has the attributes, the keys and the measures."""

    def __init__(
        self,
        plan: Preaggregation,
        staged: Mapping[int, pa.Table],
        threads: int = 1,
        memory: Allowance | None = None,
        is_brief: bool = False,
    ) -> None:
        self._plan, self._threads, self._loan = plan, threads, Loan(memory or Allowance(0))
        self._dimensions = [
            BucketCodes(x) if isinstance(x, Buckets) else DimensionCodes(x, staged[x.stage], plan.is_final)
            for x in plan.dimensions
        ]
        self._all_codes = [Numbering(0, each.count, has_null=False) for each in self._dimensions]
        # While groups are few, one set of accumulators for all codes costs less than one for each batch.
        self._is_large = (joined := prod(each.count for each in self._dimensions)) > _FEW_GROUPS
        if joined > _MOST_JOINED:
            raise UnsuitablePlanError
        # A thread takes a set from here while it adds a batch.
        self._idle: list[Accumulators] = []
        # Sets that each took a stretch of a sorted key, and so may share no groups but those at their ends.
        self._stretches: list[Accumulators] = []
        # Keys that change with every batch must not spend more on accumulators than grouping saves.
        self._allowance = _FIRST_SETS * plan.most_groups
        self._is_dense, self._is_brief = True, is_brief
        self._hashed: HashedGroups | None = None
        self._lock = threading.Lock()
        self._extending = [x for x in self._dimensions if isinstance(x, DimensionCodes) and x.extends]
        self._computed = {key.column: key.formula for key in plan.keys if key.formula is not None}
        self._summed = [each.formula for each in plan.partials if each.function == "sum"]
        self._other_formulas = [
            *(each.formula for each in plan.partials if each.function != "sum" and each.formula != 1),
            *(each.condition for each in plan.partials if each.condition != 1),
            *(each.formula for each in plan.dimensions if isinstance(each, Buckets)),
        ]

    def add(self, vectors: Mapping[str, Vector], rows: Rows, count: int) -> Iterator[list[pa.Array]]:
        """Yields whatever rows cannot be held back until `finish`. `count` is the number of `rows`."""
        if self._extending or self._computed:
            vectors, rows = self._extended(vectors, rows, count), None
        for formula in self._other_formulas:
            magnitude(formula, vectors)  # raises if it could overflow
        size = max((magnitude(each, vectors) for each in self._summed), default=0)
        try:
            if self._is_dense:
                yield from self._add_densely(vectors, rows, count, size * count)
                return
        except TooManyGroupsError:
            if not self._plan.is_final:
                raise
            self._is_dense = False
        joining = self._grouping(self._all_codes, (), vectors, [])
        assert joining is not None
        self._hash_tables().add(joining, vectors, rows, count, size)

    def finish(self) -> Iterator[Sequence[Iterator[list[pa.Array]]]]:
        """The rows that were held back, in rounds. Threads may share a round's parts, which are lazy.

        All of one round must be done before the next is asked for.
        """
        sets = [*self._idle[:1], *(each for each in self._idle[1:] if not self._idle[0].absorb(each))]
        is_whole = self._plan.is_final and len(sets) == 1 and not (self._hashed or self._stretches)
        if not self._plan.is_final or (is_whole and all(x.is_exact for x in sets[0].keys)):
            yield [(self._rows_of(self._groups_of(each)) for each in sets)]
            return
        sets += self._stretches
        yield [*map(self._inner_groups if not self._hashed and _lie_apart(sets) else self._hashed_in, sets)]
        if self._hashed:
            yield [map(self._rows_of, each) for each in self._hashed.parts()]

    def _extended(self, vectors: Mapping[str, Vector], rows: Rows, count: int) -> dict[str, Vector]:
        """Only the `rows` of the vectors, and beside them those that are computed or looked up."""
        kept = {name: x if rows is None else Vector(take(x.array, rows)) for name, x in vectors.items()}
        for dimension in self._extending:
            dimension.extend(kept, count)
        return kept | {name: computed(formula, kept, count) for name, formula in self._computed.items()}

    def _add_densely(
        self, vectors: Mapping[str, Vector], rows: Rows, count: int, growth: int
    ) -> Iterator[list[pa.Array]]:
        keys = self._numbered(vectors, count)
        joined = [each.numbering(vectors, self._is_large) for each in self._dimensions]
        nullable = nullable_inputs(self._plan.partials, vectors)
        self._allowance += _FEW_GROUPS + count // 2
        alive: list[object] = []
        try:
            totals = self._idle.pop()
        except IndexError:
            totals = None
        fits = totals and growth <= totals.room and nullable <= totals.nullable
        fits = fits and totals and all(map(Numbering.covers, totals.keys, joined))
        steps = self._grouping(totals.keys, keys, vectors, alive) if totals and fits else None
        if totals is None or steps is None:
            if totals:
                yield from self._retire(totals)
            totals = self._fresh([*joined, *(own for _, own in keys)], nullable, totals)
            steps = self._grouping(totals.keys, keys, vectors, alive)
            assert steps is not None
        totals.spend(growth)
        kernel.run_steps(steps + totals.steps(vectors), rows, count)
        self._idle.append(totals)

    def _numbered(self, vectors: Mapping[str, Vector], count: int) -> list[tuple[Vector, Numbering]]:
        """Strings are numbered last, since that is slow and the other keys may already be too many."""
        found: dict[GroupKey, tuple[Vector, Numbering]] = {}
        is_alone = len(self._plan.keys) == 1 and all(each.count == 1 for each in self._dimensions)
        room = min(self._plan.most_groups - 1, count // _ROWS_AN_ACCUMULATOR) if is_alone else 0
        for key in sorted(self._plan.keys, key=is_string):
            found[key] = numbered(vectors[key.column], key.grain, room)
            if prod(own.count for _, own in found.values()) > self._plan.most_groups:
                raise TooManyGroupsError
        return [found[key] for key in self._plan.keys]

    def _retire(self, totals: Accumulators) -> Iterator[list[pa.Array]]:
        """Gives a set's rows, or else adds them to those that other sets may have for the same groups."""
        if not self._plan.is_final:
            yield self._rows_of(self._groups_of(totals))
        elif _ends_of(totals):
            self._loan.add(2 * totals.nbytes)
            self._stretches.append(totals)
        else:
            yield from self._hashed_in(totals)

    def _hashed_in(
        self, totals: Accumulators, found: NDArray[np.intp] | None = None
    ) -> Iterator[list[pa.Array]]:
        """Lazy work with no rows, which adds the `found` groups of a set, or all, to the hash tables."""
        if len(found := totals.found() if found is None else found):
            self._hash_tables().absorb(totals, found, *self._keys_of(totals, found))
        yield from ()

    def _inner_groups(self, stretch: Accumulators) -> Iterator[list[pa.Array]]:
        found = stretch.found()
        is_end = (found == 0) | (found == stretch.keys[0].span - 1)
        yield from self._hashed_in(stretch, found[is_end])
        yield self._rows_of(self._groups_of(stretch, found[~is_end]))

    def _hash_tables(self) -> HashedGroups:
        with self._lock:
            self._hashed = self._hashed or HashedGroups(self._plan, self._threads, self._loan)
            return self._hashed

    def _fresh(
        self, keys: list[Numbering], nullable: frozenset[str], earlier: Accumulators | None
    ) -> Accumulators:
        if earlier:
            is_cheap = prod(key.count for key in earlier.keys) <= _FEW_GROUPS
            wider = [new.widened(old, is_cheap) for new, old in zip(keys, earlier.keys, strict=True)]
            keys = wider if prod(key.count for key in wider) <= self._plan.most_groups else keys
            nullable |= earlier.nullable
        groups = prod(key.count for key in keys)
        self._allowance -= groups if earlier else 0
        if groups > self._plan.most_groups or self._allowance < 0:
            raise TooManyGroupsError
        return Accumulators(keys, self._plan.partials, nullable, self._is_brief)

    def _grouping(
        self,
        numberings: Sequence[Numbering],
        keys: Sequence[tuple[Vector, Numbering]],
        vectors: Mapping[str, Vector],
        alive: list[object],
    ) -> list[Step] | None:
        """The steps that number each row's group; None if a key has a value that the numberings lack."""
        joined = zip(self._dimensions, numberings, strict=False)
        digits = [(each.steps(vectors, FREE), codes.count, codes.lowest) for each, codes in joined]
        for numbering, (vector, own) in zip(numberings[len(digits) :], keys, strict=True):
            if (loading := numbering.steps(vector, own, FREE, alive)) is None:
                return None
            digits.append((loading, numbering.count, 0))
        steps: list[Step] = [(kernel.SET, GROUP, 0, 0, 0, 0)]
        stride = 1
        for loading, count, least in digits:
            steps += [*loading, (kernel.PLACE, GROUP, FREE, count, stride, least)]
            stride *= count
        return steps

    def _groups_of(self, totals: Accumulators, found: NDArray[np.intp] | None = None) -> Groups:
        leading, measures = totals.results(self._plan.top, totals.found() if found is None else found)
        assert not isinstance(leading, slice)
        return Groups(*self._keys_of(totals, leading), measures)

    def _keys_of(self, totals: Accumulators, found: NDArray[np.intp]) -> tuple[NDArray[Any], list[pa.Array]]:
        """Of some dense groups: the number that their dimensions' codes make up, and the fact's own keys."""
        digits = zip(totals.keys, _digits(found, totals.keys), strict=True)
        joined, stride = np.zeros(len(found), np.int64), 1
        for dimension, (numbering, codes) in zip(self._dimensions, digits, strict=False):
            joined += (codes + numbering.lowest) * stride
            stride *= dimension.count
        own = zip(self._plan.keys, digits, strict=True)
        return joined, [numbering.values(codes, key.type.arrow) for key, (numbering, codes) in own]

    def _rows_of(self, groups: Groups) -> list[pa.Array]:
        codes = zip(self._dimensions, _digits(groups.joined, self._all_codes), strict=True)
        attributes = [array for dimension, each in codes for array in dimension.attributes(each)]
        return [*attributes, *groups.keys, *groups.measures]


def _ends_of(totals: Accumulators) -> tuple[int, int] | None:
    """The first and the last key of a set that has a stretch of one sorted key."""
    match totals.keys:
        case [Numbering(ascends=True, dictionary=keys)] if keys is not None:
            return keys[0].as_py(), keys[-1].as_py()
    return None


def _lie_apart(sets: Sequence[Accumulators]) -> bool:
    ends = sorted(filter(None, map(_ends_of, sets)))
    return len(ends) == len(sets) and all(before[1] <= after[0] for before, after in pairwise(ends))


def _digits(numbers: NDArray[Any], numberings: Sequence[Numbering]) -> Iterator[NDArray[Any]]:
    for numbering in numberings[:-1]:
        numbers, digit = np.divmod(numbers, numbering.count)
        yield digit
    if numberings:
        yield numbers
