"""Find text that can be a credential although the detector does not report it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from auditor.analyzers.secrets.detection.catalog import CATALOG
from auditor.analyzers.secrets.detection.names import classify_assigned_name
from auditor.analyzers.secrets.detection.randomness import is_generated, score_randomness
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.model.identifiers import split_identifier
from auditor.model.masking import Span
from auditor.triage.value_extent import trim_punctuation

_URL_CHARACTER = r"""(?:[^\s"'`]|(?<=\w)["'](?=\w))"""
_USER_INFO = re.compile(
    # The user-info ends at the last `@` of the authority.
    rf"://(?:((?:(?![/?#]){_URL_CHARACTER}){{1,2048}})@"
    # A password with an unescaped `/`, `?` or `#`. A port or a variable after the colon belongs to a host.
    rf"|([\w.%-]{{0,256}}+:(?![$%{{<{UNKNOWN_SEGMENT}]|\d++[/?#]){_URL_CHARACTER}{{1,512}}?)@)(?=[\w\[${{{UNKNOWN_SEGMENT}])"
)
_QUERY_PARAMETER = re.compile(r"""(?:[?&#]|&amp;|\\u0026)([\w.-]{1,60}+)=((?:[^\s&#"'`<>\\]|\\/)++)""")
# An interpolation or a wildcard.
_VARIABLE = re.compile(rf"\$\{{[\w.]+\}}|\$[A-Z_][A-Z\d_]*|\$[a-z_]+|\{{[\w.]*\}}|<[\w-]+>|%s|\*+|{UNKNOWN_SEGMENT}")
_TOKEN_RUN = re.compile(r"(?:\\[nrt])?([\w+/.~%-]{12,}+=*+)", re.ASCII)
# Replaces each digit with `0`, and each byte that `_TOKEN_RUN` cannot match with a space.
_WORD_TABLE = re.sub(rb"[^\w+/.~%=\\-]", b" ", re.sub(rb"\d", b"0", bytes(range(256))))
# Every token has a long piece, or several inner capitals.
_TOKEN_EVIDENCE = re.compile(r"[A-Za-z0-9]{12}|[a-z][A-Z]")
_LONG_PIECE = re.compile(r"[A-Za-z0-9]{6,}")
_WORD_BOUNDARY = re.compile(r"""[\s"'`]""")
_SEGMENT = re.compile(r"[^/.]+")
_WORD = re.compile(r"(?:[A-Z]?[a-z]+\d{0,2}|\d+)(?:[_-](?:[A-Z]?[a-z]+\d{0,2}|\d+))*")
_HEXADECIMAL = re.compile(r"[0-9a-f]+|[0-9A-F]+")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HOST_OR_FILE_NAME = re.compile(r"(?:[a-z\d_-]+\.)+[a-z]{2,12}\d?\.?")
_COMMIT_ID_LENGTH = 40
# Text that declares the value after it to be an id or a digest.
_DECLARATION = re.compile(
    r"""(?:(?<![?&\w-])[\w-]*?(?:(?<![a-z])(?i:id|uuid|hash|digest|sha\d*|md5|commit|rev|checksum|integrity|fingerprint)"""
    r"""|Id|Hash|Digest)[\\"']*+\s?[:=]\s?[\\"']*+|\b(?i:commit|checkout|run|sha\d+) |\B\#)\Z"""
)
_DIGEST_PREFIX = re.compile(r"sha\d+-")


def find_unrecognized_secrets(text: str) -> Iterator[Span]:
    """Yield the spans of URL user-info, credential-like query values and random tokens in `text`."""
    for url in _USER_INFO.finditer(text) if "@" in text else ():
        user_info = url[1] or url[2]
        # The user names of Git hosts, with at most a variable as the password.
        if _VARIABLE.sub("", user_info).strip(":") not in ("", "git", "x-access-token", "oauth2"):
            yield url.span(1 if url[1] else 2)
    for parameter in _QUERY_PARAMETER.finditer(text) if "=" in text else ():
        end = trim_punctuation(text, *parameter.span(2))
        if _is_credential_parameter(parameter[1]) and not _is_template(text[parameter.start(2) : end]):
            yield parameter.start(2), end
    yield from _find_random_tokens(text)


def _find_random_tokens(text: str) -> Iterator[Span]:
    """Each distinct word is rated once. All digits rate alike, so timestamps and numbered names are few words."""
    words = text.encode("ascii", errors="replace").translate(_WORD_TABLE)
    candidates = _TOKEN_RUN.findall(b" ".join(set(words.split())).decode())
    if not (suspicious_runs := set(filter(_can_contain_token, candidates))):
        return
    for run in _TOKEN_RUN.finditer(words.decode()):
        if run[1] in suspicious_runs:
            start, end = run.span(1)
            if (spans := _find_random_segments(run[1], _is_in_url(text, start))) and not _is_declared_id(
                text, start, end
            ):
                yield from ((start + low, start + high) for low, high in spans)


def _is_credential_parameter(name: str) -> bool:
    last_words = split_identifier(name)[-1:]
    return bool(classify_assigned_name(name)) or not CATALOG.names.query_parameters.isdisjoint(last_words)


def _is_template(value: str) -> bool:
    return value.startswith(("${", "$(", "{")) or not _VARIABLE.sub("", value).strip(":)")


@lru_cache(maxsize=4096)
def _can_contain_token(run: str) -> bool:
    """Reject words, paths of words and timestamps, which are most runs, without reading their context."""
    pieces = _LONG_PIECE.findall(run) if _TOKEN_EVIDENCE.search(run) else ()
    return any(not piece.isalpha() or not piece.islower() or is_generated(run) for piece in pieces) and any(
        _find_random_segments(run, is_in_url) for is_in_url in (False, True)
    )


def _is_in_url(text: str, offset: int) -> bool:
    scheme_end = text.rfind("://", max(offset - 300, 0), offset + 2)
    return scheme_end >= 0 and not _WORD_BOUNDARY.search(text, scheme_end, offset + 2)


def _is_declared_id(text: str, start: int, end: int) -> bool:
    preceding, run = text[max(start - 60, 0) : start], text[start:end]
    is_hexadecimal = _HEXADECIMAL.fullmatch(run.rstrip(".")) is not None
    declaration = _DECLARATION.search(preceding)
    # A word before a space, or a `#`, is too weak to clear any other token.
    is_assignment = declaration is not None and re.search("[:=]", declaration[0]) is not None
    return is_assignment or (declaration is not None and is_hexadecimal) or _DIGEST_PREFIX.match(run) is not None


@lru_cache(maxsize=4096)
def _find_random_segments(run: str, is_in_url: bool) -> tuple[Span, ...]:
    """Return the spans of the random tokens in `run`, which can be a host, a path, or base64 with slashes."""
    host_end = 0
    if (is_in_url and run.startswith("//")) or _HOST_OR_FILE_NAME.fullmatch(run.partition("/")[0]):
        host_end = len(run) if (slash := run.find("/", 2)) < 0 else slash
    is_path = not is_in_url and "/" in run
    spans = []
    for is_word, group in groupby(_SEGMENT.finditer(run, host_end), key=lambda segment: _is_word(segment[0])):
        segments = list(group)
        start, end = segments[0].start(), segments[-1].end()
        texts = [segment[0] for segment in segments]
        if not is_word and _is_token(texts, is_in_url=is_in_url, is_path=is_path):
            spans.append((start, end))
    # In base64, a short segment can be a word by chance.
    if spans and not host_end and "." not in run and score_randomness(run) > 0.9 and not run.islower():
        return ((0, len(run)),)
    return tuple(spans)


def _is_word(segment: str) -> bool:
    return _WORD.fullmatch(segment) is not None and (segment.isdigit() or not is_generated(segment))


def _is_token(segments: list[str], *, is_in_url: bool, is_path: bool) -> bool:
    """Return whether consecutive `segments` that are not words contain a token."""
    others = []
    for segment in segments:
        if _UUID.search(segment):
            # A UUID is an id, except in a URL, where it often authorizes a webhook.
            if is_in_url:
                return True
            others.append(_UUID.sub("", segment))
        elif _HEXADECIMAL.fullmatch(segment):
            # In a path it is a content hash. A short one is an abbreviated commit id.
            if not is_path and len(segment) >= 20 and len(segment) != _COMMIT_ID_LENGTH:
                return True
        else:
            others.append(segment)
    return any(map(is_generated, others)) or (len(others) > 1 and is_generated("/".join(others)))
