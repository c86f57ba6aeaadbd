"""Finds assignments of environment variables in scripts, env files and manifests, whether or not they apply."""

import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.model.location import Location
from auditor.parsers.content import Content
from auditor.parsers.documents import Document, Value
from auditor.parsers.interpolation import expand_variables

_VALUE = rb"""(?:"([^"\n]*)"|'([^'\n]*)'|((?:\$\{\{[^}\n]*\}\}|[^\s"'`;,\\\]])*))"""
_ASSIGNMENT = rb"(?:=|[ \t]+[:?]?=[ \t]*)" + _VALUE
_ANY_SEPARATOR = rb"""["']?(?:[ \t]*[:?]?=[ \t]*|:[ \t]+|[ \t]+(?=\S))""" + _VALUE
_HELM_PAIR = rb"""["']?[ \t]*\r?\n[ \t]*value:[ \t]*""" + _VALUE
# The words that can precede `NAME=value`. After any other word, it is prose.
_SETTERS = rb"-|-e|-x|--env|export|(?:cross-)?env|ENV|ARG|RUN|set|sudo|then|do|exec"
_ASSIGNMENT_PREFIX = rb"""(?:^|[:;&|(,\[]|=\S*|(?:^|[\s"'=:])(?:%b))[\s"'`]*\Z""" % _SETTERS
_PRINT_PREFIX = rb"\b(?:echo|printf)\b[^;&|]*\Z"
MAX_PREFIX_LENGTH = 300
MAX_VALUE_LENGTH = 2000


class Variable(Struct, frozen=True):
    """`value` has an UNKNOWN_SEGMENT for each part that is determined at run time."""

    name: str
    value: str
    location: Location


def find_assignments(content: Content, document: Document, hits: Collection[tuple[int, str]]) -> list[Variable]:
    """Return the assignments in a file that is not code. Each of `hits` is the offset and name of a variable."""
    # A templated manifest does not parse, so its mappings are read as text.
    is_template = content.file.format == "yaml" and bool(document.error)
    candidates = (read_text_assignment(content, start, name, is_template=is_template) for start, name in hits)
    variables = list(filter(None, candidates))
    if content.file.format in ("json", "yaml", "toml"):
        variables += _find_document_assignments(content, document, {name for _, name in hits})
    return list({(variable.name, variable.location.line): variable for variable in variables}.values())


def read_text_assignment(
    content: Content, start: int, name: str, *, minimum_offset: int = 0, is_template: bool = False
) -> Variable | None:
    """Return the assignment whose `name` is at `start`, in a command that begins at or after `minimum_offset`."""
    data, end = content.data, start + len(name)
    line_start, line_end = content.get_line_span(start, MAX_PREFIX_LENGTH)
    prefix = data[max(line_start, minimum_offset) : start]
    if re.search(rb"(?:^|\s)#|^\s*(?:;|//|REM )", prefix):
        return None
    # Printed text assigns nothing, unless it is redirected to a file.
    if not (b">" in data[end:line_end] if re.search(_PRINT_PREFIX, prefix) else re.search(_ASSIGNMENT_PREFIX, prefix)):
        return None
    for pattern in (_HELM_PAIR, _ANY_SEPARATOR) if is_template or prefix.strip() == b"ENV" else (_ASSIGNMENT,):
        if match := re.compile(pattern).match(data, end, end + MAX_VALUE_LENGTH):
            value = match[match.lastindex or 0].decode(errors="replace")
            return Variable(name, expand_variables(value), content.locate(start, match.end()))
    return None


def read_scalar(content: Content, value: Value) -> str:
    """Return `value` as a variable receives it. YAML 1.1 reads a bare `off` as false, but Compose keeps the text."""
    if isinstance(value.data, str):
        return value.data
    return "" if value.data is None else content.decode(value.start, value.end)


def _find_document_assignments(content: Content, document: Document, names: set[str]) -> Iterator[Variable]:
    for keys, value in document.walk():
        if keys and keys[-1] in names and not isinstance(value.data, dict | list):
            text = expand_variables(read_scalar(content, value))
            yield Variable(str(keys[-1]), text, content.locate(value.key_start, value.end))
        elif (name := value.get_text("name")) in names and (source := value.get("value") or value.get("valueFrom")):
            text = UNKNOWN_SEGMENT if source.fields else expand_variables(read_scalar(content, source))
            yield Variable(name, text, content.locate(source.start, source.end))
