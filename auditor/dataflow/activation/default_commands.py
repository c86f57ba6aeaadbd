"""Recognizes the subcommand that a CLI framework runs when the user names none."""

from collections.abc import Iterator

from auditor.dataflow.arguments import get_keyword
from auditor.dataflow.handlers import Registration
from auditor.ir.nodes import Call, Constant, Entry, Function, Mapping, Name, Node, Sequence

# The names and aliases of a default command.
DEFAULT_NAMES = ("$0", "*")


def is_default_command(registration: Registration, name: str) -> bool:
    """Return whether the declaration of the subcommand `name`, or that of its group, makes it the default."""
    key = registration.model.options.get("default", "")
    for node in _iterate_parts(registration.node):
        if type(node) is Constant and str(node.value).partition(" ")[0] in DEFAULT_NAMES:
            return True
        if type(node) is Entry and node.key == key and type(node.value) is Constant and node.value.value is True:
            return True
    receiver = registration.node.receiver if type(registration.node) is Call else None
    groups = (
        [node.value for node in receiver.variable.definitions] if type(receiver) is Name and receiver.variable else []
    )
    decorators = (node for group in groups if type(group) is Function for node in group.decorators)
    defaults = (get_keyword(node, key) for node in decorators if type(node) is Call)
    return any(type(node) is Constant and node.value == name for node in defaults)


def _iterate_parts(registration: Node) -> Iterator[Node]:
    """Yield the arguments of the nearest `command` call of `registration`, or its entries, with their items."""
    node: Node | None = registration
    while type(node) is Call and node.name != "command":
        node = node.receiver
        node = node.definitions[0].value if type(node) is Name and node.definitions else node
    parts = [*node.arguments] if type(node) is Call else [node] if type(node) is Mapping else []
    for part in parts:
        yield part
        parts += part.entries if type(part) is Mapping else part.items if type(part) is Sequence else []
        parts += [part.value] if type(part) is Entry and part.key in ("command", "aliases") else []
