"""Distinguish credential values from references, placeholders, identifiers and words."""

import re
from functools import lru_cache

from auditor.analyzers.secrets.detection.catalog import CATALOG
from auditor.analyzers.secrets.detection.encodings import decode_base64
from auditor.analyzers.secrets.detection.matches import Strength
from auditor.analyzers.secrets.detection.names import NameKind, is_variable_name
from auditor.analyzers.secrets.detection.randomness import SAMPLE_LENGTH, is_identifier, score_randomness
from auditor.model.identifiers import split_identifier

_VALUES = CATALOG.values
_REFERENCE = (
    r"\$\{|\$\(|\{\{|\{[\w.:\[\]'\"()]*\}|^\$[A-Za-z_][\w:]*[,;)}]*$|^\$[A-Z_]{3}"
    r"|^%\w+%$|%\(\w+\)s|%s$|^<.*>$|^\{"
)
_UNPRONOUNCEABLE = r"[^aeiouy]{5}|q[^u]|[jvz][^aeiouyz]|[^aeiouyn][xzj]|yy|uu|ii|hh|ww|aa"
_NUMBER_TIME_OR_VERSION = r"-?\d++[.:-][\d.:eTZ+-]++|(?:[\^~<>=!]{1,2} ?\d[\w.*]*+[, ]*+)++"
# A constant's name, an option, an incomplete call, a YAML alias, tag or list, a token's prefix, a module or a selector.
_CODE = r"^[A-Z]+(?:_[A-Z0-9]+)+$|^--|^[\w.]+[(\[]$|^[*!\[][\w-]+$|^[a-z_-]+[_-]$|^[.#][a-z_.-]+$"
_BRACKETS_OR_ESCAPE = r"\(.*\)|\[.*\]|<.*>|\\"
# An interpolation, a regular expression, a terminal escape, or a marker in brackets.
_TEMPLATE = r"\$\{\w|\$\([A-Za-z_]+\W|\{\{|%\(\w+\)|\(\?|a-z|A-Z|0-9|\\[dsw][*+{]|\\033|^[%<{\[(].*[%>}\])]$"
_TEST_VALUE = (
    r"(?i)^(?:test|fake|mock|dummy|demo)(?:pass|secret|token|key)|^my(?:token|key)|^dev-|-only$"
    r"|[-_]abc123|[-_]123456|[a-z]0000|e2e|fixture|synthetic|s3cr[e3]t"
)
# A control character, a list of coordinates, an Ethereum address, or words of a script other than Latin.
_NOT_A_TOKEN = r"\\(?:u00|x)[01][0-9a-fA-F]|(?:,[\d.-]+){4}|^0x[0-9a-fA-F]{40}$|[^\0-\u024f]{4}"
_LOCATION = r"^(?:[a-z][a-z0-9+]*://|~/|\.\.?/|/[a-z_.-]+(?:/|$)|[A-Z]:\\)|\.(?:json|pem|key|txt|ya?ml|env|py|[jt]s)$"


def is_reference(value: str) -> bool:
    """Return whether `value` identifies where a secret is stored."""
    return value.startswith(_VALUES.references) or re.search(_REFERENCE, value[:SAMPLE_LENGTH]) is not None


def is_only_reference(value: str) -> bool:
    """Like `is_reference`, but false for text that merely contains braces, as a password can."""
    return value.startswith(_VALUES.references) or (not value[:1].isalnum() and is_reference(value))


def is_placeholder(value: str) -> bool:
    sample = value[:SAMPLE_LENGTH].lower()
    # Short words occur in random text by chance, so they must be delimited.
    pieces = re.findall(r"[a-z0-9]+", sample)
    return (
        any(
            piece.rstrip("0123456789") in _VALUES.placeholders for piece in pieces if len(piece) > 3 or len(sample) < 20
        )
        or any(word in sample for word in _VALUES.placeholders if len(word) > 6)
        or any(marker in sample for marker in ("xxxxxx", "***", "...", "…", "•"))
        or "1234" in pieces[-1:]
        or _is_predictable(sample)
    )


def _is_predictable(sample: str) -> bool:
    """Return whether `sample` mostly repeats or counts, like `aaaa`, `abc123` and `a1b2c3`."""
    codes = sample.encode()
    step_count = sum(
        codes[index] - codes[index - 1] in (0, 1) or (index > 1 and codes[index] - codes[index - 2] == 1)
        for index in range(1, len(codes))
    )
    trigrams = {codes[index : index + 3] for index in range(len(codes) - 2)}
    return step_count > 0.62 * len(codes) or len(trigrams) < 0.5 * (len(codes) - 2)


def is_pronounceable(value: str) -> bool:
    """Return whether `value` consists mostly of pronounceable words."""
    sample = value[:SAMPLE_LENGTH]
    letter_count = sum(
        len(word)
        for word in split_identifier(sample)
        if len(word) > 2
        and 5 * sum(map(word.count, "aeiouy")) >= len(word) - 1
        and not re.search(_UNPRONOUNCEABLE, word)
    )
    word_count = len(re.findall("[a-z][A-Z0-9]", sample))
    return letter_count > 0.75 * sum(map(str.isalnum, sample)) and word_count * 5 < len(sample)


