"""The short report, for a pull request or a step summary."""

from collections.abc import Iterator

from auditor.model.findings import Finding
from auditor.model.location import Location
from auditor.model.result import Change, Result
from auditor.model.text_formatting import format_count
from auditor.reports import summary
from auditor.reports.display import Display
from auditor.reports.escaping import escape_line, escape_markdown, format_markdown_code
from auditor.reports.overview import NO_SWITCH, Overview, build_overview
from auditor.reports.scope import list_scope_rows
from auditor.reports.switches import describe_switches, format_call_path

# These limits keep typical results within a comment's 65,536 characters, and any result within a step summary.
MAX_GROUPS = 10
MAX_FINDINGS_PER_GROUP = 5
MAX_ITEMS = 20
MAX_TEXT_LENGTH = 400
MAX_ROW_LENGTH = 2000

_ICONS = {"pass": "✅", "fail": "❌", "not-assessed": "⚪"}


def render_markdown_report(result: Result, _display: Display) -> str:
    title = (
        f"## {_ICONS['pass']} harness-audit passed" if result.passed else f"## {_ICONS['fail']} harness-audit failed"
    )
    groups, evidence = summary.group_findings(result), result.evidence
    blocks = [title, summary.format_verdict(result)]
    blocks += _format_overview(overview) if (overview := build_overview(result)) else []
    blocks += _format_change(result.change) if result.change else []
    blocks += _format_groups([group for group in groups if group.fails_gate])
    if below := [group for group in groups if not group.fails_gate]:
        count = sum(len(group.findings) for group in below)
        blocks += _format_details(f"{format_count(count, 'finding')} below the gate", *_format_groups(below))
    if waivers := summary.list_explicit_waivers(result):
        items = [
            f"{_format_location(waived.finding.location)} `{waived.finding.rule}`, "
            f"{summary.WAIVED_BY[waived.by]}: {_format_text(waived.reason)}"
            for waived in waivers[:MAX_ITEMS]
        ]
        blocks += _format_details(
            f"{format_count(len(waivers), 'finding')} waived", _format_bullets(items, len(waivers) - len(items))
        )
    if result.controls:
        blocks += _format_details(
            f"Controls: {summary.format_control_counts(result.controls)}", "\n".join(_format_control_table(result))
        )
    rows = [f"**{label}:** {_format_text(text, MAX_ROW_LENGTH)}" for label, text in list_scope_rows(result, MAX_ITEMS)]
    commit = f", commit `{evidence.commit[:12]}`" if evidence.commit else ""
    blocks += ["### Scope", _format_bullets(rows)]
    blocks.append(f"<sub>harness-audit {evidence.version}{commit}, tree `{evidence.tree_digest[:19]}`</sub>")
    return "\n\n".join(blocks) + "\n"


def _format_overview(overview: Overview) -> Iterator[str]:
    yield f"**{overview.headline}**"
    items = [
        f"{format_markdown_code(_truncate(request.name, MAX_TEXT_LENGTH))} ({request.status}), "
        f"{_format_text(describe_switches(request.reachability) or NO_SWITCH)}: "
        f"{_format_text(format_call_path(request.path, summary.format_location))}"
        for request in overview.requests[:MAX_ITEMS]
    ]
    if items:
        yield _format_bullets(items, len(overview.requests) - len(items))
    if overview.exports:
        yield "To turn off what can be turned off:"
        yield "\n".join(["```sh", *overview.exports, "```"])
        yield _format_text(overview.remainder, MAX_ROW_LENGTH)
    if overview.caveat:
        yield overview.caveat


def _format_change(change: Change) -> Iterator[str]:
    for title, notes in summary.list_change_sections(change):
        items = [f"{_format_location(note.location)} {_format_text(note.text)}" for note in notes[:MAX_ITEMS]]
        yield f"### {title}"
        yield _format_bullets(items, len(notes) - len(items)) or summary.NO_NEW_CAPABILITIES


def _format_groups(groups: list[summary.FindingGroup]) -> Iterator[str]:
    for group in groups[:MAX_GROUPS]:
        rule, sample = group.rule, group.sample_findings(MAX_FINDINGS_PER_GROUP)
        yield f"### {_format_text(rule.summary)}"
        yield f"**{rule.severity.capitalize()}** · `{rule.id}` · {format_count(len(group.findings), 'finding')}"
        yield _format_bullets(
            [_format_entry(*duplicates) for duplicates in sample], len(group.findings) - sum(map(len, sample))
        )
        yield f"**Remedy.** {summary.collapse_whitespace(rule.remedy)}"
    if remainder := groups[MAX_GROUPS:]:
        yield "### Also"
        yield "\n".join(
            f"- **{group.rule.severity.capitalize()}** · `{group.rule.id}` · "
            f"{format_count(len(group.findings), 'finding')}"
            for group in remainder
        )


def _format_entry(first: Finding, *duplicates: Finding) -> str:
    also = f" Also in {format_count(len(duplicates), 'other location')}." if duplicates else ""
    return f"{_format_location(first.location)} {_format_text(summary.format_message(first))}{also}"


def _format_control_table(result: Result) -> Iterator[str]:
    """The table contains no scanned text, since a `|` ends a cell even inside a code span."""
    yield "| Status | Control | Notes |\n|---|---|---|"
    for control in summary.sort_controls(result):
        notes = [*([control.detail.rstrip(".")] if control.status != "pass" else []), *control.caveats]
        notes += [f"**{description}**" for description in control.despite if control.status == "pass"]
        icon = "🟡" if summary.is_pass_with_caveats(control) else _ICONS[control.status]
        status = f"{icon} {summary.STATUS_LABELS[control.status]}"
        yield f"| {status} | {control.title} | {'; '.join(notes)} |"


def _format_details(title: str, *blocks: str) -> list[str]:
    return [f"<details><summary>{title}</summary>", *blocks, "</details>"]


def _format_bullets(items: list[str], omitted_count: int = 0) -> str:
    remainder = [f"… and {omitted_count:,} more"] if omitted_count else []
    return "\n".join(f"- {item}" for item in (*items, *remainder))


def _format_location(location: Location) -> str:
    return format_markdown_code(_truncate(summary.format_location(location), MAX_TEXT_LENGTH))


def _format_text(text: str, limit: int = MAX_TEXT_LENGTH) -> str:
    return escape_markdown(_truncate(text, limit))


def _truncate(text: str, limit: int) -> str:
    text = escape_line(text)
    return text if len(text) <= limit else f"{text[:limit]} …"
