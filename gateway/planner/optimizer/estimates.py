"""Rough row counts: from the tables' own, the range of each column, and the stages that have run."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any, TypeAlias

from gateway.engine.conditions import Condition
from gateway.planner.optimizer.conditions import column_under_casts, conjuncts, equated, is_comparison
from gateway.planner.tree import (
    Aggregate,
    And,
    Call,
    Column,
    Constant,
    CteScan,
    Expr,
    Filter,
    InList,
    Is,
    Join,
    Limit,
    Not,
    Or,
    Project,
    Relation,
    Scan,
    SetOperation,
    Staged,
    Values,
    With,
    output_of,
)
from gateway.planner.walk import inputs_of, walk
from gateway.predicates.tree import AllOf, AnyOf, Compare, In, IsNull

_EQUAL = 0.1
_RANGE = 0.4
_OTHER = 0.25
_RECURSIVE_ROWS = 1000
_MOST_FILTERED_SHARE = 0.9

# Given a scan's id and a column's name, about the least and the greatest of its integers or dates.
BoundsOf: TypeAlias = Callable[[int, str], tuple[int, int] | None]


class Estimates:
    def __init__(
        self, root: Relation, rows_of: Callable[[int], int], bounds_of: BoundsOf = lambda *_: None
    ) -> None:
        """`rows_of` gives the rows of a scan's table, or of a stage, by its id."""
        self._rows_of = rows_of
        self._bounds_of = bounds_of
        # By column id: the scan that it belongs to, the column that it copies, the keys that it is among.
        self._scans: dict[int, tuple[int, str]] = {}
        self._copied: dict[int, int] = {}
        self._keys: dict[int, float] = {}
        # By scan id: the conditions that it applies, and the share of its rows that is left.
        self._conditions: dict[int, Sequence[Condition]] = {}
        self._shares: dict[int, float] = {}
        # By the id of a stage or a CTE: its rows, and those that it would have without its conditions.
        self._sizes: dict[int, tuple[float, float]] = {}
        self._definitions: dict[int, Relation] = {}
        for node in walk(root):
            self._note(node)

    def _note(self, node: Any) -> None:
        match node:
            case Scan():
                self._scans |= {column.id: (node.id, column.name) for column in node.columns}
            case With(recursive=False):
                self._definitions[node.id] = node.definition
            case CteScan() if node.cte in self._definitions:
                self._copy(zip(node.columns, output_of(self._definitions[node.cte]), strict=True))
            case Project(items=pairs) | Aggregate(keys=pairs):
                self._copy(pairs)

    def _copy(self, pairs: Iterable[tuple[Column, Expr]]) -> None:
        self._copied |= {c.id: old.id for c, e in pairs if (old := column_under_casts(e)) and old.id != c.id}

    def note_conditions(self, scan_id: int, conditions: Sequence[Condition]) -> None:
        self._conditions[scan_id] = conditions

    def note_stage(self, stage_id: int, relation: Relation, rows: float) -> None:
        self._sizes[stage_id] = max(rows, 1), max(rows, self.whole(relation))

    def note_keys(self, scan: Scan, column: Column, key: Column, count: float, most: float) -> None:
        """Notes that a scan keeps only the rows whose column is among `count` keys, of at `most` so many."""
        before = self.distinct(column.id) or min(most, self.table_rows(scan))
        self._shares[scan.id] = self.share(scan) * min(count / max(before, 1), 1)
        self._keys[column.id], self._keys[key.id] = max(min(count, before), 1), max(count, 1)

    def table_rows(self, scan: Scan) -> float:
        return max(self._rows_of(scan.id), 1)

    def is_filtered(self, scan: Scan) -> bool:
        return scan.id in self._conditions or self.share(scan) < _MOST_FILTERED_SHARE

    def share(self, scan: Scan) -> float:
        if scan.id not in self._shares:
            self._shares[scan.id] = self._share_of_all(scan.id, self._conditions.get(scan.id, ()))
        return self._shares[scan.id]

    def rows(self, relation: Relation) -> float:
        match relation:
            case Scan():
                return max(self.table_rows(relation) * self.share(relation), 1)
            case Staged() | CteScan():
                return self._size(relation)[0]
            case Values():
                return max(len(relation.rows), 1)
            case Filter():
                return max(self.rows(relation.input) * selectivity(relation.condition), 1)
            case Aggregate():
                return self.groups([column for column, _ in relation.keys], self.rows(relation.input))
            case Limit(count=Constant(value=int(count))):
                return max(min(self.rows(relation.input), count), 1)
            case SetOperation():
                return sum(map(self.rows, relation.inputs))
            case Join():
                return self._join_rows(relation)
        return self.rows(relation.input)

    def whole(self, relation: Relation) -> float:
        """The rows it would have without its conditions."""
        match relation:
            case Scan():
                return self.table_rows(relation)
            case Staged() | CteScan():
                return self._size(relation)[1]
            case Join(kind="semi" | "anti"):
                return self.whole(relation.left)
            case With():
                return self.whole(relation.input)
            case Aggregate():
                return max(self.whole(relation.input) * _EQUAL, 1)
        return max(map(self.whole, inputs_of(relation)), default=0) or self.rows(relation)

    def _size(self, leaf: Staged | CteScan) -> tuple[float, float]:
        """The estimated size of a leaf.

        Worked out once, since CTEs that each use the one before twice would take exponential time.
        """
        number = leaf.cte if isinstance(leaf, CteScan) else leaf.id
        if number not in self._sizes:
            if definition := self._definitions.get(number):
                self.note_stage(number, definition, self.rows(definition))
            else:
                rows = _RECURSIVE_ROWS if isinstance(leaf, CteScan) else max(self._rows_of(number), 1)
                self._sizes[number] = rows, rows
        return self._sizes[number]

    def groups(self, keys: Sequence[Column], rows: float) -> float:
        counts = [self.distinct(column.id) for column in keys]
        return max(rows * _EQUAL if None in counts else min(rows, prod(filter(None, counts))), 1)

    def _join_rows(self, join: Join) -> float:
        left, right = self.rows(join.left), self.rows(join.right)
        if join.kind == "anti":
            return left
        bound = min(self.whole(join.left), self.whole(join.right))
        sides = (tuple(map(column_under_casts, equated(term) or ())) for term in conjuncts(join.condition))
        keys = [self.key_values([c.id for c in pair if c], bound) for pair in sides if pair and all(pair)]
        matched = max(left * right / min(prod(keys) if keys else bound, bound), 1)
        if join.kind == "semi":
            return min(matched, left)
        padded = (
            left if join.kind in ("left", "full") else 0,
            right if join.kind in ("right", "full") else 0,
        )
        return max(matched, *padded)

    def key_values(self, column_ids: Iterable[int], bound: float) -> float:
        """How many values a join on these columns spreads its rows over.

        Most joins follow a foreign key, so `bound`, the size of the smallest table, limits that.
        """
        return max(min(self.distinct(each) or bound, bound) for each in column_ids)

    def distinct(self, column_id: int) -> float | None:
        """A bound on a column's distinct values, if one is known."""
        while column_id not in self._keys and column_id in self._copied:
            column_id = self._copied[column_id]
        if column_id in self._keys or column_id not in self._scans:
            return self._keys.get(column_id)
        return self._distinct(*self._scans[column_id])

    def most_values(self, column_id: int) -> float | None:
        """The size of a column's table, if it comes straight from one."""
        return max(self._rows_of(self._scans[column_id][0]), 1) if column_id in self._scans else None

    def _distinct(self, scan_id: int, name: str) -> float | None:
        bounds = self._bounds_of(scan_id, name)
        return max(min(bounds[1] - bounds[0] + 1, self._rows_of(scan_id)), 1) if bounds else None

    def _share_of_all(self, scan_id: int, conditions: Iterable[Condition]) -> float:
        """The share of rows that pass all the conditions.

        As if values were spread evenly between their bounds, and columns were independent.
        """
        share, ranges = 1.0, dict[str, tuple[int, int]]()
        for each in conditions:
            is_range = isinstance(each, Compare) and each.operator not in ("=", "<>")
            if is_range and isinstance(each, Compare) and (bounds := self._bounds_of(scan_id, each.column)):
                low, high = ranges.get(each.column, bounds)
                is_floor = ">" in each.operator
                ranges[each.column] = (
                    (max(low, each.value), high) if is_floor else (low, min(high, each.value))
                )
            else:
                share *= self._share_of(scan_id, each)
        for name, (low, high) in ranges.items():
            least, greatest = self._bounds_of(scan_id, name) or (low, high)
            # The bounds come from a few files, and the others may well hold what they rule out.
            share *= (high - low + 1) / (greatest - least + 1) if low <= high else _EQUAL
        return share

    def _share_of(self, scan_id: int, condition: Condition) -> float:
        match condition:
            case AllOf():
                return self._share_of_all(scan_id, condition.terms)
            case AnyOf():
                return 1 - prod(1 - self._share_of_all(scan_id, [term]) for term in condition.terms)
            case IsNull():
                return 1 - _EQUAL / 2 if condition.negated else _EQUAL
            case In() | Compare(operator="=" | "<>"):
                count = len(condition.values) if isinstance(condition, In) else 1
                distinct = self._distinct(scan_id, condition.column)
                share = min(count / distinct, 1) if distinct else min(count * _EQUAL, 0.5)
                is_negated = condition.negated if isinstance(condition, In) else condition.operator == "<>"
                return max(1 - share, _EQUAL) if is_negated else share
        return _RANGE if isinstance(condition, Compare) else _OTHER


def selectivity(condition: Expr) -> float:
    match condition:
        case And():
            return prod(map(selectivity, condition.terms))
        case Or():
            return 1 - prod(1 - selectivity(term) for term in condition.terms)
        case Not():
            return 1 - selectivity(condition.operand)
        case InList():
            return min(_EQUAL * len(condition.items), 0.5)
        case Is(value=None):
            return _EQUAL
        case Call() if is_comparison(condition):
            if sides := equated(condition):
                return _OTHER if all(map(column_under_casts, sides)) else _EQUAL
            return 1 - _EQUAL if condition.signature.name == "<>" else _RANGE
    return _OTHER
