"""Translates expressions over a fact's columns for the pre-aggregation kernel, which has 64-bit values.

Whatever has no translation raises `CannotSplitError`.
"""

from decimal import Context, Decimal
from fractions import Fraction
from functools import partial, reduce
from math import isfinite
from typing import NamedTuple

from gateway.engine.conditions import MOMENTS
from gateway.engine.plan import GREATEST, GREATEST_DIVIDED, LEAST, Formula, Known, Operand
from gateway.planner.optimizer.conditions import is_cast, is_comparison
from gateway.planner.optimizer.joins.truths import (
    ALWAYS,
    NEVER,
    Truth,
    choice,
    either,
    less,
    negation,
    operation,
)
from gateway.planner.optimizer.partials import CannotSplitError, groups_exactly
from gateway.planner.optimizer.pruning.monotone import INTEGER_BITS
from gateway.planner.optimizer.pruning.predicates import comparison_of
from gateway.planner.tree import And, Call, Case, Column, Constant, Expr, InList, Is, Not, Or
from gateway.planner.walk import walk
from gateway.types.core import INT8, SqlType
from gateway.types.exact.numeric_math import scale_of

# A double holds the integers up to this, so their quotient by a power of ten is rounded only once.
_GREATEST_IN_DOUBLE = 2**53
# Only infinity is further from the epoch.
_GREATEST_DAY = 2**31 - 2
_ROUNDINGS = ("round", "trunc", "floor", "ceil")
_EXACT = Context(prec=100)


class Translation(NamedTuple):
    """An expression's `value`, which counts units of its type's last digit, wherever it `is_known`.

    Elsewhere it is NULL. `shown` is the display scale, which varies only in a type of mixed scale.
    """

    value: Formula
    is_known: Truth
    shown: Formula = 0


def translated(expr: Expr) -> Translation:
    places = places_of(expr.type)
    found = _translated(expr, places)
    return found if expr.type.mixed_scale else found._replace(shown=places)


def _translated(expr: Expr, places: int) -> Translation:
    is_float = expr.type.name == "float8"
    match expr:
        case Column() if not expr.type.mixed_scale:
            return Translation(Operand(expr.name), frozenset({Known(expr.name)}))
        case Constant(value=None):
            return Translation(0, NEVER)
        case Constant(value=float(value)) if isfinite(value):
            return Translation(value, ALWAYS)
        case Constant(value=int() | Decimal() as value) if not is_float:
            number = Decimal(value)
            return Translation(_fitting(int(number.scaleb(places, _EXACT))), ALWAYS, scale_of(number))
        case Case():
            result = _converted(expr.otherwise, expr.type)
            for test, branch in reversed(expr.branches):
                result = _chosen(where(test, True), _converted(branch, expr.type), result)
            return result
        case Call(args=(operand,)) if is_cast(expr):
            return _converted(operand, expr.type)
        case Call():
            return _call(expr)
    raise CannotSplitError


def _call(call: Call) -> Translation:
    name, type = call.signature.name, call.type
    if name in ("coalesce", "greatest", "least"):
        values = [_converted(each, type) for each in call.args]
        if name == "coalesce":
            return reduce(lambda rest, first: _chosen(first.is_known, first, rest), reversed(values))
        refuse_fallible_floats(call)
        return reduce(partial(_extreme, name, type), values)
    if not _is_number(type):
        raise CannotSplitError
    match name, call.args:
        case "-", (left, right) if left.type.name == right.type.name == "date":
            first, second = (translated(each) for each in call.args)
            a, b = (operation("+", each.value, 0, _GREATEST_DAY) for each in (first, second))
            return Translation(operation("-", a, b, _limit(type)), first.is_known | second.is_known)
        case "/" | "%", (left, Constant(value=int(divisor))) if divisor > 0 and type.name in INTEGER_BITS:
            found = _converted(left, type)
            value = operation("trunc", found.value, divisor)
            if name == "%":
                value = operation("-", found.value, operation("*", value, divisor))
            return found._replace(value=value)
        case "+" | "-" | "*" | "/", (left, right):
            return _arithmetic(name, left, right, type)
        case "-" | "abs", (operand,) if type.name != "float8":
            inner = _converted(operand, type)
            a, b = (0, inner.value) if name == "-" else (inner.value, 0)
            return inner._replace(value=operation(name, a, b, _limit(type)))
        case _, (operand, *rest) if name in _ROUNDINGS and type.decimal and not type.mixed_scale:
            if [getattr(each, "value", None) for each in rest] in ([], [places_of(type)]):
                return _rounded(name, operand, type)
    raise CannotSplitError


