import json
from pathlib import Path

import pytest

from auditor.policies.harnage.matcher import HarnageMatcher, is_blanket_equivalent

VERDICTS = [json.loads(line) for line in Path(__file__).with_name("verdicts.jsonl").read_text("utf-8").splitlines()]


def create_matcher(*patterns):
    return HarnageMatcher({"rules": [{"pattern": pattern, "allow": True} for pattern in patterns]})


def test_agrees_with_every_verdict_of_a_generated_harness():
    assert len(VERDICTS) == 600
    mismatches = [
        case
        for case in VERDICTS
        if HarnageMatcher(case["policy"]).decide(case["tool"], case["target"]).allowed != case["allowed"]
    ]
    assert mismatches == []


@pytest.mark.parametrize(
    ("pattern", "target", "allowed"),
    [
        ("bash(colou?r)", "color", True),
        ("bash(café?)", "caf", True),
        ("bash(a*?b)", "a/b", True),
        ("bash(ls *)", "ls a\rb", False),
        ("bash(ls *)", "ls a\u2028b", False),
        ("bash(a*a)", "a", False),
        ("bash(ls *)\n", "ls a", False),
    ],
)
def test_javascript_regex_semantics(pattern, target, allowed):
    assert create_matcher(pattern).decide("bash", target).allowed is allowed


def test_throwing_rule_denies_calls_that_reach_it():
    matcher = create_matcher("bash(ls)", "bash(?x)", "bash(*)")
    assert matcher.decide("bash", "ls").allowed
    assert matcher.decide("bash", "id") == (False, None, "the check throws at rule 2")
    assert matcher.decide("bash", "id; id").allowed
    assert not HarnageMatcher({"rules": [{"allow": True}]}).decide("file_read", "a").allowed


@pytest.mark.parametrize(
    "glob",
    [
        "*", "python *", "python3.12 *", "/usr/bin/python3 -u *", "sh *", "sh -c *", "sudo *", "xargs *", "npx *",
        "npx -y *", "curl *", "curl -s *", "uv run *", "uv *", "uv run python *", "* --help", "py*", "CI=1 node *",
        "timeout 30 *", "python *.py", "npm *", "bun *", "***", "curl https://*",
    ],
)  # fmt: skip
def test_blanket_equivalent_shell_grants(glob):
    assert is_blanket_equivalent(f"bash({glob})")


@pytest.mark.parametrize(
    "glob",
    [
        "ls *", "git *", "git status", "python -m pytest *", "python --version *", "npx tsc *", "npm test *",
        "uv run pytest *", "bun test *", "bun run *", "python scripts/*", "sh", "command -v *", "shellcheck *",
        "curl https://api.acme.dev/*", "./scripts/*", "cat *",
    ],
)  # fmt: skip
def test_restricted_shell_grants(glob):
    assert not is_blanket_equivalent(f"bash({glob})")


def test_blanket_equivalent_file_and_network_grants():
    assert create_matcher("file_read()").rules[0].is_blanket and not is_blanket_equivalent("file_read()")
    assert is_blanket_equivalent("file_write(/**)") and not is_blanket_equivalent("file_write(src/**)")
    assert is_blanket_equivalent("web_fetch(https://**)") and not is_blanket_equivalent(
        "web_fetch(https://acme.dev/**)"
    )
