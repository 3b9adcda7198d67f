"""One run of a prepared query: picks what answers each part, then streams the rest."""

from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from gateway.engine.execution import Execution
from gateway.engine.plan import Measure, Plan, UnsuitablePlanError
from gateway.engine.rollups import Chart, Rollups
from gateway.engine.summaries import summarise
from gateway.errors import SqlError
from gateway.memory import drop_tracebacks
from gateway.planner.logical import LogicalPlan
from gateway.planner.lower import lower
from gateway.planner.optimizer.partials import Split
from gateway.planner.optimizer.rollups import additive_scans, summarised
from gateway.planner.optimizer.slices import as_cut, as_slice
from gateway.planner.physical import PhysicalPlan, answered_by, plan_physically
from gateway.planner.scans import zone_margin
from gateway.planner.tree import Relation, Scan
from gateway.planner.walk import walk
from gateway.query.charts import borrowed, meaning_of
from gateway.query.context import Local, StatementContext
from gateway.query.prepared import Ending, Origin, Prepared, Watched, evaluator, plan_relation, still_hold
from gateway.query.tables import Tables, traces_of
from gateway.tables.estimates import estimate_bounds
from gateway.tables.snapshot import FileSnapshot

if TYPE_CHECKING:
    from gateway.query.cluster import Dispatcher


@contextmanager
def _unless_unsuitable() -> Iterator[None]:
    """Gives up a stage that is too large, or that fails on a value which the query may never need."""
    try:
        yield
    except (UnsuitablePlanError, SqlError) as error:
        if isinstance(error, SqlError) and not error.sqlstate.startswith(("21", "22")):
            raise
        drop_tracebacks(error)


@dataclass(frozen=True, slots=True)
class _StageRunner:
    execution: Execution
    statement: StatementContext

    @property
    def staged(self) -> Mapping[int, pa.Table]:
        return self.execution.staged

    def is_columnar(self, scan_id: int) -> bool:
        return self.execution.tables[scan_id].snapshot.format in ("orc", "parquet")

    def attempt(self, stages: Sequence[tuple[int, Plan]]) -> None:
        for stage_id, _ in stages:
            self.execution.staged.pop(stage_id, None)
        with self.statement.phase("execute_ms"), _unless_unsuitable():
            self.execution.run_stages(stages)


