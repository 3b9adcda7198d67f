"""The entry points: run, EXPLAIN and ANALYZE."""

from collections.abc import Generator, Hashable, Mapping
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from gateway.cache import SizedCache
from gateway.disk_cache import DiskCache
from gateway.engine.admission import Ticket
from gateway.engine.arrays import trimmed
from gateway.engine.execution import Engine, Execution, OpenTable
from gateway.engine.plan import ScanInput
from gateway.engine.rollups import Rollups
from gateway.engine.settings import EngineSettings
from gateway.engine.subsets import Subset
from gateway.errors import ObjectNotInPrerequisiteState
from gateway.formats.piece import Piece, ReadContext
from gateway.planner.explain import Explanation, Placement
from gateway.planner.plan_report import Report
from gateway.predicates.tree import EVERYTHING
from gateway.query.context import StatementContext
from gateway.query.execution import QueryExecution
from gateway.query.prepared import BoundStatement, Prepared, prepare, still_hold
from gateway.query.refreshing import Refresher
from gateway.query.tables import Tables, traces_of
from gateway.tables.source import Source
from gateway.timing.record import ScanRecord

if TYPE_CHECKING:
    from gateway.engine.cluster.client import Client
    from gateway.query.cluster import Dispatcher

_LARGEST_RESULT = 4 << 20
_COLUMN_BYTES = 512


class _Result(NamedTuple):
    """A query's rows, with the settings that were read in planning it, and the files that its scans saw."""

    batches: list[pa.RecordBatch]
    settings: dict[str, str]
    traces: tuple[Hashable, ...]

    def holds(self, execution: Execution, statement: StatementContext) -> bool:
        tables = execution.tables.values()
        with statement.phase("list_ms"):
            return (
                still_hold(self.settings, statement.environment)
                and len(tables) == len(self.traces)
                and all(
                    table.snapshot.confirms(trace) for table, trace in zip(tables, self.traces, strict=True)
                )
            )


