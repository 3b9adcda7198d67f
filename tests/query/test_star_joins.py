"""Queries against PostgreSQL, on a fact table large enough for selection, stages and pre-aggregation."""

import io
import os
import random
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from itertools import product

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.csv
import pytest
from pyarrow import orc

from tests.query.lakes import last_run, raw_rows, serving_orc, write_orc

ROWS = 110_000
TABLES = {
    "f": {
        "shop": "smallint",
        "day": "date",
        "item": "bigint",
        "version": "integer",
        "kind": "varchar(8)",
        "paid": "boolean",
        "serial": "integer",
        "qty": "integer",
        "huge": "bigint",
        "price": "numeric(9,2)",
        "weight": "double precision",
        "note": "text",
        "sold": "timestamp",
        "ticket": "bigint",
    },
    "shops": {"shop": "integer", "region": "char(5)", "staff": "integer"},
    "days": {"day": "date", "season": "text"},
    "items": {"item": "integer", "version": "integer", "colour": "text"},
    "twins": {"shop": "integer", "label": "text"},
    "claims": {"ticket": "bigint", "reason": "text"},
    "kinds": {"kind": "text", "version": "integer", "rate": "double precision"},
    "notes": {"note": "varchar(20)", "sold": "timestamp", "mark": "smallint"},
    "prices": {"price": "numeric(5,2)", "cost": "numeric(38,2)", "band": "text"},
}
JOINS = {
    "shops s ON s.shop = f.shop": (
        ["s.region", "s.staff / 2", "10 / s.staff"],
        ["s.region <> 'b'", "s.staff > f.version", "s.staff = 99"],
    ),
    "days d ON f.day = d.day": (
        ["d.season", "extract(month FROM d.day)::int"],
        ["d.day < '1970-02-01'", "d.season IS NULL"],
    ),
    "items i ON i.item = f.item AND i.version = f.version": (
        ["i.colour", "i.colour || f.kind"],
        ["i.colour = 'red'"],
    ),
    "twins t ON t.shop = f.shop": (["t.label"], ["t.label = 'x'"]),
    "claims c ON c.ticket = f.ticket": (["c.reason"], ["c.reason = 'late'"]),
    "kinds k ON k.kind = f.kind AND k.version = f.version": (
        ["k.rate > 0"],
        ["k.rate < f.weight", "k.rate > 99", "k.rate IS NULL OR f.serial < 500"],
    ),
    "notes n ON n.note = f.note": (["n.mark"], ["n.mark = 3", "n.mark * 10000 > f.serial"]),
    "notes m ON m.sold = f.sold": (["m.mark"], ["m.mark = 3"]),
    "prices p ON p.price = f.price": (["p.band"], ["p.band = 'low'", "p.price < -9.9"]),
    "prices q ON q.cost = f.price": (["q.band"], ["q.band = 'low'"]),
}
KEYS = [
    "f.kind",
    "f.paid",
    "f.shop",
    "f.version % 2",
    "date_trunc('month', f.day)",
    "date_trunc('hour', f.sold)",
    "f.shop + 1",
]
FILTERS = [
    "f.kind IN ('a', 'c')",
    "f.paid",
    "f.day >= '1970-02-10'",
    "f.serial % 3 = 0",
    "f.qty < -1000",
    "f.shop IN (SELECT shop FROM twins)",
    "f.note LIKE '%ab%'",
    "f.price BETWEEN -2.5 AND 7",
    "NOT EXISTS (SELECT FROM twins x WHERE x.shop = f.shop)",
    "(f.item, f.version) IN (SELECT item, version FROM items WHERE colour = 'red')",
]
MEASURES = [
    "count(*)",
    "sum(1)",
    "sum(f.qty)",
    "sum(f.shop)",
    "sum(f.huge)",
    "sum(f.price)",
    "sum(f.weight)",
    "count(f.weight)",
    "count(f.kind)",
    "min(f.price)",
    "max(f.qty)",
    "min(f.day)",
    "max(f.huge)",
    "round(avg(f.qty), 6)",
    "avg(f.qty::float8)",
    "round(avg(f.price), 6)",
    "count(DISTINCT f.item)",
    "sum(f.qty) FILTER (WHERE f.kind = 'a')",
    "sum(CASE WHEN f.paid THEN f.price WHEN f.kind = 'b' THEN 1.00 END)",
    "count(CASE WHEN f.kind = 'a' THEN f.qty END)",
    "sum(f.price * (1 - f.price) + f.qty)",
    "max(f.qty * f.shop - 3)",
    "sum(f.weight * f.qty - 0.5)",
    "sum(coalesce(f.qty, 7))",
    "sum((f.price - f.qty) / 2)",
    "count(f.qty + f.version)",
    "round(stddev(f.qty), 6)",
    "sum(f.qty + 1), sum(f.qty - 20), sum(f.qty + 300)",
    "max(f.sold)",
    "min(f.weight), max(f.weight)",
    "max(CASE WHEN f.qty = 3 THEN 'NaN' WHEN f.weight < -24 THEN f.weight END)",
]
MIXED_MEASURES = {
    "shops": [
        "sum(s.staff)",
        "max(s.region)",
        "count(s.staff)",
        "min(f.qty * s.staff), count(f.serial + s.staff)",
    ],
    "kinds": ["sum(f.weight * k.rate - f.qty)", "avg(greatest(f.weight, k.rate))"],
}


