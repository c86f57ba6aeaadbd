"""Relates the call of a closure to the call of its factory, so that the closures of one factory stay distinct."""

from collections.abc import Callable

from auditor.dataflow.values import FunctionValue, Values
from auditor.ir.nodes import Call, Function, Name, Node


def find_factory_call(call: Call, closure: Function, resolve_call: Callable[[Call], Values]) -> Call | None:
    """Return the call that created the `closure` that `call` invokes, if it is the callee or its only definition."""
    factory = closure.guard.function
    if factory.kind == "module":
        return None
    callee: Node | None = call.callee
    if type(callee) is Name and callee.variable is not None and len(callee.variable.definitions) == 1:
        callee = callee.variable.definitions[0].value
    return callee if type(callee) is Call and resolve_call(callee) == (FunctionValue(factory),) else None
