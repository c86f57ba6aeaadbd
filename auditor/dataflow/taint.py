"""Backward evaluation in which the input of a handler is an unknown fragment whose `source` is the handler's kind."""

from collections.abc import Callable, Iterable
from functools import partial

from auditor.catalog.models import UNRESOLVED, Model, load_models
from auditor.dataflow.arguments import get_argument_values, select_arguments
from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.character_patterns import matches_every_metacharacter
from auditor.dataflow.dispatch import DispatchIndex
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.handler_inputs import (
    find_source_models,
    get_annotation,
    is_closed_field,
    is_input_parameter,
    list_dependencies,
)
from auditor.dataflow.handlers import HandlerKind, Registration, find_registration
from auditor.dataflow.library_callbacks import evaluate_callback_arguments, evaluate_event_arguments
from auditor.dataflow.memoization import CallSite
from auditor.dataflow.program import is_assigned
from auditor.dataflow.validation import Validation, get_pattern_flags
from auditor.dataflow.values import (
    UNKNOWN,
    AbstractString,
    Container,
    External,
    Fragment,
    Frame,
    FunctionValue,
    Value,
    Values,
    concatenate,
    create_string,
    derive_unknown,
    extend_flows,
    get_exact_text,
    iterate_tainted,
    join_values,
    to_string,
)
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Assign, Call, Class, Function, Member, Name, Node, Parameter, Pattern, Return, Store

# The `source` of input that a check has restricted, and the suffix of the `source` of input that is quoted as a word.
VALIDATED, QUOTED = "validated", " quoted"
MAX_STRINGS = 6
MAX_METHOD_CANDIDATES = 3
MAX_COMPARED_DEFINITIONS = 8
_HANDLER_KINDS: tuple[HandlerKind, ...] = ("route", "tool")
_ESCAPED_QUOTES = ("'\\''", "'\"'\"'")


