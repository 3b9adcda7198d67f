"""Aggregates with WITHIN GROUP: percentiles, mode, and the ranks of a hypothetical row."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from gateway.engine.plan import Kernel, fail
from gateway.errors import NumericValueOutOfRange, UndefinedFunction
from gateway.planner.functions.signature import Lowering, function
from gateway.planner.tree import SortKey
from gateway.types.core import FLOAT8, INTEGER_NAMES, SqlType
from gateway.types.exact import numeric

# DuckDB sorts so few values in less time than Python takes to begin.
_SHORT_LIST = 32

ordered_set = partial(function, kind="ordered-set")


def _discrete(call: Lowering, values: str, fraction: str) -> str:
    return f"{values}[greatest(CAST(ceil({fraction} * len({values})) AS BIGINT), 1)]"


def _continuous(call: Lowering, values: str, fraction: str) -> str:
    def between(place: str) -> str:
        below, above = (f"{values}[CAST({side}({place}) AS BIGINT) + 1]" for side in ("floor", "ceil"))
        step = f"({above} - {below}) * ({place} - floor({place}))"
        return f"CASE WHEN {place} = floor({place}) THEN {below} ELSE {below} + {step} END"

    return call.let(f"({fraction} * (len({values}) - 1))", between)


def _sorted_lists(lists: pa.Array) -> pa.Array:
    values = lists.flatten().to_numpy(writable=True, zero_copy_only=False)
    ends = np.concatenate(([0], lists.value_lengths().fill_null(0).to_numpy().cumsum())).astype(np.int32)
    for start, stop in pairwise(ends.tolist()):
        values[start:stop].sort()
    return pa.ListArray.from_arrays(ends, values)


_SORT_INTEGERS, _SORT_DOUBLES = (
    Kernel(f"sorted_{type.lower()}", (f"{type}[]",), f"{type}[]", _sorted_lists)
    for type in ("BIGINT", "DOUBLE")
)


def _in_order(call: Lowering) -> str:
    """The list of the values that are not NULL. NumPy sorts a long one of numbers many times quicker."""
    key = call.order[-1]
    sort = _sort_of(key.expr.type)
    values = call.aggregate("list", call.lower(key.expr), ordered=not sort)
    values = f"list_filter({values}, lambda item: item IS NOT NULL)"
    if not sort:
        return values

    def ascending(each: str) -> str:
        by_numpy = f"CAST({call.kernel(sort, f'CAST({each} AS {sort.result})')} AS {key.expr.type.engine}[])"
        return f"CASE WHEN len({each}) > {_SHORT_LIST} THEN {by_numpy} ELSE list_sort({each}) END"

    return ("list_reverse({})" if key.descending else "{}").format(call.let(values, ascending))


def _sort_of(type: SqlType) -> Kernel | None:
    """The kernel whose type holds every value of this one."""
    if type.name in INTEGER_NAMES:
        return _SORT_INTEGERS
    is_short = numeric.is_fixed(type) and sum(numeric.size_of(type)) <= numeric.FLOAT_DIGITS["float8"]
    return _SORT_DOUBLES if is_short or type.name in ("float4", "float8") else None


def _percentile(pick: Callable[[Lowering, str, str], str], call: Lowering) -> str:
    def one(values: str, fraction: str) -> str:
        error = fail(NumericValueOutOfRange, "percentile value %s is not between 0 and 1", fraction)
        return (
            f"CASE WHEN {fraction} NOT BETWEEN 0 AND 1 THEN {error} "
            f"WHEN {fraction} IS NOT NULL THEN {pick(call, values, fraction)} END"
        )

    def each(values: str) -> str:
        if not call.args[0].type.element:
            return one(values, call.sql[0])
        picked = f"list_transform({call.sql[0]}, lambda fraction: {one(values, 'fraction')})"
        return f"CASE WHEN len({values}) > 0 THEN {picked} END"

    # The engine's quantile_cont weighs the two neighbours otherwise, which shows in the last digit.
    return call.let(_in_order(call), each)


for _name, _pick, _type, _array in (
    ("percentile_cont", _continuous, "float8", "float8[]"),
    ("percentile_cont", _continuous, "interval", "interval[]"),
    ("percentile_disc", _discrete, "anyelement", "anyarray"),
):
    ordered_set(f"{_name}(float8, {_type}) -> {_type}", partial(_percentile, _pick))
    ordered_set(f"{_name}(float8[], {_type}) -> {_array}", partial(_percentile, _pick))


def _mode(call: Lowering) -> str:
    key, *values = (call.lower(each.expr) for each in call.order)
    commonest = call.aggregate("mode", key)
    if not values:
        return commonest
    return f"{call.aggregate('list', *values)}[list_position({call.aggregate('list', key)}, {commonest})]"


ordered_set("mode(anyelement) -> anyelement", _mode)


def _shared_type(given: SqlType, key: SqlType) -> SqlType:
    names = {given.name, key.name}
    if given.category != "N" or key.category != "N":
        return key if key.name == "numeric" else key.base
    return FLOAT8 if names & {"float4", "float8"} else numeric.comparable_type([given, key])


def _precedes(key: SortKey, held: str, given: str) -> str:
    present, absent = (given, held) if key.nulls_first else (held, given)
    by_value = f"{held} {'>' if key.descending else '<'} {given}"
    return f"coalesce({by_value}, {present} IS NOT NULL AND {absent} IS NULL)"


def _hypothetical(formula: str, ties_precede: bool, call: Lowering) -> str:
    if len(call.args) != len(call.order):
        raise UndefinedFunction(
            "the number of hypothetical arguments must match the number of ordering columns"
        )
    condition, fields = str(ties_precede), []
    for place in reversed(range(len(call.order))):
        key, given_type = call.order[place], call.args[place].type
        type = _shared_type(given_type, key.expr.type)
        held, given = f"item.k{place}", call.cast(call.sql[place], given_type, type)
        fields.append(f"k{place} := {call.cast(call.lower(key.expr), key.expr.type, type)}")
        condition = f"({_precedes(key, held, given)} OR {held} IS NOT DISTINCT FROM {given} AND {condition})"
    return call.let(
        f"coalesce({call.aggregate('list', 'struct_pack(' + ', '.join(fields) + ')')}, [])",
        lambda rows: formula.format(rows=rows, before=f"list_filter({rows}, lambda item: {condition})"),
    )


for _declaration, _formula, _ties_precede in (
    ("rank(any...) -> int8", "(len({before}) + 1)", False),
    ("dense_rank(any...) -> int8", "(len(list_distinct({before})) + 1)", False),
    ("percent_rank(any...) -> float8", "(len({before}) / greatest(len({rows}), 1))", False),
    ("cume_dist(any...) -> float8", "((len({before}) + 1) / (len({rows}) + 1))", True),
):
    ordered_set(_declaration, partial(_hypothetical, _formula, _ties_precede))
