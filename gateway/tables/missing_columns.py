"""A column that one file lacks is NULL there. One that all files lack is more likely a mistake."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

import numpy as np

from gateway.errors import SqlError, UndefinedColumn
from gateway.predicates.tree import EVERYTHING, Predicate, columns_of
from gateway.tables.reading import FilePiece, FileScan, TableFile, in_order, may_hold
from gateway.tables.tasks import FileSet


def file_pieces(
    files: Iterable[TableFile], siblings: FileSet, columns: Sequence[str], predicate: Predicate
) -> Iterator[FilePiece]:
    """The pieces that may hold a match. `siblings` are asked first for a column that a file lacks."""
    needed = {*columns, *columns_of(predicate)}
    for file, opened in in_order(each for each in files if may_hold(each, predicate)):
        for column in file.constants(opened, needed) if opened.piece_count else ():
            if column not in file.task.partition:
                _require_column(column, siblings, file.scan)
        yield from file.pieces(opened, predicate)


def _require_column(column: str, files: FileSet, scan: FileScan) -> None:
    """Raises unless some file of the table has the column. It tries these files first."""
    table = scan.table
    if column not in scan.columns_found and table.planner.expects_columns_in_files:
        if not _is_in_any(column, files, scan):
            whole = files if files.is_whole else table.planner.plan(EVERYTHING, scan.context)
            if whole is files or not _is_in_any(column, whole, scan):
                raise no_such_column(column, [*scan.files(whole)])
        scan.columns_found.add(column)


def _is_in_any(column: str, files: FileSet, scan: FileScan) -> bool:
    table = scan.table
    known = table.file_with_column.get(column)
    if known and (not files.is_whole or (files.fingerprints == np.void(known)).any()):
        return True
    lacking = table.files_without_column.get(column, set())
    untried = [file for file in scan.files(files) if file.fingerprint not in lacking]
    for file, opened in in_order(sorted(untried, key=_age, reverse=True)):
        if column in file.task.partition or opened.has_column(column):
            table.file_with_column[column] = file.fingerprint
            table.files_without_column.pop(column, None)
            return True
    table.files_without_column[column] = {*files.fingerprints.tolist()} | (
        set() if files.is_whole else lacking
    )
    return False


def _age(file: TableFile) -> tuple[int, str]:
    return file.task.entry.modified, file.task.path


def no_such_column(column: str, files: Sequence[TableFile]) -> SqlError:
    """The error for a column that none of the files has, with its likely cause."""
    table = files[0].scan.table
    samples = (min(files, key=_age), max(files, key=_age))
    found = [*dict.fromkeys(each.name for file in samples for each in file.task.format.infer(file.stored()))]
    unused = [name for name in found if name not in {field.name.lower() for field in table.fields}]
    if close := get_close_matches(column.lower(), unused, 1):
        hint = f'The files call a column "{close[0]}": use that name in the catalog.'
    elif unused:
        hint = "If the files name their columns differently, set the option match_columns: position."
    else:
        hint = "Remove it from the catalog, or check that the location is that of this table."
    return UndefinedColumn(
        f'no file of {table.name} has the column "{column}"',
        detail=f"The files have: {', '.join(found[:50])}.",
        hint=hint,
    )
