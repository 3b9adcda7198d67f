"""The engine, and one statement's use of it."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING

import pyarrow as pa

from gateway.cancellation import Cancellation
from gateway.engine.admission import Admission
from gateway.engine.allowance import Allowance
from gateway.engine.columns import ColumnCache
from gateway.engine.computed import Computer
from gateway.engine.conditions import Among, Condition, can_test
from gateway.engine.duck import Duck
from gateway.engine.joining import long_run_rows
from gateway.engine.plan import KeyFilter, Plan, Preaggregation, ScanInput, UnsuitablePlanError, ValueFilter
from gateway.engine.pressure import MemoryPressure
from gateway.engine.reading import Reading, Task, schema_of
from gateway.engine.results import OpenResults
from gateway.engine.runtime_filters import JoinKeys
from gateway.engine.settings import EngineSettings
from gateway.engine.spool import SpoolSpace
from gateway.engine.statements import STAGED_BATCH_ROWS
from gateway.engine.stream import Readers, ScanStream
from gateway.engine.waiting import result_of
from gateway.formats.piece import ReadContext
from gateway.predicates.tree import Predicate, all_of, columns_of
from gateway.tables.source import Snapshot
from gateway.types.core import SqlType
from gateway.types.temporal.intervals import is_wrapped

if TYPE_CHECKING:
    from gateway.engine.preaggregation.aggregator import Preaggregator
    from gateway.engine.selection.selector import Selector

# Admission bounds the requests. This only has to leave threads for other stores while one hangs.
_REMOTE_THREADS = 512
_STAGE_BYTES = 128 << 20
_SHARED_BYTES = 256 << 20


@dataclass(frozen=True, slots=True)
class OpenTable:
    snapshot: Snapshot
    context: ReadContext


class Engine:
    def __init__(self, settings: EngineSettings, column_bytes: int) -> None:
        self.threads = settings.threads
        small_bytes = settings.operator_bytes // 8
        self.duck = Duck(settings, settings.threads, settings.operator_bytes - small_bytes)
        # Over one batch, handing work to other threads costs a fifth of the time and gains nothing.
        self.small_duck = Duck(settings, 1, small_bytes)
        self.pressure = MemoryPressure(settings.memory_limit)
        # The most that is held of one result from the cluster.
        self.result_bytes = settings.operator_bytes // 8
        self.stage_bytes = min(_STAGE_BYTES, settings.operator_bytes // 4)
        self.long_rows = long_run_rows(settings.operator_bytes, settings.threads)
        self.hash_tables = Allowance(settings.operator_bytes // 4)
        self.admission = Admission(lambda: min(settings.concurrent_queries, self.pressure.room_for_queries()))
        self.results = OpenResults(
            lambda: self.duck.is_contended() or self.small_duck.is_contended(),
            self.pressure,
            SpoolSpace(settings.spill_dir, settings.spill_limit),
        )
        self.columns = ColumnCache(column_bytes)
        self.local = Readers(ThreadPoolExecutor(settings.threads, "read"), settings.threads + 2)
        self.remote = Readers(ThreadPoolExecutor(_REMOTE_THREADS, "fetch"), max(8, settings.threads * 2))
        # For work that itself waits for the readers or for a listing.
        self.waiters = ThreadPoolExecutor(_REMOTE_THREADS, "wait")

    def close(self) -> None:
        for pool in (self.local.pool, self.remote.pool, self.waiters):
            pool.shutdown(wait=False, cancel_futures=True)
        self.duck.close()
        self.small_duck.close()


@dataclass(slots=True)
class Execution:
    """`tables` are by scan id, and `staged` holds the small tables that plans read, by theirs."""

    engine: Engine
    cancellation: Cancellation
    tables: Mapping[int, OpenTable] = field(default_factory=dict)
    staged: dict[int, pa.Table] = field(default_factory=dict)
    streams: list[ScanStream] = field(default_factory=list)
    _shared: ColumnCache | None = None
    # By stage and position, since one stage often filters several scans.
    _join_keys: dict[tuple[int, int], tuple[pa.Table, JoinKeys]] = field(default_factory=dict)

    def close(self) -> None:
        """Lets go of the rows. The planner's objects form cycles, which only a garbage collection ends."""
        for held in (self.staged, self.streams, self._join_keys):
            held.clear()
        self._shared = None

    def over(self, scan_id: int, snapshot: Snapshot) -> "Execution":
        """The same, with one scan reading other rows."""
        return replace(
            self, tables={**self.tables, scan_id: OpenTable(snapshot, self.tables[scan_id].context)}
        )

    def run_stages(self, stages: Sequence[tuple[int, Plan]]) -> None:
        """Over a network, the stages that need no other run at the same time."""
        early = {
            stage_id: self.engine.waiters.submit(self.collect, stage)
            for stage_id, stage in stages[1:]
            if not stage.staged
            and all(
                self.tables[scan.id].snapshot.is_remote and not (scan.runtime_filters or scan.preaggregation)
                for scan in stage.scans
            )
        }
        for stage_id, stage in stages:
            future = early.get(stage_id)
            self.staged[stage_id] = (
                result_of(future, self.cancellation.check) if future else self.collect(stage)
            )

    def collect(self, plan: Plan, byte_limit: int | None = None) -> pa.Table:
        """The one way by which a table that will go back into the engine leaves it.

        Raises `UnsuitablePlanError` if the table is too large, or would not come back as it is.
        """
        batches, size = [], 0
        byte_limit = self.engine.stage_bytes if byte_limit is None else byte_limit
        with closing(self.stream(plan)) as results:
            for batch in results:
                batches.append(batch)
                if (size := size + batch.nbytes) > byte_limit:
                    raise UnsuitablePlanError
        table = pa.Table.from_batches([each for each in batches if each.num_rows] or batches[:1])
        if is_wrapped(table):
            raise UnsuitablePlanError
        return table.rename_columns(plan.names or ["_"])

    def stream(self, plan: Plan) -> Generator[pa.RecordBatch]:
        """At least one batch. The plan's stages must have been run."""
        streams = {scan.id: self.open(scan, is_for_duckdb=not plan.picked) for scan in plan.scans}
        return self._results(plan, streams)

    def _results(self, plan: Plan, streams: dict[int, ScanStream]) -> Generator[pa.RecordBatch]:
        relations = streams | {each: self.staged[each] for each in plan.staged}
        try:
            if plan.picked:
                (only,) = relations.values()
                yield pa.RecordBatch.from_pylist([], only.schema).select(plan.picked)
                batches = only.batches() if isinstance(only, ScanStream) else only.to_batches()
                yield from (batch.select(plan.picked) for batch in batches)
            else:
                duck = self.engine.small_duck if self._is_small(plan) else self.engine.duck
                yield from duck.run(plan, relations, self.cancellation)
        except Exception as error:
            raise next((each.failure for each in streams.values() if each.failure), error) from None
        finally:
            for each in streams.values():
                each.close()

    def _is_small(self, plan: Plan) -> bool:
        is_one_stage = not plan.scans and len(plan.staged) == 1
        return is_one_stage and len(self.staged[plan.staged[0]]) <= STAGED_BATCH_ROWS

    def open(self, scan: ScanInput, is_for_duckdb: bool = False) -> ScanStream:
        table = self.tables[scan.id]
        context, is_in_files = table.context, bool(table.snapshot.format)
        keys = [self._keys(each) for each in scan.runtime_filters if isinstance(each, KeyFilter)]
        values = [x.derive(self.staged[x.stage]) for x in scan.runtime_filters if isinstance(x, ValueFilter)]
        context.record.key_counts = tuple((x.column, len(self.staged[x.stage])) for x in scan.runtime_filters)
        types = {field.name: field.type for field in scan.columns}
        snapshot = table.snapshot if scan.row_limit is None else table.snapshot.for_few_rows()
        columns = self.engine.columns if context.use_cache else self._shared_cache(scan, snapshot)
        schema = schema_of(scan, is_narrow=is_for_duckdb and is_in_files)
        implied = [x for x in (*scan.implied, *values) if all(can_test(types[c]) for c in columns_of(x))]
        selector = _selector([*scan.conditions, *keys, *(implied if is_in_files else ())], types)
        computer = Computer(scan, self.engine.small_duck, self.cancellation) if scan.computed else None

        @cache
        def predicate() -> Predicate:
            return all_of(
                scan.predicate, *values, *(x.keys.predicate(x.column, types[x.column]) for x in keys)
            )

        # The stream must not hold the execution, which holds it.
        engine, staged = self.engine, self.staged

        def begin() -> tuple[Iterator[Task], Reading]:
            plan = scan.preaggregation
            aggregator = partial(_aggregator, plan, staged, engine) if plan else None
            reading = Reading(
                scan, schema, context, columns, selector, aggregator, engine.threads, engine.long_rows
            )
            return reading.tasks(snapshot, predicate), reading

        readers = self.engine.remote if table.snapshot.is_remote else self.engine.local
        self.streams.append(ScanStream(schema, scan.row_limit, begin, readers, computer, self.cancellation))
        return self.streams[-1]

    def _shared_cache(self, scan: ScanInput, snapshot: Snapshot) -> ColumnCache | None:
        """With the cache off, a statement's scans of one table still decode it only once, if it fits."""
        capacity = min(_SHARED_BYTES, self.engine.columns.capacity // 8)
        if not scan.is_shared or snapshot.estimate_rows() * len(scan.columns) * 8 > capacity:
            return None
        self._shared = self._shared or ColumnCache(capacity, is_lasting=False)
        return self._shared

    def _keys(self, filter: KeyFilter) -> Among:
        table = self.staged[filter.stage]
        known = self._join_keys.get((filter.stage, filter.position))
        if known is None or known[0] is not table:
            known = self._join_keys[filter.stage, filter.position] = table, JoinKeys(table[filter.position])
        if filter.needs_unique and not known[1].is_unique:
            raise UnsuitablePlanError
        return Among(filter.column, known[1])


def _aggregator(plan: Preaggregation, staged: Mapping[int, pa.Table], engine: Engine) -> "Preaggregator":
    # Imported here, since Numba takes longer to load than most commands take to run.
    from gateway.engine.preaggregation.aggregator import Preaggregator

    return Preaggregator(plan, staged, engine.threads, engine.hash_tables)


def _selector(conditions: list[Condition], types: Mapping[str, SqlType]) -> "Selector | None":
    if not conditions:
        return None
    from gateway.engine.selection.selector import Selector

    return Selector(conditions, types)
