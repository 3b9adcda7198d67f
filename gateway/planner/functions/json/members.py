"""Finds the members of whole columns of valid JSON, as written. The engine's parser would respell numbers."""

import json
from functools import lru_cache, partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gateway.engine.plan import Kernel
from gateway.errors import InvalidTextRepresentation
from gateway.types.forms import by_distinct

if TYPE_CHECKING:
    from gateway.engine.json_members import Path

SPACE = " \t\n\r"


class _Members(NamedTuple):
    """The members of some documents, in order of appearance. Those of arrays have no key."""

    rows: NDArray[np.int64]
    keys: pa.Array
    values: pa.Array


def _members(documents: pa.Array) -> _Members:
    # Imported here, since Numba takes longer to load than most commands take to run.
    from gateway.engine.json_members import list_members

    rows, keys, values = list_members(documents.cast(pa.string()))
    if pc.any(pc.match_substring(keys, "\\")).as_py():
        keys = by_distinct(keys, lambda key: json.loads(f'"{key}"'))
    return _Members(rows, keys, values)


@lru_cache(maxsize=256)
def _path(steps: str) -> "Path":
    from gateway.engine.json_members import Path

    return Path(json.loads(steps))


def _at_steps(has_unique_keys: bool, as_text: bool, documents: pa.Array, paths: pa.Array) -> pa.Array:
    """A chain of `->`, whose last may be `->>`. Every row has the same path: its steps, as JSON."""
    if not len(paths):
        return documents
    path = _path(paths[0].as_py())
    found, is_doubtful = path.find(documents, has_unique_keys, as_text)
    if is_doubtful is None:
        return found
    values = documents.filter(is_doubtful)
    for step in path.steps:
        key, index = map(pa.scalar, step, (pa.string(), pa.int32()))
        values = _member(values, pa.repeat(key, len(values)), pa.repeat(index, len(values)))
    return pc.replace_with_mask(found, is_doubtful, by_distinct(values, _as_text) if as_text else values)


def _has_key(documents: pa.Array, paths: pa.Array, of_others: pa.Array) -> pa.Array:
    """`of_others` has the answers for the documents that are not objects."""
    has_key = _at_steps(True, False, documents, paths).is_valid()
    return pc.coalesce(of_others, pc.if_else(documents.is_valid(), has_key, None))


def _as_text(value: str) -> str | None:
    text: str = json.loads(value) if value.startswith('"') else value
    if "\0" in text:
        raise InvalidTextRepresentation("\\u0000 cannot be converted to text")
    return None if value == "null" else text


def _listed(documents: pa.Array) -> pa.Array:
    rows, keys, values = _members(documents)
    bounds = np.searchsorted(rows, np.arange(len(documents) + 1)).astype(np.int32)
    pairs = pa.StructArray.from_arrays([keys, values], ["key", "value"])
    return pa.ListArray.from_arrays(bounds, pairs, mask=documents.is_null())


def _member(documents: pa.Array, key: pa.Array, index: pa.Array) -> pa.Array:
    """An object's last value under `key`, or an array's at `index`, which counts from the end if negative."""
    rows, keys, values = _members(documents)
    bounds = np.searchsorted(rows, np.arange(len(documents) + 1))
    wanted = index.cast(pa.int64()).fill_null(2**40).to_numpy()
    wanted = wanted + np.where(wanted < 0, bounds[1:], bounds[:-1])
    by_index = pa.array(wanted[rows] == np.arange(len(rows)))
    matches = pc.indices_nonzero(
        pc.if_else(keys.is_null(), by_index, pc.equal(keys, key.take(rows)))
    ).to_numpy()
    found = np.full(len(documents), -1)
    np.maximum.at(found, rows[matches], matches.astype(np.int64))
    return values.take(pa.array(found, mask=found < 0))


def _at_path(documents: pa.Array, paths: pa.Array) -> pa.Array:
    lengths = paths.value_lengths().fill_null(0).to_numpy()
    firsts, steps = np.cumsum(lengths) - lengths, paths.flatten()
    for depth in range(lengths.max(initial=0)):
        if documents.null_count == len(documents):
            break
        key = steps.take(pa.array(firsts + depth, mask=lengths <= depth))
        index = pc.extract_regex(key, r"^\s*\+?(?P<index>-?\d{1,10})$")
        documents = pc.if_else(lengths > depth, _member(documents, key, pc.struct_field(index, 0)), documents)
    return pc.if_else(paths.is_null(), None, documents)


MEMBERS = Kernel("json_members", ("VARCHAR",), "STRUCT(key VARCHAR, value VARCHAR)[]", _listed)
MEMBER = Kernel("json_member", ("VARCHAR", "VARCHAR", "INTEGER"), "VARCHAR", _member)
AT_STEPS = {
    (unique, as_text): Kernel(
        f"json_at_steps_{unique:d}{as_text:d}",
        ("VARCHAR",) * 2,
        "VARCHAR",
        partial(_at_steps, unique, as_text),
        in_scans=pa.string(),
    )
    for unique, as_text in product((False, True), repeat=2)
}
HAS_KEY = Kernel("json_has_key", ("VARCHAR", "VARCHAR", "BOOLEAN"), "BOOLEAN", _has_key, in_scans=pa.bool_())
AT_PATH = Kernel("json_at_path", ("VARCHAR", "VARCHAR[]"), "VARCHAR", _at_path)
