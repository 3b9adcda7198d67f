"""Random charts. A chart is a query with controls, and each click gives the controls other values."""

import re

# What `<name>` may stand for in a click.
_CONTROLS = {
    "year": ["2022", "2023", "2024", "2025"],
    "shop": ["0", "1", "3", "7", "10", "99"],
    "small": ["0", "1", "2", "3"],
    "qty": ["0", "5", "40", "88", "99999999999"],
    "price": ["0", "99.99", "400", "400.005", "1e3"],
    "day": [
        "'2022-01-01'",
        "'2022-10-30'",
        "'2023-03-26'",
        "'2023-12-31'",
        "'2024-02-29'",
        "'2024-11-03 01:30'",
    ],
    "month": ["'2022-11-01'", "'2023-01-01'", "'2023-04-01'", "'2024-03-01'"],
    "kind": ["'a'", "'a '", "'B'", "'é'", "''", "'none'"],
    "code": ["'x'", "'xy '", "'xyz'", "'xyzz'"],
    "region": ["'north'", "'south'", "'east '"],
    "colour": ["'red'", "'tan'", "'blue'"],
    "season": ["'wet'", "'dry'"],
    "span": ["'1 day'", "'24 hours'", "'30 days'", "'1 mon 1 day 04:10'"],
}
# By alias: the join, and the keys, filters and measures that it allows.
_DIMENSIONS = {
    "s": (
        "shops s ON s.shop = f.shop",
        ["s.region", "s.staff", "s.opened::date", "s.staff > <small>", "12 / nullif(s.staff, 0)"],
        ["s.region = <region>", "s.staff >= <small>", "s.region IN (<region>, <region>)", "s.opened < <day>"],
        ["sum(s.staff)", "max(s.opened)", "avg(s.staff)", "count(DISTINCT s.region)"],
    ),
    "i": (
        "items i ON f.item = i.item",
        ["i.colour", "i.cost", "upper(i.colour) || f.code"],
        ["i.colour = <colour>", "i.cost > <small>", "i.item < <qty>", "i.colour IS DISTINCT FROM <colour>"],
        ["sum(f.qty * i.cost)", "min(i.colour)", "sum(f.price - i.cost)"],
    ),
    "d": (
        "days d ON d.day = f.day",
        ["d.year", "d.season", "date_trunc('quarter', d.day)", "to_char(d.day, 'Dy')"],
        ["d.year = <year>", "d.season = <season>", "d.day >= <month>", "d.day BETWEEN <month> AND <month>"],
        ["count(d.season)", "min(d.day)"],
    ),
}
_MONTHS = [f"date_trunc('month', f.{column})" for column in ("stamped", "day", "started")]
_KEYS = [
    *("f.shop", "f.yr", "f.kind", "f.code", "f.paid", "f.clock", "f.token", "f.span", "f.light", "f.free"),
    *("f.extra -> 'tier'", "f.extra ->> 'tier'", "f.qty / 25", "f.qty > <qty>", "split_part(f.url, '/', 4)"),
    *("extract(hour FROM f.stamped)", "extract(year FROM f.stamped)::int", "date_part('quarter', f.day)"),
    *("to_char(f.stamped, 'YYYY-Q')", "CASE WHEN f.price > <price> THEN 'high' ELSE f.kind END", *_MONTHS),
]
_FILTERS = [
    *("f.yr = <year>", "f.yr >= <year>", "f.yr IN (<year>, <year>)", "f.shop = <shop>", "f.shop <> <shop>"),
    *("f.shop IN (<shop>, <shop>, <shop>)", "f.shop NOT IN (<shop>, <shop>)", "f.kind = <kind>", "f.paid"),
    *("f.code = <code>", "f.code::text <> <code>", "f.kind IN (<kind>, <kind>) OR f.kind IS NULL"),
    *("f.qty > <qty>", "f.price <= <price>", "f.weight > <qty>", "f.span >= <span>", "f.span = <span>"),
    *("f.day >= <day>", "f.stamped < <day>", "f.stamped::date = <month>", "f.started >= TIMESTAMPTZ <day>"),
    *("extract(year FROM f.stamped) = <year>", "date_trunc('month', f.stamped) = <month>"),
    *("date_trunc('month', f.day) >= <month>", "f.url LIKE '%/1/%'", "f.extra @> '{\"tier\": 1}'"),
    "f.shop IN (SELECT shop FROM shops WHERE region = <region>)",
    "NOT EXISTS (SELECT FROM items x WHERE x.item = f.item AND x.colour = <colour>)",
    "f.day >= (SELECT min(day) FROM days WHERE year = <year>)",
]
_EXTREMES = ["shop", "huge", "price", "rate", "day", "started", "stamped", "kind", "code", "weight", "yr"]
# Those that the files' statistics may answer.
_SUMMARIES = [
    *("count(*)", "count(f.qty)", "count(f.kind)", "sum(f.qty)", "sum(f.price)", "sum(f.huge)", "avg(f.qty)"),
    *(f"{name}(f.{column})" for name in ("min", "max") for column in _EXTREMES),
]
_CONTROLS["summary"] = _SUMMARIES
_NUMBERS = [
    *(
        "count(*)",
        "sum(f.qty)",
        "sum(f.price)",
        "sum(f.huge)",
        "sum(f.weight)",
        "avg(f.shop)",
        "avg(f.price)",
    ),
    *("max(f.price)", "min(f.qty)", "count(f.weight)", "round(avg(f.qty), 2)", "avg(f.huge)", "sum(f.rate)"),
]
_MEASURES = [
    *("stddev(f.qty)", "var_pop(f.price)", "stddev_pop(f.rate)", "round(stddev(f.weight)::numeric, 5)"),
    *(
        "sum(f.price) / nullif(sum(f.qty), 0)",
        "sum(f.weight) / nullif(sum(f.qty), 0)",
        "count(f.qty)::float8 / count(*)",
        "sum(f.price / 100)",
        "avg(f.qty / 8.0)",
        "sum(f.price * f.qty)",
    ),
    *("sum(f.price / nullif(f.qty, 0))", "sum(f.free)", "avg(f.free)", "max(f.free)", "avg(f.weight)"),
    *(
        "sum(f.light)",
        "avg(f.light)",
        "sum(f.span)",
        "avg(f.span)",
        "max(f.span)",
        "sum(f.ended - f.started)",
    ),
    *("avg(f.ended - f.started)", "max(f.clock)", "min(f.url)", "bool_and(f.paid)", "bit_or(f.who)"),
    *(
        "count(DISTINCT f.who)",
        "count(DISTINCT f.token)",
        "sum(DISTINCT f.qty)",
        "array_agg(DISTINCT f.code)",
    ),
    *("string_agg(DISTINCT f.kind, ',')", "percentile_cont(0.9) WITHIN GROUP (ORDER BY f.weight)"),
    *("percentile_disc(0.5) WITHIN GROUP (ORDER BY f.span)", "sum(f.qty) FILTER (WHERE f.kind = <kind>)"),
    *("sum(CASE WHEN f.yr = <year> THEN f.price ELSE 0 END)", "sum(f.qty + 1)", "max(f.stamped + f.span)"),
    *(
        "sum(coalesce(f.price, 0))",
        "count(*) FILTER (WHERE f.price > f.qty)",
        "sum(greatest(f.price, f.qty))",
    ),
    *(_SUMMARIES + _NUMBERS),
]


