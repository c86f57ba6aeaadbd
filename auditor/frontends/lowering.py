"""The part of lowering that all tree-sitter grammars share."""

import sys
from collections.abc import Callable
from typing import Any, ClassVar

from tree_sitter import Node as Syntax

from auditor.ir.builder import Builder
from auditor.ir.nodes import Concatenation, Constant, Function, Node, Opaque

type Handler = Callable[[Any, Syntax], Node | None]


def handles[H: Handler](*syntax_types: str) -> Callable[[H], H]:
    """Register a method of a `Lowering` subclass for these grammar node types."""

    def register(method: H) -> H:
        method.syntax_types = syntax_types  # type: ignore[attr-defined]
        return method

    return register


class Lowering(Builder):
    _handlers: ClassVar[dict[str, Handler]]

    def __init_subclass__(cls) -> None:
        methods = (getattr(cls, name) for name in dir(cls))
        cls._handlers = {name: method for method in methods for name in getattr(method, "syntax_types", ())}

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.data = function.owner_module.content.data

    def get_text(self, syntax: Syntax) -> str:
        # Interning keeps one copy of each identifier for all of its nodes.
        return sys.intern(self.data[syntax.start_byte : syntax.end_byte].decode("utf-8", "replace"))

    def lower(self, syntax: Syntax | None) -> Node:
        """Lower an expression or a statement. A statement, or a child that a syntax error removed, is opaque."""
        if syntax is None:
            return Opaque(0, 0, self.guard, [])
        handler = self._handlers.get(syntax.type)
        if handler is None:
            return self.create(Opaque, syntax, self.lower_children(syntax))
        return handler(self, syntax) or Opaque(syntax.start_byte, syntax.end_byte, self.guard, [])

    def lower_field(self, syntax: Syntax, field: str) -> Node:
        return self.lower(syntax.child_by_field_name(field))

    def lower_children(self, syntax: Syntax | None) -> list[Node]:
        if syntax is None:
            return []
        return [self.lower(child) for child in syntax.named_children if not child.is_extra or child.is_error]

    def lower_statements(self, syntax: Syntax | None) -> None:
        for child in get_children(syntax):
            if child.has_error:
                self.body.error_spans.append((child.start_byte, child.end_byte))
            # The value of a statement is not used, so it needs no opaque node.
            self._handlers.get(child.type, Lowering.lower)(self, child)

    def lower_sum(self, syntax: Syntax) -> Node:
        """Flatten `a + b + c` without recursion, since generated code has sums of thousands of terms."""
        operands, left = [], syntax
        while left.type == syntax.type and get_operator(left) == "+" and (inner := left.child_by_field_name("left")):
            operands.append(left.child_by_field_name("right"))
            left = inner
        parts = [self.lower(operand) for operand in (left, *reversed(operands))]
        if any(type(part) is Constant and type(part.value) is not str for part in parts[:2]):
            return self.create_operation(syntax, "arithmetic", parts)
        return self.create(Concatenation, syntax, parts)

    def create_number(self, syntax: Syntax) -> Node | None:
        text = self.get_text(syntax)
        try:
            return self.create_constant(syntax, float(text) if "." in text else int(text, 0))
        except ValueError:
            return None


def get_children(syntax: Syntax | None) -> list[Syntax]:
    """Return the named children without comments."""
    if syntax is None:
        return []
    return [child for child in syntax.named_children if not child.is_extra or child.is_error]


def get_first_child(syntax: Syntax | None) -> Syntax | None:
    for child in () if syntax is None else syntax.named_children:
        if not child.is_extra or child.is_error:
            return child
    return None


def get_operator(syntax: Syntax) -> str:
    operator = syntax.child_by_field_name("operator")
    return operator.type if operator else ""
