"""Decides whether a value with a credential-like name comes from outside the analyzed code."""

from auditor.analyzers.secrets.detection.names import classify_name
from auditor.catalog.models import Model, load_models
from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.library_callbacks import evaluate_callback_arguments
from auditor.dataflow.values import (
    UNKNOWN,
    AbstractString,
    External,
    Frame,
    Values,
    create_string,
    get_exact_text,
    is_unknown,
    iterate_tainted,
)
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Call, Node, Operation, Parameter

_DERIVED = create_string("derived")
# Members that hold whatever their object is for.
_NEUTRAL_MEMBERS = ("key", "value", "text", "data", "stdout", "0", "1")


class ProvenanceEvaluator(Evaluator):
    """Evaluates what the code computes, such as a slice or a digest, to a known string."""

    step_budget = 500

    def __init__(self, call_graph: CallGraph) -> None:
        super().__init__(call_graph.context.types.program, call_graph.context.types, call_graph)
        self._call_graph = call_graph

    def is_from_outside(self, node: Node) -> bool:
        """Return whether `node` can hold, unchanged, a value that the analyzed code does not produce."""
        return any(is_unknown(value) or type(value) is External for value in self.evaluate(node))

    def is_from_environment(self, node: Node) -> bool:
        return any(iterate_tainted(self.evaluate(node)))

    def read_environment(self, name: str, node: Node) -> Values:
        return (create_string(UNKNOWN_SEGMENT, node, "environment"),)

    def evaluate_external_argument(self, parameter: Parameter, default: Values) -> Values:
        groups, is_complete = evaluate_callback_arguments(self, self._call_graph, parameter)
        return self.join(groups) if is_complete else super().evaluate_external_argument(parameter, default)

    def derive_member(self, base: AbstractString, name: str) -> Values:
        if name.isdigit() and _is_derived((base,)):
            return (_DERIVED,)
        return (UNKNOWN if classify_name(name) or name in _NEUTRAL_MEMBERS else _DERIVED,)

    def get_external_member(self, base: External, name: str, node: Node) -> Values:
        values = super().get_external_member(base, name, node)
        is_property = "()" in base.path and not (type(node.parent) is Call and node.parent.callee is node)
        return self.derive_member(UNKNOWN, name) if is_property else values

    def get_item(self, bases: Values, key: Node, frame: Frame | None) -> Values:
        names = self.evaluate(key, frame) if all(type(base) is AbstractString for base in bases) else ()
        name = get_exact_text(names)
        return self.derive_member(UNKNOWN, name) if name else super().get_item(bases, key, frame)

    def get_elements(self, values: Values, node: Node, *, takes_keys: bool = False) -> Values:
        return values if _is_derived(values) else super().get_elements(values, node, takes_keys=takes_keys)

    def evaluate_operation(self, operation: Operation, frame: Frame | None) -> Values:
        return (_DERIVED,) if operation.operator == "arithmetic" else super().evaluate_operation(operation, frame)

    def evaluate_library_call(self, callee: External, call: Call, frame: Frame | None) -> Values:
        language = call.module.language
        operation = load_models(language, "operation").find(callee.path)
        model = load_models(language, "disclosure").find(callee.path)
        if (operation and operation.mode in ("measure", "derive")) or (model and model.mode == "mask"):
            return (_DERIVED,)
        if operation is None and call.receiver is None:
            # An undefined function transforms its arguments.
            is_derived = "." not in callee.path and bool(call.arguments)
        else:
            is_derived = (
                not operation and call.receiver is not None and _is_derived(self.evaluate(call.receiver, frame))
            )
        return (_DERIVED,) if is_derived else super().evaluate_library_call(callee, call, frame)


def _is_derived(values: Values) -> bool:
    return bool(values) and all(type(value) is AbstractString and value.text == _DERIVED.text for value in values)


def is_partial(operation: Model | None) -> bool:
    """Return whether the result of `operation` is a measure or a part of its operand."""
    return operation is not None and (
        operation.mode == "measure" or (operation.mode == "derive" and operation.arguments == ("receiver",))
    )
