"""Builds the result from the model and the checks' findings."""

from collections.abc import Iterable

from msgspec import structs

from auditor.catalog.rules import load_rules
from auditor.model.activation import ACTIVATIONS
from auditor.model.facts import FactStore
from auditor.model.findings import SEVERITIES, Finding, Rule
from auditor.model.grants import Grant, Server
from auditor.model.location import Location
from auditor.model.network import DynamicCall
from auditor.model.result import Coverage, Evidence, Result
from auditor.model.trails import Trail
from auditor.project.project import Project
from auditor.triage.inventory import list_hosts, list_telemetry_vendors
from auditor.triage.redaction import Redactor


def assemble_result(
    findings: list[Finding],
    rules: dict[str, Rule],
    fact_store: FactStore,
    project: Project,
    coverage: Coverage,
    evidence: Evidence,
) -> Result:
    """Return the masked result, before waivers and controls."""
    redactor = Redactor(fact_store, project)
    rated_findings = [
        structs.replace(finding, severity=rules[finding.rule].severity, package=_get_package(finding, project))
        for finding in _deduplicate_findings(findings, project)
        # The lookup raises KeyError for an unknown rule id, which would otherwise pass silently.
        if load_rules()[finding.rule].id in rules
    ]
    return Result(
        settings=redactor.redact_settings(fact_store.settings),
        evidence=redactor.redact_paths(evidence),
        coverage=redactor.redact_paths(coverage),
        findings=sort_by_severity(redactor.redact_findings(rated_findings)),
        rules=rules,
        hosts=redactor.redact_data(list_hosts(fact_store)),
        dynamic_calls=redactor.redact_data(tuple(fact_store.get_all(DynamicCall))),
        telemetry=redactor.redact_data(list_telemetry_vendors(fact_store)),
        grants=redactor.redact_data(tuple(fact_store.get_all(Grant))),
        servers=redactor.redact_data(tuple(fact_store.get_all(Server))),
        trails=redactor.redact_data(tuple(fact_store.get_all(Trail))),
        non_file_paths=redactor.redact_paths(
            frozenset(finding.location.path for finding in rated_findings) - project.files.keys()
        ),
    )


def sort_by_severity(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sort by severity, then activation. A finding that is not about a request ranks as `default`."""

    def get_key(finding: Finding) -> tuple[int, int, str, Location]:
        activation = finding.reachability.activation if finding.reachability else "default"
        return SEVERITIES.index(finding.severity), ACTIVATIONS.index(activation), finding.rule, finding.location

    return tuple(sorted(findings, key=get_key))


def _deduplicate_findings(findings: list[Finding], project: Project) -> list[Finding]:
    """Report each finding in a symlinked file once, under the real path if it occurs there."""
    real_paths = {path: file.real_path for path, file in project.files.items() if file.real_path}

    def get_identity(finding: Finding) -> object:
        location = finding.location
        return (
            finding.rule,
            finding.subject,
            real_paths.get(location.path, location.path),
            location.line,
            location.column,
        )

    unique_findings = list(dict.fromkeys(findings))
    if not real_paths:
        return unique_findings
    reported_paths: dict[object, str] = {}
    for finding in sorted(
        unique_findings, key=lambda finding: (finding.location.path in real_paths, finding.location.path)
    ):
        reported_paths.setdefault(get_identity(finding), finding.location.path)
    return [finding for finding in unique_findings if reported_paths[get_identity(finding)] == finding.location.path]


def _get_package(finding: Finding, project: Project) -> str:
    file = project.files.get(finding.location.path)
    return file.package if file else ""
