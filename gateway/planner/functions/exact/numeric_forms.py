"""SQL that builds, reads and converts between the three forms of numeric (see `types.exact.numeric`)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from hashlib import blake2b
from typing import TypeAlias

import pyarrow as pa

from gateway.engine.numeric.program import Program, Term, by_value
from gateway.engine.numeric.steps import Op
from gateway.engine.plan import Kernel, fail, quote
from gateway.errors import FeatureNotSupported, NumericValueOutOfRange
from gateway.planner.functions.rules import constant_value
from gateway.planner.functions.signature import Lowering
from gateway.types.core import INT8, INTEGER_NAMES, MAX_PRECISION, NUMERIC, TEXT, SqlType, Value
from gateway.types.exact import numeric, numeric_math, numeric_wide
from gateway.types.exact.numeric import is_fixed, is_wide, size_of
from gateway.types.exact.numeric_wide import LIMB, LIMB_DIGITS, NO_REST

Arguments: TypeAlias = Sequence[tuple[str, SqlType]]

_TO_TEXT = Kernel("numeric_to_text", (NUMERIC.engine,), "VARCHAR", numeric_wide.to_text)


def plain(type: SqlType) -> SqlType:
    """The fixed type of a mixed one's values."""
    return replace(type, mixed_scale=False)


def value_of(sql: str, type: SqlType) -> str:
    return f"({sql}).value" if type.mixed_scale else sql


def scale_of(sql: str, type: SqlType) -> str:
    return f"(day(({sql}).scale) // -30)" if type.mixed_scale or is_wide(type) else str(size_of(type)[1])


def _hidden(scale: str | int) -> str:
    if str(scale).isdigit():
        return f"INTERVAL '{scale} months {-30 * int(scale)} days'"
    return f"INTERVAL '1 month -30 days' * {scale}"


def _mixed(value: str, scale: str | int) -> str:
    return f"struct_pack(value := {value}, scale := {_hidden(scale)})"


def build(call: Lowering, value: str, scale: str, type: SqlType) -> str:
    """A fixed or mixed value, from a DECIMAL of the right size."""
    if not type.mixed_scale:
        return value
    return call.let(_mixed(value, scale), lambda x: f"CASE WHEN ({x}).value IS NOT NULL THEN {x} END")


def wide(whole: str | int, high: str | int, low: str | int, scale: str | int, rest: str = NO_REST) -> str:
    limbs = (
        f"{name} := CAST({sql} AS BIGINT)" for name, sql in (("whole", whole), ("high", high), ("low", low))
    )
    return f"struct_pack({', '.join(limbs)}, rest := {quote(rest)}, scale := {_hidden(scale)})"


def literal(value: Value, type: SqlType) -> str:
    if not isinstance(value, Decimal | int):
        return f"CAST(NULL AS {type.engine})"
    number = Decimal(value)
    if is_wide(type):
        whole, high, low, rest, scale = numeric_wide.split(number)
        return wide(whole, high, low, scale, rest)
    decimal = f"CAST('{number:f}' AS {plain(type).engine})"
    return _mixed(decimal, numeric_math.scale_of(number)) if type.mixed_scale else decimal


def unit(places: int) -> str:
    """10 to the power of minus `places`, with that scale."""
    return f"CAST('{Decimal(1).scaleb(-places):f}' AS DECIMAL({places + 1},{places}))"


def _mixed_text(call: Lowering, type: SqlType, x: str) -> str:
    text, scale = to_text(call, value_of(x, type), plain(type)), scale_of(x, type)
    return f"rtrim(left({text} || '.', {scale} - {size_of(type)[1] + 1}), '.')"


def to_text(call: Lowering, sql: str, type: SqlType) -> str:
    if is_wide(type):
        return call.kernel(_TO_TEXT, sql)
    if type.mixed_scale:
        return call.let(sql, partial(_mixed_text, call, type))
    # The engine leaves out the zero before the point where a type has no digits there.
    text = f"CAST({sql} AS VARCHAR)"
    return text if size_of(type)[0] else f"replace({text}, '.', '0.')"


def from_text(call: Lowering, sql: str) -> str:
    return run(call, 0, [(sql, TEXT)])


def text_to_fixed(call: Lowering, sql: str, type: SqlType) -> str:
    """Casts text, which must be that of a number, to a fixed numeric."""
    not_a_number = fail(FeatureNotSupported, numeric.NAN_NEEDS_WIDE)
    too_large = fail(NumericValueOutOfRange, "numeric field overflow")
    return call.let(
        sql,
        lambda text: (
            f"coalesce(TRY_CAST({text} AS {type.engine}), CASE WHEN {text} ILIKE '%nan' THEN {not_a_number} "
            f"WHEN {text} IS NOT NULL THEN {too_large} END)"
        ),
    )


