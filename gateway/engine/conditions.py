"""The conditions that a scan applies exactly: predicates, and three kinds that statistics cannot use."""

from dataclasses import dataclass
from typing import TypeAlias

from gateway.engine.runtime_filters import JoinKeys
from gateway.predicates.tree import Comparison, Predicate, columns_of
from gateway.types.core import INTEGER_NAMES, STRING_NAMES, SqlType
from gateway.types.exact.numeric import is_as_declared

MOMENTS = frozenset({"date", "time", "timestamp", "timestamptz"})
_TESTED = frozenset({*INTEGER_NAMES, *STRING_NAMES, *MOMENTS, "bool", "float4", "float8"})


@dataclass(frozen=True, slots=True)
class Like:
    """LIKE with a pattern that has no escapes."""

    column: str
    pattern: str
    negated: bool = False


@dataclass(frozen=True, slots=True)
class CompareColumns:
    """A comparison of two columns, which are integers or have the same type of date or time."""

    left: str
    operator: Comparison
    right: str


@dataclass(frozen=True, slots=True, eq=False)
class Among:
    """The keys of a join's other side."""

    column: str
    keys: JoinKeys


Condition: TypeAlias = Predicate | Like | CompareColumns | Among


def can_test(type: SqlType) -> bool:
    """Whether a condition may name a column of this type."""
    if type.name == "numeric":
        return type.declared and is_as_declared(type) and (type.precision or 0) <= 18
    return type.name in _TESTED


def columns_in(condition: Condition) -> set[str]:
    if isinstance(condition, CompareColumns):
        return {condition.left, condition.right}
    return {condition.column} if isinstance(condition, Like | Among) else columns_of(condition)
