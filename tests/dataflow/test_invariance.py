"""Checks on generated programs that verdicts depend neither on identifiers nor on the prefilter."""

import random

import pytest

from tests.dataflow.generator import (
    IDENTIFIER,
    PYTHON,
    TYPESCRIPT,
    generate_egress_program,
    generate_logging_program,
    generate_shell_program,
)

VERBS = ("notify", "deliver", "log", "validate", "sanitize", "print", "show", "send", "quote", "escape", "redact")
NOUNS = ("help", "url", "link", "docs_url", "homepage", "endpoint", "api_key", "token", "password", "command", "hash")
parametrize_languages = pytest.mark.parametrize("language", [PYTHON, TYPESCRIPT], ids=["python", "typescript"])


def rename_identifiers(files, seed):
    """Replace each generated identifier in `files` with a unique name that suggests a sink, source or sanitizer."""
    generator = random.Random(seed)
    identifiers = sorted(set(IDENTIFIER.findall("\n".join(files.values()))))
    # `print` would shadow the Python builtin.
    names = [name for name in (*VERBS, *NOUNS) if name != "print"]
    compound_names = [f"{verb}_{noun}" for verb in VERBS for noun in NOUNS]
    compound_names += [name.title().replace("_", "") for name in compound_names]
    names += generator.sample(compound_names, max(0, len(identifiers) - len(names)))
    replacements = dict(zip(identifiers, generator.sample(names, len(identifiers)), strict=True))
    return {path: IDENTIFIER.sub(lambda match: replacements[match[0]], text) for path, text in files.items()}


def summarize_host(entry):
    # The name of an `api` switch is an identifier.
    enabling_switches = [switch for switch in entry.get("enabled_by", ()) if switch["kind"] != "api"]
    return entry["use"], entry.get("activation"), enabling_switches, entry.get("disabled_by")


def summarize_verdicts(report):
    """Return the parts of `report` that contain no identifier and no column."""
    finding_keys = ("rule", "path", "line", "severity", "confidence", "activation")
    return {
        "findings": sorted([str(finding.get(key)) for key in finding_keys] for finding in report["findings"]),
        "hosts": {entry["host"]: summarize_host(entry) for entry in report["hosts"]},
        "controls": {control["id"]: control["status"] for control in report["controls"]},
    }


@parametrize_languages
@pytest.mark.parametrize("seed", [*range(100, 108), 1107])
def test_renaming_preserves_host_verdicts(scan, language, seed):
    files, flows = generate_egress_program(language, seed)
    report = scan(files)
    activations = {entry["host"]: entry.get("activation") for entry in report["hosts"]}
    for flow in flows:
        if flow.sink_kind == "display":
            assert flow.host in report.hosts("mentioned")
        elif flow.guard_kind != "false":
            assert activations[flow.host] == ("opt-in" if flow.guard_kind == "opt-in" else "default"), flow
    assert summarize_verdicts(scan(rename_identifiers(files, seed))) == summarize_verdicts(report)


@parametrize_languages
@pytest.mark.parametrize("seed", [*range(8), 302, 338, 343])
@pytest.mark.parametrize(
    ("generate_program", "rule"),
    [(generate_shell_program, "containment/request-to-shell"), (generate_logging_program, "secret/logged")],
    ids=["shell", "logging"],
)
def test_renaming_preserves_taint_verdicts(scan, generate_program, rule, language, seed):
    files = generate_program(language, seed)
    report = scan(files)
    assert sum(finding["count"] for finding in report["findings"] if finding["rule"] == rule) == 2
    assert summarize_verdicts(scan(rename_identifiers(files, seed))) == summarize_verdicts(report)


@parametrize_languages
@pytest.mark.parametrize("seed", range(200, 203))
@pytest.mark.parametrize(
    "generate_program",
    [lambda *arguments: generate_egress_program(*arguments)[0], generate_shell_program, generate_logging_program],
    ids=["egress", "shell", "logging"],
)
def test_report_is_identical_without_prefilter(scan, generate_program, language, seed):
    report = scan(generate_program(language, seed))
    assert report["findings"]
    assert scan({}, "--no-prefilter", "--workers", "1") == report
