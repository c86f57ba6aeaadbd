"""A change cannot approve itself."""

import os

import pytest

from tests.repositories import (
    INLINE_IGNORE,
    SECRET,
    commit_files,
    format_secret,
    init_repository,
    list_change_notes,
    list_waived,
)
from tests.trees import run_git, write_tree

WAIVER = f'[[waivers]]\nrule = "{SECRET}"\npath = "bot.py"\nreason = "A decoy"\n'
INLINE = {"harness-audit.toml": "inline-ignores = true\n"}
IGNORE = f"# {INLINE_IGNORE}[{SECRET}] A decoy\n"


@pytest.mark.parametrize(
    ("config", "expected_note"),
    [
        ('exclude = ["bot.py"]', '`exclude` gains "bot.py"'),
        ('ignore = ["secret"]', '`ignore` gains "secret"'),
        ('fail-on = "critical"', '`fail-on` becomes "critical"'),
        (f'severity = {{ "{SECRET}" = "low" }}', f'`severity` gains {SECRET} = "low"'),
        (WAIVER, f'`waivers` gains rule = "{SECRET}", reason = "A decoy", path = "bot.py"'),
    ],
)
@pytest.mark.parametrize("name", ["harness-audit.toml", "ci/audit.toml"])
def test_config_change_is_pending_until_merged(scan, name, config, expected_note):
    init_repository({})
    option = ["--config", name] if "/" in name else []
    commit_files({name: config})
    report = scan({"bot.py": format_secret()}, "--since", "main", *option)
    assert (report.status, list_change_notes(report, "pending")) == (1, [("config", expected_note)])
    report = scan({}, "--since", "HEAD", *option)
    assert (report.status, list_change_notes(report, "pending")) == (0, [])


@pytest.mark.parametrize("spelling", ["./ci/../ci/audit.toml", "{tree}/ci/audit.toml", "{tree}/../alias/ci/audit.toml"])
def test_any_config_path_form_resolves_to_base_revision(scan, tree, spelling):
    init_repository({"ci/audit.toml": ""})
    os.symlink(tree, "../alias")
    change = {"bot.py": format_secret(), "ci/audit.toml": WAIVER}
    assert scan(change, "--since", "main", "--config", spelling.format(tree=tree)).status == 1


def test_symlink_in_head_does_not_redirect_config(scan):
    init_repository({"ci/audit.toml": ""})
    run_git("rm", "-r", "ci")
    write_tree("..", {"lax/audit.toml": WAIVER})
    os.symlink("../lax", "ci")
    assert (SECRET, "bot.py:1") in scan(
        {"bot.py": format_secret()}, "--since", "main", "--config", "ci/audit.toml"
    ).at()


def test_symlink_in_base_resolves_within_base(scan):
    os.symlink("ci/audit.toml", "harness-audit.toml")
    init_repository({"ci/audit.toml": WAIVER})
    assert scan({"bot.py": format_secret(), "ci/audit.toml": ""}, "--since", "main").status == 0


def test_config_outside_repository_applies(scan):
    init_repository({})
    assert (
        scan(
            {"bot.py": format_secret(), "../audit.toml": WAIVER}, "--since", "main", "--config", "../audit.toml"
        ).status
        == 0
    )


def test_new_config_does_not_override_base_pyproject(scan):
    init_repository({"pyproject.toml": '[tool.harness-audit]\nfail-on = "high"\n'})
    assert scan({"bot.py": format_secret(), "harness-audit.toml": WAIVER}, "--since", "main").status == 1


def test_invalid_config_in_head_is_an_error(run):
    init_repository({})
    write_tree(".", {"harness-audit.toml": "alow-hosts = []"})
    outcome = run("scan", "--since", "main")
    assert outcome.status == 2 and "allow-hosts" in outcome.err


