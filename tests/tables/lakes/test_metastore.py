"""Hive tables in a real metastore, defined through its own calls."""

import socket
import threading
from collections import Counter
from datetime import date

import psycopg
import pytest
import yaml
from hive_metastore import ttypes

from gateway.catalog.document import CatalogError
from gateway.catalog.loader import parse
from gateway.errors import QueryCanceled
from gateway.pgwire.scram import Verifier
from gateway.storage.hdfs import HdfsStore
from gateway.tables.inference import draft_catalog
from gateway.tables.metastore import thrift, warehouse
from gateway.tables.metastore.connections import Connections, Rejected
from tests.storage.test_neighbours import opened
from tests.support import HDFS_URL, WEBHDFS_URL, free_port, run_gateway, serving
from tests.tables.lakes.support import METASTORE, WITH_EVENT_LOG, hive_database, relations
from tests.tables.support import orc


@pytest.fixture
def calls(monkeypatch):
    """Counts the gateway's calls to any metastore."""
    counts, call = Counter(), Connections.call

    def counting(self, method, *arguments):
        counts[method] += 1
        return call(self, method, *arguments)

    monkeypatch.setattr(Connections, "call", counting)
    return counts


def by_day(hive, lake, days):
    hive.create("t", "n bigint", lake.folder / "t", keys="day int")
    for day in days:
        lake.write(f"t/day={day}/f", orc(n=[day * 10]))
    hive.client.add_partitions(
        [hive.partition("t", [str(day)], "n bigint", lake.folder / f"t/day={day}") for day in days]
    )


def test_only_registered_partitions_count_and_each_change_shows_at_once(hive, lake):
    by_day(hive, lake, [1, 2])
    lake.write("t/day=3/f", orc(n=[30]))
    lake.write("t/stray", orc(n=[99]))
    hive.serve(lake)
    query = "SELECT day, sum(n) FROM t GROUP BY 1 ORDER BY 1"
    assert lake.rows(query) == lake.rows(query) == [(1, 10), (2, 20)]
    hive.add_partition("t", ["3"], "n bigint", lake.folder / "t/day=3")
    assert lake.rows(query) == [(1, 10), (2, 20), (3, 30)]
    hive.client.drop_partition(hive.name, "t", ["1"], False)
    assert lake.rows(query) == [(2, 20), (3, 30)]
    lake.write("elsewhere/f", orc(n=[7]))
    hive.client.alter_partition(
        hive.name, "t", hive.partition("t", ["2"], "n bigint", lake.folder / "elsewhere")
    )
    assert lake.rows(query) == [(2, 7), (3, 30)]
    assert lake.rows("SELECT min(day), max(day) FROM t") == [(2, 3)]
    lake.write("t/day=3/g", orc(n=[1]))
    assert lake.rows(query) == [(2, 7), (3, 31)]
    hive.set_columns("t", "n bigint, note string")
    assert lake.rows("SELECT * FROM t WHERE day = 2") == [(7, None, 2)]
    hive.client.drop_table(hive.name, "t", False)
    assert lake.error(query).sqlstate == "42P01"


def test_a_partition_has_its_own_values_place_format_and_older_columns(hive, lake):
    hive.create("t", "code string, n bigint, more int", lake.folder / "t", keys="day date, tag string")
    lake.write("t/day=9/f", orc(code=["x"], n=[1], more=[2]))
    hive.add_partition(
        "t", ["2024-01-31", "a/b=c%"], "code string, n bigint, more int", lake.folder / "t/day=9"
    )
    lake.write("t/_old/f", "007,5,8\nword,6,9\n")
    null = "__HIVE_DEFAULT_PARTITION__"
    hive.add_partition(
        "t", [null, null], "code int, n int", lake.folder / "t/_old", "text", **{"field.delim": ","}
    )
    hive.add_partition("t", ["2024-02-01", "gone"], "code string", lake.folder / "t/gone")
    (lake.folder / "t/gone").rmdir()
    hive.serve(lake)
    assert lake.rows("SELECT * FROM t ORDER BY n") == [
        ("x", 1, 2, date(2024, 1, 31), "a/b=c%"),
        ("7", 5, None, None, None),
        (None, 6, None, None, None),
    ]
    assert lake.rows("SELECT n FROM t WHERE tag = 'a/b=c%'") == [(1,)]
    assert lake.rows("SELECT n FROM t WHERE day IS NULL AND code = '7'") == [(5,)]


