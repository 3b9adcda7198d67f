"""Groups that are too many, or too scattered, for each possible one to have an accumulator.

Keys are shared out among a few tables by their hashes. So threads seldom wait for each other, no group is in
two tables, and nothing has to be merged at the end.
"""

import random
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.engine.allowance import Loan
from gateway.engine.arrays import typed
from gateway.engine.plan import LEAST, GroupKey, Preaggregation, UnsuitablePlanError
from gateway.engine.preaggregation import hash_kernel, kernel
from gateway.engine.preaggregation.accumulators import FREE, GROUP, Accumulators, Groups, nullable_inputs
from gateway.engine.preaggregation.kernel import Step
from gateway.engine.preaggregation.keys import Numbering
from gateway.engine.preaggregation.strings import NULL_SIZE, storing
from gateway.engine.vectors import Rows, Vector
from gateway.native.memory import address_of, allocate, copied

# The records of so many rows stay in the CPU's cache.
_BATCH_ROWS = 1 << 18
_MOST_TABLES = 16
_LONGEST_STRINGS = 2**31 - 1


@dataclass(eq=False)
class _Table:
    keys: NDArray[np.int64]
    totals: Accumulators
    slots: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))
    size: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class HashedGroups:
    """For any number of threads. With dimensions, a key starts with the number that their codes make up.

    Strings are not copied, so it keeps the columns that they lie in. `loan` counts its memory.
    """

    def __init__(self, plan: Preaggregation, threads: int, loan: Loan) -> None:
        self._plan, self._loan = plan, loan
        # Strings come last in a record. This is where each of the plan's keys starts.
        self._words, self._places = 1 + bool(plan.dimensions), {}
        for key in sorted(plan.keys, key=is_string):
            self._places[key] = self._words
            self._words += 1 + is_string(key)
        self._integers = self._words - 1 - 2 * sum(map(is_string, plan.keys))
        # A seed that files cannot know keeps their keys from all meeting in one slot.
        self._seed = random.getrandbits(63)
        self._tables = [
            _Table(np.empty((0, self._words), np.int64), self._accumulators(0, frozenset()))
            for _ in range(min(1 << (2 * threads - 1).bit_length(), _MOST_TABLES) if threads > 1 else 1)
        ]
        self._kept: dict[int, pa.Buffer] = {}

    def add(
        self, joining: list[Step], vectors: Mapping[str, Vector], rows: Rows, count: int, size: int
    ) -> None:
        """`joining` leaves the dimensions' number in GROUP. No row adds more than `size` to a sum."""
        steps = self._loading({key: vectors[key.column] for key in self._plan.keys})
        nullable = nullable_inputs(self._plan.partials, vectors)
        batches = -(-count // _BATCH_ROWS)
        for start, stop in pairwise(count * edge // batches for edge in range(batches + 1)):
            part = np.arange(start, stop, dtype=np.int32) if rows is None else rows[start:stop]
            for table, positions, numbers in self._numbered(joining, steps, part, len(part), nullable):
                table.totals.spend(size * len(numbers))
                numbering = (kernel.NUMBERS, GROUP, 0, address_of(numbers), 0, 0)
                own = positions + np.int32(start) if rows is None else part.take(positions)
                kernel.run_steps([numbering, *table.totals.steps(vectors)], own, len(numbers))

    def absorb(
        self, totals: Accumulators, found: NDArray[np.intp], joined: NDArray[Any], keys: Sequence[pa.Array]
    ) -> None:
        """Adds the `found` groups of dense accumulators, whose dimensions' numbers and own keys are given."""
        joined = np.ascontiguousarray(joined, np.int64)
        joining = [(kernel.NUMBERS, GROUP, 0, address_of(joined), 0, 0)]
        vectors = dict(zip(self._plan.keys, map(Vector, keys), strict=True))
        steps = self._loading(vectors)
        for table, positions, numbers in self._numbered(joining, steps, None, len(found), totals.nullable):
            table.totals.absorb_some(totals, found[positions], numbers)

    def parts(self) -> list[Iterator[Groups]]:
        """The groups of each table. They are lazy, so that threads can share the work."""
        return [self._groups(each) for each in self._tables if each.size]

    def _groups(self, table: _Table) -> Iterator[Groups]:
        found, measures = table.totals.results(self._plan.top, slice(table.size))
        keys = table.keys[found]
        joined = keys[:, 1] if self._plan.dimensions else keys[:0, 0]
        yield Groups(joined, [self._values(keys, each) for each in self._plan.keys], measures)

    def _values(self, keys: NDArray[np.int64], key: GroupKey) -> pa.Array:
        place = self._places[key]
        if not is_string(key):
            words = copied(keys[:, place])
            nulls = words == LEAST
            return typed(words, key.type.arrow, nulls if nulls.any() else None)
        sizes = keys[:, place + 1]
        is_valid = sizes != NULL_SIZE
        ends = np.concatenate(([0], (np.where(sizes < 0, sizes >> 56 & 15, sizes) * is_valid).cumsum()))
        if ends[-1] > _LONGEST_STRINGS:
            raise UnsuitablePlanError
        self._loan.add(int(ends[-1]))
        offsets, data = ends.astype(np.int32), pa.allocate_buffer(int(ends[-1]))
        hash_kernel.copy_strings(
            address_of(keys) + 8 * place, self._words, address_of(offsets), len(keys), data.address
        )
        validity = pa.py_buffer(np.packbits(is_valid, bitorder="little"))
        return pa.Array.from_buffers(pa.string(), len(keys), [validity, pa.py_buffer(offsets), data])

    def _loading(self, vectors: Mapping[GroupKey, Vector]) -> list[Step]:
        """The steps that fill in the fact's own keys. They store to a word's place in the first record."""
        steps: list[Step] = []
        for key, vector in vectors.items():
            place, stride = 8 * self._places[key], 8 * self._words
            if is_string(key):
                self._keep(vector)
                steps += storing(vector, place, stride)
                continue
            if vector.operand[1] == 8 and vector.bounds[0] == LEAST:
                raise UnsuitablePlanError  # it would be taken for NULL
            steps += kernel.loading(FREE, vector.operand, 0, LEAST)
            steps.append((kernel.STORE, FREE, 0, place, stride, 0))
        return steps

    def _keep(self, strings: Vector) -> None:
        data = (strings.array if strings.dictionary is None else strings.dictionary).buffers()[2]
        if data is not None and data.address not in self._kept:
            self._kept[data.address] = data
            self._loan.add(0 if strings.is_cached else data.size)

    def _numbered(
        self, joining: list[Step], loading: list[Step], rows: Rows, count: int, nullable: frozenset[str]
    ) -> Iterator[tuple[_Table, NDArray[np.int32], NDArray[np.int64]]]:
        """For each table, while it is locked: the positions of the rows that it takes, and their groups."""
        words, parts = self._words, len(self._tables)
        records, positions = allocate(count * words, np.int64), allocate(count * parts, np.int32)
        base, sizes = address_of(records), np.zeros(parts, np.int64)
        marking = [
            (kernel.STORE, GROUP, 0, 8 * n, 8 * words, 0) for n in range(1 + bool(self._plan.dimensions))
        ]
        steps = [*joining, *marking, *loading]
        steps = [(*x[:3], x[3] + base, *x[4:]) if x[0] == kernel.STORE else x for x in steps]
        kernel.run_steps(steps, rows, count)
        layout = self._integers, words
        hash_kernel.partition(
            base, count, *layout, self._seed, parts, address_of(sizes), address_of(positions)
        )
        waiting = {
            table: positions[n * count : n * count + size]
            for n, (table, size) in enumerate(zip(self._tables, sizes.tolist(), strict=True))
            if size
        }
        while waiting:
            table = next((each for each in waiting if not each.lock.locked()), None) or next(iter(waiting))
            own = waiting.pop(table)
            with table.lock:
                self._make_room(table, len(own), nullable)
                numbers = allocate(len(own), np.int64)
                state = np.array(
                    [address_of(table.slots), len(table.slots) - 1, address_of(table.keys), table.size]
                )
                table.size = hash_kernel.number(
                    base, address_of(own), len(own), *layout, address_of(state), True, address_of(numbers)
                )
                yield table, own, numbers

    def _make_room(self, table: _Table, count: int, nullable: frozenset[str]) -> None:
        capacity = len(table.keys)
        if table.size + count > capacity:
            grown = 1 << (table.size + count - 1).bit_length()
            self._loan.add((grown - capacity) * 8 * (self._words + 3 + len(self._plan.partials)))
            keys, capacity = allocate(grown * self._words, np.int64).reshape(grown, -1), grown
            keys[: table.size] = table.keys[: table.size]
            table.keys, table.slots = keys, allocate(2 * capacity, np.int64)
            table.slots.fill(0)
            hash_kernel.fill_slots(
                address_of(table.slots), 2 * capacity - 1, address_of(keys), table.size, self._words
            )
        elif nullable <= table.totals.nullable:
            return
        earlier, table.totals = table.totals, self._accumulators(capacity, nullable | table.totals.nullable)
        table.totals.absorb_some(earlier, slice(table.size), slice(table.size))

    def _accumulators(self, capacity: int, nullable: frozenset[str]) -> Accumulators:
        return Accumulators([Numbering(0, capacity, has_null=False)], self._plan.partials, nullable)


def is_string(key: GroupKey) -> bool:
    return bool(key.type.arrow == pa.string())
