"""Casts to and from json and jsonb."""

from functools import partial

import pyarrow as pa

from gateway.engine.plan import Kernel, fail, quote
from gateway.errors import InvalidParameterValue
from gateway.planner.functions.json.members import SPACE
from gateway.planner.functions.signature import Lowering, cast, function
from gateway.types.core import INTEGER_NAMES, JSON, JSONB, NUMERIC, TEXT, SqlType


def _read(type: SqlType, texts: pa.Array) -> pa.Array:
    # Imported here, since Numba takes longer to load than most commands take to run.
    from gateway.formats.values.parsing import from_strings

    return from_strings(texts, type)


_VALIDATE, _NORMALISE = (
    Kernel(f"read_{each.name}", ("VARCHAR",), "VARCHAR", partial(_read, each), in_scans=each.arrow)
    for each in (JSON, JSONB)
)
# Numbers of jsonb have no exponent, so these fit their types.
_SAFE_LENGTHS = {"int2": 4, "int4": 9, "int8": 18, "float4": 30, "float8": 30}


def validated(call: Lowering, text: str) -> str:
    return call.kernel(_VALIDATE, text)


def normalised(call: Lowering, text: str) -> str:
    return call.kernel(_NORMALISE, text)


def trimmed(document: str) -> str:
    return f"trim({document}, {quote(SPACE)})"


def kind_of(document: str) -> str:
    kinds = {"{": "object", "[": "array", '"': "string", "t": "boolean", "f": "boolean", "n": "null"}
    branches = " ".join(f"WHEN '{first}' THEN '{kind}'" for first, kind in kinds.items())
    first = f"CASE WHEN {document} < '!' THEN {trimmed(document)} ELSE {document} END"
    kind = f"CASE first {branches} WHEN '' THEN NULL ELSE 'number' END"
    return f"invoke(lambda first: {kind}, coalesce(left({first}, 1), ''))"


def _scalar(call: Lowering) -> str:
    (document,), target = call.sql, call.type
    refusal = fail(
        InvalidParameterValue, f"cannot cast jsonb %s to type {target.display_name}", kind_of(document)
    )

    def only(is_wanted: str, value: str) -> str:
        return f"(CASE WHEN {is_wanted} THEN {value} WHEN {document} <> 'null' THEN {refusal} END)"

    if target.name == "bool":
        return only(f"{document} IN ('true', 'false')", f"({document} = 'true')")
    # A number starts with a minus or a digit.
    is_number = f"{document} >= '-' AND {document} < ':'"
    if target.name == "numeric":
        return call.cast(only(is_number, document), TEXT, target)
    return only(is_number, _number(call, document, target))


def _number(call: Lowering, text: str, target: SqlType) -> str:
    general = call.cast(call.cast(text, TEXT, NUMERIC), NUMERIC, target)
    is_usual = f"strlen({text}) <= {_SAFE_LENGTHS[target.name]}"
    if target.name in INTEGER_NAMES:
        is_usual += f" AND NOT contains({text}, '.')"
    return f"CASE WHEN {is_usual} THEN CAST({text} AS {target.engine}) ELSE {general} END"


cast("text -> json", "explicit", lambda call: validated(call, call.sql[0]))
cast("text -> jsonb", "explicit", lambda call: normalised(call, call.sql[0]))
cast("json -> jsonb", "assignment", lambda call: normalised(call, call.sql[0]))
cast("jsonb -> json", "assignment", "{0}")
for _type in ("json", "jsonb"):
    cast(f"{_type} -> text", "assignment", "{0}")
    function(f"{_type}_typeof({_type}) -> text", lambda call: kind_of(call.sql[0]))
for _type in ("bool", "int2", "int4", "int8", "float4", "float8", "numeric"):
    cast(f"jsonb -> {_type}", "explicit", _scalar)
