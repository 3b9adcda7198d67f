"""Lists a statement's tables, and knows their sizes."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import TypeVar

from gateway.cache import SizedCache
from gateway.disk_cache import DiskCache
from gateway.engine.execution import OpenTable
from gateway.engine.waiting import result_of
from gateway.formats.piece import ReadContext
from gateway.query.context import StatementContext
from gateway.query.interest import interest_of
from gateway.query.prepared import Prepared
from gateway.system.inspector import SystemTable
from gateway.tables.interest import ALL_DETAILS

Result = TypeVar("Result")


class Tables:
    def __init__(self, pool: Executor, disk: DiskCache | None) -> None:
        # What ANALYZE counted, by the table's name, with the version that it counted.
        self.exact_rows: SizedCache[tuple[bytes, int]] = SizedCache(16 << 20)
        self._pool = pool
        self._disk = disk

    def open(self, prepared: Prepared, statement: StatementContext, use_cache: bool) -> dict[int, OpenTable]:
        requests = prepared.logical.scans
        is_browsing = any(isinstance(each.scan.source, SystemTable) for each in requests.values())
        interest = interest_of(prepared.logical) if is_browsing else ALL_DETAILS
        disk = self._disk if use_cache else None
        contexts = {
            n: ReadContext(
                new_record(), statement.cancellation, use_cache, statement.notice, statement.view, disk
            )
            for n, new_record in prepared.records.items()
        }
        statement.record.scans += [context.record for context in contexts.values()]

        def listed(n: int) -> OpenTable:
            source, contexts[n].stops_early = requests[n].scan.source, requests[n].may_stop
            if isinstance(source, SystemTable):
                source = replace(source, interest=interest)
            snapshot = source.snapshot(requests[n].predicate, contexts[n])
            wanted = prepared.logical.distinct_scans.get(n)
            is_spared = wanted and snapshot.needs_only(wanted, contexts[n].record.columns)
            if len(requests) == 1 and requests[n].row_limit is None and not is_spared:
                # No other table can narrow it, so sampling its partitions for an estimate would be a waste.
                snapshot.version  # noqa: B018
            return OpenTable(snapshot, contexts[n])

        return self._each(listed, {n: each.scan.source.is_remote for n, each in requests.items()}, statement)

    def rows(
        self, tables: Mapping[int, OpenTable], ids: Iterable[int], statement: StatementContext
    ) -> dict[int, int]:
        remote = {n: tables[n].snapshot.is_remote for n in ids}
        return self._each(lambda n: self._rows(tables[n]), remote, statement)

    def _rows(self, table: OpenTable) -> int:
        counted, snapshot = self.exact_rows.get(table.context.record.table), table.snapshot
        return counted[1] if counted and counted[0] == snapshot.version else snapshot.estimate_rows()

    def _each(
        self, ask: Callable[[int], Result], remote: Mapping[int, bool], statement: StatementContext
    ) -> dict[int, Result]:
        """Asks each table. Remote ones are asked concurrently, so that a query waits for one round trip."""
        with statement.phase("list_ms"):
            futures = {n: self._pool.submit(ask, n) for n, is_remote in remote.items() if is_remote}
            return {
                n: result_of(futures[n], statement.cancellation.check) if n in futures else ask(n)
                for n in remote
            }


def traces_of(tables: Mapping[int, OpenTable]) -> tuple[Hashable, ...] | None:
    """What each scan has seen of its table so far. None if any of them must not be cached."""
    traces = tuple([table.snapshot.trace() for table in tables.values()])
    return None if None in traces else traces
