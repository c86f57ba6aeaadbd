"""Parses JavaScript or TypeScript piecewise: a block is parsed when it is lowered, in runs of statements.

No syntax tree outlives the lowering of its statements, and a syntax error affects only the block that contains it.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from tree_sitter import Node as Syntax

from auditor.errors import LimitError
from auditor.frontends.javascript.blocks import Blocks, scan_blocks
from auditor.frontends.javascript.grammar_gaps import rewrite_unsupported_syntax
from auditor.frontends.lowering import get_first_child
from auditor.ir.nodes import Span
from auditor.parsers.grammars import parse_syntax_tree

_METHOD_PREFIX, _METHOD_SUFFIX = b"class{", b"\n}"
# Up to this size, one parse of a whole function costs less than a parse of each block.
_MAX_SMALL_FUNCTION_SIZE = 600
# An object type holds no code, so it is never parsed.
_SKIPPABLE_TYPES = ("statement_block", "object_type")


class Outline:
    def __init__(self, data: bytes, grammar: str, *, skips_bodies: bool) -> None:
        self._data, self._grammar, self._skips_bodies = data, grammar, skips_bodies

    @cached_property
    def _blocks(self) -> Blocks:
        return scan_blocks(self._data)

    def parse_module(self) -> Iterator[Syntax]:
        """Yield nodes whose children are the top-level statements."""
        if not self._skips_bodies and (root := self._parse_whole()):
            yield root
        else:
            # Error recovery depends on the extent of a parse, so it must not depend on `skips_bodies`.
            self._skips_bodies = True
            yield from self._parse_statements(0, len(self._data))

    def parse_block(self, block: Syntax) -> Iterator[Syntax]:
        """Yield nodes whose children are the statements of `block`."""
        start = block.start_byte + 1
        is_empty = block.type == "statement_block" and get_first_child(block) is None
        if is_empty and self._skips_bodies and start in self._blocks.ends:
            yield from self._parse_statements(start, self._blocks.ends[start])
        else:
            yield block

    def can_parse_again(self, function: Syntax) -> bool:
        """Return whether `parse_function` reproduces `function`, so that its tree can be freed."""
        return self._skips_bodies and not function.has_error and function.start_byte >= len(_METHOD_PREFIX)

    def parse_function(self, span: Span, *, is_method: bool) -> Syntax:
        affixes = (_METHOD_PREFIX, _METHOD_SUFFIX) if is_method else (b"(", b"\n)")
        root = self._parse(*span, *affixes, skips_blocks=span[1] - span[0] > _MAX_SMALL_FUNCTION_SIZE)
        if root.has_error:
            root = self._parse(*span, *affixes)
        wrapper = get_first_child(get_first_child(root))
        return get_first_child(wrapper.child_by_field_name("body") if wrapper and is_method else wrapper) or root

    def _parse_whole(self) -> Syntax | None:
        try:
            root = parse_syntax_tree(self._grammar, self._data)
        except LimitError, MemoryError:
            return None
        return None if root.has_error else root

    def _parse_statements(self, start: int, end: int) -> Iterator[Syntax]:
        for span in pairwise((start, *self._blocks.boundaries.get(start, ()), end)):
            yield self._parse(*span)

    def _parse(
        self, start: int, end: int, prefix: bytes = b"", suffix: bytes = b"", *, skips_blocks: bool = True
    ) -> Syntax:
        """Parse the source from `start` to `end` without the content of its blocks."""
        text, offset, ends = prefix + self._data[start:end] + suffix, start - len(prefix), self._blocks.ends
        while True:
            skipped = list(self._iterate_outermost_blocks(start, end)) if skips_blocks else []
            edges = [0, *(edge - offset for block in skipped for edge in (block, ends[block])), len(text)]
            spans = list(zip(edges[::2], edges[1::2], strict=True)) if skipped else ()
            root = parse_syntax_tree(self._grammar, text, spans, offset)
            if root.has_error and (rewritten := rewrite_unsupported_syntax(text)) != text:
                root = parse_syntax_tree(self._grammar, rewritten, spans, offset)
            rejected = [block for block in skipped if not _is_skippable(root, block - 1, ends[block] + 1)]
            if not rejected:
                return root
            for block in rejected:
                del ends[block]

    def _iterate_outermost_blocks(self, start: int, end: int) -> Iterator[int]:
        starts, ends = self._blocks.starts, self._blocks.ends
        while (index := bisect_left(starts, start + 1)) < len(starts) and starts[index] < end:
            start = starts[index]
            if start in ends:
                yield start
                start = ends[start]


def _is_skippable(root: Syntax, start: int, end: int) -> bool:
    node = root.descendant_for_byte_range(start, end)
    return node is not None and node.type in _SKIPPABLE_TYPES and node.start_byte == start and not node.has_error
