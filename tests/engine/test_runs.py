"""Small cached pieces that have been joined into runs give the rows that their files do."""

import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from gateway.engine import joining, runs
from gateway.formats.orc.stripe_run import StripeRun
from tests.formats.orc.support import arrow_orc, parquet

STRIPE_ROWS, STRIPES = 1024, 45
COLUMNS = ["n", "growing", "sparse", "price", "few", "many", "ratio"]
TOTALS = "SELECT few, sum(price), count(sparse) FROM t GROUP BY 1 ORDER BY 1"


@pytest.fixture
def joined(monkeypatch):
    """The number of pieces in each run that was joined. Runs are short here."""
    monkeypatch.setattr(runs, "_FEWEST_ROWS", 2 * STRIPE_ROWS)
    monkeypatch.setattr(runs, "MOST_ROWS", 7 * STRIPE_ROWS)
    counts, join = [], runs.Runs._joined

    def counting(self, run, *arguments):
        vectors = join(self, run, *arguments)
        counts.extend([len(run.pieces)] * bool(vectors))
        return vectors

    monkeypatch.setattr(runs.Runs, "_joined", counting)
    return counts


@pytest.fixture
def read_as_one(lake, joined, monkeypatch):
    """The number of stripes in each run that was read. A table of 45 is large here."""
    monkeypatch.setattr("gateway.planner.optimizer.joins.adaptive._FEWEST_FACTS", 0)
    monkeypatch.setattr(joining, "BATCH_ROWS", 3 * STRIPE_ROWS)
    monkeypatch.setattr(joining, "MOST_ROWS", runs.MOST_ROWS)
    monkeypatch.setattr(joining, "_RUNS_A_THREAD", 1 / lake.database.runner._engine.threads)
    monkeypatch.setattr(lake.database.runner._engine, "long_rows", runs.MOST_ROWS)
    counts, read = [], StripeRun.read

    def counting(self, *arguments):
        counts.append(len(self.parts))
        return read(self, *arguments)

    monkeypatch.setattr(StripeRun, "read", counting)
    return counts


