"""The keys that survive one side of a join, as a condition on the other."""

from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.engine.arrays import STRINGS, integers
from gateway.lazy import lazy
from gateway.predicates.tree import NOTHING, Compare, In, Predicate, all_of
from gateway.types.core import SqlType

if TYPE_CHECKING:
    from gateway.engine.selection.key_sets import KeySet

# Past this, a set costs more to build than it saves.
_MOST_KEYS = 50_000


class JoinKeys:
    """A column of strings, exact numbers or moments, as a set. NULL matches nothing, and is left out."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        self._column = column.drop_null() if column.null_count else column
        self._is_text = column.type in (STRINGS, pa.string())

    @property
    def count(self) -> int:
        """The number of distinct keys."""
        return len(self.distinct) if self._is_text else self._counted_set[1]

    @property
    def is_unique(self) -> bool:
        return self.count == len(self._column)

    @property
    def key_set(self) -> "KeySet":
        return self._counted_set[0]

    @lazy
    def _integers(self) -> NDArray[np.int64]:
        return np.ascontiguousarray(integers(self._column.combine_chunks()), np.int64)

    @lazy
    def _counted_set(self) -> "tuple[KeySet, int]":
        # Imported here, since Numba takes longer to load than most commands take to run.
        from gateway.engine.selection.key_sets import key_set

        return key_set(self._integers)

    @lazy
    def distinct(self) -> pa.Array:
        """The distinct strings."""
        return pc.unique(self._column.cast(pa.string()))

    def predicate(self, column: str, type: SqlType) -> Predicate:
        """What statistics and readers can use of the keys. They take only values of the column's type."""
        if self._is_text:
            values = self.distinct.sort().to_numpy(zero_copy_only=False)
        else:
            values = np.sort(self._integers)
            values = values[np.concatenate(([True], values[1:] != values[:-1]))[: len(values)]]
        if type.name in ("int2", "int4"):
            limit = 1 << 8 * type.size - 1
            values = values[slice(*np.searchsorted(values, [-limit, limit]))]
        if not len(values):
            return NOTHING
        keys = values[[0, -1]].tolist()
        is_range = len(values) > _MOST_KEYS or (not self._is_text and keys[1] - keys[0] + 1 == len(values))
        keys = keys if is_range else values.tolist()
        if type.decimal:
            keys = [Decimal(f"{each}e-{type.decimal[1]}") for each in keys]
        if is_range:
            return all_of(Compare(column, ">=", keys[0]), Compare(column, "<=", keys[1]))
        return In(column, tuple(keys))
