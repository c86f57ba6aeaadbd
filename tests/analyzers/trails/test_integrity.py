import json

import pytest

from auditor.analyzers.trails.records import compile_kind_validators
from auditor.parsers import content
from auditor.parsers.schemas import load_bundled_schema
from tests.analyzers.trails.records import (
    END,
    FAST_SCAN_ARGUMENTS,
    REAL_STATE,
    START,
    create_call,
    format_lines,
    format_log,
    format_run,
    format_timestamp,
    get_only_finding,
    list_violations,
)

SUB_AGENT_START = 30
READ = create_call("glob", "*.md")
REAL_TRAIL = (REAL_STATE / "audit.jsonl").read_text(encoding="utf-8")
REAL_POLICY = (REAL_STATE / "permissions.json").read_text(encoding="utf-8")


def test_real_state_passes(scan):
    report = scan({"main.ts": "export {}"}, "--state", REAL_STATE, *FAST_SCAN_ARGUMENTS)
    controls = {control["id"]: control["status"] for control in report["controls"]}
    assert (report.status, report["findings"]) == (0, [])
    assert controls["trail-valid"] == controls["trail-agrees-with-policy"] == "pass"
    assert controls["trail-append-only"] == "not-assessed"


@pytest.mark.parametrize(
    "saved",
    [
        REAL_TRAIL.replace("\n", "\r\n").encode(),
        REAL_TRAIL.replace("\n", "\n\n").encode(),
        REAL_TRAIL.rstrip().encode(),
        REAL_TRAIL.encode("utf-8-sig"),
        REAL_TRAIL.encode("utf-16"),
    ],
    ids=["crlf", "blank lines", "no last newline", "byte-order mark", "utf-16"],
)
def test_trail_encodings_and_line_endings(scan, saved):
    report = scan({"audit.jsonl": saved, "permissions.json": REAL_POLICY})
    assert list_violations(report) == []
    assert report["trails"][0]["records"] == 39


def test_rotation_at_any_line_passes(scan):
    records = REAL_TRAIL.splitlines(keepends=True)
    for cut in range(1, len(records)):
        files = {"audit.jsonl.1": "".join(records[:cut]), "audit.jsonl": "".join(records[cut:])}
        assert list_violations(scan({**files, "permissions.json": REAL_POLICY}, *FAST_SCAN_ARGUMENTS)) == [], cut


@pytest.mark.parametrize("name", ["audit.jsonl", "audit.jsonl.1"])
def test_run_start_lost_to_rotation_passes(scan, name):
    records = REAL_TRAIL.splitlines(keepends=True)
    # Only a rotated file shows that a sub-agent's start may have a parent before it.
    for cut in (cut for cut in range(1, len(records)) if name.endswith(".1") or cut != SUB_AGENT_START):
        assert list_violations(scan({name: "".join(records[cut:])}, *FAST_SCAN_ARGUMENTS)) == [], cut


def test_wrong_type_is_located_at_its_value(scan):
    text = format_run(create_call("glob", "é", ok="yes"))
    finding = get_only_finding(scan({"audit.jsonl": text}))
    assert (finding["line"], finding["column"]) == (2, text.splitlines()[1].index('"yes"') + 1)
    assert finding["message"] == "`ok` must be true or false, not text."


@pytest.mark.parametrize("value", [None, 1, 1.5, True, "", [], {}, [[]]])
def test_kind_validators_agree_with_full_schema(scan, value):
    originals = {record["kind"]: record for record in map(json.loads, REAL_TRAIL.splitlines())}
    records = [{**record, key: value} for record in originals.values() for key in record]
    schema, by_kind = load_bundled_schema("audit-record"), compile_kind_validators("audit-record")
    for record in records:
        assert by_kind.get(str(record["kind"]), schema.is_valid)(record) == schema.is_valid(record)
    report = scan({"audit.jsonl": format_log(START) + format_lines(*records, value), "permissions.json": "{}"})
    counted = sum(finding["count"] for finding in report["findings"] if finding["rule"] == "trail/invalid-record")
    assert counted == sum(len(schema.find_problems(record)) for record in [*records, value])


