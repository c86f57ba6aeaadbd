"""The syntax of Python's string literals."""

from tree_sitter import Node

from auditor.frontends.named_literals import LiteralSyntax, skip_parentheses

_COLLECTIONS = frozenset({"list", "set", "tuple"})
_BINDINGS = {
    "assignment": "left",
    "keyword_argument": "name",
    "default_parameter": "name",
    "typed_default_parameter": "name",
    "named_expression": "name",
    "pair": "key",
}
_EXPRESSION_PARENTS = _COLLECTIONS | {
    *_BINDINGS, "argument_list", "expression_list", "return_statement", "boolean_operator", "binary_operator",
    "conditional_expression",
}  # fmt: skip


def _is_symbol(node: Node) -> bool:
    parent = node.parent
    if parent is None or node in (parent.child_by_field_name("key"), parent.child_by_field_name("type")):
        return True
    definition: Node | None = parent
    while definition and definition.type in ("assignment", "expression_statement", "block"):
        definition = definition.parent
    bases = definition.child_by_field_name("superclasses") if definition else None
    is_enum = bases is not None and any((base.text or b"").endswith(b"Enum") for base in bases.named_children)
    return is_enum or parent.type in ("case_pattern", "type")


def _is_replaceable(node: Node) -> bool:
    node = skip_parentheses(node)
    return node.parent is not None and node.parent.type in _EXPRESSION_PARENTS and not _is_symbol(node)


SYNTAX = LiteralSyntax(
    statement_start=rb"^(?:[ \t]*(?:async def|def|class) \w|[A-Za-z_]\w*(?::| =))",
    strings=frozenset({"string"}),
    interpolations=frozenset({"interpolation"}),
    # The type nodes enclose the `Field(default=...)` of an `Annotated` declaration.
    wrappers=frozenset(
        {"parenthesized_expression", "conditional_expression", "type", "type_parameter", "generic_type"}
    ),
    collections=frozenset({"list", "set"}),
    operations=frozenset({"boolean_operator", "binary_operator"}),
    fallback_operators=frozenset({"or"}),
    sequences=frozenset({"expression_list", "pattern_list", "tuple_pattern", "tuple"}),
    bindings=_BINDINGS,
    argument_lists=frozenset({"argument_list"}),
    converters=frozenset({"Field", "Secret", "SecretBytes", "SecretStr", "bytes", "encode", "str", "strip"}),
    environment_functions=frozenset({"os.getenv", "getenv", "os.environ.get", "environ.get"}),
    environment_objects=frozenset({"os.environ", "environ"}),
    is_symbol=_is_symbol,
    is_replaceable=_is_replaceable,
)
