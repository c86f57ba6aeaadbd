"""Waives the findings that the user has accepted, and reports unused, expired and invalid approvals."""

import datetime
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec import Struct, structs

from auditor.catalog.rules import load_rules
from auditor.model.facts import FactStore
from auditor.model.findings import FAMILIES, Finding, get_family
from auditor.model.location import Location
from auditor.model.result import Result, Waived
from auditor.model.settings import Waiver
from auditor.model.text_formatting import format_count, format_list
from auditor.model.waivers import InlineIgnore
from auditor.project.project import Project
from auditor.triage.assemble import sort_by_severity
from auditor.triage.baseline import Baseline, BaselineEntry
from auditor.triage.redaction import Redactor
from auditor.triage.scope import AuditScope
from auditor.triage.waiver_index import WaiverIndex

# Findings about approvals, which no approval covers.
MAINTENANCE_RULES = frozenset(
    {"coverage/unused-waiver", "coverage/expired-waiver", "coverage/incomplete-ignore", "coverage/stale-baseline"}
)


class Approvals(Struct, frozen=True):
    """The approvals from the config. Inline ignores are facts."""

    # Each waiver with its location in the config.
    waivers: list[tuple[Waiver, Location]]
    baseline: Baseline
    today: datetime.date
    # Approvals that the audited change removes. They still apply to it, and are not reported as unused or expired.
    withdrawn: Collection[Waiver | BaselineEntry] = ()

    def is_expired(self, last_day: datetime.date | None) -> bool:
        return last_day is not None and last_day < self.today

    def index_active_waivers(self) -> WaiverIndex:
        return WaiverIndex(waiver for waiver, _ in self.waivers if not self.is_expired(waiver.expires))


def apply_waivers(
    result: Result, fact_store: FactStore, project: Project, scope: AuditScope, approvals: Approvals
) -> Result:
    matcher = _WaiverMatcher(result, fact_store, project, scope, approvals)
    matches = [matcher.match_finding(finding) for finding in result.findings]
    findings = [finding for finding, match in zip(result.findings, matches, strict=True) if not match]
    waived = [match for match in matches if match]
    maintenance_findings = [
        structs.replace(finding, severity=result.rules[finding.rule].severity)
        for finding in matcher.check_approvals()
        if finding.rule in result.rules
    ]
    if maintenance_findings or waived:
        redactor = Redactor(fact_store, project)
        findings += redactor.redact_findings(maintenance_findings)
        waived = [structs.replace(entry, reason=redactor.redact_data(entry.reason)) for entry in waived]
    result = structs.replace(result, findings=sort_by_severity(findings), waived=(*result.waived, *waived))
    return waive_deselected_findings(result)


def waive_deselected_findings(result: Result, fingerprints: Collection[str] = ()) -> Result:
    """Waive the findings of the rules that a discovered config deselects, and those with `fingerprints`."""
    config, findings, waived = result.settings.config, [], list(result.waived)
    for finding in result.findings:
        if finding.fingerprint in fingerprints:
            reason = f"Concerns only rules that {result.settings.config_path} deselects"
        elif config.is_rule_selected(finding.rule):
            findings.append(finding)
            continue
        else:
            key = "ignore" if any(_matches_rule(name, finding.rule) for name in config.ignore) else "select"
            reason = f"Deselected by `{key}` in {result.settings.config_path}"
        waived.append(Waived(finding, "config", reason))
    return structs.replace(result, findings=tuple(findings), waived=tuple(waived))


