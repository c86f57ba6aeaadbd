"""Variable interpolation and argument vectors in Compose files, workflows and other config files."""

import re

from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.parsers.documents import Value
from auditor.parsers.shell import Word

_DEFAULT = r"\$\{\w+:?[-=]([^{}]*)\}"
_VARIABLE = r"\$\{\{[^}]{0,200}\}\}|\$\{[^}]{0,200}\}|\$\w+"


def substitute_defaults(text: str) -> str:
    """Replace each `${NAME:-default}` in `text` with its default value."""
    return re.sub(_DEFAULT, r"\1", text) if "$" in text else text


def expand_variables(text: str) -> str:
    """Replace each variable in `text` with its default value, or with UNKNOWN_SEGMENT if it has none."""
    return re.sub(_VARIABLE, UNKNOWN_SEGMENT, substitute_defaults(text)) if "$" in text else text


def get_argument_vector(value: Value, *, is_command: bool) -> list[Word]:
    """Return the words of a mapping with `command` and `args`, or of the list `value` if `is_command`."""
    items = value.items if is_command else []
    if (program := value.fields.get("command")) and (arguments := value.fields.get("args")):
        items = [*(program.items or [program]), *arguments.items]
    scalars = (item for item in items if not isinstance(item.data, dict | list))
    return [Word(expand_variables(str(item.data)), item.start, item.end) for item in scalars]
