"""Drops the rows that fail a predicate, decoding each column only for the rows that are still left."""

import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from gateway.predicates.pruning import StatisticsOfColumn
from gateway.predicates.selection import Mask, Rows, among_short, look_up, positions, positions_within, take
from gateway.predicates.tree import AllOf, AnyOf, Compare, In, IsNull, Predicate, all_of, columns_of
from gateway.types.forms import raw_values

# Given a column and the rows wanted (None for all), their values. It is called once for each column.
ReadColumn: TypeAlias = Callable[[str, Rows], pa.Array]

_NUMPY = {"=": np.equal, "<>": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater}
_NUMPY[">="] = np.greater_equal
# A condition that keeps more than this share is left to the engine, which filters without copying.
_WORTH_APPLYING = 0.8
_MAX_TABLE_SPAN = 2**24
_DIGITS_IN_A_WORD = 18


class RowFilter:
    def __init__(self, predicate: Predicate, statistics_of: StatisticsOfColumn) -> None:
        terms: dict[frozenset[str], list[Predicate]] = {}
        for term in predicate.terms if isinstance(predicate, AllOf) else (predicate,):
            terms.setdefault(frozenset(columns_of(term)), []).append(term)
        self._steps = [(columns, all_of(*grouped)) for columns, grouped in terms.items()]
        if len(self._steps) > 1:
            self._steps.sort(key=lambda step: share_kept(step[1], statistics_of))
        self.columns: set[str] = set().union(*terms)

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch | None:
        return self.batch(batch.schema.names, len(batch), lambda name, rows: take(batch.column(name), rows))

    def batch(self, columns: Sequence[str], count: int, read: ReadColumn) -> pa.RecordBatch | None:
        """The matching rows among `count` rows, or None if none is left."""
        rows: Rows = None
        held: dict[str, pa.Array] = {}
        for done, (names, condition) in enumerate(self._steps, 1):
            held |= {name: read(name, rows) for name in names if name not in held}
            if not len(kept := _kept(condition, held, count)):
                return None
            if len(kept) <= count * _WORTH_APPLYING:
                count = len(kept)
                rows = kept if rows is None else rows.take(kept)
                needed = set(columns).union(*(later for later, _ in self._steps[done:]))
                held = {name: take(array, kept) for name, array in held.items() if name in needed}
        if not columns:
            return pa.RecordBatch.from_struct_array(pa.Array.from_buffers(pa.struct([]), count, [None]))
        held |= {name: read(name, rows) for name in dict.fromkeys(columns) if name not in held}
        return pa.RecordBatch.from_arrays([held[name] for name in columns], names=list(columns))


def _kept(condition: Predicate, arrays: dict[str, pa.Array], count: int) -> NDArray[np.int64]:
    """The rows that may pass. A range of numbers, or a set of integers as joins give, takes only one pass."""
    terms = condition.terms if isinstance(condition, AllOf) else (condition,)
    leaves = [leaf for term in terms if (leaf := _as_one_range(term, arrays))]
    sets = [leaf for leaf in leaves if isinstance(leaf, In)]
    if not leaves or len(leaves) < len(terms) or len(sets) > 1:
        return positions(matching(condition, arrays, count))
    low, high = (sets[0].values[0], sets[0].values[-1]) if sets else (-(2**63), 2**63 - 1)
    for leaf in leaves:
        if isinstance(leaf, Compare) and "<" not in leaf.operator:
            low = max(low, leaf.value + (leaf.operator == ">"))
        if isinstance(leaf, Compare) and ">" not in leaf.operator:
            high = min(high, leaf.value - (leaf.operator == "<"))
    if low > high:
        return np.empty(0, np.int64)
    table = _table(sets[0])[1][low - sets[0].values[0] :] if sets else None
    return positions_within(arrays[leaves[0].column], low, high, table)


def _as_one_range(term: Predicate, arrays: dict[str, pa.Array]) -> Compare | In | None:
    """The term over integers, if it keeps one range of them. A short decimal's are its digits."""
    if not isinstance(term, Compare | In):
        return None
    type = arrays[term.column].type
    if isinstance(term, Compare) and pa.types.is_decimal(type) and type.precision <= _DIGITS_IN_A_WORD:
        digits = Fraction(term.value) * 10**type.scale
        term = replace(term, value=digits.numerator if digits.denominator == 1 else digits)
    elif not _is_counted(type):
        return None
    return term if _is_one_range(term) else None


def _is_one_range(leaf: Compare | In) -> bool:
    """Whether the integers that it keeps lie in one range, which for a set is narrow enough for a table."""
    if isinstance(leaf, Compare):
        return leaf.operator != "<>" and isinstance(leaf.value, int)
    values = leaf.values
    is_of_integers = bool(values) and isinstance(values[0], int)
    return is_of_integers and not leaf.negated and values[-1] - values[0] < _MAX_TABLE_SPAN


def _is_counted(type: pa.DataType) -> bool:
    return bool(
        pa.types.is_signed_integer(type) or (pa.types.is_temporal(type) and not pa.types.is_interval(type))
    )


