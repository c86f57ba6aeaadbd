"""A discovered config can waive a finding, but cannot hide it."""

import pytest

from tests.repositories import commit_files, format_secret, init_repository, list_waived
from tests.trees import write_tree

HOST = "egress/unexpected-host"
CALL = {"bot.py": "import requests\nrequests.get('https://api.acme-corp.io')\n"}


def get_status(report, control_id):
    return next(control["status"] for control in report["controls"] if control["id"] == control_id)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.harness-audit]\nignore = ["egress"]'),
        ("harness-audit.toml", f'ignore = ["{HOST}"]'),
        ("harness-audit.toml", f'ignore = ["{HOST}"]\nfail-on = "critical"'),
        ("harness-audit.toml", 'select = ["secret"]'),
    ],
)
def test_deselected_finding_is_listed_as_waived(scan, run, name, text):
    report = scan(CALL | {name: text})
    assert (report.status, report.at(), list_waived(report)) == (0, [], [("config", HOST, "bot.py")])
    assert name in report["waived"][0]["reason"]
    assert (get_status(report, "allowed-hosts"), report.hosts()) == ("not-assessed", {"api.acme-corp.io"})
    assert run("scan").out.splitlines()[-1] == (
        f"PASSED  No finding fails the gate. {name} waived 1 finding, allowed 0 hosts and excluded 0 paths."
    )


@pytest.mark.parametrize("arguments", [("--config", "harness-audit.toml"), ("--ignore", "egress")])
def test_explicit_config_or_option_does_not_compute_deselected_rules(scan, arguments):
    report = scan(CALL | {"harness-audit.toml": 'ignore = ["egress"]'}, *arguments)
    assert (report.at(), report["waived"]) == ([], [])


def test_select_option_replaces_discovered_select(scan):
    report = scan(CALL | {"key.py": format_secret(), "harness-audit.toml": 'select = ["secret"]'}, "--select", "egress")
    assert (report.at(), report["waived"]) == ([(HOST, "bot.py:2")], [])


@pytest.mark.parametrize("report_format", ["text", "markdown", "html", "github"])
def test_verdict_counts_only_what_the_config_allowed(run, report_format):
    config = 'allow-hosts = ["*.acme-corp.io", "unused.io"]\nexclude = ["vendor"]'
    calls = "".join(f"fetch('https://{host}');\n" for host in ("a.acme-corp.io", "b.acme-corp.io", "option.io"))
    write_tree(".", {"bot.js": calls, "vendor/key.py": format_secret(), "harness-audit.toml": config})
    output = run("scan", "--allow-host", "option.io", "--format", report_format).out
    assert "waived 0 findings, allowed 2 hosts and excluded 1 path." in output


def test_gap_of_deselected_family_does_not_change_exit_status(scan):
    files = {"package.json": '{"dependencies": {"posthog-node": "5.1.0" "zod": "4.0.0"}}'}
    assert scan(files).status == 1
    report = scan({"harness-audit.toml": 'select = ["trail"]'})
    assert report.status == scan({}, "--config", "harness-audit.toml").status == 0
    assert ("config", "coverage/unparsed-file", "package.json") in list_waived(report)


def test_ignored_gap_is_listed_and_blocks_controls(scan):
    report = scan({"tools.py": "<<bytes:00000000fffe80c10203f5>>", "harness-audit.toml": 'ignore = ["coverage"]'})
    assert (report.status, list_waived(report)) == (0, [("config", "coverage/undecodable-file", "tools.py")])
    assert get_status(report, "allowed-hosts") == "not-assessed"


def test_ignored_requirement_is_listed(scan):
    report = scan({"harness-audit.toml": 'ignore = ["coverage"]\nrequire-controls = ["trail-valid"]'})
    assert (report.status, list_waived(report)) == (
        0,
        [("config", "coverage/control-not-assessed", "harness-audit.toml")],
    )


def test_waiver_of_deselected_rule_is_not_unused(scan):
    config = 'ignore = ["egress"]\nwaivers = [{rule = "egress", reason = "Ours"}]'
    assert scan(CALL | {"harness-audit.toml": config}).at() == []


def test_config_of_base_revision_does_not_hide_new_finding(scan):
    init_repository({"harness-audit.toml": 'ignore = ["egress"]'})
    commit_files(CALL)
    report = scan({}, "--since", "main")
    assert (report.status, list_waived(report)) == (0, [("config", HOST, "bot.py")])


def test_config_of_scanned_directory_is_a_note(scan):
    report = scan({"bot/bot.py": CALL["bot.py"], "bot/harness-audit.toml": 'ignore = ["egress"]'}, "bot")
    assert report.at() == [("coverage/unapplied-config", "bot/harness-audit.toml:1"), (HOST, "bot/bot.py:2")]
