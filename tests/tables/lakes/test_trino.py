"""Trino writes tables of each kind into a real metastore on real HDFS, and is the judge of their rows."""

import itertools
import json
import random

import pytest
import yaml

from gateway.tables.metastore import warehouse
from tests.tables.lakes.support import (
    HIVE_3,
    METASTORE,
    WITH_EVENT_LOG,
    Trino,
    hive_database,
    in_any_order,
    relations,
)
from tests.tables.support import Lakehouse

ORDERS = """
    SELECT orderkey id, CAST(totalprice AS decimal(12,2)) price, totalprice ratio,
      'Clerk#' || CAST(100 + orderkey % 30 * 7 AS varchar) clerk,
      CAST(orderdate AS timestamp(3)) + custkey * INTERVAL '1' MINUTE moment, orderkey % 2 = 0 flag,
      ARRAY[custkey, NULL] list, CAST(ROW(custkey, orderstatus) AS row(a bigint, b varchar)) pair,
      MAP(ARRAY['k'], ARRAY[custkey]) dictionary, date_add('day', orderkey * 8, DATE '1992-06-01') day,
      CASE orderkey % 3 WHEN 0 THEN 'a/b=c' WHEN 1 THEN 'x' END tag
    FROM tpch.tiny.orders WHERE orderkey < 250
"""
SCALARS = "id, price, ratio, clerk, moment, flag, list, day, tag"
FILTERS = [
    "id = 35",
    "id IN (1, 7, 64, 9999)",
    "id > 100 AND price <= 150000.00",
    "day = DATE '1993-03-08'",
    "day >= DATE '1997-01-01' OR id < 3",
    "moment < TIMESTAMP '1995-01-01 00:00:00'",
    "clerk = 'Clerk#135'",
    "clerk > 'Clerk#2'",
    "tag IS NULL",
    "tag <> 'x' AND flag",
    "ratio > 200000",
]
ICEBERG_ORDERS = ORDERS.replace("timestamp(3)", "timestamp(6)")
TABLES = {
    "hive_orc": ("hive", f"WITH (format = 'orc', partitioned_by = ARRAY['tag']) AS {ORDERS}"),
    "hive_parquet": (
        "hive",
        f"WITH (format = 'parquet', bucketed_by = ARRAY['id'], bucket_count = 2) AS {ORDERS}",
    ),
    "hive_text": ("hive", f"WITH (format = 'textfile', partitioned_by = ARRAY['tag']) AS {ORDERS}"),
    "iceberg_orc": (
        "iceberg",
        f"WITH (format = 'orc', partitioning = ARRAY['year(day)', 'tag']) AS {ICEBERG_ORDERS}",
    ),
    "iceberg_parquet": (
        "iceberg",
        "WITH (format = 'parquet', partitioning = ARRAY['bucket(id, 3)', 'truncate(clerk, 7)'])"
        f" AS {ICEBERG_ORDERS}",
    ),
    "iceberg_v1": (
        "iceberg",
        f"WITH (format_version = 1, partitioning = ARRAY['year(moment)', 'bucket(clerk, 2)'])"
        f" AS {ICEBERG_ORDERS}",
    ),
    **{
        f"delta_{mode}": (
            "delta",
            f"WITH (partitioned_by = ARRAY['tag'], column_mapping_mode = '{mode}') AS {ICEBERG_ORDERS}",
        )
        for mode in ("none", "name", "id")
    },
}


@pytest.fixture(scope="module")
def database():
    with hive_database() as database:
        yield database


@pytest.fixture(scope="module")
def trino(database):
    return Trino(database.name)


@pytest.fixture(scope="module")
def gateway(database, trino, tmp_path_factory):
    """`s` is the database, `logged` the same with an event log, and `acid` as Hive 3 would give it."""
    lake = Lakehouse(tmp_path_factory.mktemp("trino"))
    schemas = {
        name: {"metastore": url, "database_schema": database.name}
        for name, url in (("s", METASTORE), ("logged", WITH_EVENT_LOG), ("acid", HIVE_3))
    }
    lake.load(yaml.safe_dump({"schemas": schemas}, sort_keys=False))
    yield lake
    lake.database.close()


@pytest.fixture(scope="module")
def written(trino):
    """Makes each table when it is first asked for."""
    made = set()

    def make(table):
        if table not in made:
            trino.run(TABLES[table][0], f"CREATE TABLE {table} {TABLES[table][1]}")
            made.add(table)
        return TABLES[table][0]

    return make


