"""Special files, unreadable files and unusual file names."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from auditor.engine import scan_target
from auditor.reports import FORMATS
from auditor.sources import git as git_module
from tests.robustness.support import CANARY_FILES, CANARY_FINDING, run_process
from tests.trees import expand_placeholders, run_git, write_tree


@pytest.mark.parametrize("name", ["main.py", ".env", ".gitignore", "audit.jsonl", ".claude/settings.json"])
def test_pipe_in_the_tree_is_not_opened(tree, executable, name):
    run_git("init")
    write_tree(tree, CANARY_FILES | {name: "<<pipe>>", "agents/bot/run.log": "done"})
    run = run_process(executable, "scan", "--verbose")
    assert run.returncode == 1
    assert b"coverage/special-file" in run.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ("scan", "--config", "pipe"),
        ("scan", "--config", "/dev/zero"),
        ("scan", "--baseline", "pipe"),
        ("scan", "--checkpoint", "pipe"),
        ("policy", "test", "pipe", "bash", "ls"),
        ("policy", "suggest", "pipe"),
        ("trail", "summary", "pipe"),
    ],
    ids=" ".join,
)
def test_pipe_or_device_argument_is_refused(tree, executable, arguments):
    write_tree(tree, CANARY_FILES | {"pipe": "<<pipe>>"})
    run = run_process(executable, *arguments)
    assert run.returncode == 2
    assert b"regular file" in run.stderr


@pytest.mark.parametrize("name", ["harness-audit.toml", "pyproject.toml"])
def test_pipe_as_config_file_is_refused(tree, executable, name):
    write_tree(tree, CANARY_FILES | {name: "<<pipe>>"})
    run = run_process(executable, "scan")
    assert (run.returncode, run.stderr.count(b"\n")) == (2, 1)
    assert f"{name}: not a regular file".encode() in run.stderr


@pytest.mark.parametrize("name", ["a.py", "audit.jsonl", "agents/bot/memory.db", ".claude/settings.json"])
def test_file_deleted_after_listing_is_coverage_gap(scan, monkeypatch, name):
    list_disk = scan_target.list_disk

    def list_then_remove(*arguments):
        listing = list_disk(*arguments)
        os.remove(name)
        return listing

    monkeypatch.setattr(scan_target, "list_disk", list_then_remove)
    assert {("coverage/unreadable-file", f"{name}:1"), CANARY_FINDING} <= set(scan(CANARY_FILES | {name: "{}"}).at())


def test_unreadable_directory_is_coverage_gap(scan, monkeypatch):
    listdir = os.listdir

    def raise_permission_error(path):
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied")
        return listdir(path)

    monkeypatch.setattr(os, "listdir", raise_permission_error)
    assert scan(CANARY_FILES | {"private/a.py": "pass"}).at() == [
        ("coverage/unreadable-file", "private:1"),
        CANARY_FINDING,
    ]


@pytest.mark.parametrize("report_format", FORMATS)
def test_control_characters_in_names_and_text_are_escaped(tree, run, report_format):
    control_sequences = "\x1b[2J\x07\x9b[bold red]x[/nothing]\r::error::forged"
    names = [os.fsdecode(b"caf\xe9.js"), "a\n::error::forged.js", "\x1b[2J[red].js"]
    write_tree(tree, dict.fromkeys(names, f"fetch('https://one.unlisted.io') /* {control_sequences} */"))
    outcome = run("scan", "--format", report_format, "--verbose")
    assert outcome.status == 1
    assert "xe9" in outcome.out or "%E9" in outcome.out
    assert not set(outcome.out) & set("\x1b\x07\x9b\r")
    assert not any(line.lstrip().startswith("::error::forged") for line in outcome.out.splitlines())


def test_git_timeout_is_coverage_gap(scan, monkeypatch):
    monkeypatch.setattr(git_module, "TIMEOUT_SECONDS", 0.5)
    run_git("init")
    assert scan(CANARY_FILES | {".git/index": "<<pipe>>"}).at() == [("coverage/git-unavailable", ".:1"), CANARY_FINDING]


@pytest.mark.parametrize("pattern", ["[z-a]", "[[a]"])
def test_malformed_ignore_pattern_causes_no_error(tree, executable, pattern):
    write_tree(tree, CANARY_FILES | {".gitignore": pattern, "agents/bot/run.log": "done"})
    run = run_process(executable, "scan")
    assert (run.returncode, run.stderr) == (1, b"")


def create_database(path):
    Path(path).parent.mkdir(parents=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute("CREATE TABLE notes (text)")
    connection.execute("INSERT INTO notes VALUES (?)", [expand_placeholders("gsk_<<alnum:52>>").decode()])
    return closing(connection)


def test_locked_database_is_read(tree, executable):
    with create_database("agents/bot/memory.db") as connection:
        connection.execute("BEGIN EXCLUSIVE")
        run = run_process(executable, "scan")
    assert b"secret/in-state" in run.stdout
    assert b"coverage/" not in run.stdout


def test_corrupt_database_is_a_gap_and_its_bytes_are_searched(scan):
    with create_database("agents/bot/memory.db"):
        data = Path("agents/bot/memory.db").read_bytes()
    rules = {rule for rule, _ in scan({"agents/bot/memory.db": data[:100] + b"\xff" * 50 + data[150:]}).at()}
    assert rules >= {"coverage/undecodable-file", "secret/in-state"}
