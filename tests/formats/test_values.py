"""Values in files are read as PostgreSQL reads them."""

import random

import psycopg
import pyarrow as pa
import pytest

from gateway.catalog.options import LineOptions
from gateway.formats.text.jsonb import normalised
from gateway.formats.text.spans import Spans
from gateway.formats.values.parsing import Converter
from gateway.types.names import parse_type
from gateway.types.output import text_column
from gateway.types.style import Style


def number(rng):
    def digits():
        return "".join(
            rng.choices(
                "0123456789" if rng.random() < 0.8 else "059", k=rng.choice([0, 1, 2, 3, 5, 8, 9, 17, 19, 24])
            )
        )

    return "".join(
        [
            rng.choice(["", "", "", "-", "+", " ", " -"]),
            digits(),
            rng.choice(["", "", "." + digits()]),
            rng.choice([""] * 12 + [" ", "e5", "E-3", "e400", "e-400", "x", "_0", "é", ":", "/"]),
        ]
    )


def clock(rng):
    text = f"{rng.choice([0, 9, 23, 23, 24, 25]):02}:{rng.choice([0, 30, 59, 59, 60]):02}"
    if rng.random() < 0.8:
        text += f":{rng.choice([0, 7, 59, 59, 61]):02}"
        text += rng.choice(
            ["", "", ".5", ".123", ".9996", ".123456", ".9999995", ".0000005", ".123456789", ".1234567891"]
        )
    return text + rng.choice([""] * 6 + ["Z", "+02", "-0330", "+05:45", "+16", "+01:60", " UTC", "q"])


def moment(rng):
    parts = (
        rng.choice([1, 1582, 1900, 1969, 2000, 2023, 2024, 9999, 0]),
        rng.randint(0, 13),
        rng.choice([0, 1, 28, 29, 30, 31]),
    )
    date = rng.choice("---/.").join(f"{part:0{width}}" for part, width in zip(parts, (4, 2, 2), strict=True))
    return date + rng.choice(["", " " + clock(rng), "T" + clock(rng)])


def word(rng):
    return "".join(rng.choices(["a", " ", "é", "𝄞", "\t"], k=rng.randint(0, 5)))


def listed(*spellings):
    return lambda rng: rng.choice(spellings)


def document(rng, depth=0):
    def space():
        return rng.choice(["", "", "", " ", "\n", "\r\n\t "])

    def string():
        return '"' + "".join(rng.choices(IN_STRINGS, k=rng.choice([0, 1, 1, 1, 2, 3, 40]))) + '"'

    count, kind = (
        rng.choice([0, 1, 2, 3, 5, 30 if depth == 0 else 2]),
        rng.randrange(depth and 2 * depth - 2, 8),
    )
    if kind < 2:
        members = (f"{space()}{string()}{space()}:{document(rng, depth + 1)}" for _ in range(count))
        text = "{" + ",".join(members) + space() + "}"
    elif kind < 4:
        text = "[" + ",".join(document(rng, depth + 1) for _ in range(count)) + space() + "]"
    else:
        whole = rng.choice(["", "-"]) + rng.choice(["0", "0", "7", "120", "9" * 40])
        exponent = rng.choice(["", "", "", "e0", "E+2", "e-2", "e1", "e-07", "e21"])
        figure = whole + rng.choice(["", "", ".0", ".000", ".50", ".0012"]) + exponent
        text = rng.choice([figure, figure, string(), rng.choice(["true", "false", "null"])])
    return space() + text + space()


def damaged_document(rng):
    text = document(rng)
    at = rng.randrange(len(text))
    inserted = rng.choice([*'{}[]",:-.0e\\\n', "", "NaN", "-Infinity", "\\u12", "e-99999", "e400"])
    return rng.choice([text, text[:at] + inserted + text[at + rng.randrange(2) :]])


