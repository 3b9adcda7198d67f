"""The cache of decoded columns, a piece at a time."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from gateway.cache import SizedCache
from gateway.engine.layouts import Layouts, Place
from gateway.engine.runs import Runs, Vectors
from gateway.engine.waiting import KeyedLocks
from gateway.formats.piece import Piece, PieceKey, ReadContext
from gateway.predicates.tree import EVERYTHING, Predicate
from gateway.tables.groups import FileGroup, full_batches

if TYPE_CHECKING:
    from gateway.engine.vectors import Vector

_LARGEST_PIECE = 256 << 20
# A small file is looked for in the last few groups that held it.
_HOMES_A_FILE = 3
_CACHE_BYTES_A_FILE = 4096
# Stands for the rows of a scan that wants no column.
_NO_COLUMN = ""


class _Home(NamedTuple):
    """Where a small file's rows lie among those of a group."""

    key: PieceKey
    start: int
    stop: int


class _Slice(NamedTuple):
    vector: "Vector"
    start: int
    stop: int


class ColumnCache:
    """One that is not lasting lets the scans of a single statement share what they decode."""

    def __init__(self, capacity: int, is_lasting: bool = True) -> None:
        self.capacity = capacity
        self._is_lasting = is_lasting
        self._columns: SizedCache[Vector] = SizedCache(capacity)
        self._too_large: SizedCache[bool] = SizedCache(1 << 20)
        self._largest_piece = min(capacity // (8 if is_lasting else 2), _LARGEST_PIECE)
        self._loading = KeyedLocks()
        self.runs = Runs(self._columns, self._largest_piece)
        self.layouts = Layouts(capacity // 128) if is_lasting else None
        # By the fingerprints of the table and of the file.
        self._homes: dict[bytes, tuple[_Home, ...]] = {}

    def clear(self) -> None:
        self._columns.clear()
        self._homes = {}

    def load(
        self, piece: Piece, key: PieceKey, columns: Sequence[str], context: ReadContext, since: float
    ) -> "Vectors | None":
        """All the piece's rows, reading only the columns not held. None if it is too large to keep.

        Clients that want the same piece wait for one read.
        """
        if self._too_large.get((key, *columns)):
            return None
        with self._loading.holding(key, context.cancellation):
            found = {column: self.runs.vector(key, column) for column in columns}
            vectors = {column: vector for column, vector in found.items() if vector is not None}
            if not (missing := [column for column in columns if column not in vectors]):
                context.count(stripes_cached=Place.of(piece).stripes)
            elif (read := self._collected(piece.read(missing, EVERYTHING), missing, context)) is None:
                self._too_large.put((key, *columns), True, 0)
                return None
            else:
                for column, vector in zip(missing, read, strict=True):
                    vectors[column] = vector
                    self._put(key, column, vector, since)
        return vectors

    def load_group(
        self, group: FileGroup, columns: Sequence[str], predicate: Predicate, since: float
    ) -> "Vectors | None":
        """As `load`, less files that cannot match. It reads only the files that no cached group holds."""
        context, names = group.scan.context, columns or [_NO_COLUMN]
        if self._too_large.get((group.key, *columns)):
            return None
        with self._loading.holding(group.key, context.cancellation):
            found = self._slices(group, names)
            if any(not all(each) for each in found) and (narrower := group.narrowed(predicate)) is not group:
                group, found = narrower, self._slices(narrower, names)
            unread = [at for at, slices in enumerate(zip(*found, strict=True)) if not all(slices)]
            cached = len(group.files) - len(unread)
            context.count(stripes_total=cached, stripes_cached=cached)
            lacking = {name: each for name, each in zip(names, found, strict=True) if not all(each)}
            if unread and not self._fill(group.take(np.array(unread)), unread, lacking):
                self._too_large.put((group.key, *columns), True, 0)
                return None
            vectors = {name: _spliced(each) for name, each in zip(names, found, strict=True)}
            for name in lacking if columns else ():
                self._put(group.key, name, vectors[name], since)
            if lacking:
                self._settle(group, [each.stop - each.start for each in found[0] if each])
        return vectors

    def _slices(self, group: FileGroup, columns: Sequence[str]) -> list[list[_Slice | None]]:
        """For each column and each file, where the cache has it."""
        homes = [self._homes.get(name, ()) for name in _names(group)]
        keys = {home.key for each in homes for home in each}
        found = []
        for column in columns:
            held = {key: self._columns.get((key.place, column), key.version) for key in keys}
            if column == _NO_COLUMN:
                # Any home knows how many rows a file has, even when its columns are gone.
                rows = _vector([pa.nulls(max((home.stop for each in homes for home in each), default=0))])
                held = dict.fromkeys(keys, rows)
            found.append([_first_held(each, held) for each in homes])
        return found

    def _fill(self, group: FileGroup, positions: list[int], lacking: dict[str, list[_Slice | None]]) -> bool:
        """Reads the group into these positions of the slices. False if it is too large."""
        counts, columns = np.zeros(len(positions), np.int64), [name for name in lacking if name != _NO_COLUMN]
        batches = full_batches(group.read_files(columns, EVERYTHING, counts))
        if (read := self._collected(batches, columns, group.scan.context)) is None:
            return False
        stops = counts.cumsum().tolist()
        for vector, slices in zip(read or [_vector([pa.nulls(stops[-1])])], lacking.values(), strict=True):
            for position, start, stop in zip(positions, [0, *stops], stops, strict=False):
                slices[position] = _Slice(vector, start, stop)
        return True

    def _settle(self, group: FileGroup, counts: list[int]) -> None:
        if len(self._homes) > self._columns.capacity // _CACHE_BYTES_A_FILE:
            self._homes = {}
        start, key = 0, group.key
        for name, count in zip(_names(group), counts, strict=True):
            others = [each for each in self._homes.get(name, ()) if each.key != key]
            self._homes[name] = (_Home(key, start, start + count), *others[: _HOMES_A_FILE - 1])
            start += count

    def _put(self, key: PieceKey, column: str, vector: "Vector", since: float) -> None:
        vector.is_cached = self._columns.put(
            (key.place, column), vector, vector.array.get_total_buffer_size(), since, key.version
        )

    def _collected(
        self, batches: Iterator[pa.RecordBatch], columns: Sequence[str], context: ReadContext
    ) -> "list[Vector] | None":
        kept, size = [], 0
        for batch in batches:
            context.cancellation.check()
            kept.append(batch)
            size += batch.get_total_buffer_size()
            if size > self._largest_piece:
                return None
        chunks = ([batch.column(n) for batch in kept] for n in range(len(columns)))
        return [_vector(each).compacted(encodes=self._is_lasting) for each in chunks]


def _names(group: FileGroup) -> list[bytes]:
    table = group.scan.table.fingerprint
    return [table + file for file in group.files.fingerprints.tolist()]


def _first_held(homes: Sequence[_Home], held: "dict[PieceKey, Vector | None]") -> _Slice | None:
    for key, start, stop in homes:
        if (vector := held[key]) is not None:
            return _Slice(vector, start, stop)
    return None


def _spliced(slices: list[_Slice | None]) -> "Vector":
    """The slices end to end. It copies only if they are not one stretch of one vector."""
    runs: list[_Slice] = []
    for each in slices:
        if runs and each and each.vector is runs[-1].vector and each.start == runs[-1].stop:
            runs[-1] = _Slice(each.vector, runs[-1].start, each.stop)
        elif each and each.start < each.stop:
            runs.append(each)
    if len(runs) == 1 and runs[0].stop - runs[0].start == len(runs[0].vector):
        return runs[0].vector
    return _vector([vector.array[start:stop] for vector, start, stop in runs])


def _vector(chunks: Sequence[pa.Array]) -> "Vector":
    # Imported here, since Numba takes longer to load than most commands take to run.
    from gateway.engine.vectors import Vector, joined

    return Vector(joined(chunks))
