"""A worker's life: it does what the supervisor asks, and serves the sockets that it is handed."""

import asyncio
import pickle
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import uvloop

from gateway.catalog import Catalog, load
from gateway.memory import keep_freed_pages
from gateway.server.channel import Channel
from gateway.server.clients.handshake import Handshake
from gateway.server.configuration import Configuration
from gateway.server.monitoring.logs import logging_to_stderr
from gateway.server.security.external import ExternalLogin
from gateway.server.supervisor.process import PID_BYTES
from gateway.server.worker.garbage import tune_collector
from gateway.server.worker.memory_guard import MemoryGuard
from gateway.server.worker.peers import OtherWorkers
from gateway.server.worker.server import Server
from gateway.server.worker.warm_up import start_warming_up
from gateway.session.database import Database
from gateway.session.policy_checks import require_protected_tables

if TYPE_CHECKING:
    from gateway.server.monitoring.metrics import Metrics


def work(calls: socket.socket, sockets: socket.socket) -> None:
    """Runs a worker, until the supervisor tells it to stop or has gone."""
    # A thread that plans a large query would otherwise keep the others waiting for 5 ms at each handover.
    sys.setswitchinterval(0.0005)
    with ExitStack() as resources:
        # The loop is left as it is: closing it would wait for its threads, which a dead store may hold.
        uvloop.new_event_loop().run_until_complete(_Worker(sockets, resources).run(calls))


class _Worker:
    _supervisor: Channel
    _catalog: Catalog
    _metrics: "Metrics"

    def __init__(self, sockets: socket.socket, resources: ExitStack) -> None:
        self._sockets = sockets
        self._resources = resources
        self._started: Server | None = None
        self._arrivals: set[asyncio.Task[Any]] = set()

    @property
    def _server(self) -> Server:
        assert self._started
        return self._started

    async def run(self, calls: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        stopping = asyncio.Event()
        methods: dict[str, Callable[..., Any]] = {
            "read_catalog": lambda source: asyncio.to_thread(_read_catalog, source),
            "start": self._start,
            "use_catalog": self._use_catalog,
            "reload_certificate": lambda: self._server.reload_certificate(),
            "cancel": lambda pid, secret: self._server.cancel(pid, secret),
            "activity": lambda: self._server.database.sessions.own_activity(),
            "find": lambda pid: self._server.database.sessions.own_find(pid),
            "signal": lambda pid, terminate: self._server.database.sessions.own_signal(pid, terminate),
            "metrics": lambda: list(self._metrics.collect()),
            "ping": lambda: None,
            "drain": lambda: self._server.drain(),
            "stop": stopping.set,
        }
        self._supervisor = await Channel.open(calls, methods)
        loop.add_signal_handler(signal.SIGTERM, self._supervisor.notify, "retire")
        self._supervisor.closed.add_done_callback(lambda _: stopping.set())
        await stopping.wait()
        if self._started:
            loop.remove_reader(self._sockets)
            await self._started.stop()

    def _start(self, configuration: Configuration, catalog: bytes) -> bool:
        settings = configuration.server
        self._resources.enter_context(logging_to_stderr(configuration.log_level, configuration.log_format))
        self._catalog = pickle.loads(catalog)
        database = Database(
            lambda: self._catalog,
            settings.state_dir,
            configuration.limits,
            configuration.engine,
            configuration.history_limit,
            configuration.started,
        )
        self._resources.enter_context(database)
        database.sessions.reload = OtherWorkers(self._supervisor).reload
        if configuration.workers > 1:
            database.sessions.peers = OtherWorkers(self._supervisor)
        self._started = Server(database, settings, configuration.engine.enforced_memory, self._supervisor)
        if settings.http_port is not None:
            from gateway.server.monitoring.metrics import Metrics

            self._metrics = Metrics(self._started)
        tune_collector()
        keep_freed_pages()
        MemoryGuard(database, configuration.engine.enforced_memory).start()
        start_warming_up(database, settings.state_dir)
        if configuration.engine.rollup_refresh:
            database.runner.refresher.start(configuration.engine.rollup_refresh)
        self._sockets.setblocking(False)
        asyncio.get_running_loop().add_reader(self._sockets, self._take_socket)
        return database.catalog.has_own_users

    async def _use_catalog(self, catalog: bytes) -> None:
        self._catalog = pickle.loads(catalog)
        await asyncio.to_thread(self._server.database.reload)

    def _take_socket(self) -> None:
        with suppress(BlockingIOError, ConnectionError):
            number, descriptors, *_ = socket.recv_fds(self._sockets, PID_BYTES, 1)
            self._arrivals.add(task := asyncio.create_task(self._greet(int.from_bytes(number), descriptors)))
            task.add_done_callback(self._arrivals.discard)

    async def _greet(self, pid: int, descriptors: list[int]) -> None:
        try:
            # There is none if this process has as many files open as it may.
            (descriptor,) = descriptors
            await asyncio.get_running_loop().connect_accepted_socket(
                partial(Handshake, self._server, pid), socket.socket(fileno=descriptor)
            )
        except (OSError, ValueError):
            self._supervisor.notify("remove", pid)


def _read_catalog(source: Path | str) -> bytes:
    if isinstance(source, Path):
        catalog = load(source)
        if external := ExternalLogin.of(catalog):
            external.check_files()
        require_protected_tables(catalog)
        return pickle.dumps(catalog)
    from gateway.tables.inference import infer_catalog

    return pickle.dumps(infer_catalog(source))