ESCAPES = [*'"\\/ntbfr', "u0061", "u00E9", "u001f", "u000b", "u0022", r"ud83d\ude00"]
IN_STRINGS = [*"aabb/ :,{]é😀\x7f", *(f"\\{each}" for each in ESCAPES)]
LIMITS = [str(sign * 2**bits + step) for bits in (15, 31, 53, 63) for sign in (1, -1) for step in (-1, 0, 1)]
NUMBERS = ["smallint", "integer", "bigint", "real", "double precision", "numeric"]
NUMBERS += ["numeric(5,2)", "numeric(3,3)", "numeric(18,0)", "numeric(38,10)", "numeric(38,20)"]
UUID = "A0EEBC99-9c0b-4ef8-bb6d-6bb9bd380a11"
CASES = {
    **dict.fromkeys(NUMBERS, lambda rng: rng.choice(LIMITS) if rng.random() < 0.1 else number(rng)),
    "float8": listed("NaN", "-inf", "Infinity", "nan(1", "-0", "-0.0", "1e-320", "0.1", "1.", ".", "+.5e1"),
    **dict.fromkeys(["date", "timestamp", "timestamp(3)", "timestamptz"], moment),
    "time": clock,
    **dict.fromkeys(["char(3)", "varchar(3)", "text"], word),
    "boolean": listed("t", "FALSE", " yes ", "0", "1", "2", "o", "off", "tru"),
    "bytea": listed("\\x", "\\x00fF", "\\x0", "\\xzz", "abc", "\\001", "\\x 01"),
    "uuid": listed(UUID, UUID.replace("-", ""), UUID[1:]),
    **dict.fromkeys(["json", "jsonb"], damaged_document),
    "integer[]": listed("{1,NULL}", "{}", "{a}", "1"),
}


@pytest.mark.parametrize("name", CASES)
def test_values_agree_with_postgresql(postgres: psycopg.Connection, name):
    rng = random.Random(name)
    texts = [CASES[name](rng) for _ in range(1500)] + [None]
    query = f"""SELECT CASE WHEN pg_input_is_valid(x, %s) THEN format('%%s', x::{name}) END
        FROM unnest(%s::text[]) x"""
    expected = [row[0] for row in postgres.execute(query, [name, texts])]
    type = parse_type(name)
    array, failure = Converter(LineOptions(on_error="null")).convert(Spans.of(pa.array(texts)), type)
    found = text_column(array, type, Style()).to_pylist()
    assert [each for each in zip(texts, found, expected, strict=True) if each[1] != each[2]] == []
    bad = [text is not None and value is None for text, value in zip(texts, expected, strict=True)]
    assert (failure.rows.tolist() if failure else [False] * len(texts)) == bad


def test_compiled_code_spells_all_ordinary_documents(postgres):
    rng = random.Random(1)
    keys = [f'"{rng.randrange(10 ** rng.randint(1, 5))}":{n}' for n in range(5000)]
    texts = [*(document(rng) for _ in range(3000)), "{" + ",".join(keys) + "}", "[" * 256 + "]" * 256]
    found, is_left = normalised(Spans.of(pa.array(texts)))
    assert not is_left.any()
    query = "SELECT x::jsonb::text FROM unnest(%s::text[]) x"
    assert found.to_pylist() == [row[0] for row in postgres.execute(query, [texts])]


@pytest.mark.parametrize(
    "data",
    [rb'"\u0000"', rb'["\ud83d"]', rb'{"\ude00": 1}', b'{"a": "\xff", "a": 1}', b"1e999999999", b"1\0", b""],
)
def test_a_document_that_jsonb_cannot_hold_fails_alone(data):
    texts = pa.array([b'{"b":1,"a":2}', data, b"2"]).view(pa.string())
    array, failure = Converter(LineOptions(on_error="null")).convert(Spans.of(texts), parse_type("jsonb"))
    assert (array.to_pylist(), failure.rows.tolist()) == (
        ['{"a": 2, "b": 1}', None, "2"],
        [False, True, False],
    )