def test_two_partitions_may_share_their_files(hive, lake):
    by_day(hive, lake, [1])
    hive.add_partition("t", ["2"], "n bigint", lake.folder / "t/day=1")
    hive.serve(lake)
    for _ in range(3):
        assert lake.rows("SELECT day, n FROM t ORDER BY 1") == [(1, 10), (2, 10)]


def test_a_renamed_orc_column_is_still_one_column(hive, lake):
    hive.create("t", "id bigint, name string", lake.folder / "t")
    lake.write("t/a", orc(id=[1], name=["old"]))
    hive.set_columns("t", "id bigint, title string")
    lake.write("t/b", orc(id=[2], title=["new"]))
    lake.write("t/c", orc(title=["reordered"], id=[3]))
    hive.serve(lake)
    assert lake.rows("SELECT * FROM t ORDER BY id") == [(1, "old"), (2, "new"), (3, "reordered")]
    hive.serve(lake, match_columns="name")
    assert lake.rows("SELECT title FROM t WHERE id = 1") == [(None,)]


def test_a_query_describes_and_reads_only_the_partitions_that_it_needs(hive, lake):
    by_day(hive, lake, range(1, 41))
    hive.add_partition("t", ["99"], "n bigint", lake.folder / "t/day=99", "rcfile")
    hive.serve(lake)
    assert lake.rows("SELECT sum(n) FROM t WHERE day BETWEEN 9 AND 10") == [(190,)]
    assert lake.scan.files_total == 2
    assert lake.rows("SELECT count(*) FROM t WHERE day < 99") == [(40,)]
    assert "partition day=99 of s.t cannot be read" in lake.error().message


def test_many_partitions_are_described_side_by_side(hive, lake, calls, monkeypatch):
    monkeypatch.setattr(thrift, "_FEW_PARTITIONS", 2)
    by_day(hive, lake, range(1, 11))
    lake.write("t/day=99/f", "007\n")
    hive.add_partition("t", ["99"], "n string", lake.folder / "t/day=99", "text")
    hive.serve(lake)
    assert lake.rows("SELECT count(*), sum(n) FROM t") == [(11, 557)]
    assert (calls["get_partitions_without_columns"], calls["get_partitions_by_names"]) == (4, 1)


def test_a_repeated_query_asks_for_its_tables_at_once_and_sees_a_change_to_any(hive, lake, monkeypatch):
    for name in "abc":
        lake.write(f"{name}/f", orc(n=[1]))
        hive.create(name, "n bigint", lake.folder / name)
    hive.serve(lake)
    sql = "SELECT * FROM a NATURAL JOIN b NATURAL JOIN c"
    assert lake.rows(sql) == [(1,)]
    together, table = threading.Barrier(3, timeout=20), thrift.ThriftMetastore.table
    with monkeypatch.context() as patch:
        patch.setattr(thrift.ThriftMetastore, "table", lambda *given: (together.wait(), table(*given))[1])
        assert lake.rows(sql) == [(1,)]
    hive.set_columns("c", "n bigint, m bigint")
    assert lake.rows(sql) == [(1, None)]


def exchange(hive, lake):
    hive.create("staged", "n bigint", lake.folder / "staged", keys="day int")
    lake.write("staged/day=3/f", orc(n=[30]))
    hive.add_partition("staged", ["3"], "n bigint", lake.folder / "staged/day=3")
    yield
    hive.client.exchange_partition({"day": "3"}, hive.name, "staged", hive.name, "t")


def relocate(hive, lake):
    yield
    hive.client.alter_partition(
        hive.name, "t", hive.partition("t", ["2"], "n bigint", lake.folder / "t/day=1")
    )


def rename(hive, lake):
    yield
    partition = hive.client.get_partition(hive.name, "t", ["2"])
    partition.values = ["-2"]
    hive.client.rename_partition(hive.name, "t", ["2"], partition)


def drop(hive, lake):
    yield
    request = ttypes.DropPartitionsRequest(hive.name, "t", ttypes.RequestPartsSpec(names=["day=1"]), False)
    hive.client.drop_partitions_req(request)