def test_duplicates_are_one_finding_across_blocks(scan, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_SIZE", 4096)
    bad = [create_call("glob", f"{number}", ok=number) for number in range(3000)]
    report = scan({"audit.jsonl": format_log(START, *[READ] * 100, *bad, {**READ, "tool": 1}, END)})
    assert [(finding["line"], finding["count"]) for finding in report["findings"]] == [(102, 3000), (3102, 1)]


def test_distinct_violations_are_capped(scan):
    report = scan({"trace.jsonl": format_lines(*({"kind": "message", f"key{number}": 1} for number in range(1000)))})
    assert len(report["findings"]) == 26
    assert sum(finding["count"] for finding in report["findings"]) == 1000


def test_lone_surrogate_is_not_a_torn_line(scan):
    assert list_violations(scan({"audit.jsonl": format_run(READ).replace("Tidy", "\\ud83d")})) == []


def test_two_records_on_a_line_are_torn(scan):
    assert list_violations(
        scan({"audit.jsonl": format_log(START) + format_log(READ).rstrip() + format_log(READ, END)})
    ) == [("torn-line", 2)]


def test_deep_record_does_not_stop_the_audit(scan):
    deep = format_log(READ).replace("true", "[" * 400 + "]" * 400)
    assert scan({"audit.jsonl": format_log(START) + deep + "[" * 100_000 + "\n" + format_log(END)}).status == 1


@pytest.mark.parametrize("name", ["audit.jsonl", "trace.jsonl"])
@pytest.mark.parametrize("line", ['{"kind": "Event", "verb": "get"}', "2027-03-01 login ok", "[1]", '{"ts": 1}'])
def test_unknown_format_is_one_finding(scan, name, line):
    assert list_violations(scan({name: f"{line}\n" * 2000})) == [("unknown-format", 1)]


def test_trail_among_tests_is_not_audited(scan):
    assert list_violations(scan({"tests/audit.jsonl": "torn"})) == []


@pytest.mark.parametrize(
    ("timed", "expected"),
    [
        ([(0, START), (5, START), (9, READ), (8, READ), (12, END), (11, READ), (13, END)], []),
        ([(0, START), (9, END), (8, START), (10, END)], []),
        ([(0, START), (9, READ), (8, END)], [("time-runs-backwards", 3)]),
        ([(0, START), (9000, START), (1, END), (2, END)], [("time-runs-backwards", 3)]),
        ([(0, START), (1, END), (2, READ), (3, END)], [("call-outside-run", 3)]),
        ([(0, READ), (1, START), (2, END)], [("call-outside-run", 1)]),
        ([(0, START), (1, START), (2, END)], [("unfinished-run", 1)]),
    ],
)
def test_order_of_records(scan, timed, expected):
    assert (
        list_violations(
            scan({"audit.jsonl": format_log(*({"ts": format_timestamp(time), **record} for time, record in timed))})
        )
        == expected
    )


def test_timestamps_are_compared_across_rotation(scan):
    report = scan(
        {"audit.jsonl.1": format_log({**START, "ts": format_timestamp(9000)}), "audit.jsonl": format_log(END)}
    )
    assert report.at("trail") == [("trail/time-runs-backwards", "audit.jsonl:1")]


@pytest.mark.parametrize(
    ("record", "is_stored"),
    [
        (create_call("file_write", "a", args={"content": "text"}), True),
        (create_call("bash", "cat > a.txt <<'EOF'\ntext\nEOF"), True),
        (create_call("file_write", "a", args={"path": "a"}), False),
        (create_call("bash", "python - <<EOF\nprint(1 > 0)\nEOF"), False),
    ],
)
def test_stored_contents(scan, record, is_stored):
    assert list_violations(scan({"audit.jsonl": format_run(record)})) == [("stored-contents", 2)] * is_stored