def _rounded(name: str, operand: Expr, type: SqlType) -> Translation:
    """Rounds a numeric, or its quotient by a positive constant, to a type's last digit."""
    divisor, limit = Decimal(1), _limit(type)
    match operand:
        case Call(args=(dividend, Constant(value=Decimal() as value))) if operand.signature.name == "/":
            # A quotient has 16 digits or more. With fewer in its dividend, its own rounding changes nothing.
            operand, divisor, limit = dividend, value, GREATEST_DIVIDED
    if not (divisor.is_finite() and divisor > 0):
        raise CannotSplitError
    ratio = Fraction(divisor) * Fraction(10) ** (places_of(operand.type) - places_of(type))
    found = translated(operand)
    if ratio.numerator == 1 or limit == GREATEST_DIVIDED:
        found = found._replace(value=operation("*", found.value, _fitting(ratio.denominator), limit))
    unit = _fitting(ratio.numerator)
    if unit == 1:
        return found
    if name == "ceil":
        return found._replace(value=operation("floor", operation("+", found.value, unit - 1), unit))
    return found._replace(value=operation(name, found.value, unit))


def as_key(expr: Expr) -> tuple[Formula, SqlType]:
    """The formula of a computed key, and its type. That of a double's floor is an integer."""
    match expr:
        case Call(args=(operand,)) if expr.signature.name == "floor" and expr.type.name == "float8":
            found, type = translated(operand), INT8
            found = found._replace(value=operation("whole", found.value))
        case _ if _is_number(expr.type) and groups_exactly(expr.type):
            found, type = translated(expr), expr.type
        case _:
            raise CannotSplitError
    return choice(found.is_known, operation("+", found.value, 0), LEAST), type


def _arithmetic(symbol: str, left: Expr, right: Expr, type: SqlType) -> Translation:
    is_float = type.name == "float8"
    if symbol == "/" and not is_float:
        raise CannotSplitError
    if symbol == "*" and not is_float:
        if places_of(left.type) + places_of(right.type) != places_of(type):
            raise CannotSplitError
        first, second = _converted(left, left.type), _converted(right, right.type)
    else:
        first, second = _converted(left, type), _converted(right, type)
    value = operation(symbol, first.value, second.value, None if is_float else _limit(type))
    return Translation(value, first.is_known | second.is_known, _shown(symbol, first.shown, second.shown))


def _shown(symbol: str, first: Formula, second: Formula) -> Formula:
    if isinstance(first, int) and isinstance(second, int):
        return first + second if symbol == "*" else max(first, second)
    if symbol == "*":
        return operation("+", first, second)
    return choice(less(first, second), second, first)


def _chosen(test: Truth, then: Translation, otherwise: Translation) -> Translation:
    if otherwise.is_known == NEVER and otherwise.value == 0:
        return then._replace(is_known=test | then.is_known)
    if then.is_known == NEVER and then.value == 0:
        return otherwise._replace(is_known=negation(test) | otherwise.is_known)
    is_known = then.is_known & otherwise.is_known
    first, second = then.is_known - is_known - test, otherwise.is_known - is_known
    if first or second:
        is_known |= either(test | first, negation(test) | second)
    is_alike = then.shown == otherwise.shown
    shown = then.shown if is_alike else choice(test, then.shown, otherwise.shown)
    return Translation(choice(test, then.value, otherwise.value), is_known, shown)


def _extreme(name: str, type: SqlType, held: Translation, other: Translation) -> Translation:
    """NULLs are ignored, and of equal values the first is taken."""
    a, b = (_comparable(each.value, type) for each in (held, other))
    is_beyond = less(a, b) if name == "greatest" else less(b, a)
    wins = other.is_known | (either(negation(held.is_known), is_beyond) if held.is_known else is_beyond)
    is_known = held.is_known and other.is_known and either(held.is_known, other.is_known)
    chosen = _chosen(wins, other._replace(is_known=ALWAYS), held._replace(is_known=ALWAYS))
    return chosen._replace(is_known=is_known)