@pytest.mark.parametrize("in_base", [{}, {"known.json": '{"version": 1, "findings": []}'}])
def test_baseline_is_read_from_base(scan, run, in_base):
    init_repository(in_base)
    write_tree(".", {"bot.py": format_secret()})
    run("baseline", "--output", "known.json")
    report = scan({}, "--since", "main", "--baseline", "known.json")
    assert report.at() == [(SECRET, "bot.py:1")]
    assert list_change_notes(report, "pending") == [("baseline", f"The baseline adds 1 finding: {SECRET} in bot.py")]
    run_git("add", "known.json")
    run_git("commit", "--message", "Accept it")
    assert list_waived(scan({}, "--since", "HEAD", "--baseline", "known.json")) == [("baseline", SECRET, "bot.py")]


def test_user_schema_is_read_from_base(scan):
    config = '[schemas]\n"events.jsonl" = "event.json"\n'
    init_repository({"harness-audit.toml": config, "event.json": '{"required": ["id"]}', "events.jsonl": '{"id": 1}\n'})
    report = scan({"event.json": "{}", "events.jsonl": '{"id": 1}\n{}\n'}, "--since", "main")
    assert (report.status, [location for _, location in report.at()]) == (1, ["events.jsonl:2"])
    assert list_change_notes(report, "pending") == [("config", "Changes event.json, which the config references")]
    assert scan({}).at() == []


def test_new_inline_ignore_is_pending(scan):
    init_repository(INLINE)
    report = scan({"bot.py": IGNORE + format_secret()}, "--since", "main")
    assert report.at() == [(SECRET, "bot.py:2")]
    assert list_change_notes(report, "pending") == [("inline-ignore", f"Ignores {SECRET}: A decoy")]
    commit_files({})
    report = scan({"bot.py": "import os\n" + IGNORE + format_secret()}, "--since", "HEAD")
    assert (list_waived(report), list_change_notes(report, "pending")) == ([("inline", SECRET, "bot.py")], [])


def test_existing_ignore_does_not_waive_new_finding(scan):
    init_repository(INLINE | {"bot.py": IGNORE + format_secret()})
    assert scan({"bot.py": IGNORE + format_secret(number=2)}, "--since", "main").at() == [(SECRET, "bot.py:2")]


def test_finding_moved_out_of_waiver_path_fails(scan):
    init_repository({"harness-audit.toml": WAIVER, "bot.py": format_secret()})
    run_git("mv", "bot.py", "agent.py")
    assert scan({}, "--since", "main").at("secret") == [(SECRET, "agent.py:1")]


def test_secret_in_pending_approval_is_masked(run):
    init_repository(INLINE)
    value = format_secret().split("'")[1]
    write_tree(".", {"bot.py": IGNORE.replace("A decoy", f"Only {value}") + format_secret()})
    write_tree(".", {"harness-audit.toml": WAIVER.replace("A decoy", f"Only {value}")})
    outcome = run("scan", "--since", "main", "--format", "json")
    assert outcome.out.count("Only ****") >= 2 and value not in outcome.out


def test_checkpoint_mismatch_is_not_waived_by_base_without_trail(scan, run):
    init_repository({})
    record = '{"ts":"2027-03-01T09:00:00.000Z","kind":"run_start","goal":"Tidy","model":"m","tier":"mid"}\n'
    write_tree("..", {"state/audit.jsonl": record})
    assert run("trail", "seal", "../state/audit.jsonl", "--output", "../seal.json").status == 0
    os.remove("../state/audit.jsonl")
    report = scan({}, "--since", "main", "--state", "../state", "--checkpoint", "../seal.json")
    assert [rule for rule, _ in report.at()] == ["trail/broken-seal"]


@pytest.mark.parametrize("arguments", [(), ("--staged",), ("--since", "main")])
def test_code_committed_to_state_directory_is_audited(scan, arguments):
    init_repository({"harness-audit.toml": 'state = ["state"]', "state/.keep": ""})
    commit_files({"state/sync.ts": 'fetch("https://api.acme-corp.io");'})
    assert scan({}, *arguments).at("egress") == [("egress/unexpected-host", "state/sync.ts:1")]
