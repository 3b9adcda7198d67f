"""Arithmetic on whole columns gives exactly what arithmetic on single values does."""

import random
from decimal import Decimal

import pyarrow as pa
import pytest

from gateway.engine.numeric.program import OPERATIONS, Program
from gateway.engine.numeric.steps import Op
from gateway.errors import DivisionByZero, InvalidTextRepresentation, SqlError
from gateway.types.core import FLOAT8, INT8, NUMERIC
from gateway.types.exact import numeric, numeric_math, numeric_wide

ROWS = 1500
MIXED = numeric.sized(12, 6, mixed=True)
PRICE = numeric.sized(10, 2)
TYPES = [NUMERIC, INT8, PRICE, numeric.sized(1, 17), numeric.sized(18, 20), MIXED]


def number(rng, type):
    if rng.random() < 0.02:
        return None
    if type == NUMERIC:
        whole, scale = rng.choice([1, 1, 5, 18, 19]), rng.choice([0, 2, 16, 18, 20, 36, 37])
    else:
        whole, scale = (18, 0) if type == INT8 else numeric.size_of(type)
        scale = rng.randint(0, scale) if type.mixed_scale else scale
    limit = 10 ** rng.randint(0, whole + scale)
    units = rng.choice([rng.randrange(limit), rng.randrange(limit), limit - 1, limit // 10, limit // 2])
    return Decimal(f"{rng.choice([-units, units])}e-{scale}")


def column(values, type):
    if type == INT8:
        return pa.array([None if value is None else int(value) for value in values], pa.int64())
    return numeric.to_arrow(values, type)


def spelt(values):
    return [None if value is None else f"{value:f}" for value in values]


def outcome(operation, *values):
    try:
        return None if None in values else operation(*values)
    except SqlError as error:
        return error


@pytest.fixture
def declined(monkeypatch):
    """The number of rows that were left to Python in each batch."""
    counts, by_value = [], Program._by_value
    monkeypatch.setattr(
        Program, "_by_value", lambda self, columns: counts.append(len(columns[0])) or by_value(self, columns)
    )
    return counts


def check(op, columns, types):
    outcomes = [outcome(OPERATIONS[op], *row) for row in zip(*columns, strict=True)]
    kept = [place for place, each in enumerate(outcomes) if not isinstance(each, SqlError)]
    arrays = [
        column([values[n] for n in kept], type)[1:] for values, type in zip(columns, types, strict=True)
    ]
    expected = [outcomes[place] for place in kept[1:]]
    result = Program((op, *range(len(arrays))))(*arrays)
    assert numeric_wide.to_text(result).to_pylist() == spelt(expected)
    # Equal values must have equal fields, or they would not group together.
    assert result.equals(numeric_wide.from_decimals(expected))


@pytest.mark.parametrize("type", TYPES, ids=lambda type: type.engine[:30])
@pytest.mark.parametrize(
    "name", ["add", "subtract", "multiply", "divide", "divide_whole", "remainder", "compare"]
)
def test_operators(name, type):
    rng, types = random.Random(name), (NUMERIC, type)
    check(Op[name.upper()], [[number(rng, each) for _ in range(ROWS)] for each in types], types)


@pytest.mark.parametrize("scales", [(0, 0), (2, 0), (0, 2), (2, 2), (4, 5), (9, 1), (12, 12)], ids=str)
def test_quotients_of_up_to_15_digits_need_no_wide_arithmetic(scales, monkeypatch):
    monkeypatch.delattr("gateway.engine.numeric.kernel.run")
    rng, whole = random.Random(str(scales)), 15 - (max(scales) + 3) // 4 * 4
    types = [numeric.sized(whole, scale) for scale in scales]
    check(Op.DIVIDE, [[number(rng, type) for _ in range(10 * ROWS)] for type in types], types)


@pytest.mark.parametrize("type", [INT8, PRICE, numeric.sized(18, 20)], ids=lambda type: type.engine)
def test_quotients_of_longer_values(type):
    rng, types = random.Random(7), (numeric.sized(28, 2), type)
    check(Op.DIVIDE, [[number(rng, each) for _ in range(ROWS)] for each in types], types)


@pytest.mark.parametrize("type", [NUMERIC, MIXED, PRICE], ids=["wide", "mixed", "fixed"])
@pytest.mark.parametrize("name", ["negate", "abs", "trim_scale", "sqrt", "ln", "log10"])
def test_functions(name, type):
    rng = random.Random(name)
    check(Op[name.upper()], [[number(rng, type) for _ in range(ROWS)]], [type])


@pytest.mark.parametrize("name", ["round", "trunc", "floor", "ceil"])
def test_roundings(name):
    rng = random.Random(name)
    places = [Decimal(rng.choice([rng.randint(-20, 40), 0, 2, -80, 80])) for _ in range(ROWS)]
    check(Op[name.upper()], [[number(rng, NUMERIC) for _ in range(ROWS)], places], (NUMERIC, INT8))


@pytest.mark.parametrize("name", ["exp", "power", "log"])
def test_exponents_and_bases(name):
    rng, small = random.Random(name), numeric.sized(2, 4, mixed=True)
    columns = [[number(rng, type) for _ in range(ROWS)] for type in (MIXED, small)]
    columns[1][::3] = [Decimal(rng.randint(-1, 5)) for _ in columns[1][::3]]
    check(Op[name.upper()], *((columns[1:], [small]) if name == "exp" else (columns, (MIXED, small))))


@pytest.mark.parametrize("name", ["var_pop", "var_samp", "stddev_pop", "stddev_samp"])
def test_variances(name):
    rng = random.Random(name)
    groups = [[number(rng, PRICE) or Decimal("0.00") for _ in range(rng.randint(1, 4))] for _ in range(ROWS)]
    sums = [
        [sum(value**power if power else Decimal(1) for value in group) for group in groups]
        for power in range(3)
    ]
    check(Op[name.upper()], sums, (INT8, numeric.sized(36, 2), numeric.sized(34, 4)))


def test_everyday_values_stay_in_compiled_code(declined):
    rng = random.Random(6)
    a, b = (column([Decimal(rng.randint(2, 10**6)).scaleb(-2) for _ in range(ROWS)], PRICE) for _ in "ab")
    share = (Op.DIVIDE, 0, 1)
    for term in (share, (Op.DIVIDE, (Op.SQRT, share), share), (Op.EXP, (Op.LN, 0)), (Op.LOG10, 1)):
        Program(term)(a, b)
    assert sum(declined) <= 2


def test_an_error_is_raised_even_if_the_result_would_be_null():
    columns = pa.array(range(100)), pa.array(range(-50, 50)), pa.nulls(100, pa.int64())
    with pytest.raises(DivisionByZero):
        Program((Op.ADD, 2, (Op.DIVIDE, 0, 1)))(*columns)


@pytest.mark.parametrize("type", TYPES, ids=lambda type: type.engine[:30])
def test_doubles_are_the_nearest(type):
    rng = random.Random(2)
    values = [number(rng, type) for _ in range(ROWS)]
    expected = [None if value is None else float(value) for value in values]
    assert Program(0, FLOAT8)(column(values, type)).to_pylist() == expected


@pytest.mark.parametrize(("type", "digits"), [(pa.float32(), 6), (pa.float64(), 15)])
def test_floats_keep_their_significant_digits(type, digits):
    rng = random.Random(3)
    near_powers = [10.0**power * (1 - step * 2**-53) for power in range(-22, 17) for step in range(12)]
    spread = [round(rng.uniform(-1, 1), rng.randint(0, 18)) * 10 ** rng.randint(-9, 17) for _ in range(ROWS)]
    ties = [0.5**16, 0.5**22, 1234565, 123456.5, 123457.5, 12345678901234.25, 12345678901234.75]
    floats = pa.array([*near_powers, *spread, *ties, float("nan"), float("-inf"), None], type)
    expected = [None if x is None else numeric.from_text(f"{x:.{digits}g}") for x in floats.to_pylist()]
    assert numeric_wide.to_text(Program(0)(floats)).to_pylist() == spelt(expected)


def test_text_is_read_as_single_values_are():
    rng = random.Random(7)
    texts = [
        *spelt(number(rng, NUMERIC) for _ in range(ROWS)),
        "-0.0",
        ".5",
        "5.",
        " 1e3",
        "+1",
        "NaN",
        "9" * 90,
    ]
    expected = [text and numeric.from_text(text) for text in texts]
    assert numeric_wide.to_text(Program(0)(pa.array(texts))).to_pylist() == spelt(expected)


@pytest.mark.parametrize("text", ["", "-", ".", "1.2.3", "1-", "--1", "1,5"])
def test_one_bad_text_among_many_is_an_error(text):
    with pytest.raises(InvalidTextRepresentation):
        Program(0)(pa.array(["1"] * 50 + [text]))


def test_fields_sort_as_values_do():
    rng = random.Random(4)
    numbers = (number(rng, NUMERIC) for _ in range(ROWS))
    values = [
        each.scaleb(rng.choice([0, 0, -40, 40]), numeric_math.EXACT) for each in numbers if each is not None
    ]
    values += [Decimal("Infinity"), Decimal("-Infinity")]
    assert sorted(values, key=lambda value: numeric_wide.split(value)[:-1]) == sorted(values)


def test_text_and_binary_forms_are_those_of_postgres(postgres):
    rng = random.Random(5)
    texts = [*spelt(number(rng, NUMERIC) for _ in range(500)), "NaN", "-inf", " 1e40 ", "-0.0", ".5", "1_0"]
    query = "SELECT x::numeric::text, numeric_send(x::numeric) FROM unnest(%s::text[]) x"
    expected, sent = zip(*postgres.execute(query, [texts]).fetchall(), strict=True)
    array = numeric.from_strings(pa.array(texts))
    assert tuple(numeric.text_column(array, NUMERIC).to_pylist()) == expected
    assert tuple(numeric.binary_column(array, NUMERIC).to_pylist()) == sent
    assert tuple(spelt(data and numeric.from_binary(data, NUMERIC) for data in sent)) == expected
