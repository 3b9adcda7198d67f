"""Builds the kernel's formulas, and combines those that are conditions."""

from functools import reduce
from typing import Any, TypeAlias

from gateway.engine.plan import GREATEST, Arithmetic, Choice, Formula, Known
from gateway.planner.optimizer.partials import CannotSplitError

# Formulas repeat their operands, so nested ones would otherwise grow exponentially.
_MOST_NODES = 300

# Formulas that give 1 or 0. It holds where all of them give 1.
Truth: TypeAlias = frozenset[Formula]
ALWAYS: Truth = frozenset()
NEVER: Truth = frozenset({0})


def operation(symbol: Any, left: Formula, right: Formula = 0, limit: int | None = GREATEST) -> Formula:
    return _unless_large(Arithmetic(symbol, left, right, limit))


def choice(test: Truth, then: Formula, otherwise: Formula) -> Formula:
    """Both sides stay in the formula, if only to be checked for overflow."""
    return _unless_large(Choice(as_formula(test), then, otherwise))


def as_formula(truth: Truth) -> Formula:
    # The kernel tests for NULL quickest on the right. The rest of the order only makes equal truths equal.
    terms = sorted(truth, key=lambda each: (type(each) is Known, repr(each)))
    return reduce(lambda left, right: operation("&", left, right), terms) if terms else 1


def either(first: Truth, second: Truth) -> Truth:
    return frozenset({operation("|", as_formula(first), as_formula(second))})


def less(left: Formula, right: Formula) -> Truth:
    return frozenset({operation("<", left, right)})


def negation(truth: Truth) -> Truth:
    return frozenset({operation("=", as_formula(truth), 0)})


def _unless_large(formula: Formula) -> Formula:
    if _nodes(formula) > _MOST_NODES:
        raise CannotSplitError
    return formula


def _nodes(formula: Formula) -> int:
    match formula:
        case Arithmetic(_, left, right):
            return 1 + _nodes(left) + _nodes(right)
        case Choice(test, then, otherwise):
            return 1 + _nodes(test) + _nodes(then) + _nodes(otherwise)
    return 1
