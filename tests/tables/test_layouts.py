import os
import random
from datetime import date

import pyarrow as pa
import pytest

from gateway.errors import SerializationFailure
from gateway.formats.piece import ReadContext
from gateway.predicates.tree import EVERYTHING
from gateway.session.events import Rows
from gateway.storage import marker
from tests.tables.support import orc


def test_partition_values_are_decoded_and_typed(lake):
    lake.write("t/Day=2020-01-31/city=a%3Db%25 +5%/f", "1\n")
    lake.write("t/Day=__HIVE_DEFAULT_PARTITION__/city=__HIVE_DEFAULT_PARTITION__/sub/f", "2\n")
    lake.table("text", "day date, n int")
    assert lake.rows("SELECT * FROM t ORDER BY n") == [(date(2020, 1, 31), 1, "a=b% +5%"), (None, 2, None)]
    assert lake.rows("SELECT n FROM t WHERE day IS NULL") == [(2,)]
    assert lake.scan.files_total == 1
    lake.write("t/Day=soon/city=x/f", "3\n")
    assert 'folder "Day=soon" of t, column day' in lake.told(lake.error())


def test_a_location_inside_a_partition_keeps_its_declared_key(lake):
    lake.write("t/y=2020/m=1/f", "7\n")
    lake.table("text", "n int, y int", "t/y=2020")
    assert lake.rows() == [(7, 2020, 1)]


@pytest.mark.parametrize("columns", ["n bigint, y int, m int", None])
def test_one_partition_of_10000_files_lists_only_its_own_folders(lake, listed, columns):
    original = lake.write("one", orc(n=[1]))
    for y in range(10):
        for m in range(10):
            (folder := lake.folder / f"t/y={y}/m={m}").mkdir(parents=True)
            for part in range(100):
                (folder / str(part)).symlink_to(original)
    lake.table("orc", columns)
    assert lake.rows("SELECT * FROM t LIMIT 0") == []
    listed.clear()
    assert lake.rows("SELECT sum(n)::int FROM t WHERE y = '3' AND m = '4'") == [(100,)]
    # The top folder is listed again only on a file system whose change times are not trusted.
    assert {os.path.relpath(path, lake.folder) for path in listed} - {"t"} == {"t/y=3", "t/y=3/m=4"}