class _WaiverMatcher:
    """Call `match_finding` for every finding before `check_approvals`, which reports the unused approvals."""

    def __init__(
        self, result: Result, fact_store: FactStore, project: Project, scope: AuditScope, approvals: Approvals
    ) -> None:
        self._result, self._project, self._approvals = result, project, approvals
        self._config, self._scope = result.settings.config, scope
        self._enabled_names = scope.rules | set(map(get_family, scope.rules))
        self._ignores = fact_store.get_all(InlineIgnore)
        self._baselined = approvals.baseline.match_findings(result.findings)
        self._used: set[Waiver | InlineIgnore] = set()
        self._waivers = approvals.index_active_waivers()
        self._ignores_by_line: defaultdict[tuple[str, int], list[InlineIgnore]] = defaultdict(list)
        for ignore in self._ignores if self._config.inline_ignores else ():
            if not self._validate_ignore(ignore):
                self._ignores_by_line[ignore.location.path, ignore.line].append(ignore)

    def match_finding(self, finding: Finding) -> Waived | None:
        waivers = self._waivers.find_waivers(finding)
        line_ignores = self._ignores_by_line.get((finding.location.path, finding.location.line), ())
        names = {*finding.approval_rules, get_family(finding.rule)}
        ignores = [ignore for ignore in line_ignores if not names.isdisjoint(ignore.rules)]
        self._used.update(waivers, ignores)
        if waivers:
            return Waived(finding, "config", waivers[0].reason)
        if finding.fingerprint in self._baselined:
            return Waived(finding, "baseline")
        return Waived(finding, "inline", ignores[0].reason) if ignores else None

    def check_approvals(self) -> Iterator[Finding]:
        """Yield unmasked findings for expired, unused and invalid approvals."""
        for waiver, location in self._approvals.waivers:
            if waiver in self._approvals.withdrawn:
                continue
            subject = " ".join(filter(None, (waiver.rule, waiver.subject, waiver.path and f"in {waiver.path}")))
            if self._approvals.is_expired(waiver.expires):
                yield Finding(
                    "coverage/expired-waiver",
                    location,
                    f"The waiver of {subject} expired after {waiver.expires}.",
                    subject,
                )
            elif waiver not in self._used and waiver.rule in self._enabled_names and self._is_in_scope(waiver.path):
                yield Finding(
                    "coverage/unused-waiver", location, f"The waiver of {subject} matches no finding.", subject
                )
        for ignore in self._ignores:
            # Docs quote the syntax.
            if self._project.files[ignore.location.path].role != "docs" and (problem := self._check_ignore(ignore)):
                yield Finding(problem[0], ignore.location, f"This ignore {problem[1]}.", ", ".join(ignore.rules))
        if stale_paths := self._find_stale_paths():
            paths = format_list(sorted(set(stale_paths)), 3)
            message = (
                f"The baseline contains {format_count(len(stale_paths), 'finding')} since fixed or moved, in {paths}."
            )
            yield Finding("coverage/stale-baseline", Location(self._config.baseline), message, "entries")

    def _check_ignore(self, ignore: InlineIgnore) -> tuple[str, str] | None:
        if not self._config.inline_ignores:
            return "coverage/unused-waiver", "has no effect, since no config sets `inline-ignores = true`"
        if problem := self._validate_ignore(ignore):
            return problem
        if ignore not in self._used and self._enabled_names.issuperset(ignore.rules):
            return "coverage/unused-waiver", f"matches no finding on line {ignore.line}"
        return None

    def _validate_ignore(self, ignore: InlineIgnore) -> tuple[str, str] | None:
        """Return the rule id and the description of the problem that invalidates `ignore`, if any."""
        if not ignore.rules:
            return "coverage/incomplete-ignore", "names no rule, so it does not count"
        if unknown := [name for name in ignore.rules if name not in load_rules() and name not in FAMILIES]:
            return "coverage/incomplete-ignore", f"does not count, since no rule is called `{unknown[0]}`"
        if not any(character.isalpha() for character in ignore.reason):
            return "coverage/incomplete-ignore", "gives no reason, so it does not count"
        try:
            expires = datetime.date.fromisoformat(ignore.expires) if ignore.expires else None
        except ValueError:
            return (
                "coverage/incomplete-ignore",
                "does not count, since its expiry is not a date of the form expires=2030-01-31",
            )
        return ("coverage/expired-waiver", f"expired after {expires}") if self._approvals.is_expired(expires) else None

    def _find_stale_paths(self) -> list[str]:
        fingerprints = {finding.fingerprint for finding in self._result.findings}
        fingerprints.update(
            entry.fingerprint for entry in self._baselined.values() if entry.path in self._project.files
        )
        return [
            entry.path
            for fingerprint, entry in self._approvals.baseline.entries.items()
            if fingerprint not in fingerprints
            and entry not in self._approvals.withdrawn
            and self._scope.contains(entry.rule, entry.path)
            and (self._is_full_audit() or entry.path in self._project.files)
        ]

    def _is_full_audit(self) -> bool:
        """An audit of one directory, or of the index, cannot show that an approval for another file is unused."""
        return self._result.settings.paths == (".",) and not self._result.settings.staged

    def _is_in_scope(self, glob: str) -> bool:
        return self._is_full_audit() or glob in self._audited_globs

    @cached_property
    def _audited_globs(self) -> set[str]:
        return {glob for path in self._project.files for glob in self._waivers.globs.find_matches(path)}


def _matches_rule(name: str, rule_id: str) -> bool:
    return name in (rule_id, get_family(rule_id))
