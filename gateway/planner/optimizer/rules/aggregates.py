"""Spares an aggregate the keys and the sums that follow from its others, and makes a DISTINCT one too."""

from collections import defaultdict

from gateway.planner.binder import resolve
from gateway.planner.ids import Ids
from gateway.planner.optimizer.partials import groups_exactly
from gateway.planner.optimizer.pruning.comparisons import unchanged_column
from gateway.planner.optimizer.pruning.monotone import INTEGER_BITS
from gateway.planner.tree import (
    Aggregate,
    AggregateCall,
    Call,
    Case,
    Column,
    Constant,
    Distinct,
    Expr,
    Is,
    Project,
    Relation,
    output_of,
)
from gateway.planner.walk import free_columns, ids_of, is_movable, substitute, transform
from gateway.types.core import INT8, numeric

# Fewer sums cost less than the sum, count and extremes that would replace them.
_FEWEST_SHIFTED_SUMS = 3


def simplify_aggregates(relation: Relation, ids: Ids) -> Relation:
    def simplified(node: Relation) -> Relation:
        if not isinstance(node, Aggregate) or node.sets is not None:
            return node
        dependent = _dependent_keys(node)
        sums, needed = _shifted_sums(node, ids)
        if not (later := dependent | sums):
            return node
        keys = tuple(pair for pair in node.keys if pair[0] not in later)
        calls = (*(pair for pair in node.calls if pair[0] not in later), *needed)
        items = tuple((column, later.get(column, column)) for column in output_of(node))
        return Project(Aggregate(node.input, keys, calls), items)

    return transform(relation, simplified)


def group_distinct(relation: Relation) -> Relation:
    """SELECT DISTINCT a, b  ->  SELECT a, b GROUP BY a, b, which a scan or a rollup can answer."""

    def grouped(node: Relation) -> Relation:
        match node:
            case Distinct(Project(source, items), on) if items and {*on} == dict(items).keys():
                # An aggregate's keys are columns of its own.
                is_new = not ids_of(output_of(source)) & ids_of(dict(items))
                if is_new and all(groups_exactly(column.type) and is_movable(x) for column, x in items):
                    return Aggregate(source, items, ())
        return node

    return transform(relation, grouped)


def _dependent_keys(aggregate: Aggregate) -> dict[Column, Expr]:
    """GROUP BY k, k + 1  ->  GROUP BY k, with k + 1 computed for each group."""
    bare: dict[int, Expr] = {
        expr.id: column
        for column, expr in aggregate.keys
        if type(expr) is Column and groups_exactly(expr.type)
    }
    return {
        column: substitute(expr, bare)
        for column, expr in aggregate.keys
        if bare and type(expr) is not Column and is_movable(expr) and free_columns(expr) <= bare.keys()
    }


def _shifted_sums(
    aggregate: Aggregate, ids: Ids
) -> tuple[dict[Column, Expr], list[tuple[Column, AggregateCall]]]:
    """sum(x + 1), sum(x + 2)...  ->  sum(x) + count(x) * 1...; gives these, and the calls that they need."""
    shifts: defaultdict[Column, list[tuple[Column, Call, int]]] = defaultdict(list)
    for column, call in aggregate.calls:
        match call:
            case AggregateCall(_, (Call(_, (x, Constant(int(c)))) as shifted,), _, False, None, ()):
                is_shift = call.signature.name == "sum" and shifted.signature.name in ("+", "-")
                if is_shift and shifted.type.name in INTEGER_BITS and (base := unchanged_column(x)):
                    shifts[base].append((column, shifted, c if shifted.signature.name == "+" else -c))
    sums: dict[Column, Expr] = {}
    calls: list[tuple[Column, AggregateCall]] = []
    for base, found in shifts.items():
        if len(found) >= _FEWEST_SHIFTED_SUMS and base.type.name in INTEGER_BITS:
            parts = [resolve.aggregate(name, base) for name in ("sum", "count", "min", "max")]
            total, count, least, greatest = columns = [Column(next(ids), each.type) for each in parts]
            calls += zip(columns, parts, strict=True)
            sums |= {column: _shifted_sum(total, count, shift, column) for column, _, shift in found}
            # The greatest shifts of the extreme values fail if shifting any row's would have.
            for type in dict.fromkeys(shifted.type for _, shifted, _ in found):
                alike = sorted((each for each in found if each[1].type == type), key=lambda each: each[2])
                for (column, shifted, _), extreme in ((alike[0], least), (alike[-1], greatest)):
                    check = Is(substitute(shifted, {base.id: extreme}), None)
                    sums[column] = Case(((check, Constant(None, column.type)),), sums[column], column.type)
    return sums, calls


def _shifted_sum(total: Column, count: Column, shift: int, result: Column) -> Expr:
    rows = resolve.coerce(count, numeric(19, 0)) if result.type.name == "numeric" else count
    return resolve.coerce(
        resolve.operator("+", total, resolve.operator("*", rows, Constant(shift, INT8))), result.type
    )