def make_tables(rng):
    def some(values, type=None):
        return pa.array(values, mask=rng.random(len(values)) < 0.03).cast(type or pa.array(values).type)

    def between(low, high, type, rows=ROWS):
        return some(rng.integers(low, high, rows), type)

    def numbers(count):
        return pa.array(np.arange(count, dtype="int32"))

    def cents(values, digits):
        return some([Decimal(int(n)) / 100 for n in values], pa.decimal128(digits, 2))

    notes = some([f"n{n:x}é_{n % 7}" + "x" * (n % 9) for n in rng.integers(0, 2**24, ROWS)])
    moments = some(rng.integers(-(10**11), 10**11, ROWS), pa.timestamp("us"))
    return {
        "f": {
            "shop": between(-1, 9, pa.int16()),
            "day": some(np.sort(rng.integers(-5, 70, ROWS)).astype("int32"), pa.date32()),
            "item": between(0, 30, pa.int64()),
            "version": between(0, 4, pa.int32()),
            "kind": some(rng.choice(["a", "b", "c"], ROWS)),
            "paid": some(rng.random(ROWS) < 0.5),
            "serial": numbers(ROWS),
            "qty": between(-50, 50, pa.int32()),
            "huge": between(-(2**62), 2**62, pa.int64()),
            "price": cents(rng.integers(-999, 999, ROWS), 9),
            "weight": some(rng.integers(-99, 99, ROWS) / 4),
            "note": notes,
            "sold": moments,
            "ticket": np.arange(ROWS) // 7 * 2**45 - 2**58,
        },
        # Shop 20 has no sales, so nothing may divide by its staff.
        "shops": {
            "shop": [0, 1, 2, 3, 5, 20, None],
            "region": ["a", "b", None, "a", "c", "c", "d"],
            "staff": [1, 2, 3, None, 1, 0, 4],
        },
        "days": {"day": numbers(60).cast(pa.date32()), "season": some(rng.choice(["wet", "dry"], 60))},
        "items": {
            "item": np.arange(60) // 3 + 2,
            "version": np.arange(60) % 3 + 1,
            "colour": rng.choice(["red", "tan"], 60),
        },
        "claims": {
            "ticket": [-(2**63), 2**63 - 9, None, *(n * 5 * 2**45 - 2**58 for n in range(2000))],
            "reason": some(rng.choice(["late", "torn"], 2003)),
        },
        "kinds": {"kind": [*"aabbz", None], "version": [0, 1, 1, 2, 1, 1], "rate": [0.5, -2, None, 4, 1, 1]},
        "notes": {
            "note": notes.unique()[:9000],
            "sold": moments.unique()[:9000],
            "mark": between(0, 9, pa.int16(), 9000),
        },
        "prices": {
            "price": cents(range(-999, 500, 3), 5),
            "cost": cents(range(500), 38),
            "band": rng.choice(["low", "high"], 500),
        },
        "twins": {"shop": [1, 1, 2, None], "label": ["x", "y", "x", "x"]},
    }


