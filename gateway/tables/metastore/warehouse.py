"""One metastore as a catalog uses it: its client, the places that it may name, and its databases' schemas."""

import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from gateway.catalog.metastores import MetastoreSettings, kind_of
from gateway.errors import ConfigFileError, how_to_install
from gateway.formats.piece import ReadContext
from gateway.lazy import lazy
from gateway.tables.metastore.client import Metastore, Unreachable
from gateway.tables.places import Places

_FEW_TABLES = 100
_CONCURRENT_BROWSERS = _CONCURRENT_ASKERS = 8
_DOWN_SECONDS = 30
_LOOKING_SECONDS = 3
_SETTLING_SECONDS = 1
_HINT = "If it may be read, add it to `allowed_locations` under `metastore` in the catalog."


class Warehouse:
    def __init__(self, settings: MetastoreSettings) -> None:
        self.settings = settings
        self.places = Places(settings.storage, settings.allowed_locations, _HINT)
        # By database, as of the last time that its tables were listed.
        self.table_counts: dict[str, int] = {}
        # All its schemas are browsed at once, and each would take a connection.
        self.browsers = threading.BoundedSemaphore(_CONCURRENT_BROWSERS)
        self.askers = ThreadPoolExecutor(_CONCURRENT_ASKERS, "metastore")
        self._down_until = self._looking_until = -math.inf
        # The id of the metastore's last event, and when it was first seen.
        self._newest_event: tuple[int | None, float] = (None, -math.inf)

    @property
    def is_small(self) -> bool:
        """Whether all that it says can be asked again whenever a client browses."""
        return sum(list(self.table_counts.values())) <= _FEW_TABLES

    @property
    def is_down(self) -> bool:
        """Whether it has just failed. A client browses with dozens of queries, and each would wait for it."""
        return time.monotonic() < self._down_until

    @contextmanager
    def asking(self) -> Iterator[Metastore]:
        try:
            yield self.metastore
        except Unreachable:
            self._down_until = time.monotonic() + _DOWN_SECONDS
            raise
        self._down_until = -math.inf

    def has_time_to_look(self) -> bool:
        """Whether browsing may read the metadata of one more table. It may for half of the time at most."""
        if (now := time.monotonic()) > self._looking_until + _LOOKING_SECONDS:
            self._looking_until = now + _LOOKING_SECONDS
        return now < self._looking_until

    @lazy
    def metastore(self) -> Metastore:
        """The metastore's client, whose module is not imported before it is needed."""
        kind = kind_of(self.settings.url)
        assert kind
        try:
            module = import_module(f"gateway.tables.metastore.{kind.module}")
        except ModuleNotFoundError as error:
            if kind.extra is None:
                raise
            raise ConfigFileError(
                f"{kind.module}:// needs {error.name}, which is not installed: {how_to_install(kind.extra)}"
            ) from None
        client: Metastore = getattr(module, kind.client)(self.settings)
        return client

    def last_event(self, context: ReadContext) -> int | None:
        """The id of the metastore's last event.

        While it stays, what was read since it was first seen still stands. A statement asks once.
        """
        if not context.use_cache:
            return None
        return context.view.once(self, lambda: self._settled_event(context), context.cancellation)

    def _settled_event(self, context: ReadContext) -> int | None:
        """None while the id is new, since two servers of Hive 2 can give one id to changes a moment apart."""
        event, (known, since) = self.metastore.last_event(context.cancellation), self._newest_event
        if event != known:
            self._newest_event = (event, time.monotonic())
            return None
        return event if time.monotonic() - since >= _SETTLING_SECONDS else None
