"""Lists the imports of a Go file without parsing it."""

import re
from collections.abc import Iterator

from auditor.frontends.import_scanner import ImportStatement

# The specifier of the package that a file is part of.
OWN_PACKAGE = "."
_GAP = rb"(?:[\s;]++|//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?)*+"
_PACKAGE_CLAUSE = re.compile(_GAP + rb"package\s++(\w++)")
_HEADER_TOKEN = re.compile(_GAP + rb"""(?:import\b|[()]|(?:[\w.]++[ \t]*+)?["`]([^"`\n]++)["`])""")
_IGNORE_CONSTRAINT = re.compile(rb"^//(?:go:build| \+build) (?:ignore|tools|generate)\b", re.MULTILINE)
_MAIN_FUNCTION = re.compile(rb"^func main\(\)", re.MULTILINE)


def list_imports(data: bytes) -> Iterator[ImportStatement]:
    """Yield the file's own package, then each imported one. Only the header, which has all imports, is read."""
    token = _PACKAGE_CLAUSE.match(data)
    if token:
        yield ImportStatement(OWN_PACKAGE, data.rfind(b"package", 0, token.start(1)), token.end())
    while token and (token := _HEADER_TOKEN.match(data, token.end())):
        if token[1]:
            yield ImportStatement(token[1].decode(errors="replace"), token.start(1) - 1, token.end())


def get_package_clause(data: bytes) -> re.Match[bytes] | None:
    """Return the match of the package clause, whose group 1 is the package's name."""
    return _PACKAGE_CLAUSE.match(data)


def is_ignored_by_build(data: bytes) -> bool:
    """Return whether a build constraint excludes the file from its package, as for a `go generate` program."""
    clause = _PACKAGE_CLAUSE.match(data)
    return bool(clause and _IGNORE_CONSTRAINT.search(data, 0, clause.end()))


def find_main_function(data: bytes) -> int | None:
    """Return the offset of `func main` in a file of `package main`, or None."""
    clause = _PACKAGE_CLAUSE.match(data)
    function = _MAIN_FUNCTION.search(data) if clause and clause[1] == b"main" else None
    return function.start() if function else None
