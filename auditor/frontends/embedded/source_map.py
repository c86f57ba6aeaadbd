"""Code that is assembled from pieces of another file, with locations in that file."""

from bisect import bisect_left, bisect_right

from msgspec import structs

from auditor.ir.nodes import Span
from auditor.model.location import Location
from auditor.parsers.content import Content
from auditor.sources.files import Format


class EmbeddedContent(Content):
    """`data` and all offsets are those of the code. `file` has the outer path and the code's format."""

    def __init__(self, writer: CodeWriter, code_format: Format, outer_spans: list[Span]) -> None:
        file = structs.replace(writer.outer.file, format=code_format)
        super().__init__(file, bytes(writer.data), writer.outer.encoding)
        self._outer, self._starts, self._spans = writer.outer, writer.starts, writer.spans
        # The spans of the file on disk that the code stands for, in source order.
        self._outer_spans = outer_spans
        # The spans of a notebook's Markdown cells in the file on disk, in source order.
        self.markdown_spans: list[Span] = []

    def locate(self, start: int, end: int | None = None, label: str = "") -> Location:
        outer_start = self._map_offset(start, bisect_right(self._starts, start) - 1)
        outer_end = outer_start if end is None else self._map_offset(end, bisect_left(self._starts, end) - 1)
        return self._outer.locate(outer_start, max(outer_start, outer_end), label)

    def covers(self, file_offset: int) -> bool:
        """Return whether the byte at `file_offset` in the file on disk is part of the code."""
        return _contains_offset(self._outer_spans, file_offset)

    def is_in_markdown(self, file_offset: int) -> bool:
        return _contains_offset(self.markdown_spans, file_offset)

    def _map_offset(self, offset: int, index: int) -> int:
        if index < 0:
            return 0
        start, end = self._spans[index]
        piece_end = self._starts[index + 1] if index + 1 < len(self._starts) else len(self.data)
        return end if offset >= piece_end else min(start + offset - self._starts[index], end)


def _contains_offset(spans: list[Span], offset: int) -> bool:
    index = bisect_right(spans, offset, key=lambda span: span[0]) - 1
    return index >= 0 and offset < spans[index][1]


class CodeWriter:
    def __init__(self, outer: Content) -> None:
        self.outer, self.data = outer, bytearray()
        # For each piece, its offset in `data` and the span of `outer` that it stands for.
        self.starts: list[int] = []
        self.spans: list[Span] = []

    def copy_span(self, start: int, end: int) -> None:
        self.write_text(self.outer.data[start:end], start, end)

    def write_text(self, text: bytes, start: int, end: int | None = None) -> None:
        """Append `text` in place of the outer span from `start` to `end`, which is empty by default."""
        if text:
            self.starts.append(len(self.data))
            self.spans.append((start, start if end is None else end))
            self.data += text
