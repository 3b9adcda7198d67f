"""Relational operators as DuckDB's SQL."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from gateway.engine.marks import top_rows
from gateway.engine.plan import column_name, fail, scan_name
from gateway.errors import InvalidRowCountInLimitClause, InvalidRowCountInResultOffsetClause, SqlError
from gateway.planner.environment import Settings
from gateway.planner.lower.block import Block, as_key
from gateway.planner.lower.calls import CallLowering
from gateway.planner.lower.computed import ScanWork
from gateway.planner.lower.expressions import ExpressionWriter, direction
from gateway.planner.lower.literals import literal
from gateway.planner.lower.series import unnested_series
from gateway.planner.optimizer.conditions import equated
from gateway.planner.tree import (
    TRUE,
    Aggregate,
    AggregateCall,
    Call,
    Case,
    Column,
    Constant,
    CteScan,
    Distinct,
    Expand,
    Expr,
    Filter,
    Grouping,
    Join,
    Limit,
    Project,
    Relation,
    Scan,
    SetOperation,
    Sort,
    SortKey,
    Staged,
    Values,
    Window,
    WindowCall,
    With,
)
from gateway.planner.walk import free_columns, is_volatile

_MANY_COLUMNS = 50


def _ids(columns: Iterable[Column]) -> list[int]:
    return [column.id for column in columns]


def _names(ids: Iterable[int]) -> str:
    return ", ".join(map(column_name, ids))


class RelationWriter(ExpressionWriter):
    def __init__(self, environment: Settings, computing: Iterable[Scan]) -> None:
        super().__init__(environment)
        self.work = {scan.id: ScanWork(scan) for scan in computing}
        self._own_ids: dict[str, int] = {}

    def query(self, relation: Relation) -> str:
        return str(self.block(relation))

    def block(self, relation: Relation) -> Block:
        below = relation.input if isinstance(relation, Filter | Project | Aggregate) else None
        with self.over(self.work.get(below.id) if isinstance(below, Scan) else None):
            return self._block(relation)

    def _block(self, relation: Relation) -> Block:
        match relation:
            case Scan():
                return Block(_ids(relation.columns), scan_name(relation.id))
            case Staged():
                return self._renamed(scan_name(relation.id), relation.columns)
            case CteScan():
                return self._renamed(f"w{relation.cte}", relation.columns)
            case Values():
                return self._values(relation)
            case Filter():
                return self._filter(relation)
            case Project():
                return self._project(relation)
            case Expand():
                return self._expand(relation)
            case Aggregate():
                return self._aggregate(relation)
            case Window():
                return self._window(relation)
            case Join():
                return self._join(relation)
            case Distinct():
                return self._distinct(relation)
            case Sort():
                return self._sorted(self.block(relation.input), relation.keys)
            case Limit():
                return self._limit(relation)
            case SetOperation():
                return self._renamed(f"({self._combined(relation)})", relation.columns)
            case With():
                return self._with(relation)

    def _renamed(self, source: str, columns: Sequence[Column]) -> Block:
        names = f"({_names(_ids(columns))})" if columns else ""
        return Block(_ids(columns), f"{source} t{next(self.numbers)}{names}")

    def _values(self, values: Values) -> Block:
        if len(values.rows) > 1:
            rows = ", ".join([f"({self.listed(row) or 'true'})" for row in values.rows])
            return self._renamed(f"(VALUES {rows})", values.columns)
        cells = (
            map(self.expression, values.rows[0])
            if values.rows
            else (literal(None, c.type) for c in values.columns)
        )
        ids = _ids(values.columns)
        return Block(ids, computed=dict(zip(ids, cells, strict=True)), where=[] if values.rows else ["false"])

    def _filter(self, node: Filter) -> Block:
        block = self.block(node.input).opened()
        local = set(block.outputs)
        # A term that looks outwards is one that the engine joins by.
        block.where.append(self.conjuncts(node.condition, lambda term: free_columns(term) <= local))
        return block

    def _project(self, project: Project) -> Block:
        block = self.block(project.input)
        changed = [(column, expr) for column, expr in project.items if expr != column]
        if block.distinct or not (block.is_open or (project.items and not changed)):
            block = block.nested()
        block.outputs = [column.id for column, _ in project.items]
        block.computed |= {column.id: self.expression(expr) for column, expr in changed}
        return block

    def _streamed(self, column: Column, call: Call, ordinality: Column | None) -> Block:
        sql = [self.expression(arg) for arg in call.args]
        table = CallLowering(self, call.signature, call.args, sql, call.type).render(as_table=True)
        rows = replace(column, id=-next(self.numbers))
        block = (
            self._renamed(f"{table} WITH ORDINALITY", (rows, ordinality))
            if ordinality
            else self._renamed(table, (rows,))
        )
        computed = {column.id: f"CAST({column_name(rows.id)} AS {column.type.engine})"}
        return replace(block, outputs=[column.id, *block.outputs[1:]], computed=computed)

    def _expand(self, expand: Expand) -> Block:
        match expand:
            case Expand(Values((), ((),)), ((column, Call() as call),)):
                if call.signature.table and not (free_columns(call) or is_volatile(call)):
                    return self._streamed(column, call, expand.ordinality)
        match expand.items:
            case ((column, Call() as call),) if call.signature.progression:
                early: dict[int, str] = {}
                call = replace(call, args=tuple(self._settled(arg, early) for arg in call.args))
                block = self._with_columns(expand.input, early)
                block = unnested_series(self, block, column, call, expand.ordinality)
                return replace(block, outputs=[id for id in block.outputs if id not in early])
        block = self.block(expand.input).opened()
        lists = {column.id: self.expression(expr) for column, expr in expand.items}
        block = replace(block, outputs=[*block.outputs, *lists], computed=lists)
        numbering = {}
        if expand.ordinality:
            block, lists = block.nested(), {id: column_name(id) for id in lists}
            longest = f"greatest({', '.join(f'len({name})' for name in lists.values())})"
            numbering = {expand.ordinality.id: f"generate_series(1, {longest})"}
        computed = {id: f"unnest({sql})" for id, sql in (lists | numbering).items()}
        return replace(block, outputs=[*block.outputs, *numbering], computed=computed).nested()

    def _settled(self, expr: Expr, early: dict[int, str]) -> Expr:
        """A column that `early` computes. Unlike the expression it can be repeated, and stand in a lambda."""
        if isinstance(expr, Column | Constant):
            return expr
        sql = self.expression(expr)
        id = -next(self.numbers)
        id = id if is_volatile(expr) else self._own_ids.setdefault(sql, id)
        early[id] = sql
        return Column(id, expr.type)

    def _prepared(self, call: AggregateCall, early: dict[int, str]) -> AggregateCall:
        # With DISTINCT, the engine must see that a sort key is the argument itself.
        @cache
        def guarded(expr: Expr) -> Expr:
            # The engine would compute it for the rows that FILTER rejects too, and could fail on them.
            if call.filter and not isinstance(expr, Column | Constant):
                expr = Case(((call.filter, expr),), Constant(None, expr.type), expr.type)
            return self._settled(expr, early)

        order = tuple(replace(key, expr=guarded(key.expr)) for key in call.order)
        args = call.args if call.signature.kind == "ordered-set" else tuple(map(guarded, call.args))
        return replace(call, args=args, filter=call.filter and self._settled(call.filter, early), order=order)

    def _with_columns(self, input: Relation, early: dict[int, str]) -> Block:
        block = self.block(input).opened()
        return replace(block, outputs=[*block.outputs, *early], computed=early).nested() if early else block

    def _aggregate(self, aggregate: Aggregate) -> Block:
        if not (aggregate.keys or aggregate.calls):
            return self._values(Values((), ((),) * len(aggregate.sets or [()])))
        plain = aggregate.sets is None and all(isinstance(expr, Column) for _, expr in aggregate.keys)
        keys = {column.id: self.expression(expr) for column, expr in aggregate.keys}
        early = {} if plain else {id: sql for id, sql in keys.items() if sql != column_name(id)}
        keys = keys if plain else {id: column_name(id) for id in keys}
        computed = {id: sql for id, sql in keys.items() if sql != column_name(id)}
        for column, call in aggregate.calls:
            if isinstance(call, Grouping):
                computed[column.id] = f"CAST(grouping({self.listed(call.keys)}) AS INTEGER)"
            else:
                prepared = self._prepared(call, early)
                with self.over(None):
                    computed[column.id] = self.over_rows(prepared)
        names = list(keys.values())
        group = ", ".join(names) or "()"
        if aggregate.sets is not None:
            sets = (f"({', '.join(names[position] for position in each)})" for each in aggregate.sets)
            group = f"GROUPING SETS ({', '.join(sets)})"
        outputs = [column.id for column, _ in (*aggregate.keys, *aggregate.calls)]
        block = self._with_columns(aggregate.input, early)
        return replace(block, outputs=outputs, computed=computed, group=f"GROUP BY {group}")

    def _window(self, window: Window) -> Block:
        early: dict[int, str] = {}
        computed = {}
        for column, call in window.calls:
            partition = tuple(self._settled(expr, early) for expr in call.partition)
            order = tuple(replace(key, expr=self._settled(key.expr, early)) for key in call.order)
            computed[column.id] = self.window(
                WindowCall(self._prepared(call.call, early), partition, order, call.frame)
            )
        block = self._with_columns(window.input, early)
        outputs = [id for id in (*block.outputs, *computed) if id not in early]
        return replace(block, outputs=outputs, computed=computed)

    def _join(self, join: Join) -> Block:
        left, right = self.block(join.left).as_table(), self.block(join.right)
        right = right.nested() if join.lateral else right.as_table()
        inner = (
            f"LATERAL {right.source}"
            if join.lateral
            else f"({right.source})"
            if right.is_join
            else right.source
        )
        if join.kind == "inner" and join.condition == TRUE:
            source = f"{left.source} CROSS JOIN {inner}"
        else:
            condition = self.conjuncts(join.condition, lambda term: not equated(term))
            source = f"{left.source} {join.kind.upper()} JOIN {inner} ON {condition}"
        outputs = left.outputs if join.kind in ("semi", "anti") else left.outputs + right.outputs
        return Block(outputs, source, is_join=True)

    def _distinct(self, distinct: Distinct) -> Block:
        block = self.block(distinct.input)
        on = {expr.id if isinstance(expr, Column) else None for expr in distinct.on}
        if on == set(block.outputs):
            block = block.nested() if block.distinct or block.order or block.limit else block
            return replace(block, distinct="DISTINCT")
        block = self._sorted(block.opened(), distinct.order)
        return replace(
            block, distinct=f"DISTINCT ON ({', '.join(as_key(self.expression(e)) for e in distinct.on)})"
        )

    def _sorted(self, block: Block, keys: Sequence[SortKey]) -> Block:
        by_outputs = all(isinstance(key.expr, Column) and key.expr.id in block.outputs for key in keys)
        if block.order or block.limit or not (by_outputs or block.is_open):
            block = block.nested()
        block.order = [
            (
                key.expr.id if isinstance(key.expr, Column) else as_key(self.expression(key.expr)),
                direction(key),
            )
            for key in keys
        ]
        return block

    def _limit(self, limit: Limit) -> Block:
        block = self.block(limit.input)
        block = block.nested() if block.limit else block
        count = self._row_count("LIMIT", limit.count, InvalidRowCountInLimitClause)
        if block.order and len(block.outputs) > _MANY_COLUMNS and count.removeprefix("LIMIT ").isdecimal():
            count = f"LIMIT {top_rows(count.removeprefix('LIMIT '), len(block.outputs))}"
        offset = self._row_count("OFFSET", limit.offset, InvalidRowCountInResultOffsetClause)
        return replace(block, limit=" ".join(filter(None, (count, offset))))

    def _row_count(self, clause: str, count: Expr | None, error: type[SqlError]) -> str:
        if count is None:
            return ""
        message = f"{clause} must not be negative"
        if isinstance(count, Constant) and isinstance(count.value, int):
            if count.value < 0:
                raise error(message)
            return f"{clause} {min(count.value, 2**61):d}"  # the engine refuses larger ones
        checked = self.once(
            [self.expression(count)], lambda n: f"CASE WHEN {n} < 0 THEN {fail(error, message)} ELSE {n} END"
        )
        return f"{clause} (SELECT {checked})"

    def _combined(self, operation: SetOperation) -> str:
        word = f" {operation.operator}{' ALL' if operation.all else ''} "
        return word.join([f"({self.query(each)})" for each in operation.inputs])

    def _with(self, with_: With) -> Block:
        definition = with_.definition
        if with_.recursive and isinstance(definition, SetOperation):
            cte = f"w{with_.id} AS ({self._combined(definition)})"
        else:
            cte = f"w{with_.id} AS MATERIALIZED ({self.query(definition)})"
        block = self.block(with_.input)
        block.ctes.insert(0, cte)
        return block
