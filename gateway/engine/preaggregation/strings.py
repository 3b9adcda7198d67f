"""Strings as the keys of hash tables."""

import random

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.engine.preaggregation import hash_kernel, kernel
from gateway.engine.preaggregation.accumulators import FREE
from gateway.engine.preaggregation.kernel import Step
from gateway.engine.vectors import Vector
from gateway.native.memory import address_of, allocate

NULL_SIZE = -1
# A record has a hash, an address and a size.
_WORDS = 3


class StringNumbers:
    """Numbers a dimension's strings, and finds those of facts among them on any number of threads.

    The strings are `numbers` from 0 up to `count`, and all others are `NO_KEY`.
    """

    def __init__(self, strings: pa.Array) -> None:
        self._strings, self._seed = Vector(strings), random.getrandbits(63)
        self._keys = allocate(_WORDS * len(strings), np.int64)
        self._slots = np.zeros(2 << len(strings).bit_length(), np.int64)
        self.count = 0
        self.numbers = self._found(self._strings, adds=True)
        # The last dictionary that facts had, which the next batch often shares, and its entries' numbers.
        self._latest: tuple[pa.Array, pa.Array] | None = None

    def of(self, vector: Vector) -> Vector:
        dictionary, latest = vector.dictionary, self._latest
        if dictionary is None or len(dictionary) > len(vector):
            return Vector(pa.array(self._found(vector)))
        if not (latest and latest[0] is dictionary):
            latest = self._latest = dictionary, pa.array(self._found(Vector(dictionary)).astype(np.int32))
        return Vector(latest[1].take(vector.array.indices))

    def _found(self, vector: Vector, adds: bool = False) -> NDArray[np.int64]:
        count = len(vector)
        records, numbers = allocate(_WORDS * count, np.int64), allocate(count, np.int64)
        positions, size, base = allocate(count, np.int32), np.zeros(1, np.int64), address_of(records)
        marking = [(kernel.SET, FREE, 0, 0, 0, 0), (kernel.STORE, FREE, 0, base, 8 * _WORDS, 0)]
        kernel.run_steps([*marking, *storing(vector, base + 8, 8 * _WORDS)], None, count)
        hash_kernel.partition(base, count, 0, _WORDS, self._seed, 1, address_of(size), address_of(positions))
        table = np.array([address_of(self._slots), len(self._slots) - 1, address_of(self._keys), self.count])
        self.count = hash_kernel.number(
            base, address_of(positions), count, 0, _WORDS, address_of(table), adds, address_of(numbers)
        )
        return numbers


def storing(vector: Vector, place: int, stride: int) -> list[Step]:
    """The steps that store each string's address and size, from a place on. They do not keep it alive."""
    strings = vector.array if vector.dictionary is None else vector.dictionary
    _, offsets, data = strings.buffers()
    first, start, end = offsets.address + 4 * strings.offset, FREE, FREE + 1
    if vector.dictionary is None:
        steps = [(kernel.LOAD, start, 0, first, 4, 0), (kernel.LOAD, end, 0, first + 4, 4, 0)]
    elif len(strings):
        steps = [
            step
            for register, table in ((start, first), (end, first + 4))
            for step in (
                *kernel.loading(register, vector.operand, 0, 0),
                (kernel.LOOK_UP, register, 0, table, len(strings) - 1, 0),
            )
        ]
    else:
        steps = [(kernel.SET, register, 0, 0, 0, 0) for register in (start, end)]
    return [
        *steps,
        (kernel.SUBTRACT, end, start, 0, 0, 0),
        *kernel.masking(end, vector.nulls, NULL_SIZE),
        (kernel.STORE, start, 0, place, stride, 0 if data is None else data.address),
        (kernel.STORE, end, 0, place + 8, stride, 0),
    ]
