"""Find values by their format: vendors' tokens, JSON Web Tokens and private keys."""

import re
import string
import zlib
from collections.abc import Iterator

from auditor.analyzers.secrets.detection.catalog import CATALOG, Shape
from auditor.analyzers.secrets.detection.encodings import decode_base64
from auditor.analyzers.secrets.detection.matches import Match, Strength, compile_bounded
from auditor.analyzers.secrets.detection.randomness import score_randomness
from auditor.analyzers.secrets.detection.values import is_placeholder, is_pronounceable
from auditor.model.findings import Confidence
from auditor.prefilter import Hit, Trigger

_CONTEXT_LENGTH = 600
_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
# A prefix of this length needs no token boundary before it.
_DISTINCTIVE_PREFIX_LENGTH = 7
# What can precede a token: a non-alphanumeric character, an escape, a color code, or Telegram's URL path.
_BOUNDARY = r"(?:^|[^A-Za-z0-9]|\\[nrtbf]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|%[0-9A-Fa-f]{2}|\[[0-9;]{0,5}m|/bot)\Z"
_KEY_HEADER = "PRIVATE KEY"
_KEY_BODY = (
    r"PRIVATE KEY(?: BLOCK)?-----(?:[\s\"'+,]|\\++[nr]|[A-Z][A-Za-z-]{3,20}: [^\n\\]{1,80}+){0,200}+"
    r"([A-Za-z0-9+/]{16}(?:[A-Za-z0-9+/=]++|\\++/|(?:[\s\"',]|\\++[nr]){1,200}+(?=[A-Za-z0-9+/=]))*+)"
)
_PUTTY_HEADER = "Private-Lines: "
_PUTTY_BODY = r"Private-Lines: \d++(?:\s|\\++[nr])++((?:(?:\s|\\++[nr])*+(?!Private-)[A-Za-z0-9+/=]{4,64}+){1,200}+)"

PREFIXES = sorted({prefix for shape in CATALOG.shapes for prefix in shape.prefixes} | {_KEY_HEADER, _PUTTY_HEADER})
_SHAPES_BY_ANCHOR: dict[str, list[Shape]] = {}
for _shape in CATALOG.shapes:
    for _anchor in filter(None, (*_shape.prefixes, _shape.marker)):
        _SHAPES_BY_ANCHOR.setdefault(_anchor, []).append(_shape)

TRIGGER = Trigger(PREFIXES, patterns=[shape.marker for shape in CATALOG.shapes if shape.marker])


def find_shapes(data: bytes, hits: list[Hit]) -> Iterator[Match]:
    for offset, anchor in hits:
        if anchor == _KEY_HEADER:
            match = _match_private_key(data, offset)
        elif anchor == _PUTTY_HEADER:
            match = _match_putty_key(data, offset)
        elif anchor in _SHAPES_BY_ANCHOR[anchor][0].prefixes:
            match = _match_prefixed(data, offset, anchor)
        else:
            match = _match_marked(data, offset, _SHAPES_BY_ANCHOR[anchor][0])
        if match:
            yield match


def get_kind_by_name(value: str, name: str) -> str:
    """Return the kind of an unprefixed `value` whose vendor occurs in `name`, or an empty string."""
    for shape in CATALOG.shapes:
        if not shape.prefixes and any(word in name.lower() for word in shape.needs) and re.fullmatch(shape.rest, value):
            return shape.kind
    return ""


