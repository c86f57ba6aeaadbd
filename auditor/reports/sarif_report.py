"""SARIF 2.1.0, within what GitHub code scanning accepts."""

import re
from functools import cache
from itertools import chain, zip_longest
from typing import Any
from urllib.parse import quote

import sarif_om as om
from msgspec import to_builtins

from auditor.model.findings import Finding, Rule, get_family
from auditor.model.location import Location
from auditor.model.result import Result
from auditor.reports.display import MAX_SARIF_RESULTS, Display
from auditor.reports.escaping import escape_line, format_json
from auditor.reports.json_report import serialize_provenance
from auditor.reports.overview import build_overview
from auditor.reports.repository import anchor_finding, get_level, resolve_in_repository
from auditor.reports.scope import list_scope_rows
from auditor.reports.summary import collapse_whitespace, format_verdict

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# Each value is inside GitHub's range for the severity of that name.
_SECURITY_SEVERITY = {"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}
_TAG_PREFIXES = {"CWE-": "external/cwe/cwe-", "OWASP ": "external/owasp/", "NIST ": "external/nist-800-53/"}
MAX_TAGS = 10
MAX_RELATED_LOCATIONS = 9
MAX_DESCRIPTION_LENGTH = 1024


def render_sarif_report(result: Result, display: Display) -> str:
    """Omit waived findings, since GitHub opens an alert even for a suppressed result."""
    indexes = {rule_id: index for index, rule_id in enumerate(result.rules)}
    kept, category = result.findings[:MAX_SARIF_RESULTS], display.sarif_category.rstrip("/")
    version = result.evidence.version
    rules = [_create_rule(rule, result) for rule in result.rules.values()]
    run = om.Run(
        tool=om.Tool(om.ToolComponent("harness-audit", version=version, semantic_version=version, rules=rules)),
        # It overrides the category that the upload names, so it is written only on request.
        automation_details=om.RunAutomationDetails(id=f"{category}/") if category else None,
        column_kind="unicodeCodePoints",
        invocations=[_create_invocation(result)],
        results=[_create_result(finding, indexes[finding.rule], result) for finding in kept],
        properties={
            "passed": result.passed,
            "resultsLeftOut": len(result.findings) - len(kept),
            "controls": {control.id: control.status for control in result.controls},
            **to_builtins({"change": result.change, **serialize_provenance(result)}),
        },
    )
    return format_json(_serialize(om.SarifLog(schema_uri=_SCHEMA, version="2.1.0", runs=[run])))


def _create_invocation(result: Result) -> Any:
    notes = [
        ("note", format_verdict(result)),
        *(("note", f"{label}: {text}") for label, text in list_scope_rows(result)),
    ]
    if overview := build_overview(result):
        notes.insert(0, ("note", overview.headline))
    if len(result.findings) > MAX_SARIF_RESULTS:
        kept = f"Only the {MAX_SARIF_RESULTS:,} worst of {len(result.findings):,} findings are here."
        notes.insert(0, ("warning", f"{kept} GitHub keeps no more."))
    notifications = [om.Notification(om.Message(text=_escape_text(text)), level=level) for level, text in notes]
    return om.Invocation(execution_successful=True, tool_execution_notifications=notifications)


def _create_rule(rule: Rule, result: Result) -> Any:
    risk, remedy = _escape_braces(collapse_whitespace(rule.risk)), _escape_braces(collapse_whitespace(rule.remedy))
    command = f"harness-audit explain {rule.id}"
    return om.ReportingDescriptor(
        id=rule.id,
        name="".join(word.capitalize() for word in re.split("[/-]", rule.id)),
        short_description=om.MultiformatMessageString(_escape_braces(rule.summary)[:MAX_DESCRIPTION_LENGTH]),
        full_description=om.MultiformatMessageString(risk[:MAX_DESCRIPTION_LENGTH]),
        help=om.MultiformatMessageString(
            f"{risk}\n\nRemedy: {remedy}\n\nFor examples, run: {command}",
            markdown=f"{risk}\n\n**Remedy.** {remedy}\n\nFor examples, run `{command}`.",
        ),
        default_configuration=om.ReportingConfiguration(level=get_level(rule.severity, result)),
        properties={
            "security-severity": _SECURITY_SEVERITY[rule.severity],
            "precision": rule.precision,
            "tags": _list_tags(rule, result),
        },
    )


def _list_tags(rule: Rule, result: Result) -> list[str]:
    """Interleave the standards of the rule's controls, so that truncation keeps the first of each."""
    standards = zip_longest(*(control.standards for control in result.controls if control.id in rule.controls))
    tags = [
        tag + standard.removeprefix(prefix)
        for standard in filter(None, chain.from_iterable(standards))
        for prefix, tag in _TAG_PREFIXES.items()
        if standard.startswith(prefix)
    ]
    return list(dict.fromkeys(["security", get_family(rule.id), *tags]))[:MAX_TAGS]


def _create_result(finding: Finding, rule_index: int, result: Result) -> Any:
    location, message = anchor_finding(finding, result)
    resolved = filter(None, (resolve_in_repository(other, result) for other in finding.related[:MAX_RELATED_LOCATIONS]))
    related = dict(enumerate(resolved, 1))
    # GitHub shows a related location only where the message links to it.
    links = [f"[{_escape_link_text(other.label or other.path)}]({number})" for number, other in related.items()]
    return om.Result(
        rule_id=finding.rule,
        rule_index=rule_index,
        level=get_level(finding.severity, result),
        message=om.Message(text=_escape_text(message) + (f" See: {', '.join(links)}." if links else "")),
        locations=[_create_location(location)],
        related_locations=[_create_location(other, number) for number, other in related.items()] or None,
        code_flows=_create_code_flows(finding, result),
        partial_fingerprints=_get_fingerprints(finding, result),
        occurrence_count=finding.count if finding.count > 1 else None,
        properties={"confidence": finding.confidence, **_get_activation_properties(finding)},
    )


def _create_code_flows(finding: Finding, result: Result) -> list[Any] | None:
    call_path = finding.reachability.call_path if finding.reachability else ()
    steps = filter(None, (resolve_in_repository(step, result) for step in call_path))
    locations = [om.ThreadFlowLocation(location=_create_location(step)) for step in steps]
    if not locations:
        return None
    message = om.Message(text="From the entry point to the request")
    return [om.CodeFlow(message=message, thread_flows=[om.ThreadFlow(locations=locations)])]


def _get_activation_properties(finding: Finding) -> dict[str, Any]:
    if not (reachability := finding.reachability):
        return {}
    return {
        "activation": reachability.activation,
        "enabledBy": to_builtins(reachability.enabled_by),
        "disabledBy": to_builtins(reachability.disabled_by),
    }


def _get_fingerprints(finding: Finding, result: Result) -> dict[str, str]:
    """The upload action hashes the line for GitHub's own key, and warns about each value that it did not write.

    Findings on the anchor file would share one line hash, so only they set `primaryLocationLineHash`.
    """
    line_hash = (
        {} if resolve_in_repository(finding.location, result) else {"primaryLocationLineHash": finding.fingerprint}
    )
    return {"harnessAudit/v1": finding.fingerprint, **line_hash}


def _create_location(location: Location, number: int = -1) -> Any:
    region = om.Region(
        start_line=location.line,
        start_column=location.column,
        end_line=location.end_line,
        end_column=location.end_column,
    )
    artifact = om.ArtifactLocation(uri=quote(location.path, errors="replace"))
    return om.Location(
        id=number,
        physical_location=om.PhysicalLocation(artifact_location=artifact, region=region),
        message=om.Message(text=_escape_text(location.label)) if location.label else None,
    )


def _escape_braces(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _escape_text(text: str) -> str:
    """Escape `text` so that it contains no placeholder and no link."""
    return _escape_link_text(text) if "](" in text else _escape_braces(escape_line(text))


def _escape_link_text(text: str) -> str:
    return re.sub(r"[][\\]", r"\\\g<0>", _escape_braces(escape_line(text)))


def _serialize(value: Any) -> Any:
    """Convert a sarif-om object to builtins, omitting defaults other than `level`."""
    if isinstance(value, list):
        return [_serialize(item) for item in value]
    if not hasattr(value, "__attrs_attrs__"):
        return value
    return {
        key: _serialize(item)
        for name, key, default in _list_fields(value.__class__)
        if (item := getattr(value, name)) != default or name == "level"
    }


@cache
def _list_fields(object_type: Any) -> list[tuple[str, str, Any]]:
    return [
        (field.name, field.metadata["schema_property_name"], _get_default(field))
        for field in object_type.__attrs_attrs__
    ]


def _get_default(field: Any) -> Any:
    return field.default.factory() if hasattr(field.default, "factory") else field.default
