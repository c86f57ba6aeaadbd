import json
import os
from pathlib import Path

import pytest

from tests.analyzers.trails.records import END, REAL_STATE, START, create_call, format_log, format_run
from tests.trees import expand_placeholders

COMMANDS = [
    ["trail", "summary"],
    ["trail", "seal", "--output", "out"],
    ["trail", "redact", "--output", "out"],
    ["policy", "suggest"],
]


def test_summary_of_the_real_trail(run):
    summary = json.loads(run("trail", "summary", REAL_STATE, "--format", "json").out)
    assert [(run_summary["calls"], run_summary["denials"]) for run_summary in summary["runs"]] == [
        (4, 1),
        (4, 2),
        (1, 0),
        (1, 0),
    ]
    assert summary["calls"] == {"glob": 1, "file_read": 3, "bash": 3, "file_write": 2, "agent": 1}
    assert summary["denials"] == {"bash": 2, "file_read": 1}


def test_summary_escapes_scanned_text(run):
    token = expand_placeholders("sk-ant-api03-<<url64:93>>AA").decode()
    Path("audit.jsonl.1").write_text(format_log({**START, "goal": f"\x1b[2J {token}"}))
    Path("audit.jsonl").write_text(format_log(create_call("web_fetch", "https://docs.acme.dev/a"), END) + "torn")
    text = run("trail", "summary", "audit.jsonl").out
    assert "1  docs.acme.dev" in text and "1 torn or invalid" in text
    assert "\x1b" not in text and token[20:40] not in text


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[1])
@pytest.mark.parametrize(
    ("path", "cause"), [("gone", "does not exist"), ("empty", "is empty"), ("pipe", "regular"), (".", "contains no")]
)
def test_invalid_path_error_states_cause(run, command, path, cause):
    Path("empty").touch()
    os.mkfifo("pipe")
    outcome = run(*command, path)
    assert outcome.status == 2 and cause in outcome.err
    assert not Path("out").exists()


@pytest.mark.parametrize("command", ["seal", "redact"])
def test_trail_is_never_overwritten(run, command):
    Path("audit.jsonl").write_text(format_run())
    assert run("trail", command, "audit.jsonl", "--output", "./audit.jsonl").status == 2
    assert Path("audit.jsonl").read_text() == format_run()
