"""Calls that the binder makes up. They have no name in SQL, so they are in no table of signatures."""

from functools import cache, partial
from zlib import crc32

from gateway.engine.plan import Kernel, fail, quote
from gateway.errors import CardinalityViolation
from gateway.planner.functions.per_value import per_value
from gateway.planner.functions.rules import FLOATS, padded
from gateway.planner.functions.signature import Lowering, Signature
from gateway.types.core import TEXT, SqlType
from gateway.types.output import text_column
from gateway.types.style import Style
from gateway.types.values import from_text


def _by_element(call: Lowering) -> str:
    source, target = call.args[0].type.element, call.type.element
    assert source and target
    return f"list_transform({call.sql[0]}, lambda element: {call.cast('element', source, target)})"


def _kernel_name(prefix: str, type: SqlType, style: Style) -> str:
    return f"{prefix}_{type.name}_{crc32(repr((type, style)).encode()):x}"


def _printed(call: Lowering) -> str:
    type, style = call.args[0].type, Style.of(call.setting)
    name = _kernel_name("print", type, style)
    in_scans = TEXT.arrow if type.name in FLOATS else None
    print_all = partial(text_column, type=type, style=style)
    kernel = Kernel(name, (type.engine,), TEXT.engine, print_all, in_scans=in_scans)
    return call.kernel(kernel, call.sql[0])


def _parsed(call: Lowering) -> str:
    type, style = call.type, Style.of(call.setting)

    parse = partial(from_text, type=type, zone=style.zone, order=style.date_order)
    kernel = per_value(_kernel_name("parse", type, style), (TEXT,), type, parse)
    return call.kernel(kernel, call.sql[0])


RELABEL = Signature("cast", "relabel", ("any",), "any", "{0}")
BY_ELEMENT = Signature("cast", "elements", ("anyarray",), "anyarray", _by_element)
PRINT = Signature("cast", "text", ("any",), "text", _printed)
PARSE = Signature("cast", "parse", ("text",), "any", _parsed)
TRIM = Signature("function", "rtrim", ("bpchar",), "bpchar", "rtrim({0}, ' ')")
PAD = Signature(
    "function",
    "rpad",
    ("bpchar",),
    "bpchar",
    lambda call: padded(call.sql[0], call.args[0].type),
)
IN_ARRAY = Signature(
    "function",
    "any",
    ("anyelement", "anyarray"),
    "bool",
    "(CASE WHEN len({1}) = 0 THEN false WHEN list_contains({1}, {0}) THEN true "
    "WHEN {0} IS NOT NULL AND list_count({1}) = len({1}) THEN false END)",
)
_SECOND_ROW = fail(CardinalityViolation, "more than one row returned by a subquery used as an expression")
ONLY_ROW = Signature(
    "function",
    "only_row",
    ("anyarray",),
    "anyelement",
    f"CASE WHEN len({{0}}) > 1 THEN {_SECOND_ROW} ELSE ({{0}})[1] END",
)
ANY_VALUE = Signature("aggregate", "any_value", ("anyelement",), "anyelement", "any_value")


@cache
def record_field(name: str, of_each: bool) -> Signature:
    """One column of a `record` result, or of each row of a set of them."""
    field = quote(name)
    template = f"list_transform({{0}}, lambda item: item[{field}])" if of_each else f"({{0}})[{field}]"
    return Signature("function", name, ("record",), "any", template)