@pytest.mark.parametrize(("change", "total"), [(exchange, 60), (relocate, 20), (rename, 10), (drop, 20)])
def test_with_an_event_log_a_repeated_query_asks_only_for_its_id(
    hive, lake, calls, monkeypatch, change, total
):
    monkeypatch.setattr(warehouse, "_SETTLING_SECONDS", 0)
    by_day(hive, lake, [1, 2])
    hive.serve(lake, WITH_EVENT_LOG)
    steps, costs, sql = change(hive, lake), [], "SELECT sum(n) FROM t WHERE day > 0"
    next(steps)
    # Other tests' changes move the event id too.
    while len(costs) < 200 and {"get_current_notificationEventId"} not in costs:
        calls.clear()
        assert lake.rows(sql) == [(30,)]
        costs.append(set(calls))
    assert costs[-1] == {"get_current_notificationEventId"}
    next(steps, None)
    assert lake.rows(sql) == [(total,)]


def test_a_change_that_shares_the_id_of_the_one_before_is_seen(hive, lake, monkeypatch):
    monkeypatch.setattr(warehouse, "_SETTLING_SECONDS", 3600)
    monkeypatch.setattr(thrift.ThriftMetastore, "last_event", lambda *_: 7)
    by_day(hive, lake, [1, 2])
    hive.serve(lake)
    assert lake.rows("SELECT sum(n) FROM t") == lake.rows("SELECT sum(n) FROM t") == [(30,)]
    hive.client.drop_partition(hive.name, "t", ["1"], False)
    assert lake.rows("SELECT sum(n) FROM t") == [(20,)]


def test_browsing_shows_types_comments_keys_and_what_is_refused(hive, lake):
    kinds = (
        "a tinyint, b decimal(12,2), c varchar(9), d array<float>, e map<string,int>, f binary, g timestamp"
    )
    table = hive.definition(
        "dim", f"id int The key, {kinds}", lake.folder / "dim", parameters={"comment": "Hi"}
    )
    key = ttypes.SQLPrimaryKey(hive.name, "dim", "id", 1, f"{hive.name}_pk", False, False, True)
    hive.client.create_table_with_constraints(table, [key], [], None, None, None, None)
    reference = ttypes.SQLForeignKey(
        *(hive.name, "dim", "id", hive.name, "fact", "dim_id", 1, 0, 0, f"{hive.name}_fk", key.pk_name),
        *(False, False, True),
    )
    fact = hive.definition("fact", "dim_id int", lake.folder / "fact", parameters={"numRows": "1234"})
    hive.client.create_table_with_constraints(fact, [], [reference], None, None, None, None)
    hive.create("old", "n int", lake.folder / "old", format="rcfile")
    hive.create("hudi", "n int", lake.folder / "hudi", format="hudi")
    hive.create(
        "hbase", "n int", lake.folder / "hbase", parameters={"storage_handler": "HBaseStorageHandler"}
    )
    hive.serve(lake)
    assert relations(lake) == {
        "dim": "id integer, a smallint, b numeric(12,2), c character varying(9), d real[], e jsonb, f bytea,"
        " g timestamp without time zone",
        "fact": "dim_id integer",
        **dict.fromkeys(("old", "hudi", "hbase"), "n integer"),
    }
    assert lake.rows("SELECT obj_description('dim'::regclass), col_description('dim'::regclass, 1)") == [
        ("Hi", "The key")
    ]
    assert lake.rows(
        "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype IN ('p', 'f') ORDER BY 1"
    ) == [
        ("FOREIGN KEY (dim_id) REFERENCES dim(id)",),
        ("PRIMARY KEY (id)",),
    ]
    for name, reason in ("old", "RCFileInputFormat"), ("hudi", "Hoodie"), ("hbase", "HBaseStorageHandler"):
        error = lake.error(f"SELECT * FROM {name}")
        assert (error.sqlstate, f"s.{name}" in error.message, reason in error.message) == (
            "0A000",
            True,
            True,
        )
    hive.set_columns("old", "n int, added date")
    assert relations(lake)["old"] == "n integer, added date"


