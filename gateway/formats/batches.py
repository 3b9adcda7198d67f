"""How many rows a reader decodes at a time."""

from collections.abc import Iterator

BATCH_ROWS = 640_000
BATCH_BYTES = 32 * 2**20
_FIRST_FEW_ROWS = 10_000


def batch_sizes(rows: int, bytes_per_row: float, starts_small: bool = False) -> Iterator[int]:
    """Even sizes, large enough to make Python's share slight. A small start suits a LIMIT."""
    largest = max(1, min(BATCH_ROWS, int(BATCH_BYTES / (abs(bytes_per_row) + 1))))
    size = _FIRST_FEW_ROWS
    while starts_small and size < min(largest, rows):
        yield size
        rows, size = rows - size, size * 4
    size = -(-rows // -(-rows // largest))
    yield from (min(size, rows - start) for start in range(0, rows, size))
