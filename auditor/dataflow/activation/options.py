"""The declarations of command-line options, by the rows of `rules/models/option.toml`."""

import re
from collections.abc import Iterator

from msgspec import structs

from auditor.catalog.models import Model, load_models
from auditor.dataflow.arguments import get_keyword, select_arguments
from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.handlers import find_registration
from auditor.dataflow.option_calls import Option
from auditor.dataflow.values import FALSE, NULL, TRUE, UNKNOWN
from auditor.ir.nodes import Assign, Call, Constant, Entry, Mapping, Member, Node, Operation, Parameter
from auditor.model.activation import Switch

_FLAG = re.compile(r"(?<![\w-])--[\w-]+")


class OptionIndex:
    def __init__(self, call_graph: CallGraph) -> None:
        self._call_graph, self._types = call_graph, call_graph.context.types
        self._declared: dict[str, dict[str, list[Option]]] = {}

    def find_declared_options(self, name: str, language: str) -> list[Option]:
        """Return the options that a parse result holds as its member `name`."""
        if language not in self._declared:
            options = self._declared[language] = {}
            for call, model in self._find_declarations(language, "declaration"):
                key, option = self._read_declaration(call, model)
                options.setdefault(key, []).append(option)
            for call, _ in self._find_declarations(language, "defaults"):
                for entry in (argument for argument in call.arguments if type(argument) is Entry):
                    declared = options.get(_normalize(str(entry.key)), [])
                    declared += [structs.replace(option, default=entry.value) for option in declared[:1]]
        options = self._declared[language]
        matches = options.get(_normalize(name), [])
        # `--no-cache` beside `--cache` shares its default.
        return [option for option in matches if option.default] or matches

    def _find_declarations(self, language: str, mode: str) -> Iterator[tuple[Call, Model]]:
        program, table = self._types.program, load_models(language, "option")
        for name in table.method_names:
            model = table.find(f"?.{name}")
            for path in program.find_paths(name, language) if model and model.mode == mode else ():
                for node in program.find_nodes(path, name, lambda data, end: data[end : end + 1] == b"("):
                    if type(node) is Member and type(node.parent) is Call and node.parent.callee is node and model:
                        yield node.parent, model

    def _read_declaration(self, call: Call, model: Model, parameter_name: str = "") -> tuple[str, Option]:
        written = [str(node.value) for node in select_arguments(call, model.arguments[0]) if type(node) is Constant]
        flags = [flag for text in written for flag in _FLAG.findall(text)]
        plain_name = next((text for text in written if text and not text.startswith("-")), "")
        name = _get_text(call, "dest") or plain_name or parameter_name or next(iter(flags), "")
        default = next(iter(select_arguments(call, model.arguments[1])), None) or _get_option(call, "default")
        action, implicit = _get_text(call, "action"), (NULL,)
        if model.options.get("subcommand"):
            return _normalize(name), Option(Switch("command", name), default, implicit)
        is_negation = name.startswith("--no-") and call.module.language != "python"
        is_negated = action == "store_false" or is_negation
        if is_negated:
            name, implicit = name.replace("--no-", "--", 1) if is_negation else name, (TRUE,)
        elif action == "store_true" or _get_option(call, "is_flag") or _declares_flag(call, written):
            implicit = (FALSE,)
        elif not flags and not parameter_name and call.module.language == "python":
            default = default if _get_text(call, "nargs") == "?" else None
            return _normalize(name), Option(Switch("command" if default else "option", name), default, (UNKNOWN,))
        flag = next(iter(flags), f"--{name.replace('_', '-')}")
        variable = _get_text(call, "envvar") or _get_text(call, "env_var") or self._derive_variable(call, flag)
        return _normalize(name), Option(Switch("option", flag), default, implicit, variable, is_negated)

    def _derive_variable(self, call: Call, flag: str) -> str:
        """Return the variable that a parser with `auto_env_var_prefix` reads for `flag`."""
        entries = self._types.program.find_nodes(call.module.path, "auto_env_var_prefix")
        prefix = next((node.value for node in entries if type(node) is Entry), None)
        return f"{prefix.value}{flag[2:].replace('-', '_').upper()}" if type(prefix) is Constant else ""

    def find_parameter_option(self, parameter: Parameter) -> Option | None:
        """Return the option that a CLI framework passes as `parameter`."""
        function, assignment = parameter.guard.function, parameter.parent
        annotation = assignment.annotation if type(assignment) is Assign else None
        attached = [parameter.default, *(annotation.operands if type(annotation) is Operation else ())]
        for node in (*attached, *function.decorators):
            model = self._find_parameter_model(node) if type(node) is Call else None
            if model is not None and type(node) is Call:
                key, option = self._read_declaration(node, model, parameter.name if node in attached else "")
                if node in attached[1:]:
                    # In an annotation, the positional arguments are the names and the parameter has the default.
                    return Option(option.switch, parameter.default, (UNKNOWN,), option.variable)
                if key == _normalize(parameter.name):
                    return option
        return None

    def _find_parameter_model(self, call: Call) -> Model | None:
        return next((model for model in self._types.iterate_models(call, "option") if model.mode == "parameter"), None)

    def is_options_parameter(self, parameter: Parameter) -> bool:
        """Return whether a CLI framework may pass its parse result as `parameter`."""
        function = parameter.guard.function
        names = load_models(function.module.language, "command").final_names
        return (
            type(function.parent) is Entry or (type(function.parent) is Call and function.parent.name in names)
        ) and find_registration(self._call_graph, function, "command") is not None


def _declares_flag(call: Call, written: list[str]) -> bool:
    """Return whether a JavaScript parser's option takes no value: `-q, --quiet`, or `type: "boolean"`."""
    has_placeholder = any("<" in text or "[" in text for text in written)
    is_commander_flag = call.module.language == "javascript" and "--" in "".join(written) and not has_placeholder
    return is_commander_flag or _get_text(call, "type") == "boolean"


def _normalize(name: str) -> str:
    """`--check-update`, `check_update` and `checkUpdate` are one option."""
    return name.replace("-", "").replace("_", "").lower()


def _get_option(call: Call, key: str) -> Node | None:
    entries = (entry for argument in call.arguments if type(argument) is Mapping for entry in argument.entries)
    return get_keyword(call, key) or next(
        (item.value for item in entries if type(item) is Entry and item.key == key), None
    )


def _get_text(call: Call, key: str) -> str:
    value = _get_option(call, key)
    return value.value if type(value) is Constant and isinstance(value.value, str) else ""