def test_many_tables_are_described_in_batches_and_only_when_browsed(hive, lake, calls, monkeypatch):
    monkeypatch.setattr("gateway.tables.metastore.thrift._TABLES_A_CALL", 5)
    monkeypatch.setattr("gateway.tables.metastore.warehouse._FEW_TABLES", 5)
    for number in range(12):
        hive.create(f"t{number}", "n int", lake.folder / "t")
    hive.serve(lake)
    assert lake.rows("SELECT count(*) FROM t3") == [(0,)]
    assert not {"get_all_tables", "get_table_objects_by_name_req"} & calls.keys()
    calls.clear()
    assert len(relations(lake)) == len(relations(lake)) == 12
    assert calls.keys() == {"get_all_tables", "get_table_objects_by_name_req", "get_foreign_keys"}
    assert calls["get_table_objects_by_name_req"] == 3
    hive.create("new", "n int", lake.folder / "t")
    hive.client.drop_table(hive.name, "t0", False)
    assert {"new", "t0"} & relations(lake).keys() == {"new"}


@pytest.mark.parametrize(
    "marks", [{"projection.enabled": "true"}, {"spark.sql.partitionProvider": "filesystem"}]
)
def test_a_table_whose_engine_finds_partitions_by_itself_is_not_taken_for_empty(hive, lake, marks):
    hive.create("t", "n bigint", lake.folder / "t", keys="day int", parameters=marks)
    hive.serve(lake)
    assert "partitions are not registered" in lake.error().message


def test_calls_that_only_save_work_or_add_keys_may_be_refused(lake, monkeypatch):
    call = Connections.call

    def guarded(self, method, arguments, cancellation):
        if method in ("get_current_notificationEventId", "get_primary_keys", "get_foreign_keys"):
            raise Rejected(ttypes.MetaException("User bi is not allowed to perform this API call"))
        return (
            "DbNotificationListener"
            if method == "get_config_value"
            else call(self, method, arguments, cancellation)
        )

    monkeypatch.setattr(Connections, "call", guarded)
    with hive_database() as hive:
        by_day(hive, lake, [1])
        hive.serve(lake)
        assert lake.rows() == [(10, 1)]
        assert relations(lake) == {"t": "n bigint, day integer"}


def test_a_table_that_the_metastore_will_not_describe_hides_no_other(hive, lake, monkeypatch):
    call = Connections.call

    def refusing(self, method, arguments, cancellation):
        if "'secret'" in repr(arguments):
            raise Rejected(ttypes.MetaException("Permission denied"))
        return call(self, method, arguments, cancellation)

    monkeypatch.setattr(Connections, "call", refusing)
    for name in ("a", "secret", "z"):
        hive.create(name, "n int", lake.folder / "t")
    hive.serve(lake)
    assert lake.error("SELECT * FROM secret").sqlstate == "42501"
    assert relations(lake).keys() == {"a", "z"}


def test_every_database_is_a_schema_with_no_reload(hive, lake):
    by_day(hive, lake, [1])
    lake.load(yaml.safe_dump({"metastore": {"url": METASTORE, "allowed_locations": "."}}))
    assert lake.rows(f"SELECT current_schema()::text, n FROM {hive.name}.t") == [("default", 10)]
    with hive_database() as later:
        later.create("u", "n bigint", lake.folder / "t/day=1")
        assert lake.rows(f"SELECT n FROM {later.name}.u") == [(10,)]
    assert lake.error("SELECT * FROM no_such_database.t").sqlstate == "42P01"


def test_one_command_serves_a_metastore(hive, hdfs, hdfs_folder, monkeypatch):
    hdfs.pipe_file(f"{hdfs_folder}/t/f", orc(n=[1, 2]))
    hive.create("t", "n bigint", f"{HDFS_URL}{hdfs_folder}/t")
    with serving(None, METASTORE) as server, server.connect() as connection:
        assert connection.execute(f"SELECT sum(n) FROM {hive.name}.t").fetchall() == [(3,)]
        with pytest.raises(psycopg.errors.UndefinedTable):
            connection.execute(f'SELECT * FROM {hive.name}."T"')