def share_kept(predicate: Predicate, statistics_of: StatisticsOfColumn) -> float:
    """Estimates a predicate's selectivity, as if values were spread evenly between their bounds."""
    if isinstance(predicate, AllOf | AnyOf):
        shares: Iterator[float] = (share_kept(term, statistics_of) for term in predicate.terms)
        return reduce(operator.mul, shares, 1.0) if isinstance(predicate, AllOf) else sum(shares)
    if isinstance(predicate, IsNull):
        return 0.9 if predicate.negated else 0.1
    statistics = statistics_of(predicate.column)
    low, high = statistics.minimum, statistics.maximum
    span = high - low + 1 if isinstance(low, int) and isinstance(high, int) else 0
    if isinstance(predicate, In) or predicate.operator in ("=", "<>"):
        equal = min(1.0, (len(predicate.values) if isinstance(predicate, In) else 1) / (span or 3))
        return 1 - equal if _is_negated(predicate) else equal
    below = float((predicate.value - low) / span) if span else 0.5
    return below if predicate.operator in ("<", "<=") else 1 - below


def _is_negated(leaf: Compare | In) -> bool:
    return leaf.negated if isinstance(leaf, In) else leaf.operator == "<>"


def matching(predicate: Predicate, arrays: dict[str, pa.Array], count: int) -> Mask:
    """The rows that may satisfy the predicate. A type that cannot be compared here keeps its values."""
    if isinstance(predicate, AllOf | AnyOf):
        if not predicate.terms:
            return np.full(count, isinstance(predicate, AllOf))
        masks = (matching(term, arrays, count) for term in predicate.terms)
        return reduce(operator.and_ if isinstance(predicate, AllOf) else operator.or_, masks)
    array = arrays[predicate.column]
    if isinstance(predicate, IsNull):
        return _unpacked(array.is_valid() if predicate.negated else array.is_null())
    mask = _values_matching(predicate, array)
    return mask & _unpacked(array.is_valid()) if array.null_count else mask


def _unpacked(bits: pa.Array) -> Mask:
    """Arrow's booleans as a NumPy mask. What NULL gives is undefined."""
    unpacked = np.unpackbits(np.frombuffer(bits.buffers()[1], np.uint8), bitorder="little")
    return unpacked[bits.offset : bits.offset + len(bits)].view(np.bool_)


def _values_matching(leaf: Compare | In, array: pa.Array) -> Mask:
    """A mask of the matches, undefined for NULL. A type that cannot be compared here keeps all its rows."""
    type = array.type
    if pa.types.is_dictionary(type):
        table = np.append(_values_matching(leaf, array.dictionary), False)
        return look_up(array.indices, table, 0)
    if pa.types.is_floating(type):
        return _floats_matching(leaf, raw_values(array, f"f{type.byte_width}"))
    if _is_counted(type):
        if isinstance(leaf, Compare):
            return np.asarray(_NUMPY[leaf.operator](raw_values(array, f"i{type.byte_width}"), leaf.value))
        if leaf.values and leaf.values[-1] - leaf.values[0] < _MAX_TABLE_SPAN:
            return look_up(array, _table(leaf)[1], leaf.values[0])
    elif type == pa.string() and (isinstance(leaf, In) or leaf.operator in ("=", "<>")):
        if (found := among_short(array, leaf.values if isinstance(leaf, In) else [leaf.value])) is not None:
            return ~found if _is_negated(leaf) else found
    elif not (type in (pa.string(), pa.binary(), pa.bool_()) or pa.types.is_decimal(type)):
        return np.ones(len(array), np.bool_)
    if isinstance(leaf, Compare):
        return _unpacked(
            pc.call_function(_NUMPY[leaf.operator].__name__, [array, pa.scalar(leaf.value, type)])
        )
    found = _unpacked(pc.is_in(array, _value_set(leaf, type)[1]))
    return ~found if leaf.negated else found


def _floats_matching(leaf: Compare | In, values: NDArray[Any]) -> Mask:
    """A mask of the floats that match. NaN is equal to itself and above every number."""
    if isinstance(leaf, In):
        found = np.isin(values, leaf.values)
        if any(value != value for value in leaf.values[-1:]):
            found |= np.isnan(values)
        return ~found if leaf.negated else found
    if leaf.value != leaf.value:
        return np.asarray(_NUMPY[leaf.operator](np.isnan(values), True))
    mask: Mask = _NUMPY[leaf.operator](values, np.float64(leaf.value))
    return mask | np.isnan(values) if leaf.operator in (">", ">=") else mask


def _by_identity(function: Callable[..., tuple[Any, Any]]) -> Callable[..., tuple[Any, Any]]:
    """Caches a function by the identity of a leaf's values.

    Hashing thousands of keys for each batch would be slow. An entry holds the values, so their id lasts.
    """
    return cached(
        LRUCache(2 * _MAX_TABLE_SPAN, lambda entry: entry[1].nbytes + 40 * len(entry[0]) + 2**16),
        key=lambda leaf, *rest: (id(leaf.values), leaf.negated, *rest),
        lock=threading.Lock(),
    )(function)


@_by_identity
def _table(leaf: In) -> tuple[tuple[Any, ...], Mask]:
    """One entry for each integer from the first value to the last, and one for all others."""
    table = np.full(leaf.values[-1] - leaf.values[0] + 2, leaf.negated)
    table[np.fromiter(leaf.values, np.int64, len(leaf.values)) - leaf.values[0]] = not leaf.negated
    return leaf.values, table


@_by_identity
def _value_set(leaf: In, type: pa.DataType) -> tuple[tuple[Any, ...], pa.Array]:
    return leaf.values, pa.array(leaf.values, type)
