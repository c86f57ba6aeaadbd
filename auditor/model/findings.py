"""Rules and findings."""

from typing import Literal

from msgspec import Struct

from auditor.model.activation import Reachability
from auditor.model.location import Location

Severity = Literal["critical", "high", "medium", "low"]
Confidence = Literal["high", "medium", "low"]

SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low")
FAMILIES = ("egress", "telemetry", "secret", "permission", "trail", "containment", "coverage")


def meets_threshold(severity: Severity, threshold: Severity) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(threshold)


def get_family(rule_id: str) -> str:
    return rule_id.partition("/")[0]


class Example(Struct, frozen=True, forbid_unknown_fields=True):
    """A small tree that documents and tests a rule. CONTRIBUTING.md describes the fields."""

    files: dict[str, str]
    at: str = ""
    why: str = ""
    args: tuple[str, ...] = ()
    git: Literal["", "untracked", "tracked"] = ""
    links: dict[str, str] = {}
    modes: dict[str, int] = {}

    def format_transcript(self) -> str:
        """Format the files and command line of the example for documentation."""
        lines = [f"── {name}\n{text.strip()}" for name, text in self.files.items()]
        lines += [f"── {name} is a link to {target}" for name, target in self.links.items()]
        lines += [f"── {name} has mode {mode:03o}" for name, mode in self.modes.items()]
        lines += [f"── in a Git repository, all {self.git}"] if self.git else []
        return "\n".join([*lines, *([f"$ harness-audit scan {' '.join(self.args)}"] if self.args else [])])


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    severity: Severity
    summary: str
    risk: str
    remedy: str
    fails: tuple[Example, ...]
    passes: tuple[Example, ...]
    precision: Literal["very-high", "high", "medium", "low"] = "high"
    # Empty means every profile.
    profiles: tuple[str, ...] = ()
    # The ids of the controls in `rules/controls.toml` that a finding of this rule violates.
    controls: tuple[str, ...] = ()


class Finding(Struct, frozen=True):
    """A rule violation. Checks set the first seven fields, and triage sets the others.

    `subject` identifies the offending item (a host, a grant). The fingerprint hashes it, so it has no line or path.
    Checks must not truncate scanned text: masking runs later and cannot recognize a truncated secret.
    """

    rule: str
    location: Location
    message: str
    subject: str = ""
    confidence: Confidence = "high"
    related: tuple[Location, ...] = ()
    count: int = 1
    severity: Severity = "high"
    fingerprint: str = ""
    snippet: str = ""
    # The start column of `snippet`; greater than 1 if a long line was truncated.
    snippet_column: int = 1
    # How far the masks in `snippet` move the start and the end of `location`, in characters.
    snippet_shifts: tuple[int, int] = (0, 0)
    # Set by a check: other subjects, and another rule, under which a waiver or a baseline can have this finding.
    alternative_subjects: tuple[str, ...] = ()
    former_rule: str = ""
    # Triage replaces `alternative_subjects` and the unmasked `subject` with digests. No report includes them.
    subject_digests: tuple[str, ...] = ()
    # The dependency that the file belongs to.
    package: str = ""
    # Set by the checks that report a request: the most active call site in the file.
    reachability: Reachability | None = None

    @property
    def approval_rules(self) -> tuple[str, ...]:
        """The rule ids that an approval of this finding can name."""
        return (self.rule, self.former_rule) if self.former_rule else (self.rule,)
