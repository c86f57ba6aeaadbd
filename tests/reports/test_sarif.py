"""GitHub's requirements that the validators in `check_sarif.py` do not cover."""

import json
import os
from pathlib import Path

import pytest
from msgspec import structs

from auditor.reports import render
from tests.reports.results import CLEAN, EGRESS, create_large_result
from tests.trees import run_git, write_tree

ARCHIVE = "<<bytes:504b0304140000000000>>"


@pytest.fixture
def sarif(run):
    def sarif(*arguments):
        outcome = run("scan", "--format", "sarif", *arguments)
        assert outcome.status in (0, 1), outcome.err
        [only_run] = json.loads(outcome.out)["runs"]
        return only_run

    return sarif


def list_anchors(log, rule="coverage/unopened-archive"):
    results = [result for result in log["results"] if result["ruleId"] == rule]
    return [
        (result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], result["message"]["text"])
        for result in results
    ]


@pytest.mark.parametrize(
    ("directory", "path"),
    [("repo", "."), ("repo/bot", "."), ("repo/docs", "../bot"), (".", "repo"), ("elsewhere", "../repo/bot")],
)
def test_paths_start_at_the_repository_root(tree, sarif, directory, path):
    write_tree(tree, {"repo/bot/a b#1:é.zip": ARCHIVE, "repo/docs/a.md": "Notes", "elsewhere/a.md": "Notes"})
    run_git("init", cwd="repo")
    os.chdir(directory)
    assert [uri for uri, _ in list_anchors(sarif(path))] == ["bot/a%20b%231%3A%C3%A9.zip"]


def test_state_outside_repository_uses_anchor_file(tree, sarif):
    write_tree(tree, {"src/main.py": "print('ready')", "../state/old.zip": ARCHIVE})
    run_git("init")
    [(uri, message)] = list_anchors(sarif("--state", "../state"))
    assert uri == "src/main.py"
    assert message.startswith(f"In {tree.parent}/state/old.zip: ")


def test_finding_without_file_uses_anchor_file(tree, sarif):
    write_tree(tree, {"main.py": "print('ready')"})
    Path("plugins").symlink_to("..")
    [(uri, message)] = list_anchors(sarif(), "coverage/link-out-of-tree")
    assert (uri, message[:12]) == ("main.py", "In plugins: ")


def test_findings_on_anchor_file_have_distinct_hashes(tree, sarif):
    write_tree(tree, {"main.py": "print('ready')", "../state/a.zip": ARCHIVE, "../state/b.zip": ARCHIVE})
    results = sarif("--state", "../state")["results"]
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in results}) == 2


def test_a_clean_run_has_empty_results_and_a_category_only_on_request(tree, sarif):
    write_tree(tree, {"main.py": "print('ready')"})
    assert sarif()["results"] == []
    assert "automationDetails" not in sarif()
    assert sarif("--sarif-category", "bots/support")["automationDetails"] == {"id": "bots/support/"}


def test_every_rule_is_described_within_githubs_limits(tree, sarif):
    write_tree(tree, {"main.py": "print('ready')"})
    for rule in sarif()["tool"]["driver"]["rules"]:
        tags = rule["properties"]["tags"]
        assert tags[0] == "security" and len(set(tags)) == len(tags) <= 10
        assert 0 < float(rule["properties"]["security-severity"]) <= 10
        assert all(0 < len(rule[name]["text"]) <= 1024 for name in ("shortDescription", "fullDescription"))


def test_severity_override_changes_score_and_level(tree, sarif):
    write_tree(tree, {"a.zip": ARCHIVE, "harness-audit.toml": 'severity = {"coverage/unopened-archive" = "critical"}'})
    log = sarif()
    [result] = log["results"]
    rule = log["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (result["level"], rule["id"], rule["properties"]["security-severity"]) == ("error", result["ruleId"], "9.5")


def test_scanned_text_is_neither_a_placeholder_nor_a_link():
    finding = structs.replace(EGRESS, message="{0} [here](1)", related=(), reachability=None)
    [result] = json.loads(render(structs.replace(CLEAN, findings=(finding,)), "sarif"))["runs"][0]["results"]
    assert result["message"]["text"] == r"{{0}} \[here\](1)"


def test_result_limit_keeps_most_severe_and_warns(run, monkeypatch):
    monkeypatch.setattr("auditor.cli.scan.run_audit", lambda **_: create_large_result(2600))
    outcome = run("scan", "--format", "sarif")
    [log] = json.loads(outcome.out)["runs"]
    levels = [result["level"] for result in log["results"]]
    assert (levels.count("error"), levels.count("note"), log["properties"]["resultsLeftOut"]) == (2600, 2400, 200)
    assert "5,000 worst of 5,200" in log["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    assert "5,000 worst of 5,200" in outcome.err
