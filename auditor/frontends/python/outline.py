"""Parses a Python module without the bodies of its functions, each of which is parsed when it is lowered."""

import re

from tree_sitter import Node as Syntax

from auditor.frontends.lowering import get_first_child
from auditor.ir.nodes import Span
from auditor.parsers.grammars import parse_syntax_tree

_STRING = (
    rb'"""(?:[^"\\]++|\\.|"(?!""))*+"""|"(?:[^"\\\n]++|\\.)*+"'
    rb"|'''(?:[^'\\]++|\\.|'(?!''))*+'''|'(?:[^'\\\n]++|\\.)*+'"
)
_TOKEN = rb"""[^\n"'#\\]++|%b|#[^\n]*+|\\\r?.""" % _STRING
_DEFINITION = rb"(?:async )?def \w+(?=[(\[])"
# Everything up to the next function, then that function up to the first line that is not indented further.
_NEXT_FUNCTION = re.compile(
    rb"(?:%b|\n(?![ \t]*+%b))*+\n([ \t]*+)(%b)(?:%b|\n(?=(?:[ \t]*+(?:#[^\n]*+)?\r?\n)*+\1[ \t)\]]))*+(?=\n|\Z)"
    % (_TOKEN, _DEFINITION, _DEFINITION, _TOKEN + rb"|\n(?:[ \t]*+(?:#[^\n]*+)?\r?\n)++(?=\1[ \t)\]])"),
    re.S,
)
_STUB = b"():0"
# The grammar predates PEP 810. The replacement keeps every offset.
_LAZY_IMPORT = re.compile(rb"lazy( +)(import|from)(?= )")


class Outline:
    def __init__(self, data: bytes, *, skips_bodies: bool) -> None:
        self._data = _LAZY_IMPORT.sub(rb"\2\1    ", data)
        # The end of each skipped function, by its start.
        self.function_ends: dict[int, int] = {}
        self._skips_bodies = skips_bodies

    def parse_module(self) -> Syntax:
        stubbed, spans, position = bytearray(self._data), list[Span](), 0
        while self._skips_bodies and (match := _NEXT_FUNCTION.match(self._data, position)):
            stub_end = match.end(2) + len(_STUB)
            if stub_end > match.end():
                break
            stubbed[match.end(2) : stub_end] = _STUB
            spans.append((position, stub_end))
            position = self.function_ends[match.start(2)] = match.end()
        if spans:
            spans += [(position, len(stubbed))] if position < len(stubbed) else []
            root = parse_syntax_tree("python", bytes(stubbed), spans)
            if not root.has_error:
                return root
            self.function_ends.clear()
        return parse_syntax_tree("python", self._data)

    def can_parse_again(self, function: Syntax) -> bool:
        """Return whether `parse_function` or `parse_lambda` reproduces `function`, so that its tree can be freed."""
        return self._skips_bodies and not function.has_error

    def parse_lambda(self, span: Span) -> Syntax | None:
        # In parentheses, a lambda may span lines.
        root = parse_syntax_tree("python", b"(%b\n)" % self._data[span[0] : span[1]], offset=span[0] - 1)
        return get_first_child(get_first_child(get_first_child(root)))

    def parse_function(self, span: Span) -> Syntax:
        """Return the root of a tree whose only statement is the function at `span`."""
        return parse_syntax_tree("python", self._data, [span])
