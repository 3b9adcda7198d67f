"""Several small stripes read as one batch, so that Python's work is done once for all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gateway.errors import SqlError
from gateway.formats.orc import survey
from gateway.formats.orc.damage import Damaged
from gateway.formats.orc.file import OrcFile
from gateway.formats.orc.piece import StripePiece
from gateway.formats.orc.row_groups import matching_groups
from gateway.formats.orc.together import JoinedStreams, Survey, Words
from gateway.formats.piece import PieceKey
from gateway.lazy import lazy
from gateway.native.memory import address_of
from gateway.predicates.pruning import ColumnStatistics, combined, undecided
from gateway.predicates.row_filter import RowFilter
from gateway.predicates.selection import Rows
from gateway.predicates.tree import EVERYTHING, NOTHING, Predicate, columns_of


@dataclass(frozen=True, eq=False)
class StripeRun:
    """Whole stripes of one file. Anything unusual or wrong in them is left to the stripes' own pieces."""

    parts: Sequence[StripePiece]

    @property
    def key(self) -> PieceKey:
        return PieceKey(tuple(each.stripe.number for each in self.parts), self.parts[0].file.version)

    @lazy
    def rows(self) -> int:
        return sum(each.stripe.rows for each in self.parts)

    def statistics(self, column: str) -> ColumnStatistics:
        return combined([each.statistics(column) for each in self.parts])

    def read(self, columns: Sequence[str], predicate: Predicate) -> Iterator[pa.RecordBatch]:
        statistics = {name: self.statistics(name) for name in columns_of(predicate)}
        if (left := undecided(predicate, statistics.__getitem__)) == NOTHING:
            return
        row_filter = RowFilter(left, statistics.__getitem__)
        try:
            streams = self._streams(row_filter.columns.union(columns), left)
            batch = self._batch(streams, columns, row_filter) if streams else None
        except (Damaged, SqlError):
            streams = batch = None
        if batch is not None:
            yield batch
        elif not streams:
            for part in self.parts:
                yield from part.read(columns, predicate)

    def _batch(
        self, streams: dict[str, JoinedStreams], columns: Sequence[str], row_filter: RowFilter
    ) -> pa.RecordBatch | None:
        file, counts = self.parts[0].file, np.array([each.stripe.rows for each in self.parts], np.int64)

        def read(name: str, rows: Rows) -> pa.Array:
            column, conversion, _, _ = file.column(name)
            return conversion.apply(streams[name].column(column, counts, rows), name, file.url)

        return row_filter.batch(columns, self.rows, read)

    def _streams(self, names: set[str], predicate: Predicate) -> dict[str, JoinedStreams] | None:
        """Fetches the columns. None if the stripes must be read one by one, or would skip rows that way."""
        first = self.parts[0]
        file = first.file
        if not names or not all(name in file.positions for name in names):
            return None
        wanted = {name: file.column(name) for name in names}
        if any(pa.types.is_nested(each.column.arrow) for each in wanted.values()) or not (
            predicate == EVERYTHING or _needs_all_groups(first, predicate)
        ):
            return None
        ids = [*dict.fromkeys([0, *(each.column.id for each in wanted.values())])]
        if (slots := self._slots(ids)) is None or slots[:, 0, 1].any():
            return None
        starts, lengths = slots[:, :, : survey.ENCODING : 2], slots[:, :, 1 : survey.ENCODING : 2]
        is_used = lengths > 0
        fetched, starts[is_used] = _fetched(file, starts[is_used], lengths[is_used])
        return {
            name: JoinedStreams(file, first.stripe, slots[:, ids.index(each.column.id)], fetched)
            for name, each in wanted.items()
        }

    def _slots(self, ids: list[int]) -> Words | None:
        """By stripe and column, a slot as `survey` has them, but with offsets in the file for addresses."""
        file, ranges = self.parts[0].file, [each.stripe.footer_range for each in self.parts]
        found = Survey(file, ids, len(ranges))
        slots = found.stripes[:, survey.FIRST_SLOT :].reshape(len(ranges), len(ids), -1)
        job, row, shifts = address_of(found.job), address_of(found.stripes), []
        for part, (start, _), footer in zip(self.parts, ranges, file.data.file.fetch(ranges), strict=True):
            # The stripe is taken to lie before its footer in memory, as it does in the file.
            shifts.append((address := address_of(footer)) - start)
            if not survey.stripe(
                job, part.stripe.extent[0] + shifts[-1], address, address + len(footer), row
            ):
                return None
            row += found.stripes.strides[0]
        slots[:, :, : survey.ENCODING : 2] -= np.array(shifts)[:, None, None]
        zones = found.stripes[:, survey.ZONE]
        return slots if (zones == zones[0]).all() else None


def _fetched(file: OrcFile, starts: Words, lengths: Words) -> tuple[list[memoryview], Words]:
    """Some streams' bytes, and the address of each. Those that follow one another are asked for as one."""
    ends = starts + lengths
    has_gap = np.concatenate((starts, [-2])) != np.concatenate(([-1], ends))
    firsts, among = starts[has_gap[:-1]], has_gap[:-1].cumsum() - 1
    fetched = file.data.file.fetch([*zip(firsts.tolist(), ends[has_gap[1:]].tolist(), strict=True)])
    return fetched, starts + (np.array([*map(address_of, fetched)], np.int64) - firsts)[among]


def _needs_all_groups(piece: StripePiece, predicate: Predicate) -> bool:
    return len(matching_groups(piece.file, piece.stripe, predicate, piece.groups)) == len(piece.groups)
