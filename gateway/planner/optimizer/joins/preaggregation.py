"""Finds aggregates over a fact table and its dimensions, which the engine can pre-aggregate as it reads.

SELECT d.year, sum(f.x) FROM f JOIN d USING (k) WHERE f.kind = 'a' GROUP BY 1
->  stage: SELECT k, year FROM d
    SELECT year, sum(x) FROM (f pre-aggregated to year, kind, x) WHERE kind = 'a' GROUP BY 1
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from gateway.engine.plan import Buckets, GroupKey, Lookup, Preaggregation, Top, column_name, computed_name
from gateway.planner.binder import resolve
from gateway.planner.functions.rules import constant_value
from gateway.planner.optimizer.conditions import equated, filtered, is_small
from gateway.planner.optimizer.joins.buckets import Bucketing
from gateway.planner.optimizer.joins.facts import KEY_TYPES, Facts
from gateway.planner.optimizer.joins.formulas import as_key
from gateway.planner.optimizer.joins.measures import Measures
from gateway.planner.optimizer.joins.order import order_joins
from gateway.planner.optimizer.joins.origins import are_alike
from gateway.planner.optimizer.joins.stages import Stages
from gateway.planner.optimizer.joins.stars import Dimension, StarJoin
from gateway.planner.optimizer.joins.top_n import TopN
from gateway.planner.optimizer.partials import CannotSplitError, Combiner, groups_exactly
from gateway.planner.optimizer.pruning.comparisons import unchanged_column
from gateway.planner.tree import (
    Aggregate,
    AggregateCall,
    Case,
    Column,
    Constant,
    Expr,
    Is,
    Project,
    Relation,
    Scan,
    Staged,
    Values,
)
from gateway.planner.walk import free_columns, map_children, substitute
from gateway.types.core import INT8, SqlType
from gateway.types.exact.numeric import is_fixed, is_wide, size_of

_MOST_DIMENSION_ROWS = 500_000
# Accumulators for so few groups cost next to nothing. More must be few beside the rows, and fit in memory.
_FEW_GROUPS = 1 << 16
_ROWS_PER_GROUP = 3
# To group by columns with so few values, and compute for each group, costs less than for each fact.
_FEW_KEYS = 1 << 12
_MOST_ACCUMULATORS = 1 << 22
# Over one row, these give their operand.
_OF_ONE_ROW = ("sum", "min", "max")
_NULL_COUNT = Constant(0, INT8)


def preaggregate(aggregate: Aggregate, fact: Scan, stages: Stages, top: TopN | None) -> Relation | None:
    """What answers the aggregate from a stage of partial results; None if that does not work out."""
    if free_columns(aggregate):
        return None
    try:
        star = StarJoin(order_joins(aggregate.input, stages.estimates), fact)
        star.merge_snowflakes()
        return _StarCombiner(star, stages).rewritten(aggregate, top)
    except CannotSplitError:
        return None


def _count_alike(first: Column, second: Column) -> bool:
    """Whether both are numerics of one scale. The engine finds out whether their values fit it."""
    return (
        is_fixed(first.type) and is_fixed(second.type) and size_of(first.type)[1] == size_of(second.type)[1]
    )


def _lookup(dimension: Dimension, staged: Staged) -> Lookup:
    return Lookup(
        staged.id,
        dimension.join,
        tuple(fact.name for fact, _ in dimension.links),
        tuple(column_name(key.id) for _, key in dimension.links),
        tuple(column_name(column.id) for column in dimension.attributes.values()),
        tuple(column_name(column.id) for column in dimension.lent),
    )


class _StarCombiner(Combiner):
    def __init__(self, star: StarJoin, stages: Stages) -> None:
        super().__init__(stages.new_ids)
        self._star = star
        self._stages = stages
        self._facts = Facts(star.fact, stages.estimates)
        self._keys: dict[GroupKey, Column] = {}
        self._buckets = Bucketing(self._facts, stages.new_ids)
        self._measures = Measures(self._facts, stages.new_ids)

    def rewritten(self, aggregate: Aggregate, top: TopN | None) -> Relation:
        star = self._star
        if not star.fact.columns:
            raise CannotSplitError
        linking = [term for each in star.dimensions for term in self._link(each)]
        terms = [self.key(term) for term in star.terms_besides(linking) if not self._filters_by(term)]
        aggregate = star.inlined_aggregate(aggregate)
        answer = self.combine(aggregate, lambda: Values((), ()))
        assert isinstance(answer, Project) and isinstance(answer.input, Aggregate)
        regrouping, final = answer.input, self._without_regrouping(answer.input)
        leading = self._top(aggregate, top) if top and type(final) is Project and not terms else None
        rows = filtered(self._staged(final is not None, leading), terms)
        return replace(answer, input=replace(final or regrouping, input=rows))

    def _filters_by(self, term: Expr) -> bool:
        """Has the scan drop the facts that fail a condition, and tells whether it can."""
        # To group by a few values of the facts costs less than to lend each fact a dimension's.
        is_mixed = self._facts.occur_in(term) and not self._facts.are_narrow_in(term)
        with suppress(CannotSplitError):
            if self._facts.make_up(term) or is_mixed:
                self._star.with_lent(term, self._buckets.filter_by)
                return True
        return False

    def _without_regrouping(self, regrouping: Aggregate) -> Aggregate | Project | None:
        """A quicker form of the aggregate over the stage, if the stage has each of its own groups once.

        Where those are the query's groups too, nothing is left to aggregate. Where they also have the operand
        of a DISTINCT, that has no duplicates to remove.
        """
        dimensions = self._star.dimensions
        own = set(self._grouped_by())
        # An outer join's NULLs for no match would be a group apart from the NULLs that its table holds.
        is_exact = all(groups_exactly(x.type) for x in own) and all(x.join != "left" for x in dimensions)
        if not (own and is_exact) or regrouping.sets is not None or any(key.grain > 1 for key in self._keys):
            return None
        extra = own.difference(unchanged_column(expr) for _, expr in regrouping.keys)
        calls = {column: call for column, call in regrouping.calls if isinstance(call, AggregateCall)}
        if not extra and all(x.signature.name in _OF_ONE_ROW and not x.distinct for x in calls.values()):
            values = ((column, resolve.coerce(call.args[0], call.type)) for column, call in calls.items())
            return Project(regrouping.input, (*regrouping.keys, *values))
        distinct = {x: replace(call, distinct=False) for x, call in calls.items() if call.distinct}
        if distinct and all(extra <= {*map(unchanged_column, call.args)} for call in distinct.values()):
            return replace(regrouping, calls=tuple((calls | distinct).items()))
        return None

    def _grouped_by(self) -> list[Column]:
        attributes = (column for each in self._star.dimensions for column in each.attributes.values())
        return [*attributes, *self._buckets.columns.values(), *self._keys.values()]

    def _top(self, aggregate: Aggregate, top: TopN) -> Top | None:
        keys = {column.id: expr for column, expr in aggregate.keys}
        for computed in (substitute(each, keys) for each in top.computed):
            if not self._facts.make_up(computed):
                return None
            try:
                # To count it, the scan must show that it fails for no row.
                self._measures.of("count", computed)
            except CannotSplitError:
                return None
        call = dict(aggregate.calls).get(top.column)
        if isinstance(call, AggregateCall) and call.signature.name in (*_OF_ONE_ROW, "count"):
            partials = [*self._measures.columns.values()]
            # The ranks of doubles would not show that 0 and -0 are tied.
            is_ranked = call.type.name == "float8" and call.signature.name != "sum"
            if (column := unchanged_column(self.partial(call))) in partials and not is_ranked:
                return Top(partials.index(column), top.descending, top.rows, top.ties)
        return None

    def _staged(self, is_final: bool, top: Top | None) -> Staged:
        self._measures.count()
        measures = self._measures.columns
        stages, fact, dimensions = self._stages, self._star.fact, self._star.dimensions
        staged = stages.add_together([each.staged() for each in dimensions])
        if None not in staged:
            lookups: list[Lookup | Buckets] = [*map(_lookup, dimensions, filter(None, staged))]
            lookups += [*self._buckets.columns, *self._buckets.filters]
            # Even where rows hardly merge, looking them up here is quicker than DuckDB's joins.
            groups = max(
                int(stages.estimates.rows(fact)) // (1 if dimensions else _ROWS_PER_GROUP), _FEW_GROUPS
            )
            groups = min(groups, _MOST_ACCUMULATORS // len(measures))
            plan = Preaggregation(tuple(lookups), tuple(self._keys), tuple(measures), groups, is_final, top)
            stages.preaggregations[fact.id] = plan
            if partials := stages.add(replace(fact, columns=(*self._grouped_by(), *measures.values()))):
                return partials
            del stages.preaggregations[fact.id]
        stages.withdraw(staged)
        raise CannotSplitError

    def _link(self, dimension: Dimension) -> list[Expr]:
        """Notes the keys to look the dimension up by, and gives the conditions that this applies."""
        if self._stages.estimates.rows(dimension.source) > _MOST_DIMENSION_ROWS:
            raise CannotSplitError
        own, applied = dimension.ids, []
        for term in dimension.conditions:
            columns = map(unchanged_column, equated(term) or ())
            sides = sorted(filter(None, columns), key=lambda side: side.id in own)
            is_link = len(sides) == 2 and sides[0].id in self._star.fact_ids and sides[1].id in own
            if is_link and (are_alike(*sides) or _count_alike(*sides)):
                dimension.links.append((sides[0], sides[1]))
                applied.append(term)
        if not applied:
            raise CannotSplitError
        return applied

    def key(self, expr: Any) -> Any:
        """The largest parts that depend on one dimension alone are computed in its stage."""
        if not free_columns(expr):
            return expr
        if type(expr) is Column and expr.id in self._star.fact_ids:
            if expr.type.name not in KEY_TYPES:
                return self._computed_key(expr)
            return self._column(self._keys, GroupKey(expr.name, expr.type), expr.type, expr.name)
        has_tests = type(expr) is Case or expr.type.name == "bool"
        if has_tests and (bucketed := self._buckets.by_branch(expr, self.key)):
            return bucketed
        if grain := self._star.grain(expr):
            *unit, moment = expr.args
            floored = self._column(
                self._keys, GroupKey(moment.name, moment.type, grain), moment.type, moment.name
            )
            return replace(expr, args=(*unit, floored))
        is_of_facts = self._facts.make_up(expr) and is_small(expr) and not unchanged_column(expr)
        if is_of_facts and not self._facts.are_narrow_in(expr, most=_FEW_KEYS):
            with suppress(CannotSplitError):
                return self._computed_key(expr)
        is_attribute = groups_exactly(expr.type) or expr.type.name == "float8"
        for dimension in self._star.dimensions if is_attribute else ():
            if dimension.can_compute(expr):
                return self._column(dimension.attributes, expr, expr.type, getattr(expr, "name", ""))
        if type(expr) is Column:
            raise CannotSplitError
        return map_children(expr, self.key)

    def _computed_key(self, expr: Expr) -> Expr:
        formula, type = as_key(expr)
        key = GroupKey(computed_name(formula), type, formula=formula)
        return resolve.coerce(self._column(self._keys, key, type, getattr(expr, "name", "")), expr.type)

    def partial(self, call: AggregateCall) -> Expr:
        name = call.signature.name
        if name not in ("count", "sum", "min", "max"):
            raise CannotSplitError
        operand = call.args[0] if call.args else Constant(1, INT8)
        if call.filter:
            operand = Case(((call.filter, operand),), Constant(None, operand.type), operand.type)
        return self._of(name, operand, call.type)

    def _of(self, function: str, operand: Expr, type: SqlType) -> Expr:
        """The aggregate of `operand` over the facts that a pre-aggregated row stands for."""
        if self._facts.make_up(operand) and not (isinstance(operand, Case) and self._is_pivot(operand)):
            with suppress(CannotSplitError):
                return resolve.coerce(self._measures.of(function, operand), type)
        if isinstance(operand, Case):
            branches = tuple(
                (self.key(test), self._of(function, each, type)) for test, each in operand.branches
            )
            return Case(branches, self._of(function, operand.otherwise, type), type)
        if function == "count" and self._facts.make_up(operand) and is_wide(operand.type):
            return self._measures.distributed_count(operand)
        if function == "sum" and self._facts.occur_in(operand):
            with suppress(CannotSplitError):
                return resolve.coerce(self._measures.distributed_sum(operand, self.key), type)
        if self._facts.occur_in(operand):
            try:
                return resolve.coerce(
                    self._star.with_lent(operand, partial(self._measures.of, function)), type
                )
            except CannotSplitError:
                if function != "count":
                    raise
        value, count = self.key(operand), self._measures.count()
        if function == "count":
            is_certain = constant_value(value) is not None
            return count if is_certain else Case(((Is(value, None), _NULL_COUNT),), count, type)
        if function == "sum":
            value = resolve.operator("*", resolve.coerce(value, INT8 if type.name == "int8" else type), count)
        return resolve.coerce(value, type)

    def _is_pivot(self, case: Case) -> bool:
        """Whether it picks values by other columns, which are cheaper to group by than to test each time."""
        tests, values = zip(*case.branches, strict=True)
        used = set().union(*map(free_columns, (*values, case.otherwise)))
        return self._facts.are_narrow_in(*tests) and not any(used & free_columns(each) for each in tests)
