"""Sharing the engine among statements that read files."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from gateway.cancellation import Cancellation

# A statement goes behind newcomers once its turns have taken a quarter of its time.
_SHARE = 4
# The place of a statement whose store has been silent for this long counts as free.
_HUNG_SECONDS = 2


@dataclass(slots=True, eq=False)
class Ticket:
    """One statement's place in the queue. The lowest `rank` goes first."""

    user: str
    cancellation: Cancellation
    rank: float = field(default_factory=time.monotonic)


class Admission:
    """The queue of statements that want to compute.

    A statement holds a place only while it computes one batch, so an extract takes turns with the rest. When
    all places are taken, a user who has none may still take one, so that nobody can lock others out.
    """

    def __init__(self, places: Callable[[], int]) -> None:
        self._places = places
        self._holders: list[Ticket] = []
        self._waiting: dict[Ticket, threading.Event] = {}
        self._lock = threading.Lock()

    @property
    def running(self) -> int:
        return len(self._holders)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @contextmanager
    def turn(self, ticket: Ticket) -> Iterator[None]:
        called = None
        with self._lock:
            if self._holders or self._waiting:
                called = self._waiting[ticket] = threading.Event()
                self._call_next()
            else:
                self._holders.append(ticket)
        try:
            if called and not called.is_set():
                with ticket.cancellation.interrupting(called.set):
                    while not called.wait(_HUNG_SECONDS / 2):
                        with self._lock:
                            self._call_next()
                ticket.cancellation.check()
            started = time.monotonic()
            yield
            ticket.rank += (time.monotonic() - started) * _SHARE
        finally:
            with self._lock:
                if not self._waiting.pop(ticket, None):
                    self._holders.remove(ticket)
                    self._call_next()

    def _call_next(self) -> None:
        if not self._waiting:
            return
        places = self._places()
        held = Counter(each.user for each in self._holders if each.cancellation.silence < _HUNG_SECONDS)
        for ticket in sorted(self._waiting, key=lambda each: each.rank):
            if not held[ticket.user] or held.total() < places:
                held[ticket.user] += 1
                self._holders.append(ticket)
                self._waiting.pop(ticket).set()
