"""Summaries of audit trails, which reports read."""

from msgspec import Struct

from auditor.model.facts import Fact


class Run(Struct, frozen=True):
    started: str
    ended: str
    goal: str
    calls: int
    denials: int


class Trail(Fact, frozen=True):
    """The totals of a trail and its rotated files. `runs` contains only the latest runs, to bound memory."""

    format: str
    records: int
    run_count: int = 0
    runs: tuple[Run, ...] = ()
    first: str = ""
    last: str = ""
    calls: dict[str, int] = {}
    denials: dict[str, int] = {}
    hosts: dict[str, int] = {}
    # The policy that the calls were replayed against; empty if there was none.
    replayed_against: str = ""
    # Whether a checkpoint was compared with it.
    sealed: bool = False
