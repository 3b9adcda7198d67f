"""From a file task to pieces: opening the file, adding its partition's columns, and applying its deletes."""

import threading
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from typing import cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.catalog import TableDefinition
from gateway.formats.format import JoinsPieces, OpenFile
from gateway.formats.piece import ROW_POSITION, Piece, PieceKey, ReadContext
from gateway.formats.rejections import Rejections
from gateway.formats.unfinished import NO_FILE, unless_unfinished
from gateway.predicates.pruning import ColumnStatistics, constant_statistics, may_match, undecided
from gateway.predicates.tree import NOTHING, Predicate, columns_of
from gateway.storage.files import StoredFile
from gateway.tables.planner import Planner
from gateway.tables.tasks import FileSet, FileTask
from gateway.types.core import Field, SqlType, Value
from gateway.types.values import to_arrow

_OPENED_AHEAD = 16
_UNKNOWN = ColumnStatistics()


@dataclass(eq=False)
class TableReader:
    """What all scans of one table share: its definition, and what earlier scans learnt of its files."""

    definition: TableDefinition
    fields: tuple[Field, ...]
    fingerprint: bytes
    planner: Planner
    rejections: Rejections = field(default_factory=Rejections)
    row_estimate: int | None = None
    rows_per_byte: float | None = None
    # It stays set, so that a query of a few partitions finds them in the groups that are cached.
    has_many_files: bool = False
    # By column, the fingerprint of a file that has it, and those of files that do not.
    file_with_column: dict[str, bytes] = field(default_factory=dict)
    files_without_column: dict[str, set[bytes]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name = f"{self.definition.schema}.{self.definition.name}"
        self.field_named = {each.name: each for each in self.fields}


class FileScan:
    """One scan of a table. It counts each file once, however often the scan passes over it."""

    def __init__(self, table: TableReader, context: ReadContext) -> None:
        self.table, self.context = table, context
        context.rejections = table.rejections
        # Few files are kept open, as the footers of a large table could fill the memory.
        self.kept: dict[bytes, OpenFile] = {}
        self.columns_found: set[str] = set()
        self._counted: set[Hashable] = set()
        self._lock = threading.Lock()

    def files(self, files: FileSet, positions: Iterable[int] | None = None) -> "Iterator[TableFile]":
        for position in range(len(files)) if positions is None else positions:
            yield TableFile(self, files.task(position), files.fingerprints[position].tobytes())

    def count_each(self, files: Sequence[Hashable], counter: str) -> None:
        """Adds one for each file that has not been counted."""
        with self._lock:
            known = len(self._counted)
            self._counted.update([(each, counter) for each in files])
            added = len(self._counted) - known
        self.context.count(**{counter: added})

    def count_once(self, key: Hashable, counter: str, amount: int = 1) -> None:
        with self._lock:
            if (key, counter) in self._counted:
                return
            self._counted.add((key, counter))
        self.context.count(**{counter: amount})


@dataclass(frozen=True, slots=True, eq=False)
class TableFile:
    """A file task in one scan."""

    scan: FileScan
    task: FileTask
    fingerprint: bytes
    # All its bytes, if they have been fetched already.
    content: memoryview | None = None

    def stored(self) -> StoredFile:
        task, context = self.task, self.scan.context
        # New deletes change the task, but not the file's footer or its bytes.
        version = task.version if task.deletes else self.fingerprint
        return StoredFile(
            task.store,
            task.path,
            task.entry,
            context.cancellation,
            context.count,
            version,
            self.content,
            context.disk,
        )

    def open(self, keep: bool = False) -> OpenFile:
        scan, partition = self.scan, self.task.partition
        if opened := scan.kept.get(self.fingerprint):
            return opened
        fields = tuple([each for each in scan.table.fields if each.name not in partition])
        stored = self.stored()
        opened = unless_unfinished(
            stored, partial(self.task.format.open, stored, fields, scan.context), NO_FILE
        )
        if keep:
            scan.kept[self.fingerprint] = opened
        return opened

    def constants(self, opened: OpenFile, columns: Iterable[str]) -> dict[str, Value]:
        """The columns with one value: those of the file's partition, and those that it lacks."""
        values, defaults = self.task.partition, self.scan.table.planner.defaults
        return {
            name: values[name] if name in values else defaults.get(name)
            for name in columns
            if name in values or not (opened.has_column(name) or name == ROW_POSITION)
        }

    def pieces(self, opened: OpenFile, predicate: Predicate) -> "list[FilePiece]":
        """The file's pieces that statistics do not rule out."""
        if not opened.piece_count:
            return []
        self.scan.count_once(self.fingerprint, "stripes_total", opened.piece_count)
        remaining = without_constants(predicate, self.constants(opened, columns_of(predicate)))
        if not may_match(remaining, opened.statistics):
            return []
        return [
            FilePiece(self, opened, piece, piece.key.place if piece.key else number)
            for number, piece in enumerate(opened.pieces(remaining))
        ]


def without_constants(predicate: Predicate, constants: Mapping[str, Value]) -> Predicate:
    """What is left of the predicate once these columns have these values."""
    if not constants:
        return predicate
    return undecided(
        predicate, lambda name: constant_statistics(constants[name]) if name in constants else _UNKNOWN
    )


def may_hold(file: TableFile, predicate: Predicate) -> bool:
    """Whether the file's partition leaves any chance of a match."""
    return without_constants(predicate, file.task.partition) != NOTHING


@cache
def _openers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(8 * _OPENED_AHEAD, "open")


def in_order(files: Iterable[TableFile], keep: bool = False) -> Iterator[tuple[TableFile, OpenFile]]:
    """Opens remote files ahead of need: few at first, since a LIMIT may want only one."""
    waiting = iter(files)
    ahead: deque[tuple[TableFile, Future[OpenFile] | None]] = deque()
    window = _OPENED_AHEAD if keep else 2
    try:
        while True:
            for file in islice(waiting, window - len(ahead)):
                ahead.append(
                    (
                        file,
                        _openers().submit(file.open, keep)
                        if file.task.store.is_remote and not file.content
                        else None,
                    )
                )
            if not ahead:
                return
            file, opening = ahead.popleft()
            file.scan.context.cancellation.check()
            yield file, opening.result() if opening else file.open(keep)
            window = min(window * 4, _OPENED_AHEAD)
    finally:
        for _, opening in ahead:
            if opening:
                opening.cancel()


@dataclass(frozen=True, slots=True)
class FilePiece:
    """A piece of a file, with the table's columns and without its deleted rows."""

    file: TableFile
    opened: OpenFile
    stored: Piece
    place: Hashable
    # The places of the pieces that were joined into this one, if any were.
    parts: Sequence[Hashable] = ()

    @classmethod
    def joining(cls, pieces: "Sequence[FilePiece]") -> "FilePiece":
        """One piece for some neighbours in a file."""
        file, opened, places = pieces[0].file, pieces[0].opened, tuple(each.place for each in pieces)
        return cls(file, opened, cast(JoinsPieces, opened).joined([x.stored for x in pieces]), places, places)

    @property
    def key(self) -> PieceKey | None:
        if self.stored.key is None:
            return None
        file = self.file
        return PieceKey((file.scan.table.fingerprint, file.task.path, self.place), file.fingerprint)

    @property
    def rows(self) -> int | None:
        return None if self.file.task.deletes else self.stored.rows

    def statistics(self, column: str) -> ColumnStatistics:
        rows = self.rows
        if constants := self.file.constants(self.opened, [column]):
            known = constant_statistics(constants[column], rows)
        else:
            known = self.stored.statistics(column)
        if known.non_null_count != 0 and (self.file.task.deletes or (constants and not rows)):
            # The bounds still hold, but the rows that had those values may be gone, or may never have been.
            return ColumnStatistics(known.minimum, known.maximum, may_have_nulls=known.may_have_nulls)
        return known

    def read(self, columns: Sequence[str], predicate: Predicate) -> Iterator[pa.RecordBatch]:
        file = self.file
        file.scan.count_once(file.fingerprint, "files_read")
        file.scan.count_each(
            [(file.fingerprint, each) for each in self.parts or [self.place]], "stripes_read"
        )
        if (deletes := file.task.deletes) is None:
            yield from self._read(columns, predicate)
            return
        for batch in self._read([*dict.fromkeys((*columns, *deletes.columns))], predicate):
            kept = deletes.keep(batch, file.scan.context)
            if kept.any():
                yield (batch if kept.all() else batch.filter(kept)).select(columns)

    def _read(self, columns: Sequence[str], predicate: Predicate) -> Iterator[pa.RecordBatch]:
        constants = self.file.constants(self.opened, {*columns, *columns_of(predicate)})
        stored_columns = [name for name in columns if name not in constants]
        batches = self.stored.read(stored_columns, without_constants(predicate, constants))
        if len(stored_columns) == len(columns):
            yield from batches
            return
        fields = self.file.scan.table.field_named
        for batch in batches:
            stored = dict(zip(stored_columns, batch.columns, strict=True))
            arrays = [
                stored[name]
                if name in stored
                else repeated([constants[name]], fields[name].type, [len(batch)])
                if name in fields
                # Deletes may compare a column that the table has dropped since.
                else pa.nulls(len(batch))
                for name in columns
            ]
            yield pa.RecordBatch.from_arrays(arrays, list(columns))


def repeated(values: Sequence[Value], type: SqlType, counts: Sequence[int] | NDArray[np.int64]) -> pa.Array:
    """Each value as many times as its count says."""
    if all(value is None for value in values):
        return pa.nulls(int(np.sum(counts)), type.arrow)
    each = to_arrow(values, type)
    positions = pa.array(np.repeat(np.arange(len(values), dtype=np.int32), counts))
    return (each.dictionary_encode() if each.type == pa.string() else each).take(positions)
