"""Detects text encodings and converts to UTF-8."""

import codecs
import re

lazy from charset_normalizer import from_bytes

from auditor.sources.files import CODE_FORMATS, Format

_SAMPLE_SIZE = 4096
# Code pages are excluded: a misdetected one can consume the quote or backslash after a non-ASCII byte.
_CANDIDATES = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
# The parsers of these formats count characters or reject invalid UTF-8. Other formats are decoded on demand.
_STRICT_UTF8_FORMATS = ("json", "jsonl", "yaml", "toml", "shell", "dockerfile")


def detect_encoding(raw: bytes) -> str:
    """Return the codec of `raw`, or `binary`, from its first `_SAMPLE_SIZE` bytes."""
    head = raw[:_SAMPLE_SIZE]
    if head.startswith(b"#!") or b"\0" not in head:
        return "utf-8-sig" if head.startswith(codecs.BOM_UTF8) else "utf-8"
    # A high proportion of NUL bytes indicates UTF-16 or UTF-32. A few can also occur in UTF-8.
    is_wide = head.count(0) * 8 > len(head)
    best = from_bytes(head, cp_isolation=_CANDIDATES if is_wide else ["utf_8", "utf_16"]).best()
    return best.encoding.replace("utf_8", "utf-8-sig" if best.bom else "utf-8") if best else "binary"


def convert_to_utf8(raw: bytes, encoding: str, file_format: Format) -> bytes:
    """Convert `raw` to UTF-8 without a BOM, with the line breaks that the runtime of `file_format` recognizes."""
    if encoding == "binary":
        return raw
    can_skip_decoding = encoding == "utf-8" and (file_format not in _STRICT_UTF8_FORMATS or raw.isascii())
    data = raw if can_skip_decoding else raw.decode(encoding, "replace").encode()
    is_code = file_format in CODE_FORMATS
    # In a log, a lone carriage return redraws its line. In code it ends the line, and any comment on it.
    if b"\r" in data and (is_code or b"\n" not in data) and data.count(b"\r") != data.count(b"\r\n"):
        data = re.sub(rb"\r(?!\n)", b"\n", data)
    # A shell drops a NUL, even within a word.
    if b"\0" in data and (is_code or file_format == "shell"):
        data = data.replace(b"\0", b" " if is_code else b"")
    return data
