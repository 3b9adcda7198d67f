"""Moves calls of quick kernels from DuckDB into the scan that they read (see `engine.computed`)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from gateway.engine.plan import STATEMENT, Computed, Kernel, Plan, computed_flag, scan_name
from gateway.planner.tree import Call, Expr, Scan
from gateway.planner.walk import free_columns, is_movable

# Each takes a statement for every batch, and the memory of a column.
_MOST_COLUMNS = 8
# A literal is repeated for every row of a batch, and a format is as long as its results.
_LONGEST_LITERAL = 128


class KernelCall(str):
    """The SQL of a kernel's call, which remembers its parts."""

    kernel: Kernel
    args: Sequence[str]

    def __new__(cls, kernel: Kernel, args: Sequence[str]) -> Self:
        call = super().__new__(cls, f"{kernel.name}({', '.join((STATEMENT, *args))})")
        call.kernel, call.args = kernel, args
        return call


@dataclass(slots=True)
class ScanWork:
    """The columns that one scan is to compute.

    Inside a CASE, `arms` has the start of another, which gives NULL for the rows that do not come this way.
    """

    scan: Scan
    columns: dict[str, Computed] = field(default_factory=dict)
    arms: str | None = None

    def within(self, arms: str) -> "ScanWork | None":
        return None if self.arms else replace(self, arms=arms)

    def can_compute(self, expr: Expr) -> bool:
        return free_columns(expr) <= {column.id for column in self.scan.columns} and is_movable(expr)

    def taken(self, call: Call, sql: KernelCall, kernels: Sequence[Kernel]) -> str:
        """SQL for the call's value, which is the scan's if that can compute it."""
        # DuckDB computes a constant only once.
        varies = call.signature.volatile or free_columns(call)
        if not (varies and all(map(self.can_compute, call.args)) and len(self.columns) < _MOST_COLUMNS):
            return sql
        if any(each.startswith("'") and len(each) > _LONGEST_LITERAL for each in sql.args):
            return sql
        first, *others = sql.args
        # These kernels give NULL at once where their first argument is NULL.
        first = f"{self.arms} {first} END" if self.arms else first
        args = zip([first, *others], sql.kernel.parameters, strict=True)
        casts = ", ".join(f"CAST({arg} AS {type}) AS a{n}" for n, (arg, type) in enumerate(args))
        plan = Plan(f"SELECT {casts} FROM {scan_name(self.scan.id)}", tuple(kernels), (), recurs=True)
        column = Computed(f"{computed_flag(self.scan.id)}_{len(self.columns)}_", sql.kernel, plan)
        name = self.columns.setdefault(sql.kernel.name + casts, column).name
        return f"CASE WHEN {computed_flag(self.scan.id)} THEN {name} ELSE {sql} END"

    def used_by(self, sql: str) -> tuple[Computed, ...]:
        """A function may leave out the SQL of an argument, as when it takes a chain of steps at once."""
        return tuple(each for each in self.columns.values() if each.name in sql)
