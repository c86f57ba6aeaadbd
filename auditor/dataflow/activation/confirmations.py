"""Finds the calls that ask the user to agree to something."""

from collections.abc import Iterator

from auditor.catalog.models import load_models
from auditor.dataflow.activation.selector_names import load_words
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import FunctionValue, Scalar
from auditor.ir.nodes import Call, Function, Guard, Node, iterate_guards


class ConfirmationIndex:
    def __init__(self, types: Evaluator) -> None:
        self._types, self._program = types, types.program
        self._helpers: dict[Function, bool] = {}
        self._first_offsets: dict[Guard, int | None] = {}

    def calls_helper(self, call: Call) -> bool:
        """Return whether `call` invokes a function that prompts for yes or no and returns only truth values."""
        functions = [value.function for value in self._types.resolve_call(call) if type(value) is FunctionValue]
        return bool(functions) and all(map(self._is_helper, functions))

    def follows_confirmation(self, node: Node) -> bool:
        """Return whether `node` is in a branch that has asked for confirmation, and so records the answer."""
        offsets = (self._find_first_offset(guard) for guard in iterate_guards(node.guard) if guard.is_branch)
        return any(offset is not None and offset < node.start for offset in offsets)

    def _find_first_offset(self, branch: Guard) -> int | None:
        if branch not in self._first_offsets:
            calls = (call for call in self._iterate_calls(branch.function) if call.guard is branch)
            offsets = (call.end for call in calls if self._has_mode(call, "confirm") or self.calls_helper(call))
            self._first_offsets[branch] = min(offsets, default=None)
        return self._first_offsets[branch]

    def _is_helper(self, function: Function) -> bool:
        if function not in self._helpers:
            body, names = self._program.lower(function), load_models(function.module.language, "run").final_names
            has_answer = any(str(string.value).lower() in load_words("answers") for string in body.strings)
            calls = self._iterate_calls(function) if has_answer and not names.isdisjoint(body.references) else ()
            self._helpers[function] = any(
                call.name in names and self._has_mode(call, "prompt") for call in calls
            ) and all(type(value) is Scalar for node in body.returns[-1:] for value in self._types.evaluate(node.value))
        return self._helpers[function]

    def _has_mode(self, call: Call, mode: str) -> bool:
        return any(model.mode == mode for model in self._types.iterate_models(call, "run"))

    def _iterate_calls(self, function: Function) -> Iterator[Call]:
        for nodes in self._program.lower(function).references.values():
            yield from (node.parent for node in nodes if type(node.parent) is Call and node.parent.callee is node)
