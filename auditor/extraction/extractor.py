"""The extractor types, and the file context that a file extractor receives."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal

from msgspec import Struct

from auditor.model.facts import CoverageGap, Fact, FactStore
from auditor.model.findings import Finding
from auditor.model.location import Location
from auditor.parsers.content import Content
from auditor.parsers.documents import Document, Value, read_document
from auditor.parsers.magic import Magic
from auditor.prefilter import Hit, Trigger
from auditor.project.project import Project
from auditor.sources.files import DOCUMENT_FORMATS, SourceFile


class FileContext:
    """A file, or one block of a streamed file, with its prefilter hits and its lazily parsed document."""

    def __init__(
        self, content: Content, project: Project, hits: dict[Trigger, list[Hit]] | None, magic: Magic = ""
    ) -> None:
        self.content, self.project, self._hits = content, project, hits
        self.file, self.data, self.config = content.file, content.data, project.settings.config
        # For gzip and SQLite, `content` holds only the first bytes, and the extractor opens the file itself.
        self.magic = magic

    def get_hits(self, trigger: Trigger) -> list[Hit]:
        """Return the hits of `trigger`, which must be in the extractor's `triggers` or `secondary_triggers`."""
        return trigger.search(self.data) if self._hits is None else self._hits.get(trigger, [])

    @cached_property
    def document(self) -> Document:
        if self.file.format not in DOCUMENT_FORMATS:
            return Document([], "it is not JSON, YAML, TOML or dotenv")
        return read_document(self.data, self.file.format)

    def locate(self, value: Value, label: str = "") -> Location:
        return self.content.locate(value.start, value.end, label)


class FileExtractor(Struct, frozen=True):
    """Extracts facts from one file at a time, possibly in a worker process.

    `read` runs on each file for which `accepts_file` is true and, if `triggers` is not empty, a trigger hits. With
    `--no-prefilter` it runs on every accepted file, and must yield the same facts.
    """

    read: Callable[[FileContext], Iterable[Fact]]
    accepts_file: Callable[[SourceFile], bool] = lambda _: True
    triggers: tuple[Trigger, ...] = ()
    # Triggers that `read` may pass to `get_hits`, but whose hits do not cause it to run.
    secondary_triggers: tuple[Trigger, ...] = ()
    reads_binary: bool = False


class ProjectExtractor(Struct, frozen=True):
    """Extracts facts from the whole project, once, after the file extractors."""

    read: Callable[[Project, FactStore], Iterable[Fact]]
    # If false, `read` receives an empty `FactStore` and runs concurrently with the file extractors.
    needs_facts: bool = True
    # Without `needs_facts`: the extractors of a group run in order, in one process, and share a dataflow engine.
    group: Literal["", "network"] = ""


# A pure function of the facts: it does not open, parse, print or waive.
type Check = Callable[[FactStore], Iterable[Finding]]


def create_limit_gap(file: SourceFile, error: Exception) -> CoverageGap:
    causes = {MemoryError: "memory ran out while it was read", RecursionError: "it is nested too deeply"}
    return CoverageGap(Location(file.path), "over-limit", causes.get(type(error)) or str(error))
