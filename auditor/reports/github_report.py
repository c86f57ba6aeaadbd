"""Annotations for a GitHub Actions log, followed by the text report."""

from collections import Counter

from auditor.model.findings import Finding
from auditor.model.result import Result
from auditor.model.text_formatting import format_count
from auditor.reports.display import Display
from auditor.reports.escaping import escape_command_data, escape_command_property, escape_line
from auditor.reports.repository import anchor_finding, get_level
from auditor.reports.summary import collapse_whitespace
from auditor.reports.text_report import render_text_report

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
# GitHub drops further annotations of one level in a step, and truncates a message at 4,096 characters.
MAX_ANNOTATIONS_PER_LEVEL = 10
MAX_MESSAGE_LENGTH = 2000


def render_github_report(result: Result, display: Display) -> str:
    counts: Counter[str] = Counter()
    lines = []
    for finding in result.findings:
        command = _COMMANDS[get_level(finding.severity, result)]
        counts[command] += 1
        if counts[command] <= MAX_ANNOTATIONS_PER_LEVEL:
            lines.append(_format_annotation(command, finding, result))
    if len(lines) < len(result.findings):
        total = format_count(len(result.findings), "finding")
        lines.append(
            f"Annotated {len(lines)} of {total}: GitHub shows the first {MAX_ANNOTATIONS_PER_LEVEL} of each level."
        )
    return "\n".join([*lines, *([""] if lines else []), render_text_report(result, display)])


def _format_annotation(command: str, finding: Finding, result: Result) -> str:
    location, message = anchor_finding(finding, result)
    properties = {"file": escape_command_property(location.path), "line": location.line, "endLine": location.end_line}
    if location.line == location.end_line:
        properties |= {"col": location.column, "endColumn": location.end_column}
    properties["title"] = escape_command_property(f"{finding.rule} ({finding.severity})")
    text = (
        f"{escape_line(message)[:MAX_MESSAGE_LENGTH]}\nRemedy: {collapse_whitespace(result.rules[finding.rule].remedy)}"
    )
    return (
        f"::{command} {','.join(f'{name}={value}' for name, value in properties.items())}::{escape_command_data(text)}"
    )
