"""A typed tree as DuckDB's SQL, in which only numbered names and quoted literals come from the query."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gateway.engine.plan import Computed, Kernel
from gateway.errors import StatementTooComplex
from gateway.planner.environment import Settings
from gateway.planner.functions.random_values import is_seeded
from gateway.planner.lower.relations import RelationWriter
from gateway.planner.lower.seeded import in_fixed_order
from gateway.planner.tree import Limit, Relation, Scan, Sort, output_of
from gateway.planner.walk import walk


class Lowered(NamedTuple):
    sql: str
    kernels: tuple[Kernel, ...]
    # By scan id.
    computed: Mapping[int, tuple[Computed, ...]]


def lower(relation: Relation, environment: Settings, scans: Sequence[Scan] = ()) -> Lowered:
    """`scans` are those that give the engine their rows, and not partial results."""
    lowered = _lower(relation, environment, scans)
    if any(map(is_seeded, lowered.kernels)):
        return _lower(in_fixed_order(relation), environment, scans)
    return lowered


def _lower(relation: Relation, environment: Settings, scans: Sequence[Scan]) -> Lowered:
    writer = RelationWriter(environment, scans if scans and not _stops_early(relation) else ())
    writer.has_many_rows = bool(scans)
    try:
        block = writer.block(relation)
    except RecursionError:
        raise StatementTooComplex("statement is too complex") from None
    for column in output_of(relation):
        if column.id in block.computed:
            block.computed[column.id] = f"CAST({block.computed[column.id]} AS {column.type.engine})"
    sql = str(block)
    return Lowered(sql, tuple(writer.kernels.values()), {n: x.used_by(sql) for n, x in writer.work.items()})


def _stops_early(relation: Relation) -> bool:
    """Whether a LIMIT may want only the first rows of a scan."""
    return any(type(x) is Limit and type(x.input) is not Sort for x in walk(relation))
