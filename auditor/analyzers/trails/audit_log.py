"""Run every check on the records of harnage's `audit.jsonl` in one pass."""

from collections import Counter
from collections.abc import Iterable

from auditor.analyzers.trails import contents
from auditor.analyzers.trails.destinations import Destinations, has_host_indicator
from auditor.analyzers.trails.replay import Approvals, Replay
from auditor.analyzers.trails.runs import Runs, is_start_truncated
from auditor.analyzers.trails.violations import Line, Record, ViolationCounter
from auditor.model.settings import Config
from auditor.parsers.content import Content
from auditor.policies.matching import Decision

MAX_TOOLS = 1000
OTHER_TOOLS = "(other tools)"
_STATE_CHANGING_KINDS = frozenset({"run_start", "run_end", "permission_allow", "permission_deny", "tool_reject"})


class AuditLog:
    """The state of a trail, which persists from each rotated file to the next."""

    def __init__(self, config: Config, policy: Content | None, *, is_rotated: bool) -> None:
        self.runs, self.destinations = Runs(is_rotated=is_rotated), Destinations(config)
        self.calls: dict[str, int] = {}
        self.denials: Counter[str] = Counter()
        self.first = self.last = ""
        self._approvals = Approvals()
        self._replay = Replay(policy, self._approvals) if policy else None
        self._first_line: Line | None = None
        self._is_rotated, self._may_have_lost_approval = is_rotated, True

    def check_records(self, records: Iterable[tuple[Record, Line]], violations: ViolationCounter) -> None:
        """Check `records` in order. This is the hot loop, so the path for an allowed call is inlined."""
        calls, open_runs, pending, replay = self.calls, self.runs.open, self._approvals.pending, self._replay
        has_no_contents, last = contents.CANDIDATE_KEYS.isdisjoint, self.last
        for record, line in records:
            if time := record.get("ts"):
                if time < last:
                    self.runs.check_timestamp(last, record, violations, line)
                elif not last:
                    self.first, self._first_line = time, line
                    self.runs.may_inherit |= record["kind"] != "run_start"
                last = time
            if not has_no_contents(record):
                contents.check_content_fields(record, violations, line)
            if (kind := record["kind"]) != "tool_call":
                if kind in _STATE_CHANGING_KINDS:
                    self._update_state(kind, record, violations, line)
                continue
            try:
                tool, target = record["tool"], record["target"]
            except KeyError:
                continue
            if tool in calls:
                calls[tool] += 1
            else:
                name = tool if len(calls) < MAX_TOOLS else OTHER_TOOLS
                calls[name] = calls.get(name, 0) + 1
            if open_runs:
                open_runs[-1].calls += 1
            else:
                self.runs.add_orphan_call(tool, violations.file.path, line)
            if not (pending and self._approvals.consume(tool, target)) and replay:
                decision = replay.decision_cache[tool](target)
                if not decision.allowed or ".." in target:
                    self._check_call(replay, record, violations, line, decision)
            if "://" in target or (tool == "bash" and has_host_indicator(target)):
                self.destinations.add(tool, target, violations, line)
            if "\n" in target:
                contents.check_here_document(target, violations, line)
        self.last = last

    def _check_call(
        self, replay: Replay, record: Record, violations: ViolationCounter, line: Line, decision: Decision
    ) -> None:
        """Replay a call. At most one approval precedes the oldest record: the first call's or a running sub-agent's."""
        tool = record["tool"]
        is_approval_lost = False
        is_early = line is self._first_line or (tool == "agent" and self.runs.is_in_inherited_run)
        if is_early and self._may_have_lost_approval:
            self._may_have_lost_approval = False
            is_approval_lost = self._is_rotated or is_start_truncated(violations.file)
        replay.check_call(tool, record["target"], violations, line, decision, is_approval_lost=is_approval_lost)

    def _update_state(self, kind: str, record: Record, violations: ViolationCounter, line: Line) -> None:
        if kind == "run_start":
            self.runs.start(record, violations.file.path, line)
        elif kind == "run_end":
            self.runs.end(record)
            if not self.runs.open and not self.runs.may_inherit:
                self._approvals.pending.clear()
        elif kind == "permission_allow" and "tool" in record and "target" in record:
            self._approvals.add(record["tool"], record["target"], record, violations, line)
        elif kind == "tool_reject" and "tool" in record and "target" in record:
            self._approvals.consume(record["tool"], record["target"])
        elif kind == "permission_deny" and "tool" in record:
            is_counted = record["tool"] in self.denials or len(self.denials) < MAX_TOOLS
            self.denials[record["tool"] if is_counted else OTHER_TOOLS] += 1
            if self.runs.open:
                self.runs.open[-1].denials += 1