def _converted(expr: Expr, type: SqlType) -> Translation:
    """An expression as a value of another type, to whose last digit it is rounded."""
    found, source = translated(expr), expr.type
    if source.name == type.name != "numeric" and type.precision in (None, source.precision):
        return found
    if not (_is_number(source) and _is_number(type)) or source.name == "float8":
        raise CannotSplitError
    if type.name == "float8":
        divisor = _fitting(10 ** places_of(source))
        return found._replace(value=operation("float", found.value, divisor, _GREATEST_IN_DOUBLE))
    if places_of(type) < places_of(source) and type.mixed_scale:
        raise CannotSplitError
    return found._replace(value=rescaled(found.value, source, places_of(type), _limit(type)))


def rescaled(value: Formula, source: SqlType, places: int, limit: int) -> Formula:
    if (more := places - places_of(source)) < 0:
        return operation("round", value, _fitting(10**-more), limit)
    if isinstance(value, int) and abs(value) * 10**more <= limit:
        return int(value * 10**more)
    if more == 0 and limit >= _limit(source):
        return value
    return operation("*", value, _fitting(10**more), limit)


def where(expr: Expr, value: bool) -> Truth:
    """Where a condition has this value, and so is not NULL."""
    match expr:
        case And() | Or():
            terms = [where(each, value) for each in expr.terms]
            return reduce(frozenset.union if isinstance(expr, And) == value else either, terms)
        case Not():
            return where(expr.operand, not value)
        case Is(Column(name=name), None):
            return negation(frozenset({Known(name)})) if value else frozenset({Known(name)})
        case Is(operand, bool(tested)):
            return where(operand, tested) if value else negation(where(operand, tested))
        case InList(operand, items) if items:
            terms = [_compared(operand, "=" if value else "<>", each) for each in items]
            return reduce(either if value else frozenset.union, terms)
        case Call() if is_comparison(expr):
            return _compared(*comparison_of(expr, value))
    return _compared(expr, "=", Constant(value, expr.type))


def _compared(left: Expr, symbol: str, right: Expr) -> Truth:
    refuse_fallible_floats(left, right)
    first, second = translated(left), translated(right)
    if all(_is_number(each.type) and each.type.name != "float8" for each in (left, right)):
        places = max(places_of(left.type), places_of(right.type))
        a, b = (rescaled(x.value, e.type, places, GREATEST) for x, e in ((first, left), (second, right)))
    elif left.type.name == right.type.name:
        a, b = (_comparable(each.value, left.type) for each in (first, second))
    else:
        raise CannotSplitError
    if symbol in ("=", "<>"):
        truth = frozenset({operation("=", a, b)})
    else:
        truth = less(a, b) if symbol in ("<", ">=") else less(b, a)
    return (negation(truth) if symbol in ("<>", "<=", ">=") else truth) | first.is_known | second.is_known


def _comparable(value: Formula, type: SqlType) -> Formula:
    return operation("rank", value) if type.name == "float8" else value


def refuse_fallible_floats(*compared: Expr) -> None:
    """An overflow of doubles shows only in a sum, so a comparison would hide it."""
    for node in (node for each in compared for node in walk(each)):
        if type(node) is Call and node.type.name == "float8" and node.signature.kind == "operator":
            raise CannotSplitError


def _is_number(type: SqlType) -> bool:
    return type.name in (*INTEGER_BITS, "numeric", "float8")


def places_of(type: SqlType) -> int:
    if type.name in (*INTEGER_BITS, *MOMENTS, "bool", "float8"):
        return 0
    if not (type.name == "numeric" and type.decimal) or (type.scale or 0) < 0:
        raise CannotSplitError
    return type.decimal[1]


def _limit(type: SqlType) -> int:
    if type.decimal:
        return int(min(10 ** (type.precision or type.decimal[0]) - 1, GREATEST))
    return int(2 ** (INTEGER_BITS[type.name] - 1)) - 1


def _fitting(value: int) -> int:
    if abs(value) > GREATEST:
        raise CannotSplitError
    return value
