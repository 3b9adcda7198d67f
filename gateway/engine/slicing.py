"""Filters, regroups and sorts a rollup with the engine's own kernels, which start faster than DuckDB does."""

import weakref
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gateway.engine.arrays import STRINGS, as_dictionary, integers, typed, whole
from gateway.engine.conditions import Condition, columns_in
from gateway.engine.plan import Slice, UnsuitablePlanError
from gateway.engine.preaggregation.aggregator import Preaggregator
from gateway.engine.selection.selector import Selector
from gateway.engine.vectors import Vector, take
from gateway.types.core import SqlType
from gateway.types.forms import raw_values

_FEW_ROWS = 1 << 15
# By the id of a rollup, for as long as it lives. A vector remembers its bounds.
_VECTORS: dict[int, tuple[weakref.ref[pa.Table], dict[str, Vector]]] = {}


class RollupRows:
    """The rows of a rollup that satisfy some conditions. Its columns are named by their positions."""

    def __init__(
        self, rollup: pa.Table, conditions: Sequence[Condition], types: Mapping[str, SqlType]
    ) -> None:
        self._rollup = rollup
        tested = self._vectors(set[str]().union(*map(columns_in, conditions)))
        self._rows = Selector(conditions, types).rows(tested, len(rollup))

    def _vectors(self, names: Iterable[str]) -> dict[str, Vector]:
        if (key := id(self._rollup)) not in _VECTORS:
            # The callback runs no Python code, so a cancel cannot leave the entry to the id's next owner.
            _VECTORS[key] = weakref.ref(self._rollup, partial(_VECTORS.pop, key)), {}
        _, known = _VECTORS[key]
        for name in set(names) - known.keys():
            known[name] = Vector(whole(self._rollup.column(int(name))))
        return known

    def table(self) -> pa.Table:
        if self._rows is None:
            return self._rollup
        arrays = (take(whole(each), self._rows) for each in self._rollup.columns)
        return pa.table(
            [as_dictionary(x) if x.type == STRINGS else x for x in arrays], schema=self._rollup.schema
        )

    def sliced(self, plan: Slice) -> pa.RecordBatch:
        """Raises `UnsuitablePlanError` if the groups are too many, or if there are none."""
        if not (count := len(self._rollup if self._rows is None else self._rows)):
            raise UnsuitablePlanError
        # With no memory for hash tables, it gives one set of rows.
        aggregator = Preaggregator(plan.grouping, {}, is_brief=count < _FEW_ROWS)
        added = [*aggregator.add(self._vectors(plan.columns), self._rows, count)]
        (arrays,) = (*added, *(rows for parts in aggregator.finish() for part in parts for rows in part))
        return _arranged(plan, arrays)


def _quotient(*operands: pa.Array) -> pa.Array:
    """Raises `UnsuitablePlanError` unless all quotients are ordinary numbers, which no guard changes."""
    if any(each.null_count for each in operands):
        raise UnsuitablePlanError
    dividends, divisors = (
        raw_values(x, np.float64) if x.type == pa.float64() else integers(x) for x in operands
    )
    try:
        with np.errstate(all="raise"):
            return typed(dividends / divisors, pa.float64())
    except FloatingPointError:
        raise UnsuitablePlanError from None


def _arranged(plan: Slice, arrays: list[pa.Array]) -> pa.RecordBatch:
    arrays = [x.dictionary_decode() if isinstance(x, pa.DictionaryArray) else x for x in arrays]
    for position in plan.counts:
        if arrays[position].null_count:
            arrays[position] = arrays[position].fill_null(0)
    arrays += [_quotient(arrays[dividend], arrays[divisor]) for dividend, divisor in plan.quotients]
    batch = pa.RecordBatch.from_arrays([arrays[n] for n in plan.outputs], [f"c{n}" for n in plan.outputs])
    if not plan.order:
        return batch[: plan.limit]
    keys: list[tuple[pa.Array, str]] = []
    for position, descending, nulls_first in plan.order:
        if arrays[position].null_count:
            keys.append((arrays[position].is_null(), "descending" if nulls_first else "ascending"))
        keys.append((arrays[position], "descending" if descending else "ascending"))
    named = {str(n): array for n, (array, _) in enumerate(keys)}
    options = pc.SortOptions([(str(n), way) for n, (_, way) in enumerate(keys)])
    order = pc.call_function("sort_indices", [pa.record_batch(named)], options)
    return pc.call_function("take", [batch, order[: plan.limit]])
