"""Extract the secrets of one file: text, binary data, a gzip stream or a database."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

from msgspec import structs

from auditor.analyzers.secrets.conversion import collapse_repeats, create_secret, is_expression
from auditor.analyzers.secrets.detection.detector import TRIGGERS, HitLookup, find_credentials
from auditor.analyzers.secrets.detection.matches import Match, is_secret
from auditor.analyzers.secrets.facts import Secret
from auditor.analyzers.secrets.file_matches import find_file_credentials
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.frontends.registry import find_test_spans
from auditor.model.facts import CoverageGap, Fact
from auditor.model.location import Location
from auditor.parsers.content import OVERLAP_SIZE, Content
from auditor.parsers.magic import HEAD_SIZE, detect_magic
lazy from auditor.analyzers.secrets.databases import extract_database_secrets
lazy from auditor.parsers.compressed import read_gzip_blocks


def _extract_secrets(context: FileContext) -> Iterable[Fact]:
    if context.magic == "gzip":
        return _scan_gzip(context)
    if context.magic:
        return extract_database_secrets(context)
    return collapse_repeats(_scan_block(context.content, context.get_hits))


def _scan_block(content: Content, get_hits: HitLookup | None = None, container: str = "") -> Iterator[Secret]:
    matches = find_file_credentials(content, get_hits)
    if content.overlap:
        yield from _scan_block_boundary(content, matches, container)
    test_spans = find_test_spans(content) if matches else []
    for match, secret in zip(matches, _create_secrets(content, matches, container), strict=True):
        index = bisect_right(test_spans, match.start, key=itemgetter(0)) - 1
        is_test_code = index >= 0 and match.start < test_spans[index][1]
        yield structs.replace(secret, is_test_code=True) if is_test_code else secret


def _scan_block_boundary(content: Content, matches: list[Match], container: str) -> Iterator[Secret]:
    """Yield the secrets that need both blocks, such as a name in the previous one and its value in `content`."""
    overlap, size = content.overlap, len(content.overlap)
    boundary = Content(
        content.file, overlap + content.data[:OVERLAP_SIZE], content.encoding, content.first_line - overlap.count(b"\n")
    )
    known_starts = {match.start for match in find_credentials(overlap) if is_secret(match)}
    known_starts.update(size + match.start for match in matches)
    # A match that starts later can be truncated by the end of `boundary`.
    new_matches = [
        match
        for match in filter(is_secret, find_credentials(boundary.data))
        if match.end > size and match.start < size + OVERLAP_SIZE // 2 and match.start not in known_starts
    ]
    return _create_secrets(
        boundary, [match for match in new_matches if not is_expression(match, content.file)], container
    )


def _create_secrets(content: Content, matches: list[Match], container: str) -> Iterator[Secret]:
    for match in matches:
        location, source_text = content.locate(match.start, match.end), content.decode(match.start, match.end)
        yield create_secret(match, location, source_text, container)


def _scan_gzip(context: FileContext) -> Iterator[Fact]:
    is_archive = False
    for content in read_gzip_blocks(context.file):
        if content.first_line == 1 and detect_magic(content.data[:HEAD_SIZE]):
            is_archive = True
            yield CoverageGap(
                Location(context.file.path), "archive", "it is a compressed archive, searched for tokens only"
            )
        secrets = _scan_block(content, container="compressed with gzip")
        # The roles of an archive's members are unknown, so they are treated like tests.
        yield from collapse_repeats(secret for secret in secrets if secret.evidence == "shape" or not is_archive)


# Embedded UTF-16 and binary formats produce no hit, so the triggers do not select the files.
EXTRACTOR = FileExtractor(_extract_secrets, secondary_triggers=TRIGGERS, reads_binary=True)
