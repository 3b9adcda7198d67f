"""Reads neighbouring small stripes as one piece, so that Python's share of the work is done once for all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TypeAlias, cast

from gateway.engine.layouts import Place
from gateway.engine.runs import MOST_ROWS, Runs
from gateway.formats.batches import BATCH_BYTES, BATCH_ROWS
from gateway.formats.format import JoinsPieces, OpenFile
from gateway.formats.piece import Piece, PieceKey
from gateway.tables.reading import FilePiece
from gateway.tables.source import Snapshot

# A file makes no fewer short runs than this, so that threads share them.
_FEWEST_RUNS = 4
# With fewer long runs for each thread, waiting for the last would cost more than they save.
_RUNS_A_THREAD = 6
# A long run of wider rows has fewer of them. Decoded, a row may take twice its estimate.
_ROW_BYTES = 50
# Of the operators' memory, for the long runs that are being read.
_MEMORY_SHARE = 1 / 4

Placed: TypeAlias = tuple[Piece, Place]


def long_run_rows(operator_bytes: int, threads: int) -> int:
    """The longest run that each thread has the memory for."""
    return min(int(operator_bytes * _MEMORY_SHARE) // (threads * 2 * _ROW_BYTES), MOST_ROWS)


@dataclass(frozen=True, slots=True)
class Joiner:
    """Joins the pieces of one scan.

    A short run is one batch. A large scan reads runs of `long_rows` instead, if it is given any. The cache
    keeps only runs of full length, so that a query of a few stripes does not read their neighbours.
    """

    snapshot: Snapshot
    columns: Sequence[str]
    cached: Runs | None
    long_rows: int
    threads: int

    def joined(self, pieces: Iterable[Piece]) -> Iterator[Placed]:
        if self.cached and self.long_rows < MOST_ROWS:
            yield from apart(pieces)
            return
        for opened, alike in groupby(pieces, _local_file):
            if opened and isinstance(opened, JoinsPieces):
                yield from self._of_file(opened, cast(list[FilePiece], [*alike]))
            else:
                yield from apart(alike)

    def _of_file(self, opened: JoinsPieces, pieces: list[FilePiece]) -> Iterator[Placed]:
        if len(pieces) <= _FEWEST_RUNS:
            return apart(pieces)
        width = opened.bytes_per_row(self.columns) + 1
        rows, is_long = min(BATCH_ROWS, int(2 * BATCH_BYTES / width)), False
        if (long_rows := int(self.long_rows * min(_ROW_BYTES / width, 1))) > rows:
            files = self.snapshot.estimate_bytes() / pieces[0].file.task.entry.size
            if files * sum(map(_rows, pieces)) >= _RUNS_A_THREAD * self.threads * long_rows:
                rows, is_long = long_rows, True
        if self.cached and (rows < MOST_ROWS or len(pieces) < pieces[0].opened.piece_count):
            return apart(pieces)
        return (each for run in _runs(opened, pieces, rows, is_long) for each in self._as_one(run, width))

    def _as_one(self, run: Sequence[FilePiece], width: float) -> Iterable[Placed]:
        if len(run) == 1:
            return apart(run)
        piece = FilePiece.joining(run)
        if self.cached is None:
            return apart([piece])
        keys, size = [cast(PieceKey, each.key) for each in run], int(2 * width * _rows(piece))
        key = self.cached.reserve(keys, [*map(_rows, run)], self.columns, size)
        return [(piece, Place(key, len(run)))] if key else apart(run)


def apart(pieces: Iterable[Piece]) -> Iterator[Placed]:
    return ((each, Place.of(each)) for each in pieces)


def _local_file(piece: Piece) -> OpenFile | None:
    """Remote stripes are fetched side by side instead, and deleted rows are found by their stripe."""
    if not isinstance(piece, FilePiece) or piece.file.task.store.is_remote or piece.file.task.deletes:
        return None
    return piece.opened


def _rows(piece: Piece) -> int:
    return piece.rows or 0


def _runs(
    opened: JoinsPieces, pieces: list[FilePiece], rows: int, is_long: bool
) -> Iterator[list[FilePiece]]:
    """Runs of even length, of at most so many rows. Short ones are an even number."""
    for is_small, alike in groupby(pieces, lambda x: opened.can_join(x.stored) and 2 * _rows(x) <= rows):
        parts = [*alike]
        count = -(-len(parts) // (rows // max(map(_rows, parts)) if is_small else 1))
        count = count if is_long else max(count + count % 2, _FEWEST_RUNS)
        edges = pairwise(len(parts) * edge // count for edge in range(count + 1))
        yield from (parts[start:stop] for start, stop in edges if start < stop)
