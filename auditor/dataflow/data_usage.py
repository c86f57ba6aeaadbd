"""Finds where a piece of data ends up: in which library calls, and where it leaves the analyzed code."""

from collections.abc import Callable

from msgspec import Struct

from auditor.catalog.models import UNRESOLVED, load_models
from auditor.dataflow.arguments import RECEIVER, bind_parameter, get_positional, select_arguments
from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.forward import ForwardAnalysis, State, find_operand
from auditor.dataflow.values import ClassValue, External, FunctionValue, Step
from auditor.ir.nodes import Call, Index, Member, Name, Node, Parameter, Store

# The operations whose result holds the text of their operands.
_TEXT_MODES = frozenset({
    "strip", "lower", "upper", "concatenate", "join", "format", "printf", "replace", "url", "decode", "derive",
    "values", "items", "element", "get", "callback",
})  # fmt: skip


class DataUse(Struct, frozen=True):
    """The data is passed to the library function `path` by `call`, or without `call`, escapes at `flow.node`."""

    flow: Step
    # The access path at which the argument holds the data.
    fields: tuple[str, ...] = ()
    call: Call | None = None
    path: str = ""
    # A position, a keyword or `receiver`.
    slot: str = ""

    def is_selected_by(self, selector: str) -> bool:
        """Return whether the data is the argument or option `selector`. `0.host` is a field of argument 0."""
        if selector == "*":
            return self.slot != RECEIVER
        written = [".".join((self.slot, *self.fields)), *([".".join(self.fields)] if self.slot.isdigit() else [])]
        return any(choice in written and (not choice.isdigit() or not self.fields) for choice in selector.split("|"))


class DataUsage(Struct, frozen=True):
    uses: list[DataUse]
    # The flows that the step budget cut short.
    unfinished: list[Step]


def trace_data(
    call_graph: CallGraph, node: Node, *, follows_into: Callable[[Node, Node], bool] = lambda _part, _whole: True
) -> DataUsage:
    """Follow the value of `node`. `follows_into(part, whole)` decides whether a string built from it still counts."""
    analysis = DataAnalysis(call_graph, follows_into)
    analysis.start(node)
    analysis.run()
    return DataUsage(analysis.uses, [state.flow for state in analysis.unfinished])


