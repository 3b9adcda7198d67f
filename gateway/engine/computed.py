"""Kernels that a scan runs on whole batches, on the threads that read them.

DuckDB calls Python for every 2,048 rows, which costs more than most kernels do and holds the GIL. So the scan
has DuckDB compute only a kernel's arguments, and gives the result as a further column.
"""

import pyarrow as pa

from gateway.cancellation import Cancellation
from gateway.engine.duck import Duck
from gateway.engine.plan import ScanInput, computed_flag
from gateway.engine.reading import Task
from gateway.errors import SqlError

# On fewer, a statement for the arguments costs more than DuckDB's calls would.
_FEWEST_ROWS = 10_000


class Computer:
    """Adds a scan's computed columns to its batches, after a flag that says whether they hold anything.

    The query's SQL calls the kernel itself where the flag is false. So a failure here is not reported: it
    may be in a row that the query never needs.
    """

    def __init__(self, scan: ScanInput, duck: Duck, cancellation: Cancellation) -> None:
        self._scan, self._duck, self._cancellation = scan, duck, cancellation
        self._flag = pa.field(computed_flag(scan.id), pa.bool_())
        self.fields = [self._flag, *(pa.field(each.name, each.kernel.in_scans) for each in scan.computed)]
        self._has_failed = False

    def task(self, batch: pa.RecordBatch) -> Task:
        return map(self._extended, [batch]), self._is_worth_it(batch)

    def _is_worth_it(self, batch: pa.RecordBatch) -> bool:
        return len(batch) >= _FEWEST_ROWS and not self._has_failed

    def _extended(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if self._is_worth_it(batch):
            try:
                return self._computed(batch)
            except (SqlError, pa.ArrowException):
                self._cancellation.check()
                self._has_failed = True
        batch = batch.append_column(self._flag, pa.repeat(False, len(batch)))
        for field in self.fields[1:]:
            batch = batch.append_column(field, pa.nulls(len(batch), field.type))
        return batch

    def _computed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = batch.append_column(self._flag, pa.repeat(True, len(batch)))
        for column, field in zip(self._scan.computed, self.fields[1:], strict=True):
            arguments = [*self._duck.run(column.arguments, {self._scan.id: batch}, self._cancellation)]
            with self._cancellation.at_checkpoints():
                parts = [column.kernel.compute(*each.columns) for each in arguments]
            batch = batch.append_column(field, pa.concat_arrays(parts) if len(parts) > 1 else parts[0])
        return batch
