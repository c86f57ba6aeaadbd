from pathlib import Path

import pytest

from tests.analyzers.permissions.helpers import format_harnage_policy, get_message, get_violations


@pytest.fixture
def scan_policy(scan):
    def scan_policy(text, path="permissions.json"):
        return get_violations(scan({path: text}, "--select", "permission"), "readable-secrets")

    return scan_policy


@pytest.mark.parametrize(
    ("violation", "rule"),
    [
        *(("blanket-grant", rule) for rule in ("bash", "bash()", "file_edit(**)", "web_fetch", "docker")),
        *(("over-broad-grant", f"bash({name} *)") for name in ("python", "sh", "sudo", "xargs", "npx", "curl")),
        ("blanket-grant", "test_runner"),
        ("over-broad-grant", "file_write(/home/ops/**)"),
        ("over-broad-grant", "file_write(~/.ssh/*)"),
        ("over-broad-grant", "file_write(/etc/**)"),
        ("over-broad-grant", "file_write(./**)"),
        ("over-broad-grant", "web_fetch(https://**)"),
        ("over-broad-grant", "test_runner(bun test*)"),
        ("over-broad-grant", "docker(run)"),
        ("policy-or-trail-grant", "file_write(**/permissions.json)"),
        ("policy-or-trail-grant", "file_write(permissions.json)"),
        ("policy-or-trail-grant", "file_edit(**/*.jsonl)"),
        ("policy-or-trail-grant", "file_write(/home/ops/.helper/**)"),
        ("policy-or-trail-grant", "bash(rm ~/.helper/audit.jsonl)"),
        ("side-door-grant", "bash(find *)"),
        ("side-door-grant", "bash(curl https://api.acme.example/*)"),
        ("escapable-write-grant", "file_write(/tmp/**)"),
        ("escapable-write-grant", "file_write(**/*.md)"),
        ("escapable-write-grant", "file_write(src/*/*)"),
        ("escapable-write-grant", "file_write(~/.cache/**)"),
        ("loose-url-glob", "web_fetch(https://*.acme.example/**)"),
        ("loose-url-glob", "web_fetch(https://acme.example*/**)"),
        ("loose-url-glob", "web_fetch(https://acme.example:*/**)"),
        ("loose-url-glob", "web_fetch(**acme.example/**)"),
        ("targetless-grant", "web_search(*)"),
        *(("inert-rule", rule) for rule in ("*", "!*(x)", "mcp__x__*", "bash (x)", "Bash(*)", "bash(git:*)")),
        *(("inert-rule", rule) for rule in ("web_search(docs*)", "!bash(curl * | sh)", "web_fetch(domain:a.example)")),
    ],
)  # fmt: skip
def test_rule_has_exactly_one_violation(scan_policy, violation, rule):
    assert scan_policy(format_harnage_policy(rule)) == [(violation, 2)]


@pytest.mark.parametrize(
    "rule",
    [
        "bash(git status)", "bash(npm run test:*)", "bash(cat ~/.helper/audit.jsonl)", "file_write(docs/*.md)",
        "file_write(*.json)", "file_read(**)", "agent", "docker(ps)", "mcp__notes__search", "own_tool(*)",
        "test_runner(bun test)", "web_fetch(https://acme.example/*/docs/**)", "!bash(sudo *)", "!file_write(/**)",
        "!web_fetch", "!file_write(**/permissions.json)",
    ],
)  # fmt: skip
def test_safe_rules_have_no_violation(scan_policy, rule):
    assert scan_policy(format_harnage_policy(rule)) == []


def test_grant_shadowed_by_deny_is_not_escalation(scan_policy):
    assert scan_policy(format_harnage_policy("!bash", "bash(python *)")) == [("shadowed-rule", 3)]


def test_blanket_grant_is_reported_if_first_witness_is_denied(scan_policy):
    assert ("blanket-grant", 3) in scan_policy(format_harnage_policy("!bash(sh *)", "bash(*)"))


