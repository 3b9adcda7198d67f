"""to_char of integers, floats and numeric."""

from decimal import Decimal
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from gateway.engine.plan import Kernel, quote
from gateway.planner.functions.exact import numeric_forms as forms
from gateway.planner.functions.exact.numeric_rounding import round_wide
from gateway.planner.functions.number_format.layout import LARGEST_ROMAN, lay_out, lay_out_roman
from gateway.planner.functions.number_format.template import Template, parse
from gateway.planner.functions.per_value import per_value
from gateway.planner.functions.rules import constant_value, printed
from gateway.planner.functions.signature import Lowering, function
from gateway.types.core import NUMERIC, TEXT
from gateway.types.exact import numeric, numeric_math
from gateway.types.exact.numeric import FLOAT_DIGITS
from gateway.types.exact.numeric_math import EXACT
from gateway.types.forms import by_distinct, with_nulls_of

# Private-use characters from here on stand for the digits of a number, by their place.
_PLACEHOLDERS = 0xF0000
_ONE_SHAPE = str.maketrans("23456789", "11111111")
# For fewer it is not worth loading Numba.
_LEAST_COMPILED_ROWS = 200


@lru_cache(maxsize=4096)
def _sources(format: str, example: str) -> tuple[int, ...]:
    """For each byte of the result, its place in the number's text, or the complement of its own value."""
    end = len(example.rstrip("0") if "." in example else example)
    start = len(example) - len(example.removeprefix("-").removeprefix("0"))
    shape = "".join(
        chr(_PLACEHOLDERS + place) if start <= place < end and character != "." else character
        for place, character in enumerate(example)
    )
    sources: list[int] = []
    for each in lay_out(parse(format), shape):
        sources += (
            [ord(each) - _PLACEHOLDERS] if ord(each) >= _PLACEHOLDERS else [~byte for byte in each.encode()]
        )
    return tuple(sources)


def _lay_out_column(numbers: pa.Array, formats: pa.Array) -> pa.Array:
    format = formats[0].as_py()
    is_usual = "TH" not in parse(format) and max(format, default="") < chr(_PLACEHOLDERS)
    if is_usual and len(numbers) >= _LEAST_COMPILED_ROWS:
        from gateway.engine.number_layout import laid_out

        present = numbers.fill_null("0") if numbers.null_count else numbers
        if texts := laid_out(present, lambda text: _sources(format, text.translate(_ONE_SHAPE))):
            return with_nulls_of(numbers, texts)
    return by_distinct(numbers, partial(lay_out, parse(format)))


def _with_exponent(template: Template, value: Decimal, as_float: bool) -> str:
    if not value.is_finite():
        return f" {'#' * template.whole_digits}.{'#' * (template.decimals + 4)}"
    if as_float:
        return f"{float(value): .{template.decimals}e}"
    exponent = value.adjusted() if value else 0
    return f"{numeric_math.rounded(value.scaleb(-exponent, EXACT), template.decimals): f}e{exponent:+03}"


def _format_one(number: str, format: str, type_name: str) -> str:
    """Formats one value in Python: for Roman numerals, exponents, and formats that come from a column."""
    template, value, digits = parse(format), Decimal(number), FLOAT_DIGITS.get(type_name)
    if "EEEE" in template:
        return _with_exponent(template, value, as_float=bool(digits) or type_name == "int4")
    if "RN" in template:
        if not value.is_finite() or abs(value) > LARGEST_ROMAN + 1:
            return lay_out_roman(template, 0)
        return lay_out_roman(template, round(value) if digits else int(numeric_math.rounded(value)))
    if not (digits and value.is_finite()):
        value = numeric_math.rounded(value.scaleb(template.shift, EXACT), template.decimals)
        return lay_out(template, f"{value:f}")
    width = np.float32 if type_name == "float4" else float
    shifted = float(width(value) * width(10**template.shift))
    decimals = max(0, min(template.decimals, digits - len(f"{abs(shifted):.0f}")))
    return lay_out(template, f"{shifted:.{decimals}f}")


_LAY_OUT = Kernel("number_lay_out", ("VARCHAR", "VARCHAR"), "VARCHAR", _lay_out_column, in_scans=TEXT.arrow)
_FORMAT_ONE = per_value("number_format", [TEXT, TEXT, TEXT], TEXT, _format_one)


def _float_text(call: Lowering, digits: int, decimals: int) -> str:
    """A float shows no more digits than it is sure of. One clear of a tie is rounded as an integer."""
    x = call.sql[0]
    shown = f"greatest(0, least({decimals}, {digits} - length(printf('%.0f', abs({x})))))"
    general = f"CASE WHEN isfinite({x}) THEN printf('%.' || {shown} || 'f', {x}) ELSE {printed(call, 0)} END"
    if decimals >= digits:
        return general

    def rounded(scaled: str) -> str:
        units = f"CAST({scaled} AS BIGINT)"
        text = f"CAST(CAST({units} AS DECIMAL({digits},0)) * {forms.unit(decimals)} AS VARCHAR)"
        # A negative number that rounds to zero keeps its sign.
        is_usual = (
            f"abs({scaled}) < {10 ** min(digits, 12) - 10**decimals} AND ({scaled} > 0 OR {scaled} < -1)"
        )
        is_clear = f"CASE WHEN {is_usual} THEN abs({scaled} - {units}) < 0.499e0 END"
        return f"CASE WHEN {is_clear} THEN {text} ELSE {general} END"

    return call.let(f"(CAST({x} AS DOUBLE) * 1e{decimals})", rounded)


def _rounded_text(call: Lowering, decimals: int) -> str:
    x, type = call.sql[0], call.args[0].type
    if digits := FLOAT_DIGITS.get(type.name):
        return _float_text(call, digits, decimals)
    if type.name != "numeric":
        return f"(CAST({x} AS VARCHAR) || '{'.' * bool(decimals)}{'0' * decimals}')"
    target = NUMERIC if numeric.is_wide(type) else numeric.sized(numeric.size_of(type)[0] + 1, decimals)
    if numeric.is_wide(target):
        return forms.to_text(call, round_wide(call, "round", x, type, decimals), NUMERIC)
    return forms.to_text(call, forms.convert(call, x, type, target), target)


def _to_char(call: Lowering) -> str:
    (x, format), type, known = call.sql, call.args[0].type, constant_value(call.args[1])
    if known is not None and not parse(known).keywords & {"RN", "EEEE", "V"}:
        return call.kernel(_LAY_OUT, _rounded_text(call, parse(known).decimals), format)
    is_float = type.name in FLOAT_DIGITS
    number = f"CAST(CAST({x} AS DOUBLE) AS VARCHAR)" if is_float else forms.to_text(call, x, type)
    return call.kernel(_FORMAT_ONE, f"replace({number}, '-nan', 'nan')", format, quote(type.name))


for _type in ("int4", "int8", "float4", "float8", "numeric"):
    function(f"to_char({_type}, text) -> text", _to_char)
