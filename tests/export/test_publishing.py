"""A kill or a full disk at each step, in each store."""

import errno
import resource
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

import pyarrow as pa
import pytest

from gateway.catalog import TableDefinition
from gateway.catalog.options import ColumnarOptions
from gateway.errors import DataCorrupted, DiskFull, ObjectNotInPrerequisiteState, UndefinedFile
from gateway.export import locking, table_writer
from gateway.export.destination import Destination
from gateway.export.layout import Layout
from gateway.export.publishing import Naming, Publication
from gateway.export.table_writer import TableWriter, workers
from gateway.formats.orc.writer import FileWriter
from gateway.formats.piece import ReadContext
from gateway.predicates.tree import EVERYTHING
from gateway.storage.marker import MARKER_NAME
from gateway.tables.folders.tracker import TableTracker
from gateway.types.core import INT8, TEXT, Field
from tests.server.support import eventually
from tests.support import GATEWAY, run_gateway

FIELDS = (Field("n", INT8), Field("key", TEXT))
OLD, NEW = [(1, "old"), (2, "a/b %=ü")], [(3, "a/b %=ü"), (4, "new")]
STEPS = {
    Destination: ("create", "close", "put", "rename", "delete", "delete_folders"),
    FileWriter: ("finish",),
}


class Killed(BaseException):
    pass


def stage(publication, rows):
    layout = Layout(partition_by=("key",))
    with workers() as pool, closing(TableWriter(FIELDS, layout, publication, Naming(), pool)) as writer:
        writer.add(pa.record_batch(list(map(pa.array, zip(*rows, strict=True))), ["n", "key"]))
        writer.finish()


def write(place, rows):
    publication = Publication(Destination(*place), [Naming()], overwrite=True)
    with publication.staging():
        stage(publication, rows)
        publication.publish()


def read(place):
    """None if there is no such table. Its columns are declared, so an empty folder would have no rows."""
    definition = TableDefinition("s", "t", place.url, "orc", ColumnarOptions(), place.storage, FIELDS)
    with suppress(UndefinedFile):
        pieces = TableTracker(definition).table.snapshot(EVERYTHING, ReadContext()).pieces(["n"], EVERYTHING)
        batches = [batch for piece in pieces for batch in piece.read(["n", "key"], EVERYTHING)]
        return sorted(tuple(row.values()) for batch in batches for row in batch.to_pylist())


def files(place):
    return sorted(
        name for name, entry in (Destination(*place).contents() or {}).items() if not entry.is_folder
    )


def fail_at(patch, step, is_kill):
    """A killed process does nothing more. On a full disk, one can still delete and rename."""
    steps = count()

    def failing(name, original):
        def call(self, *arguments):
            if threading.current_thread().name != "lock" and next(steps) >= step:
                if is_kill:
                    raise Killed
                if name not in ("delete", "delete_folders", "rename"):
                    with Destination("/", {}).writing():
                        raise OSError(errno.ENOSPC, "No space left on device")
            return original(self, *arguments)

        return call

    for owner, names in STEPS.items():
        for name in names:
            patch.setattr(owner, name, failing(name, getattr(owner, name)))


@pytest.mark.parametrize("is_kill", [True, False], ids=["kill", "full disk"])
@pytest.mark.parametrize("before", [None, OLD], ids=["first", "overwrite"])
def test_a_failure_at_any_step_leaves_the_old_rows_or_the_new(place, monkeypatch, before, is_kill):
    outcomes, is_local = [], "://" not in place.url
    # Each step of a remote store is several requests, so each of these cases tries only some of them.
    for step in count() if is_local else count(is_kill + 2 * bool(before), 7):
        table = place.under(str(step))
        if before:
            write(table, before)
        kept = files(table)
        with monkeypatch.context() as patch, suppress(Killed, DiskFull):
            fail_at(patch, step, is_kill)
            write(table, NEW)
            break
        outcomes.append(read(table))
        if is_local and not is_kill and outcomes[-1] == before:
            assert files(table) == kept
        if is_local or len(outcomes) == 2:
            # The killed writer's process would have ended.
            with monkeypatch.context() as patch:
                patch.setattr(locking, "_is_alive", lambda claim: False)
                write(table, OLD)
            assert (read(table), len(files(table))) == (OLD, 3)
    assert outcomes == [before] * outcomes.count(before) + [NEW] * outcomes.count(NEW)
    assert outcomes[0] == before
    assert (read(table), len(files(table))) == (NEW, 3)


