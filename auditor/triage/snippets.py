"""Read the masked source lines of findings. Each file is read once, up to its last finding."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from auditor.errors import LimitError, UndecodableError
from auditor.model.location import Location
from auditor.model.masking import MASK, Span, apply_masks, merge_spans
from auditor.parsers.content import read_blocks
from auditor.parsers.magic import HEAD_SIZE, detect_magic, is_binary
from auditor.sources.classify import is_media
from auditor.sources.files import CODE_FORMATS, SourceFile
from auditor.triage.masking import Masker

MAX_SNIPPET_LENGTH = 200
_LEADING_CONTEXT = 60
# The masker gets this many more characters on each side, because a truncated secret is not detectable.
_MASKING_MARGIN = 1000
_LINE_END = 1 << 62


class Snippet(Struct, frozen=True):
    text: str = ""
    # The column in the source line at which `text` starts.
    column: int = 1
    # The masked spans of the source line, relative to `column`.
    spans: tuple[Span, ...] = ()

    def get_shift(self, column: int, *, is_end: bool) -> int:
        """Return how far the masks move `column`. A column inside a mask moves to its start or, with `is_end`, end."""
        offset, shift = column - self.column, 0
        for start, end in self.spans:
            if end <= offset:
                shift += len(MASK) - (end - start)
            elif start < offset:
                shift += start + len(MASK) * is_end - offset
        return shift


def read_snippets(
    file: SourceFile, locations: Iterable[Location], secrets: Iterable[Location], masker: Masker
) -> dict[tuple[int, int], Snippet]:
    """Map each line and column of `locations` to its snippet.

    `secrets` are masked by position, which covers the values that are not detectable from one line.
    """
    columns: defaultdict[int, set[int]] = defaultdict(set)
    for location in locations:
        columns[location.line].add(location.column)
    secret_spans, is_code = _group_spans_by_line(secrets), file.format in CODE_FORMATS
    return {
        (number, column): _create_snippet(line, previous_line, column, secret_spans.get(number, []), masker, is_code)
        for number, previous_line, line in _read_lines(file, sorted(columns))
        for column in columns[number]
    }


def _group_spans_by_line(secrets: Iterable[Location]) -> dict[int, list[Span]]:
    spans: defaultdict[int, list[Span]] = defaultdict(list)
    for secret in secrets:
        for number in range(secret.line, secret.end_line + 1):
            start = secret.column - 1 if number == secret.line else 0
            spans[number].append((start, secret.end_column - 1 if number == secret.end_line else _LINE_END))
    return {number: merge_spans(line_spans) for number, line_spans in spans.items()}


def _read_lines(file: SourceFile, numbers: list[int]) -> Iterator[tuple[int, str, str]]:
    """Yield each of `numbers` with the end of the previous line and its line. Read errors are coverage findings."""
    with suppress(OSError, LimitError, UndecodableError):
        with file.open() as stream:
            head = stream.read(HEAD_SIZE)
        if is_binary(head) and (detect_magic(head) or is_media(file.name)):
            return
        for content in read_blocks(file):
            first, last = content.first_line, content.first_line + content.data.count(b"\n")
            # A block ends with a line break, unless it is the last.
            selected = numbers[bisect_left(numbers, first) : bisect_left(numbers, last + (content.data[-1:] != b"\n"))]
            lines = content.data.split(b"\n", selected[-1] - first + 1) if selected and not content.is_binary else []
            for number in selected if lines else ():
                previous_line = lines[number - first - 1][-_MASKING_MARGIN:] if number > first else b""
                line = lines[number - first].decode(errors="replace").rstrip("\r")
                yield number, previous_line.decode(errors="replace"), line
            if last > numbers[-1]:
                return


def _create_snippet(
    line: str, previous_line: str, column: int, secret_spans: list[Span], masker: Masker, is_code: bool
) -> Snippet:
    start = max(min(column - 1 - _LEADING_CONTEXT, len(line) - MAX_SNIPPET_LENGTH), 0)
    end = min(start + MAX_SNIPPET_LENGTH, len(line))
    floor = max(start - _MASKING_MARGIN, 0)
    # The previous line can contain the name that this line's value is assigned to.
    prefix = "" if floor else f"{previous_line}\n"
    shift = floor - len(prefix)
    detected = masker.find_spans(prefix + line[floor : end + _MASKING_MARGIN], is_code=is_code)
    nearby = secret_spans[max(bisect_left(secret_spans, (start,)) - 1, 0) : bisect_left(secret_spans, (end,))]
    line_spans = [*nearby, *((low + shift, high + shift) for low, high in detected)]
    spans = merge_spans((max(low, start) - start, min(high, end) - start) for low, high in line_spans)
    return Snippet(apply_masks(line[start:end], spans), start + 1, tuple(spans))
