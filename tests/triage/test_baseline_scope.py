"""`baseline` rewrites only the entries in the scope of its audit."""

import json
import shutil
from pathlib import Path

import pytest

from tests.repositories import format_secret, init_repository
from tests.trees import run_git, write_tree

BASELINE = Path("harness-audit-baseline.json")
CALL = "import requests\nrequests.get('https://api.acme-corp.io')\n"
FILES = {"a/key.py": format_secret(), "a/call.py": CALL, "ab/key.py": format_secret(), "b/call.py": CALL}


def read_entry_paths():
    return [entry["path"] for entry in json.loads(BASELINE.read_text())["findings"]]


@pytest.mark.parametrize(
    ("arguments", "dropped_paths"),
    [
        ((), FILES),
        (("a",), {"a/key.py", "a/call.py"}),
        (("./a/../a/",), {"a/key.py", "a/call.py"}),
        (("a/key.py",), {"a/key.py"}),
        (("--select", "secret"), {"a/key.py", "ab/key.py"}),
        (("--ignore", "egress/unexpected-host"), {"a/key.py", "ab/key.py"}),
        (("a", "--select", "egress"), {"a/call.py"}),
    ],
)
def test_fixed_findings_are_dropped_only_in_scope(run, arguments, dropped_paths):
    write_tree(".", FILES)
    run("baseline")
    write_tree(".", dict.fromkeys(FILES, "pass"))
    assert run("baseline", *arguments).status == 0
    assert read_entry_paths() == sorted(FILES.keys() - dropped_paths)


def test_partial_runs_add_up_to_the_full_baseline(run):
    write_tree(".", FILES)
    run("baseline")
    expected = BASELINE.read_bytes()
    BASELINE.unlink()
    for arguments in (("b",), ("a", "--select", "egress"), ("--select", "secret")):
        run("baseline", *arguments)
    assert BASELINE.read_bytes() == expected


def test_deleted_files_are_dropped_only_in_scope(run):
    write_tree(".", FILES)
    run("baseline")
    Path("a/key.py").unlink()
    shutil.rmtree("b")
    run("baseline", "a")
    assert read_entry_paths() == ["a/call.py", "ab/key.py", "b/call.py"]
    run("baseline")
    assert read_entry_paths() == ["a/call.py", "ab/key.py"]


@pytest.mark.parametrize(
    ("path", "first_arguments", "second_arguments"),
    [
        ("node_modules/lib/key.py", ("--include-dependencies",), ()),
        ("../state/notes.py", ("--state", "../state"), ()),
        ("untracked.py", (), ("--staged",)),
    ],
)
def test_entry_of_unread_file_is_kept_and_not_stale(run, scan, path, first_arguments, second_arguments):
    init_repository({})
    write_tree(".", {path: format_secret()})
    run("baseline", *first_arguments)
    expected = read_entry_paths()
    run("baseline", *second_arguments)
    assert read_entry_paths() == expected != []
    run_git("add", BASELINE)
    assert scan({}, "--baseline", BASELINE, *second_arguments).at() == []


def test_entry_outside_sparse_checkout_is_kept(run):
    init_repository(FILES)
    run("baseline")
    run_git("sparse-checkout", "set", "a")
    run("baseline")
    assert read_entry_paths() == sorted(FILES)


def test_only_full_run_replaces_conflicted_baseline(run):
    write_tree(".", FILES | {BASELINE: "<<<<<<< HEAD\n"})
    assert (run("baseline", "a").status, BASELINE.read_text()) == (2, "<<<<<<< HEAD\n")
    assert (run("baseline").status, read_entry_paths()) == (0, sorted(FILES))
