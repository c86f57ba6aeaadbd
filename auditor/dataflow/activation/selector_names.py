"""Tells from its name whether a run-time value selects a command or a service."""

from functools import cache

from auditor.catalog.data import load_data
from auditor.catalog.models import load_models
from auditor.ir.nodes import Call, Conditional, Constant, Member, Name, Node
from auditor.model.identifiers import split_identifier

MAX_DERIVATION_DEPTH = 10


@cache
def load_words(key: str) -> frozenset[str]:
    """Return the list `key` of `rules/catalog/selection.toml`."""
    return frozenset(load_data("catalog/selection", dict[str, list[str]])[key])


def get_selector_kind(node: Node) -> str:
    """Return `command` or `setting` if the name of `node` says that it selects one."""
    return _get_named_kind(node) or ("command" if _is_command_word(node, MAX_DERIVATION_DEPTH) else "")


def _is_command_word(node: Node | None, depth: int) -> bool:
    """Return whether `node` is derived from a command as its first word is, as in `command.lower().split()[0]`."""
    if node is None or depth == 0:
        return False
    sources: list[Node | None] = []
    if type(node) is Name:
        sources += (definition.value for definition in (node.definitions or ())[:2])
    elif type(node) is Conditional:
        sources += (node.consequence, node.alternative)
    elif type(node) is Member and node.name == "0":
        sources.append(node.base)
    elif type(node) is Call and (model := load_models(node.module.language, "operation").find(f"*.{node.name}")):
        sources += [node.receiver] if model.mode in ("lower", "strip", "derive") else []
    return any(
        source and (_get_named_kind(source) == "command" or _is_command_word(source, depth - 1)) for source in sources
    )


def _get_named_kind(node: Node) -> str:
    table, words = load_models(node.module.language, "selector"), split_identifier(get_selector_name(node))
    names = ("_".join(words[-2:]), *words[-1:])
    return next((model.mode for name in names if (model := table.find(name))), "")


def get_selector_name(node: Node) -> str:
    """Return `provider` for `config.provider`, `provider.lower()`, `parts.get("provider")` or `provider[0]`."""
    if type(node) is Name:
        value = node.definitions[0].value if node.definitions and not node.identifier else None
        return get_selector_name(value) if value else node.identifier
    if type(node) is Member:
        return get_selector_name(node.base) if node.name.isdigit() else node.name
    if type(node) is not Call or node.receiver is None:
        return ""
    model, key = load_models(node.module.language, "operation").find(f"*.{node.name}"), next(iter(node.arguments), None)
    if model is not None and model.mode == "get":
        return str(key.value) if type(key) is Constant else ""
    return get_selector_name(node.receiver) if model is not None and not node.arguments else ""
