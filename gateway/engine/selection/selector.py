"""Turns a scan's conditions into tests for the kernel, and evaluates with Arrow those that are left."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Context, Decimal
from functools import partial
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.engine.conditions import Among, CompareColumns, Condition, Like, columns_in
from gateway.engine.plan import GREATEST, LEAST
from gateway.engine.selection import kernel
from gateway.engine.selection.kernel import BETWEEN, Test
from gateway.engine.selection.key_sets import EMPTY, KeySet, key_set
from gateway.engine.selection.patterns import like
from gateway.engine.vectors import Rows, Vector, take
from gateway.native.memory import address_of
from gateway.predicates.row_filter import matching
from gateway.predicates.tree import AllOf, AnyOf, Compare, In, IsNull, Predicate
from gateway.types.core import SqlType

_COUNTED = frozenset({"int2", "int4", "int8", "bool", "date", "time", "timestamp", "timestamptz", "numeric"})
# By operator: the kernel's comparison, whether its sides change places, and whether it is negated.
_COLUMN_TESTS = {
    "=": (kernel.EQUAL, False, False),
    "<>": (kernel.EQUAL, False, True),
    "<": (kernel.LESS, False, False),
    ">=": (kernel.LESS, False, True),
    ">": (kernel.LESS, True, False),
    "<=": (kernel.LESS, True, True),
}
_EXACT = Context(prec=100)
_MOST_DICTIONARIES = 16
_FEW_ENTRIES = 48

Mask = NDArray[np.bool_]


class _InSet(NamedTuple):
    column: str
    keys: KeySet
    negated: bool = False


class _OnEntries(NamedTuple):
    """A condition on one column that is no integer. The kernel can test it if the column has a dictionary."""

    column: str
    condition: Condition
    # The codes that pass, by the dictionary's addresses. An entry keeps those addresses taken.
    known: dict[tuple[int, ...], tuple[pa.Array, KeySet]]

    def passing_codes(self, dictionary: pa.Array) -> KeySet:
        key = dictionary.offset, len(dictionary), *(each.address for each in dictionary.buffers() if each)
        if (known := self.known.get(key)) is None:
            mask = _mask_of_entries(self.condition, self.column, dictionary)
            if len(self.known) >= _MOST_DICTIONARIES:
                self.known.clear()
            known = self.known[key] = dictionary, key_set(np.flatnonzero(mask))[0]
        return known[1]


# A number is one of the kernel's markers.
_Step: TypeAlias = _InSet | _OnEntries | IsNull | CompareColumns | int


class _Term(NamedTuple):
    """A condition that all rows must satisfy, and the kernel's form of it."""

    condition: Condition
    steps: list[_Step]
    # The columns that must have dictionaries for the kernel to test it.
    coded: list[str]
    has_brackets: bool


class Selector:
    """The rows that satisfy all the conditions. It serves one pass over a scan, on any number of threads."""

    def __init__(self, conditions: Sequence[Condition], types: Mapping[str, SqlType]) -> None:
        self._types = types
        self._terms: list[_Term] = []
        for condition, steps in self._conjunction(conditions):
            coded = [step.column for step in steps if type(step) is _OnEntries]
            self._terms.append(_Term(condition, steps, coded, kernel.END in steps))
        alone = (term.steps[0] for term in self._terms if len(term.steps) == 1)
        self._ranges = [step for step in alone if type(step) is _InSet and not step.negated]

    def _conjunction(self, conditions: Sequence[Condition]) -> Iterator[tuple[Condition, list[_Step]]]:
        """Each term with its steps. All bounds on one column become one step."""
        bounds: dict[str, list[Compare]] = {}
        for term in _conjuncts(conditions):
            if type(term) is Compare and term.operator != "<>" and self._is_counted(term.column):
                bounds.setdefault(term.column, []).append(self._unscaled(term))
            else:
                yield term, self._steps(term)
        for column, terms in bounds.items():
            low = max((x.value + (x.operator == ">") for x in terms if "<" not in x.operator), default=LEAST)
            high = min(
                (x.value - (x.operator == "<") for x in terms if ">" not in x.operator), default=GREATEST
            )
            yield AllOf(tuple(terms)), [_InSet(column, KeySet(BETWEEN, low, high) if low <= high else EMPTY)]

    def _steps(self, condition: Condition) -> list[_Step]:
        if isinstance(condition, IsNull | CompareColumns):
            return [condition]
        names = columns_in(condition)
        if len(names) == 1 and not self._is_counted(min(names)) and not _passes_null(condition):
            return [_OnEntries(min(names), condition, {})]
        match condition:
            case Among(column, keys):
                return [_InSet(column, keys.key_set)]
            case Compare(column, "<>"):
                value = int(self._unscaled(condition).value)
                return [_InSet(column, KeySet(BETWEEN, value, value), True)]
            case In(column, _, negated):
                return [
                    _InSet(column, key_set(np.array(self._unscaled(condition).values, np.int64))[0], negated)
                ]
        assert isinstance(condition, AnyOf)
        steps: list[_Step] = []
        for term in condition.terms:
            steps += [kernel.OR, *(step for _, each in self._conjunction([term]) for step in each)]
        return [kernel.EITHER, *steps[1:], kernel.END] if steps else [kernel.NEVER]

    def _is_counted(self, column: str) -> bool:
        return self._types[column].name in _COUNTED

    def _unscaled(self, condition: Any) -> Any:
        """The condition with decimals and booleans as the integers that kernels see."""

        def digits(value: Decimal | bool) -> int:
            if isinstance(value, bool):
                return int(value)
            return int(value.scaleb(self._types[condition.column].arrow.scale, _EXACT))

        match condition:
            case AllOf() | AnyOf():
                return replace(condition, terms=tuple(map(self._unscaled, condition.terms)))
            case Compare(value=Decimal() | bool()):
                return replace(condition, value=digits(condition.value))
            case In(values=(Decimal() | bool(), *_)):
                return replace(condition, values=tuple(map(digits, condition.values)))
        return condition

    def rules_out(self, vectors: Mapping[str, Vector]) -> bool:
        """Whether the bounds of cached columns show that no row passes."""
        for column, keys, _ in self._ranges:
            low, high = vectors[column].bounds
            if high < keys.low or low > keys.high or keys is EMPTY:
                return True
        return False

    def rows(self, vectors: Mapping[str, Vector], count: int) -> Rows:
        plain: list[Test] = []
        bracketed: list[Test] = []
        late: list[Condition] = []
        alive: list[KeySet] = []
        for term in self._terms:
            if any(vectors[name].dictionary is None for name in term.coded):
                late.append(self._unscaled(term.condition))
            else:
                tests = bracketed if term.has_brackets else plain
                for step in term.steps:
                    tests += _tests(step, vectors, alive)
        rows = kernel.select(plain, bracketed, count) if plain or bracketed else None
        for condition in late:
            if rows is None or len(rows):
                rows = _narrowed(rows, count, partial(self._passing, condition, vectors, count))
        return None if rows is None or len(rows) == count else rows

    def _passing(self, condition: Condition, vectors: Mapping[str, Vector], count: int, rows: Rows) -> Mask:
        arrays = {}
        for name in columns_in(condition):
            is_counted = self._is_counted(name)
            array = take(vectors[name].numbers if is_counted else vectors[name].array, rows)
            arrays[name] = array.cast(pa.int64()) if is_counted else array
        return _mask(condition, arrays, count if rows is None else len(rows))