@pytest.mark.parametrize(
    ("rules", "shadowed"),
    [
        (("bash(ls *)", "bash(ls *)"), True),
        (("file_read(src/**)", "!file_read(src/*/key.pem)"), True),
        (("file_read(src/*)", "!file_read(src/**)"), False),
        (("file_read(src/*/*)", "!file_read(src/**/a)"), False),
        (("bash(colour)", "bash(colou?r)"), False),
        (("!bash(***)", "!bash(*)"), False),
    ],
)
def test_shadowing(scan_policy, rules, shadowed):
    assert (("shadowed-rule", 3) in scan_policy(format_harnage_policy(*rules))) is shadowed


def test_known_state_directory_excludes_other_directories(scan_policy):
    assert scan_policy(format_harnage_policy("file_write(/home/ops/.notes/*)"), ".helper/permissions.json") == []
    assert scan_policy(format_harnage_policy("file_write(/home/ops/.helper/*)"), ".helper/permissions.json") == [
        ("policy-or-trail-grant", 2)
    ]


def test_witnesses_are_shown(scan):
    report = scan({"permissions.json": format_harnage_policy("!bash(rm *)", "!file_read(**.env)", "bash(*)")})
    assert [finding["message"].partition("Witness: ")[2] for finding in report["findings"]][:3] == [
        "bash `sh -c id` is allowed.",
        "bash `rm x; true` is allowed.",
        "grep `x.env` is allowed.",
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (format_harnage_policy("bash(ls)").encode("utf-8-sig"), "byte-order mark"),
        (format_harnage_policy("bash(ls)").encode("utf-16"), "UTF-16"),
        ('{"rules": [],}', "trailing comma"),
        ('{"rules": [] /* none */}', "comment"),
        ('{"rules": [], "limit": NaN}', "not valid JSON"),
        ("mode: plan\nrules: []\n", "JSON"),
        ("", "empty"),
    ],
)
def test_dropped_files(scan, data, cause):
    report = scan({"permissions.json": data})
    assert [violation for violation, _ in get_violations(report)] == ["dropped-policy"]
    assert cause in get_message(report, "dropped-policy")
    assert report.status == 1


def test_crlf_gives_same_findings(scan_policy):
    text = format_harnage_policy("!bash(rm *)", "bash(*)")
    assert (
        scan_policy(text.replace("\n", "\r\n")) == scan_policy(text) == [("blanket-grant", 3), ("bypassable-deny", 2)]
    )


@pytest.mark.parametrize(
    ("text", "violation", "column"),
    [
        ('{"rules": {}}', "invalid-policy", 11),
        ('{"rules": ["bash(ls)"]}', "invalid-policy", 12),
        ('{"rules": [{"pattern": 3, "allow": true}]}', "invalid-policy", 24),
        ('{"rules": [{"allow": true}]}', "invalid-policy", 12),
        ('{"mode": null}', "invalid-policy", 10),
        ('{"rules": [{"pattern": "bash(ls)", "allow": 0}]}', "misread-policy", 45),
        ('{"mode": "plan", "mode": "default"}', "misread-policy", 10),
    ],
)
def test_invalid_value_is_located_by_column(scan, text, violation, column):
    report = scan({"permissions.json": text})
    failing = [(finding["rule"], finding["column"]) for finding in report["findings"] if finding["severity"] == "high"]
    assert failing == [(f"permission/{violation}", column)]


def test_another_format_is_one_finding(scan, scan_policy):
    text = '{"rules": [{"role": "a"}, {"role": "b"}, {"role": "c"}]}'
    assert scan_policy(text) == scan_policy("[1, 2]") == [("unknown-policy-format", 1)]
    assert get_violations(scan({"permissions.json": text}, "--state", ".")) == [("invalid-policy", 1)]


def test_file_with_custom_schema_is_not_reviewed(scan):
    files = {
        "permissions.json": "[1]",
        "own.json": "{}",
        "harness-audit.toml": 'schemas."permissions.json" = "own.json"',
    }
    assert get_violations(scan(files, "--profile", "sovereign")) == []


