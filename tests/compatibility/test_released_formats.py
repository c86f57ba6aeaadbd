"""A config, baseline, checkpoint and JSON report written by release 0.1.0 stay effective. Never regenerate them."""

import json
from pathlib import Path

import jsonschema
import pytest

FIXTURE_DIRECTORY = Path(__file__).parent / "released"
RELEASED_REPORT = json.loads((Path(__file__).parent / "released-report.json").read_text())
REPORT_SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/report.schema.json").read_text())


@pytest.fixture
def released_files():
    paths = [path for path in FIXTURE_DIRECTORY.rglob("*") if path.is_file()]
    return {path.relative_to(FIXTURE_DIRECTORY).as_posix(): path.read_text() for path in paths}


def get_waived_identities(report):
    return {(entry["by"], entry["rule"], entry["subject"], entry["fingerprint"]) for entry in report["waived"]}


def collect_key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in collect_key_paths(item, prefix)}
    if isinstance(value, dict):
        return {prefix}.union(*(collect_key_paths(item, f"{prefix}.{key}") for key, item in value.items()))
    return {prefix}


def test_released_waivers_and_baseline_cover_the_same_findings(scan, released_files):
    report = scan(released_files, "--checkpoint", "checkpoint.json")
    assert get_waived_identities(report) >= get_waived_identities(RELEASED_REPORT)
    assert {entry["by"] for entry in report["waived"]} == {"baseline", "config", "inline"}
    assert report.status == 0


def test_released_checkpoint_detects_an_edited_trail(scan, released_files):
    released_files["state/audit.jsonl"] = released_files["state/audit.jsonl"].replace("20", "19", 1)
    report = scan(released_files, "--checkpoint", "checkpoint.json")
    assert "trail/broken-seal" in {finding["rule"] for finding in report["findings"]}


def test_report_keeps_every_released_key(scan, released_files):
    report = scan(released_files, "--checkpoint", "checkpoint.json")
    assert collect_key_paths(report) >= collect_key_paths(RELEASED_REPORT)


def test_released_report_satisfies_the_current_schema():
    jsonschema.validate(RELEASED_REPORT, REPORT_SCHEMA)
