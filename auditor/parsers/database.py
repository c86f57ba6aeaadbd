"""Reads the rows of an SQLite database from a copy in memory, so no lock is taken and no file is written."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing

from auditor.errors import LimitError, UndecodableError
from auditor.parsers.content import MEGABYTE
from auditor.sources.files import SourceFile

SIZE_LIMIT = 512 * MEGABYTE

# The layout of the write-ahead log is in https://sqlite.org/fileformat2.html#walformat.
_WAL_HEADER_SIZE, _FRAME_HEADER_SIZE = 32, 24
# Shadow tables of full-text indexes, which contain fragments of text that is stored in full elsewhere.
_INDEX_TABLES = ("data", "idx", "docsize", "segdir", "segments")

# A table's name, the row's id (or its number, in a table without ids), and its text and blob values by column.
Row = tuple[str, int, list[tuple[str, bytes]]]


def read_bytes(file: SourceFile) -> bytes:
    if file.size > SIZE_LIMIT:
        raise LimitError(f"it is over the limit of {SIZE_LIMIT // MEGABYTE} MB per database")
    with file.open() as stream:
        return stream.read(SIZE_LIMIT)


def read_rows(database: bytes, wal: bytes = b"") -> Iterator[Row]:
    """Yield the rows of `database` with `wal` applied. Raise UndecodableError after the last readable row."""
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.deserialize(_apply_wal(database, wal))
            connection.text_factory = bytes
            # Views, virtual tables and generated columns are never read, since they run the file's own SQL.
            connection.execute("PRAGMA trusted_schema = OFF")
            table_rows = connection.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
            tables = {name.decode(errors="replace"): page for name, page in table_rows}
            indexes = {f"{name}_{part}" for name, page in tables.items() if not page for part in _INDEX_TABLES}
            for table, page in tables.items():
                if page and table not in indexes:
                    yield from _read_table_rows(connection, table)
    except sqlite3.Error, UnicodeDecodeError:
        raise UndecodableError("it is a corrupt SQLite database, and was searched as plain bytes only") from None


def _read_table_rows(connection: sqlite3.Connection, table: str) -> Iterator[Row]:
    columns = [
        info[1].decode(errors="replace")
        for info in connection.execute(f"PRAGMA table_info({_quote_identifier(table)})")
    ]
    selection = f"{', '.join(map(_quote_identifier, columns))} FROM {_quote_identifier(table)}"
    try:
        cursor = connection.execute(f"SELECT _rowid_, {selection}")
    except sqlite3.OperationalError:
        cursor = connection.execute(f"SELECT NULL, {selection}")
    for number, (row_id, *values) in enumerate(cursor, 1):
        cells = [(column, value) for column, value in zip(columns, values, strict=True) if isinstance(value, bytes)]
        yield table, row_id if isinstance(row_id, int) else number, cells


def _quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _apply_wal(database: bytes, wal: bytes) -> bytearray:
    """Return a copy of `database` with the committed pages of `wal` applied."""
    image = bytearray(database)
    page_size = int.from_bytes(wal[8:12], "big")
    pending: dict[int, int] = {}
    frame_size = _FRAME_HEADER_SIZE + page_size
    for start in range(_WAL_HEADER_SIZE, len(wal) - frame_size + 1, frame_size):
        page, pages_after_commit, salt = struct.unpack_from(">II8s", wal, start)
        if salt != wal[16:24] or not 0 < page * page_size <= len(database) + len(wal):
            break
        pending[page] = start + _FRAME_HEADER_SIZE
        if pages_after_commit:
            image.extend(bytes(max(max(pending) * page_size - len(image), 0)))
            for number, offset in pending.items():
                image[(number - 1) * page_size : number * page_size] = wal[offset : offset + page_size]
            pending.clear()
    # Reset the file format versions: an in-memory database cannot use WAL mode.
    image[18:20] = b"\1\1"
    return image