def table(seed):
    """Its stripes differ in the width of their numbers, in their dictionaries and in their NULLs."""
    rng, n = np.random.default_rng(seed), np.arange(STRIPE_ROWS * STRIPES)
    stripe = n // STRIPE_ROWS
    return pa.table(
        {
            "n": n,
            "growing": rng.integers(-3, 3, len(n)) * 50 ** (stripe % 8),
            "sparse": pa.array(
                n % 11, pa.int32(), mask=(stripe % 3 == 0) | (n % 13 == 0) & (stripe % 3 == 1)
            ),
            "price": pa.array([Decimal(int(x)) / 100 for x in n * 37 % 9000 * 10 ** (stripe % 5)]).cast(
                pa.decimal128(12, 2)
            ),
            "few": [f"s{x}" if x else None for x in (rng.integers(0, 4, len(n)) * (1 + stripe % 4)).tolist()],
            "many": [f"{x}" if x // STRIPE_ROWS % 2 else "same" for x in n.tolist()],
            "ratio": rng.integers(0, 64, len(n)) / 8,
        }
    )


def query(choices):
    first, second = choices.sample(COLUMNS, 2)
    start = choices.randrange(STRIPE_ROWS * STRIPES)
    where = choices.choice(["true", "true", f"n BETWEEN {start} AND {start + 3000}", "few <> 's2'"])
    return choices.choice(
        [
            f"SELECT {first}, {second} FROM t WHERE {where}",
            f"SELECT few, count({first}), max({second}) FROM t WHERE {where} GROUP BY 1 ORDER BY 1",
            f"SELECT count(DISTINCT {first}), sum(price), sum(growing) FROM t WHERE {where}",
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_queries_on_a_file_that_changes(lake, joined, seed):
    choices = random.Random(seed)
    for version in range(2):
        rows = table(seed + version)
        if seed % 2:
            lake.write("t/f", parquet(rows, row_group_size=STRIPE_ROWS))
        else:
            lake.write("t/f", arrow_orc(rows, stripe_size=1, batch_size=STRIPE_ROWS))
        if not version:
            lake.table("parquet" if seed % 2 else "orc")
        for sql in (query(choices) for _ in range(8)):
            lake.rows("SET gateway.cache = off")
            expected = lake.rows(sql)
            lake.rows("SET gateway.cache = columns")
            for _ in range(3):
                assert lake.rows(sql) == expected, sql
    assert max(joined) == 7


def test_a_joined_column_is_not_read_again_or_kept_twice(lake, joined):
    lake.write("t/f", arrow_orc(table(0), stripe_size=1, batch_size=STRIPE_ROWS))
    lake.table("orc")
    lake.rows("SET gateway.cache = columns")
    cache = lake.database.runner._engine.columns._columns
    lake.rows("SELECT sum(ratio) FROM t")
    size = cache.size
    for _ in range(3):
        lake.rows("SELECT sum(ratio) FROM t")
        assert (lake.scan.stripes_read, lake.scan.stripes_cached) == (0, STRIPES)
    assert sum(joined) == STRIPES
    assert cache.size <= size
    # A piece is found in its run, beside a column that has yet to be read.
    assert lake.rows("SELECT ratio FROM t WHERE n = 5000") == [(table(0)["ratio"][5000].as_py(),)]
    assert (lake.scan.stripes_read, lake.scan.rows_read) == (1, STRIPE_ROWS)


@pytest.mark.parametrize("seed", range(6))
def test_runs_that_are_read_as_one_give_the_rows_of_their_stripes(lake, read_as_one, monkeypatch, seed):
    choices = random.Random(seed)
    for version in range(2):
        lake.write("t/f", arrow_orc(table(seed + version), stripe_size=1, batch_size=STRIPE_ROWS))
        if not version:
            lake.table("orc")
        for sql in [*(query(choices) for _ in range(seed % 3)), TOTALS, *(query(choices) for _ in range(8))]:
            lake.rows("SET gateway.cache = off")
            with monkeypatch.context() as patch:
                patch.setattr(joining, "_FEWEST_RUNS", STRIPES)
                expected = lake.rows(sql)
            assert lake.rows(sql) == expected, sql
            lake.rows("SET gateway.cache = columns")
            for _ in range(2):
                assert lake.rows(sql) == expected, sql
    assert max(read_as_one) == 7


def test_a_large_aggregate_fills_the_cache_with_whole_runs(lake, joined, read_as_one):
    lake.write("t/f", arrow_orc(table(0), stripe_size=1, batch_size=STRIPE_ROWS))
    lake.table("orc")
    lake.rows("SET gateway.cache = columns")
    for sql, read in ((TOTALS, STRIPES), (TOTALS, 0), ("SELECT few, max(n) FROM t GROUP BY 1", STRIPES)):
        lake.rows(sql)
        assert (lake.scan.stripes_read, lake.scan.stripes_cached) == (read, STRIPES - read)
    assert (sum(read_as_one), joined) == (2 * STRIPES, [])
    assert lake.rows("SELECT price FROM t WHERE n = 5000") == [(table(0)["price"][5000].as_py(),)]
    assert lake.scan.stripes_read == 0


@pytest.mark.parametrize(
    "first", ["SELECT price FROM t", f"SELECT sum(price) FROM t WHERE n > {STRIPE_ROWS}"]
)
def test_stripes_that_were_cached_apart_are_not_read_again(lake, read_as_one, first):
    lake.write("t/f", arrow_orc(table(0), stripe_size=1, batch_size=STRIPE_ROWS))
    lake.table("orc")
    lake.rows("SET gateway.cache = columns")
    lake.rows(first)
    cached = lake.scan.stripes_read
    lake.rows("SELECT sum(price) FROM t WHERE price > -1")
    assert (read_as_one, lake.scan.stripes_read) == ([], STRIPES - cached)