def test_two_writers_never_mix_their_rows(place):
    write(place, OLD)
    first = Publication(Destination(*place), [Naming()], overwrite=True)
    with first.staging():
        stage(first, [(9, "old")])
        with pytest.raises(ObjectNotInPrerequisiteState, match="another command"):
            write(place, NEW)
        assert read(place) == OLD
        first.publish()
    assert (read(place), len(files(place))) == ([(9, "old")], 2)


@pytest.mark.parametrize("before", [None, OLD], ids=["first", "overwrite"])
def test_of_writers_that_start_together_one_wins_whole(place, before):
    if before:
        write(place, before)
    start = threading.Barrier(4)

    def attempt(n):
        start.wait()
        with suppress(ObjectNotInPrerequisiteState):
            write(place, [(n, "a"), (n, "b")])
            return [(n, "a"), (n, "b")]

    with ThreadPoolExecutor(4) as pool:
        published = [*filter(None, pool.map(attempt, range(4)))]
    assert read(place) in published
    assert len(files(place)) == 3


def test_a_first_writer_goes_on_when_another_gives_up_beside_it(tmp_path, monkeypatch):
    place = (str(tmp_path / "t"), {})
    slow = Destination(*place)

    def rename_late(name, new_name):
        if new_name == ".":
            with monkeypatch.context() as patch, pytest.raises(DiskFull):
                fail_at(patch, 0, is_kill=False)
                write(place, OLD)
        Destination.rename(slow, name, new_name)

    monkeypatch.setattr(slow, "rename", rename_late)
    slow.make_with(MARKER_NAME, b"marker")
    assert slow.read(MARKER_NAME) == b"marker"
    assert [each.name for each in tmp_path.iterdir()] == ["t"]


def test_a_writer_is_refused_if_another_has_just_removed_the_folder(tmp_path):
    with pytest.raises(ObjectNotInPrerequisiteState, match="another command"):
        Destination(str(tmp_path / "t"), {}).locked().__enter__()


@pytest.mark.parametrize("place", ["hdfs", "s3"], indirect=True)
def test_a_lock_from_another_machine_holds_while_it_is_renewed(place, monkeypatch):
    monkeypatch.setattr(locking, "_machine", lambda: None)
    monkeypatch.setattr(locking, "RENEWAL_SECONDS", 0.1)
    write(place, OLD)
    with Destination(*place).locked(), pytest.raises(ObjectNotInPrerequisiteState):
        write(place, NEW)
    Destination(*place).put_new(f"{locking.LOCK_FOLDER}/7", locking._claim())
    monkeypatch.setattr(locking, "ABANDONED_SECONDS", 0.3)
    write(place, NEW)
    assert (read(place), Destination(*place).names_in(locking.LOCK_FOLDER)) == (NEW, [])


def test_a_file_that_reads_back_otherwise_is_not_published(tmp_path, monkeypatch):
    encode = table_writer.encode_stripe
    monkeypatch.setattr(table_writer, "encode_stripe", lambda _, how: encode(pa.table({"n": [0]}), how))
    with pytest.raises(DataCorrupted, match='column "n"'):
        write((str(tmp_path / "t"), {}), NEW)
    assert list(tmp_path.iterdir()) == []


def test_a_real_kill_and_a_real_limit_on_the_disk(work):
    work.catalog(s={"location": "lake", "format": "orc"})
    work.run("export", "SELECT 7::bigint AS n", "--to", "lake/t")
    endless = "export", "SELECT n * n % 1000003 AS n FROM generate_series(1, 3000000000) n", "--to", "lake/t"

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    result = run_gateway(*endless, "--overwrite", preexec_fn=limit)
    assert (result.returncode, "[53100]" in result.stderr) == (1, True), result.stderr
    assert work.files("lake/t") == [MARKER_NAME, "part-00000.orc"]
    with subprocess.Popen([*GATEWAY, *endless, "--overwrite", "--file-size", "100kB"]) as process:
        try:
            eventually(lambda: len(work.files("lake/t")) > 4)
        finally:
            process.kill()
    assert work.rows("TABLE t") == [("7",)]
    work.run("export", "SELECT 8 AS n", "--to", "lake/t", "--overwrite")
    assert (work.rows("TABLE t"), len(work.files("lake/t"))) == ([("8",)], 2)
