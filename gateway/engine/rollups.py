"""Rollups: the partial aggregates of charts that repeat, and the rule for when one is worth building.

A rollup is made of parts, each over a set of the fact table's files, so a new file costs only its own part.
A query may use it if, in the partitions that the query reads, the parts cover exactly the files that are
there now. Rows from other partitions do no harm: the query's own filter removes them.
"""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from gateway.cache import SizedCache
from gateway.cancellation import Cancellation
from gateway.disk_cache import DiskCache
from gateway.engine.arrays import STRINGS, trimmed, whole
from gateway.engine.plan import UnsuitablePlanError
from gateway.engine.stored_rollups import Part, StoredRollups
from gateway.engine.waiting import KeyedLocks
from gateway.errors import SqlError
from gateway.tables.snapshot import FileSnapshot
from gateway.tables.tasks import FileSet, fingerprint_of

_SMALLER_BY = 8
_MOST_PARTS = 64
_MOST_OFFERS = 32
_BYTES_PER_FILE = 256
# Building pays once a chart has cost a third of what the build will. So that charts which prune well get
# there too, each run counts for a share of the table, up to a bound, besides the rows it read.
_PAYS_AFTER = 3
_SHARE_OF_TABLE = 6
_MOST_SHARED_ROWS = 2_000_000

Build = Callable[[FileSnapshot], pa.Table]


class Meaning(NamedTuple):
    """The SQL of the rows that a rollup groups, and of each of its columns."""

    rows: str
    columns: tuple[str, ...]


@dataclass(slots=True)
class Chart:
    """What is known of one shape of aggregate, whatever the files hold."""

    shape: Hashable
    runs: int = 0
    rows_spent: int = 0
    # The same, towards a rollup of all partitions, for a chart whose filter keeps picking other ones.
    rows_spent_on_partitions: int = 0
    # The fact table's rows when a rollup last proved useless.
    useless_at: int | None = None
    # Once it has a rollup that other charts can regroup: what that holds, and the id of its fact's scan.
    offer: tuple[Meaning, int] | None = None

    def is_hopeless(self, fact: FileSnapshot) -> bool:
        return self.useless_at is not None and fact.estimate_rows() <= 2 * self.useless_at


@dataclass(frozen=True, slots=True)
class _Rollup:
    """One chart's rollup.

    `table` joins the parts. `files` are the same as theirs, in as few sets as is known.
    """

    parts: Sequence[Part]
    files: Sequence[FileSet]
    table: pa.Table