def fits_limbs(x: str) -> str:
    """Whether a wide value's rest is no more than its digits beyond the 36th decimal."""
    return f"abs(({x}).whole) < {LIMB - 1}"


def rounded_high(x: str, places: int) -> str:
    """The fraction, rounded, in units of 10^-places. Fewer than 18 places."""
    step = 10 ** (LIMB_DIGITS - places)
    return f"((({x}).high + sign(({x}).high) * CAST({step // 2} AS BIGINT)) // {step})"


def _wide_to_fixed(call: Lowering, target: SqlType, x: str) -> str:
    places = size_of(target)[1]
    spelt = text_to_fixed(call, to_text(call, x, NUMERIC), target)
    if places >= LIMB_DIGITS:
        return spelt
    fraction = f"CAST({rounded_high(x, places)} AS DECIMAL({places + 1},0)) * {unit(places)}"
    usual = f"CAST(({x}).whole + {fraction} AS {target.engine})"
    return f"CASE WHEN NOT {fits_limbs(x)} THEN {spelt} ELSE {usual} END"


def convert(call: Lowering, sql: str, source: SqlType, target: SqlType) -> str:
    """Converts an integer or a numeric, rounding to the target's scale."""
    if target.scale is not None and (is_wide(target) or not 0 <= target.scale <= (target.precision or 0)):
        fitted = compute_by_value(
            call,
            f"fit {target.precision} {target.scale}",
            lambda value: numeric.fit(value, target),
            [(sql, source)],
        )
        return fitted if is_wide(target) else call.let(fitted, partial(_wide_to_fixed, call, target))
    if source.engine == target.engine:
        return sql
    if is_wide(target):
        return run(call, 0, [(sql, source)])

    def resized(x: str) -> str:
        if is_wide(source):
            return _wide_to_fixed(call, plain(target), x)
        return f"CAST({value_of(x, source)} AS {plain(target).engine})"

    if is_fixed(target) and not is_wide(source):
        return resized(sql)
    return call.let(sql, lambda x: build(call, resized(x), scale_of(x, source), target))


def argument(call: Lowering, position: int, target: SqlType) -> str:
    arg = call.args[position]
    if (value := constant_value(arg)) is not None and is_wide(target):
        return literal(value, target)
    return convert(call, call.sql[position], arg.type, target)


def comparable(call: Lowering) -> list[str]:
    """The arguments in forms that the engine can compare."""
    if is_wide(numeric.comparable_type(arg.type for arg in call.args)):
        return [argument(call, position, NUMERIC) for position in range(len(call.args))]
    return [value_of(sql, arg.type) for sql, arg in zip(call.sql, call.args, strict=True)]


def arguments(call: Lowering) -> Arguments:
    return [(sql, arg.type) for sql, arg in zip(call.sql, call.args, strict=True)]


def _parameter(type: SqlType) -> SqlType:
    """The type in which a kernel takes a value."""
    if type.name in INTEGER_NAMES:
        return INT8
    return replace(type, precision=MAX_PRECISION, scale=size_of(type)[1]) if type.decimal else type.base


def _call(
    call: Lowering, what: object, function: Callable[..., pa.Array], args: Arguments, result: SqlType
) -> str:
    parameters = tuple(_parameter(type).engine for _, type in args)
    digest = blake2b(repr((what, parameters, result.engine)).encode(), digest_size=8).hexdigest()
    in_scans = result.arrow if isinstance(function, Program) else None
    kernel = Kernel(f"numeric_{digest}", parameters, result.engine, function, in_scans=in_scans)
    return call.kernel(kernel, *(sql for sql, _ in args))


def run(call: Lowering, term: Term, args: Arguments, result: SqlType = NUMERIC) -> str:
    """A call of the program that computes `term` from `args`."""
    return _call(call, term, Program(term, result), args, result)


def compute(call: Lowering, op: Op, args: Arguments) -> str:
    """The wide result of one operation."""
    return run(call, (op, *range(len(args))), args)


def compute_by_value(call: Lowering, name: str, operation: Callable[..., Decimal], args: Arguments) -> str:
    """The wide result of a function that has no compiled form."""
    return _call(call, name, partial(by_value, operation), args, NUMERIC)


def widest(type: SqlType) -> SqlType:
    return numeric.sized(MAX_PRECISION - size_of(type)[1], size_of(type)[1], type.mixed_scale)
