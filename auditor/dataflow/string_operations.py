"""Evaluates the string operations of `rules/models/operation.toml` on abstract values."""

import base64
import re
from collections.abc import Callable, Mapping
from urllib.parse import unquote

from auditor.dataflow.values import (
    UNKNOWN,
    AbstractString,
    Fragment,
    Value,
    Values,
    combine,
    concatenate,
    create_string,
    derive_unknown,
    get_exact_text,
    join_values,
    to_string,
)

FORMAT_FIELD = re.compile(r"\{\{|\}\}|\{(?P<key>\w*)[^{}]*\}")
PRINTF_FIELD = re.compile(r"%%|%(?:\((?P<key>\w+)\))?[-+ #\d.]*[a-zA-Z]")
_ABSOLUTE_URL = re.compile(r"[a-zA-Z][\w+.-]*://|//")

DECODERS: dict[str, Callable[[str], str]] = {
    "base64": lambda text: base64.urlsafe_b64decode(text + "==").decode(),
    "hex": lambda text: bytes.fromhex(text).decode(),
    "percent": unquote,
}


def map_fragments(values: Values, transform: Callable[[str], str]) -> Values:
    def map_string(string: AbstractString) -> AbstractString:
        parts = tuple(Fragment(transform(part.text), part.flow, part.source) for part in string.fragments)
        return AbstractString("".join(part.text for part in parts), parts)

    return join_values([(map_string(to_string(value)) for value in values)])


def decode_strings(values: Values, encoding: str) -> Values:
    def decode_string(string: AbstractString) -> Values:
        try:
            text = DECODERS[encoding](string.text) if string.is_exact else None
        except ValueError:
            text = None
        if text is None:
            return derive_unknown([string])
        return (AbstractString(text, (Fragment(text, string.fragments[0].flow),)),)

    return join_values(decode_string(to_string(value)) for value in values)


def replace_text(values: Values, old: Values, new: Values) -> Values:
    """Replace an exact string. Any other pattern is assumed not to match."""
    old_text = get_exact_text(old)
    if not old_text:
        return join_values([values, (value for value in derive_unknown(new) if value is not UNKNOWN)])
    return substitute_fields(values, re.compile(re.escape(old_text)), lambda _match, _index: new)


def format_template(templates: Values, field: re.Pattern[str], arguments: Mapping[str, Values]) -> Values:
    """Fill the `field`s of each template from `arguments`, which are keyed by position and by name."""

    def get_replacement(match: re.Match[str], index: int) -> Values:
        if match[0] in ("{{", "}}", "%%"):
            return (create_string(match[0][0]),)
        # A field without an argument of its own is filled from a spread or a mapping.
        return arguments.get(match["key"] or str(index), unplaced)

    unplaced = derive_unknown(value for values in arguments.values() for value in values)
    is_open = any(not to_string(template).is_exact for template in templates) and unplaced != (UNKNOWN,)
    return join_values([substitute_fields(templates, field, get_replacement), unplaced if is_open else ()])


def substitute_fields(
    templates: Values, field: re.Pattern[str], get_replacement: Callable[[re.Match[str], int], Values]
) -> Values:
    def substitute(template: Value) -> Values:
        parts: list[Values] = []
        index = 0
        for fragment in to_string(template).fragments:
            position = 0
            for match in (*field.finditer(fragment.text), None):
                text = fragment.text[position : match.start() if match else None]
                parts.append((AbstractString(text, (Fragment(text, fragment.flow, fragment.source),)),))
                if match:
                    parts.append(get_replacement(match, index))
                    position, index = match.end(), index + (match[0] not in ("{{", "}}", "%%"))
        return concatenate(parts)

    return join_values(map(substitute, templates))


def resolve_urls(bases: Values, references: Values) -> Values:
    """Resolve each reference against each base, as far as the host is concerned."""
    separator = (create_string("/"),)
    return join_values(
        (reference,)
        if _ABSOLUTE_URL.match(to_string(reference).text)
        else concatenate([(base,), *([] if to_string(reference).text[:1] == "/" else [separator]), (reference,)])
        for base, reference in combine([bases, references])
    )
