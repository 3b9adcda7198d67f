"""Takes a tree of joins apart into a fact table, its dimensions, and the conditions that remain.

Pre-aggregation and the cluster both start from this form.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from gateway.engine.plan import column_name, computed_name
from gateway.planner.functions.temporal.units import unit_of
from gateway.planner.optimizer.conditions import conjoin, conjuncts, is_cast, is_small
from gateway.planner.optimizer.partials import CannotSplitError
from gateway.planner.optimizer.rollups import additive_scans
from gateway.planner.tree import (
    Aggregate,
    Call,
    Column,
    Constant,
    CteScan,
    Expr,
    Filter,
    Join,
    Project,
    Relation,
    Scan,
    output_of,
)
from gateway.planner.walk import (
    children,
    free_columns,
    ids_of,
    is_movable,
    is_volatile,
    map_children,
    substitute,
    walk,
)
from gateway.types.temporal.calendar import DAY, SECOND

Result = TypeVar("Result")

_GRAINS = {
    "minute": 60 * SECOND,
    "hour": 3600 * SECOND,
    **dict.fromkeys(("day", "dow", "doy", "isodow", "week", "month", "quarter", "year", "isoyear"), DAY),
}


@dataclass(slots=True, eq=False)
class Dimension:
    """A relation that is joined to the fact by the `conditions`, and can be computed before it."""

    source: Relation
    join: Literal["inner", "left", "semi", "anti"]
    conditions: list[Expr]
    # A column of the fact, and the key that it must equal for its row to match.
    links: list[tuple[Column, Column]] = field(default_factory=list)
    # What the query needs of its rows.
    attributes: dict[Expr, Column] = field(default_factory=dict)
    # The columns that each fact is given, for the scan to compute with.
    lent: list[Column] = field(default_factory=list)

    @property
    def ids(self) -> set[int]:
        return ids_of(output_of(self.source))

    def staged(self) -> Project:
        """The rows to compute first: the keys, the lent columns and the attributes."""
        items: dict[Column, Expr] = {x: x for x in (*(key for _, key in self.links), *self.lent)}
        items |= {column: expr for expr, column in self.attributes.items()}
        return Project(self.source, tuple(items.items()))

    def can_compute(self, expr: Expr) -> bool:
        """Whether an expression can be computed in the dimension's stage.

        An expression over an outer join's side need not be NULL where that side is.
        """
        return (self.join == "inner" or type(expr) is Column) and free_columns(expr) <= self.ids


class StarJoin:
    """A fact table with its dimensions.

    The fact's side of each join keeps its rows as they are, so all filters can wait until the end. Raises
    `CannotSplitError` if the relation is no such thing.
    """

    def __init__(self, relation: Relation, fact: Scan) -> None:
        self.fact = fact
        self.fact_ids = ids_of(fact.columns)
        self.dimensions: list[Dimension] = []
        # Those of filters and of inner joins, from the bottom up.
        self._terms: list[Expr] = []
        self._computed: dict[int, Expr] = {}
        self._peel(relation)

    def inlined(self, node: Any) -> Any:
        """The node over the columns of the fact and the dimensions, in place of those computed from them."""
        return substitute(node, self._computed)

    def inlined_aggregate(self, aggregate: Aggregate) -> Aggregate:
        if not all(is_movable(child) for child in children(aggregate) if child is not aggregate.input):
            raise CannotSplitError
        return map_children(aggregate, lambda c: c if c is aggregate.input else self.inlined(c))

    def terms_besides(self, applied: Iterable[Expr]) -> list[Expr]:
        """What is left to filter by, once the joins have `applied` some of their conditions."""
        done = set(map(id, applied))
        outer = (term for each in self.dimensions if each.join != "inner" for term in each.conditions)
        if not done.issuperset(map(id, outer)):
            raise CannotSplitError
        return [term for term in self._terms if id(term) not in done]

    def with_lent(self, expr: Expr, use: Callable[[Expr], Result]) -> Result:
        """Applies `use` to an expression in which the dimensions' columns are named as if the fact's.

        Unless that raises, they are lent to the fact.
        """
        used = free_columns(expr)
        lent = [(each, x) for each in self.dimensions for x in output_of(each.source) if x.id in used]
        renamed: dict[int, Expr] = {x.id: replace(x, name=computed_name(column_name(x.id))) for _, x in lent}
        result = use(substitute(expr, renamed))
        for dimension, column in lent:
            dimension.lent += [column] * (column not in dimension.lent)
        return result

    def grain(self, expr: Expr) -> int | None:
        """The microseconds within which a function of the fact's time or timestamp keeps its value."""
        match expr:
            case Call(args=(*unit, Column() as moment)) if moment.id in self.fact_ids:
                if moment.type.name not in ("time", "timestamp"):
                    return None
                if is_cast(expr) and expr.type.name == "date":
                    return DAY
                if (
                    expr.signature.name in ("extract", "date_part", "date_trunc")
                    and type(unit[0]) is Constant
                ):
                    return _GRAINS.get(unit_of(str(unit[0].value)) or "")
        return None

    def merge_snowflakes(self) -> None:
        """A dimension that is joined only to another one becomes a part of that one."""
        for outer in self.dimensions[1:]:
            used = set().union(*map(free_columns, outer.conditions)) - outer.ids
            inner = next((each for each in self.dimensions if used and used <= each.ids), None)
            if inner and inner.join == "inner":
                inner.source = Join(outer.join, inner.source, outer.source, conjoin(outer.conditions))
                self.dimensions.remove(outer)
                self._terms = [term for term in self._terms if not any(term is x for x in outer.conditions)]

    def _peel(self, relation: Relation) -> None:
        match relation:
            case Scan() if relation is self.fact:
                return
            case Filter() if is_movable(relation.condition):
                self._peel(relation.input)
                self._terms += conjuncts(self.inlined(relation.condition))
                return
            case Project():
                self._peel(relation.input)
                items = {column.id: self.inlined(expr) for column, expr in relation.items}
                if all(is_movable(expr) and is_small(expr) for expr in items.values()):
                    self._computed |= items
                    return
            case Join() if is_movable(relation.condition):
                self._join(relation)
                return
        raise CannotSplitError

    def _join(self, join: Join) -> None:
        if not any(scan is self.fact for scan in additive_scans(join)):
            raise CannotSplitError
        own, other = join.left, join.right
        if not any(scan is self.fact for scan in additive_scans(own)):
            own, other = other, own
        if is_volatile(other) or any(type(node) is CteScan for node in walk(other)):
            raise CannotSplitError
        self._peel(own)
        kind: Any = "left" if join.kind == "right" else join.kind
        self.dimensions.append(Dimension(other, kind, conjuncts(self.inlined(join.condition))))
        if kind == "inner":
            self._terms += self.dimensions[-1].conditions
