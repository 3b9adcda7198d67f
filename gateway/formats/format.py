"""What a file format provides. The table layer does the rest: listing, partitions, pruning and counting."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gateway.catalog.options import ColumnarOptions
from gateway.formats.piece import Piece, ReadContext
from gateway.predicates.pruning import ColumnStatistics
from gateway.predicates.tree import Predicate
from gateway.types.core import Field


class PartitionKey(Field):
    """A column that a file does not hold, but whose place and type it tells."""


class EmptyColumn(Field):
    """A column that is all NULL in a file. Writers make up a type for one, so other files overrule it."""


class DataFile(Protocol):
    """One version of one file. Its reads are counted, can be cancelled, and fail if it has been replaced."""

    @property
    def url(self) -> str:
        """The file's URL for messages, which holds no secret."""

    @property
    def size(self) -> int: ...

    @property
    def version(self) -> bytes:
        """A fingerprint of its store, path, size, time, and ETag or file id."""

    @property
    def is_remote(self) -> bool: ...

    @property
    def request_cost(self) -> int:
        """The number of bytes that take as long to fetch as one more request does."""

    def is_being_written(self) -> bool:
        """Whether a writer has it open, so that it may end in the middle of a row. This takes requests."""

    def fetch(self, ranges: Sequence[tuple[int, int]]) -> list[memoryview]:
        """The bytes of each (start, end). Neighbours are merged, and remote ranges fetched concurrently."""


class OpenFile(Protocol):
    """A file whose footer, if it has one, has been read."""

    @property
    def rows(self) -> int:
        """The row count, which is exact where a footer tells it, and otherwise an estimate."""

    @property
    def piece_count(self) -> int: ...

    @property
    def stripe_count(self) -> int:
        """The number of stripes as the file was written. A large one may make several pieces."""

    def has_column(self, column: str) -> bool:
        """Whether the file has a column of the table. One that it lacks reads as NULL."""

    def statistics(self, column: str) -> ColumnStatistics: ...

    def pieces(self, predicate: Predicate) -> Sequence[Piece]:
        """The pieces that statistics do not rule out."""


class FilesRead(NamedTuple):
    """The columns of several files, one file after another, and the number of rows in each."""

    columns: list[pa.Array]
    rows: NDArray[np.int64]


@runtime_checkable
class JoinsPieces(Protocol):
    """An open file whose small pieces are quicker to read several at a time."""

    def can_join(self, piece: Piece) -> bool: ...

    def bytes_per_row(self, columns: Sequence[str]) -> float:
        """An estimate for those of the columns that it has, once they are decoded."""

    def joined(self, pieces: Sequence[Piece]) -> Piece:
        """One piece with the rows of these, which it gives as one batch if it can."""


@runtime_checkable
class ReadsTogether(Protocol):
    """An open file whose format can read it together with other small files, quicker than each alone."""

    def read_together(self, contents: Sequence[memoryview], columns: Sequence[str]) -> FilesRead | None:
        """Reads some of `contents` from the start, or none. They are whole files, with this one first."""


class FileFormat(Protocol):
    """The reader of one table's files, which is made from the table's options."""

    def infer(self, file: DataFile) -> tuple[Field, ...]: ...

    def open(self, file: DataFile, fields: tuple[Field, ...], context: ReadContext) -> OpenFile:
        """Opens a file. `fields` are the table's columns, less the partition columns."""


class SelfDescribingFormat(FileFormat, Protocol):
    """A format whose files name and type their own columns, as ORC's and Parquet's do."""

    def __init__(self, options: ColumnarOptions) -> None: ...

    @staticmethod
    def recognises(head: bytes) -> bool:
        """Whether a file that starts with these bytes is of this format, and not text that starts alike."""
