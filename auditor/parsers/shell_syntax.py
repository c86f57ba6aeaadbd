"""The syntactic structure of a command line, as permission matchers see it. Nothing is expanded or unwrapped."""

import re
from functools import lru_cache

from msgspec import Struct
from tree_sitter import Node

from auditor.errors import LimitError
from auditor.parsers.grammars import parse_syntax_tree

MAX_NESTING = 20

_COMMAND_TYPES = ("command", "declaration_command", "unset_command", "test_command")
_SUBSTITUTION_TYPES = ("command_substitution", "process_substitution")
_REDIRECT_TYPES = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_PLAIN_TYPES = frozenset(
    {"program", "list", "pipeline", "command", "command_name", "word", "number", "concatenation"}
    | {"string", "string_content", "raw_string", "&&", "||", ";", "|", '"', "\n"}
)
_EXPANDABLE_WORD = re.compile(r"^=|[{}*?\[\]\\~^#$`]")
_QUOTED_ESCAPE = re.compile(r'\\([$`"\\\n])')


class SimpleCommand(Struct, frozen=True):
    text: str
    # `text` with the redirections that follow it.
    statement: str
    # The leading `NAME=value` words.
    assignments: tuple[str, ...]
    # The program and its arguments as written, and without quotes.
    words: tuple[str, ...]
    values: tuple[str, ...]
    # Whether it is a declaration, an `unset` or a `[ ... ]` test.
    is_builtin_syntax: bool = False


class Redirection(Struct, frozen=True):
    path: str
    is_output: bool


class Script(Struct, frozen=True):
    # In source order, including nested commands.
    commands: tuple[SimpleCommand, ...]
    # Redirections from or to a path. `has_redirection` also covers descriptors and here-documents.
    redirections: tuple[Redirection, ...]
    has_redirection: bool
    has_substitution: bool
    has_error: bool
    # Whether it consists only of literal words joined by `&&`, `||`, `;`, `|` and line breaks.
    is_plain: bool


@lru_cache(maxsize=256)
def parse_script(source: str) -> Script:
    """Raises LimitError if substitutions and subshells are nested more than `MAX_NESTING` deep."""
    root = parse_syntax_tree("shell", source.encode(errors="replace"))
    commands, redirections, node_types = [], [], set()
    is_literal, pending = True, [(root, 0)]
    while pending:
        node, depth = pending.pop()
        node_types.add(node.type)
        if node.type in _COMMAND_TYPES:
            commands.append(_parse_command(node))
        elif node.type in (*_SUBSTITUTION_TYPES, "subshell"):
            if (depth := depth + 1) > MAX_NESTING:
                raise LimitError(f"a command has more than {MAX_NESTING} levels of nesting")
        elif node.type == "file_redirect" and (redirection := _parse_redirection(node)):
            redirections.append(redirection)
        is_literal = is_literal and _is_literal(node)
        pending += ((child, depth) for child in reversed(node.children))
    return Script(
        tuple(commands),
        tuple(redirections),
        has_redirection=not node_types.isdisjoint(_REDIRECT_TYPES),
        has_substitution=not node_types.isdisjoint(_SUBSTITUTION_TYPES),
        has_error=root.has_error,
        is_plain=is_literal and node_types <= _PLAIN_TYPES and not root.has_error,
    )


def _parse_command(node: Node) -> SimpleCommand:
    is_builtin_syntax, parent = node.type != "command", node.parent
    children = [child for child in node.children if child.type not in _REDIRECT_TYPES]
    assignments = [child for child in children if child.type == "variable_assignment" and not is_builtin_syntax]
    words = children[len(assignments) :]
    return SimpleCommand(
        _get_source(node),
        _get_source(parent if parent and parent.type == "redirected_statement" else node),
        tuple(map(_get_source, assignments)),
        tuple(map(_get_source, words)),
        tuple(map(_unquote, words)),
        is_builtin_syntax,
    )


def _parse_redirection(node: Node) -> Redirection | None:
    operator = next((child.type for child in node.children if not child.is_named), "")
    destination = node.child_by_field_name("destination")
    if destination is None or (operator.endswith("&") and destination.type == "number"):
        return None
    return Redirection(_unquote(destination), ">" in operator)


def _is_literal(node: Node) -> bool:
    if node.type == "command_name":
        return node.children[0].type == "word" if node.child_count else False
    pattern = {"word": _EXPANDABLE_WORD, "string": _QUOTED_ESCAPE}.get(node.type)
    return pattern is None or pattern.search(_get_source(node)) is None


def _unquote(node: Node) -> str:
    if node.type in ("command_name", "concatenation"):
        return "".join(map(_unquote, node.children))
    source = _get_source(node)
    if node.type == "raw_string":
        return source[1:-1]
    return _QUOTED_ESCAPE.sub(r"\1", source[1:-1]) if node.type == "string" else re.sub(r"\\(.)", r"\1", source)


def _get_source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace").strip()
