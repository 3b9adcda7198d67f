"""Measuring a process's memory, and giving freed memory back to the system."""

import ctypes
import mmap
import re
import sys
from contextlib import suppress
from functools import _lru_cache_wrapper
from pathlib import Path
from typing import NamedTuple

_KEPT_BYTES = 32 << 20
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


class Usage(NamedTuple):
    """A process's memory in bytes. `mapped` is the writable memory that it has asked for, touched or not."""

    resident: int
    mapped: int


def usage(process: int | str = "self") -> Usage:
    """Measures a process. Both figures are 0 if it has gone, and on systems other than Linux."""
    try:
        pages = Path(f"/proc/{process}/statm").read_bytes().split()
    except OSError:
        return Usage(0, 0)
    return Usage(int(pages[1]) * mmap.PAGESIZE, int(pages[5]) * mmap.PAGESIZE)


def keep_freed_pages() -> None:
    """Makes glibc keep some freed memory for the next statement, which would otherwise fault it all in again.

    It keeps twice the largest block that has been freed, so this only brings forward what a large query does.
    """
    bytes(_KEPT_BYTES // 2)


def give_back() -> None:
    """Makes the allocators release the freed memory that they keep for reuse."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if duckdb := sys.modules.get("_duckdb"):
        # duckdb::Allocator::FlushAll, which no SQL calls. An idle DuckDB would keep its freed pages for good.
        with suppress(AttributeError):
            ctypes.CDLL(duckdb.__file__)["_ZN6duckdb9Allocator8FlushAllEv"]()
    if _malloc_trim:
        _malloc_trim(0)


def forget_memos() -> None:
    """Empties the package's `lru_cache`s, which bound how many patterns they keep and not how large."""
    re.purge()
    for name, module in sys.modules.copy().items():
        for each in list(vars(module).values()) if name.startswith("gateway.") else ():
            if type(each) is _lru_cache_wrapper and each.cache_parameters()["maxsize"]:
                each.cache_clear()


def drop_tracebacks(error: BaseException | None) -> None:
    """A traceback's frames hold a failed statement's data, often in a cycle that outlasts the error."""
    while error and error.__traceback__:
        error.__traceback__ = None
        drop_tracebacks(error.__cause__)
        error = error.__context__
