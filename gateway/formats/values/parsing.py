"""Text to typed columns, by PostgreSQL's input rules.

The usual spellings are read a column at a time. Whatever is left goes, one distinct value at a time, to the
type's own input function, which so decides every doubtful case and words every error.
"""

import binascii
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gateway.catalog.options import LineOptions
from gateway.errors import SqlError
from gateway.formats.text import scalars
from gateway.formats.text.spans import Mask, Positions, Spans, validity
from gateway.formats.text.spellings import hint_for, is_respelt, respelt
from gateway.formats.text.values import read_value
from gateway.native.memory import address_of, allocate
from gateway.types.core import BPCHAR, SqlType, Value
from gateway.types.exact import numeric, numeric_wide
from gateway.types.forms import decode_utf8, raw_values
from gateway.types.values import to_arrow

# What was read, and the rows that were left, if any.
Reading: TypeAlias = tuple[pa.Array, Mask | None]
# A format's own spelling of lists: each one's offset, the elements, and the rows that are not such lists.
ListSplitter: TypeAlias = Callable[[Spans, SqlType], tuple[Positions, Spans, Mask]]

_INTEGERS = {"int2": np.int16, "int4": np.int32, "int8": np.int64}
_MOMENTS = {
    "date": scalars.DATE,
    "time": scalars.TIME,
    "timestamp": scalars.TIMESTAMP,
    "timestamptz": scalars.TIMESTAMPTZ,
}
_PLAIN_FLOAT = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_UUID = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
_LONGEST_QUOTED_VALUE = 200


class Failure(NamedTuple):
    """The rows that hold no value of the type, and the error of the first."""

    rows: Mask
    error: SqlError

    def among(self, rows: Mask) -> "Failure":
        """The same failure in a longer column, of which these were the `rows`."""
        spread = np.zeros(len(rows), np.bool_)
        spread[rows] = self.rows
        return Failure(spread, self.error)

    def of_lists(self, offsets: Positions) -> "Failure":
        """The failure of the lists whose elements these were."""
        lists = np.zeros(len(offsets) - 1, np.bool_)
        lists[np.searchsorted(offsets, np.flatnonzero(self.rows), "right") - 1] = True
        return Failure(lists, self.error)


Converted: TypeAlias = tuple[pa.Array, Failure | None]


def merged(*failures: Failure | None) -> Failure | None:
    """One failure for several in the same rows."""
    if not (found := [each for each in failures if each]):
        return None
    first = min(found, key=lambda each: int(each.rows.argmax()))
    return Failure(np.logical_or.reduce([each.rows for each in found]), first.error)


def quoted(data: bytes) -> str:
    """A value as a message shows it."""
    text = data.decode(errors="replace")
    return f'"{text[:_LONGEST_QUOTED_VALUE]}{"..." * (len(text) > _LONGEST_QUOTED_VALUE)}"'


