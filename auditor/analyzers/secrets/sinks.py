"""Follows a credential or the environment forward to logs and HTTP responses."""

from typing import Literal

from msgspec import Struct

from auditor.analyzers.secrets.detection.names import is_credential_variable
from auditor.analyzers.secrets.origins import is_environment
from auditor.analyzers.secrets.provenance import is_partial
from auditor.catalog.models import UNRESOLVED, Model, load_models
from auditor.dataflow.arguments import RECEIVER, bind_parameter, get_keyword, select_arguments
from auditor.dataflow.data_usage import DataAnalysis
from auditor.dataflow.engine import Engine
from auditor.dataflow.forward import ANY_INDEX, ANY_KEY, State, find_operand
from auditor.dataflow.handlers import find_registration
from auditor.dataflow.program import get_receiver_owner
from auditor.dataflow.values import External, FunctionValue, is_unknown
from auditor.ir.nodes import (
    Assign,
    Call,
    Class,
    Function,
    Guard,
    Index,
    Member,
    Name,
    Node,
    Operation,
    Parameter,
    Return,
    Store,
    Variable,
)

MAX_RESPONSE_HELPER_DEPTH = 2
_LOG_LEVELS = ("debug", "info", "warn", "warning", "error")
# Besides the kinds of `Origin`: a value of the environment in an iteration, and the text of the whole environment.
_ITEM, _TEXT = "item", "text"


class Sink(Struct, frozen=True):
    # The call, or the `return` of a handler.
    node: Node
    kind: Literal["log", "response"]
    # From the origin to the argument of `node`.
    flow: list[Node]
    # The call through which the value entered the function of `node`.
    entry: Call | None


