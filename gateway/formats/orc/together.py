"""Reading many small files as if they were one stripe, with no Python work for each file.

A stream ends with a whole chunk and a whole run. So the same stream of many stripes, joined end to end, is a
valid stream of all their values, and the ordinary readers decode it. Only bits, which are padded to a byte,
and dictionaries, which each stripe numbers from zero, need more.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.errors import SqlError
from gateway.formats.format import FilesRead
from gateway.formats.orc import survey
from gateway.formats.orc.calendars import is_known_by_metadata
from gateway.formats.orc.damage import Damaged
from gateway.formats.orc.file import OrcFile
from gateway.formats.orc.inflate import SPARE_BYTES
from gateway.formats.orc.nulls import Bitmap, value_positions, with_nulls
from gateway.formats.orc.proto import DATA, DICTIONARY_DATA, DICTIONARY_V2, DIRECT_V2, PRESENT, Kind
from gateway.formats.orc.readers import STRING_KINDS, Streams, open_numbers, plain_strings, stripe_clock
from gateway.formats.orc.runs import BYTE_RUNS, Integers
from gateway.formats.orc.schema import Column
from gateway.formats.orc.stream import Stream
from gateway.formats.orc.stripe import Stripe
from gateway.formats.orc.times import Clock
from gateway.formats.values.hybrid_calendar import has_early_moment
from gateway.native.memory import address_of, allocate
from gateway.predicates.selection import Rows, take
from gateway.types.forms import raw_values

_MOST_ROWS = 1 << 20
_STRIPES_A_FILE = 8

Words = NDArray[np.int64]


def read_together(first: OrcFile, contents: Sequence[memoryview], columns: Sequence[str]) -> FilesRead | None:
    """The rows of `first` and of as many files after it as are written the same way.

    `contents` are the whole files. None means that the ordinary reader must take the first file. It is also
    what any fault gives, since only that reader can say which file is at fault.
    """
    if not all(
        name in first.positions and not pa.types.is_nested(first.column(name).column.arrow)
        for name in columns
    ):
        return None
    wanted = [first.column(name) for name in columns]
    ids = [*dict.fromkeys([0, *(each.column.id for each in wanted)])]
    file_count, stripes = _surveyed(first, contents, ids)
    if not len(stripes) or not first.rows or (stripes[:, survey.ZONE] != stripes[0, survey.ZONE]).any():
        return None
    rows = stripes[:, survey.ROWS]
    slots = dict(
        zip(ids, stripes[:, survey.FIRST_SLOT :].reshape(len(rows), len(ids), -1).swapaxes(0, 1), strict=True)
    )
    stripe = Stripe(first.tail, 0, first.data, first.footers)
    streams = {id: JoinedStreams(first, stripe, each, contents) for id, each in slots.items()}
    try:
        if (present := streams[0].present(rows)[0]) and present.ones < present.length:
            return None
        arrays = [
            each.conversion.apply(streams[each.column.id].column(each.column, rows, None), name, "")
            for name, each in zip(columns, wanted, strict=True)
        ]
    except (Damaged, SqlError):
        return None
    # The survey does not compare the files' metadata.
    if is_known_by_metadata(first.tail) and any(map(has_early_moment, arrays)):
        return None
    return FilesRead(arrays, np.bincount(stripes[:, survey.FILE], rows, file_count).astype(np.int64))


class Survey:
    """The memory that `survey` works in, with room for the streams of some columns in some stripes."""

    def __init__(self, file: OrcFile, ids: list[int], room: int) -> None:
        (codec, block_size), type_count = file.tail.framing, len(file.tail.footer.types)
        self._scratch = allocate(
            survey.FIELD_BYTES + 2 * (survey.FOOTER_BYTES + block_size) + SPARE_BYTES, np.uint8
        )
        self._slots = np.full(type_count, -1, np.int64)
        self._slots[ids] = range(len(ids))
        self.stripes = np.zeros((room, survey.FIRST_SLOT + survey.SLOT_WORDS * len(ids)), np.int64)
        words = {
            survey.CODEC: codec and codec.function,
            survey.LIBRARY: codec and codec.library,
            survey.COMPRESSION: codec and codec.number,
            survey.BLOCK_SIZE: block_size,
            survey.SCRATCH: address_of(self._scratch),
            survey.SLOTS: address_of(self._slots),
            survey.TYPE_COUNT: type_count,
            survey.ROOM: room,
            survey.ROW_WORDS: self.stripes.shape[1],
            survey.ROWS_LEFT: _MOST_ROWS,
        }
        self.job = np.array([words[at] or 0 for at in range(survey.JOB_WORDS)], np.int64)


def _surveyed(first: OrcFile, contents: Sequence[memoryview], ids: list[int]) -> tuple[int, Words]:
    """How many of the files are alike, and a row for each of their stripes."""
    found, result = Survey(first, ids, _STRIPES_A_FILE * len(contents)), np.zeros(2, np.int64)
    files = np.array([(address_of(each), len(each)) for each in contents], np.int64)
    count = survey.survey(
        address_of(found.job), address_of(files), len(files), address_of(found.stripes), address_of(result)
    )
    return count, found.stripes[: result[0]]


@dataclass(slots=True)
class JoinedStreams(Streams):
    """One column's streams, in all the stripes whose `slots` are given. These point into `contents`."""

    file: OrcFile
    first: Stripe
    slots: Words
    contents: Sequence[memoryview]
    _opened: list[Stream] = field(default_factory=list)

    def clock(self, column: Column) -> Clock:
        return stripe_clock(self.first, column)

    def encoding(self, column: Column) -> int:
        encodings = self.slots[:, survey.ENCODING].tolist()
        if max(encodings) > DICTIONARY_V2 or (min(encodings) >= DIRECT_V2) != (max(encodings) >= DIRECT_V2):
            raise Damaged("the stripes differ in their encodings")
        return int(encodings[0])

    def stream(self, column: Column | None, kind: int) -> Stream:
        spans = np.ascontiguousarray(self.slots[:, 2 * kind : 2 * kind + 2])
        data = allocate(int(spans[:, 1].sum()), np.uint8)
        survey.join(address_of(spans), len(spans), address_of(data))
        self._opened.append(Stream(data.data, self.file.tail.framing))
        return self._opened[-1]

    def _among(self, chosen: NDArray[np.bool_]) -> "JoinedStreams":
        return replace(self, slots=self.slots[chosen])

    def column(self, column: Column, rows: Words, wanted: Rows) -> pa.Array:
        """`rows` are the number in each stripe, and `wanted` are positions among all of them."""
        present, counts = self.present(rows)
        if present and wanted is not None:
            wanted, present = value_positions(present, wanted)
        if column.kind == Kind.BOOLEAN:
            values = take(self._bits(DATA, counts, np.ones(len(counts), np.bool_))[0].array(), wanted)
        elif column.kind in STRING_KINDS:
            values = self._strings(column, counts, wanted)
        else:
            values = open_numbers(self, column, self.file.is_hybrid)(int(counts.sum()), wanted)
        # A stripe with a value too many or too few would have moved those of all later ones.
        if not all(stream.is_used_up() for stream in self._opened):
            raise Damaged("a stream is longer than its rows")
        return values if present is None else with_nulls(values, present)

    def present(self, rows: Words) -> tuple[Bitmap | None, Words]:
        """Which rows have a value, unless all do, and the number of values in each stripe."""
        has_nulls = self.slots[:, 2 * PRESENT + 1] > 0
        return self._bits(PRESENT, rows, has_nulls) if has_nulls.any() else (None, rows)

    def _bits(self, kind: int, counts: Words, is_stored: NDArray[np.bool_]) -> tuple[Bitmap, Words]:
        size, total = int(((counts + 7) // 8)[is_stored].sum()), int(counts.sum())
        packed = np.zeros(size + 8, np.uint8)
        packed[:size] = np.frombuffer(
            Integers(self.stream(None, kind), BYTE_RUNS, True).read_buffer(size, None, 1), np.uint8
        )
        table, out = (
            np.column_stack((counts, is_stored.astype(np.int64))),
            pa.py_buffer(np.zeros(total // 8 + 16, np.uint8)),
        )
        survey.join_bits(address_of(packed), address_of(table), len(table), out.address)
        return Bitmap(out, total, int(table[:, 0].sum())), table[:, 0]

    def _texts(self, column: Column, kind: int, count: int, wanted: Rows = None) -> pa.Array:
        return plain_strings(self, column, kind)(count, wanted)

    def _strings(self, column: Column, counts: Words, wanted: Rows) -> pa.Array:
        has_dictionary = self.slots[:, survey.ENCODING] % 2 == 1
        if not has_dictionary.any():
            return self._texts(column, DATA, int(counts.sum()), wanted)
        coded = self._among(has_dictionary)._coded(column, counts[has_dictionary])
        if has_dictionary.all():
            return take(coded, wanted)
        direct = self._among(~has_dictionary)._texts(column, DATA, int(counts[~has_dictionary].sum()))
        order = np.argsort(np.argsort(np.repeat(~has_dictionary, counts), kind="stable"))
        return pa.concat_arrays([coded.dictionary_decode(), direct]).take(
            order if wanted is None else order[wanted]
        )

    def _coded(self, column: Column, counts: Words) -> pa.DictionaryArray:
        sizes = self.slots[:, survey.DICTIONARY_SIZE]
        if sizes.max() > _MOST_ROWS or sizes.sum() > max(_MOST_ROWS, counts.sum()):
            raise Damaged("a dictionary is too large")
        entries = pc.dictionary_encode(self._texts(column, DICTIONARY_DATA, int(sizes.sum())))
        own = self.integers(column, DATA, signed=False).read(int(counts.sum()), None, pa.int32())
        codes = raw_values(own, np.int32)
        table = np.column_stack((counts, sizes))
        if not survey.renumber(
            address_of(codes), address_of(table), len(table), entries.indices.buffers()[1].address
        ):
            raise Damaged("a string lies outside its dictionary")
        return pa.DictionaryArray.from_arrays(own, entries.dictionary, safe=False)
