"""The aggregates whose result is numeric. All are exact."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial, reduce

from gateway.engine.numeric.program import Term
from gateway.engine.numeric.steps import Op
from gateway.planner.functions.aggregates import SPREADS, aggregate
from gateway.planner.functions.exact import numeric_forms as forms
from gateway.planner.functions.rules import python_kernel
from gateway.planner.functions.signature import Lowering, Signature
from gateway.planner.tree import Expr
from gateway.types.core import INT8, INTEGER_NAMES, MAX_PRECISION, NUMERIC, TEXT, SqlType, numeric
from gateway.types.exact import numeric_math as exact
from gateway.types.exact import numeric_wide
from gateway.types.exact.numeric import is_wide, size_of, sized, type_of

# A sum stays fixed if its type has room for the largest value in this power of ten of rows.
_ROW_DIGITS = 10
# The squares of values with so many digits can be summed in a DECIMAL.
_SQUARED_DIGITS = 13
_LIMB_SUM = sized(MAX_PRECISION, 0)
_LIMB_UNIT = Decimal(1).scaleb(-numeric_wide.LIMB_DIGITS)
_SPREAD_OPS = {
    name: Op[f"{'STDDEV' if root else 'VAR'}_{'SAMP' if sample else 'POP'}"]
    for name, (sample, root) in SPREADS.items()
}


def _sum_type(args: Sequence[Expr]) -> SqlType:
    if is_wide(args[0].type):
        return NUMERIC
    whole, scale = size_of(args[0].type)
    if is_wide(sized(whole + _ROW_DIGITS, scale)):
        return NUMERIC
    return forms.widest(args[0].type)


def _over(call: Lowering, x: str, name: str, part: Callable[[str], str]) -> str:
    """An aggregate of some part of each value. DISTINCT must still apply to the whole."""
    if call.distinct:
        parts = f"list_transform({call.aggregate('list', x)}, lambda one: {part('one')})"
        return f"list_aggregate({parts}, '{name}')"
    return call.aggregate(name, part(x))


def _largest_scale(call: Lowering, x: str, type: SqlType) -> str:
    if is_wide(type) or type.mixed_scale:
        return _over(call, x, "max", lambda one: forms.scale_of(one, type))
    return forms.scale_of(x, type)


def _sum_as(result: SqlType, call: Lowering) -> str:
    x, type = call.sql[0], call.args[0].type
    if not is_wide(result):
        total = call.aggregate("sum", forms.value_of(x, type), ordered=False)
        total = f"CAST({total} AS {forms.plain(result).engine})"
        return forms.build(call, total, _largest_scale(call, x, type), result)
    x = forms.convert(call, x, type, NUMERIC)
    parts = {
        **{limb: _over(call, x, "sum", f"({{}}).{limb}".format) for limb in ("whole", "high", "low")},
        "rests": _over(call, x, "string_agg", lambda one: f"nullif(({one}).rest, '{numeric_wide.NO_REST}')"),
        "scale": _largest_scale(call, x, NUMERIC),
    }
    return call.let(_packed(parts), partial(_joined_limbs, call))


def _packed(parts: dict[str, str]) -> str:
    return f"struct_pack({', '.join(f'{name} := {sql}' for name, sql in parts.items())})"


def _total_of_rests(rests: str) -> Decimal:
    return reduce(exact.add, map(numeric_wide.read_rest, rests.split(",")))


_RESTS = python_kernel("total_of_rests", _total_of_rests, [TEXT], NUMERIC)


def _joined_limbs(call: Lowering, sums: str) -> str:
    """A wide value from the sum of each limb."""
    unit = type_of(_LIMB_UNIT)
    args = [(f"CAST(({sums}).{limb} AS {_LIMB_SUM.engine})", _LIMB_SUM) for limb in ("whole", "high", "low")]
    args += [(forms.literal(_LIMB_UNIT, unit), unit), (f"({sums}).scale", INT8)]
    total: Term = (Op.ADD, 0, (Op.MULTIPLY, 3, (Op.ADD, 1, (Op.MULTIPLY, 3, 2))))
    usual = forms.run(call, (Op.ROUND, total, 4), args)
    rests = call.kernel(_RESTS, f"({sums}).rests"), NUMERIC
    general = forms.run(call, (Op.ROUND, (Op.ADD, total, 5), 4), [*args, rests])
    return f"CASE WHEN ({sums}).rests IS NULL THEN {usual} ELSE {general} END"


def _avg(call: Lowering) -> str:
    type = _sum_type(call.args)
    parts = [(_sum_as(type, call), type), (call.aggregate("count", call.sql[0]), INT8)]
    return forms.compute(call, Op.DIVIDE, parts)


def squares_fit(type: SqlType) -> bool:
    """Whether the plain sum of the squares of a type's values cannot overflow."""
    return is_wide(type) or (type.name != "int8" and sum(size_of(type)) <= _SQUARED_DIGITS)


