"""Finds how far down a top-N goes from its first sort key alone, before the other columns are read.

SELECT * FROM t ORDER BY day DESC LIMIT 10  ->  t is read where day is at least the tenth greatest
"""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from gateway.engine.conditions import can_test
from gateway.engine.plan import ValueFilter
from gateway.planner.optimizer.joins.stages import Stages
from gateway.planner.optimizer.pruning.comparisons import unchanged_column
from gateway.planner.tree import (
    Aggregate,
    Column,
    Constant,
    Expr,
    Filter,
    Limit,
    Project,
    Relation,
    Scan,
    Sort,
    SortKey,
)
from gateway.planner.walk import free_columns, is_movable, stands_alone, substitute
from gateway.predicates.tree import EVERYTHING, Compare, IsNull, Predicate, any_of
from gateway.types.core import INT8
from gateway.types.values import from_arrow

_MOST_ROWS = 10_000
_FEWEST_TABLE_ROWS = 100_000
# A string costs as much to read as this many other columns, and the second pass must be spared as many.
_STRING_COST = 3


class TopN(NamedTuple):
    """Only the first `rows` by a column can be in the result, and their `ties` if more keys follow.

    The query has `computed` some values for the other rows too, and must still fail if one of those does.
    """

    column: Column
    descending: bool
    rows: int
    ties: bool
    computed: tuple[Expr, ...]


def _first_key(limit: Limit) -> tuple[Relation, SortKey, int, list[Expr]] | None:
    """What a top-N sorts, below any projections: with its first key, its rows, and what those compute."""
    match limit:
        case Limit(Sort(source, (key, *_)), Constant(int(count)), None | Constant(int()) as offset):
            count += offset.value if offset and isinstance(offset.value, int) else 0
        case _:
            return None
    computed: list[Expr] = []
    while isinstance(source, Project):
        key = substitute(key, {column.id: expr for column, expr in source.items})
        computed += [expr for _, expr in source.items]
        source = source.input
    return source, key, count, computed


def top_groups(limit: Limit) -> tuple[Aggregate, TopN] | None:
    """The aggregate whose first groups a limit wants."""
    match _first_key(limit), limit.input:
        case (Aggregate() as source, SortKey(Column() as column, descending), count, computed), Sort(_, keys):
            computed += [key.expr for key in keys]
            fallible = tuple(x for x in computed if not (type(x) is Constant or unchanged_column(x)))
            if count > 0:
                return source, TopN(column, descending, count, len(keys) > 1, fallible)
    return None


def filter_by_top_n(limit: Limit, stages: Stages, uses: Counter[int]) -> None:
    if (found := _first_key(limit)) is None:
        return
    source, key, count, _ = found
    scan = source.input if isinstance(source, Filter) else source
    if not (isinstance(scan, Scan) and isinstance(column := key.expr, Column) and can_test(column.type)):
        return
    early = {column.id} | (free_columns(source.condition) if isinstance(source, Filter) else set())
    late = [each for each in scan.columns if uses[each.id] and each.id not in early]
    is_wide = sum(_STRING_COST if each.type.size < 0 else 1 for each in late) >= _STRING_COST
    if not (
        is_wide
        and 0 < count <= _MOST_ROWS
        and column in scan.columns
        and stands_alone(source)
        and is_movable(source)
    ):
        return
    if (
        stages.runner
        and stages.runner.is_columnar(scan.id)
        and stages.estimates.rows(scan) >= _FEWEST_TABLE_ROWS
    ):
        narrow: Relation = replace(scan, columns=tuple(each for each in scan.columns if each.id in early))
        narrow = replace(source, input=narrow) if isinstance(source, Filter) else narrow
        first = Limit(Sort(Project(narrow, ((column, column),)), (key,)), Constant(count, INT8))
        if staged := stages.add(first):
            derive = partial(_up_to_last, column, key, count)
            stages.filters[scan.id].append(ValueFilter(column.name, staged.id, derive))


def _up_to_last(column: Column, key: SortKey, count: int, first: pa.Table) -> Predicate:
    """The rows that sort no later than the last of the `first`."""
    if len(first) < count:
        return EVERYTHING
    (last,) = from_arrow(first.column(0)[count - 1 :].combine_chunks(), column.type)
    if last is None:
        return IsNull(column.name) if key.nulls_first else EVERYTHING
    reached = Compare(column.name, ">=" if key.descending else "<=", last)
    return any_of(reached, IsNull(column.name)) if key.nulls_first and first.column(0).null_count else reached
