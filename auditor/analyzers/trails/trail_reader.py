"""Extract the facts of one trail."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from auditor.analyzers.trails.audit_log import MAX_TOOLS, AuditLog
from auditor.analyzers.trails.discovery import TRACE, TrailFiles, get_state_directories
from auditor.analyzers.trails.records import (
    RecordReader,
    compile_kind_validators,
    create_read_gap,
    parse_line,
    read_lines,
)
from auditor.analyzers.trails.traces import check_steps
from auditor.analyzers.trails.violations import Line, Record, TrailViolation, ViolationCounter
from auditor.errors import LimitError, UndecodableError
from auditor.model.facts import ControlEvidence, CoverageGap, Fact
from auditor.model.location import Location
from auditor.model.trails import Trail
from auditor.parsers.content import Content
from auditor.parsers.schemas import load_bundled_schema
from auditor.patterns import match_path_glob
from auditor.policies.harnage.detection import has_custom_schema
from auditor.project.project import Project
from auditor.sources.files import SourceFile

POLICY = "permissions.json"
HARNAGE, HTP = "harnage", "htp-1"

_SCHEMAS = {HARNAGE: "audit-record", HTP: "trace-record"}
_DESCRIPTIONS = {HARNAGE: "a harnage audit trail", HTP: "an HTP-1 trace"}
RECORD_SYNTAX_RULES = ("trail/invalid-record", "trail/torn-line")
# A file has an unknown format if none of its first lines is a record, valid or not, of a known format.
MAX_DETECTION_LINES = 1000

type RecordChecker = Callable[[Iterable[tuple[Record, Line]], ViolationCounter], None]


def read_trail(trail: TrailFiles, project: Project, *, sealed: bool = False, trail_format: str = "") -> Iterator[Fact]:
    """Yield the facts of `trail`. `trail_format` defaults to the format that its file name implies."""
    reader = _TrailReader(project, trail_format or (HTP if trail.name == TRACE else HARNAGE))
    yield from (_read_trace if reader.format == HTP else _read_audit_log)(trail, project, reader, sealed)
    yield from reader.facts


def _read_audit_log(trail: TrailFiles, project: Project, reader: _TrailReader, sealed: bool) -> Iterator[Fact]:
    policy = find_trail_policy(trail, project)
    try:
        if policy and has_custom_schema(policy, project.settings.config):
            policy = None
        log = AuditLog(project.settings.config, policy, is_rotated=max(trail.generations) > 0)
    except LimitError as error:
        yield CoverageGap(Location(trail.newest.path), "over-limit", f"its policy could not be read, as {error}")
        return
    if not reader.read(trail, log.check_records):
        return
    location, replayed_against = Location(trail.newest.path), policy.file.path if policy else ""
    yield from log.runs.get_violations()
    yield Trail(
        location, HARNAGE, reader.records, log.runs.count, log.runs.get_latest(), log.first, log.last, log.calls,
        dict(log.denials), log.destinations.calls, replayed_against, sealed,
    )  # fmt: skip
    if reader.records:
        yield ControlEvidence(location, "trail-on", f"{log.runs.count:,} runs recorded, the last record at {log.last}")
        yield ControlEvidence(location, "trail-valid", f"{reader.records:,} records checked")
    if log.calls and policy:
        replayed = f"{sum(log.calls.values()):,} calls replayed against {replayed_against}"
        yield ControlEvidence(location, "trail-agrees-with-policy", replayed)


def _read_trace(trail: TrailFiles, _project: Project, reader: _TrailReader, sealed: bool) -> Iterator[Fact]:
    calls: Counter[str] = Counter()
    if reader.read(trail, lambda records, violations: check_steps(records, violations, calls, MAX_TOOLS)):
        location = Location(trail.newest.path)
        yield Trail(location, HTP, reader.records, calls=dict(calls), sealed=sealed)
        if reader.records:
            yield ControlEvidence(location, "trail-valid", f"{reader.records:,} trace steps checked")
            yield ControlEvidence(location, "traces-shareable", f"{reader.records:,} trace steps checked for `args`")


def find_trail_policy(trail: TrailFiles, project: Project) -> Content | None:
    """Return the policy in the directory of `trail`, or else that of the only state directory."""
    if project.get_file(trail.newest.directory + POLICY):
        return project.read_content(trail.newest.directory + POLICY)
    directories = get_state_directories(project.settings.config)
    return project.read_content(directories.pop() + POLICY) if len(directories) == 1 else None


def detect_record_format(file: SourceFile) -> str | None:
    """Return the format of `file`: "" if unknown, None if the file is empty. Raises as `read_blocks` does."""
    trace_kinds = load_bundled_schema(_SCHEMAS[HTP]).definition["properties"]["kind"]["enum"]
    audit_kinds, line_count = list(compile_kind_validators(_SCHEMAS[HARNAGE])), 0
    for _, data in (line for lines in read_lines(file) for line in lines if not line[1].isspace()):
        record = parse_line(data)
        if isinstance(record, dict) and "kind" in record:
            if "ts" not in record and (record["kind"] in trace_kinds or "step_hash" in record):
                return HARNAGE if "target" in record else HTP
            if record["kind"] in audit_kinds or load_bundled_schema(_SCHEMAS[HARNAGE]).is_valid(record):
                return HARNAGE
        if (line_count := line_count + 1) >= MAX_DETECTION_LINES:
            break
    return "" if line_count else None


class _TrailReader:
    def __init__(self, project: Project, trail_format: str) -> None:
        self._config, self.format = project.settings.config, trail_format
        self.records = 0
        self.facts: list[Fact] = []

    def read(self, trail: TrailFiles, check_records: RecordChecker) -> bool:
        """Read every file of `trail`, and return whether any has the expected format."""
        return any([self._read_file(file, check_records) for file in trail.files])  # noqa: C419 - each must be read

    def _read_file(self, file: SourceFile, check_records: RecordChecker) -> bool:
        violations, name = ViolationCounter(file), _SCHEMAS[self.format]
        reader = RecordReader(violations, load_bundled_schema(name), compile_kind_validators(name))
        has_user_schema = any(match_path_glob(glob, file.path) for glob in self._config.schemas)
        try:
            if detect_record_format(file) not in (self.format, None):
                if not has_user_schema:
                    message = f"The file is not {_DESCRIPTIONS[self.format]}, so its records were not checked."
                    self.facts.append(TrailViolation(Location(file.path), "trail/unknown-format", "", message))
                return False
            check_records(reader.read(), violations)
        except (OSError, LimitError, UndecodableError) as error:
            self.facts.append(create_read_gap(file, error))
        self.records += reader.records
        self.facts += [
            violation
            for violation in violations.get_violations()
            if not (has_user_schema and violation.rule in RECORD_SYNTAX_RULES)
        ]
        return True
