"""The part of planning that uses row counts: join order, key filters, and the engine's SQL."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gateway.engine.conditions import Condition, columns_in
from gateway.engine.plan import Computed, Plan, ScanInput, column_name
from gateway.planner.environment import Settings
from gateway.planner.ids import Ids
from gateway.planner.lower import Lowered, lower
from gateway.planner.optimizer.conditions import conjuncts, filtered
from gateway.planner.optimizer.estimates import BoundsOf, Estimates
from gateway.planner.optimizer.joins.adaptive import AdaptivePlanner, count_uses, without_unused
from gateway.planner.optimizer.joins.order import order_joins
from gateway.planner.optimizer.joins.stages import StageRunner, Stages
from gateway.planner.optimizer.partials import Split
from gateway.planner.optimizer.rules.float_order import fold_in_order, has_float_statistics
from gateway.planner.optimizer.rules.late_numerics import preselect_top
from gateway.planner.scans import ScanRequest, zone_margin
from gateway.planner.tree import (
    Aggregate,
    Column,
    Constant,
    Expr,
    Filter,
    Join,
    Limit,
    Project,
    Relation,
    Scan,
    Sort,
    Staged,
    Subquery,
    Window,
    With,
    output_of,
)
from gateway.planner.walk import map_children, walk
from gateway.types.core import Field


@dataclass(frozen=True, slots=True)
class PhysicalPlan:
    """What the engine runs.

    The trees, and the terms that each scan applies by itself, are kept for EXPLAIN.
    """

    plan: Plan
    relation: Relation
    stages: Mapping[int, Relation]
    applied: Mapping[int, Sequence[Expr]]


def answered_by(node: Any, splits: Sequence[Split]) -> Any:
    """The tree with those aggregates read from their staged partial results."""
    if not splits or type(node) in (Column, Constant):
        return node
    for split in splits:
        if node is split.aggregate:
            return split.answer
    return map_children(node, lambda child: answered_by(child, splits))


def plan_physically(
    relation: Relation,
    requests: Mapping[int, ScanRequest],
    rows_of: Callable[[int], int],
    environment: Settings,
    with_stages: bool,
    ids: Ids,
    bounds_of: BoundsOf = lambda *_: None,
    runner: StageRunner | None = None,
) -> PhysicalPlan:
    """Makes a query's physical plan.

    With a `runner`, the plan's stages have run when it is returned. A scan with no request reads all rows. It
    asks about the tables only for a join, an aggregate or a subquery.
    """
    kinds = {type(node) for node in walk(relation)}
    estimates = Estimates(relation, rows_of, bounds_of)
    if kinds & {Aggregate, Window} and any(map(has_float_statistics, walk(relation))):
        relation = fold_in_order(relation, estimates)
    compiler = _Compiler(requests, environment, estimates, ids, runner)
    stages = compiler.stages
    if Scan in kinds:
        relation = compiler.with_filters_in_scans(relation)
    if with_stages and (With in kinds or (Scan in kinds and kinds & {Join, Aggregate, Subquery, Sort})):
        planner = AdaptivePlanner(relation, stages, lambda: zone_margin(environment.setting("TimeZone")))
        relation = planner.plan(relation)
    elif compiler.applied:
        relation = without_unused(relation, count_uses(relation))
    if Join in kinds:
        relation = order_joins(relation, estimates)
    if Limit in kinds and Sort in kinds:
        relation = preselect_top(relation, estimates, ids)
    plan = replace(compiler.plan(relation), stages=tuple((n, each.plan) for n, each in stages.added.items()))
    return PhysicalPlan(
        plan,
        relation,
        {n: each.relation for n, each in stages.added.items()},
        {n: [term for term, _ in pairs] for n, pairs in compiler.applied.items()},
    )


class _Compiler:
    """Turns a tree, or a stage of it, into what the engine runs."""

    def __init__(
        self,
        requests: Mapping[int, ScanRequest],
        environment: Settings,
        estimates: Estimates,
        ids: Ids,
        runner: StageRunner | None,
    ) -> None:
        self._requests = requests
        self._environment = environment
        self.stages = Stages(estimates, ids, self.plan, runner)
        # These two are by scan id.
        self.applied: dict[int, list[tuple[Expr, Condition]]] = {}
        self._scans: dict[int, Scan] = {}

    def with_filters_in_scans(self, node: Any) -> Any:
        """The tree without the terms that its scans apply by themselves."""
        if type(node) in (Column, Constant):
            return node
        if type(node) is Scan:
            self._scans[node.id] = node
        elif type(node) is Filter and type(node.input) is Scan and node.input.id in self._requests:
            node = self._without_applied(node, node.input)
            if type(node) is Scan:
                return self.with_filters_in_scans(node)
        return map_children(node, self.with_filters_in_scans)

    def _without_applied(self, filter: Filter, scan: Scan) -> Relation:
        applied, rest = [], []
        for term in conjuncts(filter.condition):
            if found := [
                pair for pair in self._requests[scan.id].exact if pair[0] is term or pair[0] == term
            ]:
                applied.append(found[0])
            else:
                rest.append(term)
        if applied:
            self.applied[scan.id] = applied
            self.stages.estimates.note_conditions(scan.id, [condition for _, condition in applied])
        return filtered(scan, rest)

    def plan(self, tree: Relation) -> Plan:
        leaves = [node for node in walk(tree) if type(node) in (Scan, Staged)]
        picked = self._picked(tree)
        scans = [leaf for leaf in leaves if type(leaf) is Scan]
        of_rows = [scan for scan in scans if scan.id not in self.stages.preaggregations]
        lowered = Lowered("", (), {}) if picked else lower(tree, self._environment, of_rows)
        return Plan(
            lowered.sql,
            tuple(lowered.kernels),
            tuple(column_name(column.id) for column in output_of(tree)),
            tuple(self._input(scan, lowered.computed.get(scan.id, ())) for scan in scans),
            tuple({leaf.id: None for leaf in leaves if type(leaf) is Staged}),
            picked=picked,
        )

    def _input(self, scan: Scan, computed: tuple[Computed, ...] = ()) -> ScanInput:
        request = self._requests.get(scan.id) or ScanRequest(scan)
        preaggregation = self.stages.preaggregations.get(scan.id)
        conditions = tuple(condition for _, condition in self.applied.get(scan.id, ()))
        filters = tuple(self.stages.filters[scan.id])
        tested = {each.column for each in filters}.union(*map(columns_in, conditions))
        others = (each for each in self._scans[scan.id].columns if preaggregation or each.name in tested)
        read = dict.fromkeys((*(() if preaggregation else scan.columns), *others))
        return ScanInput(
            scan.id,
            tuple(Field(column.name, column.type) for column in read),
            tuple(Field(column_name(column.id), column.type) for column in scan.columns),
            request.predicate,
            conditions,
            request.implied,
            filters,
            request.row_limit,
            preaggregation,
            self._is_shared(self._scans[scan.id]),
            computed,
        )

    def _is_shared(self, scan: Scan) -> bool:
        """Whether other mentions of its table read most of its columns."""
        others = (each for each in self._scans.values() if each.source is scan.source and each is not scan)
        names = {column.name for each in others for column in each.columns}
        return 2 * sum(column.name in names for column in scan.columns) > len(scan.columns)

    def _picked(self, relation: Relation) -> tuple[int, ...]:
        """The positions in a leaf of the result's columns, if the tree does no more than stop at a limit."""
        wanted: Sequence[Expr] = output_of(relation)
        limits = []
        while not isinstance(relation, Scan | Staged):
            match relation:
                case Project():
                    items: dict[Expr, Expr] = dict(relation.items)
                    if not all(type(expr) is Column for expr in items.values()):
                        return ()
                    wanted = [items[column] for column in wanted]
                case Limit(count=Constant(value=int(count)), offset=None) if count > 0:
                    limits.append(count)
                case _:
                    return ()
            relation = relation.input
        if limits and (isinstance(relation, Staged) or limits != [self._input(relation).row_limit]):
            return ()
        return tuple(relation.columns.index(column) for column in wanted)
