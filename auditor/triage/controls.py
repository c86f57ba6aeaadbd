"""Assesses each control. A control without evidence, or with unanalyzed input, does not pass."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import structs

from auditor.analyzers.coverage.checks import create_gap_finding
from auditor.catalog.controls import Control, load_controls
from auditor.catalog.rules import load_rules
from auditor.model.facts import ControlBlocker, ControlEvidence, CoverageGap, FactStore
from auditor.model.findings import Finding, Rule, get_family
from auditor.model.location import Location
from auditor.model.result import ControlStatus, Result, Status
from auditor.model.settings import Settings
from auditor.model.text_formatting import format_count, format_list
from auditor.triage.assemble import sort_by_severity
from auditor.triage.fingerprints import assign_fingerprints
from auditor.triage.gaps import affects_control, find_blocking_gaps
from auditor.triage.redaction import create_masker
from auditor.triage.waivers import waive_deselected_findings

NOT_ASSESSED = "coverage/control-not-assessed"
_MAX_EVIDENCE_LOCATIONS = 3


def assess_controls(result: Result, fact_store: FactStore) -> Result:
    """Add control statuses to `result`. This runs after waivers, so that none can override `require-controls`."""
    assessor = _ControlAssessor(result, fact_store)
    controls = tuple(assessor.assess(control_id, control) for control_id, control in load_controls().items())
    controls = _mark_absent_products(controls, result.settings)
    requirement_findings = assign_fingerprints(_check_required_controls(controls, result))
    findings = sort_by_severity((*result.findings, *requirement_findings)) if requirement_findings else result.findings
    return waive_deselected_findings(structs.replace(result, controls=controls, findings=findings))


class _ControlAssessor:
    def __init__(self, result: Result, fact_store: FactStore) -> None:
        self._result, self._masker = result, create_masker(fact_store)
        self._finding_counts = Counter(finding.rule for finding in result.findings)
        self._waived_counts = Counter(waived.finding.rule for waived in result.waived)
        self._evidence: defaultdict[str, list[ControlEvidence]] = defaultdict(list)
        for fact in dict.fromkeys(fact_store.get_all(ControlEvidence)):
            self._evidence[fact.control].append(fact)
        # Waiving a finding accepts what is at its location.
        waived_locations = {waived.finding.location for waived in result.waived}
        self._blockers = [fact for fact in fact_store.get_all(ControlBlocker) if fact.location not in waived_locations]
        self._gaps = set(fact_store.get_all(CoverageGap))
        self._blocking_gaps = find_blocking_gaps(self._gaps, result)

    def assess(self, control_id: str, control: Control) -> ControlStatus:
        result = self._result
        rules = [rule for rule in load_rules().values() if control_id in rule.controls and self._is_in_profile(rule)]
        # `result.rules` includes the rules that a discovered config deselects.
        is_selected = result.settings.config.is_rule_selected
        enabled_rules = [result.rules[rule.id] for rule in rules if is_selected(rule.id)]
        disabled_rules = [rule for rule in rules if not is_selected(rule.id)]
        failing_rules = [
            rule.id for rule in enabled_rules if self._finding_counts[rule.id] and result.fails_gate(rule.severity)
        ]
        failing = sum(self._finding_counts[rule_id] for rule_id in failing_rules)
        below_gate = sum(self._finding_counts[rule.id] for rule in enabled_rules) - failing
        waived = sum(self._waived_counts[rule.id] for rule in rules)
        tolerated_rules = [
            rule
            for rule in enabled_rules
            if rule.id not in failing_rules and (self._finding_counts[rule.id] or self._waived_counts[rule.id])
        ]
        evidence_facts = self._evidence[control_id]
        evidence = tuple(map(self._mask_evidence, evidence_facts[:_MAX_EVIDENCE_LOCATIONS]))
        families = {get_family(rule.id) for rule in rules}
        gaps = {gap for gap in self._gaps if affects_control(gap, control, families)}

        status: Status
        if failing:
            status, detail = "fail", f"{format_count(failing, 'finding')} of {format_list(failing_rules, 3)}."
        elif blocker := self._find_blocker(
            control, enabled_rules, disabled_rules, gaps, has_evidence=bool(control.checked or evidence_facts)
        ):
            status, detail = "not-assessed", blocker
        elif descriptions := [
            self._masker.mask(fact.description) for fact in self._blockers if fact.control == control_id
        ]:
            status, detail = (
                "not-assessed",
                f"The evidence is inconclusive for {format_list(descriptions, _MAX_EVIDENCE_LOCATIONS)}.",
            )
        else:
            status, detail = "pass", self._describe_evidence(control, evidence, len(evidence_facts))
        caveats = [f"{format_count(below_gate, 'finding')} below the gate"] if below_gate else []
        caveats += [f"{format_count(waived, 'finding')} waived"] if waived else []
        if status == "pass":
            caveats += [f"{format_count(len(disabled_rules), 'rule')} not run"] if disabled_rules else []
            caveats += [f"{_format_path_count(gaps)} not fully read"] if gaps else []
        return ControlStatus(
            id=control_id,
            title=control.title,
            status=status,
            detail=detail,
            failing=failing,
            below_gate=below_gate,
            waived=waived,
            standards=control.standards,
            caveats=tuple(caveats),
            evidence=evidence,
            rules=tuple(rule.id for rule in rules),
            despite=tuple(rule.summary for rule in tolerated_rules),
        )

    def _is_in_profile(self, rule: Rule) -> bool:
        return not rule.profiles or self._result.settings.config.profile in rule.profiles

    def _find_blocker(
        self,
        control: Control,
        enabled_rules: list[Rule],
        disabled_rules: list[Rule],
        gaps: set[CoverageGap],
        *,
        has_evidence: bool,
    ) -> str:
        """Return the reason why `control` cannot pass, or an empty string."""
        if disabled_rules and not enabled_rules:
            return "Its rules are deselected; widen `select` or narrow `ignore`."
        if deciding_rules := [
            rule.id for rule in disabled_rules if self._result.fails_gate(rule.severity) or self._waived_counts[rule.id]
        ]:
            return f"Deselected: {format_list(deciding_rules, 2)}; widen `select` or narrow `ignore`."
        if not (enabled_rules and has_evidence):
            supply = control.supply_with_option if _is_option_set(control, self._result.settings) else control.supply
            return supply or "No rule checks it under this profile."
        coverage = self._result.coverage
        if control.checked and coverage.files and coverage.files == coverage.examples:
            return "Only tests and examples were read; specify their directory as PATH to audit them as shipped."
        if blocking_gaps := gaps & self._blocking_gaps:
            rule_ids = format_list(sorted({create_gap_finding(gap).rule for gap in blocking_gaps}), 3)
            return f"{_format_path_count(blocking_gaps)} could not be fully analyzed; fix or waive {rule_ids}."
        return ""

    def _describe_evidence(self, control: Control, evidence: tuple[Location, ...], evidence_count: int) -> str:
        if control.checked:
            return f"{format_count(self._result.coverage.files, 'file')} {control.checked}."
        summary = "; ".join(f"{location.path}: {location.label.rstrip('.')}" for location in evidence)
        return summary + (f"; and {evidence_count - len(evidence):,} more." if evidence_count > len(evidence) else ".")

    def _mask_evidence(self, fact: ControlEvidence) -> Location:
        mask = self._masker.mask
        return structs.replace(fact.location, path=mask(fact.location.path), label=mask(fact.description))


def _is_option_set(control: Control, settings: Settings) -> bool:
    config = settings.config
    values = {"state": config.state, "checkpoint": settings.checkpoint, "pinned-policy": config.pinned_policy}
    return control.option == config.profile or bool(values.get(control.option))


def _mark_absent_products(statuses: tuple[ControlStatus, ...], settings: Settings) -> tuple[ControlStatus, ...]:
    """A product is present if one of its controls has evidence or findings, is required, or has its option set."""
    controls = load_controls()
    present = {
        controls[status.id].product
        for status in statuses
        if status.status != "not-assessed"
        or status.evidence
        or status.caveats
        or status.id in settings.config.require_controls
        or _is_option_set(controls[status.id], settings)
    }
    return tuple(
        status
        if (product := controls[status.id].product) in present
        else structs.replace(status, absent_product=product)
        for status in statuses
    )


def _format_path_count(gaps: set[CoverageGap]) -> str:
    return format_count(len({gap.location.path for gap in gaps}), "path")


def _check_required_controls(controls: tuple[ControlStatus, ...], result: Result) -> Iterator[Finding]:
    settings, rule = result.settings, result.rules.get(NOT_ASSESSED)
    for control in controls:
        if rule and control.status == "not-assessed" and control.id in settings.config.require_controls:
            message = f"The required control {control.id} was not assessed. {control.detail}"
            location = Location(settings.config_path or result.evidence.anchor)
            yield Finding(rule.id, location, message, subject=control.id, severity=rule.severity)
