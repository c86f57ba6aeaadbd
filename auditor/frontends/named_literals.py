"""Find the string literal at an offset, and the names that it is assigned to."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import attrgetter

from msgspec import Struct
from tree_sitter import Node

from auditor.parsers.grammars import parse_syntax_tree

# A file up to this size is parsed whole. In a larger one, a region extends at most this far from the offset.
REGION_RADIUS = 8192
_OPENING_QUOTE = re.compile(rb"""[A-Za-z]*(#*)(\"{3}|'{3}|["'`])""")
# The last word of a sentence is no name.
_LAST_NAME = re.compile(r"""(?<![\w-])(?<!\w )([\w-]++)[\s"'`\])!?]*$""")


class LiteralSyntax(Struct, frozen=True, kw_only=True):
    """One language's node types, and the library functions through which a literal keeps its meaning."""

    # Matches the start of a statement, where a region can begin or end.
    statement_start: bytes
    # Matches the start of a top-level block of tests in a shipped file.
    test_block_start: bytes = b""
    strings: frozenset[str]
    interpolations: frozenset[str] = frozenset()
    # Nodes whose value is that of a child other than a condition.
    wrappers: frozenset[str]
    # Lists and sets, whose items have the collection's name.
    collections: frozenset[str] = frozenset()
    # Binary operations: a `+` of literals is one literal, and the `fallback_operators` select an operand.
    operations: frozenset[str]
    fallback_operators: frozenset[str] = frozenset()
    # Comma-separated values, which pair up with as many targets.
    sequences: frozenset[str] = frozenset()
    # The field that contains the target, by node type. An empty field means the first child.
    bindings: dict[str, str]
    argument_lists: frozenset[str]
    # Functions that return their argument, and methods that return their receiver, perhaps converted.
    converters: frozenset[str]
    # Functions whose first argument is an environment variable's name, and objects that are the environment.
    environment_functions: frozenset[str]
    environment_objects: frozenset[str] = frozenset()
    # Whether a node is an enum member's value, a type, a key or a pattern.
    is_symbol: Callable[[Node], bool] = lambda _: False
    # Whether any expression can replace a node.
    is_replaceable: Callable[[Node], bool] = lambda _: False


class EnvironmentLookup(Struct, frozen=True):
    """An expression such as `getenv("X", literal)` or `process.env.X || literal`."""

    variable: str
    start: int
    end: int


class NamedLiteral(Struct, frozen=True):
    """A string literal, joined with the literals that are concatenated to it. Offsets count bytes."""

    start: int
    end: int
    # The same without the outer quotes.
    content_start: int
    content_end: int
    value: str
    # The variables, keys and parameters that receive the value, innermost first.
    names: tuple[str, ...]
    is_interpolated: bool
    is_symbol: bool
    is_replaceable: bool
    # Whether it is an operand of an operator.
    is_operand: bool
    is_item: bool
    # The lookup that it is the default of.
    lookup: EnvironmentLookup | None


class LiteralReader:
    """Parses only the region around each requested offset. Methods raise as `parse_syntax_tree` does."""

    def __init__(self, data: bytes, grammar: str, syntax: LiteralSyntax, radius: int = REGION_RADIUS) -> None:
        self._data, self._grammar, self._syntax, self._radius = data, grammar, syntax, radius
        self._root: Node | None = None
        self._covered = range(0)

    @cached_property
    def _test_blocks(self) -> list[range]:
        start = self._syntax.test_block_start
        blocks = re.finditer(rb"(?ms)%b.*?(?:^\}|\Z)" % start, self._data) if start else ()
        return [range(*block.span()) for block in blocks]

    def is_in_test(self, offset: int) -> bool:
        index = bisect_right(self._test_blocks, offset, key=attrgetter("start"))
        return index > 0 and offset in self._test_blocks[index - 1]

    def is_identifier_at(self, offset: int) -> bool:
        """Return whether `offset` is in an identifier of a construct that parsed without error."""
        node = self._find_node(offset)
        return node is not None and node.type.endswith("identifier") and not (node.parent and node.parent.has_error)

    def is_in_documentation(self, offset: int) -> bool:
        """Return whether `offset` is in a doc comment, or in a string that is a statement, such as a docstring."""
        node = self._find_node(offset)
        if node and node.type.endswith("comment"):
            return node.type == "doc_comment" or self._data.startswith(b"/**", node.start_byte)
        string = node.parent if node and node.type not in self._syntax.strings else node
        if string is None or string.type not in self._syntax.strings or string.parent is None:
            return False
        return string.parent.type == "expression_statement" and self._data.startswith(
            (b'"""', b"'''"), string.end_byte - 3
        )

    def find_literal(self, offset: int) -> NamedLiteral | None:
        """Return the literal whose text contains `offset`."""
        syntax, node = self._syntax, self._find_node(offset)
        if node and node.type not in syntax.strings:
            node = node.parent
        if node is None or node.type not in syntax.strings or node.has_error:
            return None
        pieces = [node]
        while node.parent and (joined := self._list_pieces(node.parent)):
            node, pieces = node.parent, joined
        spans = [self._get_content_span(piece) for piece in pieces]
        value = b"".join(self._data[start:end] for start, end in spans).decode(errors="replace")
        return NamedLiteral(
            node.start_byte,
            node.end_byte,
            spans[0][0],
            spans[-1][1],
            re.sub(r"""\\([\\"'`])|\\\r?\n""", r"\1", value),
            tuple(filter(None, self._find_names(node))),
            is_interpolated=any(child.type in syntax.interpolations for piece in pieces for child in piece.children),
            is_symbol=syntax.is_symbol(node),
            is_replaceable=len(pieces) == 1 and syntax.is_replaceable(node),
            is_operand=node.parent is not None and node.parent.type in syntax.operations,
            is_item=node.parent is not None and node.parent.type in syntax.collections,
            lookup=self._find_lookup(node),
        )

    def _find_node(self, offset: int) -> Node | None:
        if self._root is None or offset not in self._covered:
            start, end = self._select_region(offset)
            self._root = parse_syntax_tree(self._grammar, self._data, [(start, end)])
            # The end of a region can truncate a statement.
            self._covered = range(start, end if end == len(self._data) else max(end - self._radius // 4, offset + 1))
        return self._root.descendant_for_byte_range(offset, offset + 1)

    def _select_region(self, offset: int) -> tuple[int, int]:
        data, radius, statement = self._data, self._radius, re.compile(self._syntax.statement_start, re.MULTILINE)
        if len(data) <= radius:
            return 0, len(data)
        floor, ceiling = max(offset - radius, 0), min(offset + radius, len(data))
        starts = [match.start() for match in statement.finditer(data, floor, offset)]
        following = statement.search(data, offset + radius // 2, ceiling)
        start = starts[-1] if starts else max(data.rfind(b"\n", floor, offset) + 1, floor)
        return start, following.start() if following else ceiling

    def _list_pieces(self, node: Node) -> list[Node]:
        """Return the literals that `node` concatenates, or an empty list if it is anything else."""
        pieces, pending = [], [node]
        while pending:
            node = pending.pop()
            if node.type in self._syntax.strings:
                pieces.append(node)
            elif node.type == "concatenated_string" or self._get_operator(node) == "+":
                pending += reversed(_list_operands(node))
            else:
                return []
        return pieces

    def _get_content_span(self, string: Node) -> tuple[int, int]:
        opening = _OPENING_QUOTE.match(self._data, string.start_byte, string.end_byte)
        if opening is None:
            return string.start_byte, string.end_byte
        return opening.end(), max(string.end_byte - len(opening[1] + opening[2]), opening.end())

    def _find_names(self, node: Node) -> Iterator[str]:
        syntax, index = self._syntax, 0
        while parent := node.parent:
            if parent.type in syntax.bindings:
                targets = self._list_targets(parent)
                if any(target.start_byte <= node.start_byte < target.end_byte for target in targets):
                    return
                name = self._get_last_name(targets[index if index < len(targets) else 0]) if targets else ""
                yield name
                if name not in ("default", "defaultValue") or parent.parent is None:
                    return
                # `Field(default=literal)`, `add_argument("--token", default=literal)`, `{default: literal}`
                parent = parent.parent
                if parent.type in syntax.argument_lists:
                    yield from self._list_string_values(_list_operands(parent))
                    parent = parent.parent
            elif parent.type in syntax.argument_lists and parent.parent:
                arguments, function = _list_operands(parent), self._get_function_name(parent.parent)
                if arguments[1:2] == [node] and function in syntax.environment_functions:
                    yield from self._list_string_values(arguments[:1])
                elif arguments[0] != node or _get_unqualified_name(function) not in syntax.converters:
                    return
                parent = parent.parent
                yield self._find_variable(parent)
            elif self._get_operator(parent) in syntax.fallback_operators:
                yield self._find_variable(_list_operands(parent)[0])
            elif parent.type in syntax.sequences:
                index = _list_operands(parent).index(node)
            elif self._is_converter_method(parent):
                parent = parent.parent
            elif parent.type not in syntax.wrappers | syntax.collections or node == parent.child_by_field_name(
                "condition"
            ):
                return
            if parent is None:
                return
            node = parent

    def _list_targets(self, binding: Node) -> list[Node]:
        field = self._syntax.bindings[binding.type]
        targets = binding.children_by_field_name(field) if field else binding.named_children[:1]
        if len(targets) == 1 and targets[0].type in self._syntax.sequences:
            return _list_operands(targets[0])
        return [target for target in targets if target.is_named]

    def _is_converter_method(self, member: Node) -> bool:
        call = member.parent
        is_callee = call is not None and call.child_by_field_name("function") == member
        return is_callee and self._get_last_name(member) in self._syntax.converters

    def _find_lookup(self, literal: Node) -> EnvironmentLookup | None:
        parent = literal.parent
        if parent is None or _list_operands(parent)[1:] != [literal]:
            return None
        if self._get_operator(parent) in self._syntax.fallback_operators:
            expression, variable = parent, self._find_variable(_list_operands(parent)[0])
        elif parent.type in self._syntax.argument_lists and parent.parent:
            expression, variable = parent.parent, self._find_variable(parent.parent)
        else:
            return None
        return EnvironmentLookup(variable, expression.start_byte, expression.end_byte) if variable else None

    def _find_variable(self, node: Node) -> str:
        """Return the environment variable that `node`, or the receiver of its method call, reads."""
        syntax, children = self._syntax, _list_operands(node)
        if len(children) != 2:
            return ""
        base = self._get_text(children[0])
        if base in syntax.environment_objects:
            is_constant = children[1].type in syntax.strings or children[1].type == "property_identifier"
            return self._get_last_name(node) if is_constant else ""
        if base in syntax.environment_functions:
            return next(self._list_string_values(_list_operands(children[1])[:1]), "")
        receiver = children[0].named_child(0) if children[0].named_child_count == 2 else None
        is_converted = receiver is not None and self._is_converter_method(children[0])
        return self._find_variable(receiver) if receiver and is_converted else ""

    def _list_string_values(self, nodes: list[Node]) -> Iterator[str]:
        spans = (self._get_content_span(node) for node in nodes if node.type in self._syntax.strings)
        return (self._data[start:end].decode(errors="replace") for start, end in spans)

    def _get_operator(self, node: Node) -> str:
        operator = node.child_by_field_name("operator") if node.type in self._syntax.operations else None
        return operator.type if operator else ""

    def _get_function_name(self, call: Node) -> str:
        return self._get_text(call.named_children[0])

    def _get_last_name(self, node: Node) -> str:
        """Return `b` for `b`, `"b"`, `a.b` and `a["b"]`."""
        match = _LAST_NAME.search(self._get_text(node))
        return match[1] if match else ""

    def _get_text(self, node: Node) -> str:
        """Return the last 120 bytes of `node`, which contain any name that it ends with."""
        return self._data[max(node.start_byte, node.end_byte - 120) : node.end_byte].decode(errors="replace")


def _list_operands(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def _get_unqualified_name(function: str) -> str:
    return function.rpartition(".")[2]


def skip_parentheses(node: Node) -> Node:
    """Return the outermost parenthesized expression around `node`, or `node` itself."""
    while node.parent and node.parent.type == "parenthesized_expression":
        node = node.parent
    return node