class Rollups:
    def __init__(self, capacity: int, disk: DiskCache | None = None) -> None:
        self._stored = StoredRollups(disk) if disk else None
        self._is_ahead = False
        self._rollups: SizedCache[_Rollup] = SizedCache(capacity)
        self._charts: SizedCache[Chart] = SizedCache(16 << 20)
        # By the tables that they read, the latest charts with an offer.
        self._offering: SizedCache[tuple[Chart, ...]] = SizedCache(1 << 20)
        self._building = KeyedLocks()
        self.byte_limit = min(capacity // 4, 128 << 20)

    def clear(self) -> None:
        self._rollups.clear()

    def ahead(self) -> "Rollups":
        """The same rollups, for work ahead of any viewer: it builds at once, and for all new partitions."""
        other = copy(self)
        other._is_ahead = True
        return other

    def _widened(self, key: Hashable, fact: FileSnapshot) -> FileSnapshot:
        if self._is_ahead and (rollup := self._rollups.get(key)):
            was_whole = any(files.is_whole for files in (*rollup.files, *_files_of(rollup.parts)))
            return fact.unfiltered() if was_whole else fact
        return fact

    def chart(self, shape: Hashable) -> Chart:
        if (chart := self._charts.get(shape)) is None:
            is_known = bool(self._stored and self._stored.has_chart(shape))
            self._charts.put(shape, chart := Chart(shape, runs=int(is_known)), 0)
        return chart

    def offer(self, tables: Hashable, chart: Chart, meaning: Meaning, fact_id: int) -> None:
        chart.offer = meaning, fact_id
        self._offering.put(tables, (chart, *self.offering(tables)[: _MOST_OFFERS - 1]), 0)

    def offering(self, tables: Hashable) -> tuple[Chart, ...]:
        return self._offering.get(tables) or ()

    def held(self, key: Hashable, fact: FileSnapshot) -> pa.Table | None:
        """The rollup of these files, if it is in memory.

        `key` covers the shape, the fact table's definition, and the versions of all other tables.
        """
        if (rollup := self._rollups.get(key)) is None:
            return None
        fact = self._widened(key, fact)
        covered = fingerprint_of(*map(fact.relevant, rollup.files))
        return rollup.table if covered == fact.relevant(fact.files).fingerprint else None

    def completed(
        self, chart: Chart, key: Hashable, fact: FileSnapshot, build: Build, cancellation: Cancellation
    ) -> pa.Table | None:
        """The rollup, after building what it lacks; None if that does not pay."""
        if chart.is_hopeless(fact):
            return None
        with self._building.holding(key, cancellation):
            if (table := self.held(key, fact)) is not None or chart.is_hopeless(fact):
                return table
            rollup, fact = self._rollups.get(key), self._widened(key, fact)
            known = list(rollup.parts) if rollup and len(rollup.parts) < _MOST_PARTS else []
            is_elsewhere = known and 2 * len(fact.files.without(*_files_of(known))) > len(fact.files)
            if is_elsewhere and not fact.files.is_whole and self._pays_for_all(chart, fact.unfiltered()):
                fact = fact.unfiltered()
            parts = [part for part in known if not len(fact.relevant(part.files).without(fact.files))]
            if self._stored:
                parts += list(self._stored.parts(key, fact, parts))
            missing, old = fact.files.without(*_files_of(parts)), len(parts)
            if len(missing) or not parts:
                if not (self._is_ahead or self._pays(chart, fact, fact.over(missing))):
                    return None
                # The files that outlasted a part are likely to outlast the new ones too.
                new = missing.without(*_files_of(known))
                for files in [each for each in (missing.without(new), new) if len(each)] or [missing]:
                    if (part := self._built(chart, fact, fact.over(files), build, cancellation)) is None:
                        return None
                    parts.append(part)
            table = self._kept(chart, key, fact, parts)
            if self._stored and parts[old:] and not chart.is_hopeless(fact):
                self._stored.keep(chart.shape, key, parts[old:])
            return table

    def _pays(self, chart: Chart, fact: FileSnapshot, missing: FileSnapshot) -> bool:
        chart.rows_spent += min(fact.estimate_rows() // _SHARE_OF_TABLE, _MOST_SHARED_ROWS)
        if chart.rows_spent * _PAYS_AFTER < missing.estimate_rows():
            return False
        chart.rows_spent = 0
        return True

    def _pays_for_all(self, chart: Chart, whole: FileSnapshot) -> bool:
        rows = whole.estimate_rows()
        chart.rows_spent_on_partitions += min(rows // _SHARE_OF_TABLE + 1, _MOST_SHARED_ROWS)
        if chart.rows_spent_on_partitions * _PAYS_AFTER < rows:
            return False
        chart.rows_spent, chart.rows_spent_on_partitions = chart.rows_spent_on_partitions, 0
        return True

    def _built(
        self, chart: Chart, fact: FileSnapshot, files: FileSnapshot, build: Build, cancellation: Cancellation
    ) -> Part | None:
        try:
            table = build(files)
        except UnsuitablePlanError:
            chart.useless_at = fact.estimate_rows()
            return None
        except SqlError as error:
            cancellation.check()
            # It reads rows that the query's own filter keeps out, and may fail on those alone.
            # Ahead of any viewer, the cause may be a file that is still being written.
            if error.sqlstate.startswith(("22", "53")) and not self._is_ahead:
                chart.useless_at = fact.estimate_rows()
            return None
        kept = pa.Table.from_batches(map(trimmed, table.to_batches()), table.schema)
        return Part(files.files, kept, files.estimate_rows())

    def _kept(self, chart: Chart, key: Hashable, fact: FileSnapshot, parts: list[Part]) -> pa.Table:
        joined = _concatenated([part.table for part in parts])
        if joined.num_rows * _SMALLER_BY > sum(part.fact_rows for part in parts):
            chart.useless_at = fact.estimate_rows()
            return joined
        table, files = _compact(joined), _files_of(parts)
        size = table.nbytes + sum(part.table.nbytes + _BYTES_PER_FILE * len(part.files) for part in parts)
        is_exact = fingerprint_of(*files) == fact.files.fingerprint
        self._rollups.put(key, _Rollup(parts, [fact.files] if is_exact else files, table), size)
        return table


def _files_of(parts: Sequence[Part]) -> list[FileSet]:
    return [part.files for part in parts]


def _concatenated(tables: list[pa.Table]) -> pa.Table:
    """Each part has a plan of its own, and its strings have a dictionary only if DuckDB had no part in it."""
    schema = pa.schema([x.with_type(pa.string()) if x.type == STRINGS else x for x in tables[0].schema])
    return pa.concat_tables([each.cast(schema) for each in tables]) if tables[1:] else tables[0]


def _compact(table: pa.Table) -> pa.Table:
    """The table with its strings as dictionaries, which the engine filters and groups faster."""
    columns = [
        whole(each.cast(pa.string())).dictionary_encode()
        if each.type in (pa.string(), STRINGS)
        else whole(each)
        for each in table.columns
    ]
    return pa.table(columns, names=table.column_names)
