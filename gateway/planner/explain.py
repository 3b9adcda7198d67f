"""What EXPLAIN says of a plan."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from gateway.engine.plan import Lookup, ScanInput, quote
from gateway.planner import tree
from gateway.planner.optimizer.estimates import Estimates
from gateway.planner.physical import PhysicalPlan
from gateway.planner.plan_report import PlanNode, Report
from gateway.planner.tree import Relation, Scan, Staged, Subquery
from gateway.planner.walk import RELATIONS, children, inputs_of
from gateway.predicates.tree import EVERYTHING, NOTHING, AllOf, AnyOf, Compare, In, Predicate
from gateway.timing.record import ScanRecord, format_bytes
from gateway.types.core import SqlType, Value
from gateway.types.temporal.calendar import civil_from_days
from gateway.types.values import to_text

if TYPE_CHECKING:
    from gateway.planner.spark.shipments import Shipment

_MOST_ITEMS = 20
# The bytes that PostgreSQL assumes for a value of no fixed size.
_VARIABLE_WIDTH = 32
_DAYS_TO_YEAR_10000 = 2_932_897


def _literal(value: Value, type: SqlType) -> str:
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "true", False: "false"}[value]
    if isinstance(value, int) and type.category == "N":
        return str(value)
    if type.name == "date" and isinstance(value, int) and 0 <= value < _DAYS_TO_YEAR_10000:
        # Most filters have one, and the general way through Arrow would show in a click's time.
        return "'{}-{:02}-{:02}'".format(*civil_from_days(value))
    text = value if isinstance(value, str) else str(to_text(value, type))
    return text if type.category == "N" else quote(text)


def _listed(items: Sequence[object], describe: Callable[..., str], separator: str = ", ") -> str:
    more = [f"... {len(items) - _MOST_ITEMS} more"] if len(items) > _MOST_ITEMS else []
    return separator.join([*map(describe, items[:_MOST_ITEMS]), *more])


def describe_predicate(predicate: Predicate, types: Mapping[str, SqlType]) -> str:
    def nested(term: Predicate) -> str:
        text = describe_predicate(term, types)
        return f"({text})" if isinstance(term, AllOf | AnyOf) else text

    if isinstance(predicate, AllOf | AnyOf):
        if predicate in (EVERYTHING, NOTHING):
            return "" if predicate == EVERYTHING else "false"
        return _listed(predicate.terms, nested, " AND " if isinstance(predicate, AllOf) else " OR ")
    column, type = predicate.column, types[predicate.column]
    if isinstance(predicate, Compare):
        return f"{column} {predicate.operator} {_literal(predicate.value, type)}"
    negation = "NOT " if predicate.negated else ""
    if isinstance(predicate, In):
        return f"{column} {negation}IN ({_listed(predicate.values, lambda value: _literal(value, type))})"
    return f"{column} IS {negation}NULL"


def describe_expression(expr: object, definitions: Mapping[int, object] = {}, levels: int = 3) -> str:
    """A column with no name is shown as its definition, down to so many `levels`."""
    text = partial(describe_expression, definitions=definitions, levels=levels)
    match expr:
        case tree.Column(name="") if levels and expr.id in definitions:
            return text(definitions[expr.id], levels=levels - 1)
        case tree.Column():
            return expr.name or f"#{expr.id}"
        case tree.Constant():
            return _literal(expr.value, expr.type)
        case tree.Call(args=(operand,)) if expr.signature.kind == "cast":
            return f"{text(operand)}::{expr.type}"
        case tree.Call(args=(*left, right)) if expr.signature.kind == "operator":
            return f"({' '.join([*map(text, left), expr.signature.name, text(right)])})"
        case tree.Call() | tree.AggregateCall():
            return f"{expr.signature.name}({_listed(expr.args, text)})"
        case tree.And() | tree.Or():
            return f"({_listed(expr.terms, text, f' {type(expr).__name__.upper()} ')})"
        case tree.Not():
            return f"(NOT {text(expr.operand)})"
        case tree.Is():
            return f"({text(expr.operand)} IS {'NULL' if expr.value is None else str(expr.value).upper()})"
        case tree.NotDistinct():
            return f"({text(expr.left)} IS NOT DISTINCT FROM {text(expr.right)})"
        case tree.InList():
            return f"({text(expr.operand)} IN ({_listed(expr.items, text)}))"
        case tree.Case():
            branches = _listed(expr.branches, lambda pair: f"WHEN {text(pair[0])} THEN {text(pair[1])}", " ")
            return f"CASE {branches} ELSE {text(expr.otherwise)} END"
        case tree.SortKey():
            return text(expr.expr) + (" DESC" if expr.descending else "")
    return f"({type(expr).__name__.lower()})"


class Shipped(NamedTuple):
    """A job for the cluster, with the plan of each of its dimensions, and the files and bytes left to it."""

    shipment: "Shipment"
    dimensions: Sequence[PhysicalPlan]
    files: int
    size: int


@dataclass(frozen=True, slots=True)
class Placement:
    """What runs on the cluster, by stage id, and why a table that might have does not, by scan id."""

    shipped: dict[int, Shipped] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Explanation:
    """Builds the report of one plan.

    `records` are by scan id. `shortcuts` names what answered each staged aggregate.
    """

    physical: PhysicalPlan
    records: Mapping[int, ScanRecord]
    rows_of: Callable[[int], int]
    shortcuts: Mapping[int, str]
    placement: Placement
    analyzed: bool
    # The stages whose plans have been shown.
    _expanded: set[int] = field(default_factory=set)
    # Of the computed columns in the plans that have been shown, by id.
    _definitions: dict[int, object] = field(default_factory=dict)

    def report(self) -> Report:
        shown = set(self._shown())
        root = self._node(self.physical.relation, self._estimates(self.physical.relation))
        notes = []
        for n, record in (each for each in self.records.items() if each[0] not in shown):
            notes += [
                f"Behind the partial aggregates: {record.table}",
                *(f"  {each}" for each in self._read(n)),
            ]
        return Report(root, notes)

    def _estimates(self, relation: Relation) -> Estimates:
        def rows_of(id: int) -> int:
            if id in self.physical.stages and id not in self.shortcuts:
                estimates = self._estimates(stage := self.physical.stages[id])
                rows, keys = estimates.rows(stage), self._keys_grouped_by(stage)
                return int(estimates.groups(keys, rows) if keys else rows)
            shipped = self.placement.shipped.get(id)
            return self.rows_of(shipped.shipment.fact.id if shipped and not self.analyzed else id)

        return Estimates(relation, rows_of)

    def _scans(self) -> Iterator[ScanInput]:
        plan = self.physical.plan
        for each in (plan, *(stage for _, stage in plan.stages)):
            yield from each.scans

    def _shown(self) -> Iterator[int]:
        plan = self.physical.plan
        yield from (scan.id for scan in self._scans())
        for stage_id in (*plan.staged, *(n for _, stage in plan.stages for n in stage.staged)):
            if shipped := self.placement.shipped.get(stage_id):
                yield shipped.shipment.fact.id
                for each in shipped.dimensions:
                    yield from replace(self, physical=each)._shown()

    def _node(self, relation: Relation, estimates: Estimates) -> PlanNode:
        below = [*inputs_of(relation), *_subqueries(relation)]
        width = sum(max(each.type.size, 0) or _VARIABLE_WIDTH for each in tree.output_of(relation))
        self._definitions.update((column.id, x) for column, x in _computed_by(relation) if x != column)
        if isinstance(relation, tree.Project) and len(below) == 1:
            return replace(self._node(relation.input, estimates), width=width)
        stages = self.physical.stages
        if isinstance(relation, Staged) and relation.id in stages:
            stage = stages[relation.id]
            if isinstance(stage, Scan) and self._input(stage).preaggregation:
                scan = self._node(stage, self._estimates(stage))
                if not (keys := self._keys_grouped_by(stage)):
                    return scan
                rows = round(estimates.rows(relation))
                return PlanNode("Aggregate", self._grouping_title(keys), [], rows, width, [scan])
            below = [] if relation.id in self._expanded else [stage]
            self._expanded.add(relation.id)
        if isinstance(relation, Scan):
            below = [Staged(n, ()) for n in self._stages_only_for(self._input(relation))]
        own = not isinstance(relation, Scan | Staged)
        inputs = [self._node(each, estimates if own else self._estimates(each)) for each in below]
        if isinstance(relation, Staged) and (shipped := self.placement.shipped.get(relation.id)):
            for plan in shipped.dimensions:
                explanation = replace(self, physical=plan)
                inputs.append(explanation._node(plan.relation, explanation._estimates(plan.relation)))
        title, *details = self._describe(relation)
        table = self.records[relation.id].table if isinstance(relation, Scan) else None
        kind = "Seq Scan" if table else type(relation).__name__
        return PlanNode(kind, title, details, round(estimates.rows(relation)), width, inputs, table)

    def _input(self, scan: Scan) -> ScanInput:
        return next(each for each in self._scans() if each.id == scan.id)

    def _keys_grouped_by(self, stage: Relation) -> Sequence[tree.Column]:
        """The keys of a scan that gives each group once, and so takes the place of an Aggregate operator."""
        if isinstance(stage, Scan) and (fused := self._input(stage).preaggregation) and fused.is_final:
            return stage.columns[: -len(fused.partials)]
        return ()

    def _stages_only_for(self, scan: ScanInput) -> list[int]:
        """The stages that serve the scan, and that no operator reads."""
        plans = (self.physical.plan, *(stage for _, stage in self.physical.plan.stages))
        dimensions = scan.preaggregation.dimensions if scan.preaggregation else ()
        lookups = [each for each in dimensions if isinstance(each, Lookup)]
        wanted = dict.fromkeys([*(x.stage for x in scan.runtime_filters), *(x.stage for x in lookups)])
        return [n for n in wanted if not any(n in plan.staged for plan in plans)]

    def _text(self, expr: object) -> str:
        return describe_expression(expr, self._definitions)

    def _grouping_title(self, keys: Sequence[tree.Expr]) -> str:
        return f"Aggregate by {_listed(keys, self._text)}"

    def _describe(self, relation: Relation) -> list[str]:
        text = self._text
        match relation:
            case Scan():
                return self._scan(relation)
            case Staged() if relation.id in self.shortcuts:
                rows = self.rows_of(relation.id)
                return [f"Partial aggregates from {self.shortcuts[relation.id]} (rows={rows})"]
            case Staged() if relation.id in self.placement.shipped:
                return self._job(self.placement.shipped[relation.id])
            case Staged():
                return [f"Run first, as stage {[*self.physical.stages].index(relation.id) + 1}"]
            case tree.Filter():
                return [f"Filter: {text(relation.condition)}"]
            case tree.Join():
                return [f"{relation.kind.title()} Join: {text(relation.condition)}"]
            case tree.Aggregate() if relation.keys:
                return [self._grouping_title([expr for _, expr in relation.keys])]
            case tree.Sort():
                return [f"Sort by {_listed(relation.keys, text)}"]
            case tree.SetOperation():
                return [relation.operator.title() + (" All" if relation.all else "")]
            case tree.Values():
                return [f"Values (rows={len(relation.rows)})"]
        return [type(relation).__name__]

    def _scan(self, scan: Scan) -> list[str]:
        record = self.records[scan.id]
        planned, applied = self._input(scan), self.physical.applied.get(scan.id)
        keyed = dict.fromkeys(key.column for key in planned.runtime_filters)
        format = f"{record.format}, " if record.format else ""
        return [
            f"Scan on {record.table} ({format}rows={self.rows_of(scan.id)})",
            f"Columns: {', '.join(record.columns) or 'none'}",
            *([f"Predicate: {record.predicate}"] if record.predicate else []),
            *([f"Filter: {_listed(applied, describe_expression, ' AND ')}"] if applied else []),
            *([f"Join keys: {', '.join(keyed)}"] if keyed else []),
            *(["Joined and partly aggregated while reading"] if planned.preaggregation else []),
            *(
                [f"Function calls computed while reading: {count}"]
                if (count := len(planned.computed))
                else []
            ),
            *(f"Not pushed: {condition}, since {reason}" for condition, reason in record.not_pushed),
            *self._read(scan.id),
        ]

    def _job(self, shipped: Shipped) -> list[str]:
        shipment, text = shipped.shipment, describe_expression
        record, is_grouped = self.records[shipment.fact.id], shipment.job.measures is not None
        rows = f", rows={self.rows_of(shipment.id)}" if self.analyzed else ""
        kind = "partial aggregate" if is_grouped else "scan"
        return [
            f"Cluster {kind} on {record.table} ({record.format}{rows})",
            f"Columns: {', '.join(record.columns) or 'none'}",
            *(
                f"{each.join.title()} Join to rows sent from here: {_listed(terms, text, ' AND ')}"
                for each, terms in zip(shipment.dimensions, shipment.join_terms, strict=True)
            ),
            *([f"Filter: {_listed(shipment.conditions, text, ' AND ')}"] if shipment.conditions else []),
            *([f"Group by: {_listed(shipment.keys, text)}"] if is_grouped and shipment.keys else []),
            *(self._read(shipment.fact.id) or [_given(record, shipped.files, shipped.size)]),
        ]

    def _read(self, scan_id: int) -> list[str]:
        record, reason = self.records[scan_id], self.placement.reasons.get(scan_id)
        why = [f"Not on the cluster, since {reason}"] if reason else []
        if not (self.analyzed and record.format):
            return why
        if record.cluster_files and not record.stripes_read:
            fetched = f"Fetched by the gateway: {format_bytes(record.bytes_read)}"
            return [_given(record, record.cluster_files, record.cluster_bytes), fetched]
        skipped = record.stripes_total - record.stripes_read - record.stripes_cached
        return [
            *why,
            f"Files: {record.files_read} of {record.files_total} read",
            f"Stripes: {record.stripes_read} of {record.stripes_total} read, "
            f"{record.stripes_cached} cached, {skipped} skipped",
            f"Bytes: {format_bytes(record.bytes_read)} of {format_bytes(record.bytes_total)} read",
        ]


def _computed_by(relation: Relation) -> Sequence[tuple[tree.Column, object]]:
    match relation:
        case tree.Project():
            return relation.items
        case tree.Aggregate():
            return (*relation.keys, *relation.calls)
        case tree.Window():
            return [(column, each.call) for column, each in relation.calls]
    return ()


def _given(record: ScanRecord, files: int, size: int) -> str:
    sizes = f"{format_bytes(size)} of {format_bytes(record.bytes_total)}"
    return f"Given to Spark: {files} of {record.files_total} files, {sizes}"


def _subqueries(node: object) -> Iterator[Relation]:
    for child in children(node):
        if isinstance(child, Subquery):
            yield child.query
        elif type(child) not in RELATIONS:
            yield from _subqueries(child)
