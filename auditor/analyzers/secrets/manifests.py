"""Extract the values of secret objects, and malformed secret references, from parsed manifests."""

import re
from collections.abc import Iterator

from auditor.analyzers.secrets.conversion import create_secret
from auditor.analyzers.secrets.detection.encodings import decode_base64
from auditor.analyzers.secrets.detection.matches import Match, Strength
from auditor.analyzers.secrets.detection.names import classify_name, is_variable_name
from auditor.analyzers.secrets.detection.values import is_placeholder, is_reference, rate_value
from auditor.analyzers.secrets.facts import MalformedReference, Secret
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.model.identifiers import split_identifier
from auditor.parsers.documents import Value
from auditor.prefilter import Trigger
from auditor.sources.files import DOCUMENT_FORMATS

OBJECT_VALUE = "value of a secret object"

_SECRET_OBJECT = Trigger(["secret-group"], patterns=[r"""kind"?: *["']?Secret\b"""])
_REFERENCE = Trigger(["tfy-secret", "tfy_secret:", "tfysecret:"], caseless=True)
# A secret object often contains these settings in addition to credentials.
_PLAIN_SETTINGS = frozenset({"user", "username", "host", "hostname", "port", "name", "database", "region", "crt", "id"})


def _extract_secret_objects(context: FileContext) -> Iterator[Secret]:
    if not context.get_hits(_SECRET_OBJECT):
        return
    for _, value in context.document.walk():
        if value.get_text("kind") == "Secret":
            yield from _extract_entries(context, value.get("data"), is_encoded=True)
            yield from _extract_entries(context, value.get("stringData"))
        elif value.get_text("type") == "secret-group":
            yield from _extract_entries(context, value.get("secrets"))


def _extract_entries(context: FileContext, mapping: Value | None, *, is_encoded: bool = False) -> Iterator[Secret]:
    if mapping is None:
        return
    items = {item.get_text("key"): item.fields["value"] for item in mapping.items if "value" in item.fields}
    for name, value in (mapping.fields | items).items():
        is_base64 = is_encoded and re.fullmatch(r"[A-Za-z0-9+/=\s]+", value.text) is not None
        text = decode_base64(value.text.encode()).decode("latin-1").strip() if is_base64 else value.text
        if (is_encoded and not is_base64) or not _is_credential(name, text):
            continue
        is_quoted = context.data[value.start : value.start + 1] in (b'"', b"'")
        start, end = value.start + is_quoted, value.end - is_quoted
        encodings = ("base64",) if is_base64 else ()
        match = Match(start, end, text, OBJECT_VALUE, Strength.LITERAL, name, encodings=encodings)
        yield create_secret(match, context.content.locate(start, end), value.text)


def _is_credential(name: str, text: str) -> bool:
    kind, strength = classify_name(name), rate_value(text, "password")
    if strength is None:
        return False
    if kind in ("password", "token"):
        return not is_placeholder(text)
    if kind:
        return strength >= Strength.WORDS
    # An object for `envFrom` has every setting of a service, so words under a variable's name are no evidence.
    is_setting = not _PLAIN_SETTINGS.isdisjoint(split_identifier(name)[-1:])
    return not is_setting and strength >= (Strength.LITERAL if is_variable_name(name) else Strength.WORDS)


def _extract_malformed_references(context: FileContext) -> Iterator[MalformedReference]:
    if not context.get_hits(_REFERENCE):
        return
    for _, value in context.document.walk():
        # Compose lists its variables as `NAME=value`.
        text = re.sub(r"^[\w-]+=", "", value.text)
        if re.match(r"(?i)\s*tfy[-_]?secrets?[:/]", text) and not _is_well_formed(text):
            yield MalformedReference(context.locate(value), text)


def _is_well_formed(text: str) -> bool:
    """A template variable can expand to several parts."""
    address = text.removeprefix("tfy-secret://")
    parts = address.split(":")
    return address != text and (is_reference(address) or (len(parts) >= 3 and all(parts)))


EXTRACTORS = [
    FileExtractor(_extract_secret_objects, lambda file: file.format in ("yaml", "json"), (_SECRET_OBJECT,)),
    FileExtractor(
        _extract_malformed_references,
        lambda file: file.format in DOCUMENT_FORMATS and file.role in ("shipped", "state"),
        (_REFERENCE,),
    ),
]
