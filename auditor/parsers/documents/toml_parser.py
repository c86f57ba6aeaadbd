"""TOML. rtoml provides the values, and the tree-sitter tree provides their offsets."""

import re

from tree_sitter import Node

from auditor.catalog.data import parse_toml
from auditor.parsers.documents.values import Document, KeyPath, Value
from auditor.parsers.grammars import parse_syntax_tree
from auditor.parsers.limits import NODE_LIMIT, check_token_limit

_Spans = dict[KeyPath, tuple[int, int, int]]


def parse_toml_document(data: bytes) -> Document:
    check_token_limit(data, NODE_LIMIT)
    try:
        table = parse_toml(data.decode(errors="replace"))
    except ValueError as error:
        line = re.search(r"line (\d+)", str(error))
        offset = sum(len(text) + 1 for text in data.split(b"\n")[: int(line[1]) - 1]) if line else 0
        return Document([], "it is not valid TOML", min(offset, len(data)))
    spans: _Spans = {}
    _collect_table_spans(parse_syntax_tree("toml", data), spans)
    return Document([_build_value(table, (), spans, (0, len(data), -1))])


def _build_value(data: object, path: KeyPath, spans: _Spans, parent_span: tuple[int, int, int]) -> Value:
    span = spans.get(path, parent_span)
    if isinstance(data, dict):
        return Value({key: _build_value(item, (*path, key), spans, span) for key, item in data.items()}, *span)
    if isinstance(data, list):
        return Value([_build_value(item, (*path, index), spans, span) for index, item in enumerate(data)], *span)
    return Value(data if isinstance(data, str | int | float) else str(data), *span)


def _collect_table_spans(root: Node, spans: _Spans) -> None:
    _collect_member_spans(root, (), spans)
    last_index: dict[KeyPath, int] = {}
    for table in root.named_children:
        if table.type not in ("table", "table_array_element"):
            continue
        header, path = table.named_children[0], KeyPath()
        keys = _parse_keys(header)
        for depth, key in enumerate(keys, 1):
            path = (*path, key)
            spans.setdefault(path, (table.start_byte, header.end_byte + 1, header.start_byte))
            if depth == len(keys) and table.type == "table_array_element":
                last_index[path] = last_index.get(path, -1) + 1
            if path in last_index:
                path = (*path, last_index[path])
        spans[path] = (table.start_byte, header.end_byte + 1, header.start_byte)
        _collect_member_spans(table, path, spans)


def _collect_member_spans(node: Node, path: KeyPath, spans: _Spans) -> None:
    children = [child for child in node.named_children if child.type != "comment"]
    for index, child in enumerate(children):
        if node.type == "array":
            spans[(*path, index)] = (child.start_byte, child.end_byte, -1)
            _collect_member_spans(child, (*path, index), spans)
        elif child.type == "pair" and child.named_child_count > 1:
            key, value = child.named_children[:2]
            member_path = (*path, *_parse_keys(key))
            spans[member_path] = (value.start_byte, value.end_byte, key.start_byte)
            _collect_member_spans(value, member_path, spans)


def _parse_keys(node: Node) -> tuple[str, ...]:
    if node.type == "dotted_key":
        return tuple(key for child in node.named_children for key in _parse_keys(child))
    return ((node.text or b"").decode(errors="replace").strip("\"'"),)