@pytest.mark.parametrize("table", TABLES)
def test_rows_and_filters(gateway, trino, written, table):
    catalog = written(table)
    # With a timestamp column, Trino 434 cannot read the column mapping that it has itself written.
    judged = "delta_none" if catalog == "delta" and written("delta_none") else table
    verdicts = ", ".join(FILTERS)
    rows = trino.run(
        catalog, f"SELECT {SCALARS}, pair.a, pair.b, dictionary['k'], {verdicts} FROM {judged} ORDER BY id"
    )
    assert gateway.rows(f"SELECT {SCALARS} FROM {table} ORDER BY id") == [row[:9] for row in rows]
    nested = gateway.rows(f"SELECT pair, dictionary FROM {table} ORDER BY id")
    assert [tuple(map(json.loads, row)) for row in nested] == [
        ({"a": a, "b": b}, {"k": k}) for a, b, k in (row[9:12] for row in rows)
    ]
    for place, condition in enumerate(FILTERS, 12):
        expected = [row[:1] for row in rows if row[place]]
        assert expected, condition
        assert gateway.rows(f"SELECT id FROM {table} WHERE {condition} ORDER BY id") == expected, condition


@pytest.mark.parametrize(
    ("table", "condition"),
    [
        ("iceberg_orc", "day = DATE '1993-03-08'"),
        ("iceberg_parquet", "id = 35"),
        ("iceberg_v1", "clerk = 'Clerk#135'"),
        ("delta_name", "tag = 'x'"),
        ("hive_orc", "tag = 'a/b=c'"),
    ],
)
def test_partitions_are_pruned_before_files_are_opened(gateway, written, table, condition):
    written(table)
    gateway.rows(f"SELECT sum(price) FROM {table} WHERE ratio <> 0.5")
    every_file = gateway.scan.files_total
    gateway.rows(f"SELECT sum(price) FROM {table} WHERE {condition}")
    assert 0 < gateway.scan.files_total <= every_file // 2


def test_browsing_takes_columns_from_the_tables_own_metadata(gateway, written):
    written("delta_id"), written("iceberg_orc")
    found = relations(gateway)
    assert found["delta_id"] == found["iceberg_orc"]
    assert found["delta_id"].startswith("id bigint, price numeric(12,2), ratio double precision")


@pytest.mark.parametrize("format", ["orc", "parquet"])
def test_iceberg_columns_are_followed_by_their_ids(gateway, trino, format):
    table = f"evolved_{format}"
    trino.run(
        "iceberg",
        f"CREATE TABLE {table} WITH (format = '{format}', partitioning = ARRAY['id', 'cost']) AS SELECT"
        " CAST(1 AS integer) id, CAST(-1.5 AS decimal(5,2)) cost, 'old' note, 'kept' name,"
        " DATE '0001-01-01' day,"
        " TIME '01:02:03.000004' clock, UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59' code, X'00ff' bytes,"
        " ARRAY[CAST(ROW(1, 2) AS row(a int, b int))] pairs, CAST(ROW(1, 2) AS row(a int, b int)) pair",
        f"ALTER TABLE {table} DROP COLUMN note",
        f"ALTER TABLE {table} RENAME COLUMN name TO note",
        f"ALTER TABLE {table} ADD COLUMN name varchar",
        f"ALTER TABLE {table} ALTER COLUMN id SET DATA TYPE bigint",
        f"ALTER TABLE {table} ALTER COLUMN cost SET DATA TYPE decimal(20,2)",
        f"ALTER TABLE {table} DROP COLUMN pair.a",
        f"ALTER TABLE {table} RENAME COLUMN pair.b TO a",
        f"ALTER TABLE {table} ADD COLUMN pair.b int",
    )
    query = f"SELECT id, cost, note, name, day, clock, bytes FROM {table} WHERE id = 1 AND cost < 0"
    assert gateway.rows(query) == trino.run("iceberg", query) != []
    assert gateway.rows(f"SELECT code, pair, pairs FROM {table}") == [
        ("12151fd2-7586-11e9-8f9e-2a86e4085a59", '{"a": 2, "b": null}', ['{"a": 1, "b": 2}'])
    ]


VIEWS = {
    "arithmetic": "SELECT id, id / 7 a, -id % 7 b, ratio / 3 c,"
    " CAST(price AS bigint) d, list[1] e FROM hive_orc",
    "totals": "SELECT tag, count(*) n, sum(id) / count(*) a, avg(id) b, avg(price) c, count(DISTINCT flag) d"
    " FROM hive_orc WHERE clerk LIKE '%#_1%' OR day BETWEEN DATE '1995-01-01' AND DATE '1997-01-01'"
    " GROUP BY 1 HAVING count(*) > 1 AND max(id) > 9",
    "joined": "WITH firsts AS (SELECT * FROM hive_orc ORDER BY tag DESC, id LIMIT 9) SELECT f.id, o.day,"
    " concat(f.tag, substr(clerk, 2, 3)) label, if(f.flag, year(o.day), 0) y, date_trunc('month', o.day) m,"
    " rank() OVER (PARTITION BY f.flag ORDER BY f.id DESC) r FROM firsts f LEFT JOIN hive_orc o USING (clerk)"
    " WHERE f.id IN (SELECT id FROM hive_orc WHERE price > 1000)",
    "constants": "SELECT id, price * 1.5 a, ratio * 2e0 b, day + INTERVAL '1' MONTH c FROM hive_orc"
    " WHERE price > 0.5 * 200000 AND moment > TIMESTAMP '1994-01-01 00:00:00' AND day < current_date",
    "of_a_view": "SELECT a, e FROM arithmetic WHERE b < -3 UNION SELECT 1, NULL",
}


