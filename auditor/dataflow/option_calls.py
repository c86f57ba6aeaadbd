"""The calls that return the value of an option, by the "value" and "lookup" rows of option.toml."""

from msgspec import Struct, structs

from auditor.catalog.models import Model, load_models
from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.builders import list_chained_calls
from auditor.dataflow.forward import ForwardContext
from auditor.dataflow.library_usage import find_api_uses
from auditor.dataflow.values import FALSE, NULL, TRUE, UNKNOWN, Values, create_string, get_exact_text
from auditor.ir.nodes import Call, Entry, Node, Sequence
from auditor.model.activation import Switch


class Option(Struct, frozen=True):
    switch: Switch
    default: Node | None
    # The value if the option is omitted and `default` is None.
    implicit_default: Values
    # The environment variable that the parser reads in its place.
    variable: str = ""
    # Whether passing the option makes its value false, as with `--no-cache`.
    is_negated: bool = False


class OptionCallIndex:
    def __init__(self, context: ForwardContext) -> None:
        self._context = context
        self._declared: dict[str, dict[str, list[Option]]] = {}

    def find_options(self, call: Call, model: Model) -> list[Option]:
        """Return the option that `call` declares, or those that have the name which it looks up."""
        name, option = self._read_call(call, model)
        if not name or model.mode != "lookup":
            return [option] * bool(name)
        return [
            structs.replace(item, implicit_default=option.implicit_default)
            if item.implicit_default == (NULL,)
            else item
            for item in self._index_declarations(call.module.language).get(name, ())
        ]

    def _index_declarations(self, language: str) -> dict[str, list[Option]]:
        if language not in self._declared:
            declared, table = self._declared.setdefault(language, {}), load_models(language, "option")
            for use in find_api_uses(self._context, language, table):
                model = table.find(use.path)
                if type(use.node) is Call and model and model.mode == "value" and "subcommand" not in model.options:
                    name, option = self._read_call(use.node, model)
                    declared.setdefault(name, []).append(option)
        return self._declared[language]

    def _read_call(self, call: Call, model: Model) -> tuple[str, Option]:
        """Return the name of the option, which is empty if it is determined at runtime, and the option."""
        settings, declaration = model.options, self._merge_builder(call) if "builder" in model.options else call

        def select_first(selector: str) -> Node | None:
            return next(iter(select_arguments(declaration, selector)), None)

        name, default = self._evaluate_text(select_first(model.arguments[0])), select_first(model.arguments[1])
        zero = settings.get("zero")
        implicit = NULL if zero is None else FALSE if zero == "false" else create_string(zero)
        flag, required = (select_first(settings.get(key, "")) for key in ("flag", "required"))
        if ("flag" in settings and flag is None) or (required and self._evaluate_text(required) != "false"):
            default, implicit = None, UNKNOWN
        is_negated = (action := select_first("action")) is not None and action.source.endswith("SetFalse")
        if "subcommand" in settings or "setting" in settings:
            switch = Switch("command" if "subcommand" in settings else "setting", name)
        else:
            switch = Switch("option", f"--{self._evaluate_text(select_first('long')) or name}")
        variable = select_first(settings.get("variable", ""))
        # Of a list of variables, or of a call such as `EnvVars(first, second)`, only the first is read.
        variables = variable.items if type(variable) is Sequence else getattr(variable, "arguments", [variable])
        variable_name = self._evaluate_text(next(iter(variables), None))
        return name, Option(switch, default, (TRUE if is_negated else implicit,), variable_name, is_negated)

    def _evaluate_text(self, node: Node | None) -> str:
        return (node and get_exact_text(self._context.types.evaluate(node))) or ""

    def _merge_builder(self, call: Call) -> Call:
        """Return `call` with the first argument of each method that is chained to it as a keyword argument."""
        methods = (item for item in list_chained_calls(self._context.types.program, call) if item.arguments)
        keywords = (Entry(item.start, item.end, item.guard, item.name, item.arguments[0]) for item in methods)
        return structs.replace(call, arguments=[*call.arguments, *keywords])
