"""JSON, with the comments and trailing commas that many tools accept."""

import json
import re

from tree_sitter import Node

from auditor.parsers.documents.values import Document, Scalar, Value
from auditor.parsers.grammars import parse_syntax_tree
from auditor.parsers.limits import check_nesting_limit

_PLAIN_STRING = re.compile(r'"[^"\\\0-\x1f]*+"')


def parse_json(data: bytes) -> Document:
    document = Document([])
    root = parse_syntax_tree("json", data)
    values = _JsonParser(data, document).parse_members(root)
    document.roots = [value for _, value in values[:1]]
    if len(values) != 1 and not document.error:
        document.error = "it contains more than one value" if values else "it is empty"
        document.error_offset = values[1][1].start if values else 0
    return document


class _JsonParser:
    def __init__(self, data: bytes, document: Document) -> None:
        self.data, self.document = data, document

    def parse_members(self, node: Node, depth: int = 0) -> list[tuple[str, Value]]:
        """Return the child values of `node`, each with its key or an empty string."""
        check_nesting_limit(depth)
        members = []
        if node.is_error:
            self._record_error(node)
        for child in node.children:
            kind = child.type
            if kind == "comment":
                self.document.syntax_extensions.append(("comment", child.start_byte))
            elif kind == "ERROR" and self._is_trailing_comma(child):
                self.document.syntax_extensions.append(("trailing comma", child.start_byte))
                self.document.syntax_extensions += [("comment", inner.start_byte) for inner in child.named_children]
            elif kind == "ERROR" or child.is_missing:
                self._record_error(child)
            elif kind == "pair":
                inner = self.parse_members(child, depth)
                if len(inner) == 2:
                    inner[1][1].key_start = child.start_byte
                    members.append((inner[0][1].text, inner[1][1]))
            elif child.is_named:
                members.append(("", self._parse_value(child, depth + 1)))
        return members

    def _parse_value(self, node: Node, depth: int) -> Value:
        if node.type == "array":
            return Value([value for _, value in self.parse_members(node, depth)], node.start_byte, node.end_byte)
        if node.type != "object":
            return Value(self._parse_scalar(node), node.start_byte, node.end_byte)
        fields: dict[str, Value] = {}
        for key, value in self.parse_members(node, depth):
            if key in fields:
                self.document.duplicates.append((key, fields[key]))
            fields[key] = value
        return Value(fields, node.start_byte, node.end_byte)

    def _parse_scalar(self, node: Node) -> Scalar:
        text = self.data[node.start_byte : node.end_byte].decode(errors="replace")
        if _PLAIN_STRING.fullmatch(text):
            return text[1:-1]
        try:
            scalar: Scalar = json.loads(text)
        except ValueError:
            self._record_error(node)
            return None
        # An escape sequence can produce a lone surrogate, which UTF-8 cannot encode.
        return scalar.encode(errors="replace").decode() if isinstance(scalar, str) else scalar

    def _is_trailing_comma(self, error: Node) -> bool:
        following = error.next_sibling
        while following and following.type == "comment":
            following = following.next_sibling
        tokens = [child.type for child in error.children if child.type != "comment"]
        return tokens == [","] and following is not None and following.type in ("]", "}")

    def _record_error(self, node: Node) -> None:
        if not self.document.error:
            self.document.error = f"a `{node.type}` is missing" if node.is_missing else "it is not valid JSON"
            self.document.error_offset = node.start_byte