class SinkAnalysis(DataAnalysis):
    step_budget = 20_000

    def __init__(self, engine: Engine, *, is_confined: bool) -> None:
        """With `is_confined`, for weak evidence, a value is not followed into fields or to callers."""
        super().__init__(engine.call_graph)
        self._engine, self._is_confined = engine, is_confined
        self.sinks: list[Sink] = []
        # Each `return` of the value to a caller that did not pass it.
        self.returns: list[Sink] = []

    # Sinks

    def on_library_argument(self, state: State, call: Call, path: str, slot: str) -> None:
        language = call.module.language
        operation = load_models(language, "operation").find(path)
        model = load_models(language, "disclosure").find(path)
        mode = model.mode if model else ""
        if state.tag == "variable-name":
            self._use_variable_name(state, call, operation, slot)
        elif model and slot != RECEIVER and (kind := self._classify_call(call, model)):
            # A parameter that is named `log` is whatever function the callers pass.
            if not (path.startswith(UNRESOLVED) and self.enter_passed_functions(state, call, slot)):
                self._add_sink(state, call, kind)
        elif mode == "mask" or is_partial(operation) or (call.name == "get" and slot == RECEIVER and not state.fields):
            return
        elif state.tag == "environment" and not state.fields:
            if operation and mode != "keys":
                self._use_environment(state, call, operation, path, slot)
        elif operation is None and slot != RECEIVER and any(map(_is_log_method, state.calls)):
            # A harness's own logger hands the text to a file or a stream.
            self._add_sink(state, call, "log", is_assumed=True)
        elif (operation or slot != RECEIVER) and not (state.tag == _ITEM and call.name == "filter"):
            super().on_library_argument(state, call, path, slot)

    def _classify_call(self, call: Call, model: Model) -> Literal["log", "response"] | None:
        if model.mode == "response" or (model.mode == "response-method" and self._is_response(call.receiver)):
            return "response"
        streams = select_arguments(call, model.options["stream"]) if "stream" in model.options else []
        table = load_models(call.module.language, "disclosure")
        values = (value for stream in streams for value in self.types.evaluate(stream))
        is_redirected = streams and not any(type(value) is External and table.find(value.path) for value in values)
        return "log" if model.mode == "log" and not is_redirected else None

    def _is_response(self, node: Node | None, depth: int = 0) -> bool:
        """Return whether `node` is a parameter of an HTTP handler, or is obtained from one by methods and members."""
        while isinstance(node, Call | Member):
            node = node.receiver if isinstance(node, Call) else node.base
        variable = node.variable if type(node) is Name else None
        parameter = variable.definitions[0].value if variable and variable.definitions else None
        if type(parameter) is not Parameter:
            return False
        function, call_graph = parameter.guard.function, self._engine.call_graph
        if find_registration(call_graph, function, "route"):
            return True
        sites = call_graph.find_call_sites(function)[0] if depth < MAX_RESPONSE_HELPER_DEPTH else []
        bindings = (bind_parameter(parameter, site.call, site.skipped_arguments) for site in sites)
        return any(self._is_response(argument, depth + 1) for binding in bindings for argument, _ in binding)

    def on_return(self, state: State, node: Return) -> None:
        if state.tag != "variable-name" and not state.calls:
            self.returns.append(Sink(node, "response", state.flow.nodes, None))

    def find_handler_returns(self) -> list[Sink]:
        """Return those of `returns` that are in an HTTP handler."""

        def is_handler(function: Function) -> bool:
            # A framework that takes a method as a handler expects a response object, which is a sink of its own.
            searches_uses = type(function.owner) is not Class
            return (
                find_registration(self._engine.call_graph, function, "route", searches_uses=searches_uses) is not None
            )

        return [sink for sink in self.returns if is_handler(sink.node.guard.function)]

    def _add_sink(
        self, state: State, node: Node, kind: Literal["log", "response"], *, is_assumed: bool = False
    ) -> None:
        """`is_assumed` means that only the name of the enclosing method says that `node` is a sink."""
        flow, calls = state.flow.nodes, state.calls
        # The output of a harness's own logger is reported where its method is called.
        method = next((call for call in calls if _is_log_method(call) and (is_assumed or self._is_logger(call))), None)
        if method is not None and method in flow:
            node, flow, calls = method, flow[: flow.index(method)], calls[: calls.index(method)]
        self.sinks.append(Sink(node, kind, flow, calls[-1] if calls else None))

    def _is_logger(self, call: Call) -> bool:
        """Return whether the receiver of `call` has methods for several log levels, or has an unknown type."""
        receivers = self.types.evaluate(call.receiver) if call.receiver else ()
        methods = (self.types.get_member(receivers, name, call) for name in _LOG_LEVELS)
        level_count = sum(any(type(value) is FunctionValue for value in values) for values in methods)
        return level_count > 1 or all(map(is_unknown, receivers))

    # The environment

    def _use_variable_name(self, state: State, call: Call, operation: Model | None, slot: str) -> None:
        if operation is None or state.fields:
            return
        operand = operation.mode, find_operand(operation, slot)
        if operand == ("getenv", 0) or (operand == ("get", 1) and is_environment(self._engine, call.receiver)):
            self.move(state, call, (), "variable")

    def on_key(self, state: State, access: Index) -> None:
        if state.tag == "variable-name" and not state.fields and is_environment(self._engine, access.base):
            self.move(state, access, (), "variable")

    def _use_environment(self, state: State, call: Call, operation: Model, path: str, slot: str) -> None:
        if operation.mode in ("items", "values"):
            self.move(state, call, (ANY_INDEX, "1") if operation.mode == "items" else (ANY_INDEX,), _ITEM)
        elif operation.mode in ("identity", "mapping", "extend", "derive", "format", "printf"):
            super().on_library_argument(state, call, path, slot)

    def on_concatenation(self, state: State, node: Node) -> None:
        if state.tag != "variable-name":
            self.move(state, node, (), _TEXT if state.tag == "environment" else state.tag)

    def on_record_field(self, state: State, call: Call, definition: Class, name: str) -> None:
        """The generated text of a record shows each field, unless the class or the field replaces it."""
        members = {
            key: item for owner in self.types.get_hierarchy(definition) for key, item in owner.members.variables.items()
        }
        default = members[name].definitions[0].value
        is_hidden = (
            "__repr__" in members or "__str__" in members or (type(default) is Call and get_keyword(default, "repr"))
        )
        if not is_hidden and state.tag != "variable-name":
            self.move(state, call, (name, *state.fields))

    def on_member(self, state: State, access: Member | Index | Store) -> None:
        """A character of a credential, or one variable of the environment, is not followed."""
        if type(access) is Member and not access.name.isdigit():
            super().on_member(state, access)

    # Precision

    def is_followed(self, state: State) -> bool:
        node, previous = state.node, state.flow.previous
        if type(node) is Name and not state.fields and _is_tested(node, is_any_test=state.tag == _ITEM):
            return False
        # A key that is determined at runtime may select any other field.
        if type(node) is Index and node.key is not None and previous is not None and previous.node is node.base:
            return False
        return state.tag == _ITEM or ANY_KEY not in state.fields

    def get_unresolved_tag(self, state: State) -> None:
        return None

    def flow_to_field(self, state: State, definition: Class, name: str) -> None:
        if self._is_local(state):
            return
        if state.tag != "name" or not is_credential_variable(name):
            super().flow_to_field(state, definition, name)
            return
        # A read of this field in other code is an origin of its own.
        for read in self.program.find_nodes_within(definition, name):
            if type(read) is Member and get_receiver_owner(read.base) is definition:
                self.move(State(state.flow, state.fields, (), state.tag), read)

    def enter_function(self, state: State, call: Call, function: Function, slot: str, skipped: int = 0) -> None:
        if state.tag != "name" or not is_credential_variable(slot) or _is_log_method(call):
            super().enter_function(state, call, function, slot, skipped)

    def _is_local(self, state: State) -> bool:
        return self._is_confined or state.tag in ("variable-name", _ITEM)

    def flow_into(self, state: State, target: Node, fields: tuple[str, ...]) -> None:
        if state.tag != "variable-name" and not is_environment(self._engine, target):
            super().flow_into(state, target, fields)

    def flow_to_callers(self, state: State, function: Function, index: int = 0) -> None:
        if not self._is_local(state):
            super().flow_to_callers(state, function, index)