def _total_of_powers(values: str, power: int) -> Decimal:
    return reduce(exact.add, (reduce(exact.multiply, [Decimal(each)] * power) for each in values.split(",")))


_POWERS = python_kernel("total_of_powers", _total_of_powers, [TEXT, INT8], NUMERIC)


def _spread(op: Op, call: Lowering) -> str:
    """Lowers a variance or a deviation.

    The engine sums the values whose squares it can hold, and hands over the others as text.
    """
    x, type = call.sql[0], call.args[0].type
    scale = MAX_PRECISION if is_wide(type) else size_of(type)[1]
    has_small = scale < _SQUARED_DIGITS

    def is_small(one: str) -> str:
        bound = 10 ** (_SQUARED_DIGITS - scale) - 1
        return f"{forms.value_of(one, type)} BETWEEN -{bound} AND {bound}" if has_small else "false"

    def small(one: str) -> str:
        return f"CAST(CASE WHEN {is_small(one)} THEN {forms.value_of(one, type)} END AS DECIMAL(19,{scale}))"

    def other(one: str) -> str:
        return f"CASE WHEN NOT {is_small(one)} THEN {forms.to_text(call, one, type)} END"

    def from_sums(sums: str) -> str:
        held = scale if has_small else 0
        args = [
            (f"({sums}).n", INT8),
            (f"coalesce(({sums}).total, 0)", numeric(MAX_PRECISION, held)),
            (f"coalesce(({sums}).squares, 0)", numeric(MAX_PRECISION, 2 * held)),
            (f"({sums}).scale", INT8),
        ]
        others = [(call.kernel(_POWERS, f"({sums}).others", power), NUMERIC) for power in "12"]

        def term(total: Term, squares: Term) -> Term:
            return op, 0, (Op.ROUND, total, 3), (Op.ROUND, squares, (Op.ADD, 3, 3))

        usual = forms.run(call, term(1, 2), args)
        general = forms.run(call, term((Op.ADD, 1, 4), (Op.ADD, 2, 5)), [*args, *others])
        return f"CASE WHEN ({sums}).others IS NULL THEN {usual} ELSE {general} END"

    parts = {
        "n": call.aggregate("count", x),
        "total": _over(call, x, "sum", small) if has_small else "0",
        "squares": _over(call, x, "sum", lambda one: f"{small(one)} * {small(one)}") if has_small else "0",
        "scale": _largest_scale(call, x, type),
        "others": _over(call, x, "string_agg", other),
    }
    return call.let(_packed(parts), from_sums)


def _of_sums(op: Op, call: Lowering) -> str:
    return forms.compute(call, op, forms.arguments(call))


# A sum divided by its count, which unlike other quotients cannot fail.
AVERAGE = Signature("operator", "/", ("numeric", "numeric"), "numeric", partial(_of_sums, Op.DIVIDE))
# A sum of mixed scale, from that of its values and the greatest of their display scales.
WITH_SCALE = Signature(
    "function",
    "with_scale",
    ("numeric", "int4"),
    "numeric",
    lambda call: forms.build(call, call.sql[0], call.sql[1], call.type),
)
# Each variance and deviation as a function of the count, the sum and the sum of squares.
FROM_SUMS = {
    name: Signature(
        "function", op.name.lower(), ("int8", "numeric", "numeric"), "numeric", partial(_of_sums, op)
    )
    for name, op in _SPREAD_OPS.items()
}

for _type in ("int8", "numeric"):
    aggregate(f"sum({_type}) -> numeric", lambda call: _sum_as(call.type, call), refine=_sum_type)
for _type in (*INTEGER_NAMES, "numeric"):
    aggregate(f"avg({_type}) -> numeric", _avg)
    for _name, _op in _SPREAD_OPS.items():
        aggregate(f"{_name}({_type}) -> numeric", partial(_spread, _op))
