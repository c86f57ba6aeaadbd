"""Evaluates what a default run reads: its environment, options and settings, and an empty home directory."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain

from auditor.catalog.data import load_data
from auditor.catalog.models import Model, load_models
from auditor.dataflow.activation.confirmations import ConfirmationIndex
from auditor.dataflow.activation.options import OptionIndex
from auditor.dataflow.activation.settings_classes import find_field_variable, find_settings_model, find_validated_class
from auditor.dataflow.activation.triggers import TriggerIndex
from auditor.dataflow.arguments import get_argument_values, select_arguments
from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.environment_writes import EnvironmentWrite, find_environment_writes
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.memoization import CallSite
from auditor.dataflow.option_calls import Option
from auditor.dataflow.values import (
    FALSE,
    NULL,
    TRUE,
    UNKNOWN,
    AbstractString,
    External,
    Frame,
    Instance,
    Scalar,
    Value,
    Values,
    concatenate,
    create_scalar,
    create_string,
    get_exact_text,
    join_values,
)
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Call, Class, Constant, Function, Member, Name, Node, Operation, Parameter, Store
from auditor.model.activation import UNSET, Switch, SwitchKind
from auditor.project.entry_points.invocations import find_started_arguments

# The taint sources of values that the user supplies: the argument vector, its parsed form, and an answer to a prompt.
ARGUMENTS_SOURCE, _PARSED_OPTIONS, ANSWER_SOURCE = "arguments", "parsed-options", "answer"
# A path in the home directory, and the content of a file there, which does not exist.
_HOME, _ABSENT = "home", "absent"
SAVED_SETTINGS = Switch("setting", "in a saved file")
# A value of which only its truth is known.
_TRUTHY = create_string(f" {UNKNOWN_SEGMENT}")
MAX_GUARD_ALTERNATIVES = 12

type Overrides = Mapping[tuple[SwitchKind, str], str]


class InputEvaluator(Evaluator):
    step_budget = 400
    is_path_sensitive = True
    follows_aliases = False

    def __init__(
        self,
        call_graph: CallGraph,
        triggers: TriggerIndex,
        environment: Mapping[str, tuple[str | None, ...]],
        base: InputEvaluator | None = None,
    ) -> None:
        """`environment` has the values that each variable may have, with None for unset."""
        super().__init__(call_graph.context.types.program, call_graph.context.types, call_graph)
        self._call_graph, self._triggers, self._environment = call_graph, triggers, environment
        self._options: OptionIndex = base._options if base else OptionIndex(call_graph)
        self._writes: dict[str, list[EnvironmentWrite]] = base._writes if base else {}
        self._overrides: Overrides = {}
        # The options and settings that have been read with a truth value.
        self.flags: set[Switch] = base.flags if base else set()
        self._confirmations: ConfirmationIndex = base._confirmations if base else ConfirmationIndex(self.types)

    def is_live(self, node: Node) -> bool:
        if not self._triggers.is_in_default_run(node.module.path) or self._triggers.is_unused(node.guard.function):
            return False
        values = [node.value] if type(node) is Store else get_argument_values(node) if type(node) is Call else []
        sets_flag = any(type(value) is Constant and value.value is True for value in values)
        return not (sets_flag and self._confirmations.follows_confirmation(node))

    @property
    def tracks_taint(self) -> bool:
        return True

    def join(self, groups: Iterable[Iterable[Value]]) -> Values:
        """One unknown alternative decides no test, so the remaining ones are not evaluated."""
        values: dict[Value, None] = {}
        for group in groups:
            values.update(dict.fromkeys(group))
            if UNKNOWN in values or len(values) > MAX_GUARD_ALTERNATIVES:
                return (UNKNOWN,)
        # Reading an absent file raises, so the value is one of the others.
        return tuple(value for value in values if _get_source(value) != _ABSENT) or tuple(values)

    def assume_present(self, value: Value, operation: Operation) -> Value:
        return _TRUTHY if operation.operator == "or" else value

    def read_switch(self, switch: Switch, values: Values) -> Values:
        self.inputs |= {switch}
        if TRUE in values or FALSE in values:
            self.flags.add(switch)
        override = self._overrides.get((switch.kind, switch.name))
        if override is None:
            return values
        if override == UNSET:
            return (NULL,)
        is_boolean = switch.kind != "env" and override in ("true", "false")
        return (create_scalar(override == "true") if is_boolean else create_string(override),)

    def read_environment(self, name: str, node: Node) -> Values:
        if name not in self._environment and name in ("HOME", "USERPROFILE"):
            return (create_string(UNKNOWN_SEGMENT, None, _HOME),)
        if name not in self._environment and name in _load_ambient_variables():
            return (UNKNOWN,)
        deployed = tuple(NULL if text is None else create_string(text) for text in self._environment.get(name, (None,)))
        values = self.read_switch(Switch("env", name), deployed)
        if name not in self._writes:
            self._writes[name] = list(find_environment_writes(self.types, name))
        writes = [write for write in self._writes[name] if write.overrides or NULL in values]
        return join_values(
            [values, *(self.evaluate(write.value) for write in writes if self.may_execute(write.node, None))]
        )

    def find_call_sites(self, callee: Function | Class) -> tuple[list[CallSite], bool]:
        """An entry point is evaluated as the user starts it. The calls that it makes of itself pass its options on."""
        if self._triggers.is_entry(callee):
            return [], True
        # Every construction of a settings class is worth reading, however many there are.
        is_settings = type(callee) is Class and find_settings_model(self.types, callee)
        return self._call_graph.find_call_sites(callee) if is_settings else super().find_call_sites(callee)

    def has_defaults(self, definition: Class) -> bool:
        return self._triggers.is_entry(definition)

    def is_constructed_elsewhere(self, definition: Class) -> bool:
        is_read_in_full = self._triggers.is_entry(definition) or find_settings_model(self.types, definition)
        return not is_read_in_full and self._call_graph.has_many_calls(definition)

    def evaluate_field_default(self, name: str, values: Values, definition: Class) -> Values:
        variable = definition.members.variables.get(name)
        is_field = variable is None or definition.has_instance_initializers or variable.definitions[0].annotation
        is_declared = is_field or definition.is_struct
        is_setting = is_declared and all(type(value) is Scalar for value in values) and not name.startswith(("_", "#"))
        is_setting = is_setting and not any(switch.kind == "option" for switch in self.inputs)
        # A field that the object's own methods set to a constant is its state.
        stores = self.program.find_receiver_stores(definition, name) if is_setting else ()
        is_setting = is_setting and not any(type(store.value) is Constant for store in stores)
        values = self.read_switch(Switch("setting", name), values) if is_setting else values
        if not (source := find_field_variable(self.types, definition, name)):
            return values
        annotation = variable.definitions[0].annotation if variable else None
        return self._apply_variable(
            source, values, definition, is_text=bool(annotation and "bool" not in annotation.source)
        )

    def evaluate_member(self, member: Member, frame: Frame | None) -> Values:
        owner = find_validated_class(self.types, member)
        return (Instance(owner),) if owner else super().evaluate_member(member, frame)

    def evaluate_parameter(self, parameter: Parameter, frame: Frame | None) -> Values:
        is_passed = frame is not None and frame.function is parameter.guard.function
        option = None if is_passed else self._options.find_parameter_option(parameter)
        if option is None and not is_passed and self._options.is_options_parameter(parameter):
            return (create_string(UNKNOWN_SEGMENT, parameter, _PARSED_OPTIONS),)
        if option is None:
            return super().evaluate_parameter(parameter, frame)
        return self._read_option(option, parameter)

    def evaluate_external_argument(self, parameter: Parameter, default: Values) -> Values:
        # Only of an entry point is it known that its caller passes no options.
        if not default or not self._triggers.is_entry(parameter.guard.function):
            return (*default, UNKNOWN)
        return self.read_switch(Switch("setting", parameter.name), default)

    def _read_option(self, option: Option, node: Node) -> Values:
        values = self.read_switch(
            option.switch, self.evaluate(option.default) if option.default else option.implicit_default
        )
        if option.switch.kind == "command":
            values += tuple(map(create_string, sorted(find_started_arguments(self.program.project))))
        if option.is_negated and (option.switch.kind, option.switch.name) in self._overrides:
            return (create_scalar(values != (TRUE,)),)
        return self._apply_variable(option.variable, values, node)

    def _apply_variable(self, name: str, values: Values, node: Node, *, is_text: bool = False) -> Values:
        """Return the parsed value of the environment variable `name` if it is set, and otherwise `values`."""
        text = get_exact_text(self.read_environment(name, node)) if name else None
        if text is None or text == NULL.text:
            return values
        if is_text and values == (NULL,):
            return (create_string(text),)
        is_flag = all(type(value) is Scalar for value in values) and text.lower() in BOOLEAN_WORDS
        return (BOOLEAN_WORDS[text.lower()] if is_flag else create_string(text),)

    def get_external(self, path: str, node: Node, call: Call | None = None, frame: Frame | None = None) -> Values:
        model = load_models(node.module.language, "option").find(path)
        if model is not None and model.mode == "arguments":
            return (create_string(UNKNOWN_SEGMENT, node, ARGUMENTS_SOURCE),)
        return super().get_external(path, node, call, frame)

    def evaluate_library_call(self, callee: External, call: Call, frame: Frame | None) -> Values:
        model = load_models(call.module.language, "option").find(callee.path)
        if model is not None and model.mode == "arguments":
            return self.get_external(callee.path, call)
        if model is not None and model.mode == "result":
            return (create_string(UNKNOWN_SEGMENT, call, _PARSED_OPTIONS),)
        if (
            model is not None
            and model.mode in ("value", "lookup")
            and (options := self._call_graph.option_calls.find_options(call, model))
        ):
            return self.join(self._read_option(option, call) for option in options)
        model = load_models(call.module.language, "run").find(callee.path)
        if model is not None and model.mode == "context":
            return self._read_context_variable(model, callee, call, frame)
        values = self._apply_run_model(model, call, frame) if model and model.mode != "start" else None
        return super().evaluate_library_call(callee, call, frame) if values is None else values

    def _read_context_variable(self, model: Model, callee: External, call: Call, frame: Frame | None) -> Values:
        """Return the default of a context variable that only its own module uses, and the values that it is set to."""
        variable = call.receiver.variable if type(call.receiver) is Name else None
        declared = select_arguments(callee.call, model.arguments[1]) if callee.call else []
        defaults = select_arguments(call, model.arguments[0]) or declared
        if variable is None or not defaults or self._call_graph.context.exports.find_imports(variable):
            return (UNKNOWN,)
        accesses = [name.parent for name in self.program.find_references(variable)]
        if not all(type(access) is Member for access in accesses):
            return (UNKNOWN,)
        calls = (access.parent for access in accesses if type(access) is Member)
        setters = (node for node in calls if type(node) is Call and node.name == model.options["setter"])
        stored = (
            value for node in setters if self.is_live(node) and self.may_execute(node, None) for value in node.arguments
        )
        return self.join(chain([self.evaluate(defaults[0], frame)], map(self.evaluate, stored)))

    def _slice_string(self, model: Model, call: Call, frame: Frame | None) -> Values | None:
        subject, *bounds = (next(iter(select_arguments(call, selector)), None) for selector in model.arguments)
        indexes = [index for bound in bounds if isinstance(index := getattr(bound, "value", None), int)]
        values = self.evaluate(subject, frame) if subject and len(indexes) == len(bounds) else ()
        strings = [value.text for value in values if type(value) is AbstractString and value.is_exact]
        is_exact = strings and len(strings) == len(values)
        return tuple(create_string(text[indexes[0] : indexes[1]]) for text in strings) if is_exact else None

    def _apply_run_model(self, model: Model, call: Call, frame: Frame | None) -> Values | None:
        if model.mode == "slice":
            return self._slice_string(model, call, frame)
        if model.mode == "home":
            return (create_string(UNKNOWN_SEGMENT, None, _HOME),)
        if model.mode == "prompt":
            return (concatenate([(create_string("_"),), (create_string(UNKNOWN_SEGMENT, None, ANSWER_SOURCE),)])[0],)
        if model.mode == "confirm":
            return self.read_switch(Switch("command", call.name), (FALSE,))
        operands = [
            value for node in select_arguments(call, model.arguments[0]) for value in self.evaluate(node, frame)
        ]
        sources = {_get_source(value) for value in operands if value != NULL}
        if not sources or not sources <= {_HOME, _ABSENT} or (model.mode == "parse" and _HOME in sources):
            return None
        missing = FALSE if model.mode == "exists" else create_string(UNKNOWN_SEGMENT, None, _ABSENT)
        return self.read_switch(SAVED_SETTINGS, (missing,))

    def evaluate_call(self, call: Call, frame: Frame | None) -> Values:
        if self._confirmations.calls_helper(call):
            return self.read_switch(Switch("command", call.name), (FALSE,))
        return super().evaluate_call(call, frame)

    def is_set(self, switch: Switch) -> bool:
        """Return whether the deployment or the user sets the environment variable `switch`."""
        is_deployed = None not in self._environment.get(switch.name, (None,))
        return switch.kind == "env" and (is_deployed or ("env", switch.name) in self._overrides)

    def derive_member(self, base: AbstractString, name: str) -> Values:
        fragment = base.fragments[0]
        if fragment.source == _ABSENT:
            return (NULL,)
        if name.isdigit() and base.is_exact:
            return (create_string(base.text[int(name) :][:1]),)
        if fragment.source != _PARSED_OPTIONS or fragment.flow is None or name.isdigit():
            return super().derive_member(base, name)
        node = fragment.flow.node
        options = self._options.find_declared_options(name, node.module.language)
        return join_values(self._read_option(option, node) for option in options) or (UNKNOWN,)


BOOLEAN_WORDS = {
    "1": TRUE,
    "true": TRUE,
    "yes": TRUE,
    "on": TRUE,
    "0": FALSE,
    "false": FALSE,
    "no": FALSE,
    "off": FALSE,
}


def _get_source(value: Value) -> str:
    if type(value) is not AbstractString:
        return ""
    return _HOME if value.text.startswith("~") else value.fragments[0].source


@cache
def _load_ambient_variables() -> frozenset[str]:
    return frozenset(load_data("catalog/environment", dict[str, list[str]])["ambient"])
