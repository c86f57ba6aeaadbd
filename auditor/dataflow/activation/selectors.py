"""Recognizes a branch that is taken for a single named command or setting, such as `provider == "acme"`."""

from auditor.catalog.models import load_models
from auditor.dataflow.activation.declared_defaults import DefaultIndex
from auditor.dataflow.activation.guards import GuardEvaluator
from auditor.dataflow.activation.selector_names import get_selector_kind, get_selector_name
from auditor.dataflow.arguments import get_argument_values
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import External, get_texts
from auditor.ir.nodes import Call, Constant, Guard, Member, Name, Node, Operation, Sequence
from auditor.model.activation import Switch
from auditor.project.entry_points.invocations import find_started_arguments


class SelectorIndex:
    """The names in `rules/models/selector.toml` count only where evaluation does not find the selector's value."""

    def __init__(self, values: Evaluator) -> None:
        self._values, self._defaults = values, DefaultIndex(values.types)
        self._selections: dict[tuple[Node, bool], Switch | None] = {}

    def find_selection(self, guard: Guard | None, guards: GuardEvaluator) -> Switch | None:
        """Return the command or the value of a setting that the path condition `guard` requires."""
        while guard is not None:
            switch = self._read_test(guard.test, guard.expected) if guard.test else None
            if switch and guards.evaluate_condition(guard, None).value is None:
                return switch
            guard = guard.parent
        return None

    def _read_test(self, test: Node, expected: bool) -> Switch | None:
        if (test, expected) not in self._selections:
            # A variable may be defined by itself.
            self._selections[test, expected] = None
            self._selections[test, expected] = self._find_required_value(test, expected)
        return self._selections[test, expected]

    def _find_required_value(self, test: Node, expected: bool) -> Switch | None:
        if type(test) is Call and test.receiver is not None and test.arguments and expected:
            model = load_models(test.module.language, "operation").find(f"*.{test.name}")
            return self._create_switch(test.receiver, test.arguments[0]) if model and model.mode == "prefix" else None
        if type(test) is Name and test.definitions and len(test.definitions) == 1 and test.definitions[0].value:
            return self._read_test(test.definitions[0].value, expected)
        if type(test) is not Operation or not test.operands:
            return None
        operator, operands = test.operator, test.operands
        if operator == "not":
            return self._read_test(operands[0], not expected)
        if operator in ("and", "or"):
            switches = [self._read_test(operand, expected) for operand in operands]
            needs_every_operand = (operator == "and") == expected
            return next(filter(None, switches), None) if needs_every_operand or all(switches) else None
        if len(operands) == 2 and operator in (("==", "in") if expected else ("!=",)):
            return self._create_switch(*operands) or (
                None if operator == "in" else self._create_switch(*reversed(operands))
            )
        return None

    def _create_switch(self, selector: Node, compared: Node) -> Switch | None:
        items = compared.items if type(compared) is Sequence else [compared]
        literals = [item.value for item in items if type(item) is Constant and isinstance(item.value, str)]
        if not literals or len(literals) < len(items) or not all(literals):
            return None
        kind = get_selector_kind(selector)
        if not kind or any(text.startswith(tuple(literals)) for text in self._list_known_values(selector)):
            return None
        name, language = get_selector_name(selector), selector.module.language
        if kind == "command":
            is_started = not find_started_arguments(self._values.program.project).isdisjoint(literals)
            is_sent = type(selector) is Member and any(
                self._defaults.is_written(name, literal, language) for literal in literals
            )
            return None if is_started or is_sent else Switch("command", literals[0])
        is_default = any(self._defaults.is_default(name, literal, language) for literal in literals)
        return None if is_default else Switch("setting", name, literals[0])

    def _list_known_values(self, selector: Node) -> list[str]:
        """Include the literals that a library call receives, one of which may be the default of a lookup."""
        values = self._values.evaluate(selector)
        calls = (value.call for value in values if type(value) is External and value.call)
        literals = (node for call in calls for node in get_argument_values(call) if type(node) is Constant)
        return [*get_texts(values), *(str(node.value) for node in literals)]
