"""Extract the secrets in an SQLite database's rows, and in the remains of deleted rows."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from auditor.analyzers.secrets.conversion import collapse_repeats, create_secret, is_expression
from auditor.analyzers.secrets.detection.detector import find_credentials
from auditor.analyzers.secrets.detection.matches import Strength, is_secret
from auditor.analyzers.secrets.facts import Secret
from auditor.errors import UndecodableError
from auditor.extraction.extractor import FileContext
from auditor.model.facts import CoverageGap, Fact
from auditor.model.location import Location
from auditor.parsers.content import BLOCK_SIZE
from auditor.parsers.database import Row, read_bytes, read_rows
from auditor.sources.files import SourceFile

# In raw pages a value can be truncated or adjacent to other data, so values are compared by prefix.
_PREFIX_LENGTH = 20


def extract_database_secrets(context: FileContext) -> Iterator[Fact]:
    """Report rows, with the write-ahead log applied, under the database, and other data under its own file."""
    is_log, location = context.magic == "sqlite-wal", Location(context.file.path)
    companion = context.project.get_file(
        context.file.path.removesuffix("-wal") if is_log else f"{context.file.path}-wal"
    )
    data, companion_data = read_bytes(context.file), read_bytes(companion) if companion else b""
    row_secrets: list[Secret] = []
    try:
        for batch in _batch_cells(read_rows(companion_data, data) if is_log else read_rows(data, companion_data)):
            row_secrets += collapse_repeats(_scan_cells(batch, context.file))
    except UndecodableError as error:
        if not is_log:
            yield CoverageGap(location, "undecodable", str(error))
    if not is_log:
        yield from collapse_repeats(row_secrets)
    known_prefixes = {secret.value[:_PREFIX_LENGTH] for secret in row_secrets}
    container = "in the write-ahead log" if is_log else "in the database's pages, outside any readable row"
    for match in find_credentials(data):
        if match.strength == Strength.SHAPE and match.value[:_PREFIX_LENGTH] not in known_prefixes:
            known_prefixes.add(match.value[:_PREFIX_LENGTH])
            yield create_secret(match, location, container=container)


# The table, row and column, and the text.
_Cell = tuple[tuple[str, int, str], bytes]


def _batch_cells(rows: Iterable[Row]) -> Iterator[list[_Cell]]:
    """Format cells as `column: value`, so that the detector treats a column name like a key."""
    batch: list[_Cell] = []
    size = 0
    for table, row, cells in rows:
        for column, value in cells:
            batch.append(((table, row, column), b"%b: %b\n" % (column.encode(), value)))
            size += len(value) + len(column)
        if size > BLOCK_SIZE:
            yield batch
            batch, size = [], 0
    yield batch


def _scan_cells(cells: list[_Cell], file: SourceFile) -> Iterator[Secret]:
    starts = [0]
    for _, text in cells:
        starts.append(starts[-1] + len(text))
    for match in filter(is_secret, find_credentials(b"".join(text for _, text in cells))):
        table, row, column = cells[bisect_right(starts, match.start) - 1][0]
        if match.name == column or not is_expression(match, file):
            yield create_secret(match, Location(file.path), container=f"in table {table}, row {row}, column {column}")