@pytest.fixture(scope="module")
def lake(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("lake")
    for name, columns in make_tables(np.random.default_rng(3)).items():
        write_orc(folder / name / "0.orc", columns, stripe_rows=30_000)
        postgres.execute(f"CREATE TABLE {name} ({', '.join(' '.join(c) for c in TABLES[name].items())})")
        pyarrow.csv.write_csv(pa.table(columns), text := io.BytesIO())
        with postgres.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(text.getvalue())
    postgres.execute("ANALYZE; SET jit = off; SET max_parallel_workers_per_gather = 0")
    with serving_orc(folder, TABLES) as server:
        yield server


def star_query(rng):
    joins = rng.sample(list(JOINS), rng.randint(0, 3))
    keys = rng.sample(KEYS + [key for join in joins for key in JOINS[join][0]], rng.randint(0, 2))
    filters = rng.sample(FILTERS + [term for join in joins for term in JOINS[join][1]], rng.randint(0, 2))
    measures = MEASURES + [each for join in joins for each in MIXED_MEASURES.get(join.split()[0], ()) * 3]
    return (
        f"SELECT {', '.join(keys + rng.sample(measures, 3))} FROM f "
        + " ".join(f"{rng.choice(['INNER', 'INNER', 'LEFT'])} JOIN {join}" for join in joins)
        + (f" WHERE {' AND '.join(filters)}" if filters else "")
        + (f" GROUP BY {rng.choice(['', '', 'ROLLUP'])} ({', '.join(keys)})" if keys else "")
    )


@pytest.mark.parametrize("cache", ["off", "columns"])
def test_star_queries_give_postgres_answers(lake, postgres, cache):
    rng, rounds, preaggregated = random.Random(cache), int(os.environ.get("FUZZ_ROUNDS", "150")), 0
    with lake.connect() as connection:
        connection.execute(f"SET gateway.cache = {cache}")
        for _ in range(rounds):
            query = star_query(rng)
            assert raw_rows(connection, query) == raw_rows(postgres, query), query
            preaggregated += "aggregated while reading" in str(
                connection.execute(f"EXPLAIN {query}").fetchall()
            )
    assert preaggregated > rounds / 2


NUMBERS = {
    "exact": ["qty", "serial", "shop", "price", "price", "0", "2", "1.5", "-0.125", "NULL::numeric(3,1)"],
    "float": ["weight", "qty::float8", "price::float8", "0.5::float8"],
}


def number(rng, kind, depth):
    """Doubles stay multiples of a quarter, or else are only compared, so the order of a sum does not show."""
    if not depth:
        return rng.choice([each for each in NUMBERS[kind] if each != "price::float8"])
    a, b = number(rng, kind, depth - 1), number(rng, kind, rng.randrange(depth))
    forms = [
        f"({a} {rng.choice('+-')} {b})",
        f"({a} * {number(rng, kind, 0).replace('serial', 'qty')})",
        f"coalesce({a}, {b})",
        f"{rng.choice(['greatest', 'least'])}({a}, {b})",
        f"CASE WHEN {truth(rng, depth - 1)} THEN {a} END",
        f"CASE WHEN {truth(rng, depth - 1)} THEN {a} ELSE {b} END",
        f"CASE WHEN {truth(rng, 0)} THEN NULL WHEN {truth(rng, 0)} THEN {a} ELSE {b} END",
    ]
    if kind == "float":
        return rng.choice([*forms, f"({a} / nullif(abs(version - 1) * 2, 0))"])
    rounded = [f"round({a}::numeric(12,3), {rng.randint(0, 4)})", f"({a})::int", f"({a})::numeric(12,1)"]
    rounding, divisor = rng.choice(["floor", "ceil", "trunc", "round"]), rng.choice(["2", "0.3", "12.5", "7"])
    rounded += [f"{rounding}(({a})::numeric(12,3){each})" for each in ("", f" / {divisor}")]
    rounded += [f"round(price / {divisor}, 3)", f"(({a})::int {rng.choice('/%')} {rng.choice([1, 7, 1000])})"]
    return rng.choice([*forms, f"abs({a})", f"(- {a})", *rng.sample(rounded, 3), f"nullif(price, {b})"])


def quotient(rng):
    dividend, divisor = (
        f"({number(rng, 'exact', rng.randrange(2))})::numeric(14,{n})" for n in rng.choices(range(6), k=2)
    )
    dividend = rng.choice([dividend, dividend, "coalesce(price, 0)", "serial * 1e5", "price * 0.00001"])
    guarded = f"{dividend} / nullif({divisor}, 0)"
    return rng.choice(
        [
            *(guarded, guarded, f"{guarded} * 100", f"{guarded} - price / 7 + 1", f"{dividend} / {divisor}"),
            f"{dividend} / (serial * 1000 + 1)",
            f"CASE WHEN {divisor} = 0 THEN NULL ELSE {dividend} / {divisor} END",
        ]
    )


def truth(rng, depth):
    kind, operator, negation = rng.choice(list(NUMBERS)), rng.choice(OPERATORS), rng.choice(["", "NOT "])
    if depth and rng.random() < 0.5:
        return f"{negation}({truth(rng, depth - 1)} {rng.choice(['AND', 'OR'])} {truth(rng, 0)})"
    return rng.choice(
        [
            *2 * [f"{rng.choice(NUMBERS[kind][:4])} {operator} {rng.choice(NUMBERS[kind])}"],
            f"{number(rng, 'exact', depth)} {operator} price",
            f"{rng.choice(['price', 'note', 'weight'])} IS {negation}NULL",
            f"(price > qty) IS {negation}{rng.choice(['TRUE', 'FALSE'])}",
            f"serial {negation}IN (3, 70000, {rng.choice(['5', 'NULL'])})",
            f"{negation}paid",
            f"day {operator} '{rng.choice(['1970-01-20', 'infinity'])}'",
            f"day - DATE '1970-01-10' {operator} qty",
            f"sold {operator} '1970-01-01 03:00'",
        ]
    )


def formula_query(rng):
    def measure():
        kind = rng.choice(["exact", "exact", "float"])
        value = number(rng, kind, rng.randint(1, 2))
        forms = [f"sum({value})", f"sum({value})", f"count({value})", f"avg({value})"]
        forms.append(f"sum({value}) FILTER (WHERE {truth(rng, 1)})")
        if kind == "exact":
            forms += [
                f"{rng.choice(['min', 'max'])}(({value})::numeric(14,3))",
                f"sum(CASE WHEN s.region = 'a' THEN {value} ELSE 0 END)",
                f"sum(price - {value}::numeric(14,3) * (s.staff * 0.5) + s.staff)",
                f"sum({value} * CASE WHEN s.staff = 1 THEN 0.25 ELSE 2 END)",
                "stddev(price), var_pop(serial)",
                *(f"{name}({quotient(rng)})" for name in ("sum", "sum", "avg", "count")),
            ]
        return rng.choice(forms)

    bands = f"CASE WHEN {truth(rng, 1)} THEN 'x' ELSE CASE WHEN {truth(rng, 0)} THEN kind END END"
    bins = [
        f"({number(rng, 'exact', 1)})::numeric(14,3)",
        f"floor({number(rng, 'float', 1)} / 3) + 0",
        "price",
    ]
    keys = rng.sample(["s.region", "kind", "serial", truth(rng, 1), bands, *bins], rng.randint(0, 2))
    query = f"SELECT {', '.join([*keys, measure(), measure()])} FROM f JOIN shops s USING (shop)"
    query += f" WHERE {rng.choice(['true', truth(rng, 2)])}" + " AND qty > 40" * ("serial" in keys)
    return query + f" GROUP BY {', '.join(map(str, range(1, len(keys) + 1)))}" * bool(keys)


@pytest.mark.parametrize("cache", ["off", "columns"])
def test_formulas_give_postgres_answers(lake, postgres, cache):
    rng, rounds, in_scans = random.Random(cache), int(os.environ.get("FUZZ_ROUNDS", "120")), 0
    with lake.connect() as connection:
        connection.execute(f"SET gateway.cache = {cache}")
        for _ in range(rounds):
            query = formula_query(rng)
            assert raw_rows(connection, query) == raw_rows(postgres, query), query
            with suppress(psycopg.DataError):
                in_scans += "aggregated while" in str(
                    connection.execute(f"EXPLAIN ANALYZE {query}").fetchall()
                )
    assert in_scans > rounds * 0.6


MANY_KEYS = ["note", "huge", "serial", "ticket", "serial / 3", "kind", "paid", "qty", "day", "s.region"]
TOTALS = ["count(*)", "count(qty)", "sum(qty)", "sum(price)", "sum(weight)", "min(price)", "max(sold)"]


def many_groups_query(rng):
    keys = ", ".join(dict.fromkeys([rng.choice(MANY_KEYS[:4]), *rng.sample(MANY_KEYS, rng.randint(0, 2))]))
    source = f"f {rng.choice(['INNER', 'LEFT'])} JOIN shops s USING (shop)" if "s.region" in keys else "f"
    source += rng.choice(["", " WHERE paid", " WHERE qty > -45"])
    first, second = rng.sample(TOTALS, 2)
    groups = f"SELECT {keys}, {first} AS a, {second} AS b FROM {source} GROUP BY {keys}"
    order = f"a {rng.choice(['ASC', 'DESC'])} NULLS {rng.choice(['FIRST', 'LAST'])}, {keys}"
    return rng.choice(
        [
            f"{groups} ORDER BY {order} LIMIT {rng.choice([1, 10, 3000])} OFFSET {rng.choice([0, 5])}",
            f"SELECT count(*), count(a), min(a), max(b), count(DISTINCT b) FROM ({groups}) g",
            f"SELECT kind, count(DISTINCT {rng.choice(MANY_KEYS[:3])}), {first} FROM {source} GROUP BY 1",
        ]
    )


@pytest.mark.parametrize("cache", ["off", "columns"])
def test_many_groups_give_postgres_answers(lake, postgres, cache):
    rng, in_scans = random.Random(cache), 0
    with lake.connect() as connection:
        connection.execute(f"SET gateway.cache = {cache}")
        for _ in range(30):
            query = many_groups_query(rng)
            assert raw_rows(connection, query) == raw_rows(postgres, query), query
            in_scans += "while reading" in str(connection.execute(f"EXPLAIN ANALYZE {query}").fetchall())
    assert in_scans > 20


@pytest.mark.parametrize("cache", ["off", "columns"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT kind, sum(price / nullif(qty, 0)), avg(price / nullif(qty, 0) * 100) FROM f GROUP BY 1",
        "SELECT sum(CASE WHEN qty = 0 THEN NULL ELSE price / qty END) FROM f",
        "SELECT floor(price / 0.5) * 0.5, floor(serial::float8 / 1000), count(*) FROM f GROUP BY 1, 2",
        "SELECT reason, sum(qty) FROM f LEFT JOIN claims USING (ticket) GROUP BY 1",
        "SELECT mark, min(weight), max(weight) FROM f JOIN notes USING (note) GROUP BY 1",
        "SELECT kind, sum(weight * rate) FROM f LEFT JOIN kinds USING (kind, version) GROUP BY 1",
        "SELECT band, count(*) FROM f JOIN prices p ON cost = f.price AND p.price < qty * serial GROUP BY 1",
        "SELECT ticket, count(*), sum(price), min(qty) FROM f GROUP BY 1",
        "SELECT ticket, sum(qty) FROM f WHERE paid GROUP BY 1 ORDER BY 2 DESC NULLS LAST, 1 LIMIT 5",
    ],
)
def test_the_scan_takes_quotients_bins_and_keys_of_any_kind(lake, postgres, cache, query):
    with lake.connect() as connection:
        connection.execute(f"SET gateway.cache = {cache}")
        assert raw_rows(connection, query) == raw_rows(postgres, query)
        assert "aggregated while" in str(connection.execute(f"EXPLAIN ANALYZE {query}").fetchall())


@pytest.mark.parametrize("cache", ["off", "columns"])
@pytest.mark.parametrize("step", [49_999, 49_990, 0, -50_000, 25_000])
def test_sorted_files_may_share_any_of_their_keys(tmp_path, cache, step):
    keys = [np.arange(150_000) // 3 + file * step for file in range(4)]
    for number, each in enumerate(keys):
        write_orc(tmp_path / "t" / f"{number}.orc", {"k": each})
    with serving_orc(tmp_path, {"t": {"k": "bigint"}}) as server, server.connect() as connection:
        connection.execute(f"SET gateway.cache = {cache}")
        rows = connection.execute("SELECT k, count(*) FROM t GROUP BY 1 ORDER BY 1").fetchall()
    assert rows == sorted(Counter(np.concatenate(keys).tolist()).items())


@pytest.mark.parametrize("analyze", [False, True])
def test_explain_shows_the_grouping_that_a_scan_does(lake, analyze):
    query = "SELECT s.region, kind, sum(qty) FROM f JOIN shops s USING (shop) GROUP BY 1, 2"
    with lake.connect() as connection:
        connection.execute("SET gateway.cache = off")
        (report,) = connection.execute(f"EXPLAIN (FORMAT JSON, ANALYZE {analyze}) {query}").fetchone()[0]
    top = report["Plan"]
    (scan,) = top["Plans"]
    assert top["Description"] == "Aggregate by region, kind"
    assert "Joined and partly aggregated while reading" in scan["Details"]
    assert top["Plan Rows"] < scan["Plan Rows"]


def test_equal_strings_with_different_codes_are_one_group(tmp_path):
    """Cutting the padding off char(n) leaves a dictionary with repeats."""
    codes = np.tile(["a", "a ", "b  ", "b", None], 30_000)
    for name in ("t", "d"):
        rows = pa.table({"id": np.arange(len(codes)), "code": pa.array(codes, pa.string())})
        (tmp_path / name).mkdir()
        orc.write_table(rows, tmp_path / name / "0.orc", dictionary_key_size_threshold=1)
    columns = {"id": "bigint", "code": "char(3)"}
    with serving_orc(tmp_path, {"t": columns, "d": columns}) as server, server.connect() as connection:
        for cache, source in product(("off", "columns", "on", "on", "on"), ("t d", "t JOIN d USING (id)")):
            connection.execute(f"SET gateway.cache = {cache}")
            rows = connection.execute(
                f"SELECT d.code, count(*) FROM {source} GROUP BY 1 ORDER BY 1"
            ).fetchall()
            assert rows == [("a  ", 60_000), ("b  ", 60_000), (None, 30_000)]


OPERATORS = ["=", "<>", "<", "<=", ">", ">="]
VALUES = {
    "shop": ["-1", "3", "40000"],
    "day": ["'1970-01-20'", "TIMESTAMP '1970-02-01 12:00'", "'infinity'"],
    "kind": ["'a'", "'b'", "'zz'"],
    "paid": ["true", "false"],
    "serial": ["0", "2047", "2048", "70000", "2147483647"],
    "huge": ["0", "9223372036854775807", "-4611686018427387904"],
    "price": ["0", "1.25", "1.255", "-9.99", "99999999"],
    "weight": ["0", "-3.25", "'NaN'"],
    "note": ["'n8'", "'n'"],
    "sold": ["'1970-01-01 03:00'", "DATE '1970-01-01'"],
    "extract(year FROM day)": ["1969", "1970"],
    "date_trunc('hour', sold)": ["'1970-01-01 03:00'", "'1970-01-01 03:30'"],
    "sold::date": ["'1969-12-31'"],
}
PATTERNS = ["%a%", "%é\\_3", "n_b%", "%1%2%", "%é_1", "b", "%", "%3n%", "_"]


def condition(rng, depth=2):
    column, values = rng.choice(list(VALUES.items()))
    negation = rng.choice(["", "NOT "])
    forms = [
        *(f"{column} {rng.choice(OPERATORS)} {rng.choice(values)}" for _ in range(3)),
        f"{column} {negation}IN ({', '.join(rng.choices(values, k=3))})",
        f"{column} IS {negation}NULL",
        f"{rng.choice(['note', 'kind'])} {negation}LIKE '{rng.choice(PATTERNS)}'",
        f"qty {rng.choice(OPERATORS)} shop",
        f"CASE WHEN {column} IN ({rng.choice(values)}) THEN false ELSE true END",
        f"CASE WHEN {column} {rng.choice(OPERATORS)} {rng.choice(values)} THEN true ELSE false END",
    ]
    if depth and rng.random() < 0.6:
        word = rng.choice(["AND", "AND", "OR"])
        return f"{negation}({condition(rng, depth - 1)} {word} {condition(rng, depth - 1)})"
    return rng.choice(forms)


@pytest.mark.parametrize("cache", ["off", "columns"])
def test_scans_keep_exactly_the_rows_that_postgres_does(lake, postgres, cache):
    rng = random.Random(cache)
    with lake.connect() as connection:
        connection.execute(f"SET gateway.cache = {cache}")
        for _ in range(120):
            query = f"SELECT count(*), sum(serial), max(note), min(price) FROM f WHERE {condition(rng)}"
            assert raw_rows(connection, query) == raw_rows(postgres, query), query


CHAIN = ", ".join(
    f"c{n} AS (SELECT a.shop FROM c{n - 1} a JOIN c{n - 1} b USING (shop))" for n in range(1, 21)
)
REWRITTEN = [
    # Keys that the column cannot hold, that are far apart, that repeat, and that are strings.
    "SELECT count(*) FROM f JOIN (VALUES (1), (9999999999)) v(k) ON serial = k",
    "SELECT note FROM f WHERE huge IN (SELECT huge FROM f WHERE serial % 9000 = 1)",
    "SELECT count(*) FROM f JOIN twins t USING (shop) WHERE label <> 'z'",
    "SELECT serial FROM f WHERE note IN (SELECT note FROM f WHERE serial < 9)",
    "SELECT a.serial, b.qty FROM f a LEFT JOIN f b ON b.serial = a.qty AND b.paid WHERE a.serial < 99",
    "SELECT serial FROM f a WHERE serial < 99 "
    "AND NOT EXISTS (SELECT FROM f b WHERE b.serial = a.qty AND b.paid)",
    "SELECT count(*) FROM f, shops s, twins t WHERE f.shop = s.shop AND t.shop = s.staff AND s.region = 'a'",
    # A dimension of which each batch of facts reaches only a part.
    "SELECT d.serial, count(*) FROM f JOIN f d USING (serial) WHERE d.serial % 20 = 7 GROUP BY 1",
    "SELECT d.serial, sum(f.qty) FROM f JOIN f d ON d.serial = f.qty WHERE d.serial < 9000 GROUP BY 1",
    # Values that overflow.
    "SELECT sum(serial * serial) FROM f",
    "SELECT sum(huge * 4) FROM f",
    "SELECT sum(weight * 1e308) FROM f",
    "SELECT sum(weight * 1e-300 * 1e-300) FROM f",
    "SELECT sum(qty + 1), sum(qty + 2), sum(qty + 2147483640) FROM f",
    "SELECT sum(huge + 1), sum(huge - 2), sum(huge + 3) FROM f",
    "SELECT sum(qty + 1), sum(qty + 2), sum(qty + 3) FROM f WHERE qty IS NULL",
    "SELECT shop, shop - 1, 10 / (shop + 5), 'x', count(*) FROM f GROUP BY 1, 2, 3, 4",
    "SELECT serial, serial - 1, count(*) n FROM f GROUP BY 1, 2 ORDER BY n DESC, 1 LIMIT 3",
    "SELECT serial, serial * 30000, min(serial) n FROM f GROUP BY 1, 2 ORDER BY n LIMIT 3",
    "SELECT sum(CASE WHEN price > 0 THEN serial * serial END) FROM f",
    "SELECT sum(CASE WHEN serial < 9 THEN serial * serial END) FROM f",
    "SELECT count(*) FROM f WHERE serial * serial > price",
    "SELECT count(weight / qty) FROM f",
    "SELECT sum(0 / (weight * 1e308)) FROM f",
    "SELECT count(*) FILTER (WHERE weight * 1e308 > qty) FROM f",
    "SELECT sum(price::numeric(2,2)), sum(1) FROM f",
    "SELECT sum((price * 0.1)::numeric(2,3)) FROM f",
    "SELECT sum((weight / 100)::numeric(2,3)) FROM f",
    "SELECT sum((price * 0.001)::numeric(2,3)) FROM f",
    "SELECT sum(serial::int2) FROM f",
    "SELECT sum(coalesce(day, 'infinity') - DATE '1970-01-01') FROM f",
    "SELECT count(*) FILTER (WHERE sold::timestamp(0) > sold) FROM f",
    "SELECT sum(serial * s.staff * 20000) FROM f JOIN shops s USING (shop)",
    f"SELECT sum({'greatest(price, abs(' * 12}qty{'))' * 12}) FROM f",
    "SELECT "
    + "".join(f"CASE WHEN serial < {n}000 THEN {n} ELSE " for n in range(40))
    + f"price + 99{' END' * 40}, "
    "count(*) FROM f GROUP BY 1",
    # Top-N.
    "SELECT n FROM (SELECT huge, count(*) n FROM f GROUP BY 1 ORDER BY n DESC LIMIT 7 OFFSET 2) g",
    "SELECT n FROM (SELECT serial, sum(qty) n FROM f GROUP BY 1 ORDER BY n NULLS FIRST LIMIT 5000) g",
    "SELECT n FROM (SELECT serial, min(qty) n FROM f GROUP BY 1 ORDER BY n LIMIT 2500) g",
    "SELECT count(*) FROM (SELECT serial FROM f GROUP BY 1 ORDER BY max(qty) FETCH FIRST 2 ROWS WITH TIES) g",
    "SELECT * FROM f ORDER BY huge LIMIT 5",
    "SELECT note, price FROM f ORDER BY qty DESC, serial LIMIT 5 OFFSET 3",
    "SELECT note, price FROM f ORDER BY qty DESC NULLS LAST, serial LIMIT 2000",
    "SELECT note FROM f ORDER BY qty NULLS FIRST, serial LIMIT 4000",
    "SELECT kind, sold FROM f WHERE serial % 50000 = 0 ORDER BY note LIMIT 9",
    "SELECT kind, sold FROM f ORDER BY note, serial LIMIT 9",
    # DISTINCT, and medians.
    "SELECT DISTINCT kind, paid, 1, qty > price FROM f",
    "SELECT DISTINCT 1 FROM f WHERE qty > 99",
    "SELECT DISTINCT region, shop, shop FROM f LEFT JOIN shops USING (shop) ORDER BY 2 DESC, 1 LIMIT 4",
    "SELECT DISTINCT ON (kind) kind, serial FROM f ORDER BY kind, serial DESC",
    "SELECT shop, (SELECT DISTINCT paid FROM f WHERE f.shop = s.shop AND paid) FROM shops s",
    "SELECT serial % 700, percentile_disc(ARRAY[0, 0.07, 0.9]) WITHIN GROUP (ORDER BY huge DESC), "
    "percentile_disc(0.3) WITHIN GROUP (ORDER BY price * 99991), "
    "percentile_disc(1) WITHIN GROUP (ORDER BY shop), "
    "percentile_cont(0.95) WITHIN GROUP (ORDER BY CASE WHEN qty = 1 THEN 'NaN' ELSE weight / 3 END) "
    "FILTER (WHERE item <= serial % 700) FROM f GROUP BY 1",
    "SELECT serial / 9, percentile_cont(0.5) WITHIN GROUP (ORDER BY price / 7), "
    "percentile_cont(0.5) WITHIN GROUP (ORDER BY weight / 3 DESC) FILTER (WHERE paid) "
    "FROM f WHERE serial < 9000 GROUP BY 1",
    "SELECT serial / 4, percentile_cont(0.5) WITHIN GROUP (ORDER BY "
    "('{NaN,Infinity,-Infinity,1e308,-1e308,2}'::float8[])[abs(qty) % 7]) "
    "FROM f WHERE serial < 2000 GROUP BY 1",
    # Correlated aggregates.
    "SELECT shop FROM shops s WHERE 0 = (SELECT count(*) FROM f WHERE f.shop = s.shop AND qty > 40)",
    "SELECT shop FROM shops s WHERE (SELECT coalesce(max(qty), 7) FROM f WHERE f.shop = s.shop) = 7",
    "SELECT shop FROM shops s WHERE staff > (SELECT avg(qty) / 2 FROM f WHERE s.staff = f.shop) OR shop = 20",
    "SELECT shop FROM shops s WHERE shop = 1 AND 0 < (SELECT sum(6 / f.shop) FROM f WHERE f.shop = s.shop)",
    # Shared work.
    "SELECT (SELECT sum(qty) FROM f WHERE paid), (SELECT sum(shop) FROM f WHERE paid), "
    "(SELECT sum(qty) FROM f WHERE NOT paid), (SELECT sum(qty * 1.0) FROM f WHERE paid), "
    "(SELECT sum(qty * 1.00) FROM f WHERE paid)",
    "SELECT * FROM (SELECT shop, sum(qty) FROM f GROUP BY 1) a "
    "FULL JOIN (SELECT shop, count(*), sum(qty) FROM f GROUP BY 1) b USING (shop)",
    "SELECT * FROM (SELECT shop, sum(qty) FROM f GROUP BY 1) a, "
    "(SELECT version, sum(qty) FROM f GROUP BY 1) b",
    "WITH y AS (SELECT shop, version, sum(qty) q FROM f GROUP BY 1, 2) "
    "SELECT * FROM y a JOIN y b USING (shop) WHERE a.version = 1 AND b.version = 1 + 1 AND a.q > 0",
    "WITH y AS (SELECT shop, version, sum(qty) q FROM f GROUP BY 1, 2) "
    "SELECT * FROM y a LEFT JOIN y b ON a.shop = b.shop AND b.version = 2",
    "WITH p AS (SELECT a.serial k FROM f a, f b WHERE a.serial = b.qty AND a.kind <> b.kind) "
    "SELECT shop FROM shops WHERE shop IN (SELECT k FROM p) AND staff IN (SELECT k FROM p)",
    "WITH n AS (SELECT qty FROM f WHERE qty <> 0) "
    "SELECT count(*) FROM n WHERE 9 / qty > 1 AND qty IN (SELECT qty FROM n WHERE 9 / qty < 9)",
    f"WITH c0 AS (SELECT shop FROM shops), {CHAIN} SELECT * FROM c20",
]


@pytest.mark.parametrize("query", REWRITTEN, ids=lambda query: query[:60])
def test_rewrites_keep_answers_and_errors(lake, postgres, query):
    expected = raw_rows(postgres, query)
    with lake.connect() as connection:
        for cache in ("off", "columns", "on", "on"):
            connection.execute(f"SET gateway.cache = {cache}")
            assert raw_rows(connection, query) == expected, cache


CLICKS = [
    "SELECT kind, count(*), sum(qty), sum(price), sum(weight), min(item), count(qty) FROM f {} GROUP BY 1",
    "SELECT count(*), sum(qty), max(price) FROM f {}",
    "SELECT kind, sum(coalesce(price, 0)), avg(CASE WHEN paid THEN price ELSE 0 END) FROM f {} GROUP BY 1",
    "SELECT paid, sum(price / nullif(qty, 0)), avg(qty / 7.0) FROM f {} GROUP BY 1",
    "SELECT paid, shop, sum(qty) s FROM f {} GROUP BY 1, 2 ORDER BY 1 DESC, s NULLS FIRST, 2 LIMIT 7",
    "SELECT region, sum(item), avg(qty) FROM f JOIN shops USING (shop) {} GROUP BY 1 ORDER BY 1 LIMIT 2",
    "SELECT date_trunc('month', day), count(*) FROM f {} GROUP BY 1 ORDER BY 1 DESC NULLS LAST LIMIT 2",
    "SELECT kind, sum(qty)::float8 / count(*), rank() OVER (ORDER BY sum(item)) FROM f {} GROUP BY 1",
    "SELECT DISTINCT count(*) > 9000 FROM f {} AND version % 3 < 2 GROUP BY kind HAVING sum(item) > 5",
]


@pytest.mark.parametrize("chart", CLICKS)
def test_clicks_get_postgres_answers_from_rollups(lake, postgres, chart):
    with lake.connect() as connection:
        for where in ("version > 0", "version IN (0, 2)", *(f"version = {n}" for n in (3, 1, 9, 2, 0))):
            query = chart.format(f"WHERE {where}")
            assert raw_rows(connection, query) == raw_rows(postgres, query), query
        assert last_run(connection)["served_from"] == "rollup"


def test_a_new_chart_uses_the_rollup_of_one_with_more_keys_and_measures(lake, postgres):
    source = "FROM f JOIN days USING (day)"
    with lake.connect() as connection:
        for item in range(4):
            connection.execute(
                f"SELECT season, paid, sum(qty), max(shop) {source} WHERE item > {item} GROUP BY 1, 2"
            )
        for query, is_shared in {
            f"SELECT paid, max(shop) {source} WHERE item = 5 GROUP BY 1": True,
            f"SELECT sum(qty) {source} WHERE season = 'wet'": True,
            f"SELECT paid, max(qty) {source} GROUP BY 1": False,
            f"SELECT kind, sum(qty) {source} GROUP BY 1": False,
            "SELECT paid, sum(qty) FROM f LEFT JOIN days USING (day) GROUP BY 1": False,
        }.items():
            assert raw_rows(connection, query) == raw_rows(postgres, query), query
            assert (last_run(connection)["served_from"] == "rollup") == is_shared, query


def test_a_rollup_does_not_wrap_long_intervals(lake, postgres):
    query = "SELECT kind, count(DISTINCT shop), sum(item * INTERVAL '100 hours') FROM f "
    query += "WHERE version = {} GROUP BY 1"
    with lake.connect() as connection:
        for version in range(4):
            assert raw_rows(connection, query.format(version)) == raw_rows(postgres, query.format(version))


@pytest.mark.parametrize("shape", ["spread", "mostly one value"])
def test_strings_of_every_length_are_grouped_and_compared_whole(tmp_path, shape):
    """Short ones are packed into words, so these differ only in their length or in one byte."""
    rng = np.random.default_rng(8)
    stems = ["a" * size for size in range(35)] + ["é" * size for size in range(1, 10)]
    tricky = [*stems, *(f"{'a' * at}b{'a' * (size - at)}" for size in range(34) for at in range(size + 1))]
    words = np.array([*tricky, *(f"{n:x}" * (n % 7) for n in range(40_000))], object)
    values = np.where(rng.random(ROWS) < 0.2, rng.choice(words[: len(tricky)], ROWS), rng.choice(words, ROWS))
    values[rng.random(ROWS) < (0.01 if shape == "spread" else 0.8)] = None if shape == "spread" else ""
    write_orc(tmp_path / "t" / "0.orc", {"s": pa.array(values, pa.string())}, stripe_rows=30_000)
    counts = Counter(values.tolist())
    with serving_orc(tmp_path, {"t": {"s": "text"}}) as server, server.connect() as connection:
        for cache in ("off", "columns", "columns"):
            connection.execute(f"SET gateway.cache = {cache}")
            assert dict(connection.execute("SELECT s, count(*) FROM t GROUP BY 1").fetchall()) == counts
            for size in (1, 1, 1, 2, 3, 7, 8):
                wanted = [str(each) for each in rng.choice(stems[:19], size, replace=False)]
                listed, matches = ", ".join(f"'{x}'" for x in wanted), sum(counts[x] for x in wanted)
                for test, count in (("IN", matches), ("NOT IN", ROWS - counts[None] - matches)):
                    query = f"SELECT count(*) FROM t WHERE s {test} ({listed})"
                    assert connection.execute(query).fetchone() == (count,), query


@pytest.mark.parametrize(
    "query",
    [
        "SELECT DISTINCT region, kind FROM f JOIN shops USING (shop)",
        "SELECT region, sum(coalesce(price, 0)) FROM f JOIN shops USING (shop) WHERE price > qty GROUP BY 1",
        "SELECT CASE WHEN price < 0 THEN 'loss' ELSE 'gain' END, stddev(price) FROM f GROUP BY 1",
        "SELECT sum(price * staff - qty) FROM f JOIN shops USING (shop)",
        "SELECT kind, avg(CASE WHEN qty = 0 THEN NULL ELSE price::float8 / qty END) FROM f GROUP BY 1",
    ],
)
def test_usual_charts_are_aggregated_in_the_scan(lake, query):
    with lake.connect() as connection:
        connection.execute("SET gateway.cache = off")
        assert "aggregated while reading" in str(connection.execute(f"EXPLAIN ANALYZE {query}").fetchall())


def test_explain_shows_a_computed_key_by_its_expression(lake):
    with lake.connect() as connection:
        plan = connection.execute(
            "EXPLAIN SELECT count(*) FROM f JOIN shops s USING (shop) GROUP BY staff / 2"
        )
        assert "Aggregate by (staff / 2)" in str(plan.fetchall())
