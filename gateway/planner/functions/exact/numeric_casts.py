"""Casts to and from numeric."""

from gateway.engine.plan import fail
from gateway.errors import FeatureNotSupported
from gateway.planner.functions.exact import numeric_forms as forms
from gateway.planner.functions.exact.numeric_rounding import MOST_QUOTIENT_PLACES, round_quotient
from gateway.planner.functions.rules import FLOATS, read_as
from gateway.planner.functions.signature import Lowering, cast
from gateway.types.core import INT8, INTEGER_NAMES, MAX_PRECISION, NUMERIC
from gateway.types.exact.numeric import FLOAT_DIGITS, is_as_declared, is_wide, size_of, sized
from gateway.types.exact.numeric_wide import NO_REST, SPECIAL_RESTS

# The integers that each float type holds exactly have up to this many digits.
_EXACT_DIGITS = {"float4": 7, "float8": 15}


def _resize(call: Lowering) -> str:
    source, target = call.args[0].type, call.type
    if is_wide(source) and is_as_declared(target) and size_of(target)[1] <= MOST_QUOTIENT_PLACES:
        return round_quotient(call, "round", target) or forms.convert(call, call.sql[0], source, target)
    return forms.convert(call, call.sql[0], source, target)


def _to_integer(call: Lowering) -> str:
    x, type = call.sql[0], call.args[0].type
    if not is_wide(type):
        return f"CAST({forms.value_of(x, type)} AS {call.type.engine})"
    if direct := round_quotient(call, "round", sized(*size_of(INT8))):
        return f"CAST({direct} AS {call.type.engine})"
    special = fail(FeatureNotSupported, f"cannot convert NaN or infinity to {call.type}")
    large = forms.text_to_fixed(call, forms.to_text(call, x, type), sized(MAX_PRECISION, 0))
    return (
        f"CAST(CASE WHEN {forms.fits_limbs(x)} THEN ({x}).whole + {forms.rounded_high(x, 0)} "
        f"WHEN ({x}).rest IN {tuple(SPECIAL_RESTS)} THEN {special} "
        f"WHEN {x} IS NOT NULL THEN CAST({large} AS BIGINT) END AS {call.type.engine})"
    )


def _to_float(call: Lowering) -> str:
    """Casts a numeric to a float.

    The engine's own cast gives the nearest float only where it divides two exact ones.
    """
    x, type, target = call.sql[0], call.args[0].type, call.type
    text = forms.to_text(call, x, type)
    nearest = forms.run(call, 0, [(x, type)], target) if target.name == "float8" else f"CAST({text} AS FLOAT)"
    if is_wide(type):
        if target.name == "float8":
            return nearest
        return (
            f"CASE WHEN ({x}).rest <> '{NO_REST}' THEN {read_as(call, text, target.name)} ELSE {nearest} END"
        )
    value, (whole, scale) = forms.value_of(x, type), size_of(type)
    direct, room = f"CAST({value} AS {target.engine})", _EXACT_DIGITS[target.name] - scale
    if whole <= room:
        return direct
    return f"CASE WHEN abs({value}) >= {10**room} THEN {nearest} ELSE {direct} END" if room > 0 else nearest


def _from_float(call: Lowering) -> str:
    x, source, target = call.sql[0], call.args[0].type, call.type
    digits = FLOAT_DIGITS[source.name]
    if not is_as_declared(target) or size_of(target)[1] >= digits:
        return forms.convert(call, forms.run(call, 0, [(x, source)]), NUMERIC, target)
    places = size_of(target)[1]

    def rounded(scaled: str) -> str:
        """Rounds a scaled float.

        Away from a tie, rounding the float gives what rounding its significant digits would.
        """
        clear = f"abs({scaled}) < {10 ** (digits - 3)} AND abs({scaled} - round({scaled})) < 0.49e0"
        direct = f"CAST(CAST({scaled} AS BIGINT) AS DECIMAL({digits},0)) * {forms.unit(places)}"
        spelt = forms.text_to_fixed(call, f"printf('%.{digits}g', {x})", target)
        return f"CASE WHEN {clear} THEN CAST({direct} AS {target.engine}) ELSE {spelt} END"

    return call.let(f"(CAST({x} AS DOUBLE) * 1e{places})", rounded)


def _from_text(call: Lowering) -> str:
    x, target = call.sql[0], call.type
    general = forms.convert(call, forms.from_text(call, x), NUMERIC, target)
    if not is_as_declared(target):
        return general
    usual = forms.text_to_fixed(call, x, target)
    return rf"CASE WHEN NOT regexp_full_match({x}, '-?[0-9]+(\.[0-9]+)?') THEN {general} ELSE {usual} END"


cast("numeric -> numeric", "implicit", _resize)
cast("numeric -> text", "assignment", lambda call: forms.to_text(call, call.sql[0], call.args[0].type))
cast("text -> numeric", "explicit", _from_text)
for _name in INTEGER_NAMES:
    cast(f"{_name} -> numeric", "implicit", _resize, refine=lambda args: sized(*size_of(args[0].type)))
    cast(f"numeric -> {_name}", "assignment", _to_integer)
for _name in FLOATS:
    cast(f"{_name} -> numeric", "assignment", _from_float)
    cast(f"numeric -> {_name}", "implicit", _to_float)
