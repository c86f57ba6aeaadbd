"""Which findings `--since` reports as new."""

import os

import pytest

from auditor.engine.files import FileReader
from auditor.prefilter import Prefilter, get_prefilter
from tests.repositories import ARCHIVE, SECRET, ZIP, commit_files, format_secret, init_repository, list_waived
from tests.trees import run_git

BODY = "".join(f"def step_{number}():\n    return {number}\n" for number in range(8))


@pytest.fixture
def scan_change(scan):
    return lambda files, *arguments: scan(files, "--since", "main", *arguments)


def test_only_new_finding_fails(scan_change):
    init_repository({"old.py": format_secret()})
    report = scan_change({"main.py": "print('changed')"})
    assert (report.status, list_waived(report)) == (0, [("existing", SECRET, "old.py")])
    report = scan_change({"new.py": format_secret(number=2)})
    assert (report.status, report.at()) == (1, [(SECRET, "new.py:1")])


def test_base_revision_is_merge_base(scan_change):
    init_repository({"old.py": format_secret()})
    run_git("switch", "main")
    commit_files({"old.py": "pass", "later.py": format_secret(number=2)})
    run_git("switch", "change")
    assert scan_change({}).at() == []
    assert scan_change({"later.py": format_secret(number=2)}).at() == [(SECRET, "later.py:1")]


@pytest.mark.parametrize(
    "change",
    [
        {"bot.py": BODY + "\n" + format_secret()},
        {"bot.py": format_secret().rstrip() + "  # for the demo\n" + BODY},
        {"bot.py": (format_secret() + BODY).replace("\n", "\r\n")},
        {"bot.py": BODY, "keys.py": format_secret()},
        {"src/agent.py": format_secret() + BODY},
        {"src/agent.py": format_secret().rstrip() + "  # for the demo\n" + BODY},
    ],
    ids=["moved", "edited", "crlf", "extracted", "renamed", "renamed-and-edited"],
)
def test_moves_and_renames_are_not_new(scan_change, change):
    init_repository({"bot.py": format_secret() + BODY})
    os.remove("bot.py")
    report = scan_change(change)
    assert report.at() == [] and len(report["waived"]) == 1


def test_copied_finding_is_new(scan_change):
    init_repository({"bot.py": format_secret()})
    assert scan_change({"a_copy.py": format_secret()}).at() == [(SECRET, "a_copy.py:1")]


def test_duplicate_of_existing_finding_is_new(scan_change):
    init_repository({"bot.py": format_secret()})
    assert scan_change({"bot.py": format_secret() + format_secret()}).status == 1
    assert scan_change({"bot.py": format_secret(number=2) + format_secret()}).at() == [(SECRET, "bot.py:1")]


def test_replaced_password_is_new_despite_baseline(scan_change, run):
    init_repository({"db.py": "URL = 'postgres://app:kV8x2mQz@localhost/app'\n"})
    run("baseline", "--output", "../known.json")
    assert scan_change({}, "--baseline", "../known.json").at() == []
    swapped = {"db.py": "URL = 'postgres://app:pR4t7nWb@localhost/app'\n"}
    assert scan_change(swapped, "--baseline", "../known.json").at() == [(SECRET, "db.py:1")]


def test_finding_moved_out_of_tests_is_new(scan_change):
    init_repository({"tests/keys.py": format_secret() + BODY})
    run_git("mv", "tests/keys.py", "keys.py")
    assert scan_change({}).at() == [(SECRET, "keys.py:1")]


def test_move_into_tests_does_not_hide_added_finding(scan_change):
    init_repository({"bot.py": BODY})
    os.remove("bot.py")
    assert scan_change({"examples/bot.py": format_secret() + BODY}).at() == [(SECRET, "examples/bot.py:1")]


def test_gap_is_new_when_its_file_changes(scan_change):
    init_repository({"plugins.zip": ZIP})
    run_git("mv", "plugins.zip", "tools.zip")
    assert scan_change({}).at() == []
    run_git("mv", "tools.zip", "plugins.zip")
    assert scan_change({"plugins.zip": "<<bytes:504b0304140000000001>>"}).at() == [(ARCHIVE, "plugins.zip:1")]


