"""Views of Arrow arrays."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.types.forms import raw_values

STRINGS = pa.dictionary(pa.int32(), pa.string())


def integers(array: pa.Array) -> NDArray[Any]:
    """The integers, dates or times in an array, or the low halves of its decimals. NULLs are garbage."""
    width = array.type.byte_width
    if width == 16:
        return raw_values(array, (np.int64, 2))[:, 0]
    return raw_values(array, f"i{width}")


def typed(values: NDArray[Any], type: pa.DataType, nulls: NDArray[np.bool_] | None = None) -> pa.Array:
    """The reverse of `integers`. It also takes doubles, and booleans as integers."""
    if type == pa.bool_():
        return pa.array(values.astype(bool), mask=nulls)
    if pa.types.is_decimal(type):
        data = np.stack([values, values >> 63], axis=1)
    else:
        data = values if type == pa.float64() else values.astype(f"i{type.byte_width}", copy=False)
    validity = None if nulls is None else pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    return pa.Array.from_buffers(type, len(values), [validity, pa.py_buffer(np.ascontiguousarray(data))])


def as_dictionary(strings: pa.Array) -> pa.DictionaryArray:
    """Strings as a dictionary array.

    Without hashing: each string is an entry of its own. DuckDB converts every entry for each batch.
    """
    if isinstance(strings, pa.DictionaryArray):
        if len(strings.dictionary) <= 2 * len(strings):
            return strings
        codes = integers(strings.indices)
        if (
            len(codes)
            and not strings.null_count
            and (last := codes.max()) - (first := codes.min()) < len(codes)
        ):
            return pa.DictionaryArray.from_arrays(
                codes - first, strings.dictionary[first : last + 1], safe=False
            )
        strings = strings.dictionary_decode()
    nulls = strings.is_null().to_numpy(zero_copy_only=False) if strings.null_count else None
    codes = pa.array(np.arange(len(strings), dtype=np.int32), mask=nulls)
    if nulls is not None:
        # Arrow cannot join dictionaries that hold NULL.
        strings = pa.Array.from_buffers(
            strings.type, len(strings), [None, *strings.buffers()[1:]], 0, strings.offset
        )
    return pa.DictionaryArray.from_arrays(codes, strings, safe=False)


def in_batches(table: pa.Table, rows: int) -> pa.RecordBatchReader:
    """The table in batches of at most so many rows, none of which has a dictionary far longer than itself."""
    for position, column in enumerate(table.columns if len(table) > rows else ()):
        if column.type == STRINGS:
            parts = [x[at : at + rows] for x in column.chunks for at in range(0, len(x), rows)]
            short = pa.chunked_array(map(as_dictionary, parts), STRINGS)
            table = table.set_column(position, table.field(position), short)
    return table.to_reader(rows)


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    # Combining would copy even a single chunk.
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def trimmed(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A copy to keep. DuckDB allocates for a full batch, and reports only the part that it filled."""
    return pa.concat_batches([batch])


def to_ipc(rows: pa.Table | pa.RecordBatch) -> memoryview:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write(rows)
    return memoryview(sink.getvalue())


def from_ipc(data: bytes | memoryview) -> pa.Table:
    # The copy is aligned, as the engine needs it to be.
    aligned = pa.allocate_buffer(len(data))
    pa.FixedSizeBufferWriter(aligned).write(data)
    return pa.ipc.open_stream(aligned).read_all()
