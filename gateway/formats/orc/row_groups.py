"""Which row groups of a stripe may hold a match, by their statistics and bloom filters."""

from collections.abc import Sequence
from functools import partial

from gateway.formats.orc import bloom
from gateway.formats.orc.file import OrcFile
from gateway.formats.orc.proto import BLOOM_FILTER, BLOOM_FILTER_UTF8, Kind
from gateway.formats.orc.statistics import UNKNOWN, trusts_bloom_filter
from gateway.formats.orc.stripe import Stripe
from gateway.formats.values.hybrid_calendar import FIRST_GREGORIAN_DAY
from gateway.predicates.pruning import ColumnStatistics, may_match
from gateway.predicates.tree import AllOf, AnyOf, Compare, In, Predicate, columns_of

_PATIENCE = 3


def group_statistics(file: OrcFile, stripe: Stripe, group: int, name: str) -> ColumnStatistics:
    if (index := stripe.index(file.column(name).column.id)) is None:
        return UNKNOWN
    rows = min(stripe.stride, stripe.rows - group * stripe.stride)
    return file.trusted(name, index[group].statistics, rows, of_row_group=True)


def has_match(file: OrcFile, stripe: Stripe, predicate: Predicate, groups: Sequence[int]) -> bool:
    """Whether `matching_groups` would find any. The first group nearly always settles that."""
    is_first = may_match(predicate, partial(group_statistics, file, stripe, groups[0]))
    if is_first and _passing_bloom_filters(file, stripe, predicate, groups[:1]):
        return True
    return bool(matching_groups(file, stripe, predicate, groups))


def matching_groups(
    file: OrcFile, stripe: Stripe, predicate: Predicate, groups: Sequence[int]
) -> Sequence[int]:
    terms = predicate.terms if isinstance(predicate, AllOf) else (predicate,)
    probes = file.context.futile_probes
    # Where values are in no order nothing can be skipped, so a few groups of a few stripes are asked first.
    probed = [
        (term, columns)
        for term in (terms if len(groups) > 1 else ())
        if probes[columns := frozenset(columns_of(term))] < _PATIENCE or stripe.number % 8 == 0
    ]
    stripe.hold_indexes(file.column(name).column.id for _, columns in probed for name in columns)
    futile, useful = set(), set()
    for term, columns in probed:

        def may_hold(group: int, term: Predicate = term) -> bool:
            return may_match(term, partial(group_statistics, file, stripe, group))

        if all(map(may_hold, {*groups[:: len(groups) // 2 or 1], *groups[-1:]})):
            futile.add(columns)
        else:
            useful.add(columns)
            groups = list(filter(may_hold, groups))
    for columns in futile | useful:
        probes[columns] = 0 if columns in useful else probes[columns] + 1
    return _passing_bloom_filters(file, stripe, predicate, groups)


def _passing_bloom_filters(
    file: OrcFile, stripe: Stripe, predicate: Predicate, groups: Sequence[int]
) -> Sequence[int]:
    if isinstance(predicate, AllOf):
        for term in predicate.terms:
            groups = _passing_bloom_filters(file, stripe, term, groups)
        return groups
    if isinstance(predicate, AnyOf):
        return sorted(
            {g for term in predicate.terms for g in _passing_bloom_filters(file, stripe, term, groups)}
        )
    if isinstance(predicate, Compare) and predicate.operator == "=":
        values = (predicate.value,)
    elif (
        isinstance(predicate, In) and not predicate.negated and 0 < len(predicate.values) <= bloom.MAX_VALUES
    ):
        values = predicate.values
    else:
        return groups
    column, conversion, _, _ = file.column(predicate.column)
    kind = next(
        (k for k in (BLOOM_FILTER_UTF8, BLOOM_FILTER) if (column.id, k) in stripe.layout.streams), None
    )
    if (
        not (groups and kind and conversion.keeps_values)
        or not trusts_bloom_filter(column, file.tail.writer, kind == BLOOM_FILTER_UTF8)
        or (column.kind == Kind.DATE and values[0] < FIRST_GREGORIAN_DAY)
        or (hashes := bloom.hashes_of(values)) is None
        or (filters := stripe.index(column.id, kind)) is None
    ):
        return groups
    return [group for group in groups if bloom.may_contain(filters[group], hashes)]
