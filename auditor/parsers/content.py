"""Reads files as UTF-8, and maps byte offsets to lines and columns."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import BinaryIO, Protocol

from auditor.errors import AuditError, LimitError, UndecodableError
from auditor.model.location import Location
from auditor.parsers.encodings import convert_to_utf8, detect_encoding
from auditor.sources.files import SourceFile, open_regular

MEGABYTE = 1 << 20
BLOCK_SIZE = 4 * MEGABYTE
# Bytes of the previous block kept in `Content.overlap`, for matches that span a block boundary.
OVERLAP_SIZE = 8192
# Maximum size of a file that is not streamed, and of one line of a streamed file.
WHOLE_LIMIT = 64 * MEGABYTE
FILE_LIMIT = 4096 * MEGABYTE

_STREAMED_FORMATS = ("jsonl", "text")
_CHECKPOINT_INTERVAL = 2048

# Opens user-specified files. With `--since` and `--staged`, it reads them from Git.
user_file_opener: ContextVar[Callable[[str], BinaryIO]] = ContextVar("user_file_opener", default=open_regular)


class Content:
    """A whole file, or one block of complete lines of a streamed file."""

    def __init__(
        self, file: SourceFile, data: bytes, encoding: str = "utf-8", first_line: int = 1, overlap: bytes = b""
    ) -> None:
        self.file, self.data, self.first_line, self.overlap = file, data, first_line, overlap
        # The original encoding: `utf-8`, `utf-8-sig`, another codec, or `binary` for unconverted bytes.
        self.encoding = encoding
        # The offset, line and column at each `_CHECKPOINT_INTERVAL`, so that `locate` takes constant time.
        self._checkpoints = [(0, first_line, 1)]

    @property
    def is_binary(self) -> bool:
        return self.encoding == "binary"

    def decode(self, start: int = 0, end: int | None = None) -> str:
        return self.data[start:end].decode(errors="replace")

    def get_line_span(self, offset: int, max_distance: int = 2000) -> tuple[int, int]:
        """Return the span of the line at `offset`, limited to `max_distance` bytes on each side."""
        lower_bound, upper_bound = max(offset - max_distance, 0), min(offset + max_distance, len(self.data))
        end = self.data.find(b"\n", offset, upper_bound)
        return max(self.data.rfind(b"\n", lower_bound, offset) + 1, lower_bound), end if end >= 0 else upper_bound

    def locate(self, start: int, end: int | None = None, label: str = "") -> Location:
        line, column = self._get_position(start)
        if end is not None and end - start > _CHECKPOINT_INTERVAL:
            end_line, end_column = self._get_position(end)
        else:
            end_line, end_column = self._advance(start, start if end is None else end, line, column)
        return Location(self.file.path, line, column, end_line, end_column, label)

    def _get_position(self, offset: int) -> tuple[int, int]:
        """Return the line and column of `offset`, by counting from the last checkpoint before it."""
        offset, checkpoints = min(offset, len(self.data)), self._checkpoints
        while len(checkpoints) <= offset // _CHECKPOINT_INTERVAL:
            start, line, column = checkpoints[-1]
            end = len(checkpoints) * _CHECKPOINT_INTERVAL
            # A checkpoint must not split a character, which has at most three continuation bytes.
            end = next((index for index in range(end, end - 4, -1) if not self._is_continuation(index)), end)
            checkpoints.append((end, *self._advance(start, end, line, column)))
        start, line, column = checkpoints[offset // _CHECKPOINT_INTERVAL]
        return self._advance(start, offset, line, column)

    def _is_continuation(self, offset: int) -> bool:
        return b"\x80" <= self.data[offset : offset + 1] < b"\xc0"

    def _advance(self, start: int, end: int, line: int, column: int) -> tuple[int, int]:
        newline = self.data.rfind(b"\n", start, end)
        if newline < 0:
            return line, column + len(self.decode(start, end))
        return line + self.data.count(b"\n", start, end), 1 + len(self.decode(newline + 1, end))


class BlockMapper(Protocol):
    """Like `map`, but `function` can run in another process, so it must have no side effects."""

    def __call__[Result](
        self, function: Callable[[Content], Result], blocks: Iterable[Content], /
    ) -> Iterator[Result]: ...


def read_whole(file: SourceFile) -> Content:
    """Read `file`. Raise OSError, LimitError, or UndecodableError for binary data in a text format."""
    if file.size > WHOLE_LIMIT:
        raise LimitError(f"it is over the limit of {WHOLE_LIMIT // MEGABYTE} MB per file of code or data")
    with file.open() as stream:
        raw = stream.read(file.size + 1)
    encoding = detect_encoding(raw)
    if encoding == "binary" and file.format != "text":
        raise UndecodableError("it is not text in any known encoding")
    return Content(file, convert_to_utf8(raw, encoding, file.format), encoding)


def read_blocks(file: SourceFile) -> Iterator[Content]:
    """Yield `file` in blocks if it is line-based and over `BLOCK_SIZE`, otherwise whole. Raise as `read_whole` does."""
    if file.size <= (WHOLE_LIMIT if file.is_notebook else BLOCK_SIZE) or file.format not in _STREAMED_FORMATS:
        yield read_whole(file)
        return
    with file.open() as stream:
        encoding = detect_encoding(stream.read(4096))
        if encoding.startswith(("utf_16", "utf_32")):
            yield read_whole(file)
            return
        if file.size > FILE_LIMIT:
            raise LimitError(f"it is over the limit of {FILE_LIMIT // MEGABYTE} MB per file")
        stream.seek(0)
        line, overlap = 1, b""
        while block := stream.read(BLOCK_SIZE):
            line_remainder = stream.readline(WHOLE_LIMIT)
            if len(line_remainder) == WHOLE_LIMIT and encoding != "binary":
                raise LimitError(f"a line is over the limit of {WHOLE_LIMIT // MEGABYTE} MB")
            block = convert_to_utf8(block + line_remainder, encoding, file.format)
            yield Content(file, block, encoding, line, overlap)
            line, overlap = line + block.count(b"\n"), block[-OVERLAP_SIZE:]


def read_user_file(path: str) -> str | None:
    """Return the text of the user-specified file `path`, or None if it does not exist."""
    try:
        with user_file_opener.get()(path) as stream:
            raw = stream.read(WHOLE_LIMIT + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise AuditError(f"cannot read {path}: {error.strerror}; specify a readable, regular file.") from None
    if len(raw) > WHOLE_LIMIT:
        raise AuditError(f"{path} is over the limit of {WHOLE_LIMIT // MEGABYTE} MB; check the path.")
    encoding = detect_encoding(raw)
    if encoding == "binary":
        raise AuditError(f"{path} is not text; save it as UTF-8.")
    return convert_to_utf8(raw, encoding, "text").decode(errors="replace")
