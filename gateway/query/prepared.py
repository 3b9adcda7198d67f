"""A bound query with the plans made for it so far."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from gateway.engine.execution import Engine, Execution
from gateway.engine.plan import Plan, Slice, UnsuitablePlanError
from gateway.errors import SqlError
from gateway.planner.binder.generic import GenericQuery
from gateway.planner.environment import BoundQuery, Settings
from gateway.planner.explain import describe_expression, describe_predicate
from gateway.planner.ids import Ids
from gateway.planner.logical import GenericPlan, LogicalPlan, plan_logically
from gateway.planner.optimizer.rules.constants import Evaluate
from gateway.planner.physical import PhysicalPlan, plan_physically
from gateway.planner.scans import ScanRequest
from gateway.planner.tree import Column, Constant, Expr, Project, Relation, Scan, Values
from gateway.predicates.tree import columns_of
from gateway.query.context import StatementContext
from gateway.tables.protected import Protected
from gateway.timing.record import ScanRecord
from gateway.types.values import from_arrow


@dataclass(frozen=True, slots=True)
class Watched:
    """An environment that notes which settings planning read."""

    inner: Settings
    settings: dict[str, str]

    def setting(self, name: str) -> str:
        self.settings[name] = value = self.inner.setting(name)
        return value


class Origin(NamedTuple):
    """What a rollup is made from. The `shape` is what makes it the same as another query's."""

    partial: Relation
    shape: Hashable
    scans: list[Scan]
    # The ids of the scans that can be its fact table.
    additive: list[int]
    settings: dict[str, str]


@dataclass(slots=True, eq=False)
class Ending:
    """The rest of a query over the rows that it wants of one rollup, with the plans made for that so far."""

    relation: Relation
    slice: Slice | None
    plan: Plan | None = None
    settings: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class RollupPlans:
    """What was last worked out for a query's rollups. Queries that differ only in filter values share it."""

    # By split.
    origins: dict[int, Origin] = field(default_factory=dict)
    ending: Ending | None = None


@dataclass(slots=True, eq=False)
class Family:
    """The queries of one template. They share a `plan`, once that has given what ordinary planning does."""

    generic: GenericQuery
    plan: GenericPlan | None = None
    is_tried: bool = False
    rollups: RollupPlans = field(default_factory=RollupPlans)


class Instance(NamedTuple):
    family: Family
    values: Sequence[Constant]

    def query(self) -> BoundQuery:
        return self.family.generic.filled(self.values)


@dataclass(slots=True, eq=False)
class Prepared:
    """A query's plans, which are valid while the `settings` that went into them keep their values."""

    logical: LogicalPlan
    settings: dict[str, str]
    # What makes each scan's record, filled in as far as the plan tells.
    records: dict[int, Callable[[], ScanRecord]]
    rollups: RollupPlans
    # The latest physical plan, with the versions of the tables it was made for.
    physical: tuple[object, PhysicalPlan] | None = None
    # Those of its rollups, by split.
    shapes: dict[int, Hashable] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class BoundStatement:
    """A statement's query, with its latest plans.

    The fingerprint is of all that the query was bound from. One that must be bound anew each time has none.
    """

    query: BoundQuery
    # The stand-ins that it reads, which must be replaced before it runs.
    protected: tuple[Protected, ...] = ()
    fingerprint: bytes | None = None
    instance: Instance | None = None
    prepared: Prepared | None = None


def still_hold(settings: dict[str, str], environment: Settings) -> bool:
    return all(environment.setting(name) == value for name, value in list(settings.items()))


def prepare(bound: BoundStatement, statement: StatementContext, engine: Engine) -> Prepared:
    settings: dict[str, str] = {}
    logical = _logical(bound, Watched(statement.environment, settings), statement, engine)
    records = {n: _record(request) for n, request in logical.scans.items()}
    rollups = bound.instance.family.rollups if bound.instance else RollupPlans()
    return Prepared(logical, settings, records, rollups)


def _logical(
    bound: BoundStatement, environment: Settings, statement: StatementContext, engine: Engine
) -> LogicalPlan:
    query, instance = bound.query, bound.instance if environment.setting("gateway.pushdown") == "on" else None
    evaluate, zone = evaluator(environment, statement, engine), environment.setting("TimeZone")
    if instance and instance.family.plan:
        return instance.family.plan.filled(instance.values, evaluate, zone)
    logical = plan_relation(query.relation, environment, statement, engine, Ids.after(query.relation))
    if instance and not instance.family.is_tried:
        instance.family.is_tried, plan = True, GenericPlan(instance.family.generic.query.relation)
        # Rules that look at values may have done better.
        other = plan.filled(instance.values, evaluate, zone)
        if (other.relation, other.splits.rollups) == (logical.relation, logical.splits.rollups):
            instance.family.plan = plan
            return other
    return replace(logical, pinned=query.pinned) if query.pinned else logical


def plan_relation(
    relation: Relation, environment: Settings, statement: StatementContext, engine: Engine, ids: Ids
) -> LogicalPlan:
    pushdown = environment.setting("gateway.pushdown") == "on"
    return plan_logically(
        relation, evaluator(environment, statement, engine), environment.setting("TimeZone"), pushdown, ids
    )


def evaluator(environment: Settings, statement: StatementContext, engine: Engine) -> Evaluate:
    def evaluate(exprs: Sequence[Expr]) -> list[Constant] | None:
        ids = Ids.after(*exprs)
        row = Project(Values((), ((),)), tuple((Column(next(ids), expr.type), expr) for expr in exprs))
        try:
            plan: Plan = plan_physically(row, {}, int, environment, False, ids).plan
            table = Execution(engine, statement.cancellation).collect(plan)
        except (SqlError, UnsuitablePlanError):
            # If it matters, the query itself will fail there.
            statement.cancellation.check()
            return None
        return [
            Constant(from_arrow(column.combine_chunks(), expr.type)[0], expr.type)
            for column, expr in zip(table.columns, exprs, strict=True)
        ]

    return evaluate


def _record(request: ScanRequest) -> Callable[[], ScanRecord]:
    scan = request.scan
    return partial(
        ScanRecord,
        f"{scan.source.schema}.{scan.source.name}",
        columns=tuple(column.name for column in scan.columns),
        predicate=describe_predicate(
            request.predicate, {column.name: column.type for column in scan.columns}
        ),
        filter_columns=tuple(sorted(columns_of(request.predicate))),
        not_pushed=tuple((describe_expression(term), reason) for term, reason in request.not_pushed),
    )
