"""A table's files as one scan sees them. Partitions are listed only when, and as far as, they are needed."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from gateway.fingerprint import fingerprint
from gateway.formats.piece import Piece
from gateway.lazy import lazy
from gateway.predicates.tree import EVERYTHING, Compare, Predicate, all_of
from gateway.tables.groups import FEW_FILES, FileGroup, split_into_groups
from gateway.tables.memory import MemorySnapshot
from gateway.tables.missing_columns import file_pieces
from gateway.tables.partition_rows import partition_rows
from gateway.tables.planner import Sample
from gateway.tables.reading import FilePiece, FileScan, in_order, may_hold
from gateway.tables.source import Snapshot, Wanted
from gateway.tables.tasks import FileSet

_FILES_SAMPLED = 4


class _Look(NamedTuple):
    """One request to the planner: for the files that a predicate leaves, or for the first few of them."""

    predicate: Predicate
    is_for_first: bool = False


# The table's fingerprint, and that of the files which each look found. None stands for the scan's own look.
_Trace: TypeAlias = tuple[bytes, tuple[tuple[_Look | None, bytes], ...]]


@dataclass(eq=False)
class FileSnapshot(Snapshot):
    """`planned` are the files that the scan's own `predicate` leaves, once they have been listed."""

    scan: FileScan
    predicate: Predicate
    planned: FileSet | None
    _stops_early: bool = False
    _found: dict[_Look, FileSet] = field(default_factory=dict)
    _rows: int | None = None
    wanted: Wanted | None = None

    def __post_init__(self) -> None:
        if self.planned is not None:
            self._count(self.planned)

    @property
    def is_remote(self) -> bool:
        return self.scan.table.planner.is_remote

    @property
    def format(self) -> str:
        return self.scan.table.definition.format

    @property
    def files(self) -> FileSet:
        """All the files that the scan's own predicate leaves. This lists their partitions."""
        if self.planned is None:
            self.planned = self._look(_Look(self._usable))
        return self.planned

    @property
    def version(self) -> bytes:
        return fingerprint(self.scan.table.fingerprint, self.files.fingerprint)

    @property
    def is_listed(self) -> bool:
        return self.planned is not None and self.wanted is None

    def over(self, files: FileSet) -> "FileSnapshot":
        """The same scan of other files."""
        return FileSnapshot(self.scan, self.predicate, files)

    def unfiltered(self) -> "FileSnapshot":
        """The same scan of all partitions."""
        transaction, definition = self.scan.context.view.transaction, self.scan.table.definition
        pinned = transaction and transaction.seen((definition.schema, definition.name))
        return FileSnapshot(self.scan, EVERYTHING, pinned.files if pinned else None)

    def relevant(self, files: FileSet) -> FileSet:
        """The files among these, perhaps of another time, that the scan's own predicate does not rule out."""
        return files.pruned(self._usable)

    @lazy
    def _usable(self) -> Predicate:
        return self.scan.table.planner.usable(self.predicate)

    def for_few_rows(self) -> "FileSnapshot":
        self._stops_early = self.scan.context.stops_early = True
        return self

    def needs_only(self, wanted: Wanted, columns: Sequence[str]) -> bool:
        if all(self.scan.table.planner.partition_values(column) is not None for column in columns):
            self.wanted = wanted
        return self.wanted is not None

    def recall_rejections(self) -> None:
        context, rejections = self.scan.context, self.scan.table.rejections
        if rejections and context.use_cache and not self._stops_early:
            sets = self._found.values() if self.planned is None else [self.planned]
            files = {each for found in sets for each in found.fingerprints.tolist()}
            count, example = rejections.among(files, context.record.columns)
            if count > context.record.rows_rejected:
                context.record.rows_rejected, context.first_rejection = count, example

    def trace(self) -> _Trace:
        if self.planned is not None:
            return self.scan.table.fingerprint, ((None, self.planned.fingerprint),)
        return self.scan.table.fingerprint, tuple((look, x.fingerprint) for look, x in self._found.items())

    def confirms(self, trace: Any) -> bool:
        table, found = trace
        return table == self.scan.table.fingerprint and all(
            (self._look(look) if look else self.files).fingerprint == known for look, known in found
        )

    def _look(self, look: _Look) -> FileSet:
        if self.scan.context.view.transaction:
            return self.files.pruned(look.predicate)
        if (files := self._found.get(look)) is None:
            planner = self.scan.table.planner
            ask = planner.first_files if look.is_for_first else planner.plan
            started = time.perf_counter()
            files = self._found[look] = ask(look.predicate, self.scan.context)
            self.scan.context.listing_seconds += time.perf_counter() - started
            self._count(files)
        return files

    def _count(self, files: FileSet) -> None:
        record, table = self.scan.context.record, self.scan.table
        record.files_total = max(record.files_total, len(files))
        record.bytes_total = max(record.bytes_total, files.size)
        table.has_many_files |= len(files) > FEW_FILES
        if files.is_whole and table.rows_per_byte:
            table.row_estimate = round(table.rows_per_byte * files.size)

    def estimate_rows(self) -> int:
        """Estimates the rows from a few footers, spread over the table, and the other files' sizes."""
        if self._rows is None:
            files, scale = self._sample()
            self._rows = round(self._rows_in(files) * scale)
            if files.is_whole or (self.predicate == EVERYTHING and self.planned is None):
                self.scan.table.row_estimate = self._rows
        return self._rows

    def estimate_bytes(self) -> int:
        files, scale = self._sample()
        return round(files.size * scale)

    def _sample(self) -> Sample:
        if self.planned is not None:
            return Sample(self.planned)
        return self.scan.table.planner.sample(self._usable, self.scan.context)

    def _rows_in(self, files: FileSet) -> float:
        table, count = self.scan.table, len(files)
        if files.rows is not None or not count:
            return 0 if files.rows is None else int(files.rows.sum())
        if count <= _FILES_SAMPLED or not (table.rows_per_byte and self.scan.context.use_cache):
            spread = {0, int(files.sizes.argmax()), count // 2, count - 1}
            sampled = sorted(spread if count > _FILES_SAMPLED else range(count))
            rows = sum(opened.rows for _, opened in in_order(self.scan.files(files, sampled), keep=True))
            table.rows_per_byte = rows / max(int(files.sizes[sampled].sum()), 1)
        return table.rows_per_byte * files.size

    def files_for(self, predicate: Predicate) -> FileSet:
        """The files that a narrower predicate leaves, such as one with runtime filters.

        It lists no others.
        """
        own, narrower = self._usable, self.scan.table.planner.usable(predicate)
        if self.planned is not None:
            return self.planned.pruned(narrower)
        return self.files if narrower in (own, EVERYTHING) else self._look(_Look(all_of(own, narrower)))

    def pieces(self, columns: Sequence[str], predicate: Predicate) -> Iterator[Piece]:
        scan = self.scan
        if self.wanted and (rows := self._partition_rows(self.wanted, columns, predicate)) is not None:
            yield from map(MemorySnapshot, rows)
            return
        if self._stops_early and self.planned is None:
            first = self._look(_Look(self._usable, is_for_first=True))
            yield from file_pieces(scan.files(first), first, columns, predicate)
            files = self.files_for(predicate).without(first)
        else:
            files = self.files_for(predicate)
        is_grouped = scan.table.has_many_files and not self._stops_early
        for part, is_group in split_into_groups(files) if is_grouped else [(files, False)]:
            if is_group:
                yield FileGroup(scan, part, files)
            else:
                yield from file_pieces(scan.files(part), files, columns, predicate)

    def _partition_rows(
        self, wanted: Wanted, columns: Sequence[str], predicate: Predicate
    ) -> list[pa.Table] | None:
        if wanted is Wanted.DISTINCT or predicate != EVERYTHING:
            found = [partition_rows(self.scan, self.files_for(predicate), columns)]
        else:
            found = [self._end(columns[0], end) for end in wanted]
        return None if any(each is None for each in found) else found

    def _end(self, column: str, end: Wanted) -> pa.Table | None:
        """The partitions at one end of the column's order, as far as the first that has a row."""
        known = [*(self.scan.table.planner.partition_values(column) or ())]
        if end is Wanted.HIGHEST:
            known.reverse()
        for count in (1, 8, 64):
            if count < len(known):
                beyond = Compare(column, ">=" if end is Wanted.HIGHEST else "<=", known[count - 1])
                files = self.files_for(beyond)
                # Pruning may leave more than it must, and a row of those would prove nothing.
                files = files.take(
                    np.flatnonzero([may_hold(each, beyond) for each in self.scan.files(files)])
                )
                if (rows := partition_rows(self.scan, files, [column])) is None or len(rows):
                    return rows
        return partition_rows(self.scan, self.files, [column])

    def file_pieces(self, columns: Sequence[str], predicate: Predicate) -> Iterator[FilePiece]:
        """As `pieces`, but each is of one file."""
        files = self.files_for(predicate)
        return file_pieces(self.scan.files(files), files, columns, predicate)