def test_only_partitions_of_text_are_searched_for_open_files(hive, lake, hdfs, hdfs_folder, monkeypatch):
    folder, asked, space = f"{hdfs_folder}/{hive.name}", [], HdfsStore._space
    monkeypatch.setattr(HdfsStore, "_space", lambda store, path: asked.append(path) or space(store, path))
    hdfs.pipe({f"{folder}/k=1/f": orc(n=[1]), f"{folder}/k=2/f": b"2\n"})
    hive.create("t", "n bigint", HDFS_URL + folder, keys="k int")
    for key, format in (("1", "orc"), ("2", "text")):
        hive.add_partition("t", [key], "n bigint", f"{HDFS_URL}{folder}/k={key}", format)
    hive.serve(lake)
    with opened(f"{folder}/k=2/growing") as file:
        file.write(b"3")
        file.inner.hsync()
        assert lake.rows("SELECT k, n FROM t ORDER BY n") == [(1, 1), (2, 2)]
        file.write(b"0\n")
    assert lake.rows("SELECT k, n FROM t ORDER BY n") == [(1, 1), (2, 2), (2, 30)]
    assert f"{folder}/k=2" in asked
    assert f"{folder}/k=1" not in asked


def test_infer_gives_the_address_and_names_what_cannot_be_read(hive, lake):
    hive.create("old", "n int", lake.folder / "old", format="rcfile")
    draft = draft_catalog(METASTORE, {"secret": "hush"})
    assert yaml.safe_load(draft.text()) == {
        "metastore": {"url": METASTORE, "storage": {"secret": "${GATEWAY_STORAGE_SECRET}"}}
    }
    assert any(f"{hive.name}.old cannot be read" in each for each in draft.warnings)


def test_check_and_convert_take_a_metastores_tables_and_views(hive, lake):
    by_day(hive, lake, [1, 2])
    hive.create_view("v", "half double", "SELECT n / 4 FROM t")
    hive.create("old", "n int", lake.folder / "old", format="rcfile")
    schema = {"metastore": {"url": METASTORE, "allowed_locations": "."}, "database_schema": hive.name}
    lake.load(yaml.safe_dump({"schemas": {"s": schema, "copy": {"location": "copy", "format": "orc"}}}))
    catalog = ("--catalog", lake.folder / "catalog.yaml")
    assert run_gateway("convert", *catalog, "s", "copy", "t", "v").returncode == 0
    assert lake.rows("SELECT sum(n), sum(half) FROM copy.t, copy.v") == [(60, 15)]
    assert "only ever read" in run_gateway("convert", *catalog, "copy", "s").stderr
    checked = run_gateway("check", *catalog)
    assert (checked.returncode, "s.old cannot be read" in checked.stdout + checked.stderr) == (0, True)


def test_a_location_may_not_lead_to_this_machine(hive, lake):
    lake.write("open/f", orc(n=[1]))
    lake.write("opener/f", orc(n=[2]))
    hive.create("fine", "n bigint", lake.folder / "open")
    hive.create("near", "n bigint", lake.folder / "opener")
    hive.create("t", "n bigint", lake.folder / "open", keys="k int")
    hive.add_partition("t", ["1"], "n bigint", lake.folder / "opener")
    hive.serve(lake, allowed_locations=["open"])
    assert lake.rows("SELECT * FROM fine") == [(1,)]
    for table in ("near", "t"):
        error = lake.error(f"SELECT * FROM {table}")
        assert (error.sqlstate, "allowed_locations" in error.hint) == ("42501", True)


def test_credentials_go_only_where_the_catalog_says(hive, lake, hdfs, hdfs_folder):
    hdfs.pipe_file(f"{hdfs_folder}/web/f", orc(n=[1]))
    hive.create("t", "n bigint", f"{HDFS_URL}{hdfs_folder}/web")
    hive.serve(lake, storage={"dfs.data.transfer.protection": "authentication", "kerberos_cache": "none"})
    assert lake.error().sqlstate == "42501"
    hive.serve(
        lake, storage={"token": "hush"}, allowed_locations={HDFS_URL: {"user": "root"}, WEBHDFS_URL: None}
    )
    assert lake.rows() == [(1,)]
    hive.serve(lake, storage={"user": "root", "key": "for S3", "secret": "for S3"})
    assert lake.rows() == [(1,)]


