"""Stops a thread in the middle of one huge value, such as a literal of many megabytes.

The packages that do no I/O and hold no locks can take an exception at any point, as they must take a
MemoryError. That spares them a checkpoint in each of their loops.
"""

import ctypes
import sys
import traceback

_PURE = ("gateway.planner.", "gateway.types.", "gateway.pgwire.")
# These load code, or are halfway through changing something that outlasts the statement.
_FRAGILE = frozenset({
    "importlib", "_frozen_importlib", "numba", "contextlib", "threading", "logging", "weakref", "_weakrefset",
})  # fmt: skip


class Preempted(BaseException):
    """The exception that stops a thread. It is no `Exception`, so no code takes it for its own failure."""


def _report_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    # An exception that lands in a finalizer is lost there, with a traceback. The cancel sends ours again.
    if unraisable.exc_type is not Preempted:
        sys.__unraisablehook__(unraisable)


def preempt(thread: int) -> None:
    """Raises `Preempted` in another thread, if that is only computing just now."""
    if (innermost := sys._current_frames().get(thread)) is None:
        return
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(innermost)]
    own = [place for place, name in enumerate(modules) if name.startswith("gateway.")]
    if not own or not modules[own[0]].startswith(_PURE):
        return
    # Beyond our outermost frame are only those that started the thread.
    is_safe = _FRAGILE.isdisjoint(name.partition(".")[0] for name in modules[: own[-1]])
    # The thread may have moved on meanwhile.
    if is_safe and sys._current_frames().get(thread) is innermost:
        sys.unraisablehook = _report_unraisable
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Preempted))
