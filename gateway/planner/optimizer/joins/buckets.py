"""Has a pre-aggregating scan test conditions on facts, to filter or to group by them."""

from collections.abc import Callable, Iterator
from math import prod

from gateway.engine.plan import Buckets, Formula
from gateway.planner.binder import resolve
from gateway.planner.optimizer.conditions import is_small
from gateway.planner.optimizer.joins.facts import FEW_VALUES, Facts
from gateway.planner.optimizer.joins.formulas import where
from gateway.planner.optimizer.joins.truths import Truth, as_formula, choice, negation
from gateway.planner.optimizer.partials import CannotSplitError
from gateway.planner.tree import Case, Column, Constant, Expr, Not
from gateway.types.core import BOOL, INT4


class Bucketing:
    def __init__(self, facts: Facts, new_ids: Iterator[int]) -> None:
        self.columns: dict[Buckets, Column] = {}
        self.filters: list[Buckets] = []
        self._facts, self._new_ids = facts, new_ids

    def filter_by(self, term: Expr) -> None:
        """Has the scan drop the facts that fail a condition, or raises `CannotSplitError`."""
        if not is_small(term):
            raise CannotSplitError
        self.filters.append(Buckets(as_formula(negation(where(term, True))), 1))

    def by_branch(self, expr: Expr, key: Callable[[Expr], Expr]) -> Expr | None:
        """A condition, or a CASE, by the first of its tests that holds. `key` rewrites its values."""
        if prod(each.count for each in self.columns) > FEW_VALUES or self._facts.are_narrow_in(expr):
            return None
        branches, last = _as_branches(expr)
        number: Formula = len(branches)
        try:
            for position, (test, _) in reversed([*enumerate(branches)]):
                number = choice(self._where(test), position, number)
        except CannotSplitError:
            return None
        column = self.columns.setdefault(
            Buckets(number, len(branches) + 1), Column(next(self._new_ids), INT4, "branch")
        )
        by_number = (
            (resolve.operator("=", column, Constant(position, INT4)), key(value))
            for position, (_, value) in enumerate(branches)
        )
        return Case(tuple(by_number), key(last), expr.type)

    def _where(self, test: Expr) -> Truth:
        if not (self._facts.make_up(test) and is_small(test)):
            raise CannotSplitError
        return where(test, True)


def _as_branches(expr: Expr) -> tuple[list[tuple[Expr, Expr]], Expr]:
    """A condition, or a CASE and those in its ELSE, as one list of tests with their values, and the rest."""
    if not isinstance(expr, Case):
        return [(expr, Constant(True, BOOL)), (Not(expr), Constant(False, BOOL))], Constant(None, BOOL)
    branches: list[tuple[Expr, Expr]] = []
    while isinstance(expr, Case):
        branches += expr.branches
        expr = expr.otherwise
    return branches, expr
