"""Classes whose fields a library fills from the environment, by the rows of `rules/models/settings.toml`."""

from collections.abc import Iterator

from auditor.catalog.models import Model, load_models
from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import get_exact_text
from auditor.ir.nodes import Call, Class, Entry, Member, Name, Node, Parameter


def find_settings_model(types: Evaluator, definition: Class) -> Model | None:
    table = load_models(definition.module.language, "settings")
    models = (table.find(path) for item in types.get_hierarchy(definition) for path in types.get_external_bases(item))
    return next((model for model in models if model and model.mode == "class"), None)


def find_field_variable(types: Evaluator, definition: Class, name: str) -> str:
    """Return the environment variable that sets the field `name` of `definition`, or an empty string."""
    hierarchy, model = types.get_hierarchy(definition), find_settings_model(types, definition)
    declared = next(filter(None, (item.members.variables.get(name) for item in hierarchy)), None)
    if model is None or declared is None or not declared.definitions or not declared.definitions[0].annotation:
        return ""
    value = declared.definitions[0].value
    aliases = select_arguments(value, model.arguments[0]) if type(value) is Call else []
    if aliases:
        choices = aliases[0].arguments[:1] if type(aliases[0]) is Call else aliases
        return next((get_exact_text(types.evaluate(choice)) or "" for choice in choices), "").upper()
    prefixes = (node for item in hierarchy for node in _iterate_prefixes(types, item, model))
    prefix = next((get_exact_text(types.evaluate(node)) for node in prefixes), "")
    return "" if prefix is None else f"{prefix}{name}".upper()


def _iterate_prefixes(types: Evaluator, definition: Class, model: Model) -> Iterator[Node]:
    """The prefix is an option in the class body, or a member of a nested class."""
    option = model.options["prefix"]
    yield from (node.value for node in types.program.find_nodes_within(definition, option) if type(node) is Entry)
    for variable in definition.members.variables.values():
        nested = variable.definitions[0].value if variable.definitions else None
        member = nested.members.variables.get(option) if type(nested) is Class else None
        yield from (node.value for node in (member.definitions if member else ()) if node.value)


def find_validated_class(types: Evaluator, member: Member) -> Class | None:
    """Return the class whose fields `member` holds, as `info.data` does in a validator."""
    base, function = member.base, member.guard.function
    if not function.decorators or type(function.owner) is not Class or type(base) is not Name or not base.definitions:
        return None
    calls = (node for node in function.decorators if type(node) is Call)
    models = (model for call in calls for model in types.iterate_models(call, "settings"))
    is_fields = any(model.options.get("fields") == member.name for model in models)
    return function.owner if is_fields and type(base.definitions[0].value) is Parameter else None