def test_trinos_views_give_trinos_rows(gateway, trino, written):
    written("hive_orc")
    for name, sql in VIEWS.items():
        expected = trino.run("hive", f"CREATE VIEW {name} SECURITY INVOKER AS {sql}", f"SELECT * FROM {name}")
        assert in_any_order(gateway.rows(f"SELECT * FROM {name}")) == in_any_order(expected) != [], name
    trino.run(
        "hive",
        "CREATE VIEW unsure AS SELECT approx_distinct(id) n FROM hive_orc",
        "CREATE VIEW elsewhere AS SELECT name FROM tpch.tiny.nation",
    )
    for name, reason in ("unsure", "APPROX_DISTINCT"), ("elsewhere", 'catalog "tpch"'):
        error = gateway.error(f"SELECT * FROM {name}")
        assert (error.sqlstate, f"s.{name}" in error.message, reason in error.message) == (
            "0A000",
            True,
            True,
        )
    assert relations(gateway)["unsure"] == "n bigint"
    assert gateway.rows("SELECT relkind::text FROM pg_class WHERE oid = 's.unsure'::regclass") == [("v",)]


CHANGED = {
    "hive": "format = 'orc', partitioned_by = ARRAY['region']",
    "acid": "format = 'orc', transactional = true, partitioned_by = ARRAY['region']",
    "iceberg": "format = 'parquet', partitioning = ARRAY['region']",
}


def changes(catalog, table, draw):
    """Yields statements that change the table, each with the name that its measure then has."""
    measure = "amount"
    kinds = ["insert", "delete", "update", "rename", "partition"]
    for number, kind in enumerate(["insert", *draw.sample(kinds, 5), *draw.sample(kinds, 3)]):
        region, rest = draw.randrange(3), draw.randrange(5)
        if kind == "insert" or (kind == "update" and catalog == "hive"):
            rows = f"SELECT orderkey + {number}, custkey, custkey % 4, orderkey % 3 FROM tpch.tiny.orders"
            sql = f"INSERT INTO {table} {rows} WHERE orderkey % 5 = {rest}"
        elif kind == "rename":
            sql, measure = f"ALTER TABLE {table} RENAME COLUMN {measure} TO m{number}", f"m{number}"
        elif kind == "update":
            sql = f"UPDATE {table} SET {measure} = {measure} + 1 WHERE id % 7 = {rest}"
        elif kind == "delete" and catalog != "hive":
            sql = f"DELETE FROM {table} WHERE id % 11 = {rest} OR {measure} > {1490 - number * 20}"
        elif catalog == "iceberg":
            sql = f"ALTER TABLE {table} SET PROPERTIES partitioning = ARRAY['bucket(kind, {2 + number})']"
        else:
            sql = f"DELETE FROM {table} WHERE region = {region}"
        yield sql, measure


@pytest.mark.parametrize("catalog", CHANGED)
def test_random_changes_between_clicks_are_seen_in_every_cache_mode(gateway, trino, monkeypatch, catalog):
    monkeypatch.setattr(warehouse, "_SETTLING_SECONDS", 0)
    table, draw, sources = f"changed_{catalog}", random.Random(f"changes of {catalog}"), set()
    columns = "id bigint, amount bigint, kind bigint, region bigint"
    trino.run(catalog, f"CREATE TABLE {table} ({columns}) WITH ({CHANGED[catalog]})")
    schemas = ["acid"] if catalog == "acid" else ["s", "logged"]
    for sql, measure in changes(catalog, table, draw):
        chart = f"count(*), sum({measure}), min({measure}), max({measure})"
        judged = trino.run(
            catalog, sql, f"SELECT kind, region, {chart} FROM {table} GROUP BY 1, 2 ORDER BY 1, 2"
        )
        for schema, mode in itertools.product(schemas, ("on", "columns", "off")):
            served = f"{schema}.{table}"
            gateway.rows(f"SET gateway.cache = '{mode}'")
            for kind in draw.sample(range(4), 4):
                clicked = gateway.rows(
                    f"SELECT region, {chart} FROM {served} WHERE kind = {kind} GROUP BY 1 ORDER BY 1"
                )
                assert clicked == [row[1:] for row in judged if row[0] == kind], (sql, mode)
                sources.add(gateway.session.last_record.served_from)
            totals = gateway.rows(f"SELECT count(*), max({measure}), max(region) FROM {served}")
            counts, highest, regions = ([row[place] for row in judged] for place in (2, 5, 1))
            assert totals == [(sum(counts), max(highest, default=None), max(regions, default=None))], (
                sql,
                mode,
            )
    regions = sorted({row[1:2] for row in judged})
    assert gateway.rows(f"SELECT DISTINCT region FROM {served} ORDER BY 1") == regions
    gateway.rows("RESET gateway.cache")
    assert sources >= {"storage", "columns", "rollup"}
