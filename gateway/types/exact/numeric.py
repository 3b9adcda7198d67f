"""numeric: its three forms, and its text and binary input and output.

fixed  A DECIMAL whose precision and scale the planner knows. Columns, and their sums and products.
mixed  A DECIMAL beside each value's own display scale, as where a CASE gives 1.5 or 2.
wide   Any value at all (see `numeric_wide`). Quotients, floats cast to numeric, and bare `numeric`.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gateway.errors import FeatureNotSupported, NumericValueOutOfRange
from gateway.types.core import MAX_PRECISION, NUMERIC, SqlType, numeric
from gateway.types.exact import numeric_wide as wide
from gateway.types.exact.numeric_math import (
    EXACT,
    INFINITY,
    MAX_SCALE,
    NAN,
    canonical,
    overflow,
    rounded,
    scale_of,
)
from gateway.types.forms import (
    SPACE,
    concatenated,
    invalid_binary,
    invalid_text,
    packed,
    unpack,
    with_nulls_of,
)

NAN_NEEDS_WIDE = "NaN is supported only in numeric without a precision"
# The significant digits that a float keeps when it is cast to numeric.
FLOAT_DIGITS = {"float4": 6, "float8": 15}
_INTEGER_DIGITS = {"int2": 5, "int4": 10, "int8": 19}
# A type whose digits do not all fit stays fixed only if this many are left before the point.
_LEAST_WHOLE_DIGITS = 20
_DIGITS = r"[0-9](?:_?[0-9])*+"
_NUMBER = re.compile(
    rf"[+-]?(?:(?P<based>0x(?:_?[0-9a-f])++|0o(?:_?[0-7])++|0b(?:_?[01])++)|inf|infinity"
    rf"|(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[+-]?(?P<power>{_DIGITS}))?)|nan",
    re.IGNORECASE,
)
_NEGATIVE = 0x4000
_SPECIAL_SIGNS = {0xC000: NAN, 0xD000: INFINITY, 0xF000: -INFINITY}


def is_wide(type: SqlType) -> bool:
    return type.oid == NUMERIC.oid and type.decimal is None


def is_fixed(type: SqlType) -> bool:
    return type.decimal is not None and not type.mixed_scale


def is_as_declared(type: SqlType) -> bool:
    """Whether a numeric is held in exactly the digits that its modifier gives."""
    return is_fixed(type) and type.decimal == (type.precision, type.scale)


def size_of(type: SqlType) -> tuple[int, int]:
    """The digits before and after the point, of an integer or a numeric that is not wide."""
    precision, scale = type.decimal or (_INTEGER_DIGITS[type.name], 0)
    return precision - scale, scale


def sized(whole: int, scale: int, mixed: bool = False) -> SqlType:
    """The type for values with at most so many digits before and after the point."""
    whole = max(whole, 1)
    if min(whole, _LEAST_WHOLE_DIGITS) + scale > MAX_PRECISION:
        return NUMERIC
    return replace(numeric(min(whole + scale, MAX_PRECISION), scale, declared=False), mixed_scale=mixed)


def type_of(value: Decimal | None) -> SqlType:
    if value is None:
        return sized(1, 0)
    whole, scale = max(value.adjusted() + 1, 1) if value else 1, scale_of(value)
    return sized(whole, scale) if value.is_finite() and whole + scale <= MAX_PRECISION else NUMERIC


def comparable_type(types: Iterable[SqlType]) -> SqlType:
    """A type that holds the values of all, but not their display scales."""
    types = list(types)
    if any(map(is_wide, types)):
        return NUMERIC
    wholes, scales = zip(*map(size_of, types), strict=True)
    return sized(max(wholes), max(scales))


def common_type(types: Iterable[SqlType]) -> SqlType:
    types = list(types)
    if types[0].oid == NUMERIC.oid and len(set(types)) == 1:
        return types[0]
    common = comparable_type(types)
    if is_wide(common) or not any(each.mixed_scale or size_of(each)[1] != common.scale for each in types):
        return common
    return replace(common, mixed_scale=True)


def field_overflow(type: SqlType) -> NumericValueOutOfRange:
    whole = (type.precision or 0) - (type.scale or 0)
    return NumericValueOutOfRange(
        "numeric field overflow",
        detail=f"A field with precision {type.precision}, scale {type.scale} must round to an absolute "
        f"value less than {f'10^{whole}' if whole else 1}.",
    )


def fit(value: Decimal, type: SqlType) -> Decimal:
    """Rounds to the type's scale and checks its precision."""
    if type.precision is None or type.scale is None or type.mixed_scale:
        return value
    if value.is_nan():
        if type.decimal:
            raise FeatureNotSupported(NAN_NEEDS_WIDE)
        return value
    value = rounded(value, type.scale)
    if value.is_infinite() or (value and value.adjusted() >= type.precision - type.scale):
        raise field_overflow(type)
    return value


def from_text(text: str, type: SqlType = NUMERIC) -> Decimal:
    match = _NUMBER.fullmatch(text.strip(SPACE))
    if not match:
        raise invalid_text(text, type)
    if len((match["power"] or "").lstrip("0")) > 9 or len(match["based"] or "") > 110_000:
        raise overflow()
    value = Decimal(int(match[0], 0) if match["based"] else match[0])
    if scale_of(value) > MAX_SCALE and type.scale is None:
        raise overflow()
    return canonical(fit(value, type) if scale_of(value) > MAX_SCALE else fit(canonical(value), type))


