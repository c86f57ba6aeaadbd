import json
import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from jsonschema import validate

from auditor.catalog.controls import load_controls
from auditor.catalog.data import get_resource
from auditor.catalog.rules import load_rules
from auditor.reports import FORMATS
from tests.trees import write_tree

HARNESS = {
    "config.py": "SEARCH = 'https://search.acme.co.uk'\n",
    "main.py": (
        "# See https://docs.vendor.dev/guide\n"
        "import requests\nfrom config import SEARCH\n"
        "requests.get(SEARCH + '/find')\nrequests.get('https://files.acme.co.uk/a')\n"
        "def fetch(url):\n    return requests.get(url)\n"
    ),
}


@pytest.fixture(autouse=True)
def harness(tree, monkeypatch):
    write_tree(tree, HARNESS)
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


def run_in_terminal(code, stream):
    """Return what `code` writes to `stream` when that is a terminal of 60 columns."""
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 60))
    streams = {"stdout": subprocess.DEVNULL, stream: terminal}
    with subprocess.Popen([sys.executable, "-I", "-c", code], **streams):
        os.close(terminal)
        chunks = []
        # Linux signals the end of a pty's output with EIO.
        with suppress(OSError):
            while chunk := os.read(reader, 4096):
                chunks.append(chunk)
    os.close(reader)
    return b"".join(chunks).decode()


SCAN = "from auditor.cli import main, progress; progress.DELAY_SECONDS = {}; main(['scan'])"


def test_terminal_output_is_wrapped_and_colored_unless_no_color(monkeypatch):
    assert "\x1b[1;31mFAILED" in run_in_terminal(SCAN.format(60), "stdout")
    monkeypatch.setenv("NO_COLOR", "1")
    plain_output = run_in_terminal(SCAN.format(60), "stdout")
    assert "FAILED" in plain_output and "\x1b" not in plain_output
    assert max(map(len, plain_output.splitlines())) <= 60


def test_progress_bar_needs_delay_and_terminal(run, monkeypatch):
    assert "Reading" in run_in_terminal(SCAN.format(0), "stderr")
    assert run_in_terminal(SCAN.format(60), "stderr") == ""
    monkeypatch.setattr("auditor.cli.progress.DELAY_SECONDS", 0)
    assert run("scan").err == ""


def test_piped_output_is_plain_and_imports_no_report_library():
    code = SCAN.format(0) + "; import sys; print({'rich', 'jinja2', 'sarif_om'} & set(sys.modules))"
    out = subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True, check=True).stdout
    assert "FAILED" in out and "\x1b" not in out and out.endswith("set()\n")


def test_force_color_applies_to_pipe_not_file(run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" in run("scan", "--report", "text=../report.txt").out
    assert "\x1b" not in Path("../report.txt").read_text()


def test_report_option_matches_separate_run_for_every_format(run):
    outcome = run("scan", *(f"--report={name}=../{name}" for name in FORMATS), "--output", os.devnull)
    assert outcome == (1, "", "")
    for name in FORMATS:
        assert Path("..", name).read_text(encoding="utf-8") == run("scan", "--format", name, "--workers", 2).out
    validate(
        json.loads(Path("../json").read_text()), json.loads(get_resource("schemas", "report.schema.json").read_text())
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--output", "a", "--report", "json=./a"], "two reports would be written"),
        (["--output", "missing/a"], "directory missing does not exist"),
        (["--report", "pdf=a"], "FORMAT=FILE"),
    ],
)
def test_invalid_output_option_is_an_error(run, arguments, cause):
    outcome = run("scan", *arguments)
    assert (outcome.status, outcome.err.count("\n"), cause in outcome.err) == (2, 1, True)


def test_error_escapes_control_characters(run):
    assert r"\x1b[2J#\#[error] does not exist" in run("scan", "\x1b[2J##[error]").err


def test_github_format_does_not_repeat_text_report(run):
    assert run("scan", "--format", "github", "--report", "text=-") == run("scan", "--format", "github")


def test_fifo_is_written_and_not_replaced(run):
    os.mkfifo("../pipe")
    reader = os.open("../pipe", os.O_RDONLY | os.O_NONBLOCK)
    run("scan", "--output", "../pipe")
    assert b"FAILED" in os.read(reader, 1 << 16)
    os.close(reader)


def test_hosts_lists_evidence_and_omits_mentions(run):
    outcome = run("hosts")
    assert outcome.status == 0
    assert "  unexpected  files.acme.co.uk" in outcome.out
    assert all(location in outcome.out for location in ("config.py:1:", "→ main.py:4:", "main.py:7:"))
    assert "docs.vendor.dev" not in outcome.out
    assert "docs.vendor.dev" in run("hosts", "--mentions").out


def test_hosts_as_json(run):
    report = json.loads(run("hosts", "--format", "json", "--allow-host", "files.acme.co.uk").out)
    assert [(host["domain"], host["host"], host["status"]) for host in report["hosts"]] == [
        ("acme.co.uk", "search.acme.co.uk", "unexpected"),
        ("acme.co.uk", "files.acme.co.uk", "allowed"),
    ]
    assert (report["mentioned"], [call["line"] for call in report["dynamic_calls"]]) == (1, [7])


def test_hosts_reports_coverage_gaps(tree, run):
    write_tree(tree, {"tools.py": "<<bytes:00000000fffe80c10203f5>>"})
    assert "the list may be incomplete\n  tools.py" in run("hosts").out


def test_rules_lists_all_or_one_family(run):
    assert [rule["id"] for rule in json.loads(run("rules", "--format", "json").out)] == list(load_rules())
    output = run("rules", "coverage").out
    assert [rule_id for rule_id in load_rules() if rule_id in output] == [
        expected_id for expected_id in load_rules() if expected_id.startswith("coverage/")
    ]


def test_explain_accepts_every_rule_and_control(run):
    for rule in load_rules().values():
        out = run("explain", rule.id).out
        assert rule.summary in out and rule.fails[0].at in out
    for name, control in load_controls().items():
        assert control.standards[0] in run("explain", name).out


def test_explain_suggests_nearest_rule(run):
    outcome = run("explain", "coverage/over-limits")
    assert (outcome.status, "the nearest is 'coverage/over-limit'" in outcome.err) == (2, True)


def test_registry_is_not_labelled_allowed(scan, run):
    hosts = scan({"Dockerfile": "FROM node:22"})["hosts"]
    assert [host["status"] for host in hosts if "docker" in host["host"]] == ["allowed"]
    assert ", 1 registry)" in run("scan").out
    assert "registry    registry-1.docker.io" in run("hosts").out
    assert ">allowed<" not in run("scan", "--format", "html").out


def test_external_directory_path_is_abbreviated(run, tmp_path):
    write_tree(tmp_path / "bot", HARNESS)
    for command in ("scan", "hosts"):
        text = run(command, tmp_path / "bot").out
        assert "…/bot/main.py:5" in text and text.count(tmp_path.as_posix()) == 1


def test_ambiguous_directory_names_are_not_abbreviated(run, tmp_path):
    for parent in "ab":
        write_tree(tmp_path / parent / "bot", HARNESS)
    assert "…/" not in run("scan", tmp_path / "a/bot", tmp_path / "b/bot").out


def test_report_counts_skipped_examples(scan, run):
    assert scan({"main.py": "pass", "examples/compose.yaml": "services: {}"})["coverage"]["examples"] == 1
    assert "1 file of tests and examples" in run("scan").out
