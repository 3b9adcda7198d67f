"""An open file, seen through a table's columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from gateway.catalog.options import ColumnarOptions
from gateway.errors import FeatureNotSupported
from gateway.formats import acid_columns
from gateway.formats.fetching import FileBytes
from gateway.formats.field_ids import MappedField, Shape, find_columns, with_reshaping
from gateway.formats.footers import Footers
from gateway.formats.format import DataFile
from gateway.formats.orc import proto
from gateway.formats.orc.calendars import calendar_of
from gateway.formats.orc.damage import blaming
from gateway.formats.orc.proto import Kind, Message
from gateway.formats.orc.schema import Column, column_of, shape_of
from gateway.formats.orc.statistics import UNKNOWN, trusted
from gateway.formats.orc.tail import inflate, read_tail
from gateway.formats.piece import ReadContext
from gateway.formats.values.casting import Conversion, conversion
from gateway.formats.values.hybrid_calendar import FIRST_GREGORIAN_DAY, require_gregorian
from gateway.lazy import lazy
from gateway.predicates.pruning import ColumnStatistics
from gateway.types.core import Field

_MOMENTS = (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_INSTANT)


class TableColumn(NamedTuple):
    column: Column
    conversion: Conversion
    # The column and all below it.
    parts: list[Column]
    # Decoded, on average.
    bytes_per_row: float


class OrcFile:
    def __init__(
        self, file: DataFile, fields: Sequence[Field], options: ColumnarOptions, context: ReadContext
    ) -> None:
        self.url, self.version, self.context, self.options = file.url, file.version, context, options
        self.data, self.footers = FileBytes(file), Footers(file.version, context.use_cache)
        with blaming(self.url):
            self.tail = self.footers.get("tail", lambda: read_tail(self.data))
        footer = self.tail.footer
        self.rows: int = footer.rows
        # Iceberg writes proleptic days, whatever the ORC library that it uses says of them.
        is_iceberg = fields and isinstance(fields[0], MappedField) and self._has_ids
        self._calendar = "proleptic" if is_iceberg else calendar_of(self.tail, options.calendar)
        self.is_hybrid = self._calendar == "hybrid"
        self.positions = find_columns(self.tail.names, lambda: self._shapes, fields, options, self.url)
        self._fields = {field.name: field for field in fields}
        self._column_ids = self.tail.column_ids
        if self.tail.is_acid:
            self._add_acid_columns()
        self._columns: dict[str, TableColumn] = {}
        self._statistics: dict[tuple[str, int | None], ColumnStatistics] = {}

    def _add_acid_columns(self) -> None:
        if not self.options.assume_committed:
            raise FeatureNotSupported(
                f'"{self.url}" belongs to a Hive ACID table, and cannot be read by itself',
                detail="Its files hold deleted and repeated rows that only the metastore can tell apart.",
                hint="Read the table through `metastore`.",
            )
        for position, field in enumerate(acid_columns.FIELDS, len(self._column_ids)):
            self.positions[field.name], self._fields[field.name] = position, field
        self._column_ids = [*self._column_ids, *self.tail.footer.types[0].children]

    @lazy
    def _shapes(self) -> list[Shape]:
        types = self.tail.footer.types
        with blaming(self.url):
            return [
                shape_of(types, column_of(types, id), name)
                for name, id in zip(self.tail.names, self.tail.column_ids, strict=True)
            ]

    @property
    def _has_ids(self) -> bool:
        return any(shape.id is not None for shape in self._shapes)

    @lazy
    def first_rows(self) -> list[int]:
        """The position in the file of each stripe's first row."""
        return list(accumulate((stripe.rows for stripe in self.tail.footer.stripes), initial=0))

    def column(self, name: str) -> TableColumn:
        if name not in self._columns:
            footer, field, position = self.tail.footer, self._fields[name], self.positions[name]
            with blaming(self.url):
                column = column_of(footer.types, self._column_ids[position]).declared_as(field.type)
            parts = list(column.walk())
            if any(each.id == variant.root for variant in footer.encryption.variants for each in parts):
                raise FeatureNotSupported(f'column "{name}" of "{self.url}" is encrypted')
            stored = [footer.statistics[each.id] for each in parts if each.id < len(footer.statistics)]
            size = sum(8 * each.count + abs(each.strings.sum + each.binaries.sum) for each in stored)
            converted = conversion(column.arrow, column.sql_type, field.type, self.options.is_guessed(name))
            converted = with_reshaping(converted, field, lambda: self._shapes[position])
            if self._calendar == "unknown" and any(each.kind in _MOMENTS for each in parts):
                converted = converted.after(require_gregorian)
            self._columns[name] = TableColumn(column, converted, parts, size / max(self.rows, 1))
        return self._columns[name]

    def trusted(self, name: str, stored: Message, rows: int, of_row_group: bool = False) -> ColumnStatistics:
        column, conversion, _, _ = self.column(name)
        known = trusted(stored, column, rows, self.tail.writer, self.is_hybrid, of_row_group)
        is_in_doubt = self._calendar == "unknown" and column.kind == Kind.DATE
        if is_in_doubt and (known.minimum is None or known.minimum < FIRST_GREGORIAN_DAY):
            known = replace(known, minimum=None, maximum=None, bounds_are_values=False)
        return conversion.statistics(known)

    def statistics(self, name: str, stripe: int | None = None) -> ColumnStatistics:
        """A column's statistics in the file, or in one stripe."""
        if (name, stripe) not in self._statistics:
            self._statistics[name, stripe] = self._read_statistics(name, stripe)
        return self._statistics[name, stripe]

    def _read_statistics(self, name: str, stripe: int | None) -> ColumnStatistics:
        stored, rows = self.tail.footer.statistics, self.rows
        if stripe is not None and len(stripes := self.tail.footer.stripes) > 1:
            if len(self._stripe_statistics) != len(stripes):
                return UNKNOWN
            stored, rows = self._stripe_statistics[stripe].columns, stripes[stripe].rows
        if len(stored) != len(self.tail.footer.types):
            return UNKNOWN
        return self.trusted(name, stored[self.column(name).column.id], rows)

    @lazy
    def _stripe_statistics(self) -> Message:
        def load() -> tuple[Message, int]:
            encoded = inflate(self.data.get(*self.tail.metadata), self.tail.framing)
            return proto.parse("Metadata", encoded).stripes, len(encoded)

        with blaming(self.url):
            return self.footers.get("stripe statistics", load)
