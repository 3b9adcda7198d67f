"""Reading parts of json and jsonb."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from gateway.engine.plan import fail, quote
from gateway.errors import InvalidParameterValue, InvalidTextRepresentation
from gateway.planner.functions.json.casts import kind_of, trimmed
from gateway.planner.functions.json.members import AT_PATH, AT_STEPS, HAS_KEY, MEMBER, MEMBERS
from gateway.planner.functions.rules import constant_value
from gateway.planner.functions.signature import Lowering, function, operator
from gateway.planner.tree import Call, Expr

# A key for an object, an index for an array, or both.
_Step: TypeAlias = tuple[str | None, int | None]


def _string(value: str) -> str:
    """The text of a JSON string, or NULL for any other value."""
    null_byte = fail(InvalidTextRepresentation, "\\u0000 cannot be converted to text")
    return (
        f"(CASE WHEN NOT starts_with({value}, '\"') THEN NULL "
        f"WHEN NOT contains({value}, '\\') THEN {value}[2:-2] "
        f"WHEN contains(json_extract_string({value}, '$'), chr(0)) THEN {null_byte} "
        f"ELSE json_extract_string({value}, '$') END)"
    )


def _as_text(value: str) -> str:
    return f"coalesce({_string(value)}, nullif({value}, 'null'))"


def _constant_steps(args: Sequence[Expr], by_path: bool) -> list[_Step]:
    """Returns none unless all are constants that count from the start."""
    values = [constant_value(each) for each in args[1:]]
    steps: list[_Step] = []
    for value in values[0] if isinstance(values[0], tuple) else values:
        # jsonb takes a scalar for an array of one.
        if isinstance(value, int) and not by_path and value >= (args[0].type.name == "jsonb"):
            steps.append((None, value))
        elif isinstance(value, str) and not (by_path and value[-1:].isdigit()):
            steps.append((value, None))
        elif isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value):
            steps.append((value, int(value)))
        else:
            return []
    return steps


def _at_steps(call: Lowering, document: Expr, steps: list[_Step], as_text: bool) -> str:
    """Takes a whole chain of steps in one call."""
    while isinstance(document, Call) and document.signature.name in ("->", "#>"):
        if not (earlier := _constant_steps(document.args, document.signature.name == "#>")):
            break
        document, steps = document.args[0], earlier + steps
    kernel = AT_STEPS[document.type.name == "jsonb", as_text]
    return call.kernel(kernel, call.lower(document), quote(json.dumps(steps)))


def _step(call: Lowering, *, by_path: bool) -> str:
    document, *steps = call.sql
    if by_path:
        path = steps[0] if call.args[1].type.element else f"[{', '.join(steps)}]"
        return trimmed(call.kernel(AT_PATH, document, path))
    if call.args[1].type.name == "text":
        return call.kernel(MEMBER, document, steps[0], "NULL")
    if call.args[0].type.name == "jsonb":
        # jsonb takes a scalar for an array of one.
        wrapped = "(CASE WHEN regexp_matches({0}, '^[\\[{{]') THEN {0} ELSE '[' || {0} || ']' END)"
        document = call.let(document, wrapped.format)
    return call.kernel(MEMBER, document, "NULL", steps[0])


def _part(call: Lowering, *, by_path: bool) -> str:
    is_text = call.type.name == "text"
    if known := _constant_steps(call.args, by_path):
        return _at_steps(call, call.args[0], known, is_text)
    value = _step(call, by_path=by_path)
    return call.let(value, _as_text) if is_text else value


def _members(kind: str, name: str, item: str, call: Lowering) -> str:
    """A list with the expression `item` for each member, which `item` knows as `member`."""
    (document,) = call.sql
    refusal = fail(InvalidParameterValue, f"cannot call {name} on a non-{kind}")
    items = f"list_transform({call.kernel(MEMBERS, document)}, lambda member: {item})"
    return f"(CASE WHEN {kind_of(document)} <> '{kind}' THEN {refusal} ELSE {items} END)"


def _length(name: str, call: Lowering) -> str:
    (document,) = call.sql
    refusal = fail(InvalidParameterValue, f"cannot call {name} on a non-array")
    # The engine's parser gives up on a number that is too large for a double.
    listed = f"len({call.kernel(MEMBERS, document)})"
    length = f"CAST(coalesce(TRY(json_array_length({document})), {listed}) AS INTEGER)"
    is_other = f"{kind_of(document)} <> 'array'"
    return f"(CASE WHEN {is_other} THEN {refusal} WHEN {document} IS NOT NULL THEN {length} END)"


for _type in ("json", "jsonb"):
    for _arrow, _suffix, _result, _value in (
        (">", "", _type, "member.value"),
        (">>", "_text", "text", _as_text("member.value")),
    ):
        operator(f"{_type} -{_arrow} text -> {_result}", partial(_part, by_path=False))
        operator(f"{_type} -{_arrow} int4 -> {_result}", partial(_part, by_path=False))
        operator(f"{_type} #{_arrow} text[] -> {_result}", partial(_part, by_path=True))
        function(
            f"{_type}_extract_path{_suffix}({_type}, text...) -> {_result}", partial(_part, by_path=True)
        )
        _name = f"{_type}_each{_suffix}"
        function(
            f"{_name}({_type}) -> setof record",
            partial(_members, "object", _name, f"struct_pack(key := member.key, value := {_value})"),
            columns=(("key", "text"), ("value", _result)),
        )
        _name = f"{_type}_array_elements{_suffix}"
        function(
            f"{_name}({_type}) -> setof {_result}",
            partial(_members, "array", _name, _value),
            columns=(("value", _result),),
        )
    _name = f"{_type}_object_keys"
    function(f"{_name}({_type}) -> setof text", partial(_members, "object", _name, "member.key"))
    function(f"{_type}_array_length({_type}) -> int4", partial(_length, f"{_type}_array_length"))

function("array_subscript(jsonb, text) -> jsonb", partial(_part, by_path=True))
function("array_subscript(jsonb, int4) -> jsonb", body="$1 #> ARRAY[CAST($2 AS text)]")


def _has(test: str, call: Lowering) -> str:
    """Lowers `?` and its kin. An object has its keys, an array its strings, and a string itself."""
    document, wanted = call.sql
    key = f"coalesce(member.key, {_string('member.value')})"
    keys = f"list_transform({call.kernel(MEMBERS, document)}, lambda member: {key})"
    present = f"list_concat({keys}, [{_string(document)}])"
    if isinstance(known := constant_value(call.args[1]), str):
        of_others = f"CASE WHEN NOT prefix({document}, '{{') THEN {test}({present}, {wanted}) END"
        return call.kernel(HAS_KEY, document, quote(json.dumps([(known, None)])), of_others)
    return f"(CASE WHEN {document} IS NOT NULL THEN {test}({present}, {wanted}) END)"


for _operator, _name, _wanted, _test in (
    ("?", "jsonb_exists", "text", "list_contains"),
    ("?|", "jsonb_exists_any", "text[]", "list_has_any"),
    ("?&", "jsonb_exists_all", "text[]", "list_has_all"),
):
    operator(f"jsonb {_operator} {_wanted} -> bool", partial(_has, _test))
    function(f"{_name}(jsonb, {_wanted}) -> bool", partial(_has, _test))
