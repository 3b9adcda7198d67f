"""DuckDB's statements, kept so that one which comes again is not parsed and planned again.

The scans apply most filters themselves, so the clicks on one chart often leave DuckDB the same SQL.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import duckdb
import pyarrow as pa
from duckdb import _seam

from gateway.engine.arrays import in_batches
from gateway.engine.plan import SCAN_MARK
from gateway.engine.stream import ScanStream

Relations: TypeAlias = Mapping[int, ScanStream | pa.Table | pa.RecordBatch]

# DuckDB shares out work by the batch.
STAGED_BATCH_ROWS = 1 << 14


class _Input:
    """A relation that a statement reads. Each run gives it other rows, so it tells DuckDB no row count."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self.rows: ScanStream | pa.Table | pa.RecordBatch | None = None

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        assert self.rows is not None
        rows = in_batches(self.rows, STAGED_BATCH_ROWS) if isinstance(self.rows, pa.Table) else self.rows
        return rows.__arrow_c_stream__()


class Statement:
    """SQL on a connection of its own, for one run at a time. `fill` gives the text for a mark in the SQL."""

    def __init__(
        self,
        cursor: duckdb.DuckDBPyConnection,
        sql: str,
        relations: Relations,
        fill: Callable[[str, "Statement"], str],
    ) -> None:
        self.cursor = cursor
        self._has_run = self._is_prepared = False
        self._inputs = {number: _Input(each.schema) for number, each in relations.items()}
        # The public API binds each statement twice and makes a view for each relation, which doubles the time
        # of a small query. pyproject.toml pins the release that `_seam` belongs to.
        self._handles = {number: _seam.register_source(cursor, each) for number, each in self._inputs.items()}
        parts = sql.split(SCAN_MARK)
        parts[1::2] = [
            self._handles[int(mark)].name if mark.lstrip("-").isdecimal() else fill(mark, self)
            for mark in parts[1::2]
        ]
        self._sql = "".join(parts)

    def suits(self, relations: Relations) -> bool:
        return relations.keys() == self._inputs.keys() and all(
            relations[number].schema.equals(each.schema) for number, each in self._inputs.items()
        )

    def start(self, relations: Relations, batch_rows: int, recurs: bool) -> Any:
        """Begins a run. Most SQL comes only once, so it is prepared only when it is known to recur."""
        for number, each in self._inputs.items():
            each.rows = relations[number]
        if (recurs or self._has_run) and not self._is_prepared:
            _seam.submit(self.cursor, f"PREPARE query AS {self._sql}", None, "rows", batch_rows)
            self._sql, self._is_prepared = "EXECUTE query", True
        self._has_run = True
        return _seam.submit(self.cursor, self._sql, None, "stream", batch_rows)

    def release(self) -> None:
        """Lets go of the rows of a run that is over."""
        for each in self._inputs.values():
            each.rows = None
