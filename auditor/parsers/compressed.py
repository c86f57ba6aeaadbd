"""Streams a gzip file as blocks of whole lines."""

import gzip
import zlib
from collections.abc import Iterator

from auditor.errors import LimitError, UndecodableError
from auditor.parsers.content import BLOCK_SIZE, FILE_LIMIT, MEGABYTE, OVERLAP_SIZE, WHOLE_LIMIT, Content
from auditor.sources.files import SourceFile

# Maximum compression ratio. Logs have a ratio of 10 to 50, and a decompression bomb about 1,000.
EXPANSION_LIMIT = 200


def read_gzip_blocks(file: SourceFile) -> Iterator[Content]:
    """Yield the decompressed blocks of `file`. Raise LimitError or UndecodableError after the last valid block."""
    limit = min(max(file.size * EXPANSION_LIMIT, WHOLE_LIMIT), FILE_LIMIT)
    line, overlap, pending, error = 1, b"", bytearray(), None
    with file.open() as compressed, gzip.open(compressed) as stream:
        try:
            # Small reads preserve the data before an error, such as the truncated end of an open log.
            while chunk := stream.read1(MEGABYTE):
                pending += chunk
                if stream.tell() > limit or len(pending) > WHOLE_LIMIT:
                    raise LimitError(f"it expands past the limit of {limit // MEGABYTE} MB, or one line is too long")
                if len(pending) >= BLOCK_SIZE and (end := pending.rfind(b"\n", -len(chunk)) + 1):
                    yield Content(file, bytes(pending[:end]), "binary", line, overlap)
                    line, overlap = line + pending.count(b"\n"), bytes(pending[max(end - OVERLAP_SIZE, 0) : end])
                    del pending[:end]
        except EOFError, zlib.error, gzip.BadGzipFile:
            error = UndecodableError("its gzip stream is truncated or corrupt")
    yield Content(file, bytes(pending), "binary", line, overlap)
    if error:
        raise error
