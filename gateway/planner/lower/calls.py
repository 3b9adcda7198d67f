"""One call on its way to SQL: what a signature's `lower` is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from gateway.engine.plan import Kernel
from gateway.errors import FeatureNotSupported
from gateway.planner.binder import casts
from gateway.planner.functions.signature import Signature
from gateway.planner.lower.computed import KernelCall
from gateway.planner.lower.literals import literal
from gateway.planner.tree import AggregateCall, Constant, Expr, SortKey
from gateway.types.core import SqlType, Value

if TYPE_CHECKING:
    from gateway.planner.lower.expressions import ExpressionWriter


class CallLowering:
    """The `Lowering` that a signature is given for one call."""

    def __init__(
        self,
        writer: ExpressionWriter,
        signature: Signature,
        args: Sequence[Expr],
        sql: Sequence[str],
        type: SqlType,
        over_rows: AggregateCall | None = None,
        window: str = "",
    ) -> None:
        self.args, self.sql, self.type = args, sql, type
        self.order: Sequence[SortKey] = over_rows.order if over_rows else ()
        self.distinct = bool(over_rows and over_rows.distinct)
        self.has_many_rows = writer.has_many_rows
        self._writer, self._signature = writer, signature
        self._filter = over_rows and over_rows.filter
        self._window = window

    def render(self, as_table: bool = False) -> str:
        lower = self._signature.table if as_table else self._signature.lower
        if lower is None:
            raise FeatureNotSupported(f"{self._signature.name} is supported only with constant arguments")
        if not isinstance(lower, str):
            return lower(self)
        if self._signature.kind in ("aggregate", "ordered-set", "window"):
            return f"CAST({self.aggregate(lower, *self.sql)} AS {self.type.engine})"
        return lower.format(*self.sql, type=self.type.engine if "{type}" in lower else "")

    def setting(self, name: str) -> str:
        return self._writer.environment.setting(name)

    def constant(self, position: int) -> Value:
        arg = self.args[position]
        if not isinstance(arg, Constant):
            raise FeatureNotSupported(f"argument {position + 1} of {self._signature.name} must be a constant")
        return arg.value

    def literal(self, value: Value, type: SqlType) -> str:
        return literal(value, type)

    def lower(self, expr: Expr) -> str:
        for arg, sql in zip(self.args, self.sql, strict=True):
            if arg is expr:
                return sql
        return self._writer.expression(expr)

    def cast(self, sql: str, source: SqlType, target: SqlType) -> str:
        return self._writer.expression(casts.conform(self._writer.stand_in(sql, source), target))

    def let(self, sql: str, use: Callable[[str], str]) -> str:
        return self._writer.once([sql], use)

    def kernel(self, kernel: Kernel, *args: str) -> str:
        self._writer.kernels[kernel.name] = kernel
        return KernelCall(kernel, args)

    def aggregate(self, name: str, *args: str, ordered: bool = True) -> str:
        inside = ("DISTINCT " if self.distinct else "") + ", ".join(args)
        if self.order and ordered:
            keys = f"ORDER BY {self._writer.sort_keys(self.order)}"
            inside = f"{inside} {keys}"
        condition = f" FILTER (WHERE {self._writer.expression(self._filter)})" if self._filter else ""
        return f"{name}({inside}){condition}{self._window}"
