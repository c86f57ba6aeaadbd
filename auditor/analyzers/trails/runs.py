"""Track the runs in a harnage trail. Records have no run id, so `run_end` closes the latest open run."""

import re
from collections import deque
from datetime import datetime, timedelta

from msgspec import Struct

from auditor.analyzers.trails.violations import Line, Record, TrailViolation, ViolationCounter
from auditor.model.location import Location
from auditor.model.trails import Run
from auditor.parsers.content import read_blocks
from auditor.sources.files import SourceFile

MAX_LATEST_RUNS = 200
MAX_OPEN_RUNS = 1000
# Each process reads the clock before it appends, so the records of two can be written slightly out of order.
_REORDER_TOLERANCE = timedelta(seconds=2)


def is_start_truncated(file: SourceFile) -> bool:
    """Return whether a run ends in `file` before any starts, which implies that there were older records."""
    bounds = (re.search(rb'"kind": ?"run_(start|end)"', block.data) for block in read_blocks(file))
    return next((bound[1] == b"end" for bound in bounds if bound), False)


class OpenRun(Struct, gc=False):
    path: str
    line: int
    started: str
    goal: str
    ended: str = ""
    calls: int = 0
    denials: int = 0


class Runs:
    def __init__(self, *, is_rotated: bool) -> None:
        self.count = 0
        self.open: deque[OpenRun] = deque(maxlen=MAX_OPEN_RUNS)
        self._latest: deque[OpenRun] = deque(maxlen=MAX_LATEST_RUNS)
        self._is_rotated = is_rotated
        self._depth = 0
        self._have_overlapped = False
        # Whether runs whose starts were rotated away may still be open, and whether one of them has ended.
        self.may_inherit, self._inherited_end = is_rotated, False
        self._first_orphan: tuple[Location, str] | None = None
        self._orphan_count = 0

    @property
    def is_in_inherited_run(self) -> bool:
        return self.may_inherit and not self._depth

    def start(self, record: Record, path: str, line: Line) -> None:
        if not self._depth and self._inherited_end:
            self.may_inherit = False
        self._have_overlapped = self._depth > 0
        self._depth += 1
        self.count += 1
        run = OpenRun(path, line[0], record.get("ts", ""), record.get("goal", ""))
        self.open.append(run)
        self._latest.append(run)

    def end(self, record: Record) -> None:
        if self._depth:
            self._depth -= 1
            if self.open:
                self.open.pop().ended = record.get("ts", "")
        elif self.may_inherit or not self.count:
            # The run began before the oldest record, so the calls so far were its own.
            self.may_inherit = self._inherited_end = self._have_overlapped = True
            self._first_orphan, self._orphan_count = None, 0

    def add_orphan_call(self, tool: str, path: str, line: Line) -> None:
        """Count a call that was recorded while no run was known to be open."""
        if self._depth or (self._is_rotated and not self.count and not self._inherited_end):
            return
        self._orphan_count += 1
        self._first_orphan = self._first_orphan or (Location(path, line[0], 1, line[0]), tool)

    def check_timestamp(self, previous: str, record: Record, violations: ViolationCounter, line: Line) -> None:
        """Check a `record` whose timestamp sorts before `previous`."""
        try:
            step = datetime.fromisoformat(previous) - datetime.fromisoformat(record["ts"])
        except ValueError, TypeError:
            return
        may_race = self._have_overlapped or record.get("kind") == "run_start"
        if step > (_REORDER_TOLERANCE if may_race else timedelta()) and not violations.count_duplicate(
            "trail/time-runs-backwards", ""
        ):
            message = f"Time runs backwards, from {previous} to {record['ts']}."
            violations.add("trail/time-runs-backwards", "", message, line, ("ts",))

    def get_latest(self) -> tuple[Run, ...]:
        return tuple(Run(run.started, run.ended, run.goal, run.calls, run.denials) for run in self._latest)

    def get_violations(self) -> list[TrailViolation]:
        violations = []
        if self._first_orphan:
            location, tool = self._first_orphan
            message = f"A `{tool}` call was recorded while no run was open."
            # Without run ids, a call can be attributed to the wrong run.
            violations.append(
                TrailViolation(location, "trail/call-outside-run", "", message, self._orphan_count, "medium")
            )
        if self.open:
            run = self.open[0]
            location = Location(run.path, run.line, 1, run.line)
            message = f"The run that started at {run.started} has no end record: it crashed or is still running."
            violations.append(TrailViolation(location, "trail/unfinished-run", "", message, self._depth))
        return violations
