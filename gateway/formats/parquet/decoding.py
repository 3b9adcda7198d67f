"""Decodes the columns of a row group, each when it is first wanted, and only the pages of wanted rows."""

import io
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gateway.formats.batches import batch_sizes
from gateway.formats.fetching import FileBytes
from gateway.formats.footers import Footers
from gateway.formats.parquet.columns import TableColumn
from gateway.formats.parquet.footer import Footer, open_reader
from gateway.formats.parquet.pages import Numbers, Pages, read_pages
from gateway.lazy import lazy
from gateway.predicates.selection import Rows

# Up to this much is fetched before it is known that any row needs it.
_SPECULATIVE_LOCAL_BYTES, _SPECULATIVE_REMOTE_BYTES = 2**14, 2**20
# A batch that needs more than this share of its pages is read straight through.
_WORTH_PICKING = 0.7


class Chunks:
    """Some columns of one row group, and their page indexes."""

    def __init__(
        self, footer: Footer, group: int, columns: Sequence[TableColumn], data: FileBytes, cache: Footers
    ) -> None:
        self.footer, self.group, self.rows, self.data, self._cache = (
            footer,
            group,
            footer.rows[group],
            data,
            cache,
        )
        self.columns = {column.name: column for column in columns}
        self.by_leaf = {leaf: footer.chunk(group, leaf) for column in columns for leaf in column.leaves}
        self._pages: dict[int, Pages] = {}

    def has_pages(self, column: TableColumn) -> bool:
        """Whether single pages can be read. Not in a nested column, where Arrow looks past the last page."""
        return not column.is_nested and self.by_leaf[column.leaves[0]].offset_index[1] > 0

    def hold_page_indexes(self, columns: Collection[TableColumn]) -> None:
        leaves = (column.leaves[0] for column in columns if self.has_pages(column))
        unknown = (
            leaf for leaf in leaves if leaf not in self._pages and not self._cache.has((self.group, leaf))
        )
        self.data.hold(extent(self.by_leaf[leaf].offset_index) for leaf in unknown)

    def pages(self, column: TableColumn) -> Pages:
        leaf = column.leaves[0]

        def load() -> tuple[Pages, int]:
            encoded = bytes(self.data.get(*extent(self.by_leaf[leaf].offset_index)))
            return read_pages(encoded, self.by_leaf[leaf], self.rows), len(encoded)

        if leaf not in self._pages:
            self._pages[leaf] = self._cache.get((self.group, leaf), load)
        return self._pages[leaf]

    def ranges(self, column: TableColumn, pages: Numbers | None = None) -> list[tuple[int, int]]:
        """The bytes of a column, or of its dictionary and some of its pages."""
        if pages is None:
            return [(self.by_leaf[leaf].start, self.by_leaf[leaf].end) for leaf in column.leaves]
        index = self.pages(column)
        return [(self.by_leaf[column.leaves[0]].start, int(index.starts[0])), *index.ranges(pages)]


def extent(place: tuple[int, int]) -> tuple[int, int]:
    return place[0], place[0] + place[1]


