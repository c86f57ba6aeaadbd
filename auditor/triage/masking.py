"""Mask the credentials in text that is about to be shown."""

import json
import re
from collections.abc import Iterable, Iterator

from auditor.analyzers.secrets.detection.detector import find_candidates, find_credentials
from auditor.analyzers.secrets.detection.matches import Match, Strength
from auditor.analyzers.secrets.detection.names import classify_name
from auditor.analyzers.secrets.detection.randomness import is_identifier
from auditor.model.masking import Span, apply_masks, merge_spans, replace_spans
from auditor.parsers.content import BlockMapper, Content, read_blocks
from auditor.sources.files import SourceFile
from auditor.triage.unrecognized_secrets import find_unrecognized_secrets
from auditor.triage.value_extent import find_value_span

# Known values are indexed by a prefix of this length, so that the search time does not depend on their number.
_PREFIX_LENGTH = 6
# Up to this number, a search for each prefix is faster than a lookup at each offset.
_MAX_SEARCHED_PREFIXES = 100
# Masks in place of a common word would garble the report, and their context would reveal the word.
_COMMON_WORDS = r"(?=.{,15}$)(?:[A-Z]?[a-z]+|[A-Z]+)(?:[ ._-](?:[A-Z]?[a-z]+|[A-Z]+))*"
# The same applies to a numbered word, such as `llama3`, inside a longer name or an address.
_NUMBERED_WORD = rf"{_COMMON_WORDS}[._-]?\d{{1,2}}"
_CAPITALIZED_PHRASE = re.compile(r"[A-Z][a-z]{1,14}(?: [A-Za-z]+\b){2}")
# A name of several words, an attribute or a call.
_EXPRESSION = re.compile(
    r"[A-Za-z_$]+?(?:[a-z][A-Z]|\??[._][A-Za-z_])[A-Za-z_$.?]*(?![\w$.?])|[A-Za-z_.]+\(|(?:await|new) "
)


class Masker:
    """Masks detected credentials, anything else that can be one, and every occurrence of `known_values`.

    A known value that is a common word is masked only in a credential's position.
    """

    def __init__(self, known_values: Iterable[str] = ()) -> None:
        values = {value for value in known_values if len(value) >= _PREFIX_LENGTH}
        self._values = {value for value in values if not re.fullmatch(_COMMON_WORDS, value)}
        self._lengths_by_prefix: dict[str, set[int]] = {}
        for value in self._values:
            self._lengths_by_prefix.setdefault(value[:_PREFIX_LENGTH], set()).add(len(value))

    def mask(self, text: str, *, is_code: bool = False) -> str:
        return apply_masks(text, self.find_spans(text, is_code=is_code))

    def find_spans(self, text: str, *, is_code: bool = False) -> list[Span]:
        """Return the sorted, disjoint spans of `text` to mask. With `is_code`, expressions stay readable."""
        if len(text) < _PREFIX_LENGTH:
            return []
        spans = [*self._find_known_values(text), *find_unrecognized_secrets(text)]
        for match in _detect_credentials(text):
            if span := _select_span(text, match, is_code=is_code):
                spans.append(span)
        return merge_spans(spans)

    def find_detected_spans(self, text: str, min_strength: Strength = Strength.DOUBT) -> list[Span]:
        """Return only the known values, and the detector's matches of at least `min_strength`."""
        if len(text) < _PREFIX_LENGTH:
            return []
        spans = [(match.start, match.end) for match in _detect_credentials(text) if match.strength >= min_strength]
        return merge_spans([*spans, *self._find_known_values(text)])

    def _find_possible_starts(self, text: str) -> Iterable[int]:
        if len(self._lengths_by_prefix) > _MAX_SEARCHED_PREFIXES:
            return range(len(text))
        prefixes = [prefix for prefix in self._lengths_by_prefix if prefix in text]
        return (match.start() for prefix in prefixes for match in re.finditer(f"(?={re.escape(prefix)})", text))

    def _find_known_values(self, text: str) -> Iterator[Span]:
        for start in self._find_possible_starts(text):
            for length in self._lengths_by_prefix.get(text[start : start + _PREFIX_LENGTH], ()):
                if text[start : start + length] in self._values and not _is_part_of_name(text, start, start + length):
                    yield start, start + length


def mask_characters(text: str, spans: list[Span]) -> str:
    """Return `text` with a `*` for each character of `spans`. The result reveals lengths, so it is only hashed."""
    return replace_spans(text, spans, lambda value: re.sub(".", "*", value))


def create_file_masker(files: Iterable[SourceFile], map_blocks: BlockMapper) -> Masker:
    """Return a masker for the secrets in `files`, because a value that is named in one record can recur unnamed."""
    blocks = (block for file in files for block in read_blocks(file))
    values = {value for block_values in map_blocks(_find_secret_values, blocks) for value in block_values}
    return Masker([*values, *(json.dumps(value, ensure_ascii=False)[1:-1] for value in values)])


def _find_secret_values(block: Content) -> set[str]:
    matches = (match for match in find_credentials(block.data) if match.strength > Strength.DOUBT)
    return {value for match in matches for value in (match.value, block.decode(match.start, match.end))}


def _detect_credentials(text: str) -> Iterator[Match]:
    # One byte for each character makes the offsets equal.
    return find_candidates(text.encode("ascii", errors="replace"))


def _select_span(text: str, match: Match, *, is_code: bool) -> Span | None:
    """Return the span of the whole value of `match`, or None if it is not masked."""
    if match.strength >= Strength.PUBLIC or match.kind.endswith("in a URL") or "base64" in match.encodings:
        return match.start, match.end
    if is_code and match.is_bare and _is_expression(text, match.start):
        return None
    if _is_caption(text, match):
        return None
    start, end = find_value_span(text, match.start, match.end, is_password=match.kind == "password" and not is_code)
    # A short value under a name, such as the type in `token: str`, matters only as the start of a longer one.
    return None if match.name and end - start < 4 else (start, end)


def _is_caption(text: str, match: Match) -> bool:
    """Return whether `match` starts a phrase after a vague name, as in `auth: Google service account`."""
    return (
        match.is_bare
        and classify_name(match.name) == "vague"
        and text.endswith(": ", 0, match.start)
        and _CAPITALIZED_PHRASE.match(text, match.start) is not None
    )


def _is_expression(text: str, offset: int) -> bool:
    """Return whether the code at `offset` is an expression, outside any string or comment that starts on its line."""
    preceding = text[max(offset - 200, 0) : offset].rpartition("\n")[2]
    is_in_text = re.search(r"""["'`#]|//|/\*""", re.sub(r"""(["'`])[^"'`]*\1""", "", preceding)) is not None
    return not is_in_text and _EXPRESSION.match(text, offset, offset + 200) is not None


def _is_part_of_name(text: str, start: int, end: int) -> bool:
    if re.match(r"[a-z\d-]*\.[a-z\d-]+\.[a-z]", text[end : end + 80]) and is_identifier(text[start:end]):
        # A label of a host name.
        return True
    if not re.fullmatch(_NUMBERED_WORD, text[start:end]):
        return False
    preceding, following = text[max(start - 3, 0) : start], text[end : end + 2]
    return bool(re.search(r"(?:\w[._/-]|://)\Z", preceding) or re.match(r"[._/-]?\w", following))