def test_fixture_policy_is_ignored(scan_policy):
    assert scan_policy(format_harnage_policy("bash(*)"), "tests/fixtures/permissions.json") == []


def test_sovereign_fails_on_search(scan):
    files = {"permissions.json": format_harnage_policy("web_search")}
    assert scan(files).status == 0
    assert ("network-grant", 2) in get_violations(scan(files, "--profile", "sovereign"))


@pytest.mark.parametrize("glob", ["*a" * 5000, "a?" * 5000, "sudo " * 5000 + "*"], ids=["stars", "marks", "long"])
def test_glob_over_limit_is_coverage_gap(scan, glob):
    assert scan({"permissions.json": format_harnage_policy(f"bash({glob})")}).at() == [
        ("coverage/over-limit", "permissions.json:1")
    ]


def test_lone_surrogate_is_replaced(scan_policy):
    assert scan_policy(format_harnage_policy("bash(\ud800 *)", mode="\\ud800")) == [("invalid-policy", 1)]


def test_documented_policy_has_no_finding(scan):
    manual = (Path(__file__).parents[3] / "docs/permissions.md").read_text(encoding="utf-8")
    report = scan({"permissions.json": manual.split("```json")[1].split("```")[0]}, "--profile", "sovereign")
    assert report.at() == []


def test_throwing_glob_is_misread_policy(scan_policy):
    assert ("misread-policy", 2) in scan_policy(format_harnage_policy("!file_read(?env)"))


RULE = '{"pattern": "file_read(.env)", "allow": false}'


@pytest.mark.parametrize(
    ("text", "violation"),
    [
        *((text, "invalid-policy") for text in ("[]", "null", f"[{RULE}]", RULE, '{"deny": ["file_read(.env)"]}')),
        (f'{{"permissions": {{"rules": [{RULE}]}}}}', "invalid-policy"),
        (f'{{"rule": [{RULE}]}}', "misread-policy"),
        (f'{{"mode": "default", "permissions": [{RULE}]}}', "misread-policy"),
        ('{"Rules": []}', "misread-policy"),
        ('{"Mode": "plan", "rules": []}', "misread-policy"),
        ("", "dropped-policy"),
        ("\ufeff{}", "dropped-policy"),
    ],
)
def test_malformed_policy_fails_outside_state_directory(scan_policy, text, violation):
    assert scan_policy(text) == [(violation, 1)]


def test_extra_keys_are_ignored(scan_policy):
    assert scan_policy(f'{{"mode": "plan", "rules": [], "old": [{RULE}], "model": "auto"}}') == []
    assert scan_policy('{"rules": [], "model": "auto", "theme": "default"}') == []


@pytest.mark.parametrize("glob", ["cp *", "rm -rf *", "tee *", "sudo apt install *", "python scripts/*", "sh ci/*.sh"])
def test_arguments_outside_project_are_side_door(scan_policy, glob):
    assert scan_policy(format_harnage_policy(f"bash({glob})")) == [("side-door-grant", 2)]


@pytest.mark.parametrize("glob", ["cp a b", "rm build.log", "python scripts/build.py *", "python -m pytest tests/*"])
def test_arguments_inside_project_are_not_side_door(scan_policy, glob):
    assert scan_policy(format_harnage_policy(f"bash({glob})")) == []


def test_a_wide_read_grant_leaves_secrets_readable(scan):
    assert "allowed by `file_read(**)`" in get_message(
        scan({"permissions.json": format_harnage_policy("file_read(**)")}), "readable-secrets"
    )


def test_custom_schema_does_not_hide_grants(scan):
    files = {
        "permissions.json": format_harnage_policy("bash(*)"),
        "own.json": '{"required": ["owner"]}',
        "harness-audit.toml": 'schemas."permissions.json" = "own.json"',
    }
    violations = get_violations(scan(files, "--select", "permission"), "readable-secrets")
    assert sorted(violations) == [("blanket-grant", 2), ("invalid-policy", 1)]