class Decoder:
    """Reads batches in order. The `filtered` columns are fetched together, and then the others together."""

    def __init__(self, chunks: Chunks, filtered: Collection[str]) -> None:
        self._chunks, columns = chunks, chunks.columns.values()
        row_bytes = sum(chunk.inflated_size for chunk in chunks.by_leaf.values()) / chunks.rows
        self.batch_size = next(batch_sizes(chunks.rows, row_bytes))
        self._filtered = [column for column in columns if column.name in filtered]
        self._others = [column for column in columns if column.name not in filtered]
        self._streams: dict[str, _Stream] = {}
        # For each column whose pages are picked, those that were last decoded, and their values.
        self._picked: dict[str, tuple[Numbers, pa.Array]] = {}
        self._fetched_for: dict[bool, int] = {}
        self._source = _Source(chunks.data)

    def read(self, name: str, start: int, count: int, rows: Rows) -> pa.Array:
        """Some, or all, of the batch of `count` rows from `start`."""
        column = self._chunks.columns[name]
        if self._fetched_for.get(is_filtered := column in self._filtered) != start:
            self._fetched_for[is_filtered] = start
            self._fetch(self._filtered if is_filtered else self._others, start, count, rows)
        if (pages := self._pages_to_pick(column, start, count, rows)) is None:
            if name not in self._streams:
                self._start_stream([column])
            return column.values(self._streams[name].read(column, start, count), rows)
        return column.values(*self._pick(column, pages, start + (np.arange(count) if rows is None else rows)))

    def _fetch(self, columns: list[TableColumn], start: int, count: int, rows: Rows) -> None:
        chunks = self._chunks
        if rows is not None or start:
            chunks.hold_page_indexes([each for each in columns if not self._is_at(each, start, rows)])
        picks = [(each, self._pages_to_pick(each, start, count, rows)) for each in columns]
        straight = [each for each, pages in picks if pages is None]
        # One stream of several columns costs less, but only where none of them can fall behind.
        if len(straight) > 1 and not start and (not self._filtered or count == chunks.rows):
            self._start_stream(straight)
        ranges = [part for each, pages in picks for part in chunks.ranges(each, pages)]
        others = [part for each in self._others for part in chunks.ranges(each)]
        limit = _SPECULATIVE_REMOTE_BYTES if chunks.data.file.is_remote else _SPECULATIVE_LOCAL_BYTES
        is_little = columns is self._filtered and sum(end - begin for begin, end in others) <= limit
        chunks.data.hold(ranges + others if is_little else ranges)

    def _is_at(self, column: TableColumn, start: int, rows: Rows) -> bool:
        """Whether reading straight through would decode nothing unwanted."""
        return rows is None and self._position(column) == start

    def _position(self, column: TableColumn) -> int:
        return self._streams[column.name].position if column.name in self._streams else 0

    def _pages_to_pick(self, column: TableColumn, start: int, count: int, rows: Rows) -> Numbers | None:
        """The pages to decode for these rows, or None to read straight through."""
        if column.name in self._streams and self._streams[column.name].is_shared:
            return None
        if self._is_at(column, start, rows) or not self._chunks.has_pages(column):
            return None
        index = self._chunks.pages(column)
        pages = index.holding(start, count, rows)
        is_most = len(pages) > _WORTH_PICKING * len(index.holding(start, count, None))
        return None if is_most and self._position(column) == start else pages

    @lazy
    def _streaming_reader(self) -> pq.ParquetReader:
        return self._open()

    @lazy
    def _picking_reader(self) -> pq.ParquetReader:
        """A second reader, for single pages, since a reader's batch size holds for all of its streams."""
        return self._open()

    def _open(self) -> pq.ParquetReader:
        strings = (each.leaves[0] for each in self._chunks.columns.values() if each.type == pa.string())
        return open_reader(
            self._source,
            metadata=self._chunks.footer.metadata,
            read_dictionary=[leaf for leaf in strings if self._chunks.by_leaf[leaf].has_dictionary],
            page_checksum_verification=True,
        )

    def _start_stream(self, columns: Sequence[TableColumn]) -> None:
        stream = _Stream(self._streaming_reader, self._chunks.group, columns, self.batch_size)
        self._streams |= {column.name: stream for column in columns}

    def _pick(self, column: TableColumn, pages: Numbers, wanted: Numbers) -> tuple[pa.Array, Numbers]:
        """The values of some pages, and the places of the `wanted` rows among them."""
        chunks, index = self._chunks, self._chunks.pages(column)
        held, array = self._picked.get(column.name, (pages[:0], None))
        if not np.isin(pages, held).all():
            held, size = pages, int(np.diff(index.rows)[pages].sum())
            # Arrow cannot skip a page. It is shown a chunk that starts with these, and asked for their rows.
            chunks.data.hold(ranges := chunks.ranges(column, pages))
            self._source.substitute = [chunks.data.get(*each) for each in ranges]
            array = _Stream(self._picking_reader, chunks.group, [column], size).read(column, 0, size)
            self._picked[column.name] = held, array
        firsts, sizes = index.rows[held], np.diff(index.rows)[held]
        shifts = firsts - (sizes.cumsum() - sizes)
        return array, wanted - np.repeat(shifts, np.diff(np.searchsorted(wanted, firsts), append=len(wanted)))


class _Stream:
    """Columns that are read straight through, in batches of one size. `position` is the next row."""

    def __init__(
        self, reader: pq.ParquetReader, group: int, columns: Sequence[TableColumn], size: int
    ) -> None:
        ordered = sorted({column.leaves for column in columns}, key=lambda leaves: leaves.start)
        self._places = {leaves: place for place, leaves in enumerate(ordered)}
        leaves = [leaf for each in ordered for leaf in each]
        self._batches = reader.iter_batches(size, [group], leaves, use_threads=False)
        self._batch: pa.RecordBatch | None = None
        self.position, self.is_shared = 0, len(columns) > 1

    def read(self, column: TableColumn, start: int, count: int) -> pa.Array:
        while self.position <= start and (batch := next(self._batches, None)):
            self._batch, self.position = batch, self.position + len(batch)
        if self._batch is None or (self.position, len(self._batch)) != (start + count, count):
            raise pa.ArrowInvalid("a row group does not have the rows that its footer counts")
        array = self._batch.column(self._places[column.leaves])
        array.validate(full=True)
        return array


class _Source(io.RawIOBase):
    """The file as Arrow reads it, without a copy. If there is a `substitute`, the next read gives that."""

    def __init__(self, data: FileBytes) -> None:
        self._data, self._position = data, 0
        self.substitute: list[memoryview] = []

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._data.file.size)[whence]
        return self._position

    def read_buffer(self, size: int) -> pa.Buffer:
        start, self._position = self._position, min(self._position + size, self._data.file.size)
        if not self.substitute:
            return pa.py_buffer(self._data.get(start, self._position))
        parts, self.substitute = [np.frombuffer(part, np.uint8) for part in self.substitute], []
        # The rest is never touched, so it takes no memory.
        chunk = np.zeros(max(size, filled := sum(map(len, parts))), np.uint8)
        np.concatenate(parts, out=chunk[:filled])
        return pa.py_buffer(chunk[:size])
