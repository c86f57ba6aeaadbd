"""`--since` fails on a secret that only the history of the branch contains."""

from pathlib import Path

import pytest

from auditor.reports import FORMATS
from tests.repositories import INLINE_IGNORE, SECRET, commit_files, format_secret, init_repository, list_waived
from tests.trees import run_git, write_tree

VALUE = format_secret().split("'")[1]


@pytest.fixture
def scan_change(scan):
    return lambda *arguments: scan({}, "--since", "main", *arguments)


def commit_and_get_id(files):
    commit_files(files)
    return run_git("rev-parse", "HEAD")


@pytest.mark.parametrize("arguments", [(), ("--staged",)])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_removed_secret_fails_once_and_names_the_first_commit(scan_change, arguments, is_deleted):
    init_repository({})
    commit_files({"bot: é.py": "pass\n"})
    commit_id = commit_and_get_id({"bot: é.py": "\n" + format_secret()})
    commit_files({"bot: é.py": "\n\n" + format_secret()})
    if is_deleted:
        run_git("rm", "bot: é.py")
    commit_files({} if is_deleted else {"bot: é.py": "pass\n"})
    report = scan_change(*arguments)
    assert (report.status, report.at()) == (1, [(SECRET, "bot: é.py:2")])
    assert commit_id in report["findings"][0]["message"]


@pytest.mark.parametrize("report_format", FORMATS)
def test_removed_secret_is_masked(run, report_format):
    init_repository({})
    commit_files({"bot.py": format_secret()})
    run_git("rm", "bot.py")
    outcome = run("scan", "--since", "main", "--format", report_format)
    assert (outcome.status, "bot.py" in outcome.out, VALUE[4:20] in outcome.out) == (1, True, False)


def test_secret_that_moved_to_ignored_file_fails(scan_change):
    init_repository({".gitignore": ".env\n"})
    commit_files({"bot.py": format_secret()})
    commit_files({"bot.py": "pass"})
    write_tree(".", {".env": f"API_TOKEN={VALUE}\n"})
    assert (SECRET, "bot.py:1") in scan_change().at()


def test_secret_in_file_that_was_only_untracked_fails(scan_change):
    init_repository({})
    commit_files({".env": f"API_TOKEN={VALUE}\n"})
    run_git("rm", "--cached", ".env")
    write_tree(".", {".gitignore": ".env\n"})
    assert ("secret/in-env-file", ".env:1") in scan_change().at()


def test_secret_in_base_or_head_is_not_reported_from_history(scan_change):
    init_repository({"old.py": format_secret()})
    commit_files({"old.py": "\n" + format_secret(), "first.py": format_secret(number=2)})
    commit_files({"old.py": "pass", "first.py": "pass", "second.py": format_secret(number=2)})
    assert scan_change().at() == [(SECRET, "second.py:1")]


def test_secret_on_merged_side_branch_or_in_merge_commit_fails(scan_change):
    init_repository({})
    run_git("switch", "--create", "side")
    commit_files({"side.py": format_secret()})
    commit_files({"side.py": "pass"})
    run_git("switch", "change")
    commit_files({"other.py": "pass"})
    run_git("merge", "--no-commit", "side")
    merge_id = commit_and_get_id({"merge.py": format_secret(number=2)})
    commit_files({"merge.py": "pass"})
    report = scan_change()
    assert report.at() == [(SECRET, "merge.py:1"), (SECRET, "side.py:1")]
    assert merge_id in report["findings"][0]["message"]


def test_history_of_merged_base_branch_is_not_reported(scan_change):
    init_repository({})
    commit_files({"other.py": "pass"})
    run_git("switch", "main")
    commit_files({"old.py": format_secret()})
    commit_files({"old.py": "pass"})
    run_git("switch", "change")
    run_git("merge", "main")
    assert scan_change().at() == []


@pytest.mark.parametrize(
    ("config", "arguments", "expected_waived"),
    [
        ('waivers = [{rule = "secret", path = "lib/*", reason = "A decoy"}]', (), [("config", SECRET, "lib/bot.py")]),
        ('ignore = ["secret"]', (), [("config", SECRET, "lib/bot.py")]),
        ('exclude = ["lib"]', (), []),
        ("", ("--select", "egress"), []),
        ("", ("main.py",), []),
    ],
)
def test_config_and_scope_apply_to_history(scan_change, config, arguments, expected_waived):
    init_repository({"harness-audit.toml": config})
    commit_files({"lib/bot.py": format_secret()})
    commit_files({"lib/bot.py": "pass"})
    report = scan_change(*arguments)
    assert (report.status, [entry for entry in list_waived(report) if entry[1] == SECRET]) == (0, expected_waived)


def test_inline_ignore_in_head_does_not_waive_history(scan_change):
    init_repository({"harness-audit.toml": "inline-ignores = true"})
    commit_files({"bot.py": format_secret()})
    commit_files({"bot.py": f"pass  # {INLINE_IGNORE}[secret] Removed\n"})
    assert scan_change().at("secret") == [(SECRET, "bot.py:1")]


def test_history_is_read_from_a_subdirectory(scan_change, monkeypatch):
    init_repository({"bots/a/main.py": "pass"})
    commit_files({"bots/a/key.py": format_secret(), "bots/b/key.py": format_secret(number=2)})
    commit_files({"bots/a/key.py": "pass", "bots/b/key.py": "pass"})
    monkeypatch.chdir(Path("bots/a"))
    assert scan_change().at() == [(SECRET, "key.py:1")]
