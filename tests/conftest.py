import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from auditor.cli import main
from tests.trees import write_tree


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Report(dict):
    """The JSON report, with helper methods for assertions."""

    status: int

    def at(self, prefix=""):
        """Return the sorted `(rule, "path:line")` of each finding whose rule starts with `prefix`."""
        findings = [finding for finding in self["findings"] if finding["rule"].startswith(prefix)]
        return sorted((finding["rule"], f"{finding['path']}:{finding['line']}") for finding in findings)

    def hosts(self, use="contacted"):
        return {entry["host"] for entry in self["hosts"] if entry["use"] == use}


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Change to an empty working directory, isolated from the user's Git config."""
    root = tmp_path / "tree"
    root.mkdir()
    monkeypatch.chdir(root)
    for name in [name for name in os.environ if name.startswith(("GIT_", "GITHUB_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return root


@pytest.fixture
def run(tree, capsys, monkeypatch, executable):
    """Return a function that runs the command in this process, or in a subprocess if it has `--workers N` above 1.

    A pytest-xdist worker has an I/O thread, so this process must not fork.
    """
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0}, raising=False)

    def run(*arguments):
        arguments = [str(argument) for argument in arguments]
        if re.search(r"--workers[ =](?![01]\b)\d", " ".join(arguments)):
            process = subprocess.run([executable, *arguments], capture_output=True)
            return Outcome(process.returncode, process.stdout.decode(), process.stderr.decode())
        status = main(arguments)
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def scan(tree, run):
    """Return a function that writes `files`, runs `scan` with `arguments` and returns the Report."""

    def scan(files, *arguments):
        write_tree(tree, files)
        outcome = run("scan", "--format", "json", *arguments)
        assert outcome.status in (0, 1), outcome.err
        report = Report(json.loads(outcome.out))
        report.status = outcome.status
        return report

    return scan


@pytest.fixture(scope="session")
def executable():
    """Return the path of the installed command, for tests that need a subprocess."""
    return str(Path(sys.executable).with_name("harness-audit"))