def click(chart, rng):
    return re.sub(r"<([a-z]+)>", lambda control: rng.choice(_CONTROLS[control[1]]), chart)


def _source(rng, aliases, filters):
    """The FROM and WHERE clauses."""
    joins = (f" {rng.choice(['INNER', 'INNER', 'LEFT'])} JOIN {_DIMENSIONS[each][0]}" for each in aliases)
    where = f" WHERE {' AND '.join(f'({each})' for each in filters)}" if filters else ""
    return f"FROM sales f{''.join(joins)}{where}"


def _offered(aliases, kind):
    return [each for alias in aliases for each in _DIMENSIONS[alias][kind]]


def _grouped(keys, measures, source, group="{}"):
    outputs = [f"{each} AS {'km'[n >= len(keys)]}{n}" for n, each in enumerate([*keys, *measures])]
    positions = ", ".join(str(n + 1) for n in range(len(keys)))
    return f"SELECT {', '.join(outputs)} {source}" + (f" GROUP BY {group.format(positions)}" if keys else "")


def _anything(rng, fewest_keys=0, first_measures=()):
    aliases = rng.sample(list(_DIMENSIONS), rng.choice([0, 0, 1, 1, 2]))
    keys = rng.sample(_KEYS + 3 * _offered(aliases, 1), rng.randint(fewest_keys, 2))
    filters = rng.sample(_FILTERS + 3 * _offered(aliases, 2), rng.randint(1, 2))
    measures = [*first_measures, *rng.sample(_MEASURES + _offered(aliases, 3), rng.randint(1, 3))]
    return keys, measures, _source(rng, aliases, filters)