class Converter:
    """Reads columns of text by PostgreSQL's rules. A subclass has rules of its own.

    With `on_error: error`, it stops at the first bad value, and only that one is sure to be in `rows`.
    """

    # Those of `scalars`, by which the compiled readers leave more spellings to `read_unusual`.
    rules = 0

    def __init__(self, options: LineOptions, split_lists: ListSplitter | None = None) -> None:
        self.options, self._split_lists = options, split_lists

    def convert(self, spans: Spans, type: SqlType) -> Converted:
        """Converts a column, in which a bad value becomes NULL."""
        array, failure = self.read(spans, type)
        if failure and not type.element:
            text = spans.value(int(failure.rows.argmax())).decode(errors="replace")
            failure.error.hint = failure.error.hint or hint_for(text, type, self.options)
        return array, failure

    def read(self, spans: Spans, type: SqlType) -> Converted:
        """Like `convert`, but an error has no hint about a table's options."""
        if type.element and self._split_lists:
            return self._read_lists(spans, type, *self._split_lists(spans, type.element))
        if is_respelt(type, self.options):
            return self.read_plain(Spans.of(respelt(spans.strings(), type, self.options)), spans, type)
        return self.read_plain(spans, spans, type)

    def read_plain(self, spans: Spans, written: Spans, type: SqlType) -> Converted:
        """Reads values that the options have respelt. An error quotes the value as it is `written`."""
        array, unread = _read_usual(spans, type, self.rules)
        missing = self.options.missing_values if type.category not in "SA" else ()
        # A marker that is itself a number is not among the unread.
        if missing and (unread is not None or any(each[-1:].isdigit() for each in missing)):
            is_missing = as_mask(pc.is_in(pc.ascii_trim(written.strings(), " "), pa.array(missing)))
            if is_missing.any():
                array = overlaid(array, is_missing, pa.nulls(int(is_missing.sum()), type.arrow))
                unread = None if unread is None else unread & ~is_missing
        if unread is None or not unread.any():
            return array, None
        others, failure = self.read_unusual(spans[unread], written[unread], type)
        return overlaid(array, unread, others), failure and failure.among(unread)

    def read_unusual(self, spans: Spans, written: Spans, type: SqlType) -> Converted:
        """Reads what the compiled readers left."""
        if not (second := _SECOND_READERS.get(type.name)):
            return self.read_distinct(spans, written, type)
        array, unread = second(spans.strings(), type)
        if not unread.any():
            return array, None
        others, failure = self.read_distinct(spans[unread], written[unread], type)
        return overlaid(array, unread, others), failure and failure.among(unread)

    def read_distinct(self, spans: Spans, written: Spans, type: SqlType) -> Converted:
        """Reads by `read_one` alone."""
        encoded = spans.strings().view(pa.binary()).dictionary_encode(null_encoding="encode")
        indices = encoded.indices.to_numpy()
        values: list[Value] = [None] * len(encoded.dictionary)
        is_bad = np.zeros(len(values), np.bool_)
        first_error = None
        for index, data in enumerate(encoded.dictionary.to_pylist()):
            try:
                values[index] = None if data is None else self.read_one(data, type)
            except SqlError as error:
                is_bad[index] = True
                if first_error is None:
                    first_error = error
                    shown = quoted(written.value(int((indices == index).argmax())))
                    error.message = error.message.replace(f'"{data.decode(errors="replace")}"', shown)
                if self.options.on_error == "error":
                    break
        array = to_arrow(values, type).take(encoded.indices)
        return array, Failure(is_bad[indices], first_error) if first_error else None

    def read_one(self, data: bytes, type: SqlType) -> Value:
        return read_value(decode_utf8(data), type)

    def _read_lists(
        self, spans: Spans, type: SqlType, offsets: Positions, elements: Spans, others: Mask
    ) -> Converted:
        assert type.element
        values, failure = self.convert(elements, type.element)
        failure = failure and failure.of_lists(offsets)
        is_null = spans.is_null() | failure.rows if failure else spans.is_null()
        array = pa.ListArray.from_arrays(offsets, values, type.arrow, mask=pa.array(is_null))
        if not others.any():
            return array, failure
        literals, unread = self.read_distinct(spans[others], spans[others], type)
        return overlaid(array, others, literals), merged(failure, unread and unread.among(others))


def from_strings(strings: pa.Array, type: SqlType) -> pa.Array:
    """Converts strings to a type, and raises the error of the first bad value."""
    array, failure = Converter(LineOptions()).convert(Spans.of(strings), type)
    if failure:
        raise failure.error
    return array


def overlaid(array: pa.Array, rows: Mask, others: pa.Array) -> pa.Array:
    """The array, with the `others` in place of its `rows`."""
    if len(others) == len(array):
        return others
    places = np.arange(len(array))
    places[rows] = np.arange(len(array), len(array) + len(others))
    return pa.concat_arrays([array, others]).take(places)


def _read_usual(spans: Spans, type: SqlType, rules: int) -> Reading:
    if type.name in ("text", "varchar", "bpchar"):
        return _read_strings(spans.strings(), type)
    if type.name in ("json", "jsonb"):
        return _read_documents(spans, type)
    if type.name in _MOMENTS:
        precision = 6 if type.precision is None else type.precision
        narrow = np.int32 if type.name == "date" else None
        return _run(scalars.read_moments, spans, type, narrow, _MOMENTS[type.name], precision, rules)
    if type.name in _INTEGERS:
        limit = 2 ** (8 * type.size - 1) - 1
        return _run(scalars.read_numbers, spans, type, _INTEGERS[type.name], scalars.INTEGER, 0, limit, rules)
    if type.name == "float8":
        # Up to 15 digits are sure to be printed again as they were written.
        limit = 10**15 - 1 if rules & scalars.NO_PADDING else 2**53
        return _run(scalars.read_numbers, spans, type, None, scalars.FLOAT, 0, limit, rules)
    if numeric.is_as_declared(type):
        limit = 10 ** min(type.arrow.precision, scalars.MAX_DIGITS) - 1
        return _run(scalars.read_numbers, spans, type, None, scalars.DECIMAL, type.arrow.scale, limit, rules)
    if type.name == "numeric" and type.scale is None:
        return _read_unsized(spans, rules)
    return pa.nulls(len(spans), type.arrow), spans.ends >= spans.starts


def _read_unsized(spans: Spans, rules: int) -> Reading:
    values, states = allocate(3 * len(spans), np.int64), np.empty(len(spans), np.uint8)
    settings = (scalars.UNSIZED, 0, 10**scalars.MAX_DIGITS, rules)
    scalars.read_numbers(*spans.addresses, address_of(values), address_of(states), *settings)
    whole, high, scales = values.reshape(3, len(spans))
    array = numeric_wide.assemble(
        (whole, high, np.zeros_like(whole)), scales, pa.array(states != scalars.READ)
    )
    unread = states == scalars.UNREAD
    return array, unread if unread.any() else None


