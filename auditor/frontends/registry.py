"""The `Frontend` protocol, and the frontend of each file format. A grammar loads when a file first needs it."""

from typing import Protocol

from auditor.ir.nodes import Module
from auditor.parsers.content import Content
lazy from auditor.frontends.go import statements as go
lazy from auditor.frontends.javascript import statements as javascript
lazy from auditor.frontends.python import statements as python
lazy from auditor.frontends.rust import statements as rust
lazy from auditor.frontends.rust.conditional_items import find_test_spans as find_rust_test_spans

LANGUAGES_BY_FORMAT = {
    "python": "python",
    "javascript": "javascript",
    "typescript": "javascript",
    "tsx": "javascript",
    "go": "go",
    "rust": "rust",
}
_BLANKS = b" " * 10 + b"\n" + b" " * 245


class Frontend(Protocol):
    def create_module(self, content: Content, *, uses_shortcuts: bool) -> Module:
        """Return a module that is lowered on demand. `uses_shortcuts` allows text-level shortcuts in parsing."""

    def get_submodule_specifier(self, specifier: str, name: str) -> str | None:
        """Return the specifier of the module that member `name` of module `specifier` may denote."""

    def get_access_path(self, specifier: str) -> str:
        """Return the access path of the library module `specifier`."""


class CompiledFrontend(Frontend, Protocol):
    """A language in which a module is not a value, so every use of an export names it."""

    # Whether code can name any module by its path, without an import.
    HAS_QUALIFIED_PATHS: bool

    def find_qualifier(self, data: bytes, start: int) -> str:
        """Return the specifier that qualifies the identifier at `start`, or an empty string."""

    def may_construct(self, length: int, data: bytes, end: int) -> bool:
        """Return whether the name of `length` bytes that ends at `end` may construct a struct or give it an alias."""

    def list_extended_types(self, data: bytes) -> set[bytes]:
        """Return at least the names of the types of other files to which `data` adds members."""


def get_frontend(language: str) -> Frontend:
    return get_compiled_frontend(language) or (python if language == "python" else javascript)


def get_compiled_frontend(language: str) -> CompiledFrontend | None:
    return go if language == "go" else rust if language == "rust" else None


def has_qualified_paths(language: str) -> bool:
    frontend = get_compiled_frontend(language)
    return frontend is not None and frontend.HAS_QUALIFIED_PATHS


def find_test_spans(content: Content) -> list[tuple[int, int]]:
    """Return the byte spans of the test code inside a file, in source order."""
    return find_rust_test_spans(content.data) if content.file.format == "rust" else []


def remove_test_code(content: Content) -> Content:
    """Return `content` with spaces in place of its test code, so that every offset and line is kept."""
    spans = find_test_spans(content)
    data = bytearray(content.data if spans else b"")
    for start, end in spans:
        data[start:end] = data[start:end].translate(_BLANKS)
    return Content(content.file, bytes(data), content.encoding) if spans else content
