"""What the planner hands to the engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import pyarrow as pa

from gateway.engine.conditions import Condition
from gateway.errors import SqlError
from gateway.predicates.tree import Predicate
from gateway.types.core import Field, SqlType

ERROR_MARK = "SQLSTATE "
SCAN_MARK = "\0"
# The engine fills these in. The first is each kernel's hidden first argument, by which a cancel finds it.
STATEMENT = f"{SCAN_MARK}statement{SCAN_MARK}"
# The most bytes that one function's results may take for one batch of rows.
VALUE_BYTES = f"{SCAN_MARK}bytes{SCAN_MARK}"
# The range of the integers that compiled code computes with.
LEAST, GREATEST = -(2**63), 2**63 - 1
# The decimals of a `Quotient` come in so many limbs, each of so many digits.
QUOTIENT_LIMBS, LIMB_DIGITS = 4, 8
GREATEST_DIVIDED = 10**15 - 1


class UnsuitablePlanError(Exception):
    """The data is not as a shortcut needs it: a stage is too large, or a dimension's keys repeat."""


@dataclass(frozen=True, slots=True)
class Kernel:
    """A function over Arrow arrays, for what DuckDB's SQL cannot express. It sees NULLs, and may raise.

    One that is quick enough to run ahead on all of a scan's rows has its result's type in `in_scans`.
    """

    name: str
    parameters: tuple[str, ...]
    result: str
    compute: Callable[..., pa.Array]
    volatile: bool = False
    in_scans: pa.DataType | None = None


@dataclass(frozen=True, slots=True)
class KeyFilter:
    """Keeps the rows whose `column` is among the values at a position in a stage's rows.

    One that stands in for an inner join needs those values to be unique.
    """

    column: str
    stage: int
    position: int
    needs_unique: bool = False


@dataclass(frozen=True, slots=True)
class ValueFilter:
    """Keeps the rows that match the predicate which `derive` makes of a stage's one row."""

    column: str
    stage: int
    derive: Callable[[pa.Table], Predicate]


RuntimeFilter: TypeAlias = KeyFilter | ValueFilter


@dataclass(frozen=True, slots=True)
class Lookup:
    """A dimension: a stage whose `keys` are joined to the `fact_columns`.

    Facts are grouped by its `attributes`. Formulas may use its `lent` columns, each by its `computed_name`.
    """

    stage: int
    join: Literal["inner", "left", "semi", "anti"]
    fact_columns: tuple[str, ...]
    keys: tuple[str, ...]
    attributes: tuple[str, ...]
    lent: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Measure:
    """count, sum, min or max of a column; with no column, the count of rows."""

    function: str
    column: str | None
    type: SqlType


@dataclass(frozen=True, slots=True)
class Operand:
    """A column's values, a decimal's without its point. A NULL comes out as anything."""

    column: str


@dataclass(frozen=True, slots=True)
class Known:
    """1 where a column is not NULL, and 0 where it is."""

    column: str


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """An operation on integers whose result must stay within `limit`, or with no limit on doubles.

    Comparisons give 1 or 0. `float` turns the left into a double and divides it by the right, and its limit
    is on the left. `round`, `floor` and `trunc` divide by a positive constant, and round as SQL's functions
    of those names do. `rank` gives an integer that sorts as the left, a double, does; if the right is 1, it
    tells 0 from -0. `whole` rounds a double down to an integer, and gives the greatest if it cannot.
    """

    operator: Literal[
        "+",
        "-",
        "*",
        "/",
        "<",
        "=",
        "&",
        "|",
        ">>",
        "float",
        "round",
        "floor",
        "trunc",
        "abs",
        "rank",
        "whole",
    ]
    left: "Formula"
    right: "Formula"
    limit: int | None


@dataclass(frozen=True, slots=True)
class Choice:
    test: "Formula"
    then: "Formula"
    otherwise: "Formula"


@dataclass(frozen=True, slots=True)
class Quotient:
    """A quotient of numerics, with the digits that PostgreSQL gives it, and at least `least_scale` decimals.

    Both operands have at most 15 digits, of which `places` times four are decimals.
    """

    dividend: "Formula"
    divisor: "Formula"
    least_scale: "Formula"
    places: int


@dataclass(frozen=True, slots=True)
class Part:
    """By its position: a quotient's whole part, one of its limbs, or its display scale.

    It is always the whole formula of a `Partial`.
    """

    quotient: Quotient
    position: int


Formula: TypeAlias = Operand | Known | Arithmetic | Choice | Part | int | float


@dataclass(frozen=True, slots=True)
class Partial:
    """count, sum, min or max of a formula, over the rows that have the `known` columns and meet a condition.

    A count's formula is only checked for overflow. That of a double's extreme is the double's rank.
    """

    function: str
    formula: Formula
    type: SqlType
    known: frozenset[str] = frozenset()
    condition: Formula = 1


