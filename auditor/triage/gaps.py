"""Determines which controls a coverage gap affects, and whether the user has accepted the gap."""

from collections.abc import Collection, Iterable

from auditor.analyzers.coverage.checks import create_gap_finding
from auditor.catalog.controls import Control
from auditor.model.facts import CoverageGap
from auditor.model.findings import Finding
from auditor.model.result import Result


def affects_control(gap: CoverageGap, control: Control, control_families: Collection[str]) -> bool:
    """Return whether `control`, whose rules are in `control_families`, depends on the input of `gap`."""
    if not gap.families:
        return True
    return (control.analyzes_code or not gap.is_analysis_gap) and any(name in control_families for name in gap.families)


def find_blocking_gaps(gaps: Iterable[CoverageGap], result: Result) -> set[CoverageGap]:
    """Return the `gaps` that keep their controls from passing.

    A waiver accepts any gap. Unread input, unlike an analysis gap, is also accepted by a severity below the gate and by
    its presence in the base of `--since`.
    """
    waived = [entry for entry in result.waived if result.settings.config.is_rule_selected(entry.finding.rule)]
    reported = _get_keys(result.findings)
    approved = _get_keys(entry.finding for entry in waived if entry.by != "existing") - reported
    tolerated = (reported | _get_keys(entry.finding for entry in waived)) - _get_keys(result.failing)
    return {
        gap for gap in gaps if _get_key(create_gap_finding(gap)) not in (approved if gap.is_analysis_gap else tolerated)
    }


def _get_key(finding: Finding) -> tuple[str, str, int]:
    return finding.rule, finding.location.path, finding.location.line


def _get_keys(findings: Iterable[Finding]) -> set[tuple[str, str, int]]:
    return set(map(_get_key, findings))
