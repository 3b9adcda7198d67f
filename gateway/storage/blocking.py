"""A time-out for calls that have none of their own."""

import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from gateway.threads import ThreadPool

Result = TypeVar("Result")


class BlockingCalls:
    """Runs each call on a daemon thread, which a call that never returns keeps until the process ends.

    It is built of plain queues, since a future or a semaphore takes as long as a NameNode takes to answer.
    """

    def __init__(self, most_threads: int) -> None:
        self._pool = ThreadPool("blocking")
        self._places: SimpleQueue[None] = SimpleQueue()
        for _ in range(most_threads):
            self._places.put(None)

    def run(self, call: Callable[[], Result], seconds: float) -> Result:
        """Makes the call, and raises TimeoutError if it takes too long."""
        deadline = time.monotonic() + seconds
        replies: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

        def work() -> None:
            try:
                replies.put((call(), None))
            except BaseException as error:
                replies.put((None, error))
            finally:
                self._places.put(None)

        try:
            self._places.get(timeout=seconds)
            try:
                self._pool.submit(work)
            except BaseException:
                self._places.put(None)
                raise
            result: Result
            result, failure = replies.get(timeout=max(deadline - time.monotonic(), 0))
        except Empty:
            raise TimeoutError from None
        if failure:
            raise failure
        return result
