"""The syntax of JavaScript's and TypeScript's string literals."""

import re

from tree_sitter import Node

from auditor.frontends.named_literals import LiteralSyntax, skip_parentheses
from auditor.parsers.grammars import parse_syntax_tree

_BINDINGS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "assignment_pattern": "left",
    "object_assignment_pattern": "left",
    "required_parameter": "pattern",
    "optional_parameter": "pattern",
    "field_definition": "property",
    "public_field_definition": "name",
    "pair": "key",
}
_EXPRESSION_PARENTS = frozenset(
    {*_BINDINGS, "arguments", "array", "return_statement", "binary_expression", "ternary_expression"}
)
_PROCESS_MODULES = (b"process", b"node:process")


def _is_symbol(node: Node) -> bool:
    parent = node.parent
    if parent is None or parent.type in ("enum_assignment", "literal_type", "switch_case"):
        return True
    return node in (parent.child_by_field_name("key"), parent.child_by_field_name("name"))


def _is_replaceable(node: Node) -> bool:
    node = skip_parentheses(node)
    return node.parent is not None and node.parent.type in _EXPRESSION_PARENTS and not _is_symbol(node)


def is_process_shadowed(data: bytes, grammar: str) -> bool:
    """Return whether `data` can bind the name `process` to anything but Node's process object."""
    root = parse_syntax_tree(grammar, data)
    nodes = (root.descendant_for_byte_range(*match.span()) for match in re.finditer(rb"\bprocess\b", data))
    return any(node is not None and node.text == b"process" and _can_shadow(node) for node in nodes)


def _can_shadow(name: Node) -> bool:
    parent = name.parent
    if name.type not in ("identifier", "shorthand_property_identifier_pattern") or parent is None:
        return False
    if parent.type in ("member_expression", "subscript_expression", "unary_expression", "binary_expression"):
        return False
    statement: Node | None = parent
    while statement and statement.type in ("import_clause", "namespace_import"):
        statement = statement.parent
    source = statement.child_by_field_name("source") if statement else None
    if (call := parent.child_by_field_name("value")) and (call.text or b"").startswith(b"require("):
        source = call.named_children[-1].named_child(0)
    return source is None or (source.text or b"")[1:-1] not in _PROCESS_MODULES


SYNTAX = LiteralSyntax(
    # The second form is for minified code.
    statement_start=rb"^[ \t]*(?:export|const|let|var|class|(?:async )?function) |(?<=[;}])(?:var|function) \w",
    strings=frozenset({"string", "template_string"}),
    interpolations=frozenset({"template_substitution"}),
    wrappers=frozenset({
        "parenthesized_expression", "ternary_expression", "as_expression", "satisfies_expression", "type_assertion",
        "non_null_expression", "jsx_expression",
    }),
    collections=frozenset({"array"}),
    operations=frozenset({"binary_expression"}),
    fallback_operators=frozenset({"||", "??"}),
    bindings=_BINDINGS | {"enum_assignment": "name", "jsx_attribute": ""},
    argument_lists=frozenset({"arguments"}),
    converters=frozenset({"String", "default", "encode", "from", "trim"}),
    environment_functions=frozenset({"Deno.env.get"}),
    environment_objects=frozenset({"process.env", "Bun.env"}),
    is_symbol=_is_symbol,
    is_replaceable=_is_replaceable,
)  # fmt: skip
