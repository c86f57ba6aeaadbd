"""A text-level shortcut that tells whether a name may be written as a base class."""

import re
from collections.abc import Callable

_CLASS_KEYWORD = re.compile(rb"class|extends|impl|trait")
_CLASS_HEADER = re.compile(rb"\b(?:class|extends|implements|impl|trait [^:{;]*+:)(?!\w)[^:{;]*(?:::[^:{;]*)*\Z")
# Around a field that is only a type, which embeds it.
_FIELD_START, _FIELD_END = re.compile(rb"[\n{;][ \t]*+\*?[\w.]++\Z"), re.compile(rb"[ \t]*+[\r\n};`/]|\[\w")


def get_base_filter(language: str) -> Callable[[bytes, int], bool]:
    return _may_be_embedded if language == "go" else _may_be_base


def _may_be_embedded(data: bytes, end: int) -> bool:
    return bool(_FIELD_END.match(data, end) and _FIELD_START.search(data, max(end - 120, 0), end))


def _may_be_base(data: bytes, end: int) -> bool:
    if data.startswith(b" as ", end):
        return True
    # `_CLASS_HEADER` has no literal prefix, so it is searched for only from a keyword in the same statement.
    start = max(end - 300, 0)
    start = max(start, data.rfind(b"{", start, end), data.rfind(b";", start, end))
    keyword = _CLASS_KEYWORD.search(data, start, end)
    return keyword is not None and _CLASS_HEADER.search(data, keyword.start(), end) is not None
