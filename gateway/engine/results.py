"""The results that are being computed or read, and how they share the engine's memory.

A result that its client has stopped reading still holds its sort or hash table. When memory is short, the
rest of it is computed into a file. A query that fails only for what others hold waits for them, and reruns.
"""

import math
import threading
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import TypeAlias

import pyarrow as pa

from gateway.cancellation import Cancellation
from gateway.engine.failures import EngineOutOfMemory
from gateway.engine.pressure import MemoryPressure
from gateway.engine.spool import Spool, SpoolSpace, evicted
from gateway.engine.waiting import KeyedLocks, holding
from gateway.errors import OutOfMemory
from gateway.memory import drop_tracebacks, give_back

Batches: TypeAlias = Generator[pa.RecordBatch]

_IDLE_SECONDS = 0.25
_POLL_SECONDS = 0.05
_MOST_RUNS = 4
_GIVING_WAY_SECONDS = 60
# A result with a batch of this size has pieces read ahead, which it keeps while its client dawdles.
_LARGE_BYTES = 256 << 10
# A statement that ends sooner than this has held too little memory to be in another's way.
_BRIEF_SECONDS = 0.05
# If it takes longer to save an idle result, its holder is refused instead.
_SPOOL_SECONDS = 20


@dataclass(eq=False)
class _Result:
    """One open result. Whichever thread advances or replaces `batches` holds the `lock`."""

    batches: "Batches | Spool"
    cancellation: Cancellation
    started: float = field(default_factory=time.monotonic)
    idle_since: float | None = None
    is_spooled: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    def next(self) -> pa.RecordBatch | None:
        with holding(self.lock, self.cancellation):
            self.idle_since = None
            batch = next(self.batches, None)
            self.idle_since = time.monotonic()
            return batch

    def close(self) -> None:
        if self.is_spooled and self.lock.locked():
            self.cancellation.cancel(evicted())
        with self.lock:
            self.batches.close()


class OpenResults:
    """All open results.

    `is_contended` tells whether statements hold a fair part of the engine's memory just now.
    """

    def __init__(self, is_contended: Callable[[], bool], pressure: MemoryPressure, space: SpoolSpace) -> None:
        self._is_pool_contended = is_contended
        self._pressure = pressure
        self._space = space
        # Those that hold memory.
        self._open: set[_Result] = set()
        self._lengthy_ended = 0
        # The statements that are computing their first batch, and so could still start again.
        self._beginning: set[Cancellation] = set()
        self._calling_off = threading.Lock()
        self._rerunning = KeyedLocks()
        # The statements that wait to run again or are doing so, and when each user's last was refused.
        self._second_tries: set[Cancellation] = set()
        self._refused_at: dict[str, float] = {}
        self._lock = threading.Lock()

    def run(self, start: Callable[[], Batches], cancellation: Cancellation) -> Batches:
        """The batches of `start`, which is called again if it lacks memory before it has given any."""
        if self._second_tries:
            self._give_way(cancellation)
        try:
            result, batch = self._begun(start, cancellation)
        except (OutOfMemory, MemoryError):
            self._refused_at[cancellation.user] = time.monotonic()
            raise
        try:
            with ExitStack() as held:
                is_large = False
                while batch is not None:
                    if not is_large and (is_large := (size := batch.get_total_buffer_size()) >= _LARGE_BYTES):
                        held.enter_context(self._pressure.large_result(cancellation.user, size))
                    yield batch
                    batch = result.next()
        finally:
            self._end(result)

    def _give_way(self, cancellation: Cancellation) -> None:
        """Keeps a user who has just run out of memory from failing others' second tries too."""
        user = cancellation.user
        if time.monotonic() - self._refused_at.get(user, -math.inf) < _GIVING_WAY_SECONDS:
            others = {each for each in self._second_tries.copy() if each.user != user}
            while others & self._second_tries.copy():
                time.sleep(_POLL_SECONDS)
                cancellation.check()

    def call_off(self, cancellation: Cancellation, reason: EngineOutOfMemory) -> bool:
        """Stops a statement's attempt, but only if it could run again. Tells whether it did."""
        with self._calling_off:
            if is_beginning := cancellation in self._beginning:
                cancellation.cancel(reason, is_final=False)
        return is_beginning

    def spool_idle(self) -> None:
        """Starts to free the memory of the results that nobody is reading."""
        for result in self._open.copy():
            # Read once, since the result's own thread may clear it at any time.
            is_idle = (since := result.idle_since) and time.monotonic() - since > _IDLE_SECONDS
            with self._lock:
                if not is_idle or result.is_spooled:
                    continue
                result.is_spooled = True
            try:
                threading.Thread(target=self._spool, args=(result,), name="spool", daemon=True).start()
            except (RuntimeError, MemoryError):
                result.is_spooled = False

    def _begun(
        self, start: Callable[[], Batches], cancellation: Cancellation
    ) -> tuple[_Result, pa.RecordBatch | None]:
        with ExitStack() as turn:
            runs = 0
            while True:
                runs += 1
                ended, result = self._lengthy_ended, _Result(start(), cancellation)
                self._open.add(result)
                try:
                    return result, self._first_batch(result)
                except BaseException as error:
                    had_rivals = self._lengthy_ended > ended
                    self._end(result, has_failed=True)
                    if not isinstance(error, EngineOutOfMemory | MemoryError) or runs == _MOST_RUNS:
                        raise
                    if not (had_rivals or (self._open and self._is_contended())):
                        raise
                    drop_tracebacks(error)
                cancellation.resume()
                if runs == 1:
                    self._second_tries.add(cancellation)
                    turn.callback(self._second_tries.discard, cancellation)
                    # One at a time, or two large queries would fail each other again.
                    turn.enter_context(self._rerunning.holding(None, cancellation))
                self._wait_for_rivals(cancellation)

    def _first_batch(self, result: _Result) -> pa.RecordBatch | None:
        self._beginning.add(result.cancellation)
        try:
            batch = result.next()
        finally:
            with self._calling_off:
                self._beginning.discard(result.cancellation)
        result.cancellation.check()
        return batch

    def _is_contended(self) -> bool:
        return self._pressure.is_high() or self._is_pool_contended()

    def _end(self, result: _Result, has_failed: bool = False) -> None:
        self._lengthy_ended += has_failed or time.monotonic() - result.started > _BRIEF_SECONDS
        result.close()
        self._open.discard(result)

    def _wait_for_rivals(self, cancellation: Cancellation) -> None:
        give_back()
        rivals = self._open.copy()
        while rivals & self._open.copy() and self._is_contended():
            self.spool_idle()
            time.sleep(_POLL_SECONDS)
            cancellation.check()

    def _spool(self, result: _Result) -> None:
        with result.lock:
            try:
                spool = Spool(self._space)
                deadline = threading.Timer(_SPOOL_SECONDS, result.cancellation.cancel, [evicted()])
                deadline.start()
            except (RuntimeError, MemoryError):
                result.is_spooled = False
                return
            batches, result.batches = result.batches, spool
            with closing(batches):
                spool.fill(batches)
            deadline.cancel()
        self._open.discard(result)
