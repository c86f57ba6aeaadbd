"""Tells a decorator that only wraps a function from one that may hand it to a framework."""

from collections.abc import Iterator

from auditor.catalog.models import load_models
from auditor.dataflow.arguments import get_positional
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import External, FunctionValue, Value
from auditor.ir.nodes import (
    Assign,
    Call,
    Conditional,
    Function,
    Member,
    Name,
    Node,
    Operation,
    Parameter,
    Return,
    Store,
)


class DecoratorIndex:
    def __init__(self, types: Evaluator) -> None:
        self._types, self._program = types, types.program
        self._wrappers: dict[tuple[Function, int], bool] = {}

    def is_registration(self, decorator: Node) -> bool:
        if type(decorator) is not Call:
            return not all(self._is_wrapper(value, 0, decorator) for value in self._types.evaluate(decorator))
        callees = self._types.resolve_call(decorator)
        is_factory = all(type(callee) is FunctionValue for callee in callees)
        values = self._types.evaluate(decorator) if is_factory else callees
        return not all(self._is_wrapper(value, 0, decorator) for value in values)

    def _is_wrapper(self, callee: Value, position: int, use: Node) -> bool:
        """Return whether `callee` at most calls, inspects, wraps or returns its argument `position`."""
        if type(callee) is External:
            return load_models(use.module.language, "wrapper").find(callee.path.removesuffix("()")) is not None
        if type(callee) is not FunctionValue:
            return False
        key = function, _ = callee.function, position
        if key not in self._wrappers:
            self._wrappers[key] = True
            uses = list(self._iterate_uses(function, position))
            self._wrappers[key] = bool(uses) and all(self._is_kept_local(node, function) for node in uses)
        return self._wrappers[key]

    def _iterate_uses(self, function: Function, position: int) -> Iterator[Node]:
        """Yield the uses of the parameter at `position`, and of the nested functions, any of which may wrap it."""
        body = self._program.lower(function)
        parameter = next((item for item in body.parameters if item.position == position and not item.collects), None)
        for node in (parameter, *body.functions) if parameter else ():
            yield from self._program.find_references(node.parent.variable) if type(node.parent) is Assign else [node]

    def _is_kept_local(self, node: Node, decorator: Function) -> bool:
        parent = node.parent
        if _is_marked_or_stored(node):
            return False
        if type(parent) is Call and parent.callee is node:
            return node.guard.function is not decorator
        if type(parent) is Call:
            position = get_positional(parent).index(node)
            return all(self._is_wrapper(callee, position, node) for callee in self._types.resolve_call(parent))
        if type(parent) in (Conditional, Operation):
            return parent is not None and self._is_kept_local(parent, decorator)
        return parent is None or type(parent) in (Member, Return) or (type(parent) is Store and parent.base is node)


def _is_marked_or_stored(node: Node) -> bool:
    """Return whether `node` becomes an attribute, or is the decorated function and gets one for reflection."""
    parent, definitions = node.parent, node.variable.definitions if type(node) is Name and node.variable else ()
    is_decorated = any(type(definition.value) is Parameter for definition in definitions)
    if type(parent) is Call and parent.name == "setattr":
        return is_decorated or parent.arguments[0] is not node
    return is_decorated and type(parent) is Store and not str(parent.key).endswith("__")