class TaintEvaluator(Evaluator):
    def __init__(self, call_graph: CallGraph, step_budget: int) -> None:
        types = call_graph.context.types
        super().__init__(types.program, types, call_graph)
        self._call_graph, self._validation = call_graph, Validation(self)
        self._dispatches = DispatchIndex(call_graph)
        self._registrations: dict[tuple[Function, HandlerKind], Registration | None] = {}
        self.step_budget = step_budget
        self._dependents: dict[str, set[str]] = {}

    @property
    def tracks_taint(self) -> bool:
        return True

    def join(self, groups: Iterable[Iterable[Value]]) -> Values:
        """Keep few strings, since only the text around input matters. Each source keeps at least one."""
        values = join_values(groups)
        if len(values) <= MAX_STRINGS:
            return values
        strings: dict[tuple[object, ...], AbstractString] = {}
        for value in values:
            if type(value) is AbstractString:
                strings.setdefault((value.text, *(part.source for part in value.fragments)), value)
        kept = sorted(strings.values(), key=lambda string: not any(iterate_tainted([string])))
        omitted = derive_unknown(kept[MAX_STRINGS:]) if len(kept) > MAX_STRINGS else ()
        return (*kept[:MAX_STRINGS], *omitted, *(value for value in values if type(value) is not AbstractString))

    def extend_flows(self, values: Values, node: Node) -> Values:
        return extend_flows(values, node) if any(iterate_tainted(values)) else values

    def evaluate_key(self, key: Node, frame: Frame | None) -> Values:
        return self.types.evaluate(key)

    def find_call_sites(self, callee: Function | Class) -> tuple[list[CallSite], bool]:
        """A call that matches by method name alone counts only if its module and the method's share an importer."""
        sites, is_open = super().find_call_sites(callee)
        if is_open and type(callee) is Function:
            sites = [*sites, *self._dispatches.find_call_sites(callee)]
        return [site for site in sites if site.is_resolved or self._is_linked(site.call, callee)], is_open

    def _is_linked(self, call: Call, callee: Node) -> bool:
        return not self._find_dependents(call.module.path).isdisjoint(self._find_dependents(callee.module.path))

    def _find_dependents(self, path: str) -> set[str]:
        """Return `path` and the files that import it transitively."""
        if path not in self._dependents:
            dependents, pending = self._dependents.setdefault(path, {path}), [path]
            while pending:
                importers = self.program.importers.get(pending.pop(), {}).keys() - dependents
                dependents |= importers
                pending += importers
        return self._dependents[path]

    def compute(self, node: Node, frame: Frame | None) -> Values:
        if type(node) is Pattern:
            return (create_string(node.expression, node),)
        values = super().compute(node, frame)
        if type(node) is Member and UNKNOWN in values:
            # A response whose client is of unknown type.
            model = load_models(node.module.language, "source").find(f"{UNRESOLVED}.{node.name}")
            if model is not None and model.mode == "tool":
                return (create_string(UNKNOWN_SEGMENT, node, model.mode),)
        # The input inside a container is only evaluated later, where a check on the container is out of sight.
        is_returned = type(node) is Name and type(node.parent) is Return and node.guard.is_branch
        if is_returned and Container in map(type, values) and self._is_validated(node):
            values = self.join([(UNKNOWN if type(value) is Container else value for value in values)])
        if type(node) not in (Name, Member, Call) or not any(iterate_tainted(values)):
            return values
        if type(node) is Member and is_closed_field(self.types, node):
            return _map_sources(values, lambda _: VALIDATED)
        return self.apply_checks(values, node)

    def _is_validated(self, node: Node) -> bool:
        return self._validation.is_validated({self._validation.get_access_path(node)}, node)

    def apply_checks(self, values: Values, node: Node) -> Values:
        """Mark the input in `values` that a check restricts on every path of execution to `node`."""

        def get_source(fragment: Fragment) -> str:
            nodes = fragment.flow.nodes if fragment.flow and fragment.source != VALIDATED else []
            local = (step for step in nodes if type(step) in (Name, Member, Call) and _is_visible(step, node))
            paths = set(map(self._validation.get_access_path, local))
            return VALIDATED if paths and self._validation.is_validated(paths, node) else fragment.source

        return _map_sources(values, get_source)

    def select_definitions(self, definitions: list[Assign], use: Name | None, frame: Frame | None) -> list[Assign]:
        if use is None or not 1 < len(definitions) <= MAX_COMPARED_DEFINITIONS:
            return definitions
        return [node for node in definitions if not self._validation.is_replaced_if_invalid(node, definitions, use)]

    def is_validated_item(self, container: Node, key: str) -> bool:
        """Return whether a check that dominates `container` restricts its item `key`."""
        return self._validation.is_validated({(*self._validation.get_access_path(container), key)}, container)

    # Sources

    def find_registration(self, function: Function, kind: HandlerKind) -> Registration | None:
        if (function, kind) not in self._registrations:
            registration = find_registration(self._call_graph, function, kind)
            if registration is None and kind == "route" and self._call_graph.find_uses(function).escapes:
                registration = find_registration(self._call_graph, function, "dependency")
            self._registrations[function, kind] = registration
        return self._registrations[function, kind]

    def evaluate_parameter(self, parameter: Parameter, frame: Frame | None) -> Values:
        function = parameter.guard.function
        for kind in _HANDLER_KINDS if frame is None or frame.function is not function else ():
            registration = self.find_registration(function, kind)
            if registration and is_input_parameter(self._call_graph, parameter, registration):
                return (create_string(UNKNOWN_SEGMENT, parameter, kind),)
            if registration and (dependencies := list_dependencies(self.types, parameter)):
                return self.join(self.evaluate_returns(dependency, None) for dependency in dependencies)
        emitted = evaluate_event_arguments(self, parameter) if frame is None or frame.function is not function else []
        return self.join([super().evaluate_parameter(parameter, frame), *emitted])

    def get_external(self, path: str, node: Node, call: Call | None = None, frame: Frame | None = None) -> Values:
        model = load_models(node.module.language, "source").find(path)
        if model is not None and model.mode in _HANDLER_KINDS:
            return (create_string(UNKNOWN_SEGMENT, node, model.mode),)
        return super().get_external(path, node, call, frame)

    def get_external_member(self, base: External, name: str, node: Node) -> Values:
        language = node.module.language
        model = load_models(language, "source").find(base.path)
        if model is None or model.mode != "storage":
            return super().get_external_member(base, name, node)
        paths = self.program.find_paths(name, language)
        nodes = (item for path in paths for item in self.program.find_nodes(path, name, is_assigned))
        stores = [item for item in nodes if type(item) is Store and base in self.types.evaluate(item.base)]
        values = self.join(self.extend_flows(self.evaluate(store.value), store) for store in stores)
        return values or super().get_external_member(base, name, node)

    def derive_member(self, base: AbstractString, name: str) -> Values:
        origin, *steps = flow.nodes if (flow := base.fragments[0].flow) and base.fragments[0].source else [None]
        if origin is not None and base.fragments[0].source == "route":
            model = load_models(origin.module.language, "source").find(f"request.{name}")
            if model and not any(type(step) in (Member, Call) for step in steps) and self._is_request_object(origin):
                return (UNKNOWN,)
        return super().derive_member(base, name)

    def _is_request_object(self, origin: Node) -> bool:
        """Return whether the source `origin` is a framework's request, as opposed to data that the client sent."""
        registration = self.find_registration(origin.guard.function, "route") if type(origin) is Parameter else None
        if type(origin) is not Parameter or registration is None or "input" in registration.model.options:
            return True
        annotation = get_annotation(origin)
        return annotation is None or any(
            model.mode == "request" for model in find_source_models(self.types, annotation)
        )

    # Propagation

    def evaluate_external_argument(self, parameter: Parameter, default: Values) -> Values:
        groups = evaluate_callback_arguments(self, self._call_graph, parameter)[0]
        return self.join([super().evaluate_external_argument(parameter, default), *groups])

    def evaluate_library_call(self, callee: External, call: Call, frame: Frame | None) -> Values:
        language = call.module.language
        for kind in ("sanitizer", "propagator"):
            model = load_models(language, kind).find(callee.path)
            if model is not None and (values := self._apply_model(model, call, frame)):
                return values
        values = super().evaluate_library_call(callee, call, frame)
        if load_models(language, "operation").find(callee.path) and not any(
            type(value) is External for value in values
        ):
            return values
        if callee.path.startswith(UNRESOLVED) and call.receiver is not None:
            return self.join([values, *self._invoke_methods(call, frame)])
        # A library function may return its arguments. A method of a library object, such as a client, looks them up.
        operands = [*filter(None, [call.receiver]), *(get_argument_values(call) if "()" not in callee.path else ())]
        derived = self._derive(self.evaluate(node, frame) for node in operands)
        return values if derived == (UNKNOWN,) else derived

    def _invoke_methods(self, call: Call, frame: Frame | None) -> list[Values]:
        """Return the results of the methods that a call on a receiver of unknown type may invoke."""
        methods = self._call_graph.find_methods(call.name, call.module.language) if call.arguments else []
        if not 0 < len(methods) <= MAX_METHOD_CANDIDATES:
            return []
        if self._derive(self.evaluate(node, frame) for node in get_argument_values(call)) == (UNKNOWN,):
            return []
        frames = (self.create_frame(method, call, frame) for method in methods)
        return [self.evaluate_returns(inner.function, inner) for inner in frames if inner]

    def _derive(self, groups: Iterable[Values]) -> Values:
        return derive_unknown(part for values in groups for value in values for part in self.flatten_value(value))

    def _apply_model(self, model: Model, call: Call, frame: Frame | None) -> Values:
        """Return the result of `call` by a sanitizer or propagator row; empty if the row does not decide it."""
        nodes = (node for selector in model.arguments for node in select_arguments(call, selector))
        operands = [] if model.mode == "thread" else [self.evaluate(node, frame) for node in nodes]
        separator = (create_string("/"),)
        match model.mode:
            case "opaque":
                return (UNKNOWN,)
            case "identity":
                return self.join(operands)
            case "derive":
                return self._derive(operands)
            case "quote":
                return self.join(self._quote(value) for values in operands for value in values)
            case "replace" if len(operands) == 3:
                return self._evaluate_replacement(model, *operands)
            case "path" if operands:
                return concatenate([part for values in operands for part in (separator, values)][1:])
            case "absolute-path":
                return concatenate([separator, self._derive(operands)])
            case "iteration" if call.arguments:
                return self._map_items(self.evaluate(call.arguments[0], frame), operands, call)
        return ()

    def _quote(self, value: Value) -> Values:
        """Quote a string as one word, or each item of a sequence."""
        items = map(self.evaluate_item, self.list_items(value)) if type(value) is Container else [(value,)]
        words = (_map_sources(tuple(map(to_string, item)), _get_quoted_source) for item in items)
        return concatenate([part for word in words for part in ((create_string(" "),), word)][1:])

    def _evaluate_replacement(self, model: Model, subject: Values, pattern: Values, replacement: Values) -> Values:
        text, flag = get_exact_text(pattern), model.options.get("flag", "")
        if text is None or flag not in get_pattern_flags(to_string(pattern[0])):
            return ()
        subject = self.join(map(self.flatten_value, subject))
        if text == "'" and get_exact_text(replacement) in _ESCAPED_QUOTES:
            return _map_sources(subject, _get_quoted_source)
        is_removed = get_exact_text(replacement) in ("", "_", "-", ".") and matches_every_metacharacter(text)
        return _map_sources(subject, lambda _: VALIDATED) if is_removed else ()

    def _map_items(self, callbacks: Values, collections: list[Values], call: Call) -> Values:
        table = load_models(call.module.language, "sanitizer")
        items = self._derive(collections)

        def apply_callback(callback: Value) -> Values:
            if type(callback) is FunctionValue:
                return self.evaluate_returns(callback.function, None)
            model = table.find(callback.path) if type(callback) is External else None
            return items if model is None else _map_sources(items, _get_quoted_source) if model.mode == "quote" else ()

        return self.join(map(apply_callback, callbacks)) or (UNKNOWN,)


def _get_quoted_source(fragment: Fragment) -> str:
    return fragment.source + QUOTED if fragment.source in _HANDLER_KINDS else fragment.source


def _is_visible(step: Node, node: Node) -> bool:
    """Return whether `step` is in the function of `node` or in one that encloses it."""
    outer = step.guard.function
    return outer.owner_module is node.module and outer.start <= node.start <= outer.end


def _map_sources(values: Values, get_source: Callable[[Fragment], str]) -> Values:
    return tuple(map(partial(_map_value_sources, get_source=get_source), values))


def _map_value_sources(value: Value, get_source: Callable[[Fragment], str]) -> Value:
    if type(value) is not AbstractString or not any(part.source for part in value.fragments):
        return value
    parts = (Fragment(part.text, part.flow, get_source(part)) if part.source else part for part in value.fragments)
    return AbstractString(value.text, tuple(parts))
