"""Proof that local folders and their files are unchanged, at the cost of one system call for each.

A stamp is an inode's number and change time. No program can set that time, and it moves whenever a folder's
names or a file's bytes do. The calls are made in compiled code: thousands of `os.stat` would each hand the
GIL to another thread, and wait to get it back.
"""

import ctypes
import os
import struct
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path

from gateway.storage.store import Contents, Entry

# Network and FUSE file systems may show an old time for a folder, or a made-up one.
_TRUSTED = frozenset({"btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"})
_STAMP = struct.Struct("Qq")
# Up to this many names, `os.stat` is quicker than loading the compiled code.
_FEW_ENTRIES = 64
_PATHS_A_THREAD = 600


class _Stamped(list[Entry]):
    """A folder's entries, with the paths of the folder and its files, each ended by NUL, and their stamps."""

    __slots__ = ("paths", "stamps")
    paths: bytes
    stamps: bytes


@cache
def _statx() -> int:
    """The address of the C library's function, or 0 where it has none."""
    with suppress(AttributeError, OSError, TypeError):
        return ctypes.cast(ctypes.CDLL(None).statx, ctypes.c_void_p).value or 0
    return 0


@cache
def keeps_change_times(device: int) -> bool:
    with suppress(OSError):
        for mount in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
            if mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
                return mount.partition(" - ")[2].split()[0] in _TRUSTED and bool(_statx())
    return False


def stamped(path: str, folder: Entry, entries: list[Entry]) -> list[Entry]:
    """The entries with their stamps. `folder` must have been looked at before they were listed."""
    watched = [folder, *(each for each in entries if not (each.is_folder or each.name.startswith(".")))]
    listing = _Stamped(entries)
    listing.paths = os.fsencode("".join([f"{path.rstrip('/')}/{each.name}\0" for each in watched]))
    listing.stamps = b"".join([_STAMP.pack(*each.tag) for each in watched])  # type: ignore[misc]
    return listing


@cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "stamps")


def _read(root: str, listings: Sequence[_Stamped]) -> bytes:
    from gateway.storage.stamp_kernel import read_stamps

    paths = b"".join([each.paths for each in listings])
    return read_stamps(_statx(), root, paths, paths.count(0))


def _stands(listing: Contents) -> bool:
    if type(listing) is not _Stamped:
        return False
    try:
        found = map(os.stat, listing.paths[:-1].split(b"\0"))
        return listing.stamps == b"".join([_STAMP.pack(each.st_ino, each.st_ctime_ns) for each in found])
    except OSError:
        return False


def stamps_stand(root: str, listings: Sequence[Contents]) -> Sequence[bool]:
    known = [each for each in listings if type(each) is _Stamped]
    if sum(map(len, known)) <= _FEW_ENTRIES and len(known) <= _FEW_ENTRIES // 4:
        return [*map(_stands, listings)]
    before = b"".join([each.stamps for each in known])
    share = -(-len(known) // min(len(before) // _STAMP.size // _PATHS_A_THREAD or 1, os.cpu_count() or 1))
    first, *rest = (known[start : start + share] for start in range(0, len(known), share))
    others = [_helpers().submit(_read, root, each) for each in rest]
    try:
        # A part that no helper has begun is read here, so that one stuck disk holds up no other.
        now = _read(root, first) + b"".join(
            [
                _read(root, part) if other.cancel() else other.result()
                for part, other in zip(rest, others, strict=True)
            ]
        )
    except OSError:
        return [False] * len(listings)
    if now == before and len(known) == len(listings):
        return [True] * len(listings)
    starts = accumulate((len(each.stamps) for each in known), initial=0)
    return [type(each) is _Stamped and now.startswith(each.stamps, next(starts)) for each in listings]