def _conjuncts(conditions: Sequence[Condition]) -> Iterator[Condition]:
    for each in conditions:
        yield from _conjuncts(each.terms) if isinstance(each, AllOf) else (each,)


def _tests(step: _Step, vectors: Mapping[str, Vector], alive: list[KeySet]) -> list[Test]:
    """`alive` gains the sets whose addresses the tests hold."""
    if isinstance(step, _InSet):
        return [_test(vectors[step.column], step.keys, step.negated)]
    if isinstance(step, _OnEntries):
        alive.append(step.passing_codes(vectors[step.column].dictionary))
        return [_test(vectors[step.column], alive[-1], False)]
    if isinstance(step, IsNull):
        return [_null_test(vectors[step.column], step.negated)]
    if isinstance(step, int):
        return [kernel.marker(step)]
    kind, is_swapped, negated = _COLUMN_TESTS[step.operator]
    left, right = (vectors[name] for name in (step.left, step.right)[:: -1 if is_swapped else 1])
    return [(kind, *left.operand, 0, 0, 0, *right.operand[:2], negated), _null_test(right, True)]


def _test(vector: Vector, keys: KeySet, negated: bool) -> Test:
    table = 0 if keys.table is None else address_of(keys.table)
    return keys.kind, *vector.operand, vector.zones_address, keys.low, keys.high, table, keys.bits, negated


def _null_test(vector: Vector, wants_values: bool) -> Test:
    if vector.array.null_count == len(vector):
        # Such an array may have no buffers.
        return kernel.IS_NOT_NULL, *[0] * 9, wants_values
    return kernel.IS_NOT_NULL, *vector.nulls, 0, 0, 0, 0, 0, not wants_values


def _narrowed(rows: Rows, count: int, passing: Callable[[Rows], Mask]) -> NDArray[np.int32]:
    """The rows that also pass a test. It tests all rows where that costs less than copying most."""
    if rows is None:
        return np.flatnonzero(passing(None)).astype(np.int32)
    return rows[passing(None)[rows] if 2 * len(rows) > count else passing(rows)]


def _passes_null(condition: Condition) -> bool:
    if isinstance(condition, AllOf | AnyOf):
        return any(map(_passes_null, condition.terms))
    return isinstance(condition, IsNull) and not condition.negated


def _mask_of_entries(condition: Condition, column: str, dictionary: pa.Array) -> Mask:
    """Python looks up a few strings in less time than Arrow takes to begin."""
    if len(dictionary) <= _FEW_ENTRIES and dictionary.type == pa.string():
        match condition:
            case Compare(operator="=" | "<>"):
                condition = In(column, (condition.value,), condition.operator == "<>")
        if isinstance(condition, In):
            found = map(frozenset(condition.values).__contains__, dictionary.to_pylist())
            return np.fromiter(found, np.bool_, len(dictionary)) ^ condition.negated
    return _mask(condition, {column: dictionary}, len(dictionary))


def _mask(condition: Condition, arrays: dict[str, pa.Array], count: int) -> Mask:
    match condition:
        case Like(column, pattern, negated):
            mask = like(arrays[column], pattern) ^ negated
            return mask & matching(IsNull(column, True), arrays, count) if arrays[column].null_count else mask
        case Among(column, keys):
            return np.asarray(pc.is_in(arrays[column], keys.distinct).to_numpy(zero_copy_only=False))
    return matching(cast(Predicate, condition), arrays, count)
