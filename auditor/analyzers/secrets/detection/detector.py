"""Find the credentials in bytes, including those inside encodings."""

from collections.abc import Callable, Iterator
from itertools import chain

from msgspec import structs

from auditor.analyzers.secrets.detection import assignments, logins, shapes
from auditor.analyzers.secrets.detection.encodings import (
    ESCAPE_TRIGGER,
    Base64Finder,
    decode_escapes,
    decode_utf16_runs,
)
from auditor.analyzers.secrets.detection.matches import Match, remove_overlaps
from auditor.prefilter import Hit, Trigger, get_prefilter

MAX_ENCODING_DEPTH = 3

_BASE64 = Base64Finder(shapes.PREFIXES)
TRIGGERS = (shapes.TRIGGER, assignments.TRIGGER, logins.TRIGGER, ESCAPE_TRIGGER, _BASE64.trigger)

type HitLookup = Callable[[Trigger], list[Hit]]


def search_triggers(data: bytes) -> HitLookup:
    hits = get_prefilter(TRIGGERS).scan(data)
    return lambda trigger: hits.get(trigger, [])


def find_credentials(data: bytes, get_hits: HitLookup | None = None) -> list[Match]:
    """Return one match for each value, in order. Pass `get_hits` if `data` was already searched for `TRIGGERS`."""
    return remove_overlaps(find_candidates(data, get_hits))


def find_candidates(data: bytes, get_hits: HitLookup | None = None, depth: int = 0) -> Iterator[Match]:
    """Yield every match, including overlapping ones."""
    get_hits = get_hits or search_triggers(data)
    yield from shapes.find_shapes(data, get_hits(shapes.TRIGGER))
    yield from assignments.find_assignments(data, get_hits(assignments.TRIGGER))
    yield from logins.find_logins(data, get_hits(logins.TRIGGER))
    if depth == MAX_ENCODING_DEPTH:
        return
    for layer in chain(
        decode_escapes(data, get_hits(ESCAPE_TRIGGER)),
        _BASE64.decode_runs(data, get_hits(_BASE64.trigger)),
        decode_utf16_runs(data),
    ):
        for match in find_candidates(layer.data, None, depth + 1):
            # A match without an encoded byte was already rated in `data`, with its full context.
            if layer.has_encoded_bytes(match.start - len(match.name), match.end):
                start, end = layer.get_source_span(match.start, match.end)
                yield structs.replace(match, start=start, end=end, encodings=(layer.encoding, *match.encodings))