def _run(
    reader: Callable[..., int], spans: Spans, type: SqlType, narrow: type | None, *settings: int
) -> Reading:
    values = allocate(len(spans) * (2 if type.decimal else 1), np.int64)
    states = np.empty(len(spans), np.uint8)
    others = reader(*spans.addresses, address_of(values), address_of(states), *settings)
    if narrow not in (None, np.int64):
        wide, values = values, allocate(len(spans), narrow)
        values[:] = wide
    buffers = [validity(states == scalars.READ) if others else None, pa.py_buffer(values)]
    unread = states == scalars.UNREAD if others else None
    array = pa.Array.from_buffers(type.arrow, len(spans), buffers)
    return array, unread if unread is not None and unread.any() else None


def _read_strings(strings: pa.Array, type: SqlType) -> Reading:
    data = np.frombuffer(strings.buffers()[2], np.int8)
    # As signed bytes, only ASCII other than NUL is positive.
    if data.min(initial=1) <= 0 and not (data.all() and _is_utf8(strings)):
        return strings, as_mask(strings.is_valid())
    if type.oid == BPCHAR.oid:
        strings = pc.ascii_rtrim(strings, " ")
    if (
        type.length is None
        or np.diff(np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1)).max(initial=0)
        <= type.length
    ):
        return strings, None
    return strings, as_mask(pc.greater(pc.utf8_length(strings), type.length))


def _read_documents(spans: Spans, type: SqlType) -> Reading:
    strings, unread = _read_strings(spans.strings(), type)
    if unread is not None:
        return strings, unread
    # Few tables have such a column, and its kernels take a while to load.
    from gateway.formats.text.jsonb import normalised

    documents, unread = normalised(spans)
    return documents if type.name == "jsonb" else strings, unread


def _is_utf8(strings: pa.Array) -> bool:
    try:
        strings.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def as_mask(booleans: pa.Array) -> Mask:
    return np.array(booleans.fill_null(False), np.bool_)


def _matching(strings: pa.Array, expression: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(strings, expression), strings, None)


def _read_floats(strings: pa.Array, type: SqlType) -> tuple[pa.Array, Mask]:
    try:
        floats = strings.cast(type.arrow)
    except (pa.ArrowInvalid, UnicodeDecodeError):
        floats = _matching(strings, _PLAIN_FLOAT).cast(type.arrow)
    values = raw_values(floats, f"f{type.size}")
    # Arrow lets a value overflow to infinity and underflow to zero.
    return floats, as_mask(floats.is_null()) | ~np.isfinite(values) | (values == 0)


def _read_numerics(strings: pa.Array, type: SqlType) -> tuple[pa.Array, Mask]:
    if type.scale is None:
        return numeric_wide.from_plain_text(_matching(strings, _PLAIN_FLOAT).fill_null("?"))
    if not numeric.is_fixed(type) or type.decimal != (type.precision, type.scale):
        return pa.nulls(len(strings), type.arrow), np.ones(len(strings), np.bool_)
    whole, scale = numeric.size_of(type)
    exact = (rf"^[+-]?\d{{1,{whole}}}" if whole else "^[+-]?0") + (
        rf"(\.\d{{1,{scale}}})?$" if scale else "$"
    )
    decimals = _matching(strings, exact).cast(type.arrow)
    return decimals, as_mask(decimals.is_null())


def _read_integers(strings: pa.Array, type: SqlType) -> tuple[pa.Array, Mask]:
    """Reads integers of 19 digits, as hashes and generated keys have."""
    decimals = _matching(strings, r"^-?\d{1,19}$").cast(pa.decimal128(19, 0))
    fits = pc.less(pc.abs(decimals), pa.scalar(2**63 - 1).cast(pa.decimal128(19, 0)))
    integers = pc.if_else(fits, decimals, None).cast(type.arrow)
    return integers, as_mask(integers.is_null())


def _read_uuids(strings: pa.Array, type: SqlType) -> tuple[pa.Array, Mask]:
    uuids = pc.ascii_lower(_matching(strings, _UUID))
    return uuids, as_mask(uuids.is_null())


def _read_hexadecimal(strings: pa.Array, type: SqlType) -> tuple[pa.Array, Mask]:
    usual = _matching(strings, r"^\\x([0-9a-fA-F]{2})*$")
    digits = pc.binary_slice(usual.fill_null("").view(pa.binary()), 2, 2**31 - 1)
    offsets = np.frombuffer(digits.buffers()[1], np.int32, len(digits) + 1)
    data = binascii.unhexlify(digits.buffers()[2][: offsets[-1]])
    buffers = [None, pa.py_buffer(offsets // 2), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(digits), buffers), as_mask(usual.is_null())


_SECOND_READERS: dict[str, Callable[[pa.Array, SqlType], tuple[pa.Array, Mask]]] = {
    "float4": _read_floats,
    "float8": _read_floats,
    "numeric": _read_numerics,
    "int8": _read_integers,
    "uuid": _read_uuids,
    "bytea": _read_hexadecimal,
}
