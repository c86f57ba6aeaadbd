import json
import random
from pathlib import Path

import pytest

from auditor.parsers.schemas import load_bundled_schema
from tests.analyzers.trails.records import FAST_SCAN_ARGUMENTS, create_call, format_run, list_violations
from tests.trees import write_tree

OLD, CURRENT, LATER = (format_run(create_call("glob", name)).encode() for name in ("old", "current", "later"))
SEALED = {"audit.jsonl.1": OLD, "audit.jsonl": CURRENT}
ROTATED = {"audit.jsonl.1": CURRENT + LATER, "audit.jsonl": LATER}


@pytest.fixture
def verify(tree, run, scan):
    def write_files(files, directory="state"):
        for path in tree.glob("*/audit.jsonl*"):
            path.unlink()
        Path(directory).mkdir(exist_ok=True)
        for name, data in files.items():
            Path(directory, name).write_bytes(data)

    def verify(files, directory="state"):
        write_files(files, directory)
        return scan({}, "--checkpoint", "seal.json", *FAST_SCAN_ARGUMENTS)

    write_files(SEALED)
    assert run("trail", "seal", "state/audit.jsonl", "--output", "seal.json").status == 0
    return verify


def is_broken(report):
    return report.status == 1 and ("broken-seal", 1) in list_violations(report)


def test_checkpoint_matches_its_schema(verify):
    assert load_bundled_schema("checkpoint").find_problems(json.loads(Path("seal.json").read_text())) == []


def test_appending_moving_and_rotating_pass(verify, scan):
    assert verify({**SEALED, "audit.jsonl": CURRENT + LATER})["findings"] == []
    report = scan({}, "--checkpoint", "seal.json")
    assert {control["id"]: control["status"] for control in report["controls"]}["trail-append-only"] == "pass"
    assert list_violations(verify(SEALED, "moved")) == []
    assert list_violations(verify({"audit.jsonl.2": OLD, **ROTATED})) == []
    report = verify(ROTATED)
    assert (report.status, list_violations(report)) == (0, [("sealed-records-rotated-out", 1)])


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"audit.jsonl": CURRENT},
        {"audit.jsonl.1": OLD},
        {"audit.jsonl.1": OLD, "audit.jsonl": b""},
        {"audit.jsonl.1": OLD + LATER, "audit.jsonl": CURRENT},
        {"audit.jsonl.1": LATER, "audit.jsonl": LATER},
        {"audit.jsonl.2": LATER, **SEALED},
    ],
)
def test_deletion_and_replacement_fail(verify, files):
    assert is_broken(verify(files))


def test_every_edit_is_detected(verify):
    generator = random.Random(7)
    for _ in range(120):
        files, name = generator.choice([(SEALED, "audit.jsonl"), (SEALED, "audit.jsonl.1"), (ROTATED, "audit.jsonl.1")])
        data = files[name]
        at = generator.randrange(len(OLD))
        first, second, *rest = data.splitlines(keepends=True)
        edited = generator.choice(
            [
                data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :],
                data[:at] + b"#" + data[at:],
                data[:at] + data[at + 1 :] + LATER,
                data[:at],
                b"".join([second, first, *rest]),
                b"".join([first, *rest, LATER]),
            ]
        )
        assert is_broken(verify({**files, name: edited})), (name, edited)


def test_backup_does_not_hide_edit(verify):
    Path("copy/of").mkdir(parents=True)
    for name, data in SEALED.items():
        Path("copy/of", name).write_bytes(data)
    assert is_broken(verify({**SEALED, "audit.jsonl": LATER}))


@pytest.mark.parametrize(("text", "cause"), [("{", "not the JSON"), ('{"version": 2}', "not a version 1 checkpoint")])
def test_invalid_checkpoint_stops_audit(tree, run, text, cause):
    Path("seal.json").write_text(text)
    outcome = run("scan", "--checkpoint", "seal.json")
    assert outcome.status == 2 and cause in outcome.err


@pytest.mark.parametrize(("files", "arguments"), [({"state/notes.txt": "x"}, ()), ({}, ("--state", "state"))])
def test_copy_does_not_hide_deletion(tree, run, scan, files, arguments):
    write_tree(tree, {"state/audit.jsonl": format_run(), "backup/audit.jsonl": format_run(), **files})
    run("trail", "seal", "state", "--output", "seal.json")
    (tree / "state/audit.jsonl").unlink()
    assert list_violations(scan({}, "--checkpoint", "seal.json", *arguments)) == [("broken-seal", 1)]
