"""The fact store: extractors add facts, and checks query them by type."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, cast, get_args

from msgspec import Struct

from auditor.model.location import Location
from auditor.model.settings import Settings


class Fact(Struct, frozen=True):
    """An observation about the audited tree. Facts are pickled between processes, so they contain plain data only."""

    location: Location


# The file was read and searched, but its code was not fully analyzed.
AnalysisGapKind = Literal["syntax-error", "analysis-budget", "unresolved-import", "unsupported-language"]
GapKind = Literal[
    "unreadable", "undecodable", "over-limit", "special", "link", "archive", "unparsed", "git", "altered", "submodule",
    AnalysisGapKind,
]  # fmt: skip


class CoverageGap(Fact, frozen=True):
    """In-scope input that could not be analyzed."""

    kind: GapKind
    cause: str
    # The rule families whose verdicts depend on the input. Empty means all.
    families: tuple[str, ...] = ()
    # The `subject` and `related` of the finding.
    subject: str = ""
    related: tuple[Location, ...] = ()

    @property
    def is_analysis_gap(self) -> bool:
        return self.kind in get_args(AnalysisGapKind)

    @property
    def is_unread(self) -> bool:
        """Whether the content at `location` may not have been searched at all."""
        return not self.is_analysis_gap and self.kind not in ("git", "unparsed")


class UnmodeledPackage(Fact, frozen=True):
    """A third-party package that shipped code imports at `location`, and that no model or catalog describes."""

    name: str


class ControlEvidence(Fact, frozen=True):
    """Evidence that `control` was assessed. `description` is a short phrase."""

    control: str
    description: str


class ControlBlocker(Fact, frozen=True):
    """An inconclusive result that keeps `control` from passing. `description` is a short phrase."""

    control: str
    description: str


class FactStore:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.config = settings.config
        self._facts: defaultdict[type[Fact], list[Fact]] = defaultdict(list)

    def add(self, facts: Iterable[Fact]) -> None:
        for fact in facts:
            self._facts[type(fact)].append(fact)

    def get_all[FactType: Fact](self, fact_type: type[FactType]) -> list[FactType]:
        """Return the facts of exactly `fact_type`, in deterministic order."""
        return cast(list[FactType], self._facts[fact_type])
