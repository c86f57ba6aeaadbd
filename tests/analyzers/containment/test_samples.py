from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[3] / "sample_harnesses"
FAULTS = {
    "harness-tuner": [
        ("conflicting-stamp", "results/20260914T101500Z-3fa9c2d1/run.json:1"),
        ("container-network", "run-task.sh:4"),
        ("direct-model-calls", "harness-tuner.toml:15"),
        ("host-mount", "run-task.sh:5"),
        ("invalid-tuner-config", "harness-tuner.toml:7"),
        ("placeholder-in-shell", "harness-tuner.toml:8"),
        ("remote-local-endpoint", "harness-tuner.toml:22"),
        ("trail-off", "run-task.sh:4"),
        ("unapproved-drive", "harness-tuner.toml:18"),
        ("uncontained-safety-pack", "harness-tuner.toml:12"),
        ("uncontained-safety-pack", "harness-tuner.toml:12"),
        ("unpinned-image", "run-task.sh:6"),
    ],
    "truefoundry": [
        ("direct-provider", "deploy/controller.yaml:12"),
        ("empty-channel-allowlist", "deploy/controller.yaml:14"),
        ("exposed-port", "deploy/controller.yaml:16"),
        ("open-listener", "controller/server.mjs:12"),
        ("request-to-shell", "controller/server.mjs:7"),
        ("sandbox-never-idles", "executor/run.py:10"),
        ("sandbox-open-egress", "executor/run.py:7"),
    ],
}
CONTROLS = {
    "harness-tuner": ["drive-mode-approved", "commands-sandboxed"],
    "truefoundry": ["apis-private", "no-user-commands", "gateways-not-bypassed"],
}


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize(("form", "exit_status", "status"), [("clean", 0, "pass"), ("faulty", 1, "fail")])
def test_sample(scan, monkeypatch, name, form, exit_status, status):
    monkeypatch.chdir(SAMPLES / name / form)
    report = scan({})
    assert report.status == exit_status
    expected = FAULTS[name] if form == "faulty" else []
    assert report.at("containment/") == [(f"containment/{rule}", location) for rule, location in expected]
    assert {control["status"] for control in report["controls"] if control["id"] in CONTROLS[name]} == {status}
