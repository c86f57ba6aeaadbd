import pytest

from auditor.analyzers.permissions.risks.widening import check_widening
from auditor.policies.harnage.matcher import HarnageMatcher
from tests.analyzers.permissions.helpers import create_rule_entries, format_harnage_policy, get_violations
from tests.trees import run_git, write_tree

CONFIG = {"harness-audit.toml": 'pinned-policy = "approved.json"'}
APPROVED = ("!file_read(.env)", "!file_write(**.key)", "file_write(src/**)", "bash(ls *)")


@pytest.mark.parametrize(
    ("policy", "lines"),
    [
        (format_harnage_policy(*APPROVED), []),
        (format_harnage_policy(*APPROVED[:2], "file_write(src/lib/*)", "bash(ls -l)"), []),
        (format_harnage_policy(*APPROVED, "bash(ls*)"), [6]),
        (format_harnage_policy(*APPROVED, "web_search"), [6]),
        (format_harnage_policy(*APPROVED, mode="auto"), [1]),
        (format_harnage_policy(*APPROVED[1:]), [1]),
        (format_harnage_policy(APPROVED[0], APPROVED[2]), [3]),
        (format_harnage_policy(APPROVED[0], APPROVED[2], APPROVED[1]), [3]),
    ],
)
def test_any_widening_fails(scan, policy, lines):
    report = scan({**CONFIG, "approved.json": format_harnage_policy(*APPROVED), "permissions.json": policy})
    assert sorted({line for violation, line in get_violations(report) if violation == "beyond-pinned-policy"}) == lines
    status = next(control["status"] for control in report["controls"] if control["id"] == "policy-pinned")
    assert status == ("fail" if lines else "pass")


def test_other_clients_can_be_pinned(scan):
    files = {
        "approved.json": '{"permissions": {"allow": ["Bash(make *)"]}}',
        ".claude/settings.json": '{"permissions": {"allow": [\n"Bash(make test:*)",\n"Bash(id)"]}}',
    }
    assert ("beyond-pinned-policy", 3) in (violations := get_violations(scan(CONFIG | files)))
    assert ("beyond-pinned-policy", 2) not in violations


@pytest.mark.parametrize(("files", "cause"), [({}, "No such file"), ({"approved.json": "{,}"}, "drops")])
def test_invalid_pinned_policy_is_error(tree, run, files, cause):
    write_tree(tree, CONFIG | files)
    status, _, error = run("scan")
    assert status == 2
    assert "approved.json" in error and cause in error


def test_since_reads_pinned_policy_from_base_revision(tree, scan):
    write_tree(tree, {**CONFIG, "approved.json": format_harnage_policy(), "permissions.json": format_harnage_policy()})
    run_git("init")
    run_git("add", ".")
    run_git("commit", "--message", "Start")
    wider = dict.fromkeys(("approved.json", "permissions.json"), format_harnage_policy("bash(make deploy)"))
    assert ("beyond-pinned-policy", 2) in get_violations(scan(wider, "--since", "HEAD"))


def test_policy_pinned_to_itself_is_not_assessed(scan):
    report = scan(
        {"harness-audit.toml": 'pinned-policy = "permissions.json"', "permissions.json": format_harnage_policy()}
    )
    assert ("policy-pinned", "not-assessed") in [(control["id"], control["status"]) for control in report["controls"]]


def test_comparison_is_linear_in_rule_count(monkeypatch):
    def count_calls(count):
        grants = [f"file_write(part{index}/**)" for index in range(count)]
        denies = [f"!file_write({start}**.key{index})" for index in range(count) for start in ("", f"part{index}/")]
        policy, pinned = (HarnageMatcher({"rules": create_rule_entries(rules)}) for rules in (grants, denies + grants))
        calls, decide = [], policy.decide
        monkeypatch.setattr(policy, "decide", lambda *call: calls.append(call) or decide(*call))
        assert len(list(check_widening(policy, pinned, ""))) == count
        return len(calls)

    assert count_calls(200) <= 11 * count_calls(20)