class DataAnalysis(ForwardAnalysis):
    def __init__(
        self, call_graph: CallGraph, follows_into: Callable[[Node, Node], bool] = lambda _part, _whole: True
    ) -> None:
        super().__init__(call_graph.context)
        self._call_graph, self._follows_into = call_graph, follows_into
        self.uses: list[DataUse] = []

    def on_escape(self, state: State) -> None:
        self.uses.append(DataUse(state.flow, state.fields))

    def on_unused_export(self, state: State) -> None:
        self.on_escape(state)

    def on_concatenation(self, state: State, node: Node) -> None:
        if self._follows_into(state.node, node):
            self.move(state, node, ())

    def on_member(self, state: State, access: Member | Index | Store) -> None:
        call = access.parent
        if type(access) is Member and type(call) is Call and call.callee is access:
            self.pass_receiver(state, call)
        elif type(access) is Member:
            model = load_models(access.module.language, "operation").find(f"*.{access.name}")
            # The host of a URL that is split is among its first parts.
            if access.name in ("0", "1", "2") or (model is not None and model.mode == "view"):
                self.move(state, access)
        elif type(access) is Index:
            self.move(state, access)

    def flow_into(self, state: State, target: Node, fields: tuple[str, ...]) -> None:
        """An object whose `hostname` is assigned holds the value as a whole, as it does after parsing."""
        model = load_models(target.module.language, "operation").find(f"*.{fields[0]}") if len(fields) == 1 else None
        if model is not None and model.mode == "view" and type(target) is Name and target.variable is not None:
            self.flow_to_variable(State(state.flow, (), state.calls, state.tag), target.variable)
        super().flow_into(state, target, fields)

    def on_library_argument(self, state: State, call: Call, path: str, slot: str) -> None:
        language = call.module.language
        operation = load_models(language, "operation").find(path)
        is_built_in = path.startswith((UNRESOLVED, "AbstractString.", "Container."))
        is_environment = load_models(language, "environment").find(path.rpartition(".")[0]) is not None
        # A library's own `get` or `add` is not the method of a built-in container.
        if operation is not None and (is_built_in or not operation.options.get("built-in") or is_environment):
            if is_built_in and operation.options.get("ambiguous") and slot == "0" and path.startswith(UNRESOLVED):
                self.uses.append(DataUse(Step(call, state.flow), state.fields, call, path, slot))
            if not self.apply_operation(state, call, operation, slot) and operation.mode in _TEXT_MODES:
                operand = find_operand(operation, slot)
                is_template_argument = operation.mode in ("format", "printf") and operand != 0
                is_pattern = operation.mode in ("replace", "decode") and operand == 1
                if (operand is not None or is_template_argument) and not is_pattern:
                    self.on_concatenation(state, call)
            return
        if self._enter_callback(state, call, path, slot) or self._enter_partial(state, call, path, slot):
            return
        if path.startswith(UNRESOLVED) and self.enter_passed_functions(state, call, slot):
            return
        if slot == RECEIVER:
            if not state.fields:
                self.move(state, call, ())
            elif path.startswith("Container.") and state.fields[0].isdigit():
                self.on_escape(state)
            return
        for method in self._call_graph.find_methods(call.name, language) if path.startswith(UNRESOLVED) else ():
            self.enter_function(state, call, method, slot)
        self.uses.append(DataUse(Step(call, state.flow), state.fields, call, path, slot))

    def _enter_callback(self, state: State, call: Call, path: str, slot: str) -> bool:
        """Follow an argument of a call such as `to_thread(function, argument)` into `function`."""
        model = load_models(call.module.language, "callback").find(path)
        if model is None or model.mode == "bind" or not model.arguments[0][0].isdigit():
            return False
        callbacks = get_positional(call)[int(model.arguments[0][0]) :][:1]
        functions = [value for node in callbacks for value in self.types.evaluate(node) if type(value) is FunctionValue]
        for value in functions:
            self.enter_function(state, call, value.function, slot, int(model.arguments[1]))
        return bool(functions)

    def _enter_partial(self, state: State, call: Call, path: str, slot: str) -> bool:
        """Follow a keyword argument of the result of `partial(function)` into `function`."""
        model = load_models(call.module.language, "callback").find(path[:-2]) if path.endswith("()") else None
        if model is None or model.mode != "partial" or not slot.isidentifier():
            return False
        partials = [value.call for value in self.types.resolve_call(call) if type(value) is External and value.call]
        wrapped = (node for partial in partials for node in select_arguments(partial, model.arguments[0]))
        callees = [value for node in wrapped for value in self.types.evaluate(node)]
        known = [value for value in callees if type(value) in (FunctionValue, ClassValue)]
        self.pass_argument(state, call, slot, known)
        return 0 < len(known) == len(callees)

    def enter_passed_functions(self, state: State, call: Call, slot: str) -> bool:
        """Follow an argument of a called parameter into the functions passed for it. Return whether all are known."""
        variable = call.callee.variable if type(call.callee) is Name else None
        parameter = variable.definitions[0].value if variable and len(variable.definitions) == 1 else None
        if type(parameter) is not Parameter:
            return False
        sites, is_open = self._call_graph.find_call_sites(parameter.guard.function)
        if entered_sites := [site for site in sites if site.call in state.calls[-1:]]:
            sites, is_open = entered_sites, False
        bindings = [bind_parameter(parameter, site.call, site.skipped_arguments) for site in sites]
        arguments = [next((node for node, member in binding if member is None), None) for binding in bindings]
        values = [value for node in arguments if node for value in self.types.evaluate(node)]
        functions = [value for value in values if type(value) is FunctionValue]
        for value in functions:
            self.enter_function(state, call, value.function, slot, int(value.is_unbound))
        return not is_open and all(arguments) and 0 < len(functions) == len(values)
