"""Text and grouping shared by the human-readable reports."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from auditor.model.findings import SEVERITIES, Finding, Rule
from auditor.model.location import Location
from auditor.model.result import Change, ChangeNote, ControlStatus, Host, Result, Waived
from auditor.model.text_formatting import format_count
from auditor.reports.switches import describe_switches

STATUS_LABELS = {"pass": "pass", "fail": "fail", "not-assessed": "not assessed"}
WAIVED_BY = {
    "config": "waived by the config",
    "inline": "ignored inline",
    "baseline": "in the baseline",
    "existing": "already there before the change",
}


class FindingGroup(Struct, frozen=True):
    """The findings of one rule."""

    rule: Rule
    findings: list[Finding]
    fails_gate: bool

    def sample_findings(self, limit: int | None) -> list[list[Finding]]:
        """Return at most `limit` entries. If there are more findings, those with equal messages share an entry."""
        if limit is None or len(self.findings) <= limit:
            return [[finding] for finding in self.findings]
        duplicates: dict[str, list[Finding]] = {}
        for finding in self.findings:
            duplicates.setdefault(format_message(finding), []).append(finding)
        return list(duplicates.values())[:limit]


def group_findings(result: Result) -> list[FindingGroup]:
    """Return one group per rule, most severe first."""
    by_rule: dict[str, list[Finding]] = {}
    for finding in result.findings:
        by_rule.setdefault(finding.rule, []).append(finding)
    rules = [result.rules[rule_id] for rule_id in by_rule]
    return [FindingGroup(rule, by_rule[rule.id], result.fails_gate(rule.severity)) for rule in rules]


def format_verdict(result: Result) -> str:
    """Return the sentence that follows "passed" or "failed"."""
    failing, noun = result.failing, "new finding" if result.change else "finding"
    below = [finding for finding in result.findings if not result.fails_gate(finding.severity)]
    if failing:
        parts = [
            f"{format_count(len(failing), noun)} {'fails' if len(failing) == 1 else 'fail'} the gate ({_format_severity_counts(failing)})"  # noqa: E501
        ]
    else:
        parts = [f"No {noun} fails the gate" if below or result.waived else f"No {noun}s"]
    parts += [f"{len(below):,} below it ({_format_severity_counts(below)})"] if below else []
    effect = result.config_effect
    if not effect:
        return "; ".join([*parts, *format_waiver_counts(result)]) + "."
    # The config's own sentence has its count of waived findings.
    parts += format_waiver_counts(result, omitted="config")
    waived, allowed = format_count(effect.waived_count, "finding"), format_count(effect.allowed_count, "host")
    counts = f"waived {waived}, allowed {allowed} and excluded {format_count(effect.excluded_count, 'path')}"
    return f"{'; '.join(parts)}. {result.settings.config_path} {counts}."


def _format_severity_counts(findings: Iterable[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    if len(counts) == 1:
        return next(iter(counts))
    return ", ".join(f"{counts[severity]:,} {severity}" for severity in SEVERITIES if counts[severity])


def format_waiver_counts(result: Result, omitted: str = "") -> list[str]:
    counts: Counter[str] = Counter(waived.by for waived in result.waived if waived.by != omitted)
    return [f"{counts[by]:,} {label}" for by, label in WAIVED_BY.items() if counts[by]]


def list_explicit_waivers(result: Result) -> list[Waived]:
    """Return the findings waived by the config or by an inline ignore."""
    return [waived for waived in result.waived if waived.by in ("config", "inline")]


def is_pass_with_caveats(control: ControlStatus) -> bool:
    """Return whether `control` passes with caveats, which reports highlight."""
    return control.status == "pass" and bool(control.caveats)


def format_control_counts(controls: tuple[ControlStatus, ...]) -> str:
    counts, qualified = Counter(control.status for control in controls), sum(map(is_pass_with_caveats, controls))
    caveats = f" ({qualified} with caveats)" if qualified else ""
    return f"{counts['pass']} pass{caveats}, {counts['fail']} fail, {counts['not-assessed']} not assessed"


def sort_controls(result: Result) -> list[ControlStatus]:
    order = ("fail", "pass", "not-assessed")
    return sorted(result.controls, key=lambda control: (order.index(control.status), not control.caveats))


def list_change_sections(change: Change) -> Iterator[tuple[str, tuple[ChangeNote, ...]]]:
    """Yield each heading with its notes. Only the first section can be empty."""
    yield "What this change lets the harness do", change.allows
    if change.pending:
        yield "Approvals in this change, which apply once it is merged", change.pending


NO_NEW_CAPABILITIES = "No host, grant, telemetry or MCP server is added, and no sandbox is loosened."


def format_location(location: Location) -> str:
    """Return `path:line:column`, or only the path for a whole file."""
    return location.path if _is_whole_file(location) else f"{location.path}:{location.line}:{location.column}"


def abbreviate_roots(result: Result) -> dict[str, str]:
    """Map each audited directory outside the working directory to `…/name/`, if that is unambiguous."""
    roots = {path.rstrip("/") for path in (*result.settings.paths, *result.settings.config.state)}
    names = Counter(posixpath.basename(root) for root in roots)
    outside = [root for root in sorted(roots) if os.path.isabs(root) and root.count("/") > 1]
    return {f"{root}/": f"…/{name}/" for root in outside if names[name := posixpath.basename(root)] == 1}


def _is_whole_file(location: Location) -> bool:
    return (location.line, location.column, location.end_line, location.end_column) == (1, 1, 1, 1)


def format_status(host: Host) -> str:
    """Return the status label. A registry needs no allow-list entry, so it is not labelled "allowed"."""
    return "registry" if (host.status, host.purpose) == ("allowed", "container registry") else host.status


def list_other_locations(host: Host) -> tuple[Location, ...]:
    """Return the locations of `host` that are not in its chain."""
    in_chain = {(location.path, location.line) for location in host.chain}
    return tuple(location for location in host.locations if (location.path, location.line) not in in_chain)


def format_message(finding: Finding) -> str:
    """Return the message followed by the activation, switches, count, package and confidence, where notable."""
    notes = []
    if reachability := finding.reachability:
        notes.append(f"activation: {reachability.activation}")
        switches = reachability.disabled_by if reachability.activation == "default" else reachability.enabled_by
        if not all(switch.name in finding.message for switch in switches):
            notes.append(describe_switches(reachability))
    notes += [f"{finding.count:,} times"] if finding.count > 1 else []
    notes += [f"in package {finding.package}"] if finding.package else []
    notes += [f"{finding.confidence} confidence"] if finding.confidence != "high" else []
    return f"{finding.message} ({'; '.join(notes)})" if notes else finding.message


def split_snippet(finding: Finding) -> tuple[str, str, str] | None:
    """Return the dedented snippet as (before, match, after), or None for a whole-file location."""
    location, snippet = finding.location, finding.snippet.rstrip()
    if not snippet or _is_whole_file(location):
        return None
    start = max(location.column - finding.snippet_column + finding.snippet_shifts[0], 0)
    end = max(location.end_column - finding.snippet_column + finding.snippet_shifts[1], start)
    end = len(snippet) if location.end_line > location.line else end
    before = f"…{snippet[:start]}" if finding.snippet_column > 1 else snippet[:start].lstrip()
    return before, snippet[start:end], snippet[end:]


def collapse_whitespace(text: str) -> str:
    """Return `text` as one line."""
    return " ".join(text.split())
