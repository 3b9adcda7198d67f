"""What pre-aggregation asks about the fact's columns in an expression."""

from math import prod

from gateway.planner.optimizer.estimates import Estimates
from gateway.planner.optimizer.pruning.monotone import INTEGER_BITS
from gateway.planner.tree import Expr, Scan
from gateway.planner.walk import free_columns, ids_of

KEY_TYPES = frozenset({*INTEGER_BITS, "date", "bool", "text", "varchar", "bpchar"})
# To group by columns with so few values costs less than to compute with them for each fact.
FEW_VALUES = 256


class Facts:
    def __init__(self, scan: Scan, estimates: Estimates) -> None:
        self._columns, self._ids, self._estimates = scan.columns, ids_of(scan.columns), estimates

    def occur_in(self, expr: Expr) -> bool:
        return bool(free_columns(expr) & self._ids)

    def make_up(self, expr: Expr) -> bool:
        """Whether the expression has columns, and all of them are the fact's."""
        return bool(used := free_columns(expr)) and used <= self._ids

    def are_narrow_in(self, *exprs: Expr, most: int = FEW_VALUES) -> bool:
        """Whether the fact's columns in the expressions are known to have few values between them."""
        used = set().union(*map(free_columns, exprs))
        columns = [each for each in self._columns if each.id in used]
        counts = [2 if x.type.name == "bool" else self._estimates.distinct(x.id) for x in columns]
        is_known = all(counts) and all(each.type.name in KEY_TYPES for each in columns)
        return is_known and prod(filter(None, counts)) <= most
