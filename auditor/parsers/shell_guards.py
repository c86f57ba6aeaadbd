"""Finds the simple tests of environment variables that decide whether a shell statement runs."""

import re
from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct, structs
from tree_sitter import Node

MAX_GUARDS = 4
MAX_CONDITION_LENGTH = 200
# A test of one variable, with an optional default: whether it is empty, or whether it equals a literal.
_TEST = re.compile(
    rb"""(?:\[\[?|test)\s+(?:-(?P<unary>[nz])\s+)?"?\$\{?(?P<name>[A-Z][A-Z\d_]*)(?::?-(?P<default>\w*))?\}?"?"""
    rb"""(?:\s+(?P<operator>==?|!=|-eq|-ne)\s+["']?(?P<value>\w+)["']?)?(?:\s+\]\]?)?"""
)
_EXIT = re.compile(rb"(?:exit|return)(?![\w=-])")


class Guard(Struct, frozen=True):
    """Holds if the variable `name` equals `value`, or is not empty if `value` is. `is_negated` inverts that."""

    name: str
    value: str = ""
    is_negated: bool = False

    def negate(self) -> Guard:
        return structs.replace(self, is_negated=not self.is_negated)


def add_child_guards(script: bytes, node: Node, guards: tuple[Guard, ...]) -> Iterator[tuple[Node, tuple[Guard, ...]]]:
    """Yield each named child of `node` with the guards that hold when it runs. `guards` hold for `node`."""
    guard = _parse_condition(script, node)
    for index, child in enumerate(node.named_children):
        if guard and index:
            is_alternative = child.type in ("elif_clause", "else_clause")
            yield child, (*guards, guard.negate() if is_alternative else guard)[:MAX_GUARDS]
        else:
            yield child, guards
        # The statements after a conditional `exit` run only if its condition fails.
        if node.type in ("program", "compound_statement") and (exit_guard := _parse_early_exit(script, child)):
            guards = (*guards, exit_guard.negate())[:MAX_GUARDS]


def _parse_condition(script: bytes, node: Node) -> Guard | None:
    """Return the guard under which the body of the `if`, `elif`, `&&` or `||` `node` runs."""
    if node.type in ("if_statement", "elif_clause"):
        conditions = [child for child in takewhile(lambda child: child.type != "then", node.children) if child.is_named]
    else:
        conditions = node.children[:1] if node.type == "list" else []
    if len(conditions) != 1 or conditions[0].end_byte - conditions[0].start_byte > MAX_CONDITION_LENGTH:
        return None
    match = _TEST.fullmatch(script, conditions[0].start_byte, conditions[0].end_byte)
    # With such a default, the test does not distinguish an unset variable from a set one.
    if not match or (match["default"] and match["value"] in (None, match["default"])):
        return None
    is_negated = match["unary"] == b"z" or match["operator"] in (b"!=", b"-ne")
    guard = Guard(match["name"].decode(), (match["value"] or b"").decode(), is_negated)
    return guard.negate() if node.type == "list" and node.children[1].type == "||" else guard


def _parse_early_exit(script: bytes, node: Node) -> Guard | None:
    """Return the guard under which the statement `node` ends with `exit` or `return`."""
    if node.type not in ("if_statement", "list"):
        return None
    last = node.named_children[-1]
    is_exit = last.type == "command" and _EXIT.match(script, last.start_byte)
    return _parse_condition(script, node) if is_exit else None