class QueryRunner:
    """Runs queries with the engine and the caches. A worker has one, and any thread may call it."""

    def __init__(self, settings: EngineSettings) -> None:
        budget = settings.cache_bytes
        self._engine = Engine(settings, budget * 3 // 4)
        disk = DiskCache(settings.cache_dir, settings.cache_size) if settings.cache_dir else None
        self._rollups = Rollups(budget * 3 // 20, disk)
        self._results: SizedCache[_Result] = SizedCache(min(budget // 20, 64 << 20))
        self._tables = Tables(self._engine.waiters, disk)
        # By URL, which a reload of the catalog may change.
        self._clusters: dict[str, Client] = {}
        self.admission = self._engine.admission
        self.results = self._engine.results
        self.refresher = Refresher(self._extend_rollups, lambda: self.admission.running > 0)

    def close(self) -> None:
        self.refresher.close()
        for client in self._clusters.values():
            client.close()
        self._engine.close()

    def forget(self) -> None:
        """Clears the caches, for a new catalog whose tables could find nothing in them."""
        for cache in (self._engine.columns, self._rollups, self._results, self.refresher):
            cache.clear()

    def run(self, bound: BoundStatement, statement: StatementContext) -> Generator[pa.RecordBatch]:
        """Runs a query, as batches that match its fields by position.

        Closing the generator stops the work.
        """
        prepared, execution, query = self._start(bound, statement)
        is_kept = self._may_keep_result(bound, execution, statement)
        known = self._results.get(bound.fingerprint) if is_kept else None
        if known and known.holds(execution, statement):
            statement.record.served_from = "result" if execution.tables else None
            yield from known.batches
            _report_rejections(execution)
            return
        fields, kept, size = bound.query.fields, [], 0
        with closing(execution), closing(_timed(query, execution, statement)) as batches:
            for batch in batches:
                batch = batch if fields else batch.select([])  # the engine has no rows without columns
                size += batch.get_total_buffer_size()
                if is_kept and size <= _LARGEST_RESULT:
                    kept.append(batch)
                yield batch
        # The refresher must not hold on to a session's temporary tables.
        if "rollup" in query.shortcuts.values() and all(x.snapshot.format for x in execution.tables.values()):
            self.refresher.note(bound, prepared, statement)
        if is_kept and size <= _LARGEST_RESULT and (traces := traces_of(execution.tables)) is not None:
            result = _Result([trimmed(each) for each in kept], prepared.settings, traces)
            self._results.put(bound.fingerprint, result, size + _COLUMN_BYTES * (len(fields) + len(traces)))

    def explain(self, bound: BoundStatement, statement: StatementContext, analyze: bool) -> Report:
        """The report of EXPLAIN.

        With `analyze` the query runs, even if its result is cached, and the plan is the one that ran.
        """
        _, execution, query = self._start(bound, statement)
        with closing(execution):
            rows = sum(batch.num_rows for batch in _timed(query, execution, statement)) if analyze else 0
            records = {n: table.context.record for n, table in execution.tables.items()}
            physical = query.physical or query.plan()
            placement = query.dispatcher.placement if query.dispatcher else Placement()
            report = Explanation(
                physical, records, query.rows_of, query.shortcuts, placement, analyze
            ).report()
        return report.with_outcome(statement.record, rows, itemized=True) if analyze else report

    def has_useless_rollup(self, bound: BoundStatement) -> bool:
        """Whether a rollup for this query, which has run, was tried and proved too large."""
        shapes = list(bound.prepared.shapes.values()) if bound.prepared else ()
        return any(self._rollups.chart(shape).useless_at is not None for shape in shapes)

    def analyze(self, source: Source, statement: StatementContext) -> int:
        """Counts a table's rows. Joins are ordered by that count until its files change."""
        record = ScanRecord(f"{source.schema}.{source.name}")
        context = ReadContext(record, statement.cancellation, False, statement.notice, statement.view)
        statement.record.scans.append(context.record)
        snapshot = source.snapshot(EVERYTHING, context)
        counts: list[int] = []

        def is_uncounted(piece: Piece) -> bool:
            counts.append(piece.rows or 0)
            return piece.rows is None

        execution = Execution(
            self._engine, statement.cancellation, {0: OpenTable(Subset(snapshot, is_uncounted), context)}
        )
        with closing(execution.open(ScanInput(0, (), (), EVERYTHING))) as stream:
            rows: int = sum(batch.num_rows for batch in stream.batches()) + sum(counts)
        if snapshot.version is not None:
            self._tables.exact_rows.put(record.table, (snapshot.version, rows), 0)
        return rows

    def _extend_rollups(self, bound: BoundStatement, statement: StatementContext) -> bool:
        return self._start(bound, statement)[2].extend_rollups(self._rollups.ahead())

    def _start(
        self, bound: BoundStatement, statement: StatementContext
    ) -> tuple[Prepared, Execution, QueryExecution]:
        prepared = bound.prepared
        if prepared is None or not still_hold(prepared.settings, statement.environment):
            with statement.phase("plan_ms"):
                prepared = bound.prepared = prepare(bound, statement, self._engine)
        cache = statement.environment.setting("gateway.cache")
        tables = self._tables.open(prepared, statement, cache != "off") if prepared.records else {}
        execution = Execution(self._engine, statement.cancellation, tables)
        rollups = self._rollups if cache == "on" else None
        dispatcher = self._dispatcher(statement, tables) if tables else None
        return (
            prepared,
            execution,
            QueryExecution(prepared, statement, execution, self._tables, rollups, dispatcher),
        )

    def _dispatcher(
        self, statement: StatementContext, tables: Mapping[int, OpenTable]
    ) -> "Dispatcher | None":
        cluster, choice = statement.cluster, statement.environment.setting("gateway.engine")
        if cluster is None and choice == "cluster" and any(each.snapshot.format for each in tables.values()):
            raise ObjectNotInPrerequisiteState(
                "gateway.engine is cluster, but the catalog names no cluster",
                hint="Add `cluster: {url: sc://host:15002}` to the catalog, or RESET gateway.engine.",
            )
        if cluster is None or choice == "local":
            return None
        # Imported here, since it loads the reader of every format.
        from gateway.query.cluster import Dispatcher, connect

        def client() -> "Client":
            known = self._clusters.get(cluster.url)
            return known or self._clusters.setdefault(cluster.url, connect(cluster.url))

        return Dispatcher(cluster, client, choice == "cluster")

    def _may_keep_result(
        self, bound: BoundStatement, execution: Execution, statement: StatementContext
    ) -> bool:
        if bound.query.volatile or bound.fingerprint is None:
            return False
        tables = execution.tables.values()
        return not tables or (
            statement.environment.setting("gateway.cache") == "on" and all(x.snapshot.format for x in tables)
        )


def _timed(
    query: QueryExecution, execution: Execution, statement: StatementContext
) -> Generator[pa.RecordBatch]:
    record = statement.record
    ticket = Ticket(record.user_name, statement.cancellation)
    reads_files = any(table.snapshot.format for table in execution.tables.values())
    pressure = execution.engine.pressure
    listed_before = sum(table.context.listing_seconds for table in execution.tables.values()) * 1000

    def in_turns() -> Generator[pa.RecordBatch]:
        with closing(query.batches()) as batches:
            while True:
                turn = execution.engine.admission.turn(ticket) if reads_files else nullcontext()
                with statement.phase("execute_ms"), turn:
                    batch = next(batches, None)
                pressure.relieve()
                if batch is None:
                    return
                if batch.num_rows:
                    yield batch

    try:
        yield from execution.engine.results.run(in_turns, statement.cancellation)
    finally:
        # The engine's time is scanning while it waits for a piece or the cluster, and execution otherwise.
        waited = sum(stream.waited for stream in execution.streams)
        waited = min(
            (waited + (query.dispatcher.waited if query.dispatcher else 0)) * 1000, record.execute_ms
        )
        listed = (
            sum(table.context.listing_seconds for table in execution.tables.values()) * 1000 - listed_before
        )
        listed = min(listed, record.execute_ms)
        waited = min(max(waited - listed, 0), record.execute_ms - listed)
        record.list_ms += listed
        record.scan_ms += waited
        record.execute_ms -= waited + listed
        record.served_from = _served_from(query, execution)
        _report_rejections(execution)


def _report_rejections(execution: Execution) -> None:
    told: set[str] = set()
    for table in execution.tables.values():
        table.snapshot.recall_rejections()
        table.context.report_doubts(told)
        table.context.report_rejections()


def _served_from(query: QueryExecution, execution: Execution) -> str | None:
    records = [table.context.record for table in execution.tables.values()]
    if not any(record.format for record in records):
        return None
    shortcuts = query.shortcuts.values()
    if any(record.cluster_files for record in records):
        return "cluster"
    if any(record.stripes_read for record in records):
        return "storage"
    if "rollup" in shortcuts:
        return "rollup"
    if any(record.stripes_cached for record in records):
        return "columns"
    return "statistics" if "statistics" in shortcuts else "storage"
