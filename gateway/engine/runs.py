"""Runs of small cached pieces, joined so that a scan does Python's share of the work once for each run."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from gateway.cache import SizedCache
from gateway.formats.piece import PieceKey

if TYPE_CHECKING:
    from gateway.engine.vectors import Vector

Vectors: TypeAlias = "dict[str, Vector]"

_FEWEST_ROWS, MOST_ROWS = 200_000, 2_600_000
_LONGEST_PIECE = 250_000
# A scan joins no more than this share of its pieces, or this many, so that none is much slower for it.
_SHARE_JOINED, _ALWAYS_JOINED = 1 / 4, 32


class _Run(NamedTuple):
    """Neighbouring pieces of one file. `edges` are the rows at which they start, and the end."""

    key: PieceKey
    pieces: list[PieceKey | None]
    edges: list[int]


class Held(NamedTuple):
    """Some of a scan's pieces, by their positions. `vectors` are their rows, if the cache has them."""

    positions: range
    vectors: "Vectors | None"


class Runs:
    """Finds a piece's columns in the cache, alone or in a run. A piece stays in the run that it was given."""

    def __init__(self, columns: "SizedCache[Vector]", largest: int) -> None:
        self._columns, self._largest = columns, largest
        self._runs: SizedCache[_Run] = SizedCache(columns.capacity // 128)

    def vector(self, key: PieceKey, column: str) -> "Vector | None":
        vector = self._columns.get((key.place, column), key.version)
        if vector is not None or (run := self._runs.get(key.place, key.version)) is None:
            return vector
        if (whole := self._columns.get((run.key.place, column), key.version)) is None:
            return None
        position = run.pieces.index(key)
        return whole.part(*run.edges[position : position + 2])

    def vectors(self, key: PieceKey | None, columns: Sequence[str]) -> "Vectors | None":
        """The piece's rows, if no reading is needed."""
        vectors = {}
        for column in columns:
            if key is None or (vector := self.vector(key, column)) is None:
                return None
            vectors[column] = vector
        return vectors

    def held(self, keys: list[PieceKey | None], columns: Sequence[str], since: float) -> Iterator[Held]:
        """What the cache has of a scan's pieces. It joins some that are not joined yet."""
        start, tried, to_join = 0, 0, max(len(keys) * _SHARE_JOINED, _ALWAYS_JOINED)
        while start < len(keys):
            run = (key := keys[start]) and self._runs.get(key.place, key.version)
            if run and keys[start : start + len(run.pieces)] != run.pieces:
                run = None
            elif run is None and to_join > 0 and start >= tried:
                run, tried = self._new_run(keys, start, columns)
            positions = range(start, start + (len(run.pieces) if run else 1))
            vectors = run and self.vectors(run.key, columns)
            if run and vectors is None and to_join > 0 and (vectors := self._joined(run, columns, since)):
                to_join -= len(positions)
            if vectors:
                yield Held(positions, vectors)
            else:
                yield from (Held(range(at, at + 1), self.vectors(keys[at], columns)) for at in positions)
            start = positions.stop

    def _new_run(
        self, keys: list[PieceKey | None], start: int, columns: Sequence[str]
    ) -> tuple[_Run | None, int]:
        """The run of the cached pieces from `start` on, if they are enough, and where they end.

        A group of files, which has no version, is in no run.
        """
        first, pieces, lengths, rows = keys[start], list[PieceKey](), list[int](), 0
        for position in range(start, len(keys)):
            key = keys[position]
            if not (key and first and key.version and key.version == first.version):
                break
            vector = self._columns.get((key.place, columns[0]), key.version)
            if not vector or len(vector) > _LONGEST_PIECE or self._runs.get(key.place, key.version):
                break
            if rows + len(vector) > MOST_ROWS:
                break
            pieces.append(key)
            lengths.append(len(vector))
            rows += len(vector)
        if len(pieces) < 2 or rows < _FEWEST_ROWS:
            return None, start + len(pieces)
        return self._formed(pieces, lengths), start + len(pieces)

    def reserve(
        self, pieces: list[PieceKey], lengths: list[int], columns: Sequence[str], size: int
    ) -> PieceKey | None:
        """The key under which to keep pieces that are read as one, and take up to `size` bytes.

        None if they must be read apart: some are in another run, or are cached on their own.
        """
        runs = [self._runs.get(each.place, each.version) for each in pieces]
        if size > self._largest or any(run and run.pieces != pieces for run in runs):
            return None
        if any(self._columns.get((x.place, name), x.version) is not None for x in pieces for name in columns):
            return None
        return (runs[0] if runs[0] and all(runs) else self._formed(pieces, lengths)).key

    def _formed(self, pieces: list[PieceKey], lengths: list[int]) -> _Run:
        key = PieceKey(tuple(each.place for each in pieces), pieces[0].version)
        run = _Run(key, [*pieces], [0, *accumulate(lengths)])
        for each in pieces:
            self._runs.put(each.place, run, 0, version=each.version)
        return run

    def _joined(self, run: _Run, columns: Sequence[str], since: float) -> "Vectors | None":
        """Puts the run's columns in the place of its pieces' own, if all of those are cached."""
        from gateway.engine.vectors import Vector, joined

        (place, version), places = run.key, [each.place for each in run.pieces if each]
        apart: dict[str, list[Vector]] = {}
        for column in columns:
            if self._columns.get((place, column), version) is None:
                parts = [x for each in places if (x := self._columns.get((each, column), version))]
                size = sum(each.array.get_total_buffer_size() for each in parts)
                if [*map(len, parts)] != [b - a for a, b in pairwise(run.edges)] or size > self._largest:
                    return None
                apart[column] = parts
        for column, parts in apart.items():
            vector = Vector(joined([each.array for each in parts])).compacted(encodes=True)
            size = vector.array.get_total_buffer_size()
            vector.is_cached = self._columns.put((place, column), vector, size, since, version)
            for each in places if vector.is_cached else ():
                self._columns.take((each, column))
        return self.vectors(run.key, columns)
