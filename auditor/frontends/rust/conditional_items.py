"""Finds the items of a Rust file that are compiled only for tests, without parsing it."""

import re

from auditor.frontends.rust.imports import LITERAL, SCANNER, TEST_CONDITION

TEST_ATTRIBUTE = re.compile(rb"#(?:%b|\[\s*+(?:\w++::)*+(?:test|rstest|test_case|bench)\s*+[\](])" % TEST_CONDITION)
_TOKEN = re.compile(rb"""(?:[^"'/()\[\]{};]++|%b)*+([()\[\]{};])""" % LITERAL, re.DOTALL | re.VERBOSE)
_GAP = re.compile(rb"(?:\s++|//[^\n]*+)*+")
_ITEM = re.compile(
    rb"(?:pub\s*+(?:\([^()]*+\))?\s*+)?(?:(?:async|unsafe|const)\s++(?=\w++\s++\w))*+"
    rb"(?:(?P<statement>use|const|static|type|let)|fn|mod|impl|struct|enum|trait|macro_rules)\b"
)


def find_test_spans(data: bytes) -> list[tuple[int, int]]:
    """Return the byte span of each outermost item with `#[cfg(test)]` or `#[test]`, in source order."""
    spans: list[tuple[int, int]] = []
    scanned = 0
    for attribute in SCANNER.find_matches(data, TEST_ATTRIBUTE):
        offset = attribute.start()
        if offset < scanned:
            continue
        while data.startswith(b"#[", offset):
            gap = _GAP.match(data, _find_end(data, offset, b"]"))
            offset = gap.end() if gap else len(data)
        if item := _ITEM.match(data, offset):
            offset = _find_end(data, offset, b";" if item["statement"] else b";}")
            spans.append((attribute.start(), offset))
        scanned = offset
    return spans


def _find_end(data: bytes, offset: int, terminators: bytes) -> int:
    """Return the offset after the first of `terminators` outside brackets, or of the bracket that closes earlier."""
    depth = 0
    while token := _TOKEN.match(data, offset):
        depth += (token[1] in b"([{") - (token[1] in b")]}")
        offset = token.end()
        if depth < 0 or (depth == 0 and token[1] in terminators):
            return offset - (depth < 0)
    return len(data)
