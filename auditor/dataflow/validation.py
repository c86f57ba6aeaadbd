"""Decides whether a check that dominates a node restricts a value, by the rows of `rules/models/validator.toml`."""

from collections.abc import Iterator, Set

from auditor.catalog.models import Model, load_models
from auditor.dataflow.arguments import bind_parameter, get_argument_values, select_arguments
from auditor.dataflow.character_patterns import is_restrictive_pattern
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.forward import find_operation
from auditor.dataflow.values import AbstractString, External, FunctionValue, Value, iterate_tainted
from auditor.ir.nodes import (
    Assign,
    Call,
    Concatenation,
    Constant,
    Function,
    Guard,
    Index,
    Mapping,
    Member,
    Name,
    Node,
    Operation,
    Parameter,
    Pattern,
    Return,
    iterate_guards,
)

MAX_HELPER_DEPTH = 4
MAX_ALIAS_DEPTH = 12
# The operations whose result is restricted only if their operand is.
_PRESERVING_MODES = ("identity", "lower", "upper", "strip")

# A parameter or a set of definitions, then members. Expressions with equal paths have equal values.
type AccessPath = tuple[object, ...]


class Validation:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._types, self._program = evaluator, evaluator.types, evaluator.program
        self._paths: dict[Node, AccessPath] = {}
        self._conditions: dict[Guard | None, frozenset[object]] = {}
        self._calls: dict[Function, list[Call]] = {}

    def get_access_path(self, node: Node, depth: int = 0) -> AccessPath:
        if node not in self._paths:
            self._paths[node] = self._compute_access_path(node, depth + 1) if depth < MAX_ALIAS_DEPTH else (node,)
        return self._paths[node]

    def _compute_access_path(self, node: Node, depth: int) -> AccessPath:
        if type(node) is Member:
            return (*self.get_access_path(node.base, depth), node.name)
        if type(node) is Operation and node.operator in ("or", "??") and [*map(type, node.operands[1:])] == [Constant]:
            return self.get_access_path(node.operands[0], depth)
        if type(node) is Name:
            definitions = self._find_definitions(node)
            if len(definitions) == 1 and definitions[0].value is not None:
                return self.get_access_path(definitions[0].value, depth)
            return (frozenset(definitions) or node.variable or node.identifier,)
        if type(node) is Call and (model := find_operation(self._types, node)) and model.arguments:
            operands = [operand for selector in model.arguments[:2] for operand in select_arguments(node, selector)]
            if model.mode in _PRESERVING_MODES and len(operands) == 1:
                return self.get_access_path(operands[0], depth)
            if model.mode == "get" and len(operands) == 2 and type(operands[1]) is Constant:
                return (*self.get_access_path(operands[0], depth), operands[1].value)
        return (node,)

    def _find_definitions(self, name: Name) -> list[Assign]:
        return self._program.find_definitions(name.variable, name.definitions) if name.variable else []

    def is_validated(self, paths: Set[AccessPath], node: Node, depth: int = 0) -> bool:
        """Return whether every path of execution to `node` has restricted the value of one of `paths`."""
        if any(self._is_validating_guard(guard, paths, depth) for guard in iterate_guards(node.guard)):
            return True
        function, conditions = node.guard.function, self._get_conditions(node.guard)
        offset = node.end if type(node) is Return else node.start
        for call in self._list_calls(function):
            if call.end > offset:
                break
            if self._get_conditions(call.guard) <= conditions:
                if self._is_validating_call(call, None, paths, depth):
                    return True
            elif self._get_conditions(call.guard.parent) <= conditions and self._is_rejection(call, paths, depth):
                return True
        # A closure is created after the checks that dominate its definition.
        return not depth and function.guard.function.kind != "module" and self.is_validated(paths, function)

    def is_replaced_if_invalid(self, definition: Assign, others: list[Assign], use: Name) -> bool:
        """Return whether one of `others` replaces `definition` before `use` unless a check restricts its value."""
        conditions = self._get_conditions(use.guard)
        return definition.value is not None and any(
            other.guard.test is not None
            and self._get_conditions(other.guard.parent) <= conditions
            and definition.end <= other.guard.test.start < other.end <= use.start
            and self._is_validating_test(
                other.guard.test, not other.guard.expected, {self.get_access_path(definition.value)}, 0
            )
            for other in others
        )

    def _get_conditions(self, guard: Guard | None) -> frozenset[object]:
        """Return what `guard` requires. The code after a branch has copies of the guards of the arm that continues."""
        if guard not in self._conditions:
            self._conditions[guard] = frozenset(
                (inner.test, inner.expected, inner.alternatives) if inner.test or inner.alternatives else inner
                for inner in iterate_guards(guard)
            )
        return self._conditions[guard]

    def _list_calls(self, function: Function) -> list[Call]:
        """Return the named calls of `function` in the order in which they return."""
        if function not in self._calls:
            nodes = (node for references in self._program.lower(function).references.values() for node in references)
            calls = [call for node in nodes if type(call := node.parent) is Call and call.callee is node]
            self._calls[function] = sorted(calls, key=lambda call: call.end)
        return self._calls[function]

    def _is_rejection(self, call: Call, paths: Set[AccessPath], depth: int) -> bool:
        """Return whether `call` is the `abort()` of `if invalid: abort()`, which leaves only the other branch."""
        test, expected = call.guard.test, call.guard.expected
        if call.parent is not None or test is None or not self._is_validating_test(test, not expected, paths, depth):
            return False

        def is_exit(callee: Value) -> bool:
            if type(callee) is FunctionValue:
                return not self._program.lower(callee.function).returns
            return (model := _find_model(callee, call)) is not None and model.mode == "exit"

        return all(map(is_exit, self._types.resolve_call(call)))

    def _is_validating_guard(self, guard: Guard, paths: Set[AccessPath], depth: int) -> bool:
        if guard.alternatives:
            return all(
                any(self._is_validating_guard(inner, paths, depth) for inner in iterate_guards(branch, guard.parent))
                for branch in guard.alternatives
            )
        return guard.test is not None and self._is_validating_test(guard.test, guard.expected, paths, depth)

    def _is_validating_test(self, test: Node, expected: bool, paths: Set[AccessPath], depth: int) -> bool:
        """Return whether one of `paths` is restricted if `test` has the truth value `expected`."""
        if depth > MAX_HELPER_DEPTH:
            return False
        if type(test) is Name:
            definitions = self._find_definitions(test)
            value = definitions[0].value if len(definitions) == 1 else None
            is_alias = type(value) in (Operation, Call, Index)
            return value is not None and is_alias and self._is_validating_test(value, expected, paths, depth + 1)
        if type(test) is Call:
            return self._is_validating_call(test, expected, paths, depth)
        if type(test) is Index:
            return expected and test.key is not None and self._is_allowed_member(test.key, test.base, paths)
        if type(test) is not Operation or not test.operands:
            return False
        operator, operands = test.operator, test.operands
        if operator == "not":
            return self._is_validating_test(operands[0], not expected, paths, depth)
        if operator in ("and", "or"):
            combine = any if (operator == "and") == expected else all
            return combine(self._is_validating_test(operand, expected, paths, depth) for operand in operands)
        if operator == "in":
            return expected and self._is_allowed_member(operands[0], operands[1], paths)
        return operator in ("==", "!=") and any(
            self._is_validating_comparison(left, right, (operator == "==") == expected, paths, depth)
            for left, right in (operands, operands[::-1])
        )

    def _is_validating_comparison(
        self, left: Node, right: Node, is_equal: bool, paths: Set[AccessPath], depth: int
    ) -> bool:
        if is_equal and self._is_allowed_member(left, right, paths):
            return True
        if type(right) is Constant and (right.value is None or type(right.value) is bool):
            return self._is_validating_test(left, is_equal == bool(right.value), paths, depth)
        # `choices.indexOf(value) !== -1`
        is_negative = type(right) is Operation and right.operator == "arithmetic" and len(right.operands) == 1
        return is_negative and not is_equal and type(left) is Call and self._has_model(left, ("index",), paths)

    def _is_allowed_member(self, subject: Node, choices: Node, paths: Set[AccessPath]) -> bool:
        if self.get_access_path(subject) not in paths:
            return False
        values = self._evaluator.evaluate(choices)
        return not any(iterate_tainted(part for value in values for part in self._evaluator.flatten_value(value)))

    def _is_validating_call(self, call: Call, expected: bool | None, paths: Set[AccessPath], depth: int) -> bool:
        """`expected` is the truth value of the result, or None if only the return of `call` is known."""
        operands = map(self.get_access_path, (*get_argument_values(call), call.receiver or call.callee))
        if depth > MAX_HELPER_DEPTH or not any(path[: len(prefix)] == prefix for prefix in operands for path in paths):
            return False
        callees = self._types.resolve_call(call)
        if functions := [callee for callee in callees if type(callee) is FunctionValue]:
            return all(self._is_validating_function(callee, call, expected, paths, depth + 1) for callee in functions)
        if expected is None:
            return self._has_model(call, ("assertion",), paths)
        return expected and self._has_model(call, ("member", "pattern", "test"), paths)

    def _has_model(self, call: Call, modes: tuple[str, ...], paths: Set[AccessPath]) -> bool:
        model = next(filter(None, (_find_model(callee, call) for callee in self._types.resolve_call(call))), None)
        if model is None or model.mode not in modes:
            return False
        operands = [operand for selector in model.arguments for operand in select_arguments(call, selector)]
        if len(operands) != len(model.arguments) or self.get_access_path(operands[0]) not in paths:
            return False
        if model.mode in ("member", "index"):
            return len(call.arguments) <= len(operands) - ("receiver" in model.arguments) and self._is_allowed_member(
                operands[0], operands[1], paths
            )
        return model.mode != "pattern" or all(
            type(value) is AbstractString
            and value.is_exact
            and "m" not in get_pattern_flags(value)
            and is_restrictive_pattern(value.text, model.options.get("anchors", ""))
            for value in self._evaluator.evaluate(operands[1]) or (None,)
        )

    def _is_validating_function(
        self, callee: FunctionValue, call: Call, expected: bool | None, paths: Set[AccessPath], depth: int
    ) -> bool:
        body = self._program.lower(callee.function)
        inner = {path for parameter in body.parameters for path in self._translate(paths, parameter, callee, call)}
        returns = [
            node for node in body.returns if expected is None or _get_written_truth(node.value) != (not expected)
        ]
        return bool(inner and returns) and all(
            self.is_validated(inner, node, depth)
            or (expected is not None and self._is_validating_test(node.value, expected, inner, depth))
            for node in returns
        )

    def _translate(
        self, paths: Set[AccessPath], parameter: Parameter, callee: FunctionValue, call: Call
    ) -> Iterator[AccessPath]:
        for argument, member in bind_parameter(parameter, call, int(callee.is_unbound)):
            prefix = self.get_access_path(argument)
            yield from (
                (parameter, *path[len(prefix) :]) for path in paths if not member and path[: len(prefix)] == prefix
            )


def get_pattern_flags(pattern: AbstractString) -> str:
    """Return the flags of the regular expression literal that `pattern` is the text of."""
    flow = pattern.fragments[0].flow
    origin = flow.nodes[0] if flow else None
    return origin.source.rpartition("/")[2] if type(origin) is Pattern else ""


def _find_model(callee: Value, call: Call) -> Model | None:
    return load_models(call.module.language, "validator").find(callee.path) if type(callee) is External else None


def _get_written_truth(node: Node) -> bool | None:
    if type(node) is Constant:
        return bool(node.value)
    return True if type(node) in (Concatenation, Mapping) else None
