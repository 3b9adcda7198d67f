"""Lowers arithmetic on wide numerics. Operations that feed one another become one call of compiled code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.engine.numeric.program import Term
from gateway.engine.numeric.steps import Op
from gateway.planner.functions.exact import numeric_estimates
from gateway.planner.functions.exact import numeric_forms as forms
from gateway.planner.functions.rules import cast_operand, constant_value
from gateway.planner.functions.signature import Lowering, Signature
from gateway.planner.tree import Call, Case, Constant, Expr
from gateway.planner.walk import is_volatile
from gateway.types.core import FLOAT8, INT4, INT8, INTEGER_NAMES, NUMERIC
from gateway.types.exact.numeric import is_wide, type_of

# A longer chain is cut into several programs, which bounds the depth of recursion.
_MOST_DEPTH = 16
_ROUNDINGS = (Op.ROUND, Op.TRUNC, Op.FLOOR, Op.CEIL)
_OPS = {
    **{
        op.name.lower(): op
        for op in (Op.ABS, Op.SQRT, Op.EXP, Op.LN, Op.LOG, Op.LOG10, Op.POWER, *_ROUNDINGS)
    },
    **{op.name.lower(): op for op in (Op.VAR_POP, Op.VAR_SAMP, Op.STDDEV_POP, Op.STDDEV_SAMP)},
    "+": Op.ADD,
    "-": Op.SUBTRACT,
    "*": Op.MULTIPLY,
    "/": Op.DIVIDE,
    "%": Op.REMAINDER,
    "^": Op.POWER,
    "@": Op.ABS,
    "div": Op.DIVIDE_WHOLE,
    "pow": Op.POWER,
    "trim_scale": Op.TRIM_SCALE,
}
_OF_ONE = {"-": Op.NEGATE, "+": None, "log": Op.LOG10}
_COMPARISONS = ("<", "<=", ">", ">=", "<>", "=")


def op_of(expr: Expr) -> Op | None:
    """The instruction for a call with a wide result, if there is one."""
    if type(expr) is not Call or not is_wide(expr.type) or expr.signature.kind == "cast":
        return None
    name = expr.signature.name
    return _OF_ONE[name] if len(expr.args) == 1 and name in _OF_ONE else _OPS.get(name)


class Inputs:
    """Gathers the expressions that the engine computes for a program."""

    def __init__(self) -> None:
        self.exprs: list[Expr] = []

    def term(self, expr: Expr, depth: int = 0) -> Term:
        if (op := op_of(expr)) and depth < _MOST_DEPTH:
            assert type(expr) is Call
            args = (*expr.args, Constant(0, INT4))[:2] if op in _ROUNDINGS else expr.args
            return (op, *(self.term(arg, depth + 1) for arg in args))
        expr = _unconverted(expr)
        if type(expr) is Constant or expr not in self.exprs or is_volatile(expr):
            self.exprs.append(expr)
            return len(self.exprs) - 1
        return self.exprs.index(expr)


def _unconverted(expr: Expr) -> Expr:
    """Strips a cast to numeric, since a program reads integers, floats, text and fixed numerics itself."""
    if type(expr) is Constant and is_wide(expr.type):
        return replace(expr, type=type_of(constant_value(expr)))
    source = cast_operand(expr)
    if source is None or expr.type.name != "numeric" or expr.type.declared:
        return expr
    is_exact = source.type.name in INTEGER_NAMES and (is_wide(expr.type) or expr.type.scale == 0)
    is_widened = expr.type == NUMERIC and source.type.name in ("numeric", "float4", "float8", "text")
    return _unconverted(source) if is_exact or is_widened else expr


@dataclass(frozen=True, slots=True)
class _Run:
    """The lowering of a fused call, whose arguments are the program's inputs."""

    term: Term

    def __call__(self, call: Lowering) -> str:
        return forms.run(call, self.term, forms.arguments(call), call.type.base)


@dataclass(frozen=True, slots=True)
class _Comparison:
    """The lowering of a comparison of wide numerics.

    Floating point settles the rows where the two sides are clearly apart, and the program the rest.
    """

    symbol: str
    left: Term
    right: Term

    def __call__(self, call: Lowering) -> str:
        args = forms.arguments(call)
        exact = f"{forms.run(call, (Op.COMPARE, self.left, self.right), args, INT8)} {self.symbol} 0"
        gap = numeric_estimates.estimate((Op.SUBTRACT, self.left, self.right), args)
        if gap is None:
            return f"({exact})"
        is_null = " OR ".join(f"{sql} IS NULL" for sql, _ in args)
        return call.let(
            gap.value,
            lambda x: (
                f"CASE WHEN abs({x}) > {gap.error} THEN {x} {self.symbol} 0 "
                f"WHEN {is_null} THEN NULL ELSE {exact} END"
            ),
        )


def fused(call: Call) -> Call:
    """The call, or one that computes it and the wide operations below it in a single program."""
    signature, inputs = call.signature, Inputs()
    lower: _Run | _Comparison
    if op_of(call):
        lower = _Run(inputs.term(call))
    elif signature.kind == "cast" and call.type.name == "float8" and is_wide(call.args[0].type):
        lower = _Run(inputs.term(call.args[0]))
    elif signature.parameters == ("numeric", "numeric") and _is_worth_estimating(signature.name, call.args):
        lower = _Comparison(signature.name, *map(inputs.term, call.args))
    else:
        return call
    return Call(replace(signature, lower=lower), tuple(inputs.exprs), call.type)


def within_branches(call: Call) -> Case | None:
    """A comparison of a wide CASE with a constant, made in each branch, where it can be estimated."""
    match call.args:
        case (Case() as case, Constant()) | (Constant(), Case() as case):
            results = [*(result for _, result in case.branches), case.otherwise]
            if call.signature.name in _COMPARISONS and any(map(op_of, results)):
                *compared, otherwise = (
                    replace(call, args=tuple(result if x is case else x for x in call.args))
                    for result in results
                )
                tests = (test for test, _ in case.branches)
                return Case(tuple(zip(tests, compared, strict=True)), otherwise, call.type)
    return None


def bound_of(expr: Expr, sign: str) -> Expr | None:
    """A double that is surely above (`+`) or below (`-`) a wide result, or is NULL. None if there is none."""
    inputs = Inputs()
    term = inputs.term(expr)
    if not (op_of(expr) and numeric_estimates.estimate(term, [("", each.type) for each in inputs.exprs])):
        return None

    def lower(call: Lowering) -> str:
        estimate = numeric_estimates.estimate(term, forms.arguments(call))
        assert estimate
        return f"({estimate.value} {sign} {estimate.error})"

    return Call(
        Signature("function", "estimate", ("any",), "float8", lower, True), tuple(inputs.exprs), FLOAT8
    )


def _is_worth_estimating(symbol: str, sides: Sequence[Expr]) -> bool:
    """Whether a comparison should be tried in floating point first.

    An equality keeps its two sides, so that the engine can join by it, unless one is a constant.
    """
    if symbol not in _COMPARISONS or not any(is_wide(side.type) for side in sides):
        return False
    return symbol != "=" or any(type(side) is Constant for side in sides)
