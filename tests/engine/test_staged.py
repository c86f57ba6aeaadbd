import os
import subprocess
from pathlib import Path

import pytest

from tests.repositories import CLEAN, SECRET, commit_files, format_secret, init_repository
from tests.trees import run_git, write_tree


def test_staged_audits_index_not_working_tree(scan):
    init_repository({})
    write_tree(".", {"staged.py": format_secret()})
    run_git("add", ".")
    report = scan(
        {"staged.py": "pass\n", "main.py": format_secret(number=2), "untracked.py": format_secret(number=3)}, "--staged"
    )
    assert (report.status, report.at()) == (1, [(SECRET, "staged.py:1")])


def test_clean_index_matches_working_tree_findings_and_digest(scan):
    write_tree(
        ".", {"src/a b.py": format_secret(), "node_modules/x/index.js": format_secret(number=2), "tests/é.py": "pass"}
    )
    os.symlink("src/a b.py", "inside")
    os.symlink("..", "outside")
    init_repository({})
    staged, disk = scan({}, "--staged"), scan({})
    assert staged["findings"] == disk["findings"]
    assert staged.at() == [
        ("coverage/link-out-of-tree", "outside:1"),
        (SECRET, "node_modules/x/index.js:1"),
        (SECRET, "src/a b.py:1"),
    ]


def test_unstaged_config_does_not_apply(scan):
    init_repository({"bot.py": format_secret(), "harness-audit.toml": ""})
    assert scan({"harness-audit.toml": 'exclude = ["bot.py"]'}, "--staged").status == 1
    run_git("add", ".")
    assert scan({}, "--staged").status == 0


def test_report_names_index_as_config_source(run):
    init_repository({"bot.py": "pass"})
    write_tree(".", {"harness-audit.toml": ""})
    assert "none in the index" in run("scan", "--staged").out
    run_git("add", ".")
    assert "harness-audit.toml, as in the index" in run("scan", "--staged").out


def test_unstaged_baseline_is_an_error(run):
    init_repository({"bot.py": format_secret()})
    run("baseline", "--output", "known.json")
    outcome = run("scan", "--staged", "--baseline", "known.json")
    assert outcome.status == 2 and "known.json is not in Git's index" in outcome.err


def test_paths_and_working_directory_limit_scope(scan, monkeypatch):
    init_repository(
        {
            "bots/a/bot.py": format_secret(),
            "bots/ab/bot.py": format_secret(number=2),
            "other.py": format_secret(number=3),
        }
    )
    assert scan({}, "--staged", "bots/a").at() == [(SECRET, "bots/a/bot.py:1")]
    assert scan({}, "--staged", "other.py").at() == [(SECRET, "other.py:1")]
    monkeypatch.chdir("bots")
    assert scan({}, "--staged").at() == [(SECRET, "a/bot.py:1"), (SECRET, "ab/bot.py:1")]


def test_state_directory_is_read_from_disk(scan):
    init_repository({".gitignore": "var/\n"})
    assert scan({"var/notes.txt": format_secret()}, "--staged").at() == []
    assert scan({}, "--staged", "--state", "var").at() == [("secret/in-state", "var/notes.txt:1")]


def test_submodule_is_read_at_staged_commit(scan):
    Path("library").mkdir()
    init_repository({"client.py": format_secret()}, cwd="library")
    init_repository({})
    assert scan({"library/client.py": "pass"}, "--staged").at() == [(SECRET, "library/client.py:1")]
    os.rename("library", "../elsewhere")
    assert scan({}, "--staged").at() == [("coverage/missing-submodule", "library:1")]


def test_merge_conflict_is_an_error(run):
    init_repository({})
    commit_files({"main.py": "print(1)"})
    run_git("switch", "main")
    commit_files({"main.py": "print(2)"})
    with pytest.raises(subprocess.CalledProcessError):
        run_git("merge", "change")
    outcome = run("scan", "--staged")
    assert outcome.status == 2 and "main.py has a merge conflict" in outcome.err


def test_staged_outside_repository_is_an_error(run):
    write_tree(".", CLEAN)
    outcome = run("scan", "--staged")
    assert outcome.status == 2 and "needs a Git repository" in outcome.err


def test_sha256_repositories_are_read(scan):
    run_git("init", "--object-format=sha256")
    commit_files({"a.py": format_secret(), "b.py": format_secret(number=2)})
    assert scan({"b.py": "pass"}, "--staged").at() == [(SECRET, "a.py:1"), (SECRET, "b.py:1")]


@pytest.mark.parametrize("commit_arguments", [["--all"], ["bot/main.py"]])
@pytest.mark.parametrize("in_worktree", [False, True])
def test_commit_hook_audits_temporary_index(tree, executable, commit_arguments, in_worktree):
    init_repository({"bot/main.py": "pass\n"})
    write_tree(".", {".git/hooks/pre-commit": f"#!/bin/sh\ncd bot && exec '{executable}' scan --staged\n"})
    os.chmod(".git/hooks/pre-commit", 0o755)
    directory = tree.parent / "second" if in_worktree else tree
    if in_worktree:
        run_git("worktree", "add", str(directory))
    write_tree(directory, {"bot/main.py": format_secret()})
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        run_git("commit", "--message", "Leak", *commit_arguments, cwd=directory)
    assert SECRET in refusal.value.stderr


@pytest.mark.parametrize("option", [["--staged"], ["--since", "main"], []])
def test_repository_filters_and_hooks_do_not_run(scan, tree, monkeypatch, option):
    init_repository({".gitattributes": "* filter=spy diff=spy\n", "bot.py": "pass\n"})
    witness = tree.parent / "ran"
    for program in ("git", "spy", ".git/hooks/post-index-change"):
        write_tree(".", {program: f"#!/bin/sh\ntouch '{witness}'\n"})
        os.chmod(program, 0o755)
    for key in ("core.fsmonitor", "filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv"):
        run_git("config", key, "./spy")
    monkeypatch.setenv("PATH", f".{os.pathsep}{os.environ['PATH']}")
    assert scan({"bot.py": "print('edited')\n"}, *option).at() == []
    assert not witness.exists()
