"""Resolves finding locations as GitHub requires: a file path relative to the repository root."""

import os

from auditor.model.findings import Finding, Severity
from auditor.model.location import Location
from auditor.model.result import Result
from auditor.reports import summary


def resolve_in_repository(location: Location, result: Result) -> Location | None:
    """Return `location` relative to the repository root, or None if it is outside it or not a file."""
    path, root = location.path, result.evidence.root.rstrip("/") + "/"
    if path in result.non_file_paths:
        return None
    if path.startswith(root):
        path = path.removeprefix(root)
    elif os.path.isabs(path):
        return None
    else:
        path = os.path.normpath(result.evidence.repository_prefix + path).replace(os.sep, "/")
    end = max((location.end_line, location.end_column), (location.line, location.column))
    return None if path.startswith("../") else Location(path, location.line, location.column, *end, location.label)


def anchor_finding(finding: Finding, result: Result) -> tuple[Location, str]:
    """Return the location and message. A finding without a file uses the anchor file and names its own path."""
    if location := resolve_in_repository(finding.location, result):
        return location, summary.format_message(finding)
    anchor = result.evidence.anchor or finding.location.path
    location = resolve_in_repository(Location(anchor), result) or Location(os.path.basename(anchor))
    origin = "the audited directory" if finding.location.path == "." else summary.format_location(finding.location)
    return location, f"In {origin}: {summary.format_message(finding)}"


def get_level(severity: Severity, result: Result) -> str:
    """Return the SARIF level, which is `error` exactly if `severity` fails the gate."""
    return "error" if result.fails_gate(severity) else "note" if severity == "low" else "warning"
