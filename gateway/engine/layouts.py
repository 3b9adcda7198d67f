"""The pieces that a table is made of, remembered so that a scan of cached columns need open no file."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from gateway.cache import SizedCache
from gateway.formats.piece import Piece, PieceKey
from gateway.predicates.pruning import ColumnStatistics, may_match
from gateway.predicates.tree import EVERYTHING, Predicate
from gateway.tables.groups import FileGroup
from gateway.tables.reading import FilePiece
from gateway.tables.source import Snapshot

_BYTES_A_PIECE = 512


class Place(NamedTuple):
    """A piece's key, and the number of stripes that it stands for."""

    key: PieceKey | None
    stripes: int

    @classmethod
    def of(cls, piece: Piece) -> "Place":
        if isinstance(piece, FileGroup):
            return cls(piece.key, len(piece.files))
        return cls(piece.key, len(piece.parts) if isinstance(piece, FilePiece) and piece.parts else 1)


class Layouts:
    """All of it is kept by the table's version."""

    def __init__(self, capacity: int) -> None:
        self._places: SizedCache[list[Place]] = SizedCache(capacity // 2)
        self._statistics: SizedCache[list[ColumnStatistics]] = SizedCache(capacity // 2)

    def places(self, snapshot: Snapshot, columns: Sequence[str]) -> list[Place] | None:
        """All the table's pieces. A first scan of the columns gets None, as finding them would hold it up."""
        name = snapshot.version, *columns
        if (places := self._places.get(name)) is None:
            self._places.put(name, [], 0)
        elif not places:
            places = [*map(Place.of, snapshot.pieces(columns, EVERYTHING))]
            self._places.put(name, places, _BYTES_A_PIECE * len(places))
        return places

    def rule_out(self, snapshot: Snapshot, positions: Sequence[int], predicate: Predicate) -> bool:
        """Whether statistics show that no row of the pieces at these positions can match."""

        @cache
        def statistics(column: str) -> list[ColumnStatistics]:
            if (known := self._statistics.get((snapshot.version, column))) is None:
                known = [each.statistics(column) for each in snapshot.pieces([column], EVERYTHING)]
                self._statistics.put((snapshot.version, column), known, _BYTES_A_PIECE * len(known))
            return known

        def of_piece(position: int) -> Callable[[str], ColumnStatistics]:
            return lambda column: statistics(column)[position]

        return not any(may_match(predicate, of_piece(position)) for position in positions)
