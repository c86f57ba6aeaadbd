from pathlib import Path

import pytest

from auditor.catalog.controls import load_controls
from auditor.catalog.rules import load_rules
from tests.trees import write_tree

SOURCE = {"main.py": "print('ready')\n"}
CALL = {"main.py": "import requests\nrequests.get('https://api.acme.dev/v1')\n"}
UNDECODABLE = {"tools.py": "<<bytes:00000000fffe80c10203f5>>"}


def create_config(text):
    return {"harness-audit.toml": text}


def get_control(report, control_id="allowed-hosts"):
    return next(entry for entry in report["controls"] if entry["id"] == control_id)


def test_rules_reference_exactly_the_defined_controls():
    assert {name for rule in load_rules().values() for name in rule.controls} == set(load_controls())
    assert all(bool(entry.checked) != bool(entry.supply) for entry in load_controls().values())


def test_docs_list_every_control():
    manual = (Path(__file__).parents[2] / "docs/controls.md").read_text(encoding="utf-8")
    for name, entry in load_controls().items():
        assert f"| `{name}` | {entry.title} | {entry.supply or 'Nothing more.'} |" in manual


def test_source_alone_passes_only_source_controls(scan):
    report = scan(SOURCE)
    passing = {entry["id"] for entry in report["controls"] if entry["status"] == "pass"}
    assert passing == {"allowed-hosts", "no-telemetry", "no-secrets-in-source", "source-only"}
    assert get_control(report, "trail-valid")["status"] == "not-assessed"
    assert "--state" in get_control(report, "trail-valid")["detail"]


@pytest.mark.parametrize(
    ("files", "arguments", "status", "caveats"),
    [
        (CALL, [], "fail", []),
        (CALL | UNDECODABLE, [], "fail", []),
        (CALL, ["--allow-host", "api.acme.dev"], "pass", []),
        (CALL, ["--fail-on", "critical"], "pass", ["1 finding below the gate"]),
        (CALL | create_config('waivers = [{rule = "egress", reason = "Ours."}]'), [], "pass", ["1 finding waived"]),
        (CALL, ["--select", "secret"], "not-assessed", []),
        ({"examples/bot.py": CALL["main.py"]}, [], "not-assessed", []),
        (CALL, ["--ignore", "egress/unexpected-host"], "not-assessed", []),
        (SOURCE | UNDECODABLE, [], "not-assessed", []),
        (SOURCE | UNDECODABLE, ["--ignore", "coverage"], "not-assessed", []),
        (SOURCE | {"a.zip": "<<bytes:504b0304140000000000>>"}, [], "pass", ["1 path not fully read"]),
    ],
)
def test_status(scan, files, arguments, status, caveats):
    entry = get_control(scan(files, *arguments))
    assert (entry["status"], entry["caveats"]) == (status, caveats)


def test_deselected_rule_below_gate_adds_caveat(scan):
    entry = get_control(scan(SOURCE, "--fail-on", "critical", "--ignore", "egress/unexpected-host"))
    assert (entry["status"], entry["caveats"]) == ("pass", ["1 rule not run"])


def test_required_control_fails_until_assessed(scan):
    report = scan(SOURCE | create_config('require-controls = ["deny-first-policy", "no-telemetry"]'))
    assert (report.status, report.at()) == (1, [("coverage/control-not-assessed", "harness-audit.toml:1")])
    assert report["findings"][0]["subject"] == "deny-first-policy"

    report = scan({"permissions.json": '{"mode": "default", "rules": []}'})
    entry = get_control(report, "deny-first-policy")
    assert (report.status, entry["status"], entry["evidence"][0]["path"]) == (0, "pass", "permissions.json")


def test_unknown_required_control_is_an_error(tree, run):
    write_tree(tree, SOURCE | create_config('require-controls = ["trail-vaild"]'))
    outcome = run("scan")
    assert (outcome.status, outcome.out) == (2, "")
    assert "unknown control 'trail-vaild'; the nearest is 'trail-valid'" in outcome.err


SHELL_TOOL = {
    "tool.ts": """import { execSync } from "node:child_process";
export const BashTool = { inputSchema, call: (input) => execSync(input.command) };"""
}


@pytest.mark.parametrize("waiver", ["", 'waivers = [{rule = "containment", reason = "Ours."}]'])
@pytest.mark.parametrize("report_format", ["text", "markdown", "html"])
def test_passing_control_lists_tolerated_rules(scan, run, report_format, waiver):
    entry = get_control(scan(SHELL_TOOL | create_config(waiver)), "commands-sandboxed")
    assert (entry["status"], entry["despite"]) == ("pass", ["A shell tool runs commands on the host"])
    following_text = run("scan", "--format", report_format).out.rpartition(
        entry["title" if report_format == "markdown" else "id"]
    )[2]
    assert entry["despite"][0] in following_text[:400]
