"""Page indexes, bloom filters and filter-first reading give the same rows from fewer bytes."""

import random
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from gateway.errors import SqlError
from gateway.formats.piece import ROW_POSITION
from gateway.predicates.tree import Compare, In, IsNull, all_of, any_of
from tests.formats.orc.support import OPERATORS, Opened, holds, parquet, rows_of

ROWS = 1500


def random_table(rng):
    def with_nulls(values):
        return [None if rng.random() < 0.1 or 500 < n < 900 else value for n, value in enumerate(values)]

    drifting = [n // 20 + rng.randrange(3) for n in range(ROWS)]
    return {
        "id": range(ROWS),
        "small": pa.array(with_nulls(each - 30 for each in drifting), pa.int16()),
        "word": with_nulls(f"{each:03}é" * (1 + each % 3) for each in drifting),
        "real": with_nulls(float("nan") if n % 701 == 0 else each / 4 for n, each in enumerate(drifting)),
        "price": pa.array(with_nulls(Decimal(each - 30) / 4 for each in drifting), pa.decimal128(9, 2)),
        "day": pa.array(with_nulls(drifting), pa.date32()),
        "key": pa.array(with_nulls(uuid.UUID(int=each << 121).bytes for each in drifting), pa.uuid()),
        "flag": with_nulls(each > 50 for each in drifting),
        "list": with_nulls([n] * (n % 3) for n in range(ROWS)),
    }


def random_predicate(rng, columns, depth=0):
    if depth < 2 and rng.random() < 0.4:
        return rng.choice([all_of, any_of])(*(random_predicate(rng, columns, depth + 1) for _ in range(2)))
    name = rng.choice([each for each in columns if each != "list"])
    values = sorted({each for each in rng.sample(columns[name], 12) if each is not None and each == each})
    return rng.choice(
        [
            Compare(name, rng.choice([*OPERATORS, "=", "="]), rng.choice(values)),
            In(name, tuple(values[:3]), rng.random() < 0.2),
            IsNull(name, rng.random() < 0.5),
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_no_matching_row_is_lost_or_misplaced(monkeypatch, seed):
    monkeypatch.setattr("gateway.formats.batches.BATCH_ROWS", 400)
    rng = random.Random(seed)
    table = random_table(rng)
    data = parquet(
        table,
        row_group_size=rng.choice([900, ROWS]),
        write_page_index=seed > 0,
        bloom_filter_options={name: {"ndv": 500} for name in table if name not in ("flag", "list")},
        write_batch_size=rng.choice([7, 64]),
        data_page_size=rng.choice([100, 400, 9000]),
        max_rows_per_page=rng.choice([90, 1000]),
        dictionary_pagesize_limit=rng.choice([300, 10**6]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        store_decimal_as_integer=seed % 2 == 0,
        write_page_checksum=True,
    )
    opened = Opened(data, is_remote=seed % 3 == 0)
    columns = opened.columns()
    rows = rows_of(columns)
    for _ in range(20):
        predicate = random_predicate(rng, columns)
        found = rows_of(opened.columns(predicate=predicate))
        assert repr(found) == repr([rows[row["id"]] for row in found]), predicate
        assert {row["id"] for row in rows if holds(predicate, row)} <= {row["id"] for row in found}, predicate
        assert all(batch[0] == batch[1] for batch in opened.batches(["id", ROW_POSITION], predicate))


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(1)
    return {"id": np.arange(400_000), "hash": rng.permutation(400_000) * 2, "payload": rng.random(400_000)}


def share_read(data, predicate):
    opened = Opened(data)
    found = opened.columns(predicate=predicate)
    return len(found["id"]), opened.source.bytes_read / len(data)


def test_a_page_index_leaves_a_page_of_each_column(large):
    data = parquet(large, write_page_index=True, use_dictionary=False)
    rows, share = share_read(data, Compare("id", "=", 333_333))
    assert (rows, share < 0.08) == (1, True)
    rows, share = share_read(data, Compare("hash", "=", int(large["hash"][333_333])))
    assert (rows, share < 0.4) == (1, True)


def test_other_columns_are_not_fetched_if_no_row_is_left(large):
    rows, share = share_read(parquet(large, use_dictionary=False), Compare("hash", "=", 1001))
    assert (rows, share < 0.35) == (0, True)


def test_a_bloom_filter_spares_the_row_group(large):
    data = parquet(large, bloom_filter_options={"hash": {"ndv": 400_000, "fpp": 0.001}})
    rows, share = share_read(data, In("hash", (1001, 2001)))
    assert (rows, share < 0.01) == (0, True)
    assert share_read(data, In("hash", (1001, 2002)))[0] == 1


def test_duckdbs_bloom_filters(tmp_path):
    rows = "SELECT n AS id, 'w' || (n % 100 * 2) AS word FROM range(100000) t(n)"
    duckdb.connect().execute(f"COPY ({rows}) TO '{tmp_path}/a.parquet'")
    data = (tmp_path / "a.parquet").read_bytes()
    assert [share_read(data, Compare("word", "=", f"w{n}"))[0] for n in range(40)] == [1000, 0] * 20
    opened = Opened(data)
    before = opened.source.bytes_read
    assert (
        opened.batches(predicate=Compare("word", "=", "w13")),
        opened.source.bytes_read - before < 500,
    ) == ([], True)


def test_a_damaged_index_gives_rows_or_an_error():
    table = {"id": range(400), "word": [f"w{n // 9}" for n in range(400)]}
    blooms = {name: {"ndv": 20} for name in table}
    data = parquet(
        table, write_page_index=True, max_rows_per_page=50, write_batch_size=50, bloom_filter_options=blooms
    )
    first, last = Opened(data).file.footer.chunk(0, 1).end, len(data) - 8
    rng, refused = random.Random(1), 0
    for _ in range(400):
        damaged = bytearray(data)
        damaged[rng.randrange(first, last)] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
        try:
            opened = Opened(bytes(damaged), {"id": "bigint", "word": "text"})
            if opened.file.has_column("id") and opened.file.has_column("word"):
                opened.batches(predicate=any_of(Compare("id", "=", 333), Compare("word", "=", "w3")))
        except SqlError:
            refused += 1
    assert 20 < refused < 380
