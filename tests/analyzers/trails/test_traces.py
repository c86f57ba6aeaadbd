import base64
import json
from pathlib import Path
from urllib.parse import quote

import pytest

from auditor.analyzers.trails.traces import compute_digest
from tests.analyzers.trails.records import create_call, format_lines, format_run, list_violations
from tests.robustness.support import run_process
from tests.trees import expand_placeholders

STEP = {
    "kind": "tool_call",
    "tool": "open_file",
    "args": {"path": "café.txt", "limit": 5},
    "args_digest": "sha256:630626b4afad1f2081ed6baa619c31278f9e31cf9fd5946d5b2b9b32ccbdd41b",
    "step_hash": "sha256:974c2de6e951239cddf1c177fb6a66543195557ccdecedb5b541af300fb0de7e",
}
STORED, MISMATCH, INVALID = ("stored-args", 1), ("digest-mismatch", 1), ("invalid-record", 1)
TOKEN = expand_placeholders("sk-ant-api03-<<url64:93>>AA").decode()
PASSWORD = expand_placeholders("<<alnum:9>>\\<<alnum:9>>").decode()


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (STEP, [STORED]),
        ({**STEP, "args": None, "tokens": {"input": None}, "x_task_id": "a"}, []),
        ({**STEP, "args_digest": None}, [STORED]),
        ({**STEP, "args": {"path": "<redacted>"}}, [STORED]),
        ({**STEP, "args": {}}, []),
        ({**STEP, "args": {"path": "other"}, "args_digest": None}, [MISMATCH, STORED]),
        ({**STEP, "args": None, "tool": "other"}, [MISMATCH]),
        ({"kind": "message", "args": {"at": 1e-7}, "args_digest": compute_digest({"at": 1e-7})}, [STORED]),
        ({"kind": "tool_call"}, [INVALID]),
        ({"kind": "message", "cost_usd": True}, [INVALID]),
        ({"kind": "message", "tokens": {"total": 1}}, [INVALID]),
    ],
)
def test_step(scan, step, expected):
    assert list_violations(scan({"trace.jsonl": format_lines(step)})) == expected


@pytest.fixture
def redact(tree, run):
    def redact(text, name="trace.jsonl"):
        Path("raw.log").write_text(text, encoding="utf-8")
        Path("out").mkdir()
        outcome = run("trail", "redact", "raw.log", "--output", f"out/{name}")
        assert outcome.status == 0, outcome.err
        return Path("out", name).read_text(encoding="utf-8")

    return redact


def test_redaction_drops_args_and_keeps_digests(redact, scan):
    copy = redact(format_lines(STEP, {**STEP, "args_digest": None}) + '{"kind": "tool_call", "args": {"path": "caf')
    assert list(map(json.loads, copy.splitlines())) == [{key: STEP[key] for key in STEP if key != "args"}] * 2
    assert scan({"harness-audit.toml": "forbid-trace-args = true"}, "out")["findings"] == []


@pytest.mark.parametrize(
    "representation",
    [
        TOKEN,
        base64.b64encode(f"key is {TOKEN}".encode()).decode(),
        quote(f"a={TOKEN}").replace("-", "%2D"),
        json.dumps({"inner": f"line\n{TOKEN}"}),
        "".join(f"\\u{ord(character):04x}" for character in TOKEN),
    ],
    ids=["plain", "base64", "percent", "json in a string", "escapes"],
)
def test_no_secret_survives_in_any_encoding(redact, scan, representation):
    copy = redact(
        format_lines(
            {"kind": "message", "x_note": [f"é\n{representation}\n"], "x_keys": {representation: 1}, "model": "m"}
        )
    )
    assert json.loads(copy)["model"] == "m"
    assert not any(representation[start : start + 16] in copy for start in range(40, len(representation) - 24))
    assert scan({}, "out")["findings"] == []
    assert scan({}, "raw.log").at("secret")


def test_secret_known_only_from_args_is_masked_elsewhere(redact):
    copy = redact(
        format_lines({"kind": "error", "x_note": f"bad {PASSWORD}"}, {**STEP, "args": {"password": PASSWORD}})
    )
    assert PASSWORD[:9] not in copy and PASSWORD[-9:] not in copy


def test_redacted_audit_trail_has_no_file_contents(redact, scan):
    copy = redact(
        format_run(create_call("bash", "cat > a <<EOF\nsalary\nEOF"), create_call("glob", "a", output="salary")),
        "audit.jsonl",
    )
    assert "salary" not in copy
    assert scan({}, "out")["findings"] == []


def test_redaction_preserves_order_and_numbers_across_blocks(tree, executable):
    records = [{"kind": "message", "x_index": index, "x_note": "word " * 400} for index in range(5000)]
    records[1]["x_numbers"], records[4000]["x_note"] = [1e16, 1e-05, 2.5], TOKEN
    (tree / "trace.jsonl").write_text(format_lines(STEP, *records))
    process = run_process(executable, "trail", "redact", "trace.jsonl", "--output", "-")
    assert [json.loads(line)["x_index"] for line in process.stdout.splitlines()[1:]] == list(range(5000))
    assert b"[1e+16,1e-05,2.5]" in process.stdout and TOKEN.encode() not in process.stdout
    assert b"written: 5,001; with secrets masked: 1;" in process.stderr
