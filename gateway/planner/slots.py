"""Trees that have parameters in the places of some constants, and their copies with values there."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from gateway.planner.tree import Constant, Parameter
from gateway.planner.walk import children


class _Copying(NamedTuple):
    """How to copy a node or a tuple. `changed` has the positions and ids of the parts that are copies too."""

    original: Any
    parts: Sequence[Any]
    changed: list[tuple[int, int]]


class Slots:
    """Knows which nodes of some trees lie above a parameter, so that only those are copied."""

    def __init__(self, *trees: object) -> None:
        # Both are by id. A part comes before its whole.
        self._parameters: dict[int, Parameter] = {}
        self._above: dict[int, _Copying] = {}
        for each in trees:
            self._mark(each)

    def _mark(self, node: Any) -> bool:
        if type(node) is Parameter:
            self._parameters[id(node)] = node
            return True
        is_above = sum(map(self._mark, children(node))) > 0
        return is_above and self._note(node, [getattr(node, each.name) for each in fields(node)])

    def _note(self, whole: object, parts: Sequence[Any]) -> bool:
        changed = [
            (position, key)
            for position, part in enumerate(parts)
            if (key := id(part)) in self._above
            or key in self._parameters
            or (type(part) is tuple and self._note(part, part))
        ]
        if changed:
            self._above[id(whole)] = _Copying(whole, parts, changed)
        return bool(changed)

    def filler(self, values: Sequence[Constant]) -> Callable[[Any], Any]:
        """What gives the copy of a node of the trees."""
        copies: dict[int, Any] = {key: values[each.number - 1] for key, each in self._parameters.items()}
        for key, (original, parts, changed) in self._above.items():
            filled = [*parts]
            for position, part in changed:
                filled[position] = copies[part]
            copies[key] = tuple(filled) if original is parts else type(original)(*filled)
        return lambda node: copies.get(id(node), node)
