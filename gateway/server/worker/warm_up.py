"""Loads, and after an install compiles, in the background what a first query would otherwise wait for."""

import fcntl
import logging
import re
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import gateway
from gateway.memory import give_back
from gateway.pgwire import rows
from gateway.server.monitoring.logs import log
from gateway.server.worker.allocation_limit import exempt_call_frames
from gateway.session.database import Database

# The rest of the compiled code waits for a lull, so that the first clients have the processor. On a server
# that is busy from the start, it still has time to finish within the first minute.
_LULL_SECONDS, _PATIENT_SECONDS = 2, 20
_USES_NUMBA = re.compile(rb"^(?:from|import) (?:numba|gateway\.native)\b", re.MULTILINE)
# No statement runs these.
_COMMANDS_ONLY = ("gateway.export", "gateway.demo", "gateway.formats.orc.writer")


def start_warming_up(database: Database, state_dir: Path) -> None:
    threading.Thread(target=_warm_up, args=(database, state_dir), name="warm-up", daemon=True).start()


def load_compiled_code(before_each: Callable[[], None] = lambda: None) -> None:
    """Compiles all that a statement may run, or loads it from Numba's cache."""
    before_each()
    # A codec is compiled when a file first needs it, so that a command loads only those that it uses.
    import_module("gateway.formats.orc.codecs").load_all()
    for name in _compiled_modules():
        before_each()
        import_module(name)


def _compiled_modules() -> list[str]:
    """The modules that compile code as they are imported, or load it from Numba's cache."""
    package = Path(gateway.__file__).parent
    paths = (path for path in sorted(package.rglob("*.py")) if _USES_NUMBA.search(path.read_bytes()))
    names = (".".join(path.relative_to(package.parent).with_suffix("").parts) for path in paths)
    return [name.removesuffix(".__init__") for name in names if not name.startswith(_COMMANDS_ONLY)]


class _Lulls:
    """Tells when no statement has been under way for a while."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._started = self._busy_at = time.monotonic()
        database.observers.append(self._note)

    def _note(self, _: object = None) -> None:
        self._busy_at = time.monotonic()

    def wait(self) -> None:
        while (now := time.monotonic()) < self._started + _PATIENT_SECONDS:
            if self._database.runner.admission.running:
                self._note()
            elif now > self._busy_at + _LULL_SECONDS:
                return
            time.sleep(_LULL_SECONDS / 10)


def _warm_up(database: Database, state_dir: Path) -> None:
    lulls = _Lulls(database)
    try:
        exempt_call_frames()
        with (state_dir / "compile.lock").open("w") as lock:
            # One worker compiles, and the others then find its work in the cache.
            fcntl.flock(lock, fcntl.LOCK_EX)
            database.warm_up()
            rows.warm_up()
            fcntl.flock(lock, fcntl.LOCK_UN)
            lulls.wait()
            fcntl.flock(lock, fcntl.LOCK_EX)
            load_compiled_code(lulls.wait)
        give_back()
    except Exception as failure:
        log(logging.ERROR, "internal_error", failure)
    else:
        log(logging.INFO, "warmed_up")
