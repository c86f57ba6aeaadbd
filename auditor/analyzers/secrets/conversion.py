"""Convert the detector's matches to facts."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, structs

from auditor.analyzers.secrets.detection.matches import Match, Strength
from auditor.analyzers.secrets.detection.names import is_variable_name
from auditor.analyzers.secrets.detection.randomness import is_generated
from auditor.analyzers.secrets.detection.values import is_random
from auditor.analyzers.secrets.facts import Secret
from auditor.model.location import Location
from auditor.sources.files import CODE_FORMATS, SourceFile

# Further occurrences of one value in one file are counted, not listed.
MAX_LISTED_REPEATS = 10
# A shorter value could be brute-forced from its digest.
_MIN_DIGEST_LENGTH = 20
_MANIFEST_FORMATS = ("yaml", "json", "toml", "dockerfile", "dotenv")
_MANIFEST_SUFFIXES = (".ini", ".cfg", ".conf", ".properties", ".service", ".tf", ".tfvars", ".npmrc", ".pypirc")


class ParsedValue(Struct, frozen=True):
    """A string under a credential-like `name`, as a parser reads it. `start` and `end` exclude the quotes."""

    start: int
    end: int
    text: str
    name: str


def is_credential_item(name: str, item: str) -> bool:
    """Return whether `item` in a list called `name` can be a credential. Most such lists contain options."""
    return name.lower().endswith("s") and is_generated(item)


def is_manifest(file: SourceFile) -> bool:
    return file.format in _MANIFEST_FORMATS or file.name.endswith(_MANIFEST_SUFFIXES)


def is_script(file: SourceFile) -> bool:
    """Return whether unquoted text in `file` is a string, as in a shell script or a Makefile."""
    return file.format == "shell" or file.name.lower().endswith(("makefile", ".mk"))


def is_expression(match: Match, file: SourceFile) -> bool:
    """Return whether an unquoted `match` is probably code, in a program or quoted in a transcript."""
    if not match.is_bare or is_script(file) or (is_manifest(file) and file.format != "json"):
        return False
    if re.search(r"[(\[{]|=>|[,;]\w+[:=]|^[A-Za-z_]+\.\w", match.value):
        return True
    if file.format in CODE_FORMATS:
        return not (re.fullmatch(r"(?=.*\d)[\w+/-]+=*", match.value) and is_random(match.value))
    return match.strength == Strength.WORDS and ("_" in match.value or not is_variable_name(match.name))


def create_secret(match: Match, location: Location, source_text: str = "", container: str = "") -> Secret:
    is_shape = match.strength == Strength.SHAPE
    is_unguessable = len(match.value) >= _MIN_DIGEST_LENGTH and (is_shape or is_random(match.value))
    encodings = f"behind {' and '.join(dict.fromkeys(match.encodings))}" if match.encodings else ""
    return Secret(
        location,
        match.kind,
        match.value,
        source_text="" if source_text == match.value else source_text,
        name=match.name,
        evidence="shape" if is_shape else "words" if match.strength == Strength.WORDS else "literal",
        confidence=match.confidence,
        container=", ".join(filter(None, (container, encodings))),
        digest=hashlib.sha256(match.value.encode()).hexdigest()[:12] if is_unguessable else "",
        alternative_subjects=tuple(create_secret(alternative, location).subject for alternative in match.alternatives),
    )


def collapse_repeats(secrets: Iterable[Secret]) -> list[Secret]:
    counts: Counter[str] = Counter()
    listed: dict[tuple[str, int], Secret] = {}
    for secret in secrets:
        counts[secret.value] += secret.count
        listed.setdefault((secret.value, min(counts[secret.value], MAX_LISTED_REPEATS)), secret)
    return [
        structs.replace(secret, count=counts[value] - number + 1) if number == MAX_LISTED_REPEATS else secret
        for (value, number), secret in listed.items()
    ]
