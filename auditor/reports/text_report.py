"""The terminal report. The overview is first, and the verdict last, since a terminal shows the last lines."""

from auditor.model.findings import Finding
from auditor.model.result import Change, ControlStatus, Result
from auditor.model.text_formatting import format_count, format_list
from auditor.reports import summary
from auditor.reports.display import Display
from auditor.reports.escaping import escape_line
from auditor.reports.overview import build_overview
from auditor.reports.overview_text import add_overview
from auditor.reports.scope import list_scope_rows
from auditor.reports.switches import format_call_path
from auditor.reports.terminal import LOCATION_STYLE, STYLES, TextBuilder, measure_width

MAX_FAILING_FINDINGS = 10
MAX_FINDINGS_BELOW_GATE = 3
MAX_DUPLICATE_LOCATIONS = 6
MAX_RELATED_LOCATIONS = 4
MAX_ITEMS = 12
# Above this count, the report ends with the findings per rule and the overview's headline.
MAX_FINDINGS_WITHOUT_SUMMARY = 5


def render_text_report(result: Result, display: Display) -> str:
    page, groups = TextBuilder(display, summary.abbreviate_roots(result)), summary.group_findings(result)
    if overview := build_overview(result):
        add_overview(page, overview)
    for group in groups:
        _add_group(page, group)
    _add_waivers(page, result)
    _add_controls(page, result)
    page.add_heading("Scope")
    page.add_rows(list_scope_rows(result, display.get_limit(MAX_ITEMS)))
    if len(result.findings) > MAX_FINDINGS_WITHOUT_SUMMARY:
        _add_rule_counts(page, groups)
    if result.change:
        _add_change(page, result.change)
    page.add_blank_line()
    if overview and len(result.findings) > MAX_FINDINGS_WITHOUT_SUMMARY:
        page.add_paragraph(overview.headline, ("Details are at the top." if overview.requests else "", "dim"))
    label = ("PASSED", "bold green") if result.passed else ("FAILED", "bold red")
    page.add_paragraph(label, summary.format_verdict(result), hanging_indent=8)
    return page.render()


def _add_group(page: TextBuilder, group: summary.FindingGroup) -> None:
    rule, findings = group.rule, group.findings
    note = format_count(len(findings), "finding") + ("" if group.fails_gate else ", below the gate")
    page.add_blank_line()
    page.add_paragraph((rule.severity.upper(), STYLES[rule.severity]), (rule.id, "bold"), (note, "dim"))
    page.add_paragraph(f"{rule.summary}.")
    sample = group.sample_findings(
        page.display.get_limit(MAX_FAILING_FINDINGS if group.fails_gate else MAX_FINDINGS_BELOW_GATE)
    )
    for first, *duplicates in sample:
        page.add_blank_line()
        _add_finding(page, first)
        if duplicates:
            locations = format_list(
                [page.format_location(finding.location) for finding in duplicates], MAX_DUPLICATE_LOCATIONS
            )
            page.add_paragraph(("Also at", "dim"), (locations, LOCATION_STYLE), indent=4, hanging_indent=9)
    page.add_blank_line()
    page.add_omission_note(len(findings) - sum(map(len, sample)), indent=2)
    page.add_blank_line()
    page.add_paragraph(("Remedy", "bold green"), summary.collapse_whitespace(rule.remedy), indent=2, hanging_indent=8)


def _add_finding(page: TextBuilder, finding: Finding) -> None:
    location_span = (page.format_location(finding.location), LOCATION_STYLE)
    if page.width:
        page.add_line(location_span, indent=2)
        page.add_paragraph(summary.format_message(finding), indent=4)
    else:
        page.add_line(location_span, summary.format_message(finding), indent=2)
    if excerpt := summary.split_snippet(finding):
        _add_source_line(page, finding, excerpt)
    steps = [
        ((f"↳ {page.format_location(location)}", LOCATION_STYLE), (location.label, "dim"))
        for location in finding.related
    ]
    if len(steps) > MAX_RELATED_LOCATIONS and not page.display.verbose:
        # Omit the middle, since the last step is the call.
        middle = slice(MAX_RELATED_LOCATIONS - 2, -1)
        steps[middle] = [(("↳ …", LOCATION_STYLE), (f"{len(steps[middle])} more", "dim"))]
    for step in steps:
        page.add_paragraph(*step, indent=4, hanging_indent=2)
    if page.display.verbose and finding.reachability and finding.reachability.call_path:
        path = format_call_path(finding.reachability.call_path, page.format_location, None)
        page.add_paragraph(("Call path", "dim"), (path, LOCATION_STYLE), indent=4, hanging_indent=11)


