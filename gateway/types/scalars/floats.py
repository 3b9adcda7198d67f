"""real and double precision."""

import math
import re
from fractions import Fraction
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.errors import NumericValueOutOfRange
from gateway.types.core import SqlType
from gateway.types.forms import (
    SPACE,
    Forms,
    big_endian,
    by_distinct,
    concatenated,
    digits,
    invalid_text,
    raw_values,
    unpack,
)
from gateway.types.style import Style


class Width(NamedTuple):
    code: str
    layout: str
    # The decimal digits that always survive. From 10 to this power on, values print with an exponent.
    digits: int
    bits: int


_WIDTHS = {"float4": Width("f4", ">f", 6, 24), "float8": Width("f8", ">d", 15, 53)}
_FLOAT = re.compile(
    r"[+-]?(?:(?P<decimal>[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?"
    r"|0x(?P<hex>[0-9a-f]+(?:\.[0-9a-f]*)?|\.[0-9a-f]+)(?:p[+-]?[0-9]+)?|inf|infinity|nan)",
    re.IGNORECASE,
)


def _from_text(text: str, type: SqlType, style: Style) -> float:
    match = _FLOAT.fullmatch(text.strip(SPACE))
    if not match:
        raise invalid_text(text, type)
    try:
        value = float.fromhex(match[0]) if match["hex"] else float(match[0])
    except OverflowError:
        value = math.inf
    mantissa = match["decimal"] or match["hex"]
    if type.size == 4 and mantissa and value and math.isfinite(value):
        # From the text, since rounding twice can differ from rounding once.
        value = pa.scalar(repr(value) if match["hex"] else match[0]).cast(pa.float32()).as_py()
    if mantissa and (math.isinf(value) or (value == 0 and mantissa.strip("0."))):
        raise NumericValueOutOfRange(f'"{text}" is out of range for type {type}')
    return value


def _from_binary(data: bytes, type: SqlType) -> float:
    return float(unpack(_WIDTHS[type.name].layout, data, type)[0])


def _text_column(array: pa.Array, type: SqlType, style: Style) -> pa.Array:
    width = _WIDTHS[type.name]
    if style.extra_float_digits <= 0:
        precision = max(1, width.digits + style.extra_float_digits)
        return _respell_words(by_distinct(array, f"{{:.{precision}g}}".format))
    text = array.cast(pa.string())
    values = raw_values(array, width.code)
    size = np.abs(values)
    # Arrow finds the shortest digits, but places the point by rules that differ outside this range.
    unusual = ~((size >= 1e-4) & (size < 10.0 ** min(width.digits, 10)) | (size == 0))
    if array.null_count:
        unusual &= array.is_valid().to_numpy(zero_copy_only=False)
    if not unusual.any():
        return text
    finite = unusual & np.isfinite(values)
    if finite.any():
        text = pc.replace_with_mask(text, finite, _respell(text.filter(finite), values[finite], width))
    return _respell_words(text) if (unusual ^ finite).any() else text


def _respell_words(text: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(text, "inf", "Infinity"), "nan", "NaN")


def _respell(text: pa.Array, values: NDArray[Any], width: Width) -> pa.Array:
    parts = pc.extract_regex(text, r"(?P<whole>\d+)\.?(?P<fraction>\d*)(?:e\+?(?P<power>.*))?")
    whole, fraction, power = parts.flatten()
    significant = pc.ascii_ltrim(concatenated(whole, fraction), "0")
    exponent = pc.ascii_lpad(power, 1, "0").cast(pa.int64()).to_numpy() - 1
    exponent += pc.binary_length(significant).to_numpy() - pc.binary_length(fraction).to_numpy()
    significant = pc.ascii_rtrim(significant, "0")
    sign = pc.if_else(exponent < 0, "e-", "e+")
    result = concatenated(_point_after(significant, 1), sign, digits(np.abs(exponent), 2))
    for plain in range(10, width.digits):
        if (chosen := exponent == plain).any():
            result = pc.if_else(chosen, _point_after(significant, plain + 1), result)
    if (halfway := _is_halfway(significant, exponent, width)).any():
        longer = by_distinct(pa.array(np.abs(values[halfway])), lambda value: _unambiguous(value, width))
        result = pc.replace_with_mask(result, halfway, longer)
    return concatenated(pc.if_else(values < 0, "-", ""), result)


def _point_after(significant: pa.Array, places: int) -> pa.Array:
    pointed = pc.utf8_replace_slice(pc.ascii_rpad(significant, places, "0"), places, places, ".")
    return pc.ascii_rtrim(pointed, ".")


def _is_halfway(significant: pa.Array, exponent: NDArray[Any], width: Width) -> NDArray[np.bool_]:
    """Whether a decimal lies exactly between two floats, as 1e23 does. PostgreSQL never prints such a one."""
    integer = significant.cast(pa.int64()).to_numpy()
    zeros = exponent + 1 - pc.binary_length(significant).to_numpy()
    odd_part = integer // (integer & -integer) * 5.0 ** np.clip(zeros, 0, 30)
    return np.asarray((zeros >= 0) & (odd_part >= 2.0**width.bits) & (odd_part <= 2.0 ** (width.bits + 1)))


def _unambiguous(value: float, width: Width) -> str:
    half_step = Fraction(2) ** (math.frexp(value)[1] - width.bits - 1)
    spellings = (f"{value:.{places}e}" for places in count())
    return next(text for text in spellings if abs(Fraction(text) - Fraction(value)) < half_step)


def _binary_column(array: pa.Array, type: SqlType) -> pa.Array:
    return big_endian(array, _WIDTHS[type.name].code)


FORMS = dict.fromkeys(_WIDTHS, Forms(_from_text, _from_binary, _text_column, _binary_column))
