"""The result of an audit, which is the only input of reports. It contains no unmasked secret."""

from typing import Literal

from msgspec import Struct

from auditor.model.activation import Reachability
from auditor.model.facts import UnmodeledPackage
from auditor.model.findings import Finding, Rule, Severity, meets_threshold
from auditor.model.grants import Grant, Server
from auditor.model.location import Location
from auditor.model.network import DynamicCall, HostStatus, TelemetryDefault, Use
from auditor.model.settings import Settings
from auditor.model.trails import Trail


class Host(Struct, frozen=True):
    host: str
    use: Use
    status: HostStatus
    purpose: str
    locations: tuple[Location, ...]
    chain: tuple[Location, ...] = ()
    # Meaningful only if `use` is "contacted".
    reachability: Reachability = Reachability()


class TelemetryVendor(Struct, frozen=True):
    vendor: str
    default: TelemetryDefault
    switch: str
    locations: tuple[Location, ...]
    reachability: Reachability = Reachability()


class Waived(Struct, frozen=True):
    """A finding excluded from the gate. `existing` means that it also occurs in the base revision of `--since`."""

    finding: Finding
    by: Literal["config", "inline", "baseline", "existing"]
    reason: str = ""


Status = Literal["pass", "fail", "not-assessed"]


class ControlStatus(Struct, frozen=True):
    id: str
    title: str
    status: Status
    # The evidence, or the input required to assess a `not-assessed` control.
    detail: str = ""
    failing: int = 0
    below_gate: int = 0
    waived: int = 0
    standards: tuple[str, ...] = ()
    # Qualifications of `status`: waived or below-threshold findings, deselected rules and coverage gaps.
    caveats: tuple[str, ...] = ()
    # The first analyzed locations, each labelled with its `ControlEvidence.description`.
    evidence: tuple[Location, ...] = ()
    rules: tuple[str, ...] = ()
    # The summaries of the rules whose findings did not fail the gate.
    despite: tuple[str, ...] = ()
    # The product that the control is about, if the audit neither found nor expected it.
    absent_product: str = ""


class Skipped(Struct, frozen=True):
    """Intentionally excluded input. A skipped directory is not traversed, so it counts as one entry."""

    reason: str
    count: int
    examples: tuple[str, ...]


class Coverage(Struct, frozen=True):
    files: int
    bytes: int
    # Files read, by format.
    formats: dict[str, int]
    skipped: tuple[Skipped, ...]
    # The number of files and directories that have a coverage finding.
    gaps: int = 0
    # The number of test and example files, which most rules skip.
    examples: int = 0
    # The first import of each package, sorted by name.
    unmodeled_packages: tuple[UnmodeledPackage, ...] = ()


class ChangeNote(Struct, frozen=True):
    """A capability that a change adds, or an approval in the change that does not apply yet."""

    kind: Literal["host", "grant", "telemetry", "server", "sandbox", "config", "baseline", "inline-ignore"]
    text: str
    location: Location


class Change(Struct, frozen=True):
    since: str
    base_commit: str
    allows: tuple[ChangeNote, ...] = ()
    pending: tuple[ChangeNote, ...] = ()


class Evidence(Struct, frozen=True):
    """Identifies the tool version and the tree that a report describes."""

    version: str
    tree_digest: str
    commit: str = ""
    # The working directory relative to the repository root: empty, or ending in a slash.
    repository_prefix: str = ""
    # An analyzed file, used as the location of findings that have no file in the repository.
    anchor: str = ""
    # The repository root, or outside Git the audited directory, in the path format of findings.
    root: str = "."
    # The name of the project at each scanned path.
    project_names: tuple[str, ...] = ()


class ConfigEffect(Struct, frozen=True):
    """The numbers of findings, hosts and paths that a discovered config kept from the gate."""

    waived_count: int
    allowed_count: int
    excluded_count: int


class Result(Struct, frozen=True):
    settings: Settings
    evidence: Evidence
    coverage: Coverage
    # In descending order of severity.
    findings: tuple[Finding, ...] = ()
    waived: tuple[Waived, ...] = ()
    # Each rule that ran, with its effective severity.
    rules: dict[str, Rule] = {}
    hosts: tuple[Host, ...] = ()
    dynamic_calls: tuple[DynamicCall, ...] = ()
    telemetry: tuple[TelemetryVendor, ...] = ()
    grants: tuple[Grant, ...] = ()
    servers: tuple[Server, ...] = ()
    trails: tuple[Trail, ...] = ()
    controls: tuple[ControlStatus, ...] = ()
    change: Change | None = None
    config_effect: ConfigEffect | None = None
    # The paths in findings that are not regular files: directories, symlinks and missing paths.
    non_file_paths: frozenset[str] = frozenset()

    def fails_gate(self, severity: Severity) -> bool:
        return meets_threshold(severity, self.settings.config.fail_on)

    @property
    def failing(self) -> list[Finding]:
        return [finding for finding in self.findings if self.fails_gate(finding.severity)]

    @property
    def passed(self) -> bool:
        return not self.failing
