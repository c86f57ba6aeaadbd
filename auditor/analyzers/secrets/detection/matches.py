"""The detector's result type."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache

from msgspec import Struct, structs

from auditor.model.findings import Confidence

# A long value can overlap any number of matches.
_MAX_ALTERNATIVES = 8


class Strength(IntEnum):
    """The evidence that a value is a credential. Of overlapping matches, the strongest is kept."""

    # No credential in itself, such as a default or a fragment, but in a password's position. Only masked.
    POSITION = -1
    # Probably a placeholder or code. Only masked.
    DOUBT = 0
    # Dictionary words under a credential-like name: a password in a settings file, and a label elsewhere.
    WORDS = 1
    # A password or token under a credential-like name, or in a header or URL.
    LITERAL = 2
    # A vendor's shape that is public by design, or a published example.
    PUBLIC = 3
    # A vendor's full shape, with a random body.
    SHAPE = 4


class Match(Struct, frozen=True, gc=False):
    """`start` and `end` are byte offsets of the value in the source, and `value` is decoded."""

    start: int
    end: int
    value: str
    kind: str
    strength: Strength
    # The key or variable that the value is assigned to.
    name: str = ""
    # Unquoted, so an expression if it is in code.
    is_bare: bool = False
    confidence: Confidence = "high"
    # The enclosing encodings, outermost first.
    encodings: tuple[str, ...] = ()
    # Weaker interpretations of the same text. A baseline can contain one, if it predates this match's shape.
    alternatives: tuple[Match, ...] = ()


def is_secret(match: Match) -> bool:
    return match.strength in (Strength.WORDS, Strength.LITERAL, Strength.SHAPE)


def remove_overlaps(matches: Iterable[Match]) -> list[Match]:
    """Return the strongest, then longest, match of each overlapping group, in file order."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda match: (match.start, -match.strength, -match.end)):
        if not kept or match.start >= kept[-1].end:
            kept.append(match)
        elif (match.strength, len(match.value)) > (kept[-1].strength, len(kept[-1].value)):
            kept[-1] = add_alternative(match, kept[-1])
        else:
            kept[-1] = add_alternative(kept[-1], match)
    return kept


def add_alternative(match: Match, alternative: Match) -> Match:
    if not is_secret(alternative):
        return match
    alternatives = (*match.alternatives, structs.replace(alternative, alternatives=()), *alternative.alternatives)
    return structs.replace(match, alternatives=alternatives[:_MAX_ALTERNATIVES])


@cache
def compile_bounded(pattern: str, flags: int = 0) -> re.Pattern[bytes]:
    """Compile a `pattern` that is matched at a known offset and has bounded backtracking."""
    return re.compile(pattern.encode(), flags)
