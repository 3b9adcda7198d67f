"""The operations that compare or change whole JSON trees."""

import json
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

from gateway.engine.plan import quote
from gateway.errors import (
    ArraySubscriptError,
    InvalidParameterValue,
    InvalidTextRepresentation,
    NullValueNotAllowed,
    StatementTooComplex,
)
from gateway.planner.functions.json.casts import normalised
from gateway.planner.functions.json.members import AT_STEPS
from gateway.planner.functions.rules import constant_value, python_kernel
from gateway.planner.functions.signature import Lowering, function, operator
from gateway.types.core import BOOL, INT4, JSON, JSONB, TEXT, SqlType
from gateway.types.scalars.json import parse_json, spell_jsonb

Path = Sequence[str | None]


def _lowering(
    name: str, parameters: Sequence[SqlType], result: SqlType, operation: Callable[..., Any]
) -> Callable[[Lowering], str]:
    """Lowers an operation in Python, which sees and gives jsonb as dicts, lists and decimals."""

    def on_trees(*values: Any) -> Any:
        trees = (
            parse_json(value, Decimal) if type == JSONB else value
            for value, type in zip(values, parameters, strict=True)
        )
        try:
            return spell_jsonb(operation(*trees)) if result == JSONB else operation(*trees)
        except RecursionError:
            raise StatementTooComplex("JSON value is nested too deeply") from None

    kernel = python_kernel(name, on_trees, parameters, result)
    return lambda call: call.kernel(kernel, *call.sql)


def _declare(
    name: str,
    parameters: Sequence[SqlType],
    result: SqlType,
    operation: Callable[..., Any],
    symbol: str = "",
    defaults: tuple[str, ...] = (),
) -> None:
    types = [f"{each.element.name}[]" if each.element else each.name for each in parameters]
    lower = _lowering(name, parameters, result, operation)
    function(f"{name}({', '.join(types)}) -> {result.name}", lower, defaults=defaults)
    if symbol:
        operator(f"{types[0]} {symbol} {types[1]} -> {result.name}", lower)


def _includes(outer: Any, inner: Any) -> bool:
    if isinstance(outer, dict) and isinstance(inner, dict):
        return all(key in outer and _includes(outer[key], value) for key, value in inner.items())
    if isinstance(outer, list) and isinstance(inner, list):
        return all(any(_includes(each, wanted) for each in outer) for wanted in inner)
    return type(outer) is type(inner) and bool(outer == inner)


def _contains(outer: Any, inner: Any) -> bool:
    """Whether one tree contains another. Only at the top may an array contain a bare scalar."""
    return _includes(
        outer, [inner] if isinstance(outer, list) and not isinstance(inner, dict | list) else inner
    )


def _concatenated(call: Lowering) -> str:
    """Lowers `||`. Two objects give one, in which the later of equal keys stays. All else gives an array."""
    left, right = call.sql
    are_objects = f"prefix({left}, '{{') AND prefix({right}, '{{')"

    def joined(brackets: str, members: str) -> str:
        inside = f"concat_ws(',', {members.format(left)}, {members.format(right)})"
        return f"'{brackets[0]}' || {inside} || '{brackets[1]}'"

    inside = "nullif({0}[2:-2], '')"
    items = f"CASE WHEN prefix({{0}}, '[') THEN {inside} ELSE {{0}} END"
    cases = f"WHEN {are_objects} THEN {joined('{}', inside)} ELSE {joined('[]', items)}"
    return normalised(call, f"(CASE WHEN {left} IS NULL OR {right} IS NULL THEN NULL {cases} END)")


def _container(tree: Any, action: str) -> Any:
    if not isinstance(tree, dict | list):
        raise InvalidParameterValue(f"cannot {action} scalar")
    return tree


def _without_keys(tree: Any, keys: Path) -> Any:
    if isinstance(_container(tree, "delete from"), dict):
        return {key: value for key, value in tree.items() if key not in keys}
    return [item for item in tree if not (isinstance(item, str) and item in keys)]


def _without_index(tree: Any, index: int) -> Any:
    if isinstance(_container(tree, "delete from"), dict):
        raise InvalidParameterValue("cannot delete from object using integer index")
    return [item for place, item in enumerate(tree) if index not in (place, place - len(tree))]


def _place(tree: Any, path: Path, depth: int) -> str | int:
    step = path[depth]
    if step is None:
        raise NullValueNotAllowed(f"path element at position {depth + 1} is null")
    if not isinstance(tree, list):
        return step
    if not re.fullmatch(r"\s*[+-]?[0-9]{1,10}", step):
        raise InvalidTextRepresentation(f'path element at position {depth + 1} is not an integer: "{step}"')
    return int(step) + (len(tree) if int(step) < 0 else 0)


def _has(tree: Any, place: str | int) -> bool:
    return 0 <= place < len(tree) if isinstance(place, int) else isinstance(tree, dict) and place in tree


def _parent(tree: Any, path: Path) -> tuple[Any, Any]:
    """The container that the path's last step is in, if there is one, and the key or index in it."""
    for depth in range(len(path) - 1):
        if not _has(tree, place := _place(tree, path, depth)):
            return None, None
        tree = tree[place]
    return (tree, _place(tree, path, len(path) - 1)) if path else (None, None)