def compute_checksum(body: str) -> str:
    """Return the base-62 CRC32 that ends GitHub's and npm's tokens."""
    number = zlib.crc32(body.encode())
    return "".join(_BASE62[number // 62**power % 62] for power in range(5, -1, -1))


def _is_token_start(data: bytes, offset: int) -> bool:
    return compile_bounded(_BOUNDARY).search(data[max(offset - 8, 0) : offset]) is not None


def _is_inside_base64(data: bytes, offset: int) -> bool:
    """In an embedded binary, `+` and `/` delimit runs that have a token prefix by chance."""
    return offset >= 40 and compile_bounded("[A-Za-z0-9+/]{39}[+/]").match(data, offset - 40) is not None


def _match_rest(data: bytes, offset: int, shape: Shape) -> re.Match[bytes] | None:
    return compile_bounded(f"(?>{shape.rest})(?![A-Za-z0-9])").match(data, offset)


def _match_prefixed(data: bytes, offset: int, prefix: str) -> Match | None:
    if len(prefix) < _DISTINCTIVE_PREFIX_LENGTH and not _is_token_start(data, offset):
        return None
    if prefix.isalnum() and _is_inside_base64(data, offset):
        return None
    matches = [
        _rate_shape(data, rest.start() if shape.prefix_is_public else offset, rest, shape)
        for shape in _SHAPES_BY_ANCHOR[prefix]
        if (rest := _match_rest(data, offset + len(prefix), shape))
        and (not shape.needs or _contains_any(_get_context(data, offset, rest.end()), shape.needs))
    ]
    return max(matches, key=lambda match: match.end, default=None)


def _match_marked(data: bytes, offset: int, shape: Shape) -> Match | None:
    for start in range(max(offset - shape.lead, 0), offset):
        if (rest := _match_rest(data, start, shape)) and _is_token_start(data, start):
            return _rate_shape(data, start, rest, shape)
    return None


def _rate_shape(data: bytes, start: int, rest: re.Match[bytes], shape: Shape) -> Match:
    body, end = rest[0].decode(), rest.end()
    value = data[start:end].decode()
    strength = Strength.LITERAL if shape.generic else Strength.SHAPE
    confidence: Confidence = "high"
    # A short uppercase body, such as that of an AWS key id, can be pronounceable by chance.
    if is_placeholder(body) or (is_pronounceable(body) and not (len(body) <= 16 and body.isupper())):
        strength = Strength.DOUBT
    elif _is_public(data, start, end, shape) or _has_public_claims(value) or _encodes_words(body):
        strength = Strength.PUBLIC
    elif shape.checksum and compute_checksum(body[:-6]) != body[-6:]:
        strength, confidence = Strength.DOUBT if shape.checksum == "required" else strength, "medium"
    return Match(start, end, value, shape.kind, strength, confidence=confidence)


def _encodes_words(body: str) -> bool:
    text = decode_base64(body.encode()).decode("latin-1")
    return re.fullmatch(r"[A-Za-z0-9]++(?:[ -][A-Za-z0-9]++){3,}", text) is not None and score_randomness(text) < 0.1


def _get_context(data: bytes, start: int, end: int) -> bytes:
    return data[max(start - _CONTEXT_LENGTH, 0) : end + _CONTEXT_LENGTH]


def _contains_any(text: bytes, phrases: tuple[str, ...]) -> bool:
    folded = text.lower()
    return any(phrase.encode() in folded for phrase in phrases)


def _is_public(data: bytes, start: int, end: int, shape: Shape) -> bool:
    if not shape.public_near:
        return False
    own_line = data[max(start - 120, 0) : start].rpartition(b"\n")[2]
    return _contains_any(_get_context(data, start, end), shape.public_near) and not _contains_any(
        own_line, shape.private_near
    )


def _has_public_claims(value: str) -> bool:
    """Return whether `value` is a JSON Web Token with a public claim, or an example with a text signature."""
    if not value.startswith("eyJ"):
        return False
    claims = decode_base64(value.split(".")[1].encode()).replace(b" ", b"")
    has_text_signature = re.fullmatch(rb"[ -~]+", decode_base64(value.rpartition(".")[2].encode())) is not None
    return has_text_signature or any(claim.encode() in claims for claim in CATALOG.values.public_claims)


def _match_private_key(data: bytes, offset: int) -> Match | None:
    key = compile_bounded(_KEY_BODY).match(data, offset)
    if not key or b"BEGIN" not in data[max(offset - 20, 0) : offset] or len(key[1]) < 40:
        return None
    return _rate_private_key(key, min_length=60)


def _match_putty_key(data: bytes, offset: int) -> Match | None:
    key = compile_bounded(_PUTTY_BODY).match(data, offset)
    # The private part of an Ed25519 key has 48 characters.
    return _rate_private_key(key, min_length=44) if key else None


def _rate_private_key(key: re.Match[bytes], min_length: int) -> Match:
    body = key[1].decode()
    # A key starts with a fixed header and padding, so the sample is taken after its first third.
    sample = re.sub(r"\\+[nr]|[^A-Za-z0-9]", "", body[len(body) // 3 :][:200])
    is_example = "EXAMPLE" in body or is_placeholder(sample.replace("AAAA", "")) or is_pronounceable(sample)
    is_real = len(body) >= min_length and not is_example
    return Match(*key.span(1), body, "private key", Strength.SHAPE if is_real else Strength.DOUBT)
