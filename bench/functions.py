"""A table with a column of each type, and a query over it for every function, operator and cast."""

import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
from pyarrow import orc

from bench.datasets import Dataset, kept
from gateway.planner import functions
from gateway.planner.binder.calls import INTERNAL
from gateway.planner.functions.signature import CASTS, SIGNATURES, Signature

# Each column's type and its value in row `n`. `r` is a random number below 10^9.
_COLUMNS = {
    "n": ("integer", "n"),
    "g": ("integer", "n // 100"),
    "i2": ("smallint", "r % 100 + 1"),
    "i4": ("integer", "r % 20000 + 1"),
    "i8": ("bigint", "r + 1"),
    "price": ("numeric(9,2)", "(r % 99999 + 1) / 100"),
    "f4": ("real", "(r % 9973 + 1) / 10000"),
    "f8": ("double precision", "(r + 1) / 1000000001"),
    "flag": ("boolean", "r % 3 = 0"),
    "phrase": (
        "text",
        "'Order ' || r % 1000000 || ' of the ' || ['north', 'south', 'Café'][r % 3 + 1] || ' shop'",
    ),
    "code": ("char(12)", "'C' || r % 1000000"),
    "digits": ("text", "r % 30000"),
    "day": ("date", "DATE '2000-01-01' + CAST(r % 9000 AS INTEGER)"),
    "moment": ("timestamp", "make_timestamp((946684800 + r % 800000000) * 1000000)"),
    "instant": ("timestamptz", "make_timestamptz((946684800 + r % 700000000) * 1000000)"),
    "stamp": ("text", "make_timestamp((946684800 + r % 800000000) * 1000000)"),
    "doc": (
        "jsonb",
        """'{"a": ' || r % 1000000 || ', "b": "x' || r % 7 || '", "c": [1, ' || r % 9 || ']}'""",
    ),
}
_ENGINE_TYPES = {"jsonb": "text", "char(12)": "text"}
# By type, a first and a later argument.
_ARGUMENTS = {
    "int2": ("i2", "3::int2"),
    "int4": ("i4", "3"),
    "int8": ("i8", "3::int8"),
    "numeric": ("price", "1.7"),
    "float4": ("f4", "f4"),
    "float8": ("f8", "f8"),
    "bool": ("flag", "true"),
    "text": ("phrase", "'th'"),
    "varchar": ("phrase::varchar", "'th'"),
    "bpchar": ("code", "'C1'::bpchar"),
    "bytea": ("convert_to(phrase, 'UTF8')", "'th'::bytea"),
    "date": ("day", "DATE '2010-01-01'"),
    "time": ("moment::time", "TIME '12:00'"),
    "timestamp": ("moment", "TIMESTAMP '2010-01-01'"),
    "timestamptz": ("instant", "TIMESTAMPTZ '2010-01-01'"),
    "interval": ("i4 * INTERVAL '1 minute'", "INTERVAL '1 day'"),
    "json": ("doc::json", "'{}'::json"),
    "jsonb": ("doc", """'{"b": "x1"}'::jsonb"""),
    "jsonpath": ("", "'$.a > 5'"),
    "name": ("", "'UTF8'"),
    "text[]": ("ARRAY[phrase, digits]", "ARRAY['a']"),
    "int4[]": ("", "ARRAY[3]"),
    "float8[]": ("ARRAY[0.25, 0.75]::float8[]", ""),
    **dict.fromkeys(("any", "anyelement", "anynonarray", "anycompatible"), ("i4", "i4")),
    **dict.fromkeys(("anyarray", "anycompatiblearray"), ("ARRAY[i4, g, 3]", "ARRAY[3, g]")),
}
# Arguments by position, where those of the type will not do. The key is matched with `name(type,type)`.
_SPECIAL = {
    r"(extract|date_part|date_trunc)\(text,(time|interval)\b": {0: "'hour'"},
    r"extract|date_part|date_trunc": {0: "'month'", 2: "'Asia/Tokyo'"},
    r"date_bin": {0: "INTERVAL '15 minutes'"},
    r"timezone\(text": {0: "'America/New_York'"},
    r"timezone\(interval": {0: "INTERVAL '2 hours'"},
    r"date_add|date_subtract": {2: "'Asia/Tokyo'"},
    r"to_char\(interval": {1: "'HH24:MI'"},
    r"to_char\(time": {1: "'YYYY-MM-DD HH24:MI'"},
    r"to_char": {1: "'FM999G999G999D00'"},
    r"to_number": {0: "digits", 1: "'99999'"},
    r"to_(date|timestamp)\(text": {0: "stamp", 1: "'YYYY-MM-DD HH24:MI:SS'"},
    r"to_timestamp": {0: "i8::float8"},
    r"make_time\(": {0: "i4 % 24"},
    r"make_(date|timestamp)": {0: "1900 + i2", 6: "'Asia/Tokyo'"},
    r"make_interval": {0: "i2::int"},
    r"exp\(num": {0: "price * 0.01"},
    r"factorial": {0: "i8 % 20"},
    r"acosh": {0: "f8 + 1"},
    r"chr": {0: "i2 + 32"},
    r"log\(numeric,": {0: "2.0", 1: "price"},
    r"width_bucket\(any": {1: "ARRAY[10, 100, 1000]"},
    r"width_bucket\(float8": {1: "0", 2: "1"},
    r"width_bucket": {1: "0", 2: "1000"},
    r"random\(": {0: "1"},
    r"regexp_replace\(text,text,text,(int4,int4,)?text": {1: r"'\d+'", 3: None, 4: "1", 5: "'i'"},
    r"regexp_(like|match|matches|split\w+)\(": {1: r"'\d+'", 2: "'i'"},
    r"regexp_count": {1: r"'\d+'", 3: "'i'"},
    r"regexp_substr": {1: r"'\d+'", 3: "1", 4: "'i'", 5: "0"},
    r"regexp_instr": {1: r"'\d+'", 3: "1", 4: "0", 5: "'i'", 6: "0"},
    r"regexp_replace|substring\(text,text\)": {1: r"'\d+'"},
    r"substring\(text,text,text": {1: """'%#"[0-9]+#"%'""", 2: "'#'"},
    r"!?~~": {1: "'%th%'"},
    r"(like|similar_to)_escape": {1: "'#'"},
    r"split_part|string_to_": {1: "' '"},
    r"[lr]pad": {1: "40"},
    r"(is_)?normalized?\(": {1: "'NFC'"},
    r"encode": {1: "'base64'"},
    r"decode": {0: "md5(phrase)", 1: "'hex'"},
    r"set_bit": {2: "1"},
    r"parse_ident": {0: "code::text"},
    r"format\(text,": {0: "'%s items'"},
    r"concat_ws": {0: "'-'", 1: "phrase"},
    r"jsonb?_array_(elements|length)\w*\(json\)": {0: "doc::json -> 'c'"},
    r"jsonb?_array_(elements|length)|(-|jsonb_delete)\(jsonb,int4": {0: "doc -> 'c'"},
    r"jsonb_path": {2: "'{}'"},
    r"jsonb_insert": {1: "ARRAY['z']"},
    r"jsonb?_object\(": {1: "ARRAY['a', 'b']"},
    r"jsonb?_object_agg": {0: "n"},
    r"(->>?|jsonb?_extract_path\w*|\?|jsonb_exists)\(\w+,text\)": {1: "'a'"},
    r"array_(length|upper|lower)|generate_subscripts": {1: "1"},
    r"ntile": {0: "4"},
    r"percentile_\w+\(float8,": {0: "0.5"},
    r"(rank|dense_rank|percent_rank|cume_dist)\(any": {0: "500"},
    r"generate_series\((int|num)": {0: "i2 % 3"},
    r"generate_series\(timestamptz": {1: "instant + INTERVAL '2 days'", 3: "'Asia/Tokyo'"},
    r"generate_series": {1: "moment + INTERVAL '2 days'"},
    r"\*\(int2": {0: "i2"},
}
_TEXT_OF = {
    **dict.fromkeys(("int2", "int4", "int8", "float4", "float8", "numeric"), "digits"),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), "stamp"),
    "time": "right(stamp, 8)",
    "interval": "digits || ' days'",
    "bool": "flag::text",
    **dict.fromkeys(("json", "jsonb"), "doc::text"),
}
# These concern the server or the catalog, and not each row of a table, or PostgreSQL lacks them.
_NOT_OF_DATA = re.compile(r"_?pg_|has_|to_reg|current_|set_config|setseed|row_security|approx_")
# These are lowered as other operators are.
_SAME_AS_ANOTHER = frozenset({"jsonb_delete", "<>", "<=", ">", ">=", "~<=~", "~>~", "~>=~"})
_SELDOM_SENT = re.compile(
    r".*(bytea|jsonpath|array|\[\])|jsonb?_|.*::jsonb?|[<|@#-]+>?\(jsonb,jsonb|-\(jsonb|(gcd|lcm|factorial|erfc?|l?gamma"
    r"|to_oct|unistr|casefold|\w+_escape|\w+_ident|is_normalized|normalize|decode|generate_series)\("
)
READ_ALL = f"SELECT {', '.join(f'count({name}::text)' for name in _COLUMNS)} FROM samples"


