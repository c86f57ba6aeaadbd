"""YAML: several documents, anchors and merge keys. No tag is ever constructed."""

import re
from bisect import bisect_left
from itertools import accumulate

import yaml

from auditor.errors import LimitError
from auditor.parsers.documents.values import Document, Scalar, Value
from auditor.parsers.limits import NESTING_LIMIT, NODE_LIMIT, check_nesting_limit, check_token_limit

# Maximum number of values added by alias expansion.
EXPANSION_LIMIT = 500_000
# A long string counts as several values.
_CHARACTERS_PER_VALUE = 16
# Parsing a number takes quadratic time in its length.
_MAX_NUMBER_LENGTH = 100

_PLAIN_TAGS = tuple(f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "null"))


def parse_yaml(data: bytes) -> Document:
    check_token_limit(data, NODE_LIMIT)
    text = data.decode(errors="replace")
    converter = _YamlConverter(text)
    try:
        _check_nesting(text)
        for node in yaml.compose_all(text, Loader=yaml.CSafeLoader):
            converter.document.roots.append(converter.convert_node(node))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        converter.document.error = f"it is not valid YAML: {getattr(error, 'problem', None) or 'a control character'}"
        converter.document.error_offset = converter.get_byte_offset(mark.index) if mark else 0
    return converter.document


def _check_nesting(text: str) -> None:
    """Raise LimitError before composing deeply nested `text`, which would overflow the composer's C stack."""
    if sum(map(text.count, ("[", "{", "- ", "? "))) < 10 * NESTING_LIMIT:
        return
    depth = 0
    for event in yaml.parse(text, Loader=yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        check_nesting_limit(depth)


class _YamlConverter:
    def __init__(self, text: str) -> None:
        self.document = Document([])
        self._budget = len(text) + EXPANSION_LIMIT
        self._constructor = yaml.constructor.SafeConstructor()
        # Marks count characters and offsets count bytes.
        multibyte_matches = [] if text.isascii() else list(re.finditer(r"[^\x00-\x7f]", text))
        self._multibyte_indexes = [match.start() for match in multibyte_matches]
        self._extra_bytes = list(accumulate((len(match[0].encode()) - 1 for match in multibyte_matches), initial=0))

    def get_byte_offset(self, index: int) -> int:
        return index + self._extra_bytes[bisect_left(self._multibyte_indexes, index)]

    def convert_node(self, node: yaml.Node) -> Value:
        self._budget -= 1 + len(node.value) // _CHARACTERS_PER_VALUE
        if self._budget < 0:
            raise LimitError(f"its YAML aliases expand to more than {EXPANSION_LIMIT:,} values")
        start, end = self.get_byte_offset(node.start_mark.index), self.get_byte_offset(node.end_mark.index)
        if isinstance(node, yaml.MappingNode):
            return Value(self._convert_fields(node), start, end)
        if isinstance(node, yaml.SequenceNode):
            return Value([self.convert_node(item) for item in node.value], start, end)
        return Value(self._convert_scalar(node), start, end)

    def _convert_fields(self, node: yaml.MappingNode) -> dict[str, Value]:
        fields: dict[str, Value] = {}
        merged: dict[str, Value] = {}
        for key_node, value_node in node.value:
            value = self.convert_node(value_node)
            value.key_start = self.get_byte_offset(key_node.start_mark.index)
            key = key_node.value if isinstance(key_node.value, str) else ""
            if key_node.tag == "tag:yaml.org,2002:merge":
                for source in value.items or [value]:
                    merged |= {name: field for name, field in source.fields.items() if name not in merged}
                continue
            if key in fields:
                self.document.duplicates.append((key, fields[key]))
            fields[key] = value
        return merged | fields

    def _convert_scalar(self, node: yaml.Node) -> Scalar:
        if node.tag not in _PLAIN_TAGS or len(node.value) > _MAX_NUMBER_LENGTH:
            return str(node.value)
        try:
            scalar: Scalar = self._constructor.yaml_constructors[node.tag](self._constructor, node)
        except ValueError, LookupError:
            return str(node.value)
        return scalar
