"""Follows a column down to the scans that a condition on it may prune."""

from collections.abc import Iterator

from gateway.engine.conditions import MOMENTS, can_test
from gateway.planner.barriers import is_barrier
from gateway.planner.optimizer.conditions import conjuncts, equated
from gateway.planner.optimizer.pruning.comparisons import unchanged_column
from gateway.planner.optimizer.pruning.monotone import INTEGER_BITS
from gateway.planner.tree import (
    Aggregate,
    Column,
    Distinct,
    Expr,
    Filter,
    Join,
    Limit,
    Project,
    Relation,
    Scan,
    SetOperation,
    Sort,
    Window,
    With,
    output_of,
)
from gateway.planner.walk import ids_of
from gateway.types.core import STRING_NAMES

# Their tables are too small to repay loading the compiled filters.
SYSTEM_SCHEMAS = ("pg_catalog", "information_schema", "gateway")
_OTHER_SIDE = {"left": "right", "right": "left"}


def origins(relation: Relation, column: Column) -> list[tuple[Scan, Column]]:
    """The scans whose rows can be dropped by this column's value without changing any other row."""
    return list(_origins(relation, {column.id}))


def _origins(relation: Relation, ids: set[int]) -> Iterator[tuple[Scan, Column]]:
    """As `origins`, for columns with these `ids`, which are all equal in the rows that matter."""
    if not ids:
        return
    match relation:
        case Scan() if relation.source.schema not in SYSTEM_SCHEMAS:
            yield from ((relation, each) for each in relation.columns if each.id in ids)
        case Filter() | Sort() | With():
            yield from _origins(relation.input, ids)
        case Limit() if is_barrier(relation):
            yield from _origins(relation.input, ids)
        case Project(items=pairs) | Aggregate(keys=pairs, sets=None):
            inner = (unchanged_column(expr) for defined, expr in pairs if defined.id in ids)
            yield from _origins(relation.input, ids_of(filter(None, inner)))
        case Distinct():
            yield from _origins(relation.input, ids & ids_of(c for c in relation.on if type(c) is Column))
        case Window():
            for _, call in relation.calls:
                ids = ids & ids_of(each for each in call.partition if type(each) is Column)
            yield from _origins(relation.input, ids)
        case SetOperation():
            for each in relation.inputs:
                paired = zip(relation.columns, output_of(each), strict=True)
                yield from _origins(each, {inner.id for outer, inner in paired if outer.id in ids})
        case Join(lateral=False):
            yield from _origins_in_join(relation, ids)


def _origins_in_join(join: Join, ids: set[int]) -> Iterator[tuple[Scan, Column]]:
    found: dict[str, set[int]] = {"left": set(), "right": set()}
    for side, other in _OTHER_SIDE.items():
        if join.kind == "inner" or side == ("right" if join.kind == "right" else "left"):
            own = ids_of(output_of(getattr(join, side))) if join.kind != "full" else set()
            found[side] |= (wanted := ids & own)
            pairs = key_pairs(join.condition, own) if wanted else ()
            found[other] |= {b.id for a, b in pairs if a.id in wanted and are_alike(a, b)}
    for side, wanted in found.items():
        yield from _origins(getattr(join, side), wanted)


def key_pairs(condition: Expr, own: set[int]) -> Iterator[tuple[Column, Column]]:
    """The columns that the condition equates: first one of the `own`, then another."""
    for sides in filter(None, map(equated, conjuncts(condition))):
        first, second = map(unchanged_column, sides)
        if first and second and (first.id in own) != (second.id in own):
            yield (first, second) if first.id in own else (second, first)


def are_alike(key: Column, column: Column) -> bool:
    """Whether the values of one can be looked up among those of the other as they are."""
    names = {key.type.name, column.type.name}
    if names == {"numeric"}:
        return can_test(key.type) and can_test(column.type) and key.type.scale == column.type.scale
    return names <= {*INTEGER_BITS} or names <= {*STRING_NAMES} or (len(names) == 1 and names <= MOMENTS)