@dataclass(frozen=True, slots=True)
class Buckets:
    """Puts each fact in one of `count` buckets, by a formula. It drops a fact for which that is out of range.

    The bucket's number is an attribute, unless there is only one.
    """

    formula: Formula
    count: int


@dataclass(frozen=True, slots=True)
class GroupKey:
    """A column, rounded down to a multiple of `grain`.

    One with a `formula` is computed from others. The least integer stands for its NULL.
    """

    column: str
    type: SqlType
    grain: int = 1
    formula: Formula | None = None


@dataclass(frozen=True, slots=True)
class Top:
    """Only the `count` groups with the least or the greatest value of one of the partials are wanted.

    If further keys decide among equal values, so are the `ties` with the last.
    """

    partial: int
    descending: bool
    count: int
    ties: bool


@dataclass(frozen=True, slots=True)
class Preaggregation:
    """A scan gives, in place of its rows, the dimensions' attributes, its own `keys`, and the `partials`."""

    dimensions: tuple[Lookup | Buckets, ...]
    keys: tuple[GroupKey, ...]
    partials: tuple[Partial, ...]
    # Of those that are possible, for each to have an accumulator.
    most_groups: int
    # Whether each group must come out once. Only then is it worth hashing keys that make more groups.
    is_final: bool = False
    top: Top | None = None


@dataclass(frozen=True, slots=True)
class Slice:
    """A query that only regroups and sorts rows of a rollup, whose columns it names by their positions.

    All other positions are among the grouping's keys and measures. The `quotients` follow those.
    """

    columns: tuple[str, ...]
    grouping: Preaggregation
    # The sums that stand for counts.
    counts: tuple[int, ...]
    # Each has a dividend and a divisor, and is a double.
    quotients: tuple[tuple[int, int], ...]
    outputs: tuple[int, ...]
    # Each has a position, whether it descends, and whether NULLs come first.
    order: tuple[tuple[int, bool, bool], ...]
    limit: int | None


@dataclass(frozen=True, slots=True)
class Computed:
    """A column that a scan computes: a kernel's result, for the `arguments` that DuckDB makes of a batch."""

    name: str
    kernel: Kernel
    arguments: "Plan"


@dataclass(frozen=True, slots=True)
class ScanInput:
    """Reads the table's `columns`. The SQL knows the first of them as `fields`; the rest serve conditions.

    It gives only rows that satisfy the `conditions` and the key filters, and may stop after `row_limit` of
    them. The `predicate` is for skipping, and `implied` is the part of it that the conditions do not cover.
    """

    id: int
    columns: tuple[Field, ...]
    fields: tuple[Field, ...]
    predicate: Predicate
    conditions: tuple[Condition, ...] = ()
    implied: tuple[Predicate, ...] = ()
    runtime_filters: tuple[RuntimeFilter, ...] = ()
    row_limit: int | None = None
    preaggregation: Preaggregation | None = None
    # Whether other scans in the statement read some of the same columns.
    is_shared: bool = False
    computed: tuple[Computed, ...] = ()


@dataclass(frozen=True, slots=True)
class Plan:
    """DuckDB's SQL over scans, and over the tables of the stages whose ids are in `staged`."""

    sql: str
    kernels: tuple[Kernel, ...]
    names: tuple[str, ...]
    scans: tuple[ScanInput, ...] = ()
    staged: tuple[int, ...] = ()
    # Small plans to run first, in this order, by id.
    stages: "tuple[tuple[int, Plan], ...]" = ()
    # If the plan only picks columns of its one scan or stage, their positions: DuckDB would just copy them.
    picked: tuple[int, ...] = ()
    # Whether it is expected to run again.
    recurs: bool = False


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def fail(error: type[SqlError], message: str, *sql: str) -> str:
    """SQL that raises `error` when evaluated. Each `%s` in the message takes one of the `sql` values."""
    text = quote(f"{ERROR_MARK}{error.sqlstate} {message}")
    if not sql:
        return f"error({text})"
    return f"error(printf({text}, {', '.join(f'CAST({each} AS VARCHAR)' for each in sql)}))"


def scan_name(scan_id: int) -> str:
    """Stands for a scan's relation. No literal can hold a NUL, so none is taken for it."""
    return f"{SCAN_MARK}{scan_id}{SCAN_MARK}"


def column_name(column_id: int) -> str:
    return f"c{column_id}" if column_id >= 0 else f"n{-column_id}"


def computed_name(meaning: object) -> str:
    """A name for a vector that pre-aggregation computes. No column's name has a NUL."""
    return f"\0{meaning}"


def computed_flag(scan_id: int) -> str:
    """The column that says whether a scan's computed columns hold anything."""
    return f"k{column_name(scan_id)}"
