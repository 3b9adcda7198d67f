"""Expressions as DuckDB's SQL. What is returned never needs parentheses around it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from gateway.cancellation import checkpoint
from gateway.engine.plan import Kernel, column_name
from gateway.errors import UndefinedParameter
from gateway.planner.environment import Settings
from gateway.planner.functions.exact.numeric_programs import fused, within_branches
from gateway.planner.lower.block import as_key
from gateway.planner.lower.calls import CallLowering
from gateway.planner.lower.computed import KernelCall, ScanWork
from gateway.planner.lower.guards import MOST_GUARDED_TERMS, needs_guard
from gateway.planner.lower.literals import literal
from gateway.planner.tree import (
    AggregateCall,
    And,
    Call,
    Case,
    Column,
    Constant,
    Expr,
    Frame,
    FrameBound,
    InList,
    Is,
    Let,
    Not,
    NotDistinct,
    Or,
    Relation,
    SortKey,
    Subquery,
    WindowCall,
)
from gateway.planner.walk import is_movable, walk
from gateway.types.core import INTEGER_NAMES, SqlType

# No literal holds a NUL, so a mark cannot be mistaken for anything that a client wrote.
_MARK = re.compile(r"\0v\d+\0")
_CHEAP = re.compile(r"\w+|\0v\d+\0|CAST\(\w+ AS [\w(),]+\)")
# The engine's optimizer takes quadratic time over a chain of conditions, unless a call hides it.
_MOST_OPTIMIZED_TERMS = 100
_TRUTH = {None: "NULL", True: "TRUE", False: "FALSE"}


class ExpressionWriter:
    def __init__(self, environment: Settings) -> None:
        self.environment = environment
        self.has_many_rows = False
        self.kernels: dict[str, Kernel] = {}
        self.numbers = count(1)
        self._stand_ins: dict[int, str] = {}
        # The scan for whose every row the expression being written is computed, if there is one.
        self._work: ScanWork | None = None

    def query(self, relation: Relation) -> str:
        raise NotImplementedError

    @contextmanager
    def over(self, work: ScanWork | None) -> Iterator[None]:
        outer, self._work = self._work, work
        try:
            yield
        finally:
            self._work = outer

    def expression(self, expr: Expr) -> str:
        if self._work and type(expr) in (Subquery, Let):
            with self.over(None):
                return self.expression(expr)
        match expr:
            case Column():
                return self._stand_ins.get(expr.id) or column_name(expr.id)
            case Constant():
                return literal(expr.value, expr.type)
            case Call():
                if case := within_branches(expr):
                    return self.expression(case)
                sql = self._call(fused(expr))
                if self._work and isinstance(sql, KernelCall) and sql.kernel.in_scans:
                    return self._work.taken(expr, sql, [*self.kernels.values()])
                return sql
            case And() | Or():
                return self._connected(expr)
            case Not():
                return f"(NOT {self.expression(expr.operand)})"
            case Is():
                return f"({self.expression(expr.operand)} IS {_TRUTH[expr.value]})"
            case NotDistinct():
                return f"({self.expression(expr.left)} IS NOT DISTINCT FROM {self.expression(expr.right)})"
            case InList():
                return f"({self.expression(expr.operand)} IN ({', '.join(map(self._list_item, expr.items))}))"
            case Case():
                return self._case(expr)
            case Subquery():
                return self._subquery(expr)
            case Let():
                return self._let(expr)
        raise UndefinedParameter(f"there is no parameter ${expr.number}")

    def _case(self, case: Case) -> str:
        if self._work and len(case.branches) == 1 and self._work.can_compute(test := case.branches[0][0]):
            when, work = f"CASE WHEN {self.expression(test)} THEN", self._work
            with self.over(work.within(when)):
                then = self.expression(case.branches[0][1])
            with self.over(work.within(f"{when} NULL ELSE")):
                return f"{when} {then} ELSE {self.expression(case.otherwise)} END"
        with self.over(None):
            arms = [f"WHEN {self.expression(x)} THEN {self.expression(value)}" for x, value in case.branches]
            return f"CASE {' '.join(arms)} ELSE {self.expression(case.otherwise)} END"

    def _connected(self, expr: And | Or) -> str:
        word, settled = (" AND ", "false") if isinstance(expr, And) else (" OR ", "true")

        def unless_settled(earlier: str, term: str) -> str:
            return f"CASE WHEN {earlier} IS {settled} THEN {settled} ELSE {earlier}{word}{term} END"

        terms: list[str] = []
        for term in expr.terms:
            if terms and len(expr.terms) <= MOST_GUARDED_TERMS and needs_guard(term):
                terms = [self.once([f"({word.join(terms)})", self.expression(term)], unless_settled)]
            else:
                terms.append(self.expression(term))
        chain = word.join(terms) or f"NOT {settled}"
        return f"coalesce({chain}, NULL)" if len(terms) > _MOST_OPTIMIZED_TERMS else f"({chain})"

    def conjuncts(self, condition: Expr, can_wait: Callable[[Expr], bool]) -> str:
        """A condition that only has to be true. The engine still sees the terms to filter or join by."""
        if not isinstance(condition, And) or len(condition.terms) > MOST_GUARDED_TERMS:
            return self.expression(condition)
        late = [term for term in condition.terms if needs_guard(term) and can_wait(term)]
        early = [term for term in condition.terms if not any(term is each for each in late)]
        terms = [self.expression(term) for term in early]
        if late:
            guards = [term for term in early if can_wait(term) and is_movable(term)]
            terms.append(self.expression(And((*guards, *late))))
        return f"({' AND '.join(terms)})"

    def listed(self, exprs: Sequence[Expr]) -> str:
        return ", ".join([self.expression(expr) for expr in exprs])

    def _list_item(self, item: Expr) -> str:
        """One item of an IN list.

        A bare integer takes the operand's type, and is parsed three times as fast as one with a cast.
        """
        if type(item) is Constant and type(item.value) is int and item.type.name in INTEGER_NAMES:
            return str(item.value)
        return self.expression(item)

    def stand_in(self, sql: str, type: SqlType) -> Column:
        """An expression that is written as `sql`."""
        column = Column(-next(self.numbers), type)
        self._stand_ins[column.id] = sql
        return column

    def once(self, values: Sequence[str], use: Callable[..., str]) -> str:
        """`use` applied to marks. A value whose mark it repeats becomes the argument of a lambda."""
        marks = [value if _CHEAP.fullmatch(value) else f"\0v{next(self.numbers)}\0" for value in values]
        body = use(*marks)
        pending = {mark: value for mark, value in zip(marks, values, strict=True) if mark != value}
        if isinstance(body, KernelCall) and all(sum(x in arg for arg in body.args) < 2 for x in pending):
            return KernelCall(body.kernel, [_filled(arg, pending) for arg in body.args])
        return _filled(body, pending)

    def _call(self, call: Call) -> str:
        checkpoint()
        sql = [self.expression(arg) for arg in call.args]
        varying = [position for position, arg in enumerate(call.args) if type(arg) is not Constant]

        def render(*marks: str) -> str:
            for position, mark in zip(varying, marks, strict=True):
                sql[position] = mark
            return CallLowering(self, call.signature, call.args, sql, call.type).render()

        with self.over(None):
            return self.once([sql[position] for position in varying], render)

    def _let(self, let: Let) -> str:
        values = {column_name(column.id): self.expression(value) for column, value in let.items}
        body = self.expression(let.body)
        if not any(type(node) is Subquery for node in walk(let.body)):
            return _invoke(values, body)
        return (
            f"(SELECT {body} FROM (SELECT {', '.join(f'{sql} AS {name}' for name, sql in values.items())}))"
        )

    def _subquery(self, subquery: Subquery) -> str:
        query = self.query(subquery.query)
        if subquery.kind == "scalar":
            return f"({query})"
        if subquery.kind in ("exists", "array"):
            return f"({subquery.kind.upper()}({query}))"
        return f"(({self.listed(subquery.operands)}) {subquery.operator} {subquery.kind.upper()} ({query}))"

    def sort_keys(self, keys: Sequence[SortKey]) -> str:
        return ", ".join(f"{as_key(self.expression(key.expr))} {direction(key)}" for key in keys)

    def over_rows(self, call: AggregateCall, window: str = "") -> str:
        sql = [self.expression(arg) for arg in call.args]
        return CallLowering(self, call.signature, call.args, sql, call.type, call, window).render()

    def window(self, call: WindowCall) -> str:
        clauses = []
        if call.partition:
            clauses.append(f"PARTITION BY {self.listed(call.partition)}")
        if call.order:
            clauses.append(f"ORDER BY {self.sort_keys(call.order)}")
        if call.frame:
            clauses.append(self._frame(call.frame))
        return self.over_rows(call.call, f" OVER ({' '.join(clauses)})")

    def _frame(self, frame: Frame) -> str:
        def bound(bound: FrameBound) -> str:
            if bound.side == "CURRENT ROW":
                return bound.side
            return f"{self.expression(bound.offset) if bound.offset else 'UNBOUNDED'} {bound.side}"

        exclusion = f" EXCLUDE {frame.exclude}" if frame.exclude else ""
        return f"{frame.unit} BETWEEN {bound(frame.start)} AND {bound(frame.end)}{exclusion}"


def direction(key: SortKey) -> str:
    return f"{'DESC' if key.descending else 'ASC'} NULLS {'FIRST' if key.nulls_first else 'LAST'}"


def _filled(body: str, values: dict[str, str]) -> str:
    pending = {mark: value for mark, value in values.items() if mark in body}
    if not pending:
        return body
    # Inside a lambda a value would be computed for each element, and the engine allows no subquery there.
    in_lambda = "lambda" in body
    bound = {mark for mark in pending if in_lambda or body.count(mark) > 1}
    names = {
        mark: mark[1:-1] for mark, value in pending.items() if mark in bound or (bound and "SELECT" in value)
    }
    body = _MARK.sub(lambda found: names.get(found[0]) or pending.get(found[0], found[0]), body)
    return _invoke({name: pending[mark] for mark, name in names.items()}, body) if names else body


def _invoke(values: dict[str, str], body: str) -> str:
    return f"invoke(lambda {', '.join(values)}: {body}, {', '.join(values.values())})"
