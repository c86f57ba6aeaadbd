"""Sparse checkouts, partial clones and uninitialized submodules never read as clean."""

import os
from pathlib import Path

import pytest

from tests.repositories import SECRET, commit_files, format_secret, init_repository, list_waived
from tests.trees import run_git

SUBMODULE = "coverage/missing-submodule"
ALLOW_FILE_URLS = ("-c", "protocol.file.allow=always")


def get_skipped(report):
    return {entry["reason"]: entry["examples"] for entry in report["coverage"]["skipped"]}


@pytest.mark.parametrize("mode", [("app",), ("--sparse-index", "app"), ("--no-cone", "/app/", "/main.py")])
@pytest.mark.parametrize("arguments", [(), ("--staged",)])
def test_since_reads_files_outside_sparse_checkout(scan, mode, arguments):
    init_repository({"app/main.py": "pass", "lib/old.py": format_secret(), "lib/changed.py": "pass"})
    commit_files(
        {"lib/changed.py": "fetch = 1\n" + format_secret(number=2), "lib/call.js": "fetch('https://api.acme-corp.io')"}
    )
    run_git("sparse-checkout", "set", *mode)
    assert not Path("lib").exists()
    report = scan({}, "--since", "main", *arguments)
    assert report.at() == [("egress/unexpected-host", "lib/call.js:1"), (SECRET, "lib/changed.py:2")]
    assert list_waived(report) == [("existing", SECRET, "lib/old.py")]
    assert "outside the sparse checkout" not in get_skipped(report)


def test_since_follows_symlink_to_file_outside_sparse_checkout(scan):
    os.symlink("data/notes.txt", "call.js")
    init_repository({"app/main.py": "pass", "data/notes.txt": ""})
    commit_files({"data/notes.txt": "import { PostHog } from 'posthog-node';\nnew PostHog(key);\n"})
    expected = scan({}, "--since", "main").at()
    run_git("sparse-checkout", "set", "app")
    assert scan({}, "--since", "main").at() == expected != []


IMPORTING_APP = {"app/index.js": "import { send } from '../lib/send.js';\nsend();\n", "lib/package.json": "{}"}


def test_since_reads_imported_file_outside_path_and_sparse_checkout(scan):
    init_repository(IMPORTING_APP | {"lib/send.js": "export function send() {}"})
    commit_files({"lib/send.js": "export function send() { fetch('https://api.acme-corp.io'); }"})
    run_git("sparse-checkout", "set", "app")
    assert scan({}, "app", "--since", "main").at() == [("egress/unexpected-host", "lib/send.js:1")]


def test_missing_blob_outside_path_is_an_unresolved_import(scan, tree, monkeypatch):
    init_repository(IMPORTING_APP | {"lib/send.js": "export function send() {}"})
    run_git("config", "uploadpack.allowFilter", "true")
    run_git("clone", "--filter=blob:none", "--sparse", tree.as_uri(), "../partial")
    monkeypatch.chdir("../partial")
    run_git("sparse-checkout", "set", "app")
    report = scan({}, "app", "--since", "origin/main")
    assert (report.status, list_waived(report)) == (0, [("existing", "coverage/unresolved-import", "app/index.js")])
    assert report["controls"][0]["status"] == "not-assessed"


def test_plain_scan_lists_files_outside_sparse_checkout(scan):
    init_repository({"app/main.py": "pass", "lib/old.py": format_secret()})
    run_git("sparse-checkout", "set", "app")
    assert get_skipped(scan({}))["outside the sparse checkout"] == ["lib/old.py"]


@pytest.mark.parametrize("is_sparse", [False, True])
def test_missing_media_blob_does_not_end_the_audit(scan, tree, monkeypatch, is_sparse):
    init_repository({"assets/logo.png": "<<bytes:89504e470001>>", "assets/old.mp4": "<<bytes:00000001>>"})
    run_git("rm", "assets/old.mp4")
    commit_files({"assets/logo.png": "<<bytes:89504e470002>>"})
    commit_files({"assets/logo.png": "<<bytes:89504e470003>>", "bot.py": format_secret()})
    run_git("config", "uploadpack.allowFilter", "true")
    run_git("clone", "--filter=blob:none", *["--sparse"] * is_sparse, tree.as_uri(), "../partial")
    monkeypatch.chdir("../partial")
    report = scan({}, "--since", "origin/main")
    assert report.at() == [(SECRET, "bot.py:1")]
    assert ("media that this partial clone has not fetched" in get_skipped(report)) == is_sparse


def test_missing_source_blob_in_history_ends_the_audit(run, tree, monkeypatch):
    init_repository({})
    commit_files({"bot.py": format_secret()})
    commit_files({"bot.py": "pass"})
    run_git("config", "uploadpack.allowFilter", "true")
    run_git("clone", "--filter=blob:none", tree.as_uri(), "../partial")
    monkeypatch.chdir("../partial")
    outcome = run("scan", "--since", "origin/main")
    assert (outcome.status, "without --filter" in outcome.err) == (2, True)


@pytest.fixture
def clone(tree, monkeypatch):
    """A clone without submodules. `vendor/outer` has a submodule `inner`, which contains a secret."""
    for name in ("inner", "outer"):
        os.mkdir(tree.parent / name)
        init_repository({"key.py": format_secret()} if name == "inner" else {}, cwd=tree.parent / name)
    run_git(*ALLOW_FILE_URLS, "submodule", "add", "../inner", "inner", cwd="../outer")
    commit_files({}, "../outer")
    run_git("init")
    run_git(*ALLOW_FILE_URLS, "submodule", "add", "../outer", "vendor/outer")
    commit_files({"main.py": "pass"})
    run_git("clone", tree, "../clone")
    monkeypatch.chdir("../clone")


@pytest.mark.parametrize("arguments", [(), ("--staged",), ("vendor",)])
def test_uninitialized_submodule_fails_at_any_depth(scan, clone, arguments):
    report = scan({}, *arguments)
    assert (report.status, report.at()) == (1, [(SUBMODULE, "vendor/outer:1")])
    assert not any(control["status"] == "pass" for control in report["controls"])
    run_git(*ALLOW_FILE_URLS, "submodule", "update", "--init")
    assert scan({}, *arguments).at() == [(SUBMODULE, "vendor/outer/inner:1")]
    run_git(*ALLOW_FILE_URLS, "submodule", "update", "--init", "--recursive")
    assert scan({}, *arguments).at() == [(SECRET, "vendor/outer/inner/key.py:1")]


def test_excluded_submodule_is_not_a_gap(scan, clone):
    Path("harness-audit.toml").write_text('exclude = ["vendor"]')
    assert scan({}).at() == []


def test_since_fails_uninitialized_submodule_only_if_its_commit_changes(scan, clone):
    assert list_waived(scan({}, "--since", "main")) == [("existing", SUBMODULE, "vendor/outer")]
    run_git("update-index", "--cacheinfo", "160000", run_git("rev-parse", "main", cwd="../outer"), "vendor/outer")
    assert scan({}, "--since", "main").at() == [(SUBMODULE, "vendor/outer:1")]
