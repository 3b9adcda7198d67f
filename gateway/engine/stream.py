"""A scan as an Arrow stream, whose pieces are read ahead on worker threads and delivered in order."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa

from gateway.cancellation import Cancellation
from gateway.engine.reading import Batches, Reading, Task
from gateway.engine.waiting import result_of
from gateway.errors import QueryCanceled

if TYPE_CHECKING:
    from gateway.engine.computed import Computer

# A worker stops after this much of a piece, so that it never waits for a slow client.
_TURN_BYTES = 16 << 20

# What a worker read, and the rest of the piece if there is more.
_Turn: TypeAlias = tuple[list[pa.RecordBatch], Batches | None]


@dataclass(frozen=True, slots=True)
class Readers:
    pool: Executor
    read_ahead: int


class ScanStream:
    """One scan's rows for DuckDB.

    Each call of `__arrow_c_stream__` begins a new pass, as a recursive query needs.
    """

    def __init__(
        self,
        schema: pa.Schema,
        row_limit: int | None,
        begin: Callable[[], tuple[Iterator[Task], Reading]],
        readers: Readers,
        computer: "Computer | None",
        cancellation: Cancellation,
    ) -> None:
        self.schema = pa.schema([*schema, *computer.fields]) if computer else schema
        self._computer = computer
        self._row_limit = row_limit
        self._begin = begin
        self._readers = readers
        self._cancellation = cancellation
        self._in_flight: set[Future[_Turn]] = set()
        self._closed = False
        # DuckDB passes on only the text of an exception.
        self.failure: Exception | None = None
        self.waited = 0.0

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self.schema, self.batches()).__arrow_c_stream__()

    def close(self) -> None:
        self._closed = True
        for future in list(self._in_flight):
            future.cancel()
        # A failed one's traceback holds this stream, and the cycle would keep what was read.
        self._in_flight.clear()

    def batches(self) -> Batches:
        rows = 0
        resumed = time.perf_counter()
        try:
            for batch in self._in_order():
                self.waited += time.perf_counter() - resumed
                if self._row_limit is not None and rows + batch.num_rows >= self._row_limit:
                    yield batch.slice(0, self._row_limit - rows)
                    return
                yield batch
                resumed = time.perf_counter()
                rows += batch.num_rows
            self.waited += time.perf_counter() - resumed
        except Exception as error:
            if not self._closed:
                self.failure = error
            raise

    def _in_order(self) -> Batches:
        tasks, reading = self._begin()
        batches = self._done(tasks)
        yield from self._done(map(self._computer.task, batches)) if self._computer else batches
        for left in reading.rest():
            yield from self._done(iter(left))

    def _done(self, tasks: Iterator[Task]) -> Batches:
        ahead: deque[Future[_Turn] | Batches] = deque()
        # Under a LIMIT the first piece is often enough.
        window = self._readers.read_ahead if self._row_limit is None else 1
        while True:
            self._check()
            while len(ahead) < window and (task := next(tasks, None)):
                lazy, is_work = task
                ahead.append(self._submit(lazy) if is_work else lazy)
            if not ahead:
                break
            first = ahead.popleft()
            if not isinstance(first, Future):
                yield from first
                continue
            batches, rest = result_of(first, self._check)
            self._in_flight.discard(first)
            if rest is not None:
                ahead.appendleft(self._submit(rest))
            yield from batches
            window = min(window * 2, self._readers.read_ahead)

    def _submit(self, batches: Batches) -> Future[_Turn]:
        future = self._readers.pool.submit(self._take_turn, batches)
        self._in_flight.add(future)
        return future

    def _take_turn(self, batches: Batches) -> _Turn:
        taken, size = [], 0
        for batch in batches:
            self._check()
            taken.append(batch)
            size += batch.get_total_buffer_size()
            if size >= _TURN_BYTES:
                return taken, batches
        return taken, None

    def _check(self) -> None:
        self._cancellation.check()
        if self._closed:
            raise QueryCanceled("the query needs no more rows")