def is_sent_by_tools(title: str) -> bool:
    """Whether a BI tool may write this function into a chart's query, by its title in `Dataset.queries`."""
    return not _SELDOM_SENT.match(title)


def dataset(data: Path, scale: float) -> Dataset:
    def make(folder: Path) -> None:
        values = (
            f"CAST({sql} AS {_ENGINE_TYPES.get(type, type)}) AS {name}"
            for name, (type, sql) in _COLUMNS.items()
        )
        source = f"SELECT n, CAST(hash(n) % 1000000000 AS BIGINT) r FROM range({int(scale * 1e6)}) t(n)"
        for format in ("orc", "text"):
            (folder / format / "samples").mkdir(parents=True)
        with duckdb.connect() as maker:
            maker.execute(
                f"SET TimeZone = 'UTC'; CREATE TABLE t AS SELECT {', '.join(values)} FROM ({source})"
            )
            maker.execute(f"COPY t TO '{folder}/text/samples/0' (DELIMITER '|', HEADER false, QUOTE '')")
            orc.write_table(
                maker.sql("FROM t").to_arrow_table(), folder / "orc/samples/0.orc", stripe_size=1 << 24
            )

    tables = {"samples": {name: type for name, (type, _) in _COLUMNS.items()}}
    return Dataset("Functions", kept(data, "functions", scale, make), tables, dict(_queries()))


