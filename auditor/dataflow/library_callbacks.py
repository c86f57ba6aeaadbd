"""Evaluates what a library passes to a callback: the arguments of a thread or event, or a collection's items."""

from auditor.catalog.models import Model
from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import External, Instance, Values, get_exact_text
from auditor.ir.nodes import Call, Node, Parameter


def evaluate_callback_arguments(
    evaluator: Evaluator, call_graph: CallGraph, parameter: Parameter
) -> tuple[list[Values], bool]:
    """Return the values that modeled library calls pass for `parameter`, and whether every escape is such a call."""
    groups, escapes = list[Values](), call_graph.find_uses(parameter.guard.function).escapes
    is_complete = bool(escapes)
    for call in (flow.node for flow in escapes):
        model = _find_propagator(evaluator, call) if type(call) is Call else None
        is_item = model is not None and model.mode == "iteration" and parameter.position == 0
        if type(call) is not Call or model is None or not (is_item or model.mode == "thread"):
            is_complete = False
            continue
        operands = [evaluator.join(map(evaluator.evaluate, select_arguments(call, name))) for name in model.arguments]
        if is_item:
            groups.append(evaluator.get_elements(operands[0], call))
        else:
            keys = (str(parameter.position), parameter.name)
            groups += (evaluator.get_member(values, key, call) for values, key in zip(operands, keys, strict=True))
    return groups, is_complete


def evaluate_event_arguments(evaluator: Evaluator, parameter: Parameter) -> list[Values]:
    """Return what is emitted for `parameter` of an inline listener, by the same emitter under the same event name."""
    call, program = parameter.guard.function.parent, evaluator.program
    model = _find_propagator(evaluator, call) if type(call) is Call and call.receiver else None
    if type(call) is not Call or call.receiver is None or model is None or model.mode != "listener":
        return []
    event, emitters = (
        get_exact_text(evaluator.types.evaluate(call.arguments[0])),
        _find_origins(evaluator, call.receiver),
    )
    method, groups = model.options["emit"], list[Values]()
    for path in program.find_paths(event, call.module.language) if event and emitters else ():
        for string in program.find_strings(path, event or "") if program.has_identifier(path, method) else ():
            emit = string.parent
            is_emitted = type(emit) is Call and emit.name == method and emit.arguments[0] is string
            if (
                type(emit) is Call
                and is_emitted
                and emit.receiver
                and emitters & _find_origins(evaluator, emit.receiver)
            ):
                groups += map(evaluator.evaluate, select_arguments(emit, str(parameter.position + 1)))
    return groups


def _find_origins(evaluator: Evaluator, receiver: Node) -> set[Node]:
    """Return the first-party classes of `receiver`, and the calls that create it in a library."""
    values = evaluator.types.evaluate(receiver)
    classes = {value.definition for value in values if type(value) is Instance}
    return {*classes, *(value.call for value in values if type(value) is External and value.call)}


def _find_propagator(evaluator: Evaluator, call: Call) -> Model | None:
    return next(evaluator.iterate_models(call, "propagator"), None)
