"""Shared parts of the import listers, which scan tokens and build no syntax tree."""

import heapq
import re
from collections.abc import Iterator

from msgspec import Struct


class ImportStatement(Struct, frozen=True, gc=False):
    """One imported module. `start` and `end` are byte offsets."""

    specifier: str
    start: int
    end: int
    # The names that are imported from the module, where they can be submodules.
    names: tuple[str, ...] = ()
    is_type_only: bool = False
    # The program runs without the module, or loads it by a call.
    is_optional: bool = False
    # A call whose result becomes part of the importer's exports.
    is_reexported: bool = False


class CodeScanner:
    """Finds the matches of patterns that are outside comments and string literals.

    `literal` matches one comment or literal, which starts with one of the bytes in `delimiters`. It must accept an
    unterminated one, so that no input is scanned twice.
    """

    def __init__(self, delimiters: bytes, literal: bytes) -> None:
        self._literal = re.compile(literal, re.DOTALL | re.VERBOSE)
        # A literal that extends to the end position may be truncated, so it is left for `_literal`.
        self._code = re.compile(
            rb"(?:[^%b]++|(?>%b)(?!\Z))*+" % (re.escape(delimiters), literal), re.DOTALL | re.VERBOSE
        )

    def find_matches(self, data: bytes, *patterns: re.Pattern[bytes]) -> Iterator[re.Match[bytes]]:
        """Yield the matches in source order. Patterns that start with a literal are faster than their alternation."""
        offset = 0
        for match in heapq.merge(*(pattern.finditer(data) for pattern in patterns), key=re.Match.start):
            while offset < match.start():
                code = self._code.match(data, offset, match.start())
                offset = code.end() if code else offset
                if offset < match.start():
                    literal = self._literal.match(data, offset)
                    offset = literal.end() if literal else offset + 1
            if offset == match.start():
                yield match
