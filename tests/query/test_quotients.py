"""A click that divides one total by another gets PostgreSQL's doubles and errors, mostly without DuckDB."""

import numpy as np
import psycopg
import pyarrow as pa
import pytest

from gateway.engine import slicing
from gateway.errors import SqlError
from tests.query.lakes import write_orc

ROWS = 30_000
N = np.arange(ROWS)
# On day 1 one shop sells nothing, on day 2 it has no weights, and on day 3 a quotient is too small to hold.
IS_ODD_SHOP = {day: (day == N % 10) & (N % 7 == 3) for day in (1, 2, 3)}
TABLE = pa.table(
    {
        "day": N % 10,
        "shop": (N % 7).astype("int16"),
        "qty": np.where(IS_ODD_SHOP[1], 0, N % 23 - 3),
        "cents": N * 10_000_019 * (N % 997),
        "weight": pa.array(np.where(IS_ODD_SHOP[3], 5e-324, N % 41 / 4), mask=IS_ODD_SHOP[2]),
    }
)


@pytest.fixture(scope="module")
def judge(postgres):
    postgres.execute("CREATE TABLE t (day bigint, shop smallint, qty bigint, cents bigint, weight float8)")
    with postgres.cursor().copy("COPY t FROM STDIN") as copy:
        for row in TABLE.to_pylist():
            copy.write_row([*row.values()])
    return postgres


def outcome(run, sql):
    try:
        return run(sql)
    except (SqlError, psycopg.Error) as error:
        return error.sqlstate


@pytest.mark.parametrize(
    ("measure", "is_sliced"),
    [
        ("avg(qty::float8)", True),
        ("avg(weight)", True),
        ("sum(cents)::float8 / sum(qty)", True),
        ("sum(weight) / nullif(sum(qty), 0)", True),
        ("sum(cents) / sum(weight)", True),
        ("count(weight)::float8 / count(*)", True),
        ("CASE WHEN sum(qty) = 0 THEN -1 ELSE sum(weight) / sum(qty) END", True),
        ("CASE WHEN sum(qty) = 0 THEN -1 ELSE sum(qty) / sum(weight) END", False),
        ("sum(weight) / nullif(count(*), 429)", False),
    ],
)
def test_quotients_of_totals(lake, judge, monkeypatch, measure, is_sliced):
    write_orc(lake.folder / "t" / "0.orc", TABLE)
    lake.table("orc")
    sliced, divide = [], slicing._quotient
    monkeypatch.setattr(slicing, "_quotient", lambda *each: sliced.append(divide(*each)) or sliced[-1])
    for day in [*range(9, -1, -1), 1, 2, 3]:
        sql = f"SELECT shop, {measure}, count(*) FROM t WHERE day = {day} GROUP BY 1 ORDER BY 2 DESC, 1"
        assert outcome(lake.rows, sql) == outcome(lambda each: judge.execute(each).fetchall(), sql), sql
    assert bool(sliced) == is_sliced
