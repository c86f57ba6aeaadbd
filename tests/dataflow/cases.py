"""A small tree with the expected parts of its report."""

from dataclasses import dataclass, field


@dataclass
class Case:
    files: dict[str, str]
    arguments: list[str] = field(default_factory=list)
    exit_status: int | None = None
    contacted_hosts: list[str] = field(default_factory=list)
    uncontacted_hosts: list[str] = field(default_factory=list)
    activations: dict[str, str] = field(default_factory=dict)
    # For each host, the names in its `disabled_by`.
    disabling_variables: dict[str, list[str]] = field(default_factory=dict)
    # Finding selectors: a family or a rule id, with an optional `@path`.
    reported: list[str] = field(default_factory=list)
    failing: list[str] = field(default_factory=list)
    not_failing: list[str] = field(default_factory=list)
    unpassed_controls: list[str] = field(default_factory=list)
    # Texts that no report format may contain.
    absent_texts: list[str] = field(default_factory=list)


def select_findings(findings, selector):
    rule, _, path = selector.partition("@")
    return [
        finding
        for finding in findings
        if rule in (finding["rule"], finding["rule"].partition("/")[0]) and path in ("", finding["path"])
    ]


def check_case(scan, case):
    report = scan(case.files, *case.arguments)
    entries = {entry["host"]: entry for entry in report["hosts"] if entry["use"] == "contacted"}
    failing_findings = [finding for finding in report["findings"] if finding["at_gate"]]
    statuses = {control["id"]: control["status"] for control in report["controls"]}
    assert case.exit_status in (None, report.status), f"exit status is {report.status}"
    for host in (*case.contacted_hosts, *case.activations):
        assert host in entries, f"{host} is not among the contacted hosts {sorted(entries)}"
    for host in case.uncontacted_hosts:
        assert host not in entries, f"{host} is contacted"
    for host, expected in case.activations.items():
        assert entries[host]["activation"] == expected, f"{host} has activation {entries[host]['activation']}"
    for host, expected in case.disabling_variables.items():
        names = [switch["name"] for switch in entries[host]["disabled_by"]]
        assert names == expected, f"{host} is disabled by {names}"
    for selector in case.reported:
        assert select_findings(report["findings"], selector), f"no finding matches {selector}: {report.at()}"
    for selector in case.failing:
        assert select_findings(failing_findings, selector), f"no failing finding matches {selector}: {report.at()}"
    for selector in case.not_failing:
        assert not select_findings(failing_findings, selector), f"a failing finding matches {selector}: {report.at()}"
    for control_id in case.unpassed_controls:
        assert statuses[control_id] != "pass", f"control {control_id} passes"
