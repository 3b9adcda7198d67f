"""A piece of a file, and the context in which a scan reads it."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.cancellation import Cancellation
from gateway.disk_cache import DiskCache
from gateway.formats.rejections import Rejections
from gateway.predicates.pruning import ColumnStatistics
from gateway.predicates.tree import Predicate
from gateway.storage.view import ReadView
from gateway.timing.record import ScanRecord

# An int64 pseudo-column of ORC and Parquet: each row's position in its file, from 0, whichever rows are
# dropped around it. `Piece.read` gives it when it is among `columns`. A predicate cannot name it.
ROW_POSITION = "\x1frow_position"


def row_positions(first: int, count: int, rows: NDArray[np.int64] | None) -> pa.Array:
    """`ROW_POSITION` for some, or all, of the `count` rows that start at position `first`."""
    return pa.array(np.arange(first, first + count, dtype=np.int64) if rows is None else rows + first)


@dataclass(slots=True)
class ReadContext:
    """One scan's link to its statement. With `use_cache` off, no footer or other byte is reused."""

    record: ScanRecord = field(default_factory=lambda: ScanRecord(""))
    cancellation: Cancellation = field(default_factory=Cancellation)
    use_cache: bool = True
    notice: Callable[[str], None] = lambda message: None
    # Shared by a statement's scans, so that a table is listed once and two mentions of it agree.
    view: ReadView = field(default_factory=ReadView)
    # Where the bytes of remote files are kept, if anywhere.
    disk: DiskCache | None = None
    # The time taken by listings that waited until the scan needed them.
    listing_seconds: float = 0.0
    # Whether a LIMIT may end the scan after a few rows.
    stops_early: bool = False
    first_rejection: str | None = None
    # What is uncertain about the inferred columns that it reads.
    doubts: Sequence[str] = ()
    rejections: Rejections = field(default_factory=Rejections)
    # For some columns, in how many stripes in a row their row groups' statistics have skipped nothing.
    futile_probes: Counter[frozenset[str]] = field(default_factory=Counter)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def count(self, **amounts: int) -> None:
        with self._lock:
            for counter, amount in amounts.items():
                setattr(self.record, counter, getattr(self.record, counter) + amount)

    def report_doubts(self, told: set[str]) -> None:
        """Tells those that another scan of the statement has not `told`."""
        for doubt in self.doubts:
            if (message := f"{self.record.table}: {doubt}") not in told:
                told.add(message)
                self.notice(message)

    def report_rejections(self) -> None:
        """Sends the notice of bad rows, once the scan is over."""
        if count := self.record.rows_rejected:
            self.notice(f"{self.record.table}: {count} bad row{'s' * (count > 1)} {self.first_rejection}")


class PieceKey(NamedTuple):
    """Where a piece lies, and the version of the file that it lies in."""

    place: Hashable
    version: Hashable


class Piece(Protocol):
    """A stripe, a row group or a stretch of text: the unit of parallel work and of caching."""

    @property
    def key(self) -> PieceKey | None:
        """The piece's cache key: equal keys mean equal rows in equal order. None means never to cache it."""

    @property
    def rows(self) -> int | None:
        """The exact count, if it is known without reading."""

    def statistics(self, column: str) -> ColumnStatistics: ...

    def read(self, columns: Sequence[str], predicate: Predicate) -> Iterator[pa.RecordBatch]:
        """The columns in this order, less any rows that are cheaply seen to fail the predicate.

        Each has its `SqlType.arrow` type, but a string column may be dictionary-encoded with int32 indices.
        With no columns, the batches still have their row counts. It runs on a worker thread, and may be
        called more than once.
        """
