"""A folder in any store, with the few operations that publishing needs."""

import errno
import fcntl
import os
import posixpath
import uuid
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from gateway.cancellation import Cancellation
from gateway.errors import (
    DiskFull,
    InsufficientPrivilege,
    IoError,
    ProgramLimitExceeded,
    SerializationFailure,
    SqlError,
    WrongObjectType,
)
from gateway.export.locking import RemoteLock, busy
from gateway.lazy import lazy
from gateway.storage.files import StoredFile
from gateway.storage.listing import MAX_DEPTH, child_path, is_hidden
from gateway.storage.objects import ObjectStore
from gateway.storage.remote import RemoteStore
from gateway.storage.store import Entry
from gateway.storage.stores import open_store

_CONCURRENT_DELETES = 16


class Destination:
    """A folder that is written to.

    Names are paths from the folder. Every failure is an SqlError that holds no secret.
    """

    def __init__(self, folder: str, storage: Mapping[str, Any]) -> None:
        self.store, self.path = open_store(folder, storage)
        self.url = self.store.url(self.path)
        self._lock: RemoteLock | None = None
        # An object store has no folders, and shows no object before it is whole.
        self.has_folders = not isinstance(self.store, ObjectStore)

    @lazy
    def _filesystem(self) -> Any:
        return self.store.filesystem()

    def _place(self, name: str) -> str:
        return self.store.filesystem_path(posixpath.normpath(child_path(self.path, name)))

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except SqlError:
            raise
        except Exception as error:  # each store's client has exceptions of its own
            error = self.store.failure(error) if isinstance(self.store, RemoteStore) else error
            kind: type[SqlError] = InsufficientPrivilege if isinstance(error, PermissionError) else IoError
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                kind = DiskFull
            remote = isinstance(self.store, RemoteStore) and self.store.describe(error)
            cause = remote or getattr(error, "strerror", None) or error
            raise kind(f"could not write to {self.url}: {cause}") from None

    def contents(self) -> dict[str, Entry] | None:
        """All files and folders, but not what hidden folders hold. None if the folder does not exist."""
        found: dict[str, Entry] = {}
        level = [""]
        for _ in range(MAX_DEPTH):
            paths = [child_path(self.path, name[:-1]) if name else self.path for name in level]
            listed, below = self.store.list(paths, Cancellation()), []
            if level == [""] and not isinstance(listed[0], list):
                if listed[0] is None:
                    return None
                raise WrongObjectType(f"{self.url} is a file, where the table's folder should be")
            for folder, entries in zip(level, listed, strict=True):
                for entry in entries if isinstance(entries, list) else ():
                    found[folder + entry.name] = entry
                    if entry.is_folder and not is_hidden(entry.name):
                        below.append(f"{folder}{entry.name}/")
            if not (level := below):
                return found
        raise ProgramLimitExceeded(f"{self.url} has folders more than {MAX_DEPTH} deep")

    def names_in(self, folder: str) -> list[str]:
        (entries,) = self.store.list([child_path(self.path, folder)], Cancellation())
        return [entry.name for entry in entries] if isinstance(entries, list) else []

    def file(self, name: str) -> StoredFile | None:
        path, cancellation = child_path(self.path, name), Cancellation()
        (entry,) = self.store.list([path], cancellation)
        return StoredFile(self.store, path, entry, cancellation) if isinstance(entry, Entry) else None

    def read(self, name: str) -> bytes | None:
        file = self.file(name)
        return bytes(file.fetch([(0, file.size)])[0]) if file else None

    def create(self, name: str) -> IO[bytes]:
        with self.writing():
            if self.has_folders:
                self._filesystem.makedirs(posixpath.dirname(self._place(name)), exist_ok=True)
            file: IO[bytes] = self._filesystem.open(self._place(name), "wb")
            return file

    def close(self, file: IO[bytes]) -> None:
        """Closes a file so that its bytes outlast a power cut."""
        with self.writing(), file:
            if not self.store.is_remote:
                file.flush()
                os.fsync(file.fileno())

    def let_go(self, file: IO[bytes]) -> None:
        """Closes an unwanted file.

        Left open, it would be written when it is collected, and bring back a folder that was removed.
        """
        with suppress(SqlError), self.writing():
            file.close()

    def put(self, name: str, data: bytes) -> None:
        """Writes a small file atomically, so that readers see the old one or the new one."""
        if not self.has_folders:
            with self.writing():
                self._filesystem.pipe_file(self._place(name), data)
            return
        draft = f"{name}.new"
        try:
            file = self.create(draft)
            try:
                with self.writing():
                    file.write(data)
                self.close(file)
            finally:
                self.let_go(file)
            self.rename(draft, name)
        except SqlError:
            with suppress(SqlError):
                self.delete([draft])
            raise

    def put_new(self, name: str, data: bytes) -> bool:
        """Writes a remote file only if there is none, in one step. Returns whether it did."""
        assert isinstance(self.store, RemoteStore)
        with self.writing():
            try:
                if self.has_folders:
                    with self._filesystem.open(self._place(name), "wb", overwrite=False) as file:
                        file.write(data)
                else:
                    self._filesystem.pipe_file(self._place(name), data, mode="create")
            except Exception:
                # Each client has its own exception for that. A retried request may have met its own file.
                if not self.file(name):
                    raise
                with suppress(SerializationFailure):
                    return self.read(name) == data
                return False
        return True

    def make_with(self, name: str, data: bytes) -> None:
        """Makes the folder with this file in it, so that it is never seen empty.

        If another writer makes the folder first, that one stays.
        """
        if not self.has_folders:
            self.put_new(name, data)
            return
        try:
            self.put(f"{self._aside}/{name}", data)
            self.rename(self._aside, ".")
        except SqlError:
            with suppress(SqlError):
                self.delete([f"{self._aside}/{name}"])
                self.delete_folders([self._aside])
            if not self.file(name):
                raise

    def remove_with(self, name: str) -> None:
        """The reverse of `make_with`."""
        if not self.has_folders:
            self.delete([name])
            return
        self.rename(".", self._aside)
        self.delete([f"{self._aside}/{name}"])
        self.delete_folders([self._aside])

    @lazy
    def _aside(self) -> str:
        # Two writers may both get this far, since the lock lies in the folder that they are making.
        return f"../.{posixpath.basename(self.path)}.new-{uuid.uuid4().hex[:8]}"

    def rename(self, name: str, new_name: str) -> None:
        """Replaces what is there, in one step. fsspec's own `mv` does not."""
        old, new = self._place(name), self._place(new_name)
        with self.writing():
            if not self.store.is_remote:
                Path(old).replace(new)
                with self._opened(posixpath.dirname(new)) as folder:
                    os.fsync(folder)
            elif hasattr(self._filesystem, "client"):
                self._filesystem.client.rename(old, new, overwrite=True)
            else:
                self._filesystem._call("RENAME", "put", old, destination=new, renameoptions="OVERWRITE")

    def delete(self, names: Iterable[str]) -> None:
        def delete_one(name: str) -> None:
            with self.writing(), suppress(FileNotFoundError):
                self._filesystem.rm_file(self._place(name))

        with ThreadPoolExecutor(_CONCURRENT_DELETES if self.store.is_remote else 1) as pool:
            list(pool.map(delete_one, names))

    def delete_folders(self, names: Iterable[str]) -> None:
        """Deletes those of the folders that are empty."""
        remove = self._filesystem.rm_file if self.store.is_remote else os.rmdir
        for name in sorted(names if self.has_folders else (), reverse=True):
            with suppress(SqlError), self.writing():
                remove(self._place(name))

    @contextmanager
    def _opened(self, folder: str) -> Iterator[int]:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other writers out, or raises if one is at work."""
        if self.store.is_remote:
            self._lock = RemoteLock(self)
            try:
                self._lock.acquire()
                yield
            finally:
                self.unlock_early()
            return
        with ExitStack() as stack:
            is_held = False
            # A first writer that gives up removes the folder, perhaps after it was opened here.
            with self.writing(), suppress(BlockingIOError, FileNotFoundError):
                folder = stack.enter_context(self._opened(self.path))
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_held = os.path.samestat(os.fstat(folder), Path(self.path).stat())
            if not is_held:
                raise busy(self.url)
            yield

    def unlock_early(self) -> None:
        """Releases the lock before its holder removes the folder, which holds a remote lock's file."""
        if self._lock:
            self._lock.release()
