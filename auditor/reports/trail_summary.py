"""The output of `trail summary`."""

from collections.abc import Mapping

import msgspec

from auditor.model.trails import Run, Trail
from auditor.reports.display import Display
from auditor.reports.escaping import format_json
from auditor.reports.terminal import LOCATION_STYLE, TextBuilder

_JSON_FIELDS = ("format", "records", "first", "last", "run_count", "runs", "calls", "denials", "hosts")
MAX_ITEMS = 20
MAX_GOAL_LENGTH = 80


def render_json(trail: Trail, invalid_count: int) -> str:
    fields = msgspec.to_builtins(trail)
    shown = {key: fields[key] for key in _JSON_FIELDS}
    return format_json({"version": 1, "path": trail.location.path, **shown, "record_faults": invalid_count})


def render_text(trail: Trail, invalid_count: int, display: Display) -> str:
    page = TextBuilder(display)
    page.add_line((trail.location.path, LOCATION_STYLE), trail.format)
    totals = {
        "Records": f"{trail.records:,}",
        "Period": f"{trail.first} to {trail.last}" if trail.first else "",
        "Damage": f"{invalid_count:,} torn or invalid; `harness-audit scan` shows where" if invalid_count else "",
    }
    page.add_rows((label, text) for label, text in totals.items() if text)
    if trail.format == "harnage":
        _add_runs(page, trail)
    _add_counts(page, "Tools", "calls that ran", trail.calls)
    if trail.format == "harnage":
        _add_counts(page, "Denials", "calls that the policy or the user stopped", trail.denials)
        _add_counts(page, "Hosts", "reached by calls", trail.hosts)
    return page.render()


def _add_runs(page: TextBuilder, trail: Trail) -> None:
    shown = trail.runs[::-1][: page.display.get_limit(MAX_ITEMS)][::-1]
    is_complete = len(shown) == trail.run_count
    page.add_heading(
        "Runs", f"{trail.run_count:,}" if is_complete else f"the latest {len(shown)} of {trail.run_count:,}"
    )
    for run in shown:
        page.add_line(
            (run.started, "dim"), f"{run.calls:>3} ran", f"{run.denials:>3} denied", _format_goal(run), indent=2
        )


def _format_goal(run: Run) -> str:
    goal = run.goal if len(run.goal) <= MAX_GOAL_LENGTH else f"{run.goal[: MAX_GOAL_LENGTH - 1]}…"
    return goal if run.ended else f"{goal} (no end)"


def _add_counts(page: TextBuilder, title: str, description: str, counts: Mapping[str, int]) -> None:
    page.add_heading(title, description if counts else "none")
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[: page.display.get_limit(MAX_ITEMS)]
    width = max((len(f"{count:,}") for _, count in ranked), default=0)
    for name, count in ranked:
        page.add_line(f"{count:>{width},}", name, indent=2)
    page.add_omission_note(len(counts) - len(ranked), indent=2)
