"""Evaluates path conditions for a run with no options, in a given environment."""

from collections import defaultdict
from functools import cached_property

from msgspec import Struct

from auditor.catalog.models import load_models
from auditor.dataflow.activation.comparisons import ComparisonEvaluator
from auditor.dataflow.forward import find_operation
from auditor.dataflow.values import External, Frame, Values, get_truth
from auditor.ir.nodes import Assign, Call, Constant, Guard, Member, Name, Node, Operation, Store, iterate_guards
from auditor.model.activation import Switch


class Truth(Struct, frozen=True):
    value: bool | None
    # The conditions that are false, if `value` is.
    false_guards: tuple[Guard, ...] = ()


_TRUE, _UNDECIDED = Truth(True), Truth(None)


class GuardEvaluator(ComparisonEvaluator):
    @cached_property
    def _truths(self) -> dict[int, dict[tuple[Guard, Frame | None], Truth]]:
        """The evaluated path conditions, by step budget."""
        return defaultdict(dict)

    @cached_property
    def _assumptions(self) -> dict[tuple[Node, Frame | None], bool | None]:
        """The truth value assumed for each test in evaluation that depends on itself. None once it is refuted."""
        return {}

    # The evaluator for the same run without the switch.
    _base: GuardEvaluator | None = None

    def with_switch(self, switch: Switch) -> GuardEvaluator:
        """Return an evaluator for the same run with `switch` set. It reuses the results that do not read it."""
        changed = GuardEvaluator(self._call_graph, self._triggers, self._environment, self)
        changed._overrides = {(switch.kind, switch.name): switch.value}
        changed.inherit_results(self, Switch(switch.kind, switch.name))
        changed._base = self
        return changed

    def compute(self, node: Node, frame: Frame | None) -> Values:
        values = super().compute(node, frame)
        if self._assumptions and (node, frame) in self._assumptions:
            if get_truth(values) != self._assumptions[node, frame]:
                self._assumptions[node, frame] = None
                self._provisional.clear()
                values = super().compute(node, frame)
            del self._assumptions[node, frame]
        return values

    def evaluate_guard(self, guard: Guard, frame: Frame | None = None) -> Truth:
        """Return whether the path condition `guard` holds."""
        chain: list[Guard] = []
        current: Guard | None = guard
        # Inside another evaluation, the inputs of each test must be recorded again.
        truths = {} if self.is_evaluating else self._truths[self.step_budget]
        while current is not None and (current, frame) not in truths:
            chain.append(current)
            current = current.parent
        truth = truths[current, frame] if current else _TRUE
        for current in reversed(chain):
            if truth.value is not False:
                own = self.evaluate_condition(current, frame)
                truth = truth if own.value else own
            truths[current, frame] = truth
        return truth

    def evaluate_condition(self, guard: Guard, frame: Frame | None) -> Truth:
        if guard.alternatives:
            truths = [self._evaluate_below(alternative, guard.parent, frame) for alternative in guard.alternatives]
            if any(truth.value is not False for truth in truths):
                return _TRUE if any(truth.value for truth in truths) else _UNDECIDED
            return Truth(False, tuple(false for truth in truths for false in truth.false_guards))
        if guard.test is None:
            return _UNDECIDED if guard.parent else _TRUE
        if self._base is not None and not self.is_evaluating:
            # All trials share the result of a test that does not read their switch.
            with self._base.use_budget(self.step_budget):
                self._base.evaluate(guard.test, frame)
        is_recursive = (guard.test, frame) in self._stack
        value = get_truth(self.evaluate(guard.test, frame))
        if is_recursive and self._assumptions.setdefault((guard.test, frame), not guard.expected) is (
            not guard.expected
        ):
            # The test depends on what it guards, which cannot have run before the test first passes.
            return Truth(False, (guard,))
        return _UNDECIDED if value is None else _TRUE if value == guard.expected else Truth(False, (guard,))

    def _evaluate_below(self, guard: Guard | None, ancestor: Guard | None, frame: Frame | None) -> Truth:
        truth = _TRUE
        while guard is not None and guard is not ancestor:
            own = self.evaluate_condition(guard, frame)
            if own.value is False:
                return own
            truth, guard = truth if own.value else own, guard.parent
        return truth

    def list_inputs(self, guard: Guard, frame: Frame | None = None) -> list[Switch]:
        """Return the switches that the test of `guard` reads."""
        if guard.test is None:
            return []
        self.evaluate(guard.test, frame)
        return sorted(self.inputs)

    def may_execute(self, node: Node, frame: Frame | None) -> bool:
        return self.evaluate_guard(node.guard, frame).value is not False

    def select_definitions(self, definitions: list[Assign], use: Name | None, frame: Frame | None) -> list[Assign]:
        """Drop each definition that cannot execute, or that a later one certainly replaces."""
        if len(definitions) == 1:
            return definitions
        use_guards = set(iterate_guards(use.guard)) if use else set()
        selected: list[Assign] = []
        definitions = [node for node in definitions if not self._triggers.is_unused(node.guard.function)] or definitions
        for definition in sorted(definitions, key=lambda node: node.start):
            own_frame = frame if frame and frame.function is definition.guard.function else None
            shared = next((guard for guard in iterate_guards(definition.guard) if guard in use_guards), None)
            truth = self._evaluate_below(definition.guard, shared, own_frame).value
            if truth and shared and use and definition.start < use.start:
                selected = [node for node in selected if node.guard.function is not definition.guard.function]
            if truth is not False:
                selected.append(definition)
        return selected

    def select_stores(self, stores: list[Store]) -> list[Store]:
        """Return the stores that replace every other value of a field, since a variable that is set demands them."""
        demanded = [store for store in stores if self.is_live(store) and self._is_demanded(store)]
        others = [store for store in stores if store not in demanded]
        return [store for store in demanded if self._takes_effect(store, others)]

    def _takes_effect(self, store: Store, others: list[Store]) -> bool:
        """Return whether `store` has a caller, and its function neither tests the field first nor overwrites it."""
        function = store.guard.function
        if function.kind != "module" and not self._triggers.find_edges(function):
            return False
        own_tests = {guard.test for guard in iterate_guards(store.guard)}
        reads = self.program.lower(function).references.get(str(store.key), ())
        if any(type(node) is Member and not node.parent and node.start < store.start for node in {*reads} - own_tests):
            return False
        later = (other for other in others if other.guard.function is function and other.start > store.start)
        return not any(self.evaluate_guard(other.guard).value for other in later)

    def _is_demanded(self, store: Store) -> bool:
        guard, outer, self.inputs = store.guard, self.inputs, frozenset()
        if guard.is_branch and guard.test is not None:
            is_true = self.evaluate_condition(guard, None).value is True
        else:
            is_true = self._reads_environment(store.value) and get_truth(self.evaluate(store.value)) is not None
        inputs, self.inputs = self.inputs, outer | self.inputs
        return is_true and any(map(self.is_set, inputs)) and self.may_execute(store, None)

    def _reads_environment(self, node: Node) -> bool:
        """Return whether the expression `node` itself calls or indexes the environment."""
        if type(node) is Operation:
            return any(map(self._reads_environment, node.operands))
        language = node.module.language
        if type(node) is Member:
            paths = (value.path for value in self.types.evaluate(node.base) if type(value) is External)
            return any(map(load_models(language, "environment").find, paths))
        if type(node) is not Call:
            return False
        model = find_operation(self.types, node)
        operands = (node.callee, *filter(None, [node.receiver]), *node.arguments)
        return (model is not None and model.mode == "getenv") or any(map(self._reads_environment, operands))


def is_main_guard(guard: Guard) -> bool:
    """Return whether `guard` is `__name__ == "__main__"`."""
    test = guard.test
    operands = test.operands if type(test) is Operation and test.operator == "==" and guard.expected else []
    return any(type(operand) is Constant and operand.value == "__main__" for operand in operands)
