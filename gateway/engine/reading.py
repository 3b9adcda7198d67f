"""One pass over a scan: each piece's rows, from the cache or from storage, filtered and ready for DuckDB."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import pyarrow as pa

from gateway.engine.arrays import STRINGS, as_dictionary
from gateway.engine.columns import ColumnCache
from gateway.engine.joining import Joiner, Placed, apart
from gateway.engine.plan import ScanInput
from gateway.engine.runs import Vectors
from gateway.formats.piece import Piece, PieceKey, ReadContext
from gateway.predicates.tree import EVERYTHING, Predicate
from gateway.tables.groups import FileGroup
from gateway.tables.source import Snapshot

# Imported where they are used, since Numba takes longer to load than most commands take to run.
if TYPE_CHECKING:
    from gateway.engine.preaggregation.aggregator import Preaggregator
    from gateway.engine.selection.selector import Selector
    from gateway.engine.vectors import Rows, Vector

# DuckDB shares out work by the batch.
_BATCH_ROWS = 1 << 17
# Over fewer cached rows, the work takes less time than handing it to another thread.
_WORTH_A_THREAD = 100_000
# A thread gets about this many cached rows at a time, at most.
_TASK_ROWS = 1 << 21
# Over more turns than this, threads finish together even if their shares are uneven.
_FEW_TURNS = 4

Batches: TypeAlias = Iterator[pa.RecordBatch]
# Batches, which are lazy, and whether making them is work enough for another thread.
Task: TypeAlias = tuple[Batches, bool]


class _HeldPiece(NamedTuple):
    vectors: Vectors
    stripes: int


def schema_of(scan: ScanInput, is_narrow: bool) -> pa.Schema:
    """A stream has one schema, while each stripe chooses whether its strings have a dictionary.

    Narrow decimals have the width that DuckDB computes in, which spares it a conversion.
    """

    def held_as(type: pa.DataType) -> pa.DataType:
        if is_narrow and pa.types.is_decimal(type) and 4 < type.precision <= 18:
            return (pa.decimal32 if type.precision <= 9 else pa.decimal64)(type.precision, type.scale)
        return STRINGS if type == pa.string() else type

    # DuckDB has no tables without columns.
    return pa.schema([(field.name, held_as(field.type.arrow)) for field in scan.fields] or [("_", pa.null())])


class Reading:
    def __init__(
        self,
        scan: ScanInput,
        schema: pa.Schema,
        context: ReadContext,
        cache: ColumnCache | None,
        selector: "Selector | None",
        make_aggregator: "Callable[[], Preaggregator] | None",
        threads: int,
        long_rows: int,
    ) -> None:
        self._scan = scan
        self._columns = [field.name for field in scan.columns]
        self._given = self._columns[: len(scan.fields)]
        self._schema = schema
        self._types = schema.types
        self._predicate: Predicate = EVERYTHING
        self._threads, self._long_rows = threads, long_rows
        self._context = context
        self._cache = cache
        self._selector = selector
        self._make_aggregator, self._aggregates = make_aggregator, make_aggregator is not None
        self._made: Preaggregator | None = None
        self._making = threading.Lock()
        self._started_at = time.perf_counter()

    def tasks(self, snapshot: Snapshot, predicate: Callable[[], Predicate]) -> Iterator[Task]:
        """The scan's work, in the order of its rows. It asks for the predicate only to spare reads."""
        cache, columns = self._cache, self._columns
        if self._aggregates:
            yield self._preparation(), False
        if (pieces := self._all_held(snapshot, predicate)) is not None:
            yield from self._held(pieces)
            return
        self._predicate = predicate()
        for piece, (key, stripes) in self._placed(snapshot):
            is_group = isinstance(piece, FileGroup)
            key = key if columns or is_group else None
            if cache and key and columns and (vectors := cache.runs.vectors(key, columns)) is not None:
                self._context.count(stripes_total=stripes * is_group)
                yield from self._held([_HeldPiece(vectors, stripes)])
            else:
                # Filling the cache would read all of a piece of which a LIMIT wants little.
                yield self._read(piece, key if self._scan.row_limit is None or self._selector else None), True

    def _preparation(self) -> Batches:
        """Work with no rows. The scan's own thread does it while others read and filter the first pieces."""
        self._aggregator()
        yield from ()

    def _aggregator(self) -> "Preaggregator":
        assert self._make_aggregator
        with self._making:
            self._made = self._made or self._make_aggregator()
            return self._made

    def _placed(self, snapshot: Snapshot) -> Iterator[Placed]:
        pieces, cache = snapshot.pieces(self._columns, self._predicate), self._cache
        if self._context.stops_early:
            return apart(pieces)
        cached = cache.runs if cache and self._context.use_cache else None
        # Only an aggregate is done with a run once it is read. Any other scan holds several in its queue.
        long_rows = self._long_rows if self._aggregates and self._columns else 0
        return Joiner(snapshot, self._columns, cached, long_rows, self._threads).joined(pieces)

    def _all_held(self, snapshot: Snapshot, predicate: Callable[[], Predicate]) -> list[_HeldPiece] | None:
        """The cached pieces, if the scan needs no other."""
        cache, columns = self._cache, self._columns
        if not (cache and cache.layouts and columns and self._scan.row_limit is None and snapshot.is_listed):
            return None
        if (places := cache.layouts.places(snapshot, columns)) is None:
            return None
        found = [*cache.runs.held([key for key, _ in places], columns, self._started_at)]
        pieces = [_HeldPiece(x, sum(places[n].stripes for n in at)) for at, x in found if x]
        if missing := [at.start for at, vectors in found if vectors is None]:
            # Statistics of remote pieces, and of groups of files, would cost more than they spare.
            is_cheap = not snapshot.is_remote and all(stripes == 1 for _, stripes in places)
            if not (is_cheap and pieces and cache.layouts.rule_out(snapshot, missing, predicate())):
                return None
        record = self._context.record
        record.stripes_total = max(record.stripes_total, sum(stripes for _, stripes in places))
        return pieces

    def _held(self, pieces: Sequence[_HeldPiece]) -> Iterator[Task]:
        """Shares cached rows out evenly, however large or small their pieces are."""
        if selector := self._selector:
            # A piece that has no rows left, as after deletes, is cached without types or bounds.
            pieces = [x for x in pieces if _length(x.vectors) and not selector.rules_out(x.vectors)]
        rows = sum(_length(each.vectors) for each in pieces)
        self._context.count(stripes_cached=sum(each.stripes for each in pieces), rows_read=rows)
        is_work = bool(self._selector or self._aggregates) and rows > _WORTH_A_THREAD
        shares = self._threads * -(-rows // (self._threads * _TASK_ROWS)) if is_work else 1
        size, is_long = max(rows // shares, _WORTH_A_THREAD // 2), shares > _FEW_TURNS * self._threads
        for share in _shared_out([each.vectors for each in pieces], size, size if is_long else size // 4):
            yield chain.from_iterable(self._processed(each, _length(each)) for each in share), is_work

    def rest(self) -> Iterator[list[Task]]:
        """The work that is left when every piece has been read. One round must end before the next begins."""
        for parts in self._aggregator().finish() if self._aggregates else ():
            yield [(map(self._batch, part), len(parts) > 1) for part in parts]

    def _read(self, piece: Piece, key: PieceKey | None) -> Batches:
        cache, columns = self._cache, self._columns
        whole = None
        if cache and key and isinstance(piece, FileGroup):
            whole = cache.load_group(piece, columns, self._predicate, self._started_at)
        elif cache and key:
            whole = cache.load(piece, key, columns, self._context, self._started_at)
        if whole is not None:
            self._context.count(rows_read=_length(whole))
            yield from self._processed(whole, _length(whole))
            return
        for batch in piece.read(columns, self._predicate):
            self._context.cancellation.check()
            self._context.count(rows_read=batch.num_rows)
            if self._selector or self._aggregates:
                from gateway.engine.vectors import Vector

                vectors = dict(zip(columns, map(Vector, batch.columns), strict=True))
                yield from self._processed(vectors, batch.num_rows)
            else:
                yield from self._sliced(batch.columns[: len(self._given)], batch.num_rows)

    def _processed(self, vectors: Mapping[str, "Vector"], count: int) -> Batches:
        rows = self._selector.rows(vectors, count) if self._selector and count else None
        kept = count if rows is None else len(rows)
        if kept and self._aggregates:
            yield from map(self._batch, self._aggregator().add(vectors, rows, kept))
        elif kept:
            arrays = [vectors[name].array for name in self._given]
            yield from self._sliced(arrays, count) if rows is None else self._gathered(arrays, rows)

    def _sliced(self, arrays: Sequence[pa.Array], count: int) -> Batches:
        for start in range(0, count, _BATCH_ROWS):
            parts = [each.slice(start, _BATCH_ROWS) if count > _BATCH_ROWS else each for each in arrays]
            yield self._batch(parts or [pa.nulls(min(_BATCH_ROWS, count - start))])

    def _gathered(self, arrays: Sequence[pa.Array], rows: "Rows") -> Batches:
        from gateway.engine.vectors import gather

        assert rows is not None
        for start in range(0, len(rows), _BATCH_ROWS):
            part = rows[start : start + _BATCH_ROWS]
            yield self._batch([*map(gather, arrays, repeat(part), self._types)] or [pa.nulls(len(part))])

    def _batch(self, arrays: list[pa.Array]) -> pa.RecordBatch:
        for position, type in enumerate(self._types):
            if type == STRINGS:
                arrays[position] = as_dictionary(arrays[position])
            elif arrays[position].type != type and (pa.types.is_decimal(type) or pa.types.is_integer(type)):
                from gateway.engine.vectors import retyped

                arrays[position] = retyped(arrays[position], type)
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)


def _shared_out(pieces: Sequence[Vectors], size: int, slack: int) -> Iterator[list[Vectors]]:
    """The pieces' rows in shares of about this size. A piece is cut only if `slack` cannot make it fit."""
    from gateway.engine.vectors import BLOCK_ROWS

    share: list[Vectors] = []
    room = size
    for vectors in pieces:
        start, count = 0, _length(vectors)
        while start < count:
            stop = count if count - start < room + slack else start + room + -room % BLOCK_ROWS
            is_cut = stop - start < count
            share.append({name: x.slice(start, stop) for name, x in vectors.items()} if is_cut else vectors)
            room, start = room - (stop - start), stop
            if room <= size // 16:
                yield share
                share, room = [], size
    if share:
        yield share


def _length(vectors: Mapping[str, "Vector"]) -> int:
    return len(next(iter(vectors.values())))
