"""Casts to and from json and jsonb."""

from functools import partial

from gateway.engine.plan import fail, quote
from gateway.errors import InvalidParameterValue
from gateway.planner.functions.json.members import SPACE
from gateway.planner.functions.rules import python_kernel
from gateway.planner.functions.signature import Lowering, cast, function
from gateway.types.core import INTEGER_NAMES, JSON, JSONB, NUMERIC, TEXT, SqlType
from gateway.types.scalars.json import canonical_jsonb
from gateway.types.values import from_text

_VALIDATE = python_kernel("json", partial(from_text, type=JSON), (TEXT,), JSON)
_NORMALISE = python_kernel("jsonb", canonical_jsonb, (TEXT,), JSONB)
# The engine's parser also allows trailing commas, NaN and infinity.
_DOUBTFUL = r"(?i),\s*[\]}]|(^|[\[,:])\s*-?(nan|inf)"
_NORMAL_SCALAR = r'"[^"\\\x00-\x1f]*"|-?[1-9]\d*(\.\d+)?|0(\.\d+)?|true|false|null'
# Numbers of jsonb have no exponent, so these fit their types.
_SAFE_LENGTHS = {"int2": 4, "int4": 9, "int8": 18, "float4": 30, "float8": 30}


def validated(call: Lowering, text: str) -> str:
    return call.let(
        text,
        lambda x: (
            f"(CASE WHEN {x} IS NULL OR json_valid({x}) AND NOT regexp_matches({x}, {quote(_DOUBTFUL)}) "
            f"THEN {x} ELSE {call.kernel(_VALIDATE, x)} END)"
        ),
    )


def normalised(call: Lowering, text: str) -> str:
    return call.let(
        text,
        lambda x: (
            f"(CASE WHEN {x} IS NULL OR regexp_full_match({x}, {quote(_NORMAL_SCALAR)}) "
            f"THEN {x} ELSE {call.kernel(_NORMALISE, x)} END)"
        ),
    )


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
