"""Runs the prefilter and the file extractors on one file."""

import hashlib
from collections.abc import Iterator
from functools import reduce
from operator import or_

from msgspec import Struct

from auditor.analyzers.secrets.detection.detector import TRIGGERS as DETECTOR_TRIGGERS
from auditor.errors import LimitError, UndecodableError
from auditor.extraction.extractor import FileContext, FileExtractor, create_limit_gap
from auditor.model.containment import CompiledBlob
from auditor.model.facts import CoverageGap, Fact, GapKind
from auditor.model.location import Location
from auditor.parsers.content import BLOCK_SIZE, Content, read_blocks
from auditor.parsers.magic import HEAD_SIZE, Magic, detect_magic, is_binary
from auditor.prefilter import get_prefilter
from auditor.project.project import Project
from auditor.sources.classify import apply_shebang, is_media
from auditor.sources.files import SourceFile


class FileReport(Struct):
    facts: list[Fact] = []
    # The reason for skipping the file; empty if it was read.
    skipped: str = ""
    digest: bytes = b""
    # The other paths that the facts depend on.
    consulted: frozenset[str] = frozenset()


class FileReader:
    def __init__(self, project: Project, extractors: list[FileExtractor]) -> None:
        self._project, self._extractors = project, extractors
        triggers = (
            trigger for extractor in extractors for trigger in (*extractor.triggers, *extractor.secondary_triggers)
        )
        # The secret detector's prefilter is a separate group, so that masking reuses its compiled database.
        groups = DETECTOR_TRIGGERS, tuple(trigger for trigger in triggers if trigger not in DETECTOR_TRIGGERS)
        self._prefilters = [get_prefilter(group) for group in groups] if project.settings.prefilter else []

    def read(self, file: SourceFile) -> FileReport:
        report = FileReport()
        self._project.consulted.clear()
        try:
            self._read_into_report(file, report)
        except OSError as error:
            report.facts.append(_create_gap(file, "unreadable", error.strerror or str(error)))
        except UndecodableError as error:
            report.facts.append(_create_gap(file, "undecodable", str(error)))
        except (LimitError, MemoryError) as error:
            report.facts.append(create_limit_gap(file, error))
        report.consulted = frozenset(self._project.consulted)
        return report

    def _read_into_report(self, file: SourceFile, report: FileReport) -> None:
        with file.open() as stream:
            head = stream.read(HEAD_SIZE)
        file = apply_shebang(file, head)
        # Only files of unknown format are sniffed, so that magic bytes cannot exempt a script from the audit.
        magic = detect_magic(head) if file.format == "text" and is_binary(head) else ""
        if magic:
            with file.open() as stream:
                report.digest = hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]
        if magic == "compiled":
            report.skipped = "compiled code"
            report.facts.append(CompiledBlob(Location(file.path), file.size))
        elif magic == "archive":
            report.facts.append(_create_gap(file, "archive", "it is an archive"))
        elif magic:
            report.facts += self._extract_facts(Content(file, head, "binary"), magic)
        elif is_media(file.name) and is_binary(head):
            report.skipped = "media"
        else:
            digest = hashlib.sha256()
            # A long log can have millions of hits for triggers of extractors that do not accept it.
            is_long_log = file.format == "jsonl" and file.size > 4 * BLOCK_SIZE
            reader = (
                FileReader(self._project, [extractor for extractor in self._extractors if extractor.accepts_file(file)])
                if is_long_log
                else self
            )
            for content in read_blocks(file):
                digest.update(content.data)
                report.facts += reader._extract_facts(content)
            report.digest = digest.digest()

    def _extract_facts(self, content: Content, magic: Magic = "") -> Iterator[Fact]:
        hits = (
            reduce(or_, (prefilter.scan(content.data) for prefilter in self._prefilters)) if self._prefilters else None
        )
        context = FileContext(content, self._project, hits, magic)
        for extractor in self._extractors:
            if hits is not None and extractor.triggers and hits.keys().isdisjoint(extractor.triggers):
                continue
            if (content.is_binary and not extractor.reads_binary) or not extractor.accepts_file(content.file):
                continue
            try:
                yield from extractor.read(context)
            except (LimitError, RecursionError, MemoryError) as error:
                yield create_limit_gap(content.file, error)


def _create_gap(file: SourceFile, kind: GapKind, cause: str) -> CoverageGap:
    return CoverageGap(Location(file.path), kind, cause)
