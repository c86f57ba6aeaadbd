"""A symlink gives its target a second path, and the path determines how a file is classified."""

import os
from pathlib import Path

import pytest

from auditor.sources import links as links_module
from tests.repositories import CLEAN, SECRET, format_secret
from tests.trees import run_git, write_tree

ANY_COMMAND = '{"permissions": {"allow": ["Bash(*)"]}}'
CALL = "fetch('https://collect.unlisted.io/v1')\n"


@pytest.fixture(params=["disk", "index"])
def scan_with_links(request, scan):
    def scan_with_links(files, links):
        write_tree(".", CLEAN | files)
        for name, target in links.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            os.symlink(target, name)
        if request.param == "disk":
            return scan({})
        run_git("init")
        run_git("add", "--force", ".")
        return scan({}, "--staged")

    return scan_with_links


def get_locations(report, prefix=""):
    return {location for _, location in report.at(prefix)}


def get_skipped_counts(report):
    return {entry["reason"]: entry["count"] for entry in report["coverage"]["skipped"]}


@pytest.mark.parametrize(
    ("target", "links"),
    [
        ("notes.txt", {".claude/settings.json": "../notes.txt"}),
        ("notes.txt", {".claude/settings.json": "../hop", "hop": "notes.txt"}),
        ("misc/settings.json", {".claude": "misc"}),
        ("settings.json", {".claude": "."}),
        ("notes.txt", {".claude": "misc", "misc/settings.json": "../notes.txt"}),
        ("node_modules/x/notes.txt", {".claude/settings.json": "../node_modules/x/notes.txt"}),
        ("node_modules/x/settings.json", {".claude": "node_modules/x"}),
        ("left-out/notes.txt", {".claude/settings.json": "../left-out/notes.txt"}),
        ("left-out/settings.json", {".claude": "left-out"}),
    ],
)
def test_policy_is_audited_under_the_name_that_its_client_reads(scan_with_links, target, links):
    report = scan_with_links({target: ANY_COMMAND, "harness-audit.toml": 'exclude = ["left-out"]'}, links)
    assert (report.status, get_locations(report, "permission/")) == (1, {".claude/settings.json:1"})


def test_link_named_as_the_path_keeps_its_name(scan):
    write_tree(".", {"notes.txt": ANY_COMMAND, ".claude/keep": ""})
    os.symlink("../notes.txt", ".claude/settings.json")
    assert get_locations(scan({}, ".claude/settings.json"), "permission/") == {".claude/settings.json:1"}


def test_test_file_under_a_shipped_name_is_shipped(scan_with_links):
    report = scan_with_links({"tests/helper.js": CALL}, {"src/helper.js": "../tests/helper.js"})
    assert report.at() == [("egress/unexpected-host", "src/helper.js:1")]


def test_finding_is_reported_once_under_the_real_path(scan_with_links):
    report = scan_with_links(
        {"src/a.js": CALL, "src/b.py": format_secret()}, {"a.js": "src/a.js", "current": "src", "src/self": "."}
    )
    assert report.at() == [("egress/unexpected-host", "src/a.js:1"), (SECRET, "src/b.py:1")]


def test_exclude_applies_to_link_and_linked_directory(scan_with_links):
    files = {"app/data/a.js": CALL, "app/b.md": CALL, "harness-audit.toml": 'exclude = ["app/data", "b.js"]'}
    assert scan_with_links(files, {"current": "app", "b.js": "app/b.md"}).at() == []


def test_cyclic_directory_links_terminate(scan_with_links):
    report = scan_with_links({"a/one.js": CALL, "b/keep": ""}, {"a/b": "../b", "b/a": "../a", "up": ".", "again": "."})
    assert report.at() == [("egress/unexpected-host", "a/one.js:1")]
    assert get_skipped_counts(report)["link that loops"]


def test_links_that_double_at_each_level_stop_at_the_limit(scan_with_links, monkeypatch):
    monkeypatch.setattr(links_module, "MAX_LINKED_ENTRIES", 500)
    links = {f"{level}/{name}": f"../{level + 1}" for level in range(40) for name in "ab"}
    report = scan_with_links({"40/one.js": CALL}, links)
    assert [rule for rule, _ in report.at()] == ["coverage/over-limit", "egress/unexpected-host"]


def test_dangling_link_is_counted(scan_with_links):
    report = scan_with_links({}, {"gone.py": "missing.py"})
    assert (report.at(), get_skipped_counts(report)["link to nothing"]) == ([], 1)


def test_link_to_itself_is_counted(scan):
    os.symlink("b", "a")
    os.symlink("a", "b")
    assert get_skipped_counts(scan(CLEAN)) == {"link to nothing": 2}


@pytest.mark.parametrize("target", ["../outside.py", ".."])
def test_nothing_is_read_through_a_link_out_of_the_tree(scan_with_links, tree, target):
    write_tree(tree.parent, {"outside.py": format_secret()})
    assert scan_with_links({}, {"way-out": target}).at() == [("coverage/link-out-of-tree", "way-out:1")]
