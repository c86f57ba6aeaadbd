"""Read the values under credential-like keys from a parsed YAML, TOML, JSON or dotenv document."""

import re
from collections.abc import Iterator

from auditor.analyzers.secrets.conversion import ParsedValue, is_credential_item
from auditor.analyzers.secrets.detection.catalog import CATALOG
from auditor.analyzers.secrets.detection.names import classify_assigned_name
from auditor.parsers.documents import Document, Value, read_document
from auditor.patterns import compile_re2

# A larger document is data, not configuration, and is searched only as text.
MAX_DOCUMENT_SIZE = 1 << 18

_KEY = rf"""(?i)[\w.-]*(?:{"|".join((*CATALOG.names.passwords, *CATALOG.names.tokens))})[\w-]*"""
# The text search reads a JSON scalar exactly, so only a list or an object needs the parser.
_JSON_KEY = rf"""({_KEY})"\s*:\s*[\[{{]"""
_OTHER_KEY = rf"""({_KEY})["']?[ \t]*[:=\]]"""
# The anchor, tag, and block indicator or quote before a scalar's text.
_SCALAR_OPENING = re.compile(rb"""(?:(?:&\S++|!!str)\s++)*+(?:[|>][-+\d]*+\s++|(\"{3}|'{3}|["'])\s*+|(!))?""")


def read_document_values(data: bytes, file_format: str) -> list[ParsedValue]:
    """Return the strings under credential-like keys. A document without such a key is not parsed."""
    if len(data) > MAX_DOCUMENT_SIZE:
        return []
    keys = compile_re2(_JSON_KEY if file_format == "json" else _OTHER_KEY).finditer(data)
    if not any(classify_assigned_name(key[1].decode()) for key in keys):
        return []
    values = (
        _locate_text(data, name, value, file_format)
        for name, value in _find_named_strings(read_document(data, file_format))
    )
    return [value for value in values if value]


def _find_named_strings(document: Document) -> Iterator[tuple[str, Value]]:
    for path, value in document.walk():
        keys = [key for key in path if isinstance(key, str)]
        if value.text and keys and isinstance(path[-1], int) and not is_credential_item(keys[-1], value.text):
            continue
        if value.text and keys and classify_assigned_name(keys[-1]):
            yield keys[-1], value
        elif value.text and len(keys) > 1 and keys[-2].lower().endswith(("keys", "tokens", "passwords")):
            # `api_keys: {openrouter: ...}` is equivalent to `api_keys_openrouter`.
            if classify_assigned_name(name := f"{keys[-2]}_{keys[-1]}"):
                yield name, value
        elif classify_assigned_name(name := value.get_text("name")) and value.get_text("value"):
            yield name, value.fields["value"]


def _locate_text(data: bytes, name: str, value: Value, file_format: str) -> ParsedValue | None:
    """Return the text of `value` with the span inside its quotes, or None if a YAML tag gives it another meaning."""
    opening = _SCALAR_OPENING.match(data, value.start, value.end) if file_format != "dotenv" else None
    if opening and opening[2]:
        return None
    start, end = (opening.end(), value.end - len(opening[1] or b"")) if opening else (value.start, value.end)
    return ParsedValue(start, start + len(data[start:end].rstrip()), value.text.strip(), name)
