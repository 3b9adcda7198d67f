"""Functions that a scan computes on whole batches give PostgreSQL's values, and only its errors."""

import io
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from gateway.engine.computed import Computer
from tests.query.lakes import raw_rows, serving_orc, write_orc

ROWS = 45_000
COLUMNS = {"id": "integer", "qty": "integer", "price": "numeric(9,2)", "f": "float8", "doc": "jsonb"}


def make_rows():
    rng, ids = np.random.default_rng(5), np.arange(ROWS)

    def some(values, type=None):
        return pa.array(values, type, mask=rng.random(ROWS) < 0.02)

    floats = rng.normal(size=ROWS) * 10.0 ** rng.integers(-7, 20, ROWS)
    floats[-3:] = np.inf, -np.inf, np.nan
    # Only the last stripe has a zero, and a member that is no number.
    members = [*rng.integers(-999, 999, ROWS - 2) / 8, "null", '"x"']
    return {
        "id": ids.astype("int32"),
        "qty": pa.array(np.where(ids == ROWS - 9, 0, ids % 17 + 1).astype("int32"), mask=ids % 50 == 0),
        "price": some(
            [Decimal(int(n)) / 100 for n in rng.integers(-(10**7), 10**7, ROWS)], pa.decimal128(9, 2)
        ),
        "f": some(floats),
        "doc": [f'{{"a": {each}, "b": ["é{n % 5}", {{"c": {n}}}]}}' for n, each in enumerate(members)],
    }


@pytest.fixture(scope="module")
def connection(tmp_path_factory, postgres):
    folder, rows = tmp_path_factory.mktemp("lake"), make_rows()
    write_orc(folder / "t" / "0.orc", rows, stripe_rows=20_000)
    postgres.execute(f"CREATE TABLE t ({', '.join(' '.join(each) for each in COLUMNS.items())})")
    pyarrow.csv.write_csv(pa.table(rows), text := io.BytesIO())
    with postgres.cursor().copy("COPY t FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(text.getvalue())
    with serving_orc(folder, {"t": COLUMNS}) as server, server.connect() as connection:
        yield connection


QUERIES = [
    "SELECT id, f::text, f::float4::text, sqrt(abs(price)) FROM t",
    "SELECT id, to_char(price, 'FM999G999D0'), to_char(id, '00999') FROM t WHERE qty > 2",
    "SELECT id, price / nullif(qty, 0), 1.0 / (id + 1) FROM t",
    "SELECT id, CASE WHEN qty = 0 THEN NULL ELSE price / qty END FROM t",
    "SELECT id, CASE WHEN qty <> 0 THEN 7.0 / qty ELSE sqrt(id::numeric) END FROM t",
    "SELECT id, (doc -> 'b' -> 1 -> 'c')::numeric / 3, doc #>> '{b,0}' FROM t",
    "SELECT doc #>> '{b,0}', avg(7.0 / (id + 1)), max(price / qty) FILTER (WHERE qty > 0) FROM t GROUP BY 1",
    "SELECT count(*) FROM t WHERE doc #>> '{b,0}' = 'é3'",
    "SELECT id, doc ? 'a', doc ? 'c', doc -> 'b' ? 'é3', doc -> 'a' ? 'x', doc -> 'z' ? 'a' FROM t",
    "SELECT count(v), bool_and(v >= now()) FROM (SELECT clock_timestamp() v FROM t) clock",
    "SELECT id, initcap(nullif(doc #>> '{b,0}', 'é1') || substr('x ÉÀ-b 1aB Жж', 1, id % 14)) FROM t",
    "SELECT id, to_number(price::text, '9999.99'), to_number(qty::text, '99') FROM t",
    "SELECT id, ('{\"b\":' || qty || 'e-1, \"a\":' || doc::text || '}')::jsonb, doc || (doc -> 'b') FROM t",
    # These fail on rows that they need.
    "SELECT id, f::text::jsonb FROM t",
    "SELECT id, price / qty FROM t",
    "SELECT id, (doc -> 'a')::numeric FROM t",
    # These would fail on rows that they do not need.
    "SELECT id, coalesce(id * 1.0, price / qty) FROM t",
    "SELECT id, qty = 0 OR (price / qty)::text > '5' FROM t",
]


@pytest.mark.parametrize("cache", ["off", "columns"])
@pytest.mark.parametrize("query", QUERIES)
def test_answers_and_errors_are_postgres_own(connection, postgres, query, cache):
    connection.execute(f"SET gateway.cache = {cache}")
    for _ in range(2):
        assert raw_rows(connection, query) == raw_rows(postgres, query)
    assert "computed while reading" in str(connection.execute(f"EXPLAIN {query}").fetchall())


@pytest.mark.parametrize(
    ("zone", "start", "step"),
    [
        ("Europe/Berlin", 1885, "33 hours"),
        ("Pacific/Apia", 1885, "33 hours"),
        # Its summer time of 2000 lasted a week.
        ("America/Recife", 1999, "1 hour"),
    ],
)
def test_offsets_that_a_tables_rows_look_up_are_the_zones_own(connection, postgres, zone, start, step):
    time = f"(timestamp '{start}-01-01' + id * interval '{step}')"
    query = f"SELECT id, {time} AT TIME ZONE '{zone}', {time} AT TIME ZONE 'UTC' AT TIME ZONE '{zone}' FROM t"
    assert raw_rows(connection, query) == raw_rows(postgres, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT price / qty FROM t LIMIT 5",
        f"SELECT max(to_char(id, '99999{'-' * 200}')) FROM t",
        "SELECT price / (random() + 1)::numeric FROM t",
        "SELECT (SELECT max(t.price / u.id) FROM t u WHERE u.id = 7) FROM t WHERE id < 3",
    ],
)
def test_a_scan_leaves_to_duckdb_what_is_not_cheap_and_its_own(connection, query):
    assert "computed while reading" not in str(connection.execute(f"EXPLAIN {query}").fetchall())
    assert connection.execute(query).fetchall()


def test_a_guarded_quotient_is_not_left_to_duckdb(lake, monkeypatch):
    write_orc(lake.folder / "t" / "0.orc", make_rows())
    lake.table("orc")
    done, compute = [], Computer._computed
    monkeypatch.setattr(Computer, "_computed", lambda *args: done.append(compute(*args)) or done[-1])
    lake.rows("SELECT CASE WHEN qty = 0 THEN NULL ELSE price / qty END FROM t")
    assert sum(map(len, done)) == ROWS
