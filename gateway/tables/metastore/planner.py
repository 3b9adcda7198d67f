"""The files of a metastore's Hive table: those of its registered partitions, as their own definitions say."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from gateway.catalog import TableDefinition, locations
from gateway.catalog.options import ColumnarOptions
from gateway.errors import FeatureNotSupported, SqlError
from gateway.fingerprint import fingerprint
from gateway.formats.format import FileFormat
from gateway.formats.piece import ReadContext
from gateway.formats.registry import file_format
from gateway.lazy import lazy
from gateway.predicates.tree import Predicate, restricted
from gateway.storage.listing import is_hidden
from gateway.storage.location import Location
from gateway.storage.walk import MANY_FOLDERS
from gateway.tables.folders.partitions import partition_value
from gateway.tables.hive.acid import AcidRules
from gateway.tables.hive.acid_folders import Committed, Overtaken
from gateway.tables.hive.files import Part, PartFiles
from gateway.tables.hive.model import HiveTable, Partition, Storage, Unreadable, counted_rows
from gateway.tables.hive.older_schema import OlderSchemaFormat
from gateway.tables.hive.serde import Reading
from gateway.tables.metastore.client import PartitionList
from gateway.tables.metastore.warehouse import Warehouse
from gateway.tables.places import Place
from gateway.tables.planner import Planner, Sample, TableChanged
from gateway.tables.tasks import Bounds, BoundsOf, FileSet, may_match_each
from gateway.types.core import Value
from gateway.types.values import from_arrow, to_arrow

Kept = TypeVar("Kept")

_PARTITIONS_SAMPLED = 4
_SAMPLE_SECONDS = 60
_CHOICES_KEPT = 32


@dataclass(slots=True, eq=False)
class _Registered:
    """A list of partitions, and those of them that have been described since. `event` vouches for both."""

    listed: PartitionList
    bounds: BoundsOf
    event: int | None
    described: dict[tuple[str, ...], Partition]


class HivePlanner(Planner):
    """Plans a Hive table of a metastore.

    `reading_of` maps a partition's storage, and `is_current` says whether the definition still stands.
    """

    def __init__(
        self,
        table: HiveTable,
        definition: TableDefinition,
        warehouse: Warehouse,
        reading_of: Callable[[Storage], Reading],
        is_current: Callable[[ReadContext], bool],
    ) -> None:
        self._table, self._definition, self._warehouse = table, definition, warehouse
        self._reading_of, self._is_current = reading_of, is_current
        fields = definition.columns or ()
        self._keys = fields[len(fields) - len(table.partition_keys) :]
        self._is_acid = table.parameter("transactional") == "true"
        self.is_remote = True
        self._format = cache(self._make_format)
        self._locations: dict[tuple[str, bool], Location] = {}
        self._kept: LRUCache[Hashable, Any] = LRUCache(_CHOICES_KEPT)
        self._lock = threading.Lock()

    def usable(self, predicate: Predicate) -> Predicate:
        return restricted(predicate, {key.name for key in self._keys}.__contains__)

    def plan(self, predicate: Predicate, context: ReadContext) -> FileSet:
        return self._files(predicate, context)[0]

    def prepare(self, predicate: Predicate, context: ReadContext) -> FileSet | None:
        is_wide = self._keys and len(self._chosen(predicate, context)[1]) > MANY_FOLDERS
        return None if is_wide else self.plan(predicate, context)

    def partition_values(self, column: str) -> Sequence[Value] | None:
        if (key := next((key for key in self._keys if key.name == column), None)) is None:
            return None
        known: _Registered | None = self._get(("registered", ""))
        bounds = known.bounds(column) if known else None
        values: list[Any] = from_arrow(bounds.lowest.drop_null().unique(), key.type) if bounds else []
        return sorted(each for each in values if each == each)

    def first_files(self, predicate: Predicate, context: ReadContext) -> FileSet:
        return self._files(predicate, context, lambda count: slice(_PARTITIONS_SAMPLED))[0]

    def sample(self, predicate: Predicate, context: ReadContext) -> Sample:
        known: tuple[float, Sample] | None = self._get(("sample", predicate))
        if known is None or known[0] < time.monotonic() or not context.use_cache:

            def spread(count: int) -> slice:
                step = max(count // _PARTITIONS_SAMPLED, 1)
                return slice(step // 2, None, step)

            sample = Sample(*self._files(predicate, context, spread, is_glance=True))
            known = self._keep(("sample", predicate), (time.monotonic() + _SAMPLE_SECONDS, sample))
        return known[1]

    def _get(self, key: Hashable) -> Any:
        with self._lock:
            return self._kept.get(key)

    def _keep(self, key: Hashable, value: Kept) -> Kept:
        with self._lock:
            self._kept[key] = value
        return value

    def _files(
        self,
        predicate: Predicate,
        context: ReadContext,
        some: Callable[[int], slice] = slice,
        is_glance: bool = False,
    ) -> tuple[FileSet, float]:
        """The files of `some` of the partitions that a predicate leaves, and the ratio of all to those."""
        table, definition = self._table, self._definition
        if not self._is_current(context):
            raise TableChanged(definition.schema, definition.name)
        acid = self._acid_rules(context)
        if self._keys:
            registered, chosen = self._chosen(predicate, context)
            wanted = chosen[some(len(chosen))]
            partitions = self._described(registered, wanted, context)
            is_whole = len(wanted) == len(registered.listed.values) and not self._filter(predicate)
            scale = len(chosen) / len(wanted) if wanted else 1
        else:
            partitions = [Partition((), table.location, table.storage, counted_rows(table.parameters))]
            wanted, is_whole, scale = [], True, 1
        known = self._get(key := ("files", *wanted))
        if known is None or known[0] != (partitions, is_whole):
            files = PartFiles([*map(self._part, partitions)], self._keys, is_whole)
            known = self._keep(key, ((partitions, is_whole), files))
        try:
            return known[1].current(context, acid, is_glance), scale
        except Overtaken:
            raise TableChanged(
                definition.schema, definition.name, "was compacted while it was read"
            ) from None

    def _acid_rules(self, context: ReadContext) -> AcidRules | None:
        """The committed writes of an ACID table.

        Writes must be known before partitions and folders are listed, or one could commit between.
        """
        if not self._is_acid:
            return None
        kind = self._table.parameter("transactional_properties")
        ask = partial(self._warehouse.metastore.committed, self._table, context.cancellation)
        committed = context.view.once((self, Committed), ask, context.cancellation)
        return AcidRules(committed, kind == "insert_only", kind != "default")

    def _filter(self, predicate: Predicate) -> str:
        return self._warehouse.metastore.partition_filter(self._table, predicate)

    def _chosen(self, predicate: Predicate, context: ReadContext) -> tuple[_Registered, list[int]]:
        self._acid_rules(context)
        filter = self._filter(predicate)
        registered = context.view.once(
            (self, filter), partial(self._registered, filter, context), context.cancellation
        )
        matches = may_match_each(predicate, registered.bounds, len(registered.listed.values))
        return registered, np.flatnonzero(matches).tolist()

    def _registered(self, filter: str, context: ReadContext) -> _Registered:
        event = self._warehouse.last_event(context)
        known: _Registered | None = self._get(("registered", filter))
        if known and event and known.event == event:
            return known
        listed = self._warehouse.metastore.partitions(self._table, filter, context.cancellation)
        is_same = known and known.listed.values == listed.values
        bounds = known.bounds if known and is_same else cache(partial(self._bounds, listed.values))
        return self._keep(("registered", filter), _Registered(listed, bounds, event, {}))

    def _described(
        self, registered: _Registered, positions: Sequence[int], context: ReadContext
    ) -> list[Partition]:
        """The full descriptions of some partitions, whose location and format can change under one name."""
        values, described = registered.listed.values, registered.described
        if missing := [position for position in positions if values[position] not in described]:
            for partition in registered.listed.describe(missing, context.cancellation):
                described.setdefault(partition.values, partition)
        try:
            return [described[values[position]] for position in positions]
        except KeyError:
            definition = self._definition
            raise TableChanged(
                definition.schema, definition.name, "lost a partition while it was read"
            ) from None

    def _bounds(self, partitions: Sequence[tuple[str, ...]], column: str) -> Bounds | None:
        """Each partition's value of a key.

        A value that is not of its key's type is unknown here, and fails only the queries that read it.
        """
        position = next((position for position, key in enumerate(self._keys) if key.name == column), None)
        if position is None:
            return None
        values: list[Value] = [None] * len(partitions)
        is_known, type = np.ones(len(partitions), np.bool_), self._keys[position].type
        for row, texts in enumerate(partitions):
            try:
                values[row] = partition_value(texts[position], type)
            except SqlError:
                is_known[row] = False
        return Bounds.of_partition(to_arrow(values, type), is_known)

    def _part(self, partition: Partition) -> Part:
        try:
            values = {
                key.name: partition_value(text, key.type)
                for key, text in zip(self._keys, partition.values, strict=True)
            }
            format, reading, has_lines = self._format(partition.storage)
            if not partition.location:
                raise Unreadable("it has no location")
        except Unreadable as reason:
            raise FeatureNotSupported(f"{self._name(partition)} cannot be read: {reason}") from None
        except SqlError as error:
            raise type(error)(f"{self._name(partition)}: {error.message}") from None
        place = self._warehouse.places[partition.location]
        root, names = self._within_table(place) or (place, ())
        if (location := self._locations.get(key := (root.location, has_lines))) is None:
            location = Location(locations.literal(root.location), root.storage, self._is_acid, has_lines)
            location = self._locations.setdefault(key, location)
        return Part(location, names, values, format, fingerprint(partition.values, reading), partition.rows)

    def _name(self, partition: Partition) -> str:
        values = "/".join(
            f"{key.name}={text}" for key, text in zip(self._keys, partition.values, strict=False)
        )
        return (
            f"{f'partition {values} of ' if values else ''}{self._definition.schema}.{self._definition.name}"
        )

    def _within_table(self, place: Place) -> tuple[Place, tuple[str, ...]] | None:
        """The table's folder and the way from it, for a partition that one walk of that folder can find."""
        if not (self._root and place.location.startswith(prefix := f"{self._root.location}/")):
            return None
        names = tuple(place.location.removeprefix(prefix).split("/"))
        return (
            None if any(map(is_hidden, names)) or place.store is not self._root.store else (self._root, names)
        )

    @lazy
    def _root(self) -> Place | None:
        with suppress(SqlError):
            return self._warehouse.places[self._table.location] if self._table.location else None
        return None

    def _make_format(self, storage: Storage) -> tuple[FileFormat, bytes, bool]:
        """A partition's reader, its fingerprint, and whether its files can be read while they are written.

        ORC, Parquet and JSON name their own columns. Text is read by those of its partition.
        """
        columns = self._table.storage.columns
        reading = self._reading_of(replace(storage, columns=columns))
        own = tuple(old._replace(name=new.name) for old, new in zip(storage.columns, columns, strict=False))
        is_older = (
            reading.format in ("text", "csv") and own and [c.type for c in own] != [c.type for c in columns]
        )
        if is_older:
            reading = self._reading_of(replace(storage, columns=own))
        format = file_format(reading.format, options := reading.checked_options())
        if is_older:
            format = OlderSchemaFormat(format, tuple(reading.fields))
        return format, fingerprint(reading), not isinstance(options, ColumnarOptions)