def test_finding_in_ignored_state_is_new(scan_change):
    init_repository({".gitignore": "agents/\n"})
    assert scan_change({"agents/bot/run.log": format_secret()}).at() == [("secret/in-state", "agents/bot/run.log:1")]


def test_index_flags_do_not_hide_modified_file(scan_change):
    init_repository({"bot.py": "pass\n"})
    run_git("update-index", "--assume-unchanged", "bot.py")
    report = scan_change({"bot.py": format_secret(), ".gitattributes": "*.py -diff export-ignore linguist-generated\n"})
    assert report.at() == [(SECRET, "bot.py:1")]


@pytest.mark.parametrize("attribute", ["ident", "working-tree-encoding=IBM037"])
def test_rewriting_git_attribute_in_change_fails(scan_change, scan, attribute):
    init_repository({})
    assert scan_change({".gitattributes": f"# *.js ident\n*.py {attribute}\n"}).at() == [
        ("coverage/altered-by-git", ".gitattributes:2")
    ]
    assert scan({}).at() == []


def test_submodule_findings_are_compared_with_base(scan_change):
    os.mkdir("library")
    init_repository({"client.py": format_secret()}, cwd="library")
    init_repository({})
    assert scan_change({}).at() == []
    assert scan_change({"library/more.py": format_secret(number=2)}).at() == [(SECRET, "library/more.py:1")]


def test_staged_compares_index_with_base(scan_change):
    init_repository({"old.py": format_secret()})
    assert scan_change({"new.py": format_secret(number=2)}, "--staged").at() == []
    run_git("add", ".")
    assert scan_change({"new.py": "pass"}, "--staged").at() == [(SECRET, "new.py:1")]


def test_path_argument_may_be_absent_from_base(scan_change):
    init_repository({})
    assert scan_change({"bots/new/bot.py": format_secret()}, "bots/new").at() == [(SECRET, "bots/new/bot.py:1")]


def test_unchanged_files_are_read_once_and_each_prefilter_compiled_once(scan_change, monkeypatch):
    init_repository({"old.py": format_secret()})
    read, compiled, real_read, real_init = [], [], FileReader.read, Prefilter.__init__
    scan_change({})
    get_prefilter.cache_clear()
    monkeypatch.setattr(FileReader, "read", lambda self, file: read.append(file.path) or real_read(self, file))
    monkeypatch.setattr(Prefilter, "__init__", lambda self, triggers: compiled.append(1) or real_init(self, triggers))
    scan_change({"main.py": "pass"})
    assert (sorted(read), len(compiled)) == (["main.py", "main.py", "old.py"], 2)


@pytest.mark.parametrize(
    ("ref", "remedy"), [("mian", "git fetch"), ("--output=x", "git fetch"), ("", "specify a value")]
)
def test_unknown_ref_is_an_error(run, ref, remedy):
    init_repository({})
    outcome = run("scan", f"--since={ref}")
    assert outcome.status == 2 and remedy in outcome.err


@pytest.mark.parametrize("branches", ["--single-branch", "--no-single-branch"])
def test_shallow_clone_is_an_error(run, tree, monkeypatch, branches):
    init_repository({})
    commit_files({"main.py": "pass"})
    run_git("clone", "--depth=1", branches, tree.as_uri(), "../shallow")
    monkeypatch.chdir("../shallow")
    outcome = run("scan", "--since", "origin/main")
    assert outcome.status == 2 and "shallow clone" in outcome.err and "fetch-depth: 0" in outcome.err


def test_missing_blob_is_not_fetched(run, tree, monkeypatch):
    init_repository({})
    commit_files({"main.py": "pass"})
    run_git("config", "uploadpack.allowFilter", "true")
    run_git("clone", "--filter=blob:none", tree.as_uri(), "../partial")
    monkeypatch.chdir("../partial")
    outcome = run("scan", "--since", "origin/main")
    assert outcome.status == 2 and "without --filter" in outcome.err
