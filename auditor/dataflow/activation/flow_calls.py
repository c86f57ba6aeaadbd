"""Finds the calls by which a flow enters and leaves functions."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import ClassValue, FunctionValue
from auditor.ir.nodes import Call, Entry, Function, Node, Parameter, Return

type FlowCalls = dict[Function, Call]


def find_flow_calls(types: Evaluator, flow: Sequence[Node]) -> FlowCalls:
    """Return the call of each function on `flow` that is known to run it. No function is its own indirect caller."""
    calls: FlowCalls = {}
    for function, call in _iterate_candidates(flow):
        callers = [call.guard.function]
        callers += (calls[caller].guard.function for caller in callers if caller in calls)
        if function not in calls and function not in callers and _is_call_to(types, call, function):
            calls[function] = call
    return calls


def _iterate_candidates(flow: Sequence[Node]) -> Iterator[tuple[Function, Call]]:
    for node, following in pairwise(flow):
        if type(node) is Return and type(following) is Call:
            yield node.guard.function, following
        elif type(following) is Parameter:
            # A forward flow has the call before the parameter, and a backward flow the argument.
            outer = node.parent.parent if type(node.parent) is Entry else node.parent
            yield from ((following.guard.function, call) for call in (node, outer) if type(call) is Call)


def _is_call_to(types: Evaluator, call: Call, function: Function) -> bool:
    return any(
        callee == FunctionValue(function)
        or (type(callee) is ClassValue and types.find_constructor(callee.definition) is function)
        for callee in types.resolve_call(call)
    )
