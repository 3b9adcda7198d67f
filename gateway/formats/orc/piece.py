"""Reading a stripe, or a part of a large one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gateway.formats.batches import batch_sizes
from gateway.formats.fetching import Convoy, FileBytes
from gateway.formats.orc.damage import blaming
from gateway.formats.orc.file import OrcFile
from gateway.formats.orc.proto import DICTIONARY_DATA, PRESENT, Kind
from gateway.formats.orc.readers import Reader, Readers
from gateway.formats.orc.row_groups import group_statistics, matching_groups
from gateway.formats.orc.schema import Column
from gateway.formats.orc.stripe import Span, Stripe
from gateway.formats.piece import ROW_POSITION, PieceKey, row_positions
from gateway.predicates.pruning import ColumnStatistics, combined, undecided
from gateway.predicates.row_filter import RowFilter
from gateway.predicates.selection import Rows
from gateway.predicates.tree import EVERYTHING, NOTHING, Predicate, columns_of

# Nearer row groups tend to share compressed chunks, so reading through is cheaper than seeking.
_SEEK_ROWS = 30_000
# Up to this much is fetched before it is known that any row needs it.
_SPECULATIVE_LOCAL_BYTES, _SPECULATIVE_REMOTE_BYTES = 2**17, 2**22
_SMALL_DICTIONARY_BYTES = 2**18
_NO_ROWS = np.empty(0, np.int64)
_ROOT = Column(0, Kind.STRUCT, pa.struct([]))


@dataclass(slots=True)
class StripePiece:
    file: OrcFile
    stripe: Stripe
    groups: range
    convoy: Convoy | None = None
    _statistics: dict[str, ColumnStatistics] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.stripe.unread_pieces.add(self.groups)

    @property
    def key(self) -> PieceKey:
        return PieceKey((self.stripe.number, self.groups), self.file.version)

    @property
    def rows(self) -> int:
        return (
            min(self.groups.stop * self.stripe.stride, self.stripe.rows)
            - self.groups.start * self.stripe.stride
        )

    def statistics(self, column: str) -> ColumnStatistics:
        if len(self.groups) == self.stripe.group_count:
            return self.file.statistics(column, self.stripe.number)
        if column not in self._statistics:
            with blaming(self.file.url):
                self.stripe.hold_indexes([self.file.column(column).column.id])
                groups = [group_statistics(self.file, self.stripe, group, column) for group in self.groups]
            self._statistics[column] = combined(groups)
        return self._statistics[column]

    def read(self, columns: Sequence[str], predicate: Predicate) -> Iterator[pa.RecordBatch]:
        try:
            yield from self._read(columns, predicate)
        finally:
            self.stripe.unread_pieces.discard(self.groups)
            if not self.stripe.unread_pieces:
                self.stripe.dictionaries.clear()

    def _read(self, columns: Sequence[str], predicate: Predicate) -> Iterator[pa.RecordBatch]:
        file, stripe = self.file, self.stripe
        statistics = {name: file.statistics(name, stripe.number) for name in columns_of(predicate)}
        if (predicate := undecided(predicate, statistics.__getitem__)) == NOTHING:
            return
        row_filter = RowFilter(predicate, statistics.__getitem__)
        if self.convoy and (wanted := row_filter.columns.union(columns) - {ROW_POSITION}):
            stripe = stripe.for_one_read()
            self.convoy.deliver(stripe.extent[0], stripe.data, len(wanted), len(file.tail.names))
        with blaming(file.url, f"The fault is in stripe {stripe.number + 1}."):
            groups = (
                self.groups
                if predicate == EVERYTHING
                else matching_groups(file, stripe, predicate, self.groups)
            )
            for stretch in _stretches(groups, _SEEK_ROWS // stripe.stride):
                yield from _Stretch(file, stripe, stretch).batches(columns, row_filter)


def _stretches(groups: Sequence[int], gap: int) -> Iterator[range]:
    start = 0
    for at, group in enumerate(groups):
        if at + 1 == len(groups) or groups[at + 1] - group > gap + 1:
            yield range(groups[start], group + 1)
            start = at + 1


class _Place(NamedTuple):
    """Where to start reading a column: its spans by column id, and the row group that they start at."""

    spans: dict[int, dict[int, Span]]
    group: int


class _Stretch:
    """Neighbouring row groups. A column is fetched and opened only when one of its rows is first wanted."""

    def __init__(self, file: OrcFile, stripe: Stripe, groups: range) -> None:
        self._file, self._stripe, self._groups = file, stripe, groups
        self._start, self._stop = groups.start * stripe.stride, min(groups.stop * stripe.stride, stripe.rows)
        self._data = FileBytes(stripe.data.file, stripe.data)
        self._unopened: dict[str, _Place] = {}
        self._is_fetched = False
        # Each open column's reader, and the row of the stripe that it is at.
        self._cursors: dict[str, tuple[Reader, int]] = {}
        self._filtered: set[str] = set()
        self._row_bytes = 0.0

    def batches(self, columns: Sequence[str], row_filter: RowFilter) -> Iterator[pa.RecordBatch]:
        self._filtered, start = row_filter.columns, self._start
        self._fetch_first(self._filtered.union(columns) - {ROW_POSITION})
        context = self._file.context
        starts_small = context.stops_early and not context.record.rows_read
        for count in batch_sizes(self._stop - start, self._row_bytes, starts_small):
            context.cancellation.check()
            if (batch := row_filter.batch(columns, count, partial(self._read, start, count))) is not None:
                yield batch
            start += count

    def _fetch_first(self, names: set[str]) -> None:
        columns = [self._file.column(name) for name in names]
        self._row_bytes = sum(column.bytes_per_row for column in columns)
        if len(self._groups) < self._stripe.group_count:
            self._stripe.hold_indexes(part.id for column in columns for part in column.parts)
        self._unopened = {name: self._place(name, self._groups.start) for name in names}
        first = self._ranges(self._unopened[name] for name in self._filtered)
        rest = self._ranges(self._unopened[name] for name in names - self._filtered)
        limit = _SPECULATIVE_REMOTE_BYTES if self._data.file.is_remote else _SPECULATIVE_LOCAL_BYTES
        self._is_fetched = not first or sum(end - start for start, end in rest) <= limit
        self._data.hold(first + rest if self._is_fetched else first)

    def _ranges(self, places: Iterable[_Place]) -> list[tuple[int, int]]:
        """The byte ranges to fetch. A large dictionary is left out if another part may have read it."""
        is_whole = len(self._groups) == self._stripe.group_count
        return [
            (span.start, span.end)
            for place in places
            for spans in place.spans.values()
            for kind, span in spans.items()
            if is_whole or kind != DICTIONARY_DATA or span.end - span.start <= _SMALL_DICTIONARY_BYTES
        ]

    def _place(self, name: str, group: int) -> _Place:
        """Where to start reading a column: at the row group, or at the stripe's start if no index helps."""
        parts = self._file.column(name).parts
        # A whole row can be NULL, and then none of its columns has a value or a NULL.
        has_null_rows = parts[0].id and (0, PRESENT) in self._stripe.layout.streams
        groups, spans = range(group, self._groups.stop), {}
        for part in [_ROOT, *parts] if has_null_rows else parts:
            if (found := self._stripe.spans(part, groups)) is None:
                return self._place(name, 0)
            spans[part.id] = found
        return _Place(spans, group)

    def _open(self, name: str, first_row: int) -> tuple[Reader, int]:
        if first_row - self._start > _SEEK_ROWS and not self._data.file.is_remote:
            self._unopened[name] = self._place(name, first_row // self._stripe.stride)
        elif not self._is_fetched and name not in self._filtered:
            self._data.hold(self._ranges(self._unopened.values()))
            self._is_fetched = True
        (spans, group), column = self._unopened.pop(name), self._file.column(name).column
        readers = Readers(self._stripe, spans, self._data, self._file.is_hybrid)
        read = readers.open(column)
        if column.id and _ROOT.id in spans:
            read = readers.nullable(_ROOT, read)
        return read, group * self._stripe.stride

    def _read(self, start: int, count: int, name: str, rows: Rows) -> pa.Array:
        """Reads some rows of a column, decoding no further than the last wanted row."""
        if name == ROW_POSITION:
            return row_positions(self._file.first_rows[self._stripe.number] + start, count, rows)
        first, last = (0, count - 1) if rows is None else (int(rows[0]), int(rows[-1]))
        read, at = self._cursors.pop(name) if name in self._cursors else self._open(name, start + first)
        if at < start:
            for step in batch_sizes(start - at, self._row_bytes):
                read(step, _NO_ROWS)
        elif at > start and rows is not None:
            rows = rows - (at - start)
        array = read(start + last + 1 - max(at, start), rows)
        # Otherwise its window is freed, for the next column to use while it is still in the CPU's cache.
        if start + count < self._stop:
            self._cursors[name] = read, start + last + 1
        return self._file.column(name).conversion.apply(array, name, self._file.url)