def _is_log_method(call: Call) -> bool:
    model = load_models(call.module.language, "disclosure").find(f"{UNRESOLVED}.{call.name}")
    return call.receiver is not None and model is not None and model.mode == "log"


def _is_tested(name: Name, *, is_any_test: bool) -> bool:
    """Return whether a test on the value selects this read, as `if not key` or `if len(key) < 8` does.

    With `is_any_test`, so does any condition after its definition, such as a filter on the variable's name.
    """
    definitions: tuple[Assign, ...] = name.definitions or ()
    guard: Guard | None = name.guard
    while guard is not None and all(guard is not definition.guard for definition in definitions):
        if is_any_test and (guard.test or guard.alternatives):
            return True
        if guard.test is not None and _is_excluding_test(guard.test, guard.expected, name.variable):
            return True
        guard = guard.parent
    return False


def _is_excluding_test(test: Node, expected: bool, variable: Variable | None) -> bool:
    """Return whether `variable` is empty, short or fails a predicate if `test` has the value `expected`."""
    if type(test) is Name:
        aliased = test.definitions[0].value if test.definitions and test.variable is not variable else None
        if type(aliased) is Call:
            return _is_excluding_test(aliased, expected, variable)
        return not expected and variable is not None and test.variable is variable
    if type(test) is Call:
        operands = [node for node in (test.receiver, *test.arguments[:1]) if type(node) is Name]
        return not expected and variable is not None and any(node.variable is variable for node in operands)
    if type(test) is not Operation or not test.operands:
        return False
    if test.operator == "not":
        return _is_excluding_test(test.operands[0], not expected, variable)
    if test.operator in ("and", "or"):
        return any(_is_excluding_test(operand, expected, variable) for operand in test.operands)
    measured = test.operands[0]
    operand = measured.base if type(measured) is Member else next(iter(getattr(measured, "arguments", ())), None)
    is_upper_bound = (b"<" in test.module.content.data[measured.end : test.operands[-1].start]) == expected
    return test.operator == "compare" and is_upper_bound and type(operand) is Name and operand.variable is variable
