"""ORC as a table's format: which stripes a predicate leaves, and how a large one is split."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from gateway.catalog.options import ColumnarOptions
from gateway.formats.fetching import Convoy
from gateway.formats.format import DataFile, EmptyColumn, FilesRead
from gateway.formats.matching import inferred_names
from gateway.formats.orc import declared
from gateway.formats.orc.damage import blaming
from gateway.formats.orc.file import OrcFile
from gateway.formats.orc.piece import StripePiece
from gateway.formats.orc.row_groups import has_match
from gateway.formats.orc.schema import column_of
from gateway.formats.orc.stripe import Stripe
from gateway.formats.piece import ROW_POSITION, Piece, ReadContext
from gateway.lazy import lazy
from gateway.predicates.pruning import ColumnStatistics, undecided
from gateway.predicates.tree import EVERYTHING, NOTHING, Predicate
from gateway.types.core import Field

# A stripe of more than this is split, so that it uses every core and is never in memory whole.
PIECE_ROWS = 600_000
PIECE_BYTES = 64 * 2**20
_WORTH_HALVING = 60_000


class OrcFormat:
    def __init__(self, options: ColumnarOptions) -> None:
        self._options = options

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(b"ORC") and any(byte < 9 and byte != 1 for byte in head)

    def infer(self, file: DataFile) -> tuple[Field, ...]:
        tail = OrcFile(file, (), self._options, ReadContext()).tail
        with blaming(file.url):
            types = [column_of(tail.footer.types, id).sql_type for id in tail.column_ids]
        empty = {id for id, each in enumerate(tail.footer.statistics) if each.has_null and not each.count}
        columns = zip(tail.column_ids, inferred_names(tail.names), types, strict=True)
        return declared.fields(tail) or tuple(
            (EmptyColumn if id in empty else Field)(name, type) for id, name, type in columns
        )

    def open(self, file: DataFile, fields: tuple[Field, ...], context: ReadContext) -> "OpenOrcFile":
        return OpenOrcFile(OrcFile(file, fields, self._options, context))


class OpenOrcFile:
    def __init__(self, file: OrcFile) -> None:
        self.file = file
        self.rows = file.rows
        self.stripe_count = len(file.tail.footer.stripes)

    @lazy
    def _part_counts(self) -> list[int]:
        """How many pieces each stripe makes. One with no index cannot be split."""
        stripes, stride = self.file.tail.footer.stripes, self.file.tail.footer.stride
        counts = [max(-(-x.rows // PIECE_ROWS), -(-x.data_length // PIECE_BYTES)) for x in stripes]
        # Of a few pieces, an odd one out would leave a core idle for a good part of the scan.
        if sum(counts) in (3, 5, 7) and stripes[-1].rows >= _WORTH_HALVING:
            counts[-1] += 1
        return [
            min(count, -(-each.rows // stride) if stride and each.index_length else min(each.rows, 1))
            for count, each in zip(counts, stripes, strict=True)
        ]

    @property
    def piece_count(self) -> int:
        return sum(self._part_counts)

    def has_column(self, column: str) -> bool:
        return column in self.file.positions or column == ROW_POSITION

    def statistics(self, column: str) -> ColumnStatistics:
        return self.file.statistics(column)

    def read_together(self, contents: Sequence[memoryview], columns: Sequence[str]) -> FilesRead | None:
        # Imported here, so that only tables of many files wait for its compiled code.
        from gateway.formats.orc.together import read_together

        return read_together(self.file, contents, columns)

    def can_join(self, piece: Piece) -> bool:
        return isinstance(piece, StripePiece) and len(piece.groups) == piece.stripe.group_count

    def bytes_per_row(self, columns: Sequence[str]) -> float:
        return sum(self.file.column(name).bytes_per_row for name in columns if name in self.file.positions)

    def joined(self, pieces: Sequence[Piece]) -> Piece:
        from gateway.formats.orc.stripe_run import StripeRun

        return StripeRun(cast(Sequence[StripePiece], pieces))

    def pieces(self, predicate: Predicate) -> Sequence[StripePiece]:
        file, pieces = self.file, []
        predicate = undecided(predicate, file.statistics)
        for number, part_count in enumerate(self._part_counts):
            left = undecided(predicate, partial(file.statistics, stripe=number))
            if left == NOTHING or not part_count:
                continue
            stripe = Stripe(file.tail, number, file.data, file.footers)
            # Asking a remote index here would hold up every piece. Their reads ask it side by side.
            is_settled = part_count == 1 or left == EVERYTHING or file.data.file.is_remote
            for part in range(part_count):
                groups = range(*(stripe.group_count * edge // part_count for edge in (part, part + 1)))
                with blaming(file.url):
                    if is_settled or has_match(file, stripe, left, groups):
                        pieces.append(StripePiece(file, stripe, groups))
        if file.data.file.is_remote:
            whole = [each for each in pieces if len(each.groups) == each.stripe.group_count]
            convoys = Convoy.of_each(file.data, [each.stripe.extent for each in whole])
            for piece, convoy in zip(whole, convoys, strict=True):
                piece.convoy = convoy
        return pieces
