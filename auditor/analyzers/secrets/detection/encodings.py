"""Decode base64, escapes, percent-encoding and UTF-16, and map decoded offsets to source offsets."""

import base64
import binascii
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from msgspec import Struct

from auditor.analyzers.secrets.detection.matches import compile_bounded
from auditor.prefilter import Hit, Trigger

# In the base64 of ASCII text, the first three characters of each group of four come from restricted sets.
_TEXT_IN_BASE64 = "(?:[CDI-Za-f][AC-HQS-Xgi-nwyz0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/_-]){5}"
_UTF16_IN_BASE64 = "(?:[I-Za-f][AQgw][AB][A-Za-z0-9+/]A[AC-H][AEIMQUYcgkosw048]A){2}"
# Each pattern for the start of a run, with the length of the delimiter that it includes.
_RUN_STARTS = {rf"\b{_TEXT_IN_BASE64}": 0, rf"\\n{_TEXT_IN_BASE64}": 2, rf"\b{_UTF16_IN_BASE64}": 0}
_ALPHABET = "[A-Za-z0-9+/_-]"
_LINE_BREAK = r"(?:\r?\n|(?:\\r)?\\n)[ \t]{0,40}+"
_WRAPPED_WIDTHS = (60, 64, 76)
_URL_SAFE = bytes.maketrans(b"-_", b"+/")

_ESCAPE = r"\\{1,8}+(?:u00([2-7][0-9a-fA-F])|x([2-7][0-9a-fA-F])|/)|%([2-7][0-9a-fA-F]|0[AD])"
# The bytes decoded on each side of an escape, to include a name before it and a token after it.
_CONTEXT_LENGTH = 200

ESCAPE_TRIGGER = Trigger(
    patterns=[r"\\u00[2-7]", r"\\x[2-7][0-9a-fA-F][\w\\]", r"\\/[\w+]{8}", r":\\/", r":\\\\+/", "%[2-7][0-9a-fA-F]"]
)


class DecodedRun(Struct):
    """`offsets[i]` in `data` maps to `origins[i]` in the source. One decoded byte has `width` source bytes."""

    encoding: str
    data: bytes
    offsets: list[int]
    origins: list[int]
    width: float = 1

    def get_source_offset(self, offset: int) -> int:
        piece = bisect_right(self.offsets, offset) - 1
        return self.origins[piece] + int((offset - self.offsets[piece]) * self.width)

    def get_source_span(self, start: int, end: int) -> tuple[int, int]:
        """In base64, the span includes the last character, which is shared with the next byte."""
        if self.width == 1:
            return self.get_source_offset(start), self.get_source_offset(end)
        return self.get_source_offset(start), self.get_source_offset(end - 1) + 2

    def has_encoded_bytes(self, start: int, end: int) -> bool:
        """Return whether a byte from `start` to `end`, or adjacent to them, was encoded."""
        return self.width != 1 or bisect_right(self.offsets, end + 1) > max(bisect_right(self.offsets, start - 8), 1)


def decode_base64(text: bytes) -> bytes:
    """Decode standard or URL-safe base64, with or without padding, and ignore other characters."""
    letters = compile_bounded("[^A-Za-z0-9+/]+").sub(b"", text.translate(_URL_SAFE))
    return binascii.a2b_base64(letters[: len(letters) - (len(letters) % 4 == 1)] + b"==")


class Base64Finder:
    """Finds base64 that starts with encoded text, or that contains one of `keywords`."""

    def __init__(self, keywords: Iterable[str]) -> None:
        # For each keyword or pattern, the offset from its hit to the start of a group of four.
        self._shifts = dict(_RUN_STARTS)
        fragments = []
        for keyword in keywords:
            for padding, skipped in ((0, 0), (1, 2), (2, 3)):
                encoded = base64.b64encode(bytes(padding) + keyword.encode()).decode()
                fragment = encoded[skipped : (padding + len(keyword)) * 4 // 3]
                if len(fragment) >= 4:
                    fragments.append(fragment)
                    self._shifts[fragment] = -skipped
        self.trigger = Trigger(fragments, patterns=_RUN_STARTS)

    def decode_runs(self, data: bytes, hits: list[Hit]) -> Iterator[DecodedRun]:
        decoded_end = 0
        for offset, source in hits:
            start = offset + self._shifts[source]
            if start < decoded_end:
                continue
            if source not in _RUN_STARTS:
                lead = compile_bounded(f"(?:{_ALPHABET}{{4}})*").match(
                    data[max(start - _CONTEXT_LENGTH, decoded_end) : start][::-1]
                )
                start -= lead.end() if lead else 0
            run, decoded_end = _decode_base64_run(data, start)
            yield run


def _decode_base64_run(data: bytes, start: int) -> tuple[DecodedRun, int]:
    """Return the run at `start`, including its wrapped lines, and its end offset."""
    lines, offsets, origins, size, end = [], [], [], 0, start
    while line := compile_bounded(f"({_ALPHABET}++)({_LINE_BREAK})?").match(data, end):
        lines.append(line[1])
        offsets.append(size)
        origins.append(end)
        size, end = size + len(line[1]) * 3 // 4, line.end()
        if len(line[1]) not in _WRAPPED_WIDTHS:
            break
    return DecodedRun("base64", decode_base64(b"".join(lines)), offsets, origins, 4 / 3), end


def decode_escapes(data: bytes, hits: list[Hit]) -> Iterator[DecodedRun]:
    """Yield each region that has JSON, JavaScript or percent escapes of printable characters."""
    windows: list[list[int]] = []
    for offset, _ in hits:
        if windows and offset - _CONTEXT_LENGTH <= windows[-1][1]:
            windows[-1][1] = max(windows[-1][1], offset + _CONTEXT_LENGTH)
        else:
            windows.append([max(offset - _CONTEXT_LENGTH, 0), offset + _CONTEXT_LENGTH])
    for start, end in windows:
        tail = compile_bounded(r"[\w+/=.-]{0,4096}").match(data, end)
        pieces, offsets, origins, size = [], [0], [start], 0
        for escape in compile_bounded(_ESCAPE).finditer(data, start, end := tail.end() if tail else end):
            digits = escape[escape.lastindex] if escape.lastindex else b"2f"
            pieces += [data[start : escape.start()], binascii.a2b_hex(digits)]
            size, start = size + escape.start() - start + 1, escape.end()
            offsets.append(size)
            origins.append(start)
        if pieces:
            yield DecodedRun("escapes", b"".join([*pieces, data[start:end]]), offsets, origins)


def decode_utf16_runs(data: bytes) -> Iterator[DecodedRun]:
    """Yield UTF-16 runs of either byte order in mixed data, such as a log that PowerShell appended to."""
    if b"\0" in data:
        for run in re.finditer(rb"\0(?:[\t-~]\0){11,}+[\t-~]?", data):
            start = run.start() - 1 if run.start() else 1
            yield DecodedRun("UTF-16", data[start : run.end() : 2], [0], [start], 2)
