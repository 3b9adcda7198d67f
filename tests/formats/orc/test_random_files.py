"""Random files read as they were written, and a predicate never loses a row."""

from itertools import pairwise

import numpy as np
import pytest

from gateway.formats import batches
from gateway.formats.orc import format, piece
from gateway.types.values import from_arrow
from tests.formats.orc import generate
from tests.formats.orc.support import Opened, arrow_orc, holds, parquet, pyorc_orc, rank, rows_of

CODECS = ["uncompressed", "zlib", "snappy", "lz4", "zstd"]


def random_orc(random, table, seed):
    return arrow_orc(
        table,
        compression=CODECS[seed % 5],
        file_version=["0.12", "0.12", "0.11"][seed % 3],
        compression_strategy=str(random.choice(["speed", "compression"])),
        row_index_stride=int(random.choice([50, 333, 1000])),
        stripe_size=int(random.choice([40_000, 10**8])),
        batch_size=int(random.choice([700, 1024])),
        dictionary_key_size_threshold=float(random.choice([0, 0.8, 1])),
        bloom_filter_columns=list(range(1, 18)) if seed % 2 else None,
    )


def spelled(rows):
    """NaN is not equal to itself, but its spelling is."""
    return list(map(repr, rows))


def check(random, table, data, predicates):
    opened = Opened(data, is_remote=bool(random.integers(2)))
    expected = {name: from_arrow(table[name], type) for name, type in opened.types.items()}
    for name, values in opened.columns().items():
        assert spelled(values) == spelled(expected[name]), name
    check_statistics(opened, expected)
    rows = rows_of(expected)
    for _ in range(predicates):
        predicate = generate.predicate(random, expected)
        names = ["id", *map(str, random.choice(list(expected)[1:], 4, replace=False))]
        found = opened.columns(names, predicate)
        assert found["id"] == sorted(set(found["id"]))
        assert {row["id"] for row in rows if holds(predicate, row)} <= set(found["id"]), predicate
        for name in names:
            assert spelled(found[name]) == spelled(expected[name][id] for id in found["id"]), name


def check_statistics(opened, columns):
    parts, start = [(opened.file, slice(None))], 0
    for each in opened.file.pieces(generate.AllOf(())):
        parts.append((each, slice(start, start := start + each.rows)))
    for part, rows in parts:
        for name, column in columns.items():
            known, values = part.statistics(name), [value for value in column[rows] if value is not None]
            assert known.non_null_count in (None, len(values))
            assert known.may_have_nulls or len(values) == part.rows
            assert known.exact_sum is None or known.exact_sum == sum(values)
            assert known.minimum is None or rank(known.minimum) <= min(map(rank, values))
            assert known.maximum is None or rank(known.maximum) >= max(map(rank, values))
            assert not known.bounds_are_values or (known.minimum, known.maximum) == (min(values), max(values))


@pytest.fixture
def random(seed, monkeypatch):
    """Small files are also split, batched and sought in as large ones are."""
    random = np.random.default_rng(seed)
    monkeypatch.setattr(format, "PIECE_ROWS", int(random.choice([900, 10**6])))
    monkeypatch.setattr(batches, "BATCH_ROWS", int(random.choice([211, 1500, 10**6])))
    monkeypatch.setattr(piece, "_SEEK_ROWS", int(random.choice([0, 400])))
    return random


@pytest.mark.parametrize("seed", range(30))
def test_orc(random, seed):
    table = generate.table(random, int(random.choice([1, 90, 3000, 3000])))
    check(random, table, random_orc(random, table, seed), predicates=12)


@pytest.mark.parametrize("seed", range(100, 105))
def test_orc_streams_of_several_chunks(random, seed):
    table = generate.table(random, 40_000).select(["id", "i64", "double", "text", "huge", "sorted"])
    check(random, table, arrow_orc(table, compression=CODECS[seed % 5], row_index_stride=1000), predicates=3)


@pytest.mark.parametrize("seed", range(200, 208))
def test_orc_with_tiny_chunks_or_no_index(random, seed):
    types = {"id": "bigint", "flag": "boolean", "i8": "tinyint", "i64": "bigint", "double": "double"}
    types |= {"word": "string", "text": "varchar(40)", "huge": "decimal(38,10)", "list": "array<int>"}
    table = generate.table(random, 3000).select(list(types))
    data = pyorc_orc(
        f"struct<{','.join(map(':'.join, types.items()))}>",
        (tuple(row.values()) for row in table.to_pylist()),
        compression=[1, 2, 4, 5][seed % 4],
        compression_block_size=128,
        memory_block_size=128,
        row_index_stride=int(random.choice([0, 7, 100])),
        dict_key_size_threshold=0.5,
    )
    check(random, table, data, predicates=6)


@pytest.mark.parametrize("seed", range(6))
def test_parquet(random, seed):
    table = generate.table(random, 2000)
    data = parquet(
        table,
        row_group_size=int(random.choice([150, 5000])),
        compression=["none", "snappy", "zstd"][seed % 3],
        use_dictionary=bool(seed % 2),
    )
    check(random, table, data, predicates=12)


@pytest.mark.parametrize("seed", range(300, 310))
def test_small_stripes_read_together(seed, monkeypatch):
    random, joined = np.random.default_rng(seed), []
    table = generate.table(random, 4000)
    flat = table.select([each.name for each in table.schema if not each.type.num_fields])
    data = arrow_orc(
        flat,
        compression=CODECS[seed % 5],
        file_version=["0.12", "0.12", "0.11"][seed % 3],
        stripe_size=1,
        batch_size=int(random.choice([203, 256])),
        dictionary_key_size_threshold=float(random.choice([0.1, 0.8, 1])),
    )
    alone, together = Opened(data), Opened(data)
    monkeypatch.setattr(together.file, "pieces", joining(together.file, joined))
    expected = alone.columns()
    assert alone.file.stripe_count > 8
    with monkeypatch.context() as patch:
        patch.delattr(piece.StripePiece, "read")
        assert {name: spelled(each) for name, each in together.columns().items()} == {
            name: spelled(each) for name, each in expected.items()
        }
    assert len(joined) == 4
    rows = rows_of(expected)
    for _ in range(12):
        found = together.columns(None, predicate := generate.predicate(random, expected))
        assert {row["id"] for row in rows if holds(predicate, row)} <= set(found["id"]), predicate
        for name, values in found.items():
            assert spelled(values) == spelled(expected[name][id] for id in found["id"]), name


def joining(file, joined):
    """A stand-in for the file's `pieces`, which also leaves its answer in `joined`."""
    other = format.OpenOrcFile(file.file)

    def pieces(predicate):
        found = other.pieces(predicate)
        edges = pairwise(len(found) * edge // 4 for edge in range(5))
        joined[:] = [other.joined(found[start:stop]) for start, stop in edges if start < stop]
        return joined

    return pieces
