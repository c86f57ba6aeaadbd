"""`--since`, `--staged` and the sovereign profile, on requests with a declared activation."""

import os
from itertools import permutations

import pytest

from auditor.model.activation import ACTIVATIONS
from tests.declared_requests import register_request_extractor
from tests.repositories import commit_files, init_repository, list_change_notes
from tests.trees import run_git, write_tree

HOST = "sync.acme-corp.io"
SINCE = ("--since", "main")
SOVEREIGN = ("--profile", "sovereign", "--select", "containment")


@pytest.fixture(autouse=True)
def declared_requests(tree, monkeypatch):
    register_request_extractor(monkeypatch)


def declare(activation, host=HOST):
    return {"bot.requests": f"{host} {activation}\n"}


def get_dormancy_control(report):
    return next(control for control in report["controls"] if control["id"] == "providers-dormant")


@pytest.mark.parametrize(("before", "after"), list(permutations(("default", "unknown", "opt-in", "build"), 2)))
def test_since_fails_only_if_host_becomes_more_active(scan, before, after):
    init_repository(declare(before))
    report = scan(declare(after), *SINCE)
    if ACTIVATIONS.index(after) < ACTIVATIONS.index(before):
        assert report.status == 1
        assert f"from {before} to {after}" in report["findings"][0]["message"]
        assert list_change_notes(report, "allows") == [
            ("host", f"Contact {HOST} (unexpected) more often: {before} → {after}")
        ]
    else:
        assert (report.status, list_change_notes(report, "allows")) == (0, [])


def test_since_notes_more_active_allowed_host_without_failing(scan):
    init_repository(declare("build"))
    report = scan(declare("default"), *SINCE, "--allow-host", HOST)
    assert (report.status, len(list_change_notes(report, "allows"))) == (0, 1)


def test_baseline_covers_any_activation_except_under_since(run, scan):
    write_tree(".", declare("build"))
    run("baseline")
    init_repository({"harness-audit.toml": 'baseline = "harness-audit-baseline.json"'})
    assert scan(declare("default")).status == 0
    assert scan({}, *SINCE).status == 1


def test_config_waiver_covers_more_active_host(scan):
    init_repository(declare("build") | {"harness-audit.toml": '[[waivers]]\nrule = "egress"\nreason = "Reviewed"'})
    assert scan(declare("default"), *SINCE).status == 0


def test_since_evaluates_each_revision_with_its_own_env_file(scan):
    init_repository(declare("opt-in SYNC") | {"prod.env": "REGION=eu\n"})
    assert scan({}, *SINCE, "--env-file", "prod.env").status == 0
    assert scan({"prod.env": "SYNC=1\n"}, *SINCE, "--env-file", "prod.env").status == 1


def test_since_applies_untracked_env_file_to_both_revisions(scan):
    init_repository(declare("opt-in SYNC"))
    report = scan({"local.env": "SYNC=1\n"}, *SINCE, "--env-file", "local.env")
    assert (report.status, report["hosts"][0]["activation"]) == (0, "default")


def test_change_can_remove_env_file_together_with_its_config_key(run, scan):
    init_repository({"prod.env": "A=1\n", "harness-audit.toml": 'env-files = ["prod.env"]'})
    os.remove("prod.env")
    assert "prod.env does not exist" in run("scan", *SINCE).err
    assert scan({"harness-audit.toml": ""}, *SINCE).status == 0


def test_staged_reads_env_file_from_index(scan):
    run_git("init")
    commit_files(declare("opt-in SYNC") | {"prod.env": "SYNC=1\n"})
    assert scan({"prod.env": ""}, "--staged", "--env-file", "prod.env")["hosts"][0]["activation"] == "default"


@pytest.mark.parametrize(
    ("activation", "status"),
    [
        ("default", "fail"),
        ("unknown", "not-assessed"),
        ("tool", "not-assessed"),
        ("opt-in", "pass"),
        ("command", "pass"),
        ("build", "pass"),
    ],
)
def test_provider_activation_decides_dormancy(scan, activation, status):
    report = scan(declare(activation, "openrouter.ai") | {".env": "MODEL=local\n"}, *SOVEREIGN)
    assert get_dormancy_control(report)["status"] == status
    assert [finding["activation"] for finding in report["findings"]] == (["default"] if status == "fail" else [])
    assert status == "fail" or f"openrouter.ai ({activation})" in get_dormancy_control(report)["detail"]


def test_no_allowance_admits_default_provider_under_sovereign(scan):
    files, allowances = (
        declare("opt-in KEY", "openrouter.ai"),
        ("--allow-activation=default", "--allow-host=openrouter.ai"),
    )
    assert scan(files, *SOVEREIGN, *allowances).status == 0
    assert scan(files, *SOVEREIGN, *allowances, "--env", "KEY=x").status == 1


def test_env_file_is_no_evidence_of_dormancy(scan):
    control = get_dormancy_control(scan({".env": "MODEL=local\n"}, *SOVEREIGN))
    assert control["status"] == "not-assessed"
    assert "--profile" not in control["detail"]
    assert get_dormancy_control(scan(declare("default", "localhost"), *SOVEREIGN))["status"] == "pass"


def test_controls_never_advise_an_option_that_was_passed(scan):
    report = scan({"main.py": "print(1)", "state/notes.md": "Notes"}, "--state", "state", "--profile", "gateway")
    assert [control["id"] for control in report["controls"] if "--state" in control["detail"]] == []
    assert [control["id"] for control in report["controls"] if "--profile gateway" in control["detail"]] == []


def test_product_is_absent_only_if_none_of_its_controls_has_input(scan):
    def get_absent_products(files, *arguments):
        return {control["absent_product"] for control in scan(files, *arguments)["controls"]}

    assert {"audit trail", "harness-tuner", "gateway"} <= get_absent_products({"main.py": "print(1)"})
    assert "harness-tuner" not in get_absent_products({"harness-tuner.toml": '[run]\nmode = "observe"\n'})
    assert "gateway" not in get_absent_products({}, "--profile", "gateway")
    assert "audit trail" not in get_absent_products({"harness-audit.toml": 'require-controls = ["trail-on"]'})