def _add_source_line(page: TextBuilder, finding: Finding, excerpt: tuple[str, str, str]) -> None:
    """Add the source line with the match underlined."""
    gutter, label = f"{finding.location.line} │", finding.location.label
    before, match, after = map(escape_line, excerpt)
    if page.width:
        before, match, after = _crop_line(before, match, after, max_width=page.width - len(gutter) - 6)
    page.add_line((gutter, "dim"), before + match + after, indent=4)
    if match or label:
        underline = " " * measure_width(before) + "^" * max(measure_width(match), 1)
        fits = not page.width or len(gutter) + len(underline) + measure_width(label) + 8 <= page.width
        bar = ("│".rjust(len(gutter)), "dim")
        page.add_line(bar, (underline, STYLES[finding.severity]), (label if fits else "", "dim"), indent=4)
        if label and not fits:
            page.add_paragraph(bar, (label, "dim"), indent=4, hanging_indent=len(gutter) + 2)


def _crop_line(before: str, match: str, after: str, max_width: int) -> tuple[str, str, str]:
    """Crop to `max_width`, keeping the start of `match` and as much of `before` as fits."""
    if measure_width(before + match + after) <= max_width:
        return before, match, after
    prefix_width = max(max_width - measure_width(match) - 1, max_width // 4)
    if measure_width(before) > prefix_width:
        before = "…" + _truncate_to_width(before[::-1], prefix_width - 1)[::-1]
    if measure_width(before + match + after) <= max_width:
        return before, match, after
    kept = _truncate_to_width(match + after, max_width - measure_width(before) - 1)
    return before, kept[: len(match)], f"{kept[len(match) :]}…"


def _truncate_to_width(text: str, max_width: int) -> str:
    text = text[:max_width]
    while measure_width(text) > max_width:
        text = text[:-1]
    return text


def _add_waivers(page: TextBuilder, result: Result) -> None:
    waivers = list(result.waived) if page.display.verbose else summary.list_explicit_waivers(result)
    if not waivers:
        return
    page.add_heading("Waived")
    shown = waivers[: page.display.get_limit(MAX_ITEMS)]
    for waived in shown:
        finding, reason = waived.finding, summary.WAIVED_BY[waived.by] + (f": {waived.reason}" if waived.reason else "")
        page.add_paragraph(
            (page.format_location(finding.location), LOCATION_STYLE),
            finding.rule,
            (reason, "dim"),
            indent=2,
            hanging_indent=2,
        )
    page.add_omission_note(len(waivers) - len(shown), indent=2)


def _add_controls(page: TextBuilder, result: Result) -> None:
    """Without --verbose, only controls with failures or caveats get their own line."""
    if not result.controls:
        return
    page.add_heading("Controls", summary.format_control_counts(result.controls))
    collapsed: dict[str, list[str]] = {}
    for control in summary.sort_controls(result):
        if page.display.verbose or control.failing or control.caveats:
            _add_control(page, control)
        else:
            collapsed.setdefault(control.status, []).append(control.id)
    for status, ids in collapsed.items():
        page.add_columns(
            _format_status(status),
            ids,
            size=max(len(control.id) for control in result.controls),
            indent=2,
            hanging_indent=14,
        )
    if "not-assessed" in collapsed:
        page.add_paragraph(("--verbose says what to supply for each.", "dim"), indent=16)


def _add_control(page: TextBuilder, control: ControlStatus) -> None:
    notes = [*([format_count(control.failing, "failing finding")] if control.failing else []), *control.caveats]
    status = _format_status(control.status, is_pass_with_caveats=summary.is_pass_with_caveats(control))
    page.add_paragraph(
        status, control.id, (f"({', '.join(notes)})" if notes else "", "dim"), indent=2, hanging_indent=14
    )
    for description in control.despite if control.status == "pass" else ():
        page.add_paragraph(("but", "yellow"), description, indent=16, hanging_indent=5)
    if page.display.verbose:
        page.add_paragraph((f"{control.title}. {control.detail}", "dim"), indent=16)


def _format_status(status: str, *, is_pass_with_caveats: bool = False) -> tuple[str, str]:
    styles = {"pass": "yellow" if is_pass_with_caveats else "green", "fail": "bold red", "not-assessed": "dim"}
    return summary.STATUS_LABELS[status].ljust(12), styles[status]


def _add_rule_counts(page: TextBuilder, groups: list[summary.FindingGroup]) -> None:
    page.add_heading("Findings", "`harness-audit explain RULE` says more")
    width = max(len(f"{len(group.findings):,}") for group in groups)
    for group in groups:
        severity = group.rule.severity
        page.add_line(
            (severity.ljust(8), STYLES[severity]), f"{len(group.findings):>{width},}", group.rule.id, indent=2
        )


def _add_change(page: TextBuilder, change: Change) -> None:
    for title, notes in summary.list_change_sections(change):
        page.add_heading(title)
        shown = notes[: page.display.get_limit(4 * MAX_ITEMS)]
        for note in shown:
            page.add_paragraph(
                ("+", "bold yellow"),
                note.text,
                (page.format_location(note.location), LOCATION_STYLE),
                indent=2,
                hanging_indent=3,
            )
        page.add_omission_note(len(notes) - len(shown), indent=2)
        if not notes:
            page.add_paragraph(summary.NO_NEW_CAPABILITIES, indent=2)