def _without_path(tree: Any, path: Path) -> Any:
    parent, place = _parent(tree, path if _container(tree, "delete path in") else ())
    if _has(parent, place):
        del parent[place]
    return tree


def _set(tree: Any, path: Path, value: Any, create: bool) -> Any:
    parent, place = _parent(tree, path if _container(tree, "set path in") or create else ())
    if _has(parent, place) or (create and isinstance(parent, dict)):
        parent[place] = value
    elif create and isinstance(parent, list):
        parent.insert(max(place, 0), value)
    return tree


def _insert(tree: Any, path: Path, value: Any, after: bool) -> Any:
    parent, place = _parent(_container(tree, "set path in"), path)
    if isinstance(parent, list):
        parent.insert(max(place + after, 0), value)
    elif _has(parent, place):
        raise InvalidParameterValue("cannot replace existing key")
    elif isinstance(parent, dict):
        parent[place] = value
    return tree


def _without_nulls(tree: Any, in_arrays: bool) -> Any:
    if isinstance(tree, dict):
        return {key: _without_nulls(value, in_arrays) for key, value in tree.items() if value is not None}
    if isinstance(tree, list):
        return [_without_nulls(item, in_arrays) for item in tree if item is not None or not in_arrays]
    return tree


class Number(str):
    """A number of a json value, which keeps its spelling."""


def compact(tree: Any, comma: str = ",", colon: str = ":") -> str:
    if isinstance(tree, dict):
        members = (compact(key) + colon + compact(value, comma, colon) for key, value in tree.items())
        return "{" + comma.join(members) + "}"
    if isinstance(tree, list):
        return "[" + comma.join(compact(item, comma, colon) for item in tree) + "]"
    return tree if isinstance(tree, Number) else json.dumps(tree, ensure_ascii=False)


def _from_texts(binary: bool, keys: Path, values: Path | None = None) -> Any:
    if values is None:
        keys, values = keys[::2], keys[1::2]
    if len(keys) != len(values):
        raise ArraySubscriptError("there must be as many values as keys")
    if None in keys:
        raise NullValueNotAllowed("null value not allowed for object key")
    pairs = zip(keys, values, strict=True)
    return dict(pairs) if binary else "{" + ", ".join(f"{compact(k)} : {compact(v)}" for k, v in pairs) + "}"


_wanted = lru_cache(16)(partial(parse_json, number=Decimal))
_CONTAINS = python_kernel(
    "jsonb_contains",
    lambda outer, inner: _contains(parse_json(outer, Decimal), _wanted(inner)),
    (JSONB,) * 2,
    BOOL,
)


def _containment(outer: int, inner: int, call: Lowering) -> str:
    """Lowers `@>` and `<@`.

    The usual filter, a constant object of a few strings or booleans, needs only those members.
    """
    text = constant_value(call.args[inner])
    wanted = text and _wanted(text)
    if not (
        wanted and isinstance(wanted, dict) and all(isinstance(each, str | bool) for each in wanted.values())
    ):
        return call.kernel(_CONTAINS, call.sql[outer], call.sql[inner])
    member = partial(call.kernel, AT_STEPS[True, False], call.sql[outer])
    terms = (
        f"{member(quote(json.dumps([(key, None)])))} = {quote(spell_jsonb(value))}"
        for key, value in wanted.items()
    )
    return f"(CASE WHEN {call.sql[outer]} IS NOT NULL THEN ({' AND '.join(terms)}) IS TRUE END)"


for _name, _symbol, _outer in (("jsonb_contains", "@>", 0), ("jsonb_contained", "<@", 1)):
    operator(f"jsonb {_symbol} jsonb -> bool", partial(_containment, _outer, 1 - _outer))
    function(f"{_name}(jsonb, jsonb) -> bool", partial(_containment, _outer, 1 - _outer))

operator("jsonb || jsonb -> jsonb", _concatenated)
function("jsonb_concat(jsonb, jsonb) -> jsonb", _concatenated)
_declare("jsonb_delete", (JSONB, TEXT), JSONB, lambda tree, key: _without_keys(tree, [key]), "-")
_declare("jsonb_delete", (JSONB, TEXT.array), JSONB, _without_keys, "-")
_declare("jsonb_delete", (JSONB, INT4), JSONB, _without_index, "-")
_declare("jsonb_delete_path", (JSONB, TEXT.array), JSONB, _without_path, "#-")
_declare("jsonb_set", (JSONB, TEXT.array, JSONB, BOOL), JSONB, _set, defaults=("true",))
_declare("jsonb_insert", (JSONB, TEXT.array, JSONB, BOOL), JSONB, _insert, defaults=("false",))
_declare("jsonb_strip_nulls", (JSONB, BOOL), JSONB, _without_nulls, defaults=("false",))
_declare(
    "json_strip_nulls",
    (JSON, BOOL),
    JSON,
    lambda text, in_arrays: compact(_without_nulls(parse_json(text, Number), in_arrays)),
    defaults=("false",),
)
_declare("jsonb_pretty", (JSONB,), TEXT, partial(spell_jsonb, margin="\n"))
for _type in (JSON, JSONB):
    for _count in (1, 2):
        _declare(f"{_type.name}_object", (TEXT.array,) * _count, _type, partial(_from_texts, _type == JSONB))
