"""Lists the `mod` and `use` declarations of a Rust file without parsing it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from auditor.frontends.import_scanner import CodeScanner, ImportStatement

LITERAL = rb"""
    (?<=r\#\#\#)".*?(?:"\#\#\#|\Z) | (?<=r\#\#)".*?(?:"\#\#|\Z) | (?<=r\#)".*?(?:"\#|\Z) | (?<=r)"[^"]*+"?
    | "(?:[^"\\]++|\\.?)*+"? | '(?:\\.[^'\n]{0,8}+|[^'\\\n][\x80-\xbf]{0,3})' | '
    | //[^\n]*+ | /\*(?:[^*]++|\*(?!/))*+(?:\*/)? | /
"""
SCANNER = CodeScanner(b"\"'/", LITERAL)
_NOT_BRACES = re.compile(rb"""(?:[^"'/{}]++|%b)++""" % LITERAL, re.DOTALL | re.VERBOSE)
_MODULE = re.compile(rb"mod\s++(?:r#)?(?P<name>\w++)\s*+(?P<terminator>[;{])")
_USE_PATH = rb"(?:(?:r#)?\w++)?(?:\s*+::\s*+(?:r#)?\w++)*+(?:\s++as\s++\w++)?"
# A group ends at the next `use`, also in a comment, so that a search does not scan any text twice.
_USE_GROUP = rb"""(?:\s*+::\s*+)?(?:\*|\{(?:(?!use\b)\w++|[\s:,*#{}]++|//(?:(?!use[\s\w:]{0,200}+\{).)*+\n)*+)?"""
_USE = re.compile(rb"use\b\s*+(?P<tree>%b%b)\s*+;" % (_USE_PATH, _USE_GROUP))
_EXTERN_CRATE = re.compile(rb"extern\s++crate\s++(?P<tree>%b)\s*+;" % _USE_PATH)
_USE_TOKEN = re.compile(r"//[^\n]*|\bas\s+\w+|(?:r#)?(\w+|[{},])")
TEST_CONDITION = rb"\[\s*cfg\s*\(\s*(?:all\s*\((?:[^()]*,)?\s*)?test\s*[,)]"
_TEST_ATTRIBUTE = re.compile(b"#" + TEST_CONDITION)
_TEST_FILE_ATTRIBUTE = re.compile(b"^#!" + TEST_CONDITION, re.MULTILINE)
_PATH_ATTRIBUTE = re.compile(rb'\bpath\s*=\s*"([^"]+)"')
MAX_ATTRIBUTE_LENGTH = 600
MAX_PATH_DEPTH = 32


class ModuleDeclaration(Struct, frozen=True):
    # The enclosing inline modules, then the module's own name.
    names: tuple[str, ...]
    is_inline: bool
    # The module is compiled only under `cfg(test)`.
    is_test: bool
    # The values of its `#[path]` attributes.
    paths: tuple[str, ...]
    start: int
    end: int


def list_module_declarations(data: bytes) -> list[ModuleDeclaration]:
    return [item for item in _scan_declarations(data, _MODULE) if isinstance(item, ModuleDeclaration)]


def list_imports(data: bytes) -> Iterator[ImportStatement]:
    """Yield each `use` path and each `mod name;` outside test code. Paths are relative to the file's module."""
    for item in _scan_declarations(data, _MODULE, _USE, _EXTERN_CRATE):
        if isinstance(item, ImportStatement):
            yield item
        elif not item.is_inline and not item.is_test:
            yield ImportStatement("::".join(("self", *item.names)), item.start, item.end)


def is_test_file(data: bytes) -> bool:
    """Return whether the file has the attribute `#![cfg(test)]`."""
    return b"#![cfg" in data and _TEST_FILE_ATTRIBUTE.search(data) is not None


def _scan_declarations(data: bytes, *patterns: re.Pattern[bytes]) -> Iterator[ModuleDeclaration | ImportStatement]:
    # The enclosing inline modules, each with the brace depth outside it. `depth` applies at `offset`.
    open_modules: list[tuple[ModuleDeclaration, int]] = []
    depth = offset = 0
    for match in SCANNER.find_matches(data, *patterns):
        start = match.start()
        if data[start - 1 : start].replace(b"_", b"a").isalnum():
            continue
        for brace in _NOT_BRACES.sub(b"", data[offset:start]) if open_modules else b"":
            depth += 1 if brace == ord("{") else -1
            if open_modules and open_modules[-1][1] == depth:
                open_modules.pop()
        attributes, offset = _get_attributes(data, start), start
        parent = open_modules[-1][0] if open_modules else None
        parent_names = parent.names[:MAX_PATH_DEPTH] if parent else ()
        is_test = bool(parent and parent.is_test) or _TEST_ATTRIBUTE.search(attributes) is not None
        if match.re is _MODULE:
            paths = tuple(path.decode(errors="replace") for path in _PATH_ATTRIBUTE.findall(attributes))
            names = *parent_names, match["name"].decode()
            yield (module := ModuleDeclaration(names, match["terminator"] == b"{", is_test, paths, *match.span()))
            open_modules += [(module, depth)] if module.is_inline else []
        elif not is_test:
            for path in _expand_use_tree(match["tree"].decode(errors="replace")):
                prefix = ("self", *parent_names) if parent_names and path[0] in ("self", "super") else ()
                yield ImportStatement("::".join((*prefix, *path)), *match.span())


def _get_attributes(data: bytes, start: int) -> bytes:
    """Return the source between the previous item and `start`, without comments."""
    text = data[max(start - MAX_ATTRIBUTE_LENGTH, 0) : start]
    if b"#[" not in text:
        return b""
    text = re.sub(rb"//[^\n]*", b"", text)
    return text[max(map(text.rfind, (b";", b"{", b"}"))) + 1 :]


def _expand_use_tree(tree: str) -> Iterator[tuple[str, ...]]:
    """Yield each path of `tree`: `a::{b, c::d}` has `a::b` and `a::c::d`."""
    prefixes: list[tuple[str, ...]] = [()]
    path: tuple[str, ...] = ()
    for token in (*filter(None, _USE_TOKEN.findall(tree)), ","):
        if token == "{":
            prefixes.append((*prefixes[-1], *path)[:MAX_PATH_DEPTH])
            path = ()
        elif token in ("}", ","):
            if path:
                yield *prefixes[-1], *path
            path = ()
            if token == "}" and len(prefixes) > 1:
                prefixes.pop()
        else:
            path = (*path, token)[:MAX_PATH_DEPTH]
