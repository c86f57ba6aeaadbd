"""Combine the text matches of a file with the values that its parser reads."""

from bisect import bisect_right
from contextlib import suppress
from operator import attrgetter

from msgspec import structs

from auditor.analyzers.secrets.code_values import read_code_values
from auditor.analyzers.secrets.conversion import ParsedValue, is_expression
from auditor.analyzers.secrets.credential_files import find_positional_passwords
from auditor.analyzers.secrets.detection import assignments
from auditor.analyzers.secrets.detection.detector import HitLookup, find_candidates, search_triggers
from auditor.analyzers.secrets.detection.matches import Match, Strength, is_secret, remove_overlaps
from auditor.analyzers.secrets.detection.names import classify_assigned_name
from auditor.analyzers.secrets.detection.values import rate_value
from auditor.analyzers.secrets.document_values import read_document_values
from auditor.errors import LimitError
from auditor.frontends.literal_readers import LITERAL_FORMATS
from auditor.parsers.content import Content
from auditor.sources.files import DOCUMENT_FORMATS


def find_file_credentials(content: Content, get_hits: HitLookup | None = None) -> list[Match]:
    """Return the credentials in `content`, in order. Pass `get_hits` if it was already searched for `TRIGGERS`."""
    data, file, get_hits = content.data, content.file, get_hits or search_triggers(content.data)
    candidates = remove_overlaps([*find_candidates(data, get_hits), *find_positional_passwords(data, file.name)])
    matches = [match for match in candidates if is_secret(match) and not is_expression(match, file)]
    values: list[ParsedValue] = []
    # In other roles only vendor shapes are reported. Input over a parser's limit keeps its text matches.
    if file.role in ("shipped", "state") and not content.is_binary:
        with suppress(LimitError):
            if file.format in LITERAL_FORMATS:
                matches, values = read_code_values(data, file.format, get_hits(assignments.TRIGGER), matches)
            elif file.format in DOCUMENT_FORMATS:
                values = read_document_values(data, file.format)
    public = [match for match in candidates if match.strength == Strength.PUBLIC]
    return [match for match in _merge_values([*matches, *public], values) if is_secret(match)]


def _merge_values(matches: list[Match], values: list[ParsedValue]) -> list[Match]:
    """Extend each named match to the end of its parsed value, and rate the `values` that overlap no match.

    An extended match keeps its `value`, the first literal, because fingerprints depend on it.
    """
    matches, added = sorted(matches, key=attrgetter("start")), []
    for value in dict.fromkeys(values):
        index = bisect_right(matches, value.start, key=attrgetter("end"))
        overlapping = [match for match in matches[index : index + 2] if match.start < value.end]
        strength = rate_value(value.text, classify_assigned_name(value.name), value.name, is_literal=True)
        if strength is None or "\n" in value.text:
            strength = Strength.DOUBT
        if not overlapping:
            added.append(assignments.create_named_match(value.start, value.end, value.text, value.name, strength))
        elif (match := overlapping[0]).name and match.start == value.start and len(overlapping) == 1:
            matches[index] = structs.replace(
                match, end=max(value.end, match.end), strength=max(strength, match.strength)
            )
    return remove_overlaps([*matches, *added])
