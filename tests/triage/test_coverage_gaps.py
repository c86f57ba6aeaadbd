"""A control that depends on a coverage gap is not assessed."""

import pytest

from auditor.analyzers import registry
from auditor.analyzers.coverage.extractors import EXTRACTORS
from auditor.extraction.extractor import ProjectExtractor
from auditor.model.facts import CoverageGap, UnmodeledPackage
from auditor.model.location import Location
from tests.repositories import CLEAN, init_repository

RULE = "coverage/unsupported-language"
JAVA = {f"server/src/pkg{index}/Tool.java": "class Tool {}" for index in range(40)}
SOURCE_CONTROLS = {"allowed-hosts", "no-telemetry", "no-secrets-in-source", "source-only"}
TEXT_CONTROLS = {"no-secrets-in-source", "source-only"}


def get_passing_controls(report):
    return {control["id"] for control in report["controls"] if control["status"] == "pass"}


@pytest.fixture
def add_facts(monkeypatch):
    def add_facts(*facts):
        monkeypatch.setattr(registry, "COVERAGE_EXTRACTORS", [*EXTRACTORS, ProjectExtractor(lambda *_: facts)])

    return add_facts


def test_unsupported_language_gives_one_finding_per_language(scan):
    report = scan(CLEAN | JAVA | {"bin/deploy": "#!/usr/bin/env ruby3.4\nputs 1\n", "notes.txt": "ruby"})
    assert report.at() == [(RULE, "bin/deploy:1"), (RULE, "server/src:1")]
    assert [finding["subject"] for finding in report["findings"]] == ["Ruby", "Java"]
    assert "40 Java files" in report["findings"][1]["message"]
    assert (report.status, get_passing_controls(report)) == (0, TEXT_CONTROLS)
    assert (report["coverage"]["files"], report["coverage"]["gaps"]) == (43, 2)


@pytest.mark.parametrize("path", ["a.py", "a.ts", "a.sh", "tests/A.java", "docs/A.java", "java"])
def test_supported_or_unshipped_file_is_not_a_gap(scan, path):
    assert get_passing_controls(scan(CLEAN | {path: "x"})) == SOURCE_CONTROLS


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (f'waivers = [{{rule = "{RULE}", subject = "Java", reason = "Reviewed"}}]', SOURCE_CONTROLS),
        (f'waivers = [{{rule = "{RULE}", path = "server", reason = "Reviewed"}}]', SOURCE_CONTROLS),
        (f'waivers = [{{rule = "{RULE}", path = "server/src/pkg0", reason = "Reviewed"}}]', TEXT_CONTROLS),
        (f'ignore = ["{RULE}"]', TEXT_CONTROLS),
    ],
)
def test_only_waiver_of_all_files_accepts_analysis_gap(scan, config, expected):
    assert get_passing_controls(scan(CLEAN | JAVA | {"harness-audit.toml": config})) == expected


def test_analysis_gap_in_base_revision_still_blocks_controls(scan):
    init_repository(JAVA)
    report = scan({}, "--since", "main")
    assert (report.at(), get_passing_controls(report)) == ([], TEXT_CONTROLS)


@pytest.mark.parametrize(
    ("families", "expected"),
    [((), set()), (("telemetry",), SOURCE_CONTROLS - {"no-telemetry"}), (("containment",), SOURCE_CONTROLS)],
)
def test_gap_blocks_code_controls_of_its_families(scan, add_facts, families, expected):
    add_facts(CoverageGap(Location("main.py"), "unsupported-language", "cause", families))
    assert get_passing_controls(scan(CLEAN)) == expected


def test_unmodeled_packages_are_listed_once_without_finding(scan, add_facts):
    add_facts(*(UnmodeledPackage(Location("main.py", line), name) for line, name in ((3, "b"), (2, "b"), (4, "a"))))
    report = scan(CLEAN)
    packages = [(package["name"], package["location"]["line"]) for package in report["coverage"]["unmodeled_packages"]]
    assert (packages, report.at(), get_passing_controls(report)) == ([("a", 4), ("b", 2)], [], SOURCE_CONTROLS)


@pytest.mark.parametrize(
    ("script", "finding_count"),
    [
        ("docker run @options", 1),
        ("[System.Net.Http.HttpClient]::new().GetStringAsync($address)", 1),
        ("$client = New-Object Net.Sockets.TcpClient", 1),
        ("# Start-Process\n$items = @('a@b', \"@c\"); $table = @{ a = 1 }; git status", 0),
    ],
)
def test_powershell_is_gap_only_beyond_plain_commands(scan, script, finding_count):
    assert len(scan({"run.ps1": script}).at(RULE)) == finding_count