@pytest.fixture
def silent():
    """The port of a server that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def test_addresses_that_fail_are_passed_over(hive, lake, silent):
    by_day(hive, lake, [1])
    hive.serve(lake, f"thrift://127.0.0.1:{free_port()},127.0.0.1:{silent},{METASTORE}", timeout=3)
    assert lake.rows("SELECT n FROM t") == [(10,)]


def test_a_connection_that_the_server_closed_is_replaced(hive, lake):
    by_day(hive, lake, [1])
    hive.serve(lake, retries=0)
    lake.rows()
    for connection in lake.database.lake.providers["s"].warehouse.metastore._connections._idle:
        connection.interrupt()
    assert lake.rows("SELECT n FROM t") == [(10,)]


def test_a_metastore_that_is_down_leaves_other_schemas_alone(lake, silent):
    lake.write("t/f", orc(n=[1]))
    down = {"url": f"thrift://127.0.0.1:{free_port()}", "retries": 0}
    hung = {"url": f"thrift://127.0.0.1:{silent}", "timeout": 0.2}
    schemas = {"s": {"location": ".", "format": "orc"}, "hung": {"metastore": hung}}
    lake.load(yaml.safe_dump({"metastore": down, "schemas": schemas}, sort_keys=False))
    assert "58030 | could not reach the metastore" in lake.told(lake.error("SELECT * FROM shop.t"))
    assert "no answer within 0.2 s" in lake.error("SELECT * FROM hung.t").message
    assert lake.rows() == [(1,)]
    assert lake.error("SELECT * FROM missing").sqlstate == "42P01"
    assert relations(lake) == {"t": "n bigint"}


def test_a_hung_metastore_holds_up_neither_the_start_nor_other_schemas(lake, silent):
    lake.write("t/f", orc(n=[1]))
    hung = {"url": f"thrift://127.0.0.1:{silent}", "timeout": 100_000}
    lake.load(yaml.safe_dump({"metastore": hung, "schemas": {"s": {"location": ".", "format": "orc"}}}))
    assert lake.rows() == [(1,)]
    with serving(None, hung["url"]) as server, server.connect() as connection:
        assert connection.execute("SHOW search_path").fetchall() == [('"default"',)]
        assert "could not reach" not in server.log.read_text()


def test_a_mistyped_address_stops_the_one_command():
    done = run_gateway("serve", f"thrift://127.0.0.1:{free_port()}", "--port", str(free_port()))
    assert (done.returncode, "could not reach the metastore" in done.stderr) == (1, True)


def test_a_session_may_start_in_a_database_that_is_newer_than_the_server(lake):
    with hive_database() as hive:
        name = f"{hive.name}_later"
        access = {
            "users": {"ann": {"password": str(Verifier.of("a")), "roles": ["r"]}},
            "roles": {"r": {"grants": [name]}},
        }
        lake.load(yaml.safe_dump({"metastore": METASTORE, **access}))
        hive.client.create_database(ttypes.Database(name))
        try:
            with lake.database.connect("ann") as session:
                assert session.fetch("SELECT current_schema()::text")[0].to_pylist() == [name]
        finally:
            hive.client.drop_database(name, True, True)


def test_waiting_for_a_metastore_can_be_cancelled(lake):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"thrift://127.0.0.1:{server.getsockname()[1]}"
        lake.load(yaml.safe_dump({"schemas": {"s": {"metastore": {"url": url, "timeout": 1000}}}}))

        def cancel_once_asked():
            with server.accept()[0] as connection:
                connection.recv(1)
                lake.session.cancel()
                while connection.recv(1000):
                    pass

        threading.Thread(target=cancel_once_asked).start()
        assert isinstance(lake.error(), QueryCanceled)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("metastore: hms:9083", "must be thrift://HOST:PORT"),
        ("metastore: thrift://hms:99999", "must be thrift://HOST:PORT"),
        ("metastore: {url: 'thrift://hms', warehouse: x}", "warehouse: unknown key"),
        ("metastore: 'https://user:hush@rest'", "must be thrift://HOST:PORT"),
        ("schemas: {s: {metastore: 'glue://eu-west-1', format: orc}}", "cannot go with `metastore`"),
        ("version: 1", "schemas: is required"),
    ],
)
def test_a_faulty_setting_is_named(text, problem):
    with pytest.raises(CatalogError) as caught:
        parse(text)
    assert problem in caught.value.problems[0]
    assert "hush" not in caught.value.problems[0]


def test_grants_may_name_the_databases_of_a_metastore():
    catalog = parse(
        "metastore: thrift://hms\nroles: {staff: {grants: [shop, hr.staff], hidden: [shop.orders.card]}}"
    )
    assert catalog.roles["staff"].grants == {("shop", None), ("hr", "staff")}
    assert catalog.roles["staff"].rules["shop", "orders"].hidden == ("card",)