def is_random(value: str) -> bool:
    """Return whether `value` is long and has no evident pattern. Fingerprints depend on this result."""
    pieces = re.findall(r"[A-Za-z0-9]+", value[:SAMPLE_LENGTH])
    return (
        len(value) >= 16
        and re.fullmatch(r"[!-~]+", value) is not None
        and any(len(piece) >= 8 and not is_pronounceable(piece) for piece in pieces)
        and not (is_pronounceable(value) or is_placeholder(value))
    )


@lru_cache(maxsize=4096)
def rate_value(value: str, kind: NameKind, name: str = "", *, is_literal: bool = False) -> Strength | None:
    """Rate `value` as a credential under `name`, or return None if it is evidently something else.

    `is_literal` states that `value` was quoted or parsed, so that brackets in it are not code.
    """
    if kind in ("suffixed-password", "suffixed-token"):
        # A suffix can change the meaning of a name, so only the value counts as evidence.
        strength = rate_value(value, "password" if kind == "suffixed-password" else "vague", is_literal=is_literal)
        return strength if strength == Strength.LITERAL and score_randomness(value) > -0.1 else None
    sample = value[:SAMPLE_LENGTH]
    if len(value) < 4 or value.lower().strip() in _VALUES.stock or re.fullmatch(_NUMBER_TIME_OR_VERSION, value):
        return None
    # `PASSPHRASE_FIELD = "passphrase_field"` defines the name of a setting, and `store:API_KEY` refers to one.
    if ("_" in name and value.lower().rstrip("?").endswith(name.lower())) or re.search(_LOCATION, sample):
        return None
    is_public = value.startswith((*_VALUES.public_prefixes, *_VALUES.digest_prefixes))
    is_doubtful = is_public or _encodes_placeholder(sample) or re.search(_NOT_A_TOKEN, sample)
    if kind == "password" and not is_doubtful and _is_generated_password(value):
        return Strength.LITERAL
    if is_reference(value):
        return None
    if is_doubtful:
        return Strength.DOUBT
    if is_random(value) and not is_identifier(value):
        return Strength.LITERAL
    return Strength.DOUBT if kind == "vague" else _rate_chosen_value(sample, kind, name, is_literal=is_literal)


def _rate_chosen_value(value: str, kind: NameKind, name: str, *, is_literal: bool) -> Strength:
    """Rate a `value` that is not random, and that a person may have chosen."""
    has_digit, has_space = any(map(str.isdigit, value)), re.search(r"\s", value) is not None
    is_passphrase = kind == "password" and is_variable_name(name)
    allows_brackets = kind == "password" and is_literal and has_digit and not (has_space or re.search(_TEMPLATE, value))
    is_code = re.search(_CODE, value) or (not allows_brackets and re.search(_BRACKETS_OR_ESCAPE, value))
    if len(value) < 6 or is_code or (has_space and not is_passphrase) or is_placeholder(value):
        return Strength.DOUBT
    if re.search(_TEST_VALUE, value):
        return Strength.DOUBT
    # `invite-123` is an example of a token, but a possible password.
    is_example = "pass" not in name.lower() and bool(name) and re.search(r"[-_](?:123|token|key|secret)$", value)
    is_name = is_identifier(value) and not re.search(r"\d\d$", value)
    is_mixed = has_digit and not (value.isdigit() or has_space or is_example)
    if is_mixed and (kind == "password" or (len(value) >= 10 and not (is_pronounceable(value) or is_name))):
        return Strength.LITERAL
    return Strength.DOUBT if not has_digit and _is_label(value, name) else Strength.WORDS


def _is_generated_password(value: str) -> bool:
    """Return whether `value` is a password manager's output, whose punctuation can resemble code or a reference."""
    return (
        re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[^\w.-])[!-~]{8,128}", value) is not None
        and not (value.startswith(_VALUES.references) or re.search(_TEMPLATE, value) or is_placeholder(value))
        and score_randomness(re.sub(r"[\W_]", "", value)) > (0.5 if re.search(r"\d", value) else 1)
    )


def _encodes_placeholder(value: str) -> bool:
    text = decode_base64(value.encode()).decode("latin-1").strip() if len(value) % 4 == 0 else ""
    return len(text) > 3 and text.isascii() and text.isprintable() and (is_placeholder(text) or text in _VALUES.stock)


def _is_label(value: str, name: str) -> bool:
    """Return whether `value` mentions a credential, repeats `name`, or is a caption."""
    folded = value.lower()
    mentions_credential = any(word in folded for word in ("password", "secret", "token", "key"))
    repeats_name = folded in name.lower() or not set(split_identifier(name)[-1:]).isdisjoint(split_identifier(value))
    return mentions_credential or repeats_name or not value.isascii() or (value.isalpha() and value.istitle())
