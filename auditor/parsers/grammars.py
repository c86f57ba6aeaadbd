"""The tree-sitter grammars, each loaded on first use."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from tree_sitter import Language, Node, Parser, Range
lazy import tree_sitter_bash
lazy import tree_sitter_go
lazy import tree_sitter_javascript
lazy import tree_sitter_json
lazy import tree_sitter_python
lazy import tree_sitter_rust
lazy import tree_sitter_toml
lazy import tree_sitter_typescript

from auditor.errors import LimitError
from auditor.parsers.limits import NODE_LIMIT, check_token_limit

# Finding a node's parent walks down from the root, so depth multiplies all work.
DEPTH_LIMIT = 2500
# Python allows 100. From 383 on, its grammar's scanner can write past its buffer.
_MAX_INDENT_LEVELS = 300
# The lexer searches the included ranges linearly for most tokens.
_MAX_RANGE_COUNT = 1000

# The lambdas defer each lazy import until its grammar is used.
_GRAMMARS: dict[str, Callable[[], object]] = {
    "python": lambda: tree_sitter_python.language(),
    "javascript": lambda: tree_sitter_javascript.language(),
    "typescript": lambda: tree_sitter_typescript.language_typescript(),
    "tsx": lambda: tree_sitter_typescript.language_tsx(),
    "go": lambda: tree_sitter_go.language(),
    "rust": lambda: tree_sitter_rust.language(),
    "shell": lambda: tree_sitter_bash.language(),
    "json": lambda: tree_sitter_json.language(),
    "toml": lambda: tree_sitter_toml.language(),
}


@cache
def load_language(name: str) -> Language:
    return Language(_GRAMMARS[name]())


def parse_syntax_tree(name: str, data: bytes, spans: Sequence[tuple[int, int]] = (), offset: int = 0) -> Node:
    """Parse `data`, or only its `spans`, with the grammar `name`. Raise as `check_token_limit` does.

    `offset` is added to the byte offsets of the nodes, whose `parent`, siblings and `text` are then invalid.
    """
    text = b"".join(data[start:end] for start, end in spans) if spans else data
    check_token_limit(text)
    if name == "python" and _has_too_many_indents(text):
        raise LimitError(f"it has more than {_MAX_INDENT_LEVELS} levels of indentation")
    if len(spans) > _MAX_RANGE_COUNT:
        data, spans = copy_spans(data, spans), ()
    # Only byte offsets are read from the tree, so any increasing row numbers are valid.
    ranges = [Range((start, 0), (end, 0), start, end) for start, end in spans]
    tree = Parser(load_language(name), included_ranges=ranges).parse(data)
    root = tree.root_node_with_offset(offset, (0, 0)) or tree.root_node
    if name in ("shell", "json", "toml") and root.descendant_count > NODE_LIMIT:
        raise LimitError(f"its syntax tree is over the limit of {NODE_LIMIT:,} nodes")
    if _is_too_deep(root):
        raise LimitError(f"it is nested more than {DEPTH_LIMIT:,} deep")
    return root


def copy_spans(data: bytes, spans: Sequence[tuple[int, int]]) -> bytes:
    """Return `data` with a space for each byte outside `spans`."""
    copy = bytearray(b" ") * len(data)
    for start, end in spans:
        copy[start:end] = data[start:end]
    return bytes(copy)


def _has_too_many_indents(text: bytes) -> bool:
    if text.count(b"\n") <= _MAX_INDENT_LEVELS:
        return False
    return len(set(re.findall(rb"\n[ \t\\][ \t\\\n]{39,}", text))) > _MAX_INDENT_LEVELS


def _is_too_deep(root: Node) -> bool:
    """Return whether `root` exceeds `DEPTH_LIMIT`, visiting only nodes with enough descendants to exceed it."""
    if root.descendant_count <= DEPTH_LIMIT:
        return False
    level = [root]
    for remaining_depth in range(DEPTH_LIMIT, 0, -1):
        level = [child for node in level for child in node.named_children if child.descendant_count >= remaining_depth]
        if not level:
            return False
    return True
