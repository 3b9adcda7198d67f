"""The part of planning that needs no row counts, and so is done once for a bound query."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway.lazy import lazy
from gateway.planner.ids import Ids
from gateway.planner.optimizer.partials import Split
from gateway.planner.optimizer.pruning.partitions import distinct_scans
from gateway.planner.optimizer.rollups import as_rollup, as_summary, innermost_aggregates
from gateway.planner.optimizer.rules.aggregates import group_distinct, simplify_aggregates
from gateway.planner.optimizer.rules.columns import prune_columns
from gateway.planner.optimizer.rules.constants import ConstantFolder, Evaluate
from gateway.planner.optimizer.rules.ctes import filter_ctes, inline_cheap_ctes, share_aggregates
from gateway.planner.optimizer.rules.decorrelation import decorrelate_aggregates
from gateway.planner.optimizer.rules.late_numerics import defer_numerics
from gateway.planner.optimizer.rules.lazy_subqueries import guard_subqueries
from gateway.planner.optimizer.rules.pushdown import push_down
from gateway.planner.optimizer.rules.self_joins import simplify_self_joins
from gateway.planner.scans import ScanRequest, derive_scans, filtered_scan, limited_scan, zone_margin
from gateway.planner.slots import Slots
from gateway.planner.tree import Aggregate, Constant, Distinct, Expr, Filter, Relation, Scan, Subquery, With
from gateway.planner.walk import walk
from gateway.tables.source import Wanted


class Splits(NamedTuple):
    """The aggregates that statistics or a rollup may answer, and an allocator that goes on from their ids."""

    summaries: list[Split]
    rollups: list[Split]
    ids: Ids


@dataclass(frozen=True)
class LogicalPlan:
    relation: Relation
    scans: dict[int, ScanRequest]
    pushdown: bool
    _ids: Ids
    # The scans that need not give all their rows.
    distinct_scans: dict[int, Wanted] = field(default_factory=dict)
    pinned: tuple[Expr, ...] = ()
    _known_splits: Splits | None = None

    def new_ids(self) -> Ids:
        """The allocator for one run."""
        return self.splits.ids.copy()

    @lazy
    def splits(self) -> Splits:
        if not self.pushdown:
            return Splits([], [], self._ids)
        return self._known_splits or _splits(self.relation, self._ids.copy(), self.pinned)


def _splits(relation: Relation, ids: Ids, pinned: tuple[Expr, ...] = ()) -> Splits:
    summaries, rollups = [], []
    for aggregate in innermost_aggregates(relation):
        if split := as_summary(aggregate, ids):
            summaries.append(split)
        elif split := as_rollup(aggregate, ids, pinned):
            rollups.append(split)
    return Splits(summaries, rollups, ids)


class GenericPlan:
    """The rewrites and the splits of a query with parameters, which hold whatever the values are."""

    def __init__(self, relation: Relation) -> None:
        self._ids = Ids.after(relation)
        self._relation = _rewritten(relation, self._ids)
        self.splits = _splits(self._relation, self._ids.copy())
        splits = *self.splits.summaries, *self.splits.rollups
        self._slots = Slots(self._relation, *(x for each in splits for x in (each.partial, each.answer)))
        self._filters = [x for x in walk(self._relation) if type(x) is Filter and type(x.input) is Scan]
        # A time zone and a plan for it, if other values can change no more of its scans than their filters.
        self._known: tuple[str, LogicalPlan] | None = None

    def filled(self, values: Sequence[Constant], evaluate: Evaluate, time_zone: str) -> LogicalPlan:
        fill, margin = self._slots.filler(values), zone_margin(time_zone)
        relation = fill(self._relation)
        if (known := self._known) and known[0] == time_zone:
            changed = (filtered_scan(fill(x), margin) for x in self._filters if fill(x) is not x)
            plan, scans = known[1], known[1].scans | {x.scan.id: x for x in changed}
        else:
            folder = ConstantFolder(relation, evaluate)
            plan = _with_scans(relation, folder, time_zone, self._ids)
            if plan.relation is not relation:
                return plan
            if folder.is_idle and not any(map(limited_scan, walk(relation))):
                self._known = time_zone, plan
            scans = plan.scans
        summaries, rollups = (
            [Split(x.id, fill(x.aggregate), fill(x.partial), fill(x.answer), x.is_additive) for x in each]
            for each in (self.splits.summaries, self.splits.rollups)
        )
        splits = Splits(summaries, rollups, self.splits.ids)
        return LogicalPlan(relation, scans, True, self._ids, plan.distinct_scans, _known_splits=splits)


def _rewritten(relation: Relation, ids: Ids) -> Relation:
    """Applies the rewrite rules.

    Each rule runs only if the query has what it looks for, to keep the planning of a click short.
    """
    relation = guard_subqueries(relation, ids)
    kinds = Counter(map(type, walk(relation)))
    if kinds[With]:
        relation = inline_cheap_ctes(relation, ids)
    if kinds[Subquery]:
        relation = decorrelate_aggregates(relation, ids)
    relation = push_down(relation)
    if kinds[Aggregate] > 1:
        relation = share_aggregates(relation, ids)
    if kinds[With] or kinds[Aggregate] > 1:
        relation = filter_ctes(relation)
    relation = prune_columns(group_distinct(relation) if kinds[Distinct] else relation)
    if kinds[Subquery]:
        relation = simplify_self_joins(relation)
    if kinds[Aggregate] or kinds[Distinct]:
        relation = simplify_aggregates(relation, ids)
    deferred: Relation = defer_numerics(relation)
    return deferred


def plan_logically(
    relation: Relation, evaluate: Evaluate, time_zone: str, pushdown: bool, ids: Ids
) -> LogicalPlan:
    """Makes a query's logical plan.

    Without `pushdown`, scans still fetch only their columns, but skip no row.
    """
    if pushdown:
        relation = _rewritten(relation, ids)
        return _with_scans(relation, ConstantFolder(relation, evaluate), time_zone, ids)
    relation = defer_numerics(prune_columns(push_down(guard_subqueries(relation, ids))))
    return LogicalPlan(
        relation, {n.id: ScanRequest(n) for n in walk(relation) if type(n) is Scan}, False, ids
    )


def _with_scans(relation: Relation, folder: ConstantFolder, time_zone: str, ids: Ids) -> LogicalPlan:
    relation = folder.without_dead_branches(relation)
    scans = derive_scans(relation, folder, zone_margin(time_zone))
    return LogicalPlan(relation, scans, True, ids, distinct_scans(relation) if scans else {})