def test_pruning_partitions_changes_no_answer(lake):
    rng = random.Random(5)
    for n, (a, b) in enumerate(
        (a, b) for a in (-1, 2, 10, "__HIVE_DEFAULT_PARTITION__") for b in ("x", "x y", "é")
    ):
        lake.write(f"t/a={a}/b={b}/f", f"{n}\n")
    lake.table("text", "n int, a int, b char(3)")
    leaves = [
        "a < 2",
        "a >= 10",
        "a <> 2",
        "a IN (2, 3)",
        "a IS NULL",
        "b = 'x '",
        "b > 'x'",
        "b LIKE 'x%'",
        "n > 5",
    ]

    def condition(depth):
        if not depth:
            return rng.choice(leaves)
        terms = condition(depth - 1), rng.choice(["AND", "OR"]), condition(rng.randrange(depth))
        return f"{rng.choice(['', 'NOT '])}({' '.join(terms)})"

    lake.rows("SET gateway.cache = off")
    for sql in [f"SELECT * FROM t WHERE {condition(2)} ORDER BY n" for _ in range(25)]:
        answers = [(lake.rows(f"SET gateway.pushdown = {state}"), lake.rows(sql)) for state in ("on", "off")]
        assert answers[0] == answers[1], sql


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("personOut-r-*", [1, 2]),
        ("{cat,dog}Out*", [3]),
        ("*/*.txt", [4]),
        ("**/*.txt", [4, 5]),
        ("[!p]*-0000[0-1]", [3]),
    ],
)
def test_globs(lake, glob, found):
    for n, name in enumerate(
        ["personOut-r-00000", "personOut-r-00001", "catOut-r-00000", "a/x.txt", "a/b/y.txt"], 1
    ):
        lake.write(f"out/{name}", f"{n}\n")
    lake.write("out/a/_x.txt", "?")
    lake.write("out/personOut-r-00002._COPYING_", "?")
    lake.table("text", "n int", f"out/{glob}")
    assert lake.rows("SELECT n FROM t ORDER BY n") == [(n,) for n in found]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("base_0000005/bucket_00000", "Hive ACID"),
        ("k=1/delete_delta_0000006_0000006_0000/bucket_00000", "Hive ACID"),
        ("k=1/_delta_log/0.json", "Delta Lake"),
        ("inner/metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
@pytest.mark.parametrize("columns", ["n bigint", None])
def test_table_formats_are_refused_by_name(lake, file, name, columns):
    lake.write("t/data/f", orc(n=[1]))
    lake.write(f"t/{file}", "x")
    lake.table("orc", columns)
    error = lake.error()
    assert (error.sqlstate, name in error.message) == ("0A000", True)


def test_links_that_lead_nowhere_are_errors(lake):
    lake.write("t/f", "1\n")
    lake.table("text", "n int")
    (lake.folder / "t/link").symlink_to("gone")
    assert "is a link to nothing" in lake.error().message
    (lake.folder / "t/link").unlink()
    (lake.folder / "t/link").symlink_to(".")
    assert lake.error().sqlstate == "54000"


def test_an_empty_folder_is_an_empty_table_if_its_columns_are_declared(lake):
    assert lake.read(b"", "orc", "n int") == []
    assert "no file to take the table's columns from" in lake.refusal(b"", "orc")


def test_a_rewrite_that_keeps_size_and_time_is_seen(lake):
    lake.table("text", "n int")
    for n in range(10):
        lake.write("t/f", f"{n}\n", modified=1000)
        assert lake.rows("SELECT sum(n) FROM t") == [(n,)]


def test_two_mentions_of_a_table_cannot_see_two_versions(lake):
    lake.read("1\n", "text", "n int")
    table, context = lake.database.lake.find("s", "t"), ReadContext()
    first = table.snapshot(EVERYTHING, context)
    lake.write("t/data", "2\n")
    second = table.snapshot(EVERYTHING, context)
    assert second.version == first.version != table.snapshot(EVERYTHING, ReadContext()).version
    with pytest.raises(SerializationFailure):
        [*next(second.pieces(["n"], EVERYTHING)).read(["n"], EVERYTHING)]


@pytest.mark.parametrize("cache", ["on", "off"])
def test_a_publication_between_two_folders_is_seen_whole(lake, monkeypatch, cache):
    olds = [lake.write(f"t/k={k}/old", "1\n") for k in "ab"]
    lake.table("text", "n int")
    assert lake.rows("SELECT sum(n) FROM t") == [(2,)]
    lake.rows(f"SET gateway.cache = {cache}")
    stat, published = os.stat, []

    def publishing(path, **options):
        if "k=b" in str(path) and not published:
            published.append(path)
            for old in olds:
                old.with_name("new").write_text("10\n")
                old.unlink()
            lake.write(f"t/{marker.MARKER_NAME}", marker.encode([]))
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", publishing)
    assert lake.rows("SELECT sum(n) FROM t") == [(20,)]


def test_a_column_that_only_other_partitions_have_is_null(lake, listed):
    lake.write("t/k=1/f", orc(a=[1]))
    lake.write("t/k=2/f", orc(a=[2], b=["x"]))
    lake.table("orc", "a bigint, b text")
    assert lake.rows("SELECT * FROM t WHERE k = '1'") == [(1, None, 1)]
    listed.clear()
    assert lake.rows("SELECT b, a FROM t WHERE k = '1' AND b IS NULL") == [(None, 1)]
    assert not any(path.endswith("k=2") for path in listed)


def test_a_column_that_no_file_has_is_an_error_that_names_the_cause(lake):
    told = lake.refusal(orc(a=[1], amount=[2]), "orc", "a bigint, ammount bigint")
    assert told.startswith('42703 | no file of s.t has the column "ammount"')
    assert 'The files call a column "amount"' in told
    assert lake.rows("SELECT a FROM t") == [(1,)]
    assert lake.error("SELECT count(*) FROM t WHERE ammount = 2").sqlstate == "42703"
    later = lake.write("t/later", orc(a=[3], ammount=[4]))
    assert lake.rows() == [(1, None), (3, 4)]
    later.unlink()
    assert lake.error().sqlstate == "42703"


def test_inferred_columns_merge_the_oldest_and_the_newest_file(lake):
    lake.write("t/c", orc(A=pa.array([1], pa.int16()), gone=["g"]), modified=1000)
    lake.write("t/a", orc(a=[2], between=[0]), modified=2000)
    lake.write("t/b", orc(new=[True], a=[2**40]), modified=3000)
    lake.table("orc")
    assert lake.rows("SELECT * FROM t ORDER BY a") == [(1, "g", None), (2, None, None), (2**40, None, True)]
    lake.write("t/d", orc(a=[0], newer=[0.5]))
    assert lake.rows("SELECT * FROM t WHERE a = 0") == [(0, None, 0.5)]


def test_hives_unnamed_columns_take_a_newer_files_names(lake):
    lake.write("t/a", orc(_col0=[1]), modified=1000)
    lake.write("t/b", orc(id=[2], name=["x"]), modified=2000)
    lake.table("orc")
    assert (lake.rows(), lake.names) == ([(1, None), (2, "x")], ["id", "name"])


def test_a_column_that_arrives_deep_in_the_partitions_is_found(lake):
    lake.write("t/y=1/m=1/f", orc(a=[1]), modified=1000)
    lake.table("orc")
    assert lake.rows() == [(1, 1, 1)]
    lake.write("t/y=1/m=1/g", orc(a=[2], b=[3]), modified=2000)
    assert lake.rows("SELECT b FROM t WHERE a = 2") == [(3,)]
    lake.write("t/y=1/m=1/h", orc(a=[4], b=[5], c=[6]))
    (rows,) = [each for each in lake.session.query("SELECT * FROM t WHERE a = 4") if isinstance(each, Rows)]
    assert [column[0].as_py() for column in rows.batch.columns] == [4, 5, 6, 1, 1]


def test_sub_folders_come_and_go_as_tables(lake):
    for name in ("Sales/f", "_tmp/f", "odd [1]*/f", "loose"):
        lake.write(name, orc(n=[1]))
    lake.write("broken/f", "not ORC")
    lake.schema(format="orc")
    tables = (
        "SELECT relname, relnatts, reltuples FROM pg_class WHERE relnamespace = 's'::regnamespace ORDER BY 1"
    )
    assert lake.rows(tables) == [("broken", 0, -1), ("odd [1]*", 1, 1), ("sales", 1, 1)]
    assert lake.rows("SELECT * FROM sales") == lake.rows('SELECT * FROM "odd [1]*"') == [(1,)]
    assert "broken/f" in lake.error("SELECT * FROM broken").message
    (lake.folder / "Sales").rename(lake.folder / "orders")
    assert lake.error("SELECT * FROM sales").sqlstate == "42P01"
    assert lake.rows("SELECT * FROM orders") == [(1,)]


def test_browsing_again_lists_only_the_schemas_folder(lake, listed):
    for n in range(50):
        lake.write(f"t{n}/f", orc(n=[n]))
    lake.schema(format="orc")
    first = lake.database.lake.tables("s")
    listed.clear()
    assert lake.database.lake.tables("s") is first
    assert listed == [str(lake.folder)]
    lake.write("t7/g", orc(n=[0], m=[0]))
    assert [field.name for field in lake.database.lake.tables("s")["t7"].fields] == ["n", "m"]


def test_browsing_follows_the_columns_of_a_listed_table(lake):
    lake.table("orc")
    columns = "SELECT column_name::text FROM information_schema.columns WHERE table_name = 't' ORDER BY 1"
    assert lake.rows(columns) == []
    lake.write("t/f", orc(a=[1]))
    assert lake.rows(columns) == [("a",)]
    lake.write("t/g", orc(b=[1]))
    assert lake.rows(columns) == [("a",), ("b",)]


def test_counters_and_estimates(lake):
    sizes = [len(lake.write(f"t/{n}", orc(n=[n] * 100)).read_bytes()) for n in range(10)]
    lake.table("orc", "n bigint")
    assert lake.rows("SELECT n FROM t WHERE n = 3") == [(3,)] * 100
    scan = lake.scan
    assert (scan.files_total, scan.files_read, scan.stripes_total, scan.stripes_read) == (10, 1, 10, 1)
    assert (scan.format, scan.bytes_total) == ("orc", sum(sizes))
    lake.write("u", "1234567\n" * 50_000)
    lake.table("text", "n int", "u")
    assert lake.database.lake.estimate_rows([lake.database.lake.find("s", "t")]) == [50_000]
    lake.write("u", "1234567\n" * 70_000)
    lake.rows("SELECT max(n) FROM t")
    assert lake.database.lake.estimate_rows([lake.database.lake.find("s", "t")]) == [70_000]
