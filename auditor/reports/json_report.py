"""The JSON report, whose shape is public and versioned: see `schemas/report.schema.json`."""

from typing import Any

from msgspec import structs, to_builtins

from auditor.model.facts import Fact
from auditor.model.findings import Finding
from auditor.model.result import Host, Result, TelemetryVendor
from auditor.reports.display import Display
from auditor.reports.escaping import format_json
from auditor.reports.summary import collapse_whitespace, group_findings

VERSION = 1


def render_json_report(result: Result, _display: Display) -> str:
    report = {
        "version": VERSION,
        "passed": result.passed,
        "findings": [_serialize_finding(finding, result) for finding in result.findings],
        "waived": [
            {**_serialize_finding(waived.finding, result), "by": waived.by, "reason": waived.reason}
            for waived in result.waived
        ],
        "rules": {
            rule.id: {"summary": rule.summary, "remedy": collapse_whitespace(rule.remedy), "controls": rule.controls}
            for rule in (group.rule for group in group_findings(result))
        },
        "hosts": [serialize_host(host) for host in result.hosts],
        "dynamic_calls": serialize_facts(result.dynamic_calls),
        "telemetry": [serialize_vendor(vendor) for vendor in result.telemetry],
        "grants": serialize_facts(result.grants),
        "servers": serialize_facts(result.servers),
        "trails": serialize_facts(result.trails),
        "controls": result.controls,
        "change": result.change,
        **serialize_provenance(result),
    }
    return format_json(to_builtins(report))


def serialize_provenance(result: Result) -> dict[str, Any]:
    """Return the coverage, settings and evidence sections."""
    settings, evidence = result.settings, result.evidence
    return {
        "coverage": result.coverage,
        "settings": {
            "paths": settings.paths,
            "config_path": settings.config_path,
            "isolated": settings.isolated,
            "since": settings.since,
            "staged": settings.staged,
            "checkpoint": settings.checkpoint,
            "config": settings.config,
            "environment": sorted(settings.environment),
        },
        "evidence": {"tool_version": evidence.version, "commit": evidence.commit, "tree_digest": evidence.tree_digest},
    }


def serialize_host(host: Host) -> dict[str, Any]:
    fields = structs.asdict(host)
    reachability = fields.pop("reachability")
    return fields | (structs.asdict(reachability) if host.use == "contacted" else {})


def serialize_vendor(vendor: TelemetryVendor) -> dict[str, Any]:
    fields = structs.asdict(vendor)
    reachability = fields.pop("reachability")
    return fields | structs.asdict(reachability)


def serialize_facts(facts: tuple[Fact, ...]) -> list[dict[str, Any]]:
    """Return `facts` with their location fields at the top level, as in a finding."""
    entries = [structs.asdict(fact) for fact in facts]
    return [{**structs.asdict(entry.pop("location")), **entry} for entry in entries]


def _serialize_finding(finding: Finding, result: Result) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "message": finding.message,
        **structs.asdict(finding.location),
        "fingerprint": finding.fingerprint,
        "at_gate": result.fails_gate(finding.severity),
        "subject": finding.subject,
        "count": finding.count,
        "package": finding.package,
        "snippet": finding.snippet,
        "snippet_column": finding.snippet_column,
        "related": finding.related,
        **(structs.asdict(finding.reachability) if finding.reachability else {}),
    }