def totals(rng):
    return _grouped([], ["<summary>", rng.choice(_SUMMARIES[:7])], "FROM sales f")


def star(rng):
    aliases = rng.sample(list(_DIMENSIONS), rng.randint(1, 3))
    keys = rng.sample(_offered(aliases, 1) + _KEYS[:5], rng.randint(1, 2))
    return _grouped(keys, rng.sample(_NUMBERS, 3), _source(rng, aliases, rng.sample(_offered(aliases, 2), 1)))


def breakdown(rng):
    return _grouped(*_anything(rng))


def subtotals(rng):
    return _grouped(*_anything(rng, 1), rng.choice(["ROLLUP ({})", "CUBE ({})", "GROUPING SETS ({}, ())"]))


def top(rng):
    ranked = rng.choice([*_NUMBERS, "stddev(f.price)", "sum(f.price) / count(*)", "avg(f.qty)"])
    keys, measures, source = _anything(rng, first_measures=[ranked])
    keys = [*keys, rng.choice(["f.who", "f.item", "f.url", "f.day"])]
    having = rng.choice(["", " HAVING avg(f.price) > <price>", " HAVING count(*) > <small>"])
    direction = rng.choice(["", "DESC", "DESC NULLS LAST"])
    ties = ", ".join(f"k{n}" for n in range(len(keys)))
    return f"{_grouped(keys, measures, source)}{having} ORDER BY m{len(keys)} {direction}, {ties} LIMIT 7"


def trend(rng):
    keys, _, source = _anything(rng)
    keys = [rng.choice(_MONTHS), *keys[:1]]
    value, series = f"m{len(keys)}", "PARTITION BY k1" if len(keys) > 1 else ""
    windows = [
        f"sum({value}) OVER ({series} ORDER BY k0 RANGE BETWEEN '1 year' PRECEDING AND '1 year' PRECEDING)",
        f"avg({value}) OVER ({series} ORDER BY k0 DESC RANGE '2 months' PRECEDING)",
        f"sum({value}) OVER ({series} ORDER BY k0)",
        f"{value} - lag({value}) OVER ({series} ORDER BY k0)",
        f"{value} / nullif(sum({value}) OVER (PARTITION BY k0), 0)",
        f"rank() OVER (PARTITION BY k0 ORDER BY {value} DESC)",
    ]
    groups = _grouped(keys, [rng.choice(_NUMBERS)], source)
    return f"SELECT *, {', '.join(rng.sample(windows, 2))} FROM ({groups}) t"


def comparison(rng):
    """Each group beside a total, as a level-of-detail expression gives."""
    keys, _, source = _anything(rng, 1)
    measure = [rng.choice(_NUMBERS)]
    other = _grouped(keys[:1], measure, source)
    return (
        f"SELECT a.*, b.m1 FROM ({_grouped(keys, measure, source)}) a "
        f"{rng.choice(['INNER', 'LEFT'])} JOIN ({other}) b ON a.k0 IS NOT DISTINCT FROM b.k0"
    )


def details(rng):
    aliases = rng.sample(list(_DIMENSIONS), rng.randint(1, 2))
    filters = ["f.who < <shop>", *rng.sample(_offered(aliases, 2), 1), rng.choice(_FILTERS)]
    shown = rng.sample(_KEYS + _offered(aliases, 1), 4)
    return f"SELECT {rng.choice(['', 'DISTINCT '])}{', '.join(shown)} {_source(rng, aliases, filters)}"


KINDS = (totals, star, breakdown, subtotals, top, trend, breakdown, comparison, details, breakdown)
