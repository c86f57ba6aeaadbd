"""Extracts the code cells of a Jupyter notebook."""

import json
import re
from collections.abc import Iterator

from tree_sitter import Node as Syntax

from auditor.errors import LimitError
from auditor.frontends.embedded.ipython import translate_cells
from auditor.frontends.embedded.source_map import CodeWriter, EmbeddedContent
from auditor.ir.nodes import Span
from auditor.parsers.content import Content
from auditor.parsers.grammars import parse_syntax_tree
from auditor.sources.files import Format

_FORMATS_BY_LANGUAGE: dict[bytes, Format] = {
    b"python": "python",
    b"javascript": "javascript",
    b"typescript": "typescript",
}
_ESCAPE = re.compile(rb"""\\u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]""")


def extract_cells(content: Content) -> EmbeddedContent | None:
    """Return the code cells as one module; None if `content` is no notebook, or its language has no frontend."""
    try:
        root = parse_syntax_tree("json", content.data)
    except LimitError, MemoryError:
        return None
    notebook = root.named_child(0) if root.named_child_count and not root.has_error else None
    cell_list, metadata = _find_value(notebook, "cells"), _find_value(notebook, "metadata")
    language = _find_value(metadata, "kernelspec", "language") or _find_value(metadata, "language_info", "name")
    code_format = _FORMATS_BY_LANGUAGE.get(_get_string(language).lower().rstrip(b"23") or b"python")
    if cell_list is None or code_format is None:
        return None
    writer = CodeWriter(content)
    # The span of each cell's source in the decoded text, and in the file.
    cells: dict[Span, Span] = {}
    for source in _iterate_sources(cell_list, b"code"):
        start = len(writer.data)
        for string in [source] if source.type == "string" else source.named_children:
            _decode_string(writer, string.start_byte + 1, string.end_byte - 1)
        writer.write_text(b"\n", source.end_byte - 1)
        cells[start, len(writer.data)] = source.start_byte, source.end_byte
    decoded = EmbeddedContent(writer, code_format, list(cells.values()))
    code = translate_cells(decoded, cells) if code_format == "python" else decoded
    code.markdown_spans = [source.byte_range for source in _iterate_sources(cell_list, b"markdown")]
    return code


def _iterate_sources(cell_list: Syntax, cell_type: bytes) -> Iterator[Syntax]:
    for cell in cell_list.named_children:
        if _get_string(_find_value(cell, "cell_type")) == cell_type and (source := _find_value(cell, "source")):
            yield source


def _find_value(value: Syntax | None, *keys: str) -> Syntax | None:
    for key in keys:
        pairs = value.named_children if value and value.type == "object" else []
        matching = [pair for pair in pairs if _get_string(pair.child_by_field_name("key")) == key.encode()]
        value = matching[-1].child_by_field_name("value") if matching else None
    return value


def _get_string(value: Syntax | None) -> bytes:
    return (value.text or b"")[1:-1] if value and value.type == "string" else b""


def _decode_string(writer: CodeWriter, start: int, end: int) -> None:
    for escape in _ESCAPE.finditer(writer.outer.data, start, end):
        writer.copy_span(start, escape.start())
        character = json.loads(b'"%b"' % escape[0])
        writer.write_text(b"" if character == "\r" else character.encode(errors="replace"), *escape.span())
        start = escape.end()
    writer.copy_span(start, end)