class QueryExecution:
    def __init__(
        self,
        prepared: Prepared,
        statement: StatementContext,
        execution: Execution,
        tables: Tables,
        rollups: Rollups | None,
        dispatcher: "Dispatcher | None",
    ) -> None:
        self._prepared = prepared
        self._statement = statement
        self._execution = execution
        self._tables = tables
        self._rollups = rollups
        self.dispatcher = dispatcher
        self._environment = Watched(statement.environment, prepared.settings)
        self._ids = prepared.logical.new_ids()
        self._rows: dict[int, int] = {}
        self._bounds: dict[tuple[int, str], tuple[int, int] | None] = {}
        # The charts that this run answers from rows, each with its fact table's scan.
        self._unrolled: list[tuple[Chart, int]] = []
        # What answered the splits that are staged, by their ids.
        self.shortcuts: dict[int, str] = {}
        self.physical: PhysicalPlan | None = None
        self._sliced_from: Relation | None = None

    def batches(self) -> Generator[pa.RecordBatch]:
        logical = self._prepared.logical
        splits = [split for split in logical.splits.summaries if self._stage_summary(split)]
        if self._rollups:
            splits += [split for split in logical.splits.rollups if self._stage_rollup(split, self._rollups)]
        relation = answered_by(logical.relation, splits)
        if (answer := self._from_rollup(relation, splits)) is not None:
            self._sliced_from = relation
            yield from answer
            return
        rest = self._dispatched(relation, logical, self._execution)
        yield from self._started(rest, logical) if rest else self._repeated(relation, splits)
        for chart, fact in self._unrolled:
            chart.rows_spent += self._execution.tables[fact].context.record.rows_read

    def extend_rollups(self, rollups: Rollups) -> bool:
        """Brings the query's rollups up to date without answering it. False if it has none."""
        return sum(self._stage_rollup(split, rollups) for split in self._prepared.logical.splits.rollups) > 0

    def plan(self) -> PhysicalPlan:
        """The query's plan, without running any of it."""
        logical = self._prepared.logical
        if self._sliced_from:
            return self._planned(self._sliced_from, logical)
        rest = self._dispatched(logical.relation, logical, self._execution, is_run=False)
        return self._planned(rest or logical.relation, logical)

    def _from_rollup(self, relation: Relation, splits: Sequence[Split]) -> Iterable[pa.RecordBatch] | None:
        """The answer, if the query has nothing left to read but one rollup.

        The rows that it wants are picked first, so that the rest is the same for any filter values.
        """
        if list(self.shortcuts.values()) != ["rollup"]:
            return None
        (split,), plans = splits, self._prepared.rollups
        rollup = self._execution.staged[split.id]
        if not rollup.num_rows or len(self._origin(split).scans) < len(self._execution.tables):
            return None
        if (cut := as_cut(relation, zone_margin(self._environment.setting("TimeZone")))) is None:
            return None
        # Imported here, since Numba takes longer to load than most commands take to run.
        from gateway.engine.slicing import RollupRows

        rows, ending = RollupRows(rollup, cut.conditions, cut.types), plans.ending
        if not (ending and ending.relation == cut.rest and still_hold(ending.settings, self._environment)):
            ending = plans.ending = Ending(cut.rest, as_slice(cut.rest))
        if ending.slice:
            with _unless_unsuitable():
                return (rows.sliced(ending.slice),)
        if ending.plan is None:
            plan = replace(
                self._planned(cut.rest, self._prepared.logical, with_stages=False).plan, recurs=True
            )
            ending = plans.ending = replace(ending, plan=plan, settings=dict(self._prepared.settings))
        assert ending.plan
        return replace(self._execution, staged={split.id: rows.table()}).stream(ending.plan)

    def _repeated(self, relation: Relation, splits: Sequence[Split]) -> Generator[pa.RecordBatch]:
        """Runs the query's latest plan again, or a new one if the data no longer suits that."""
        prepared, execution = self._prepared, self._execution
        traces = traces_of(execution.tables)
        key = traces, [split.id for split in splits], self._tables.exact_rows.size
        if (latest := prepared.physical) and latest[0] == key and traces is not None:
            with _unless_unsuitable():
                execution.run_stages(latest[1].plan.stages)
                batches, self.physical = execution.stream(latest[1].plan), latest[1]
                return batches
        batches = self._started(relation, prepared.logical)
        assert self.physical
        prepared.physical = key, self.physical
        return batches

    def _started(self, relation: Relation, logical: LogicalPlan) -> Generator[pa.RecordBatch]:
        self.physical = self._planned(relation, logical, self._execution)
        return self._execution.stream(self.physical.plan)

    def rows_of(self, relation_id: int) -> int:
        if relation_id in self._execution.staged:
            return int(self._execution.staged[relation_id].num_rows)
        if not self._rows:
            self._rows = self._tables.rows(self._execution.tables, self._execution.tables, self._statement)
        return self._rows[relation_id]

    def _bounds_of(self, scan_id: int, column: str) -> tuple[int, int] | None:
        if (scan_id, column) not in self._bounds:
            self.rows_of(scan_id)
            self._bounds[scan_id, column] = estimate_bounds(self._execution.tables[scan_id].snapshot, column)
        return self._bounds[scan_id, column]

    def _planned(
        self,
        relation: Relation,
        logical: LogicalPlan,
        execution: Execution | None = None,
        with_stages: bool = True,
    ) -> PhysicalPlan:
        """Makes the physical plan. Its stages run on the `execution`, if there is one."""
        with self._statement.phase("plan_ms"):
            return plan_physically(
                relation,
                logical.scans,
                self.rows_of,
                self._environment,
                with_stages and logical.pushdown,
                self._ids,
                self._bounds_of,
                _StageRunner(execution, self._statement) if execution else None,
            )

    def _collected(
        self, execution: Execution, relation: Relation, logical: LogicalPlan, byte_limit: int
    ) -> tuple[PhysicalPlan, pa.Table]:
        physical = self._planned(relation, logical, execution)
        return physical, execution.collect(physical.plan, byte_limit)

    def _dispatched(
        self, relation: Relation, logical: LogicalPlan, execution: Execution, is_run: bool = True
    ) -> Relation | None:
        """What is left of the relation once the cluster has done its part, if it has one."""
        if self.dispatcher is None:
            return None
        local = Local(
            logical,
            self._ids,
            execution,
            evaluator(self._environment, self._statement, execution.engine),
            self.rows_of,
            lambda part: self._planned(part, logical),
            (lambda part, limit: self._collected(execution, part, logical, limit)) if is_run else None,
        )
        return self.dispatcher.dispatched(relation, local)

    def _stage_summary(self, split: Split) -> bool:
        (scan,) = additive_scans(split.partial.input)
        table = self._execution.tables[scan.id]
        if not table.snapshot.format or (self.dispatcher and self.dispatcher.counts(table.snapshot)):
            return False
        wanted = [
            Measure(*known, column.type)
            for column, call in split.partial.calls
            if (known := summarised(call))
        ]
        plan = self._planned(split.partial, self._prepared.logical, with_stages=False).plan
        try:
            self._execution.staged[split.id], from_statistics = summarise(self._execution, plan, wanted)
        except UnsuitablePlanError:
            return False
        self.shortcuts[split.id] = "statistics" if from_statistics else "rows"
        return True

    def _stage_rollup(self, split: Split, rollups: Rollups) -> bool:
        tables = self._execution.tables
        _, shape, scans, additive, _ = self._origin(split)
        snapshots = {scan.id: tables[scan.id].snapshot for scan in scans}
        if not additive or not all(each.format for each in snapshots.values()):
            return False
        fact_id = max(additive, key=lambda n: snapshots[n].estimate_bytes()) if additive[1:] else additive[0]
        fact = snapshots[fact_id]
        self._prepared.shapes[split.id] = shape
        assert isinstance(fact, FileSnapshot)
        if fact.wanted:
            return False
        chart, table = rollups.chart(shape), None
        chart.runs += 1

        def key_of(shape: Hashable, scan_id: int) -> Hashable:
            versions = [x.version for n, x in snapshots.items() if n != fact_id or not split.is_additive]
            return shape, scan_id, fact.scan.table.fingerprint, *versions

        # A first run does not ask for versions, since that lists partitions which runtime filters may spare.
        if chart.runs > 1 and (chart.useless_at is None or not chart.is_hopeless(fact)):
            key = key_of(shape, fact_id)
            if (table := rollups.held(key, fact)) is None:
                build = partial(self._build, split, fact_id, rollups=rollups)
                table = rollups.completed(chart, key, fact, build, self._statement.cancellation)
        names = tuple((scan.source.schema, scan.source.name, scan.id == fact_id) for scan in scans)
        if split.is_additive and table is not None and chart.offer is None:
            rollups.offer(names, chart, meaning_of(split.partial, scans, self._environment), fact_id)
        elif split.is_additive and table is None and (others := rollups.offering(names)):
            meaning = meaning_of(split.partial, scans, self._environment)
            table = borrowed(meaning, others, lambda *whose: rollups.held(key_of(*whose), fact))
        if table is None:
            self._unrolled.append((chart, fact_id))
            return False
        self._execution.staged[split.id] = table
        self.shortcuts[split.id] = "rollup"
        return True

    def _origin(self, split: Split) -> Origin:
        origins, partial = self._prepared.rollups.origins, split.partial
        known = origins.get(split.id)
        if not (known and known.partial is partial and still_hold(known.settings, self._environment)):
            with self._statement.phase("plan_ms"):
                scans = [node for node in walk(partial) if type(node) is Scan]
                read = tuple((s.source.schema, s.source.name, *(x.name for x in s.columns)) for s in scans)
                shape = lower(partial, self._environment).sql, read
                additive = [scan.id for scan in additive_scans(partial.input)]
                known = Origin(partial, shape, scans, additive, dict(self._prepared.settings))
            origins[split.id] = known
        return known

    def _build(self, split: Split, fact_id: int, files: FileSnapshot, rollups: Rollups) -> pa.Table:
        with self._statement.phase("plan_ms"):
            logical = plan_relation(
                split.partial, self._environment, self._statement, self._execution.engine, self._ids
            )
        execution = self._execution.over(fact_id, files)
        relation = self._dispatched(logical.relation, logical, execution) or logical.relation
        return self._collected(execution, relation, logical, rollups.byte_limit)[1]