def _queries() -> Iterator[tuple[str, str]]:
    functions.load()
    for name, signatures in SIGNATURES.items():
        if name not in INTERNAL | _SAME_AS_ANOTHER and not _NOT_OF_DATA.match(name):
            for signature in signatures:
                title = f"{name}({','.join(signature.parameters)})"
                if _is_timed(signature):
                    yield title, _query(signature, _arguments(title, signature))
    to_text = [(source, "text") for source in _TEXT_OF]
    for source, target in dict.fromkeys([*CASTS, *to_text]):
        if source != target and {source, target} <= _ARGUMENTS.keys() and _ARGUMENTS[source][0]:
            value = _TEXT_OF.get(target, "phrase") if source == "text" else _ARGUMENTS[source][0]
            value = {"int8": "i8 % 30000", "bytea": "i2::bytea"}.get(source, value)
            value = "doc -> 'c' -> 1" if source == "jsonb" and target[0] in "ifn" else value
            if (source, target) != ("jsonb", "bool"):
                yield f"{source}::{target}", f"SELECT count(({value})::{target}) FROM samples"


def _is_timed(signature: Signature) -> bool:
    types = signature.parameters
    is_mixed = (
        signature.kind == "operator"
        and len({*types}) > 1
        and all(map(re.compile(r"int\d|float\d").match, types))
    )
    has_rows = bool(types) or signature.kind != "function" or signature.volatile
    is_known = (
        all(each in _ARGUMENTS for each in types)
        and "name" not in types[: 1 + (signature.kind == "operator")]
    )
    return bool(signature.lower or signature.body) and has_rows and is_known and not is_mixed


def _arguments(title: str, signature: Signature) -> list[str]:
    special: dict[int, str | None] = next(
        (given for key, given in _SPECIAL.items() if re.match(key, title)), {}
    )
    types = signature.parameters + signature.parameters[-1:] * (
        signature.variadic and signature.kind == "function"
    )
    types = types[:2] if title.startswith(("format", "json_extract", "jsonb_extract")) else types
    arguments, has_column = [], False
    for position, type in enumerate(types):
        given = special.get(position, "")
        argument = given or ("'g'" if given is None and type == "text" else _ARGUMENTS[type][has_column])
        has_column |= any(word in _COLUMNS for word in re.findall(r"\w+", re.sub(r"'[^']*'", "", argument)))
        arguments.append(f"({argument})::{type}" if given and not type.startswith("any") else argument)
    return arguments


def _query(signature: Signature, arguments: list[str]) -> str:
    name, listed = signature.name, ", ".join(arguments)
    match signature.kind:
        case "operator":
            *left, right = (f"({each})" for each in arguments)
            call = " ".join([*left, name, right])
        case "ordered-set":
            direct, ordered = (
                (listed, "i4") if signature.variadic else (", ".join(arguments[:-1]), arguments[-1])
            )
            call = f"{name}({direct}) WITHIN GROUP (ORDER BY {ordered})"
        case "window":
            call = f"{name}({listed}) OVER (PARTITION BY g ORDER BY i4)"
        case _ if name in ("coalesce", "greatest", "least"):
            call = f"{name}({listed})"
        case _:
            call = f'"{name}"({listed or "*" * (signature.kind == "aggregate")})'
    if signature.returns_set:
        return f"SELECT count(*) FROM samples, {call}"
    group = " GROUP BY g" if signature.kind in ("aggregate", "ordered-set") else ""
    # The scan can count quotients without dividing.
    total = "max" if name == "/" else "count"
    return f"SELECT {total}(v) FROM (SELECT {call} v FROM samples{group}) t"
