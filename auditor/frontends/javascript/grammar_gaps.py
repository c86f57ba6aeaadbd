"""Rewrites valid syntax that the grammars reject into syntax of the same length that they accept."""

import re

# The first group of each pattern is overwritten with the byte.
_REWRITES = (
    # An import type in a type argument or an array type becomes an identifier.
    (rb"""typeof\s+(import\(\s*["'][^"'\n]{1,300}["']\s*\))""", b"_"),
    (rb"""(import\(["'][^"'\n]{1,300}["']\))\.(?!(?:then|catch|finally)\b)""", b"_"),
    # Type arguments of a tagged template.
    (rb"[\w)](<\s*\{[^`<>]{0,500}+>)`", b" "),
    (rb"export\s+(type)\s*\*", b" "),
    # A variance annotation.
    (rb"[<,]\s{0,40}+((?:in out|in|out) )(?=[A-Z]\w*+\s*+(?:[,>=]|extends))", b" "),
    # A member of a type that continues the previous line if it is read as an operator.
    (rb"\n[ \t]*+(in|instanceof)\??:", b"_"),
    (rb"\n[ \t]*([ \t])<[A-Z][\w, ]{0,80}+>\(", b";"),
    # An import attribute clause on a re-export.
    (rb"""from\s*["'][^"'\n]{1,300}["']\s*((?:with|assert)\s*\{[^{}]{0,200}+\})""", b" "),
    # An ampersand in JSX text. Elsewhere, the replacement is an operator with the same operands.
    (rb"\w (&)\s", b"|"),
    (rb"(\x00)", b" "),
)


def rewrite_unsupported_syntax(source: bytes) -> bytes:
    rewritten = bytearray(source)
    for pattern, filler in _REWRITES:
        for match in re.finditer(pattern, source):
            rewritten[match.start(1) : match.end(1)] = filler * len(match[1])
    return bytes(rewritten)