def from_binary(data: bytes, type: SqlType) -> Decimal:
    count, weight, sign, scale = unpack(">HhHH", data[:8], type)
    groups = unpack(f">{count}H", data[8:], type)
    if sign in _SPECIAL_SIGNS:
        return fit(_SPECIAL_SIGNS[sign], type)
    if sign not in (0, _NEGATIVE) or scale > MAX_SCALE or any(group > 9999 for group in groups):
        raise invalid_binary(type)
    value = Decimal(("-0" if sign else "0") + "".join(f"{group:04}" for group in groups))
    return fit(rounded(value.scaleb(4 * (weight + 1 - count), EXACT), scale, "ROUND_DOWN"), type)


def to_arrow(values: Sequence[Decimal | None], type: SqlType) -> pa.Array:
    if is_wide(type):
        return wide.from_decimals(values)
    if is_fixed(type):
        return pa.array(values, type.arrow)
    numbers = pa.array(values, type.arrow.field(0).type)
    scales = wide.hide_scales(np.array([0 if value is None else scale_of(value) for value in values]))
    return pa.StructArray.from_arrays([numbers, scales], fields=list(type.arrow), mask=numbers.is_null())


def from_arrow(array: pa.Array, type: SqlType) -> list[Decimal | None]:
    return [text and Decimal(text) for text in text_column(array, type).to_pylist()]


def from_strings(array: pa.Array, type: SqlType = NUMERIC) -> pa.Array:
    """Text as a wide numeric."""
    result, unread = wide.from_plain_text(array)
    if type.scale is not None:
        unread = array.is_valid().to_numpy(zero_copy_only=False)
    if not unread.any():
        return result
    others = array.filter(unread).dictionary_encode()
    values = wide.from_decimals([from_text(text, type) for text in others.dictionary.to_pylist()])
    return wide.overlay(result, unread, values.take(others.indices))


def _fixed_text(array: pa.Array) -> pa.Array:
    scale = array.type.scale
    # Arrow writes values under 10^-6 with an exponent.
    if scale <= 6:
        return array.cast(pa.string())
    units = array.view(pa.decimal128(MAX_PRECISION, 0)).cast(pa.string())
    padded = pc.ascii_lpad(pc.ascii_ltrim(units, "-"), scale + 1, "0")
    sign = pc.if_else(pc.starts_with(units, "-"), "-", "")
    return concatenated(sign, pc.binary_replace_slice(padded, -scale, -scale, "."))


def _around_point(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    parts = pc.split_pattern(concatenated(text, "."), ".")
    return pc.list_element(parts, 0), pc.list_element(parts, 1)


def text_column(array: pa.Array, type: SqlType) -> pa.Array:
    if pa.types.is_decimal(array.type):
        return _fixed_text(array)
    if type.mixed_scale:
        return wide.with_scales(*_around_point(_fixed_text(array.flatten()[0])), wide.scales_of(array))
    return wide.to_text(array)


def _lengths(text: pa.Array) -> wide.Integers:
    return np.asarray(pc.binary_length(text).to_numpy(), np.int64)


def binary_column(array: pa.Array, type: SqlType) -> pa.Array:
    """A header of count, weight, sign and scale, then the digits in base 10,000 without outer zeros."""
    text = text_column(array, type).fill_null("0")
    whole, fraction = _around_point(pc.ascii_ltrim(text, "-NaInfity"))
    significant = pc.ascii_ltrim(concatenated(whole, fraction), "0")
    exponents = _lengths(significant) - _lengths(fraction) - 1
    significant = pc.ascii_rtrim(significant, "0")
    lengths = _lengths(significant)
    exponents[lengths == 0] = 3
    before = 3 - exponents % 4
    after = -(before + lengths) % 4
    counts = (before + lengths + after) // 4
    padded = concatenated(pc.binary_repeat("0", before), significant, pc.binary_repeat("0", after))
    characters = np.frombuffer(padded.buffers()[2] or b"", np.uint8, 4 * counts.sum()).reshape(-1, 4)
    groups = ((characters - ord("0")) @ np.array([1000, 100, 10, 1], np.int16)).astype(">i2")
    offsets = np.concatenate([[0], 2 * counts.cumsum()]).astype(np.int32)
    body = pa.Array.from_buffers(pa.binary(), len(text), [None, pa.py_buffer(offsets), pa.py_buffer(groups)])

    signs = pc.starts_with(text, "-").to_numpy(zero_copy_only=False) * _NEGATIVE
    scales = _lengths(fraction)
    if is_wide(type):
        for sign, special in _SPECIAL_SIGNS.items():
            chosen = pc.equal(text, str(special)).to_numpy(zero_copy_only=False)
            # PostgreSQL's infinities carry these bits in place of a scale.
            signs[chosen], scales[chosen] = sign, 0 if special.is_nan() else 32
    header = np.stack([counts, exponents // 4, signs, scales], axis=1).astype(">u2")
    return with_nulls_of(array, pc.binary_join_element_wise(packed(header.view("V8").ravel()), body, b""))
